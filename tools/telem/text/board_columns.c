#include "text/board_columns.h"

#include <langinfo.h>
#include <math.h>

#include "base/clock.h"
#include "text/failure.h"
#include "text/metric_columns.h"
#include "text/names.h"
#include "text/rank_set.h"
#include "text/spread.h"
#include "text/units.h"

/* A range of times no wider than this is shown as one time. */
#define SHARP_NS (2 * NS_PER_SECOND)
enum { LEVELS = 8, DEEPEST_INDENT = 8 };

/* Bars rise from zero, or from the lowest value if that is below. Only that has the lowest bar. */
static void show_bars(struct cell *cell, const struct point *points, size_t length)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    const char *const *bars = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks : ascii;
    double heights[HISTORY_RECENT];

    points_heights(heights, points + HISTORY_RECENT - length, length);
    /* The highest bar is left out, so that those of neighbouring rows do not merge. */
    for (size_t i = 0; i < length; i++)
        text_add(&cell->text,
                 isnan(heights[i]) ? " " : bars[(size_t)ceil(heights[i] * (LEVELS - 2))]);
    cell->colour = COLOUR_GREEN;
}

static void show_long_trend(struct cell *cell, const void *trend)
{
    show_bars(cell, trend, HISTORY_RECENT);
}

static void show_trend(struct cell *cell, const void *trend)
{
    show_bars(cell, trend, HISTORY_RECENT / 2);
}

static void show_rounded(struct cell *cell, const void *count)
{
    text_add(&cell->text, units_scaled((double)*(const uint64_t *)count, NULL).text);
}

static void show_launch_age(struct cell *cell, const void *value)
{
    const struct row *row = value;
    uint64_t time_ns = row->launch.time_ns;

    text_add(&cell->text, units_duration(row->now_ns > time_ns ? row->now_ns - time_ns : 0).text);
}

static void show_span(struct cell *cell, const void *value)
{
    const struct row *row = value;
    size_t depth = row->span.depth;

    text_pad(&cell->text, 2 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT));
    text_add(&cell->text, row->title);
}

static void show_thread(struct cell *cell, const void *value)
{
    const struct row *row = value;
    const telem_thread *thread;

    for (size_t i = 0; (thread = telem_snapshot_thread(row->member->life, i)); i++)
        if (thread->name && thread->tid == row->span.tid)
            text_add(&cell->text, thread->name);
}

/* The spans that a process left open must not pass for work in progress. */
static void show_ending(struct cell *cell, const void *state)
{
    if (*(const telem_state *)state != TELEM_STATE_RUNNING)
        cell_state(cell, state);
}

void board_activity(struct text *out, const struct member *member, uint64_t now_ns)
{
    struct activity activity = member_activity(member);
    uint64_t least_ns = activity.latest_ns ? now_ns - activity.latest_ns : 0;
    uint64_t most_ns = now_ns - activity.earliest_ns;
    bool sharp = activity.earliest_ns && most_ns - least_ns <= SHARP_NS;

    if (least_ns < NS_PER_SECOND && (sharp || !activity.earliest_ns))
        text_add(out, sharp ? "now" : "not seen yet");
    else if (least_ns < NS_PER_SECOND)
        text_format(out, "within %s", units_age(most_ns).text);
    else if (sharp || !activity.earliest_ns)
        text_format(out, "%s%s ago", sharp ? "" : "over ", units_age(least_ns).text);
    else
        text_format(out, "%s to %s ago", units_age(least_ns).text, units_age(most_ns).text);
}

/* Nothing in a copy is "now". */
static void show_last_record(struct cell *cell, const struct row *row)
{
    uint64_t last_ns = row->process.last_record_ns;

    if (last_ns <= row->now_ns)
        text_format(&cell->text, "%s before", units_duration(row->now_ns - last_ns).text);
}

static void show_state(struct cell *cell, const void *value)
{
    const struct row *row = value;

    if (row->process.joined.stale) {
        text_add(&cell->text, "stale");
        cell->colour = COLOUR_YELLOW;
    } else if (row->of_copy && row->process.state == TELEM_STATE_RUNNING) {
        text_add(&cell->text, "still ran");
    } else {
        cell_state(cell, &row->state);
    }
}

static void show_activity(struct cell *cell, const void *value)
{
    const struct row *row = value;

    if (row->of_copy) {
        show_last_record(cell, row);
        return;
    }
    board_activity(&cell->text, row->member, row->now_ns);
    cell->colour = member_is_idle(row->member) ? COLOUR_YELLOW : COLOUR_NONE;
}

static void show_inside(struct cell *cell, const void *value)
{
    const struct row *row = value;
    const telem_failure *failure = &row->member->process->failure;

    /* Once one rank has failed, the others raise too. */
    if (row->odd)
        cell->colour = COLOUR_RED;
    else if (failure->exception)
        cell->colour = COLOUR_YELLOW;
    if (failure->exception) {
        failure_spell(&cell->text, failure);
        return;
    }
    position_path(&cell->text, &row->position);
}

