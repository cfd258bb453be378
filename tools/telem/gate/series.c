#include "gate/series.h"

#include <fnmatch.h>
#include <math.h>

#include "gate/rates.h"
#include "gate/spelling.h"
#include "gate/totals.h"
#include "model/rules/hidden.h"

#define TAIL_PERCENT 99

struct collector {
    struct series_list *list;
    const struct selection *selection;
    struct suite *suites[SIDE_COUNT];
    struct benchmark *benchmark;
    struct list found; /* the benchmark's series */
    size_t side;       /* and sample, that is being read */
    size_t index;
};

static bool is_sum(const struct series *series)
{
    return series->extra != EXTRA_GAUGES &&
           (series->figure.kind == FIGURE_VALUE || series->figure.kind == FIGURE_COUNT);
}

/* Gives the table the key of a series. */
static void identify(struct keyed *all, size_t benchmark, const struct series *wanted)
{
    const struct figure *figure = &wanted->figure;
    const telem_row *row = wanted->row;
    const uint8_t kinds[] = {figure->kind, figure->of, wanted->extra, wanted->by,
                             row && row->is_null};

    keyed_number(all, benchmark);
    keyed_bytes(all, kinds, sizeof kinds);
    keyed_text(all, figure->name);
    keyed_text(all, figure->precision);
    keyed_text(all, figure->span);
    for (size_t i = 0; i < figure->label_count; i++) {
        keyed_text(all, figure->labels[i].key);
        keyed_text(all, figure->labels[i].value);
    }
    if (!row)
        return;
    keyed_text(all, NULL);
    for (size_t i = 0; i < row->depth; i++)
        keyed_text(all, row->path[i]);
    for (size_t i = 0; i < row->shape_count; i++) {
        keyed_text(all, row->shape[i].key);
        keyed_number(all, row->shape[i].value);
    }
}

static size_t sample_count(const struct benchmark *benchmark, size_t side)
{
    return benchmark->sides[side] ? benchmark->sides[side]->count : 0;
}

static void start_side(struct side *side, size_t count, long double absent)
{
    side->sample_count = count;
    side->in_order = memory_zeroed(2 * count, sizeof *side->in_order);
    side->values = side->in_order + count;
    for (size_t i = 0; i < count; i++)
        side->in_order[i] = absent;
}

/* `wanted` has the figure, and says which extra or row it is. */
static struct series *find_series(struct collector *collector, const struct series *wanted)
{
    struct keyed *all = &collector->list->all;
    bool added;

    identify(all, collector->list->benchmarks.count, wanted);

    struct series *series = keyed_get(all, sizeof *series, &added);

    if (!added)
        return series;
    *series = *wanted;
    series->benchmark = collector->benchmark;
    series->place = collector->found.count;
    list_add(&collector->found, series);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        start_side(&series->sides[side], sample_count(collector->benchmark, side),
                   is_sum(series) ? 0 : NAN);
    return series;
}

static struct sample *current(const struct collector *collector)
{
    return &collector->benchmark->sides[collector->side]->at[collector->index];
}

static void note(struct collector *collector, const struct series *wanted,
                 const telem_metric *metric, long double value)
{
    struct series *series = find_series(collector, wanted);
    const struct figure *figure = &series->figure;
    struct side *side = &series->sides[collector->side];

    side->in_order[collector->index] = value / sample_divisor(current(collector), figure, metric);
    side->present++;
    if (!side->metric)
        side->metric = metric;
    series->metric = side->metric;
    series->noisy |= figure_is_noisy(figure, metric);
    series->dimension = figure_dimension(figure, metric);
    if (metric) {
        side->higher_is_better |= metric->higher_is_better;
        side->saturated |= metric->saturating && metric->value == UINT64_MAX;
        side->hidden |= hidden_bytes_in(current(collector)->snapshot, metric->name);
        side->used |= figure->kind != FIGURE_VALUE && (wanted->row || metric->count > 0);
    }
}

static void note_metric(struct collector *collector, enum figure_kind kind, enum extra extra,
                        const telem_metric *metric)
{
    struct series wanted = {.figure = figure_of_metric(kind, metric), .extra = extra};

    wanted.figure.percent = TAIL_PERCENT;
    note(collector, &wanted, metric, measure_metric(&wanted.figure, metric));
}

