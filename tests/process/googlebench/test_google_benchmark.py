"""The glue for Google Benchmark, in a suite that is built with the real library."""

import json
import re
from collections import Counter

import pytest

from support import BUILD_DIR, SANITIZED, SOURCE_DIR, need, run

SUITE = BUILD_DIR / "tests/googlebench-suite"
# Before 1.8 the time has no unit, and later releases only warn of that.
QUICK = "--benchmark_min_time=0.001"
PER_ITERATION = {
    "matmul/8": {"launches": 2, "kernel_ns": 160, "download_bytes": 8},
    "matmul/64": {"launches": 2, "kernel_ns": 1280, "download_bytes": 64},
    "threaded/iterations:100/threads:3": {"rows": 3},
    "batched/iterations:100": {"rows": 5},
    "fixed/iterations:105": {"sync": 1, "sync_ns": 40},
    "unmeasured/iterations:105": {},
}

pytestmark = pytest.mark.skipif(not SUITE.exists(), reason="libbenchmark-dev is not installed")


def results(*options, env=(), status=0):
    result = run(SUITE, QUICK, "--benchmark_format=json", *options, env=dict(env), status=status)
    return json.loads(result.stdout)["benchmarks"], result.stderr


def per_iteration(sample):
    totals = Counter({counter["name"]: counter["value"] for counter in sample["counters"]})
    for timer in sample["timers"]:
        totals.update({timer["name"]: timer["count"], f"{timer['name']}_ns": timer["total_ns"]})
    for kernel in sample["kernels"]:
        totals.update(launches=kernel["count"], kernel_ns=kernel["total_ns"])
    return {name: total / sample["iterations"] for name, total in totals.items() if total}


def test_the_counters_hold_the_loop_and_nothing_around_it():
    runs = {entry["name"]: entry for entry in results()[0]}
    ours = {"setup", "teardown"}.union(*PER_ITERATION.values())

    for name, figures in PER_ITERATION.items():
        assert {key: value for key, value in runs[name].items() if key in ours} == figures
        assert runs[name].get("exact") == (1 if figures else None)
    assert runs["batched/iterations:100"]["own"] == 1.5
    assert runs["failing"]["error_message"] == "no device"


@pytest.mark.parametrize("interleaved", ["false", "true"])
def test_each_repetition_is_one_sample_and_no_trial_is(interleaved, tmp_path):
    runs, _ = results("--benchmark_repetitions=3", "--benchmark_filter=-failing",
                      f"--benchmark_enable_random_interleaving={interleaved}",
                      env={"TELEM_SAMPLES": tmp_path / "samples", "TELEM_COMMIT": "4f1c"})
    runs = [entry for entry in runs if entry["run_type"] == "iteration"]
    samples = [json.loads(line) for line in (tmp_path / "samples").read_text().splitlines()]

    assert len(samples) == len(runs) == 3 * len(PER_ITERATION)
    for sample, entry in zip(samples, runs):
        assert (sample["benchmark"], sample["iterations"]) == (entry["name"], entry["iterations"])
        assert per_iteration(sample) == PER_ITERATION[entry["name"]]
        assert sample["run"]["wall_ns"] == pytest.approx(
            entry["real_time"] * entry["iterations"], abs=1)
        assert sample["context"].keys() == {"host", "cpu", "commit", "command", "executable",
                                            "namesake"}


def test_the_gate_does_not_pass_on_a_benchmark_that_failed(telem, tmp_path):
    samples = tmp_path / "samples"
    results("--benchmark_filter=failing|fixed", env={"TELEM_SAMPLES": samples})
    assert "a run failed" in telem("compare", "--counts-only", samples, samples, status=2).stdout
    telem("compare", "--counts-only", "--ignore=failing", samples, samples)


def test_two_benchmarks_or_two_programs_with_one_name_are_not_merged(telem, tmp_path):
    def status(name, *programs, **env):
        for program in programs:
            run(program, "--benchmark_filter=fixed", env={"TELEM_SAMPLES": tmp_path / name, **env})
        return telem("check", "-", tmp_path / name, input="count(sync) == 1",
                     status=None).returncode

    (tmp_path / "other").symlink_to(SUITE)
    assert status("twice", SUITE, SUITE) == 0
    assert status("programs", SUITE, tmp_path / "other") == 2
    assert status("namesakes", SUITE, NAMESAKE=1) == 2


def test_the_gate_names_the_benchmark_that_reads_back_more(telem, tmp_path):
    for name, readbacks in ("base", 1), ("same", 1), ("worse", 2):
        results("--benchmark_repetitions=2", "--benchmark_filter=-failing",
                env={"TELEM_SAMPLES": tmp_path / name, "READBACKS": readbacks})

    telem("compare", "--counts-only", tmp_path / "base", tmp_path / "same")
    report = telem("compare", "--counts-only", tmp_path / "base", tmp_path / "worse", status=1)
    assert "matmul/64" in report.stdout and "download_bytes" in report.stdout


def test_a_loss_shows_in_the_counters_the_sample_and_on_stderr(tmp_path):
    (entry,), errors = results("--benchmark_filter=matmul/8", env={
        "TELEM_SAMPLES": tmp_path / "samples", "TELEM_MAX_METRICS": 2})

    assert entry["exact"] == 0
    assert errors.count("raise TELEM_MAX_METRICS") == 1
    assert json.loads((tmp_path / "samples").read_text())["incomplete"] == ["too_many_metrics"]


@pytest.mark.parametrize("path, option, env, message", [
    ("missing/samples", QUICK, {}, "No such file or directory; check TELEM_SAMPLES"),
    ("samples", "--benchmark_display_aggregates_only=true", {}, "need every repetition"),
    ("samples", QUICK, {"TELEM_OFF": 1}, "TELEM_OFF is set")])
def test_samples_that_cannot_be_written_fail_the_program(path, option, env, message, tmp_path):
    _, errors = results("--benchmark_filter=matmul", "--benchmark_repetitions=2", option,
                        env={"TELEM_SAMPLES": tmp_path / path, **env}, status=1)
    assert errors.count(message) == 1
    assert not (tmp_path / path).exists()


def test_with_telemetry_off_the_benchmarks_still_run():
    (entry,), errors = results("--benchmark_filter=matmul/8", env={"TELEM_OFF": 1})
    assert entry["iterations"] > 0 and "exact" not in entry and "telem" not in errors


def test_the_example_of_the_manual_runs(tmp_path):
    page = (SOURCE_DIR / "docs/ci.md").read_text()
    folders = [BUILD_DIR / "libtelemetry" / name for name in ("record", "read")]
    run(need("c++"), "-Wall", "-Wextra", "-Werror", *["-fsanitize=address"] * SANITIZED, "-xc++",
        "-", "-I", SOURCE_DIR / "libtelemetry/include", *(f"-L{path}" for path in folders),
        *(f"-Wl,-rpath,{path}" for path in folders), "-ltelemetry", "-ltelemetry-reader",
        "-lbenchmark", "-o", tmp_path / "suite", timeout=300,
        input=re.search(r"^```cpp\n(.*?)^```", page, re.M | re.S)[1])

    assert re.search(r"^copy/4096 .* copy_bytes=4.096k exact=1$",
                     run(tmp_path / "suite", QUICK).stdout, re.M)
