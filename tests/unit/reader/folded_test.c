/* Differences of snapshots from JSON, between which members were folded. */
#include "texts.h"

#define MEMBER(id) "{'id':'" id "','name':'w','state':'running','window_sequence':0}"

#define JOB(members, folded, value, rows)                                                          \
    parse(HEAD ",'window':{'name':'default'},'processes':[" members                                \
               "],'folded_processes':" #folded ",'counters':[{'name':'n','value':" #value          \
               ",'by_span':[" rows "]}]}")

#define ROW(span, value) "{'path':['" span "'],'value':" #value "}"

/* Frees both. */
static telem_snapshot *subtract(telem_snapshot *later, telem_snapshot *earlier)
{
    telem_snapshot *difference = telem_snapshot_diff(later, earlier, NULL);

    telem_snapshot_free(later);
    telem_snapshot_free(earlier);
    return difference;
}

/* Frees the difference. */
static void expect(telem_snapshot *difference, uint64_t value, uint64_t dropped_processes)
{
    cr_assert_not_null(difference);

    const telem_metric *counter = telem_snapshot_metric(difference, 0);
    const telem_summary *summary = telem_snapshot_summary(difference);
    uint64_t in_rows = 0;

    for (size_t i = 0; i < counter->by_span_count; i++)
        in_rows += counter->by_span[i].value;
    cr_assert_eq(counter->value, value);
    cr_assert_eq(in_rows, value);
    cr_assert_eq(summary->dropped_processes, dropped_processes);
    cr_assert_eq(summary->incomplete_count, dropped_processes != 0);
    telem_snapshot_free(difference);
}

Test(folded, a_member_that_was_folded_counts_once)
{
    telem_snapshot *difference = subtract(JOB(MEMBER("a"), 5, 17, ROW("x", 17)),
                                          JOB(MEMBER("a") "," MEMBER("b"), 3, 10, ROW("x", 10)));

    cr_assert_not_null(difference);
    cr_assert_eq(telem_snapshot_summary(difference)->folded_processes, 5);
    expect(difference, 7, 0);
}

Test(folded, members_beyond_those_folded_are_dropped)
{
    expect(subtract(JOB(MEMBER("a"), 1, 12, ROW("x", 12)),
                    JOB(MEMBER("a") "," MEMBER("b") "," MEMBER("c"), 0, 10, ROW("x", 10))),
           2, 1);
}

Test(folded, a_figure_that_falls_shows_a_loss_and_does_not_wrap)
{
    expect(subtract(JOB(MEMBER("a"), 1, 4, ROW("x", 4)),
                    JOB(MEMBER("a") "," MEMBER("b"), 0, 10, ROW("x", 10))),
           0, 1);
    expect(subtract(JOB(MEMBER("a"), 1, 12, ROW("x", 1) "," ROW("y", 11)),
                    JOB(MEMBER("a") "," MEMBER("b"), 0, 10, ROW("x", 10))),
           0, 1);
}

Test(folded, sums_are_refused_where_no_fold_explains_them)
{
    cr_assert_null(subtract(JOB(MEMBER("a"), 3, 17, ROW("x", 17)),
                            JOB(MEMBER("a") "," MEMBER("b"), 3, 10, ROW("x", 10))));
    cr_assert_null(
        subtract(JOB(MEMBER("a"), 2, 17, ROW("x", 17)), JOB(MEMBER("a"), 3, 10, ROW("x", 10))));
}

Test(folded, sums_are_refused_where_a_reset_could_go_unseen)
{
    cr_assert_null(
        subtract(JOB(MEMBER("c"), 4, 17, ROW("x", 17)), JOB(MEMBER("b"), 3, 10, ROW("x", 10))));
}
