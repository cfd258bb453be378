"""Members that are lost leave a count, and a job's readers see it to its end."""

import json
import os
import signal
from pathlib import Path

import pytest
from jobs.members import (MEMBER, NOBODY, as_root, exact, job_of, lacking, outcome, snapshot_of,
                          value)
from support import TELEM, need, resume, run, wait_until

IN_JOB = {"TELEM_JOB": "j"}
either_parent = pytest.mark.parametrize("parent", [[], ["unit"]], ids=["launcher", "recording"])


@either_parent
def test_a_fork_that_clears_its_environment_stays_in_the_job(parent):
    figures = job_of(MEMBER, *parent, "fork", "clearenv", "unit", "end", env={"RANK": 3})
    assert outcome(figures) == exact(len(parent) + 1)
    assert {process["rank"] for process in figures["processes"]} == {3}


@as_root
@either_parent
@pytest.mark.parametrize("how", ["setuid", "chroot", "no-descriptors"])
def test_a_fork_that_cannot_reach_the_directory_is_counted_as_missing(parent, how, tmp_path):
    step = {"setuid": [how, NOBODY], "chroot": [how, tmp_path]}.get(how, [how])
    run(MEMBER, *parent, *["fork", *step, "unit", "end"] * 2, env=IN_JOB)
    assert outcome(snapshot_of("j", "--reset")) == lacking(len(parent), 2)
    assert outcome(snapshot_of("j")) == lacking(0, 2)


@as_root
def test_so_is_one_that_moves_to_its_new_users_default_directory(small_tmpfs, monkeypatch):
    small_tmpfs(8 << 20, Path("/dev/shm")).chmod(0o1777)
    monkeypatch.delenv("TELEM_DIR")
    assert outcome(job_of(MEMBER, "unit", "fork", "setuid", NOBODY, "unit", "end")) == lacking(1, 1)


def test_a_member_that_records_in_another_directory_is_missed_in_the_jobs(telem_dir):
    elsewhere = f"TELEM_DIR={telem_dir}/other"
    figures = job_of(MEMBER, "fork", "putenv", elsewhere, "unit", "end", "unit")
    assert outcome(figures) == lacking(1, 1)
    assert outcome(snapshot_of(env={"TELEM_DIR": telem_dir / "other"})) == exact(1)


def test_an_empty_job_variable_leaves_the_job():
    assert outcome(job_of("sh", "-c", '"$0" unit; TELEM_JOB= "$0" unit', MEMBER)) == exact(1)


@pytest.fixture
def elsewhere(telem_dir):
    """A setting that keeps a process with a cleared environment out of the default directory."""
    return f"TELEM_DIR={telem_dir}/other"


INNER = [TELEM, "run", "--adapters", "none", "--"]


@pytest.mark.parametrize("inner", [[], INNER], ids=["program", "run"])
@pytest.mark.parametrize("loss", ["-u TELEM_JOB", "-i {}", "{}"],
                         ids=["job", "all", "directory"])
def test_what_has_lost_the_runs_variables_is_counted_as_missing(elsewhere, loss, inner):
    script = f'"$0" unit; env {loss.format(elsewhere)} "$@" "$0" in-turn 3; true'
    assert outcome(job_of("sh", "-c", script, MEMBER, *inner)) == lacking(1, 3)


@as_root
def test_so_is_what_a_users_command_runs_as_root(spawn, telem_dir):
    """As with sudo, root may not map the ledger of the run's user."""
    job = spawn(TELEM, "run", "-o", "-", "sh", "-c", 'echo; read -r _; env -u TELEM_JOB "$0" unit',
                MEMBER)
    job.stdout.readline()
    os.chown(next(telem_dir.glob("*.ledger")), NOBODY, NOBODY)
    resume(job)
    assert outcome(json.loads(job.stdout.readline())) == lacking(0, 1)


def test_the_gate_does_not_pass_on_what_it_has_not_seen(telem, tmp_path, elsewhere):
    (tmp_path / "budget").write_text("units <= 1\n")
    result = telem("check", tmp_path / "budget", "--", MEMBER, "unit", "exec", need("env"), "-i",
                   elsewhere, MEMBER, "unit", status=2)
    assert "TELEM_JOB" in result.stdout


@pytest.mark.parametrize("line", [
    'TELEM_JOB= sh -c \'env -i "$1" "$0" unit; true\' "$0" "$1"',
    'TELEM_JOB=other sh -c \'env -i "$1" "$0" unit; true\' "$0" "$1"',
    'TELEM_JOB= "$0" clearenv putenv "$1" unit',
    f'TELEM_JOB= {TELEM} run -- "$0" unit',
    f'env -i "$1" {TELEM} run -- true',
    'env -i "$1" "$0"'])
def test_what_has_left_the_run_or_records_nothing_is_not_missed(elsewhere, line):
    assert outcome(job_of("sh", "-c", f'"$0" unit; {line}', MEMBER, elsewhere)) == exact(1)


