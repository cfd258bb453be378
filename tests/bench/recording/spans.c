#include "recording.h"
#include "tracepoints.h"

#define MINUTE_NS UINT64_C(60000000000)

static telem_timer timer;
static telem_context request;

static void loop_span(uint64_t count)
{
    REPEAT (i, count) {
        telem_span span = telem_span_begin(timer);

        telem_span_end(&span);
    }
}

static void loop_entry(uint64_t count)
{
    REPEAT (i, count)
        telem_context_leave(telem_context_enter(request));
}

static void loop_tracepoints(uint64_t count)
{
    REPEAT (i, count) {
        lttng_ust_tracepoint(bench, begin, timer.id);
        lttng_ust_tracepoint(bench, end, timer.id);
    }
}

void measure_spans(void)
{
    enum { OURS, OURS_TWO, OURS_APART, ENTRY, TRACEPOINTS, CLOCK };
    struct workload loads[] = {
        [OURS] = {"span", loop_span, 250000, 1, 0},
        [OURS_TWO] = {"span, 2 threads", loop_span, 250000, 2, 0},
        [OURS_APART] = {"span, 2 processes", loop_span, 250000, TWO_PROCESSES, 0},
        [ENTRY] = {"entering and leaving a span", loop_entry, 1000000, 1, 0},
        [TRACEPOINTS] = {"two LTTng tracepoints", loop_tracepoints, 30000, 1, 0},
        [CLOCK] = {"two clock reads", loop_two_clock_reads, 300000, 1, 0},
    };
    telem_span open = telem_span_begin_as(telem_timer_register("request", NULL), TELEM_SPAN_ASYNC);

    request = telem_span_context(&open);
    timer = telem_timer_register("spans", NULL);
    bench_check(lttng_ust_tracepoint_enabled(bench, begin), "LTTng traces begins");
    bench_check(lttng_ust_tracepoint_enabled(bench, end), "LTTng traces ends");
    measure_workloads(loads, BENCH_COUNT(loads));
    bench_check(request.span && telem_span_end(&open), "the span that is entered was open");
    bench_check(read_back(TELEM_KIND_TIMER, "spans") ==
                    loads[OURS].calls + loads[OURS_TWO].calls + loads[OURS_APART].calls,
                "the spans read back");

    bench_within(loads[OURS].name, loads[CLOCK].name, 1.15);
    bench_faster(loads[OURS].name, loads[TRACEPOINTS].name, 6);
    bench_within(loads[ENTRY].name, loads[OURS].name, 1);
    bench_ratio(loads[OURS_TWO].name, loads[OURS].name);
    bench_within(loads[OURS_TWO].name, loads[OURS_APART].name, 1.15);
}

void measure_span_bursts(void)
{
    struct workload spans = {"span", loop_span, 250000, 1, 0};
    struct workload clocks = {"two clock reads", loop_two_clock_reads, 250000, 1, 0};
    uint64_t end_ns = bench_now_ns() + MINUTE_NS;

    timer = telem_timer_register("spans", NULL);
    time_workload(&spans);
    while (bench_now_ns() < end_ns) {
        bench_figure(spans.name, time_workload(&spans), "ns");
        bench_figure(clocks.name, time_workload(&clocks), "ns");
    }
    bench_check(read_back(TELEM_KIND_TIMER, "spans") == spans.calls, "the spans read back");

    bench_within(spans.name, clocks.name, 1.15);
    bench_within_when_slow(spans.name, clocks.name, 1.15);
}
