/* Where each process of an earlier snapshot is to be found in a later one. */
#ifndef READ_SNAPSHOT_PAIRING_H
#define READ_SNAPSHOT_PAIRING_H

#include "snapshot.h"

#define NO_PROCESS SIZE_MAX

/* Processes are named by their indexes. */
struct pairing {
    size_t *same;   /* for each of the later snapshot: the earlier one with its id, or NO_PROCESS */
    bool *refolded; /* for each of the later: it is a past that is new, or holds other members */
    bool *moved;    /* for each of the earlier: a refolded past holds it now */
    size_t *holder; /* for each of the earlier: that past, or NO_PROCESS */
    /* Those that were running and are gone, and those that no past is known to hold. */
    uint64_t lost_count;
};

/* Its arrays lie in `arena`. False with no memory. */
bool pairing_make(struct pairing *pairing, struct arena *arena, const telem_snapshot *later,
                  const telem_snapshot *earlier);

#endif
