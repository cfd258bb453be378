"""Windows add up to what was recorded, or say that they do not, whoever comes and goes."""

import json
import os
import random

import pytest
from jobs.members import MEMBER, exact, go_on, lacking, outcome, snapshot_of, value
from support import BUILD_DIR, TELEM, resume, run

CHURN = BUILD_DIR / "tests/jobs-churn"
POOL = {"TELEM_NAME": "pool"}
SEEDS = random.sample(range(1 << 30), 40) if os.environ.get("TELEM_SOAK") == "1" else [1]


def start(spawn, *steps, env=POOL):
    member = spawn(MEMBER, *steps, env=env)
    member.stdout.readline()
    return member


def reset(target="name:pool", *options):
    return outcome(snapshot_of(target, "--reset", *options))


def test_a_follower_counts_each_exiting_worker_once(spawn, telem_dir):
    pool = start(spawn, "names", 1, "wait", "pool", 600, 20, 30)
    follower = spawn(TELEM, "snapshot", "name:pool", "--reset", "--json", "--every", "20ms")
    windows = [json.loads(follower.stdout.readline())]
    resume(pool)
    windows += map(json.loads, follower.stdout)
    assert sum(map(value, windows)) == 600
    assert not any(window["incomplete"] for window in windows)
    assert not list(telem_dir.glob("*.telem"))


@pytest.mark.parametrize("target, env", [("name:pool", POOL), ("job:j", {"TELEM_JOB": "j"})])
def test_a_follower_outlasts_the_gaps_of_a_pool_whose_parent_never_records(spawn, target, env):
    pool = start(spawn, "fork", "unit", "wait", "end", "wait", "in-turn", 5, env=env)
    follower = spawn(TELEM, "snapshot", target, "--reset", "--json", "--every", "20ms")
    windows = [json.loads(follower.stdout.readline())]
    go_on(pool)
    windows += [json.loads(follower.stdout.readline()) for _ in range(5)]
    resume(pool)
    windows += map(json.loads, follower.stdout)
    assert sum(map(value, windows)) == 6


@pytest.mark.parametrize("steps", [["pool", 200, 4, 0], ["in-turn", 50]], ids=["exit", "_exit"])
def test_workers_that_live_between_two_resets_are_in_the_second(spawn, steps):
    pool = start(spawn, "unit", "wait", *steps, "wait")
    assert reset() == exact(1)
    go_on(pool)
    units, missing, _ = reset()
    assert units + missing == steps[1] and units >= 50
    assert reset() == exact(0)


def test_each_window_of_a_name_gets_the_workers_that_it_has_not_had(spawn):
    pool = start(spawn, "unit", "wait", "pool", 10, 2, 0, "wait")
    assert reset() == reset("name:pool", "--window", "other") == exact(1)
    go_on(pool)
    assert reset() == reset("name:pool", "--window", "other") == exact(10)


def test_a_worker_that_keeps_nothing_is_missed_aloud(spawn):
    keeping_nothing = {**POOL, "TELEM_KEEP": "never"}
    pool = start(spawn, "unit", "wait", "pool", 3, 1, 0, "wait", env=keeping_nothing)
    assert reset() == exact(1)
    go_on(pool)
    assert reset() == lacking(0, 3)
    assert reset() == exact(0)


def test_a_first_reset_that_comes_after_some_workers_have_gone_says_so(spawn):
    start(spawn, "unit", "pool", 3, 1, 0, "wait")
    assert reset()[2] == ["dropped_processes"]
    assert reset() == exact(0)


def test_but_not_for_those_of_an_earlier_run(spawn):
    run(MEMBER, "pool", 3, 1, 0, env=POOL)
    start(spawn, "unit", "wait")
    assert reset() == exact(1)


def test_a_pool_that_nobody_resets_leaves_nothing_behind(telem_dir):
    run(MEMBER, "unit", "pool", 3, 1, 0, env=POOL)
    assert list(telem_dir.iterdir()) == []


def test_the_last_window_of_a_restarted_program_is_not_lost(spawn):
    first = start(spawn, "unit", "wait", "unit", "unit")
    assert reset() == exact(1)
    resume(first)
    first.wait()
    start(spawn, "unit", "wait")
    assert outcome(snapshot_of("name:pool")) == exact(1)
    assert reset() == exact(3)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_jobs_windows_agree_with_a_log_of_random_lives_resets_and_folds(seed):
    *windows, folded = run(CHURN, seed, 2500, "job", timeout=250).stdout.splitlines()
    assert windows == ["0 0", "0 0"]
    assert int(folded) > 2000


@pytest.mark.parametrize("seed", SEEDS)
def test_a_names_windows_agree_with_it_or_say_that_they_do_not(seed):
    *windows, _ = run(CHURN, seed, 1000, "name", timeout=250).stdout.splitlines()
    for window in windows:
        lacked, said = map(int, window.split())
        assert lacked == 0 or said > 0
