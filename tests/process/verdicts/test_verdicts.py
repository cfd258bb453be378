"""The limits of a stall, and what is said of hosts and jobs. Copies are aged, so nothing waits."""

import json
import re

import pytest
from cli.cli_scenario import start
from cli.copies import SAVED, add_to, renewed_every
from support import TELEM, wait_until

SECOND = 10 ** 9
MS = 10 ** 6


@pytest.fixture
def aged(telem, tmp_path):
    """A copy of the job, as if it were saved so many seconds after the job's last record."""
    def save(seconds, job="j", path=tmp_path / "copy"):
        path.parent.mkdir(exist_ok=True)
        telem("save", f"job:{job}", "-o", path)
        figures = json.loads(telem("snapshot", path, "--json").stdout)
        least_ns = min(span["elapsed_ns"] for span in figures["open_spans"] or [{"elapsed_ns": 0}])
        add_to(path, SAVED, max(0, int(seconds * SECOND) - least_ns))
        return path
    return save


def rank(spawn, number, *steps, job="j", **env):
    return start(spawn, *steps, TELEM_JOB=job, RANK=number, **env)


def inside(name, took_ns=MS):
    """In `step > NAME`, which has taken so long before, unless that is None."""
    return [*(["timer", name, took_ns] if took_ns else []), "open", "step", "open", name]


def report(telem, target, *options):
    return json.loads(telem("report", target, "--json", *options).stdout)


def first_line(telem, target):
    return telem("snapshot", target).stdout.partition("\n")[0]


@pytest.mark.parametrize("took_ns, options, before, after", [
    (MS, [], 9, 11), (20 * SECOND, [], 58, 65), (None, [], 295, 301),
    (MS, ["--stall-after=1min"], 58, 61), (None, ["--stall-after=10min"], 595, 601)])
def test_the_limit_of_a_stall(telem, spawn, aged, took_ns, options, before, after):
    rank(spawn, 1, *inside("allreduce"))
    rank(spawn, 0, *inside("checkpoint", took_ns))
    early = report(telem, aged(before), *options)
    assert (early["stall"], early["verdicts"][0]["finding"]) == (None, "stands")
    stall = report(telem, aged(after), *options)["stall"]
    assert after * SECOND <= stall["stalled_ns"] < (after + 1) * SECOND
    assert [group["path"] for group in stall["groups"]] == [["step", "checkpoint"],
                                                            ["step", "allreduce"]]


def test_snapshot_json_has_the_stall_of_the_report_and_still_opens(telem, spawn, aged, tmp_path):
    rank(spawn, 0, "count", "items", 3, *inside("load"))
    early = json.loads(telem("snapshot", aged(20), "--json", "--stall-after=1h").stdout)
    assert early["stall"] is None
    copy = aged(20)
    text = telem("snapshot", copy, "--json").stdout
    assert json.loads(text)["stall"]["groups"][0]["path"] == ["step", "load"]
    assert json.loads(text)["stall"] == report(telem, copy)["stall"]

    (tmp_path / "sample").write_text(text * 2)
    (tmp_path / "rules").write_text("items == 3\n")
    telem("check", tmp_path / "rules", tmp_path / "sample")


def test_where_a_rank_stands_is_said_plainly_beside_what_is_usual(telem, spawn, aged):
    rank(spawn, 0, "timer", "checkpoint", 3 * SECOND, "open", "checkpoint")
    for command in "snapshot", "report":
        lines = telem(command, aged(5)).stdout.splitlines()
        assert re.fullmatch(r"rank 0 is in checkpoint for \d+ s, usually (2.9\d|3|3.0\d) s",
                            lines[1])


def test_a_reset_forgets_nothing_of_what_is_usual(telem, spawn):
    rank(spawn, 0, *inside("load"))
    telem("reset", "job:j")
    wait_until(lambda: telem("snapshot", "job:j", "--stall-after=50ms").stdout.startswith(
        "stalled: rank 0 is in step > load"))
    assert "no unit" in telem("snapshot", "job:j", "--stall-after=5", status=2).stderr


def test_most_ranks_can_be_the_cause(telem, spawn, aged):
    for number in range(6):
        rank(spawn, number, *inside("all_reduce" if number == 5 else "load"))
    assert re.fullmatch(r"stalled: ranks 0 to 4 are in step > load for .*; "
                        r"rank 5 is in step > all_reduce for \d+ s", first_line(telem, aged(20)))


def test_ranks_that_wait_for_unseen_ones_get_the_longest_limit(telem, spawn, aged):
    for number in range(2):
        rank(spawn, number, *inside("allreduce"), WORLD_SIZE=8)
    early = report(telem, aged(60))
    assert early["stall"] is None
    assert early["verdicts"][0]["sentence"].endswith("; 6 more ranks are not seen here")
    assert report(telem, aged(301))["stall"]


def test_ranks_of_an_earlier_and_larger_run_are_left_out(telem, spawn):
    for process in [rank(spawn, number, *inside("load")) for number in range(4)]:
        process.kill()
        process.wait()
    assert first_line(telem, "job:j") == "4 ranks died in step > load"
    for number in range(2):
        rank(spawn, number, "count", "items", 1)
    assert report(telem, "job:j")["verdicts"] == []


def test_a_killed_job_hides_no_live_one(telem, spawn):
    for process in [rank(spawn, number, *inside("load"), job="old") for number in range(8)]:
        process.kill()
    for number in range(4):
        rank(spawn, number, *inside("load" if number == 2 else "allreduce"), job="new")
    expected = r"\njob:new: stalled: rank 2 is in step > load .*\njob:old: 8 ranks died in step > l"
    wait_until(lambda: re.search(expected, telem(
        "top", "--batch", "--count=1", "--stall-after=100ms").stdout))


