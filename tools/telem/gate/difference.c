#include "gate/difference.h"

#include <math.h>

#include "gate/iterations.h"

/* With too few samples for a test, a figure that is not judged is shown from this change on. */
#define PLAIN_TO_SEE 0.25
/* The chance of a false alarm that the test of far values adds, as a share of FAMILY_ALPHA. */
#define FAR_SHARE 0.02

/* What the adapters have come to record unasked since 1.0. */
static const char *const added_since_first_release[] = {"device_busy_ns", "driver_*", "submissions",
                                                        "launches_in_flight", "adapter_incomplete"};

static double share(long double amount, long double of)
{
    return amount == 0 ? 0 : (double)(amount / fabsl(of));
}

static void conclude(struct difference *difference, enum finding finding, enum outcome outcome)
{
    difference->finding = finding;
    difference->judged.outcome = outcome;
}

/* A figure that may be too low cannot show that it has fallen, nor that the other has risen. */
static void conclude_worse(struct difference *difference, enum finding finding, bool rose)
{
    const struct series *series = difference->series;
    size_t lower = rose ? BASE : NEXT;

    if (series->benchmark->incomplete[lower] && !figure_is_of_run(&series->figure))
        conclude(difference, FINDING_INCOMPLETE, OUTCOME_UNDECIDED);
    else if (series->sides[lower].has_null_row)
        conclude(difference, FINDING_NULL_ROW, OUTCOME_UNDECIDED);
    else
        conclude(difference, finding, OUTCOME_FAIL);
}

struct difference difference_of(const struct series *series)
{
    struct difference difference = {.series = series,
                                    .finding = FINDING_UNCHANGED,
                                    .worse = 1,
                                    .change = NAN,
                                    .interval = {NAN, NAN},
                                    .mean = {NAN, {NAN, NAN}},
                                    .unseen = NAN,
                                    .error = NAN,
                                    .p = NAN,
                                    .adjusted_p = NAN};

    if (series) {
        const struct side *sides = series->sides;
        const struct side *newest = sides[NEXT].present ? &sides[NEXT] : &sides[BASE];
        long double from = sides[BASE].present ? sides[BASE].median : 0;

        difference.judged.benchmark = series->benchmark->name;
        difference.worse = newest->higher_is_better ? -1 : 1;
        difference.change = share(sides[NEXT].median - from, from);
    }
    return difference;
}

static void judge_exactly(struct difference *difference)
{
    const struct side *sides = difference->series->sides;
    long double rise = sides[NEXT].median - sides[BASE].median;

    if (rise * difference->worse > 0)
        conclude_worse(difference, FINDING_REGRESSED, rise > 0);
    else if (sides[BASE].saturated && sides[NEXT].saturated)
        conclude(difference, FINDING_SATURATED, OUTCOME_UNDECIDED);
    else if (rise != 0)
        conclude(difference, FINDING_IMPROVED, OUTCOME_PASS);
}

bool series_has_vanished(const struct series *series)
{
    const struct side *base = &series->sides[BASE];
    const struct side *next = &series->sides[NEXT];

    if (!next->present ||
        (base->present == base->sample_count && next->present < next->sample_count))
        return true;
    return base->count > 0 && next->count == 0 && next->used; /* a kernel lost its timing */
}

/* Known units are converted, but a bare number cannot be set against KiB or ms. */
static bool units_differ(const struct series *series)
{
    if (series->figure.kind != FIGURE_VALUE)
        return false;

    struct amount base = amount_of_unit(series->sides[BASE].metric->unit);
    struct amount next = amount_of_unit(series->sides[NEXT].metric->unit);

    return base.dimension != next.dimension && (base.value != 1 || next.value != 1);
}

static bool is_added_since_first_release(const struct figure *figure)
{
    size_t count = sizeof added_since_first_release / sizeof *added_since_first_release;

    if (figure->of == TELEM_KIND_OP)
        return true;
    return figure->kind == FIGURE_VALUE &&
           name_matches(figure->name, added_since_first_release, count);
}

static void judge_new(const struct judge *judge, struct difference *difference)
{
    const struct series *series = difference->series;
    bool is_harmless = series->sides[NEXT].highest == 0 || difference->worse < 0;

    if (judge->base_is_first_release && is_added_since_first_release(&series->figure))
        difference->note = "the release that wrote BASE did not record it";
    if (difference->note || judge->options->allow_new || is_harmless)
        conclude(difference, FINDING_NEW, OUTCOME_PASS);
    else
        conclude_worse(difference, FINDING_NEW, true);
}

static bool is_constant(const struct series *series)
{
    return !series->noisy && series->sides[BASE].lowest == series->sides[BASE].highest &&
           series->sides[NEXT].lowest == series->sides[NEXT].highest;
}

