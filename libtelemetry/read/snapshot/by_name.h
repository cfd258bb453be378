/*
 * Arithmetic on the sums of whole snapshots, whose metrics are matched by name: on their figures,
 * errors and dropped counts. Each call changes its first snapshot, and gives it no new metric.
 */
#ifndef READ_SNAPSHOT_BY_NAME_H
#define READ_SNAPSHOT_BY_NAME_H

#include "snapshot.h"

/* The rows' keys and the causes of `added` must outlive `sum`. False with no memory. */
bool by_name_add(telem_snapshot *sum, const telem_snapshot *added);

enum wrapping {
    FIGURES_MAY_WRAP, /* a value or total that has fallen has wrapped; counts never do */
    NOTHING_WRAPS,    /* any figure that has fallen shows that something is missing */
};

/*
 * A metric that lacks some of what it had in `earlier` is left with nothing, and `fell_short` is
 * set. False with no memory.
 */
bool by_name_subtract(telem_snapshot *later, const telem_snapshot *earlier, enum wrapping wrapping,
                      bool *fell_short);

#endif
