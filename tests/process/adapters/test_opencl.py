"""The OpenCL adapter on PoCL, with programs whose work is known call by call."""

import json
import os
import signal
import sys

import pytest

from observed import (HELPERS, Observed, Snapshot, findings, foreign, live, module,
                      opencl_environment, paused, scenes, sizes, stream_events)
from support import TELEM, resume, run, wait_until


@pytest.fixture(autouse=True)
def pocl(monkeypatch):
    for name, value in opencl_environment().items():
        monkeypatch.setenv(name, value)


def play(scene, **options):
    return Observed(scenes("opencl"), scene, **options)


def test_all_metrics_are_there_from_the_start():
    seen = play("open")
    assert seen.moved() == (0, 0, 0)
    assert (seen.count("sync"), seen.count("compile"), seen.live_bytes("opencl:0")) == (0, 0, 0)
    assert seen.find("gauges", "adapter_attached", adapter="opencl")["value"] == 1


def test_launches_have_names_sizes_times_queues_and_their_submitting_thread():
    seen = play("launches")
    launches = seen.json["launches"]
    assert seen.kernels() == {"increment": (4, 4), "(native kernel)": (1, 1), "twice": (1, 1)}
    ranges = [(sizes(launch["shape"]), sizes(launch["tuning"])) for launch in launches
              if launch["kernel"] == "increment"]
    assert ({"global_x": 64}, {"local_x": 16}) in ranges
    assert ({"global_x": 8, "global_y": 4, "global_z": 2},
            {"local_x": 4, "local_y": 2, "local_z": 1}) in ranges
    assert ({"global_x": 8, "global_y": 4}, {}) in ranges
    assert ({"global_x": 1}, {"local_x": 1}) in ranges
    assert {(launch["kernel"], launch["device"], launch["stream"]) for launch in launches} == {
        ("increment", 0, 0), ("(native kernel)", 0, 0), ("twice", 0, 1)}
    assert all(launch["tid"] == launch["pid"] for launch in launches)
    assert seen.count("sync") == 3
    assert seen.json["errors"] == []


def test_a_kernel_at_the_address_of_a_released_one_has_its_own_name():
    assert play("short-lived-kernels").kernels() == {"increment": (200, 200), "twice": (100, 100)}


@pytest.mark.parametrize("driver", ["pthread", "basic"])
def test_callbacks_may_come_on_the_drivers_threads_or_inside_the_call(driver):
    assert play("launches", env={"POCL_DEVICES": driver}).kernels()["increment"] == (4, 4)


@pytest.mark.parametrize("scene, moved, syncs", [
    ("buffers", (10000 + 20000 + 1000 + 60, 18 + 2000, 3000 + 28), 2),
    ("images", (400 + 1600 + 96 + 320 + 36, 56, 100 + 40 + 8), 2),
    ("maps", (1 + 3000 + 40000 + 100, 20 + 40000 + 100, 0), 6),
    ("svm", (1 + 4000, 20 + 4000, 300), 4),
])
def test_bytes_and_blocking_transfers(scene, moved, syncs):
    seen = play(scene)
    assert seen.moved() == moved
    assert seen.count("sync") == syncs


def test_shared_virtual_memory_is_live_until_it_is_freed():
    assert play("svm").live_bytes("opencl:0") == 512


def test_a_buffer_is_live_until_its_last_sub_buffer_goes(spawn):
    child = spawn(TELEM, "run", "--", scenes("opencl"), "memory")
    assert live(paused(child)).live_bytes("opencl:0") == 400 + 10000
    resume(child)
    assert live(paused(child)).live_bytes("opencl:0") == 400


def test_build_time_is_kept_apart():
    seen = play("builds")
    assert (seen.count("compile"), seen.count("sync"), seen.kernels()) == (3, 0, {})


@pytest.mark.parametrize("scene", ["behaviour", "failures"])
def test_the_program_sees_no_difference(scene):
    plain = run(scenes("opencl"), scene).stdout
    assert " = -" in plain
    assert play(scene).stdout == plain


def test_launches_are_timed_on_every_kind_of_queue():
    assert play("behaviour").kernels() == {"increment": (8, 8)}


def test_failed_calls_are_no_work():
    seen = play("failures")
    assert seen.kernels() == {}
    assert seen.moved() == (256, 0, 0)
    assert (seen.count("sync"), seen.count("compile")) == (0, 1)
    assert seen.live_bytes("opencl:0") == 256 + 100


