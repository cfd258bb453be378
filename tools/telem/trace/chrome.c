/* The Chrome trace event format, one event a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/record.h"
#include "text/hosts.h"
#include "text/incomplete.h"
#include "text/names.h"
#include "trace/chrome.h"
#include "trace/requests.h"

/* Held until the batch ends: the device's clock orders them, and the cursor knows the host's. */
struct interval {
    struct track *track;
    const char *backend;
    uint64_t start_ns;
    uint64_t duration_ns;
};

struct chrome {
    struct text *out;
    uint64_t origin_ns;
    uint64_t event_count;
    struct text name; /* of the event being written, if it is made up */
    struct tracks tracks;
    struct keyed detached; /* of this batch: struct drawn_span */
    struct keyed backends;
    struct interval *intervals;
    size_t interval_count;
    size_t interval_capacity;
};

struct event {
    struct track *track;
    const char *name;
    const char *category;
    uint64_t time_ns;
    uint64_t duration_ns; /* TELEM_UNKNOWN: an instant */
    uint64_t parent;
};

static void *begin(struct text *out, uint64_t origin_ns)
{
    struct chrome *chrome = memory_zeroed(1, sizeof *chrome);

    chrome->out = out;
    chrome->origin_ns = origin_ns;
    json_begin(out, NULL);
    json_text(out, "displayTimeUnit", "ns");
    json_begin_list(out, "traceEvents");
    return chrome;
}

static void start_event(struct chrome *chrome, const char *name, const char *category, uint32_t pid,
                        uint32_t tid)
{
    struct text *out = chrome->out;

    /* Not left to the writer: the text may just have been drained. */
    text_add(out, chrome->event_count++ ? ",\n{" : "\n{");
    json_text(out, "name", name);
    json_text(out, "cat", category);
    json_uint(out, "pid", pid);
    json_uint(out, "tid", tid);
}

/* Ends an event that has one argument. */
static void end_with_text(struct text *out, const char *key, const char *text)
{
    json_labels(out, "args", &(telem_label){key, text}, 1);
    json_end(out);
}

static void end_with_number(struct text *out, const char *key, uint64_t number)
{
    json_fields(out, "args", &(telem_field){.key = key, .as.uint = number}, 1);
    json_end(out);
}

static void write_metadata(struct chrome *chrome, const char *what, uint32_t pid, uint32_t tid,
                           const char *name)
{
    start_event(chrome, what, "__metadata", pid, tid);
    json_text(chrome->out, "ph", "M");
    json_uint(chrome->out, "ts", 0);
    end_with_text(chrome->out, "name", name);
}

static void write_process(void *state, const telem_process *process)
{
    struct chrome *chrome = state;
    uint32_t pid = tracks_pid(&chrome->tracks, process);

    text_clear(&chrome->name);
    if (process->rank != TELEM_UNKNOWN) {
        start_event(chrome, "process_sort_index", "__metadata", pid, pid);
        json_text(chrome->out, "ph", "M");
        json_uint(chrome->out, "ts", 0);
        end_with_number(chrome->out, "sort_index", process->rank);
        text_format(&chrome->name, "rank %" PRIu64 ": ", process->rank);
    }
    text_add(&chrome->name, process->name ? process->name : "process");
    if (shown_host(process))
        text_format(&chrome->name, " on %s", process->host);
    write_metadata(chrome, "process_name", pid, pid, chrome->name.data);
}

static void name_track_row(struct chrome *chrome, const struct track *track, struct track_row *row)
{
    size_t index = (size_t)(row - track->rows);
    struct text name = {0};

    text_format(&name, index ? "%s (overlap %zu)" : "%s", track->name.data, index);
    write_metadata(chrome, "thread_name", track->pid, row->tid, name.data);
    text_free(&name);
    row->named = true;
}

static void add_microseconds(struct text *out, uint64_t ns)
{
    unsigned fraction = (unsigned)(ns % 1000);
    const char decimals[] = {'.', (char)('0' + fraction / 100), (char)('0' + fraction / 10 % 10),
                             (char)('0' + fraction % 10)};

    text_add_u64(out, ns / 1000);
    text_add_bytes(out, decimals, sizeof decimals);
}

/* Viewers read times as doubles, which after a year of uptime would no longer hold nanoseconds. */
static void write_time(struct text *out, uint64_t time_ns, uint64_t origin_ns)
{
    json_key(out, "ts");
    if (time_ns < origin_ns)
        text_add(out, "-");
    add_microseconds(out, time_ns < origin_ns ? origin_ns - time_ns : time_ns - origin_ns);
}

