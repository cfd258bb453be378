#include "mutex_list.h"
#include "recording.h"
#include "tracepoints.h"

enum { ROTATION = 64 };

static telem_kernel kernel;
static telem_kernel rotating_kernel;
static telem_kernel endless_kernel;
static const telem_value tuning[] = {{"workgroup", 256}, {"tile", 16}, {"unroll", MARKER}};

/* The launches go round `mask` + 1 shapes, and lie in a span. */
static inline void launch_shapes(telem_kernel launched, uint64_t first, uint64_t mask,
                                 uint64_t count)
{
    uint64_t values[] = {0, 128, 64, 256, 16, MARKER};

    TELEM_SPAN("launching");
    REPEAT (i, count) {
        values[0] = (first + i) & mask;
        telem_kernel_launch(launched, values, 6, durations[i % DURATION_COUNT]);
    }
}

static void loop_launch(uint64_t count)
{
    launch_shapes(kernel, 0, 0, count);
}

static void loop_launch_rotating(uint64_t count)
{
    launch_shapes(rotating_kernel, 0, ROTATION - 1, count);
}

static void loop_launch_endless(uint64_t count)
{
    static uint64_t shapes_seen;

    launch_shapes(endless_kernel, shapes_seen, UINT64_MAX, count);
    shapes_seen += count;
}

static void loop_launch_named(uint64_t count)
{
    telem_value shape[] = {{"m", 0}, {"n", 128}, {"k", 64}};

    REPEAT (i, count) {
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

static telem_kernel register_kernel(const char *name)
{
    return telem_kernel_register(name, "f32", (const char *[]){"m", "n", "k", NULL},
                                 (const char *[]){"workgroup", "tile", "unroll", NULL});
}

static void check_rows(const telem_snapshot *snapshot)
{
    const telem_metric *rotating = telem_snapshot_find_kernel(snapshot, "rotating", "f32");
    const telem_metric *endless = telem_snapshot_find_kernel(snapshot, "endless", "f32");

    bench_check(rotating->by_shape_count == ROTATION && !rotating->by_shape[ROTATION - 1].is_null,
                "each shape in rotation has its row");
    bench_check(rotating->by_span[0].depth == 1 && rotating->by_span[0].count == rotating->count,
                "the launches lie in their span");
    bench_check(endless->by_shape[endless->by_shape_count - 1].is_null,
                "endless shapes reach the null row");
}

static void check_launches(uint64_t recorded)
{
    telem_snapshot *snapshot = bench_snapshot_self();
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_launch_record *launch = telem_snapshot_launch(snapshot, 0);

    bench_check(figure_in(snapshot, TELEM_KIND_KERNEL, "matmul") +
                        figure_in(snapshot, TELEM_KIND_KERNEL, "rotating") +
                        figure_in(snapshot, TELEM_KIND_KERNEL, "endless") ==
                    recorded,
                "the kernels read back");
    bench_check(summary->launch_count + summary->dropped_launches == recorded,
                "kept and dropped launches add up");
    bench_check(launch && launch->tuning_count == 3 && launch->tuning[2].value == MARKER,
                "a launch has its values");
    check_rows(snapshot);
    telem_snapshot_free(snapshot);
}

void measure_launches(void)
{
    enum { OURS, OURS_TWO, OURS_APART, ROTATING, ENDLESS, NAMED, TRACEPOINT, MUTEX_LIST, CLOCK };
    struct workload loads[] = {
        [OURS] = {"launch", loop_launch, 400000, 1, 0},
        [OURS_TWO] = {"launch, 2 threads", loop_launch, 400000, 2, 0},
        [OURS_APART] = {"launch, 2 processes", loop_launch, 400000, TWO_PROCESSES, 0},
        [ROTATING] = {"launch, 64 shapes in rotation", loop_launch_rotating, 400000, 1, 0},
        [ENDLESS] = {"launch, endless shapes", loop_launch_endless, 400000, 1, 0},
        [NAMED] = {"launch by name", loop_launch_named, 80000, 1, 0},
        [TRACEPOINT] = {"LTTng tracepoint", loop_tracepoint, 50000, 1, 0},
        [MUTEX_LIST] = {"mutex list", loop_mutex_list, 40000, 1, 0},
        [CLOCK] = {"clock read", loop_clock_read, 600000, 1, 0},
    };

    kernel = register_kernel("matmul");
    rotating_kernel = register_kernel("rotating");
    endless_kernel = register_kernel("endless");
    bench_check(lttng_ust_tracepoint_enabled(bench, launch), "LTTng traces launches");
    measure_workloads(loads, BENCH_COUNT(loads));
    check_launches(loads[ROTATING].calls + loads[ENDLESS].calls + loads[OURS].calls +
                   loads[OURS_TWO].calls + loads[OURS_APART].calls + loads[NAMED].calls);
    bench_check(mutex_list_newest_value() == loads[MUTEX_LIST].count - 1,
                "the mutex list reads back");

    bench_faster(loads[OURS].name, loads[TRACEPOINT].name, 6);
    bench_faster(loads[OURS].name, loads[MUTEX_LIST].name, 8);
    bench_within(loads[OURS].name, loads[CLOCK].name, 1.5);
    bench_within(loads[ROTATING].name, loads[CLOCK].name, 1.8);
    bench_within(loads[ENDLESS].name, loads[CLOCK].name, 2.3);
    bench_ratio(loads[OURS_TWO].name, loads[OURS].name);
    bench_within(loads[OURS_TWO].name, loads[OURS_APART].name, 1.15);
}
