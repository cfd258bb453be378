#include "workload.h"

#include <inttypes.h>
#include <string.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

/* Both halves of a total change with every sample. */
#define SAMPLE_NS UINT64_C(0x100000001)
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)

enum { MOST_VALUES = 5, LABEL_BYTES = 40, STORAGES = 8 };

/* The ring must hold records of several lengths. */
static size_t value_count_of(uint64_t number)
{
    return 1 + number % MOST_VALUES;
}

static uint64_t value_of(uint64_t number, size_t index)
{
    return number + number * index * SCRAMBLE;
}

static uint64_t duration_of(uint64_t number)
{
    return number % 7 ? number % 5000 : TELEM_UNKNOWN;
}

static void launch(uint64_t number)
{
    static const char *const keys[MOST_VALUES] = {"a", "b", "c", "d", "e"};
    telem_value values[MOST_VALUES];

    for (size_t i = 0; i < MOST_VALUES; i++)
        values[i] = (telem_value){keys[i], value_of(number, i)};
    telem_kernel_launch_named("kernel", NULL, values, value_count_of(number), NULL, 0,
                              duration_of(number));
}

static void submit(uint64_t number)
{
    static _Thread_local telem_accel accel = TELEM_ACCEL_INIT;
    telem_range ranges[MOST_VALUES];

    if (!accel.submissions.id)
        REQUIRE(telem_accel_register(&accel, NULL, 0) == 0);
    for (size_t i = 0; i < MOST_VALUES; i++)
        ranges[i] = (telem_range){value_of(number, i), i};
    telem_accel_submit(&accel, ranges, value_count_of(number));
}

static void allocate(uint64_t number)
{
    telem_memory memory = TELEM_MEMORY_INIT;

    memory.storage_id = (char[]){(char)('a' + number % STORAGES), '\0'};
    memory.device = "device";
    memory.bytes = 1;
    telem_memory_alloc(&memory);
    telem_memory_free(&memory);
}

/* One letter, as often as its place in the alphabet says. */
static void make_label(char label[LABEL_BYTES], uint64_t number)
{
    memset(label, 0, LABEL_BYTES);
    memset(label, (int)('a' + number % 26), 1 + number % 26);
}

void workload_step(uint64_t number)
{
    TELEM_SPAN("step");
    char label[LABEL_BYTES];
    telem_field fields[] = {telem_field_uint("number", number),
                            telem_field_uint("scrambled", number * SCRAMBLE)};

    make_label(label, number);

    telem_span mark = telem_mark_begin(label, 0);

    telem_counter_add(telem_counter_register("steps", NULL), 1);
    telem_gauge_add(telem_gauge_register("level", NULL), 1);
    telem_timer_record(telem_timer_register("sample", NULL), SAMPLE_NS);
    launch(number);
    submit(number);
    allocate(number);
    REQUIRE(telem_custom_record("custom", fields, 2, TELEM_OBSERVED));
    REQUIRE(telem_span_end(&mark));
}

static void check_label(const char *label)
{
    char expected[LABEL_BYTES];

    make_label(expected, (uint64_t)(*label - 'a'));
    REQUIRE(strcmp(label, expected) == 0);
}

static void check_launch(const telem_launch_record *launch)
{
    REQUIRE(launch->shape_count > 0);

    uint64_t number = launch->shape[0].value;

    REQUIRE(launch->shape_count == value_count_of(number));
    REQUIRE(launch->duration_ns == duration_of(number));
    for (size_t i = 0; i < launch->shape_count; i++)
        REQUIRE(launch->shape[i].value == value_of(number, i));
}

static void check_submission(const telem_submission *submission)
{
    REQUIRE(submission->range_count > 0);

    uint64_t number = submission->ranges[0].offset;

    REQUIRE(submission->range_count == value_count_of(number));
    for (size_t i = 0; i < submission->range_count; i++)
        REQUIRE(submission->ranges[i].offset == value_of(number, i));
}

