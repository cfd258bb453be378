"""rank_max(), rank_min() and rank_median(), in `check` and `watch`."""

import json

import pytest
import test_watch
from support import TELEM, run, wait_until

MS = 10**6
producer, watch = test_watch.producer, test_watch.watch


@pytest.fixture
def rank(producer):
    def start(number, *lines, world=4, job="train"):
        return producer(*lines, RANK=number, WORLD_SIZE=world, TELEM_JOB=job,
                        TELEM_HOST=f"gpu-{number // 2}")
    return start


@pytest.fixture
def check(telem, tmp_path):
    """The finding, the measured value and the rank, by rule."""
    def judge(rules, *source):
        (tmp_path / "budgets").write_text("\n".join(rules))
        result = telem("check", tmp_path / "budgets", "--format=json", *source, status=None)
        assert result.stdout, result.stderr
        return {row["rule"]: (row["finding"], row["measured"], row["rank"])
                for row in json.loads(result.stdout)["rules"]}
    return judge


def end(member):
    member.process.stdin.close()
    member.process.wait()


def steps(count, ms):
    return [f"took step {ms * MS}"] * count


def reads(amount, *spans):
    return [*(f"begin {span}" for span in spans), f"add reads {amount}", *["end"] * len(spans)]


OF_FOUR = {
    "mean(step) < 4 ms": ("holds", 2.5 * MS, None),
    "rank_max(mean(step)) < 4 ms": ("broken", 9 * MS, 3),
    "rank_min(mean(step)) >= 1 ms": ("holds", MS, 0),
    "RANK_MEDIAN (mean(step)) == 2.5 ms": ("holds", 2.5 * MS, None),
    "rank_max(mean(step)) / rank_median(mean(step)) < 120 %": ("broken", 3.6, 3),
    "rank_min(count(step)) / count(step) >= 0.2": ("broken", 0.1, 3),
    "rank_max(reads / count(step)) <= 2": ("broken", 3, 2),
    "rank_max(reads in forward) == 0": ("broken", 5, 1),
    "rank_max(reads in forward except in logging) == 0": ("broken", 2, 2),
    "rank_min(reads) >= 1": ("broken", 0, 0),
    "rank_min(mean(save)) > 1 ms": ("holds", 7 * MS, 0),
    "rank_min(loss) >= 4": ("holds", 4, 2),
    "rank_max(open_count(stuck)) == 0": ("broken", 1, 3),
    "rank_max(launcher) == 0": ("no_ranks", None, None),
    "rank_max(raeds) == 0": ("missing", None, None),
}


def test_a_job_its_copy_and_a_folder_give_each_ranks_own_values(rank, producer, check, telem,
                                                                tmp_path):
    producer("add launcher 1", TELEM_JOB="train")
    rank(0, *steps(4, 1), f"took save {7 * MS}", "set loss 6")
    rank(1, *steps(3, 2), *reads(5, "forward", "logging"))
    rank(2, *steps(1, 1), *reads(2, "forward"), "set loss 4")
    rank(2, *steps(1, 5), *reads(4))
    rank(3, *steps(1, 9), "begin stuck")
    (tmp_path / "run").mkdir()
    telem("save", "job:train", "-o", tmp_path / "run/all.telem")
    for source in "job:train", tmp_path / "run/all.telem", tmp_path / "run":
        assert check(OF_FOUR, source) == OF_FOUR

    (tmp_path / "budgets").write_text("rank_max(reads in forward) == 0")
    report = telem("check", tmp_path / "budgets", "job:train", status=1).stdout
    assert "rank 1 on gpu-0" in report
    assert "rank_max(reads in forward) is 5: in forward > logging" in report


def test_a_window_and_a_chosen_rank_apply_to_the_ranks(rank, check, telem):
    first, second = rank(0, "add items 100"), rank(1, "add items 1")
    telem("reset", "job:train")
    first.do("add items 2"), second.do("add items 3")
    rule = "rank_max(items) < 3"
    assert check([rule], "job:train") == {rule: ("broken", 3, 1)}
    assert check([rule], "job:train", "--window=other") == {rule: ("broken", 102, 0)}
    assert check([rule], "job:train", "--rank=0") == {rule: ("holds", 2, 0)}


def test_restarts_and_folded_members_of_a_command_count_for_their_rank(check, program):
    script = f"""for turn in $(seq 150); do for rank in 0 1; do
                     echo add items $((rank + 1)) | RANK=$rank {program("watch-producer")}
                 done; done >/dev/null
                 until {TELEM} snapshot job:$TELEM_JOB --json |
                     grep -q '"folded_processes": *[1-9]'; do :; done"""
    assert check(["rank_max(items) == 0", "rank_min(items) == 150"], "--", "sh", "-c", script) == {
        "rank_max(items) == 0": ("broken", 300, 1), "rank_min(items) == 150": ("holds", 150, 0)}


def test_missing_ranks_leave_only_what_they_could_tip_undecided(rank, check, telem, tmp_path):
    (tmp_path / "run").mkdir()
    for number in range(3):
        rank(number, *steps(number + 1, number + 1), job=f"of-{number}")
        telem("save", f"job:of-{number}", "-o", tmp_path / f"run/{number}.telem")
    expected = {"rank_max(mean(step)) < 3 ms": ("broken", 3 * MS, 2),
                "rank_max(mean(step)) < 1 s": ("incomplete", 3 * MS, None),
                "rank_min(count(step)) >= 2": ("broken", 1, 0),
                "rank_min(count(step)) >= 1": ("incomplete", 1, None),
                "rank_median(count(step)) < 1.5": ("broken", 2, None),
                "rank_median(count(step)) <= 2": ("incomplete", 2, None),
                "rank_median(count(step)) <= 2.5": ("holds", 2, None)}
    assert check(expected, tmp_path / "run") == expected


