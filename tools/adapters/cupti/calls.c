#include "cupti/calls.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/adapter.h"
#include "common/process.h"
#include "cupti/buffers.h"
#include "cupti/call_table.h"
#include "cupti/flush.h"
#include "cupti/graphs.h"
#include "cupti/kernels.h"
#include "cupti/submissions.h"
#include "cupti/subscription.h"

static struct known_call {
    const struct call_type *type;
    bool per_thread; /* stream 0 is the thread's own, not the legacy stream */
} known_calls[CALL_IDS];

/* Counts subscriptions. A call that was entered under an earlier one will never be seen to end. */
static _Atomic unsigned subscription;

/* A thread, and the outermost driver call that it is in. */
struct caller {
    unsigned subscription;
    unsigned depth;
    bool has_submitted;
    CUcontext context;
    uint32_t context_id;
    struct adapter_device *device;
    telem_kernel last_accepted;

    struct call call;
    struct submission *submission;
    telem_span wait;
    struct cover cover; /* `before` is 0 if the call promises nothing */
    bool covers_itself;
};

static _Thread_local struct caller thread_caller;

static void learn_calls(void)
{
    for (CUpti_CallbackId id = 1; id < CALL_IDS; id++) {
        const char *name = NULL;
        CUptiResult result = cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);

        if (result != CUPTI_SUCCESS || !name)
            continue;
        known_calls[id].type = call_type_named(name);
        known_calls[id].per_thread = strstr(name, "_pt") != NULL;
    }
}