/* An exception names its own line. */
static void show_line(struct cell *cell, const void *value)
{
    const struct row *row = value;
    const char *site = position_site(&row->position);

    if (site && !row->member->process->failure.exception)
        text_add(&cell->text, site);
}

static void show_wait(struct cell *cell, const void *value)
{
    const struct position *position = value;

    if (position->depth > 0 && position->elapsed_ns >= NS_PER_SECOND)
        text_add(&cell->text, units_age(position->elapsed_ns).text);
}

static void show_process(struct cell *cell, const void *process)
{
    name_briefly(&cell->text, process);
}

static void show_level(struct cell *cell, const void *level)
{
    text_add(&cell->text, units_scaled(*(const double *)level, NULL).text);
}

static void show_part(struct cell *cell, const void *value)
{
    const struct figures *figures = value;

    name_row(&cell->text, figures->row, figures->by);
}

static void show_amount(struct cell *cell, const void *value)
{
    const telem_metric *metric = value;

    if (metric->kind == TELEM_KIND_COUNTER)
        cell_value(cell, metric);
    else
        text_add(&cell->text, units_count(metric->count).text);
}

static void show_changed_figure(struct cell *cell, const void *value)
{
    const struct change *change = value;

    text_add(&cell->text, change->of_mean ? "mean" : "rate");
}

static void add_changed_value(struct cell *cell, const struct change *change, double value)
{
    text_add(&cell->text, change->of_mean ? units_duration((uint64_t)value).text
                                          : units_rate(value, change->metric->unit).text);
}

static void show_before(struct cell *cell, const void *change)
{
    add_changed_value(cell, change, ((const struct change *)change)->before);
}

static void show_within(struct cell *cell, const void *change)
{
    add_changed_value(cell, change, ((const struct change *)change)->within);
}

static void show_change(struct cell *cell, const void *value)
{
    const struct change *change = value;
    bool rose = change->within > change->before;
    double factor = rose ? change->within / change->before : change->before / change->within;
    const char *way = rose ? "more often" : "less often";

    if (change->of_mean)
        way = rose ? "slower" : "faster";
    if (isfinite(factor))
        text_format(&cell->text, "%.1f× %s", factor, way);
    else if (change->of_mean)
        text_add(&cell->text, way);
    else
        text_add(&cell->text, rose ? "new" : "stopped");
    if (change->of_mean)
        cell->colour = rose ? COLOUR_YELLOW : COLOUR_GREEN;
}

unsigned board_views(const struct board *board)
{
    for (size_t i = 1; i < board->listed_count; i++) {
        const char *first = board->listed[0]->process->host;
        const char *host = board->listed[i]->process->host;

        if (first && host && strcmp(first, host) != 0)
            return BOARD_HOSTS;
    }
    return 0;
}

#define AT(member) offsetof(struct row, member)
#define TITLE                                                                                      \
    {                                                                                              \
        "NAME", COLUMN_NAME, "name", AT(title)                                                     \
    }
enum {
    TERMINAL = BOARD_NARROW | BOARD_WIDE,
    PAGES = BOARD_PAGE | BOARD_KERNEL_PAGE,
    ROOMY = BOARD_WIDE | PAGES
};

static const struct column of_counters[] = {
    TITLE,
    {"    VALUE", COLUMN_RIGHT, .views = TERMINAL, cell_value},
    {"TOTAL", COLUMN_RIGHT, "count", .views = PAGES, cell_value},
    {"      RATE", COLUMN_RIGHT, "rate", .cell = cell_rate},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = BOARD_NARROW, show_trend},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = BOARD_WIDE, show_long_trend},
};

static const struct column of_gauges[] = {
    TITLE,
    {"    VALUE", COLUMN_RIGHT, "count", .cell = cell_value},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = BOARD_NARROW, show_trend},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = BOARD_WIDE, show_long_trend},
};

static const struct column of_timed[] = {
    TITLE,
    {"PRECISION", COLUMN_LEFT, NULL, AT(figures.metric.precision), .views = BOARD_KERNEL_PAGE},
    {"    COUNT", COLUMN_RIGHT, NULL, AT(figures.metric.count), .views = TERMINAL, show_rounded},
    {"COUNT", COLUMN_COUNT, "count", AT(figures.metric.count), .views = BOARD_PAGE},
    {"LAUNCHES", COLUMN_COUNT, "count", AT(figures.metric.count), .views = BOARD_KERNEL_PAGE},
    {"      RATE", COLUMN_RIGHT, "rate", .cell = cell_rate},
    {"   MEAN", COLUMN_DURATION, "mean", AT(figures.mean_ns), .views = ROOMY},
    {"    P50", COLUMN_DURATION, "p50", AT(figures.p50_ns)},
    {"    P99", COLUMN_DURATION, "p99", AT(figures.p99_ns)},
    {"  TOTAL", COLUMN_DURATION, "time", AT(figures.timed_ns)},
    {"OF KERNEL TIME", COLUMN_SHARE, NULL, AT(portion), "its part of all kernels' time",
     .views = BOARD_KERNEL_PAGE},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = BOARD_WIDE, show_trend},
};

