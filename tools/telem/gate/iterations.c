#include "gate/iterations.h"

#include <math.h>

#define MANY_EVENTS 20
#define NEGLIGIBLE_SHARE 0.005L

struct point {
    long double iterations;
    long double total;
};

static struct point point_at(const struct series *series, size_t index)
{
    size_t side = index < series->sides[BASE].sample_count ? BASE : NEXT;
    size_t at = index - (side == NEXT ? series->sides[BASE].sample_count : 0);
    long double iterations =
        sample_divisor(&series->benchmark->sides[side]->at[at], &series->figure, series->metric);

    return (struct point){iterations, roundl(series->sides[side].in_order[at] * iterations)};
}

static int by_iterations(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;

    if (a->iterations != b->iterations)
        return a->iterations > b->iterations ? 1 : -1;
    return (a->total > b->total) - (a->total < b->total);
}

/* So much once, and so much in each iteration. Any two points lie on a line, so it needs more. */
static enum fit fit_line(const struct point *points, size_t count)
{
    struct point fewest = points[0];
    struct point most = points[count - 1];
    long double each = (most.total - fewest.total) / (most.iterations - fewest.iterations);
    long double once = fewest.total - each * fewest.iterations;
    bool confirmed = once < fewest.iterations;

    for (const struct point *at = points; at < points + count; at++) {
        if (each != truncl(each) || once <= 0 || at->total != once + each * at->iterations)
            return FIT_NONE;
        confirmed |= at->iterations > fewest.iterations && at->iterations < most.iterations;
    }
    return confirmed ? FIT_CERTAIN : FIT_POSSIBLE;
}

/* Whether one rate gives each total, to within `slack`. */
static bool share_a_rate(const struct point *points, size_t count, long double slack)
{
    long double least = 0;
    long double most = INFINITY;

    for (const struct point *at = points; at < points + count; at++) {
        least = fmaxl(least, (at->total - slack) / at->iterations);
        most = fminl(most, at->total ? (at->total + slack) / at->iterations : 0);
    }
    return least < most;
}

static long double greatest_common_divisor(long double left, long double right)
{
    while (right > 0) {
        long double rest = fmodl(left, right);

        left = right;
        right = rest;
    }
    return left;
}

/* So much once in several iterations. Among few such events, one more may as well be a change. */
static enum fit fit_period(const struct point *points, size_t count)
{
    long double least = points[0].total;
    long double step = 0;

    for (size_t i = 0; i < count; i++)
        step = greatest_common_divisor(step, points[i].total);
    if (!share_a_rate(points, count, step))
        return FIT_NONE;
    if (least >= MANY_EVENTS * step || share_a_rate(points, count, least * NEGLIGIBLE_SHARE))
        return FIT_CERTAIN;
    return FIT_POSSIBLE;
}

static bool are_whole_by_iteration(const struct point *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fmodl(points[i].total, points[i].iterations) != 0)
            return false;
    return true;
}

/* The same program has a total that goes by its iterations alone, and never falls with them. */
static bool rise_with_iterations(const struct point *points, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(points[i].total))
            return false;
        if (i == 0 || points[i].total == points[i - 1].total)
            continue;
        if (points[i].total < points[i - 1].total ||
            points[i].iterations == points[i - 1].iterations)
            return false;
    }
    return points[0].iterations < points[count - 1].iterations;
}

enum fit iterations_fit(const struct series *series)
{
    size_t count = series->sides[BASE].sample_count + series->sides[NEXT].sample_count;
    struct point *points = memory_zeroed(count, sizeof *points);
    enum fit fit = FIT_NONE;

    for (size_t i = 0; i < count; i++)
        points[i] = point_at(series, i);
    qsort(points, count, sizeof *points, by_iterations);
    if (!are_whole_by_iteration(points, count) && rise_with_iterations(points, count)) {
        enum fit line = fit_line(points, count);
        enum fit period = fit_period(points, count);

        fit = line > period ? line : period;
    }
    free(points);
    return fit;
}
