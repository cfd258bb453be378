/*
 * Judges one rule: a rule on counts in every sample, one on times for their median and mean.
 *
 *     struct sample sample = sample_of(snapshot);
 *     struct ruling ruling;
 *     if (ruling_make(&ruling, rule, &sample, 1, cause) && ruling.outcome == OUTCOME_FAIL)
 *         ruling_explain(&note, &ruling);
 *     sample_release(&sample);
 */
#ifndef MODEL_RULES_RULING_H
#define MODEL_RULES_RULING_H

#include "model/rules/averages.h"
#include "model/rules/budget.h"
#include "model/rules/measure.h"

/* The values are the exit statuses. */
enum outcome { OUTCOME_PASS, OUTCOME_FAIL, OUTCOME_UNDECIDED, OUTCOME_COUNT };

/* A certain failure outweighs all doubt, and any doubt rules out a pass. */
static inline enum outcome outcome_worst(enum outcome left, enum outcome right)
{
    if (left == OUTCOME_FAIL || right == OUTCOME_PASS)
        return left;
    return right;
}

enum ruling_cause {
    RULING_HOLDS,
    RULING_BROKEN,
    RULING_MISSING,  /* a sample lacks the metric or the span; this fails too */
    RULING_NO_VALUE, /* a gauge that is not finite, a mean of nothing, 0 / 0 */
    RULING_IN_DOUBT,
};

/* Which figure of the samples is reported. */
enum ruling_method {
    RULING_BY_WORST,
    RULING_BY_MEDIAN,
    RULING_BY_MEAN, /* only the mean breaks the rule */
};

/* Borrows from the rule and the samples. */
struct ruling {
    const struct rule *rule;
    enum ruling_cause cause;
    enum doubt doubt;
    enum outcome outcome;
    enum dimension dimension;
    enum ruling_method method;
    long double measured; /* by that method; NaN if there is none */
    size_t affected;      /* the samples to which the cause applies */
    size_t sample_count;
    struct sample *witness; /* the worst sample or rank, or a sample that lacks something */
    struct sample *rank;    /* the one whose value has decided, or NULL */
    struct figure missing;  /* a term, or count(SPAN) for its span */
    bool span_missing;
    const char *unseen_exception; /* as in the worst reading */
    bool absent_is_zero;
    bool idle; /* in no sample was anything of it recorded */
};

/* Fails if the limit's unit does not suit the metric. */
bool ruling_make(struct ruling *ruling, const struct rule *rule, struct sample *samples,
                 size_t count, char cause[CAUSE_SIZE]);

/* The same, where a metric or span that a sample lacks is known to exist, and so is 0. */
bool ruling_make_from_zero(struct ruling *ruling, const struct rule *rule, struct sample *samples,
                           size_t count, char cause[CAUSE_SIZE]);

/* Appends why it came out so, where the measured value does not tell. */
void ruling_explain(struct text *out, const struct ruling *ruling);

/* If one rank's value has decided, appends `lead` and such as "rank 3 on gpu-07". */
void ruling_add_rank(struct text *out, const struct ruling *ruling, const char *lead);

/* The host on which that rank ran last, or NULL. */
const char *ruling_host(const struct ruling *ruling);

/* If a detached span has broken a rule on open(), appends `lead` and where that span is stuck. */
void ruling_add_phase(struct text *out, const struct ruling *ruling, const char *lead);

/* Appends "; did you mean ...?" if something is missing. It takes a look at every metric. */
void ruling_suggest(struct text *out, const struct ruling *ruling);

#endif
