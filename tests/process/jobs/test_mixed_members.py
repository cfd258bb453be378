"""Folding members that differ from their past: in host or rank, or by what they left open."""

import json
import signal

import pytest
from jobs.members import MEMBER, exact, go_on, outcome, snapshot_of
from python.interpreter import python
from support import TELEM, run

IN_JOB = {"TELEM_JOB": "j"}
MANY = 200  # ended members, of which a fold keeps 128, and 32 that died


def start(spawn, *steps, **env):
    member = spawn(MEMBER, *steps, env={**IN_JOB, **env})
    member.stdout.readline()
    return member


def fold_all_that_have_ended(telem):
    run(MEMBER, "in-turn", MANY, env=IN_JOB)
    telem("gc")


def start_one_that_takes_its_rank_late(spawn):
    """The first member of a rank is never folded, so another comes before it."""
    start(spawn, "unit", "wait", RANK=0)
    return start(spawn, "unit", "wait", "rank", 0, "unit")


def finish(member):
    go_on(member)
    assert member.wait() == 0


def test_copies_of_two_ages_count_the_members_of_several_containers_once(spawn, telem, tmp_path):
    for host in "a", "b", "c":
        run(MEMBER, "unit", env={**IN_JOB, "TELEM_HOST": host})
    start(spawn, "unit", "wait")
    telem("save", "job:j", "-o", tmp_path / "old.telem")
    fold_all_that_have_ended(telem)
    telem("save", "job:j", "-o", tmp_path / "new.telem")
    assert outcome(snapshot_of(tmp_path)) == exact(4 + MANY)


def test_copies_of_two_ages_count_a_member_once_that_took_its_rank_between(spawn, telem, tmp_path):
    late = start_one_that_takes_its_rank_late(spawn)
    telem("save", "job:j", "-o", tmp_path / "old.telem")
    finish(late)
    run(MEMBER, "in-turn", MANY, env={**IN_JOB, "RANK": 1})
    telem("gc")
    telem("save", "job:j", "-o", tmp_path / "new.telem")
    assert late.pid not in [process["pid"] for process in snapshot_of("job:j")["processes"]]
    assert outcome(snapshot_of(tmp_path)) == exact(3 + MANY)


def test_a_copy_of_one_rank_takes_no_member_from_a_copy_of_another(spawn, telem, tmp_path):
    run(MEMBER, "in-turn", 2, env={**IN_JOB, "RANK": 1})
    start(spawn, "unit", "wait", RANK=0)
    telem("save", "job:j", "--rank", 0, "-o", tmp_path / "0.telem")
    run(MEMBER, "in-turn", MANY, env={**IN_JOB, "RANK": 1})
    telem("gc")
    telem("save", "job:j", "--rank", 1, "-o", tmp_path / "1.telem")
    assert outcome(snapshot_of(tmp_path)) == exact(3 + MANY)


def test_a_difference_follows_a_member_into_the_past_of_its_new_rank():
    program = f"""if True:
        import os, subprocess, telem
        def member(*steps, **env):
            child = subprocess.Popen(["{MEMBER}", *steps], stdin=-1, stdout=-1,
                                     env=dict(os.environ, TELEM_JOB="j", **env))
            child.stdout.readline()
            return child
        first = member("unit", "wait", RANK="0")
        late = member("unit", "wait", "rank", "0", "unit")
        with telem.attach("job:j") as reader, reader.window() as window:
            late.communicate(b"\\n")
            member("in-turn", "{MANY}", RANK="0").communicate()
            subprocess.run(["telem", "gc"], stdout=subprocess.DEVNULL)
        first.communicate(b"\\n")
        print(window.counter("units"), len(window.incomplete))"""
    assert python("-c", program).stdout.split() == [str(1 + MANY), "0"]


def test_so_does_watch(spawn, telem, tmp_path):
    late = start_one_that_takes_its_rank_late(spawn)
    (tmp_path / "rules").write_text("units == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:j", "--every", "50ms", "--once")
    assert "watching" in watch.stderr.readline()
    watch.send_signal(signal.SIGSTOP)
    finish(late)
    run(MEMBER, "in-turn", MANY, env={**IN_JOB, "RANK": 0})
    telem("gc")
    watch.send_signal(signal.SIGCONT)
    log = watch.stdout.read()
    assert f"units == 0: measured {1 + MANY}\n" in log and "incomplete" not in log


@pytest.mark.parametrize("rule", ["open(step) < 1ns", "open_count(step) == 0"])
def test_a_fold_makes_no_pass_of_a_span_that_was_left_open(spawn, telem, tmp_path, rule):
    def check(status):
        telem("save", "job:j", "-o", tmp_path / "copy")
        (tmp_path / "sample").write_text(telem("snapshot", "job:j", "--json").stdout)
        for name in "copy", "sample":
            result = telem("check", tmp_path / "budget", tmp_path / name, status=status)
        return result.stdout

    (tmp_path / "budget").write_text(f"{rule}\n")
    start(spawn, "unit", "wait")
    run(MEMBER, "open", env=IN_JOB)
    check(1)
    for _ in range(2):
        fold_all_that_have_ended(telem)
        assert "folded" in check(2)
    sample = json.loads((tmp_path / "sample").read_text())
    assert sample["folded_open_spans"] == 1 and outcome(sample) == exact(1 + 2 * MANY)


def test_but_workers_that_were_ended_inside_a_span_leave_no_doubt(spawn, telem, tmp_path):
    (tmp_path / "budget").write_text("open_count(step) == 0\n")
    start(spawn, "unit", *["fork", "open", "end"] * MANY, "wait")
    telem("gc")
    telem("save", "job:j", "-o", tmp_path / "copy")
    assert snapshot_of(tmp_path / "copy")["folded_processes"] > 0
    telem("check", tmp_path / "budget", tmp_path / "copy")


def test_nor_does_watch_hold_a_folded_members_span_against_an_interval(spawn, telem, tmp_path):
    server = start(spawn, "unit", "wait", "in-turn", MANY, "wait")
    run(MEMBER, "open", env=IN_JOB)
    (tmp_path / "rules").write_text("open_count(step) == 0\nunits == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:j", "--every", "50ms", "--once")
    assert "watching" in watch.stderr.readline()
    watch.send_signal(signal.SIGSTOP)
    go_on(server)
    telem("gc")
    watch.send_signal(signal.SIGCONT)
    log = watch.stdout.read()
    assert f"units == 0: measured {MANY}\n" in log and "open_count" not in log


def test_a_sample_keeps_the_count_of_such_spans_through_python_and_the_gate(spawn, telem, tmp_path):
    start(spawn, "unit", "wait")
    run(MEMBER, "open", env=IN_JOB)
    for name in "base", "new":
        fold_all_that_have_ended(telem)
        (tmp_path / name).write_text(telem("snapshot", "job:j", "--json").stdout)
    program = ("import telem; base, new = (telem.Snapshot.from_json(open(name).read())"
               " for name in ('base', 'new')); print((new - base).to_json())")
    gained = json.loads(python("-c", program, cwd=tmp_path).stdout)
    assert (outcome(gained), gained["folded_open_spans"]) == (exact(MANY), 1)
    assert "units" in telem("compare", tmp_path / "base", tmp_path / "new", status=1).stdout
