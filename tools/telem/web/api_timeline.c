#include "web/api_timeline.h"

#include <inttypes.h>

#include "format/escape.h"
#include "web/recent.h"

struct writer {
    struct text *out;
    uint64_t now_ns; /* starts count from here: a double holds only 104 days of uptime exactly */
    size_t count;
};

static void add_number(struct text *out, const char *key, uint64_t value)
{
    text_add(out, key);
    if (value == TELEM_UNKNOWN)
        text_add(out, "null");
    else
        text_add_u64(out, value);
}

static void add_values(struct text *out, const char *key, const telem_value *values, size_t count)
{
    text_add(out, key);
    text_add(out, "[");
    for (size_t i = 0; i < count; i++) {
        text_add(out, i ? ",{\"key\":" : "{\"key\":");
        escape_json(out, values[i].key);
        text_add(out, ",\"value\":");
        text_add_u64(out, values[i].value);
        text_add(out, "}");
    }
    text_add(out, "]");
}

static void add_event(struct writer *writer, const char *type, const telem_record *record)
{
    const telem_launch_record *launch = record->launch;
    struct text *out = writer->out;

    text_format(out, "%s{\"type\":\"%s\",\"start_ns\":%" PRId64, writer->count++ ? "," : "", type,
                (int64_t)(record->time_ns - writer->now_ns));
    add_number(out, ",\"duration_ns\":", record->duration_ns);
    text_add(out, ",\"name\":");
    escape_json(out, record->name);
    text_add(out, ",\"process\":");
    escape_json(out, record->process->id);
    add_number(out, ",\"tid\":", record->tid);
    text_add(out, ",\"thread\":");
    escape_json(out, record->thread_name);
    if (record->type == TELEM_RECORD_LAUNCH) {
        text_add(out, ",\"precision\":");
        escape_json(out, launch->precision);
        add_number(out, ",\"device\":", launch->device);
        add_number(out, ",\"stream\":", launch->stream);
        add_values(out, ",\"shape\":", launch->shape, launch->shape_count);
        add_values(out, ",\"tuning\":", launch->tuning, launch->tuning_count);
    }
    text_add(out, "}");
}

static void add_record(void *writer, const telem_record *record)
{
    const char *type = record->type == TELEM_RECORD_LAUNCH ? "launch"
                       : record->type == TELEM_RECORD_SPAN ? "span"
                                                           : "mark";

    add_event(writer, type, record);
}

static void add_open_span(void *writer, const telem_process *process, const char *thread_name,
                          const telem_open_span *span)
{
    telem_record so_far = {
        .type = TELEM_RECORD_SPAN,
        .process = process,
        .tid = span->tid,
        .thread_name = thread_name,
        .time_ns = span->start_ns,
        .duration_ns = span->elapsed_ns,
        .name = span->name,
    };

    add_event(writer, "open", &so_far);
}

int api_timeline(struct text *out, telem_reader *reader, uint64_t now_ns, telem_error *error)
{
    struct writer writer = {out, now_ns, 0};
    struct recent_visitor visitor = {add_record, add_open_span, &writer};

    text_format(out, "{\"now_ns\":%" PRIu64 ",\"events\":[", now_ns);
    int status = reader ? recent_visit(reader, &visitor, error) : 0;
    text_add(out, "]}\n");
    return status;
}
