#include "gate/comparison.h"

#include <math.h>

#include "gate/explanation.h"
#include "model/torch.h"

/* Where no count has varied, one is taken for exact once it has repeated so often. */
enum { LEAST_PAIRS = 3 };
/* What happens in one run of eight is among so many pairs 99 times in 100. */
enum { PAIRS_FOR_A_PASS = 35 };
/* That a count which varies stays constant on each side, and so fails as an exact one. */
#define LOOKS_EXACT_RISK 0.002

#define ALWAYS_SHOWN (EXTRA_TAILS | EXTRA_GAUGES | EXTRA_PRECISIONS)

struct work {
    struct comparison *comparison;
    struct judge judge;
    struct list to_test;  /* of differences */
    struct list to_watch; /* of series */
};

static struct difference *add(struct comparison *comparison, struct difference difference)
{
    struct difference *kept = memory_zeroed(1, sizeof *kept);

    *kept = difference;
    kept->place = comparison->differences.count;
    list_add(&comparison->differences, kept);
    return kept;
}

/* Whether the series says nothing, or nothing that the count of the same timer has not said. */
static bool is_moot(const struct series *series, const struct difference *last)
{
    const struct side *base = &series->sides[BASE];
    const struct side *next = &series->sides[NEXT];

    if ((figure_is_of_run(&series->figure) || series->row) && (!base->present || !next->present))
        return true;
    if (series->extra == EXTRA_TOTALS)
        return base->count == 0 && !base->lacks_rows;
    if (series->extra == EXTRA_GAUGES)
        return base->count == 0 && (base->present || next->count == 0);
    if (series->figure.kind <= FIGURE_COUNT)
        return false;
    return base->count == 0 || (next->present && !next->used) ||
           (last && last->series->metric == series->metric && series_has_vanished(last->series));
}

/* Where kernels may come and go, only their totals show that the new ones are worse. */
static bool judges_totals(const struct comparison_options *options,
                          const struct benchmark *benchmark)
{
    if (options->selection.totals_only)
        return true;
    return benchmark->kernels_replaced && options->allow_new && options->allow_vanished;
}

/* Why a figure of the adapter `torch` is only listed, or NULL if it is judged. */
static const char *why_unjudged(const struct series *series)
{
    const struct samples *const *sides = series->benchmark->sides;
    const telem_snapshot *next = sides[NEXT]->at->snapshot;
    const struct figure *figure = &series->figure;
    bool is_own_timer = series->metric && series->sides[BASE].present;

    if (!torch_is_attached(sides[BASE]->at->snapshot) && !is_own_timer &&
        (torch_feeds(next, figure->name) || torch_feeds(next, figure->span)))
        return "BASE ran without the adapter torch";
    return series->metric && torch_only_explains(series->metric) ? "never judged" : NULL;
}

static void add_listed(struct comparison *comparison, const struct series *series, const char *note)
{
    struct difference *difference = add(comparison, difference_of(series));

    difference->finding = series->sides[BASE].present ? FINDING_SHOWN : FINDING_NEW;
    difference->method = METHOD_EXACT;
    difference->note = note;
}

static void add_figures(struct work *work, const struct benchmark *benchmark)
{
    struct comparison *comparison = work->comparison;
    unsigned watched = ALWAYS_SHOWN & ~comparison->options->selection.extras;
    struct difference *last = NULL;

    if (!judges_totals(comparison->options, benchmark))
        watched |= EXTRA_TOTALS;
    for (size_t i = 0; i < benchmark->count; i++) {
        const struct series *series = comparison->series.chosen.at[benchmark->first + i];
        const char *unjudged = why_unjudged(series);

        if (unjudged) {
            if (!series->extra && series->sides[NEXT].highest > 0)
                add_listed(comparison, series, unjudged);
        } else if (series->extra & watched) {
            list_add(&work->to_watch, series);
        } else if (!is_moot(series, last)) {
            last = add(comparison, difference_of(series));
            comparison->judged++;
            if (difference_judge(&work->judge, last))
                list_add(&work->to_test, last);
        }
    }
}

/* Sets each sample of `side` against the first of the other. Two builds differ in some keys. */
static void add_mismatches(struct keyed *mismatches, const struct benchmark *benchmark, size_t side)
{
    static const char *const expected[] = {"command", "commit", "date", "executable", "namesake"};
    const struct samples *samples = benchmark->sides[side];
    const telem_label *label;

    for (size_t i = 0; (label = telem_snapshot_context(benchmark->sides[!side]->at->snapshot, i));
         i++) {
        if (name_matches(label->key, expected, sizeof expected / sizeof *expected))
            continue;
        for (size_t k = 0; k < samples->count; k++) {
            const char *value = sample_context(&samples->at[k], label->key);

            if (!value || strcmp(value, label->value) == 0)
                continue;
            keyed_text(mismatches, label->key);

            struct mismatch *mismatch = keyed_get(mismatches, sizeof *mismatch, NULL);

            mismatch->key = label->key;
            mismatch->values[side] = value;
            mismatch->values[!side] = label->value;
        }
    }
}

