"""The CUDA adapter, on the stand-in for CUPTI and the GPU that stand_in/stand_in.h describes."""

import functools
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from observed import (HELPERS, Observed, Snapshot, built, findings, foreign, live, module, paused,
                      scenes, sizes, stream_events)
from support import BUILD_DIR, TELEM, need, resume, run, wait_until

SAXPY = "void saxpy<float>(float*, int)"
STAND_IN = HELPERS / "stand_in/libcupti.so.13"
DRIVER = HELPERS / "stand_in/libstand-in-driver.so"
# A loaded machine must not use up what waits may spend.
UNBOUNDED = {"TELEM_CUDA_WAIT_PERCENT": 100}


def play(scene, env=None, **options):
    return Observed(scenes("cupti"), scene, env={**UNBOUNDED, **(env or {})}, **options)


def start(spawn, scene):
    return spawn(TELEM, "run", "--", scenes("cupti"), scene, env=UNBOUNDED)


def windows(text):
    return [Snapshot(line) for line in text.splitlines()]


def tries(scene):
    """The scene prints a name and two windows for each thing that it tries."""
    lines = play(scene).stdout.splitlines()
    return {name: (Snapshot(first), Snapshot(second))
            for name, first, second in zip(lines[::3], lines[1::3], lines[2::3])}


def counts(window):
    return {name: count for name, (count, _) in window.kernels().items()}


def real_cupti():
    """$TEST_CUPTI, or the one beside the headers."""
    folder = built(HELPERS / "cupti-folder.txt").read_text().strip()
    return built(Path(os.environ.get("TEST_CUPTI", f"{folder}/libcupti.so")))


@functools.cache
def real_parser():
    path = real_cupti()
    probe = f"import ctypes as c; c.CDLL('{path}').cuptiGetResultString(0, c.byref(c.c_char_p()))"
    if run(sys.executable, "-c", probe, status=None).returncode:
        pytest.skip("this CUPTI crashes in its first call, as 13.2 does without an NVIDIA driver")
    return path


@pytest.fixture(params=["own parser", "real parser"])
def parser(request, tmp_path):
    if request.param == "own parser":
        return {}
    # Under its own name, the adapter would take it for a second CUPTI of the program's.
    (tmp_path / "parser.so").symlink_to(real_parser())
    return {"STAND_IN_PARSER": tmp_path / "parser.so"}


def test_kernel_records_are_decoded_and_a_refused_launch_is_none(parser):
    seen = play("kernels", parser)
    assert {kernel["name"]: kernel["total_ns"] for kernel in seen.json["kernels"]
            if kernel["count"]} == {SAXPY: 700, "f": 30, "_Znot mangled": 4}
    launch = seen.json["launches"][0]
    assert sizes(launch["shape"]) == {"grid_x": 40, "grid_y": 3, "grid_z": 2}
    assert sizes(launch["tuning"]) == {"block_x": 128, "block_y": 4, "block_z": 1,
                                       "shared_bytes": 1024, "registers": 32}
    assert (launch["device"], launch["stream"], launch["tid"]) == (1, 7, launch["pid"])
    assert seen.find("gauges", "adapter_attached", adapter="cuda")["value"] == 1
    assert (seen.in_flight("cuda:1"), seen.json["incomplete"], seen.json["errors"]) == (0, [], [])


def test_kernels_lie_where_they_ran_though_the_clock_steps_and_the_gpus_drifts():
    seen = play("clocks")
    truth = [[int(word) for word in line.split()] for line in seen.stdout.splitlines()]
    launches = seen.json["launches"]
    assert [launch["duration_ns"] for launch in launches] == [500] * 6
    for launch, (before, after) in zip(launches, truth):
        assert before <= launch["time_ns"] <= after
    assert seen.busy_ns("cuda:1") == 3000


def test_every_kernel_of_a_replayed_graph_counts_and_an_empty_graph_is_no_loss():
    seen = play("graph")
    [window] = windows(seen.stdout)
    assert window.kernels() == {SAXPY: (6000, 6000), "large": (5000, 5000)}
    assert (window.in_flight("cuda:1"), window.json["incomplete"]) == (0, [])
    assert {launch["tid"] for launch in seen.json["launches"]} == {seen.json["processes"][0]["pid"]}


def test_kernels_that_still_run_at_exit_count_untimed_and_are_no_loss():
    seen = play("unfinished")
    assert (seen.kernels(), seen.json["incomplete"]) == ({SAXPY: (3, 1)}, [])
    assert seen.find("kernels", SAXPY)["total_ns"] == 700