/* For a figure that both sides have. */
static bool judge_values(struct difference *difference)
{
    const struct series *series = difference->series;
    const struct side *sides = series->sides;
    bool moves = !is_constant(series) || difference->change != 0;
    enum fit fit = moves && !series->noisy ? iterations_fit(series) : FIT_NONE;

    difference->method = METHOD_EXACT;
    if (sides[BASE].hidden && sides[NEXT].hidden)
        difference->note = "without what mappings hide";
    if (units_differ(series))
        conclude(difference, FINDING_UNITS_DIFFER, OUTCOME_UNDECIDED);
    else if (sides[BASE].higher_is_better != sides[NEXT].higher_is_better &&
             difference->change != 0)
        conclude(difference, FINDING_DIRECTIONS_DIFFER, OUTCOME_UNDECIDED);
    else if (sides[BASE].lacks_rows || sides[NEXT].lacks_rows)
        conclude(difference, FINDING_NO_ROWS, OUTCOME_UNDECIDED);
    else if (series->row ? series->row->is_null : sides[NEXT].has_null_row)
        conclude(difference, FINDING_NULL_ROW, OUTCOME_UNDECIDED);
    else if (series->extra == EXTRA_TOTALS && series->noisy && series->benchmark->loses_timing)
        conclude(difference, FINDING_UNTIMED, OUTCOME_UNDECIDED);
    else if (sides[NEXT].hidden && !sides[BASE].hidden && !(difference->change > 0))
        conclude(difference, FINDING_HIDDEN, OUTCOME_UNDECIDED);
    else if (fit == FIT_CERTAIN)
        difference->note = "only the number of iterations differs";
    else if (fit == FIT_POSSIBLE && difference->change * difference->worse > 0)
        conclude(difference, FINDING_ITERATIONS_DIFFER, OUTCOME_UNDECIDED);
    else if (is_constant(series))
        judge_exactly(difference);
    else
        return true;
    return false;
}

bool difference_judge(const struct judge *judge, struct difference *difference)
{
    const struct series *series = difference->series;

    if (!series->sides[BASE].present)
        judge_new(judge, difference);
    else if (series->extra == EXTRA_TOTALS &&
             (series->sides[BASE].lacks_rows || series->sides[NEXT].lacks_rows))
        conclude(difference, FINDING_NO_ROWS, OUTCOME_UNDECIDED);
    else if (series_has_vanished(series) && !judge->options->allow_vanished)
        conclude_worse(difference, FINDING_VANISHED, false);
    else if (series->sides[NEXT].count == 0)
        conclude(difference, FINDING_VANISHED, OUTCOME_PASS);
    else
        return judge_values(difference);
    return false;
}

/* The interval is one of ratios where there are any, and so stays above -100 %. */
static void bound_change(struct judge *judge, struct difference *difference, double *room)
{
    const struct side *base = &difference->series->sides[BASE];
    const struct side *next = &difference->series->sides[NEXT];
    struct values from = {room, base->count};
    struct values to = {room + base->count, next->count};
    long double lowest = fminl(base->lowest, next->lowest);

    for (size_t i = 0; lowest > 0 && i < from.count + to.count; i++)
        room[i] = log(room[i]);

    struct interval shift = rank_test_shift(&judge->ranks, from, to);
    bool known = !isnan(shift.low);

    if (!known) /* with so few samples, the extremes are the best bound */
        shift =
            (struct interval){to.at[0] - from.at[from.count - 1], to.at[to.count - 1] - from.at[0]};

    struct interval change = {expm1(shift.low), expm1(shift.high)};

    if (lowest > 0)
        difference->error = fmax(difference->error, (shift.high - shift.low) / (2 * INTERVAL_Z));
    else
        change =
            (struct interval){fmax(lowest < 0 ? -INFINITY : -1, share(shift.low, base->median)),
                              share(shift.high, base->median)};
    difference->unseen =
        fmax(difference->worse > 0 ? change.high : -change.low, difference->mean.interval.high);
    if (known)
        difference->interval = change;
}

static void bound_mean(struct difference *difference, struct values from, struct values to)
{
    long double base = difference->series->sides[BASE].mean;
    double error;
    double rise = difference->worse * mean_shift(from, to, &error);
    double margin = INTERVAL_Z * error;

    difference->mean = (struct estimate){share(rise, base),
                                         {share(rise - margin, base), share(rise + margin, base)}};
    difference->far_p = far_values_p(from, to, difference->worse);
    difference->error = share(error, base);
}

