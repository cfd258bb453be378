/* Sums the metrics of several processes. */
#ifndef READ_SNAPSHOT_MERGE_H
#define READ_SNAPSHOT_MERGE_H

#include "snapshot.h"

/* All zeros is a merge of nothing. */
struct merge {
    struct list sums;  /* struct sum */
    uint32_t *slots;   /* a hash table of indexes into `sums`, from 1 */
    size_t slot_count; /* a power of two */
    struct list room;  /* for the buckets of one addition */
    bool uneven;       /* some metric had rows in one process and not in another */
};

/* Adds one process's metric, whose strings must outlive the result. False with no memory. */
bool merge_add(struct merge *merge, const telem_metric *metric, uint64_t hash, bool running);

/* Appends the sums to the snapshot's metrics, in order. False with no memory. */
bool merge_finish(const struct merge *merge, telem_snapshot *snapshot);

void merge_release(struct merge *merge);

#endif
