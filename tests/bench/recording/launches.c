#include "mutex_list.h"
#include "recording.h"
#include "tracepoints.h"

static telem_kernel kernel;
static const telem_value tuning[] = {{"workgroup", 256}, {"tile", 16}, {"unroll", MARKER}};

static void loop_launch(uint64_t count)
{
    uint64_t values[] = {0, 128, 64, 256, 16, MARKER};

    REPEAT (i, count) {
        values[0] = i;
        telem_kernel_launch(kernel, values, 6, durations[i % DURATION_COUNT]);
    }
}

static void loop_launch_named(uint64_t count)
{
    telem_value shape[] = {{"m", 0}, {"n", 128}, {"k", 64}};

    REPEAT (i, count) {
        shape[0].value = i;
        telem_kernel_launch_named("matmul", "f32", shape, 3, tuning, 3,
                                  durations[i % DURATION_COUNT]);
    }
}

static void loop_tracepoint(uint64_t count)
{
    uint64_t values[] = {0, 128, 64, 256, 16, MARKER};

    REPEAT (i, count) {
        values[0] = i;
        lttng_ust_tracepoint(bench, launch, kernel.id, values, durations[i % DURATION_COUNT]);
    }
}

static void loop_mutex_list(uint64_t count)
{
    telem_value shape[] = {{"m", 0}, {"n", 128}, {"k", 64}};

    REPEAT (i, count) {
        shape[0].value = i;
        mutex_list_record("matmul", "f32", shape, 3, tuning, 3);
    }
}

static void check_rings(uint64_t recorded)
{
    telem_snapshot *snapshot = bench_snapshot_self();
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_launch_record *launch = telem_snapshot_launch(snapshot, 0);

    bench_check(figure_in(snapshot, TELEM_KIND_KERNEL, "matmul") == recorded,
                "the kernel reads back");
    bench_check(summary->launch_count + summary->dropped_launches == recorded,
                "kept and dropped launches add up");
    bench_check(launch && launch->tuning_count == 3 && launch->tuning[2].value == MARKER,
                "a launch has its values");
    telem_snapshot_free(snapshot);
}

void measure_launches(void)
{
    enum { OURS, OURS_TWO, OURS_IN_TURN, NAMED, TRACEPOINT, MUTEX_LIST, CLOCK };
    struct workload loads[] = {
        [OURS] = {"launch", loop_launch, 400000, 1, 0},
        [OURS_TWO] = {"launch, 2 threads", loop_launch, 400000, 2, 0},
        [OURS_IN_TURN] = {"launch, 2 threads in turn", loop_launch, 400000, IN_TURN, 0},
        [NAMED] = {"launch by name", loop_launch_named, 80000, 1, 0},
        [TRACEPOINT] = {"LTTng tracepoint", loop_tracepoint, 50000, 1, 0},
        [MUTEX_LIST] = {"mutex list", loop_mutex_list, 40000, 1, 0},
        [CLOCK] = {"clock read", loop_clock_read, 600000, 1, 0},
    };

    kernel = telem_kernel_register("matmul", "f32", (const char *[]){"m", "n", "k", NULL},
                                   (const char *[]){"workgroup", "tile", "unroll", NULL});
    bench_check(lttng_ust_tracepoint_enabled(bench, launch), "LTTng traces launches");
    measure_workloads(loads, BENCH_COUNT(loads));
    check_rings(loads[OURS].calls + loads[OURS_TWO].calls + loads[OURS_IN_TURN].calls +
                loads[NAMED].calls);
    bench_check(mutex_list_newest_value() == loads[MUTEX_LIST].count - 1,
                "the mutex list reads back");

    bench_faster(loads[OURS].name, loads[TRACEPOINT].name, 6);
    bench_faster(loads[OURS].name, loads[MUTEX_LIST].name, 8);
    bench_within(loads[OURS].name, loads[CLOCK].name, 2);
    bench_within(loads[OURS_TWO].name, loads[OURS].name, 1.15);
    bench_within(loads[OURS_TWO].name, loads[OURS_IN_TURN].name, 1.15);
}
