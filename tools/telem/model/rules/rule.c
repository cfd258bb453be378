#include "model/rules/rule.h"

const char *across_name(enum across across)
{
    static const char *const names[ACROSS_COUNT] = {
        [ACROSS_MAX] = "rank_max", [ACROSS_MIN] = "rank_min", [ACROSS_MEDIAN] = "rank_median"};

    return names[across];
}

void rule_spell_figures(struct text *out, const struct rule *rule)
{
    for (size_t i = 0; i < rule->term_count; i++) {
        if (i > 0)
            text_add(out, " / ");
        if (rule->across[i])
            text_format(out, "%s(", across_name(rule->across[i]));
        figure_spell(out, &rule->terms[i]);
        if (rule->across[i] && !rule->divides_in_rank)
            text_add_char(out, ')');
    }
    if (rule->divides_in_rank)
        text_add_char(out, ')');
}

/* A counter without a unit, or not yet seen, may well count bytes. */
static bool may_count_bytes(const struct figure *term, const telem_metric *metric)
{
    return term->kind == FIGURE_VALUE && !(metric && metric->unit && *metric->unit);
}

static bool is_bare_value(const struct rule *rule, const telem_metric *metric, const char *unit)
{
    return rule->term_count == 1 && rule->terms[0].kind == FIGURE_VALUE &&
           (!metric || !metric->unit || strcmp(metric->unit, unit) == 0);
}

enum dimension rule_dimension(const struct rule *rule, const telem_metric *const metrics[2])
{
    if (rule->term_count == 2 && figure_dimension(&rule->terms[1], metrics[1]) != DIMENSION_NUMBER)
        return DIMENSION_NUMBER;
    return figure_dimension(&rule->terms[0], metrics[0]);
}

static bool check_plain_limit(const struct rule *rule, const telem_metric *metric,
                              enum dimension dimension, char cause[CAUSE_SIZE])
{
    const struct amount *limit = &rule->limit;
    bool whole = rule->term_count == 1 && (rule->terms[0].kind != FIGURE_VALUE ||
                                           (metric && metric->kind == TELEM_KIND_COUNTER));

    if (dimension == DIMENSION_TIME && limit->value != 0 && !is_bare_value(rule, metric, "ns"))
        return fail_with(cause, "the limit has no unit; durations take ns, us, ms or s");
    if (dimension == DIMENSION_BYTES && limit->value != 0 && metric &&
        amount_of_unit(metric->unit).value != 1)
        return fail_with(cause, "the limit has no unit, and the metric counts %.20s; give one",
                         metric->unit);
    if (limit->percent && (whole || dimension != DIMENSION_NUMBER))
        return fail_with(cause, "a percentage suits only a ratio or a gauge; give an amount");
    if (limit->looks_grouped && whole)
        return fail_with(cause,
                         "%.3Lf is ambiguous for a count, since a point can group digits or mark "
                         "decimals; write %.0Lf if that is meant",
                         limit->value, limit->value * 1000);
    return true;
}

bool rule_check_units(const struct rule *rule, const telem_metric *const metrics[2],
                      enum dimension *dimension, char cause[CAUSE_SIZE])
{
    static const char *const nouns[] = {"a plain number", "a size", "a duration"};
    enum dimension given = rule->limit.dimension;

    *dimension = rule_dimension(rule, metrics);
    /* Only its metric tells the unit of a counter or gauge. */
    for (size_t i = 0; i < rule->term_count; i++)
        if (rule->terms[i].kind == FIGURE_VALUE && !metrics[i])
            return true;
    if (given == DIMENSION_NUMBER)
        return check_plain_limit(rule, metrics[0], *dimension, cause);
    if (given == DIMENSION_BYTES && *dimension == DIMENSION_NUMBER &&
        may_count_bytes(&rule->terms[0], metrics[0]))
        *dimension = DIMENSION_BYTES;
    if (given == *dimension)
        return true;
    if (rule->term_count == 1 && rule->terms[0].kind == FIGURE_VALUE && metrics[0]->unit)
        return fail_with(
            cause, "the limit is %s, but the metric's unit is '%.60s'; write a limit to match",
            nouns[given], metrics[0]->unit);
    return fail_with(cause, "the limit is %s, but the rule measures %s; change the unit",
                     nouns[given], nouns[*dimension]);
}
