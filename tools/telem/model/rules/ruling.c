#include "model/rules/ruling.h"

#include <math.h>

#include "model/rules/across_ranks.h"

static unsigned order_of(long double value, long double limit)
{
    /* A gauge set to 0.1 holds a double, which must equal a limit of 0.1. */
    if (limit != truncl(limit)) {
        value = (double)value;
        limit = (double)limit;
    }
    if (value == limit)
        return ACCEPT_EQUAL;
    return value < limit ? ACCEPT_LESS : ACCEPT_GREATER;
}

/* A rule holds or is broken only if it is so wherever between its bounds the figure lies. */
static enum ruling_cause judge(const struct rule *rule, const struct reading *reading)
{
    unsigned orders =
        order_of(reading->low, rule->limit.value) | order_of(reading->high, rule->limit.value);

    if (isnan(reading->low))
        return reading->doubt ? RULING_IN_DOUBT : RULING_NO_VALUE;
    if (orders == (ACCEPT_LESS | ACCEPT_GREATER))
        orders |= ACCEPT_EQUAL;
    if (!(orders & rule->accepts))
        return RULING_BROKEN;
    if ((orders & ~rule->accepts) || reading->doubt == DOUBT_DETACHED)
        return RULING_IN_DOUBT;
    return RULING_HOLDS;
}

static struct reading note_missing(struct ruling *ruling, const struct figure *term,
                                   const struct reading *reading, struct sample *sample)
{
    struct reading none = {.value = NAN, .low = NAN, .high = NAN};

    /* What an incomplete sample lacks may only have been lost. */
    if (sample_is_incomplete(sample) && !figure_is_of_run(term)) {
        none.doubt = DOUBT_INCOMPLETE;
        return none;
    }
    ruling->witness = sample;
    ruling->span_missing = !reading->lacks_metric;
    ruling->missing = *term;
    if (ruling->span_missing)
        ruling->missing =
            (struct figure){.kind = FIGURE_COUNT, .of = TELEM_KIND_TIMER, .name = term->span};
    none.lacks_metric = true;
    return none;
}

static struct reading read_rule(struct ruling *ruling, struct sample *sample,
                                const telem_metric *metrics[2])
{
    const struct rule *rule = ruling->rule;
    size_t term_count = rule->term_count == 2 ? 2 : 1;
    struct reading terms[2] = {0};

    for (size_t i = 0; i < term_count; i++) {
        const struct figure *term = &rule->terms[i];

        terms[i] = measure(term, sample);
        if (terms[i].metric)
            metrics[i] = terms[i].metric;
        if (!terms[i].idle)
            ruling->idle = false;

        bool is_absent = terms[i].lacks_metric || terms[i].lacks_span;
        bool may_be_absent = ruling->absent_is_zero && !figure_is_of_run(term);

        if (is_absent && !may_be_absent)
            return note_missing(ruling, term, &terms[i], sample);
    }
    if (rule->divides_in_rank)
        return measure_across_ranks(rule->across[0], rule->terms, terms, 2, sample);
    for (size_t i = 0; i < term_count; i++)
        if (rule->across[i])
            terms[i] = measure_across_ranks(rule->across[i], &rule->terms[i], &terms[i], 1, sample);
    terms[0].lacks_metric = false;
    return term_count == 2 ? reading_divide(terms[0], terms[1]) : terms[0];
}

typedef long double average_of_sorted(const long double *values, size_t count);

/* Sorts and frees `values`. */
static long double take_average(average_of_sorted *average, long double *values, size_t count)
{
    size_t known = sort_known(values, count);
    long double result = average(values, known);

    free(values);
    return result;
}

static struct reading average_reading(const struct ruling *ruling, average_of_sorted *average,
                                      const struct reading *readings)
{
    size_t count = ruling->sample_count;
    long double *values = memory_zeroed(count, sizeof *values);
    long double *lows = memory_zeroed(count, sizeof *lows);
    long double *highs = memory_zeroed(count, sizeof *highs);

    for (size_t i = 0; i < count; i++) {
        values[i] = readings[i].value;
        lows[i] = readings[i].low;
        highs[i] = readings[i].high;
    }
    return (struct reading){.value = take_average(average, values, count),
                            .low = take_average(average, lows, count),
                            .high = take_average(average, highs, count),
                            .doubt = ruling->doubt};
}

/* The median alone would pass a slowdown that comes only now and then. */
static enum ruling_cause judge_averages(struct ruling *ruling, const struct reading *readings)
{
    struct reading median = average_reading(ruling, median_of_sorted, readings);
    struct reading mean = average_reading(ruling, mean_of, readings);
    enum ruling_cause of_median = judge(ruling->rule, &median);
    enum ruling_cause of_mean = judge(ruling->rule, &mean);

