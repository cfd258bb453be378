#include "model/dashboard/pace.h"

#include <math.h>

#include "base/clock.h"

/* What takes longer is no step to average over, but an event to be seen. */
#define SLOWEST_PACE_NS (15 * NS_PER_SECOND)

enum { GAPS_SEEN = 5, MOST_STEPS = 4, FEWEST_TAPERED_STEPS = 3, FEWEST_REPEATS = 3 };

static bool leads_rather_than(const telem_metric *metric, const telem_metric *other,
                              uint64_t process_count)
{
    bool repeats = metric->timed_count >= FEWEST_REPEATS * process_count;
    bool other_repeats = other->timed_count >= FEWEST_REPEATS * process_count;

    return repeats == other_repeats ? metric->total_ns > other->total_ns : repeats;
}

const telem_metric *pace_leader(const telem_snapshot *figures)
{
    const telem_metric *leader =
        telem_snapshot_find(figures, TELEM_KIND_TIMER, "torch.step", NULL, 0);
    uint64_t process_count = telem_snapshot_summary(figures)->process_count;
    const telem_metric *metric;

    if (leader && leader->timed_count > 0)
        return leader;
    leader = NULL;
    for (size_t i = 0; (metric = telem_snapshot_metric(figures, i)); i++) {
        if (metric->kind < TELEM_KIND_TIMER || metric->timed_count == 0)
            continue;
        if (!leader || leads_rather_than(metric, leader, process_count))
            leader = metric;
    }
    return leader;
}

/* Of the last few times between its samples the second longest, since one stall sets no pace. */
static uint64_t usual_gap_ns(const struct history *history, uint64_t key)
{
    size_t oldest = history->count > HISTORY_RECENT ? history->count - HISTORY_RECENT : 0;
    const struct period *later = NULL;
    uint64_t longest_ns = 0;
    uint64_t second_ns = 0;
    size_t gaps = 0;

    for (size_t i = history->count; i-- > oldest && gaps < GAPS_SEEN;) {
        const struct period *period = &history->periods[i];

        if (!period_find(period, key))
            continue;

        uint64_t gap_ns = later && later > period + 1 ? later->end_ns - period->end_ns : 0;
        gaps += later != NULL;
        later = period;
        if (gap_ns > longest_ns) {
            second_ns = longest_ns;
            longest_ns = gap_ns;
        } else if (gap_ns > second_ns) {
            second_ns = gap_ns;
        }
    }
    return second_ns;
}

uint64_t pace_of(const struct history *history, const telem_metric *leader)
{
    if (!leader)
        return 0;

    uint64_t mean_ns = leader->total_ns / leader->timed_count;
    uint64_t gap_ns = usual_gap_ns(history, period_key(leader));
    uint64_t pace_ns = gap_ns > mean_ns ? gap_ns : mean_ns;

    return pace_ns <= SLOWEST_PACE_NS ? pace_ns : 0;
}

/* The area under a bell that stands between 0 and 1, up to `x`. */
static double bell_area(double x)
{
    return x * x * x * (10 - 15 * x + 6 * x * x);
}

/*
 * Over whole steps up to the end of the period `last`. The pace is never quite right, so the ends
 * of a long window count for less: a step that slips in or out then hardly shows.
 */
static struct point mean_point(const struct period *periods, const struct point *points,
                               size_t last, uint64_t pace_ns)
{
    uint64_t end_ns = periods[last].end_ns;
    uint64_t steps = (end_ns - periods[0].start_ns) / pace_ns;
    struct point sum = {0, 0};
    double weights = 0;

    steps = steps < 1 ? 1 : steps > MOST_STEPS ? MOST_STEPS : steps;

    double window_ns = (double)(steps * pace_ns);
    for (size_t i = last + 1; i-- > 0;) {
        double near = (double)(end_ns - periods[i].end_ns) / window_ns;
        double far = fmin(1, (double)(end_ns - periods[i].start_ns) / window_ns);
        double weight =
            steps < FEWEST_TAPERED_STEPS ? far - near : bell_area(far) - bell_area(near);

        if (near >= 1)
            break;
        sum.value += weight * points[i].value;
        sum.share += weight * points[i].share;
        weights += weight;
    }
    return (struct point){sum.value / weights, sum.share / weights};
}

void pace_trend(const struct history *history, uint64_t key, bool gauge, uint64_t pace_ns,
                struct point *points, size_t count)
{
    size_t known = count < history->count ? count : history->count;

    history_trend(history, key, gauge, points, count);
    if (gauge || pace_ns == 0 || known == 0)
        return;

    const struct period *periods = &history->periods[history->count - known];
    struct point *first = &points[count - known];
    /* From the newest back, so that each mean is of points that are still as they were. */
    for (size_t i = known; i-- > 0;)
        if (MOST_STEPS * pace_ns > periods[i].end_ns - periods[i].start_ns)
            first[i] = mean_point(periods, first, i, pace_ns);
}
