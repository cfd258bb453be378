/* Prints a target's counters and timers since the last run, and starts the next window. */
#include <inttypes.h>
#include <stdio.h>

#include <telemetry/reader.h>

static void print_metrics(const telem_snapshot *snapshot)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++) {
        if (metric->kind == TELEM_KIND_COUNTER)
            printf("%s %" PRIu64 "\n", metric->name, metric->value);
        else if (metric->kind == TELEM_KIND_TIMER && metric->bucket_count)
            printf("%s p99 %" PRIu64 " ns\n", metric->name, telem_metric_percentile(metric, 99));
    }
}

int main(int argc, char **argv)
{
    telem_error error = {0, "cannot write the output"};
    telem_reader *reader = telem_reader_attach(NULL, argc > 1 ? argv[1] : NULL, 0, &error);
    telem_snapshot *snapshot =
        reader ? telem_snapshot_take(reader, "example", TELEM_TAKE_FOR_RESET, &error) : NULL;

    if (snapshot)
        print_metrics(snapshot);
    /* Output first, commit afterwards: if the output fails, the window is still there. */
    bool done = snapshot && fflush(stdout) == 0 && telem_snapshot_commit(snapshot, &error) == 0;
    if (!done)
        fprintf(stderr, "windows: %s\n", error.message);
    telem_snapshot_free(snapshot);
    telem_reader_close(reader);
    return done ? 0 : 2;
}
