/*
 * The order within a pair is drawn at random, so if nothing has changed, each pair's change is as
 * likely to be above 0 as below, whatever the noise is like. The test bets against that, and its
 * winnings are the evidence: they seldom reach 1 / p, however long it plays (Ville's inequality).
 * The bet is a normal mixture on the self-normalised sum.
 *
 * There are two such bets. That on the median clips each change, to tame outliers, and so is blind
 * to a slowdown that comes now and then. That on the mean takes the differences as they are. A
 * figure fails when either has evidence against no change, and passes when both have evidence
 * against the threshold.
 */
#include "gate/sequential.h"

#include <math.h>

#define FALSE_ALARM_RISK 0.01 /* for all figures together */
#define MEAN_SHARE 0.1        /* of that risk; the median has the rest */
#define MISS_RISK 0.05        /* that a change as large as the threshold passes */
/* A change just at the threshold is measured below it half of the time, and must still fail. */
#define FAILING_SHARE 0.8
#define CLIP 2.0 /* times the mean size of the clipped changes */
#define CLIP_ROUNDS 3
#define PRIOR_PAIRS 8.0 /* the mixture suits changes of about the noise over the root of this */
#define LOOK_SPACING 16
#define WITHIN_CHANCE 1.0 /* standard errors */

struct score {
    double sum;
    double squares;
    size_t unclipped;
};

static void add_to_score(struct score *score, double value)
{
    score->sum += value;
    score->squares += value * value;
}

/* The clip depends on sizes alone, and so keeps the symmetry around `centre`. */
static struct score score_changes(const struct sequential *test, double centre)
{
    struct score score = {0};
    double clip = INFINITY;

    for (int round = 0; round < CLIP_ROUNDS; round++) {
        double sizes = 0;
        size_t differing = 0;

        for (size_t i = 0; i < test->count; i++) {
            double size = fabs(test->pairs[i].change - centre);

            sizes += size < clip ? size : clip;
            differing += size > 0;
        }
        clip = differing ? CLIP * sizes / (double)differing : 0;
    }
    for (size_t i = 0; i < test->count; i++) {
        double change = test->pairs[i].change - centre;

        add_to_score(&score, fabs(change) > clip ? copysign(clip, change) : change);
        score.unclipped += fabs(change) <= clip;
    }
    return score;
}

/* By how much the pair is worse than a rise by `share` would make it. */
static double excess(const struct run_pair *pair, double share)
{
    return pair->rise - share * pair->base;
}

/* No pair counts as better by more than `most_gain`. */
static struct score score_excess(const struct sequential *test, double share, double most_gain)
{
    struct score score = {0};

    for (size_t i = 0; i < test->count; i++) {
        double value = excess(&test->pairs[i], share);

        add_to_score(&score, value < -most_gain ? -most_gain : value);
    }
    return score;
}

/*
 * One very slow run of BASE would pass for noise in NEW, and hold up a pass for hundreds of pairs.
 * So a gain counts only up to the worst loss, or to what is usual. That never favours NEW.
 */
static double most_gain(const struct sequential *test, double share)
{
    double worst = 0;
    double sizes = 0;

    for (size_t i = 0; i < test->count; i++) {
        double value = excess(&test->pairs[i], share);

        worst = value > worst ? value : worst;
        sizes += fabs(value);
    }
    return fmax(worst, CLIP * sizes / (double)test->count);
}

/* One over the evidence that the score's terms lie above 0, or below it for a `side` of -1. */
static double p_of(const struct sequential *test, struct score score, int side)
{
    double weight = (double)test->count / ((double)test->count + PRIOR_PAIRS);

    if (score.sum * side <= 0)
        return 1;

    double z = fabs(score.sum) * sqrt(weight / score.squares);

    return fmin(1, exp(-z * z / 2) / (sqrt(1 - weight) * erfc(-z / M_SQRT2)));
}

size_t sequential_next_look(size_t pairs)
{
    return pairs + 1 + pairs / LOOK_SPACING;
}

/* Where there is no logarithm, the difference over the mean size is much the same. */
static double log_ratio(double from, double to)
{
    if (from > 0 && to > 0)
        return log(to / from);
    return from == to ? 0 : 2 * (to - from) / (fabs(from) + fabs(to));
}

