/*
 * Google Benchmark with libtelemetry. C++11; link telemetry, telemetry-reader and benchmark.
 *
 *     static void matmul(benchmark::State &state)
 *     {
 *         for (auto _ : telem::measure(state))
 *             multiply(state.range(0));
 *     }
 *     BENCHMARK(matmul)->Arg(1024);
 *     TELEM_BENCHMARK_MAIN();
 *
 * What the process records during the loop appears among the benchmark's counters, by the
 * iteration. If $TELEM_SAMPLES names a file, each repetition is appended to it as a sample for
 * `telem compare`; the program exits with status 1 if it cannot write them, as when it shows only
 * aggregates.
 *
 * The counters are NAME for a counter's value or a timer's count, NAME_ns for a timer's total,
 * `launches` and `kernel_ns` for all kernels, and `exact`, which is 0 if the figures are
 * incomplete. Your own are never replaced. The deprecated CSV output aborts unless the first
 * benchmark has every counter; use JSON.
 *
 * - The window covers the whole process, also between PauseTiming() and ResumeTiming().
 * - With Threads(n) it opens when the last thread reaches the loop, and has the iterations of all.
 * - Around `while (state.KeepRunning())`, declare `telem::measure window(state);` in its own scope.
 * - In a main() of your own, call telem::run_benchmarks() in place of RunSpecifiedBenchmarks().
 */
#ifndef TELEM_GOOGLE_BENCHMARK_HPP
#define TELEM_GOOGLE_BENCHMARK_HPP

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>
#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

namespace telem
{
namespace benchmark_detail
{

using Snapshot = std::unique_ptr<telem_snapshot, void (*)(telem_snapshot *)>;
using Figures = std::map<std::string, double>;

inline Snapshot own(telem_snapshot *snapshot)
{
    return Snapshot(snapshot, telem_snapshot_free);
}

/* What one pass through a timed loop recorded. */
struct Window {
    Snapshot snapshot;
    benchmark::IterationCount iterations;
    Figures figures;
};

/* One for the process. The threads of a benchmark share it under the lock. */
struct Shared {
    std::mutex lock;
    std::unique_ptr<telem_reader, void (*)(telem_reader *)> reader{nullptr, telem_reader_close};
    Snapshot start = own(nullptr); /* of the loop that is running */
    std::vector<Window> windows;   /* that no report has claimed yet */
    const char *path = std::getenv("TELEM_SAMPLES");
    bool reporting = false;
    std::string last_complaint;
    bool failed = false;

    bool wants_samples() const
    {
        return path && *path;
    }

    void complain(const std::string &message, bool is_failure)
    {
        if (message != last_complaint)
            std::fprintf(stderr, "telem: %s\n", message.c_str());
        last_complaint = message;
        failed |= is_failure;
    }

    /* Of the process's whole life, so that nobody's window is disturbed. */
    Snapshot take()
    {
        int status = telem_status();
        telem_error error;

        if (status) {
            if (status != -ECANCELED || wants_samples())
                complain(std::string("nothing is recorded: ") +
                             (status == -ECANCELED ? "TELEM_OFF is set" : std::strerror(-status)) +
                             "; check TELEM_OFF and TELEM_DIR",
                         wants_samples());
            return own(nullptr);
        }
        if (!reader)
            reader.reset(telem_reader_attach_self(&error));

        Snapshot snapshot =
            own(reader ? telem_snapshot_take(reader.get(), nullptr, TELEM_TAKE_FIGURES_ONLY, &error)
                       : nullptr);
        if (!snapshot)
            complain(error.message, true);
        return snapshot;
    }
};

inline Shared &shared()
{
    static Shared one;

    return one;
}

inline std::string spell(const telem_metric &metric, const char *suffix)
{
    std::string name = std::string(metric.name) + suffix;

    for (size_t i = 0; i < metric.label_count; i++)
        name += std::string(i ? "," : "{") + metric.labels[i].key + "=" + metric.labels[i].value;
    return metric.label_count ? name + "}" : name;
}

inline Figures per_iteration(const telem_snapshot *snapshot, double iterations)
{
    Figures figures;
    auto add = [&](const std::string &name, uint64_t amount) {
        if (amount)
            figures[name] += static_cast<double>(amount);
    };

    for (size_t i = 0; const telem_metric *metric = telem_snapshot_metric(snapshot, i); i++) {
        bool kernel = metric->kind == TELEM_KIND_KERNEL;

        add(kernel ? "launches" : spell(*metric, ""), metric->value + metric->count);
        add(kernel ? "kernel_ns" : spell(*metric, "_ns"), metric->total_ns);
    }
    for (auto &figure : figures)
        figure.second /= iterations;
    figures["exact"] = !telem_snapshot_incomplete(snapshot, 0);
    return figures;
}

/*
 * Passes all on to the usual display, and writes the samples. Only a report has a benchmark's name,
 * and tells a repetition from the trial passes that chose its number of iterations.
 */
class Reporter : public benchmark::BenchmarkReporter
{
  public:
    bool ReportContext(const Context &context) override
    {
        command = context.executable_name;
        return display->ReportContext(context);
    }