def test_a_snapshot_names_the_kernel_that_never_ends(spawn, telem):
    child = spawn(TELEM, "run", "--", scenes("opencl"), "hang")
    pid = paused(child)
    resume(child)
    wait_until(lambda: live(pid).open_spans() == ["sync"] and live(pid).kernels(), "the hang")
    os.kill(pid, signal.SIGSTOP)
    seen = live(pid)
    assert seen.kernels() == {"increment": (1, 1)}
    assert seen.thread(pid)["last_kernel"] == "spin"
    assert "spin" in telem("snapshot", pid).stdout


def test_launches_pending_at_exit_count_once_and_untimed():
    seen = play("pending")
    assert seen.kernels() == {"increment": (1, 1), "twice": (3, 0)}
    assert (len(seen.json["processes"]), seen.json["incomplete"]) == (1, [])


def test_a_launch_from_an_exit_handler_is_timed():
    assert play("exit-handler").kernels() == {"increment": (2, 2)}


def skewed(offset, rate):
    return {"OPENCL_LAYERS": HELPERS / "libodd-driver.so", "SKEW_OFFSET": offset,
            "SKEW_RATE": rate}


@pytest.mark.parametrize("offset, rate", [(0, 1), (17 * 10**17, 1.01), (5, 0.5), (10**9, 3)])
def test_no_kernel_starts_before_it_was_enqueued_whatever_the_device_clock(offset, rate):
    seen = play("timeline", env=skewed(offset, rate))
    truth = [[int(word) for word in line.split()] for line in seen.stdout.splitlines()]
    launches = seen.json["launches"]
    assert len(launches) == len(truth) == 200
    assert sorted(launch["duration_ns"] for launch in launches) == sorted(row[1] for row in truth)
    assert seen.busy_ns("opencl:0") == sum(row[1] for row in truth)
    assert all(launch["time_ns"] >= row[0] for launch, row in zip(launches, truth))
    assert launches[-1]["time_ns"] < truth[-1][0] + 60 * 10**9


def test_zero_timestamps_from_a_layer_of_the_users_leave_launches_untimed():
    seen = play("timeline", env=skewed(0, 0))
    assert (seen.kernels(), seen.json["incomplete"]) == ({"increment": (200, 0)}, ["untimed_work"])


def test_a_child_keeps_both_the_adapter_and_a_layer_of_the_users():
    assert play("parent", env=skewed(0, 0)).kernels()["increment"] == (4, 0)


def test_four_processes_of_four_threads_add_up_exactly():
    seen = Observed("sh", "-c", 'for n in 1 2 3 4; do "$0" threads & done; wait', scenes("opencl"))
    assert len(seen.json["processes"]) == 4
    assert seen.kernels() == {"increment": (4000, 4000)}
    assert seen.moved() == (4 * 256, 4 * 4, 0)
    assert (seen.count("sync"), seen.count("compile")) == (4 * 5, 4)
    assert len({launch["tid"] for launch in seen.json["launches"]}) == 16


LATE = {"OPENCL_LAYERS": HELPERS / "libodd-driver.so", "LATE_CALLBACKS": 1}


@pytest.mark.parametrize("env", [{}, LATE], ids=["pocl", "late callbacks"])
def test_each_of_a_thousand_windows_has_the_launches_that_its_iteration_waited_for(env):
    windows = Observed(scenes("instrumented"), "iterations", env=env).stdout.splitlines()
    assert len(windows) == 1000
    for iteration, window in enumerate(map(Snapshot, windows)):
        assert window.kernels() == {"increment": (1 + iteration % 7,) * 2}
        assert (window.in_flight("opencl:0"), window.json["incomplete"]) == (0, [])


def test_a_stuck_queue_holds_nothing_back_and_its_launches_are_in_flight(spawn):
    seen = live(paused(spawn(TELEM, "run", "--", scenes("opencl"), "two-queues", env=LATE)))
    assert seen.kernels() == {"increment": (1, 1)}
    assert (seen.in_flight("opencl:0"), seen.json["incomplete"]) == (2, [])


@pytest.mark.parametrize("order", ["forwards", "backwards", "in-a-chain", "by-reading"])
def test_a_wait_on_an_out_of_order_queue_costs_the_same_however_much_is_pending(order):
    seen = play(f"awaited-{order}",
                env={"OPENCL_LAYERS": HELPERS / "libodd-driver.so", "COUNT_QUESTIONS": 1})
    assert seen.kernels() == {"increment": (2000, 2000)}
    assert int(seen.stdout) <= 10 * 2000


def test_a_wait_on_an_out_of_order_queue_hands_over_all_that_it_covered(spawn):
    child = spawn(TELEM, "run", "--", scenes("opencl"), "covered", env=LATE)
    for launches in 1, 3, 5, 7, 9:
        assert live(paused(child)).kernels() == {"increment": (launches, launches)}
        resume(child)