void sequential_add(struct sequential *test, double base, double next)
{
    test->pairs =
        memory_reserve(test->pairs, &test->capacity, test->count + 1, sizeof *test->pairs);
    test->pairs[test->count++] = (struct run_pair){.base = fabs(base),
                                                   .rise = test->worse * (next - base),
                                                   .change = test->worse * log_ratio(base, next)};
    test->base_varies |= fabs(base) != test->pairs[0].base;
}

static bool is_alarming(const struct sequential *test, double p)
{
    return p * (double)test->tests <= FALSE_ALARM_RISK;
}

static void look_at_median(struct sequential *test, double threshold)
{
    double limit = log1p(threshold);

    test->p = fmin(1, p_of(test, score_changes(test, 0), 1) / (1 - MEAN_SHARE));
    if (p_of(test, score_changes(test, limit), -1) <= MISS_RISK)
        test->median_passed = true;
    else if (is_alarming(test, test->p) && score_changes(test, FAILING_SHARE * limit).sum >= 0)
        test->outcome = OUTCOME_FAIL;
}

static void look_for_worse_mean(struct sequential *test, double threshold)
{
    if (score_excess(test, threshold, INFINITY).sum < 0)
        return;

    double p = p_of(test, score_excess(test, 0, INFINITY), 1) / MEAN_SHARE;

    test->p = fmin(test->p, p);
    test->mean_failed = is_alarming(test, p);
    if (test->mean_failed)
        test->outcome = OUTCOME_FAIL;
}

static bool mean_passes(const struct sequential *test, double threshold)
{
    bool no_pair_is_worse = score_excess(test, threshold, 0).sum == 0;

    if (no_pair_is_worse)
        return true;

    /* The mean of an event that is rare on both sides would take a million pairs to bound. */
    if (test->is_count) {
        struct score score = score_excess(test, threshold, INFINITY);

        return score.sum < (test->base_varies ? WITHIN_CHANCE * sqrt(score.squares) : 0);
    }
    return p_of(test, score_excess(test, threshold, most_gain(test, threshold)), -1) <= MISS_RISK;
}

void sequential_look(struct sequential *test)
{
    double threshold = fmax(test->threshold, LEAST_THRESHOLD);

    if (test->outcome != OUTCOME_FAIL && !test->median_passed)
        look_at_median(test, threshold);
    if (test->outcome != OUTCOME_FAIL)
        look_for_worse_mean(test, threshold);
    if (test->outcome == OUTCOME_FAIL)
        return;

    bool passes = test->median_passed && mean_passes(test, threshold);

    test->outcome = passes ? OUTCOME_PASS : OUTCOME_UNDECIDED;
}

static double median_change(const struct sequential *test)
{
    long double *changes = memory_zeroed(test->count, sizeof *changes);

    for (size_t i = 0; i < test->count; i++)
        changes[i] = test->pairs[i].change;

    long double median = median_of_sorted(changes, sort_known(changes, test->count));

    free(changes);
    return (double)median;
}

static struct estimate estimate_of(const struct sequential *test, double value, double error)
{
    double margin = (double)test->count >= PRIOR_PAIRS ? INTERVAL_Z * error : NAN;

    return (struct estimate){value, {value - margin, value + margin}};
}

/* One step of Huber's estimator, from the median. */
struct estimate sequential_typical(const struct sequential *test)
{
    double median = median_change(test);
    struct score score = score_changes(test, median);
    double unclipped = (double)score.unclipped;

    return estimate_of(test, median + score.sum / unclipped, sqrt(score.squares) / unclipped);
}

struct estimate sequential_mean(const struct sequential *test)
{
    double bases = 0;

    for (size_t i = 0; i < test->count; i++)
        bases += test->pairs[i].base;

    double share = score_excess(test, 0, INFINITY).sum / bases;

    return estimate_of(test, share, sqrt(score_excess(test, share, INFINITY).squares) / bases);
}

double sequential_p_better(const struct sequential *test)
{
    return p_of(test, score_changes(test, 0), -1);
}

void sequential_release(struct sequential *test)
{
    free(test->pairs);
}
