/* Live processes whose figures are too low, and for how long their snapshots say so. */
#include <stdlib.h>
#include <unistd.h>

#include "script.h"

READER_SUITE(loss);

static const char *causes(const telem_snapshot *snapshot)
{
    static char names[256];
    const telem_cause *cause;

    *names = '\0';
    for (size_t i = 0; (cause = telem_snapshot_incomplete(snapshot, i)); i++)
        snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s", i ? " " : "",
                 cause->name);
    return names;
}

Test(loss, wrapped_rings_a_bad_setting_and_a_death_are_no_loss)
{
    setenv("TELEM_MAX_THREADS", "many", 1);
    struct support_child *producer = start("app");

    tell(producer, "launch k 20000");
    tell(producer, "adapter_errors pop_without_push 1");
    crash(producer);
    const telem_snapshot *snapshot = take(attach("app", 0), NULL);

    cr_assert(telem_snapshot_summary(snapshot)->dropped_launches &&
              telem_snapshot_error(snapshot, 0));
    cr_assert_str_eq(causes(snapshot), "");
}

Test(loss, a_refused_registration_marks_every_window_until_the_process_has_exited)
{
    setenv("TELEM_MAX_METRICS", "1", 1);
    setenv("TELEM_KEEP", "1", 1);
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "add first 1");
    cr_assert_str_eq(causes(take_and_reset(reader, "w")), "");
    tell(producer, "add second 1");
    const telem_snapshot *refused = take_and_reset(reader, "w");
    const telem_snapshot *next = take(reader, "w");

    EXPECT_CONTAINS(telem_snapshot_incomplete(refused, 0)->advice, "raise TELEM_MAX_METRICS");
    cr_assert_null(telem_snapshot_error(next, 0));
    cr_assert_str_eq(causes(next), "too_many_metrics");
    cr_assert_str_eq(causes(subtract(next, refused)), "too_many_metrics");
    cr_assert_str_eq(causes(take_from_copy(reader)), "too_many_metrics");
    support_finish(producer);
    cr_assert_str_eq(causes(take_and_reset(reader, "w")), "too_many_metrics");
    cr_assert_str_eq(causes(take(reader, "w")), "");
}

Test(loss, a_dropped_sample_marks_only_its_own_window)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "time step %" PRIu64, (uint64_t)-5);
    tell(producer, "adapter_errors lost_launches 1");
    tell(producer, "adapter_errors of_a_later_version 1");
    cr_assert_str_eq(causes(take_and_reset(reader, "w")),
                     "lost_launches negative_duration of_a_later_version");
    cr_assert_str_eq(causes(take(reader, "w")), "");
}

Test(loss, what_an_adapter_could_not_switch_on_lasts)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    tell(producer, "adapter_errors activity_refused 1");
    take_and_reset(reader, "w");
    cr_assert_str_eq(causes(take(reader, "w")), "activity_refused");
}

Test(loss, an_adapters_gauge_counts_while_it_is_up_even_in_a_dead_process)
{
    setenv("TELEM_JOB", "train", 1);
    struct support_child *living = start("rank");
    struct support_child *dying = start("rank");
    telem_reader *reader = attach("train", 0);

    tell(living, "adapter_incomplete records_late 1");
    cr_assert_str_eq(causes(take(reader, NULL)), "records_late");
    tell(living, "adapter_incomplete records_late 0");
    cr_assert_str_eq(causes(take(reader, NULL)), "");
    tell(dying, "adapter_incomplete records_late 1");
    crash(dying);
    cr_assert_str_eq(causes(take(reader, NULL)), "ended_too_soon");
    cr_assert_str_eq(causes(take_from_copy(reader)), "ended_too_soon");
}

Test(loss, members_whose_segments_are_gone_or_damaged_are_dropped_processes)
{
    setenv("TELEM_JOB", "train", 1);
    for (int i = 0; i < 3; i++)
        support_finish(start("rank"));
    telem_reader *all = attach("train", 0);

    cr_assert_eq(unlink(telem_reader_process(all, 0)->path), 0);
    cr_assert_eq(truncate(telem_reader_process(all, 1)->path, 100), 0);
    telem_reader *reader = attach("train", 0);
    const telem_snapshot *snapshots[] = {take_from_copy(reader), take_and_reset(reader, "w")};

    for (size_t i = 0; i < 2; i++) {
        EXPECT_EQUAL(telem_snapshot_summary(snapshots[i])->dropped_processes, 2);
        cr_assert_str_eq(causes(snapshots[i]), "dropped_processes");
    }
    /* Whoever has the damaged segment may still run. */
    EXPECT_EQUAL(telem_snapshot_summary(take(reader, "w"))->dropped_processes, 1);
}

Test(loss, a_difference_drops_a_process_whose_end_it_missed)
{
    struct support_child *leaving = start("app");

    start("app");
    telem_reader *reader = attach("app", 0);
    const telem_snapshot *running = take(reader, NULL);
    support_finish(leaving);
    const telem_snapshot *ended = take(reader, NULL);
    const telem_snapshot *gone = take(attach("app", 0), NULL);

    cr_assert_str_eq(causes(subtract(gone, ended)), "");
    cr_assert_str_eq(causes(subtract(gone, running)), "dropped_processes");
}
