"""Attaching, windows and snapshots."""

import copy
import errno
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from interpreter import isolated
from support import BUILD_DIR

import telem


def start_producer(*lines):
    child = subprocess.Popen([BUILD_DIR / "tests/top-producer"], text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    child.stdin.writelines(f"{line}\n" for line in lines)
    child.stdin.flush()
    for _ in range(len(lines) + 1):
        child.stdout.readline()
    return child


@isolated
def test_windows_nest_and_ignore_resets():
    counter, reader = telem.Counter("work"), telem.attach_self()
    counter.add(1)
    with reader.window() as outer:
        counter.add(10)
        reader.reset()
        with pytest.raises(ZeroDivisionError), reader.window() as inner:
            counter.add(100)
            counter.add(1 // 0)
        with pytest.raises(RuntimeError, match="after its `with` block"):
            outer.counter("work")
    counter.add(1000)
    assert (outer.counter("work"), inner.counter("work")) == (110, 100)
    assert 0 < inner.duration_ns < outer.duration_ns
    assert reader.snapshot().counter("work") == 1100
    assert reader.snapshot(None).counter("work") == 1111


@isolated
def test_a_window_keeps_a_process_that_exits_in_it():
    child = start_producer("add 5 work", "launch 9 earlier")
    with telem.attach(child.pid) as reader, reader.window() as window:
        child.communicate("add 2 work\nlaunch 700 matmul\n")
        for _ in range(3):
            with pytest.raises(telem.Error):
                reader.snapshot()
    assert window.counter("work") == 2
    assert window.kernel("matmul", "f32").total_ns == 700
    assert [(each.kernel, each.shape, each.device) for each in window.launches] == [
        ("matmul", {"m": 64, "n": 700}, None)]
    assert window.processes[0].state == "exited"


@isolated
def test_racing_threads_share_out_every_increment():
    counter, reader = telem.Counter("work"), telem.attach_self()

    def add_and_reset(_):
        counter.add(3)
        return reader.snapshot("race", reset=True).counter("work")

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(add_and_reset, range(200))) == 600


@isolated
def test_use_after_close_raises_and_snapshots_live_on():
    telem.Counter("work").add(4)
    reader = telem.attach_self()
    snapshot = reader.snapshot()
    with reader.window() as window:
        reader.close()
        reader.close()
    for use in (reader.snapshot, reader.reset, reader.__enter__, reader.window().__enter__):
        with pytest.raises(ValueError, match="closed"):
            use()
    assert (copy.deepcopy(snapshot).counter("work"), window.counter("work")) == (4, 0)
    assert json.loads(snapshot.to_json())["counters"][0]["value"] == 4


@isolated
def test_errors_name_their_cause():
    with pytest.raises(telem.Error, match="nobody") as caught:
        telem.attach("nobody")
    assert caught.value.errno == errno.ESRCH
    assert telem.attach("nobody", allow_empty=True).snapshot().processes == ()
    telem.Timer("step", {"rank": "0"})
    reader = telem.attach(directory=os.environ["TELEM_DIR"], all_processes=True)
    snapshot = reader.snapshot()
    for error, message, function, *arguments in [
        (KeyError, "did you mean 'step'", snapshot.timer, "stpe"),
        (KeyError, "'rank': '0'", snapshot.timer, "step"),
        (ValueError, "0 to 100", snapshot.timers[0].percentile_ns, float("nan")),
        (ValueError, "NUL", telem.attach, "a\0b"), (ValueError, "PID", telem.attach, -1),
        (ValueError, "empty", reader.reset, ""), (TypeError, "copied", copy.copy, reader),
        (telem.Error, "schema", telem.Snapshot.from_json, "{}"),
        (TypeError, "come from", telem.Snapshot, 1234),
    ]:
        with pytest.raises(error, match=message):
            function(*arguments)


@isolated
def test_rows_by_span_and_shape():
    child = start_producer("launch 9 matmul", "launch 9 matmul", "launch 700 matmul")
    rows, plain = telem.Counter("rows", by_span=True), telem.Counter("plain")
    rows.add(1)
    with telem.span("step"), telem.span("load"):
        rows.add(20)
        plain.add(5)
    snapshot = telem.attach(all_processes=True).snapshot()
    child.communicate()
    assert snapshot.counters[0].by_span is None
    assert [(row.path, row.value) for row in snapshot.counters[1].by_span] == [
        ((), 1), (("step", "load"), 20)]
    assert [(row.path, row.count) for row in snapshot.timer("load").by_span] == [(("step",), 1)]
    assert snapshot.kernel("matmul", "f32").by_shape == (
        telem.ShapeRow({"m": 64, "n": 9}, 2, 2, 18), telem.ShapeRow({"m": 64, "n": 700}, 1, 1, 700))


@isolated
def test_a_loss_shows_with_its_way_out():
    os.environ["TELEM_MAX_METRICS"] = "1"
    telem.Counter("first").add()
    reader = telem.attach_self()
    assert (reader.snapshot().incomplete, reader.snapshot().dropped_processes) == ({}, 0)
    refused = telem.Counter("second")
    with reader.window() as window:
        refused.add()
    for snapshot in (reader.snapshot(), window, copy.copy(window)):
        assert "TELEM_MAX_METRICS" in snapshot.incomplete["too_many_metrics"]


@isolated
def test_a_rank_is_shown_and_selected():
    children = []
    for rank in (5, 2):
        os.environ.update(TELEM_JOB="ranks", RANK=str(rank))
        children.append(start_producer(f"add {rank} work"))
    assert [each.rank for each in telem.attach("ranks").snapshot().processes] == [2, 5]
    assert telem.attach("ranks", rank=5).snapshot().counter("work") == 5
    assert telem.attach("ranks", rank=9, allow_empty=True).snapshot().processes == ()
    with pytest.raises(telem.Error, match="rank"):
        telem.attach("ranks", rank=9)
    for child in children:
        child.communicate()


@isolated
def test_a_difference_becomes_a_sample():
    counter, reader = telem.Counter("work"), telem.attach_self()
    counter.add(1)
    before = reader.snapshot()
    counter.add(40)
    plain = reader.snapshot() - before
    sample = telem.Snapshot.from_json(plain.as_sample("sort", 4, {"commit": "4f1c"}).to_json())
    assert (sample.counter("work"), sample.benchmark, sample.iterations) == (40, "sort", 4)
    assert (sample.context["commit"], sample.context["host"]) == ("4f1c", os.uname().nodename)
    assert (plain.benchmark, plain.iterations, plain.context) == (None, None, {})


@isolated
def test_copies_of_several_hosts_are_one_job():
    with tempfile.TemporaryDirectory() as folder:
        for rank in (1, 2):
            os.environ.update(TELEM_HOST=f"host{rank}", RANK=str(rank), WORLD_SIZE="3")
            child = start_producer(f"add {rank} work")
            subprocess.run(["telem", "save", str(child.pid), "-o", f"{folder}/"], check=True)
            child.communicate()
        in_folder = telem.attach(folder)
        with subprocess.Popen(["cat", *Path(folder).iterdir()], stdout=subprocess.PIPE) as cat:
            os.dup2(cat.stdout.fileno(), 0)
            piped = telem.attach("-")

        for reader in in_folder, piped:
            with reader.window() as window:
                whole = reader.snapshot()
            assert (whole.counter("work"), window.counter("work")) == (3, 0)
            assert [(each.host, each.run, each.stale) for each in whole.processes] == [
                ("host1", 1, False), ("host2", 1, False)], whole.processes
            assert list(whole.incomplete) == ["missing_ranks"]
