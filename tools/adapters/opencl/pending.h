/* Launches between their submission and their completion. Each is recorded exactly once. */
#ifndef ADAPTERS_OPENCL_PENDING_H
#define ADAPTERS_OPENCL_PENDING_H

#include <telemetry/telemetry.h>

#include "opencl/queues.h"

enum { MAX_DIMENSIONS = 3 };

struct submission {
    telem_kernel kernel;
    uint32_t tid;
    uint64_t span;
    uint64_t enqueued_ns;
    struct queue_place place;
    size_t value_count;
    uint64_t values[2 * MAX_DIMENSIONS];
};

/* Records the launch when `event` completes, or untimed at exit. Takes no reference to the event.
 */
void pending_add(const struct submission *submission, cl_event event);

/* Notes that the program has waited for a device, so earlier launches may be about to report. */
void pending_note_wait(void);

void pending_watch_forks(void);

#endif
