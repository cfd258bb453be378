"""The corpus's verdicts as people see them: in `top` on a terminal, and on the page in Chromium."""

import json
import re
import subprocess

import pytest
from corpus import LIMIT, options, python, says, start
from serve.browsing import Page, start_browser
from serve.serving import Server
from support import TELEM, run, wait_until
from top.conftest import Terminal

SEED = 2
FAULTS = ["hang_beside_parked_helper", "all_stop_between_spans", "raises", "two_of_eight_are_slow",
          "one_of_two_is_slow"]
HEALTHY = ["parked_helper", "pool_is_closed", "pool_ends_a_worker_in_a_span",
           "timers_of_microseconds", "rank_0_evaluates"]
ALARM = r"stalled:|died|\d dead|failed|is slow|are slow|writer > wait for"
STANDS = r"rank 0 is in step > checkpoint for \d+ s, usually [\d.]+ s"


class Top:
    def __init__(self, folder):
        self.terminal = Terminal(folder)
        self.terminal.open()
        self.terminal.tmux("resize-window", "-x", 200, "-y", 40)
        self.is_shown = False

    def show(self, kind=None):
        if self.is_shown:
            self.terminal.press("q")
            self.terminal.expect("ready>", absent="q quit")
        self.terminal.top(LIMIT, *[f"job:{kind}"] * bool(kind))
        self.is_shown = True

    def text(self):
        return self.terminal.screen()

    def close(self):
        self.terminal.tmux("kill-server", status=None, stderr=subprocess.DEVNULL)


class Browser:
    def __init__(self, folder, spawn):
        self.server = Server(spawn, LIMIT)
        self.page = Page(start_browser(folder))

    def show(self, kind=None):
        self.page.browser.get(self.server.url + (f"?target=job:{kind}" if kind else ""))
        wait_until(lambda: re.search("running|dead|exited|stalled|failed", self.text()), "a state")

    def text(self):
        return self.page.script("return document.body.innerText")

    def close(self):
        self.page.browser.quit()
        self.server.stop()


@pytest.fixture(params=["top", "page"])
def screen(request, tmp_path_factory, spawn):
    folder = tmp_path_factory.mktemp("screen")
    opened = Top(folder) if request.param == "top" else Browser(folder, spawn)
    yield opened
    opened.close()


def expect(screen, condition):
    try:
        wait_until(lambda: condition(screen.text()), timeout=60)
    except AssertionError:
        pytest.fail(screen.text())


def await_jobs(kinds):
    def started():
        listed = json.loads(run(TELEM, "list", "--json").stdout)["processes"]
        return {process["job"] for process in listed} >= set(kinds)
    wait_until(started, "the jobs", timeout=120)


def test_faults_are_named_and_healthy_jobs_are_not(screen, spawn):
    kinds = [*FAULTS, *HEALTHY, "checkpoint_on_rank_0"]
    for kind in kinds:
        start(spawn, kind, SEED)
    await_jobs(kinds)
    for kind in FAULTS:
        screen.show(kind)
        expect(screen, lambda text: says(text, kind, SEED))
    screen.show("checkpoint_on_rank_0")
    expect(screen, lambda text: re.search(STANDS, text))
    assert not re.search(ALARM, screen.text())
    for kind in HEALTHY:
        screen.show(kind)
        expect(screen, lambda text: re.search("task|load_batch", text))
        assert not re.search(ALARM, screen.text()), screen.text()


def test_a_killed_job_and_a_hung_one_are_each_named_and_stay(screen, spawn, program):
    for kind in "is_killed", "hang_in_loader":
        start(spawn, kind, SEED)
    await_jobs(["is_killed", "hang_in_loader"])
    screen.show()
    expect(screen, lambda text: all(says(text, kind, SEED) and f"job:{kind}: " in text
                                    for kind in ("is_killed", "hang_in_loader")))

    screen.show("is_killed")
    expect(screen, lambda text: says(text, "is_killed", SEED))
    run("sh", "-c", 'sleep 2 | "$0" count items 1 wait', program("cli-producer"))
    screen.show("is_killed")
    expect(screen, lambda text: says(text, "is_killed", SEED))


def test_a_worker_whose_death_is_told_counts_as_dead(screen, spawn):
    kind = "worker_is_killed_and_its_pool_waits"
    start(spawn, kind, SEED)
    await_jobs([kind])
    screen.show(kind)
    expect(screen, lambda text: says(text, kind, SEED))
    assert "1 dead" in screen.text() and "exited" not in screen.text(), screen.text()


def test_a_worker_whose_death_is_told_leaves_its_span_open(telem, spawn, tmp_path):
    kind = "worker_is_killed_and_its_pool_waits"
    start(spawn, kind, SEED)
    await_jobs([kind])
    wait_until(lambda: says(telem("snapshot", f"job:{kind}").stdout, kind, SEED), timeout=60)
    (tmp_path / "rules").write_text("open() < 100ms\n")
    telem("check", tmp_path / "rules", f"job:{kind}", status=1)


def test_a_worker_that_its_pool_ends_leaves_no_span_open(telem, tmp_path):
    (tmp_path / "rules").write_text("open() < 100ms\n")
    telem("check", tmp_path / "rules", "--", *python("pool_ends_with_the_program", SEED),
          **options())
    summary = telem("run", "--", *python("pool_ends_with_the_program", SEED), **options()).stderr
    assert "ended as" in summary and not re.search(ALARM, summary)
