#include "scenes.h"

#include <stdio.h>
#include <stdlib.h>

#include <telemetry/accel.h>
#include <telemetry/phase.h>
#include <telemetry/records.h>

static const uint64_t shape[] = {8, 32};

static void record_in_full(uint64_t time_ns)
{
    const char *const inputs[] = {"t1", "t2"};
    telem_op op = {sizeof op, "matmul", inputs,  2,   "t3", shape, 2,
                   "f32",     "cuda:0", time_ns, 700, 2048, 1024};
    telem_tensor tensor = {
        sizeof tensor, "t3", "logits", shape, 2, "f32", "cuda:0", true, TELEM_CATEGORY_ACTIVATION,
        1024};
    telem_memory memory = {
        sizeof memory,           "s9", "cuda:0",   "t3", "matmul", shape, 2, "f32",
        TELEM_CATEGORY_GRADIENT, 1024, time_ns + 1};
    telem_device_interval interval = {sizeof interval, "cuda:0", "s7", "events", "cuda", 5, 650};
    telem_device_memory driver = {sizeof driver, "cuda:0", 10, 0, 30, 40, time_ns + 3};

    telem_op_record(&op);
    telem_tensor_record(&tensor);
    telem_memory_alloc(&memory);
    memory.time_ns++;
    telem_memory_free(&memory);
    telem_device_interval_record(&interval);
    telem_device_memory_record(&driver);
}

static void record_the_least(void)
{
    telem_op op = TELEM_OP_INIT;
    telem_tensor tensor = TELEM_TENSOR_INIT;
    telem_memory memory = TELEM_MEMORY_INIT;
    telem_device_memory driver = TELEM_DEVICE_MEMORY_INIT;

    op.name = "relu";
    tensor.tensor_id = "t4";
    memory.storage_id = "s1";
    memory.device = driver.device = "cpu";
    memory.bytes = 0;
    telem_op_record(&op);
    telem_tensor_record(&tensor);
    telem_memory_alloc(&memory);
    telem_device_memory_record(&driver);
}

void scene_details(void)
{
    telem_span layer = begin_span("layer", TELEM_SPAN_MODULE);

    tell("layer", layer.id);
    tell("time_ns", layer.start_ns);
    record_in_full(layer.start_ns);
    EXPECT(telem_span_end(&layer));
    record_the_least();
}

static void allocate(const char *device, const char *id, telem_category category, uint64_t bytes)
{
    telem_memory memory = TELEM_MEMORY_INIT;

    memory.storage_id = id;
    memory.device = device;
    memory.category = category;
    memory.bytes = bytes;
    telem_memory_alloc(&memory);
}

static void release(const char *device, const char *id)
{
    telem_memory memory = TELEM_MEMORY_INIT;

    memory.storage_id = id;
    memory.device = device;
    telem_memory_free(&memory);
}

static void busy(const char *stream, const char *clock, uint64_t start_ns, uint64_t duration_ns)
{
    telem_device_interval interval = {sizeof interval, "gpu",    stream,     clock,
                                      "cuda",          start_ns, duration_ns};

    telem_device_interval_record(&interval);
}

static void run_op(const char *name, size_t rank, uint64_t duration_ns)
{
    telem_op op = {sizeof op, name,  NULL,          0,           NULL, shape, rank,
                   "f32",     "gpu", TELEM_UNKNOWN, duration_ns, 30,   10};

    telem_op_record(&op);
}

static void gemm(uint64_t rows, uint64_t duration_ns)
{
    telem_kernel_launch_named("gemm", "f16", &(telem_value){"m", rows}, 1,
                              &(telem_value){"wg", 256}, 1, duration_ns);
}

void scene_training(void)
{
    allocate("gpu", "weights", TELEM_CATEGORY_PARAMETER, 1000);
    allocate("cpu", "weights", TELEM_CATEGORY_OTHER, 7);
    gemm(1, 1);
    TELEM_SPAN("step");
    {
        TELEM_SPAN("forward");
        allocate("gpu", "a1", TELEM_CATEGORY_ACTIVATION, 300);
        allocate("gpu", "a1", TELEM_CATEGORY_ACTIVATION, 300);
        allocate("gpu", "a2", TELEM_CATEGORY_ACTIVATION, 200);
        gemm(64, 100);
        gemm(64, 300);
        gemm(128, TELEM_UNKNOWN);
        run_op("matmul", 2, 50);
        run_op("matmul", 2, 70);
        run_op("matmul", 1, 500);
    }
    {
        TELEM_SPAN("backward");
        release("gpu", "a2");
        allocate("gpu", "g1", TELEM_CATEGORY_GRADIENT, 600);
        release("gpu", "a1");
        release("gpu", "never allocated");
        gemm(128, 900);
    }
    release("gpu", "g1");
    allocate("gpu", "moments", TELEM_CATEGORY_OPTIMIZER, 800);
    busy("0", "events", 300, 50);
    busy("0", "events", 100, 100);
    busy("1", "events", 150, 100);
    busy("1", "events", 160, 10);
    busy("0", "counter", 120, 40);
}

