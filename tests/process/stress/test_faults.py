"""Each system call and each allocation of start-up and first use fails in turn."""

import json
import re
import shutil
from collections import Counter

import pytest
from stress.variant import in_parallel
from support import TELEM, need, run

MARKER = "sched_yield"
# The kernel's brk() reports no errno; failing allocations stand in for it.
CANNOT_FAIL = {"brk", "geteuid", "getpid", "gettid", "getuid"}


@pytest.fixture
def trial(program, telem_dir):
    """Runs the program beside a segment that has ended, and holds it to the library's promises."""
    ended = telem_dir / "ended"
    run(program("stress-faults"), env={"TELEM_DIR": ended, "TELEM_KEEP": "always",
                                       "TELEM_SEGMENT_BYTES": "4K", "TELEM_NAME": "ended"})

    def attempt(name, before=(), after=(), status=0):
        directory = shutil.copytree(ended, telem_dir / name)
        env = {"TELEM_DIR": directory, "TELEM_KEEP": "always", "TELEM_NAME": "trial"}
        result = run(*before, program("stress-faults"), *after, env=env, status=status)
        if result.returncode == 0:
            check(name, json.loads(result.stdout), env)
        shutil.rmtree(directory)
        return result

    return attempt


def check(name, told, env):
    assert told["errno_kept"], name
    read = run(TELEM, "snapshot", "--json", "name:trial", env=env, status=None)
    if told["status"] != 0:
        assert told["status"] < 0 and "no process" in read.stderr, (name, read.stderr)
        return
    assert read.returncode == 0, (name, read.stderr)
    snapshot = json.loads(read.stdout)

    def figure(kind, key):
        return sum(metric[key] for metric in snapshot[kind + "s"] if metric["name"] == kind)

    assert figure("counter", "value") == told["counter"], name
    missing = told["timer"] + told["kernel"] - figure("timer", "count") - figure("kernel", "count")
    assert 0 <= missing <= snapshot["dropped"]["samples"], name
    assert len(snapshot["launches"]) + snapshot["dropped"]["launches"] == figure("kernel", "count")
    whole = told["counter"] and told["timer"] and told["kernel"] and not missing
    assert whole or snapshot["errors"], name


def calls_between_markers(trace):
    """Each as its name and its number among the program's calls of that name."""
    seen = Counter()
    for name in re.findall(r"^(\w+)\(", trace, re.MULTILINE):
        seen[name] += 1
        if seen[MARKER] == 1 and name not in CANNOT_FAIL | {MARKER}:
            yield name, seen[name]


@pytest.mark.parametrize("error, onwards", [("ENOMEM", ""), ("EINTR", ""), ("EINVAL", "+")])
def test_any_system_call_may_fail(trial, error, onwards, capsys):
    strace = need("strace")
    calls = list(calls_between_markers(trial("clean", before=[strace]).stderr))
    assert {"openat", "mmap", "madvise", "ftruncate"} <= {name for name, _ in calls}

    def inject(call):
        name, number = call
        fault = f"inject={name}:error={error}:when={number}{onwards}"
        result = trial(f"{name}-{number}", before=[strace, "-e", f"trace={name}", "-e", fault])
        assert "(INJECTED)" in result.stderr, call
        return json.loads(result.stdout)["status"]

    statuses = in_parallel(inject, calls)
    assert 0 in statuses and min(statuses) < 0
    with capsys.disabled():
        print(f"\n{error}{onwards}: {len(calls)} system calls")


@pytest.mark.parametrize("onwards", [[], ["onwards"]], ids=["once", "onwards"])
def test_any_allocation_may_fail(trial, onwards):
    count = json.loads(trial("clean").stdout)["allocations"]
    assert count > 0
    for number in range(1, count + 1):
        result = trial(f"allocation-{number}", after=[number, *onwards], status=None)
        assert "refused an allocation" in result.stderr
        # liburcu aborts if it is refused memory that was to be had a moment before.
        assert result.returncode == 0 or re.search("allocation of .*liburcu", result.stderr), (
            number, result.stderr)