def test_missing_times_and_dropped_records_are_causes():
    seen = play("untimed")
    assert seen.kernels() == {SAXPY: (1, 0)}
    assert seen.adapter_errors() == {"dropped_records": 17, "untimed_work": 1}
    assert sorted(seen.json["incomplete"]) == ["dropped_records", "untimed_work"]


def test_copies_count_by_direction_and_lie_on_their_streams_with_the_memsets(parser, tmp_path):
    seen = play("copies", parser, save=tmp_path / "copy")
    assert (seen.moved(), seen.kernels(), seen.busy_ns("cuda:1")) == ((11, 22, 333), {}, 800)
    assert [(event["name"], event["bytes"], event["stream"])
            for event in stream_events(tmp_path / "copy")] == [
        ("upload", 1, 3), ("upload", 10, 3), ("download", 2, 3), ("download", 20, 3),
        ("copy", 3, 3), ("copy", 30, 3), ("copy", 300, 4), ("memset", 4000, 5)]


def test_busy_time_is_the_union_of_the_work():
    seen = play("busy")
    assert seen.kernels()["short"] == (3000, 3000)
    assert seen.busy_ns("cuda:1") == seen.find("kernels", "long")["total_ns"] + 7000


def test_memory_of_devices_and_pools_is_live_and_host_memory_is_not(parser):
    seen = play("memory", parser)
    assert (seen.live_bytes("cuda:0"), seen.live_bytes("cuda:1")) == (20, 54000)


def test_mapped_memory_is_live_until_it_is_unmapped(parser):
    seen = play("mapped", parser)
    assert (Snapshot(seen.stdout).live_bytes("cuda:2"), seen.live_bytes("cuda:2")) == (16384, 8192)


def test_only_memory_that_the_program_shares_with_its_kernels_hides_bytes(parser, tmp_path):
    libraries = {"CUDNN": tmp_path / "libcudnn_graph.so.9", "OWN_LIBRARY": tmp_path / "libown.so"}
    (tmp_path / "library.c").write_text("void call_back(void (*function)(void)) { function(); }")
    for library in libraries.values():
        run(need("cc"), "-shared", "-fPIC", "-o", library, tmp_path / "library.c")
    lines = play("shared", {**parser, **libraries}).stdout.splitlines()
    seen = {lines[first]: [Snapshot(line) for line in lines[first + 1:first + 4]]
            for first in range(0, len(lines), 4)}
    exact = {"pinned", "registered", "CUDNN", "from a device's pool", "created on a device"}
    assert len(seen) == 13
    for name, (held, freed, later) in seen.items():
        hidden = set() if name in exact else {"upload_bytes", "download_bytes"}
        assert (held.hidden(), freed.hidden(), later.hidden()) == (hidden, hidden, set()), name
        assert held.json["incomplete"] == []
    assert findings(seen["managed"][0], "download_bytes == 0", "copy_bytes == 0") == [
        "hidden", "holds"]


def test_long_names_stay_distinct_and_are_whole_in_json_but_short_in_tables():
    seen = play("long_names")
    whole, *shortened = sorted(seen.kernels(), key=len)
    assert whole == "gemm(" + ("T" * 300 + ", ") * 6 + "int)"
    assert [len(name) for name in shortened] == [4096, 4096]
    assert "gemm(" in seen.stderr
    assert "T" * 300 not in seen.stderr


def test_work_belongs_to_the_span_that_was_open_where_it_was_submitted():
    seen = play("spans")
    assert seen.rows("kernels", "k") == {("forward",): 3, None: 1}
    assert seen.rows("counters", "download_bytes") == {("log",): 4}
    assert seen.rows("timers", "sync") == {("log",): 1}


def test_a_backward_pass_on_a_second_thread_belongs_to_the_step_that_it_enters():
    assert play("backward").rows("kernels", "k") == {("step",): 300}


def test_work_belongs_to_the_nvtx_range_that_was_open():
    module("nvtx")
    seen = play("nvtx")
    assert seen.rows("kernels", "k") == {("forward", "aten::mm"): 1}
    assert seen.rows("counters", "download_bytes") == {("forward",): 4}
    assert seen.rows("timers", "sync") == {("forward",): 1}


PYTHON_SPANS = """
import ctypes, sys, telem
gpu = ctypes.CDLL(sys.argv[1])
gpu.driver_init()
with telem.span("step"):
    with telem.span("forward"):
        gpu.driver_launch(b"k", 0, ctypes.c_uint64(10))
    gpu.driver_synchronize()
"""


