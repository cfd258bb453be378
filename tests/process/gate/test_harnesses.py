"""The result files of other harnesses, written by the real ones."""

import json
import sys

import pytest
from gate_samples import by_benchmark, write
from support import need, run

JSON = "--format=json"
GOOGLE_SUITE = r"""
#include <benchmark/benchmark.h>
#include <cstdlib>

static void timed(benchmark::State &state)
{
    for (auto _ : state)
        state.SetIterationTime(1e-3 * atoi(getenv("MILLISECONDS")));
    state.counters["tokens"] = {100, benchmark::Counter::kIsIterationInvariantRate};
    state.counters["rows"] = getenv("ROWS") ? 10 : 1;
    if (getenv("BREAK"))
        state.SkipWithError("no device");
}
BENCHMARK(timed)->UseManualTime()->Iterations(3)->Name("in_ms")->Unit(benchmark::kMillisecond);
BENCHMARK(timed)->UseManualTime()->Iterations(7)->Name("in_ns");
BENCHMARK(timed)->UseManualTime()->Iterations(7)->Name(getenv("SAME") ? "in_ns" : "DISABLED_");
BENCHMARK_MAIN();
"""
PYTEST_SUITE = """
import itertools, os, pytest

@pytest.mark.benchmark(timer=itertools.count(0, float(os.environ["SECONDS_A_ROUND"])).__next__)
def test_work(benchmark):
    benchmark.pedantic(int, rounds=6, iterations=4)
"""


def wall_times(result):
    return {name: row for (name, figure), row in by_benchmark(result).items()
            if figure == "wall_time()"}


@pytest.fixture(scope="module")
def google_suite(tmp_path_factory):
    if run("pkg-config", "--exists", "benchmark", status=None).returncode:
        pytest.skip("Google Benchmark is not installed")
    program = tmp_path_factory.mktemp("google") / "suite"
    run(need("c++"), "-x", "c++", "-", "-lbenchmark", "-o", program, input=GOOGLE_SUITE)
    return program


@pytest.fixture
def google(google_suite, tmp_path):
    def results(name, milliseconds, *options, **env):
        run(google_suite, "--benchmark_repetitions=6", f"--benchmark_out={tmp_path / name}",
            *options, env={"MILLISECONDS": milliseconds, **env})
        return tmp_path / name
    return results


def test_google_benchmarks_units_are_converted_and_its_aggregates_are_no_samples(telem, google):
    result = telem("compare", google("base", 2), google("new", 3), JSON, status=1)
    assert json.loads(result.stdout)["new_samples"] == 12
    assert [(name[:5], row["base"], row["new"], row["finding"])
            for name, row in sorted(wall_times(result).items())] == [
        (name, pytest.approx(2e6), pytest.approx(3e6), "regressed") for name in ("in_ms", "in_ns")]


def test_google_benchmarks_aggregates_alone_are_too_few(telem, google):
    only = google("only", 2, "--benchmark_report_aggregates_only")
    assert "leave out --benchmark_report_aggregates_only" in telem("compare", only, only,
                                                                   status=2).stderr


def test_a_google_benchmark_that_failed_is_no_pass(telem, google):
    result = telem("compare", google("base", 2), google("new", 1, BREAK=1), status=2)
    assert "a run failed: no device" in result.stdout


def test_a_rate_is_worse_when_it_falls_and_a_plain_counter_when_it_rises(telem, google):
    def worse(base, new):
        rows = by_benchmark(telem("compare", base, new, JSON, status=None))
        return {figure for (_, figure), row in rows.items() if row["finding"] == "worse"}

    slow, fast = google("slow", 4), google("fast", 2, ROWS=1)
    assert (worse(slow, fast), worse(fast, slow)) == ({"rows"}, {"tokens"})
    telem("compare", "--judge=gauges", "--filter=tokens", slow, fast)


def test_a_rate_is_known_by_its_repetitions_also_if_the_work_changes(telem, tmp_path):
    for name, work in ("base", 100), ("new", 300):
        (tmp_path / name).write_text(json.dumps({"benchmarks": [
            {"name": "a", "time_unit": "s", "real_time": 1, "cpu_time": time, "rate": work / time}
            for time in (1, 1.01, 1.02, 1.03, 1.04, 1.05)]}))
    telem("compare", "--judge=gauges", "base", "new", cwd=tmp_path)
    telem("compare", "--judge=gauges", "new", "base", cwd=tmp_path, status=1)


@pytest.mark.parametrize("option", ["enable_random_interleaving", "report_aggregates_only"])
def test_two_google_benchmarks_of_one_name_are_not_merged(telem, google, option):
    path = google("same", 2, f"--benchmark_{option}", SAME=1)
    rules = json.loads(telem("check", "-", path, JSON, input="wall_time() < 1 s", status=2).stdout)
    assert {row["benchmark"][:5]: row["verdict"] for row in rules["rules"]} == {
        "in_ms": "pass", "in_ns": "undecided"}


def hyperfine(*results):
    return {"results": [{"command": command, "parameters": parameters, "times": [seconds] * 5}
                        for command, parameters, seconds in results]}


@pytest.mark.parametrize("command, names", [
    ("sha256", ["sha256 (level = 2)", "sha256 (level = 5)", "sha256 (level = 6)"]),
    ("mix 2 5", ["mix 2 5 (level = 2)", "mix 2 5 (level = 5)", "mix 2 5 (level = 6)"]),
    ("gzip -{}", ["gzip -2", "gzip -5", "gzip -6"])])
