/*
 * A benchmark harness inside one process: it prints a snapshot after each iteration, so the output
 * is a file of samples for `telem compare` and `telem check`.
 *
 *     cc -O2 iterations.c $(pkg-config --cflags --libs telemetry telemetry-reader) -o iterations
 *     ./iterations > samples.jsonl
 */
#include <stdio.h>
#include <stdlib.h>

#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

/* A window of its own, which nobody's `telem snapshot --reset` disturbs. */
#define WINDOW "iteration"

enum { ITERATIONS = 10, VALUES = 10000 };

static telem_counter sorted_values;

static int ascending(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left;
    unsigned b = *(const unsigned *)right;

    return (a > b) - (a < b);
}

static void iterate(void)
{
    static unsigned values[VALUES];
    TELEM_SPAN("sort");

    for (unsigned i = 0; i < VALUES; i++)
        values[i] = i * 2654435761U;
    qsort(values, VALUES, sizeof(values[0]), ascending);
    telem_counter_add(sorted_values, VALUES);
}

/* Prints first and resets afterwards, so a failed write loses nothing. */
static bool print_sample(telem_reader *reader, telem_error *error)
{
    telem_snapshot *snapshot =
        telem_snapshot_take(reader, WINDOW, TELEM_TAKE_FOR_RESET | TELEM_TAKE_FIGURES_ONLY, error);
    char *json = snapshot ? telem_snapshot_to_json(snapshot, error) : NULL;
    bool printed = json && puts(json) >= 0 && fflush(stdout) == 0;
    bool done = printed && telem_snapshot_commit(snapshot, error) == 0;

    if (json && !printed)
        snprintf(error->message, sizeof(error->message), "cannot write to standard output");
    free(json);
    telem_snapshot_free(snapshot);
    return done;
}

int main(void)
{
    telem_error error;

    sorted_values = telem_counter_register("sorted_values", NULL);
    iterate(); /* a warm-up, which the reset below discards */

    telem_reader *reader = telem_reader_attach_self(&error);
    bool fine = reader && telem_reader_reset(reader, WINDOW, &error) == 0;

    for (int i = 0; fine && i < ITERATIONS; i++) {
        iterate();
        fine = print_sample(reader, &error);
    }
    if (!fine)
        fprintf(stderr, "iterations: %s\n", error.message);
    telem_reader_close(reader);
    return fine ? 0 : 1;
}
