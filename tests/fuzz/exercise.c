#include "exercise.h"

#include <string.h>
#include <unistd.h>

struct scratch scratch_open(void)
{
    const char *directory = getenv("TELEM_DIR");
    struct scratch scratch;

    REQUIRE(directory);
    snprintf(scratch.path, sizeof(scratch.path), "%s/scratch-XXXXXX", directory);
    scratch.fd = mkstemp(scratch.path);
    REQUIRE(scratch.fd >= 0);
    return scratch;
}

void scratch_remove(const struct scratch *scratch)
{
    close(scratch->fd);
    unlink(scratch->path);
}

void overwrite(int fd, const void *bytes, size_t size)
{
    REQUIRE(ftruncate(fd, (off_t)size) == 0);
    REQUIRE(pwrite(fd, bytes, size, 0) == (ssize_t)size);
}

void require_reason(telem_error *error)
{
    REQUIRE(error->code < 0 && *error->message);
    error->code = 0;
}

/* Results go here, so that the reads behind them are made and AddressSanitizer checks them. */
static volatile uint64_t sink;

static void touch(const char *text)
{
    sink += text ? strlen(text) : 0;
}

static void touch_labels(const telem_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sink += strlen(labels[i].key) + strlen(labels[i].value);
}

static void touch_values(const telem_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sink += strlen(values[i].key) + values[i].value;
}

static void touch_field(const telem_field *field)
{
    sink += strlen(field->key);
    if (field->type == TELEM_FIELD_TEXT)
        touch(field->as.text);
    for (size_t i = 0; field->type == TELEM_FIELD_UINTS && i < field->count; i++)
        sink += field->as.uints[i];
    for (size_t i = 0; field->type == TELEM_FIELD_TEXTS && i < field->count; i++)
        touch(field->as.texts[i]);
}

static void touch_record(const telem_record *record)
{
    REQUIRE(record->type <= TELEM_RECORD_STREAM_EVENT && record->kind <= TELEM_SPAN_MODULE);
    touch(record->process->name);
    touch(record->thread_name);
    touch(record->session_label);
    touch(record->name);
    touch_labels(record->labels, record->label_count);
    for (size_t i = 0; i < record->field_count; i++)
        touch_field(&record->fields[i]);
    if (record->launch) {
        touch(record->launch->kernel);
        touch_values(record->launch->shape, record->launch->shape_count);
        touch_values(record->launch->tuning, record->launch->tuning_count);
    }
    if (record->submission) {
        touch_labels(record->submission->labels, record->submission->label_count);
        for (size_t i = 0; i < record->submission->range_count; i++)
            sink += record->submission->ranges[i].bytes;
    }
}

void exercise_snapshot(telem_snapshot *snapshot, telem_error *error)
{
    const telem_metric *metric;

    if (!snapshot) {
        require_reason(error);
        return;
    }
    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++) {
        REQUIRE(metric->kind <= TELEM_KIND_KERNEL && metric->combine <= TELEM_COMBINE_MIN);
        sink += telem_metric_percentile(metric, 99.9);
        sink += telem_snapshot_hit_rate(snapshot, metric) > 0;
    }

    char *json = telem_snapshot_to_json(snapshot, error);

    REQUIRE(json && !strchr(json, '\n'));
    free(json);
    telem_snapshot_filter(snapshot, (const char *[]){"*a*"}, 1);
    telem_snapshot_free(snapshot);
}

static bool try_snapshots(telem_reader *reader)
{
    telem_error error = {0};
    telem_snapshot *earlier = telem_snapshot_take(reader, NULL, TELEM_TAKE_FIGURES_ONLY, &error);
    telem_snapshot *later = earlier ? telem_snapshot_take(reader, NULL, 0, &error) : NULL;
    bool taken = later != NULL;
    const telem_snapshot *terms[] = {earlier, later};

    if (taken) {
        exercise_snapshot(telem_snapshot_diff(later, earlier, &error), &error);
        exercise_snapshot(telem_snapshot_sum(terms, 2, 0, &error), &error);
    }
    exercise_snapshot(later, &error);
    telem_snapshot_free(earlier);
    return taken;
}

static bool try_cursor(telem_reader *reader)
{
    telem_error error = {0};
    telem_cursor *cursor = telem_cursor_open(reader, &error);
    bool polled = true;

    REQUIRE(cursor);
    for (int polls = 0; polls < 2; polls++) {
        if (telem_cursor_poll(cursor, &error) < 0) {
            require_reason(&error);
            polled = false;
        }
        for (const telem_record *record; (record = telem_cursor_next(cursor));)
            touch_record(record);
    }
    telem_cursor_close(cursor);
    return polled;
}

static bool try_saving(telem_reader *reader)
{
    telem_error error = {0};
    struct scratch file = scratch_open();
    telem_reader *copy = telem_reader_save(reader, file.fd, &error) == 0
                             ? telem_reader_attach(NULL, file.path, 0, &error)
                             : NULL;
    bool saved = copy && try_cursor(copy);

    if (!copy)
        require_reason(&error);
    telem_reader_close(copy);
    scratch_remove(&file);
    return saved;
}

unsigned exercise_copy(telem_reader *reader)
{
    return !try_snapshots(reader) + !try_cursor(reader) + !try_saving(reader);
}

unsigned exercise_reader(telem_reader *reader)
{
    REQUIRE(telem_reader_process(reader, 0));
    return exercise_copy(reader);
}
