/* The records here are of later versions than those through which the adapter reads them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cupti_driver.h"

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
#define EMIT(type, ...) driver_emit(&(type){__VA_ARGS__}, sizeof(type), true)

static const char saxpy[] = "_Z5saxpyIfEvPT_i";

static void emit_kernel(const char *symbol, uint32_t correlation_id, uint64_t start, uint64_t end)
{
    CUpti_ActivityKernel10 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     .name = symbol,
                                     .correlationId = correlation_id,
                                     .start = start,
                                     .end = end,
                                     .deviceId = 1,
                                     .streamId = 7,
                                     .gridX = 40,
                                     .gridY = 3,
                                     .gridZ = 2,
                                     .blockX = 128,
                                     .blockY = 4,
                                     .blockZ = 1,
                                     .staticSharedMemory = 1000,
                                     .dynamicSharedMemory = 24,
                                     .registersPerThread = 32};

    driver_emit(&record, sizeof(record), end != 0);
}

static void call(CUpti_CallbackId id, uint32_t correlation_id, const char *symbol, CUresult result)
{
    driver_enter(id, correlation_id, symbol);
    driver_leave(id, result);
}

static void run_kernel(const char *symbol, uint64_t duration_ns)
{
    static uint32_t correlation_id = 1000;
    uint64_t start;

    call(CALL(cuLaunchKernel), ++correlation_id, symbol, CUDA_SUCCESS);
    start = driver_now();
    emit_kernel(symbol, correlation_id, start, start + duration_ns);
}

static void play_kernels(void)
{
    driver_init(DRIVER_PLAYED);
    driver_init(DRIVER_PLAYED);
    run_kernel(saxpy, 700);
    run_kernel("f", 30);
    run_kernel("_Znot mangled", 4);
}

static void play_early_start(void)
{
    uint64_t before;

    driver_init(DRIVER_PLAYED);
    before = driver_now();
    call(CALL(cuLaunchKernelEx_ptsz), 1, saxpy, CUDA_SUCCESS);
    emit_kernel(saxpy, 1, before - 1000000, before - 999500);
    printf("%" PRIu64 "\n", before);
}

/* Enough replays to fill several buffers. */
static void play_graph(void)
{
    driver_init(DRIVER_PLAYED);
    for (uint32_t replay = 1; replay <= 2000; replay++) {
        uint64_t start;

        call(CALL(cuGraphLaunch), replay, NULL, CUDA_SUCCESS);
        start = driver_now();
        emit_kernel(saxpy, replay, start, start + 10);
        emit_kernel(saxpy, replay, start + 10, start + 20);
        emit_kernel("reduce", replay, start + 20, start + 25);
    }
}

static void play_unfinished(void)
{
    driver_init(DRIVER_PLAYED);
    run_kernel(saxpy, 700);
    emit_kernel(saxpy, 0, 0, 0);
    emit_kernel(saxpy, 0, driver_now(), 0);
    driver_drop(17);
    scene_fork_and_exit();
}

static void emit_memory(CUpti_ActivityMemoryOperationType operation, CUpti_ActivityMemoryKind kind,
                        uint32_t device, uint64_t address, uint64_t bytes)
{
    EMIT(CUpti_ActivityMemory4, .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
         .memoryOperationType = operation, .memoryKind = kind, .deviceId = device,
         .address = address, .bytes = bytes, .timestamp = driver_now());
}

static void play_memory(void)
{
    const CUpti_ActivityMemoryOperationType alloc = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;

    driver_init(DRIVER_PLAYED);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0, 0x1000, 1);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, 0, 0x2000, 20);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, 0, 0x3000, 300);
    emit_memory(alloc, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 1, 0x1000, 4000);
    emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0,
                0x1000, 1);
}

static void play_copies(void)
{
    static const struct {
        CUpti_ActivityMemcpyKind kind;
        uint64_t bytes;
    } copies[] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 1}, {CUPTI_ACTIVITY_MEMCPY_KIND_HTOA, 10},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 2}, {CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, 20},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, 3}, {CUPTI_ACTIVITY_MEMCPY_KIND_DTOA, 30},
    };

    driver_init(DRIVER_PLAYED);
    for (size_t index = 0; index < sizeof(copies) / sizeof(*copies); index++)
        EMIT(CUpti_ActivityMemcpy6, .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
             .copyKind = copies[index].kind, .bytes = copies[index].bytes);
    EMIT(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = 300);
}

static void play_waits(void)
{
    driver_init(DRIVER_PLAYED);
    call(CALL(cuCtxSynchronize), 1, NULL, CUDA_SUCCESS);
    call(CALL(cuStreamSynchronize_ptsz), 2, NULL, CUDA_SUCCESS);
    call(CALL(cuEventSynchronize), 3, NULL, CUDA_SUCCESS);
    call(CALL(cuMemcpyDtoH_v2), 4, NULL, CUDA_SUCCESS);
    call(CALL(cuStreamSynchronize), 5, NULL, CUDA_ERROR_INVALID_HANDLE);
    call(CALL(cuMemcpyDtoHAsync_v2), 6, NULL, CUDA_SUCCESS);
    call(CALL(cuEventQuery), 7, NULL, CUDA_SUCCESS);
    EMIT(CUpti_ActivityJit2, .kind = CUPTI_ACTIVITY_KIND_JIT,
         .jitOperationType = CUPTI_ACTIVITY_JIT_OPERATION_COMPILE, .start = 100, .end = 900);
    EMIT(CUpti_ActivityJit2, .kind = CUPTI_ACTIVITY_KIND_JIT,
         .jitOperationType = CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD, .start = 100, .end = 150);
}

static void play_hang(void)
{
    driver_init(DRIVER_PLAYED);
    run_kernel(saxpy, 700);
    call(CALL(cuLaunchKernel), 2, "_Z4spinv", CUDA_SUCCESS);
    driver_enter(CALL(cuCtxSynchronize), 3, NULL);
    scene_pause();
}

/* Each parameter demangles to a 300-letter type; the symbols differ in their last parameter. */
static void play_long_names(void)
{
    static const struct {
        int repeats;
        char last;
    } kernels[] = {{5, 'i'}, {20, 'i'}, {20, 'f'}};
    static char symbols[3][512];
    char type[301] = {0};

    memset(type, 'T', sizeof(type) - 1);
    driver_init(DRIVER_PLAYED);
    for (size_t index = 0; index < 3; index++) {
        snprintf(symbols[index], sizeof(symbols[index]), "_Z4gemm300%s%.*s%c", type,
                 2 * kernels[index].repeats, "S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_S_",
                 kernels[index].last);
        run_kernel(symbols[index], 10);
    }
}

/* Without the adapter. */
static void play_bare_cupti(void)
{
    const char *name;

    REQUIRE(cuptiGetResultString(CUPTI_SUCCESS, &name) == CUPTI_SUCCESS);
}

static void play_held(void)
{
    driver_init(DRIVER_HELD_BY_ANOTHER_TOOL);
    puts("done");
}

static void play_real(void)
{
    driver_init(DRIVER_REAL);
    puts("done");
}

const struct scene scenes[] = {
    {"kernels", play_kernels},
    {"early-start", play_early_start},
    {"graph", play_graph},
    {"unfinished", play_unfinished},
    {"memory", play_memory},
    {"copies", play_copies},
    {"waits", play_waits},
    {"hang", play_hang},
    {"long-names", play_long_names},
    {"bare-cupti", play_bare_cupti},
    {"held", play_held},
    {"real", play_real},
    {NULL, NULL},
};
