"""telem top in a real terminal, of 80x24 unless a test resizes it."""

import os
import re
import signal
from pathlib import Path

import pytest
from support import wait_until

EVERYTHING = ("add 1234 uploads", "set 7 depth", "time 2000000 step", "launch 700 matmul",
              "begin 0 epoch", "begin 0 allreduce")
COLOUR = r"\x1b\[(\d+;)*[34][0-7][;m]"


def test_every_table_fits_and_has_the_producers_figures(terminal, producer):
    child = producer("trainer", *EVERYTHING)
    terminal.top()
    terminal.expect(rf"{child.pid} +trainer +running .* allreduce$", r"^uploads +1,234 +0/s +▁+$",
                    r"^depth +7 +▇+$", r"^step +1 +0/s +2 ms +2 ms +2 ms",
                    r"^matmul \[f32\] +1 ", r"^matmul \[f32\] .* 700 ns +m=64 n=700$",
                    rf"^epoch .* {child.pid}", rf"^  allreduce .* {child.pid}")
    assert re.search(COLOUR, terminal.screen("-e"))


def test_arrows_choose_one_process_or_the_sum(terminal, producer):
    producer("first", "add 100 work")
    producer("second", "add 20 work")
    terminal.top()
    for key, value in [("Down", 100), ("Down", 20), ("Down", 120), ("Up", 20)]:
        terminal.press(key)
        terminal.expect(rf"^work +{value} ")


def test_the_stuck_one_of_eight_ranks_stands_out(terminal, producer):
    for rank in range(8):
        producer(f"rank{rank}", "begin 0 allreduce" if rank == 5 else "busy 0 work")
    terminal.top()
    terminal.expect(r"8 running \(1 idle\)", r"rank5 +running +\d+ s( to \d+ s)? ago +allreduce",
                    *(rf"rank{rank} +running +now" for rank in range(8) if rank != 5))


def test_the_stuck_one_of_more_ranks_than_fit_comes_into_view(terminal, producer):
    for rank in range(24):
        producer(f"rank{rank}", "add 77 halted" if rank == 20 else "busy 0 work")
    terminal.top()
    terminal.expect("PROCESS 1-8 of 24", r"24 running \(1 idle\)", r"summed\n +\d+ +rank20 .* ago")


def test_sort_and_filter(terminal, producer):
    producer("trainer", "time 10 alpha", "time 10 alpha", "time 900 beta", "time 50 gamma")
    terminal.top()
    terminal.expect(r"^beta.*\ngamma.*\nalpha", "sort:time")
    terminal.press("s")
    terminal.expect(r"^alpha.*\nbeta.*\ngamma", "sort:name")
    terminal.press("r")
    terminal.expect(r"^gamma.*\nbeta.*\nalpha")
    terminal.press("/", "M", "q", "BSpace", "m", "Enter")
    terminal.expect("^gamma", "filter:Mm", absent="^alpha|^beta")
    terminal.press("Escape")
    terminal.expect("^alpha")


def test_zero_is_the_views_own_and_a_reset_does_not_move_it(terminal, producer, telem):
    child = producer("trainer", "add 100 work")
    terminal.top()
    terminal.press("z")
    terminal.expect(r"^work +0 ", "zeroed")
    assert '"value":100' in telem("snapshot", "--json").stdout.replace(" ", "")
    child.tell("add 5 work")
    telem("reset", "trainer")
    child.tell("add 2 work")
    terminal.expect(r"^work +7 ")
    terminal.press("Z")
    terminal.expect(r"^work +107 ", absent="zeroed")


def test_a_fold_does_not_move_the_zero_point(terminal, spawn, program):
    master = spawn(program("serve-producer"), env={"TELEM_JOB": "pool"})
    master.stdout.readline()

    def run_workers(count, value):
        """Each adds its value twice."""
        for line in f"fork\twork\t{value}\t{count}\t\t", "release\t\t0\t1\t\t":
            print(line, file=master.stdin, flush=True)
            assert master.stdout.readline() == "ok\n"

    run_workers(300, 1000)
    terminal.top()
    terminal.expect("folded")
    terminal.press("z")
    terminal.expect(r"^work +0 ")
    run_workers(400, 1)
    terminal.expect(r"^work +800 ", r"and [4-6]\d\d folded", absent="incomplete")
    terminal.press("Z")
    terminal.expect(r"^work +600,800 ")


