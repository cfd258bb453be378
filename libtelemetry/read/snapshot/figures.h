/* Turns the totals of processes into a snapshot's figures. */
#ifndef READ_SNAPSHOT_FIGURES_H
#define READ_SNAPSHOT_FIGURES_H

#include "interval.h"
#include "snapshot.h"

/*
 * Fills in the metrics, errors, duration, dropped counts and causes from one interval for each of
 * the snapshot's processes. Its launches and submissions must be listed already. False with no
 * memory.
 */
bool figures_fill(telem_snapshot *snapshot, const struct interval *intervals);

#endif
