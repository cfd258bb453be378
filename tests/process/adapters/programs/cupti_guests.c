/* Other clients of CUPTI in the program. They follow the order of calls of the real ones. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cupti_scenes.h"

#define OK(call) REQUIRE((call) == CUPTI_SUCCESS)
#define LOOKED_UP(name) ((__typeof__(name) *)dlsym(library, #name))

static void *own_buffer;
static int own_kernels;

static void request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *size = 1 << 16;
    *buffer = own_buffer = malloc(*size);
    *max_records = 0;
}

static void complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    CUpti_Activity *record = NULL;

    (void)context, (void)stream, (void)size;
    REQUIRE(buffer == own_buffer);
    while (cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS) {
        REQUIRE(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        own_kernels++;
    }
    free(buffer);
}

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static uint64_t cycle_counter(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return 3 * (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
}

static void work(const char *symbol)
{
    for (int index = 0; index < 4; index++)
        driver_launch(symbol, 0, 100000);
    gpu_run_copy(0, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 0, 1);
    driver_synchronize();
}

/* The test goes on when the adapter is back. */
static void finish_session(void)
{
    REQUIRE(own_kernels == 4);
    own_kernels = 0;
    print_window();
    scene_pause();
    print_window();
    work("after");
    print_window();
}

static bool has_per_thread_buffers(void)
{
    uint8_t per_thread = 0;

    OK(cuptiActivityGetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                                 &per_thread));
    return per_thread;
}

/* Linked with CUPTI; never subscribes; brings a clock; collects after it has switched off. */
void play_kineto(void)
{
    /* The program's slot for this call is bound before the adapter comes. */
    OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    driver_init();
    for (int session = 0; session < 2; session++) {
        driver_launch("before", 0, 10);
        OK(cuptiActivityRegisterTimestampCallback(cycle_counter));
        REQUIRE(has_per_thread_buffers());
        OK(cuptiActivityRegisterCallbacks(request, complete));
        OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        work("profiled");
        OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
        REQUIRE(!stand_in_has_subscriber());
        OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
        finish_session();
    }
}

static void count_call(void *count, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data)
{
    REQUIRE(domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CALL_ID(cuCtxSynchronize) && data);
    ++*(int *)count;
}

/* As PyTorch's releases: subscribes at its first session, and never lets go. */
void play_subscriber(void)
{
    CUpti_SubscriberHandle subscriber;
    uint8_t per_thread = 1;
    int calls = 0;

    driver_init();
    for (int session = 0; session < 2; session++) {
        driver_launch("before", 0, 10);
        OK(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                                     &per_thread));
        if (session == 0) {
            OK(cuptiSubscribe(&subscriber, count_call, &calls));
            OK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                   CALL_ID(cuCtxSynchronize)));
        }
        OK(cuptiActivityRegisterCallbacks(request, complete));
        OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        work("profiled");
        OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
        finish_session();
    }
    REQUIRE(calls == 8);
    OK(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    driver_synchronize();
    REQUIRE(calls == 8);
    OK(cuptiUnsubscribe(subscriber));
}

/* Looks its calls up; needs the subscription; finalises. */
void play_proton(void)
{
    void *library = dlopen("libcupti.so.13", RTLD_NOW);
    CUpti_SubscriberHandle subscriber;

    driver_init();
    for (int session = 0; session < 2; session++) {
        driver_launch("before", 0, 10);
        OK(LOOKED_UP(cuptiSubscribe)(&subscriber, ignore, NULL));
        OK(LOOKED_UP(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        OK(LOOKED_UP(cuptiActivityRegisterCallbacks)(request, complete));
        work("profiled");
        OK(LOOKED_UP(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
        OK(LOOKED_UP(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        OK(LOOKED_UP(cuptiUnsubscribe)(subscriber));
        OK(LOOKED_UP(cuptiFinalize)());
        finish_session();
    }
}

/* Loads a CUPTI of its own by path, $SECOND_CUPTI, as Proton does. */
void play_second_copy(void)
{
    CUpti_SubscriberHandle subscriber;
    void *library;

    driver_init();
    library = dlopen(getenv("SECOND_CUPTI"), RTLD_NOW);
    REQUIRE(library);
    OK(LOOKED_UP(cuptiSubscribe)(&subscriber, ignore, NULL));
    work("k");
}

void play_held(void)
{
    CUpti_SubscriberHandle subscriber;

    OK(cuptiSubscribe(&subscriber, ignore, NULL));
    driver_init();
    puts("done");
}

void play_fatal(void)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, "out of device memory"}};

    driver_init();
    stand_in_report(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
}
