/* The scenes of tools/dev.d/gpu_work.cu, as the driver would see them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"
#include "scene.h"

static char pageable[4096];

static void launch(int count, uint32_t stream)
{
    while (count--) {
        kernel_record record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .name = "_Z3addIiEvPT_S0_",
                                .deviceId = 1,
                                .gridX = 8,
                                .blockX = 128,
                                .dynamicSharedMemory = 256};

        record.correlationId =
            driver_enter(CALL_ID(cuLaunchKernel),
                         &(cuLaunchKernel_params){.hStream = STREAM(stream)}, record.name);
        stand_in_run(&record, sizeof(record), offsetof(kernel_record, start), stream, 10);
        driver_leave(CUDA_SUCCESS);
    }
}

static void copy(uint32_t correlation_id, CUpti_ActivityMemcpyKind kind)
{
    gpu_run_copy(correlation_id, kind, 0, sizeof(pageable));
    driver_leave(CUDA_SUCCESS);
}

static void allocate(uint64_t bytes, bool freeing)
{
    memory_record record = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                            .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                            .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                            .address = bytes,
                            .bytes = bytes};

    if (freeing)
        record.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    stand_in_emit(&record, sizeof(record));
}

__attribute__((constructor)) static void initialise(void)
{
    if (getenv("CUDA_INJECTION64_PATH"))
        driver_init();
    quirks.has_no_times = getenv("STAND_IN_HAS_NO_TIMES");
}

static void counts(void)
{
    copy(ENTER(cuMemcpy, .src = (uintptr_t)pageable), CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
    launch(100, 0);
    driver_synchronize();
    for (int turn = 0; turn < 10; turn++)
        driver_launch_graph("in_graph", 1, 3);
    CALL(cuStreamSynchronize, STREAM(1));
    copy(ENTER(cuMemcpy, 0), CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
    copy(ENTER(cuMemcpyDtoH_v2, .dstHost = pageable), CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
    scene_pause();
}

static void hidden_waits(void)
{
    scene_pause();
    CALL(cuMemcpyAsync, 0);
    scene_pause();
    CALL(cuMemcpyDtoHAsync_v2, .dstHost = pageable);
    scene_pause();
    CALL(cuMemcpyAsync, .dst = (uintptr_t)pageable);
    scene_pause();
    CALL(cuMemFree_v2, 1);
    scene_pause();
}

static void hidden_bytes(void)
{
    void *pinned = pageable;
    void *mapped = pageable + 64;
    CUdeviceptr managed = 0x9000;

    CALL(cuMemHostAlloc, &pinned, 64, 0);
    scene_pause();
    CALL(cuMemAllocManaged, &managed, 64, CU_MEM_ATTACH_GLOBAL);
    scene_pause();
    CALL(cuMemFree_v2, managed);
    CALL(cuMemHostAlloc, &mapped, 64, CU_MEMHOSTALLOC_DEVICEMAP);
    scene_pause();
}

static void memory(void)
{
    allocate(4096, false);
    scene_pause();
    allocate(5 << 20, false);
    scene_pause();
    allocate(5 << 20, true);
    scene_pause();
}

static void iterations(void)
{
    for (int iteration = 0; iteration < 100; iteration++) {
        launch(1 + iteration % 7, 1);
        driver_synchronize();
        scene_pause();
    }
}

static void two_streams(void)
{
    launch(1, 1);
    CALL(cuStreamSynchronize, STREAM(1));
    gpu_hold(2);
    driver_launch("spin", 2, 0);
    launch(1, 1);
    CALL(cuStreamSynchronize, STREAM(1));
    scene_pause();
    gpu_release(2);
    driver_synchronize();
    scene_pause();
}

static void pipeline(void)
{
    gpu_hold(1);
    for (int step = 0; step < 2000; step++) {
        launch(5, 1);
        CALL(cuEventRecord, EVENT(step % 2), STREAM(1));
        if (step > 0) {
            gpu_finish(1, 5);
            CALL(cuEventSynchronize, EVENT((step - 1) % 2));
        }
    }
    driver_launch("spin", 1, 0);
    gpu_finish(1, 5);
    CALL(cuEventSynchronize, EVENT(1));
    scene_pause();
    gpu_release(1);
    driver_synchronize();
    scene_pause();
}

static void lost_records(void)
{
    driver_launch_graph("in_graph", 1, 100);
    driver_synchronize();
    scene_pause();
    quirks.records_to_lose = 101;
    driver_launch_graph("in_graph", 1, 100);
    copy(ENTER(cuMemcpy, .src = (uintptr_t)pageable, .ByteCount = sizeof(pageable)),
         CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
    driver_synchronize();
    scene_pause();
}

static void soak(void)
{
    for (int replay = 1; replay <= 2000; replay++) {
        driver_launch_graph("in_graph", 1, 1000);
        if (replay % 10 == 0)
            CALL(cuStreamSynchronize, STREAM(1));
    }
    driver_synchronize();
    scene_pause();
}

static void hang(void)
{
    launch(1, 0);
    driver_synchronize();
    gpu_hold(0);
    driver_launch("spin", 0, 0);
    scene_pause();
    driver_enter(CALL_ID(cuCtxSynchronize), NULL, NULL);
    scene_pause();
}

static void crash(void)
{
    launch(5, 0);
    driver_synchronize();
    raise(SIGKILL);
}

/* No time is taken here, so that the table's text can be compared. */
static void print_time(void)
{
    launch(10, 0);
    puts("1000");
    fflush(stdout);
    _Exit(0);
}

const struct scene scenes[] = {
    {"nothing", print_time},
    {"counts", counts},
    {"hidden_waits", hidden_waits},
    {"hidden_bytes", hidden_bytes},
    {"memory", memory},
    {"iterations", iterations},
    {"two_streams", two_streams},
    {"pipeline", pipeline},
    {"lost_records", lost_records},
    {"soak", soak},
    {"hang", hang},
    {"crash", crash},
    {"launches", print_time},
    {"waits", print_time},
    {NULL, NULL},
};
