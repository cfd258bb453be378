#include <pcp/pmapi.h>

#include <pcp/mmv_stats.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "recording.h"

static telem_counter counter;
static uint64_t *plain_pointer;
static void *mmv_map;
static pmAtomValue *mmv_value;
static struct {
    _Alignas(128) atomic_uint_fast64_t value;
} shared;

static void loop_counter(uint64_t count)
{
    REPEAT (i, count)
        telem_counter_add(counter, 1);
}

#undef telem_counter_add

static void loop_exported_counter(uint64_t count)
{
    REPEAT (i, count)
        telem_counter_add(counter, 1);
}

void loop_fetch_add(uint64_t count)
{
    REPEAT (i, count)
        atomic_fetch_add_explicit(&shared.value, 1, memory_order_relaxed);
}

/* The floor: no counter that others can read does less. */
static void loop_plain_add(uint64_t count)
{
    REPEAT (i, count)
        *plain_pointer += 1;
}

static void loop_mmv(uint64_t count)
{
    REPEAT (i, count)
        mmv_inc(mmv_map, mmv_value);
}

static mmv_registry_t *start_mmv(void)
{
    mmv_registry_t *registry = mmv_stats_registry("bench", 1, MMV_FLAG_PROCESS);
    pmUnits units = MMV_UNITS(0, 0, 1, 0, 0, PM_COUNT_ONE);

    bench_check(registry, "MMV makes a registry");
    mmv_stats_add_metric(registry, "adds", 1, MMV_TYPE_U64, MMV_SEM_COUNTER, units,
                         (int)MMV_INDOM_NULL, "", "");
    mmv_map = mmv_stats_start(registry);
    bench_check(mmv_map, "MMV makes its file");
    mmv_value = mmv_lookup_value_desc(mmv_map, "adds", NULL);
    bench_check(mmv_value, "MMV finds its counter");
    return registry;
}

void measure_counters(void)
{
    enum { OURS, OURS_TWO, OURS_APART, EXPORTED, FETCH_ADD, FETCH_ADD_TWO, MMV, PLAIN };
    struct workload loads[] = {
        [OURS] = {"counter add", loop_counter, 8000000, 1, 0},
        [OURS_TWO] = {"counter add, 2 threads", loop_counter, 8000000, 2, 0},
        [OURS_APART] = {"counter add, 2 processes", loop_counter, 8000000, TWO_PROCESSES, 0},
        [EXPORTED] = {"counter add, not inlined", loop_exported_counter, 4000000, 1, 0},
        [FETCH_ADD] = {"fetch_add", loop_fetch_add, 2000000, 1, 0},
        [FETCH_ADD_TWO] = {"fetch_add, 2 threads", loop_fetch_add, 1000000, 2, 0},
        [MMV] = {"mmv_inc", loop_mmv, 2000000, 1, 0},
        [PLAIN] = {"plain add through a pointer", loop_plain_add, 8000000, 1, 0},
    };
    mmv_registry_t *registry = start_mmv();

    counter = telem_counter_register("adds", NULL);
    plain_pointer = calloc(1, sizeof *plain_pointer);
    bench_check(plain_pointer, "there is memory");
    measure_workloads(loads, BENCH_COUNT(loads));
    bench_check(read_back(TELEM_KIND_COUNTER, "adds") == loads[OURS].calls + loads[OURS_TWO].calls +
                                                             loads[OURS_APART].calls +
                                                             loads[EXPORTED].calls,
                "the counter reads back");
    bench_check(shared.value == loads[FETCH_ADD].calls + loads[FETCH_ADD_TWO].calls,
                "fetch_add's counter reads back");
    bench_check(mmv_value->ull == loads[MMV].calls, "MMV's counter reads back");
    bench_check(*plain_pointer == loads[PLAIN].calls, "the plain counter reads back");
    free(plain_pointer);
    mmv_stats_free(registry);

    bench_ratio(loads[OURS].name, loads[PLAIN].name);
    bench_faster(loads[OURS].name, loads[FETCH_ADD].name, 2);
    bench_faster(loads[OURS].name, loads[MMV].name, 3);
    bench_faster(loads[OURS_TWO].name, loads[FETCH_ADD_TWO].name, 15);
    bench_ratio(loads[OURS_TWO].name, loads[OURS].name);
    bench_within(loads[OURS_TWO].name, loads[OURS_APART].name, 1.15);
}
