"""bench and check on real programs."""

import contextlib
import json
import os
import pty
import re
import signal

import pytest
from gate_samples import MATRICES, figures, read
from support import BUILD_DIR, TELEM, run, wait_until

EXAMPLE = (MATRICES, "--threads=1", "--iterations=3")
DOWNLOADED = 3 * 3 * 8  # a double for each of three sizes in each iteration


def test_bench_writes_a_sample_for_each_run(telem, telem_dir, tmp_path):
    result = telem("bench", "-n", 3, "--warmup", 1, "-o", tmp_path / "out", "--", *EXAMPLE)
    samples = read(tmp_path / "out")
    assert len({sample["processes"][0]["id"] for sample in samples}) == len(samples) == 3
    for sample in samples:
        step = next(timer for timer in sample["timers"] if timer["name"] == "step")
        assert step["count"] == 3 and sample["run"]["wall_ns"] > step["total_ns"]
        assert sample["run"]["cpu_ns"] > 0
    assert "mean(step)" in result.stdout and "3 runs" in result.stdout
    assert "checksum" not in result.stdout and "\x1b" not in result.stderr
    assert list(telem_dir.iterdir()) == []


def test_a_run_whose_segment_was_too_small_never_passes(telem):
    small = {"env": {"TELEM_SEGMENT_BYTES": "4K"}, "status": 2}
    assert "is incomplete" in telem("bench", "-n1", "--", *EXAMPLE, **small).stderr
    assert "is incomplete" in telem("bench", "-n1", "--counts-only", "--", *EXAMPLE, "--vs",
                                    *EXAMPLE, **small).stdout
    assert "is incomplete" in telem("check", "-", "--", *EXAMPLE, input="download_bytes <= 1 MiB",
                                    **small).stdout


def test_peak_memory_is_the_commands(telem):
    result = telem("bench", "-n1", "-o", "-", "--", "dd", "if=/dev/zero", "bs=200M", "count=1")
    assert 200 << 20 < json.loads(result.stdout)["run"]["peak_memory_bytes"] < 400 << 20
    assert "recorded no metrics" in result.stderr and "peak_memory()" in result.stderr


def test_two_commands_take_turns(telem, tmp_path):
    telem("bench", "-n2", "--warmup=1", "-o", "a", "-o", "b", "--", "sh", "-c", "printf A >> log",
          "--vs", "sh", "-c", "printf B >> log", "--", cwd=tmp_path, status=2)
    assert (tmp_path / "log").read_text() == "ABABAB"
    assert len(read(tmp_path / "a")) == len(read(tmp_path / "b")) == 2


def test_a_failing_command_stops_bench_and_the_samples_are_kept(telem, tmp_path):
    third_fails = "echo >> log; [ $(wc -l < log) != 3 ] || exit 7"
    result = telem("bench", "-o", "out", "--", "sh", "-c", third_fails, cwd=tmp_path, status=2)
    assert "'sh' exited with status 7 in run 3 of 10" in result.stderr
    assert "keeps the 2 samples" in result.stderr and len(read(tmp_path / "out")) == 2

    result = telem("bench", "-o", "out", "--", "./missing", cwd=tmp_path, status=2)
    assert "cannot run './missing'" in result.stderr and len(read(tmp_path / "out")) == 2


def test_an_interrupted_run_is_no_sample(spawn, tmp_path):
    second_waits = "[ -e ran ] && trap 'exit 0' TERM && : > waiting && while :; do sleep .05; done"
    bench = spawn(TELEM, "bench", "-o", "out", "--", "sh", "-c", second_waits + "; : > ran",
                  cwd=tmp_path)
    wait_until((tmp_path / "waiting").exists)
    bench.send_signal(signal.SIGTERM)
    assert "interrupted in run 2" in bench.communicate(timeout=60)[1]
    assert bench.returncode == 2 and len(read(tmp_path / "out")) == 1


@pytest.mark.parametrize("words, cause", [
    ("-o a", "no command"), ("-- true --vs", "no command"), ("-n 0 -- true", "whole number"),
    ("-o a -- true --vs true", "one -o for each"), ("-o a -o ./a -- true --vs true", "two files"),
    ("-o no/such -- true", "cannot write"), ("--adapters=nosuch -- true", "nosuch")])
def test_bench_refuses_bad_arguments(telem, tmp_path, words, cause):
    assert cause in telem("bench", *words.split(), cwd=tmp_path, status=2).stderr


