/* Sorts processes into jobs, and finds the one that stands for each rank. */
#ifndef MODEL_RANKS_H
#define MODEL_RANKS_H

#include "base/keyed.h"
#include "base/list.h"
#include "model/position.h"

/* The latest run of one job. The lists are of struct position. */
struct ranks {
    const telem_process *any; /* of its processes */
    struct list leaders;      /* one a rank, by rank; without ranks, at most one */
    struct list helpers;      /* the other processes, such as a loader's workers */
    bool has_ranks;
    uint64_t unseen_count; /* ranks of its world that are not among them */
    struct keyed ranks_by_host;
};

/* Of struct ranks, which point into `positions`. It reorders these. */
struct list ranks_by_job(struct position *positions, size_t count);

/* Frees the list and its jobs. */
void ranks_free_all(struct list *jobs);

#endif
