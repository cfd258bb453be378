"""A job costs no more as it ages: readers fold its ended members, or the living take their room."""

import json
import os
import signal

import pytest
from jobs.members import (DOCKER_SHM, MEMBER, MIB, NOBODY, as_root, exact, free_bytes, go_on,
                          job_of, lacking, outcome, snapshot_of, unsanitized)
from python.interpreter import python
from support import TELEM, as_user, need, run

IN_JOB = {"TELEM_JOB": "j"}
SOAK = os.environ.get("TELEM_SOAK") == "1"
KINDS = ("counters", "gauges", "timers", "kernels", "ops", "errors", "incomplete")


def start(spawn, *steps, **env):
    member = spawn(MEMBER, *steps, env={**IN_JOB, **env})
    member.stdout.readline()
    return member


def figures(*target):
    snapshot = snapshot_of(*target)
    launches = len(snapshot["launches"]) + snapshot["dropped"]["launches"]
    submissions = len(snapshot["submissions"]) + snapshot["dropped"]["submissions"]
    return [snapshot[kind] for kind in KINDS], launches, submissions, snapshot["dropped"]["samples"]


def test_a_fold_changes_no_figure_of_any_window_or_rank(spawn, telem, program, tmp_path):
    """The members are those of the test of the format, which record every kind of thing."""
    def add_members():
        for rank in "0", "1", "":
            for _ in range(2):
                run(program("format-producer"), env={**IN_JOB, "RANK": rank}, input="", status=None)
        run(MEMBER, "in-turn", 20, env=IN_JOB)

    def views():
        return [figures("job:j", *rank, "--window", window)
                for window in ("never reset", "early", "a/" * 200)
                for rank in ([], ["--rank", 1])]

    server = start(spawn, "unit", "wait", "wait", "in-turn", 40, "wait")
    add_members()
    telem("reset", "job:j", "--window", "early")
    add_members()
    telem("reset", "job:j", "--window", "a/" * 200)
    add_members()
    run(MEMBER, "in-turn", 200, env=IN_JOB)
    for _ in range(2):
        go_on(server)
        before = views()
        assert "removed 0" not in telem("gc").stdout
        assert views() == before
    whole = snapshot_of("job:j")
    assert len(whole["processes"]) + whole["folded_processes"] >= 1 + 3 * 26 + 240
    assert whole["folded_processes"] > 100 and whole["kernels"][0]["by_shape"]
    telem("save", "job:j", "-o", tmp_path / "copy")
    assert figures(tmp_path / "copy") == figures("job:j")
    assert snapshot_of(tmp_path / "copy")["folded_processes"] == whole["folded_processes"]
    assert "folded" in telem("trace", "job:j", "-o", tmp_path / "trace.json").stderr


@pytest.mark.parametrize("call, number", [("write", 1), ("linkat", 1), ("pwrite64", 3),
                                          ("renameat", 1), ("unlinkat", 4), ("unlinkat", 60)])
def test_a_reader_that_is_killed_in_mid_fold_loses_and_doubles_nothing(spawn, telem, call, number):
    server = start(spawn, "unit", "in-turn", 100, "wait", "in-turn", 150, "wait",
                   "in-turn", 100, "wait")
    telem("reset", "job:j")
    go_on(server)
    kill = f"inject={call}:signal=KILL:when={number}"
    killed = run(need("strace"), "-o", "/dev/null", "-e", kill, TELEM, "gc", status=None)
    assert killed.returncode == -signal.SIGKILL
    assert outcome(snapshot_of("job:j")) == exact(150)
    go_on(server)
    assert outcome(snapshot_of("job:j", "--reset")) == exact(250)
    whole = snapshot_of("job:j", "--window", "whole")
    assert outcome(whole) == exact(351) and whole["folded_processes"] > 100


@unsanitized
def test_workers_in_turn_stay_exact_in_16_mib_under_run(small_tmpfs):
    count = 100000 if SOAK else 4000
    directory = small_tmpfs(16 * MIB)
    figures = job_of(MEMBER, "in-turn", count, timeout=None)
    assert outcome(figures) == exact(count)
    (step,) = figures["timers"]
    assert sum(bucket[2] for bucket in step["buckets"]) == step["by_span"][0]["count"] == count
    assert len(figures["processes"]) + figures["folded_processes"] == count
    assert list(directory.iterdir()) == []