void calls_enable(void)
{
    if (subscription == 0)
        learn_calls();
    subscription++;
    for (CUpti_CallbackId id = 1; id < CALL_IDS; id++) {
        const struct call_type *type = known_calls[id].type;

        if (!type)
            continue;

        CUptiResult result = subscription_enable(CUPTI_CB_DOMAIN_DRIVER_API, id);

        if (result != CUPTI_SUCCESS && type->stream != ON_UNKNOWN_STREAM)
            adapter_count_errors("activity_refused", 1);
    }
    subscription_enable(CUPTI_CB_DOMAIN_RUNTIME_API,
                        CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
    subscription_enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
}

static uint32_t device_of(CUcontext context)
{
    uint32_t number = 0;

    return context && cupti.GetDeviceId(context, &number) == CUPTI_SUCCESS ? number : 0;
}

static uint64_t stream_of(const struct known_call *known, const struct call *call)
{
    int where = known->type->stream;
    CUstream stream = NULL;

    if (where == ON_UNKNOWN_STREAM || !call->parameters)
        return STREAM_ANY | call->device;
    if (where == ON_CONFIGURED_STREAM) {
        const CUlaunchConfig *config = *(const CUlaunchConfig *const *)call->parameters;

        stream = config ? config->hStream : NULL;
    } else if (where != ON_DEFAULT_STREAM) {
        stream = *(const CUstream *)((const char *)call->parameters + where - 1);
    }
    if (stream == CU_STREAM_PER_THREAD || (!stream && known->per_thread))
        return STREAM_PER_THREAD | process_thread_id();
    if (!stream || stream == CU_STREAM_LEGACY)
        return STREAM_LEGACY | call->device;
    return (uintptr_t)stream;
}

static telem_kernel kernel_of(enum submission_kind kind, const CUpti_CallbackData *data)
{
    const char *symbol = "(graph)";

    /* Without a context, CUPTI may leave a stale pointer there. */
    if (kind == SUBMITTED_KERNEL)
        symbol = data->context ? data->symbolName : NULL;
    return kernels_find(symbol, (telem_kernel){0});
}

/* Before the driver has the call, since another thread's flush may bring its record at once. */
static void submit(struct caller *caller, enum submission_kind kind, uint64_t owed,
                   const CUpti_CallbackData *data)
{
    struct submission *note = caller->device ? submissions_new() : NULL;

    if (!note)
        return;
    note->origin = kind == SUBMITTED_KERNEL ? origin_here() : origin_with_site();
    note->device = caller->device;
    note->stream = caller->call.stream;
    note->first_buffer = buffers_first_open();
    note->correlation_id = data->correlationId;
    note->entered = streams_moment();
    note->owed = owed;
    note->kind = kind;
    atomic_store_explicit(&note->accepted, SUBMISSION_IN_CALL, memory_order_relaxed);
    note->kernel = (telem_kernel){0};
    if (kind != SUBMITTED_TRANSFER) {
        note->kernel = kernel_of(kind, data);
        telem_kernel_submitted(note->kernel);
        telem_gauge_add(note->device->in_flight, 1);
    }
    submissions_publish(note);
    caller->submission = note;
    caller->has_submitted = true;
}

static void begin_wait(struct caller *caller, struct cover cover)
{
    caller->cover = cover;
    caller->wait = telem_wait_begin(adapter_metrics.sync);
}

static void begin_device_wait(struct caller *caller, uint32_t device)
{
    begin_wait(caller, streams_cover(STREAM_ANY | device, device));
}

/*
 * The driver joins the copies of a batch as it likes, so only their bytes tell whether all came. Of
 * a single copy any byte will do: one call of the runtime's may make several, which share an id.
 */
static uint64_t least_bytes(const struct call_type *type, const void *parameters)
{
    if (parameters && type->batch_bytes)
        return type->batch_bytes(parameters);
    if (parameters && type->is_empty && type->is_empty(parameters))
        return 0;
    return 1;
}

static void enter_transfer(struct caller *caller, const struct call_type *type,
                           const CUpti_CallbackData *data)
{
    const struct call *call = &caller->call;
    bool blocking = type->role == ROLE_BLOCKING_COPY;
    struct ends ends = {0};

    if (type->ends && call->parameters)
        ends = type->ends(call->parameters);

    bool is_within_host = ends.from != PLACE_DEVICE && ends.to != PLACE_DEVICE;

    submit(caller, SUBMITTED_TRANSFER, is_within_host ? 0 : least_bytes(type, call->parameters),
           data);
    if (blocking)
        caller->covers_itself = ends.from != PLACE_DEVICE || ends.to != PLACE_DEVICE;
    else
        caller->covers_itself = ends.to == PLACE_PAGEABLE;
    if (caller->covers_itself)
        begin_wait(caller, streams_cover(call->stream, call->device));
    else if (ends.from == PLACE_PAGEABLE) /* it may wait for the stream, but need not */
        begin_wait(caller, (struct cover){0});
}

static void enter(struct caller *caller, const struct known_call *known,
                  const CUpti_CallbackData *data)
{
    const struct call_type *type = known->type;
    struct call *call = &caller->call;
    const uint64_t *first_parameter = data->functionParams;

    if (data->context != caller->context || data->contextUid != caller->context_id ||
        !caller->device) {
        caller->context = data->context;
        caller->context_id = data->contextUid;
        caller->device = adapter_device(device_of(data->context));
    }
    *call = (struct call){data->functionParams, 0, caller->device ? caller->device->number : 0};
    call->stream = stream_of(known, call);
    caller->submission = NULL;
    caller->cover.before = 0;
    caller->covers_itself = false;
    if (type->role <= ROLE_BLOCKING_COPY && streams_is_capturing(call->stream))
        return;
    switch (type->role) {
    case ROLE_LAUNCH:
        submit(caller, SUBMITTED_KERNEL, 1, data);
        break;
    case ROLE_GRAPH_LAUNCH:
        submit(caller, SUBMITTED_GRAPH, graphs_records_owed(first_parameter ? *first_parameter : 0),
               data);
        break;
    case ROLE_TRANSFER:
    case ROLE_BLOCKING_COPY:
        enter_transfer(caller, type, data);
        break;
    case ROLE_WAIT_DEVICE:
        begin_device_wait(caller, call->device);
        break;
    case ROLE_WAIT_CONTEXT:
        begin_device_wait(caller, first_parameter && *first_parameter
                                      ? device_of(*(const CUcontext *)call->parameters)
                                      : call->device);
        break;
    case ROLE_WAIT_STREAM:
        begin_wait(caller, streams_cover(call->stream, call->device));
        break;
    case ROLE_WAIT_EVENT:
        begin_wait(caller,
                   streams_cover_of_event(first_parameter ? *first_parameter : 0, call->device));
        break;
    case ROLE_FREE:
        if (first_parameter && *first_parameter)
            begin_device_wait(caller, call->device);
        break;
    case ROLE_POLL_STREAM:
    case ROLE_POLL_EVENT:
    case ROLE_NOTE:
        break;
    }
    if (type->entered && call->parameters)
        type->entered(call);
}

/*
 * A thread that polls until its work is done has waited too, though it is no `sync`. A watchdog,
 * such as NCCL's, submits nothing, and waits for nothing.
 */
static void cover_poll(struct caller *caller, enum role role)
{
    const struct call *call = &caller->call;

    if (role == ROLE_POLL_STREAM && caller->has_submitted)
        caller->cover = streams_cover(call->stream, call->device);
    else if (role == ROLE_POLL_EVENT && caller->has_submitted && call->parameters)
        caller->cover = streams_cover_of_event(*(const uint64_t *)call->parameters, call->device);
}

static void end_submission(struct caller *caller, bool succeeded)
{
    struct submission *note = caller->submission;
    uint64_t moment;

    if (!succeeded)
        moment = SUBMISSION_REFUSED;
    else if (caller->covers_itself)
        moment = caller->cover.before - 1;
    else
        moment = streams_moment();
    atomic_store_explicit(&note->accepted, moment, memory_order_relaxed);
    if (note->kind == SUBMITTED_TRANSFER)
        return;
    if (succeeded)
        caller->last_accepted = note->kernel;
    else
        telem_kernel_submitted(caller->last_accepted);
}

static enum wait wait_of(enum role role)
{
    if (role == ROLE_POLL_STREAM || role == ROLE_POLL_EVENT)
        return WAIT_POLL;
    if (role == ROLE_WAIT_DEVICE || role == ROLE_WAIT_CONTEXT)
        return WAIT_DEVICE;
    return WAIT_PART;
}

static void leave(struct caller *caller, const struct call_type *type, bool succeeded)
{
    if (caller->submission)
        end_submission(caller, succeeded);
    adapter_end_call(&caller->wait, succeeded);
    if (!succeeded)
        return;
    if (type->succeeded && caller->call.parameters)
        type->succeeded(&caller->call);
    cover_poll(caller, type->role);
    if (caller->cover.before)
        flush_after_wait(wait_of(type->role), &caller->cover);
}

static void observe_driver(struct caller *caller, const struct known_call *known,
                           const CUpti_CallbackData *data)
{
    if (caller->subscription != subscription) {
        caller->subscription = subscription;
        caller->depth = 0;
        telem_span_cancel(&caller->wait);
    }
    if (data->callbackSite == CUPTI_API_ENTER) {
        caller->depth++;
        if (caller->depth == 1)
            enter(caller, known, data);
    } else if (caller->depth > 0) {
        const CUresult *result = data->functionReturnValue;

        caller->depth--;
        if (caller->depth == 0)
            leave(caller, known->type, *result == CUDA_SUCCESS);
    }
}

/* CUPTI has shut itself down. */
static void cupti_has_failed(const char *message)
{
    flush_disable();
    telem_gauge_set(adapter_incomplete("cupti_failed"), 1);
    fprintf(stderr, "telem: the cuda adapter records no more, since CUPTI has failed: %s\n",
            message ? message : "it gives no cause");
}

void calls_observe(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    struct caller *caller = &thread_caller;
    const CUpti_CallbackData *call = data;

    (void)context;
    /* Or the compiler would look the thread's variable up again at each use. */
    __asm__("" : "+r"(caller));
    if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        cupti_has_failed(((const CUpti_StateData *)data)->notification.message);
    else if (flush_runs_on_this_thread())
        return;
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CALL_IDS && known_calls[id].type)
        observe_driver(caller, &known_calls[id], call);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        graphs_observe(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && call->callbackSite == CUPTI_API_ENTER)
        flush_finished_work(); /* cudaDeviceReset() destroys the context, with kernels' times */
}
