#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(rows);

static telem_counter bytes;
static telem_kernel matmul;

static telem_kernel register_kernel(const char *name)
{
    return telem_kernel_register(name, NULL, (const char *[]){"n", NULL},
                                 (const char *[]){"tile", NULL});
}

static void register_both(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.by_span = true;
    bytes = telem_counter_register("bytes", &options);
    matmul = register_kernel("matmul");
}

static void launch(telem_kernel kernel, uint64_t n)
{
    static uint64_t tile;

    telem_kernel_launch(kernel, (uint64_t[]){n, tile++}, 2, 700);
}

static telem_span begin(const char *timer, unsigned flags)
{
    return telem_span_begin_as(telem_timer_register(timer, NULL), flags);
}

/* Rows as "[] 1; [step forward] 2; [n=4] 1; null 3", each with its count or value. */
static const char *spell(const telem_row *rows, size_t count)
{
    static char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");

    fputs(rows ? "" : "none", out);
    for (const telem_row *row = rows; count--; row++) {
        fprintf(out, "%s%s", row == rows ? "" : "; ", row->is_null ? "null" : "[");
        for (size_t i = 0; i < row->depth; i++)
            fprintf(out, "%s%s", i ? " " : "", row->path[i]);
        for (size_t i = 0; i < row->shape_count; i++)
            fprintf(out, "%s%s=%" PRIu64, i ? " " : "", row->shape[i].key, row->shape[i].value);
        fprintf(out, "%s %" PRIu64, row->is_null ? "" : "]", row->count ? row->count : row->value);
    }
    fclose(out);
    return text;
}

#define ASSERT_ROWS(kind, name, by, expected)                                                      \
    do {                                                                                           \
        const telem_metric *metric = own_metric(TELEM_KIND_##kind, name);                          \
        const char *rows = spell(metric->by, metric->by##_count);                                  \
        cr_assert_str_eq(rows, expected, "%s has %s", name, rows);                                 \
    } while (0)

Test(rows, work_belongs_to_the_timers_that_are_open_and_a_shape_ignores_tuning)
{
    register_both();
    launch(matmul, 1);
    for (int i = 0; i < 3; i++) {
        TELEM_SPAN("step");
        telem_span mark = telem_mark_begin("no timer", 0);

        telem_counter_add(bytes, 10);
        telem_counter_add(telem_counter_register("plain", NULL), 1);
        {
            TELEM_SPAN("forward");
            launch(matmul, 4096);
            launch(matmul, 1);
        }
        telem_span_end(&mark);
    }
    own_snapshot(0);
    ASSERT_ROWS(KERNEL, "matmul", by_shape, "[n=1] 4; [n=4096] 3");
    ASSERT_ROWS(KERNEL, "matmul", by_span, "[] 1; [step forward] 6");
    ASSERT_ROWS(TIMER, "forward", by_span, "[step] 3");
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[step] 30");
    ASSERT_ROWS(COUNTER, "plain", by_span, "none");
}

static void *complete(void *given)
{
    const telem_launch *late = given;

    TELEM_SPAN("collect");
    telem_kernel_record(matmul, late);
    telem_counter_add_in(bytes, 8, late->path);
    telem_timer_record_in(telem_timer_register("compile", NULL), 8, late->path);
    return NULL;
}

Test(rows, late_work_belongs_where_it_was_submitted_or_else_to_the_null_row)
{
    telem_launch late = TELEM_LAUNCH_INIT;

    register_both();
    late.values = (uint64_t[]){1, 1};
    late.value_count = 2;
    {
        TELEM_SPAN("step");
        late.span = telem_span_current();
        {
            TELEM_SPAN("wait");
            telem_kernel_record(matmul, &late);
        }
        late.path = telem_span_path();
    }
    own_run_threads(1, complete, &late);
    late.path = TELEM_PATH_LOST;
    own_run_threads(1, complete, &late);
    late.path = TELEM_UNKNOWN;
    late.value_count = 1;
    own_run_threads(1, complete, &late);
    own_snapshot(0);
    ASSERT_ROWS(KERNEL, "matmul", by_span, "[step] 2; null 2");
    ASSERT_ROWS(KERNEL, "matmul", by_shape, "[n=1] 3; null 1");
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[collect] 8; [step] 8; null 8");
    ASSERT_ROWS(TIMER, "compile", by_span, "[collect] 1; [step] 1; null 1");
}

Test(rows, a_detached_span_lies_where_it_began_and_encloses_nothing)
{
    register_both();

    telem_span step = begin("step", 0);
    telem_span request = begin("request", TELEM_SPAN_DETACHED);

    telem_counter_add(bytes, 1);
    telem_span_end(&step);
    telem_span_end(&request);
    own_snapshot(0);
    ASSERT_ROWS(TIMER, "request", by_span, "[step] 1");
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[step] 1");
    cr_assert(own_metric(TELEM_KIND_TIMER, "request")->detached);
    cr_assert_not(own_metric(TELEM_KIND_TIMER, "step")->detached);
}

Test(rows, what_happens_inside_a_span_too_deep_is_not_credited_to_the_outer_ones_alone)
{
    setenv("TELEM_MAX_SPAN_DEPTH", "1", 1);
    register_both();
    {
        TELEM_SPAN("step");
        {
            TELEM_SPAN("deep");
            {
                TELEM_SPAN("deeper");
            }
            telem_counter_add(bytes, 1);
        }
        telem_counter_add(bytes, 2);
    }
    own_snapshot(0);
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[step] 2; null 1");
    ASSERT_ROWS(TIMER, "deep", by_span, "[step] 1");
    ASSERT_ROWS(TIMER, "deeper", by_span, "null 1");
    cr_assert_eq(own_summary()->incomplete_count, 0);
}

Test(rows, spans_that_each_begin_before_the_last_has_ended_make_no_endless_path)
{
    telem_span last = begin("link", 0);

    register_both();
    for (int i = 0; i < 10000; i++) {
        telem_span next = begin("link", 0);

        telem_span_end(&last);
        telem_counter_add(bytes, 1);
        last = next;
    }
    own_snapshot(0);
    ASSERT_ROWS(TIMER, "link", by_span, "[] 1; [link] 9999");
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[link] 10000");
}

Test(rows, kernels_with_endless_shapes_stay_bounded_and_leave_rows_for_the_others)
{
    size_t row_count = 0;
    char name[32];

    for (int greedy = 0; greedy < 10; greedy++) {
        snprintf(name, sizeof name, "greedy%d", greedy);
        matmul = register_kernel(name);
        for (uint64_t n = 0; n < (greedy ? 10000 : 1000000); n++)
            launch(matmul, n);
    }
    register_both();
    for (uint64_t n = 0; n < 64; n++)
        launch(matmul, n);

    const telem_snapshot *snapshot = own_snapshot(0);
    const telem_metric *first = own_metric(TELEM_KIND_KERNEL, "greedy0");
    const telem_row *rest = &first->by_shape[first->by_shape_count - 1];

    for (size_t i = 0; i < own_summary()->metric_count; i++)
        row_count += telem_snapshot_metric(snapshot, i)->by_shape_count;
    cr_assert_leq(row_count, 8192);
    cr_assert_gt(first->by_shape_count, 4096);
    cr_assert(rest->is_null && rest->count == 1000000 - (first->by_shape_count - 1));
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "matmul")->by_shape_count, 64);
    cr_assert_not(own_metric(TELEM_KIND_KERNEL, "matmul")->by_shape[63].is_null);
    cr_assert_lt(own_process()->used_bytes, 1 << 20);
    cr_assert_eq(own_summary()->error_count, 0);
}

