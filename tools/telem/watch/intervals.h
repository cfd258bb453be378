/* Cuts what a target records into intervals, by subtraction: no window is reset. */
#ifndef WATCH_INTERVALS_H
#define WATCH_INTERVALS_H

#include "model/follower.h"
#include "model/verdict.h"
#include "watch/rank_intervals.h"

struct intervals {
    struct follower follower;
    bool by_rank;              /* set it to have the next */
    struct rank_samples ranks; /* of the last interval, for its sample to take over */
    bool started;              /* there has been a cut */
    bool running;              /* the target, at the last cut */
    bool whole;                /* it was running at both ends of the last interval */
};

/* Takes the reader over. */
struct intervals intervals_of(telem_reader *reader);

/*
 * Ends an interval, and gives what was recorded in it, or NULL at the first cut. It covers the
 * processes that ran during it. Returns 0 or -errno; after a failure the interval goes on. So it
 * does, with NULL, until each host has renewed its copy.
 */
int intervals_cut(struct intervals *intervals, telem_snapshot **interval, telem_error *error);

/* As of the last cut. Free them before the next. */
struct verdicts intervals_verdicts(const struct intervals *intervals);

/* Closes the reader too. */
void intervals_release(struct intervals *intervals);

#endif
