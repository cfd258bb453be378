/* A thread takes a lane at its first record, and passes it on when it ends. */
#ifndef RECORD_LANE_H
#define RECORD_LANE_H

#include "thread.h"

struct thread *lane_adopt(struct process *process);

/* The calling thread with a lane, or NULL if it can have none. */
static inline struct thread *thread_with_lane(struct process *process)
{
    struct thread *thread = thread_current();

    return likely(thread->lane) ? thread : lane_adopt(process);
}

#endif
