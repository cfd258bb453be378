/*
 * The harness for a group written in C or C++; __init__.py describes groups and each call.
 *
 *     struct bench_case cases[] = {{"ours", time_ours, NULL}, {"peer", time_peer, NULL}};
 *     bench_measure(cases, BENCH_COUNT(cases), "ns", 21);
 *     bench_check(read_back() == recorded, "the counter reads back");
 *     bench_faster("ours", "peer", 2);
 *
 * These calls own stdout.
 */
#ifndef TESTS_BENCH_H
#define TESTS_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct bench_case {
    const char *name;
    double (*sample)(void *context); /* measures once; lower is better */
    void *context;
};

void bench_measure(const struct bench_case *cases, size_t count, const char *unit, unsigned rounds);
void bench_figure(const char *name, double value, const char *unit);
void bench_faster(const char *ours, const char *peer, double factor);
void bench_within(const char *ours, const char *peer, double factor);
void bench_within_when_slow(const char *ours, const char *peer, double factor);
void bench_ratio(const char *ours, const char *peer);
void bench_under(const char *name, double limit);
void bench_check(bool holds, const char *what);

/* All that this process has recorded. */
struct telem_snapshot *bench_snapshot_self(void);

/* CLOCK_MONOTONIC. */
uint64_t bench_now_ns(void);

#ifdef __cplusplus
}
#endif

#endif
