#include "cupti_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static enum driver_mode driver_mode;
static CUpti_CallbackFunc subscribed;
static CUpti_TimestampCallbackFunc clock_function;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static bool enabled_kinds[CUPTI_ACTIVITY_KIND_COUNT];
static bool enabled_calls[CUPTI_DRIVER_TRACE_CBID_SIZE];
static _Atomic size_t dropped_records;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint8_t *bytes;
    size_t size;
    size_t used;
    bool unfinished;
} current;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    if (driver_mode == DRIVER_REAL)
        return ((__typeof__(cuptiSubscribe) *)dlsym(RTLD_NEXT, "cuptiSubscribe"))(
            subscriber, callback, userdata);
    if (driver_mode == DRIVER_HELD_BY_ANOTHER_TOOL || subscribed)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = NULL;
    subscribed = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)subscriber;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid < CUPTI_DRIVER_TRACE_CBID_SIZE)
        enabled_calls[cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    REQUIRE(subscribed);
    clock_function = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    REQUIRE(subscribed);
    request_buffer = funcBufferRequested;
    complete_buffer = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    REQUIRE(clock_function && request_buffer);
    enabled_kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    *dropped = dropped_records;
    dropped_records -= *dropped;
    return CUPTI_SUCCESS;
}

static void deliver(void)
{
    if (current.bytes)
        complete_buffer(NULL, 0, current.bytes, current.size, current.used);
    memset(&current, 0, sizeof(current));
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    pthread_mutex_lock(&lock);
    if (!current.unfinished || (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        deliver();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

void driver_init(enum driver_mode mode)
{
    void *module = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialize)(void) = module ? (int (*)(void))dlsym(module, "InitializeInjection") : NULL;

    driver_mode = mode;
    REQUIRE(initialize && initialize() == 1);
}

uint64_t driver_now(void)
{
    return clock_function();
}

/* The installed CUPTI may know a longer record than ours, so its parser is asked for the stride. */
static size_t record_size(CUpti_ActivityKind kind)
{
    _Alignas(8) uint32_t words[512];
    CUpti_Activity *record = NULL;

    for (size_t index = 0; index < sizeof(words) / sizeof(*words); index++)
        words[index] = kind;
    for (int count = 0; count < 2; count++)
        REQUIRE(!cuptiActivityGetNextRecord((uint8_t *)words, sizeof(words), &record));
    return (size_t)((uint8_t *)record - (uint8_t *)words);
}

void driver_emit(const void *record, size_t size, bool finished)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    size_t stride = record_size(kind);
    size_t max_records;

    REQUIRE(stride >= size);
    if (!enabled_kinds[kind])
        return;
    pthread_mutex_lock(&lock);
    if (current.used + stride > current.size) {
        deliver();
        request_buffer(&current.bytes, &current.size, &max_records);
    }
    REQUIRE(current.bytes && (uintptr_t)current.bytes % 8 == 0);
    memset(current.bytes + current.used, 0, stride);
    memcpy(current.bytes + current.used, record, size);
    current.used += stride;
    current.unfinished |= !finished;
    pthread_mutex_unlock(&lock);
}

void driver_drop(size_t count)
{
    dropped_records += count;
}

static void report(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (enabled_calls[id])
        subscribed(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, call);
}

void driver_enter(CUpti_CallbackId id, uint32_t correlation_id, const char *symbol)
{
    report(id, &(CUpti_CallbackData){.callbackSite = CUPTI_API_ENTER,
                                     .correlationId = correlation_id,
                                     .symbolName = symbol});
}

void driver_leave(CUpti_CallbackId id, CUresult result)
{
    report(id,
           &(CUpti_CallbackData){.callbackSite = CUPTI_API_EXIT, .functionReturnValue = &result});
}