def hosts(spawn, aged, folder, steps_of, seconds=0):
    for host in range(3):
        for number in 2 * host, 2 * host + 1:
            rank(spawn, number, *steps_of(number), job=f"j{host}", TELEM_HOST=f"gpu-{host}",
                 WORLD_SIZE=6)
    return [aged(seconds, f"j{host}", folder / f"{host}.telem") for host in range(3)]


@pytest.mark.parametrize("slow, who", [([2, 3], r"host gpu-1 \(ranks 2, 3\) is"),
                                       ([3], "rank 3 on gpu-1 is"),
                                       ([1, 4], "ranks 1, 4 on gpu-0, gpu-2 are")])
def test_slow_ranks_are_named_with_their_hosts(telem, spawn, aged, tmp_path, slow, who):
    hosts(spawn, aged, tmp_path / "run",
          lambda number: ["timer", "load", 900 * MS if number in slow else 100 * MS] * 10)
    assert re.search(f"^{who} slow in load: (up to )?900 ms against 100 ms$",
                     telem("snapshot", tmp_path / "run").stdout, re.M)
    (spread,) = report(telem, tmp_path / "run")["spread"]
    assert [one["rank"] for one in spread["outliers"]] == slow


@pytest.mark.parametrize("steps", [
    pytest.param(lambda odd: ["timer", "log", (3 if odd else 1) * MS,
                              "timer", "step", SECOND] * 10, id="too small for a step"),
    pytest.param(lambda odd: ["timer", "load", SECOND] * 10
                 + ["timer", "load", (20 if odd else 1) * SECOND], id="one long sample"),
    pytest.param(lambda odd: ["timer", "allreduce", (3 if odd else 1) * SECOND] * 10, id="a wait")])
def test_no_rank_stands_out(telem, spawn, steps):
    for number in range(4):
        rank(spawn, number, *steps(number == 1))
    figures = report(telem, "job:j")
    assert {one["outlier"] for one in figures["spread"]} == {None} and figures["verdicts"] == []


def test_a_silent_host_leads_and_its_frozen_ages_hide_no_stall(telem, spawn, aged, tmp_path):
    copies = hosts(spawn, aged, tmp_path / "run",
                   lambda number: inside("load" if number == 3 else "allreduce"))
    for path in copies[0], copies[2]:
        add_to(path, SAVED, 60 * SECOND)
    for path in copies:
        renewed_every(path, 5)
    assert re.fullmatch(r"stalled: host gpu-1 \(ranks 2, 3\) has been silent for \d+ s, last seen "
                        r"in step > load; 4 ranks wait in step > allreduce for \d+ s",
                        first_line(telem, tmp_path / "run"))


def test_a_budget_holds_a_job_to_stalled(telem, spawn, aged, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("stalled() == 0\n")
    process = rank(spawn, 0, *inside("load"))
    telem("check", rules, "job:j", "--stall-after=1h")
    failed = telem("check", rules, aged(20), status=1).stdout
    assert re.search(r"stalled\(\) == 0 +20\b.* s", failed)
    telem("check", rules, "--", "true")

    (tmp_path / "sample").write_text(telem("snapshot", aged(20), "--json").stdout)
    assert "cannot tell" in telem("check", rules, tmp_path / "sample", status=2).stdout
    process.kill()
    process.wait()
    telem("check", rules, "job:j", "--stall-after=1ms")
    for rule in "rank_max(stalled()) == 0", "stalled(step) == 0", "stalled() in step == 0":
        rules.write_text(rule + "\n")
        assert "rules:1:" in telem("check", rules, "job:j", status=2).stderr


def test_a_watch_on_stalled_names_a_rank_that_died_before(spawn, tmp_path):
    (tmp_path / "rules").write_text("stalled() == 0\n")
    ranks = [rank(spawn, number, *inside("allreduce" if number else "load")) for number in range(3)]
    ranks[0].kill()
    ranks[0].wait()
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:j", "--once", "--every=50ms",
                  "--stall-after=300ms")
    log = watch.communicate(timeout=60)[0]
    assert watch.returncode == 1 and "BREACH     stalled() == 0" in log
    assert "\nstalled: rank 0 died in step > load; 2 ranks wait in step > allreduce for " in log


def test_the_only_job_needs_no_target(telem, spawn):
    ranks = [rank(spawn, number, *inside("load")) for number in range(2)]
    assert "2 processes of ranks 0" in telem("snapshot").stdout
    for process in ranks:
        process.kill()
        process.wait()
    assert telem("snapshot").stdout.startswith("2 ranks died in step > load\n")
    for job in "one", "other":
        rank(spawn, 0, *inside("load"), job=job)
    assert "name a target" in telem("snapshot", status=2).stderr


def test_a_rank_without_work_has_no_limit_but_its_worker_has(telem, spawn, aged):
    def limits():
        scrape = telem("snapshot", "--prometheus").stdout
        found = re.findall(r"^telem_process_stall_limit_seconds.* (\S+)$", scrape, re.M)
        return sorted(map(float, found))

    rank(spawn, 1, *inside("broadcast"))
    rank(spawn, 1, *inside("idle"))
    assert report(telem, aged(400))["stall"] and limits() == [10, 10]
    rank(spawn, 0, *inside("idle"))
    assert not report(telem, aged(400))["stall"] and limits() == [10, 10, 1e9]


def test_a_program_that_hangs_in_its_heartbeat_has_stalled(telem, spawn, aged):
    rank(spawn, 0, "timer", "heartbeat", SECOND, "open", "heartbeat")
    assert first_line(telem, aged(20)).startswith("stalled: rank 0 is in heartbeat")
