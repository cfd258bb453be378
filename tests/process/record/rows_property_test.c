/*
 * Threads replay seeded logs of calls while two resetters race. All windows together must equal
 * what a plain walk through the logs gives.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(rows_property);

enum { THREADS = 3, RESETTERS = 2, CALLS = 30000, TIMERS = 3, DEPTH = 4, SHAPES = 200 };
/* A path is a number whose digits in this base are its timers, from 1. */
enum { BASE = TIMERS + 1, NULL_KEY = BASE * BASE * BASE * BASE, KEYS };
enum figure { BYTES = TIMERS, KERNEL_BY_SPAN, KERNEL_BY_SHAPE, OP_BY_SPAN, OP_BY_SHAPE, FIGURES };
enum action { BEGIN, MARK, END, END_ANY, SAMPLE, ADD, LAUNCH, OP, SUBMIT, COMPLETE, ACTIONS };

static const char *const names[FIGURES] = {"a", "b", "c", "bytes", "kernel", "kernel", "op", "op"};

struct call {
    enum action action;
    unsigned choice;
    uint64_t amount; /* TELEM_UNKNOWN for some launches and ops */
};

struct sums {
    uint64_t count, timed_count, total_ns;
};

struct tally {
    struct sums rows[FIGURES][KEYS];
    struct sums totals[FIGURES];
};

static struct call logs[THREADS][CALLS];
static telem_timer timers[TIMERS];
static telem_counter bytes;
static telem_kernel kernel;
static atomic_bool finished;
static atomic_uint windows;

static void write_log(struct call *log, unsigned seed)
{
    for (struct call *call = log; call < log + CALLS; call++) {
        *call = (struct call){rand_r(&seed) % ACTIONS, rand_r(&seed), rand_r(&seed) % 5000};
        if ((call->action == LAUNCH || call->action == OP) && call->amount % 7 == 0)
            call->amount = TELEM_UNKNOWN;
    }
}

static size_t place_to_end(const struct call *call, size_t depth)
{
    return call->action == END ? depth - 1 : call->choice % depth;
}

static void replay_work(const struct call *call, telem_launch *pending)
{
    uint64_t values[] = {call->choice % SHAPES, call->choice};
    telem_op op = TELEM_OP_INIT;

    if (call->action == SAMPLE) {
        telem_timer_record(timers[call->choice % TIMERS], call->amount);
    } else if (call->action == ADD) {
        telem_counter_add(bytes, call->amount);
    } else if (call->action == LAUNCH) {
        telem_kernel_launch(kernel, values, 2, call->amount);
    } else if (call->action == OP) {
        op.name = "op";
        op.shape = values;
        op.rank = 1;
        op.duration_ns = call->amount;
        telem_op_record(&op);
    } else if (call->action == SUBMIT) {
        pending->path = telem_span_path();
    } else {
        pending->values = values;
        pending->value_count = 2;
        pending->duration_ns = call->amount;
        telem_kernel_record(kernel, pending);
        telem_counter_add_in(bytes, call->amount, pending->path);
    }
}

static void *replay(void *log)
{
    telem_launch pending = TELEM_LAUNCH_INIT;
    telem_span open[DEPTH];
    size_t depth = 0;

    pending.path = 0;
    for (size_t i = 0; i < CALLS; i++) {
        const struct call *call = (struct call *)log + i;

        /* However the threads are scheduled, resets fall among the calls. */
        while (atomic_load(&windows) < i / 2000)
            sched_yield();
        if (call->action > END_ANY) {
            replay_work(call, &pending);
        } else if (call->action <= MARK && depth < DEPTH) {
            open[depth++] = call->action == MARK ? telem_mark_begin("mark", 0)
                                                 : telem_span_begin(timers[call->choice % TIMERS]);
        } else if (call->action > MARK && depth) {
            size_t place = place_to_end(call, depth--);

            telem_span_end(&open[place]);
            memmove(&open[place], &open[place + 1], (depth - place) * sizeof *open);
        }
    }
    return NULL;
}

static void add_sums(struct sums *sums, struct sums more)
{
    sums->count += more.count;
    sums->timed_count += more.timed_count;
    sums->total_ns += more.total_ns;
}

static void expect(struct tally *tally, unsigned figure, unsigned key, struct sums sums)
{
    add_sums(&tally->rows[figure][key], sums);
    add_sums(&tally->totals[figure], sums);
}

static void recompute(const struct call *log, struct tally *tally)
{
    struct {
        unsigned timer; /* from 1; 0 for a mark */
        unsigned path_at_begin;
    } open[DEPTH];
    size_t depth = 0;
    unsigned pending = 0;

    for (const struct call *call = log; call < log + CALLS; call++) {
        bool timed = call->amount != TELEM_UNKNOWN;
        struct sums run = {1, timed, timed ? call->amount : 0};
        unsigned path = 0;

        for (size_t i = 0; i < depth; i++)
            path = open[i].timer ? path * BASE + open[i].timer : path;
        if (call->action <= MARK && depth < DEPTH) {
            open[depth].timer = call->action == MARK ? 0 : call->choice % TIMERS + 1;
            open[depth++].path_at_begin = path;
        } else if ((call->action == END || call->action == END_ANY) && depth) {
            size_t place = place_to_end(call, depth--);

            if (open[place].timer)
                expect(tally, open[place].timer - 1, open[place].path_at_begin,
                       (struct sums){1, 0, 0});
            memmove(&open[place], &open[place + 1], (depth - place) * sizeof *open);
        }
        if (call->action == SUBMIT)
            pending = path;
        if (call->action == COMPLETE)
            path = pending;
        if (call->action == SAMPLE)
            expect(tally, call->choice % TIMERS, path, run);
        if (call->action == ADD || call->action == COMPLETE)
            expect(tally, BYTES, path, (struct sums){call->amount, 0, 0});
        if (call->action == LAUNCH || call->action == COMPLETE || call->action == OP) {
            expect(tally, call->action == OP ? OP_BY_SPAN : KERNEL_BY_SPAN, path, run);
            expect(tally, call->action == OP ? OP_BY_SHAPE : KERNEL_BY_SHAPE, call->choice % SHAPES,
                   run);
        }
    }
}