def test_work_belongs_to_the_python_span_that_was_open():
    seen = Observed(*foreign(sys.executable, "-c", PYTHON_SPANS, built(STAND_IN)),
                    env={"PYTHONPATH": built(BUILD_DIR / "tools/python/telem").parent})
    assert seen.rows("kernels", "k") == {("step", "forward"): 1}
    assert seen.rows("timers", "sync") == {("step",): 1}


def test_threads_that_launch_and_wait_at_once_add_up():
    seen = play("threads")
    window = Snapshot(seen.stdout)
    assert (window.kernels(), window.json["incomplete"]) == ({"k": (40000, 40000)}, [])
    assert (window.in_flight("cuda:1"), seen.rows("kernels", "k")) == (0, {(): 40000})


def test_waits_that_succeed_are_syncs_and_compiling_is_apart(parser):
    seen = play("waits", parser)
    assert seen.count("sync") == 4
    assert (seen.count("compile"), seen.find("timers", "compile")["total_ns"]) == (1, 800)


def test_hidden_waits_are_syncs_and_hand_over_what_they_cover():
    seen = tries("hidden_waits")
    covering = {"to pageable", "rows to pageable", "unified to pageable", "blocking to pinned",
                "free", "free of pinned", "to what was pinned"}
    assert len(seen) == 14
    assert {name for name, (window, _) in seen.items() if window.count("sync")} == {
        *covering, "from pageable"}
    assert all(counts(seen[name][0]) == {"k": 1} for name in covering)
    assert [window.json["incomplete"] for pair in seen.values() for window in pair] == [[]] * 28


def test_what_a_poll_found_done_is_late_unless_its_thread_submits_nothing(parser):
    seen = play("polls", parser)
    assert [(counts(window), window.json["incomplete"]) for window in windows(seen.stdout)] == [
        ({}, []), ({}, ["records_late"]), ({"k": 1, "slow": 1}, [])] * 2
    assert seen.count("sync") == 2


def test_a_callback_without_a_context_has_no_symbol_to_read():
    seen = play("no_context")
    assert (seen.kernels(), seen.json["incomplete"]) == ({"k": (1, 1)}, [])


def test_a_wait_or_the_end_of_a_context_fetches_records_that_no_call_announced():
    waited, destroyed = windows(play("unannounced").stdout)
    assert (counts(waited), waited.live_bytes("cuda:0")) == ({"internal": 1}, 64)
    assert counts(destroyed) == {"last": 1}


def test_each_window_has_the_launches_that_its_iteration_waited_for():
    seen = windows(play("iterations").stdout)
    assert [counts(window) for window in seen] == [{"k": 1 + turn % 7} for turn in range(300)]
    assert not any(window.json["incomplete"] or window.in_flight("cuda:1") for window in seen)


def test_what_a_running_kernel_holds_back_shows_if_it_was_waited_for():
    seen = tries("streams")
    assert {name: held.json["incomplete"] for name, (held, _) in seen.items()} == {
        "an idle stream": [], "the legacy stream": [], "an event before the kernel": [],
        "a stream with a kernel": ["records_late"], "a stream with a graph": ["records_late"],
        "the legacy stream, after one that blocks": ["records_late"],
        "a stream that waits for another": ["records_late"]}
    assert [held.in_flight("cuda:1") for held, _ in seen.values()] == [1, 1, 2, 2, 2, 2, 2]
    assert [sum(counts(after).values()) for _, after in seen.values()] == [1, 1, 2, 2, 2, 2, 2]
    assert all(after.kernels()["slow"] == (1, 1) for _, after in seen.values())
    assert not any(after.json["incomplete"] for _, after in seen.values())


def test_launches_that_are_captured_into_a_graph_are_not_in_flight():
    replayed, after = windows(play("capture").stdout)
    assert (counts(replayed), replayed.json["incomplete"]) == ({"k": 2, "beside": 1}, [])
    assert (replayed.in_flight("cuda:1"), after.in_flight("cuda:1")) == (0, 1)


def test_a_record_that_is_a_little_late_is_fetched_and_one_that_is_later_shows(spawn):
    child = start(spawn, "late")
    little, much = (Snapshot(child.stdout.readline()) for _ in range(2))
    assert (counts(little), little.json["incomplete"]) == ({"k": 1}, [])
    assert (counts(much), much.json["incomplete"]) == ({}, ["records_late"])
    pid = paused(child)
    wait_until(lambda: not live(pid).json["incomplete"], "the collector")
    assert counts(live(pid)) == {"k": 2}


def test_a_record_that_never_comes_is_late_and_then_lost(spawn):
    child = start(spawn, "lost")
    assert Snapshot(child.stdout.readline()).json["incomplete"] == ["records_late"]
    pid = paused(child)
    wait_until(lambda: live(pid).json["incomplete"] == ["lost_launches"], "the end of patience")


