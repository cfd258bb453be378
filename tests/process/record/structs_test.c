/* The structs that a program fills in. */
#include <telemetry/accel.h>
#include <telemetry/records.h>

#include "own.h"

RECORD_SUITE(structs);

/* One call with each struct, as `change` leaves it. */
static void pass_each(void *(*change)(void *))
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    telem_launch launch = TELEM_LAUNCH_INIT;
    telem_stream_event event = TELEM_STREAM_EVENT_INIT;
    telem_accel accel = TELEM_ACCEL_INIT;
    telem_op op = TELEM_OP_INIT;
    telem_tensor tensor = TELEM_TENSOR_INIT;
    telem_memory memory = TELEM_MEMORY_INIT;
    telem_device_interval interval = TELEM_DEVICE_INTERVAL_INIT;
    telem_device_memory device_memory = TELEM_DEVICE_MEMORY_INIT;

    event.name = op.name = memory.storage_id = memory.device = "name";
    memory.bytes = 64;
    telem_counter_add(telem_counter_register("items", change(&options)), 3);
    telem_kernel_record(telem_kernel_register("k", NULL, NULL, NULL), change(&launch));
    telem_stream_event_record(change(&event));
    telem_accel_register(change(&accel), NULL, 0);
    telem_op_record(change(&op));
    telem_tensor_record(change(&tensor));
    telem_memory_alloc(change(&memory));
    telem_device_interval_record(change(&interval));
    telem_device_memory_record(change(&device_memory));
    own_snapshot(0);
}

static void *as_it_is(void *given)
{
    return given;
}

Test(structs, one_that_began_from_its_init_is_accepted)
{
    pass_each(as_it_is);
    cr_assert_eq(own_summary()->error_count, 0);
    cr_assert_eq(own_counter("items"), 3);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "k")->count, 1);
    cr_assert_eq(own_metric(TELEM_KIND_OP, "name")->count, 1);
    cr_assert_eq(own_metric(TELEM_KIND_GAUGE, "device_live_bytes")->level, 64);
}

static void *without_size(void *given)
{
    *(size_t *)given = 0;
    return given;
}

Test(structs, one_without_its_init_is_refused)
{
    pass_each(without_size);
    cr_assert_eq(own_errors("bad_argument"), 9);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "k")->count, 0);
}
