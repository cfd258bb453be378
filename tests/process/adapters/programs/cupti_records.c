/* What CUPTI's records become. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <nvtx3/nvToolsExt.h>
#include <telemetry/telemetry.h>

#include "cupti_scenes.h"

#define EMIT(type, ...) stand_in_emit(&(type){__VA_ARGS__}, sizeof(type))

void play_kernels(void)
{
    driver_init();
    driver_init();
    driver_launch(SAXPY, 7, 700);
    driver_launch("f", 7, 30);
    driver_launch("_Znot mangled", 7, 4);
    driver_enter(CALL_ID(cuLaunchKernel), &(cuLaunchKernel_params){0}, "refused");
    driver_leave(CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!stand_in_was_given_a_clock());
}

/* Prints the times between which each launch ran. */
void play_clocks(void)
{
    const int64_t hour_ns = INT64_C(3600000000000);
    const int64_t steps_and_drifts[][2] = {{0, 0},        {0, -5000000}, {0, 9000000},
                                           {-hour_ns, 0}, {hour_ns, 0},  {hour_ns, 0}};

    driver_init();
    for (size_t index = 0; index < 6; index++) {
        uint64_t before_ns = telem_now_ns();

        quirks.clock_step_ns = steps_and_drifts[index][0];
        quirks.gpu_drift_ns = steps_and_drifts[index][1];
        driver_launch(SAXPY, 0, 500);
        driver_synchronize();
        printf("%" PRIu64 " %" PRIu64 "\n", before_ns, telem_now_ns());
    }
}

/* Enough replays to fill several buffers, and one graph that has nothing in it. */
void play_graph(void)
{
    driver_init();
    for (int replay = 0; replay < 2000; replay++)
        driver_launch_graph(SAXPY, 1, 3);
    driver_launch_graph("large", 1, 5000);
    driver_synchronize();
    driver_launch_graph(NULL, 1, 0);
    driver_synchronize();
    print_window();
}

void play_unfinished(void)
{
    driver_init();
    driver_launch(SAXPY, 0, 700);
    gpu_hold(0);
    driver_launch(SAXPY, 0, 0);
    driver_launch(SAXPY, 0, 0);
    scene_fork_and_exit();
}

void play_untimed(void)
{
    driver_init();
    quirks.has_no_times = true;
    quirks.dropped = 17;
    driver_launch(SAXPY, 0, 700);
    driver_synchronize();
}

static void emit_memory(CUpti_ActivityMemoryOperationType operation, CUpti_ActivityMemoryKind kind,
                        uint32_t device, uint64_t address, uint64_t bytes)
{
    EMIT(memory_record, .kind = CUPTI_ACTIVITY_KIND_MEMORY2, .memoryOperationType = operation,
         .memoryKind = kind, .deviceId = device, .address = address, .bytes = bytes);
}

void play_memory(void)
{
    const CUpti_ActivityMemoryOperationType alloc = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;

    driver_init();
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0, 0x1000, 1);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, 0, 0x2000, 20);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, 0, 0x3000, 300);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 1, 0x1000, 4000);
    emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0,
                0x1000, 1);
    EMIT(memory_record, .kind = CUPTI_ACTIVITY_KIND_MEMORY2, .memoryOperationType = alloc,
         .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, .deviceId = 1, .address = 0x9000,
         .bytes = 50000, .isAsync = 1,
         .memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL);
}

/* Records that no call of the program's has announced, each followed by a wait. */
void play_unannounced(void)
{
    driver_init();
    gpu_run_kernel(0, "internal", 0, 10);
    emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                0, 0x1000, 64);
    driver_synchronize();
    print_window();
    gpu_run_kernel(0, "last", 0, 10);
    CALL(cuCtxDestroy_v2, NULL);
    print_window();
}

/* An expandable segment of five pages, of which the third is the host's; three are unmapped. */
void play_mapped(void)
{
    const CUdeviceptr base = 0x7000000;
    const size_t page = 0x1000;

    driver_init();
    for (CUmemGenericAllocationHandle handle = 1; handle <= 5; handle++) {
        CUmemAllocationProp where = {.location = {.type = handle == 3
                                                              ? CU_MEM_LOCATION_TYPE_HOST_NUMA
                                                              : CU_MEM_LOCATION_TYPE_DEVICE,
                                                  .id = 2}};

        CALL(cuMemCreate, .handle = &handle, .size = page, .prop = &where);
        CALL(cuMemMap, .ptr = base + handle * page, .size = page, .handle = handle);
        CALL(cuMemRelease, .handle = handle);
    }
    CALL(cuMemMap, .ptr = base, .size = page, .handle = 99);
    print_window();
    CALL(cuMemUnmap, .ptr = base + 2 * page, .size = 3 * page);
}

