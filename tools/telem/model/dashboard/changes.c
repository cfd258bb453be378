#include "model/dashboard/changes.h"

#include <math.h>

#include "base/clock.h"

#define LEAST_RATIO 1.25
/* Of the leader's time. It is also the weight of a counter, which explains no time. */
#define LEAST_SHARE 0.01
/* A count may differ by so many times its root by chance. */
#define CHANCE 3
enum { FEWEST_STEPS_FOR_RATES = 2 };

struct amounts {
    double count;
    double total_ns;
    double mean_ns; /* NaN if nothing was timed */
    double seconds;
};

static struct amounts amounts_in(const struct period *period, const telem_metric *metric)
{
    const struct period_entry *entry = metric ? period_find(period, period_key(metric)) : NULL;
    struct amounts amounts = {
        .mean_ns = NAN, .seconds = (double)(period->end_ns - period->start_ns) / NS_PER_SECOND};

    if (!entry)
        return amounts;
    amounts.count = (double)entry->count;
    if (entry->timed_count > 0) {
        amounts.total_ns = (double)entry->total_ns;
        amounts.mean_ns = amounts.total_ns / (double)entry->timed_count;
    }
    return amounts;
}

/* From 0 for equal values to 1 if one is 0. */
static double contrast(double one, double other)
{
    return 1 - fmin(one, other) / fmax(one, other);
}

static bool differ(double one, double other)
{
    return fmax(one, other) > LEAST_RATIO * fmin(one, other);
}

/* The time against which a gain or loss is weighed. */
static double whole_ns(const struct board *board)
{
    struct amounts leader = amounts_in(&board->stretch, board->leader);

    return leader.total_ns > 0 ? leader.total_ns : leader.seconds * NS_PER_SECOND;
}

static bool change_of_mean(struct change *change, const struct board *board, struct amounts before,
                           struct amounts within)
{
    double share = fabs(within.mean_ns - before.mean_ns) * within.count / whole_ns(board);

    change->of_mean = true;
    change->before = before.mean_ns;
    change->within = within.mean_ns;
    change->weight = share * contrast(before.mean_ns, within.mean_ns);
    return share >= LEAST_SHARE && differ(before.mean_ns, within.mean_ns);
}

/* When steps slow down, every rate falls with theirs. That is said once, of the leader. */
static double expected_count(const struct board *board, const telem_metric *metric,
                             struct amounts before, struct amounts within)
{
    double steps_before = amounts_in(&board->before, board->leader).count;
    double steps_within = amounts_in(&board->stretch, board->leader).count;

    if (metric == board->leader || steps_before == 0)
        return before.count * within.seconds / before.seconds;
    return before.count * steps_within / steps_before;
}

static bool change_of_rate(struct change *change, const struct board *board, struct amounts before,
                           struct amounts within)
{
    double expected = expected_count(board, change->metric, before, within);
    double surplus = fabs(within.count - expected);
    double share = surplus * fmax(before.mean_ns, within.mean_ns) / whole_ns(board);
    bool is_new = before.count == 0;
    bool by_chance = surplus <= CHANCE * sqrt(fmax(expected, within.count));
    bool long_enough =
        board->stretch.end_ns - board->stretch.start_ns >= FEWEST_STEPS_FOR_RATES * board->pace_ns;

    if (isnan(share))
        share = LEAST_SHARE;
    change->of_mean = false;
    change->before = before.count / before.seconds;
    change->within = within.count / within.seconds;
    change->weight = share * contrast(expected, within.count);
    if (share < LEAST_SHARE || !differ(expected, within.count))
        return false;
    /* One that has kept its rate while the steps lost theirs has not changed. */
    return is_new || (long_enough && !by_chance && differ(change->before, change->within));
}

bool change_of(struct change *change, const struct board *board, const telem_metric *metric)
{
    if (board->before.end_ns == 0 || metric->kind == TELEM_KIND_GAUGE)
        return false;

    struct amounts before = amounts_in(&board->before, metric);
    struct amounts within = amounts_in(&board->stretch, metric);

    change->metric = metric;
    return change_of_mean(change, board, before, within) ||
           change_of_rate(change, board, before, within);
}
