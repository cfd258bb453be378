#include "prometheus.h"
#include "recording.h"

static telem_timer timer;

static void loop_timer(uint64_t count)
{
    REPEAT (i, count)
        telem_timer_record(timer, durations[i % DURATION_COUNT]);
}

void measure_timers(void)
{
    enum { OURS, OURS_TWO, OURS_APART, OBSERVE };
    struct workload loads[] = {
        [OURS] = {"timer", loop_timer, 2000000, 1, 0},
        [OURS_TWO] = {"timer, 2 threads", loop_timer, 2000000, 2, 0},
        [OURS_APART] = {"timer, 2 processes", loop_timer, 2000000, TWO_PROCESSES, 0},
        [OBSERVE] = {"prometheus-cpp Observe", loop_observe, 250000, 1, 0},
    };

    timer = telem_timer_register("samples", NULL);
    measure_workloads(loads, BENCH_COUNT(loads));
    bench_check(read_back(TELEM_KIND_TIMER, "samples") ==
                    loads[OURS].calls + loads[OURS_TWO].calls + loads[OURS_APART].calls,
                "the timer reads back");
    bench_check(observed_count() == loads[OBSERVE].calls, "prometheus-cpp's histogram reads back");

    bench_faster(loads[OURS].name, loads[OBSERVE].name, 6);
    bench_ratio(loads[OURS_TWO].name, loads[OURS].name);
    bench_within(loads[OURS_TWO].name, loads[OURS_APART].name, 1.15);
}
