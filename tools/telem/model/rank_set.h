/* Some of a job's ranks, with what it takes to name them briefly. */
#ifndef MODEL_RANK_SET_H
#define MODEL_RANK_SET_H

#include <telemetry/reader.h>

#include "base/keyed.h"
#include "base/list.h"

struct rank_set {
    struct list processes; /* by rank */
    struct list hosts;     /* their names; none if the whole job is on one */
    bool is_whole_hosts;   /* every rank of those hosts is in it, and there are several on each */
    bool is_range;         /* their ranks follow each other */
};

/* Counts one of the job's ranks in `ranks_by_host`. Release that with keyed_free(). */
void rank_set_count_host(struct keyed *ranks_by_host, const telem_process *process);

/* Sorts the processes, once all have been added, and fills in the rest. */
void rank_set_finish(struct rank_set *set, struct keyed *ranks_by_host);

static inline const telem_process *rank_set_at(const struct rank_set *set, size_t index)
{
    return (const telem_process *)set->processes.at[index];
}

bool rank_set_has(const struct rank_set *set, const telem_process *process);
bool rank_set_has_rank(const struct rank_set *set, uint64_t rank);

void rank_set_free(struct rank_set *set);

#endif
