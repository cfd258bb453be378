/* What is lost in recording makes the figures incomplete, under its true cause. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <telemetry/accel.h>
#include <telemetry/phase.h>
#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(loss);

static void assert_incomplete(const telem_snapshot *snapshot, const char *cause)
{
    cr_assert_eq(telem_snapshot_summary(snapshot)->incomplete_count, 1);
    cr_assert_str_eq(telem_snapshot_incomplete(snapshot, 0)->name, cause);
}

static void *end_span(void *span)
{
    telem_span_end(span);
    return NULL;
}

/* A fiber's span begins on one thread, and nine times in ten ends on another. */
static void run_fibers(unsigned flags)
{
    for (int i = 0; i < 100; i++) {
        telem_span span = telem_span_begin_as(telem_timer_register("task", NULL), flags);

        if (i % 10)
            own_run_threads(1, end_span, &span);
        else
            end_span(&span);
    }
}

Test(loss, spans_that_move_between_threads_are_incomplete)
{
    run_fibers(0);
    assert_incomplete(own_snapshot(0), "span_wrong_thread");
}

Test(loss, unless_they_are_detached)
{
    run_fibers(TELEM_SPAN_DETACHED);
    own_snapshot(0);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "task")->count, 100);
    cr_assert_eq(own_summary()->incomplete_count, 0);
}

Test(loss, a_negative_duration_wraps_no_total)
{
    const uint64_t durations[] = {100, (uint64_t)-5, 100, (uint64_t)INT64_MIN};
    telem_launch late = TELEM_LAUNCH_INIT;
    telem_op op = TELEM_OP_INIT;

    op.name = "op";
    late.start_ns = telem_now_ns();
    for (size_t i = 0; i < 4; i++) {
        late.duration_ns = op.duration_ns = durations[i];
        telem_timer_record(telem_timer_register("timer", NULL), durations[i]);
        telem_phase_record_elapsed((telem_observer){0}, "timer", durations[i]);
        telem_kernel_launch(telem_kernel_register("kernel", NULL, NULL, NULL), NULL, 0,
                            durations[i]);
        telem_kernel_record(telem_kernel_register("kernel", NULL, NULL, NULL), &late);
        telem_op_record(&op);
    }
    assert_incomplete(own_snapshot(0), "negative_duration");
    cr_assert_eq(own_errors("negative_duration"), 10);
    cr_assert_eq(own_summary()->dropped_samples, 4);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "timer")->total_ns, 400);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "kernel")->total_ns, 400);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "kernel")->count, 8);
    cr_assert_eq(own_metric(TELEM_KIND_OP, "op")->total_ns, 200);
}

static void assert_set_is_refused(int status, const char *cause)
{
    telem_accel accel = TELEM_ACCEL_INIT;

    cr_assert_eq(telem_accel_register(&accel, NULL, 0), status);
    assert_incomplete(own_snapshot(0), cause);
}

Test(loss, an_accelerator_set_says_that_it_met_the_limit_of_metrics)
{
    setenv("TELEM_MAX_METRICS", "5", 1);
    assert_set_is_refused(-EDQUOT, "too_many_metrics");
}

Test(loss, or_that_a_name_has_another_kind)
{
    telem_gauge_register("submissions", NULL);
    assert_set_is_refused(-EEXIST, "kind_conflict");
}

Test(loss, or_that_the_segment_is_full)
{
    char name[16];
    int count = 0;

    setenv("TELEM_SEGMENT_BYTES", "4K", 1);
    do
        snprintf(name, sizeof name, "%d", count++);
    while (telem_counter_register(name, NULL).id);
    assert_set_is_refused(-EFBIG, "segment_full");
}

Test(loss, ops_with_endless_names_leave_room_for_metrics_and_stay_on_the_timeline)
{
    telem_op op = TELEM_OP_INIT;
    telem_error error;
    char name[16];
    size_t on_timeline = 0;

    setenv("TELEM_MAX_METRICS", "20", 1);
    op.name = name;
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "op%d", i);
        telem_op_record(&op);
    }
    cr_assert_neq(telem_counter_register("items", NULL).id, 0);
    assert_incomplete(own_snapshot(0), "too_many_metrics");
    cr_assert(own_summary()->op_count == 10 && own_summary()->dropped_samples == 90);

    telem_reader *reader = telem_reader_attach_self(&error);
    telem_cursor *cursor = telem_cursor_open(reader, &error);

    cr_assert_geq(telem_cursor_poll(cursor, &error), 0, "%s", error.message);
    while (telem_cursor_next(cursor))
        on_timeline++;
    cr_assert_eq(on_timeline, 100);
    telem_cursor_close(cursor);
    telem_reader_close(reader);
}

static telem_timer timed_by_hook;

/*
 * The library asks for this under its lock. It stands for any hook that records, as allocators' do.
 */
TELEM_EXPORT int prctl(int option, ...)
{
    va_list rest;

    va_start(rest, option);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    telem_timer_record(timed_by_hook, 1);
    return (int)syscall(SYS_prctl, option, argument, 0L, 0L, 0L);
}

Test(loss, a_call_from_inside_a_first_use_neither_hangs_nor_goes_unnoticed)
{
    timed_by_hook = telem_timer_register("hook", NULL);
    telem_timer_record(timed_by_hook, 5);
    timed_by_hook.id = 0;
    assert_incomplete(own_snapshot(0), "reentered");
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "hook")->total_ns, 5);
    cr_assert_eq(own_summary()->dropped_samples, 1);
}

static size_t causes_after_a_reset(void)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach_self(&error);

    cr_assert(reader && telem_reader_reset(reader, "w", &error) == 0, "%s", error.message);

    telem_snapshot *snapshot = telem_snapshot_take(reader, "w", 0, &error);
    size_t count = telem_snapshot_summary(snapshot)->incomplete_count;

    telem_snapshot_free(snapshot);
    telem_reader_close(reader);
    return count;
}

Test(loss, a_zero_handle_leaves_every_later_window_and_fork_incomplete)
{
    setenv("TELEM_MAX_METRICS", "1", 1);

    telem_counter first = telem_counter_register("first", NULL);

    /* A call that takes a name counts each loss as it happens. */
    telem_kernel_launch_named("second", NULL, NULL, 0, NULL, 0, 1);
    cr_assert_eq(causes_after_a_reset(), 0);
    cr_assert_eq(telem_counter_register("third", NULL).id, 0);
    cr_assert_eq(causes_after_a_reset(), 1);

    pid_t child = fork();

    if (child == 0) {
        telem_counter_add(first, 1);
        _exit(0);
    }
    cr_assert_eq(own_wait(child), 0);
    assert_incomplete(own_snapshot(child), "too_many_metrics");
}
