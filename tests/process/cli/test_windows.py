"""Resets lose nothing."""

import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from cli_scenario import advance, counters, start


@pytest.fixture
def take(telem):
    return lambda *options: json.loads(telem("snapshot", "trainer", "--json", *options).stdout)


def test_a_window_starts_where_the_last_ended_and_others_are_unmoved(telem, spawn, take):
    producer = start(spawn, "count", "items", 5, "gauge", "depth", 5, "wait",
                     "count", "items", 2, "gauge", "depth", -5)
    assert counters(take("--reset")) == {"items": 5}
    advance(producer)
    assert counters(take()) == {"items": 2}
    assert take()["gauges"][0]["value"] == 0
    assert counters(take("--window", "other")) == {"items": 7}
    assert telem("reset", "trainer", "--window", "other").stdout == ""
    assert counters(take("--window", "other")) == {"items": 0}
    assert counters(take()) == {"items": 2}
    telem("reset", producer.pid)
    assert counters(take()) == {"items": 0}


def test_racing_resetters_share_out_every_increment(spawn, take):
    producer = start(spawn, "race")
    with ThreadPoolExecutor(3) as resetters:
        windows = list(resetters.map(lambda _: take("--reset"), range(60)))
    added = int(advance(producer))
    windows.append(take())
    assert sum(counters(window)["items"] for window in windows) == added
    timers = [window["timers"][0] for window in windows]
    assert sum(timer["count"] for timer in timers) == added > 0
    assert all(timer["total_ns"] == 7 * timer["count"] for timer in timers)
    sequences = [window["processes"][0]["window_sequence"] for window in windows]
    assert sorted(sequences) == list(range(61))


def full_disk(_directory):
    return {"stdout": os.open("/dev/full", os.O_WRONLY)}


def closed_pipe(_directory):
    reading, writing = os.pipe()
    os.close(reading)
    return {"stdout": writing}


def closed_stdout(_directory):
    return {"stdout": os.open(os.devnull, os.O_WRONLY), "preexec_fn": lambda: os.close(1)}


def file_at_its_size_limit(directory):
    limit = 1 << 20
    file = os.open(directory / "out", os.O_WRONLY | os.O_CREAT)
    os.lseek(file, limit - 10, os.SEEK_SET)
    return {"stdout": file,
            "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}


@pytest.mark.parametrize("style", [[], ["--json"], ["--csv"], ["--every", "1ms"]])
@pytest.mark.parametrize("sink", [full_disk, closed_pipe, closed_stdout, file_at_its_size_limit])
def test_a_window_that_cannot_be_printed_is_kept(telem, spawn, take, tmp_path, sink, style):
    start(spawn, "count", "items", 5)
    options = sink(tmp_path)
    result = telem("snapshot", "trainer", "--reset", *style, status=2, **options)
    os.close(options["stdout"])
    assert "cannot write to standard output" in result.stderr and "not reset" in result.stderr
    assert counters(take()) == {"items": 5}


@pytest.mark.parametrize("arguments, complaint", [
    (["reset"], "TARGET"),
    (["reset", ""], "telem: "),
    (["snapshot", "--reset"], "TARGET"),
    (["snapshot", "trainer", "--reset", "--filter", "i*"], "discard"),
    (["snapshot", "trainer", "--reset", "--prometheus"], "whole life"),
    (["snapshot", "trainer", "--reset", "--json", "--csv"], "one format"),
    (["snapshot", "trainer", "--reset", "--every", "5"], "no unit"),
    (["snapshot", "trainer", "--reset", "--jsno"], "unknown option '--jsno'"),
    (["snapshot", "trainer", "--reset", "extra"], "unexpected argument 'extra'"),
    (["snapshot", "traner", "--reset"], "trainer (pid"),
])
def test_bad_input_is_explained_and_resets_nothing(telem, spawn, take, arguments, complaint):
    start(spawn, "count", "items", 5)
    result = telem(*arguments, status=2)
    assert result.stdout == "" and complaint in result.stderr
    assert counters(take()) == {"items": 5}
