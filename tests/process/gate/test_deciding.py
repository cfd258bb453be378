"""The three verdicts, with a fixed number of samples and under --until-decided.

The commands write samples of their own, so that no test depends on how long anything takes.
"""

import json
import random
import signal

import pytest
from gate_samples import counter, figures, read, snapshot, timer, write
from support import TELEM, wait_until

JSON = "--format=json"


def noisy(seed, count, slowdown=0.0, spread=0.22, readbacks=1):
    noise = random.Random(seed)
    return [snapshot(counter("readbacks", readbacks),
                     timer("step", int(1e6 * (1 + slowdown) * noise.lognormvariate(0, spread))))
            for _ in range(count)]


@pytest.fixture
def bench_command(tmp_path):
    """The words of two commands, whose runs give these samples one by one."""
    def words(base, new):
        def command(name, samples):
            write(tmp_path / name, samples)
            return ("sh", "-c", f'echo {name} >> log; sed -n "$(grep -c {name} log)p" {name} '
                    '>> "$TELEM_SAMPLES"')

        return ("bench", "--until-decided", "--adapters=none", "-o", "a.out", "-o", "b.out",
                "--", *command("A", base), "--vs", *command("B", new))
    return words


@pytest.fixture
def decide(telem, bench_command, tmp_path):
    def run(base, new, *options, status):
        command, *words = bench_command(base, new)
        return telem(command, *options, *words, cwd=tmp_path, status=status)
    return run


def test_a_slowdown_in_noise_is_caught_with_pairs_in_random_order(decide, tmp_path):
    report = json.loads(decide(noisy(1, 900), noisy(2, 900, 0.1), JSON, status=1).stdout)
    turns = (tmp_path / "log").read_text().split()
    assert {tuple(turns[i:i + 2]) for i in range(0, len(turns), 2)} == {("A", "B"), ("B", "A")}
    assert 10 < report["pairs"] == len(turns) / 2 == len(read(tmp_path / "b.out")) < 900
    assert (report["figures"][0]["figure"], report["figures"][0]["method"]) == ("mean(step)",
                                                                                "sequential")


def test_an_unchanged_program_passes_once_a_slowdown_is_ruled_out(decide):
    result = decide(noisy(1, 900, spread=0.05), noisy(2, 900, spread=0.05), status=0)
    assert result.stdout.splitlines()[-1].startswith("PASS")
    assert "1 of 1 open: mean(step)" in result.stderr


def now_and_then(count, slow=1, readback=0, every=8, spread=0.02):
    noise = random.Random(count + slow + readback)
    return [snapshot(counter("download_bytes", readback * rare, unit="bytes"),
                     timer("step", int(1e6 * slow**rare * noise.lognormvariate(0, spread))))
            for rare in (run % every == every - 1 for run in range(count))]


RARE_CASES = [({"slow": 10}, "mean(step)", []), ({"readback": 4096}, "download_bytes", []),
              ({"readback": 4096}, "download_bytes", ["--counts-only"])]


@pytest.mark.parametrize("change, figure, options", RARE_CASES)
def test_a_regression_in_every_eighth_run_fails(decide, compare, change, figure, options):
    sides = now_and_then(400), now_and_then(400, **change)
    for result in decide(*sides, JSON, *options, status=1), compare(*sides, JSON, status=1):
        [row] = [row for row in figures(result).values() if row["verdict"] == "fail"]
        assert (row["figure"], row["statistic"]) == (figure, "mean")
        assert row["new"] == pytest.approx(512 if "readback" in change else 17e6 / 8, rel=0.1)


def test_a_count_that_was_always_0_never_passes_once_it_is_not(decide, compare):
    sides = now_and_then(59), now_and_then(59, readback=1, every=30)
    assert "open: download_bytes" in decide(*sides, "--runs=59", status=2).stdout
    assert "rule out chance" in compare(*sides, status=2).stdout


def test_a_count_that_is_as_rare_on_both_sides_passes(decide):
    rare = now_and_then(99, readback=1, every=20)
    decide(rare[:-7], rare[7:], "--counts-only", status=0)


def test_a_pass_says_how_rare_a_change_could_have_gone_unseen(decide, compare):
    sides = now_and_then(50, spread=0.001), now_and_then(51, spread=0.001)
    report = json.loads(decide(*sides, JSON, status=0).stdout)
    assert (1 - report["unseen_rate"])**report["pairs"] == pytest.approx(0.05)
    assert "any change in under 5.7 % of runs could have gone unseen" in compare(*sides).stdout


def test_too_few_slow_runs_to_fail_on_are_no_plain_pass(compare):
    assert "COULD NOT TELL" in compare(now_and_then(24), now_and_then(24, slow=10)).stdout


def test_a_count_that_differs_ends_it_at_once(decide, tmp_path):
    assert "readbacks" in decide(noisy(1, 99), noisy(2, 99, readbacks=2), status=1).stdout
    assert len(read(tmp_path / "a.out")) == 3


def test_where_counts_vary_three_equal_values_are_not_taken_for_exact(decide):
    def side(*lucky):
        return [snapshot(counter("lucky", value), counter("retries", 100 + run % 2))
                for run, value in enumerate([*lucky, *[100, 101] * 50])]

    decide(side(100, 100, 100), side(101, 101, 101), status=0)


@pytest.mark.parametrize("limit", ["--max-time=1ms", "--runs=5"])
def test_what_is_open_when_time_is_up_is_no_pass(decide, limit):
    text = decide(noisy(1, 99), noisy(2, 99), limit, status=2).stdout
    assert "Could not tell: 1 of 1 open: mean(step)" in text and "PASS" not in text


def test_an_interrupt_keeps_the_samples_so_far(spawn, bench_command, tmp_path):
    endless = noisy(1, 5000, spread=3), noisy(2, 5000, spread=3)
    bench = spawn(TELEM, *bench_command(*endless), cwd=tmp_path)
    wait_until(lambda: (tmp_path / "log").exists() and (tmp_path / "log").stat().st_size > 20)
    bench.send_signal(signal.SIGINT)
    assert "a.out keeps the" in bench.communicate(timeout=60)[1] and bench.returncode == 2
    kept = read(tmp_path / "a.out")
    assert len(kept) >= 4 and kept == endless[0][:len(kept)]


def test_too_few_fixed_samples_say_what_could_have_gone_unseen(compare):
    sides = noisy(1, 10), noisy(2, 10)
    last = compare(*sides).stdout.splitlines()[-1]
    assert last.startswith("COULD NOT TELL") and "could have gone unseen" in last
    report = json.loads(compare(*sides, JSON).stdout)
    assert not report["settled"] and report["unseen_change"] > 0.1
    enough = report["samples_to_settle"]
    assert 30 < enough < 400
    assert json.loads(compare(noisy(3, 2 * enough), noisy(4, 2 * enough), JSON).stdout)["settled"]


@pytest.mark.parametrize("words, cause", [("--until-decided -- true", "add --vs"),
                                          ("--max-time 1s -- true --vs true", "--until-decided")])
def test_options_that_need_each_other(telem, words, cause):
    assert cause in telem("bench", *words.split(), status=2).stderr