@pytest.mark.parametrize("scene, hidden", [
    ("maps", set()), ("svm", set()), ("host-pointer", {"upload_bytes"}),
    ("fine-svm", {"upload_bytes", "download_bytes"}),
    ("system-svm", {"upload_bytes", "download_bytes"})])
def test_only_memory_that_needs_no_map_hides_bytes(scene, hidden):
    seen = play(scene)
    assert (seen.hidden(), seen.json["incomplete"]) == (hidden, [])


EXTENDED = {"OPENCL_LAYERS": HELPERS / "libodd-driver.so"}


def test_intels_unified_shared_memory_is_counted(tmp_path):
    seen = play("device-usm", env=EXTENDED, save=tmp_path / "copy")
    assert (seen.moved(), seen.count("sync")) == ((256 + 3, 4, 100 * 300), 1)
    assert (seen.hidden(), seen.json["incomplete"]) == (set(), [])
    assert seen.live_bytes("opencl:0") == 256 + 1000
    assert ("memset", 512) in [(event["name"], event["bytes"])
                               for event in stream_events(tmp_path / "copy")]


@pytest.mark.parametrize("kind, downloaded, live_bytes", [
    ("shared", 0, 0), ("host", 20, 1000), ("system", 0, 256)])
def test_unified_memory_that_the_host_can_touch_hides_bytes(kind, downloaded, live_bytes):
    seen = play(f"{kind}-usm", env=EXTENDED)
    assert seen.hidden() == {"upload_bytes", "download_bytes"}
    assert (seen.moved()[1], seen.live_bytes("opencl:0")) == (downloaded, live_bytes)


def test_a_command_of_an_unknown_extension_works_and_makes_the_window_incomplete():
    seen = play("unknown-command", env=EXTENDED)
    assert (seen.adapter_errors(), seen.json["incomplete"]) == ({"unseen_work": 1}, ["unseen_work"])


def test_copies_without_timestamps_make_the_window_incomplete():
    assert play("fills", env=skewed(0, 0)).adapter_errors() == {"untimed_work": 4}


def test_a_killed_process_has_what_it_waited_for():
    seen = play("crash", env=LATE, status=128 + signal.SIGKILL)
    assert (seen.kernels(), seen.json["incomplete"]) == ({"increment": (5, 5)}, [])


def test_copies_and_fills_are_on_the_timeline_and_keep_the_device_busy(tmp_path):
    seen = play("fills", save=tmp_path / "copy")
    events = stream_events(tmp_path / "copy")
    assert [(event["name"], event["bytes"], event["stream"]) for event in events] == [
        ("memset", 4096, 0), ("upload", 100, 0), ("copy", 20, 0), ("download", 3, 0)]
    assert (seen.moved(), seen.kernels()) == ((100, 3, 20), {})
    assert seen.busy_ns("opencl:0") == sum(event["duration_ns"] for event in events)


def test_work_belongs_to_the_span_that_was_open_where_it_was_submitted():
    seen = Observed(scenes("instrumented"), "spans", env=LATE)
    assert seen.rows("kernels", "increment") == {("step", "forward"): 2, ("step",): 1, (): 1}
    assert seen.rows("counters", "download_bytes") == {("step", "log"): 4}
    assert seen.rows("counters", "upload_bytes") == {("setup",): 256}
    assert seen.rows("timers", "sync") == {("step", "log"): 1, (): 1}


def test_rules_on_spans_are_undecided_where_the_program_has_its_own_copy_of_the_library():
    rules = "download_bytes in forward == 0", "download_bytes == 4"
    assert findings(Observed(scenes("static"), "readback"), *rules) == ["two_libraries", "holds"]
    assert findings(Observed(scenes("instrumented"), "spans"), *rules) == ["holds", "holds"]


def test_an_upload_that_the_program_counts_itself_is_not_counted_twice():
    seen = Observed(scenes("instrumented"), "own-count")
    assert seen.moved() == (4096, 0, 0)
    assert seen.find("counters", "driver_upload_bytes")["value"] == 4096


def test_a_loader_that_calls_only_the_entry_with_properties_gets_the_layer():
    loader = """
import ctypes, json, sys
layer = ctypes.CDLL(sys.argv[1])
finish = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
driver = finish(lambda queue: 0)
table = (finish * 48)(*[driver] * 48)
count, hooked = ctypes.c_uint(), ctypes.POINTER(finish)()
status = layer.clInitLayerWithProperties(48, table, ctypes.byref(count), ctypes.byref(hooked), None)
print(json.dumps([status, count.value, hooked[47](None)]))  # clFinish
"""
    seen = Observed(*foreign(sys.executable, "-c", loader, module("opencl")))
    assert (json.loads(seen.stdout), seen.count("sync")) == ([0, 48, 0], 1)
