#include "model/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"

/* Rather than have fewer periods than this, a history gives up old kernels' distributions. */
enum { FEWEST_PERIODS = 48 };

/* Samples and periods are never quite regular, so their lengths are compared with this margin. */
#define MARGIN 1.25

static double length_ns(const struct period *period)
{
    return (double)(period->end_ns - period->start_ns);
}

void history_add(struct history *history, struct period period)
{
    history->periods =
        memory_reserve(history->periods, &history->capacity, history->count + 1, sizeof(period));
    history->periods[history->count++] = period;
    history->bytes += period_bytes(&period);
}

static void take_out(struct history *history, size_t index)
{
    struct period *period = &history->periods[index];

    history->bytes -= period_bytes(period);
    period_free(period);
    history->count--;
    memmove(period, period + 1, (history->count - index) * sizeof(*period));
}

/* The first of the two neighbours that are shortest for their age. The newest has no part. */
static size_t finest_pair(const struct history *history)
{
    const struct period *periods = history->periods;
    uint64_t now_ns = periods[history->count - 1].end_ns;
    double least_share = INFINITY;
    size_t finest = 0;

    for (size_t i = 0; i + 2 < history->count; i++) {
        double pair_ns = length_ns(&periods[i]) + length_ns(&periods[i + 1]);
        double age_ns = (double)(now_ns - periods[i + 1].end_ns);

        if (pair_ns / age_ns < least_share) {
            least_share = pair_ns / age_ns;
            finest = i;
        }
    }
    return finest;
}

static void join_with_next(struct history *history, size_t index)
{
    struct period *first = &history->periods[index];
    const struct period *pair[] = {first, first + 1};
    struct period joined = period_join(pair, 2, JOIN_LATER);

    history->bytes -= period_bytes(first);
    period_free(first);
    *first = joined;
    history->bytes += period_bytes(first);
    take_out(history, index + 1);
}

/* The oldest period that has its kernels' buckets, or NULL if only the newest does. */
static struct period *oldest_whole(const struct history *history)
{
    for (size_t i = 0; i + 1 < history->count; i++)
        if (!history->periods[i].thinned)
            return &history->periods[i];
    return NULL;
}

static void make_smaller(struct history *history)
{
    struct period *whole = history->count <= FEWEST_PERIODS ? oldest_whole(history) : NULL;

    if (whole) {
        history->bytes -= period_bytes(whole);
        period_thin(whole);
        history->bytes += period_bytes(whole);
    } else {
        join_with_next(history, finest_pair(history));
    }
}

static bool is_too_large(const struct history *history, size_t most_bytes)
{
    return history->count > HISTORY_MOST_PERIODS || history->bytes > most_bytes;
}

void history_bound(struct history *history, uint64_t oldest_ns, size_t most_bytes)
{
    if (most_bytes == 0) {
        while (history->count > HISTORY_RECENT)
            take_out(history, 0);
        return;
    }
    while (history->count > 1 && history->periods[0].end_ns < oldest_ns)
        take_out(history, 0);
    while (history->count > 2 && is_too_large(history, most_bytes))
        make_smaller(history);
}

static bool lies_in(const struct period *period, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t stretch_middle_ns = from_ns / 2 + to_ns / 2;
    uint64_t period_middle_ns = period->start_ns / 2 + period->end_ns / 2;

    if (from_ns <= period_middle_ns && period_middle_ns <= to_ns)
        return true;
    return period->start_ns <= stretch_middle_ns && stretch_middle_ns < period->end_ns;
}

struct period history_stretch(const struct history *history, uint64_t from_ns, uint64_t to_ns)
{
    struct list within = {0};

    for (size_t i = 0; i < history->count; i++)
        if (lies_in(&history->periods[i], from_ns, to_ns))
            list_add(&within, &history->periods[i]);

    struct period stretch =
        period_join((const struct period *const *)within.at, within.count, JOIN_LATER);
    free(within.at);
    return stretch;
}

struct history_total history_total(const struct history *history, uint64_t key, uint64_t from_ns,
                                   uint64_t to_ns)
{
    struct history_total total = {0};

    for (size_t i = 0; i < history->count; i++) {
        const struct period *period = &history->periods[i];

        if (!lies_in(period, from_ns, to_ns))
            continue;
        total.length_ns += period->end_ns - period->start_ns;

        const struct period_entry *entry = period_find(period, key);
        if (entry) {
            total.count += entry->count;
            total.total_ns += entry->total_ns;
        }
    }
    return total;
}

struct point history_total_point(struct history_total total)
{
    double passed_ns = (double)total.length_ns;

    return (struct point){.value = (double)total.count * NS_PER_SECOND / passed_ns,
                          .share = (double)total.total_ns / passed_ns};
}

