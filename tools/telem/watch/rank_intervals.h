/* What each rank has recorded in the interval that is under way. */
#ifndef WATCH_RANK_INTERVALS_H
#define WATCH_RANK_INTERVALS_H

#include "model/follower.h"
#include "model/rules/rank_samples.h"

/* A rank that has exited is left out. One that was killed counts for as long as its run goes on. */
struct rank_samples rank_intervals_take(const struct follower *follower, uint64_t missing);

#endif
