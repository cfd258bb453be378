/* The recording calls under TELEM_OFF=1. */
#include <telemetry/records.h>

#include "recording.h"

static telem_counter counter;
static telem_gauge gauge;
static telem_timer timer;
static telem_kernel kernel;
static const uint64_t values[6];
static const telem_value shape[] = {{"m", 64}};
static const telem_launch launch = TELEM_LAUNCH_INIT;
static const telem_op op = TELEM_OP_INIT;
static telem_span span;

#define LOOP(name, call)                                                                           \
    static void name(uint64_t count)                                                               \
    {                                                                                              \
        REPEAT (i, count)                                                                          \
            (call);                                                                                \
    }

LOOP(loop_counter, telem_counter_add(counter, 1))
LOOP(loop_gauge_set, telem_gauge_set(gauge, 1))
LOOP(loop_gauge_add, telem_gauge_add(gauge, 1))
LOOP(loop_timer, telem_timer_record(timer, i))
LOOP(loop_launch, telem_kernel_launch(kernel, values, 6, i))
LOOP(loop_named, telem_kernel_launch_named("matmul", "f32", shape, 1, NULL, 0, i))
LOOP(loop_record, telem_kernel_record(kernel, &launch))
LOOP(loop_begin, telem_span_begin(timer))
LOOP(loop_end, telem_span_end(&span))
LOOP(loop_mark, telem_mark_instant("mark"))
LOOP(loop_op, telem_op_record(&op))

void measure_off(void)
{
    enum { COUNT = 2000000 };
    struct workload loads[] = {
        {"fetch_add, again", loop_fetch_add, COUNT, 1, 0},
        {"off: counter add", loop_counter, COUNT, 1, 0},
        {"off: gauge set", loop_gauge_set, COUNT, 1, 0},
        {"off: gauge add", loop_gauge_add, COUNT, 1, 0},
        {"off: timer", loop_timer, COUNT, 1, 0},
        {"off: launch", loop_launch, COUNT, 1, 0},
        {"off: launch by name", loop_named, COUNT, 1, 0},
        {"off: late launch", loop_record, COUNT, 1, 0},
        {"off: span begin", loop_begin, COUNT, 1, 0},
        {"off: span end", loop_end, COUNT, 1, 0},
        {"off: mark", loop_mark, COUNT, 1, 0},
        {"off: op", loop_op, COUNT, 1, 0},
    };

    counter = telem_counter_register("counter", NULL);
    gauge = telem_gauge_register("gauge", NULL);
    timer = telem_timer_register("timer", NULL);
    kernel = telem_kernel_register("matmul", "f32", NULL, NULL);
    span = telem_span_begin(timer);
    measure_workloads(loads, BENCH_COUNT(loads));
    bench_check(telem_status() == -ECANCELED, "recording is off");
    for (size_t i = 1; i < BENCH_COUNT(loads); i++)
        bench_within(loads[i].name, loads[0].name, 1);
}