/* For a finding that the medians do not show. */
static void show_means(struct difference *difference)
{
    const struct estimate *mean = &difference->mean;

    difference->of_means = true;
    difference->change = difference->worse * mean->value;
    difference->interval = mean->interval;
    if (difference->worse < 0)
        difference->interval = (struct interval){-mean->interval.high, -mean->interval.low};
    if (isinf(mean->value))
        difference->interval = (struct interval){NAN, NAN};
}

static void count_worse_samples(struct difference *difference)
{
    const struct side *base = &difference->series->sides[BASE];
    const struct side *next = &difference->series->sides[NEXT];
    long double worst = difference->worse > 0 ? base->highest : base->lowest;

    for (size_t i = 0; i < next->count; i++)
        difference->worse_samples += (next->values[i] - worst) * difference->worse > 0;
}

void difference_test_ranks(struct judge *judge, struct difference *difference)
{
    const struct side *base = &difference->series->sides[BASE];
    const struct side *next = &difference->series->sides[NEXT];
    double *room = memory_zeroed(base->count + next->count, sizeof *room);
    struct values from = {room, base->count};
    struct values to = {room + base->count, next->count};

    for (size_t i = 0; i < base->count + next->count; i++)
        room[i] = (double)(i < base->count ? base->values[i] : next->values[i - base->count]);

    double p_rise = rank_test_p(&judge->ranks, from, to);
    double p_fall = rank_test_p(&judge->ranks, to, from);

    difference->method = METHOD_RANKS;
    difference->p = difference->adjusted_p = difference->worse > 0 ? p_rise : p_fall;
    difference->p_better = difference->adjusted_p_better = difference->worse > 0 ? p_fall : p_rise;
    count_worse_samples(difference);
    bound_mean(difference, from, to);
    bound_change(judge, difference, room);
    free(room);
}

/* A count that changes in fewer than half of the samples leaves its median where it was. */
static double worsening_of(const struct difference *difference)
{
    const struct side *sides = difference->series->sides;

    if (difference->change != 0 || difference->series->noisy)
        return difference->change * difference->worse;
    return share(sides[NEXT].mean - sides[BASE].mean, sides[BASE].mean) * difference->worse;
}

static bool matters(const struct judge *judge, double worsening)
{
    return worsening > 0 && worsening >= judge->options->threshold;
}

/* Beside a plain improvement, the chance of so small a slowdown would always read 1. */
static void show_telling_p(struct difference *difference)
{
    if (is_significant(difference->p_better)) {
        difference->p = difference->p_better;
        difference->adjusted_p = difference->adjusted_p_better;
    }
}

/* Noise comes in bursts, so of a mean the whole interval must be past the threshold. */
static void conclude_on_mean(const struct judge *judge, struct difference *difference, size_t tests)
{
    const struct side *base = &difference->series->sides[BASE];
    double p = difference->far_p / FAR_SHARE;

    if (is_significant(p * (double)tests) && matters(judge, difference->mean.interval.low)) {
        conclude_worse(difference, FINDING_REGRESSED, difference->worse > 0);
        difference->p = p;
        difference->adjusted_p = p * (double)tests;
        show_means(difference);
    } else if (difference->judged.outcome == OUTCOME_PASS && base->lowest == base->highest &&
               (!difference->series->noisy || base->highest == 0) &&
               matters(judge, difference->mean.value)) {
        conclude(difference, FINDING_NOW_AND_THEN, OUTCOME_UNDECIDED);
        show_means(difference);
    }
}

void difference_conclude(const struct judge *judge, struct difference *difference, size_t tests)
{
    const struct series *series = difference->series;
    double worsening = worsening_of(difference);
    bool significant = is_significant(difference->adjusted_p);

    if (significant && matters(judge, worsening)) {
        conclude_worse(difference, FINDING_REGRESSED, difference->worse > 0);
        if (difference->change == 0)
            show_means(difference);
        return;
    }
    if (!significant &&
        !rank_test_can_decide(series->sides[BASE].count, series->sides[NEXT].count, tests))
        conclude(difference, FINDING_TOO_FEW_SAMPLES, OUTCOME_UNDECIDED);
    else if (series->noisy &&
             difference->unseen > 2 * fmax(judge->options->threshold, LEAST_THRESHOLD))
        conclude(difference, FINDING_UNSURE, OUTCOME_PASS);
    else if (significant)
        conclude(difference, FINDING_BELOW_THRESHOLD, OUTCOME_PASS);
    else if (is_significant(difference->adjusted_p_better) && matters(judge, -worsening))
        conclude(difference, FINDING_IMPROVED, OUTCOME_PASS);
    show_telling_p(difference);
    conclude_on_mean(judge, difference, tests);
}

