/* Asks CUPTI for its records. One thread flushes at a time. */
#ifndef ADAPTERS_CUPTI_FLUSH_H
#define ADAPTERS_CUPTI_FLUSH_H

#include <time.h>

#include "cupti/streams.h"

/* On CLOCK_MONOTONIC. */
struct timespec deadline_after(uint64_t duration_ns);

/* Reads the settings. */
void flush_init(void);

/* CUPTI makes records, or no longer does. The second is false if it had stopped already. */
void flush_enable(void);
bool flush_disable(void);

/* Fetches the buffers whose work has ended. */
void flush_finished_work(void);

enum wait {
    WAIT_POLL,   /* found its work done; never flushes */
    WAIT_PART,   /* for a stream or an event, or hidden in a call; flushes if nothing else runs */
    WAIT_DEVICE, /* always flushes */
};

/* A wait has returned. Afterwards what it covered is in the figures, or they say that it is late.
 */
void flush_after_wait(enum wait wait, const struct cover *cover);

/* These take what CUPTI has, finished or not. After the first, it makes no more records. */
void flush_and_stop_records(void);
void flush_at_exit(void);

/* While a thread flushes, the driver calls on it are CUPTI's own. */
bool flush_runs_on_this_thread(void);

#endif
