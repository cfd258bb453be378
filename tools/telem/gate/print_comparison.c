#include <math.h>

#include "base/json.h"
#include "gate/explanation.h"
#include "gate/print.h"

#define AT(field) offsetof(struct difference, field)

static const struct {
    const char *key;
    const char *word;
    const char *note;
} findings[] = {
    [FINDING_REGRESSED] = {"regressed", "REGRESSED", ""},
    [FINDING_VANISHED] = {"vanished", "VANISHED", ""},
    [FINDING_NEW] = {"new", "NEW", ""},
    [FINDING_RUN_FAILED] = {"run_failed", "undecided", ""},
    [FINDING_TOO_FEW_SAMPLES] = {"too_few_samples", "undecided", ""},
    [FINDING_OPEN] = {"open", "undecided", ""},
    [FINDING_NOW_AND_THEN] = {"now_and_then", "undecided", ""},
    [FINDING_INCOMPLETE] = {"incomplete", "undecided", "the lower side may have lost some"},
    [FINDING_HIDDEN] = {"hidden", "undecided", "NEW can move more through a mapping"},
    [FINDING_SATURATED] = {"saturated", "undecided", "stuck at its maximum"},
    [FINDING_DIRECTIONS_DIFFER] = {"directions_differ", "undecided", "'better' differs"},
    [FINDING_UNITS_DIFFER] = {"units_differ", "undecided", "the unit differs"},
    [FINDING_ITERATIONS_DIFFER] = {"iterations_differ", "undecided",
                                   "may be work done once; fix the number of iterations"},
    [FINDING_UNTIMED] = {"untimed", "undecided", "more of NEW's launches have no time"},
    [FINDING_NO_ROWS] = {"no_rows", "undecided", "a sample has no rows"},
    [FINDING_NULL_ROW] = {"null_row", "undecided", "not all has a row; raise TELEM_MAX_ROWS"},
    [FINDING_WORSE] = {"worse", "worse", ""},
    [FINDING_SHOWN] = {"shown", "shown", ""},
    [FINDING_UNSURE] = {"unsure", "unsure", ""},
    [FINDING_IMPROVED] = {"improved", "improved", ""},
    [FINDING_BELOW_THRESHOLD] = {"below_threshold", "ok", "below the threshold"},
    [FINDING_UNCHANGED] = {"unchanged", "ok", ""},
};

static bool came_or_went(const struct difference *difference)
{
    return difference->finding == FINDING_NEW || difference->finding == FINDING_VANISHED;
}

static void result_cell(struct cell *cell, const void *row)
{
    const struct difference *difference = row;
    bool allowed = came_or_went(difference) && difference->judged.outcome == OUTCOME_PASS;

    verdict_result_cell(cell, row,
                        allowed ? findings[difference->finding].key
                                : findings[difference->finding].word);
}

static void figure_cell(struct cell *cell, const void *row)
{
    const struct series *series = ((const struct difference *)row)->series;

    text_add(&cell->text, series ? series->spelling.data : "(all)");
}

/* The spelling, and the members that say what the figure is and how it was judged. */
static void figure_json(struct text *out, const void *row)
{
    static const char *const methods[] = {NULL, "exact", "mann_whitney", "sequential"};
    const struct difference *difference = row;
    const struct series *series = difference->series;

    json_quote(out, series ? series->spelling.data : "(all)");
    json_text(out, "name", series ? series->figure.name : NULL);
    json_text(out, "finding", findings[difference->finding].key);
    json_text(out, "method", methods[difference->method]);
    json_text(out, "statistic", difference->of_means ? "mean" : "median");
    json_text(out, "unit", series ? dimension_unit(series->dimension) : NULL);
    json_text(out, "better", difference->worse < 0 ? "higher" : "lower");
}

static long double value_of(const struct difference *difference, size_t side)
{
    const struct series *series = difference->series;

    if (!series)
        return NAN;
    return difference->of_means ? series->sides[side].mean : series->sides[side].median;
}

static void add_value(struct text *out, const struct difference *difference, size_t side)
{
    if (difference->series)
        text_add(out, number_shown(value_of(difference, side), difference->series->dimension).text);
}

static void base_cell(struct cell *cell, const void *row)
{
    add_value(&cell->text, row, BASE);
}

