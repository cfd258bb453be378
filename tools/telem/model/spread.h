/* Which ranks are slow: each timer's mean duration, from rank to rank. */
#ifndef MODEL_SPREAD_H
#define MODEL_SPREAD_H

#include "model/rank_set.h"
#include "model/ranks.h"

struct spread {
    const telem_metric *timer;
    uint64_t count; /* of ranks that have samples */
    uint64_t lowest_ns;
    uint64_t median_ns;
    uint64_t highest_ns;
    struct rank_set outliers;     /* those that stand out, all on one side */
    const telem_process *outlier; /* the farthest of them; NULL if there is none */
    uint64_t outlier_ns;          /* its mean */
    uint64_t outlier_count;       /* its samples */
    bool is_slow;                 /* they take longer than the others */
    double weight;                /* the time that the farthest rank gained or lost */
};

struct spreads {
    struct spread *at; /* those with slow ranks first, then with fast ones, each by weight */
    size_t count;
};

/* Replaces a timer's count and total, for a spread over less than the snapshots hold. */
typedef void spread_narrower(void *context, const telem_process *process, telem_metric *timer);

/* `narrow` may be NULL. */
struct spreads spreads_of(struct ranks *ranks, spread_narrower *narrow, void *context);

void spreads_free(struct spreads *spreads);

#endif
