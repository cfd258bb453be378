/* A thread takes a lane at its first record, and passes it on when it ends. */
#ifndef RECORD_LANE_H
#define RECORD_LANE_H

#include "thread.h"

/* The slow way of thread_with_lane(). */
struct thread *lane_prepare(struct process *process);

/* The calling thread with a lane, or NULL if it can have none. It has left the loans that ended. */
static inline struct thread *thread_with_lane(struct process *process)
{
    struct thread *thread = thread_current();

    return likely(thread->has_no_loans) ? thread : lane_prepare(process);
}

#endif
