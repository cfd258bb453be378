"""Real jobs, healthy and not, side by side under one `telem serve`. `-s` prints the rates."""

import collections
import json
import os
import random
import re
import time

import kinds
import pytest
from corpus import LIMIT, is_right, start
from serve.serving import Server
from support import wait_until

SOAK = os.environ.get("TELEM_SOAK") == "1"
SEEDS = random.sample(range(1 << 30), 10) if SOAK else [1]
# In this time, every healthy job meets its longest span twice.
WATCHED_SECONDS = 6 * kinds.LIMIT


def is_false_alarm(verdict):
    said = verdict["sentence"].removeprefix(verdict["job"])
    # A plain fact: nothing tells this span from a request that is stuck.
    said = re.sub(r"a task of .* is in subscription", "", said)
    return verdict["finding"] in ("stalled", "failed") or re.search(
        r"stalled|died|slow|a thread of|a task of|writer|listener", said)


def look(server):
    answer = server.json("/api/processes")
    started = {process["job"] for process in answer["processes"]}
    return started, {one["job"].removeprefix("job:"): one for one in answer["verdicts"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_healthy_job_raises_an_alarm(spawn, seed):
    assert len(kinds.HEALTHY) >= 12
    server = Server(spawn, LIMIT)
    children = [start(spawn, kind, seed) for kind in kinds.HEALTHY]
    alarms, findings = {}, collections.defaultdict(set)
    looks, end, deadline = 0, None, time.monotonic() + 120
    while not end or time.monotonic() < end:
        started, verdicts = look(server)
        assert time.monotonic() < deadline, f"{set(kinds.HEALTHY) - started} did not start"
        if not end and started == set(kinds.HEALTHY):
            end = time.monotonic() + WATCHED_SECONDS
        for kind, verdict in verdicts.items():
            findings[kind].add(verdict["finding"])
            if is_false_alarm(verdict):
                alarms[kind] = verdict["sentence"]
        looks += len(started)
        time.sleep(0.25)
    server.stop()
    print(f"{len(alarms)} of {len(children)} healthy jobs raised an alarm, in {looks} looks")
    assert alarms == {}
    assert not any(child.poll() for child in children)
    assert "stands" in findings["checkpoint_on_rank_0"] and "idle" in findings["idle_server"]


@pytest.mark.parametrize("seed", SEEDS)
def test_each_fault_is_named(spawn, telem, tmp_path, seed):
    assert len(kinds.FAULTS) >= 12
    server = Server(spawn, LIMIT)
    for kind in kinds.FAULTS:
        start(spawn, kind, seed)
    deadline = time.monotonic() + 60
    wrong = dict.fromkeys(kinds.FAULTS)
    while wrong and time.monotonic() < deadline:
        time.sleep(0.25)
        verdicts = look(server)[1]
        wrong = {kind: verdicts.get(kind, {}).get("sentence") for kind in kinds.FAULTS
                 if kind not in verdicts or not is_right(verdicts[kind], kind, seed)}
    server.stop()
    print(f"{len(kinds.FAULTS) - len(wrong)} of {len(kinds.FAULTS)} faults were named")
    assert not wrong, "\n".join(map(str, wrong.items()))

    def is_named_in_a_copy(kind):
        telem("save", f"job:{kind}", "-o", tmp_path / "copy")
        report = json.loads(telem("report", tmp_path / "copy", "--json", LIMIT).stdout)
        (verdict,) = report["verdicts"]
        assert report["stall"] == (verdict if verdict["sentence"].startswith("stalled") else None)
        return is_right(verdict, kind, seed)

    for kind, (_, finding, _) in kinds.FAULTS.items():
        if finding != "advances":
            wait_until(lambda: is_named_in_a_copy(kind), kind)
