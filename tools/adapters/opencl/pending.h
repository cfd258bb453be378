/*
 * Commands between their submission and their completion. Each is recorded exactly once: by the
 * driver's callback, by a wait that finds it complete before the callback has come, or at exit.
 *
 * A wait asks the driver about the commands that it may have covered. On an in-order queue that
 * ends at the first which still runs. On the others any may have ended, so they are searched only
 * behind a command that has ended and had to follow them.
 */
#ifndef ADAPTERS_OPENCL_PENDING_H
#define ADAPTERS_OPENCL_PENDING_H

#include "common/work.h"
#include "opencl/queues.h"

enum { MAX_DIMENSIONS = 3 };

struct submission {
    struct origin origin;
    struct queue_place place;
    bool is_launch;
    telem_kernel kernel;
    size_t value_count;
    uint64_t values[2 * MAX_DIMENSIONS];
    enum transfer transfer;
    uint64_t bytes;
};

/* Takes no reference to the event. */
void pending_add(const struct submission *submission, cl_uint wait_count, const cl_event *wait_list,
                 cl_event event);

/* Records all that the driver knows to be complete. */
void pending_hand_over(void);

/* Records the commands of these complete events, and at least all that they had to follow. */
void pending_hand_over_events(cl_uint count, const cl_event *events);

void pending_watch_forks(void);

#endif
