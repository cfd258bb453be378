#include <string.h>

#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(storages);

#define DEFAULT_LIMIT 65536

static void touch(void (*call)(const telem_memory *), int first, int end)
{
    telem_memory memory = TELEM_MEMORY_INIT;
    char id[16];

    memory.storage_id = id;
    memory.device = "gpu0";
    memory.bytes = 3;
    for (int i = first; i < end; i++) {
        snprintf(id, sizeof id, "s%d", i);
        call(&memory);
    }
}

static void *allocate_all(void *unused)
{
    touch(telem_memory_alloc, 0, DEFAULT_LIMIT - 4);
    return unused;
}

static void *free_all(void *unused)
{
    touch(telem_memory_free, 0, DEFAULT_LIMIT);
    return unused;
}

static double live_bytes(void)
{
    own_snapshot(0);
    return own_metric(TELEM_KIND_GAUGE, "memory_live_bytes")->level;
}

Test(storages, racing_threads_count_each_storage_once)
{
    for (int round = 0; round < 3; round++) {
        own_run_threads(4, allocate_all, NULL);
        cr_assert_eq(live_bytes(), 3.0 * (DEFAULT_LIMIT - 4));
        own_run_threads(4, free_all, NULL);
        cr_assert_eq(live_bytes(), 0);
    }
    cr_assert_eq(own_metric(TELEM_KIND_GAUGE, "device_peak_bytes")->level,
                 3.0 * (DEFAULT_LIMIT - 4));
    cr_assert_not(own_process()->memory_partial);
}

Test(storages, one_past_the_limit_is_an_error_and_marks_the_figures_partial)
{
    touch(telem_memory_alloc, 0, DEFAULT_LIMIT);
    touch(telem_memory_alloc, 0, 10);
    cr_assert_eq(live_bytes(), 3.0 * DEFAULT_LIMIT);
    cr_assert_not(own_process()->memory_partial);
    touch(telem_memory_alloc, DEFAULT_LIMIT, DEFAULT_LIMIT + 1);
    cr_assert_eq(live_bytes(), 3.0 * DEFAULT_LIMIT);
    cr_assert(own_process()->memory_partial);
    cr_assert_eq(own_errors("too_many_storages"), 1);
}

Test(storages, a_refused_first_alloc_does_not_stop_later_ones)
{
    static char device[TELEM_MAX_STRING + 2];
    telem_memory memory = TELEM_MEMORY_INIT;

    memory.storage_id = "s";
    memory.device = memset(device, 'x', TELEM_MAX_STRING + 1);
    memory.bytes = 1;
    telem_memory_alloc(&memory);
    touch(telem_memory_alloc, 0, 2);
    cr_assert_eq(live_bytes(), 6);
}
