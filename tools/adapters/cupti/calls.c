#include "cupti/calls.h"

#include <string.h>

#include "common/adapter.h"
#include "cupti/kernels.h"

/* Above the id of every driver call. */
enum { CALL_IDS = 2048 };

enum role { IGNORED, LAUNCH, GRAPH_LAUNCH, WAIT };

/* The runtime makes its calls through the driver, so the driver's are enough. */
static const struct {
    const char *name;
    enum role role;
} known_calls[] = {
    {"cuLaunchKernel", LAUNCH},
    {"cuLaunchKernelEx", LAUNCH},
    {"cuLaunchCooperativeKernel", LAUNCH},
    {"cuGraphLaunch", GRAPH_LAUNCH},
    {"cuCtxSynchronize", WAIT},
    {"cuStreamSynchronize", WAIT},
    {"cuEventSynchronize", WAIT},
    {"cuMemcpy", WAIT},
    {"cuMemcpyHtoD", WAIT},
    {"cuMemcpyDtoH", WAIT},
    {"cuMemcpyHtoA", WAIT},
    {"cuMemcpyAtoH", WAIT},
    {"cuMemcpy2D", WAIT},
    {"cuMemcpy2DUnaligned", WAIT},
    {"cuMemcpy3D", WAIT},
};

static unsigned char roles[CALL_IDS];

/* The thread's outermost waiting call. */
static _Thread_local struct {
    unsigned depth;
    telem_span span;
} waiting;

/* By name, since each call has variants such as _v2 and _ptsz, and releases add more. */
static enum role role_of(const char *name)
{
    size_t length = strcspn(name, "_");

    for (size_t index = 0; index < sizeof(known_calls) / sizeof(*known_calls); index++)
        if (strlen(known_calls[index].name) == length &&
            strncmp(known_calls[index].name, name, length) == 0)
            return known_calls[index].role;
    return IGNORED;
}

void calls_enable(CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackId id = 1; id < CALL_IDS; id++) {
        const char *name = NULL;

        if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name)
            roles[id] = role_of(name);
        if (roles[id] != IGNORED)
            cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                        CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
}

static void enter(enum role role, const CUpti_CallbackData *call)
{
    if (role == LAUNCH)
        kernels_submitted(call->symbolName, call->correlationId);
    else if (role == GRAPH_LAUNCH)
        kernels_submitted("(graph)", call->correlationId);
    else if (waiting.depth++ == 0)
        waiting.span = telem_span_begin(adapter_metrics.sync);
}

static void leave(enum role role, const CUpti_CallbackData *call)
{
    if (role == WAIT && waiting.depth > 0 && --waiting.depth == 0)
        adapter_end_call(&waiting.span,
                         *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS);
}

void calls_observe(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    const CUpti_CallbackData *call = data;

    (void)context;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        /* cudaDeviceReset() is about to destroy the context, and with it the kernels' times. */
        if (call->callbackSite == CUPTI_API_ENTER)
            cuptiActivityFlushAll(0);
    } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CALL_IDS && roles[id] != IGNORED) {
        if (call->callbackSite == CUPTI_API_ENTER)
            enter(roles[id], call);
        else
            leave(roles[id], call);
    }
}