/* Neither its name nor any of its figures matches a --filter. */
static bool is_filtered_out(const struct benchmark *benchmark, const struct selection *selection)
{
    if (selection->filter_count == 0 || benchmark->count > 0)
        return false;
    return !name_matches(benchmark->name, selection->filters, selection->filter_count);
}

static void add_benchmark(struct work *work, const struct benchmark *benchmark)
{
    const struct comparison_options *options = work->comparison->options;
    const struct selection *selection = &options->selection;
    const struct samples *base = benchmark->sides[BASE];
    const struct samples *next = benchmark->sides[NEXT];
    struct difference whole = difference_of(NULL);

    whole.judged = (struct judged){.changes_suite = true, .benchmark = benchmark->name};
    if (next && next->flaw)
        whole.note = next->flaw;
    else if (base)
        whole.note = base->flaw;
    if (base && next && !whole.note) {
        add_figures(work, benchmark);
        add_mismatches(&work->comparison->mismatches, benchmark, BASE);
        add_mismatches(&work->comparison->mismatches, benchmark, NEXT);
        return;
    }
    if (name_matches(benchmark->name, selection->ignores, selection->ignore_count))
        return;
    if (!whole.note && is_filtered_out(benchmark, selection))
        return;
    if (!next) {
        whole.finding = FINDING_VANISHED;
        whole.judged.outcome = options->allow_vanished ? OUTCOME_PASS : OUTCOME_FAIL;
        whole.note = "only BASE has this benchmark";
    } else if (whole.note) {
        whole.finding = FINDING_RUN_FAILED;
        whole.judged.outcome = OUTCOME_UNDECIDED;
    } else {
        whole.finding = FINDING_NEW;
        whole.note = "only NEW has this benchmark";
    }
    add(work->comparison, whole);
}

/* Improvements are a family of their own: they never change the outcome, so cost it no power. */
static void test_ranks(struct work *work)
{
    struct list worse = {0};
    struct list better = {0};

    for (size_t i = 0; i < work->to_test.count; i++) {
        struct difference *difference = work->to_test.at[i];

        difference_test_ranks(&work->judge, difference);
        list_add(&worse, &difference->adjusted_p);
        list_add(&better, &difference->adjusted_p_better);
    }
    holm_adjust(&worse);
    holm_adjust(&better);
    free(worse.at);
    free(better.at);
    for (size_t i = 0; i < work->to_test.count; i++)
        difference_conclude(&work->judge, work->to_test.at[i], work->to_test.count);
}

/* A tail that grew with its mean is no news. */
static void add_watched(struct work *work)
{
    struct keyed failed = {0};

    for (size_t i = 0; i < work->to_test.count; i++) {
        const struct difference *difference = work->to_test.at[i];

        if (difference->judged.outcome == OUTCOME_FAIL)
            keyed_intern(&failed, (const void *)&difference->series->metric, sizeof(void *));
    }
    for (size_t i = 0; i < work->to_watch.count; i++) {
        const struct series *series = work->to_watch.at[i];
        struct difference difference = difference_of(series);

        keyed_bytes(&failed, (const void *)&series->metric, sizeof(void *));

        bool mean_failed = keyed_find(&failed) != NULL;

        if (mean_failed && series->extra == EXTRA_TAILS)
            continue;
        if (difference_watch(&work->judge, &difference, work->to_watch.count))
            add(work->comparison, difference);
    }
    keyed_free(&failed, NULL);
}

static double severity(const struct difference *difference)
{
    if (difference->finding == FINDING_UNSURE)
        return difference->unseen;
    return isnan(difference->change) ? INFINITY : difference->change * difference->worse;
}

