#include "cupti/tracing.h"

#include <unistd.h>

#include "cupti/activity.h"
#include "cupti/buffers.h"
#include "cupti/calls.h"
#include "cupti/flush.h"
#include "cupti/graphs.h"
#include "cupti/subscription.h"
#include "cupti/timebase.h"

/* The child of a fork has no records of its own. */
static pid_t tracing_process;

CUptiResult tracing_start(void)
{
    /* Only subscribing tells of another tool; the activity calls would just take its records. */
    CUptiResult result = subscription_begin(calls_observe);

    if (result != CUPTI_SUCCESS)
        return result;
    timebase_follow();
    result = buffers_register(activity_decode);
    if (result == CUPTI_SUCCESS)
        result = activity_enable();
    if (result != CUPTI_SUCCESS) {
        buffers_restore_settings();
        subscription_end();
        return result;
    }
    streams_forget_captures();
    graphs_enable();
    if (!tracing_process)
        tracing_process = getpid();
    flush_enable();
    /* Last: a launch that was seen before records were made would seem to have lost its own. */
    calls_enable();
    return CUPTI_SUCCESS;
}

void tracing_stop(void)
{
    if (getpid() != tracing_process)
        return;

    bool was_tracing = flush_disable();

    if (was_tracing) {
        flush_and_stop_records();
        buffers_restore_settings();
        subscription_end();
    }
}