static void note_row(struct collector *collector, const telem_metric *metric, const telem_row *row,
                     telem_by by)
{
    struct series wanted = {.extra = EXTRA_ROWS, .row = row, .by = by};

    if (metric->kind == TELEM_KIND_COUNTER) {
        wanted.figure = figure_of_metric(FIGURE_VALUE, metric);
        note(collector, &wanted, metric, row->value * amount_of_unit(metric->unit).value);
        return;
    }
    wanted.figure = figure_of_metric(FIGURE_COUNT, metric);
    note(collector, &wanted, metric, row->count);
    if (row->timed_count && !row->is_null) {
        wanted.figure.kind = FIGURE_MEAN;
        note(collector, &wanted, metric, (long double)row->total_ns / row->timed_count);
    }
}

static void note_rows(struct collector *collector, const telem_metric *metric, telem_by by)
{
    const telem_rows *rows = &metric->by[by];

    for (size_t i = 0; i < rows->count; i++)
        note_row(collector, metric, &rows->at[i], by);
}

static void read_metric(struct collector *collector, const telem_metric *metric)
{
    unsigned extras = collector->selection->extras;

    if (metric->kind == TELEM_KIND_COUNTER) {
        note_metric(collector, FIGURE_VALUE, 0, metric);
    } else if (metric->kind != TELEM_KIND_GAUGE) {
        note_metric(collector, FIGURE_COUNT, 0, metric);
        note_metric(collector, FIGURE_MEAN, 0, metric);
    } else if (extras & EXTRA_GAUGES) {
        note_metric(collector, FIGURE_VALUE, EXTRA_GAUGES, metric);
    }
    if ((extras & EXTRA_TAILS) && (metric->bucket_count || metric->stated_ns))
        note_metric(collector, FIGURE_PERCENTILE, EXTRA_TAILS, metric);
    if (extras & EXTRA_ROWS) {
        note_rows(collector, metric, TELEM_BY_SHAPE);
        note_rows(collector, metric, TELEM_BY_SPAN);
    }
}

static void read_sample(struct collector *collector, const struct sample *sample)
{
    const telem_metric *metric;

    for (enum figure_kind kind = 0; kind < RUN_FIGURE_COUNT; kind++)
        if (!isnan(sample->run[kind]))
            note(collector, &(struct series){.figure.kind = kind}, NULL, sample->run[kind]);
    for (size_t i = 0; (metric = telem_snapshot_metric(sample->snapshot, i)); i++)
        read_metric(collector, metric);
    if (!(collector->selection->extras & EXTRA_OPS))
        return;
    for (size_t i = 0; (metric = telem_snapshot_op(sample->snapshot, i)); i++)
        read_metric(collector, metric);
}

/* Makes each sample of the benchmark the current one in turn. */
#define FOR_EACH_SAMPLE(collector)                                                                 \
    for ((collector)->side = 0; (collector)->side < SIDE_COUNT; (collector)->side++)               \
        for ((collector)->index = 0;                                                               \
             (collector)->index < sample_count((collector)->benchmark, (collector)->side);         \
             (collector)->index++)

/* A kernel that one side launches in a precision of its own is also followed across them all. */
static void add_precision_totals(struct collector *collector)
{
    for (size_t i = 0, count = collector->found.count; i < count; i++) {
        const struct series *series = collector->found.at[i];
        struct series wanted = {
            .figure = {.kind = FIGURE_TOTAL, .of = series->figure.of, .name = series->figure.name},
            .extra = EXTRA_PRECISIONS};

        if (series->figure.kind != FIGURE_COUNT || series->row || !series->figure.precision ||
            series->sides[BASE].used == series->sides[NEXT].used)
            continue;

        const struct side *known = find_series(collector, &wanted)->sides;

        if (known[BASE].present || known[NEXT].present)
            continue;
        FOR_EACH_SAMPLE (collector) {
            struct reading reading = measure(&wanted.figure, current(collector));

            if (!reading.idle)
                note(collector, &wanted, reading.metric,
                     reading.value * sample_divisor(current(collector), &wanted.figure, NULL));
        }
    }
}

static void note_total(struct collector *collector, const struct figure *figure)
{
    struct series *series =
        find_series(collector, &(struct series){.figure = *figure, .extra = EXTRA_TOTALS});

    series->noisy = figure_is_noisy(figure, NULL);
    series->dimension = figure_dimension(figure, NULL);
    FOR_EACH_SAMPLE (collector) {
        struct reading reading = measure(figure, current(collector));
        struct side *side = &series->sides[collector->side];

        side->in_order[collector->index] = reading.value;
        side->present++;
        side->used = true;
        side->lacks_rows |= reading.doubt == DOUBT_NO_ROWS;
        side->has_null_row |= reading.doubt == DOUBT_NULL_ROW;
    }
}

