/* Sums the histograms of a segment's timer cells, metric by metric. */
#ifndef READ_DECODE_HISTOGRAMS_H
#define READ_DECODE_HISTOGRAMS_H

#include "../attach/segment.h"
#include "totals.h"

/* All zeros to start with. */
struct histograms {
    struct list cells;       /* struct noted_cell */
    struct list first_cells; /* uint32_t by metric: an index into `cells`, from 1 */
};

/* Starts again with `count` metrics that have no cell. False with no memory. */
bool histograms_clear(struct histograms *histograms, size_t count);

/* Notes a cell of the metric. False with no memory. */
bool histograms_add(struct histograms *histograms, uint32_t metric,
                    const struct shm_timer_cell *cell);

/*
 * Gives each metric of `totals`, which has its counts, its non-empty buckets. `earlier` are any
 * earlier totals of the segment, or totals_none: what they have need not be read again.
 * Only inside segment_guarded(); after false, return segment_failure().
 */
bool histograms_store(const struct histograms *histograms, struct segment *segment,
                      const struct totals *earlier, struct totals *totals);

void histograms_release(struct histograms *histograms);

#endif