Test(rows, shapes_give_way_to_paths_and_totals_in_a_small_segment)
{
    setenv("TELEM_SEGMENT_BYTES", "64K", 1);
    register_both();
    for (uint64_t n = 0; n < 10000; n++)
        launch(matmul, n);
    telem_timer_record(telem_timer_register("late", NULL), 5);
    own_snapshot(0);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "matmul")->count, 10000);
    ASSERT_ROWS(TIMER, "late", by_span, "[] 1");
    cr_assert_eq(own_summary()->incomplete_count, 0);
}

Test(rows, a_limit_of_0_switches_them_off)
{
    setenv("TELEM_MAX_ROWS", "0", 1);
    register_both();
    for (int i = 0; i < 3; i++) {
        TELEM_SPAN("step");
        launch(matmul, 1);
        telem_counter_add(bytes, 2);
    }
    own_snapshot(0);
    ASSERT_ROWS(KERNEL, "matmul", by_shape, "none");
    ASSERT_ROWS(TIMER, "step", by_span, "none");
    ASSERT_ROWS(COUNTER, "bytes", by_span, "none");
    cr_assert_eq(own_counter("bytes"), 6);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "matmul")->total_ns, 2100);
}

Test(rows, a_fork_starts_afresh_and_its_rows_outlive_a_kill)
{
    register_both();

    TELEM_SPAN("parent");
    uint64_t inherited = telem_span_path();
    pid_t child = fork();

    if (child == 0) {
        TELEM_SPAN("child");
        telem_counter_add(bytes, 1);
        telem_counter_add_in(bytes, 2, inherited);
        raise(SIGKILL);
    }
    cr_assert_eq(own_wait(child), 128 + SIGKILL);
    own_snapshot(child);
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[child] 1; null 2");
}

