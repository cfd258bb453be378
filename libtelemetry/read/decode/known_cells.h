/*
 * A lane's cells form a list, which a reader can only follow link by link through all their memory.
 * But cells never move or change their metric. So for a process that is read again and again, the
 * catalog keeps where they are, and only the new ones are looked for.
 */
#ifndef READ_DECODE_KNOWN_CELLS_H
#define READ_DECODE_KNOWN_CELLS_H

#include "catalog.h"
#include "shm/breakdown.h"

struct cell_link {
    shm_ref ref;
    uint32_t id; /* the cell's `metric` */
};

/* Of its metric, or of its row if it is a row's cell. */
static inline uint32_t cell_number(struct cell_link link)
{
    return (link.id & ~(SHM_BREAKDOWN_CELL | SHM_PART_CELL)) - 1;
}

/* These only inside segment_guarded(); after NULL or false, return segment_failure(). */

/* Checks the cell at `*ref`, and moves that on to the next older one, or to 0. */
static inline bool cell_follow(struct segment *segment, shm_ref *ref, struct cell_link *link)
{
    const struct shm_counter_cell *cell = segment_at(segment, *ref, sizeof(*cell));

    if (!cell)
        return false;
    *link = (struct cell_link){*ref, load_relaxed(&cell->cell.metric)};
    *ref = load_relaxed(&cell->cell.next);

    uint32_t most = link->id & SHM_BREAKDOWN_CELL ? SHM_MAX_BREAKDOWN_ID : SHM_MAX_METRIC_ID;
    if (*ref >= link->ref || cell_number(*link) >= most)
        return !segment_damaged(segment, "a list of cells is broken");
    return segment_charge(segment, sizeof(*cell));
}

/* The struct cell_link of each cell of the lane with this number, oldest first. */
const struct list *known_cells_sync(struct segment *segment, uint32_t lane);

#endif