static void next_cell(struct cell *cell, const void *row)
{
    add_value(&cell->text, row, NEXT);
}

static void base_json(struct text *out, const void *row)
{
    number_spell(out, value_of(row, BASE));
}

static void next_json(struct text *out, const void *row)
{
    number_spell(out, value_of(row, NEXT));
}

static void add_share(struct text *out, double share)
{
    if (isinf(share))
        text_add(out, share > 0 ? "+inf" : "-inf");
    else if (fabs(share) < 0.0005) /* or it would round to a signed zero */
        text_add(out, units_percent(0).text);
    else
        text_format(out, "%s%s", share > 0 ? "+" : "", units_percent(share).text);
}

static void change_cell(struct cell *cell, const void *row)
{
    const struct difference *difference = row;

    if (!difference->series)
        return;

    const struct side *sides = difference->series->sides;
    long double rise = sides[NEXT].median - (sides[BASE].present ? sides[BASE].median : 0);

    if (difference->method > METHOD_EXACT)
        add_share(&cell->text, difference->change);
    else if (rise != 0 && !isnan(rise))
        text_format(&cell->text, "%c%s", rise > 0 ? '+' : '-',
                    number_shown(fabsl(rise), difference->series->dimension).text);
}

static void interval_cell(struct cell *cell, const void *row)
{
    const struct difference *difference = row;

    if (!isnan(difference->interval.low)) {
        add_share(&cell->text, difference->interval.low);
        text_add(&cell->text, " to ");
        add_share(&cell->text, difference->interval.high);
    } else if (difference->method == METHOD_EXACT) {
        text_add(&cell->text, "exact");
    }
}

static void p_cell(struct cell *cell, const void *value)
{
    if (!isnan(*(const double *)value))
        text_format(&cell->text, "%.2g", *(const double *)value);
}

static void note_cell(struct cell *cell, const void *row)
{
    const struct difference *difference = row;

    if (difference->note) {
        text_add(&cell->text, difference->note);
        return;
    }

    const struct side *base = &difference->series->sides[BASE];
    const struct side *next = &difference->series->sides[NEXT];
    bool vanished = difference->finding == FINDING_VANISHED && next->present;

    if (vanished && next->present < next->sample_count)
        text_format(&cell->text, "only in %zu of %zu samples", next->present, next->sample_count);
    else if (vanished)
        text_add(&cell->text, "no longer timed");
    else if (difference->finding == FINDING_TOO_FEW_SAMPLES &&
             (base->count < base->sample_count || next->count < next->sample_count))
        text_format(&cell->text, "%zu and %zu samples have it", base->count, next->count);
    else if (difference->of_means && difference->worse_samples)
        text_format(&cell->text, "means; worse in %zu of %zu samples", difference->worse_samples,
                    next->count);
    else if (difference->of_means)
        text_add(&cell->text, "means");
    else if (difference->worse_samples && difference->change == 0 && !difference->series->noisy)
        text_format(&cell->text, "worse in %zu of %zu samples", difference->worse_samples,
                    next->count);
    else
        text_add(&cell->text, findings[difference->finding].note);
}

static void note_json(struct text *out, const void *row)
{
    struct cell cell = {0};

    note_cell(&cell, row);
    json_quote(out, cell.text.length ? cell.text.data : NULL);
    text_free(&cell.text);
}

static const struct column columns[] = {
    {"RESULT", COLUMN_LEFT, "verdict", .cell = result_cell, .json = verdict_json},
    BENCHMARK_COLUMN,
    {"FIGURE", COLUMN_NAME, "figure", .cell = figure_cell, .json = figure_json},
    {"BASE", COLUMN_RIGHT, "base", 0, "the median before, or the mean if NOTE says so",
     .cell = base_cell, .json = base_json},
    {"NEW", COLUMN_RIGHT, "new", 0, "the same after", .cell = next_cell, .json = next_json},
    {"CHANGE", COLUMN_RIGHT, .cell = change_cell},
    {NULL, COLUMN_SHARE, "change", AT(change)},
    {"95 % INTERVAL", COLUMN_RIGHT, NULL, 0, "where the true change lies", .views = VIEW_ROOMY,
     .cell = interval_cell},
    {NULL, COLUMN_SHARE, "change_low", AT(interval.low)},
    {NULL, COLUMN_SHARE, "change_high", AT(interval.high)},
    {NULL, COLUMN_SHARE, "p", AT(p)},
    {"P", COLUMN_SHARE, "adjusted_p", AT(adjusted_p),
     "the chance that noise makes so large a change in any figure", .views = VIEW_ROOMY,
     .cell = p_cell},
    {"NOTE", COLUMN_WORDS, "note", .views = VIEW_ROOMY, .cell = note_cell, .json = note_json},
    EXPLANATION_COLUMN,
};
const struct columns comparison_columns = COLUMNS("Figures", columns);

