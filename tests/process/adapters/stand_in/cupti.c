#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stand_in.h"

enum { MAX_BUFFERS = 256, MAX_RUNNING = 4096, STREAMS = 64, CALL_IDS = 2048 };

struct quirks quirks;

static struct client {
    _Atomic CUpti_CallbackFunc callback;
    void *_Atomic context;
    _Atomic bool calls[CUPTI_CB_DOMAIN_SIZE][CALL_IDS];
    _Atomic bool kinds[CUPTI_ACTIVITY_KIND_COUNT];
    _Atomic CUpti_TimestampCallbackFunc clock;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
} client;

static _Thread_local uint64_t flushes;
static _Atomic uint8_t per_thread_buffers = 1;
static void *parser;
static void *driver;

/* Guards the rest. It is held over the buffer callbacks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t used;
    size_t unfinished;
} buffers[MAX_BUFFERS], *open_buffer;
static size_t buffers_used;
static struct running {
    struct buffer *buffer; /* NULL once it has been given back by force */
    uint8_t *times;
    uint32_t stream;
    uint64_t start;
} running[MAX_RUNNING];
static size_t running_count;
static bool held[STREAMS];

#define REAL(name) ((__typeof__(name) *)dlsym(parser, #name))

__attribute__((constructor)) static void load_libraries(void)
{
    const char *path = getenv("STAND_IN_PARSER");

    driver = dlopen(DRIVER_PATH, RTLD_NOW);
    assert(driver);
    parser = path ? dlopen(path, RTLD_NOW) : NULL;
    assert(parser || !path);
}

static uint64_t now(void)
{
    struct timespec time;

    if (client.clock)
        return client.clock();
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)(time.tv_sec * 1000000000 + time.tv_nsec + quirks.clock_step_ns);
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    const char *text = getenv("STAND_IN_VERSION");
    int served = 0;

    *version = text ? (uint32_t)strtoul(text, NULL, 10) : CUPTI_API_VERSION;
    ((__typeof__(cuDriverGetVersion) *)dlsym(driver, "cuDriverGetVersion"))(&served);
    assert(served >= 13000 || *version < 130000);
    return parser ? REAL(cuptiGetVersion)(version) : CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = 1;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
