/* Snapshot JSON, in. Unknown keys are ignored, and so is what can be worked out: hit rates. */
#include <string.h>

#include "../base/error.h"
#include "../metric/metric.h"
#include "../snapshot/incomplete.h"
#include "read_metrics.h"
#include "text.h"

static uint64_t known_uint(struct fields *fields, struct json_value *object, const char *key)
{
    return fields_uint(fields, object, key, TELEM_UNKNOWN);
}

static void read_failure(struct fields *fields, struct json_value *process, telem_failure *failure)
{
    struct json_value *object = fields_get(fields, process, "failure", JSON_OBJECT);

    if (!object)
        return;
    failure->exception = fields_required_text(fields, object, "exception");
    failure->site = fields_text(fields, object, "site");
    if (json_member(object, "path"))
        failure->path = fields_texts(fields, object, "path", &failure->depth);
    failure->time_ns = known_uint(fields, process, "failure_ns");
}

static void read_process(struct fields *fields, struct json_value *object, void *item)
{
    telem_process *process = item;

    process->id = fields_text(fields, object, "id");
    process->name = fields_text(fields, object, "name");
    process->job = fields_text(fields, object, "job");
    process->path = fields_text(fields, object, "path");
    process->pid = fields_uint32(fields, object, "pid");
    process->rank = known_uint(fields, object, "rank");
    process->world_size = known_uint(fields, object, "world_size");
    process->host = fields_text(fields, object, "host");
    process->joined.run = fields_uint32(fields, object, "run");
    process->joined.stale = fields_flag(fields, object, "stale");
    process->state = fields_choice(fields, object, "state", json_state_names, TELEM_STATE_EXITED);
    process->window_sequence = known_uint(fields, object, "window_sequence");
    process->start_ns = known_uint(fields, object, "start_ns");
    process->start_unix_ns = known_uint(fields, object, "start_unix_ns");
    process->now_ns = known_uint(fields, object, "now_ns");
    process->last_record_ns = known_uint(fields, object, "last_record_ns");
    process->used_bytes = known_uint(fields, object, "used_bytes");
    process->memory_partial = fields_flag(fields, object, "memory_partial");
    read_failure(fields, object, &process->failure);
    process->unlisted_spans = fields_uint(fields, object, "unlisted_spans", 0);
}

/* Pasts are not listed. One stands in for them if their members left spans open. */
static void read_past(struct fields *fields, struct json_value *root, telem_snapshot *snapshot)
{
    telem_process past = {.state = TELEM_STATE_EXITED,
                          .rank = TELEM_UNKNOWN,
                          .world_size = TELEM_UNKNOWN,
                          .window_sequence = TELEM_UNKNOWN,
                          .start_ns = TELEM_UNKNOWN,
                          .start_unix_ns = TELEM_UNKNOWN,
                          .now_ns = TELEM_UNKNOWN,
                          .last_record_ns = TELEM_UNKNOWN,
                          .used_bytes = TELEM_UNKNOWN,
                          .folded = snapshot->summary.folded_processes,
                          .unlisted_spans = fields_uint(fields, root, "folded_open_spans", 0)};

    if (past.folded && past.unlisted_spans &&
        !list_append(&snapshot->processes, &past, sizeof(past)))
        fields_allocated(fields, NULL);
}

static void read_launch(struct fields *fields, struct json_value *object, void *item)
{
    struct listed_launch *listed = item;
    telem_launch_record *launch = &listed->launch;

    listed->origin.sequence = fields->index;
    launch->kernel = fields_required_text(fields, object, "kernel");
    launch->precision = fields_text(fields, object, "precision");
    launch->time_ns = known_uint(fields, object, "time_ns");
    launch->duration_ns = known_uint(fields, object, "duration_ns");
    launch->process_id = fields_text(fields, object, "process");
    launch->pid = fields_uint32(fields, object, "pid");
    launch->tid = fields_uint32(fields, object, "tid");
    launch->device = known_uint(fields, object, "device");
    launch->stream = known_uint(fields, object, "stream");
    launch->shape = fields_values(fields, object, "shape", &launch->shape_count);
    launch->tuning = fields_values(fields, object, "tuning", &launch->tuning_count);
    launch->labels = fields_labels(fields, object, &launch->label_count);
}