static void add_totals(struct collector *collector)
{
    struct benchmark *benchmark = collector->benchmark;
    const struct samples *const *sides = benchmark->sides;
    struct kernel_use base = kernel_use_of(sides[BASE], sides[NEXT]);
    struct kernel_use next = kernel_use_of(sides[NEXT], sides[BASE]);
    bool differ = base.launches_others || next.launches_others;
    struct keyed figures = {0};

    benchmark->kernels_replaced = base.launches_others && next.launches_others;
    benchmark->loses_timing = next.untimed > base.untimed;
    if (!collector->selection->totals_only && !(differ && base.launches_any && next.launches_any))
        return;
    totals_add(&figures, sides[BASE]);
    totals_add(&figures, sides[NEXT]);
    for (const struct figure *figure = NULL; (figure = keyed_next(&figures, figure));)
        note_total(collector, figure);
    keyed_free(&figures, NULL);
}

static void find_rate(const struct benchmark *benchmark, struct side *sides)
{
    struct gauge_values base = {benchmark->sides[BASE], sides[BASE].in_order};
    struct gauge_values next = {benchmark->sides[NEXT], sides[NEXT].in_order};

    if (gauge_is_rate(base, next))
        sides[BASE].higher_is_better = sides[NEXT].higher_is_better = true;
}

/* A row is listed only while it is above 0, so a sample has it if it has the metric's rows. */
static void find_rows(struct collector *collector, struct series *series)
{
    series->sides[BASE].present = series->sides[NEXT].present = 0;
    FOR_EACH_SAMPLE (collector) {
        const telem_metric *metric =
            telem_snapshot_lookup(current(collector)->snapshot, series->metric);
        struct side *side = &series->sides[collector->side];

        if (!metric)
            continue;

        const telem_rows *rows = &metric->by[series->by];

        side->present++;
        side->metric = metric;
        side->higher_is_better |= metric->higher_is_better;
        if (!rows->at)
            side->lacks_rows |= metric->value || metric->count;
        else if (rows->count)
            side->has_null_row |= rows->at[rows->count - 1].is_null;
    }
}

static bool is_all_zero(const struct side *side)
{
    for (size_t i = 0; i < side->sample_count; i++)
        if (side->in_order[i] != 0 && !isnan(side->in_order[i]))
            return false;
    return true;
}

static bool any_benchmark_has(const struct suite *suite, const telem_metric *metric)
{
    FOR_EACH_BENCHMARK (samples, suite)
        if (samples->count &&
            telem_snapshot_lookup(samples->at[samples->count - 1].snapshot, metric))
            return true;
    return false;
}

/* Whether a benchmark lists a metric that it does not use depends on those that ran before it. */
static void take_absent_for_zero(const struct collector *collector, struct series *series)
{
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        struct side *side = &series->sides[i];
        const struct side *other = &series->sides[!i];

        if (side->present == side->sample_count)
            continue;
        if (side->present == 0) {
            if (!is_all_zero(other) && !any_benchmark_has(collector->suites[i], series->metric))
                continue;
            side->higher_is_better = other->higher_is_better;
            side->metric = series->metric;
        }
        side->present = side->sample_count;
    }
}

static void summarise(struct side *side)
{
    memcpy(side->values, side->in_order, side->sample_count * sizeof *side->values);
    side->count = side->present ? sort_known(side->values, side->sample_count) : 0;
    side->median = median_of_sorted(side->values, side->count);
    side->lowest = side->count ? side->values[0] : NAN;
    side->highest = side->count ? side->values[side->count - 1] : NAN;
    for (size_t i = 0; i < side->count; i++)
        side->mean += side->values[i];
    side->mean /= side->count;
}

bool name_matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0 || strcmp(patterns[i], name) == 0)
            return true;
    return false;
}

bool series_matches(const struct series *series, const char *const *patterns, size_t count)
{
    const struct figure *figure = &series->figure;

    return name_matches(figure_is_of_run(figure) ? figure_function(figure) : figure->name, patterns,
                        count) ||
           name_matches(series->spelling.data, patterns, count) ||
           name_matches(series->benchmark->name, patterns, count);
}

