#include "gate/audit.h"

#include <math.h>

#include "gate/explanation.h"

/* Each suggestion looks at every metric. */
enum { MOST_SUGGESTIONS = 20 };

struct auditor {
    struct audit *audit;
    const struct scope *scope; /* of the last rule */
    struct list covered;       /* the samples of each benchmark in that scope */
    size_t missing;
    bool allows_missing;
    char cause[CAUSE_SIZE];
};

static bool any_sample_has(const struct suite *suite, const struct figure *term)
{
    bool has_metric = false;
    bool has_span = false;

    FOR_EACH_BENCHMARK (samples, suite) {
        for (size_t i = 0; i < samples->count; i++) {
            struct reading reading = measure(term, &samples->at[i]);

            has_metric |= !reading.lacks_metric;
            has_span |= !reading.lacks_span;
            if (has_metric && has_span)
                return true;
        }
    }
    return false;
}

static bool is_known_anywhere(const struct suite *suite, const struct rule *rule)
{
    return any_sample_has(suite, &rule->terms[0]) &&
           (rule->term_count == 1 || any_sample_has(suite, &rule->terms[1]));
}

static struct audited *add_row(struct audit *audit, const struct rule *rule, const char *benchmark)
{
    struct audited *row = memory_zeroed(1, sizeof *row);

    row->judged.benchmark = benchmark;
    row->ruling = (struct ruling){.rule = rule, .cause = RULING_MISSING, .measured = NAN};
    row->place = audit->rows.count;
    list_add(&audit->rows, row);
    return row;
}

static void explain_row(struct auditor *auditor, struct audited *row)
{
    const struct ruling *ruling = &row->ruling;

    row->judged.outcome = ruling->outcome;
    ruling_explain(&row->note, ruling);
    if (ruling->cause == RULING_MISSING && auditor->missing++ < MOST_SUGGESTIONS)
        ruling_suggest(&row->note, ruling);
    if (ruling->cause == RULING_BROKEN && ruling->measured >= ruling->rule->limit.value)
        explain_total(&row->judged.explanation, &ruling->rule->terms[0], ruling->witness);
}

static void count_times(struct audit *audit, const struct ruling *ruling)
{
    if (ruling->method == RULING_BY_WORST)
        return;
    if (audit->fewest_times == 0 || ruling->sample_count < audit->fewest_times)
        audit->fewest_times = ruling->sample_count;
}

static void add_flawed(struct audit *audit, const struct rule *rule, const struct samples *samples)
{
    struct audited *row = add_row(audit, rule, samples->benchmark);

    row->ruling.cause = RULING_NO_VALUE;
    row->judged.outcome = OUTCOME_UNDECIDED;
    text_add(&row->note, samples->flaw);
}

static void add_unmatched_scope(struct audit *audit, const struct rule *rule)
{
    struct audited *row = add_row(audit, rule, NULL);

    row->judged.outcome = OUTCOME_FAIL;
    text_format(&row->note, "no benchmark matches [%s]", rule->scope->pattern);
}

/* Whether any sample of the suite knows a rule's names. Finding out looks at them all. */
enum names { NAMES_NOT_LOOKED_UP, NAMES_KNOWN, NAMES_UNKNOWN };

/*
 * Whether a benchmark lists a metric that it does not use depends on those that ran before it. So
 * a name that any sample knows is 0 where it is absent.
 */
static bool judge_benchmark(struct auditor *auditor, struct ruling *ruling, const struct rule *rule,
                            const struct samples *samples, enum names *names)
{
    if (auditor->allows_missing)
        return ruling_make_from_zero(ruling, rule, samples->at, samples->count, auditor->cause);
    if (!ruling_make(ruling, rule, samples->at, samples->count, auditor->cause))
        return false;
    if (ruling->cause != RULING_MISSING || !samples->benchmark)
        return true;
    if (*names == NAMES_NOT_LOOKED_UP)
        *names = is_known_anywhere(auditor->audit->suite, rule) ? NAMES_KNOWN : NAMES_UNKNOWN;
    if (*names == NAMES_UNKNOWN)
        return true;
    return ruling_make_from_zero(ruling, rule, samples->at, samples->count, auditor->cause);
}

