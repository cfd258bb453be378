/* Each call is one line of tab-separated words, which Bench.relay() reads. */
#include <stdio.h>
#include <stdlib.h>
#include <telemetry/reader.h>
#include <time.h>

#include "bench.h"

void bench_figure(const char *name, double value, const char *unit)
{
    printf("figure\t%s\t%.17g\t%s\n", name, value, unit);
}

void bench_measure(const struct bench_case *cases, size_t count, const char *unit, unsigned rounds)
{
    for (size_t i = 0; i < count; i++)
        cases[i].sample(cases[i].context);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            const struct bench_case *next = &cases[(round + turn) % count];

            bench_figure(next->name, next->sample(next->context), unit);
        }
    }
}

void bench_faster(const char *ours, const char *peer, double factor)
{
    printf("faster\t%s\t%s\t%g\n", ours, peer, factor);
}

void bench_within(const char *ours, const char *peer, double factor)
{
    printf("within\t%s\t%s\t%g\n", ours, peer, factor);
}

void bench_within_when_slow(const char *ours, const char *peer, double factor)
{
    printf("within_when_slow\t%s\t%s\t%g\n", ours, peer, factor);
}

void bench_ratio(const char *ours, const char *peer)
{
    printf("ratio\t%s\t%s\n", ours, peer);
}

void bench_under(const char *name, double limit)
{
    printf("under\t%s\t%.17g\n", name, limit);
}

void bench_check(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "check failed: %s\n", what);
        exit(2);
    }
}

telem_snapshot *bench_snapshot_self(void)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach_self(&error);
    telem_snapshot *snapshot = reader ? telem_snapshot_take(reader, NULL, 0, &error) : NULL;

    bench_check(snapshot, error.message);
    telem_reader_close(reader);
    return snapshot;
}

uint64_t bench_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
