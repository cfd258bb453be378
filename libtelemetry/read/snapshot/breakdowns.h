/* Gives a snapshot's metrics their rows. */
#ifndef READ_SNAPSHOT_BREAKDOWNS_H
#define READ_SNAPSHOT_BREAKDOWNS_H

#include "interval.h"
#include "snapshot.h"

/*
 * Call it once the metrics are in place. `uneven`: some process lacks the rows that another has for
 * a metric, so that its total goes to the null row. False with no memory.
 */
bool breakdowns_fill(telem_snapshot *snapshot, const struct interval *intervals, bool uneven);

#endif
