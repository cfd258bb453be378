"""What outlives the command of run, check or bench is awaited briefly, and then missed."""

import json
import os
import signal

import pytest
from cli_scenario import PRODUCER, counters
from support import TELEM, wait_until

READ_BACK = "count download_bytes 4096"
LATE = {
    "a fork": f'"$0" count download_bytes 0 orphan 200 {READ_BACK}',
    "a background command": f'(sleep 0.2; "$0" {READ_BACK}) &',
    "a daemon": f'setsid sh -c \'sleep 0.2; "$0" {READ_BACK}\' "$0" &',
}
# Each waits for a line from descriptor 3, which comes only after the test.
STAYING = {
    "a member": f'{{ "$0" {READ_BACK} wait <&3 & }} | read -r _',
    "a fork that has not recorded": '"$0" orphan 0 wait <&3',
    "a background command": f'(read -r _ <&3; "$0" {READ_BACK}) &',
    "a daemon with the library": 'setsid "$0" orphan 0 wait <&3',
}
HARMLESS = {
    "sleep": "sleep 600 &",
    "a process outside the job": 'TELEM_JOB= "$0" count items 1 orphan 0 wait <&3',
    "a daemon": "setsid sh -c 'read -r _' <&3 &",
    "a reader": '"$1" snapshot "job:$TELEM_JOB" --every 1s &',
}


@pytest.fixture
def leave(spawn, tmp_path):
    """Runs telem on a script that records, and ends with `line`. Gives the status and stderr."""
    started = []

    def run(line, *arguments):
        script = f'exec 3<&0 >/dev/null 2>&1; "$0" count download_bytes 0; {line}'
        log = tmp_path / "log"
        with log.open("w") as stream:
            started.append(spawn(TELEM, *arguments, "--", "sh", "-c", script, PRODUCER, TELEM,
                                 stdout=stream, stderr=stream, cwd=tmp_path))
        return started[-1].wait(60), log.read_text()

    (tmp_path / "budgets").write_text("download_bytes == 0\n")
    yield run
    for child in started:
        try:
            os.killpg(child.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass


@pytest.mark.parametrize("line", LATE.values(), ids=LATE)
def test_a_late_readback_is_awaited_and_fails_the_gate(leave, line):
    status, said = leave(line, "check", "budgets")
    assert status == 1 and "4 KiB" in said and "incomplete" not in said


def test_the_trace_has_what_was_awaited(leave, tmp_path):
    leave('"$0" orphan 200 spans 1', "run", "--trace", "trace.jsonl")
    assert '"work"' in (tmp_path / "trace.jsonl").read_text()


@pytest.mark.parametrize("line", STAYING.values(), ids=STAYING)
def test_one_that_stays_makes_all_that_is_stored_incomplete(leave, telem, tmp_path, line):
    status, said = leave(line, "run", "-o", "run.json", "--save", "run.telem")
    assert status == 0 and "1 process outlives the command" in said
    saved = telem("snapshot", tmp_path / "run.telem", "--json").stdout
    for snapshot in map(json.loads, [(tmp_path / "run.json").read_text(), saved]):
        assert snapshot["incomplete"] == ["dropped_processes"]
        assert snapshot["dropped"]["processes"] == 1


def test_check_does_not_pass_on_one_that_stays(leave):
    status, said = leave(STAYING["a fork that has not recorded"], "check", "budgets")
    assert status == 2 and "cli-producer (pid " in said and "incomplete" in said


def test_bench_blames_only_the_run_that_left_it(leave, tmp_path):
    line = 'if mkdir first; then "$0" orphan 600000; fi'
    assert leave(line, "bench", "-n2", "-o", "samples")[0] == 2
    samples = map(json.loads, (tmp_path / "samples").read_text().splitlines())
    assert [sample["incomplete"] for sample in samples] == [["dropped_processes"], []]


@pytest.mark.parametrize("line", HARMLESS.values(), ids=HARMLESS)
def test_what_cannot_record_raises_no_alarm(leave, tmp_path, line):
    status, said = leave(line, "run", "-o", "run.json")
    snapshot = json.loads((tmp_path / "run.json").read_text())
    assert (status, snapshot["incomplete"], counters(snapshot)) == (0, [], {"download_bytes": 0})
    assert "outlive" not in said


def test_orphans_are_reaped_while_the_command_runs(spawn):
    run = spawn(TELEM, "run", "sh", "-c", "(true & echo $!); read -r _; exit 3")
    orphan = int(run.stdout.readline())
    wait_until(lambda: not os.path.exists(f"/proc/{orphan}"), "the orphan to be reaped")
    run.communicate("\n")
    assert run.returncode == 3
