/* JSON Lines: one object a record, each complete in itself. */
#include "trace/jsonl.h"
#include "model/record.h"
#include "text/hosts.h"
#include "text/incomplete.h"

static void begin_line(struct text *out, const char *type)
{
    json_begin(out, NULL);
    json_text(out, "type", type);
}

static void *begin(struct text *out, uint64_t origin_ns)
{
    (void)origin_ns;
    begin_line(out, "header");
    json_text(out, "schema", "telemetry.trace/1");
    json_end_line(out);
    return out;
}

static void write_process(void *out, const telem_process *process)
{
    begin_line(out, "process");
    json_text(out, "process", process->id);
    json_uint(out, "pid", process->pid);
    json_known(out, "rank", process->rank);
    json_text(out, "host", process->host);
    json_text(out, "name", process->name);
    json_text(out, "job", process->job);
    json_text(out, "state", telem_state_name(process->state));
    json_known(out, "start_ns", process->start_ns);
    json_known(out, "start_unix_ns", process->start_unix_ns);
    json_end_line(out);
}

static uint64_t id_or_unknown(uint64_t id)
{
    return id ? id : TELEM_UNKNOWN;
}

static void begin_record(struct text *out, const char *type, const telem_record *record)
{
    begin_line(out, type);
    json_text(out, "process", record->process->id);
    json_uint(out, "pid", record->process->pid);
    json_known(out, "tid", id_or_unknown(record->tid));
    json_text(out, "thread", record->thread_name);
    json_uint(out, "time_ns", record->time_ns);
}

static void write_details(struct text *out, const telem_record *record)
{
    telem_record_type type = record->type;
    bool spans =
        type == TELEM_RECORD_SPAN || type == TELEM_RECORD_MARK || type == TELEM_RECORD_CUSTOM;

    json_known(out, "session", id_or_unknown(record->session));
    json_text(out, "session_label", record->session_label);
    json_known(out, "session_ns", record->session_ns);
    json_known(out, "parent", id_or_unknown(record->parent));
    if (spans || type == TELEM_RECORD_LAUNCH || type == TELEM_RECORD_OP ||
        type == TELEM_RECORD_STREAM_EVENT) {
        json_text(out, "name", record->name);
        json_known(out, "duration_ns", record->duration_ns);
    }
    if (spans) {
        json_known(out, "id", id_or_unknown(record->id));
        json_text(out, "kind", record_is_span(record) ? span_kind_name(record->kind) : NULL);
        json_flag(out, "detached", record->detached);
    }
    if (type == TELEM_RECORD_CUSTOM)
        json_flag(out, "changed", record->changed);
    if (type == TELEM_RECORD_SPAN) {
        json_labels(out, "labels", record->labels, record->label_count);
    } else if (type == TELEM_RECORD_LAUNCH) {
        json_labels(out, "labels", record->labels, record->label_count);
        json_text(out, "precision", record->launch->precision);
        json_known(out, "device", record->launch->device);
        json_known(out, "stream", record->launch->stream);
        json_values(out, "shape", record->launch->shape, record->launch->shape_count);
        json_values(out, "tuning", record->launch->tuning, record->launch->tuning_count);
    } else if (type == TELEM_RECORD_STREAM_EVENT) {
        json_known(out, "device", record_uint(record, "device"));
        json_known(out, "stream", record_uint(record, "stream"));
        json_known(out, "bytes", record_uint(record, "bytes"));
    } else if (type == TELEM_RECORD_SUBMISSION) {
        json_labels(out, "labels", record->submission->labels, record->submission->label_count);
        json_ranges(out, "ranges", record->submission->ranges, record->submission->range_count);
    } else if (type != TELEM_RECORD_MARK) {
        json_fields(out, "fields", record->fields, record->field_count);
    }
}

static void write_record(void *out, const telem_record *record)
{
    begin_record(out, record_type_name(record->type), record);
    if (record->type == TELEM_RECORD_GAP) {
        json_text(out, "ring", record->lost_launches ? "launches" : "records");
        json_uint(out, "lost", record->lost);
    } else {
        write_details(out, record);
    }
    json_end_line(out);
}

static void write_open_span(void *out, const telem_record *span)
{
    begin_record(out, "open_span", span);
    json_known(out, "parent", id_or_unknown(span->parent));
    json_text(out, "name", span->name);
    json_uint(out, "elapsed_ns", span->duration_ns);
    json_known(out, "id", id_or_unknown(span->id));
    json_text(out, "kind", span_kind_name(span->kind));
    json_end_line(out);
}

static void end(void *out, const struct trace_totals *totals, const telem_snapshot *figures)
{
    struct text clocks = {0};

    begin_line(out, "end");
    json_uint(out, "records", totals->records);
    json_uint(out, "lost", totals->lost);
    if (figures)
        incomplete_json(out, figures);
    if (figures && hosts_tell_of_clocks(&clocks, figures))
        json_text(out, "clocks", clocks.data);
    json_end_line(out);
    text_free(&clocks);
}

const struct trace_writer jsonl_writer = {
    .begin = begin,
    .process = write_process,
    .record = write_record,
    .open_span = write_open_span,
    .end = end,
};
