/*
 * Maps CUPTI's clock to ours. CUPTI is never given a clock: before CUDA 13.1 its times are wrong
 * with one, and no release lets a client take one back. Its own is the wall clock, which may step,
 * and a guest may leave one behind that does not count nanoseconds.
 */
#ifndef ADAPTERS_CUPTI_TIMEBASE_H
#define ADAPTERS_CUPTI_TIMEBASE_H

#include "common/work.h"

/* Compares the clocks. This and the next call CUPTI, and then take pending_lock(). */
void timebase_follow(void);

/* A guest has given CUPTI a clock. */
void timebase_replaced(void);

/* This and the next need pending_lock(). */
uint64_t timebase_on_host(uint64_t time);

/* Leaves the work untimed, and is false, if the times cannot be true. */
bool timebase_place(struct work *work, uint64_t start, uint64_t end, uint64_t now_ns);

#endif