static bool is_selected(const struct series *series, const struct selection *selection)
{
    if (selection->counts_only && series->noisy)
        return false;
    if (selection->totals_only && series->figure.name && series->figure.of >= TELEM_KIND_KERNEL)
        return false;
    if (series_matches(series, selection->ignores, selection->ignore_count))
        return false;
    return selection->filter_count == 0 ||
           series_matches(series, selection->filters, selection->filter_count);
}

/* A run's figures come first, and a metric's rows after its own figures. */
static int as_in_snapshots(const void *left, const void *right)
{
    const struct series *a = *(struct series *const *)left;
    const struct series *b = *(struct series *const *)right;

    if (!a->metric != !b->metric)
        return a->metric ? 1 : -1;

    int order = a->metric ? telem_metric_compare(a->metric, b->metric) : 0;

    if (order)
        return order;
    if (!a->row != !b->row)
        return a->row ? 1 : -1;
    if (!a->row && a->figure.kind != b->figure.kind)
        return (int)a->figure.kind - (int)b->figure.kind;
    return (a->place > b->place) - (a->place < b->place);
}

static const char *benchmark_name(const struct samples *base, const struct samples *next)
{
    if (next && next->benchmark)
        return next->benchmark;
    return base ? base->benchmark : NULL;
}

static void add_benchmark(struct collector *collector, const struct samples *base,
                          const struct samples *next)
{
    struct benchmark *benchmark = memory_zeroed(1, sizeof *benchmark);
    struct list *chosen = &collector->list->chosen;

    *benchmark = (struct benchmark){
        .name = benchmark_name(base, next),
        .sides = {base, next},
        .incomplete = {base && samples_incomplete(base), next && samples_incomplete(next)},
        .first = chosen->count};
    list_add(&collector->list->benchmarks, benchmark);
    collector->benchmark = benchmark;
    collector->found.count = 0;
    FOR_EACH_SAMPLE (collector)
        read_sample(collector, current(collector));
    if (collector->selection->extras & EXTRA_PRECISIONS)
        add_precision_totals(collector);
    if (base && next)
        add_totals(collector);
    list_sort(&collector->found, as_in_snapshots);
    for (size_t i = 0; i < collector->found.count; i++) {
        struct series *series = collector->found.at[i];

        if (series->row)
            find_rows(collector, series);
        if (benchmark->name && series->metric && series->extra != EXTRA_GAUGES)
            take_absent_for_zero(collector, series);
        if (base && next && series->extra == EXTRA_GAUGES && collector->suites[NEXT]->hides_rates)
            find_rate(benchmark, series->sides);
        spell_figure_or_row(&series->spelling, &series->figure, series->row, series->by);
        summarise(&series->sides[BASE]);
        summarise(&series->sides[NEXT]);
        if (is_selected(series, collector->selection))
            list_add(chosen, series);
    }
    benchmark->count = chosen->count - benchmark->first;
}

/* The suite's samples, if all are of one benchmark. */
static const struct samples *only(const struct suite *suite)
{
    return suite && keyed_count(&suite->benchmarks) == 1 ? keyed_next(&suite->benchmarks, NULL)
                                                         : NULL;
}

static bool has_telling_name(const struct suite *suite)
{
    return only(suite)->benchmark && !suite->named_by_command;
}

struct series_list series_collect(struct suite *base, struct suite *next,
                                  const struct selection *selection)
{
    struct series_list list = {0};
    struct collector collector = {.list = &list, .selection = selection, .suites = {base, next}};

    if (only(base) && only(next) && !(has_telling_name(base) && has_telling_name(next))) {
        add_benchmark(&collector, only(base), only(next));
    } else {
        FOR_EACH_BENCHMARK (samples, base)
            add_benchmark(&collector, samples, next ? suite_find(next, samples->benchmark) : NULL);
        FOR_EACH_BENCHMARK (samples, next ? next : base)
            if (!suite_find(base, samples->benchmark))
                add_benchmark(&collector, NULL, samples);
    }
    free(collector.found.at);
    return list;
}

static void release(void *value)
{
    struct series *series = value;

    free(series->sides[BASE].in_order);
    free(series->sides[NEXT].in_order);
    text_free(&series->spelling);
}

void series_release(struct series_list *list)
{
    keyed_free(&list->all, release);
    list_free_all(&list->benchmarks);
    free(list->chosen.at);
}
