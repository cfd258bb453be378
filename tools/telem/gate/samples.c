#include "gate/samples.h"

#include "format/memory.h"

#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const run_keys[RUN_FIGURE_COUNT] = {
    [FIGURE_WALL_TIME] = "wall_ns",
    [FIGURE_CPU_TIME] = "cpu_ns",
    [FIGURE_PEAK_MEMORY] = "peak_memory_bytes",
};

struct sample sample_of_snapshot(telem_snapshot *snapshot)
{
    return (struct sample){snapshot, {TELEM_UNKNOWN, TELEM_UNKNOWN, TELEM_UNKNOWN}};
}

bool sample_to_json(struct text *out, const struct sample *sample, telem_error *error)
{
    char *json = telem_snapshot_to_json(sample->snapshot, error);

    if (!json)
        return false;
    text_add_bytes(out, json, strlen(json) - strlen("}"));
    for (size_t i = 0; i < RUN_FIGURE_COUNT; i++)
        text_format(out, "%s\"%s\":%" PRIu64, i ? "," : ",\"run\":{", run_keys[i], sample->run[i]);
    text_add(out, "}}\n");
    free(json);
    return true;
}

static bool has_window_of(const telem_snapshot *snapshot, const telem_process *wanted)
{
    const telem_process *process;

    if (!wanted->id || wanted->window_sequence == TELEM_UNKNOWN)
        return false;
    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        if (process->id && strcmp(process->id, wanted->id) == 0)
            return process->window_sequence == wanted->window_sequence;
    return false;
}

/* A window that was printed but not reset comes again, grown, in the next snapshot. */
static bool supersedes(const telem_snapshot *later, const telem_snapshot *earlier)
{
    const telem_summary *summary = telem_snapshot_summary(earlier);
    const char *window = telem_snapshot_summary(later)->window;

    if (!window || !summary->window || strcmp(window, summary->window) != 0)
        return false;
    for (size_t i = 0; i < summary->process_count; i++)
        if (!has_window_of(later, telem_snapshot_process(earlier, i)))
            return false;
    return summary->process_count > 0;
}

void samples_add(struct samples *samples, struct sample sample)
{
    if (samples->count && supersedes(sample.snapshot, samples->at[samples->count - 1].snapshot)) {
        telem_snapshot_free(samples->at[--samples->count].snapshot);
        samples->superseded++;
    }
    samples->at =
        memory_reserve(samples->at, &samples->capacity, samples->count + 1, sizeof *samples->at);
    samples->at[samples->count++] = sample;
}

static bool read_run_figure(json_object *number, uint64_t *value)
{
    double real = json_object_get_double(number);

    if (json_object_is_type(number, json_type_int) && real >= 0)
        *value = json_object_get_uint64(number);
    else if (json_object_is_type(number, json_type_double) && real >= 0 && real < 0x1p64)
        *value = (uint64_t)round(real);
    else
        return number == NULL;
    return true;
}

/* The reader has vetted the object, but knows nothing of runs. Returns the bad key, or NULL. */
static const char *read_run(struct sample *sample, const char *object, size_t length)
{
    static const char key[] = "\"run\"";
    const char *bad = NULL;

    if (!memmem(object, length, key, strlen(key)))
        return NULL;

    json_tokener *tokener = json_tokener_new_ex(2 * JSON_TOKENER_DEFAULT_DEPTH);
    json_object *root = tokener ? json_tokener_parse_ex(tokener, object, (int)length) : NULL;
    json_object *run = json_object_object_get(root, "run");

    for (size_t i = 0; i < RUN_FIGURE_COUNT; i++)
        if (!root || !read_run_figure(json_object_object_get(run, run_keys[i]), &sample->run[i]))
            bad = run_keys[i];
    json_object_put(root);
    if (tokener)
        json_tokener_free(tokener);
    return bad;
}

/* Whether the fault at `offset` is a bracket that follows a comma. */
static bool is_trailing_comma(const struct text_file *file, size_t offset)
{
    if (offset >= file->length || !strchr("]}", file->text[offset]))
        return false;
    while (offset > 0 && strchr(" \t\n", file->text[offset - 1]))
        offset--;
    return offset > 0 && file->text[offset - 1] == ',';
}

/* Between snapshots: a comment, or the fence of a Markdown block that was copied whole. */
static bool starts_aside(const char *text)
{
    return *text == '#' || strncmp(text, "//", 2) == 0 || strncmp(text, "```", 3) == 0;
}

static bool parse_sample(struct samples *samples, const struct text_file *file, size_t *at,
                         telem_error *error)
{
    const char *object = file->text + *at;
    size_t length = 0;
    telem_error cause;
    struct sample sample =
        sample_of_snapshot(telem_snapshot_from_json(object, file->length - *at, &length, &cause));

    if (!sample.snapshot)
        return input_error(error, file->name, text_file_line(file, *at + length), "%s",
                           is_trailing_comma(file, *at + length)
                               ? "not JSON: a comma before a closing bracket; remove it"
                               : cause.message);

    const char *bad = read_run(&sample, object, length);

    samples_add(samples, sample);
    if (bad)
        return input_error(error, file->name, text_file_line(file, *at),
                           "run: '%s' must be a number from 0 up, or null", bad);
    *at += length;
    return true;
}

bool samples_parse(struct samples *samples, const struct text_file *file, telem_error *error)
{
    bool in_array = false;

    for (size_t at = 0; at < file->length;) {
        size_t blank = blank_length(file->text + at);
        char next = file->text[at];

        if (blank || next == '\n' || next == ',') {
            at += blank ? blank : 1;
        } else if (starts_aside(file->text + at)) {
            at += strcspn(file->text + at, "\n");
        } else if (next == (in_array ? ']' : '[')) {
            in_array = !in_array;
            at++;
        } else if (!parse_sample(samples, file, &at, error)) {
            return false;
        }
    }
    if (in_array)
        return input_error(error, file->name, text_file_line(file, file->length - 1),
                           "the array is not closed, so the file may be cut short; end it with ]");
    if (samples->count == 0)
        return input_error(error, file->name, 0,
                           "holds no snapshot; collect some with 'telem bench -o FILE -- COMMAND'");
    return true;
}

uint64_t samples_most_dropped(const struct samples *samples)
{
    uint64_t most = 0;

    for (size_t i = 0; i < samples->count; i++) {
        uint64_t dropped = telem_snapshot_summary(samples->at[i].snapshot)->dropped_samples;

        most = dropped > most ? dropped : most;
    }
    return most;
}

void samples_release(struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        telem_snapshot_free(samples->at[i].snapshot);
    free(samples->at);
    *samples = (struct samples){0};
}
