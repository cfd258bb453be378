/* Counters, gauges, timers and kernels: of one process, summed, and subtracted. */
#include <stdlib.h>

#include "script.h"

READER_SUITE(figures);

Test(figures, a_metric_is_found_by_its_labels_in_any_order)
{
    struct support_child *producer = start("app");
    telem_label labels[] = {{"zone", "east"}, {"device", "0"}};

    tell(producer, "move west 1");
    tell(producer, "move east 4096");
    const telem_snapshot *snapshot = take(attach("app", 0), NULL);
    const telem_metric *east =
        telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "moved", labels, 2);

    cr_assert_eq(east, telem_snapshot_metric(snapshot, 0));
    EXPECT_EQUAL(east->value, 4096);
    cr_assert_str_eq(east->labels[0].key, "device");
    cr_assert_str_eq(east->unit, "bytes");
    cr_assert_str_eq(east->help, "Moved");
    cr_assert(east->higher_is_better);
    cr_assert_null(telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "moved", labels, 1));
    cr_assert_null(telem_snapshot_find(snapshot, TELEM_KIND_GAUGE, "moved", labels, 2));
}

Test(figures, a_snapshot_outlives_its_reader_and_later_registrations)
{
    struct support_child *producer = start("app");
    telem_reader *reader = telem_reader_attach(NULL, "app", 0, NULL);

    tell(producer, "add middle 2");
    const telem_snapshot *first = take(reader, NULL);
    tell(producer, "add zebra 3");
    tell(producer, "add apple 1");
    const telem_snapshot *second = take(reader, NULL);
    telem_reader_close(reader);
    support_finish(producer);

    EXPECT_EQUAL(telem_snapshot_summary(first)->metric_count, 1);
    EXPECT_EQUAL(counter(first, "middle"), 2);
    for (size_t i = 0; i < 3; i++)
        EXPECT_EQUAL(telem_snapshot_metric(second, i)->value, i + 1);
    cr_assert_str_eq(telem_snapshot_process(second, 0)->name, "app");
}

Test(figures, a_reset_leaves_a_gauge_alone)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "gauge depth 5");
    take_and_reset(reader, "w");
    cr_assert_eq(metric(take(reader, "w"), TELEM_KIND_GAUGE, "depth")->level, 5);
    tell(producer, "gauge depth -5");
    cr_assert_eq(metric(take(reader, "w"), TELEM_KIND_GAUGE, "depth")->level, 0);
}

Test(figures, an_empty_timer_has_no_percentiles_and_extreme_durations_count)
{
    struct support_child *producer = start("app");

    tell(producer, "time empty");
    tell(producer, "time extreme 0");
    tell(producer, "time extreme %" PRId64, INT64_MAX);
    const telem_snapshot *snapshot = take(attach("app", 0), NULL);
    const telem_metric *extreme = metric(snapshot, TELEM_KIND_TIMER, "extreme");

    EXPECT_EQUAL(telem_metric_percentile(metric(snapshot, TELEM_KIND_TIMER, "empty"), 50),
                 TELEM_UNKNOWN);
    EXPECT_EQUAL(extreme->count, 2);
    EXPECT_EQUAL(extreme->total_ns, INT64_MAX);
    EXPECT_EQUAL(telem_metric_percentile(extreme, 50), 0);
    cr_assert_float_eq((double)telem_metric_percentile(extreme, 99) / 0x1p63, 1, 0.032);
}

Test(figures, kernels_are_summed_by_name_and_precision_whatever_their_keys)
{
    struct support_child *producer = start("app");

    tell(producer, "launch matmul 3");
    tell(producer, "untimed matmul");
    tell(producer, "time matmul 9");
    const telem_snapshot *snapshot = take(attach("app", 0), NULL);
    const telem_metric *kernel = metric(snapshot, TELEM_KIND_KERNEL, "matmul");

    EXPECT_EQUAL(telem_snapshot_summary(snapshot)->metric_count, 2);
    EXPECT_EQUAL(kernel->count, 4);
    EXPECT_EQUAL(kernel->timed_count, 3);
    EXPECT_EQUAL(kernel->total_ns, 300);
    EXPECT_EQUAL(kernel->bucket_count, 1);
    EXPECT_EQUAL(kernel->buckets[0].count, 3);
}

