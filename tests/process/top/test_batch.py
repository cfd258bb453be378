"""telem top --batch."""

import re
import time
from datetime import datetime

import pytest
from support import TELEM


def read_until(top, pattern):
    lines = []
    while not lines or not re.search(pattern, lines[-1]):
        lines.append(top.stdout.readline())
        assert lines[-1] and len(lines) < 5000, f"no {pattern} in {''.join(lines[-40:])}"
    return "".join(lines)


def test_frames_are_plain_and_counted(telem, producer, telem_dir):
    producer("trainer", "add 12 work", "add 1 \x1b[2J", "launch 5 matmul", "set 1 work")
    (telem_dir / "foreign").write_text("no segment")
    result = telem("top", "--batch", "--count", 3, "--interval", "10ms")
    assert len(re.findall(r"^work +12 +0/s", result.stdout, re.M)) == 3
    assert result.stdout.count("m=64 n=5") == result.stdout.count("not recorded:") == 3
    assert "\x1b" not in result.stdout
    assert result.stderr.count("foreign") == 1


def test_incomplete_figures_are_flagged_with_cause_and_way_out(telem, producer, monkeypatch):
    monkeypatch.setenv("TELEM_SEGMENT_BYTES", "64K")
    child = producer("trainer", "add 1 work")
    assert "incomplete" not in telem("top", "-b", "-n", 1).stdout
    child.tell(*(f"add 1 {number}{'x' * 900}" for number in range(100)))
    assert re.search("^incomplete: .*TELEM_SEGMENT_BYTES", telem("top", "-b", "-n", 1).stdout, re.M)


def test_each_frame_says_when_it_was_taken(telem):
    before = time.time()
    text = telem("top", "-b", "-n", 2, "-i", "10ms", env={"TZ": "UTC"}).stdout
    dates = re.findall(r"^telem top  (\S+ \S+) ", text, re.M)
    assert len(dates) == 2
    for date in dates:
        assert before - 2 <= datetime.fromisoformat(f"{date}+00:00").timestamp() <= time.time()


def test_filter_and_sort(telem, producer):
    producer("trainer", "add 1 in_a", "add 9 in_b", "add 5 out")
    text = telem("top", "-b", "-n", 1, "--filter", "in_*", "--sort", "count").stdout
    assert re.findall(r"^(in_.|out) ", text, re.M) == ["in_b", "in_a"]


def test_a_restart_gives_no_negative_or_wrapped_rate(spawn, producer):
    child = producer("trainer", "add 1000000000000 work")
    top = spawn(TELEM, "top", "trainer", "--batch", "--interval", "20ms")
    text = read_until(top, "^work")
    for value in (30, 20, 10):
        child.kill()
        child.wait()
        child = producer("trainer", f"add {value} work")
        text += read_until(top, rf"^work +{value} .*/s")
    rates = re.findall(r"^work +\S+ +(.*)/s", text, re.M)
    assert len(rates) >= 4
    assert all(re.fullmatch(r"[\d.,]+( k)?", rate) for rate in rates), rates


def test_a_rank_that_dies_stays_listed_longer_than_one_that_exits(spawn, producer):
    dies, exits, _ = (producer("trainer", "add 1 work") for _ in range(3))
    top = spawn(TELEM, "top", "trainer", "--batch", "--interval", "200ms")
    read_until(top, "3 running")
    dies.kill()
    dies.wait()
    exits.stdin.close()
    read_until(top, "1 exited, 1 dead")
    assert "1 dead" in read_until(top, r"^telem top (?!.*exited)").splitlines()[-1]


def test_the_past_of_a_process_that_joins_late_is_no_rate(spawn, producer, telem):
    old = producer("loader", "add 5000 work")
    telem("top", "--batch", "--count", 2, "--interval", "100ms")
    producer("trainer", "add 1 work")
    top = spawn(TELEM, "top", "trainer", "--batch", "--interval", "20ms")
    read_until(top, r"^work +1 ")
    old.tell("rename 0 trainer")
    text = read_until(top, r"^work +5,001 +0/s")
    assert set(re.findall(r"^work +\S+ +(\S+)", text, re.M)) == {"0/s"}


def test_the_rate_is_of_the_interval_and_the_total_of_the_life(spawn, producer):
    child = producer("trainer", "time 5000000000 step")
    top = spawn(TELEM, "top", "--batch", "--interval", "100ms")
    read_until(top, r"^step +1 +0/s")
    child.tell("time 10000000 step")
    line = read_until(top, r"^step +2 ").splitlines()[-1]
    assert 0 < float(re.search(r" ([\d.]+)/s ", line)[1]) <= 10.5
    assert " 5.01 s " in line and "%" not in line


def test_activity_that_bears_no_time_is_a_lower_bound(spawn, producer, telem):
    child = producer("trainer", "add 1 work")
    read_until(spawn(TELEM, "top", "--batch", "--interval", "100ms"), "running .* ago")
    top = spawn(TELEM, "top", "--batch", "--interval", "100ms")
    read_until(top, r"running +over \d+ s ago")
    child.tell("add 1 work")
    read_until(top, r"running +(now|within)")


@pytest.mark.parametrize("arguments, message", [
    ([], "--batch"), (["nobody", "--batch"], "nobody"), (["--interval", "0s"], "interval"),
    (["--count", "0"], "count"), (["--sort", "size"], "p99")])
def test_bad_usage(telem, arguments, message):
    assert message in telem("top", *arguments, status=2).stderr


def test_a_full_disk_is_an_error(telem):
    with open("/dev/full", "w") as full:
        assert "No space" in telem("top", "--batch", stdout=full, status=2).stderr
