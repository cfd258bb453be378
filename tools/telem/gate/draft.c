#include <math.h>

#include "gate/audit.h"
#include "model/torch.h"

#define ROOM_FOR_COUNTS 1.1L
#define ROOM_FOR_NOISE 2.0L

static long double to_two_digits(long double value)
{
    long double step = value >= 100 ? powl(10, floorl(log10l(value)) - 1) : 1;

    return roundl(value / step) * step;
}

/* Reads the figure as a rule would, which for a name without labels sums all that have some. */
static bool draft_rule(struct draft_rule *rule, const struct series *series, long double *values)
{
    const struct samples *samples = series->benchmark->sides[BASE];
    const struct side *side = &series->sides[BASE];

    *rule = (struct draft_rule){.benchmark = series->benchmark->name,
                                .figure = series->figure,
                                .dimension = series->dimension,
                                .noisy = series->noisy,
                                .at_least = side->higher_is_better};
    if (series->metric && torch_only_explains(series->metric))
        return false;
    for (size_t i = 0; i < samples->count; i++)
        values[i] = measure(&series->figure, &samples->at[i]).value;

    size_t count = sort_known(values, samples->count);

    if (count == 0 || side->present < samples->count || side->saturated || samples->flaw)
        return false;

    /* A count by the iteration that is not whole will vary with their number. */
    long double worst = values[rule->at_least ? 0 : count - 1];
    long double parts = worst == truncl(worst) || worst >= 10 ? 1 : 100;
    long double median = median_of_sorted(values, count);
    long double mean = mean_of(values, count);

    if (rule->noisy && rule->at_least)
        rule->limit = to_two_digits(fminl(median, mean) / ROOM_FOR_NOISE);
    else if (rule->noisy)
        rule->limit = to_two_digits(fmaxl(median, mean) * ROOM_FOR_NOISE);
    else if (values[0] == values[count - 1] && worst == truncl(worst))
        rule->limit = values[0];
    else if (rule->at_least)
        rule->limit = floorl(worst / ROOM_FOR_COUNTS * parts) / parts;
    else
        rule->limit = ceill((double)(worst * ROOM_FOR_COUNTS * parts)) / parts;
    return true;
}

struct draft draft_make(struct suite *suite)
{
    struct series_list list = series_collect(suite, NULL, &(struct selection){0});
    long double *values = memory_zeroed(suite->sample_count, sizeof *values);
    struct draft draft = {0};
    struct draft_rule rule;

    for (size_t i = 0; i < list.chosen.count; i++) {
        if (draft_rule(&rule, list.chosen.at[i], values)) {
            struct draft_rule *kept = memory_zeroed(1, sizeof *kept);

            *kept = rule;
            list_add(&draft.rules, kept);
            draft.is_suite |= rule.benchmark != NULL;
            draft.firm_count += !rule.noisy;
        }
    }
    free(values);
    series_release(&list);
    return draft;
}
