/* The sum of a board's members, which is dear for a large target and so is kept for the next. */
#ifndef MODEL_DASHBOARD_KEPT_SUM_H
#define MODEL_DASHBOARD_KEPT_SUM_H

#include "model/follower.h"

/* All zero is none. */
struct kept_sum {
    telem_snapshot *snapshot;
    const struct member **members;
    size_t count;
    uint64_t read_ns; /* the follower's, when it was made, as are the next two */
    uint64_t changes;
    uint64_t missing;
    uint64_t own_missing;
    uint64_t cost_ns; /* of processor time */
};

/* The figures of these members since MARK_ZERO, with so many missing. They last until the next
 * call. */
const telem_snapshot *kept_sum_of(struct kept_sum *sum, const struct follower *follower,
                                  struct member *const *members, size_t count, uint64_t missing);

/* Call one of these after each read, and after a change of MARK_ZERO. */
void kept_sum_forget(struct kept_sum *sum);

/* Keeps a dear sum for some seconds, unless members have come, ended or gone missing. */
void kept_sum_forget_unless_dear(struct kept_sum *sum, const struct follower *follower);

#endif
