#include <telemetry/records.h>
#include <telemetry/telemetry.h>

#include "paths.h"

static const uint64_t values[] = {64, 128, 64, 256, 16, 4};
static const telem_value shape[] = {{"m", 64}, {"n", 128}, {"k", 64}};
static const telem_value tuning[] = {{"workgroup", 256}, {"tile", 16}, {"unroll", 4}};
static telem_launch late = TELEM_LAUNCH_INIT;
static telem_op op = TELEM_OP_INIT;

static uint32_t counter(void)
{
    return telem_counter_register("counter", NULL).id;
}

static uint32_t saturating_counter(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.saturating = true;
    return telem_counter_register("saturating", &options).id;
}

static uint32_t gauge(void)
{
    return telem_gauge_register("gauge", NULL).id;
}

static uint32_t timer(void)
{
    op.name = "matmul";
    return telem_timer_register("timer", NULL).id;
}

static uint32_t kernel(void)
{
    late.values = values;
    late.value_count = 6;
    late.start_ns = telem_now_ns();
    late.duration_ns = 700;
    return telem_kernel_register("matmul", "f32", (const char *[]){"m", "n", "k", NULL},
                                 (const char *[]){"workgroup", "tile", "unroll", NULL})
        .id;
}

#define PATH(name, call)                                                                           \
    static void name(uint32_t id, uint64_t value)                                                  \
    {                                                                                              \
        (void)id, (void)value;                                                                     \
        call;                                                                                      \
    }

PATH(nothing, (void)0)
PATH(counter_add, telem_counter_add((telem_counter){id}, value))
PATH(gauge_set, telem_gauge_set((telem_gauge){id}, 1.5))
PATH(gauge_add, telem_gauge_add((telem_gauge){id}, 1.5))
PATH(timer_record, telem_timer_record((telem_timer){id}, value))
PATH(launch, telem_kernel_launch((telem_kernel){id}, values, 6, value))
PATH(launch_named, telem_kernel_launch_named("matmul", "f32", shape, 3, tuning, 3, value))
PATH(launch_late, telem_kernel_record((telem_kernel){id}, &late))
PATH(submitted, telem_kernel_submitted((telem_kernel){id}))
PATH(span, telem_span open = telem_span_begin((telem_timer){id}); telem_span_end(&open))
PATH(mark, telem_span open = telem_mark_begin("plan turn 7", 0); telem_span_end(&open))
PATH(op_record, telem_op_record(&op))
PATH(lookup, counter())

#undef telem_counter_add

static void counter_add_exported(uint32_t id, uint64_t value)
{
    telem_counter_add((telem_counter){id}, value);
}

const struct path paths[] = {
    {"nothing", nothing, counter},
    {"counter_add", counter_add, counter},
    {"counter_add_exported", counter_add_exported, counter},
    {"counter_add_saturating", counter_add, saturating_counter},
    {"gauge_set", gauge_set, gauge},
    {"gauge_add", gauge_add, gauge},
    {"timer_record", timer_record, timer},
    {"launch", launch, kernel},
    {"launch_named", launch_named, kernel},
    {"launch_late", launch_late, kernel},
    {"submitted", submitted, kernel},
    {"span", span, timer},
    {"mark", mark, timer},
    {"op_record", op_record, timer},
    {"lookup", lookup, counter},
    {NULL, NULL, NULL},
};