static struct extent extent_of(const struct event *event, uint64_t origin_ns)
{
    double start = event->time_ns < origin_ns ? -(double)(origin_ns - event->time_ns) / 1000
                                              : (double)(event->time_ns - origin_ns) / 1000;

    return (struct extent){start, start + (double)event->duration_ns / 1000, event->parent};
}

static uint64_t origin_of(const struct chrome *chrome, const struct track *track)
{
    return track->clock ? track->clock->origin_ns : chrome->origin_ns;
}

/* The end of an asynchronous pair, which may overlap anything; the caller writes its begin. */
static void write_async_end(struct chrome *chrome, const struct event *event, uint64_t id)
{
    start_event(chrome, event->name, event->category, event->track->pid, event->track->rows->tid);
    write_time(chrome->out, add_saturating(event->time_ns, event->duration_ns),
               origin_of(chrome, event->track));
    json_text(chrome->out, "ph", "e");
    json_uint(chrome->out, "id", id);
    json_end(chrome->out);
}

/* The first row of the event's track that can show it, or else an id of its own. */
static struct drawn_span find_place(struct chrome *chrome, const struct event *event)
{
    struct track *track = event->track;
    struct drawn_span place = {.track = track, .async_category = event->category};

    if (event->duration_ns == TELEM_UNKNOWN)
        return place;

    struct track_row *row =
        tracks_place(&chrome->tracks, track, extent_of(event, origin_of(chrome, track)));
    if (row)
        place.row = (size_t)(row - track->rows);
    else
        place.async_id = chrome->event_count + 1;
    return place;
}

/* All but the arguments and the closing brace. */
static void open_event_at(struct chrome *chrome, struct event event, const struct drawn_span *place)
{
    struct text *out = chrome->out;
    struct track_row *row = &place->track->rows[place->row];

    event.track = place->track;
    if (!event.name)
        event.name = event.category;
    if (!row->named)
        name_track_row(chrome, event.track, row);
    if (place->async_id) {
        /* Viewers put together the pairs that have one id and one category. */
        event.category = place->async_category;
        write_async_end(chrome, &event, place->async_id);
    }
    start_event(chrome, event.name, event.category, event.track->pid, row->tid);
    write_time(out, event.time_ns, origin_of(chrome, event.track));
    if (event.duration_ns == TELEM_UNKNOWN) {
        json_raw(out, "ph", "\"i\"");
        json_raw(out, "s", "\"t\"");
    } else if (place->async_id) {
        json_raw(out, "ph", "\"b\"");
        json_uint(out, "id", place->async_id);
    } else {
        json_raw(out, "ph", "\"X\"");
        json_key(out, "dur");
        add_microseconds(out, event.duration_ns);
    }
}

static void open_event(struct chrome *chrome, struct event event)
{
    struct drawn_span place = find_place(chrome, &event);

    open_event_at(chrome, event, &place);
}

static void write_arrow_end(struct chrome *chrome, const struct drawn_span *span, const char *phase,
                            uint64_t id)
{
    start_event(chrome, "child", "child", span->track->pid, span->track->rows[span->row].tid);
    write_time(chrome->out, span->time_ns, chrome->origin_ns);
    json_text(chrome->out, "ph", phase);
    json_text(chrome->out, "bp", "e");
    json_uint(chrome->out, "id", id);
    json_end(chrome->out);
}

static void write_arrow(struct chrome *chrome, const struct drawn_span *parent,
                        const struct drawn_span *child)
{
    uint64_t id = chrome->event_count + 1;

    if (parent->async_id || child->async_id)
        return;
    write_arrow_end(chrome, parent, "s", id);
    write_arrow_end(chrome, child, "f", id);
}

/* A detached span's children go below it, or else at the end of an arrow from it. */
static void open_span(struct chrome *chrome, const telem_record *span, struct event event)
{
    struct drawn_span *parent = requests_parent(&chrome->detached, span);
    struct extent extent = extent_of(&event, chrome->origin_ns);
    bool is_below = parent && span->detached && requests_nest(parent, extent);
    struct drawn_span place = is_below ? *parent : find_place(chrome, &event);

    place.time_ns = span->time_ns;
    place.free_from = extent.start;
    place.end = extent.end;
    if (parent && !is_below)
        write_arrow(chrome, parent, &place);
    if (span->detached)
        requests_note(&chrome->detached, span, place);
    open_event_at(chrome, event, &place);
}

static void open_record(struct chrome *chrome, const telem_record *record, const char *name,
                        const char *category)
{
    struct event event = {tracks_find(&chrome->tracks, record),
                          name,
                          category,
                          record->time_ns,
                          record->duration_ns,
                          record->parent};

    if (record_is_span(record) && record->id && record->duration_ns != TELEM_UNKNOWN)
        open_span(chrome, record, event);
    else
        open_event(chrome, event);
}