void play_copies(void)
{
    static const struct {
        CUpti_ActivityMemcpyKind kind;
        uint64_t bytes;
    } copies[] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 1}, {CUPTI_ACTIVITY_MEMCPY_KIND_HTOA, 10},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 2}, {CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, 20},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, 3}, {CUPTI_ACTIVITY_MEMCPY_KIND_DTOA, 30},
    };
    CUpti_ActivityMemcpyPtoP4 peer = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = 300, .deviceId = 1, .streamId = 4};
    CUpti_ActivityMemset4 fill = {
        .kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 4000, .deviceId = 1, .streamId = 5};

    driver_init();
    for (size_t index = 0; index < sizeof(copies) / sizeof(*copies); index++)
        gpu_run_copy(0, copies[index].kind, 3, copies[index].bytes);
    stand_in_run(&peer, sizeof(peer), offsetof(CUpti_ActivityMemcpyPtoP4, start), 4, 100);
    fill.correlationId = ENTER(cuMemsetD16Async, .hStream = STREAM(5));
    stand_in_run(&fill, sizeof(fill), offsetof(CUpti_ActivityMemset4, start), 5, 100);
    driver_leave(CUDA_SUCCESS);
}

/* Short kernels run while a long one does, and one more after it. */
void play_busy(void)
{
    driver_init();
    gpu_hold(1);
    driver_launch("long", 1, 0);
    for (int index = 0; index < 3000; index++)
        driver_launch("short", 2, 50);
    gpu_release(1);
    driver_launch("after", 2, 7000);
    driver_synchronize();
}

/* Each parameter demangles to a 300-letter type; the symbols differ in their last parameter. */
void play_long_names(void)
{
    static const struct {
        int repeats;
        char last;
    } kernels[] = {{5, 'i'}, {20, 'i'}, {20, 'f'}};
    static char symbol[512];
    char type[301] = {0};

    memset(type, 'T', sizeof(type) - 1);
    driver_init();
    for (size_t index = 0; index < 3; index++) {
        snprintf(symbol, sizeof(symbol), "_Z4gemm300%s%.*s%c", type, 2 * kernels[index].repeats,
                 "S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_", kernels[index].last);
        driver_launch(symbol, 0, 10);
        driver_synchronize();
    }
}

/* Between a launch and its record, the program makes very many other calls. */
void play_spans(void)
{
    int host;

    driver_init();
    gpu_hold(0);
    {
        TELEM_SPAN("forward");
        driver_launch("k", 0, 0);
        driver_launch_graph("k", 0, 2);
    }
    for (int index = 0; index < 200000; index++) {
        ENTER(cuEventQuery, NULL);
        driver_leave(CUDA_ERROR_NOT_READY);
    }
    gpu_release(0);
    gpu_run_kernel(0, "k", 0, 10);
    TELEM_SPAN("log");
    gpu_run_copy(ENTER(cuMemcpyDtoH_v2, .dstHost = &host), CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 0, 4);
    driver_leave(CUDA_SUCCESS);
}

static void *run_backward(void *context)
{
    telem_entry entry = telem_context_enter(*(telem_context *)context);

    for (int index = 0; index < 200; index++)
        driver_launch("k", 0, 10);
    telem_context_leave(entry);
    return NULL;
}

void play_backward(void)
{
    driver_init();
    TELEM_SPAN("step");
    telem_context context = telem_context_current();

    for (int index = 0; index < 100; index++)
        driver_launch("k", 0, 10);
    scene_on_other_thread(run_backward, &context);
    driver_synchronize();
}

/* As PyTorch does under emit_nvtx(). */
void play_nvtx(void)
{
    int host;

    driver_init();
    gpu_hold(0);
    nvtxRangePushA("forward");
    nvtxRangePushA("aten::mm, seq = 3, op_id = 7");
    driver_launch("k", 0, 0);
    nvtxRangePop();
    gpu_release(0);
    gpu_run_copy(ENTER(cuMemcpyDtoH_v2, .dstHost = &host), CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 0, 4);
    driver_leave(CUDA_SUCCESS);
    nvtxRangePop();
}

static void *launch_and_wait(void *stream)
{
    for (int index = 1; index <= 5000; index++) {
        driver_launch("k", (uint32_t)(uintptr_t)stream, 0);
        if (index % 100 == 0)
            CALL(cuStreamSynchronize, STREAM((uintptr_t)stream));
    }
    return NULL;
}

void play_threads(void)
{
    pthread_t threads[4];

    driver_init();
    for (int wave = 0; wave < 2; wave++) {
        for (uintptr_t index = 0; index < 4; index++)
            REQUIRE(!pthread_create(&threads[index], NULL, launch_and_wait, (void *)(index + 1)));
        for (size_t index = 0; index < 4; index++)
            pthread_join(threads[index], NULL);
    }
    print_window();
}
