#include "gate/statistics.h"

#include <math.h>

/* U is the number of pairs that speak against the hypothesis. A tied pair is half of one, so the
 * code counts in halves. */

#define EXACT_WORK_LIMIT (30.0 * 30 * 30 * 60)
#define INTERVAL_TAIL 0.025
#define UNSEEN_RISK 0.05
#define POWER_Z 1.645 /* 95 % */

static size_t least(size_t left, size_t right)
{
    return left < right ? left : right;
}

static double choose(size_t from, size_t taken)
{
    double ways = 1;

    for (size_t i = 1; i <= taken; i++)
        ways = ways * (double)(from - taken + i) / (double)i;
    return ways;
}

static bool is_exact(size_t left, size_t right)
{
    return (double)least(left, right) * (double)left * (double)right * (double)(left + right) <=
           EXACT_WORK_LIMIT;
}

/* The pooled values as runs of equal ones, ascending. */
struct ranking {
    size_t *runs;
    size_t run_count;
    size_t few;  /* values on the smaller side */
    size_t many; /* and on the other */
    size_t halves;
};

static struct ranking rank(struct values smaller, struct values larger)
{
    struct ranking ranking = {.runs = memory_zeroed(smaller.count + larger.count, sizeof(size_t))};
    size_t i = 0;
    size_t j = 0;

    while (i < smaller.count || j < larger.count) {
        bool from_smaller =
            j == larger.count || (i < smaller.count && smaller.at[i] < larger.at[j]);
        double value = from_smaller ? smaller.at[i] : larger.at[j];
        size_t first_i = i;
        size_t first_j = j;

        while (i < smaller.count && smaller.at[i] == value)
            i++;
        while (j < larger.count && larger.at[j] == value)
            j++;
        ranking.halves += (i - first_i) * (first_j + j);
        ranking.runs[ranking.run_count++] = i - first_i + j - first_j;
    }
    ranking.few = least(smaller.count, larger.count);
    ranking.many = smaller.count + larger.count - ranking.few;
    /* Swapping the sides and reversing the order keeps U, and lets `few` play `smaller`. */
    for (size_t k = 0; ranking.few != smaller.count && k < ranking.run_count / 2; k++) {
        size_t run = ranking.runs[k];

        ranking.runs[k] = ranking.runs[ranking.run_count - 1 - k];
        ranking.runs[ranking.run_count - 1 - k] = run;
    }
    return ranking;
}

/* Adds to row `dealt` of `ways` the deals that give part of the next run to the smaller side. */
static void deal_run(double *ways, const struct ranking *ranking, size_t seen, size_t run,
                     size_t dealt)
{
    size_t width = ranking->halves + 1;
    double *to = ways + dealt * width;
    double picks = 1;

    for (size_t taken = 1; taken <= least(run, dealt); taken++) {
        size_t before = dealt - taken;

        picks = picks * (double)(run - taken + 1) / (double)taken;
        if (before > seen)
            continue;

        size_t added = taken * (2 * (seen - before) + run - taken);
        size_t reached = 2 * before * (seen - before);

        for (size_t u = 0; u <= reached && u + added < width; u++)
            to[u + added] += picks * ways[before * width + u];
    }
}

/* P(U <= u) for each u up to the ranking's, over all deals of the pooled values to two sides. */
static double *exact_tail(const struct ranking *ranking)
{
    size_t width = ranking->halves + 1;
    double *ways = memory_zeroed((ranking->few + 1) * width, sizeof *ways);
    double *tail = memory_zeroed(width, sizeof *tail);
    double deals = choose(ranking->few + ranking->many, ranking->few);
    double sum = 0;
    size_t seen = 0;

    ways[0] = 1;
    for (size_t i = 0; i < ranking->run_count; i++) {
        size_t after = seen + ranking->runs[i];

        for (size_t dealt = least(ranking->few, after); dealt > 0 && after - dealt <= ranking->many;
             dealt--)
            deal_run(ways, ranking, seen, ranking->runs[i], dealt);
        seen = after;
    }
    for (size_t u = 0; u < width; u++) {
        sum += ways[ranking->few * width + u];
        tail[u] = fmin(1, sum / deals);
    }
    free(ways);
    return tail;
}

