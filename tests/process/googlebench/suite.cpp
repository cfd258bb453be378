/* Benchmarks whose figures by the iteration are known. READBACKS=N makes `matmul/64` read N times.
 */
#include <cstdlib>

#include <telemetry/google_benchmark.hpp>

static void count(const char *name, uint64_t amount)
{
    telem_counter_add(telem_counter_register(name, nullptr), amount);
}

static void matmul(benchmark::State &state)
{
    const char *const keys[] = {"n", nullptr};
    const char *readbacks = state.range(0) == 64 ? std::getenv("READBACKS") : nullptr;
    const uint64_t size = static_cast<uint64_t>(state.range(0));
    telem_kernel kernel = telem_kernel_register("gemm", "f32", keys, nullptr);

    count("setup", 1);
    for (auto _ : telem::measure(state)) {
        telem_kernel_launch(kernel, &size, 1, 10 * size);
        telem_kernel_launch(kernel, &size, 1, 10 * size);
        count("download_bytes", size * (readbacks ? std::strtoull(readbacks, nullptr, 10) : 1));
    }
    count("teardown", 1);
}
BENCHMARK(matmul)->Arg(8)->Arg(64);

static void threaded(benchmark::State &state)
{
    count("setup", 1);
    for (auto _ : telem::measure(state))
        count("rows", 3);
    count("teardown", 1);
}
BENCHMARK(threaded)->Threads(3)->Iterations(100);

static void batched(benchmark::State &state)
{
    telem::measure window(state);

    while (state.KeepRunningBatch(7))
        count("rows", 35);
    state.counters["own"] = 1.5;
}
BENCHMARK(batched)->Iterations(100);

/* The same number of iterations as `batched`, so only their counters tell the two apart. */
static void fixed(benchmark::State &state)
{
    for (auto _ : telem::measure(state))
        telem_timer_record(telem_timer_register("sync", nullptr), 40);
}
BENCHMARK(fixed)->Iterations(105);

static void unmeasured(benchmark::State &state)
{
    for (auto _ : state)
        count("rows", 1);
}
BENCHMARK(unmeasured)->Iterations(105);

static const bool has_namesake =
    std::getenv("NAMESAKE") && benchmark::RegisterBenchmark("fixed", fixed)->Iterations(105);

static void failing(benchmark::State &state)
{
    for (auto _ : telem::measure(state)) {
        state.SkipWithError("no device");
        break;
    }
}
BENCHMARK(failing);

TELEM_BENCHMARK_MAIN();