Test(figures, a_saturated_counter_sticks_while_a_plain_one_wraps)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "saturate stuck %" PRIu64, UINT64_MAX - 1);
    tell(producer, "add wrapped %" PRIu64, UINT64_MAX - 1);
    take_and_reset(reader, "w");
    tell(producer, "saturate stuck 5");
    tell(producer, "add wrapped 5");
    const telem_snapshot *second = take_and_reset(reader, "w");
    const telem_snapshot *third = take(reader, "w");
    telem_error error;

    EXPECT_EQUAL(counter(second, "wrapped"), 5);
    EXPECT_EQUAL(counter(second, "stuck"), UINT64_MAX);
    EXPECT_EQUAL(counter(third, "stuck"), UINT64_MAX);
    EXPECT_EQUAL(counter(keep(telem_snapshot_diff(third, second, &error), &error), "stuck"),
                 UINT64_MAX);
}

Test(figures, processes_are_summed_and_ended_ones_leave_the_gauges)
{
    struct support_child *producers[3];

    setenv("TELEM_JOB", "train", 1);
    for (int i = 0; i < 3; i++) {
        producers[i] = start("rank");
        tell(producers[i], "add steps %d", 10 << i);
        tell(producers[i], "saturate big %" PRIu64, UINT64_MAX / 2);
        tell(producers[i], "time step %d", i == 1 ? 1000 : 5);
        tell(producers[i], "gauge sum %d", i + 1);
        tell(producers[i], "gauge max %d", i + 1);
        tell(producers[i], "gauge min %d", i + 1);
    }
    tell(producers[2], "gauge own 8");
    support_finish(producers[2]);
    telem_reader *reader = attach("train", 0);
    const telem_snapshot *snapshot = take(reader, NULL);
    const telem_metric *step = metric(snapshot, TELEM_KIND_TIMER, "step");

    EXPECT_EQUAL(counter(snapshot, "steps"), 70);
    EXPECT_EQUAL(counter(snapshot, "big"), UINT64_MAX);
    EXPECT_EQUAL(step->total_ns, 1010);
    EXPECT_EQUAL(step->bucket_count, 2);
    EXPECT_EQUAL(step->buckets[0].count, 2);
    cr_assert_eq(metric(snapshot, TELEM_KIND_GAUGE, "sum")->level, 3);
    cr_assert_eq(metric(snapshot, TELEM_KIND_GAUGE, "max")->level, 2);
    cr_assert_eq(metric(snapshot, TELEM_KIND_GAUGE, "min")->level, 1);
    cr_assert_eq(metric(snapshot, TELEM_KIND_GAUGE, "own")->level, 8);

    telem_error error;
    EXPECT_EQUAL(
        counter(keep(telem_snapshot_take_process(reader, 1, NULL, 0, &error), &error), "steps"),
        20);
    cr_assert_null(telem_snapshot_take_process(reader, 3, NULL, 0, &error));

    crash(producers[0]);
    crash(producers[1]);
    cr_assert_eq(metric(take(reader, NULL), TELEM_KIND_GAUGE, "sum")->level, 6);
}

Test(figures, a_difference_goes_process_by_process_and_across_resets)
{
    struct support_child *leaving = start("app");
    struct support_child *staying = start("app");
    telem_error error;

    tell(leaving, "add steps 1000");
    tell(staying, "add steps 100");
    tell(staying, "launch k 2");
    telem_snapshot *earlier = take_and_reset(attach("app", 0), "w");
    support_finish(leaving);
    tell(staying, "add steps 20");
    tell(staying, "launch k 1");
    tell(start("app"), "add steps 3");
    telem_snapshot *later = telem_snapshot_take(attach("app", 0), NULL, 0, NULL);

    cr_assert_null(telem_snapshot_diff(earlier, later, &error));
    EXPECT_CONTAINS(error.message, "swap");
    const telem_snapshot *gain = keep(telem_snapshot_diff(later, earlier, &error), &error);
    telem_snapshot_free(later);

    EXPECT_EQUAL(counter(gain, "steps"), 23);
    EXPECT_EQUAL(metric(gain, TELEM_KIND_KERNEL, "k")->buckets[0].count, 1);
    EXPECT_EQUAL(telem_snapshot_summary(gain)->launch_count, 1);
    EXPECT_EQUAL(telem_snapshot_summary(gain)->dropped_launches, 0);
    EXPECT_EQUAL(telem_snapshot_launch(gain, 0)->shape[0].value, 2);
}

Test(figures, errors_belong_to_the_window_in_which_they_happened)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "fail");
    tell(producer, "fail");
    const telem_error_count *error = telem_snapshot_error(take_and_reset(reader, "w"), 0);

    cr_assert_str_eq(error->cause, "name_too_long");
    EXPECT_EQUAL(error->count, 2);
    cr_assert_null(telem_snapshot_error(take(reader, "w"), 0));
    EXPECT_EQUAL(telem_snapshot_error(take(reader, NULL), 0)->count, 2);
}

