#include "text/metric_columns.h"

#include "base/clock.h"
#include "base/json.h"
#include "model/devices.h"
#include "model/figures.h"
#include "text/names.h"
#include "text/units.h"

static void show_name(struct cell *cell, const void *row)
{
    const struct figures *figures = row;

    if (figures->row) {
        text_add(&cell->text, "  ");
        name_row(&cell->text, figures->row, figures->by);
    } else {
        name_metric(&cell->text, &figures->metric);
    }
}

static void show_labels(struct cell *cell, const void *row)
{
    const telem_metric *metric = row;

    name_labels(&cell->text, metric->labels, metric->label_count);
}

void cell_value(struct cell *cell, const void *row)
{
    const telem_metric *metric = row;

    if (((const struct figures *)row)->saturated) {
        text_add(&cell->text, "saturated");
        cell->colour = COLOUR_YELLOW;
        return;
    }
    text_add(&cell->text, metric->kind == TELEM_KIND_GAUGE
                              ? units_scaled(metric->level, metric->unit).text
                              : units_value(metric->value, metric->unit).text);
    /* A unit that does not scale is the program's own word, and follows the number. */
    if (metric->unit && *metric->unit && !units_scales(metric->unit))
        text_format(&cell->text, " %s", metric->unit);
}

static void write_value(struct text *out, const void *row)
{
    const telem_metric *metric = row;

    if (metric->kind == TELEM_KIND_GAUGE)
        json_real(out, NULL, metric->level);
    else
        json_uint(out, NULL, metric->value);
}

void cell_rate(struct cell *cell, const void *row)
{
    const struct figures *figures = row;
    bool is_counter = figures->metric.kind == TELEM_KIND_COUNTER;

    text_add(&cell->text, units_rate(figures->rate, is_counter ? figures->metric.unit : NULL).text);
}

enum {
    COUNTERS = VIEW_OF(TELEM_KIND_COUNTER),
    GAUGES = VIEW_OF(TELEM_KIND_GAUGE),
    KERNELS = VIEW_OF(TELEM_KIND_KERNEL),
    TIMED = VIEW_OF(TELEM_KIND_TIMER) | KERNELS | VIEW_OF(TELEM_KIND_OP),
};

#define AT(member) offsetof(struct figures, member)

static const struct column of_metrics[] = {
    {"NAME", COLUMN_NAME, .cell = show_name},
    {NULL, COLUMN_LEFT, "kind", AT(kind)},
    {NULL, COLUMN_LEFT, "name", AT(metric.name)},
    {NULL, COLUMN_LEFT, "labels", .cell = show_labels},
    {NULL, COLUMN_LEFT, "precision", AT(metric.precision)},
    {NULL, COLUMN_LEFT, "unit", AT(metric.unit)},
    {"VALUE", COLUMN_RIGHT, "value", 0, "a counter's sum over the window; a gauge's present value",
     .views = COUNTERS | GAUGES, cell_value, write_value},
    {NULL, COLUMN_COUNT, "count", AT(metric.count), .views = TIMED},
    {"COUNT", COLUMN_COUNT, NULL, AT(metric.count), .views = TIMED & ~KERNELS},
    {"LAUNCHES", COLUMN_COUNT, NULL, AT(metric.count), .views = KERNELS},
    {NULL, COLUMN_COUNT, "timed_count", AT(metric.timed_count), .views = TIMED},
    {NULL, COLUMN_DURATION, "total_ns", AT(metric.total_ns), NULL, COLUMN_SUM, TIMED},
    {"RATE", COLUMN_RIGHT, NULL, 0, "the value or the count, for each second of the window",
     .views = COUNTERS | TIMED, cell_rate},
    {"HIT RATE", COLUMN_SHARE, NULL, AT(hit_rate), "for X_hits beside X_misses: hits over both",
     COLUMN_IF_KNOWN},
    {"TOTAL", COLUMN_DURATION, NULL, AT(timed_ns), "the sum of the durations", .views = TIMED},
    {"MEAN", COLUMN_DURATION, NULL, AT(mean_ns), .views = TIMED},
    {"P50", COLUMN_DURATION, "p50_ns", AT(p50_ns), "the median, to within 3.2 %", .views = TIMED},
    {NULL, COLUMN_DURATION, "p90_ns", AT(p90_ns), .views = TIMED},
    {"P99", COLUMN_DURATION, "p99_ns", AT(p99_ns), "only 1 % took longer", .views = TIMED},
    {"UNTIMED", COLUMN_COUNT, NULL, AT(untimed_count), "launches or ops without a duration",
     COLUMN_SUM, TIMED & ~VIEW_OF(TELEM_KIND_TIMER)},
};

