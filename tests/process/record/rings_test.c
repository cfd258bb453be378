#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(rings);

static telem_reader *reader;
static telem_cursor *cursor;

static void follow(void)
{
    telem_error error;

    cr_assert_eq(telem_status(), 0);
    cr_assert(reader = telem_reader_attach_self(&error), "%s", error.message);
    cr_assert(cursor = telem_cursor_open(reader, &error), "%s", error.message);
}

static void poll_once(void)
{
    telem_error error;

    cr_assert_geq(telem_cursor_poll(cursor, &error), 0, "%s", error.message);
}

static void stop_following(void)
{
    telem_cursor_close(cursor);
    telem_reader_close(reader);
}

static long long kept_bytes(void)
{
    struct stat file;

    own_snapshot(0);
    cr_assert_eq(stat(own_process()->path, &file), 0);
    return file.st_blocks * 512LL;
}

Test(rings, one_counter_one_span_and_one_launch_keep_at_most_32_kib)
{
    {
        TELEM_SPAN("step");
        telem_counter_add(telem_counter_register("units", NULL), 1);
        telem_kernel_launch_named("copy", NULL, NULL, 0, NULL, 0, 5);
    }
    cr_assert_leq(kept_bytes(), 32 * 1024);
}

enum { NUMBERS = 2000 };

/* Fewer records than the full rings hold, of many lengths, so that each ring grows twice. */
static void *record_numbers(void *unused)
{
    static const uint64_t padding[40];
    telem_kernel kernel = telem_kernel_register("k", NULL, NULL, (const char *[]){"number", NULL});

    for (uint64_t number = 0; number < NUMBERS; number++) {
        telem_field fields[] = {telem_field_uint("number", number),
                                telem_field_uints("padding", padding, number % 20)};

        TELEM_SPAN("step");
        telem_kernel_launch(kernel, &number, 1, 0);
        telem_custom_record("numbered", fields, 2, TELEM_OBSERVED);
    }
    return unused;
}

Test(rings, a_reader_that_follows_them_as_they_grow_gets_every_record_once)
{
    uint64_t seen[TELEM_RECORD_CUSTOM + 1] = {0};

    follow();

    pthread_t writer = own_start(record_numbers, NULL);

    for (bool ended = false; !ended;) {
        ended = pthread_tryjoin_np(writer, NULL) == 0;
        poll_once();
        for (const telem_record *record; (record = telem_cursor_next(cursor));) {
            uint64_t number = seen[record->type]++;

            cr_assert_neq(record->type, TELEM_RECORD_GAP);
            if (record->type == TELEM_RECORD_LAUNCH)
                cr_assert_eq(record->launch->tuning[0].value, number);
            if (record->type == TELEM_RECORD_CUSTOM)
                cr_assert_eq(record->fields[0].as.uint, number);
        }
    }
    stop_following();
    cr_assert(seen[TELEM_RECORD_LAUNCH] == NUMBERS && seen[TELEM_RECORD_CUSTOM] == NUMBERS &&
              seen[TELEM_RECORD_SPAN] == NUMBERS);
    cr_assert_lt(kept_bytes(), 768 * 1024);
}

Test(rings, a_long_record_makes_a_small_ring_grow_in_mid_writing)
{
    char text[TELEM_MAX_STRING + 1] = "";

    memset(text, 'x', TELEM_MAX_STRING);
    follow();
    telem_mark_instant("first");
    telem_mark_instant(text);
    poll_once();
    cr_assert_str_eq(telem_cursor_next(cursor)->name, "first");
    cr_assert_str_eq(telem_cursor_next(cursor)->name, text);
    stop_following();
}

Test(rings, one_that_cannot_grow_keeps_the_newest_records_and_every_total)
{
    static const telem_range ranges[100];
    char text[TELEM_MAX_STRING + 1] = "";
    telem_accel accel = TELEM_ACCEL_INIT;

    setenv("TELEM_SEGMENT_BYTES", "32K", 1);
    memset(text, 'x', TELEM_MAX_STRING);
    cr_assert_eq(telem_accel_register(&accel, NULL, 0), 0);
    record_numbers(NULL);
    cr_assert_not(telem_custom_record("long", (telem_field[]){telem_field_text("text", text)}, 1,
                                      TELEM_OBSERVED));
    telem_accel_submit(&accel, ranges, 100);

    const telem_snapshot *snapshot = own_snapshot(0);
    size_t kept = own_summary()->launch_count;

    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, NUMBERS);
    cr_assert_eq(kept + own_summary()->dropped_launches, NUMBERS);
    cr_assert_eq(telem_snapshot_launch(snapshot, kept - 1)->tuning[0].value, NUMBERS - 1);
    cr_assert_eq(telem_snapshot_submission(snapshot, 0)->range_count, 100);
    cr_assert_eq(own_errors("no_ring"), 2);
    cr_assert_eq(own_summary()->incomplete_count, 0);
}

Test(rings, without_any_the_totals_open_spans_and_paths_are_exact)
{
    setenv("TELEM_SEGMENT_BYTES", "8K", 1);

    TELEM_SPAN("outer");
    record_numbers(NULL);

    const telem_snapshot *snapshot = own_snapshot(0);
    const telem_metric *kernel = own_metric(TELEM_KIND_KERNEL, "k");

    cr_assert_eq(own_summary()->dropped_launches, NUMBERS);
    cr_assert(kernel->by_span[0].depth == 2 && kernel->by_span[0].count == NUMBERS);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, NUMBERS);
    cr_assert_str_eq(telem_snapshot_open_span(snapshot, 0)->name, "outer");
    cr_assert_eq(own_errors("no_ring"), 2);
    cr_assert_eq(own_summary()->incomplete_count, 0);
}

Test(rings, a_stream_event_is_on_the_timeline_and_is_no_launch)
{
    telem_stream_event event = TELEM_STREAM_EVENT_INIT;

    follow();
    event.name = "copy to device";
    event.bytes = 4096;
    event.start_ns = telem_now_ns();
    event.duration_ns = 70;
    event.stream = 7;
    event.span = 99;
    event.tid = 4242;
    telem_stream_event_record(&event);
    poll_once();

    const telem_record *record = telem_cursor_next(cursor);

    cr_assert_eq(record->type, TELEM_RECORD_STREAM_EVENT);
    cr_assert_str_eq(record->name, event.name);
    cr_assert(record->time_ns == event.start_ns && record->duration_ns == 70);
    cr_assert(record->parent == 99 && record->tid == 4242);
    cr_assert(record->field_count == 2 && record->fields[0].as.uint == 7 &&
              record->fields[1].as.uint == 4096);
    stop_following();
    own_snapshot(0);
    cr_assert_eq(own_summary()->metric_count + own_summary()->launch_count, 0);
}