static int worst_first(const void *left, const void *right)
{
    const struct difference *a = *(struct difference *const *)left;
    const struct difference *b = *(struct difference *const *)right;

    if (a->judged.outcome != b->judged.outcome)
        return outcome_worst(a->judged.outcome, b->judged.outcome) == a->judged.outcome ? -1 : 1;
    if (a->judged.outcome != OUTCOME_FAIL && a->finding != b->finding)
        return (int)a->finding - (int)b->finding;
    if (severity(a) != severity(b))
        return severity(a) > severity(b) ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void weigh_doubt(struct comparison *comparison, const struct difference *difference)
{
    const struct side *sides = difference->series->sides;

    if (difference->series->noisy && !comparison->options->pairs)
        comparison->unseen_rate = fmax(comparison->unseen_rate, rarest_seen(sides[NEXT].count));
    if (!difference->series->noisy || difference->judged.outcome == OUTCOME_FAIL ||
        difference->finding == FINDING_TOO_FEW_SAMPLES || isnan(difference->unseen))
        return;
    if (!comparison->vaguest || difference->unseen > comparison->vaguest->unseen)
        comparison->vaguest = difference;
    if (difference->finding != FINDING_UNSURE || isnan(difference->error))
        return;

    double each = 2 / (1 / (double)sides[BASE].count + 1 / (double)sides[NEXT].count);
    size_t needed =
        samples_to_detect(log1p(2 * fmax(comparison->options->threshold, LEAST_THRESHOLD)),
                          difference->error, each, comparison->tests);

    if (needed > comparison->samples_to_settle)
        comparison->samples_to_settle = needed;
}

static void sum_up(struct comparison *comparison)
{
    list_sort(&comparison->differences, worst_first);
    comparison->samples_needed = rank_test_samples_needed(comparison->tests);
    if (!comparison->judged || comparison->incomplete[BASE] || comparison->incomplete[NEXT])
        comparison->outcome = OUTCOME_UNDECIDED;
    for (size_t i = 0; i < comparison->differences.count; i++) {
        struct difference *difference = comparison->differences.at[i];

        difference->judged.routine = difference->finding >= FINDING_BELOW_THRESHOLD;
        comparison->tally[difference->judged.outcome][difference->finding]++;
        comparison->totals[difference->judged.outcome]++;
        comparison->outcome = outcome_worst(comparison->outcome, difference->judged.outcome);
        comparison->counts_lack_samples |=
            difference->finding == FINDING_TOO_FEW_SAMPLES && !difference->series->noisy;
        if (difference->series && difference->judged.outcome == OUTCOME_FAIL &&
            difference->finding != FINDING_VANISHED)
            explain_change(&difference->judged.explanation, difference->series, difference->worse);
    }
}

struct comparison comparison_make(struct suite *base, struct suite *next,
                                  const struct comparison_options *options)
{
    struct selection selection = options->selection;

    selection.extras |= ALWAYS_SHOWN;

    struct comparison comparison = {.suites = {base, next},
                                    .options = options,
                                    .incomplete = {suite_incomplete(base), suite_incomplete(next)},
                                    .unseen_rate =
                                        options->pairs ? rarest_seen(options->pairs) : NAN,
                                    .series = series_collect(base, next, &selection)};
    struct work work = {
        .comparison = &comparison,
        .judge = {.options = options, .base_is_first_release = base->is_first_release}};

    for (size_t i = 0; i < comparison.series.benchmarks.count; i++)
        add_benchmark(&work, comparison.series.benchmarks.at[i]);
    comparison.tests = work.to_test.count;
    if (!options->pairs)
        test_ranks(&work);
    for (size_t i = 0; i < comparison.tests; i++) {
        if (options->pairs)
            difference_test_pairs(&work.judge, work.to_test.at[i], comparison.tests);
        weigh_doubt(&comparison, work.to_test.at[i]);
    }
    add_watched(&work);
    rank_test_release(&work.judge.ranks);
    free(work.to_test.at);
    free(work.to_watch.at);
    sum_up(&comparison);
    return comparison;
}

/* A count with two equally likely values looks constant in one more pair one time in four. */
static size_t least_pairs(const struct comparison *comparison)
{
    double varying = 0;

    for (size_t i = 0; i < comparison->differences.count; i++) {
        const struct difference *difference = comparison->differences.at[i];

        varying += difference->method == METHOD_PAIRS && !difference->series->noisy;
    }
    return varying ? (size_t)ceil(log2(varying / LOOKS_EXACT_RISK) / 2) : LEAST_PAIRS;
}

bool comparison_wants_more(const struct comparison *comparison)
{
    size_t open = comparison->tally[OUTCOME_UNDECIDED][FINDING_OPEN];

    if (comparison->options->pairs < least_pairs(comparison))
        return true;
    /* More pairs cure neither. */
    if (comparison->outcome == OUTCOME_FAIL || comparison->incomplete[BASE] ||
        comparison->incomplete[NEXT])
        return false;
    if (comparison->outcome == OUTCOME_PASS)
        return comparison->options->pairs < PAIRS_FOR_A_PASS;
    return open > 0;
}

void comparison_release(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->differences.count; i++)
        text_free(&((struct judged *)comparison->differences.at[i])->explanation);
    series_release(&comparison->series);
    list_free_all(&comparison->differences);
    keyed_free(&comparison->mismatches, NULL);
}
