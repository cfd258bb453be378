"""When `snapshot --every` and a followed trace end, and what they keep of ended processes."""

import json

import pytest
from cli_scenario import PRODUCER, counters, start
from support import TELEM, run, wait_until


@pytest.mark.parametrize("follow", [["snapshot", "--every", "1ms", "--json"],
                                    ["trace", "--follow", "--format", "jsonl"]])
def test_a_follower_waits_between_the_processes_of_a_run(telem, spawn, follow):
    script = '"$0" count first 1; echo $TELEM_JOB; read -r _; "$0" launch second 5 1; read -r _'
    job = spawn(TELEM, "run", "--", "sh", "-c", script, PRODUCER)
    follower = spawn(TELEM, *follow, job.stdout.readline().strip())
    assert follower.stdout.readline()
    print(file=job.stdin, flush=True)
    assert any('"second"' in line for line in follower.stdout)
    print(file=job.stdin, flush=True)
    follower.stdout.read()
    assert follower.wait() == job.wait() == 0


def test_following_a_saved_copy_of_a_running_process_ends(telem, spawn, tmp_path):
    start(spawn, "count", "items", 5)
    telem("save", "trainer", "-o", tmp_path / "copy")
    output = telem("snapshot", tmp_path / "copy", "--every", "1s", "--json", timeout=20).stdout
    assert counters(json.loads(output)) == {"items": 5}


def test_a_traced_hang_lasts_until_the_process_was_last_seen_alive(spawn, tmp_path):
    trace = tmp_path / "trace.jsonl"
    script = '"$0" open hang wait crash; true'
    job = spawn(TELEM, "run", "--trace", trace, "--", "sh", "-c", script, PRODUCER)
    assert job.stdout.readline() == "ready\n"
    name = json.loads(run(TELEM, "list", "--json").stdout)["processes"][0]["job"]
    # The refresh that finds a further process also sees that the hung one still lives.
    for kernel in ("earlier", "later"):
        run(PRODUCER, "launch", kernel, 5, 1, env={"TELEM_JOB": name})
        wait_until(lambda: trace.exists() and f'"{kernel}"' in trace.read_text(), "the launch")
    job.communicate("\n")
    named = {line.get("name"): line for line in map(json.loads, trace.read_text().splitlines())}
    assert named["hang"]["time_ns"] + named["hang"]["elapsed_ns"] > named["earlier"]["time_ns"]


@pytest.mark.parametrize("through_run", [False, True])
def test_a_follower_keeps_the_open_spans_of_a_segment_that_is_gone(spawn, through_run):
    prefix = [TELEM, "run", "--"] if through_run else []
    producer = spawn(*prefix, PRODUCER, "open", "main", "wait")
    assert producer.stdout.readline() == "ready\n"
    process, = json.loads(run(TELEM, "list", "--json").stdout)["processes"]
    follower = spawn(TELEM, "trace", process["job"] or process["pid"], "-f", "--format", "jsonl")
    assert follower.stdout.readline()
    producer.communicate("\n")
    lines = map(json.loads, follower.stdout)
    assert [line["name"] for line in lines if line["type"] == "open_span"] == ["main"]


def test_a_follower_keeps_the_open_spans_of_a_process_that_ends_before_the_others(spawn):
    early, late = (start(spawn, "open", name) for name in "ab")
    follower = spawn(TELEM, "trace", "trainer", "-f", "--format", "jsonl")
    lines = map(json.loads, follower.stdout)
    assert next(lines)["type"] == "header"
    early.stdin.close()
    assert next(line["name"] for line in lines if line["type"] == "open_span") == "a"
    late.stdin.close()
    assert [line["name"] for line in lines if line["type"] == "open_span"] == ["b"]
