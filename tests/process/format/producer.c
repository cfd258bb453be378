/*
 * Uses every kind of metric, record and field. It prints a line and waits for one twice: after a
 * few records, and after all of them. With the argument `storm` it records until it is killed.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <telemetry/accel.h>
#include <telemetry/phase.h>
#include <telemetry/records.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MANY_RANGES 300

static telem_counter uploads, wrapping, sticking;
static telem_gauge depth;
static telem_timer waiting, step;
static telem_kernel matmul;
static telem_accel accel = TELEM_ACCEL_INIT;
static sem_t holding;

static void register_metrics(void)
{
    const telem_label labels[] = {{"device", "gpu0"}, {"bus", "pcie"}};
    const char *const shape_keys[] = {"m", "n", NULL};
    const char *const tuning_keys[] = {"tile", NULL};
    telem_metric_options bytes = TELEM_METRIC_OPTIONS_INIT;
    telem_metric_options saturating = TELEM_METRIC_OPTIONS_INIT;
    telem_metric_options level = TELEM_METRIC_OPTIONS_INIT;

    bytes.unit = "bytes";
    bytes.help = "Sent to the device";
    bytes.labels = labels;
    bytes.label_count = COUNT(labels);
    bytes.by_span = true;
    uploads = telem_counter_register("uploads", &bytes);
    wrapping = telem_counter_register("wrapping \"<b>\"\n\xff", NULL);
    saturating.saturating = true;
    saturating.higher_is_better = true;
    sticking = telem_counter_register("sticking", &saturating);
    level.combine = TELEM_COMBINE_MIN;
    level.labels = labels;
    level.label_count = 1;
    depth = telem_gauge_register("depth", &level);
    step = telem_timer_register("step", &level);
    waiting = telem_timer_register("waiting", NULL);
    matmul = telem_kernel_register("matmul", "f32", shape_keys, tuning_keys);
    telem_accel_register(&accel, labels, 1);
}

static void launch_matmul(uint64_t size, uint64_t duration_ns)
{
    const uint64_t values[] = {size, 2 * size, 16};

    telem_kernel_launch(matmul, values, COUNT(values), duration_ns);
}

static void submit(size_t count)
{
    telem_range ranges[MANY_RANGES];

    for (size_t i = 0; i < count; i++)
        ranges[i] = (telem_range){64 * i, 32};
    telem_accel_submit(&accel, ranges, count);
}

static void record_first_window(void)
{
    telem_counter_add(uploads, 1000);
    telem_counter_add(wrapping, UINT64_MAX);
    telem_counter_add(sticking, UINT64_MAX - 1);
    telem_counter_register("", NULL);
    telem_gauge_set(depth, 5);
    telem_timer_record(waiting, 1000);
    launch_matmul(1, 500);
    submit(1);
}

static void record_launches(void)
{
    const uint64_t values[] = {3, 6, 16};
    const telem_value shape = {"elements", 4096};
    telem_launch placed = TELEM_LAUNCH_INIT;

    launch_matmul(2, TELEM_UNKNOWN);
    placed.values = values;
    placed.value_count = COUNT(values);
    placed.start_ns = telem_now_ns();
    placed.duration_ns = 900;
    placed.device = 1;
    placed.stream = 7;
    telem_kernel_record(matmul, &placed);
    placed.start_ns++;
    placed.stream = TELEM_UNKNOWN;
    placed.value_count = 1;
    telem_kernel_record(matmul, &placed);
    telem_kernel_launch_named("matmul", "f32", &shape, 1, NULL, 0, 7);
    telem_kernel_launch_named("copy", NULL, NULL, 0, NULL, 0, 0);

    telem_metric_options provider = TELEM_METRIC_OPTIONS_INIT;
    telem_stream_event copy = TELEM_STREAM_EVENT_INIT;

    provider.labels = &(telem_label){"provider", "second"};
    provider.label_count = 1;
    telem_kernel_launch(
        telem_kernel_register_with("matmul", "f32", (const char *[]){"m", NULL}, NULL, &provider),
        values, 1, 11);
    copy.name = "upload";
    copy.bytes = 4096;
    copy.duration_ns = 50;
    copy.stream = 7;
    telem_stream_event_record(&copy);
}

static void record_tensors(void)
{
    const char *const inputs[] = {"x", "weights"};
    const uint64_t shape[] = {2, 8};
    const telem_op op = {sizeof op, "linear", inputs,        2,   "y", shape, 2,
                         "f32",     "cuda:0", TELEM_UNKNOWN, 300, 128, 64};
    const telem_tensor tensor = {sizeof tensor,
                                 "y",
                                 "hidden",
                                 shape,
                                 2,
                                 "f32",
                                 "cuda:0",
                                 true,
                                 TELEM_CATEGORY_ACTIVATION,
                                 64};
    const telem_memory memory = {
        sizeof memory,           "s1", "cuda:0",     "y", "linear", shape, 2, "f32",
        TELEM_CATEGORY_GRADIENT, 64,   TELEM_UNKNOWN};
    const telem_device_interval busy = {sizeof busy, "cuda:0", "7", "events", "cuda", 5000, 250};
    const telem_device_memory driver = {sizeof driver, "cuda:0", 1, 2, 3, 4, TELEM_UNKNOWN};
    telem_op bare = TELEM_OP_INIT;

    bare.name = "bare";
    telem_op_record(&op);
    telem_op_record(&bare);
    telem_tensor_record(&tensor);
    telem_memory_alloc(&memory);
    telem_memory_free(&memory);
    telem_memory_free(&memory);
    telem_device_interval_record(&busy);
    telem_device_memory_record(&driver);
}

static void record_spans(void)
{
    const uint64_t tiles[] = {8, 16};
    const char *const tried[] = {"a", "", "seven b"};
    const telem_field fields[] = {
        telem_field_uint("largest", UINT64_MAX), telem_field_int("change", -3),
        telem_field_double("score", 0.25),       telem_field_bool("cached", true),
        telem_field_text("label", "8 bytes."),   telem_field_uints("tiles", tiles, 2),
        telem_field_texts("tried", tried, 3),    telem_field_uints("none", tiles, 0),
    };
    telem_span span = telem_span_begin_as(step, TELEM_SPAN_OP | TELEM_SPAN_DETACHED);

    telem_span_end(&span);
    span = telem_mark_begin("request 17", TELEM_SPAN_MODULE);
    telem_mark_instant("halfway");
    telem_span_end(&span);
    span = telem_mark_begin(NULL, TELEM_SPAN_DETACHED);
    telem_span_end(&span);
    span = telem_span_begin(step);
    telem_mark_end(&span, "relabelled");
    span = telem_span_begin(step);
    telem_span_close(&span, "autotune", fields, COUNT(fields), TELEM_CHANGED);
    telem_custom_record("note", NULL, 0, TELEM_OBSERVED);
    telem_phase_record_elapsed((telem_observer){NULL, NULL}, "parse", 40);
}

/* Wraps both rings; that of records is left with only the second piece of the submission. */
static void *wrap_rings(void *unused)
{
    telem_thread_name(0, "wrapper");
    for (int i = 0; i < 200; i++)
        telem_mark_instant("early");
    submit(MANY_RANGES);
    for (int i = 0; i < 300; i++) {
        TELEM_SPAN("loop");
        telem_counter_add(uploads, 2);
    }
    for (uint64_t size = 101; size <= 200; size++)
        launch_matmul(size, 700);
    return unused;
}