Test(figures, samples_and_submissions_without_space_are_dropped_in_their_own_window)
{
    setenv("TELEM_SEGMENT_BYTES", "8K", 1);
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "time step 0");
    tell(producer, "submit gpu 1");
    for (int i = 0; i < 100; i++)
        tell(producer, "time filler%d 0", i);
    /* These take what the thread has left for rows of histograms. */
    for (int bit = 8; bit < 16; bit++)
        tell(producer, "time step %d", 1 << bit);
    for (uint64_t round = 1; round <= 3; round++) {
        take_and_reset(reader, "w");
        for (uint64_t i = 0; i < round; i++) {
            tell(producer, "time step 1000000");
            tell(producer, "submit gpu 1");
        }
        const telem_summary *summary = telem_snapshot_summary(take(reader, "w"));

        EXPECT_EQUAL(summary->dropped_samples, round);
        EXPECT_EQUAL(summary->dropped_submissions, round);
    }
}

Test(figures, processes_are_sorted_by_rank_and_keep_their_own_windows)
{
    static const char *const ranks[] = {"", "10", "2"};
    struct support_child *producers[3];

    for (size_t i = 0; i < 3; i++) {
        setenv("TELEM_RANK", ranks[i], 1);
        producers[i] = start("app");
        tell(producers[i], "add steps %d", 100 << i);
        tell(producers[i], "span step");
    }
    telem_reader *reader = attach("app", 0);
    take_and_reset(reader, "w");
    tell(producers[0], "add steps 1");
    const telem_snapshot *snapshot = take(reader, "w");

    EXPECT_EQUAL(telem_snapshot_process(snapshot, 0)->rank, 2);
    EXPECT_EQUAL(telem_snapshot_process(snapshot, 1)->rank, 10);
    EXPECT_EQUAL(telem_snapshot_process(snapshot, 2)->rank, TELEM_UNKNOWN);
    EXPECT_EQUAL(telem_snapshot_open_span(snapshot, 0)->pid, (uint64_t)producers[2]->pid);
    EXPECT_EQUAL(telem_snapshot_process(take_from_copy(reader), 1)->rank, 10);
    EXPECT_EQUAL(counter(snapshot, "steps"), 1);

    telem_error error;
    EXPECT_EQUAL(
        counter(keep(telem_snapshot_take_process(reader, 2, "w", 0, &error), &error), "steps"), 0);
}

Test(figures, a_sum_outlives_its_terms_and_can_be_subtracted)
{
    struct support_child *producer = start("app");
    telem_error error;

    tell(producer, "add steps 1");
    tell(start("app"), "add steps 20");
    telem_reader *reader = attach("app", 0);
    const telem_snapshot *earlier = take(reader, NULL);
    tell(producer, "add steps 300");
    telem_snapshot *each[] = {telem_snapshot_take_process(reader, 1, NULL, 0, NULL),
                              telem_snapshot_take_process(reader, 0, NULL, 0, NULL)};
    const telem_snapshot *sum =
        keep(telem_snapshot_sum((const telem_snapshot **)each, 2, 4, &error), &error);
    telem_snapshot_free(each[0]);
    telem_snapshot_free(each[1]);

    EXPECT_EQUAL(counter(sum, "steps"), 321);
    EXPECT_EQUAL(counter(subtract(sum, earlier), "steps"), 300);
    EXPECT_EQUAL(telem_snapshot_process(sum, 0)->pid, (uint64_t)producer->pid);
    cr_assert_str_eq(telem_snapshot_incomplete(sum, 0)->name, "dropped_processes");
    cr_assert_null(telem_snapshot_metric(keep(telem_snapshot_sum(NULL, 0, 0, &error), &error), 0));

    const telem_snapshot *windowed = take(reader, "w");
    cr_assert_null(telem_snapshot_sum(&windowed, 1, 0, &error));
}

Test(figures, unlisted_launches_are_dropped_only_once_they_have_left_the_ring)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    telem_error error;

    tell(producer, "launch k 20000");
    tell(producer, "submit gpu 3");
    const telem_summary *listed = telem_snapshot_summary(take(reader, NULL));
    const telem_summary *counted = telem_snapshot_summary(
        keep(telem_snapshot_take(reader, NULL, TELEM_TAKE_NO_LAUNCHES, &error), &error));
    const telem_summary *neither = telem_snapshot_summary(
        keep(telem_snapshot_take(reader, NULL, TELEM_TAKE_NO_EVENTS, &error), &error));

    EXPECT_EQUAL(counted->dropped_launches, 20000 - listed->launch_count);
    EXPECT_EQUAL(counted->launch_count + counted->submission_count + counted->dropped_submissions,
                 0);
    EXPECT_EQUAL(neither->launch_count + neither->dropped_launches, 0);
    EXPECT_EQUAL(counted->thread_count + neither->thread_count, 2);
}