#define NAMED(call) [CALL_ID(call)] = #call
    static const char *const names[CALL_IDS] = {
        NAMED(cuCtxSynchronize),
        NAMED(cuEventQuery),
        NAMED(cuEventRecord),
        NAMED(cuEventSynchronize),
        NAMED(cuGraphInstantiateWithFlags),
        NAMED(cuGraphLaunch),
        NAMED(cuGraphNodeSetEnabled),
        NAMED(cuLaunchKernel),
        NAMED(cuLaunchKernelEx_ptsz),
        NAMED(cuMemCreate),
        NAMED(cuMemFreeHost),
        NAMED(cuMemFree_v2),
        NAMED(cuMemHostAlloc),
        NAMED(cuMemMap),
        NAMED(cuMemRelease),
        NAMED(cuMemUnmap),
        NAMED(cuMemcpy),
        NAMED(cuMemcpy2DAsync_v2),
        NAMED(cuMemcpyAsync),
        NAMED(cuMemcpyDtoHAsync_v2),
        NAMED(cuMemcpyDtoH_v2),
        NAMED(cuMemcpyHtoDAsync_v2),
        NAMED(cuMemsetD16Async),
        NAMED(cuStreamBeginCapture_v2),
        NAMED(cuStreamCreate),
        NAMED(cuStreamEndCapture),
        NAMED(cuStreamSynchronize),
        NAMED(cuStreamSynchronize_ptsz),
        NAMED(cuStreamWaitEvent),
        NAMED(cuStreamQuery),
        NAMED(cuLaunchGridAsync),
        NAMED(cuCtxDestroy_v2),
        NAMED(cuGraphAddChildGraphNode),
        NAMED(cuGraphAddNode_v2),
        NAMED(cuMemAllocManaged),
        NAMED(cuMemHostGetDevicePointer_v2),
        NAMED(cuMemHostRegister_v2),
#if CUDA_VERSION >= 13000
        NAMED(cuMemcpyBatchAsync_v2),
        NAMED(cuMemcpy3DBatchAsync_v2),
#endif
    };

    if (parser)
        return REAL(cuptiGetCallbackName)(domain, cbid, name);
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid < CALL_IDS ? names[cbid] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    if (client.callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = (CUpti_SubscriberHandle)callback;
    memset(client.calls, 0, sizeof(client.calls));
    client.context = userdata;
    client.callback = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (!subscriber || subscriber != (CUpti_SubscriberHandle)client.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    client.callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    client = (struct client){0};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    assert(subscriber == (CUpti_SubscriberHandle)client.callback);
    client.calls[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    assert(subscriber == (CUpti_SubscriberHandle)client.callback);
    for (size_t id = 0; id < CALL_IDS; id++)
        client.calls[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    assert(subscriber == (CUpti_SubscriberHandle)client.callback);
    memset(client.calls, enable != 0, sizeof(client.calls));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    assert(subscriber == (CUpti_SubscriberHandle)client.callback);
    *enable = client.calls[domain][cbid];
    return CUPTI_SUCCESS;
}

void stand_in_report(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = client.callback;

    if (callback && client.calls[domain][id])
        callback(client.context, domain, id, data);
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    (void)valueSize;
    if (attr != CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
        return CUPTI_SUCCESS;
    if (client.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        return CUPTI_ERROR_INVALID_OPERATION;
    per_thread_buffers = *(const uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    assert(attr == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
    *valueSize = sizeof(uint8_t);
    *(uint8_t *)value = per_thread_buffers;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (!funcTimestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    client.clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    pthread_mutex_lock(&lock);
    client.request = funcBufferRequested;
    client.complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    client.kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    client.kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    *dropped = quirks.dropped;
    quirks.dropped -= *dropped;
    return CUPTI_SUCCESS;
}

/* A real CUPTI may know a longer record than these headers, so its parser is asked for the step. */
static size_t stride_of(CUpti_ActivityKind kind)
{
    _Alignas(8) uint32_t words[512];
    CUpti_Activity *record = NULL;

    if (!parser)
        return 256;
    for (size_t index = 0; index < sizeof(words) / sizeof(*words); index++)
        words[index] = kind;
    for (int count = 0; count < 2; count++)
        REAL(cuptiActivityGetNextRecord)((uint8_t *)words, sizeof(words), &record);
    return (size_t)((uint8_t *)record - (uint8_t *)words);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next;

    if (parser)
        return REAL(cuptiActivityGetNextRecord)(buffer, validBufferSizeBytes, record);
    next = *record ? (uint8_t *)*record + stride_of((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

static void give_back(struct buffer *buffer, bool forced)
{
    if (!buffer->bytes || (buffer->unfinished && !forced))
        return;
    for (size_t index = 0; index < running_count; index++)
        if (running[index].buffer == buffer)
            running[index].buffer = NULL;
    client.complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    *buffer = (struct buffer){0};
    if (buffer == open_buffer)
        open_buffer = NULL;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    bool forced = flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;

    flushes++;
    if (quirks.flush_ns)
        nanosleep(&(struct timespec){.tv_nsec = (long)quirks.flush_ns}, NULL);
    pthread_mutex_lock(&lock);
    if (quirks.idle_flushes > 0 && !forced)
        quirks.idle_flushes--;
    else
        for (size_t index = 0; index < buffers_used; index++)
            give_back(&buffers[index], forced);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* The record's place in the open buffer, or NULL. */
static uint8_t *append(const void *record, size_t size)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    size_t stride = stride_of(kind);
    size_t max_records;
    uint8_t *place;

    if (!client.kinds[kind] || !client.request)
        return NULL;
    if (quirks.records_to_lose > 0) {
        quirks.records_to_lose--;
        return NULL;
    }
    if (!open_buffer || open_buffer->used + stride > open_buffer->size) {
        if (open_buffer)
            give_back(open_buffer, false);
        for (open_buffer = buffers; open_buffer->bytes;)
            open_buffer++;
        buffers_used += open_buffer == buffers + buffers_used;
        assert(buffers_used < MAX_BUFFERS);
        client.request(&open_buffer->bytes, &open_buffer->size, &max_records);
        assert(open_buffer->bytes && (uintptr_t)open_buffer->bytes % 8 == 0);
        memset(open_buffer->bytes, 0, open_buffer->size);
    }
    place = open_buffer->bytes + open_buffer->used;
    open_buffer->used += stride;
    return memcpy(place, record, size < stride ? size : stride);
}

void stand_in_emit(const void *record, size_t size)
{
    pthread_mutex_lock(&lock);
    append(record, size);
    pthread_mutex_unlock(&lock);
}

static void stamp(uint8_t *place, uint64_t start, uint64_t end)
{
    const uint64_t times[] = {start + (uint64_t)quirks.gpu_drift_ns,
                              end + (uint64_t)quirks.gpu_drift_ns};

    if (!quirks.has_no_times)
        memcpy(place, times, sizeof(times));
}

void stand_in_run(const void *record, size_t size, size_t start_offset, uint32_t stream,
                  uint64_t duration_ns)
{
    uint8_t *place;
    uint64_t start;

    pthread_mutex_lock(&lock);
    place = append(record, size);
    start = now();
    if (place && held[stream]) {
        assert(running_count < MAX_RUNNING);
        running[running_count++] =
            (struct running){open_buffer, place + start_offset, stream, start};
        open_buffer->unfinished++;
    } else if (place) {
        /* The scenes' own clock has three ticks to the nanosecond. */
        uint64_t end = start + duration_ns * (client.clock ? 3 : 1);

        while (duration_ns > 1 && now() < end)
            continue;
        stamp(place + start_offset, start, end);
    }
    pthread_mutex_unlock(&lock);
}

void gpu_hold(uint32_t stream)
{
    held[stream] = true;
}

void gpu_finish(uint32_t stream, size_t count)
{
    size_t kept = 0;

    pthread_mutex_lock(&lock);
    for (const struct running *work = running; work < running + running_count; work++) {
        if (work->stream != stream || count == 0) {
            running[kept++] = *work;
            continue;
        }
        count--;
        if (work->buffer) {
            stamp(work->times, work->start, now());
            work->buffer->unfinished--;
        }
    }
    running_count = kept;
    pthread_mutex_unlock(&lock);
}

void gpu_release(uint32_t stream)
{
    held[stream] = false;
    gpu_finish(stream, SIZE_MAX);
}

uint64_t stand_in_flushes(void)
{
    return flushes;
}

bool stand_in_has_subscriber(void)
{
    return client.callback;
}

bool stand_in_was_given_a_clock(void)
{
    return client.clock;
}