static void *take_over_lane(void *unused)
{
    pthread_setname_np(pthread_self(), "heir");
    telem_counter_add(sticking, 5);
    telem_mark_instant("inherited");
    return unused;
}

/* Leaves a free slot between open spans, and has entered a detached one. */
static void *hold_spans_open(void *unused)
{
    telem_thread_name(0, "a name too long for the kernel");
    telem_span_begin_as(step, TELEM_SPAN_MODULE);
    telem_span ended = telem_mark_begin("ended", 0);

    telem_mark_begin("batch 3 of 12", TELEM_SPAN_OP);
    telem_mark_begin(NULL, 0);
    telem_span_end(&ended);

    telem_span request = telem_span_begin_as(step, TELEM_SPAN_ASYNC);

    telem_context_enter(telem_span_context(&request));
    telem_mark_begin("entered", 0);
    telem_kernel_submitted(telem_kernel_register("stuck", "f16", NULL, NULL));
    sem_post(&holding);
    pause();
    return unused;
}

static pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, body, NULL))
        abort();
    return thread;
}

static void record_in_child(void)
{
    pid_t child = fork();

    if (child == 0) {
        telem_counter_add(uploads, 500);
        telem_mark_instant("forked");
        launch_matmul(9, 700);
        exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) != child)
        abort();
}

static void record_second_window(void)
{
    const uint64_t durations[] = {0, 15, 16, 1000, 1000, UINT64_C(1) << 62};
    telem_span outer = telem_span_begin(step);

    telem_counter_add(uploads, 24);
    telem_counter_add(wrapping, 4);
    telem_gauge_add(depth, -7.5);
    for (size_t i = 0; i < COUNT(durations); i++)
        telem_timer_record(waiting, durations[i]);
    record_launches();
    record_tensors();
    submit(0);
    submit(MANY_RANGES);
    telem_span_end(&outer);
    telem_session_begin("second");
    record_spans();
    record_in_child();

    sem_init(&holding, 0, 0);
    start_thread(hold_spans_open);
    sem_wait(&holding);
    pthread_join(start_thread(wrap_rings), NULL);
    pthread_join(start_thread(take_over_lane), NULL);
    telem_session_begin(NULL);
    telem_mark_instant("done");
}

static void wait_for_test(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    telem_options options = TELEM_OPTIONS_INIT;

    options.segment_bytes = 4 << 20;
    options.launch_ring_bytes = 1 << 10;
    options.record_ring_bytes = 32 << 10;
    if (telem_init("sampler", &options))
        return 1;
    register_metrics();
    if (argc > 1 && strcmp(argv[1], "storm") == 0) {
        for (uint64_t size = 0;; size++) {
            launch_matmul(size, 700);
            /* At full speed it would overwrite all that a reader in Python copies. */
            if (size % 16 == 0)
                usleep(100);
        }
    }
    record_first_window();
    wait_for_test();
    record_second_window();
    wait_for_test();
    return 0;
}