static unsigned key_of(const telem_row *row)
{
    unsigned key = row->shape_count ? (unsigned)row->shape[0].value : 0;

    for (size_t i = 0; i < row->depth; i++)
        key = key * BASE + (unsigned)(*row->path[i] - 'a' + 1);
    return row->is_null ? NULL_KEY : key;
}

static void add_window(struct tally *tally, const telem_snapshot *snapshot)
{
    for (unsigned figure = 0; figure < FIGURES; figure++) {
        telem_metric key = {.name = names[figure],
                            .kind = figure < BYTES        ? TELEM_KIND_TIMER
                                    : figure == BYTES     ? TELEM_KIND_COUNTER
                                    : figure < OP_BY_SPAN ? TELEM_KIND_KERNEL
                                                          : TELEM_KIND_OP};
        const telem_metric *metric = telem_snapshot_lookup(snapshot, &key);
        bool by_shape = figure == KERNEL_BY_SHAPE || figure == OP_BY_SHAPE;

        if (!metric)
            continue;
        add_sums(&tally->totals[figure],
                 figure == BYTES
                     ? (struct sums){metric->value, 0, 0}
                     : (struct sums){metric->count, metric->timed_count, metric->total_ns});
        for (size_t i = 0; i < (by_shape ? metric->by_shape_count : metric->by_span_count); i++) {
            const telem_row *row = &(by_shape ? metric->by_shape : metric->by_span)[i];

            add_sums(&tally->rows[figure][key_of(row)],
                     figure == BYTES ? (struct sums){row->value, 0, 0}
                                     : (struct sums){row->count, row->timed_count, row->total_ns});
        }
    }
}

/* Its last window begins after the threads have finished. */
static void *reset_until_finished(void *tally)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach_self(&error);

    cr_assert(reader, "%s", error.message);
    for (bool last = false; !last; atomic_fetch_add(&windows, 1)) {
        last = atomic_load(&finished);

        telem_snapshot *snapshot = telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &error);

        cr_assert(snapshot && telem_snapshot_commit(snapshot, &error) == 0, "%s", error.message);
        cr_assert_eq(telem_snapshot_summary(snapshot)->incomplete_count, 0);
        add_window(tally, snapshot);
        telem_snapshot_free(snapshot);
    }
    telem_reader_close(reader);
    return NULL;
}

/* The log does not say how long a span took. */
static bool agree(unsigned figure, struct sums seen, struct sums expected)
{
    return figure < BYTES ? seen.count == expected.count : !memcmp(&seen, &expected, sizeof seen);
}

static void race(struct tally seen[RESETTERS])
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    pthread_t threads[THREADS + RESETTERS];

    options.by_span = true;
    bytes = telem_counter_register("bytes", &options);
    kernel = telem_kernel_register("kernel", NULL, (const char *[]){"n", NULL},
                                   (const char *[]){"tile", NULL});
    for (unsigned i = 0; i < TIMERS; i++)
        timers[i] = telem_timer_register(names[i], NULL);
    for (unsigned i = 0; i < THREADS + RESETTERS; i++)
        threads[i] = i < THREADS ? own_start(replay, logs[i])
                                 : own_start(reset_until_finished, &seen[i - THREADS]);
    for (unsigned i = 0; i < THREADS + RESETTERS; i++) {
        atomic_store(&finished, i >= THREADS);
        pthread_join(threads[i], NULL);
    }
}

/*
 * Each row is exact or absent, and the null row has the rest. Returns the number that are absent.
 */
static unsigned check(unsigned seed, unsigned *row_count)
{
    static struct tally seen[RESETTERS];
    static struct tally expected;
    unsigned absent = 0;

    for (unsigned i = 0; i < THREADS; i++) {
        write_log(logs[i], seed + i);
        recompute(logs[i], &expected);
    }
    race(seen);
    for (unsigned figure = 0; figure < FIGURES; figure++) {
        struct sums of_rows = {0};
        struct sums total = seen[0].totals[figure];

        add_sums(&total, seen[1].totals[figure]);
        for (unsigned key = 0; key < KEYS; key++) {
            struct sums row = seen[0].rows[figure][key];

            add_sums(&row, seen[1].rows[figure][key]);
            add_sums(&of_rows, row);
            if (key == NULL_KEY)
                continue;
            cr_assert(!row.count || agree(figure, row, expected.rows[figure][key]),
                      "row %u of figure %u", key, figure);
            absent += !row.count && expected.rows[figure][key].count;
            *row_count += row.count > 0;
        }
        cr_assert(agree(figure, total, expected.totals[figure]), "figure %u", figure);
        cr_assert(!memcmp(&of_rows, &total, sizeof total), "rows of figure %u", figure);
    }
    return absent;
}

Test(rows_property, racing_resetters_share_out_every_row_exactly)
{
    unsigned row_count = 0;

    cr_assert_eq(check(1, &row_count), 0);
    cr_assert_gt(row_count, 2 * SHAPES);
}

Test(rows_property, past_the_limit_a_row_is_exact_or_absent)
{
    unsigned row_count = 0;

    setenv("TELEM_MAX_ROWS", "300", 1);
    cr_assert_gt(check(101, &row_count), 0);
    cr_assert(row_count > 100 && row_count <= 2 * 300, "%u rows", row_count);
}
