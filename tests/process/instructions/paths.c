#include <telemetry/records.h>
#include <telemetry/telemetry.h>

#include "paths.h"

static const uint64_t values[] = {64, 128, 64, 256, 16, 4};
static const telem_value shape[] = {{"m", 64}, {"n", 128}, {"k", 64}};
static const telem_value tuning[] = {{"workgroup", 256}, {"tile", 16}, {"unroll", 4}};
static telem_launch late = TELEM_LAUNCH_INIT;
static telem_launch placed = TELEM_LAUNCH_INIT;
static telem_stream_event event = TELEM_STREAM_EVENT_INIT;
static uint64_t shapes_seen;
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

static uint32_t counter_by_span(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.by_span = true;
    return telem_counter_register("by_span", &options).id;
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

/* A span that is preempted would otherwise be the first use of its power of two. */
static uint32_t timer_of_spans(void)
{
    uint32_t id = timer();

    for (unsigned power = 0; power < 32; power++)
        telem_timer_record((telem_timer){id}, UINT64_C(1) << power);
    return id;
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

/* As an adapter records it: two launches in turn, from different spans of another thread. */
static uint64_t submitted_in[2];

static uint32_t adapters_kernel(void)
{
    uint32_t id = kernel();

    placed = late;
    placed.device = placed.stream = placed.span = placed.tid = 1;
    event.name = "copy to device";
    event.start_ns = event.duration_ns = event.bytes = event.device = event.stream = 1;

    TELEM_SPAN("submits");
    submitted_in[1] = telem_span_path();
    return id;
}

static telem_loan loan;

static uint32_t lender(void)
{
    uint32_t id = timer_of_spans();
    telem_span span = telem_span_begin_as((telem_timer){id}, TELEM_SPAN_ASYNC);
    telem_entry entry = telem_context_enter(telem_span_context(&span));

    telem_context_lend(&loan, 1);
    telem_context_leave(entry);
    return id;
}

static void launch_with(uint32_t id, uint64_t m, uint64_t duration_ns)
{
    static uint64_t changing[] = {0, 128, 64, 256, 16, 4};

    changing[0] = m;
    telem_kernel_launch((telem_kernel){id}, changing, 6, duration_ns);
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
PATH(launch_rotating, launch_with(id, value % 64, value))
PATH(launch_endless, launch_with(id, shapes_seen++, value))
PATH(launch_named, telem_kernel_launch_named("matmul", "f32", shape, 3, tuning, 3, value))
PATH(launch_late, telem_kernel_record((telem_kernel){id}, &late))
PATH(launch_placed, placed.path = submitted_in[value % 2];
     telem_kernel_record((telem_kernel){id}, &placed))
PATH(stream_event, telem_stream_event_record(&event))
PATH(span_path, telem_span_path())
PATH(submitted, telem_kernel_submitted((telem_kernel){id}))
PATH(span, telem_span open = telem_span_begin((telem_timer){id}); telem_span_end(&open))
PATH(enter_leave, telem_context_leave(telem_context_enter((telem_context){value, submitted_in[1]})))
PATH(detached_span, telem_span open = telem_span_begin_as((telem_timer){id}, TELEM_SPAN_ASYNC);
     telem_span_context(&open); telem_span_end(&open))
PATH(borrow_leave, telem_context_leave(telem_context_borrow(loan)))
PATH(borrowed_span, telem_entry entry = telem_context_borrow(loan); span(id, value);
     telem_context_leave(entry))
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
    {"counter_add_by_span", counter_add, counter_by_span},
    {"gauge_set", gauge_set, gauge},
    {"gauge_add", gauge_add, gauge},
    {"timer_record", timer_record, timer},
    {"launch", launch, kernel},
    {"launch_rotating", launch_rotating, kernel},
    {"launch_named", launch_named, kernel},
    {"launch_late", launch_late, kernel},
    {"launch_placed", launch_placed, adapters_kernel},
    {"launch_endless", launch_endless, kernel},
    {"stream_event", stream_event, adapters_kernel},
    {"span_path", span_path, timer},
    {"submitted", submitted, kernel},
    {"span", span, timer_of_spans},
    {"enter_leave", enter_leave, adapters_kernel},
    {"detached_span", detached_span, timer},
    {"mark", mark, timer},
    {"op_record", op_record, timer},
    {"lookup", lookup, counter},
    {"borrow_leave", borrow_leave, lender},
    {"borrowed_span", borrowed_span, lender},
    {NULL, NULL, NULL},
};
