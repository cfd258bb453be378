#include "gate/rates.h"

/* How much of a rate's change may be left once the time's is taken out. */
#define MOST_LEFT 0.1L

/* Of a side, in logarithms. The work is the value times the time, which a rate keeps constant. */
struct trend {
    long double value;
    long double work;
    long double value_spread;
    long double work_spread;
};

static struct trend trend_of(struct gauge_values side, enum figure_kind clock)
{
    long double *values = memory_zeroed(2 * side.samples->count, sizeof *values);
    long double *works = values + side.samples->count;
    struct trend trend = {NAN, NAN, NAN, NAN};

    for (size_t i = 0; i < side.samples->count; i++) {
        values[i] = logl(side.at[i]);
        works[i] = values[i] + logl(side.samples->at[i].run[clock]);
    }

    size_t count = sort_known(values, side.samples->count);

    if (count > 0 && sort_known(works, side.samples->count) == count)
        trend = (struct trend){.value = median_of_sorted(values, count),
                               .work = median_of_sorted(works, count),
                               .value_spread = values[count - 1] - values[0],
                               .work_spread = works[count - 1] - works[0]};
    free(values);
    return trend;
}

static bool time_explains(long double of_value, long double of_work)
{
    return fabsl(of_work) < MOST_LEFT * fabsl(of_value);
}

static bool is_rate_by(struct gauge_values base, struct gauge_values next, enum figure_kind clock)
{
    struct trend from = trend_of(base, clock);
    struct trend to = trend_of(next, clock);

    if (time_explains(from.value_spread + to.value_spread, from.work_spread + to.work_spread))
        return true;
    return time_explains(to.value - from.value, to.work - from.work);
}

bool gauge_is_rate(struct gauge_values base, struct gauge_values next)
{
    return is_rate_by(base, next, FIGURE_WALL_TIME) || is_rate_by(base, next, FIGURE_CPU_TIME);
}