static void check_lists(const telem_snapshot *snapshot)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);

    REQUIRE(summary->error_count == 0 && summary->dropped_samples == 0);
    for (size_t i = 0; i < summary->launch_count; i++)
        check_launch(telem_snapshot_launch(snapshot, i));
    for (size_t i = 0; i < summary->submission_count; i++)
        check_submission(telem_snapshot_submission(snapshot, i));
    for (size_t i = 0; i < summary->open_span_count; i++) {
        const char *name = telem_snapshot_open_span(snapshot, i)->name;

        REQUIRE(name);
        if (telem_snapshot_open_span(snapshot, i)->detached)
            REQUIRE(strcmp(name, "passed") == 0);
        else if (strcmp(name, "step") != 0)
            check_label(name);
    }
}

static uint64_t count_by_shape(const telem_metric *kernel)
{
    uint64_t count = 0;

    for (size_t i = 0; kernel && i < kernel->by_shape_count; i++) {
        const telem_row *row = &kernel->by_shape[i];

        REQUIRE(row->is_null || row->shape_count == value_count_of(row->shape[0].value));
        for (size_t at = 0; at < row->shape_count; at++)
            REQUIRE(row->shape[at].value == value_of(row->shape[0].value, at));
        count += row->count;
    }
    return count;
}

static uint64_t count_in_step(const telem_metric *metric)
{
    if (!metric || !metric->by_span_count)
        return 0;
    REQUIRE(metric->by_span_count == 1 && metric->by_span->depth == 1 &&
            strcmp(metric->by_span->path[0], "step") == 0);
    return metric->by_span->count;
}

struct tally workload_tally(const telem_snapshot *snapshot)
{
    REQUIRE(snapshot);

    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_metric *timer = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, "sample", NULL, 0);
    const telem_metric *span = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, "step", NULL, 0);
    const telem_metric *kernel = telem_snapshot_find_kernel(snapshot, "kernel", NULL);
    struct tally tally = {{
        [TALLY_COUNTER] = stress_counter(snapshot, "steps"),
        [TALLY_SAMPLES] = timer ? timer->count : 0,
        [TALLY_BUCKETS] = timer && timer->bucket_count ? timer->buckets[0].count : 0,
        [TALLY_LAUNCHES] = kernel ? kernel->count : 0,
        [TALLY_LAUNCH_RECORDS] = summary->launch_count + summary->dropped_launches,
        [TALLY_LAUNCHES_BY_SHAPE] = count_by_shape(kernel),
        [TALLY_LAUNCHES_IN_STEP] = count_in_step(kernel),
        [TALLY_SAMPLES_IN_STEP] = count_in_step(timer),
        [TALLY_SPANS] = span ? span->count : 0,
        [TALLY_SUBMISSION_RECORDS] = summary->submission_count + summary->dropped_submissions,
    }};

    REQUIRE(!timer || (timer->total_ns == timer->count * SAMPLE_NS && timer->bucket_count <= 1));
    REQUIRE(tally.of[TALLY_LAUNCH_RECORDS] == tally.of[TALLY_LAUNCHES]);
    /* A window that ran backwards would wrap, and still add up. */
    tally_require(tally, 0, UINT32_MAX);
    check_lists(snapshot);
    return tally;
}

uint64_t workload_follow(telem_cursor *cursor)
{
    uint64_t count = 0;

    REQUIRE(cursor && telem_cursor_poll(cursor, &stress_error) >= 0);
    for (const telem_record *record; (record = telem_cursor_next(cursor)); count++) {
        if (record->type == TELEM_RECORD_LAUNCH)
            check_launch(record->launch);
        else if (record->type == TELEM_RECORD_SUBMISSION)
            check_submission(record->submission);
        else if (record->type == TELEM_RECORD_MARK)
            check_label(record->name);
        else if (record->type == TELEM_RECORD_CUSTOM)
            REQUIRE(record->field_count == 2 &&
                    record->fields[1].as.uint == record->fields[0].as.uint * SCRAMBLE);
    }
    return count;
}

void tally_add(struct tally *sum, struct tally more)
{
    for (int part = 0; part < TALLY_PARTS; part++)
        sum->of[part] += more.of[part];
}

void tally_require(struct tally tally, uint64_t least, uint64_t most)
{
    for (int part = 0; part < TALLY_PARTS; part++) {
        if (tally.of[part] < least || tally.of[part] > most) {
            fprintf(stderr, "part %d of the tally is %" PRIu64 ", not %" PRIu64 " to %" PRIu64 "\n",
                    part, tally.of[part], least, most);
            abort();
        }
    }
}