static void write_value_object(struct text *out, const char *key, const telem_value *values,
                               size_t count)
{
    json_begin(out, key);
    for (size_t i = 0; i < count; i++)
        json_uint(out, values[i].key ? values[i].key : "", values[i].value);
    json_end(out);
}

/* A span has no id among them: speedscope would then tell every span from every other. */
static void write_arguments(struct text *out, const telem_record *record)
{
    const telem_launch_record *launch = record->launch;
    const telem_submission *submission = record->submission;

    if (record->type == TELEM_RECORD_LAUNCH) {
        json_begin(out, "args");
        if (record->label_count)
            json_labels(out, "labels", record->labels, record->label_count);
        json_text(out, "precision", launch->precision);
        write_value_object(out, "shape", launch->shape, launch->shape_count);
        write_value_object(out, "tuning", launch->tuning, launch->tuning_count);
        json_end(out);
    } else if (record->type == TELEM_RECORD_SUBMISSION) {
        json_begin(out, "args");
        json_labels(out, "labels", submission->labels, submission->label_count);
        json_ranges(out, "ranges", submission->ranges, submission->range_count);
        json_end(out);
    } else if (record->type != TELEM_RECORD_SPAN && record->type != TELEM_RECORD_MARK) {
        json_fields(out, "args", record->fields, record->field_count);
    } else if (record->label_count) {
        json_labels(out, "args", record->labels, record->label_count);
    }
}

static const char *join_name(struct chrome *chrome, const char *first, const char *second)
{
    text_clear(&chrome->name);
    text_format(&chrome->name, "%s %s", first, second);
    return text_string(&chrome->name);
}

/* One point of the counter "DEVICE what", if the record has the field `key`. */
static void write_counter(struct chrome *chrome, const telem_record *record, const char *what,
                          const char *key)
{
    const char *device = record_text(record, "device");
    uint64_t bytes = record_uint(record, key);

    if (bytes == TELEM_UNKNOWN || !what)
        return;

    const char *name = join_name(chrome, device ? device : "device", what);
    uint32_t pid = tracks_pid(&chrome->tracks, record->process);
    start_event(chrome, name, "memory", pid, pid);
    write_time(chrome->out, record->time_ns, chrome->origin_ns);
    json_text(chrome->out, "ph", "C");
    end_with_number(chrome->out, "bytes", bytes);
}

static void write_memory_counters(struct chrome *chrome, const telem_record *record)
{
    if (record->type == TELEM_RECORD_DEVICE_MEMORY) {
        write_counter(chrome, record, "used", "used_bytes");
        write_counter(chrome, record, "free", "free_bytes");
        write_counter(chrome, record, "reserved", "reserved_bytes");
        write_counter(chrome, record, "capacity", "capacity_bytes");
    } else if (record_flag(record, "counted")) {
        write_counter(chrome, record, "live", "device_live_bytes");
        write_counter(chrome, record, record_text(record, "category"), "live_bytes");
    }
}

static void hold_interval(struct chrome *chrome, const telem_record *record)
{
    uint64_t start_ns = record_uint(record, "device_start_ns");

    if (start_ns == TELEM_UNKNOWN)
        return;
    chrome->intervals = memory_reserve(chrome->intervals, &chrome->interval_capacity,
                                       chrome->interval_count + 1, sizeof *chrome->intervals);
    chrome->intervals[chrome->interval_count++] =
        (struct interval){tracks_find(&chrome->tracks, record),
                          keyed_intern_text(&chrome->backends, record_text(record, "backend")),
                          start_ns, record_uint(record, "device_duration_ns")};
}

static void write_record(void *state, const telem_record *record)
{
    struct chrome *chrome = state;
    telem_record_type type = record->type;

    if (type == TELEM_RECORD_DEVICE_MEMORY || type == TELEM_RECORD_ALLOC ||
        type == TELEM_RECORD_FREE)
        write_memory_counters(chrome, record);
    if (type == TELEM_RECORD_DEVICE_INTERVAL) {
        hold_interval(chrome, record);
    } else if (type == TELEM_RECORD_GAP) {
        open_record(chrome, record, record->lost_launches ? "launches lost" : "records lost",
                    "gap");
        end_with_number(chrome->out, "lost", record->lost);
    } else if (type != TELEM_RECORD_DEVICE_MEMORY) {
        const char *name = type == TELEM_RECORD_SUBMISSION ? NULL : record->name;
        const char *category =
            type == TELEM_RECORD_SPAN ? span_kind_name(record->kind) : record_type_name(type);

        open_record(chrome, record, name, category);
        write_arguments(chrome->out, record);
        json_end(chrome->out);
    }
}

