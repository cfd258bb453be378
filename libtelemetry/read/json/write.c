/* Snapshot JSON, out. Written straight into a buffer: a tree of it takes many times the memory. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../snapshot/snapshot.h"
#include "libtelemetry/plumbing/json_writer.h"
#include "text.h"

/* 0 stands for none. */
static void put_id(struct text *out, const char *key, uint64_t id)
{
    json_known(out, key, id ? id : TELEM_UNKNOWN);
}

/* Never as an integer, so that its type is the same in every snapshot. */
static void put_real(struct text *out, const char *key, double value)
{
    json_key(out, key);

    size_t start = out->length;
    json_real(out, NULL, value);
    if (isfinite(value) && !strpbrk(out->data + start, ".e"))
        text_add(out, ".0");
}

static void put_path(struct text *out, const char *const *path, size_t depth)
{
    if (path)
        json_texts(out, "path", path, depth);
    else
        json_raw(out, "path", "null");
}

static void put_failure(struct text *out, const telem_failure *failure)
{
    if (!failure->exception) {
        json_raw(out, "failure", "null");
        return;
    }
    json_begin(out, "failure");
    json_text(out, "exception", failure->exception);
    put_path(out, failure->path, failure->depth);
    json_text(out, "site", failure->site);
    json_end(out);
    json_known(out, "failure_ns", failure->time_ns);
}

static void put_process(struct text *out, const void *item)
{
    const telem_process *process = item;

    json_text(out, "id", process->id);
    json_text(out, "name", process->name);
    put_id(out, "pid", process->pid);
    json_known(out, "rank", process->rank);
    json_known(out, "world_size", process->world_size);
    json_text(out, "host", process->host);
    if (process->joined.run) {
        json_uint(out, "run", process->joined.run);
        json_flag(out, "stale", process->joined.stale);
    }
    json_text(out, "job", process->job);
    json_text(out, "state", telem_state_name(process->state));
    json_known(out, "window_sequence", process->window_sequence);
    json_text(out, "path", process->path);
    json_known(out, "start_ns", process->start_ns);
    json_known(out, "start_unix_ns", process->start_unix_ns);
    json_known(out, "now_ns", process->now_ns);
    json_known(out, "last_record_ns", process->last_record_ns);
    json_known(out, "used_bytes", process->used_bytes);
    json_flag(out, "memory_partial", process->memory_partial);
    put_failure(out, &process->failure);
    if (process->unlisted_spans)
        json_uint(out, "unlisted_spans", process->unlisted_spans);
}

static void put_tally(struct text *out, telem_kind kind, const telem_tally *tally)
{
    if (kind == TELEM_KIND_COUNTER) {
        json_uint(out, "value", tally->value);
        return;
    }
    json_uint(out, "count", tally->count);
    if (kind != TELEM_KIND_TIMER)
        json_uint(out, "timed_count", tally->timed_count);
    json_uint(out, "total_ns", tally->total_ns);
}

static void put_durations(struct text *out, const telem_metric *metric)
{
    put_tally(out, metric->kind, &metric->tally);
    json_known(out, "p50_ns", telem_metric_percentile(metric, 50));
    json_known(out, "p90_ns", telem_metric_percentile(metric, 90));
    json_known(out, "p99_ns", telem_metric_percentile(metric, 99));
    json_begin_list(out, "buckets");
    for (size_t i = 0; i < metric->bucket_count; i++) {
        json_begin_list(out, NULL);
        json_uint(out, NULL, metric->buckets[i].lowest_ns);
        json_uint(out, NULL, metric->buckets[i].highest_ns);
        json_uint(out, NULL, metric->buckets[i].count);
        json_end_list(out);
    }
    json_end_list(out);
}

static void put_row(struct text *out, telem_kind kind, const telem_breakdown *breakdown,
                    const telem_row *row)
{
    json_begin(out, NULL);
    if (breakdown->has_site)
        json_text(out, "site", row->site);
    if (breakdown->has_path && row->is_null)
        json_raw(out, "path", "null");
    else if (breakdown->has_path)
        json_texts(out, "path", row->path, row->depth);
    if (breakdown->has_shape && row->is_null)
        json_raw(out, "shape", "null");
    else if (breakdown->has_shape)
        json_values(out, "shape", row->shape, row->shape_count);
    put_tally(out, kind, &row->tally);
    json_end(out);
}

