/*
 * Ranks stand out of a timer if there is a gap between their means and the others', the gap is more
 * than their samples' noise, and it adds up to a share of their time that matters.
 *
 * A rank that is slow in one span is early for the next, in which the others wait for it. So a long
 * wait makes nobody slow.
 */
#include "model/spread.h"

#include <math.h>

#include "model/record.h"
#include "model/torch.h"
#include "model/usual.h"

#define LEAST_RATIO 1.2
#define GAP_FACTOR 2       /* times as far off the median as the rest */
#define STANDARD_ERRORS 4  /* of the difference */
#define SHARE_OF_STEP 0.05 /* that is, of the rank's largest timer */
#define SHARE_OF_LIFE 0.01
/* Caches and cores make equal ranks differ by this much, so less takes a far greater ratio. */
#define JITTER_NS 100e3
#define JITTER_RATIO 2.5

/* One timer of one rank. */
struct timing {
    const telem_metric *timer;
    const telem_process *process;
    double mean_ns;
    uint64_t count;
    double least_loss_ns; /* that matters to this rank */
};

struct timings {
    struct timing *at;
    size_t count;
    size_t capacity;
};

static int compare_reals(double left, double right)
{
    return (left > right) - (left < right);
}

static int compare_timings(const void *left_item, const void *right_item)
{
    const struct timing *left = left_item;
    const struct timing *right = right_item;
    int order = telem_metric_compare(left->timer, right->timer);

    return order ? order : compare_reals(left->mean_ns, right->mean_ns);
}

static double middle_ns(const telem_bucket *bucket)
{
    return ((double)bucket->lowest_ns + (double)bucket->highest_ns) / 2;
}

static double variance_of_mean(const struct timing *timing)
{
    const telem_metric *timer = timing->timer;
    double count = 0;
    double sum = 0;
    double squares = 0;

    for (size_t i = 0; i < timer->bucket_count; i++) {
        const telem_bucket *bucket = &timer->buckets[i];

        count += (double)bucket->count;
        sum += (double)bucket->count * middle_ns(bucket);
        squares += (double)bucket->count * middle_ns(bucket) * middle_ns(bucket);
    }
    if (count < 2)
        return 0;
    return fmax(0, squares - sum * sum / count) / (count - 1) / (double)timing->count;
}

static bool differs(const struct timing *one, const struct timing *median)
{
    double off_ns = fabs(one->mean_ns - median->mean_ns);
    double ratio = off_ns < JITTER_NS ? JITTER_RATIO : LEAST_RATIO;

    if (fmax(one->mean_ns, median->mean_ns) <= ratio * fmin(one->mean_ns, median->mean_ns))
        return false;
    if (off_ns * (double)one->count < one->least_loss_ns)
        return false;
    return off_ns > STANDARD_ERRORS * sqrt(variance_of_mean(one) + variance_of_mean(median));
}

/* The timings of one timer, of which there are at least two, seen towards one of their ends. */
struct side {
    const struct timing *ascending;
    size_t count;
    bool is_slow;
};

static const struct timing *timing_at(struct side side, size_t index)
{
    return &side.ascending[side.is_slow ? index : side.count - 1 - index];
}

/* The index from which all stand out, or else their count. */
static size_t find_gap(struct side side)
{
    size_t middle = (side.count - 1) / 2;
    const struct timing *median = timing_at(side, middle);
    double quartile_off_ns = fabs(timing_at(side, side.count / 4)->mean_ns - median->mean_ns);

    for (size_t i = middle + 1; i < side.count; i++) {
        double off_ns = fabs(timing_at(side, i)->mean_ns - median->mean_ns);
        double others_off_ns = fabs(timing_at(side, i - 1)->mean_ns - median->mean_ns);

        if (off_ns >= GAP_FACTOR * fmax(others_off_ns, quartile_off_ns) &&
            differs(timing_at(side, i), median))
            return i;
    }
    return side.count;
}

static void set_outliers(struct spread *spread, struct side side, struct keyed *ranks_by_host)
{
    const struct timing *farthest = timing_at(side, side.count - 1);

    rank_set_free(&spread->outliers);
    for (size_t i = find_gap(side); i < side.count; i++)
        list_add(&spread->outliers.processes, timing_at(side, i)->process);
    rank_set_finish(&spread->outliers, ranks_by_host);

    bool any = spread->outliers.processes.count > 0;
    spread->outlier = any ? farthest->process : NULL;
    spread->outlier_ns = (uint64_t)farthest->mean_ns;
    spread->outlier_count = farthest->count;
    spread->is_slow = any && side.is_slow;
}

static struct spread spread_of(const struct timing *timings, size_t count,
                               struct keyed *ranks_by_host)
{
    const struct timing *fastest = &timings[0];
    const struct timing *slowest = &timings[count - 1];
    double median_ns = timings[(count - 1) / 2].mean_ns;
    struct spread spread = {.timer = timings->timer,
                            .count = count,
                            .lowest_ns = (uint64_t)fastest->mean_ns,
                            .median_ns = (uint64_t)median_ns,
                            .highest_ns = (uint64_t)slowest->mean_ns};

    spread.weight = fmax((slowest->mean_ns - median_ns) * (double)slowest->count,
                         (median_ns - fastest->mean_ns) * (double)fastest->count);
    if (!is_named_for_peers(spread.timer->name))
        set_outliers(&spread, (struct side){timings, count, true}, ranks_by_host);
    if (!spread.outlier)
        set_outliers(&spread, (struct side){timings, count, false}, ranks_by_host);
    return spread;
}

