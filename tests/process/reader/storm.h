/* What the producer's "storm" records in each round of each thread. */
#ifndef TESTS_READER_STORM_H
#define TESTS_READER_STORM_H

#include <stdint.h>

enum { STORM_THREADS = 8, STORM_AMOUNT = 3 };

static inline uint64_t storm_checksum(uint64_t thread, uint64_t round)
{
    return (round * STORM_THREADS + thread + 1) * UINT64_C(0x2545f4914f6cdd1d);
}

#endif
