/* Waits, and what is in the figures when they return. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "cupti_scenes.h"

static void emit_jit(CUpti_ActivityJitOperationType operation, uint64_t end)
{
    CUpti_ActivityJit2 record = {
        .kind = CUPTI_ACTIVITY_KIND_JIT, .jitOperationType = operation, .start = 100, .end = end};

    stand_in_emit(&record, sizeof(record));
}

void play_waits(void)
{
    int host;

    driver_init();
    driver_synchronize();
    CALL(cuStreamSynchronize_ptsz, NULL);
    CALL(cuEventSynchronize, EVENT(1));
    CALL(cuMemcpyDtoH_v2, .dstHost = &host);
    ENTER(cuStreamSynchronize, NULL);
    driver_leave(CUDA_ERROR_INVALID_HANDLE);
    CALL(cuEventQuery, EVENT(1));
    emit_jit(CUPTI_ACTIVITY_JIT_OPERATION_COMPILE, 900);
    emit_jit(CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD, 150);
}

/* Prints the call's name, and the window of a launch and the call. */
#define TRY(what, name, ...)                                                                       \
    (driver_launch("k", 0, 10), CALL(name, __VA_ARGS__), puts(what), print_window(),               \
     driver_synchronize(), print_window())

void play_hidden_waits(void)
{
    static char pageable[64];
    static char locked[64];
    void *pinned = locked;
    CUdeviceptr device = (uintptr_t)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = pageable};

    driver_init();
    CALL(cuMemHostAlloc, .pp = &pinned, .bytesize = sizeof(locked));
    TRY("to pageable", cuMemcpyDtoHAsync_v2, .dstHost = pageable);
    TRY("to pinned", cuMemcpyDtoHAsync_v2, .dstHost = locked + 8);
    TRY("from pageable", cuMemcpyHtoDAsync_v2, .srcHost = pageable);
    TRY("from pinned", cuMemcpyHtoDAsync_v2, .srcHost = locked);
    TRY("rows to pageable", cuMemcpy2DAsync_v2, .pCopy = &rows);
    TRY("unified to pageable", cuMemcpyAsync, .dst = (uintptr_t)pageable, .src = device);
    TRY("unified to pinned", cuMemcpyAsync, .dst = (uintptr_t)locked, .src = device);
    TRY("unified on the device", cuMemcpyAsync, .dst = device, .src = device);
    TRY("blocking to pinned", cuMemcpy, .dst = (uintptr_t)locked, .src = device);
    TRY("blocking on the device", cuMemcpy, .dst = device, .src = device);
    TRY("free", cuMemFree_v2, device);
    TRY("free of nothing", cuMemFree_v2, 0);
    TRY("free of pinned", cuMemFreeHost, locked);
    TRY("to what was pinned", cuMemcpyDtoHAsync_v2, .dstHost = locked);
}

static void *poll_as_watchdog(void *unused)
{
    CALL(cuEventQuery, EVENT(1));
    return unused;
}

/* A kernel that still runs keeps the collector from fetching the one that is polled for. */
void play_polls(void)
{
    driver_init();
    gpu_hold(2);
    for (int round = 0; round < 2; round++) {
        driver_launch("slow", 2, 0);
        gpu_run_kernel(driver_enter(CALL_ID(cuLaunchGridAsync), NULL, "k"), "k", 1, 10);
        driver_leave(CUDA_SUCCESS);
        CALL(cuEventRecord, EVENT(1), STREAM(1));
        ENTER(cuStreamQuery, STREAM(2));
        driver_leave(CUDA_ERROR_NOT_READY);
        scene_on_other_thread(poll_as_watchdog, NULL);
        print_window();
        if (round == 0)
            CALL(cuEventQuery, EVENT(1));
        else
            CALL(cuStreamQuery, STREAM(1));
        print_window();
        gpu_finish(2, 1);
        driver_synchronize();
        print_window();
    }
}

void play_iterations(void)
{
    driver_init();
    for (int iteration = 0; iteration < 300; iteration++) {
        for (int index = 0; index <= iteration % 7; index++)
            driver_launch("k", 1, 10);
        CALL(cuEventRecord, EVENT(1), STREAM(1));
        if (iteration % 3 == 0)
            driver_synchronize();
        else if (iteration % 3 == 1)
            CALL(cuStreamSynchronize, STREAM(1));
        else
            CALL(cuEventSynchronize, EVENT(1));
        print_window();
    }
}

