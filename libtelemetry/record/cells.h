/* A thread's cells, and the rows of their histograms. */
#ifndef RECORD_CELLS_H
#define RECORD_CELLS_H

#include "space.h"
#include "thread.h"

/* Each makes the cell if it is missing, and returns NULL if it cannot. */
uint64_t *cells_counter(struct thread *thread, const struct shm_metric *counter);
struct shm_timer_cell *cells_timer(struct thread *thread, uint32_t id);

/* Makes the row for `duration_ns` if it is missing. False if it cannot. */
bool cells_need_row(struct thread *thread, struct shm_timer_cell *cell, uint64_t duration_ns);

static inline shm_ref cells_row(const struct shm_timer_cell *cell, unsigned bucket)
{
    return cell->rows[bucket / SHM_ROW_BUCKETS];
}

/* The row must exist. */
static inline void cells_count(struct thread *thread, struct shm_timer_cell *cell, unsigned bucket,
                               uint64_t duration_ns)
{
    shm_histogram_count((uint64_t *)thread->header, &cell->owed,
                        cells_row(cell, bucket) + bucket % SHM_ROW_BUCKETS);
    shm_pair_add(&cell->pair, duration_ns);
}

/* Records a timer's sample whatever is missing, or counts it as dropped and returns false. `thread`
 * may be NULL. */
bool cells_sample(struct process *process, struct thread *thread, uint32_t id,
                  uint64_t duration_ns);

#endif