    ruling->measured = median.value;
    if (of_mean == RULING_BROKEN && of_median != RULING_BROKEN) {
        ruling->method = RULING_BY_MEAN;
        ruling->measured = mean.value;
        return RULING_BROKEN;
    }
    return of_median == RULING_HOLDS ? of_mean : of_median;
}

/* Greater for a value that lies further on the wrong side. */
static long double badness(const struct rule *rule, long double value)
{
    if (rule->accepts == ACCEPT_EQUAL)
        return fabsl(value - rule->limit.value);
    if (rule->accepts == (ACCEPT_LESS | ACCEPT_GREATER))
        return -fabsl(value - rule->limit.value);
    return rule->accepts & ACCEPT_LESS ? value : -value;
}

static size_t find_worst(const struct rule *rule, const struct reading *readings, size_t count)
{
    size_t worst = 0;

    for (size_t i = 1; i < count; i++) {
        long double so_far = readings[worst].value;

        if (isnan(so_far) || badness(rule, readings[i].value) > badness(rule, so_far))
            worst = i;
    }
    return worst;
}

/* `tally` has the number of samples for each cause. */
static void choose_cause(struct ruling *ruling, const size_t *tally)
{
    static const enum ruling_cause gravest_first[] = {RULING_MISSING, RULING_BROKEN,
                                                      RULING_IN_DOUBT, RULING_NO_VALUE};

    for (size_t i = 0; i < sizeof gravest_first / sizeof *gravest_first; i++) {
        if (tally[gravest_first[i]]) {
            ruling->cause = gravest_first[i];
            ruling->affected = tally[ruling->cause];
            return;
        }
    }
}

static void weigh(struct ruling *ruling, const struct reading *readings, struct sample *samples)
{
    size_t count = ruling->sample_count;
    size_t tally[RULING_IN_DOUBT + 1] = {0};
    size_t worst = find_worst(ruling->rule, readings, count);

    if (count == 0)
        return;
    ruling->measured = readings[worst].value;
    ruling->unseen_exception = readings[worst].unseen_exception;
    ruling->rank = readings[worst].rank;
    if (ruling->rank && across_is_one_rank(ruling->rule->across[0]))
        ruling->witness = ruling->rank;
    if (!ruling->witness)
        ruling->witness = &samples[worst];
    for (size_t i = 0; i < count; i++) {
        if (readings[i].doubt > ruling->doubt)
            ruling->doubt = readings[i].doubt;
        if (readings[i].lacks_metric)
            tally[RULING_MISSING]++;
        else if (ruling->method == RULING_BY_WORST || readings[i].doubt >= DOUBT_NO_ROWS)
            tally[judge(ruling->rule, &readings[i])]++;
    }
    if (ruling->method != RULING_BY_WORST)
        tally[judge_averages(ruling, readings)] = count;
    choose_cause(ruling, tally);
}

static bool make(struct ruling *ruling, struct sample *samples, size_t count,
                 char cause[CAUSE_SIZE])
{
    const struct rule *rule = ruling->rule;
    struct reading *readings = memory_zeroed(count, sizeof *readings);
    const telem_metric *metrics[2] = {NULL, NULL};

    ruling->measured = NAN;
    ruling->sample_count = count;
    ruling->idle = true;
    for (size_t i = 0; i < count; i++)
        readings[i] = read_rule(ruling, &samples[i], metrics);
    if (figure_is_noisy(&rule->terms[0], metrics[0]) ||
        (rule->term_count == 2 && figure_is_noisy(&rule->terms[1], metrics[1])))
        ruling->method = RULING_BY_MEDIAN;
    weigh(ruling, readings, samples);
    free(readings);
    if (ruling->cause == RULING_BROKEN || ruling->cause == RULING_MISSING)
        ruling->outcome = OUTCOME_FAIL;
    else if (ruling->cause != RULING_HOLDS)
        ruling->outcome = OUTCOME_UNDECIDED;
    if (ruling->outcome == OUTCOME_UNDECIDED)
        ruling->rank = NULL;
    return rule_check_units(rule, metrics, &ruling->dimension, cause);
}

bool ruling_make(struct ruling *ruling, const struct rule *rule, struct sample *samples,
                 size_t count, char cause[CAUSE_SIZE])
{
    *ruling = (struct ruling){.rule = rule};
    return make(ruling, samples, count, cause);
}

bool ruling_make_from_zero(struct ruling *ruling, const struct rule *rule, struct sample *samples,
                           size_t count, char cause[CAUSE_SIZE])
{
    *ruling = (struct ruling){.rule = rule, .absent_is_zero = true};
    return make(ruling, samples, count, cause);
}