@pytest.mark.parametrize("script", ['"$0" unit; "$@" "$0" in-turn 3',
                                    '"$@" "$0" in-turn 3; "$0" unit',
                                    '"$@" "$@" "$0" in-turn 3; "$0" unit'],
                         ids=["after", "before", "two deep"])
def test_a_named_job_misses_the_members_of_a_run_inside_it(script):
    run("sh", "-c", script, MEMBER, *INNER, env=IN_JOB)
    assert outcome(snapshot_of("job:j", "--reset")) == lacking(1, 3)
    assert outcome(snapshot_of("job:j")) == exact(0)


def test_it_does_so_from_the_start_of_that_run_unless_that_records_nothing(spawn, telem):
    run(MEMBER, "unit", env=IN_JOB)
    inner = spawn(*INNER, MEMBER, "wait", env=IN_JOB)
    inner.stdout.readline()
    telem("gc")
    assert outcome(snapshot_of("job:j", "--reset")) == lacking(1, 1)
    assert outcome(snapshot_of("job:j")) == lacking(0, 1)
    resume(inner)
    assert inner.wait() == 0
    assert outcome(snapshot_of("job:j", "--window", "other")) == exact(1)


def test_members_that_a_stranger_has_pruned_are_counted_until_gc(telem, telem_dir):
    run(MEMBER, "in-turn", 200, env=IN_JOB)
    run(MEMBER, "unit")
    run(MEMBER, "in-turn", 100, env=IN_JOB)
    assert outcome(snapshot_of("job:j")) == lacking(164, 136)
    telem("gc")
    assert list(telem_dir.iterdir()) == []


def test_a_job_is_remembered_after_its_last_segment_but_not_for_ever(telem_dir):
    run(MEMBER, "unit", env=IN_JOB)
    many = 'for i in $(seq $1 $2); do TELEM_JOB=$i "$0" unit; done'
    run("sh", "-c", many, MEMBER, 1, 100)
    assert outcome(snapshot_of("job:j")) == lacking(0, 1)
    run("sh", "-c", many, MEMBER, 101, 300)
    assert len(list(telem_dir.glob("*.ledger"))) <= 129


@pytest.mark.parametrize("harm, left", [(lambda path: path.unlink(), 0),
                                        (lambda path: path.write_text("x"), 2)],
                         ids=["deleted", "damaged"])
def test_a_reset_leaves_the_missing_members_that_may_still_run(telem_dir, harm, left):
    run(MEMBER, "in-turn", 5, env=IN_JOB)
    segments = sorted(telem_dir.glob("*.telem"))
    harm(segments[0])
    harm(segments[1])
    assert outcome(snapshot_of("job:j", "--reset")) == lacking(3, 2)
    assert outcome(snapshot_of("job:j")) == (lacking(0, left) if left else exact(0))
    harm(segments[2])
    assert outcome(snapshot_of("job:j")) == lacking(0, left + 1)
    assert outcome(snapshot_of("job:j", "--window", "other")) == lacking(2, 3)


def start_followed_run(spawn, *steps):
    job = spawn(TELEM, "run", "sh", "-c", 'echo "$TELEM_JOB"; exec "$0" "$@"', MEMBER, *steps)
    target = "job:" + job.stdout.readline().strip()
    job.stdout.readline()
    follower = spawn(TELEM, "snapshot", target, "--reset", "--json", "--every", "50ms")
    first = json.loads(follower.stdout.readline())
    follower.send_signal(signal.SIGSTOP)
    resume(job)
    assert job.wait() == 0
    return follower, first


@pytest.mark.parametrize("early", [0, 10])
def test_windows_beside_a_run_add_up_though_it_ends_between_two(spawn, telem, telem_dir, early):
    follower, first = start_followed_run(spawn, "in-turn", early, "wait", "in-turn", 100 - early)
    run(MEMBER, "unit")
    telem("gc")
    follower.send_signal(signal.SIGCONT)
    windows = [first, *map(json.loads, follower.stdout)]
    assert follower.wait() == 0
    assert sum(map(value, windows)) == 100
    assert not any(window["incomplete"] for window in windows)
    assert list(telem_dir.iterdir()) == []


def test_a_follower_that_is_killed_keeps_nothing_for_good(spawn, telem, telem_dir):
    follower, _ = start_followed_run(spawn, "wait", "unit")
    follower.kill()
    wait_until(lambda: follower.poll() is not None)
    telem("gc")
    assert list(telem_dir.iterdir()) == []


def test_only_a_jobs_first_member_lists_the_directory():
    def listings():
        return run(need("strace"), "-e", "getdents64", MEMBER, "unit",
                   env={**IN_JOB, "ASAN_OPTIONS": "detect_leaks=0"}).stderr.count("getdents64")

    assert listings() > 0
    assert listings() == 0
