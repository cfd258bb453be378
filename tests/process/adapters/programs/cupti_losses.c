/* Work whose records come late, or never. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include <telemetry/telemetry.h>

#include "cupti_scenes.h"

enum { KERNELS_IN_STEP = 5 };

static char host[4096];

static void submit_step(uint64_t step)
{
    for (int index = 0; index < KERNELS_IN_STEP; index++)
        driver_launch("k", 1, 0);
    CALL(cuEventRecord, EVENT(step % 2), STREAM(1));
}

static void begin_pipeline(void)
{
    driver_init();
    gpu_hold(1);
    submit_step(0);
}

/* Submits a step, and then waits for the one before. */
static void advance(uint64_t step)
{
    submit_step(step);
    gpu_finish(1, KERNELS_IN_STEP);
    CALL(cuEventSynchronize, EVENT((step - 1) % 2));
}

/* A step a millisecond. The first line on stdin adds a readback, and the second ends it. */
void play_pipeline(void)
{
    uint64_t step = 1;

    /* Or poll() would miss a line that stdio has read ahead. */
    setvbuf(stdin, NULL, _IONBF, 0);
    begin_pipeline();
    advance(step++);
    scene_pause();
    for (int line = 0; line < 2; line++) {
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 1) == 0)
            advance(step++);
        getchar();
        if (line == 0) {
            gpu_run_copy(ENTER(cuMemcpyAsync, .dst = 1, .ByteCount = 4, .hStream = STREAM(2)),
                         CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 2, 4);
            driver_leave(CUDA_SUCCESS);
        }
    }
    printf("%" PRIu64 " %" PRIu64 "\n", step * KERNELS_IN_STEP, stand_in_flushes());
    gpu_release(1);
    driver_synchronize();
}

/* Each step takes longer than a buffer is meant to stay open. */
void play_slow_pipeline(void)
{
    begin_pipeline();
    for (uint64_t step = 1; step <= 12; step++) {
        advance(step);
        nanosleep(&(struct timespec){.tv_nsec = 60000000}, NULL);
    }
    scene_pause();
}

void play_killed_pipeline(void)
{
    begin_pipeline();
    advance(1);
    raise(SIGKILL);
}

static void upload(size_t bytes)
{
    uint32_t correlation_id = ENTER(cuMemcpyHtoDAsync_v2, .srcHost = host, .ByteCount = bytes);

    if (bytes)
        gpu_run_copy(correlation_id, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 0, bytes);
    driver_leave(CUDA_SUCCESS);
}

static void lose_of_graph(int records)
{
    driver_init();
    driver_launch_graph("k", 1, 100);
    quirks.records_to_lose = records;
    driver_launch_graph("k", 1, 100);
}

void play_lost_graph_and_upload(void)
{
    lose_of_graph(101);
    upload(sizeof(host));
    driver_synchronize();
    print_window();
    scene_pause();
}

void play_lost_node(void)
{
    lose_of_graph(1);
    driver_synchronize();
}

void play_lost_unawaited(void)
{
    lose_of_graph(100);
}

void play_lost_unknown_graph(void)
{
    driver_init();
    CALL(cuGraphLaunch, .hGraph = GRAPH_EXEC(7));
    driver_synchronize();
}

/* None of this has a record, and none is lost. */
void play_recordless(void)
{
    CUDA_MEMCPY2D no_rows = {.WidthInBytes = 8};

    driver_init();
    upload(0);
    CALL(cuMemcpy2DAsync_v2, .pCopy = &no_rows);
    CALL(cuMemcpyAsync, .dst = 1, .src = 1, .ByteCount = 8);
    CALL(cuMemcpy, .dst = (uintptr_t)host, .src = (uintptr_t)host + 8, .ByteCount = 8);
    ENTER(cuMemcpyHtoDAsync_v2, .srcHost = host, .ByteCount = 8);
    driver_leave(CUDA_ERROR_INVALID_VALUE);
    driver_launch_graph(NULL, 1, 0);

    driver_launch_graph("k", 1, 2);
    CALL(cuGraphNodeSetEnabled, .hGraphExec = GRAPH_EXEC(2), .isEnabled = 0);
    gpu_run_kernel(ENTER(cuGraphLaunch, .hGraph = GRAPH_EXEC(2)), "k", 0, 10);
    driver_leave(CUDA_SUCCESS);
    driver_synchronize();
    print_window();
}

void play_untimed_copy(void)
{
    driver_init();
    quirks.has_no_times = true;
    upload(sizeof(host));
    driver_synchronize();
}

/* As PyTorch's allocator does in each malloc. Prints the flushes on this thread. */
void play_allocator(void)
{
    driver_init();
    for (int index = 0; index < 1000; index++) {
        driver_launch("k", 1, 10);
        CALL(cuEventRecord, EVENT(1), STREAM(1));
        CALL(cuEventQuery, EVENT(1));
        CALL(cuStreamQuery, STREAM(1));
    }
    printf("%" PRIu64 "\n", stand_in_flushes());
}

void play_no_context(void)
{
    driver_init();
    quirks.has_no_context = true;
    gpu_run_kernel(driver_enter(CALL_ID(cuLaunchKernel), &(cuLaunchKernel_params){0}, (char *)8),
                   "k", 0, 10);
    driver_leave(CUDA_SUCCESS);
}
