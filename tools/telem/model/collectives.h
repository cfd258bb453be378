/* Which ranks hold up a collective, by the counts that the adapter `torch` keeps. */
#ifndef MODEL_COLLECTIVES_H
#define MODEL_COLLECTIVES_H

#include "model/rank_set.h"
#include "model/ranks.h"

struct held_collective {
    const char *name; /* such as all_reduce; NULL if none is held up */
    const char *group;
    uint64_t number;        /* the first of its name in its group is 1 */
    size_t group_size;      /* also the ranks that are not there to be asked */
    size_t waiting;         /* ranks */
    bool still_waits;       /* one of them is running */
    struct rank_set absent; /* those that have not entered it */
};

/*
 * Of several collectives that are held up, this is one whose absent ranks do not themselves wait in
 * another, if there is one. Free `absent`.
 */
struct held_collective collective_held_up(struct ranks *ranks);

#endif