static void summarise_sampling(struct text *out, const struct comparison *comparison)
{
    size_t pairs = comparison->options->pairs;
    size_t benchmarks = comparison->series.benchmarks.count;
    size_t samples = comparison->suites[NEXT]->sample_count;

    if (benchmarks > 1)
        text_format(out, "%zu benchmarks, ", benchmarks);
    if (pairs)
        text_format(out, "%zu %s of runs", pairs, PLURAL(pairs, "pair", "pairs"));
    else
        text_format(out, "%zu against %zu %s", comparison->suites[BASE]->sample_count, samples,
                    PLURAL(samples, "sample", "samples"));
    if (comparison->tests)
        text_format(out, ", threshold %g %%", comparison->options->threshold * 100);
}

static void summarise_doubt(struct text *out, const struct comparison *comparison)
{
    const struct difference *vaguest = comparison->vaguest;

    if (!vaguest || (comparison->outcome == OUTCOME_FAIL && !comparison->samples_to_settle))
        return;
    if (isinf(vaguest->unseen))
        text_add(out, "; a slowdown of any size could have gone unseen");
    else if (vaguest->unseen >= 0.0005)
        text_format(out, "; a slowdown of up to %s could have gone unseen",
                    units_percent(vaguest->unseen).text);
    if (comparison->samples_to_settle)
        text_format(out,
                    ", and about %s samples a side would settle it (see bench --until-decided)",
                    units_count(comparison->samples_to_settle).text);
}

static void summarise_rarity(struct text *out, const struct comparison *comparison)
{
    if (comparison->outcome == OUTCOME_PASS && !isnan(comparison->unseen_rate))
        text_format(out, "; any change in under %s of runs could have gone unseen",
                    units_percent(comparison->unseen_rate).text);
}

static void summarise(struct verdict *verdict, const struct comparison *comparison)
{
    const size_t *failed = comparison->tally[OUTCOME_FAIL];
    const size_t *passed = comparison->tally[OUTCOME_PASS];
    size_t listed = passed[FINDING_WORSE] + passed[FINDING_UNSURE] + passed[FINDING_IMPROVED];

    verdict_tally(verdict, failed[FINDING_REGRESSED], "regressed");
    verdict_tally(verdict, failed[FINDING_VANISHED], "vanished (see --allow-vanished)");
    verdict_tally(verdict, failed[FINDING_NEW], "new (see --allow-new)");
    verdict_tally(verdict, comparison->totals[OUTCOME_UNDECIDED], "undecided");
    verdict_tally(verdict, passed[FINDING_WORSE], "worse but not judged");
    verdict_tally(verdict, passed[FINDING_UNSURE], "unsure");
    verdict_tally(verdict, passed[FINDING_IMPROVED], "improved");
    verdict_tally(verdict, comparison->totals[OUTCOME_PASS] - listed, "ok");
    text_add(&verdict->summary, verdict->summary.length ? "; " : "no figures; ");
    summarise_sampling(&verdict->summary, comparison);
    print_part_of_world(&verdict->summary, "; BASE is", comparison->suites[BASE]);
    print_part_of_world(&verdict->summary, "; NEW is", comparison->suites[NEXT]);
    summarise_doubt(&verdict->summary, comparison);
    summarise_rarity(&verdict->summary, comparison);
}

static void add_explanations(struct verdict *verdict, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->differences.count; i++) {
        const struct difference *difference = comparison->differences.at[i];
        struct cell change = {0};

        if (!difference->judged.explanation.length)
            continue;
        if (isfinite(difference->change) && fabs(difference->change) >= 0.0005 &&
            !explanation_names_sites(&difference->judged.explanation))
            add_share(&change.text, difference->change);
        else
            change_cell(&change, difference);
        verdict_explain(verdict, &difference->judged, difference->series->spelling.data,
                        text_string(&change.text));
        text_free(&change.text);
    }
}