static const double *untied_tail(struct rank_test *test, size_t left, size_t right)
{
    struct ranking ranking = {.run_count = left + right, .halves = 2 * left * right};

    if (test->untied_tail && test->sizes[0] == left && test->sizes[1] == right)
        return test->untied_tail;
    ranking.few = least(left, right);
    ranking.many = left + right - ranking.few;
    ranking.runs = memory_zeroed(ranking.run_count, sizeof *ranking.runs);
    for (size_t i = 0; i < ranking.run_count; i++)
        ranking.runs[i] = 1;
    rank_test_release(test);
    test->untied_tail = exact_tail(&ranking);
    test->sizes[0] = left;
    test->sizes[1] = right;
    free(ranking.runs);
    return test->untied_tail;
}

void rank_test_release(struct rank_test *test)
{
    free(test->untied_tail);
    test->untied_tail = NULL;
}

static double normal_p(const struct ranking *ranking)
{
    double pairs = (double)ranking->few * (double)ranking->many;
    double total = (double)(ranking->few + ranking->many);
    double ties = 0;

    for (size_t i = 0; i < ranking->run_count; i++)
        ties += pow((double)ranking->runs[i], 3) - (double)ranking->runs[i];

    double variance = pairs / 12 * (total + 1 - ties / (total * (total - 1)));

    return erfc((pairs - (double)ranking->halves - 1) / 2 / sqrt(2 * variance)) / 2;
}

double rank_test_p(struct rank_test *test, struct values smaller, struct values larger)
{
    struct ranking ranking = rank(smaller, larger);
    double p;

    if (ranking.run_count == 1) {
        p = 1;
    } else if (!is_exact(smaller.count, larger.count)) {
        p = normal_p(&ranking);
    } else if (ranking.run_count == smaller.count + larger.count) {
        p = untied_tail(test, smaller.count, larger.count)[ranking.halves];
    } else {
        double *tail = exact_tail(&ranking);

        p = tail[ranking.halves];
        free(tail);
    }
    free(ranking.runs);
    return p;
}

/* The pairs whose difference is at most some bound, and the nearest differences either side. */
struct split {
    size_t below;
    struct interval gap;
};

static struct split split_differences(struct values from, struct values to, double bound)
{
    struct split split = {0, {-INFINITY, INFINITY}};
    size_t j = 0;

    for (size_t i = 0; i < from.count; i++) {
        while (j < to.count && to.at[j] - from.at[i] <= bound)
            j++;
        split.below += j;
        if (j > 0 && to.at[j - 1] - from.at[i] > split.gap.low)
            split.gap.low = to.at[j - 1] - from.at[i];
        if (j < to.count && to.at[j] - from.at[i] < split.gap.high)
            split.gap.high = to.at[j] - from.at[i];
    }
    return split;
}

/* The `place`th smallest difference, from 1. Bisects, since there can be too many to list. */
static double nth_difference(struct values from, struct values to, size_t place)
{
    double low = to.at[0] - from.at[from.count - 1];
    double high = to.at[to.count - 1] - from.at[0];

    while (low < high) {
        double middle = low + (high - low) / 2;
        struct split split = split_differences(from, to, middle < high ? middle : low);

        if (split.below >= place)
            high = split.gap.low;
        else
            low = split.gap.high;
    }
    return low;
}

/* The place of the interval's lower end among the differences; 0 if there is none. */
static size_t interval_place(struct rank_test *test, size_t left, size_t right)
{
    size_t place = 0;

    if (is_exact(left, right)) {
        const double *tail = untied_tail(test, left, right);

        while (tail[2 * place] <= INTERVAL_TAIL)
            place++;
        return place;
    }

    double pairs = (double)left * (double)right;
    double deviation = sqrt(pairs * (double)(left + right + 1) / 12);

    return (size_t)fmax(0, pairs / 2 + 0.5 - INTERVAL_Z * deviation);
}

