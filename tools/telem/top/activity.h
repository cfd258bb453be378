/*
 * When a process last recorded anything. Launches and spans bear a time; counters, gauges and
 * timers do not, and can only be seen to change between two looks. So the answer is a range.
 */
#ifndef TOP_ACTIVITY_H
#define TOP_ACTIVITY_H

#include <telemetry/reader.h>

struct activity {
    uint64_t earliest_ns; /* 0: not known */
    uint64_t latest_ns;
    uint64_t looked_ns; /* 0 before the first look */
    uint64_t fingerprint;
};

/* `life` is a snapshot of one process's whole life, taken just before `now_ns`. */
void activity_observe(struct activity *activity, const telem_snapshot *life, uint64_t now_ns);

#endif
