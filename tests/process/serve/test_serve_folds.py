"""serve and watch while a job's ended members are folded. Each worker adds its value twice."""

import json
import re
import signal
from pathlib import Path

import pytest
from serving import Scrape
from support import SANITIZED, TELEM, wait_until

# More than keep their own segments, by enough for a fold to be due.
MANY = 300


def folded(telem):
    return json.loads(telem("list", "--json").stdout)["folded_processes"]


def requests_in(scrape):
    return sum(int(sample.value) for sample in scrape.select("telem_requests_total"))


def requests_in_history(server):
    """The total of a stretch that covers all of it."""
    (row,) = server.json("/api/view")["tables"]["counters"]["rows"]
    view = server.json(f"/api/view?from=1&metric={row['key']}")
    (row,) = view["tables"]["counters"]["rows"] or [{"cells": [[""], ["0"]]}]
    return int(row["cells"][1][0].replace(",", ""))


def after_a_reading(server):
    for _ in range(2):
        stamp = server.json("/api/view")["stamp"]
        wait_until(lambda: server.json("/api/view")["stamp"] != stamp, "a reading")


def test_a_scrape_has_each_member_once_and_no_series_of_a_past_changes(serve, produce, telem):
    master = produce(TELEM_JOB="pool")
    server = serve()
    of_pasts = {}
    for batch in range(1, 4):
        master("fork", "requests", 1, times=MANY)
        assert requests_in(server.scrape()) == MANY * (2 * batch - 1)
        master("release")
        for _ in range(3):
            for scrape in server.scrape(), Scrape(telem("snapshot", "--prometheus").stdout):
                assert requests_in(scrape) == MANY * 2 * batch
                for sample in scrape.select("telem_requests_total"):
                    if "pid" not in sample.labels:
                        assert of_pasts.setdefault(sample.labels["segment"],
                                                   sample.value) == sample.value
    assert len(of_pasts) >= 3
    scrape = server.scrape()
    listed = scrape.select("telem_process_running")
    assert len(listed) + int(scrape.value("telem_process_folded")) == 3 * MANY + 1
    assert scrape.value("telem_exporter_incomplete") == "0"


def test_the_history_has_what_is_new_and_the_lists_have_no_past(serve, produce, telem):
    master = produce(TELEM_JOB="pool")("counter", "requests", 0)
    master("fork", "requests", 1000, times=MANY)("release")
    server = serve()
    after_a_reading(server)
    assert requests_in_history(server) == 0

    # Some are last seen running, and some are never seen.
    master("fork", "requests", 1, times=50)
    after_a_reading(server)
    server.child.send_signal(signal.SIGSTOP)
    master("release")("fork", "requests", 1, times=MANY)("release")
    telem("gc")
    server.child.send_signal(signal.SIGCONT)
    after_a_reading(server)
    assert requests_in_history(server) == 2 * (50 + MANY)

    view, answer = server.json("/api/view"), server.json("/api/processes")
    assert answer["folded_processes"] == folded(telem) > MANY + 50
    assert len(view["processes"]) == len(answer["processes"]) == 2 * MANY + 51 - folded(telem)
    assert view["tiles"]["running"].endswith(f" and {folded(telem)} folded")
    assert (view["notice"], view["verdicts"], view["incomplete"]) == ("", [], [])
    total = view["tables"]["counters"]["rows"][0]["cells"][1][0]
    assert total == f"{2 * (1000 * MANY + 50 + MANY):,}"
    for command in ["list"], ["snapshot", "pool"], ["report", "pool"], ["top", "-b", "-n", "1"]:
        assert f"and {folded(telem)} folded" in telem(*command).stdout


def test_the_tree_has_the_folded_and_the_timeline_says_that_it_lacks_them(serve, produce, telem):
    master = produce(TELEM_JOB="pool")
    server = serve()
    master("fork", "requests", 1, times=MANY, unit="1")("release")
    telem("gc")

    def counts():
        rows = server.json("/api/view")["tables"]["tree"]["rows"]
        return [[cell[0] for cell in row["cells"][:2]] for row in rows]

    after_a_reading(server)
    wait_until(lambda: counts() == [["stage0", str(MANY)]], "the tree")
    assert server.json("/api/view")["timeline_note"] == (
        f"The rings of {folded(telem)} ended processes are gone.")


def test_watch_puts_each_request_into_one_interval(produce, spawn, telem, tmp_path):
    master = produce(TELEM_JOB="pool")("counter", "requests", 0)
    master("fork", "requests", 1000, times=100)("release")("fork", "requests", 1, times=50)
    (tmp_path / "rules").write_text("requests == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:pool", "--every", "50ms", "--once")
    assert "watching" in watch.stderr.readline()
    watch.send_signal(signal.SIGSTOP)
    master("release")("fork", "requests", 1, times=MANY)("release")
    telem("gc")
    assert folded(telem) > 150
    watch.send_signal(signal.SIGCONT)
    log = watch.stdout.read()
    assert f"requests == 0: measured {50 + 2 * MANY}\n" in log and "incomplete" not in log


def test_a_fold_of_old_members_is_no_news_to_watch(produce, spawn, telem, tmp_path):
    master = produce(TELEM_JOB="pool")("counter", "requests", 0)("counter", "done", 0)
    master("fork", "requests", 1, times=100)("release")
    (tmp_path / "rules").write_text("requests == 0\ndone == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:pool", "--every", "10ms", "--once")
    assert "watching" in watch.stderr.readline()
    master("fork", "idle", 1, times=MANY)("release")
    wait_until(lambda: folded(telem) >= 100, "a fold")
    master("counter", "done", 1)
    assert re.findall(r"^\S+ \S+  (\w+) +(\w+)", watch.stdout.read(), re.M)[0] == ("BREACH", "done")


def test_watch_does_not_judge_the_gauges_of_folded_members(produce, spawn, telem, tmp_path):
    master = produce(TELEM_JOB="pool")("counter", "requests", 0)
    produce(TELEM_JOB="pool")("gauge", "depth", 7).exit()
    (tmp_path / "rules").write_text("depth <= 5\nrequests == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", "job:pool", "--every", "50ms", "--once")
    assert "watching" in watch.stderr.readline()
    watch.send_signal(signal.SIGSTOP)
    master("fork", "requests", 1, times=MANY)("release")
    telem("gc")
    assert folded(telem) > 100
    watch.send_signal(signal.SIGCONT)
    assert re.findall(r"BREACH +(\w+)", watch.stdout.read()) == ["requests"]


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds freed memory back")
@pytest.mark.parametrize("job", [{"TELEM_JOB": "pool"}, {}], ids=["job", "no job"])
def test_the_servers_memory_is_flat_as_workers_come_and_go(serve, produce, job):
    master = produce(**job)
    server = serve()

    def resident_kib(kind):
        status = Path(f"/proc/{server.child.pid}/status").read_text()
        return int(re.search(rf"Rss{kind}:\s*(\d+)", status)[1])

    def let_come_and_go(workers):
        for _ in range(workers // 30):
            master("fork", "requests", 1, times=30, unit="100")
            server.text("/api/processes?process=none")
            master("release")
        after_a_reading(server)

    let_come_and_go(540)
    early = resident_kib("Anon")
    let_come_and_go(1080)
    wait_until(lambda: resident_kib("Anon") < 1.25 * early, "the heap to shrink")
    # The mapped segments swing with the folds, between 128 and 256 members.
    assert resident_kib("Shmem") < 64 << 10
