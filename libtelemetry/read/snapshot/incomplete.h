/*
 * Works out why a snapshot's figures may be too low. Each call completes `snapshot->incomplete`,
 * once the rest of the snapshot is filled in, and returns false with no memory.
 */
#ifndef READ_SNAPSHOT_INCOMPLETE_H
#define READ_SNAPSHOT_INCOMPLETE_H

#include "interval.h"
#include "snapshot.h"

/* From each process's totals, which also show the losses before the window. */
bool incomplete_from_intervals(telem_snapshot *snapshot, const struct interval *intervals);

/* Notes the losses of `part` that go on after it. Follow it with incomplete_from_sums(). */
bool incomplete_add_lasting(telem_snapshot *snapshot, const struct part *part);

/* From the snapshot's sums, on top of the causes that its JSON stated, if `stated`. */
bool incomplete_from_sums(telem_snapshot *snapshot, bool stated);

/* For a difference of sums, which ends at `later`. */
bool incomplete_from_difference(telem_snapshot *difference, const telem_snapshot *later);

#endif