static bool add_rule(struct auditor *auditor, const struct rule *rule)
{
    struct audit *audit = auditor->audit;
    size_t rows_before = audit->rows.count;
    enum names names = NAMES_NOT_LOOKED_UP;

    if (auditor->covered.count == 0)
        add_unmatched_scope(audit, rule);
    for (size_t i = 0; i < auditor->covered.count; i++) {
        const struct samples *samples = auditor->covered.at[i];
        bool is_last = i + 1 == auditor->covered.count;
        bool is_last_chance = is_last && audit->rows.count == rows_before;
        struct ruling ruling;

        if (samples->flaw) {
            add_flawed(audit, rule, samples);
            continue;
        }
        if (!judge_benchmark(auditor, &ruling, rule, samples, &names))
            return false;
        /* A mean of nothing, or 0 / 0: the rule is about other benchmarks. */
        if (ruling.cause == RULING_NO_VALUE && ruling.idle && !is_last_chance)
            continue;

        /* A name that no sample knows fails once, for all benchmarks. */
        bool unknown =
            ruling.cause == RULING_MISSING && samples->benchmark && names == NAMES_UNKNOWN;

        if (unknown && !is_last)
            continue;

        bool of_all = unknown && auditor->covered.count > 1;
        struct audited *row = add_row(audit, rule, of_all ? NULL : samples->benchmark);

        row->ruling = ruling;
        count_times(audit, &ruling);
        explain_row(auditor, row);
    }
    return true;
}

static void enter_scope(struct auditor *auditor, const struct scope *scope)
{
    auditor->scope = scope;
    auditor->covered.count = 0;
    FOR_EACH_BENCHMARK (samples, auditor->audit->suite)
        if (scope_covers(scope, samples->benchmark))
            list_add(&auditor->covered, samples);
}

static int worst_first(const void *left, const void *right)
{
    const struct audited *a = *(struct audited *const *)left;
    const struct audited *b = *(struct audited *const *)right;

    if (a->judged.outcome != b->judged.outcome)
        return outcome_worst(a->judged.outcome, b->judged.outcome) == a->judged.outcome ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

bool audit_make(struct audit *audit, const struct budget *budget, const struct suite *suite,
                bool allows_missing, telem_error *error)
{
    struct auditor auditor = {.audit = audit, .allows_missing = allows_missing};
    bool made = true;

    *audit = (struct audit){.suite = suite, .incomplete = suite_incomplete(suite)};
    audit->outcome = audit->incomplete ? OUTCOME_UNDECIDED : OUTCOME_PASS;
    enter_scope(&auditor, NULL);
    for (size_t i = 0; made && i < budget->rule_count; i++) {
        const struct rule *rule = &budget->rules[i];

        if (rule->scope != auditor.scope)
            enter_scope(&auditor, rule->scope);
        made = add_rule(&auditor, rule) ||
               input_error(error, budget->name, rule->line, "%s", auditor.cause);
    }
    free(auditor.covered.at);
    for (size_t i = 0; i < audit->rows.count; i++) {
        struct judged *row = audit->rows.at[i];

        row->routine = row->outcome == OUTCOME_PASS;
        audit->totals[row->outcome]++;
        audit->outcome = outcome_worst(audit->outcome, row->outcome);
    }
    if (keyed_count(&suite->benchmarks) > 1)
        list_sort(&audit->rows, worst_first);
    return made;
}

void audit_release(struct audit *audit)
{
    for (size_t i = 0; i < audit->rows.count; i++) {
        struct audited *row = audit->rows.at[i];

        text_free(&row->note);
        text_free(&row->judged.explanation);
    }
    list_free_all(&audit->rows);
}
