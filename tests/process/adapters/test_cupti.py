"""The CUDA adapter. But for the last test, programs/cupti_driver.c plays the GPU's driver."""

import functools
from pathlib import Path

import pytest

from observed import HELPERS, Observed, built, foreign, live, paused, scenes, sizes
from support import TELEM, run, wait_until

SAXPY = "void saxpy<float>(float*, int)"


@functools.cache
def cupti_runs():
    return run(scenes("cupti"), "bare-cupti", status=None).returncode == 0


def stand_in():
    if not cupti_runs():
        pytest.skip("this CUPTI crashes in its first call, as 13.2 does without an NVIDIA driver")
    return scenes("cupti")


def play(scene):
    return Observed(stand_in(), scene)


def test_kernel_records_are_decoded():
    seen = play("kernels")
    assert {kernel["name"]: kernel["total_ns"] for kernel in seen.json["kernels"]} == {
        SAXPY: 700, "f": 30, "_Znot mangled": 4}
    launch = seen.json["launches"][0]
    assert sizes(launch["shape"]) == {"grid_x": 40, "grid_y": 3, "grid_z": 2}
    assert sizes(launch["tuning"]) == {"block_x": 128, "block_y": 4, "block_z": 1,
                                       "shared_bytes": 1024, "registers": 32}
    assert (launch["device"], launch["stream"], launch["tid"]) == (1, 7, launch["pid"])
    assert seen.find("gauges", "adapter_attached", adapter="cuda")["value"] == 1
    assert (seen.adapter_errors(), seen.json["errors"]) == ({}, [])


def test_no_kernel_starts_before_its_launch_call():
    seen = play("early-start")
    [launch] = seen.json["launches"]
    assert launch["time_ns"] >= int(seen.stdout)
    assert launch["duration_ns"] == 500


def test_every_kernel_of_a_replayed_graph_counts():
    seen = play("graph")
    assert seen.kernels() == {SAXPY: (4000, 4000), "reduce": (2000, 2000)}
    assert {launch["tid"] for launch in seen.json["launches"]} == {seen.json["processes"][0]["pid"]}


def test_exit_forces_out_records_with_zero_timestamps_and_the_dropped_count():
    seen = play("unfinished")
    assert seen.kernels() == {SAXPY: (3, 1)}
    assert seen.find("kernels", SAXPY)["total_ns"] == 700
    assert seen.adapter_errors() == {"dropped_records": 17}


def test_copies_count_by_direction():
    assert play("copies").moved() == (11, 22, 333)


def test_device_memory_is_live_and_host_memory_is_not():
    seen = play("memory")
    assert (seen.live_bytes("cuda:0"), seen.live_bytes("cuda:1")) == (20, 4000)


def test_waits_that_succeed_are_syncs_and_compiling_is_apart():
    seen = play("waits")
    assert seen.count("sync") == 4
    assert (seen.count("compile"), seen.find("timers", "compile")["total_ns"]) == (1, 800)


def test_a_live_view_gets_a_half_empty_buffer_and_names_the_kernel_that_never_ends(spawn):
    pid = paused(spawn(TELEM, "run", "--", stand_in(), "hang"))
    assert wait_until(lambda: live(pid).kernels(), "the adapter's flush") == {SAXPY: (1, 1)}
    seen = live(pid)
    assert (seen.open_spans(), seen.thread(pid)["last_kernel"]) == (["sync"], "spin()")


def test_long_names_stay_distinct_and_are_whole_in_json_but_short_in_tables():
    seen = play("long-names")
    whole, *shortened = sorted(seen.kernels(), key=len)
    assert whole == "gemm(" + ("T" * 300 + ", ") * 6 + "int)"
    assert [len(name) for name in shortened] == [4096, 4096]
    assert "gemm(" in seen.stderr
    assert "T" * 300 not in seen.stderr


def test_with_another_tool_holding_cupti_the_program_runs_and_the_conflict_is_explained():
    seen = play("held")
    assert seen.stdout == "done\n"
    assert seen.stderr.count("already holds CUPTI") == 1
    assert seen.find("gauges", "adapter_attached", adapter="cuda")["value"] == 0
    assert seen.json["counters"] == []


def test_the_real_cupti_without_a_driver_is_explained():
    if Path("/dev/nvidiactl").exists():
        pytest.skip("an NVIDIA driver is installed")
    seen = play("real")
    assert seen.stdout == "done\n"
    assert "the cuda adapter did not attach: CUPTI reports CUPTI_ERROR_" in seen.stderr


def test_a_real_program_on_a_real_gpu():
    program = built(HELPERS / "cuda-counts")
    if run(program, status=None).returncode == 77:
        pytest.skip("there is no CUDA GPU")
    seen = Observed(*foreign(program))
    assert seen.kernels() == {"void add<int>(int*, int)": (100, 100), "in_graph": (30, 30)}
    assert seen.moved() == (4096, 4096, 4096)
    assert seen.count("sync") >= 2
    assert seen.live_bytes("cuda:0") >= 4096
    assert seen.adapter_errors() == {}
    launch = seen.json["launches"][0]
    assert (sizes(launch["shape"])["grid_x"], sizes(launch["tuning"])["block_x"]) == (8, 128)
    assert (sizes(launch["tuning"])["shared_bytes"], launch["tid"]) == (256, launch["pid"])
