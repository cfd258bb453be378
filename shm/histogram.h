/*
 * Log-linear buckets: 16 for each power of two, so a bucket's middle is within 1/32 of its values.
 * Values below 32 have a bucket each. A row of 16 is made when first hit.
 */
#ifndef SHM_HISTOGRAM_H
#define SHM_HISTOGRAM_H

#include <stdint.h>

#include "shm/order.h"

#define SHM_ROW_BITS 4
#define SHM_ROW_BUCKETS 16
#define SHM_ROWS 61
#define SHM_BUCKETS (SHM_ROWS * SHM_ROW_BUCKETS)

struct shm_row {
    uint64_t counts[SHM_ROW_BUCKETS];
};

/* The bucket's row is this over SHM_ROW_BUCKETS, and its place in the row is the remainder. */
static inline unsigned shm_bucket_of(uint64_t value)
{
    unsigned shift = (63U ^ (unsigned)__builtin_clzll(value | SHM_ROW_BUCKETS)) - SHM_ROW_BITS;

    return shift * SHM_ROW_BUCKETS + (unsigned)(value >> shift);
}

static inline uint64_t shm_bucket_lowest(unsigned bucket)
{
    unsigned row = bucket / SHM_ROW_BUCKETS;

    return row ? (uint64_t)(SHM_ROW_BUCKETS + bucket % SHM_ROW_BUCKETS) << (row - 1) : bucket;
}

static inline uint64_t shm_bucket_highest(unsigned bucket)
{
    return bucket + 1 < SHM_BUCKETS ? shm_bucket_lowest(bucket + 1) - 1 : UINT64_MAX;
}

/* Owner thread only. Readers load the counts relaxed. */
static inline void shm_row_count(struct shm_row *row, unsigned bucket)
{
    uint64_t *count = &row->counts[bucket % SHM_ROW_BUCKETS];

    store_relaxed(count, *count + 1);
}

#endif