static void read_submission(struct fields *fields, struct json_value *object, void *item)
{
    struct listed_submission *listed = item;
    telem_submission *submission = &listed->submission;
    void *room;
    struct json_value *array = fields_array(fields, object, "ranges", sizeof(telem_range), &room,
                                            &submission->range_count);
    telem_range *ranges = room;

    listed->origin.sequence = fields->index;
    submission->labels = fields_labels(fields, object, &submission->label_count);
    submission->time_ns = known_uint(fields, object, "time_ns");
    submission->process_id = fields_text(fields, object, "process");
    submission->pid = fields_uint32(fields, object, "pid");
    submission->tid = fields_uint32(fields, object, "tid");
    submission->ranges = ranges;
    for (size_t i = 0; i < submission->range_count; i++) {
        struct json_value *element = fields_element(fields, array, i);

        ranges[i].offset = fields_required_uint(fields, element, "offset");
        ranges[i].bytes = fields_required_uint(fields, element, "bytes");
    }
}

static void read_open_span(struct fields *fields, struct json_value *object, void *item)
{
    telem_open_span *span = item;

    span->name = fields_text(fields, object, "name");
    span->process_id = fields_text(fields, object, "process");
    span->pid = fields_uint32(fields, object, "pid");
    span->tid = fields_uint32(fields, object, "tid");
    span->depth = fields_uint32(fields, object, "depth");
    span->kind = fields_choice(fields, object, "kind", json_span_kind_names, 0);
    span->id = fields_uint(fields, object, "id", 0);
    span->start_ns = known_uint(fields, object, "start_ns");
    span->elapsed_ns = known_uint(fields, object, "elapsed_ns");
    span->site = fields_text(fields, object, "site");
    span->parent = fields_uint(fields, object, "parent", 0);
    if (json_member(object, "path"))
        span->path = fields_texts(fields, object, "path", &span->path_depth);
    span->detached = fields_flag(fields, object, "detached");
    span->is_async = fields_flag(fields, object, "async");
}

static void read_thread(struct fields *fields, struct json_value *object, void *item)
{
    telem_thread *thread = item;

    thread->name = fields_text(fields, object, "name");
    thread->process_id = fields_text(fields, object, "process");
    thread->pid = fields_uint32(fields, object, "pid");
    thread->tid = fields_uint32(fields, object, "tid");
    thread->last_kernel = fields_text(fields, object, "last_kernel");
    thread->last_kernel_age_ns = known_uint(fields, object, "last_kernel_age_ns");
    thread->last_record_ns = known_uint(fields, object, "last_record_ns");
}

static void read_error(struct fields *fields, struct json_value *object, void *item)
{
    telem_error_count *error = item;

    error->cause = fields_required_text(fields, object, "cause");
    error->count = fields_required_uint(fields, object, "count");
}

static void read_summary(struct fields *fields, struct json_value *root, telem_summary *summary)
{
    struct json_value *window = fields_get(fields, root, "window", JSON_OBJECT);
    struct json_value *dropped = fields_get(fields, root, "dropped", JSON_OBJECT);
    struct json_value *run = json_member(root, "run");

    summary->folded_processes = fields_uint(fields, root, "folded_processes", 0);
    fields->section = "window";
    summary->window = fields_text(fields, window, "name");
    summary->duration_ns = known_uint(fields, window, "duration_ns");
    fields->section = "dropped";
    summary->dropped_launches = fields_uint(fields, dropped, "launches", 0);
    summary->dropped_submissions = fields_uint(fields, dropped, "submissions", 0);
    summary->dropped_samples = fields_uint(fields, dropped, "samples", 0);
    summary->dropped_processes = fields_uint(fields, dropped, "processes", 0);
    fields->section = "run";
    summary->wall_ns = fields_rounded(fields, run, "wall_ns");
    summary->cpu_ns = fields_rounded(fields, run, "cpu_ns");
    summary->peak_memory_bytes = fields_rounded(fields, run, "peak_memory_bytes");
    fields->section = NULL;
    summary->benchmark = fields_text(fields, root, "benchmark");
    summary->iterations = known_uint(fields, root, "iterations");
    if (!summary->iterations)
        fields_fail(fields, "'iterations' must be at least 1, or null");
}

