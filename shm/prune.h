/* Removing what ended processes left in the directory. Calls no malloc. */
#ifndef SHM_PRUNE_H
#define SHM_PRUNE_H

#include <stddef.h>
#include <stdint.h>

#define SHM_PRUNE_MAX_KEPT 64

struct shm_prune {
    size_t keep_count; /* of ended segments; SHM_PRUNE_MAX_KEPT at most */
    uint64_t keep_bytes;
    /* Up to this size the newest is kept anyway: it may be a crash to look at. */
    uint64_t newest_bytes;
    uint64_t running_job; /* the hash of a job that is known to run, or 0 */

    size_t removed_count;
    uint64_t removed_bytes;
    int failure; /* the last removal that failed, as -errno */
};

/*
 * Removes the oldest ended segments beyond the limits, and half-made segments, holds and baselines
 * that have no owner. A job's past goes with its last segment. Its ledger outlasts them, to say
 * that they are missing, until there are twice `keep_count` ledgers. Spares jobs that are held or
 * followed, have a live process or forker, or lie inside such a job, and files that are not
 * segments of a known version. Returns 0, or -errno if the directory cannot be listed.
 */
int shm_prune(int directory, struct shm_prune *prune);

/*
 * Tries to free `bytes` for the living, at the cost of ended processes, also of jobs that run. They
 * give up their rings first, and then their segments, the newest last. Returns the bytes freed.
 */
uint64_t shm_make_room(int directory, uint64_t bytes);

#endif
