#include <pthread.h>

#include <telemetry/reader.h>
#include <telemetry/records.h>

#include "support/support.h"

static telem_reader *reader;
static telem_cursor *cursor;

static void open_cursor(void)
{
    telem_error error;

    support_setup();
    cr_assert_eq(telem_init("cursor", NULL), 0);
    reader = telem_reader_attach_self(&error);
    cr_assert(reader, "%s", error.message);
    cursor = telem_cursor_open(reader, &error);
    cr_assert(cursor, "%s", error.message);
}

static void close_cursor(void)
{
    telem_cursor_close(cursor);
    telem_reader_close(reader);
    support_teardown();
}

TestSuite(cursor, .init = open_cursor, .fini = close_cursor, .timeout = 60);

static void record_numbered(uint64_t writer, uint64_t index)
{
    const telem_field fields[] = {telem_field_uint("writer", writer),
                                  telem_field_uint("index", index)};

    telem_custom_record("numbered", fields, 2, TELEM_OBSERVED);
}

static uint64_t field_of(const telem_record *record, const char *key)
{
    const telem_field *field = telem_record_field(record, key);

    cr_assert(field);
    return field->as.uint;
}

Test(cursor, each_poll_brings_only_what_is_new)
{
    for (uint64_t index = 0; index < 3; index++) {
        cr_assert_eq(telem_cursor_poll(cursor, NULL), 1);
        cr_assert_null(telem_cursor_next(cursor));
        record_numbered(0, index);
        cr_assert_eq(telem_cursor_poll(cursor, NULL), 1);

        const telem_record *record = telem_cursor_next(cursor);
        cr_assert(record);
        cr_assert_eq(field_of(record, "index"), index);
        cr_assert_null(telem_record_field(record, "other"));
        cr_assert_null(telem_cursor_next(cursor));
    }
}

static void *record_ops_at(void *first_ns)
{
    telem_op op = TELEM_OP_INIT;

    op.name = "op";
    for (uint64_t step = 1000; step-- > 0;) {
        op.time_ns = *(uint64_t *)first_ns + step * 3 * UINT64_C(1000000007);
        telem_op_record(&op);
    }
    return NULL;
}

Test(cursor, records_of_all_threads_come_by_time_with_their_thread)
{
    uint64_t first_ns[] = {0, UINT64_C(1000000007), 2 * UINT64_C(1000000007)};
    uint32_t tids[3] = {0};
    pthread_t thread;

    /* One after the other, so that each takes over the lane of the one before. */
    for (size_t i = 0; i < 3; i++) {
        cr_assert_eq(pthread_create(&thread, NULL, record_ops_at, &first_ns[i]), 0);
        cr_assert_eq(pthread_join(thread, NULL), 0);
    }
    cr_assert_eq(telem_cursor_poll(cursor, NULL), 1);
    for (uint64_t step = 0; step < 3000; step++) {
        const telem_record *record = telem_cursor_next(cursor);

        cr_assert(record);
        cr_assert_eq(record->time_ns, step * UINT64_C(1000000007));
        if (step < 3)
            tids[step] = record->tid;
        cr_assert_eq(record->tid, tids[step % 3]);
    }
    cr_assert_null(telem_cursor_next(cursor));
    cr_assert(tids[0] != tids[1] && tids[1] != tids[2]);
}

enum { WRITERS = 2, RECORDS_EACH = 1000000 };

static int writers_done;

static void *write_numbered(void *writer)
{
    for (uint64_t index = 0; index < RECORDS_EACH; index++)
        record_numbered(*(uint64_t *)writer, index);
    __atomic_fetch_add(&writers_done, 1, __ATOMIC_RELEASE);
    return NULL;
}

Test(cursor, racing_writers_are_read_or_counted_as_lost_exactly_once)
{
    uint64_t writers[WRITERS] = {0, 1};
    uint64_t next_index[WRITERS] = {0};
    pthread_t threads[WRITERS];
    uint64_t accounted = 0;
    bool in_order = true;

    for (size_t i = 0; i < WRITERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, write_numbered, &writers[i]), 0);
    for (bool last = false; !last;) {
        const telem_record *record;

        last = __atomic_load_n(&writers_done, __ATOMIC_ACQUIRE) == WRITERS;
        in_order &= telem_cursor_poll(cursor, NULL) == 1;
        while ((record = telem_cursor_next(cursor))) {
            accounted += record->type == TELEM_RECORD_GAP ? record->lost : 1;
            if (record->type == TELEM_RECORD_GAP)
                continue;

            uint64_t *next = &next_index[record->fields[0].as.uint % WRITERS];
            in_order &= record->fields[1].as.uint >= *next;
            *next = record->fields[1].as.uint + 1;
        }
    }
    for (size_t i = 0; i < WRITERS; i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    cr_assert(in_order);
    cr_assert_eq(accounted, (uint64_t)WRITERS * RECORDS_EACH);
}