def test_the_cost_of_waits_for_a_stream_is_bounded_and_no_window_is_short_in_silence():
    seen = play("frequent_waits", {"TELEM_CUDA_WAIT_PERCENT": ""})
    *lines, flushes = seen.stdout.splitlines()
    assert int(flushes) < 150
    total, late = 0, 0
    for launched, window in enumerate(map(Snapshot, lines), 1):
        total += counts(window).get("k", 0)
        late += total < launched
        assert total == launched or window.json["incomplete"] == ["records_late"]
    assert late
    assert (counts(seen), seen.json["incomplete"]) == ({"k": 200}, [])


@pytest.mark.parametrize("percent", ["", 0])
def test_each_wait_for_the_device_gives_an_exact_window_whatever_it_costs(percent):
    seen = play("frequent_device_waits", {"TELEM_CUDA_WAIT_PERCENT": percent})
    *lines, _ = seen.stdout.splitlines()
    assert [(counts(window), window.json["incomplete"]) for window in map(Snapshot, lines)] == [
        ({"k": 1}, [])] * 50


def test_a_live_view_gets_a_half_empty_buffer_and_names_the_kernel_that_never_ends(spawn):
    child = start(spawn, "hang")
    pid = paused(child)
    assert wait_until(lambda: live(pid).kernels(), "the adapter's flush") == {SAXPY: (1, 1)}
    resume(child)
    seen = live(paused(child))
    assert (seen.open_spans(), seen.thread(pid)["last_kernel"]) == (["sync"], "spin()")
    assert (seen.in_flight("cuda:1"), seen.json["incomplete"]) == (1, [])


def test_a_killed_process_has_what_it_waited_for():
    seen = play("crash", status=128 + signal.SIGKILL)
    assert (seen.kernels(), seen.json["incomplete"]) == ({"k": (5, 5)}, [])
    assert seen.in_flight("cuda:1") == 1


@pytest.mark.parametrize("binding", ["", "1"], ids=["lazy", "bound at start"])
@pytest.mark.parametrize("guest", ["kineto", "proton", "subscriber"])
def test_the_programs_own_client_works_and_the_adapter_comes_back(spawn, monkeypatch, guest,
                                                                  binding):
    monkeypatch.setenv("LD_BIND_NOW", binding)
    child = start(spawn, guest)
    for _ in range(2):
        during = Snapshot(child.stdout.readline())
        assert (counts(during), during.json["incomplete"]) == ({"before": 1}, ["stepped_aside"])
        pid = paused(child)
        wait_until(lambda: not live(pid).find("gauges", "adapter_incomplete", adapter="cuda",
                                              cause="stepped_aside")["value"], "the return")
        resume(child)
        child.stdout.readline()
        after = Snapshot(child.stdout.readline())
        assert (after.kernels(), after.json["incomplete"]) == ({"after": (4, 4)}, [])
        assert after.find("kernels", "after")["total_ns"] == pytest.approx(400000, rel=0.02)
    assert child.stderr.read().count("steps aside") == 1
    assert child.wait() == 0


def test_a_library_that_another_thread_still_relocates_is_redirected_and_not_harmed():
    seen = Observed(scenes("cupti-loading"), built(HELPERS / "libslow-guest.so"))
    assert seen.json["incomplete"] == ["stepped_aside"]


def test_a_second_copy_of_cupti_is_left_alone_and_is_a_cause(tmp_path):
    seen = play("second_copy", {"SECOND_CUPTI": copy_stand_in(tmp_path / "libcupti.so"),
                                "ASAN_OPTIONS": "detect_odr_violation=0"})
    assert (counts(seen), "steps aside" in seen.stderr) == ({"k": 4}, False)
    assert seen.json["incomplete"] == ["second_cupti"]


def test_with_another_tool_holding_cupti_the_program_runs_and_the_conflict_is_explained():
    seen = play("held")
    assert seen.stdout == "done\n"
    assert seen.stderr.count("already holds CUPTI") == 1
    assert seen.find("gauges", "adapter_attached", adapter="cuda")["value"] == 0
    assert (seen.json["counters"], seen.json["incomplete"]) == ([], ["not_attached"])


def test_a_fatal_error_of_cuptis_is_a_cause():
    seen = play("fatal")
    assert seen.json["incomplete"] == ["cupti_failed"]
    assert "out of device memory" in seen.stderr


@pytest.mark.parametrize("version, complaint", [
    (22, None), (130300, None), (17, "is no CUPTI of CUDA 12 or 13"),
    (140000, "the CUPTI of CUDA 14, which is too new")])