    void ReportRuns(const std::vector<Run> &runs) override
    {
        display->ReportRuns(runs);
        for (const Run &run : runs) {
            /* A run that was skipped has no time. */
            if (run.run_type == Run::RT_Iteration &&
                (has_failed(run, 0) || run.real_accumulated_time > 0 ||
                 run.cpu_accumulated_time > 0))
                write(run);
            else if (run.aggregate_name == "mean" && run.run_name.str() != last_written)
                shared().complain("samples need every repetition; leave out the options that show "
                                  "only aggregates",
                                  true);
        }
    }

    void Finalize() override
    {
        display->Finalize();
    }

  private:
    using Place = std::pair<int64_t, int64_t>;

    /* Before version 1.8, and since. */
    template <class R> static auto has_failed(const R &run, int) -> decltype(!!run.error_occurred)
    {
        return run.error_occurred;
    }

    template <class R> static bool has_failed(const R &run, long)
    {
        return run.skipped == decltype(run.skipped)::SkippedWithError;
    }

    /* The window that gave the run its counters: several benchmarks' repetitions may take turns. */
    static Snapshot claim(const Run &run)
    {
        std::vector<Window> &windows = shared().windows;
        auto best = windows.end();
        size_t most = 1;

        for (auto window = windows.begin(); window != windows.end(); ++window) {
            size_t equal = 0;

            for (const auto &figure : window->figures) {
                auto counter = run.counters.find(figure.first);

                equal += counter != run.counters.end() && counter->second.value == figure.second;
            }
            /* Of two that share as many, the one that has no others. */
            size_t score = equal ? 2 * equal + (equal == window->figures.size()) : 0;
            if (window->iterations == run.iterations && score >= most) {
                best = window;
                most = score;
            }
        }
        if (best == windows.end())
            return own(nullptr);

        Snapshot snapshot = std::move(best->snapshot);
        windows.erase(best);
        return snapshot;
    }

    static std::string nanoseconds(double seconds)
    {
        return std::to_string(std::llround(seconds * 1e9));
    }

    /* Which of the benchmarks of its name it is, so that the gate does not merge them. */
    size_t namesake_of(const Run &run)
    {
        auto &namesakes = places[run.run_name.str()];
        const Place place(run.family_index, run.per_family_instance_index);

        return namesakes.emplace(place, namesakes.size()).first->second;
    }

    void write(const Run &run)
    {
        const bool failed = has_failed(run, 0);
        const std::string namesake = std::to_string(namesake_of(run));
        std::vector<telem_label> context = {{"namesake", namesake.c_str()}};
        Snapshot snapshot = claim(run);

        /* A benchmark that measures nothing else still has its times. */
        if (!snapshot && !shared().failed)
            snapshot = own(telem_snapshot_sum(nullptr, 0, 0, nullptr));
        last_written = run.run_name.str();
        if (!snapshot)
            return;

        if (failed)
            context.push_back({"failure", "the benchmark reported an error"});
        if (command) {
            const char *slash = std::strrchr(command, '/');

            context.push_back({"command", command});
            context.push_back({"executable", slash ? slash + 1 : command});
        }

        bool described =
            !telem_snapshot_describe_host(snapshot.get()) &&
            !telem_snapshot_describe(snapshot.get(), last_written.c_str(),
                                     failed ? TELEM_UNKNOWN : static_cast<uint64_t>(run.iterations),
                                     context.data(), context.size());
        std::unique_ptr<char, void (*)(void *)> json(
            described ? telem_snapshot_to_json(snapshot.get(), nullptr) : nullptr, std::free);
        if (!json)
            return shared().complain("out of memory for a sample of " + last_written, true);
        append(std::string(json.get(), std::strlen(json.get()) - 1) +
               ",\"run\":{\"wall_ns\":" + nanoseconds(run.real_accumulated_time) +
               ",\"cpu_ns\":" + nanoseconds(run.cpu_accumulated_time) + "}}\n");
    }