static void finish_slow(const char *what)
{
    puts(what);
    print_window();
    gpu_release(1);
    driver_synchronize();
    print_window();
    gpu_hold(1);
    driver_launch("slow", 1, 0);
}

/* Stream 1 always has a kernel that still runs, and holds back the buffer. */
void play_streams(void)
{
    CUstream handle = STREAM(1);

    driver_init();
    CALL(cuStreamCreate, &handle, CU_STREAM_NON_BLOCKING);
    gpu_hold(1);
    driver_launch("slow", 1, 0);
    CALL(cuStreamSynchronize, STREAM(2));
    finish_slow("an idle stream");

    CALL(cuStreamSynchronize, NULL);
    finish_slow("the legacy stream");

    driver_launch("quick", 2, 10);
    CALL(cuStreamSynchronize, STREAM(2));
    finish_slow("a stream with a kernel");

    driver_launch_graph("quick", 2, 1);
    CALL(cuStreamSynchronize, STREAM(2));
    finish_slow("a stream with a graph");

    driver_launch("quick", 2, 10);
    CALL(cuStreamSynchronize, NULL);
    finish_slow("the legacy stream, after one that blocks");

    CALL(cuEventRecord, EVENT(1), STREAM(2));
    driver_launch("quick", 2, 10);
    CALL(cuEventSynchronize, EVENT(1));
    finish_slow("an event before the kernel");

    driver_launch("quick", 2, 10);
    CALL(cuEventRecord, EVENT(1), STREAM(2));
    CALL(cuStreamWaitEvent, STREAM(3), EVENT(1), 0);
    CALL(cuStreamSynchronize, STREAM(3));
    finish_slow("a stream that waits for another");
}

static void launch_into_graph(uint32_t stream)
{
    driver_enter(CALL_ID(cuLaunchKernel), &(cuLaunchKernel_params){.hStream = STREAM(stream)}, "k");
    driver_leave(CUDA_SUCCESS);
}

void play_capture(void)
{
    driver_init();
    CALL(cuStreamBeginCapture_v2, .hStream = STREAM(1));
    launch_into_graph(1);
    CALL(cuEventRecord, EVENT(1), STREAM(1));
    CALL(cuStreamWaitEvent, STREAM(2), EVENT(1), 0);
    launch_into_graph(2);
    driver_launch("beside", 3, 10);
    CALL(cuStreamEndCapture, .hStream = STREAM(1));
    driver_launch_graph("k", 1, 2);
    driver_synchronize();
    print_window();
    gpu_hold(2);
    driver_launch("after", 2, 0);
    print_window();
}

void play_late(void)
{
    driver_init();
    for (int lag = 3; lag <= 1000; lag += 997) {
        quirks.idle_flushes = lag;
        driver_launch("k", 0, 10);
        driver_synchronize();
        print_window();
    }
    quirks.idle_flushes = 0;
    scene_pause();
}

void play_lost(void)
{
    driver_init();
    quirks.records_to_lose = 1;
    driver_launch("k", 0, 10);
    driver_synchronize();
    print_window();
    scene_pause();
}

static void wait_often(bool for_device, int times)
{
    driver_init();
    quirks.flush_ns = 20000000;
    while (times--) {
        driver_launch("k", 1, 10);
        if (for_device)
            driver_synchronize();
        else
            CALL(cuStreamSynchronize, STREAM(1));
        print_window();
    }
    printf("%" PRIu64 "\n", stand_in_flushes());
}

void play_frequent_waits(void)
{
    wait_often(false, 200);
}

void play_frequent_device_waits(void)
{
    wait_often(true, 50);
}

void play_hang(void)
{
    driver_init();
    driver_launch(SAXPY, 0, 700);
    scene_pause();
    gpu_hold(0);
    driver_launch("_Z4spinv", 0, 0);
    driver_enter(CALL_ID(cuCtxSynchronize), NULL, NULL);
    scene_pause();
}

void play_crash(void)
{
    driver_init();
    for (int index = 0; index < 5; index++)
        driver_launch("k", 0, 10);
    driver_synchronize();
    gpu_hold(0);
    driver_launch("k", 0, 0);
    raise(SIGKILL);
}
