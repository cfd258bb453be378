/* Hours of history, which would take hours to make from outside. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/history.h"
#include "support/support.h"

enum { HOUR_S = 3600, KEPT_S = 3 * HOUR_S, KEY = 8 };

/* A counter that gains `second` in that second, among others that gain 1. */
static struct history record_for(uint64_t seconds, size_t counters, size_t most_bytes)
{
    struct history history = {0};

    for (uint64_t second = 1; second <= seconds; second++) {
        struct period period = {second * NS_PER_SECOND, (second + 1) * NS_PER_SECOND,
                                memory_zeroed(counters, sizeof(struct period_entry)), counters};

        for (size_t i = 0; i < counters; i++)
            period.entries[i] = (struct period_entry){KEY * (i + 1), i ? 1 : second};
        history_add(&history, period);
        history_bound(&history, second > KEPT_S ? (second - KEPT_S) * NS_PER_SECOND : 0,
                      most_bytes);
        cr_assert(history.count <= HISTORY_MOST_PERIODS && history.bytes <= most_bytes);
    }
    return history;
}

static uint64_t seconds_of(const struct period *period)
{
    return (period->end_ns - period->start_ns) / NS_PER_SECOND;
}

/* Every stretch of three periods, against the sum of its seconds. */
static void assert_exact(const struct history *history)
{
    for (const struct period *at = history->periods; at + 2 < history->periods + history->count;
         at++) {
        struct period stretch = history_stretch(history, at->start_ns, at[2].end_ns);
        uint64_t first = at->start_ns / NS_PER_SECOND;
        uint64_t end = at[2].end_ns / NS_PER_SECOND;

        cr_assert_eq(at->end_ns, at[1].start_ns);
        cr_assert_eq(period_find(&stretch, KEY)->count, (end - first) * (first + end - 1) / 2);
        period_free(&stretch);
    }
}

Test(history, a_day_leaves_the_last_hours_coarser_with_age_and_exact)
{
    struct history history = record_for(24 * (uint64_t)HOUR_S, 1, SIZE_MAX);
    uint64_t now_ns = history.periods[history.count - 1].end_ns;
    uint64_t kept_s = (now_ns - history.periods->start_ns) / NS_PER_SECOND;

    cr_assert(kept_s >= KEPT_S && kept_s < KEPT_S + HOUR_S / 4);
    for (const struct period *at = history.periods; at < history.periods + history.count; at++)
        cr_assert_leq(seconds_of(at), 1 + (now_ns - at->end_ns) / NS_PER_SECOND / 20);
    assert_exact(&history);
    history_free(&history);
}

Test(history, with_little_room_it_grows_coarser_and_not_shorter)
{
    struct history history = record_for(HOUR_S, 100, sizeof(struct period_entry) * 100 * 20);

    cr_assert_eq(history.periods->start_ns, NS_PER_SECOND);
    cr_assert_eq(history.count, 20);
    assert_exact(&history);
    history_free(&history);
}
