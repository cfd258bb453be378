"""Jobs on a small file system: totals stay exact, the program keeps its room, and loss shows."""

import json
import select
import sys

import pytest
from jobs.members import (DOCKER_SHM, KIB, MEMBER, MIB, exact, free_bytes, job_of, lacking, outcome,
                          snapshot_of, value)
from python.interpreter import python
from support import TELEM, resume, run


@pytest.fixture
def budget(tmp_path):
    def write(rule):
        (tmp_path / "budget").write_text(rule + "\n")
        return tmp_path / "budget"

    return write


def test_an_ended_process_with_a_counter_and_a_span_keeps_32_kib_at_most(telem_dir):
    run(MEMBER, "unit", env={"TELEM_KEEP": "always"})
    (segment,) = telem_dir.iterdir()
    assert segment.stat().st_blocks * 512 <= 32 * KIB


@pytest.mark.parametrize("steps", [["in-turn", 1000], ["at-once", 200] * 5],
                         ids=["in turn", "at once"])
def test_a_thousand_processes_are_exact_in_dockers_shared_memory(small_tmpfs, steps):
    small_tmpfs(DOCKER_SHM)
    figures = job_of(MEMBER, *steps)
    assert outcome(figures) == exact(1000)
    assert [timer["count"] for timer in figures["timers"]] == [1000]


POOL = """
import multiprocessing, sys, telem
def task(_):
    with telem.span("step"):
        telem.Counter("units").add(1)
with multiprocessing.get_context("fork").Pool(4, maxtasksperchild=1) as pool:
    pool.map(task, range(300), chunksize=1)
"""


def test_so_are_the_workers_of_a_pool_that_replaces_them(small_tmpfs):
    small_tmpfs(DOCKER_SHM)
    launch = "import os, sys; os.execv(sys.argv[1], sys.argv[1:])"
    result = python("-c", launch, TELEM, "run", "-o", "-", sys.executable, "-c", POOL)
    assert outcome(json.loads(result.stdout)) == exact(300)


def test_a_budget_that_300_processes_break_fails(small_tmpfs, telem, budget):
    small_tmpfs(DOCKER_SHM)
    result = telem("check", budget("units <= 200"), "--", MEMBER, "in-turn", 300, status=1)
    assert result.stdout.splitlines()[1].split()[:5] == ["FAILED", "units", "<=", "200", "300"]


def test_members_that_cannot_fit_are_counted_and_never_pass(small_tmpfs, telem, budget, tmp_path):
    small_tmpfs(MIB)
    copy = tmp_path / "run.telem"
    result = telem("run", "-o", "-", "--save", copy, MEMBER, "at-once", 300)
    figures = json.loads(result.stdout)
    assert "dropped_processes" in figures["incomplete"] and "incomplete" in result.stderr.lower()
    members = len(figures["processes"]) + figures["folded_processes"]
    assert members + figures["dropped"]["processes"] == 300
    assert outcome(snapshot_of(copy)) == outcome(figures)
    telem("check", budget("units <= 299"), "--", MEMBER, "at-once", 300, status=2)


def test_members_are_counted_on_a_file_system_with_no_room_even_for_the_ledger(small_tmpfs):
    directory = small_tmpfs(MIB)
    (directory / "filler").write_bytes(bytes(MIB))
    assert outcome(job_of(MEMBER, "in-turn", 3)) == lacking(0, 3)
    assert [path.name for path in directory.iterdir()] == ["filler"]


def test_the_reserve_stays_free_however_much_is_recorded(small_tmpfs):
    directory = small_tmpfs(4 * MIB)
    run(MEMBER, "names", 30000, "in-turn", 5, env={"TELEM_JOB": "j"})
    assert MIB <= free_bytes(directory) < MIB + 16 * KIB
    assert snapshot_of("job:j")["incomplete"] == ["dropped_processes", "no_space"]


def test_it_stays_free_when_ranks_in_lockstep_all_see_the_same_room(small_tmpfs):
    directory = small_tmpfs(DOCKER_SHM)
    run(MEMBER, "in-lockstep", 100, env={"TELEM_JOB": "j"})
    assert free_bytes(directory) >= DOCKER_SHM / 4
    assert outcome(snapshot_of("job:j")) == exact(100 * 12000)


def test_the_windows_of_a_job_with_all_the_room_leave_half_the_reserve(small_tmpfs, telem, spawn):
    directory = small_tmpfs(4 * MIB)
    spawn(MEMBER, "staying", 300, "wait", env={"TELEM_JOB": "j"}).stdout.readline()
    before = outcome(snapshot_of("job:j"))
    assert "reserve" in telem("reset", "job:j", status=2).stderr
    assert free_bytes(directory) >= MIB / 2
    assert outcome(snapshot_of("job:j")) == before


def test_a_registration_that_a_small_segment_refuses_is_never_a_pass(telem, budget):
    result = telem("check", budget("units <= 5"), "--", MEMBER, "unit", "names", 1000,
                   env={"TELEM_SEGMENT_BYTES": "64K"}, status=2)
    assert "TELEM_SEGMENT_BYTES" in result.stdout + result.stderr


def test_busy_threads_leave_the_program_its_shared_memory(small_tmpfs):
    directory = small_tmpfs(DOCKER_SHM)
    figures = job_of(MEMBER, "threads", 200, "fill", directory / "own", 16 * MIB)
    assert outcome(figures) == exact(200 * 12000)
    assert [timer["count"] for timer in figures["timers"]] == [200 * 12000]


def test_a_job_of_a_thousand_is_read_and_reset_from_outside_in_a_small_container(small_tmpfs, spawn,
                                                                                 tmp_path):
    directory = small_tmpfs(DOCKER_SHM)
    script = ('"$0" unit; echo "$TELEM_JOB"; read -r _; for i in $(seq 333); do'
              ' "$0" unit & "$0" unit & "$0" unit; wait; done; "$0" wait')
    job = spawn(TELEM, "run", "-o", tmp_path / "all.json", "sh", "-c", script, MEMBER)
    target = "job:" + job.stdout.readline().strip()
    windows = [snapshot_of(target, "--reset")]
    resume(job)
    while not select.select([job.stdout], [], [], 0)[0]:
        windows.append(snapshot_of(target, "--reset"))
    job.stdout.readline()
    windows.append(snapshot_of(target, "--reset"))
    assert sum(value(window) > 0 for window in windows) > 1
    resume(job)
    assert job.wait() == 0
    assert sum(map(value, windows)) == 1000
    assert sum(timer["count"] for window in windows for timer in window["timers"]) == 1000
    assert not any(window["incomplete"] for window in windows)
    assert outcome(json.loads((tmp_path / "all.json").read_text())) == exact(1000)
    assert list(directory.iterdir()) == []
