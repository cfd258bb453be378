/* A thread's cells, and the rows of their histograms. */
#ifndef RECORD_CELLS_H
#define RECORD_CELLS_H

#include "breakdown.h"

/* From here on a duration is a negative one that was cast, and would wrap a total. */
#define NEGATIVE_DURATION (UINT64_C(1) << 63)

/* Of a timer, kernel or op. */
struct timer_cell {
    struct shm_timer_cell shared;
    uint64_t value_count; /* that a launch must bring */
    uint64_t trailer; /* of its spans of kind function, or of its launches that are not placed */
    struct span_breakdown by_span;
    struct shape_breakdown by_shape;
    /* A second cell, with the histogram of the durations that are large for a pair; or NULL. */
    struct shm_timer_cell *of_large;
};

/* Its histogram has no row, so every quick way turns it down. Never written. */
extern HIDDEN struct timer_cell cells_none;

/* Of a counter that saturates or has rows. The thread's table holds its address negated. */
struct special_counter_cell {
    struct shm_counter_cell shared;
    /* In this path a plain add to `*plain_value` is all there is to do. NO_PATH if it saturates. */
    uint32_t plain_path;
    bool saturating;
    bool has_rows;
    uint64_t *plain_value;
    struct span_breakdown by_span;
};

/* Makes the counter's entry in the thread's table, unless there is no room for its cell. */
void cells_make_counter(struct thread *thread, const struct shm_metric *counter);

static inline struct special_counter_cell *cells_special_counter(void *entry)
{
    return (struct special_counter_cell *)-(uintptr_t)entry;
}

/* Makes the cell if it is missing, and returns NULL if it cannot. */
struct timer_cell *cells_timer(struct thread *thread, uint32_t id);

static inline struct shm_pair *cells_pair(uint64_t *segment, shm_ref row_cell)
{
    return &((struct shm_breakdown_cell *)(segment + row_cell))->pair;
}

/*
 * Settles the pair of a row's cell, and returns true. The quick ways do this last, so that they
 * need to keep nothing across the call.
 */
bool cells_settle(shm_ref row_cell);

/*
 * The number of the highest bit that is set, xor what this gives for 1. On x86-64 it is lzcnt,
 * which older processors run as bsr. Plain bsr, which compilers pick, is several times slower on
 * AMD's.
 */
static inline uint64_t cells_scan_bits(uint64_t value)
{
#ifdef __x86_64__
    __asm__("rep bsr %0, %0" : "+r"(value) : : "cc");
    return value;
#else
    return (uint64_t)__builtin_clzll(value);
#endif
}

/*
 * The count of the duration's bucket, or 0 if the cell has no row for it. It never has one for a
 * duration that is large, negative or unknown, so this is the only test that a duration needs.
 */
static ALWAYS_INLINE shm_ref cells_quick_bucket(const struct thread *thread,
                                                const struct timer_cell *cell, uint64_t duration_ns)
{
    uint64_t top_bit = cells_scan_bits(duration_ns | SHM_ROW_BUCKETS) ^ thread->scan_of_one;
    shm_ref row = cell->shared.rows[top_bit - SHM_ROW_BITS + 1];

    if (unlikely(!row))
        return 0;

    /* From 16 to 31. Durations below 16 are themselves, and so reach back from row 1 into row 0. */
    shm_ref leading_bits = (shm_ref)(duration_ns << SHM_ROW_BITS >> top_bit);
    shm_ref bucket = row + leading_bits - SHM_ROW_BUCKETS;

    if (!bucket)
        __builtin_unreachable(); /* which spares callers a second test */
    return bucket;
}

/*
 * Records a timer's sample whatever is missing, or counts it as dropped and returns false. `thread`
 * may be NULL. It goes to `row_cell` or, if that is 0, to the row of `path`.
 */
bool cells_sample(struct process *process, struct thread *thread, uint32_t id, uint64_t duration_ns,
                  shm_ref row_cell, uint32_t path);

/*
 * The cell of a kernel or op, ready for the duration, which becomes unknown if it is negative.
 * NULL, with the sample counted as dropped, if something cannot be made. `thread` may be NULL.
 */
struct timer_cell *cells_prepare_run(struct process *process, struct thread *thread, uint32_t id,
                                     uint64_t *duration_ns);

/* Counts one run of a kernel or op in the cell that cells_prepare_run() gave, and in two rows. */
void cells_count_run(struct thread *thread, struct timer_cell *cell, uint64_t duration_ns,
                     uint32_t path, shm_ref shape_cell);

#endif
