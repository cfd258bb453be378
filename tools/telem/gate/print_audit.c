#include "base/json.h"
#include "gate/print.h"
#include "gate/statistics.h"

#define RULING(field) offsetof(struct audited, ruling.field)

static void result_cell(struct cell *cell, const void *row)
{
    static const char *const words[OUTCOME_COUNT] = {"ok", "FAILED", "undecided"};

    verdict_result_cell(cell, row, words[((const struct judged *)row)->outcome]);
}

static void rule_cell(struct cell *cell, const void *value)
{
    for (const char *at = ((const struct ruling *)value)->rule->text; *at;) {
        size_t blank = blank_length(at);

        text_add_char(&cell->text, blank ? ' ' : *at);
        at += blank ? blank : 1;
    }
}

static void rule_json(struct text *out, const void *value)
{
    json_quote(out, ((const struct ruling *)value)->rule->text);
}

/* Adds the figure in full where rounding makes it look like the limit that it breaks. */
static void measured_cell(struct cell *cell, const void *value)
{
    const struct ruling *ruling = value;
    const struct amount *limit = &ruling->rule->limit;
    struct quantity shown = number_shown(ruling->measured, ruling->dimension);
    const char *unit = dimension_unit(ruling->dimension);

    text_add(&cell->text,
             limit->percent ? units_percent((double)ruling->measured).text : shown.text);
    if (ruling->cause == RULING_BROKEN && ruling->measured != limit->value &&
        strcmp(shown.text, number_shown(limit->value, ruling->dimension).text) == 0) {
        text_add(&cell->text, " (");
        number_spell(&cell->text, ruling->measured);
        text_format(&cell->text, "%s%s)", unit ? " " : "", unit ? unit : "");
    }
}

/* The measured value, and the members that say what it is. */
static void measured_json(struct text *out, const void *value)
{
    static const char *const causes[] = {"holds", "broken", "missing", "no_value"};
    static const char *const methods[] = {"every_sample", "median", "mean"};
    static const char *const doubts[] = {
        [DOUBT_SATURATED] = "saturated", [DOUBT_NULL_ROW] = "null_row",
        [DOUBT_HIDDEN] = "hidden",       [DOUBT_INCOMPLETE] = "incomplete",
        [DOUBT_UNLISTED] = "unlisted",   [DOUBT_TWO_LIBRARIES] = "two_libraries",
        [DOUBT_UNSEEN] = "unseen",       [DOUBT_DETACHED] = "detached",
        [DOUBT_NO_ROWS] = "no_rows",     [DOUBT_NO_RANKS] = "no_ranks",
        [DOUBT_SUMMED] = "summed",       [DOUBT_RANK_WITHOUT_VALUE] = "rank_without_value"};
    const struct ruling *ruling = value;

    number_spell(out, ruling->measured);
    json_key(out, "limit");
    number_spell(out, ruling->rule->limit.value);
    json_text(out, "unit", dimension_unit(ruling->dimension));
    json_known(out, "rank", ruling->rank ? ruling->rank->rank : TELEM_UNKNOWN);
    json_text(out, "host", ruling_host(ruling));
    json_text(out, "method", methods[ruling->method]);
    json_text(out, "finding",
              ruling->cause == RULING_IN_DOUBT ? doubts[ruling->doubt] : causes[ruling->cause]);
}

static void line_json(struct text *out, const void *value)
{
    text_add_u64(out, ((const struct ruling *)value)->rule->line);
}

static void line_cell(struct cell *cell, const void *value)
{
    line_json(&cell->text, value);
}

static const struct column columns[] = {
    {"RESULT", COLUMN_LEFT, "verdict", 0, .cell = result_cell, .json = verdict_json},
    BENCHMARK_COLUMN,
    {"RULE", COLUMN_NAME, "rule", RULING(rule), .cell = rule_cell, .json = rule_json},
    {"MEASURED", COLUMN_RIGHT, "measured", RULING(rule),
     "the worst sample's count, or the median or mean time", .cell = measured_cell,
     .json = measured_json},
    {"LINE", COLUMN_RIGHT, "line", RULING(rule), "where BUDGETS has the rule", .cell = line_cell,
     .json = line_json},
    {"NOTE", COLUMN_WORDS, "note", offsetof(struct audited, note.data), .views = VIEW_ROOMY},
    EXPLANATION_COLUMN,
};
const struct columns audit_columns = COLUMNS("Rules", columns);

static void explain(struct verdict *verdict, const struct audited *row)
{
    struct text figure = {0};
    struct cell measured = {0};

    rule_spell_figures(&figure, row->ruling.rule);
    text_add(&measured.text, "is ");
    measured_cell(&measured, &row->ruling);
    verdict_explain(verdict, &row->judged, figure.data, measured.text.data);
    text_free(&figure);
    text_free(&measured.text);
}

void print_audit(struct text *out, const struct audit *audit, const struct verdict_style *how)
{
    struct verdict verdict = {"check",      &audit_columns, "rules",
                              &audit->rows, audit->outcome, keyed_count(&audit->suite->benchmarks)};
    size_t samples = audit->suite->sample_count;

    for (size_t i = 0; i < audit->rows.count; i++)
        if (((const struct judged *)audit->rows.at[i])->explanation.length)
            explain(&verdict, audit->rows.at[i]);
    verdict_tally(&verdict, audit->totals[OUTCOME_FAIL], "failed");
    verdict_tally(&verdict, audit->totals[OUTCOME_UNDECIDED], "undecided");
    text_format(&verdict.summary, "%s%zu ok; %zu %s", verdict.summary.length ? ", " : "",
                audit->totals[OUTCOME_PASS], samples, PLURAL(samples, "sample", "samples"));
    if (verdict.benchmarks > 1)
        text_format(&verdict.summary, " of %zu benchmarks", verdict.benchmarks);
    print_part_of_world(&verdict.summary, "", audit->suite);
    if (audit->outcome == OUTCOME_PASS && audit->fewest_times > 1)
        text_format(&verdict.summary, "; a slowdown in under %s of runs could have gone unseen",
                    units_percent(rarest_seen(audit->fewest_times)).text);
    print_incomplete(&verdict.doubt, NULL, audit->incomplete);
    json_begin(&verdict.members, NULL);
    json_uint(&verdict.members, "samples", samples);
    verdict_print(out, &verdict, how);
}
