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

#define GRAPH(number) ((CUgraph)(uintptr_t)(0x5000000 + (number)))

enum { CHILD = 1, PARENT, CLONE, CHILD_KERNELS = 10 };

/* A child graph is cloned into its parent. */
static void finish_adding_child(void)
{
    driver_make_graph(GRAPH(CLONE), CHILD_KERNELS);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, GRAPH(PARENT),
                        CU_GRAPH_NODE_TYPE_GRAPH);
    driver_leave(CUDA_SUCCESS);
}

/* One kernel of its own, and a child. */
static void make_parent(void)
{
    driver_init();
    driver_make_graph(GRAPH(CHILD), CHILD_KERNELS);
    driver_make_graph(GRAPH(PARENT), 1);
    ENTER(cuGraphAddChildGraphNode, .hGraph = GRAPH(PARENT), .childGraph = GRAPH(CHILD));
    finish_adding_child();
}

static void launch_parent(int records)
{
    CUgraphExec executable = GRAPH_EXEC(1);

    CALL(cuGraphInstantiateWithFlags, &executable, GRAPH(PARENT), 0);

    uint32_t correlation_id = ENTER(cuGraphLaunch, .hGraph = executable);

    while (records--)
        gpu_run_kernel(correlation_id, "k", 0, 1);
    driver_leave(CUDA_SUCCESS);
    driver_synchronize();
}

void play_children(void)
{
    make_parent();
    launch_parent(1 + CHILD_KERNELS);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, GRAPH(PARENT),
                        CU_GRAPH_NODE_TYPE_GRAPH);
    launch_parent(1);
}

void play_lost_in_child(void)
{
    make_parent();
    launch_parent(CHILD_KERNELS);
}

void play_lost_in_added_child(void)
{
    CUgraphNodeParams node = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = GRAPH(CHILD)};

    make_parent();
    ENTER(cuGraphAddNode_v2, .hGraph = GRAPH(PARENT), .nodeParams = &node);
    finish_adding_child();
    launch_parent(2 * CHILD_KERNELS);
}

#if CUDA_VERSION >= 13000
/* The driver may join the copies of a batch, and then they have one record. */
static void run_batch(uint32_t correlation_id, uint64_t first_bytes, uint64_t second_bytes)
{
    gpu_run_copy(correlation_id, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 1, first_bytes);
    if (second_bytes)
        gpu_run_copy(correlation_id, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 1, second_bytes);
    driver_leave(CUDA_SUCCESS);
    driver_synchronize();
}

static size_t sizes[] = {100, 20, 3};
static CUDA_MEMCPY3D_BATCH_OP boxes[] = {{.extent = {10, 5, 2}}, {.extent = {23, 1, 1}}};

void play_batches(void)
{
    driver_init();
    run_batch(ENTER(cuMemcpyBatchAsync_v2, .sizes = sizes, .count = 3), 123, 0);
    run_batch(ENTER(cuMemcpyBatchAsync_v2, .sizes = sizes, .count = 3), 120, 3);
    run_batch(ENTER(cuMemcpy3DBatchAsync_v2, .numOps = 2, .opList = boxes), 100, 23);
    CALL(cuMemcpyBatchAsync_v2, .count = 0);
}

void play_lost_in_batch(void)
{
    driver_init();
    run_batch(ENTER(cuMemcpyBatchAsync_v2, .sizes = sizes, .count = 3), 100, 20);
}

void play_lost_in_3d_batch(void)
{
    driver_init();
    run_batch(ENTER(cuMemcpy3DBatchAsync_v2, .numOps = 2, .opList = boxes), 100, 0);
}
#endif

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

/* The last record is of a kernel that ran within a gap among the earliest. */
void play_overtaken(void)
{
    kernel_record record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "k"};
    uint64_t now;

    driver_init();
    cuptiGetTimestamp(&now);
    for (uint64_t kernel = 0; kernel <= 40000; kernel++) {
        record.start = now - 1000000 + (kernel < 40000 ? kernel * 10 : 55);
        record.end = record.start + 1;
        stand_in_emit(&record, sizeof(record));
    }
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