static void add_mismatches(struct verdict *verdict, const struct keyed *mismatches)
{
    json_begin_list(&verdict->members, "context_differences");
    for (const struct mismatch *each = NULL; (each = keyed_next(mismatches, each));) {
        text_format(&verdict->notes, "The context differs: %s is '%s' in BASE and '%s' in NEW.%c",
                    each->key, each->values[BASE], each->values[NEXT], '\0');
        json_begin(&verdict->members, NULL);
        json_text(&verdict->members, "key", each->key);
        json_text(&verdict->members, "base", each->values[BASE]);
        json_text(&verdict->members, "new", each->values[NEXT]);
        json_end(&verdict->members);
    }
    json_end_list(&verdict->members);
}

static void raise_doubts(struct text *out, const struct comparison *comparison)
{
    if (comparison->judged == 0 && !comparison->totals[OUTCOME_UNDECIDED])
        text_add(out, "Nothing to compare: the samples share no benchmark, or hold no counter, "
                      "timer or kernel, or --filter, --ignore and --counts-only leave none.");
    if (comparison->tally[OUTCOME_UNDECIDED][FINDING_OPEN] && comparison->outcome != OUTCOME_FAIL) {
        text_add(out, "Could not tell: ");
        print_open_figures(out, comparison);
        text_add(out, ". Raise --max-time or --threshold, or leave figures out with --ignore.");
    }
    if (comparison->tally[OUTCOME_UNDECIDED][FINDING_NOW_AND_THEN])
        text_format(out,
                    "%sA count that never varies in BASE is sometimes worse in NEW, too seldom to "
                    "rule out chance. Take more samples, or use bench --until-decided.",
                    out->length ? " " : "");
    if (comparison->tally[OUTCOME_UNDECIDED][FINDING_TOO_FEW_SAMPLES])
        text_format(out,
                    "%sToo few samples: testing %zu %s takes at least %zu samples a side "
                    "(telem bench -n %zu, or your harness's repetitions); or leave %s.",
                    out->length ? " " : "", comparison->tests,
                    PLURAL(comparison->tests, "figure", "figures"), comparison->samples_needed,
                    comparison->samples_needed,
                    comparison->counts_lack_samples ? "figures out with --ignore"
                                                    : "times out with --counts-only");
    print_incomplete(out, "BASE", comparison->incomplete[BASE]);
    print_incomplete(out, "NEW", comparison->incomplete[NEXT]);
}

void print_comparison(struct text *out, const struct comparison *comparison,
                      const struct verdict_style *how)
{
    size_t unsure = comparison->tally[OUTCOME_PASS][FINDING_UNSURE];
    size_t pairs = comparison->options->pairs;
    struct verdict verdict = {"compare",
                              &comparison_columns,
                              "figures",
                              &comparison->differences,
                              comparison->outcome,
                              comparison->series.benchmarks.count,
                              comparison->outcome == OUTCOME_PASS && unsure};
    struct text *members = &verdict.members;

    summarise(&verdict, comparison);
    raise_doubts(&verdict.doubt, comparison);
    add_explanations(&verdict, comparison);
    json_begin(members, NULL);
    json_uint(members, "base_samples", comparison->suites[BASE]->sample_count);
    json_uint(members, "new_samples", comparison->suites[NEXT]->sample_count);
    json_known(members, "pairs", pairs ? pairs : TELEM_UNKNOWN);
    json_uint(members, "samples_needed", comparison->samples_needed);
    json_real(members, "threshold", comparison->options->threshold);
    json_flag(members, "settled", !verdict.unsure && comparison->outcome != OUTCOME_UNDECIDED);
    json_real(members, "unseen_change", comparison->vaguest ? comparison->vaguest->unseen : NAN);
    json_real(members, "unseen_rate", comparison->unseen_rate);
    json_known(members, "samples_to_settle",
               comparison->samples_to_settle ? comparison->samples_to_settle : TELEM_UNKNOWN);
    add_mismatches(&verdict, &comparison->mismatches);
    verdict_print(out, &verdict, how);
}
