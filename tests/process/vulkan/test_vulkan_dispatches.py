"""Which dispatches count, under what name, with what shape and time."""

import json
import re

import pytest

from adapters.observed import Observed, sizes, stream_events
from lavapipe import DEVICE, Played, environment, scene
from support import run


def along_x(*groups, each=1):
    return {(x, 1, 1): each for x in groups}


def test_a_buffer_counts_as_often_as_it_is_submitted():
    seen = Played("resubmitted")
    assert seen.kernels() == {"often": (10, 10), "boxes": (2, 2)}
    assert seen.shapes("boxes") == {(2, 3, 4): 1, (5, 6, 7): 1}
    assert seen.sum == 10 * 3 + 2 * 3 * 4 + 5 * 6 * 7
    assert seen.find("counters", "submissions")["value"] == seen.count("sync") == 11
    assert seen.count("compile") == 3
    assert seen.json["incomplete"] == [] and seen.in_flight(DEVICE) == 0


def test_an_indirect_dispatch_has_the_groups_that_the_device_read():
    seen = Played("indirect")
    assert (seen.shapes("double"), seen.sum) == (along_x(1, 2, 4, 8), 16)
    assert seen.kernels() == {"double": (4, 4)}


def test_each_of_a_buffers_simultaneous_executions_keeps_its_own_readings():
    seen = Played("simultaneous")
    assert seen.shapes("double") == along_x(*(2 ** n for n in range(10)), each=2)
    assert seen.kernels() == {"double": (20, 20)} and seen.sum == 1024


def test_secondaries_count_for_each_time_that_they_are_executed():
    seen = Played("secondaries")
    assert seen.kernels() == {"own": (4, 4), "plain": (2, 2), "double": (6, 6)}
    assert (seen.shapes("double"), seen.sum) == (along_x(1, 2, 4, 8, 16, 32), 64)


def test_what_is_reset_freed_or_recorded_over_is_forgotten():
    seen = Played("reused")
    assert seen.kernels() == {"reused": (1200, 1200)}
    assert seen.shapes("reused") == along_x(*range(1, 9), each=150)


def test_a_dispatch_that_its_condition_discards_does_not_count():
    seen = Played("conditions")
    assert (seen.shapes("maybe"), seen.sum) == (along_x(2, 4, 16), 2 + 4 + 16)


def test_threads_record_submit_and_wait_at_once():
    seen = Played("threads")
    assert seen.kernels() == {"work": (400, 400)} and seen.json["incomplete"] == []


def test_a_kernel_without_a_debug_name_is_named_by_its_code_and_constants():
    kernels = Played("names").kernels()
    assert Played("names").kernels() == kernels
    assert kernels.pop('named "one"') == (1, 1)
    assert sorted(kernels.values()) == [(1, 1), (2, 2)]
    assert all(re.fullmatch("main#[0-9a-f]{16}", name) for name in kernels)


def test_work_belongs_to_the_span_that_submitted_it():
    seen = Played("spans")
    assert seen.rows("kernels", "work") == {("step", "forward"): 1}
    assert seen.rows("counters", "upload_bytes") == {("step", "forward"): 12}
    assert seen.rows("counters", "submissions") == {("step", "forward"): 1}
    assert seen.rows("timers", "sync") == {("log",): 1}


def test_labels_enclose_their_dispatches_on_the_timeline(telem, tmp_path):
    Played("labels", save=tmp_path / "copy")
    records = map(json.loads, telem("trace", tmp_path / "copy", "--format", "jsonl")
                  .stdout.splitlines())
    launches = [record for record in records if record.get("type") == "launch"]
    assert len(launches) == 5
    extents = [(each["time_ns"], each["time_ns"] + each["duration_ns"]) for each in launches]
    assert all(earlier[1] <= later[0] for earlier, later in zip(extents, extents[1:]))
    assert {label["name"]: (label["time_ns"], label["time_ns"] + label["duration_ns"])
            for label in stream_events(tmp_path / "copy")} == {
        "frame": (extents[0][0], extents[4][1]), "across buffers": (extents[1][0], extents[3][1]),
        "inner": (extents[1][0], extents[2][1])}


@pytest.mark.parametrize("odd, tick_ns", [("", 1), ("narrow_clock", 0.125)])
def test_device_time_agrees_with_the_programs_own_queries(odd, tick_ns):
    seen = Played("own_queries", odd)
    invocations, ticks = map(int, seen.stdout.split()[:2])
    total_ns = seen.find("kernels", "slow")["total_ns"]
    assert invocations == 600
    assert ticks * tick_ns / 4 < total_ns <= ticks * tick_ns
    assert seen.busy_ns(DEVICE) == total_ns


@pytest.mark.parametrize("odd", ["no_timestamps", "no_queries"])
def test_without_timestamps_launches_count_untimed(odd):
    seen = Played("secondaries", odd)
    assert seen.kernels() == {"own": (4, 0), "plain": (2, 0), "double": (6, 0)}
    assert seen.moved()[2] == 6 * 4 and seen.sum == 64
    assert seen.shapes("double") == (along_x(1, 2, 4, 8, 16, 32) if odd == "no_timestamps"
                                     else {None: 6})
    assert seen.json["incomplete"] == ["untimed_work"]


@pytest.mark.parametrize("name", ["simultaneous", "resubmitted", "own_queries"])
def test_the_driver_sees_no_more_waits_than_without_the_layer(name):
    env = environment("count_waits", validate=False)
    alone = run(*scene(name), env=env).stdout.splitlines()[-1]
    assert re.fullmatch(r"waits [1-9]\d*", alone)
    assert Observed(*scene(name), env=env).stdout.splitlines()[-1] == alone


def test_switched_off_the_layer_passes_all_calls_on(telem, telem_dir):
    settings = telem("env", "--adapters", "vulkan", env=environment()).stdout
    result = run("sh", "-c", f'set -a\n{settings}\nexec "$@"', "sh", *scene("secondaries"),
                 env={**environment(), "TELEM_OFF": 1, "VK_LOADER_DEBUG": "layer"})
    assert 'Inserted device layer "VK_LAYER_TELEM_telemetry"' in result.stderr
    assert "sum 64" in result.stdout and not list(telem_dir.iterdir())


def marks(seen):
    return {launch["shape"][0]["value"]: sizes(launch["tuning"])
            for launch in seen.json["launches"]}


def test_on_a_gpu_dispatches_with_no_barrier_between_them_are_marked_as_overlapping():
    seen = Observed(*scene("few_barriers"), env=environment("gpu", validate=False))
    assert marks(seen) == {groups: {"overlapping": int(groups in (2, 3, 4, 6, 7))}
                           for groups in range(1, 10)}
    assert seen.stderr.count("had no barrier between them") == 1
    assert "barrier" not in Played("resubmitted", "gpu").stderr


def test_a_cpu_runs_one_dispatch_at_a_time():
    seen = Observed(*scene("few_barriers"), env=environment(validate=False))
    assert marks(seen) == {groups: {} for groups in range(1, 10)}
    assert "barrier" not in seen.stderr
