/*
 * The entry point that the CUDA driver calls while it initialises.
 *
 * CUPTI reports twice. calls.c hears of each driver call on the program's thread, and notes where
 * work was submitted. The work's record comes later, in a buffer, and activity.c puts it into the
 * figures. pending.c joins the two and finds what is late or lost, and flush.c asks for the
 * buffers.
 */
#include <pthread.h>

#include "common/adapter.h"
#include "cupti/collector.h"
#include "cupti/flush.h"
#include "cupti/guest.h"
#include "cupti/submissions.h"
#include "cupti/tracing.h"

static void refuse(CUptiResult result)
{
    const char *name = "an unknown error";

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        adapter_refused("another tool, such as Nsight or cuda-gdb, already holds CUPTI, which "
                        "serves one at a time; run without it, or leave cuda out of --adapters");
        return;
    }
    cupti.GetResultString(result, &name);
    adapter_refused("CUPTI reports %s; check that the NVIDIA driver supports %s, or name another "
                    "CUPTI in TELEM_CUPTI",
                    name, cupti.path);
}

static void attach(void)
{
    CUptiResult result;

    if (!adapter_begin("cuda") || !library_load())
        return;
    submissions_init();
    result = tracing_start();
    if (result != CUPTI_SUCCESS) {
        refuse(result);
        return;
    }
    /* No record can come before this: the driver has not finished initialising. */
    adapter_attached("cuda");
    flush_init();
    collector_start();
    guest_watch();
}

TELEM_EXPORT int InitializeInjection(void);

/* Always reports success, for the program must run whether or not it can be observed. */
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, attach);
    return 1;
}