static int by_start(const void *opaque_left, const void *opaque_right)
{
    const struct interval *left = opaque_left;
    const struct interval *right = opaque_right;

    return compare_numbers(left->start_ns, right->start_ns);
}

static void write_interval(struct chrome *chrome, const struct interval *interval)
{
    struct device_clock *clock = interval->track->clock;

    if (!clock->named) {
        write_metadata(chrome, "process_name", clock->pid, clock->pid, clock->name.data);
        clock->origin_ns = interval->start_ns;
        clock->named = true;
    }
    open_event(chrome, (struct event){interval->track, "busy", "device_interval",
                                      interval->start_ns, interval->duration_ns, 0});
    end_with_text(chrome->out, "backend", interval->backend);
}

static void end_batch(void *state)
{
    struct chrome *chrome = state;

    if (chrome->interval_count)
        qsort(chrome->intervals, chrome->interval_count, sizeof *chrome->intervals, by_start);
    for (size_t i = 0; i < chrome->interval_count; i++)
        write_interval(chrome, &chrome->intervals[i]);
    chrome->interval_count = 0;
    keyed_free(&chrome->detached, NULL);
    tracks_end_batch(&chrome->tracks);
}

/* Complete events, since viewers differ over a begin with no end, and some drop it. */
/* Open spans all end now, and a viewer's rounding would let one stick out of its open parent. */
static void end_inside_parent(struct chrome *chrome, telem_record *span)
{
    const struct drawn_span *parent = requests_parent(&chrome->detached, span);

    if (!parent)
        return;

    struct event event = {.time_ns = span->time_ns, .duration_ns = span->duration_ns};
    double excess_us = extent_of(&event, chrome->origin_ns).end - parent->end;

    if (excess_us <= 0 || excess_us >= 1)
        return;

    uint64_t cut_ns = (uint64_t)(excess_us * 1000) + 2;
    if (span->duration_ns > cut_ns)
        span->duration_ns -= cut_ns;
}

static void write_open_span(void *state, const telem_record *span)
{
    struct chrome *chrome = state;
    const char *name = join_name(chrome, span->name ? span->name : "mark", "(open)");
    telem_record drawn = *span;

    end_inside_parent(chrome, &drawn);
    open_record(chrome, &drawn, name, "open_span");
    json_end(chrome->out);
}

/* Viewers hide `otherData`, so this is an instant across all tracks. */
static void write_notice(struct chrome *chrome, uint32_t pid, const char *name,
                         const char *category, const char *advice)
{
    start_event(chrome, name, category, pid, pid);
    json_uint(chrome->out, "ts", 0);
    json_text(chrome->out, "ph", "i");
    json_text(chrome->out, "s", "g");
    end_with_text(chrome->out, "advice", advice);
}

static void write_notices(struct chrome *chrome, const telem_snapshot *figures)
{
    const telem_process *first = telem_snapshot_process(figures, 0);
    uint32_t pid = first ? tracks_pid(&chrome->tracks, first) : 0;
    struct text clocks = {0};

    for (size_t i = 0; telem_snapshot_incomplete(figures, i); i++) {
        const telem_cause *cause = telem_snapshot_incomplete(figures, i);

        write_notice(chrome, pid, join_name(chrome, "incomplete:", cause->name), "incomplete",
                     cause->advice);
    }
    if (hosts_tell_of_clocks(&clocks, figures))
        write_notice(chrome, pid, "clocks disagree", "clocks", clocks.data);
    text_free(&clocks);
}

static void end(void *state, const struct trace_totals *totals, const telem_snapshot *figures)
{
    struct chrome *chrome = state;
    struct text *out = chrome->out;

    if (figures)
        write_notices(chrome, figures);
    text_add(out, "\n]");
    json_begin(out, "otherData");
    json_uint(out, "origin_ns", chrome->origin_ns);
    json_uint(out, "records", totals->records);
    json_uint(out, "lost", totals->lost);
    if (figures)
        incomplete_json(out, figures);
    json_end(out);
    json_end_line(out);
    tracks_free(&chrome->tracks);
    keyed_free(&chrome->detached, NULL);
    keyed_free(&chrome->backends, NULL);
    text_free(&chrome->name);
    free(chrome->intervals);
    free(chrome);
}

const struct trace_writer chrome_writer = {
    .begin = begin,
    .process = write_process,
    .record = write_record,
    .end_batch = end_batch,
    .open_span = write_open_span,
    .nests_detached = true,
    .end = end,
};
