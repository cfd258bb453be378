/* Groups a job's ranks by what has become of them, and orders the groups by blame. */
#ifndef MODEL_GROUPS_H
#define MODEL_GROUPS_H

#include "model/position.h"
#include "model/rank_set.h"

enum group_kind {
    GROUP_SILENT, /* their host has stopped renewing its copy */
    GROUP_FAILED, /* with an exception */
    GROUP_EXITED, /* before the next, since a launcher kills the others when one exits */
    GROUP_DEAD,
    GROUP_STILL,
    GROUP_LOOPING, /* they advance, but only inside a span that is overdue */
    GROUP_MOVING,
};

/* Ranks of one kind in one place. Those that move or are silent are in one group, wherever. */
struct rank_group {
    enum group_kind kind;
    struct rank_set ranks;
    /* The one that failed first; otherwise the last to advance, of those in no collective if any.
     */
    const struct position *first;
    bool has_first_failure; /* of the job */
    bool has_stopped_first; /* its one rank is dead, and the others went on without it */
    bool waits_for_peers;   /* or did so when it ended */
};

/* Of struct rank_group, the likeliest cause first. It reorders `positions`. */
struct list groups_of(struct list *positions, struct keyed *ranks_by_host);

void groups_free(struct list *groups);

#endif
