/* Adding and subtracting single metrics. */
#include "texts.h"

static telem_metric timer_of(uint64_t count, uint64_t total_ns, const telem_bucket *buckets,
                             size_t bucket_count)
{
    return (telem_metric){.kind = TELEM_KIND_TIMER,
                          .tally = {.count = count, .timed_count = count, .total_ns = total_ns},
                          .buckets = buckets,
                          .bucket_count = bucket_count};
}

Test(arithmetic, subtracting_undoes_adding)
{
    const telem_bucket first[] = {{2, 2, 1}, {5, 5, 2}, {9, 9, 1}};
    const telem_bucket second[] = {{1, 1, 1}, {5, 5, 1}, {7, 7, 3}};
    const telem_bucket both[] = {{1, 1, 1}, {2, 2, 1}, {5, 5, 3}, {7, 7, 3}, {9, 9, 1}};
    const telem_metric added = timer_of(5, 27, second, 3);
    telem_metric sum = timer_of(4, 21, first, 3);
    telem_bucket room[6];

    telem_metric_add(&sum, &added, room);
    cr_assert(sum.count == 9 && sum.timed_count == 9 && sum.total_ns == 48);
    cr_assert_eq(sum.bucket_count, 5);
    cr_assert_arr_eq(sum.buckets, both, sizeof(both));

    telem_metric_subtract(&sum, &added, room);
    cr_assert(sum.count == 4 && sum.timed_count == 4 && sum.total_ns == 21);
    cr_assert_eq(sum.bucket_count, 3);
    cr_assert_arr_eq(sum.buckets, first, sizeof(first));
}

Test(arithmetic, a_value_wraps_unless_it_saturates)
{
    const telem_tally five = {.value = 5};
    telem_tally wrapping = {.value = UINT64_MAX - 1};
    telem_tally saturating = wrapping;

    telem_tally_add(&wrapping, &five, false);
    telem_tally_add(&saturating, &five, true);
    cr_assert(wrapping.value == 3 && saturating.value == UINT64_MAX);
    telem_tally_subtract(&wrapping, &five, false);
    telem_tally_subtract(&saturating, &five, true);
    cr_assert(wrapping.value == UINT64_MAX - 1 && saturating.value == UINT64_MAX);
}

Test(arithmetic, gauges_combine_as_registered)
{
    const double expected[] = {
        [TELEM_COMBINE_SUM] = 5, [TELEM_COMBINE_MAX] = 3, [TELEM_COMBINE_MIN] = 2};

    for (telem_combine combine = 0; combine <= TELEM_COMBINE_MIN; combine++) {
        telem_metric sum = {.kind = TELEM_KIND_GAUGE, .combine = combine, .level = 2};

        telem_metric_add(&sum, &(telem_metric){.kind = TELEM_KIND_GAUGE, .level = 3}, NULL);
        cr_assert_eq(sum.level, expected[combine]);
    }
}

Test(arithmetic, numbered_buckets_cover_every_duration_once)
{
    uint64_t next_ns = 0;

    for (unsigned number = 0; number < TELEM_BUCKETS; number++) {
        telem_bucket bucket = telem_bucket_numbered(number, 7);

        cr_assert(bucket.lowest_ns == next_ns && bucket.count == 7);
        cr_assert_eq(telem_bucket_number(bucket.lowest_ns), number);
        cr_assert_eq(telem_bucket_number(bucket.highest_ns), number);
        next_ns = bucket.highest_ns + 1;
    }
    cr_assert_eq(next_ns, 0);
}

#define WITH_TIMER(figures) parse(HEAD ",'timers':[{'name':'step'," figures "}]}")
#define STATED "'p50_ns':5,'p90_ns':7,'p99_ns':9"
#define UNKNOWN "'p50_ns':null,'p90_ns':null,'p99_ns':null,'buckets':[]"

Test(arithmetic, stated_percentiles_are_written_again)
{
    expect_written(WITH_TIMER("'count':4,'total_ns':24," STATED), STATED);
}

Test(arithmetic, stated_percentiles_cannot_be_subtracted)
{
    telem_snapshot *idle = WITH_TIMER("'count':0,'total_ns':0");
    telem_snapshot *early = WITH_TIMER("'count':2,'total_ns':10," STATED);
    telem_snapshot *late = WITH_TIMER("'count':4,'total_ns':24," STATED);
    telem_snapshot *bucketed = WITH_TIMER("'count':4,'total_ns':24,'buckets':[[6,6,4]]");

    expect_written(telem_snapshot_diff(late, early, NULL), UNKNOWN);
    expect_written(telem_snapshot_diff(bucketed, early, NULL), UNKNOWN);
    expect_written(telem_snapshot_diff(late, idle, NULL), STATED);
    telem_snapshot_free(idle);
    telem_snapshot_free(early);
    telem_snapshot_free(late);
    telem_snapshot_free(bucketed);
}

Test(arithmetic, stated_percentiles_cannot_be_added)
{
    const telem_bucket buckets[] = {{6, 6, 4}};
    const telem_metric bucketed = timer_of(4, 24, buckets, 1);
    telem_metric stated = timer_of(2, 10, NULL, 0);
    telem_metric sum = timer_of(0, 0, NULL, 0);
    telem_bucket rooms[2][2];

    stated.stated_ns = (const uint64_t[]){5, 7, 9};
    telem_metric_add(&sum, &stated, NULL);
    cr_assert_eq(telem_metric_percentile(&sum, 90), 7);
    for (size_t i = 0; i < 2; i++) {
        telem_metric_add(&sum, &bucketed, rooms[i]);
        cr_assert_eq(telem_metric_percentile(&sum, 90), TELEM_UNKNOWN);
    }
}
