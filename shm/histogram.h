/*
 * Log-linear buckets: 16 for each power of two, so a bucket's middle is within 1/32 of its values.
 * Values below 32 have a bucket each. A row of 16 is made when first hit.
 */
#ifndef SHM_HISTOGRAM_H
#define SHM_HISTOGRAM_H

#include <stdint.h>

#include "shm/order.h"
#include "shm/segment.h"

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

/*
 * Owner thread only. Counts a sample in the bucket whose count is word `bucket` of the segment.
 *
 * That word is known only late, and where the processor lets no load pass a store whose address is
 * open, adding to it at once would stall all that follows: a third of the cost of a span. So the
 * newest sample is only noted in `*owed`, as the low half of its bucket's count << 32 | `bucket`,
 * and the next sample pays it in.
 */
static inline void shm_histogram_count(uint64_t *segment, uint64_t *owed, shm_ref bucket)
{
    add_own_release(&segment[(shm_ref)*owed], 1);
    /* Release: a reader that sees the new note must find the old one paid. */
    store_release(owed, segment[bucket] << 32 | bucket);
}

/* Any process, before it reads the histogram's rows. */
static inline uint64_t shm_histogram_owed(const uint64_t *owed)
{
    /* Acquire: the rows must not be older than the note, or a sample would be missed. */
    return load_acquire(owed);
}

/* Count `index` of the row at `ref`, with the owed sample if that has not been paid in since. */
static inline uint64_t shm_row_read(const struct shm_row *row, shm_ref ref, unsigned index,
                                    uint64_t owed)
{
    uint64_t count = load_relaxed(&row->counts[index]);

    return count + (owed == (count << 32 | (shm_ref)(ref + index)));
}

#endif