static void put_rows(struct text *out, const telem_metric *metric, telem_by by)
{
    const telem_rows *rows = &metric->by[by];

    if (!rows->at)
        return;

    const telem_breakdown *breakdown = telem_breakdown_of(by);
    json_begin_list(out, breakdown->key);
    for (size_t i = 0; i < rows->count; i++)
        put_row(out, metric->kind, breakdown, &rows->at[i]);
    json_end_list(out);
}

static void put_metric(struct text *out, const telem_snapshot *snapshot, const telem_metric *metric)
{
    json_begin(out, NULL);
    json_text(out, "name", metric->name);
    json_labels(out, "labels", metric->labels, metric->label_count);
    if (metric->kind >= TELEM_KIND_KERNEL) {
        json_text(out, "precision", metric->precision);
    } else {
        json_text(out, "unit", metric->unit);
        json_text(out, "help", metric->help);
        json_text(out, "better", json_better_names[metric->higher_is_better]);
    }
    if (metric->kind == TELEM_KIND_COUNTER) {
        json_flag(out, "saturating", metric->saturating);
        json_uint(out, "value", metric->value);
        if (snapshot_misses(snapshot, metric))
            put_real(out, "hit_rate", telem_snapshot_hit_rate(snapshot, metric));
    } else if (metric->kind == TELEM_KIND_GAUGE) {
        json_text(out, "combine", json_combine_names[metric->combine]);
        put_real(out, "value", metric->level);
    } else {
        put_durations(out, metric);
    }
    if (metric->detached)
        json_flag(out, "detached", true);
    if (metric->entered)
        json_flag(out, "entered", true);
    for (unsigned by = TELEM_BREAKDOWNS; by > 0; by--)
        put_rows(out, metric, by - 1);
    json_end(out);
}

static void put_metrics(struct text *out, const telem_snapshot *snapshot)
{
    const telem_metric *metrics = snapshot->metrics.items;
    size_t next = 0;

    for (unsigned kind = 0; json_kind_keys[kind]; kind++) {
        json_begin_list(out, json_kind_keys[kind]);
        while (next < snapshot->metrics.count && metrics[next].kind == kind)
            put_metric(out, snapshot, &metrics[next++]);
        json_end_list(out);
    }
}

static void put_owner(struct text *out, const char *process_id, uint32_t pid)
{
    if (process_id)
        json_text(out, "process", process_id);
    put_id(out, "pid", pid);
}

static void put_launch(struct text *out, const void *item)
{
    const telem_launch_record *launch = item;

    json_text(out, "kernel", launch->kernel);
    json_text(out, "precision", launch->precision);
    json_known(out, "time_ns", launch->time_ns);
    json_known(out, "duration_ns", launch->duration_ns);
    put_owner(out, launch->process_id, launch->pid);
    put_id(out, "tid", launch->tid);
    json_known(out, "device", launch->device);
    json_known(out, "stream", launch->stream);
    json_values(out, "shape", launch->shape, launch->shape_count);
    json_values(out, "tuning", launch->tuning, launch->tuning_count);
    if (launch->label_count)
        json_labels(out, "labels", launch->labels, launch->label_count);
}

static void put_submission(struct text *out, const void *item)
{
    const telem_submission *submission = item;

    json_labels(out, "labels", submission->labels, submission->label_count);
    json_known(out, "time_ns", submission->time_ns);
    put_owner(out, submission->process_id, submission->pid);
    put_id(out, "tid", submission->tid);
    json_ranges(out, "ranges", submission->ranges, submission->range_count);
}

static void put_open_span(struct text *out, const void *item)
{
    const telem_open_span *span = item;

    json_text(out, "name", span->name);
    put_owner(out, span->process_id, span->pid);
    put_id(out, "tid", span->tid);
    json_uint(out, "depth", span->depth);
    json_known(out, "elapsed_ns", span->elapsed_ns);
    json_text(out, "kind", json_span_kind_names[span->kind]);
    put_id(out, "id", span->id);
    json_known(out, "start_ns", span->start_ns);
    put_id(out, "parent", span->parent);
    put_path(out, span->path, span->path_depth);
    json_text(out, "site", span->site);
    json_flag(out, "detached", span->detached);
    json_flag(out, "async", span->is_async);
}

