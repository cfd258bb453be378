/*
 * A job's past: the sum of ended members whose own segments have been removed.
 *
 * JOB.past is laid out as a saved copy, with one image for each rank. It is never changed. A reader
 * that folds more members writes a new one, and renames it over the old: that rename is the one
 * step at which they move. Their files go afterwards, so the past lists them, and readers pass over
 * what it lists. The next fold first removes what a killed one has left.
 *
 * An image's id stays the same from fold to fold. Its `generation` is new each time, and names the
 * folder of its baselines, 0-GENERATION-JOB.telem.windows, which is whole before the rename.
 */
#ifndef SHM_PAST_H
#define SHM_PAST_H

#include <stdint.h>

/* With the id 0, a whole inner job. */
struct shm_absorbed {
    uint64_t job;
    uint64_t id;
};

/* For qsort() and bsearch(). */
static inline int shm_absorbed_compare(const void *left_item, const void *right_item)
{
    const struct shm_absorbed *left = left_item;
    const struct shm_absorbed *right = right_item;

    if (left->job != right->job)
        return left->job < right->job ? -1 : 1;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return 0;
}

/* Follows the header of the first image. */
struct shm_past {
    uint64_t own_count; /* the members of the job itself, and not of inner jobs, in all images */
    uint64_t absorbed_count;
    struct shm_absorbed absorbed[]; /* by the last fold; sorted by job, then id */
};

#endif