/* `entry` may be NULL. */
static struct point point_of(const struct period *period, const struct period_entry *entry,
                             bool gauge)
{
    struct history_total total = {.length_ns = period->end_ns - period->start_ns};

    if (gauge)
        return (struct point){.value = entry ? entry->level : NAN, .share = NAN};
    if (entry) {
        total.count = entry->count;
        total.total_ns = entry->total_ns;
    }
    return history_total_point(total);
}

struct point history_point(const struct period *period, uint64_t key, bool gauge)
{
    return point_of(period, period_find(period, key), gauge);
}

void points_heights(double *heights, const struct point *points, size_t count)
{
    double low = 0;
    double high = 0;

    for (size_t i = 0; i < count; i++) {
        if (isfinite(points[i].value) && points[i].value < low)
            low = points[i].value;
        if (isfinite(points[i].value) && points[i].value > high)
            high = points[i].value;
    }
    /* Halves, since the range of two doubles can overflow. */
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(points[i].value))
            heights[i] = NAN;
        else
            heights[i] = high > low ? (points[i].value / 2 - low / 2) / (high / 2 - low / 2) : 0;
    }
}

/* One metric's points, with the period of each. */
struct trend {
    const struct period *periods;
    struct point *points;
    size_t count;
    uint64_t key;
};

/* The length of a sample that ended in this period but began before it, or 0. */
static double long_sample_ns(const struct trend *trend, size_t index)
{
    const struct period *period = &trend->periods[index];
    const struct period_entry *entry = period_find(period, trend->key);

    return entry && entry->longest_ns > MARGIN * length_ns(period) ? entry->longest_ns : 0;
}

/* The period in which a sample began, if it ended in the period `last`. */
static size_t first_period_of(const struct trend *trend, size_t last, double sample_ns)
{
    double covered_ns = length_ns(&trend->periods[last]);

    for (size_t first = last; first > 0; first--) {
        double before_ns = length_ns(&trend->periods[first - 1]);
        bool mostly_outside = covered_ns + before_ns / 2 >= sample_ns;
        bool partly_outside = covered_ns + before_ns > sample_ns;

        if (mostly_outside)
            return first;
        /* That period goes to the long sample that ended in it. */
        if (partly_outside && long_sample_ns(trend, first - 1) > 0)
            return first;
        covered_ns += before_ns;
    }
    return 0;
}

/* Gives these periods one share, and returns it. */
static double level_periods(struct trend *trend, size_t first, size_t last, double sample_ns)
{
    double passed_ns = 0;
    double busy_ns = 0;

    for (size_t i = first; i <= last; i++) {
        passed_ns += length_ns(&trend->periods[i]);
        busy_ns += trend->points[i].share * length_ns(&trend->periods[i]);
    }

    double level = busy_ns / fmax(passed_ns, sample_ns);
    for (size_t i = first; i <= last; i++)
        trend->points[i].share = level;
    return level;
}

/* After the newest long sample, its level holds until the next one is overdue. */
static void hold_level(struct trend *trend, size_t last, double level, double sample_ns)
{
    uint64_t since_ns = trend->periods[trend->count - 1].end_ns - trend->periods[last].end_ns;

    if ((double)since_ns >= MARGIN * sample_ns)
        return;
    for (size_t i = last + 1; i < trend->count; i++)
        trend->points[i].share = fmax(level, trend->points[i].share);
}

/*
 * A sample counts when it ends, so kernels of 4 s would read 0, 0, 0, 400 %. This levels the shares
 * over the periods that such a sample took, from the newest back.
 */
static void level_shares(struct trend *trend)
{
    size_t remaining = trend->count;
    bool newest = true;

    while (remaining > 0) {
        size_t last = remaining - 1;
        double sample_ns = trend->points[last].share > 1 ? long_sample_ns(trend, last) : 0;

        if (sample_ns == 0) {
            remaining = last;
            continue;
        }

        size_t first = first_period_of(trend, last, sample_ns);
        double level = level_periods(trend, first, last, sample_ns);
        if (newest)
            hold_level(trend, last, level, sample_ns);
        newest = false;
        remaining = first;
    }
}

void history_trend(const struct history *history, uint64_t key, bool gauge, struct point *points,
                   size_t count)
{
    size_t known = count < history->count ? count : history->count;
    size_t unknown = count - known;

    for (size_t i = 0; i < unknown; i++)
        points[i] = (struct point){NAN, NAN};
    if (known == 0)
        return;

    struct trend trend = {.periods = &history->periods[history->count - known],
                          .points = &points[unknown],
                          .count = known,
                          .key = key};
    size_t place = 0;
    for (size_t i = 0; i < known; i++) {
        const struct period *period = &trend.periods[i];

        trend.points[i] = point_of(period, period_find_near(period, key, &place), gauge);
    }
    level_shares(&trend);
}

struct history history_copy(const struct history *history)
{
    struct history copy = {0};

    for (size_t i = 0; i < history->count; i++)
        history_add(&copy, period_copy(&history->periods[i]));
    return copy;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        period_free(&history->periods[i]);
    free(history->periods);
    *history = (struct history){0};
}