def test_hyperfines_parameters_keep_benchmarks_apart(telem, tmp_path, command, names):
    (tmp_path / "in").write_text(json.dumps(hyperfine(*(
        (command.format(level), {"level": level}, seconds)
        for level, seconds in (("2", 0.01), ("5", 0.1), ("6", 1))))))
    result = telem("check", "-", tmp_path / "in", JSON, input="wall_time() < 500 ms", status=1)
    assert {row["benchmark"]: row["verdict"] for row in json.loads(result.stdout)["rules"]} == dict(
        zip(names, ["pass", "pass", "fail"]))


OLD_GOOGLE_RUN = {"name": "a", "repetition_index": 0, "real_time": 1, "cpu_time": 1,
                  "time_unit": "s"}


@pytest.mark.parametrize("documents, status", [
    ([hyperfine(("a", {}, 1), ("a", {}, 1))], 2),
    ([hyperfine(("a", {}, 1)), hyperfine(("a", {}, 1))], 0),
    ([hyperfine(("a 1 2", {"n": "1"}, 1)), hyperfine(("a 1 2", {"n": "2"}, 1))], 2),
    ([{"benchmarks": [{"name": "a", "stats": {"data": [1] * 5}}] * 2}], 2),
    ([{"benchmarks": [OLD_GOOGLE_RUN] * 2}], 2),
    ([{"context": {"executable": name}, "benchmarks": [OLD_GOOGLE_RUN]} for name in "xy" * 3], 2),
    ([{"context": {"executable": name}, "benchmarks": [OLD_GOOGLE_RUN]}
      for name in ["x", "./x"] * 3], 0)], ids=range(7))
def test_benchmarks_that_cannot_be_told_apart_are_undecided(telem, tmp_path, documents, status):
    path = write(tmp_path / "in", documents)
    for result in (telem("compare", path, path, status=status),
                   telem("check", "-", path, input="wall_time() < 2 s", status=status)):
        assert ("several benchmarks have this name" in result.stdout) == (status == 2)
    telem("compare", "--export=go", path, status=status)


@pytest.mark.parametrize("results", [
    {"meta": {}, "devices": [], "benchmarks": [{"name": "copy", "axes": [], "states": []}]},
    {"mean": {"point_estimate": 5.0}, "median": {"point_estimate": 4.0}},
    [{"model_type": "llama", "avg_ns": 5, "samples_ns": [4, 6]}],
    {"schema_version": 7, **hyperfine(("a", {}, 1))},
    {"context": {"json_schema_version": 2}, "benchmarks": [OLD_GOOGLE_RUN]}],
    ids=["nvbench", "criterion", "llama-bench", "schema_version", "json_schema_version"])
def test_another_format_is_refused_with_those_that_are_read(telem, tmp_path, results):
    path = write(tmp_path / "in", [results])
    assert "Google Benchmark, pytest-benchmark and hyperfine" in telem("compare", path, path,
                                                                       status=2).stderr


def test_each_round_of_pytest_benchmark_is_a_sample(telem, tmp_path):
    pytest.importorskip("pytest_benchmark")
    (tmp_path / "test_it.py").write_text(PYTEST_SUITE)
    for name, seconds in ("base", 1), ("new", 2):
        run(sys.executable, "-m", "pytest", f"--benchmark-json={name}", "test_it.py", cwd=tmp_path,
            env={"SECONDS_A_ROUND": seconds})
    result = telem("compare", "base", "new", JSON, cwd=tmp_path, status=1)
    row = wall_times(result)["test_it.py::test_work"]
    assert (row["base"], row["new"], json.loads(result.stdout)["new_samples"]) == (25e7, 5e8, 6)


def test_hyperfines_runs_are_samples_and_a_failed_one_is_no_pass(telem, tmp_path):
    def results(name, command):
        run(need("hyperfine"), "-N", "--runs=5", "--ignore-failure", "--export-json",
            tmp_path / name, command)
        return tmp_path / name

    base, new = results("base", "true"), results("new", "sleep 0.01")
    [row] = wall_times(telem("compare", base, new, JSON, status=None)).values()
    assert row["new"] == pytest.approx(1e9 * json.loads(new.read_text())["results"][0]["median"])
    assert "did not exit with 0" in telem("compare", base, results("bad", "false"),
                                          status=2).stdout


@pytest.mark.parametrize("results, cause", [
    ({"benchmarks": []}, "holds no snapshot"),
    ({"benchmarks": [{"real_time": 1}]}, "has no name"),
    ({"benchmarks": [{"name": "a", "real_time": 1, "cpu_time": 1, "time_unit": "x"}]}, "time_unit"),
    ({"results": [{"command": "a", "times": [1, "slow"]}]}, "no number"),
    ({"benchmarks": [{"name": "a", "stats": {"data": [-1]}}]}, "negative")], ids=range(5))
def test_damaged_results_are_refused(telem, tmp_path, results, cause):
    (tmp_path / "bad").write_text(json.dumps(results))
    assert cause in telem("compare", "bad", "bad", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("runs", [6, 70_000])
def test_counters_that_are_not_finite_are_left_out_in_files_of_any_length(runs, telem, tmp_path):
    one = {"name": "NaN -Infinity", "time_unit": "ms", "a": float("nan"), "real_time": 2,
           "b": float("-inf"), "cpu_time": 1, "c": float("inf"), "rows": 4}
    path = tmp_path / "results"
    path.write_text(json.dumps({"benchmarks": [one] * runs}))
    result = telem("compare", path, path, JSON)
    assert json.loads(result.stdout)["new_samples"] == runs
    assert wall_times(result)["NaN -Infinity"]["new"] == 2e6
    telem("check", "-", path, input="rows == 4")
    assert "no a" in telem("check", "-", path, input="a == 0", status=1).stdout
