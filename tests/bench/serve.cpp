/*
 * `serve labels` and `serve names`: a scrape of 10,000 counters, of one family or of one each, by
 * the route of telem serve and by prometheus-cpp. `serve produce`: a producer that ends with stdin.
 */
#include <cstdio>
#include <string>

#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <telemetry/telemetry.h>

#include "harness/bench.h"

extern "C" {
#include "base/memory.h"
#include "web/routes.h"
}

namespace
{

constexpr unsigned COUNTERS = 10000;
constexpr unsigned ROUNDS = 41;

double ms_since(uint64_t start_ns)
{
    return static_cast<double>(bench_now_ns() - start_ns) / 1e6;
}

uint64_t sum_of_counters(const std::string &scrape)
{
    uint64_t sum = 0;

    for (size_t at = 0; (at = scrape.find("\ntelem_work", at)) != std::string::npos; at++)
        sum += strtoull(&scrape[scrape.find(' ', at)], nullptr, 10);
    return sum;
}

/* All that a request costs short of the socket: the look for new processes, the read, the text. */
double time_ours(void *context)
{
    uint64_t start_ns = bench_now_ns();
    reply answer = routes_answer(static_cast<site *>(context), "/metrics", nullptr);

    text_free(&answer.body);
    return ms_since(start_ns);
}

double time_peer(void *context)
{
    uint64_t start_ns = bench_now_ns();

    prometheus::TextSerializer().Serialize(static_cast<prometheus::Registry *>(context)->Collect());
    return ms_since(start_ns);
}

void register_in_both(prometheus::Registry &registry, bool one_family)
{
    for (unsigned i = 0; i < COUNTERS; i++) {
        std::string number = std::to_string(i);
        std::string name = one_family ? "work" : "work_" + number;
        telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
        telem_label label = {"shard", number.c_str()};
        prometheus::Labels labels;

        options.help = "Work done.";
        if (one_family) {
            options.labels = &label;
            options.label_count = 1;
            labels[label.key] = label.value;
        }
        telem_counter_add(telem_counter_register(name.c_str(), &options), i);
        prometheus::BuildCounter()
            .Name("telem_" + name + "_total")
            .Help(options.help)
            .Register(registry)
            .Add(labels)
            .Increment(i);
    }
}

void measure(const std::string &shape)
{
    const uint64_t expected = uint64_t{COUNTERS} * (COUNTERS - 1) / 2;
    const std::string ours = "scrape, 10,000 " + shape;
    const std::string peer = "prometheus-cpp, 10,000 " + shape;
    prometheus::Registry registry;
    site served = {};

    /* As telem serve does; the peer shares the heap, and so the benefit. */
    memory_retain_freed();
    register_in_both(registry, shape == "labels");
    served.max_series = COUNTERS;
    served.follower.reader = telem_reader_attach(nullptr, nullptr, TELEM_ATTACH_ALL, nullptr);
    bench_check(served.follower.reader, "the reader attaches");

    bench_case cases[] = {{ours.c_str(), time_ours, &served}, {peer.c_str(), time_peer, &registry}};
    bench_measure(cases, BENCH_COUNT(cases), "ms", ROUNDS);
    reply answer = routes_answer(&served, "/metrics", nullptr);
    bench_check(sum_of_counters(text_string(&answer.body)) == expected, "our scrape adds up");
    bench_check(sum_of_counters(prometheus::TextSerializer().Serialize(registry.Collect())) ==
                    expected,
                "the peer's scrape adds up");
    bench_faster(ours.c_str(), peer.c_str(), 3);
    text_free(&answer.body);
    site_free(&served);
}

void produce()
{
    telem_kernel kernel = telem_kernel_register("matmul", "f32", nullptr, nullptr);

    for (uint64_t i = 0; i < 50; i++) {
        TELEM_SPAN("step");
        telem_kernel_launch(kernel, nullptr, 0, 1000 * i);
        telem_counter_add(telem_counter_register(("work_" + std::to_string(i)).c_str(), nullptr),
                          i);
    }
    puts("ready");
    fflush(stdout);
    getchar();
}

} // namespace

int main(int argc, char **argv)
{
    bench_check(argc == 2, "the argument is labels, names or produce");
    if (std::string(argv[1]) == "produce")
        produce();
    else
        measure(argv[1]);
}
