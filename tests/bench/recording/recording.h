#ifndef BENCH_RECORDING_H
#define BENCH_RECORDING_H

#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

#include "harness/bench.h"

TELEM_BEGIN_DECLS

#define MARKER UINT64_C(0x5EED5EED5EED5EED)

/* The barrier keeps the compiler from merging calls or hoisting their loads out of the loop. */
#define REPEAT(index, count)                                                                       \
    for (uint64_t index = 0; (index) < (count); ({ __asm__ volatile("" ::: "memory"); }), (index)++)

/*
 * In place of a number of threads: one, and a separate process beside it. This is the control for
 * two threads. The host may slow one processor, or both while both run, and that is no contention.
 */
enum { TWO_PROCESSES = 0 };

/* A loop to time. Each thread runs it at once, on a processor of its own. */
struct workload {
    const char *name;
    void (*loop)(uint64_t count);
    uint64_t count; /* for one sample: some milliseconds' worth */
    unsigned threads;
    uint64_t calls; /* made so far, by all threads of this process */
};

/* Nanoseconds for one turn of the loop, as each thread sees it. `workload` is one. */
double time_workload(void *workload);
/* Interleaves the workloads and reports their samples. */
void measure_workloads(struct workload *workloads, size_t count);
/* Keeps the calling thread on the first or second processor that the process may use. */
void pin_to_processor(unsigned index);

/* Seeded durations, spread evenly over the powers of two from 1 us to 1 s. */
#define DURATION_COUNT 65536
extern uint64_t durations[DURATION_COUNT];
void draw_durations(void);

/* What a reader finds: a counter's value, or the count of a timer or kernel. */
uint64_t read_back(telem_kind kind, const char *name);
uint64_t figure_in(const telem_snapshot *snapshot, telem_kind kind, const char *name);

/* One raw read of the clock that the library uses on this machine. */
void loop_clock_read(uint64_t count);
void loop_two_clock_reads(uint64_t count);
void loop_fetch_add(uint64_t count);

void measure_counters(void);
void measure_timers(void);
void measure_launches(void);
void measure_spans(void);
void measure_span_bursts(void);
void measure_off(void);
void measure_watched(void);

TELEM_END_DECLS

#endif