/* One large storage, freed long before the end, then NUMBER small ones that stay. */
void scene_churn(void)
{
    char id[32];

    allocate("gpu", "large", TELEM_CATEGORY_ACTIVATION, 1000000);
    release("gpu", "large");
    for (uint64_t i = 0; i < scene_number; i++) {
        (void)snprintf(id, sizeof id, "s%" PRIu64, i);
        allocate("gpu", id, TELEM_CATEGORY_PARAMETER, 2);
    }
}

static telem_accel provider(const char *name)
{
    telem_accel accel = TELEM_ACCEL_INIT;

    EXPECT(telem_accel_register(&accel, &(telem_label){"provider", name}, 1) == 0);
    return accel;
}

void scene_accelerator(void)
{
    telem_accel accel = provider("wgpu");

    provider("idle");
    telem_timer_record(accel.fused_elementwise, 10);
    telem_timer_record(accel.fused_elementwise, 0);
    telem_timer_record(accel.fused_reduction, 20);
    telem_timer_record(accel.matmul, 30);
    telem_counter_add(accel.upload_bytes, 4096);
    telem_counter_add(accel.upload_bytes, 0);
    telem_counter_add(accel.download_bytes, 512);
    telem_counter_add(accel.fusion_cache_hits, 3);
    telem_counter_add(accel.fusion_cache_misses, 1);
    telem_accel_bind_group(&accel, "reduce", 4, 1);
    telem_accel_bind_group(&accel, "matmul", 1, 0);
    telem_accel_bind_group(&accel, NULL, 4, 0);
    gemm(64, 700);
    telem_kernel_launch_named("copy", NULL, NULL, 0, NULL, 0, TELEM_UNKNOWN);
    pause_for_test();
    telem_timer_record(accel.matmul, 5);
}

/* The last submission touches NUMBER ranges. */
void scene_submissions(void)
{
    const telem_range touched[] = {{64, 64}, {0, 64}, {0, 64}};
    telem_range *many = calloc(scene_number + 1, sizeof *many);
    telem_accel accel = provider("wgpu");

    if (!many)
        abort();
    TELEM_SPAN("frame");
    telem_counter_add(accel.upload_bytes, UINT64_MAX - 1);
    telem_counter_add(accel.upload_bytes, 5);
    telem_counter_add(accel.full_readbacks, 1);
    telem_counter_add(accel.scalar_syncs, 2);
    telem_accel_submit(&accel, touched, COUNT(touched));
    telem_accel_submit(&accel, NULL, 0);
    for (uint64_t i = 0; i < scene_number; i++)
        many[i] = (telem_range){i, 1};
    telem_accel_submit(&accel, many, scene_number);
    free(many);
}

static void launch_at(const char *name, uint64_t start_ns, uint64_t duration_ns, uint64_t stream)
{
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.start_ns = start_ns;
    launch.duration_ns = duration_ns;
    launch.device = stream == TELEM_UNKNOWN ? TELEM_UNKNOWN : 0;
    launch.stream = stream;
    telem_kernel_record(telem_kernel_register(name, NULL, NULL, NULL), &launch);
}

/* Ends with NUMBER launches that all overlap. */
void scene_overlaps(void)
{
    launch_at("second", 5, 10, TELEM_UNKNOWN);
    launch_at("first", 0, 10, TELEM_UNKNOWN);
    launch_at("on stream 1", 0, 10, 1);
    launch_at("on stream 2", 5, 10, 2);

    telem_span one = begin_span("request 1", TELEM_SPAN_DETACHED);
    telem_span two = begin_span("request 2", TELEM_SPAN_DETACHED);
    EXPECT(telem_span_end(&one) && telem_span_end(&two));
    for (uint64_t i = 0; i < scene_number; i++)
        launch_at("crowd", 100 + i, 1000000, 3);
}

/* Twenty launches of 100 ns without a break, and twenty short spans, NUMBER ns after the boot. */
void scene_adjacent(void)
{
    telem_observer nobody = {NULL, NULL};
    uint64_t start_ns = scene_number ? scene_number : telem_now_ns();

    for (uint64_t i = 0; i < 20; i++) {
        launch_at("tick", start_ns + 100 * i, 100, TELEM_UNKNOWN);
        if (!scene_number)
            telem_phase_record_elapsed(nobody, "brief", 100);
    }
}

void scene_hostile(void)
{
    const char *name = "=\"q\\\n<b>\x1b[31m\xff\xc3\xa9";
    telem_field field = telem_field_text(name, name);
    telem_device_interval interval = {sizeof interval, name, name, name, name, 1, 1};

    EXPECT(telem_init(name, NULL) == 0);
    telem_thread_name(0, name);
    EXPECT(telem_session_begin(name) == 0);

    telem_span span = begin_span(name, 0);
    telem_mark_instant(name);
    telem_kernel_launch_named(name, name, &(telem_value){name, 1}, 1, NULL, 0, 1);
    EXPECT(telem_custom_record(name, &field, 1, TELEM_OBSERVED));
    run_op(name, 1, 1);
    allocate(name, name, TELEM_CATEGORY_OTHER, 1);
    release(name, "unknown\n");
    telem_device_interval_record(&interval);
    EXPECT(telem_span_end(&span));
    telem_mark_begin(name, 0);
}