@unsanitized
def test_a_follower_folds_between_readings_that_are_far_apart(small_tmpfs, spawn):
    small_tmpfs(16 * MIB)
    server = start(spawn, "unit", "wait", "in-turn", 2500, "wait")
    spawn(TELEM, "snapshot", "job:j", "--reset", "--json", "--every", "1h").stdout.readline()
    go_on(server)
    assert outcome(snapshot_of("job:j")) == exact(2500)


def test_python_counts_the_folded_and_lists_the_others(spawn, telem):
    start(spawn, "in-turn", 200, "wait")
    telem("gc")
    program = ("import telem; s = telem.attach('job:j').snapshot();"
               "print(s.folded_processes, len(s.processes))")
    assert python("-c", program).stdout.split() == ["40", "160"]


def test_a_report_counts_the_folded_and_lists_the_others(spawn, telem):
    start(spawn, "in-turn", 200, "wait")
    telem("gc")
    assert telem("report", "job:j").stdout.startswith("160 processes and 40 folded")
    assert len(json.loads(telem("report", "job:j", "--json").stdout)["processes"]) == 160


@as_root
def test_the_owner_of_one_member_does_not_get_the_past_of_all(spawn, telem, telem_dir):
    run(MEMBER, "unit", env=IN_JOB)
    (oldest,) = telem_dir.glob("*.telem")
    os.chown(oldest, NOBODY, -1)
    start(spawn, "in-turn", 200, "wait")
    telem("gc")
    (past,) = telem_dir.glob("*.past")
    assert not oldest.exists() and (past.stat().st_uid, past.stat().st_mode & 0o77) == (0, 0)
    assert outcome(snapshot_of("job:j")) == exact(201)


def test_each_ranks_own_process_is_not_folded(telem):
    script = 'for rank in $(seq 0 3); do RANK=$rank "$0" unit in-turn 100; done; "$0" in-turn 250'
    figures = job_of("sh", "-c", script, MEMBER)
    assert outcome(figures) == exact(654) and figures["folded_processes"] > 0
    assert {process["rank"] for process in figures["processes"]} == {0, 1, 2, 3, None}


