/*
 * Differences across a fold. A process that has recorded what a past would hold stands in for it,
 * so that the tests can also make pasts that lack a member.
 */
#include <stdlib.h>

#include "script.h"

READER_SUITE(moved);

static const telem_snapshot *member(const char *rank, const char *const *commands)
{
    static unsigned started;
    char name[32];

    snprintf(name, sizeof(name), "member%u", started++);
    setenv("TELEM_JOB", "pool", 1);
    setenv("TELEM_RANK", rank, 1);

    struct support_child *producer = start(name);
    for (; *commands; commands++)
        tell(producer, "%s", *commands);
    return take(attach(name, 0), NULL);
}

static const telem_snapshot *past(uint64_t folded, const char *const *commands)
{
    const telem_snapshot *snapshot = member("0", commands);
    telem_process *process = (telem_process *)telem_snapshot_process(snapshot, 0);

    process->id = "past";
    process->state = TELEM_STATE_EXITED;
    process->folded = folded;
    return snapshot;
}

static const telem_snapshot *sum(const telem_snapshot *first, const telem_snapshot *second)
{
    telem_error error;

    return keep(telem_snapshot_sum((const telem_snapshot *[]){first, second}, 2, 0, &error),
                &error);
}

static void expect_dropped(const telem_snapshot *difference, uint64_t count)
{
    EXPECT_EQUAL(telem_snapshot_summary(difference)->dropped_processes, count);
    EXPECT_EQUAL(telem_snapshot_summary(difference)->incomplete_count, count != 0);
}

Test(moved, a_past_gains_only_what_its_members_recorded_in_between)
{
    const telem_snapshot *earlier =
        sum(past(2, SUPPORT_ARGV("add n 100", "time step 5", "split bytes 8")),
            member("0", SUPPORT_ARGV("launch k 2", "time step 7", "add n 10")));
    /* In another order, as a fold numbers the metrics anew. */
    const telem_snapshot *later =
        past(4, SUPPORT_ARGV("add new 3", "time step 5", "time step 7", "time step 7", "launch k 3",
                             "add n 111", "split bytes 8", "span load", "split bytes 20"));
    const telem_snapshot *difference = subtract(later, earlier);
    const telem_metric *step = metric(difference, TELEM_KIND_TIMER, "step");
    const telem_metric *kernel = metric(difference, TELEM_KIND_KERNEL, "k");
    const telem_metric *bytes = metric(difference, TELEM_KIND_COUNTER, "bytes");

    expect_dropped(difference, 0);
    EXPECT_EQUAL(counter(difference, "n"), 1);
    EXPECT_EQUAL(counter(difference, "new"), 3);
    cr_assert(step->count == 1 && step->total_ns == 7 && step->bucket_count == 1);
    cr_assert(step->buckets->lowest_ns == 7 && step->buckets->count == 1);
    cr_assert(kernel->count == 1 && kernel->by_shape_count == 1);
    cr_assert(kernel->by_shape->shape->value == 2 && kernel->by_shape->count == 1);
    cr_assert(bytes->value == 20 && bytes->by_span_count == 1 && bytes->by_span->value == 20);
    cr_assert_str_eq(bytes->by_span->path[0], "load");
}

Test(moved, a_first_past_is_not_new_and_adds_to_those_that_stay)
{
    const telem_snapshot *staying = member("0", SUPPORT_ARGV("add n 1000"));
    const telem_snapshot *earlier = sum(staying, member("0", SUPPORT_ARGV("add n 10")));
    const telem_snapshot *later = sum(sum(staying, member("0", SUPPORT_ARGV("add n 200"))),
                                      past(1, SUPPORT_ARGV("add n 15")));
    const telem_snapshot *difference = subtract(later, earlier);

    expect_dropped(difference, 0);
    EXPECT_EQUAL(counter(difference, "n"), 205);
}

Test(moved, rows_that_the_past_had_no_room_for_are_no_loss)
{
    const telem_snapshot *earlier = member("0", SUPPORT_ARGV("launch k 3"));

    setenv("TELEM_MAX_ROWS", "1", 1);

    const telem_snapshot *difference = subtract(past(1, SUPPORT_ARGV("launch k 5")), earlier);
    const telem_metric *kernel = metric(difference, TELEM_KIND_KERNEL, "k");

    expect_dropped(difference, 0);
    cr_assert(kernel->count == 2 && kernel->by_shape_count == 1);
    cr_assert(kernel->by_shape->is_null && kernel->by_shape->count == 2);
}

Test(moved, a_past_holds_no_member_that_ended_with_another_rank)
{
    const telem_snapshot *earlier = member("1", SUPPORT_ARGV("add n 10"));

    ((telem_process *)telem_snapshot_process(earlier, 0))->state = TELEM_STATE_EXITED;
    EXPECT_EQUAL(counter(subtract(past(1, SUPPORT_ARGV("add n 15")), earlier), "n"), 15);
}

Test(moved, a_member_that_ran_on_may_have_set_the_rank_of_the_past)
{
    const telem_snapshot *earlier = member("1", SUPPORT_ARGV("add n 10"));
    const telem_snapshot *difference = subtract(past(1, SUPPORT_ARGV("add n 15")), earlier);

    expect_dropped(difference, 0);
    EXPECT_EQUAL(counter(difference, "n"), 5);
}

Test(moved, a_loss_that_was_counted_before_the_fold_is_not_counted_again)
{
    const telem_snapshot *earlier = member("0", SUPPORT_ARGV("adapter_errors records_late 2"));
    const telem_snapshot *same = past(1, SUPPORT_ARGV("adapter_errors records_late 2"));
    const telem_snapshot *more = past(1, SUPPORT_ARGV("adapter_errors records_late 3"));

    expect_dropped(subtract(same, earlier), 0);
    cr_assert_str_eq(telem_snapshot_incomplete(subtract(more, earlier), 0)->name, "records_late");
}

Test(moved, a_refusal_tells_until_its_member_has_ended)
{
    setenv("TELEM_MAX_METRICS", "1", 1);

    const telem_snapshot *earlier = member("0", SUPPORT_ARGV("add n 1", "add refused 1"));
    const telem_snapshot *difference = subtract(past(1, SUPPORT_ARGV("add n 2")), earlier);

    EXPECT_EQUAL(telem_snapshot_summary(difference)->incomplete_count, 1);
    cr_assert_str_eq(telem_snapshot_incomplete(difference, 0)->name, "too_many_metrics");
}

Test(moved, members_that_the_past_lacks_make_no_figure_too_high)
{
    const telem_snapshot *earlier = sum(member("0", SUPPORT_ARGV("add n 10", "add m 1")),
                                        member("0", SUPPORT_ARGV("add n 50", "time step 9")));
    const char *const *held = SUPPORT_ARGV("add n 12", "add m 4", "time step 3");

    /* With 2, a member came and went in between, and only the figures show the loss. */
    for (uint64_t folded = 1; folded <= 2; folded++) {
        const telem_snapshot *difference = subtract(past(folded, held), earlier);

        expect_dropped(difference, 1);
        EXPECT_EQUAL(counter(difference, "n"), 0);
        EXPECT_EQUAL(counter(difference, "m"), 3);
        EXPECT_EQUAL(metric(difference, TELEM_KIND_TIMER, "step")->total_ns, 0);
    }
}