static const struct column of_launches[] = {
    TITLE,
    {"      AGO", COLUMN_RIGHT, .cell = show_launch_age},
    {"  DURATION", COLUMN_DURATION, NULL, AT(launch.duration_ns)},
    {"    TID", COLUMN_PID, NULL, AT(launch.tid), .views = BOARD_WIDE},
    {"SHAPE", COLUMN_NAME, NULL, AT(launch), .cell = cell_shape},
    {"TUNING", COLUMN_NAME, NULL, AT(launch), .views = BOARD_WIDE, cell_tuning},
};

static const struct column of_spans[] = {
    {"OPEN SPANS", COLUMN_NAME, .cell = show_span},
    {" OPEN FOR", COLUMN_DURATION, NULL, AT(span.elapsed_ns)},
    {"RANK", COLUMN_NUMBER, NULL, AT(process.rank), .flags = COLUMN_IF_KNOWN},
    {"       PID", COLUMN_PID, NULL, AT(span.pid)},
    {"    TID", COLUMN_PID, NULL, AT(span.tid), .views = BOARD_WIDE},
    {"SITE", COLUMN_NAME, NULL, AT(span.site), "the line of Python that began it"},
    {"THREAD", COLUMN_NAME, .cell = show_thread},
    {"ENDED", COLUMN_LEFT, NULL, AT(process.state), .cell = show_ending},
};

static const struct column of_processes[] = {
    {"RANK", COLUMN_NUMBER, NULL, AT(process.rank), .flags = COLUMN_IF_KNOWN},
    {"    PID", COLUMN_PID, NULL, AT(process.pid)},
    {"PROCESS", COLUMN_NAME, NULL, AT(process.name)},
    {"JOB", COLUMN_NAME, NULL, AT(process.job), .views = BOARD_JOBS | BOARD_PAGE},
    {"HOST", COLUMN_NAME, NULL, AT(process.host), .views = BOARD_HOSTS},
    {"STATE", COLUMN_LEFT, .cell = show_state},
    {"LAST ACTIVITY", COLUMN_LEFT, NULL, 0, "when it last recorded anything",
     .cell = show_activity},
    {"INSIDE", COLUMN_NAME, NULL, 0, "its open spans, or the exception that ended it",
     .cell = show_inside},
    {"LINE", COLUMN_NAME, NULL, 0, "the line of Python that began the innermost", .views = ROOMY,
     show_line},
    {"FOR", COLUMN_RIGHT, NULL, AT(position), "the time in the innermost", .views = ROOMY,
     show_wait},
};

static const struct column of_devices[] = {
    {"DEVICE", COLUMN_NAME, NULL, AT(title)},
    {"PROCESS", COLUMN_NAME, NULL, AT(process), .cell = show_process},
    {"   BUSY", COLUMN_SHARE, NULL, AT(share), "the share of the time in which it had work"},
    {"IN FLIGHT", COLUMN_RIGHT, NULL, AT(in_flight), "launches submitted and not completed",
     .cell = show_level},
    {"HISTORY", COLUMN_LEFT, NULL, AT(trend), .views = TERMINAL, show_trend},
};

static const struct column of_changes[] = {
    TITLE,
    {"FIGURE", COLUMN_LEFT, .cell = show_changed_figure},
    {"BEFORE", COLUMN_RIGHT, .cell = show_before},
    {"IN THE STRETCH", COLUMN_RIGHT, .cell = show_within},
    {"CHANGE", COLUMN_RIGHT, .cell = show_change},
};

static const struct column of_parts[] = {
    {"NAME", COLUMN_NAME, .cell = show_part},
    {"    COUNT", COLUMN_RIGHT, .cell = show_amount},
    {"   MEAN", COLUMN_DURATION, NULL, AT(figures.mean_ns), .flags = COLUMN_IF_KNOWN},
    {"  TOTAL", COLUMN_DURATION, NULL, AT(figures.timed_ns), .flags = COLUMN_IF_KNOWN},
    {" OF ALL", COLUMN_SHARE, NULL, AT(portion)},
};

const struct columns board_columns[SECTION_COUNT] = {
    COLUMNS("COUNTERS", of_counters), COLUMNS("GAUGES", of_gauges),
    COLUMNS("TIMERS", of_timed),      COLUMNS("KERNELS", of_timed),
    COLUMNS("LAUNCHES", of_launches), COLUMNS("OPEN SPANS", of_spans),
    COLUMNS("DEVICES", of_devices),   COLUMNS("MEAN BY RANK", spread_column_list),
    COLUMNS("PROCESS", of_processes), COLUMNS("CHANGES", of_changes),
    COLUMNS("BY SHAPE", of_parts),    COLUMNS("BY SPAN", of_parts),
    COLUMNS("BY LINE", of_parts),
};