def test_a_terminal_gets_a_progress_bar(telem):
    screen, terminal = pty.openpty()
    telem("bench", "-n2", "--", "true", stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # EIO marks the end
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"[##########          ] 1/2" in shown and shown.endswith(b"\r\x1b[K")


def test_one_extra_readback_is_caught_and_named(telem):
    options = ("bench", "-n1", "--counts-only", "--format=json", "--", *EXAMPLE, "--vs", *EXAMPLE)
    telem(*options)
    rows = figures(telem(*options, "--extra-readback", status=1))
    assert [(name, row["base"], row["new"]) for name, row in rows.items()
            if row["verdict"] != "pass"] == [
        ('download_bytes{device="cpu0"}', DOWNLOADED, DOWNLOADED + 65536)]


def test_one_slower_kernel_is_caught_and_named(telem):
    # Short runs are seldom preempted, and 25 a side outvote those that are.
    brief = (MATRICES, "--threads=1", "--iterations=1")
    rows = figures(telem("bench", "-n25", "--format=json", "--", *brief, "--vs", *brief,
                         "--slow-reduce", status=1))
    assert rows['kernel_mean(reduce{precision="f32"})']["finding"] == "regressed"
    assert all(row["verdict"] == "pass" for row in rows.values() if row["method"] == "exact")


def test_check_runs_a_command(telem, tmp_path):
    budgets = tmp_path / "budgets.txt"
    telem("check", "--init", budgets, "--adapters=none", "--", *EXAMPLE)
    budgets.write_text(budgets.read_text() + "wall_time() < 1e6 s\n")
    result = telem("check", budgets, "--format=json", "--", *EXAMPLE)
    assert json.loads(result.stdout)["verdict"] == "pass" and "checksum" in result.stderr
    result = telem("check", budgets, "--", *EXAMPLE, "--extra-readback", status=1)
    assert [line.split()[1] for line in result.stdout.splitlines() if "FAILED" in line] == [
        'download_bytes{device="cpu0"}']
    assert "status 1" in telem("check", budgets, "--", "false", status=2).stderr


def test_a_bad_budget_is_found_before_the_command_runs(telem, tmp_path):
    telem("check", "-", "--", "touch", tmp_path / "ran", input="mean(step) < 5", status=2)
    assert not (tmp_path / "ran").exists()


def test_check_reads_a_target_by_name_or_path(telem, tmp_path):
    run(*EXAMPLE, env={"TELEM_KEEP": "always"})
    segment = json.loads(telem("snapshot", "--json").stdout)["processes"][0]["path"]
    for target in "matrices", "name:matrices", segment:  # the first is a file there, too
        telem("check", "-", target, input=f"download_bytes == {DOWNLOADED}", cwd=MATRICES.parent)
    telem("reset", "matrices", "--window=mine")
    telem("check", "-", "matrices", "--window=mine", input="download_bytes == 0")
    assert "no file" in telem("check", "-", "nobody.json", input="x == 0", status=2).stderr


def test_the_shell_collects_samples_from_one_process(telem, spawn, tmp_path):
    process = spawn(MATRICES, "--threads=1")
    wait_until(lambda: "reduce" in telem("snapshot", process.pid, status=None).stdout)
    with open(tmp_path / "samples", "a") as samples:
        for _ in range(3):
            telem("snapshot", process.pid, "--reset", "--json", stdout=samples)
    assert "3 samples" in telem("check", "-", tmp_path / "samples",
                                input="launches(reduce) >= 0").stdout


def test_the_c_example_prints_a_sample_for_each_iteration(telem, tmp_path):
    samples = tmp_path / "samples"
    samples.write_text(run(BUILD_DIR / "docs/examples/iterations").stdout)
    assert "2 ok; 10 samples" in telem(
        "check", "-", samples, input="sorted_values == 10_000\ncount(sort) == 1").stdout
    telem("compare", samples, samples)


@pytest.mark.parametrize("command", [("bench", "-n2"), ("check", "-")], ids=["bench", "check"])
def test_adapters_are_switched_on_and_reported_once(telem, command):
    if not (BUILD_DIR / "tools/adapters/libtelem-opencl.so").exists():
        pytest.skip("the OpenCL adapter is not built")
    show = ("--", "sh", "-c", 'echo "layers=$OPENCL_LAYERS." >&2')
    how = {"input": "wall_time() < 1 h", "env": {"OPENCL_LAYERS": "/their/layer.so"}}
    remarks = telem(*command, *show, **how).stderr
    assert re.search(r"layers=/their/layer\.so:.*/libtelem-opencl\.so\.", remarks)
    assert remarks.count("attached") == 1
    assert "layers=/their/layer.so." in telem(*command, "--adapters=none", *show, **how).stderr