def test_a_rank_that_is_incomplete_is_not_blamed_on_its_mean(rank, check):
    rank(0, *steps(1, 5))
    rank(1, *steps(1, 9), f"took step {2**63}")
    expected = {"rank_max(mean(step)) < 4 ms": ("broken", 5 * MS, 0),
                "rank_max(mean(step)) < 6 ms": ("incomplete", 5 * MS, None)}
    assert check(expected, "job:train") == expected


def test_without_ranks_of_its_own_a_sample_is_undecided(rank, producer, check, telem,
                                                        tmp_path):
    rank(0, "add items 1"), producer("add items 1", "add rank_max 1", name="alone")
    (tmp_path / "sample").write_text(telem("snapshot", "job:train", "--json").stdout)
    rule = "rank_max(items) < 5"
    assert check([rule], tmp_path / "sample") == {rule: ("summed", None, None)}
    assert check([rule, "rank_max == 1"], "alone") == {rule: ("no_ranks", None, None),
                                                       "rank_max == 1": ("holds", 1, None)}


def test_the_verdicts_say_which_ranks_they_saw(rank, telem, tmp_path):
    first, _ = rank(0, "add items 1"), rank(1, "add items 1")
    telem("save", "job:train", "-o", tmp_path / "base")
    first.do("add items 1")
    telem("save", "job:train", "-o", tmp_path / "new")
    (tmp_path / "budgets").write_text("rank_max(items) <= 2")
    checked = telem("check", tmp_path / "budgets", "job:train")
    assert "PASS: 1 ok; 1 sample of ranks 0 to 1 of 4" in checked.stdout
    compared = telem("compare", tmp_path / "base", tmp_path / "new", status=1)
    assert "; NEW is of ranks 0 to 1 of 4" in compared.stdout


def test_compare_takes_a_copy_a_folder_or_copies_on_its_input(rank, telem, tmp_path):
    (tmp_path / "run").mkdir()
    only = rank(0, "add items 2", world=1)
    telem("save", "job:train", "-o", tmp_path / "base")
    only.do("add items 1")
    telem("save", "job:train", "-o", tmp_path / "run/new.telem")
    for new in "run", "run/", "run/new.telem", "- <run/new.telem":
        report = run("sh", "-c", f"{TELEM} compare --format=json base {new}", cwd=tmp_path,
                     status=1)
        [items] = [row for row in json.loads(report.stdout)["figures"] if row["name"] == "items"]
        assert (items["base"], items["new"]) == (2, 3)


@pytest.mark.parametrize("rule, cause", [
    ("rank_max(rank_min(a)) < 1", "a rank has no ranks"),
    ("rank_max(wall_time()) < 1 s", "wall_time() is of the whole command"),
    ("rank_max(a) in step < 1", "the spans go inside the brackets"),
    ("rank_max(a < 1", "expected ')'"),
    ("rank_max() < 1", "expected a metric's name"),
    ("rank_max(a / b) / c < 1", "divides only once"),
    ("a / rank_max(b / c) < 1", "divides only once"),
    ("rank_mean(a) < 1", "rank_median go around"),
    ("rank_max(mean(a)) < 1", "the limit has no unit")])
def test_a_bad_rule_is_explained(telem, tmp_path, rule, cause):
    (tmp_path / "budgets").write_text(rule)
    assert cause in telem("check", tmp_path / "budgets", "--", "true", status=2).stderr


def test_watch_names_the_rank_and_judges_each_interval_afresh(rank, watch):
    first, second = rank(0, *steps(1, 50)), rank(3, *steps(1, 1))
    watching = watch("rank_max(max(step)) < 10 ms", "job:train")
    watching.let_intervals_pass(first)
    second.do(*steps(1, 20))
    watching.expect("BREACH")
    assert watching.events()[0][1].endswith("measured 21 ms; rank 3 on gpu-1")
    first.do(*steps(1, 1))
    watching.expect("BREACH", "cleared")


def test_watch_misses_a_killed_rank_until_it_restarts_but_not_one_that_exits(rank, watch):
    first, second, third = (rank(number, "begin serve") for number in range(3))
    watching = watch("rank_min(open_count(serve)) >= 1", "job:train")
    end(third)
    watching.let_intervals_pass(first)
    watching.expect()
    second.kill()
    watching.expect("BREACH")
    assert watching.events()[0][1].endswith("rank 1 on gpu-0")
    watching.let_intervals_pass(first)
    watching.expect("BREACH")
    rank(1, "begin serve")
    watching.expect("BREACH", "cleared")


def test_watch_does_not_compare_a_rank_that_ends_in_the_interval_with_the_others(rank, watch):
    first, second = rank(0, "begin serve"), rank(1, "begin serve")
    watching = watch("rank_max(open_count(serve)) / rank_min(open_count(serve)) <= 1", "job:train")
    end(second)
    watching.let_intervals_pass(first)
    watching.expect()


def test_watch_follows_the_ranks_of_a_folder(rank, watch, telem, tmp_path):
    def renew(number):
        telem("save", f"job:of-{number}", "-o", tmp_path / f"run/{number}.telem")

    (tmp_path / "run").mkdir()
    members = [rank(number, "add items 100", world=2, job=f"of-{number}") for number in range(2)]
    renew(0), renew(1)
    watching = watch("rank_max(items) < 5", tmp_path / "run")
    members[1].do("add items 7")
    renew(1)
    wait_until(watching.events, "the breach")
    assert watching.events()[0] == ("BREACH", "rank_max(items) < 5: measured 7; rank 1 on gpu-0")