def test_cuda_12_and_13_are_served_and_others_explained(version, complaint):
    seen = play("waits", {"STAND_IN_VERSION": version})
    assert seen.json["incomplete"] == (["not_attached"] if complaint else [])
    assert (complaint or "adapters attached: cuda") in seen.stderr


INJECT = """
import ctypes, json, os, sys
for library in sys.argv[1:]:
    ctypes.CDLL(library)
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
print(json.dumps(sorted({line.split()[-1] for line in open("/proc/self/maps")
                         if "/libcupti" in line})))
"""


def inject(*libraries, driver=True, **env):
    """What a program that is not linked with CUPTI gets; `stdout` lists the copies that it has."""
    module("cupti")
    drivers = [built(DRIVER)] if driver else []
    return Observed(*foreign(sys.executable, "-c", INJECT, *drivers, *libraries), env=env)


def copy_stand_in(path):
    """A name that ends in .12 gets that soname too."""
    soname = b"libcupti.so.12" if path.suffix == ".12" else b"libcupti.so.13"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(built(STAND_IN).read_bytes().replace(b"libcupti.so.13", soname))
    return path


@pytest.mark.parametrize("framework, cupti", [
    ("nvidia/cuda_runtime/lib/libcudart.so.12", "nvidia/cuda_cupti/lib/libcupti.so.12"),
    ("nvidia/cu13/lib/libcudart.so.13", "nvidia/cu13/lib/libcupti.so.13"),
    ("jaxlib/libplugin.so", "nvidia/cu13/lib/libcupti.so.13")])
def test_the_cupti_that_pip_put_beside_the_framework_is_preferred(tmp_path, framework, cupti):
    packages = tmp_path / "site-packages"
    copy_stand_in(packages / "nvidia/cuda_cupti/lib/libcupti.so.12")
    copy_stand_in(packages / "nvidia/cu13/lib/libcupti.so.13")
    (packages / framework).parent.mkdir(parents=True, exist_ok=True)
    run(need("cc"), "-shared", "-o", packages / framework, "-xc", "/dev/null")
    seen = inject(packages / framework)
    assert json.loads(seen.stdout) == [str(packages / cupti)]
    assert "adapters attached: cuda" in seen.stderr


def test_a_cupti_that_the_process_has_comes_before_the_setting(tmp_path):
    loaded, named = (copy_stand_in(tmp_path / name)
                     for name in ("libcupti-1a.so.12", "libcupti.so"))
    assert json.loads(inject(TELEM_CUPTI=named).stdout) == [str(named)]
    assert json.loads(inject(loaded, TELEM_CUPTI=named).stdout) == [str(loaded)]


def test_without_cupti_the_program_runs_and_the_way_out_is_named():
    seen = inject(TELEM_CUPTI="/nowhere/libcupti.so")
    assert "found no CUPTI (/nowhere/libcupti.so" in seen.stderr and "pip" in seen.stderr
    assert seen.json["incomplete"] == ["not_attached"]
    assert "it lacks cupti" in inject(TELEM_CUPTI="libm.so.6").stderr


def test_the_newest_cupti_that_the_driver_serves_is_chosen(tmp_path):
    older, _ = (copy_stand_in(tmp_path / f"libcupti.so.{major}") for major in (12, 13))
    seen = inject(LD_LIBRARY_PATH=tmp_path, STAND_IN_DRIVER=12080, STAND_IN_VERSION=26)
    assert (json.loads(seen.stdout), seen.json["incomplete"]) == ([str(older)], [])


def test_a_cupti_that_is_too_new_for_the_driver_is_never_called():
    seen = inject(TELEM_CUPTI=built(STAND_IN), STAND_IN_DRIVER=12080, STAND_IN_VERSION=130200)
    assert "is for CUDA 13, and the driver serves only 12" in seen.stderr
    assert seen.json["incomplete"] == ["not_attached"]


@pytest.mark.parametrize("driver", [False, True], ids=["none", "for CUDA 11"])
def test_the_real_cupti_is_not_loaded_without_a_driver_that_serves_it(driver):
    seen = inject(driver=driver, TELEM_CUPTI=real_cupti(), STAND_IN_DRIVER=11080)
    assert "did not attach: the process has no NVIDIA driver" in seen.stderr
    assert (json.loads(seen.stdout), seen.json["incomplete"]) == ([], ["not_attached"])


def test_an_error_of_the_real_cupti_is_explained():
    seen = inject(TELEM_CUPTI=real_parser())
    assert "the cuda adapter did not attach: CUPTI reports CUPTI_ERROR_" in seen.stderr