/* Harnesses also put numbers and lists there, which are kept as their JSON. */
static void read_context(struct fields *fields, struct json_value *root, struct list *context)
{
    struct json_value *object = fields_get(fields, root, "context", JSON_OBJECT);

    if (!object)
        return;
    for (const struct json_value *member = object->first; member; member = member->next) {
        if (member->type == JSON_NULL)
            continue;

        telem_label label = {fields_to_bytes(fields, member->key), fields_to_text(fields, member)};
        if (label.key && label.value)
            fields_allocated(fields, list_append(context, &label, sizeof(label)));
    }
    labels_sort(context->items, context->count);
}

static void read_causes(struct fields *fields, struct json_value *root, struct list *causes)
{
    struct json_value *array = fields_get(fields, root, "incomplete", JSON_ARRAY);

    for (size_t i = 0; i < json_length(array) && !fields->failed; i++) {
        telem_cause cause = {.name = fields_item_text(fields, array, i, "incomplete")};

        fields_allocated(fields, list_append(causes, &cause, sizeof(cause)));
    }
}

static bool read_snapshot(struct json_value *root, telem_snapshot *snapshot, const char **place,
                          telem_error *error)
{
    struct fields fields = {
        .arena = &snapshot->arena, .error = error, .index = SIZE_MAX, .place = *place};
    const char *schema = fields_text(&fields, root, "schema");

    if (!schema)
        fields_fail(&fields, "not a snapshot: it lacks \"schema\": \"" JSON_SCHEMA "\"");
    else if (strcmp(schema, JSON_SCHEMA) != 0)
        fields_fail(&fields, "unknown schema '%.200s'; this version reads " JSON_SCHEMA, schema);
    read_summary(&fields, root, &snapshot->summary);
    fields_list(&fields, root, "processes", &snapshot->processes, sizeof(telem_process),
                read_process);
    read_past(&fields, root, snapshot);
    json_read_metrics(&fields, root, &snapshot->metrics);
    fields_list(&fields, root, "launches", &snapshot->launches, sizeof(struct listed_launch),
                read_launch);
    fields_list(&fields, root, "submissions", &snapshot->submissions,
                sizeof(struct listed_submission), read_submission);
    fields_list(&fields, root, "open_spans", &snapshot->open_spans, sizeof(telem_open_span),
                read_open_span);
    fields_list(&fields, root, "threads", &snapshot->threads, sizeof(telem_thread), read_thread);
    fields_list(&fields, root, "errors", &snapshot->errors, sizeof(telem_error_count), read_error);
    read_context(&fields, root, &snapshot->context);
    read_causes(&fields, root, &snapshot->incomplete);
    if (!fields.failed && !incomplete_from_sums(snapshot, json_member(root, "incomplete")))
        fields_allocated(&fields, NULL);
    if (!fields.failed)
        snapshot_finish(snapshot);
    *place = fields.place;
    return !fields.failed;
}

static telem_snapshot *snapshot_from_tree(struct json_value *root, const char **place,
                                          telem_error *error)
{
    telem_snapshot *snapshot = snapshot_new();

    if (!snapshot) {
        fail_memory(error);
    } else if (!read_snapshot(root, snapshot, place, error)) {
        telem_snapshot_free(snapshot);
        return NULL;
    }
    return snapshot;
}

telem_snapshot *telem_snapshot_from_json(const char *text, size_t length, size_t *consumed,
                                         telem_error *error)
{
    const char *limit = text + length;
    const char *place = json_skip_space(text, limit);
    telem_snapshot *snapshot = NULL;
    struct json_tree tree = {0};
    struct json_fault fault;

    if (place == limit) {
        error_describe(error, -ENODATA, "no snapshot: the text is empty");
    } else if (*place != '{') {
        error_describe(error, -EINVAL, "not snapshot JSON: it must begin with '{'");
    } else if (!json_parse(&tree, text, length, JSON_STRICT, &fault)) {
        error_describe(error, fault.code, "%s", fault.message);
        place = fault.place;
    } else if (!consumed && json_skip_space(tree.end, limit) != limit) {
        error_describe(error, -EINVAL, "more text follows the snapshot; expected one JSON object");
    } else {
        snapshot = snapshot_from_tree(tree.root, &place, error);
    }
    if (consumed)
        *consumed = (size_t)((snapshot ? tree.end : place) - text);
    json_tree_free(&tree);
    return snapshot;
}
