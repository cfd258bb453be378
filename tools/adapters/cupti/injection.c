/* The entry point that the CUDA driver calls while it initialises. */
#include <pthread.h>
#include <stdio.h>

#include "common/adapter.h"
#include "cupti/activity.h"
#include "cupti/buffers.h"
#include "cupti/calls.h"

static void refuse(CUptiResult result)
{
    const char *name = "an unknown error";
    char reason[256];

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        adapter_refused("another tool, such as Nsight or cuda-gdb, already holds CUPTI, which "
                        "serves one at a time; run without it, or leave cuda out of --adapters");
        return;
    }
    cuptiGetResultString(result, &name);
    snprintf(reason, sizeof(reason),
             "CUPTI reports %s; check that the NVIDIA driver supports CUDA %d.%d", name,
             CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    adapter_refused(reason);
}

static CUptiResult start_tracing(void)
{
    /* First: a record that began earlier would be stamped by CUPTI's own clock. */
    CUptiResult result = cuptiActivityRegisterTimestampCallback(telem_now_ns);

    if (result == CUPTI_SUCCESS)
        result = buffers_register();
    return result == CUPTI_SUCCESS ? activity_enable() : result;
}

static void attach(void)
{
    CUpti_SubscriberHandle subscriber;
    CUptiResult result;

    if (!adapter_begin("cuda"))
        return;
    /* Only subscribing tells of another tool; the activity calls would just take its records. */
    result = cuptiSubscribe(&subscriber, calls_observe, NULL);
    if (result != CUPTI_SUCCESS) {
        refuse(result);
        return;
    }
    result = start_tracing();
    if (result != CUPTI_SUCCESS) {
        cuptiUnsubscribe(subscriber);
        refuse(result);
        return;
    }
    /* No record can come before this: the driver has not finished initialising. */
    adapter_attached("cuda");
    calls_enable(subscriber);
    buffers_start_flushing();
}

TELEM_EXPORT int InitializeInjection(void);

/* Always reports success, for the program must run whether or not it can be observed. */
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, attach);
    return 1;
}