static void *add_one(void *unused)
{
    telem_counter_add(bytes, 1);
    return unused;
}

Test(rows, the_accelerator_sets_bytes_have_them_also_from_a_thread_without_a_lane)
{
    telem_accel accel = TELEM_ACCEL_INIT;

    setenv("TELEM_MAX_THREADS", "1", 1);
    cr_assert_not(telem_accel_is_registered());
    cr_assert_eq(telem_accel_register(&accel, NULL, 0), 0);
    cr_assert(telem_accel_is_registered());

    TELEM_SPAN("forward");
    bytes = accel.download_bytes;
    telem_counter_add(bytes, 4096);
    own_run_threads(1, add_one, NULL);
    own_snapshot(0);
    ASSERT_ROWS(COUNTER, "download_bytes", by_span, "[forward] 4096; null 1");
    ASSERT_ROWS(COUNTER, "submissions", by_span, "none");
}

Test(rows, ops_have_totals_of_their_own_whatever_their_rank_and_record)
{
    static const uint64_t shape[3000] = {2, 3};
    static const size_t ranks[] = {2, 2, 1, 3000};
    telem_op op = TELEM_OP_INIT;

    register_both();
    op.name = "matmul";
    op.dtype = "f16";
    op.shape = shape;
    op.duration_ns = 50;

    TELEM_SPAN("step");
    for (size_t i = 0; i < 4; i++) {
        op.rank = ranks[i];
        telem_op_record(&op);
    }
    own_snapshot(0);
    ASSERT_ROWS(OP, "matmul", by_shape, "[dim0=2] 1; [dim0=2 dim1=3] 2; null 1");
    ASSERT_ROWS(OP, "matmul", by_span, "[step] 4");
    cr_assert_str_eq(own_metric(TELEM_KIND_OP, "matmul")->precision, "f16");
    cr_assert_eq(own_metric(TELEM_KIND_OP, "matmul")->total_ns, 200);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "matmul")->count, 0);
    cr_assert_eq(own_summary()->dropped_launches, 0);
    cr_assert_eq(own_errors("record_too_long"), 1);
}

Test(rows, kernels_of_two_providers_stay_apart_by_their_labels)
{
    telem_label labels[] = {{"provider", "wgpu"}, {"provider", "cuda"}};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.label_count = 1;
    for (uint64_t i = 0; i < 5; i++) {
        options.labels = &labels[i % 2];
        launch(telem_kernel_register_with("matmul", NULL, (const char *[]){"n", NULL},
                                          (const char *[]){"tile", NULL}, &options),
               i % 2);
    }
    /* Its keys are the words of the first one's keys and label. */
    telem_kernel_register("matmul", NULL, (const char *[]){"n", NULL},
                          (const char *[]){"tile", "provider", "wgpu", NULL});

    const telem_snapshot *snapshot = own_snapshot(0);

    cr_assert_eq(own_summary()->metric_count, 3);
    for (size_t i = 0; i < 2; i++) {
        const telem_metric *kernel = telem_snapshot_lookup(
            snapshot, &(telem_metric){TELEM_KIND_KERNEL, "matmul", &labels[i], .label_count = 1});

        cr_assert_str_eq(spell(kernel->by_shape, kernel->by_shape_count),
                         i ? "[n=1] 2" : "[n=0] 3");
    }
}

static void *work_in(void *given)
{
    const telem_context *context = given;

    TELEM_SPAN("pool");
    telem_entry entry = telem_context_enter(*context);
    telem_span backward = begin("backward", 0);

    cr_expect_eq(backward.parent, context->span);
    launch(matmul, 1);
    telem_span_end(&backward);
    cr_expect_eq(telem_span_current(), context->span);
    telem_counter_add(bytes, 1);
    telem_context_leave(entry);
    telem_counter_add(bytes, 100);
    return NULL;
}

Test(rows, a_thread_that_enters_a_span_works_in_its_path_instead_of_its_own)
{
    register_both();

    telem_span step = begin("step", 0);
    telem_span request = begin("request", TELEM_SPAN_ASYNC);
    telem_context contexts[] = {
        telem_context_current(), telem_span_context(&step), telem_span_context(&request), {0, 0},
        {0, TELEM_PATH_LOST},
    };

    telem_span_end(&request);
    telem_span_end(&step);
    for (size_t i = 0; i < sizeof contexts / sizeof *contexts; i++)
        own_run_threads(1, work_in, &contexts[i]);
    own_snapshot(0);
    ASSERT_ROWS(COUNTER, "bytes", by_span, "[] 1; [pool] 500; [step] 2; [step request] 1; null 1");
    ASSERT_ROWS(KERNEL, "matmul", by_span,
                "[backward] 1; [step backward] 2; [step request backward] 1; null 1");
}