def test_with_no_reader_the_living_record_and_what_had_to_go_is_missing(small_tmpfs, spawn, telem):
    directory = small_tmpfs(DOCKER_SHM // 8)
    start(spawn, "in-turn", 1500, "wait")
    units, missing, causes = outcome(snapshot_of("job:j"))
    assert (units + missing, causes) == (1500, ["dropped_processes"]) and units > 300
    assert "follow the job" in " ".join(telem("snapshot", "job:j").stdout.split())
    other = spawn(MEMBER, "names", 3000, "unit", "wait", env={"TELEM_NAME": "other"})
    other.stdout.readline()
    assert outcome(snapshot_of("name:other")) == exact(1)
    before = free_bytes(directory)
    assert "removed 0" not in telem("gc").stdout and free_bytes(directory) > before + MIB
    units, missing, _ = outcome(snapshot_of("job:j", "--reset"))
    assert units + missing == 1500
    assert outcome(snapshot_of("job:j")) == exact(0)


def test_the_ended_give_up_their_rings_before_their_totals(small_tmpfs, spawn, telem, tmp_path):
    small_tmpfs(16 * MIB)
    start(spawn, *["fork", "threads", 1, "end"] * 6, "in-turn", 700, "wait")
    assert outcome(snapshot_of("job:j")) == exact(6 * 12000 + 700)
    telem("trace", "job:j", "-o", tmp_path / "trace.jsonl")
    records = [json.loads(line) for line in (tmp_path / "trace.jsonl").read_text().splitlines()]
    spans = sum(record["type"] == "span" for record in records)
    assert spans + records[-1]["lost"] == 6 * 12000 + 700
    assert any(record["type"] == "gap" and record["lost"] == 1 for record in records)


@unsanitized
@as_root
def test_more_ended_members_than_a_process_has_mappings_can_be_read(spawn, telem, telem_dir,
                                                                    tmp_path):
    count = 70000 if SOAK else 33500
    telem_dir.chmod(0o750)
    start(spawn, "unit", "wait", TELEM_GROUP_READABLE="1")
    run(MEMBER, "in-turn", count - 1, env={**IN_JOB, "TELEM_GROUP_READABLE": "1"}, timeout=None)
    reader = spawn(*as_user(NOBODY), TELEM, "snapshot", "job:j", "--csv", "--every", "1h")
    assert any(f",units,,,,{count}," in line for line in reader.stdout)
    with open(f"/proc/{reader.pid}/maps") as maps:
        assert sum(".telem" in line for line in maps) < 33000
    if SOAK:
        assert len(json.loads(telem("list", "--json").stdout)["processes"]) == count
        assert outcome(snapshot_of("job:j", "--reset")) == exact(count)


def clear_by_pruning(_directory):
    run("sh", "-c", 'for i in $(seq 66); do TELEM_KEEP=always "$0" unit; done', MEMBER)


def clear_by_hand(directory):
    for segment in directory.glob("*.telem"):
        segment.unlink()


@pytest.mark.parametrize("clear", [clear_by_pruning, clear_by_hand])
def test_a_name_that_is_used_again_does_not_answer_for_a_run_that_was_cleared(telem_dir, clear):
    run(MEMBER, "in-turn", 3, env=IN_JOB)
    clear(telem_dir)
    assert outcome(snapshot_of("job:j")) == lacking(0, 3)
    run(MEMBER, "in-turn", 2, env=IN_JOB)
    assert outcome(snapshot_of("job:j")) == exact(2)


def test_but_a_server_between_two_workers_is_still_the_same_run(spawn, telem, telem_dir):
    server = start(spawn, "in-turn", 3, "wait", "in-turn", 1, "wait")
    telem("gc")
    assert outcome(snapshot_of("job:j")) == exact(3)
    clear_by_hand(telem_dir)
    run(MEMBER, "unit", env=IN_JOB)
    go_on(server)
    assert outcome(snapshot_of("job:j")) == lacking(2, 3)


def test_a_damaged_past_is_missed_and_never_folded_over(spawn, telem, telem_dir):
    server = start(spawn, "unit", "in-turn", 200, "wait", "in-turn", 100, "wait")
    telem("gc")
    folded = snapshot_of("job:j")["folded_processes"]
    (past,) = telem_dir.glob("*.past")
    os.truncate(past, 600)
    go_on(server)
    telem("gc")
    assert outcome(snapshot_of("job:j")) == lacking(301 - folded, folded)


INNER = [TELEM, "run", "--adapters", "none", "--"]


@pytest.mark.parametrize("depth", [1, 3])
def test_a_run_inside_a_run_counts_in_both(telem_dir, tmp_path, depth):
    inner = [TELEM, "run", "-o", tmp_path / "inner.json", "--", *INNER * (depth - 1)]
    assert outcome(job_of(MEMBER, "unit", "exec", *inner, MEMBER, "in-turn", 300)) == exact(301)
    assert outcome(json.loads((tmp_path / "inner.json").read_text())) == exact(300)
    assert list(telem_dir.iterdir()) == []


def test_a_budget_sees_what_a_run_inside_its_command_records(telem, tmp_path):
    (tmp_path / "budget").write_text("units == 0\n")
    telem("check", tmp_path / "budget", "--", *INNER, MEMBER, "unit", status=1)


def test_the_members_of_an_inner_run_that_is_killed_still_count():
    script = '"$@" sh -c \'"$0" unit; kill -9 $PPID\' "$0"; "$0" unit'
    assert outcome(job_of("sh", "-c", script, MEMBER, *INNER)) == exact(2)


@unsanitized
def test_many_inner_runs_are_folded_into_the_outer(small_tmpfs):
    directory = small_tmpfs(2 * MIB)
    script = 'for i in $(seq 150); do "$@" "$0" unit 2>/dev/null; done'
    figures = job_of("sh", "-c", script, MEMBER, *INNER)
    assert outcome(figures) == exact(150) and figures["folded_processes"] > 50
    assert list(directory.iterdir()) == []


@pytest.mark.parametrize("then", ['"$0" unit', "true"], ids=["another member", "none"])
def test_a_directory_that_is_deleted_meanwhile_leaves_a_run_incomplete(telem, tmp_path, then):
    script = f'"$0" unit; rm -r "$TELEM_DIR"; {then}'
    (tmp_path / "budget").write_text("units <= 1\n")
    assert outcome(job_of("sh", "-c", script, MEMBER))[1:] == (1, ["dropped_processes"])
    telem("check", tmp_path / "budget", "--", "sh", "-c", script, MEMBER, status=2)
