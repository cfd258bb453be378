/*
 * Which past took a member. A reader does not say: the member leaves its list at the look at which
 * a past of its job has grown. Differences of snapshots and telem's follower both ask this.
 */
#ifndef PLUMBING_GROWN_PASTS_H
#define PLUMBING_GROWN_PASTS_H

#include <telemetry/reader.h>

/* A past that has grown between two looks. */
struct grown_past {
    const telem_process *process; /* at the later look */
    uint64_t untraced;            /* of the members that it has gained */
    uint64_t excess;              /* members that were traced to it beyond those */
};

/* A process or a past of the earlier look that the later one does not list. */
struct departure {
    const telem_process *process;
    struct grown_past *past; /* NULL if none has taken it */
};

/* Sets the `past` of each departure, and counts it in that past. */
void grown_pasts_trace(struct grown_past *pasts, size_t past_count, struct departure *departures,
                       size_t departure_count);

#endif