/* Repetitions within one run share its luck, and so count as one. NaN if it has none. */
static double mean_of_run(const struct side *side, size_t run, size_t runs)
{
    size_t first = run * side->sample_count / runs;
    size_t end = (run + 1) * side->sample_count / runs;
    long double sum = 0;
    size_t known = 0;

    for (size_t i = first; i < end; i++) {
        if (!isnan(side->in_order[i])) {
            sum += side->in_order[i];
            known++;
        }
    }
    return (double)(sum / known);
}

/* Looks at the pairs wherever the search did, and after the last. */
static void replay_search(struct sequential *test, const struct side *sides, size_t pairs)
{
    size_t next_look = 1;

    for (size_t i = 0; i < pairs; i++) {
        double from = mean_of_run(&sides[BASE], i, pairs);
        double to = mean_of_run(&sides[NEXT], i, pairs);

        if (isnan(from) || isnan(to))
            continue;
        if (test->count == next_look) {
            sequential_look(test);
            next_look = sequential_next_look(test->count);
        }
        sequential_add(test, from, to);
    }
    sequential_look(test);
}

static void estimate_from_pairs(struct difference *difference, const struct sequential *test)
{
    const struct side *sides = difference->series->sides;
    struct estimate typical = sequential_typical(test);
    struct interval bounds = typical.interval;
    double worse = difference->worse;

    difference->mean = sequential_mean(test);
    if (sides[BASE].lowest > 0 && sides[NEXT].lowest > 0) {
        difference->change = expm1(worse * typical.value);
        difference->interval = (struct interval){expm1(worse > 0 ? bounds.low : -bounds.high),
                                                 expm1(worse > 0 ? bounds.high : -bounds.low)};
        difference->unseen = expm1(bounds.high);
    }
    difference->unseen = fmax(difference->unseen, difference->mean.interval.high);
}

void difference_test_pairs(const struct judge *judge, struct difference *difference, size_t tests)
{
    struct sequential test = {.threshold = judge->options->threshold,
                              .tests = tests,
                              .worse = difference->worse,
                              .is_count = !difference->series->noisy};

    replay_search(&test, difference->series->sides, judge->options->pairs);
    difference->method = METHOD_PAIRS;
    difference->p = test.p;
    difference->adjusted_p = fmin(1, test.p * (double)tests);
    difference->p_better = sequential_p_better(&test);
    difference->adjusted_p_better = fmin(1, difference->p_better * (double)tests);
    count_worse_samples(difference);
    estimate_from_pairs(difference, &test);
    if (test.outcome == OUTCOME_FAIL)
        conclude_worse(difference, FINDING_REGRESSED, difference->worse > 0);
    else if (test.outcome == OUTCOME_UNDECIDED)
        conclude(difference, FINDING_OPEN, OUTCOME_UNDECIDED);
    else if (is_significant(difference->p_better) && matters(judge, -worsening_of(difference)))
        conclude(difference, FINDING_IMPROVED, OUTCOME_PASS);
    else if (is_significant(difference->adjusted_p))
        conclude(difference, FINDING_BELOW_THRESHOLD, OUTCOME_PASS);
    if (test.outcome != OUTCOME_PASS && (test.mean_failed || test.median_passed))
        show_means(difference);
    else
        show_telling_p(difference);
    sequential_release(&test);
}

bool difference_watch(struct judge *judge, struct difference *difference, size_t watched)
{
    const struct series *series = difference->series;
    const struct side *sides = series->sides;
    double worsening = worsening_of(difference);
    bool is_worse = matters(judge, worsening);
    bool is_sum = series->extra & (EXTRA_PRECISIONS | EXTRA_TOTALS);

    if (!sides[BASE].count || !sides[NEXT].count || units_differ(series) || !(is_worse || is_sum))
        return false;
    difference->method = METHOD_EXACT;
    if (!is_constant(series)) {
        difference_test_ranks(judge, difference);
        difference->adjusted_p = fmin(1, difference->p * (double)watched);
        difference->adjusted_p_better = fmin(1, difference->p_better * (double)watched);
        if (rank_test_can_decide(sides[BASE].count, sides[NEXT].count, watched))
            is_worse = is_worse && is_significant(difference->adjusted_p);
        else
            is_worse = is_worse && worsening >= PLAIN_TO_SEE &&
                       difference->worse_samples == sides[NEXT].count;
        show_telling_p(difference);
    }
    conclude(difference, is_worse ? FINDING_WORSE : FINDING_SHOWN, OUTCOME_PASS);
    if (series->extra == EXTRA_TAILS)
        difference->note = "fails with --judge tails";
    else if (series->extra == EXTRA_GAUGES)
        difference->note = "fails with --judge gauges";
    else if (series->extra == EXTRA_TOTALS)
        difference->note = "judged with --totals";
    else
        difference->note = "across precisions";
    return is_worse || is_sum;
}