    static void append(const std::string &line)
    {
        std::FILE *file = std::fopen(shared().path, "ae");

        /* Unbuffered, a line is one write, so that programs can share the file. */
        bool written = file && !std::setvbuf(file, nullptr, _IONBF, 0) &&
                       std::fwrite(line.data(), line.size(), 1, file) == 1;
        if ((file && std::fclose(file)) || !written)
            shared().complain(std::string("cannot write ") + shared().path + ": " +
                                  std::strerror(errno) + "; check TELEM_SAMPLES",
                              true);
    }

    benchmark::BenchmarkReporter *display = benchmark::CreateDefaultDisplayReporter();
    const char *command = nullptr;
    std::string last_written;
    std::map<std::string, std::map<Place, size_t>> places;
};

} // namespace benchmark_detail

/*
 * Stands for `state` in the timed loop, and measures from its construction to its destruction. With
 * several threads that is from the last one's arrival at the loop to the first one's leaving it.
 */
class measure
{
  public:
    explicit measure(benchmark::State &timed) : state(timed)
    {
        benchmark_detail::Shared &shared = benchmark_detail::shared();
        std::lock_guard<std::mutex> locked(shared.lock);

        shared.start = shared.take();
    }

    ~measure()
    {
        using namespace benchmark_detail;
        std::lock_guard<std::mutex> locked(shared().lock);
        Snapshot start = std::move(shared().start);
        Snapshot end =
            start && !state.error_occurred() && state.iterations() ? shared().take() : own(nullptr);
        telem_error error;

        if (!end)
            return;

        Window window = {own(telem_snapshot_diff(end.get(), start.get(), &error)),
                         state.iterations() * state.threads(),
                         {}};
        if (!window.snapshot) {
            shared().complain(error.message, true);
            return;
        }
        if (const telem_cause *cause = telem_snapshot_incomplete(window.snapshot.get(), 0))
            shared().complain(std::string("figures may be too low (") + cause->name +
                                  "): " + cause->advice,
                              false);
        window.figures =
            per_iteration(window.snapshot.get(), static_cast<double>(window.iterations));
        for (const auto &figure : window.figures)
            state.counters.emplace(figure.first, figure.second);
        if (shared().reporting)
            shared().windows.push_back(std::move(window));
        else if (shared().wants_samples())
            shared().complain(
                "TELEM_SAMPLES needs TELEM_BENCHMARK_MAIN() or telem::run_benchmarks()", true);
    }

    measure(const measure &) = delete;
    measure &operator=(const measure &) = delete;

    auto begin() -> decltype(std::declval<benchmark::State &>().begin())
    {
        return state.begin();
    }

    auto end() -> decltype(std::declval<benchmark::State &>().end())
    {
        return state.end();
    }

  private:
    benchmark::State &state;
};

/* For a main() of your own, in place of RunSpecifiedBenchmarks(). False if figures were lost. */
inline bool run_benchmarks()
{
    benchmark_detail::Shared &shared = benchmark_detail::shared();

    shared.reporting = shared.wants_samples();
    if (shared.reporting) {
        benchmark_detail::Reporter reporter;

        benchmark::RunSpecifiedBenchmarks(&reporter);
    } else {
        benchmark::RunSpecifiedBenchmarks();
    }
    shared.reporting = false;
    shared.windows.clear();
    return !shared.failed;
}

} // namespace telem

/* In place of BENCHMARK_MAIN(). */
#define TELEM_BENCHMARK_MAIN()                                                                     \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        ::benchmark::Initialize(&argc, argv);                                                      \
        if (::benchmark::ReportUnrecognizedArguments(argc, argv))                                  \
            return 1;                                                                              \
        bool measured = ::telem::run_benchmarks();                                                 \
        ::benchmark::Shutdown();                                                                   \
        return measured ? 0 : 1;                                                                   \
    }                                                                                              \
    int main(int, char **)

#endif