static bool is_half_slow(const struct spread *spread)
{
    return spread->is_slow && 2 * spread->outliers.processes.count == spread->count;
}

static double ratio_of(const struct spread *spread)
{
    return (double)spread->highest_ns / (double)spread->lowest_ns;
}

/*
 * Where half are slow, each half looks slow from the other. The slow one comes last to a
 * collective. If no name tells of one, the wait is the timer with the greater ratio: the last
 * hardly waits.
 */
static const telem_process *find_late_rank(const struct spreads *spreads)
{
    const struct spread *wait = NULL;
    const struct spread *work = NULL;

    for (const struct spread *one = spreads->at; one < spreads->at + spreads->count; one++) {
        if (one->outlier && is_named_for_peers(one->timer->name) &&
            (!wait || one->weight > wait->weight))
            wait = one;
        if (is_half_slow(one) && (!work || ratio_of(one) < ratio_of(work)))
            work = one;
    }
    if (wait)
        return wait->outlier;
    return work ? work->outlier : NULL;
}

static int compare_spreads(const void *left_item, const void *right_item)
{
    const struct spread *left = left_item;
    const struct spread *right = right_item;
    int order = right->is_slow - left->is_slow;

    if (!order)
        order = (right->outlier != NULL) - (left->outlier != NULL);
    return order ? order : compare_reals(right->weight, left->weight);
}

static double active_ns(const telem_process *process)
{
    uint64_t last_ns = known_or_zero(process->last_record_ns);

    return last_ns > process->start_ns ? (double)(last_ns - process->start_ns) : 0;
}

static void add_timings(struct timings *timings, const struct position *position,
                        spread_narrower *narrow, void *context)
{
    size_t first = timings->count;
    double least_loss_ns = 0;
    bool is_whole_life = true;
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(position->snapshot, i)); i++) {
        if (metric->kind > TELEM_KIND_TIMER)
            break;
        if (metric->kind != TELEM_KIND_TIMER || torch_only_explains(metric))
            continue;

        telem_metric timer = *metric;
        if (narrow)
            narrow(context, position->process, &timer);
        is_whole_life &= timer.count == metric->count;
        if (timer.count == 0)
            continue;
        if (timer.count > 1)
            least_loss_ns = fmax(least_loss_ns, SHARE_OF_STEP * (double)timer.total_ns);
        timings->at = memory_reserve(timings->at, &timings->capacity, timings->count + 1,
                                     sizeof(*timings->at));
        timings->at[timings->count++] =
            (struct timing){.timer = metric,
                            .process = position->process,
                            .mean_ns = (double)timer.total_ns / (double)timer.count,
                            .count = timer.count};
    }
    if (is_whole_life)
        least_loss_ns = fmax(least_loss_ns, SHARE_OF_LIFE * active_ns(position->process));
    for (size_t i = first; i < timings->count; i++)
        timings->at[i].least_loss_ns = least_loss_ns;
}

/* How many timings from `first` on are of its timer. */
static size_t count_of_timer(const struct timings *timings, size_t first)
{
    for (size_t i = first + 1; i < timings->count; i++)
        if (telem_metric_compare(timings->at[first].timer, timings->at[i].timer) != 0)
            return i - first;
    return timings->count - first;
}

/* The spreads are still in the order of the timings. */
static void excuse_waiting_half(struct spreads *spreads, const struct timings *timings,
                                struct keyed *ranks_by_host)
{
    const telem_process *late = find_late_rank(spreads);
    const struct timing *first = timings->at;

    for (struct spread *one = spreads->at; late && one < spreads->at + spreads->count; one++) {
        while (first->timer != one->timer)
            first++;
        if (is_half_slow(one) && !rank_set_has(&one->outliers, late))
            set_outliers(one, (struct side){first, one->count, false}, ranks_by_host);
    }
}

struct spreads spreads_of(struct ranks *ranks, spread_narrower *narrow, void *context)
{
    struct timings timings = {0};
    struct spreads spreads = {0};
    size_t capacity = 0;

    for (size_t i = 0; ranks->leaders.count > 1 && i < ranks->leaders.count; i++)
        add_timings(&timings, ranks->leaders.at[i], narrow, context);
    if (!timings.at)
        return spreads;
    qsort(timings.at, timings.count, sizeof(*timings.at), compare_timings);
    for (size_t first = 0, count; first < timings.count; first += count) {
        count = count_of_timer(&timings, first);
        if (count < 2)
            continue;
        spreads.at = memory_reserve(spreads.at, &capacity, spreads.count + 1, sizeof(*spreads.at));
        spreads.at[spreads.count++] = spread_of(&timings.at[first], count, &ranks->ranks_by_host);
    }
    if (spreads.at) {
        excuse_waiting_half(&spreads, &timings, &ranks->ranks_by_host);
        qsort(spreads.at, spreads.count, sizeof(*spreads.at), compare_spreads);
    }
    free(timings.at);
    return spreads;
}

void spreads_free(struct spreads *spreads)
{
    for (size_t i = 0; i < spreads->count; i++)
        rank_set_free(&spreads->at[i].outliers);
    free(spreads->at);
    *spreads = (struct spreads){0};
}