struct interval rank_test_shift(struct rank_test *test, struct values from, struct values to)
{
    size_t place = interval_place(test, from.count, to.count);

    if (place == 0)
        return (struct interval){NAN, NAN};
    return (struct interval){nth_difference(from, to, place),
                             nth_difference(from, to, from.count * to.count + 1 - place)};
}

static double sum_of(struct values values)
{
    double sum = 0;

    for (size_t i = 0; i < values.count; i++)
        sum += values.at[i];
    return sum;
}

static double squares_around(struct values values, double centre)
{
    double squares = 0;

    for (size_t i = 0; i < values.count; i++)
        squares += (values.at[i] - centre) * (values.at[i] - centre);
    return squares;
}

static double mean_of(struct values values)
{
    return sum_of(values) / (double)values.count;
}

static double variance_of_mean(struct values values)
{
    return squares_around(values, mean_of(values)) / (double)(values.count - 1) /
           (double)values.count;
}

double mean_shift(struct values from, struct values to, double *error)
{
    *error = sqrt(variance_of_mean(from) + variance_of_mean(to));
    return mean_of(to) - mean_of(from);
}

static size_t count_beyond(struct values values, double bound, int side)
{
    size_t count = 0;

    for (size_t i = 0; i < values.count; i++)
        count += (values.at[i] - bound) * side > 0;
    return count;
}

static double log_choose(size_t from, size_t taken)
{
    return lgamma((double)from + 1) - lgamma((double)taken + 1) -
           lgamma((double)(from - taken) + 1);
}

/* Far is a standard deviation from the mean. Both are of the pooled values, to keep it exact. */
double far_values_p(struct values from, struct values to, int side)
{
    size_t count = from.count + to.count;
    double mean = (sum_of(from) + sum_of(to)) / (double)count;
    double variance = (squares_around(from, mean) + squares_around(to, mean)) / (double)count;
    double bound = mean + side * sqrt(variance);
    size_t seen = count_beyond(to, bound, side);
    size_t far = seen + count_beyond(from, bound, side);
    double p = 0;

    for (size_t taken = seen; taken <= least(far, to.count); taken++)
        p += exp(log_choose(to.count, taken) + log_choose(from.count, far - taken) -
                 log_choose(count, far));
    return fmin(1, p);
}

double rarest_seen(size_t runs)
{
    return 1 - pow(UNSEEN_RISK, 1 / (double)runs);
}

bool is_significant(double adjusted_p)
{
    /* Exact p-values such as 1/20 fall on the limit, and rounding must not decide them. */
    return adjusted_p <= FAMILY_ALPHA * (1 + 1e-9);
}

bool rank_test_can_decide(size_t left_count, size_t right_count, size_t tests)
{
    struct ranking apart = {.few = least(left_count, right_count)};

    apart.many = left_count + right_count - apart.few;

    double smallest_p = is_exact(left_count, right_count)
                            ? 1 / choose(left_count + right_count, apart.few)
                            : normal_p(&apart);

    return is_significant(smallest_p * (double)tests);
}

size_t rank_test_samples_needed(size_t tests)
{
    size_t count = 1;

    while (!rank_test_can_decide(count, count, tests))
        count++;
    return count;
}

size_t samples_to_detect(double change, double error, double samples, size_t tests)
{
    double z = 0;

    while (erfc(z / M_SQRT2) / 2 * (double)tests > FAMILY_ALPHA)
        z += 0.05;

    double needed = samples * fmax(2, pow(error * (z + POWER_Z) / change, 2));
    double step = pow(10, fmax(0, floor(log10(needed)) - 1));

    return (size_t)fmin(1e15, ceil(needed / step) * step);
}

static int by_pointed_value(const void *left, const void *right)
{
    double a = **(double *const *)left;
    double b = **(double *const *)right;

    return (a > b) - (a < b);
}

void holm_adjust(struct list *p_values)
{
    double highest = 0;

    list_sort(p_values, by_pointed_value);
    for (size_t i = 0; i < p_values->count; i++) {
        double *p = p_values->at[i];

        *p = highest = fmax(highest, fmin(1, *p * (double)(p_values->count - i)));
    }
}
