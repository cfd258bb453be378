/*
 * A maximum, minimum or median rises with each value that it is taken of. So its bounds are the
 * same statistic of the ranks' bounds, where a rank that is missing may have any value.
 */
#include "model/rules/across_ranks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/rules/averages.h"

struct survey {
    const struct figure *terms;
    const struct reading *whole;
    size_t term_count;
    long double least; /* that a value can be */
    bool a_rank_has[2];
    struct reading *readings; /* of the ranks that have a value, or may have one */
    size_t count;
};

static bool is_gauge(const struct reading *reading)
{
    return reading->metric && reading->metric->kind == TELEM_KIND_GAUGE;
}

/* A value that was lost or is not finite, as opposed to none at all. */
static bool is_unknown(const struct reading *reading)
{
    return isnan(reading->low) && (reading->doubt || !reading->idle);
}

static void add_unknown(struct survey *survey, enum doubt doubt)
{
    survey->readings[survey->count++] =
        (struct reading){.doubt = doubt, .value = NAN, .low = survey->least, .high = INFINITY};
}

static struct reading read_term(struct survey *survey, size_t term, struct sample *rank)
{
    struct reading reading = measure(&survey->terms[term], rank);

    survey->a_rank_has[term] |= reading.metric != NULL;
    if (!reading.metric && is_gauge(&survey->whole[term]))
        return (struct reading){
            .idle = true, .doubt = reading.doubt, .value = NAN, .low = NAN, .high = NAN};
    return reading;
}

static void add_rank(struct survey *survey, struct sample *rank)
{
    struct reading reading = read_term(survey, 0, rank);
    bool unknown = is_unknown(&reading);

    if (survey->term_count == 2) {
        struct reading divisor = read_term(survey, 1, rank);

        unknown |= is_unknown(&divisor);
        reading = reading_divide(reading, divisor);
    }
    reading.rank = rank;
    if (unknown)
        add_unknown(survey, reading.doubt ? reading.doubt : DOUBT_RANK_WITHOUT_VALUE);
    else if (!isnan(reading.low))
        survey->readings[survey->count++] = reading;
}

/* Each dropped process may have been a rank. Once they outnumber the others, more change nothing.
 */
static size_t count_missing(const struct sample *sample)
{
    uint64_t missing = telem_snapshot_summary(sample->snapshot)->dropped_processes;
    uint64_t absent = 0;
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(sample->snapshot, i)); i++)
        if (process->joined.missing_ranks > absent)
            absent = process->joined.missing_ranks;
    return (size_t)fminl((long double)missing + absent, sample->ranks.count + 1);
}

/* Sorts `values`. */
static long double statistic(enum across across, long double *values, size_t count)
{
    size_t known = sort_known(values, count);

    if (known == 0 || across == ACROSS_MEDIAN)
        return median_of_sorted(values, known);
    return values[across == ACROSS_MAX ? known - 1 : 0];
}

/* By what is certain of them first, so that the rank that is named does break the rule. */
static bool is_further_out(enum across across, const struct reading *one,
                           const struct reading *other)
{
    long double sign = across == ACROSS_MAX ? 1 : -1;
    long double bound = across == ACROSS_MAX ? one->low : one->high;
    long double other_bound = across == ACROSS_MAX ? other->low : other->high;

    if (bound != other_bound)
        return sign * bound > sign * other_bound;
    if (one->value != other->value)
        return sign * one->value > sign * other->value;
    return other->rank->is_partial && !one->rank->is_partial;
}

static void name_outermost(struct reading *result, enum across across, const struct survey *survey)
{
    const struct reading *outermost = NULL;

    for (size_t i = 0; i < survey->count; i++) {
        const struct reading *each = &survey->readings[i];

        if (each->rank && (!outermost || is_further_out(across, each, outermost)))
            outermost = each;
    }
    if (outermost) {
        result->rank = outermost->rank;
        result->value = outermost->value;
    }
}

static struct reading combine(enum across across, const struct survey *survey)
{
    size_t count = survey->count;
    long double *values = memory_zeroed(count, sizeof *values);
    long double *lows = memory_zeroed(count, sizeof *lows);
    long double *highs = memory_zeroed(count, sizeof *highs);
    struct reading result = {.unseen_exception = survey->whole[0].unseen_exception};

    for (size_t i = 0; i < count; i++) {
        values[i] = survey->readings[i].value;
        lows[i] = survey->readings[i].low;
        highs[i] = survey->readings[i].high;
        if (survey->readings[i].doubt > result.doubt)
            result.doubt = survey->readings[i].doubt;
    }
    result.value = statistic(across, values, count);
    result.low = statistic(across, lows, count);
    result.high = statistic(across, highs, count);
    if (across_is_one_rank(across))
        name_outermost(&result, across, survey);
    free(values);
    free(lows);
    free(highs);
    return result;
}

static struct reading undecidable(enum doubt doubt)
{
    return (struct reading){.doubt = doubt, .value = NAN, .low = NAN, .high = NAN};
}

static bool only_others_have_it(const struct survey *survey)
{
    for (size_t i = 0; i < survey->term_count; i++)
        if (survey->whole[i].metric && !survey->a_rank_has[i])
            return true;
    return false;
}

struct reading measure_across_ranks(enum across across, const struct figure *terms,
                                    const struct reading *whole, size_t term_count,
                                    struct sample *sample)
{
    if (!sample->ranks.are_known)
        return undecidable(DOUBT_SUMMED);
    if (sample->ranks.count == 0)
        return undecidable(DOUBT_NO_RANKS);

    size_t missing = count_missing(sample);
    bool may_be_negative = is_gauge(&whole[0]) || is_gauge(&whole[term_count - 1]);
    struct survey survey = {
        .terms = terms,
        .whole = whole,
        .term_count = term_count,
        .least = may_be_negative ? -INFINITY : 0,
        .readings = memory_zeroed(sample->ranks.count + missing, sizeof *survey.readings)};

    for (size_t i = 0; i < sample->ranks.count; i++)
        add_rank(&survey, &sample->ranks.at[i]);
    for (size_t i = 0; i < missing; i++)
        add_unknown(&survey, DOUBT_INCOMPLETE);

    struct reading result =
        only_others_have_it(&survey) ? undecidable(DOUBT_NO_RANKS) : combine(across, &survey);

    free(survey.readings);
    return result;
}