static void put_thread(struct text *out, const void *item)
{
    const telem_thread *thread = item;

    json_text(out, "name", thread->name);
    put_owner(out, thread->process_id, thread->pid);
    put_id(out, "tid", thread->tid);
    json_text(out, "last_kernel", thread->last_kernel);
    json_known(out, "last_kernel_age_ns", thread->last_kernel_age_ns);
    json_known(out, "last_record_ns", thread->last_record_ns);
}

static void put_error(struct text *out, const void *item)
{
    const telem_error_count *error = item;

    json_text(out, "cause", error->cause);
    json_uint(out, "count", error->count);
}

static void put_list(struct text *out, const char *key, const struct list *list, size_t size,
                     void (*put_members)(struct text *, const void *))
{
    json_begin_list(out, key);
    for (size_t i = 0; i < list->count; i++) {
        json_begin(out, NULL);
        put_members(out, (const char *)list->items + i * size);
        json_end(out);
    }
    json_end_list(out);
}

static void put_processes(struct text *out, const telem_snapshot *snapshot)
{
    struct list listed = snapshot->processes;
    const telem_process *processes = listed.items;
    uint64_t folded_open_spans = 0;

    while (listed.count && processes[listed.count - 1].folded) {
        listed.count--;
        folded_open_spans += processes[listed.count].unlisted_spans;
    }
    put_list(out, "processes", &listed, sizeof(telem_process), put_process);
    json_uint(out, "folded_processes", snapshot->summary.folded_processes);
    if (folded_open_spans)
        json_uint(out, "folded_open_spans", folded_open_spans);
}

static void put_snapshot(struct text *out, const telem_snapshot *snapshot)
{
    const telem_summary *summary = &snapshot->summary;

    json_begin(out, NULL);
    json_text(out, "schema", JSON_SCHEMA);
    put_processes(out, snapshot);
    json_begin(out, "window");
    json_text(out, "name", summary->window);
    json_known(out, "duration_ns", summary->duration_ns);
    json_end(out);
    put_metrics(out, snapshot);
    put_list(out, "launches", &snapshot->launches, sizeof(struct listed_launch), put_launch);
    put_list(out, "submissions", &snapshot->submissions, sizeof(struct listed_submission),
             put_submission);
    put_list(out, "open_spans", &snapshot->open_spans, sizeof(telem_open_span), put_open_span);
    put_list(out, "threads", &snapshot->threads, sizeof(telem_thread), put_thread);
    json_begin(out, "dropped");
    json_uint(out, "launches", summary->dropped_launches);
    json_uint(out, "samples", summary->dropped_samples);
    json_uint(out, "submissions", summary->dropped_submissions);
    json_uint(out, "processes", summary->dropped_processes);
    json_end(out);
    put_list(out, "errors", &snapshot->errors, sizeof(telem_error_count), put_error);
    json_begin_list(out, "incomplete");
    for (size_t i = 0; i < summary->incomplete_count; i++)
        json_text(out, NULL, telem_snapshot_incomplete(snapshot, i)->name);
    json_end_list(out);
    json_text(out, "benchmark", summary->benchmark);
    json_known(out, "iterations", summary->iterations);
    json_labels(out, "context", snapshot->context.items, snapshot->context.count);
    json_end(out);
}

/* False with no memory. */
static bool try_put_snapshot(struct text *out, const telem_snapshot *snapshot)
{
    jmp_buf no_memory;

    out->no_memory = &no_memory;
    if (setjmp(no_memory)) {
        out->no_memory = NULL;
        return false;
    }
    put_snapshot(out, snapshot);
    out->no_memory = NULL;
    return true;
}

char *telem_snapshot_to_json(const telem_snapshot *snapshot, telem_error *error)
{
    struct text out = {0};
    bool written = false;
    /* The caller's locale may write a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

    if (plain) {
        locale_t callers = uselocale(plain);

        written = try_put_snapshot(&out, snapshot);
        uselocale(callers);
        freelocale(plain);
    }
    if (!written) {
        free(out.data);
        fail_memory(error);
        return NULL;
    }
    return out.data;
}