def test_pause_holds_the_figures(terminal, producer, telem):
    child = producer("trainer", "add 1 work")
    terminal.top()
    terminal.press("p")
    terminal.expect("PAUSED")
    child.tell("add 1 work")
    telem("top", "--batch", "--count", 3, "--interval", "100ms")
    terminal.press("+")
    assert re.search(r"^work +1 ", terminal.expect("every 200 ms"), re.M)
    terminal.press("p", "-")
    terminal.expect(r"^work +2 ", "every 100 ms", absent="PAUSED")


def test_tabs_scrolling_help_and_resizing(terminal, producer):
    producer("trainer", "set 1 depth", *(f"add 1 c{number:02}" for number in range(60)))
    terminal.top()
    terminal.press("Tab")
    terminal.expect(r"\[2 Counters\]", "COUNTERS 1-17 of 60", absent="depth")
    terminal.press("NPage")
    terminal.expect("COUNTERS 18-34 of 60")
    terminal.tmux("send-keys", "-l", "\x1b[27;5;9~")  # A key that curses does not know.
    terminal.press("End")
    terminal.expect("^c59")
    terminal.press("?")
    terminal.expect(r"\AKeys", "one bar an interval")
    terminal.press("q")
    for width, height, shown in [(2, 1, r"\A q\n\Z"), (20, 5, r"\Atelem top.*\n(.*\n){3} q quit"),
                                 (300, 2, r"\Atelem top.*\n q quit")]:
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.expect(shown)
    terminal.tmux("resize-window", "-x", 120, "-y", 70)
    assert "q quit" in terminal.expect("^c00", "^c59", r"q quit.*\n\Z").splitlines()[69]


def test_death_is_shown_and_the_selection_follows_a_restart(terminal, producer):
    first = producer("trainer", "add 900000 work", "begin 0 epoch")
    terminal.top("trainer")
    terminal.press("Down")
    first.kill()
    terminal.expect(rf"{first.pid} +trainer +dead", "1 dead", r"^work +900,000 ",
                    r"^epoch .* dead$")
    second = producer("trainer", "add 3 work")
    terminal.expect(rf"{second.pid} +trainer +running", r"^work +3 +0/s")
    second.stdin.close()
    terminal.expect(rf"{second.pid} +trainer +exited", r"^work +3 ")


def test_waits_for_a_first_process(terminal, producer):
    terminal.top()
    terminal.expect("Waiting for a program")
    producer("late", "add 4 work")
    terminal.expect(r"^work +4 ")


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_long_wide_and_hostile_names_stay_text(terminal, producer, locale):
    names = ["long" * 1000, "行列" * 100, "\x1b[2J\x1b]0;owned\x07", "two\x01lines\udcff", "%s%n<b>"]
    producer("\x1b[31m" + "名" * 50, *(f"add 77 {name}" for name in names), "begin 0 " + "行" * 99)
    terminal.top(env=f"LC_ALL={locale} NO_COLOR=1")
    screen = terminal.expect(r"(^.* 77 +0/s +[_▁]+\n){5}", r"\\x1b\[2J", r"two\\nlines\\xff",
                             "%s%n<b>", "running")
    assert screen.isascii() == (locale == "C")
    assert not re.search(COLOUR, terminal.screen("-e"))
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 130), ("C-\\", 131), (signal.SIGTERM, 143), (signal.SIGHUP, 129),
    (signal.SIGUSR1, 138), (signal.SIGABRT, 134)])
def test_every_exit_restores_the_terminal(terminal, ending, status):
    before = terminal.state()
    pid = terminal.top()
    assert terminal.state() != before
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(pid, ending)
    terminal.wait_for_state(before)
    assert terminal.status() == status


def test_suspend_and_resume(terminal, producer):
    child = producer("trainer", "add 1 work")
    before = terminal.state()
    terminal.top()
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.wait_for_state(before)
    child.tell("add 1 work")
    terminal.type("fg")
    terminal.expect(r"^work +2 ", "q quit")
    terminal.press("q")
    terminal.wait_for_state(before)


def test_ends_with_its_terminal_even_if_hang_ups_are_ignored(terminal):
    # A hang-up also sends SIGCONT, which can discard the stop that LeakSanitizer waits for at exit.
    pid = terminal.top(env="--ignore-signal=HUP LSAN_OPTIONS=detect_leaks=0")
    command_line = Path(f"/proc/{pid}/cmdline")

    def ended():
        try:
            return not command_line.read_bytes()
        except (FileNotFoundError, ProcessLookupError):
            return True

    terminal.tmux("kill-server")
    wait_until(ended, "top to end")


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_is_refused(terminal, kind):
    terminal.launch(env=f"TERM={kind}")
    terminal.expect(f"cannot draw on the terminal type '{kind}'")
    assert terminal.status() == 2