const struct columns metric_columns = COLUMNS("Metrics", of_metrics);

void cell_shape(struct cell *cell, const void *value)
{
    const telem_launch_record *launch = value;

    name_values(&cell->text, launch->shape, launch->shape_count);
}

void cell_tuning(struct cell *cell, const void *value)
{
    const telem_launch_record *launch = value;

    name_values(&cell->text, launch->tuning, launch->tuning_count);
}

void cell_state(struct cell *cell, const void *state)
{
    static const enum colour colours[] = {[TELEM_STATE_RUNNING] = COLOUR_GREEN,
                                          [TELEM_STATE_EXITED] = COLOUR_DIM,
                                          [TELEM_STATE_DEAD] = COLOUR_RED};

    text_add(&cell->text, telem_state_name(*(const telem_state *)state));
    cell->colour = colours[*(const telem_state *)state];
}

static void write_state(struct text *out, const void *state)
{
    json_text(out, NULL, telem_state_name(*(const telem_state *)state));
}

static void show_age(struct cell *cell, const void *value)
{
    uint64_t start = *(const uint64_t *)value;
    uint64_t now = clock_read_ns(CLOCK_REALTIME);

    text_format(&cell->text, "%s ago", units_duration(now > start ? now - start : 0).text);
}

static void show_host(struct cell *cell, const void *value)
{
    const telem_process *process = value;

    if (!shown_host(process))
        return;
    text_format(&cell->text, "%s%s", process->host, process->joined.stale ? " (stale)" : "");
    cell->colour = process->joined.stale ? COLOUR_RED : COLOUR_NONE;
}

static void write_host(struct text *out, const void *process)
{
    json_text(out, NULL, ((const telem_process *)process)->host);
}

#define OF(member) offsetof(telem_process, member)

static const struct column of_processes[] = {
    {NULL, COLUMN_LEFT, "id", OF(id)},
    {"PID", COLUMN_PID, NULL, OF(pid)},
    {"RANK", COLUMN_NUMBER, "rank", OF(rank), "from TELEM_RANK, or its launcher's variables",
     COLUMN_IF_KNOWN},
    {"HOST", COLUMN_NAME, "host", 0, "where copies of several are read together", .cell = show_host,
     write_host},
    {"NAME", COLUMN_NAME, "name", OF(name)},
    {NULL, COLUMN_PID, "pid", OF(pid)},
    {"STATE", COLUMN_LEFT, "state", OF(state),
     "running; exited, in order; or dead: it was killed, or called _exit or exec",
     .cell = cell_state, write_state},
    {"JOB", COLUMN_NAME, "job", OF(job), "its TELEM_JOB", .views = PROCESS_JOB},
    {NULL, COLUMN_LEFT, "path", OF(path), "of its segment", .views = PROCESS_SEGMENT},
    {"STARTED", COLUMN_NUMBER, "start_unix_ns", OF(start_unix_ns), "when it made its segment",
     .views = PROCESS_SEGMENT, show_age},
    {"SIZE", COLUMN_BYTES, "used_bytes", OF(used_bytes), "the room that its segment takes",
     .views = PROCESS_SEGMENT},
    {"ID", COLUMN_LEFT, NULL, OF(id), "of its segment; unique, unlike a PID"},
};

const struct columns process_columns = COLUMNS("Processes", of_processes);

void cell_process(struct cell *cell, const void *value)
{
    const telem_process *process = *(const telem_process *const *)value;

    if (!process) {
        text_add(&cell->text, "(all)");
        return;
    }
    if (process->rank != TELEM_UNKNOWN)
        text_format(&cell->text, "rank %llu, ", (unsigned long long)process->rank);
    text_format(&cell->text, "%s %u", process->name, process->pid);
    if (shown_host(process))
        text_format(&cell->text, " on %s", process->host);
}

void process_id_json(struct text *out, const void *value)
{
    json_text(out, NULL, (*(const telem_process *const *)value)->id);
}

#define LOAD(member) offsetof(struct device_load, member)

static const struct column of_devices[] = {
    {PROCESS_COLUMN(struct device_load)},
    {"DEVICE", COLUMN_NAME, "device", LOAD(device)},
    {"BUSY", COLUMN_DURATION, "busy_ns", LOAD(busy_ns),
     "the union of the process's work on all streams"},
    {"OF", COLUMN_DURATION, "window_ns", LOAD(window_ns), "the length of the window"},
    {"SHARE", COLUMN_SHARE, "share", LOAD(share)},
    {"IN FLIGHT", COLUMN_COUNT, "in_flight", LOAD(in_flight),
     "launches that are submitted and not yet complete", COLUMN_IF_KNOWN},
};

const struct columns device_columns = COLUMNS("Devices", of_devices);
