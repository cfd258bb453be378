/* The charts of /api/view: a value for each period of the history. */
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "model/dashboard/pace.h"
#include "text/units.h"
#include "web/api.h"

enum { BUSIEST_COUNT = 4 };

/* What the chart of rates draws: some rows one by one, and then so many other kernels as one. */
struct rate_chart {
    const struct row *rows;
    size_t count;
    size_t others;
};

static void add_identity(const struct page_view *view, const struct row *row)
{
    const struct short_name *name = short_names_find(&view->request->site->names, row->key);

    api_key(view->out, "key", row->key);
    json_text(view->out, "name", text_string(&name->in_chart));
}

/* One for each period. free() them. */
static struct point *points_of(const struct board *board, uint64_t key, bool gauge)
{
    struct point *points = memory_zeroed(board->history->count + 1, sizeof(*points));

    pace_trend(board->history, key, gauge, board->pace_ns, points, board->history->count);
    return points;
}

static void add_values(const struct page_view *view, const struct point *points)
{
    json_begin_list(view->out, "values");
    for (size_t i = 0; i < view->board.history->count; i++)
        api_rough(view->out, points[i].value);
    json_end_list(view->out);
}

static void add_rates(const struct page_view *view, const struct rate_chart *chart)
{
    bool gauge = chart->count > 0 && chart->rows[0].figures.metric.kind == TELEM_KIND_GAUGE;
    struct point *others = points_of(&view->board, period_all_kernels, false);
    struct text *out = view->out;

    json_begin(out, "rates");
    json_flag(out, "gauge", gauge);
    json_text(out, "unit", chart->count > 0 ? chart->rows[0].figures.metric.unit : NULL);
    json_begin_list(out, "series");
    for (size_t i = 0; i < chart->count; i++) {
        struct point *points = points_of(&view->board, chart->rows[i].key, gauge);

        json_begin(out, NULL);
        add_identity(view, &chart->rows[i]);
        add_values(view, points);
        json_end(out);
        for (size_t k = 0; k < view->board.history->count; k++)
            others[k].value = fmax(0, others[k].value - points[k].value);
        free(points);
    }
    if (chart->others > 0) {
        json_begin(out, NULL);
        json_uint(out, "others", chart->others);
        add_values(view, others);
        json_end(out);
    }
    json_end_list(out);
    json_end(out);
    free(others);
}

static void add_percentiles(struct text *out, const struct period *period, const struct row *row)
{
    telem_metric then = row->figures.metric;

    period_figures(period, row->key, &then);
    json_begin_list(out, NULL);
    json_known(out, NULL, telem_metric_percentile(&then, 50));
    json_known(out, NULL, telem_metric_percentile(&then, 90));
    json_known(out, NULL, telem_metric_percentile(&then, 99));
    json_end_list(out);
    free((void *)then.buckets);
}

static void add_distribution(struct text *out, const telem_metric *metric)
{
    struct text legend = {0};

    json_begin_list(out, "buckets");
    for (size_t i = 0; i < metric->bucket_count; i++) {
        const telem_bucket *bucket = &metric->buckets[i];
        const uint64_t values[] = {bucket->lowest_ns, bucket->highest_ns, bucket->count};

        json_uints(out, NULL, values, 3);
    }
    json_end_list(out);
    text_format(&legend, "%s %s · p50 %s · p99 %s", units_count(metric->timed_count).text,
                PLURAL(metric->timed_count, "sample", "samples"),
                units_duration(telem_metric_percentile(metric, 50)).text,
                units_duration(telem_metric_percentile(metric, 99)).text);
    api_take_text(out, "legend", &legend);
}

static void add_durations(const struct page_view *view, const struct row *row)
{
    const struct board *board = &view->board;
    telem_metric metric = row->figures.metric;
    struct text *out = view->out;

    json_begin(out, "durations");
    add_identity(view, row);
    json_begin_list(out, "percentiles");
    for (size_t i = 0; i < board->history->count; i++)
        add_percentiles(out, &board->history->periods[i], row);
    json_end_list(out);
    if (board->choice.from_ns)
        period_figures(&board->stretch, row->key, &metric);
    add_distribution(out, &metric);
    if (board->choice.from_ns)
        free((void *)metric.buckets);
    json_end(out);
}

static void add_bounds(struct text *out, const char *key, const struct period *period)
{
    json_begin_list(out, key);
    if (period->end_ns) {
        api_moment(out, NULL, period->start_ns);
        api_moment(out, NULL, period->end_ns);
    }
    json_end_list(out);
}

static void add_moments(struct text *out, const struct board *board)
{
    const struct history *history = board->history;

    json_begin_list(out, "moments");
    if (history->count > 0)
        api_moment(out, NULL, history->periods[0].start_ns);
    for (size_t i = 0; i < history->count; i++)
        api_moment(out, NULL, history->periods[i].end_ns);
    json_end_list(out);
    add_bounds(out, "stretch", &board->stretch);
    add_bounds(out, "before", &board->before);
    json_uint(out, "pace_ms", board->pace_ns / NS_PER_MS);
}

/* The chosen row, or the busiest kernels, or the leader, or the first timer, gauge or counter. */
static struct rate_chart rate_chart_of(const struct page_view *view, const struct row *leader)
{
    static const enum section fallbacks[] = {SECTION_TIMERS, SECTION_GAUGES, SECTION_COUNTERS};
    const struct rows *metrics = view->metrics;
    const struct rows *kernels = &metrics[SECTION_KERNELS];

    if (view->chosen)
        return (struct rate_chart){.rows = view->chosen, .count = 1};
    if (kernels->count > 0) {
        size_t count = kernels->count < BUSIEST_COUNT ? kernels->count : BUSIEST_COUNT;

        return (struct rate_chart){kernels->items, count, kernels->count - count};
    }
    if (leader)
        return (struct rate_chart){.rows = leader, .count = 1};
    for (size_t i = 0; i < sizeof(fallbacks) / sizeof(fallbacks[0]); i++)
        if (metrics[fallbacks[i]].count > 0)
            return (struct rate_chart){.rows = metrics[fallbacks[i]].items, .count = 1};
    return (struct rate_chart){0};
}

/* The rows are chosen by whole lives, so that selecting a stretch changes no chart's subject. */
void api_charts(const struct page_view *view)
{
    const struct row *leader = page_view_row(view, view->board.leader);
    bool has_durations = view->chosen && view->chosen->figures.metric.kind >= TELEM_KIND_TIMER;
    const struct row *timed = has_durations ? view->chosen : leader;
    struct rate_chart rates = rate_chart_of(view, leader);

    add_moments(view->out, &view->board);
    add_rates(view, &rates);
    if (timed)
        add_durations(view, timed);
    if (leader)
        api_key(view->out, "leader", leader->key);
}
