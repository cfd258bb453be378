import json

import pytest
from gate_samples import HOSTILE, MATRICES, counter, gauge, kernel, snapshot, timer, write
from support import TELEM, run

JSON = "--format=json"
MIB = 1 << 20
SAMPLE = snapshot(
    counter("download_bytes", 0, unit="bytes"),
    counter("upload_bytes", 48 * MIB, unit="bytes", labels={"device": "gpu0", "rank": "0"}),
    counter("upload_bytes", 32 * MIB, unit="bytes", labels={"device": "gpu1", "rank": "0"}),
    counter("hits", 90, better="higher"), counter("misses", 10), counter("waited", 3, unit=" MS"),
    gauge("load", 0.1), gauge("unset", None),
    timer("matmul", 5000, 120), timer("load weights", 900_000_000), timer("idle", 0, 0),
    timer("step", 10_000, 100, buckets=[[10, 10, 98], [31, 31, 2]]),
    kernel("Xaxpy", 2000, 100, precision="f32", buckets=[[20, 20, 100]]),
    kernel("Xaxpy", 160, 32, precision="f64", buckets=[[5, 5, 32]]),
    kernel("matmul", 0, 7, timed_count=0))


def rules(result):
    return json.loads(result.stdout)["rules"]


@pytest.mark.parametrize("rule, measured, status", [
    ("download_bytes == 0", 0, 0),
    ('upload_bytes{device="gpu0"} <= 64 MiB', 48 * MIB, 0),
    ("upload_bytes <= 64 MiB", 80 * MIB, 1),
    ("count(matmul) <= 120", 120, 0),
    ("count(matmul) < 120", 120, 1),
    ("launches(matmul) != 7", 7, 1),
    ("p99(step) < 2.5ms", 31, 0),
    ("p50(step) > 10 ns", 10, 1),
    ('mean("load weights") <= 1 s', 900_000_000, 0),
    ("total(step) >= 10 µs", 10_000, 0),
    ("launches(Xaxpy) == 132", 132, 0),
    ('kernel_mean(Xaxpy{precision="f64"}) <= 4ns', 5, 1),
    ("kernel_p10(Xaxpy) <= 5ns", 5, 0),
    ("kernel_total(Xaxpy) <= 3us", 2160, 0),
    ("hits / misses >= 9", 9, 0),
    ("misses / hits <= 10 %", pytest.approx(1 / 9), 1),
    ("hits / download_bytes >= 9", None, 0),
    ("upload_bytes / count(step) <= 1 MiB", 0.8 * MIB, 0),
    ("waited <= 2999 us", 3_000_000, 1),
    ("load <= 0.1", 0.1, 0),
    ("download_bytes / download_bytes <= 1", None, 2),
    ("unset <= 1", None, 2),
    ("mean(idle) <= 1 s", None, 2),
    ("p99(matmul) <= 1 s", None, 2),
    ("kernel_total(matmul) <= 1 s", None, 2),
])
def test_a_rule_is_reported_with_its_measured_value(check, rule, measured, status):
    [row] = rules(check(rule + "  # why\n", [SAMPLE], JSON, status=status))
    assert (row["rule"], row["measured"]) == (rule, measured)


def test_counts_hold_in_every_sample_and_times_need_not(check):
    samples = [snapshot(timer("t", total, count), run={"peak_memory_bytes": total})
               for total, count in ((10, 1), (20, 1), (90, 3))]
    rows = rules(check("count(t) <= 1\nmean(t) <= 20ns\npeak_memory() < 50 B\ncount(t) >= 1",
                       samples, JSON, status=1))
    assert [(row["verdict"], row["measured"], row["note"]) for row in rows] == [
        ("fail", 3, "in 1 of 3 samples"), ("pass", 20, "median"), ("pass", 20, "median"),
        ("pass", 1, None)]


@pytest.mark.parametrize("rule, measured, method, status", [
    ("mean(t) < 2 us", 2125, "mean", 1), ("wall_time() <= 2 us", 2125, "mean", 1),
    ("total(t) / count(t) < 2 us", 2125, "mean", 1), ("mean(t) <= 2125 ns", 1000, "median", 0),
    ("mean(t) < 1 us", 1000, "median", 1), ("mean(t) > 2 us", 1000, "median", 1)])
def test_a_time_holds_for_its_mean_as_well_as_its_median(check, rule, measured, method, status):
    samples = [snapshot(timer("t", ns), run={"wall_ns": ns}) for ns in [1000] * 7 + [10_000]]
    [row] = rules(check(rule, samples, JSON, status=status))
    assert (row["measured"], row["method"], row["note"]) == (measured, method, method)


def test_a_pass_on_a_time_says_how_rare_a_slowdown_could_have_gone_unseen(check):
    samples = [snapshot(timer("t", 5))] * 8
    assert "a slowdown in under 31.2 % of runs" in check("mean(t) < 1 us", samples).stdout
    assert "unseen" not in check("count(t) == 1", samples).stdout


def test_what_is_missing_may_be_allowed_to_count_as_0(check):
    text = "gone == 0\ncount(t) in gone == 0\ncount(gone) >= 1\nwall_time() < 1 s"
    rows = rules(check(text, [snapshot(timer("t", 5, by_span=[]))], JSON, "--allow-missing",
                       status=1))
    assert [row["finding"] for row in rows] == ["holds", "holds", "broken", "missing"]


def test_init_suggests_a_time_that_a_rare_slow_run_keeps(telem, tmp_path):
    samples = write(tmp_path / "samples", [snapshot(timer("t", ns)) for ns in (100, 100, 2800)])
    assert "# mean(t) <= 2 us" in telem("check", "--init", "-", samples).stdout


@pytest.mark.parametrize("rule, hint", [
    ("dowload_bytes == 0", "did you mean download_bytes?"),
    ("count(Xaxpy) == 0", "did you mean launches(Xaxpy)?"),
    ("step <= 5 ms", "did you mean count(step)?"),
    ("p99(load_weights) < 1s", 'did you mean p99("load weights")?'),
    ("upload_bytes{device=gpu11} > 0", 'did you mean upload_bytes{device="gpu1",rank="0"}?'),
    ("hits / mises > 0", "did you mean misses?"),
    ("launches <= 40", "did you mean launches()?"),
    ("wall_time < 1s", "did you mean wall_time()?"),
    ("wall_time() < 1s", "telem bench"),
])
def test_a_rule_on_no_metric_fails_with_the_nearest_name(check, rule, hint):
    assert hint in check(rule, [SAMPLE], status=1).stdout


def test_a_metric_that_one_sample_lacks_fails(check):
    assert "missing from 1 of 2" in check("hits >= 0", [SAMPLE, snapshot()], status=1).stdout


@pytest.mark.parametrize("rule, cause", [
    ("hits <= 1,500", "ambiguous"), ("hits <= 1.500", "ambiguous"), ("waited <= 5", "no unit"),
    ("upload_bytes <= 5 ms", "unit is 'bytes'"), ("hits <= 5 ms", "measures a plain number")])
def test_a_bad_line_is_an_error_with_its_place(check, rule, cause):
    result = check(f"misses == 0\n\n{rule}\n", [SAMPLE], status=2)
    assert "budgets.txt:3: " in result.stderr and cause in result.stderr and result.stdout == ""


def adapter_error(cause):
    return counter("adapter_errors", 7, labels={"adapter": "cuda", "cause": cause})


@pytest.mark.parametrize("loss, cause", [
    (snapshot(dropped={"samples": 5}), "dropped_samples"),
    (snapshot(dropped={"processes": 1}), "dropped_processes"),
    (snapshot(errors=[{"cause": "no_space", "count": 1}]), "no_space"),
    (snapshot(errors=[{"cause": "span_wrong_thread", "count": 90}]), "span_wrong_thread"),
    (snapshot(incomplete=["a_later_cause"]), "a_later_cause"),
    (snapshot(adapter_error("activity_refused")), "activity_refused"),
    (snapshot(adapter_error("dropped_records")), "dropped_records"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_an_incomplete_sample_never_passes(check, compare, telem, tmp_path, loss, cause):
    lossy = [{**loss, "timers": [timer("step", 1, 100)[1]]}]
    assert cause in check("count(step) <= 100", lossy, status=2).stdout
    assert cause in compare(lossy, lossy, "--counts-only", status=2).stdout
    assert cause in telem("check", "--init", "-", tmp_path / "samples", status=2).stderr


@pytest.mark.parametrize("rule, verdict", [
    ("count(step) < 100", "fail"), ("count(step) == 99", "fail"), ("max(step) < 1ns", "fail"),
    ("mean(step) < 1ns", "undecided"), ("mean(step) >= 1ns", "undecided"),
    ("p50(step) < 1ns", "undecided"), ("p99(step) >= 1ns", "undecided"),
    ("kernel_mean(Xaxpy) > 1ns", "undecided"), ("total(step) >= 1ns", "pass"),
    ("count(step) == 100", "undecided"), ("count(step) >= 101", "undecided"),
    ("count(step) != 101", "undecided"), ("hits / misses <= 1", "undecided"),
    ("refused_a_registration == 0", "undecided"), ("count(step) >= 100", "pass")])
def test_only_a_limit_that_loss_cannot_explain_fails(check, rule, verdict):
    lossy = [{**SAMPLE, "incomplete": ["no_space"]}]
    assert rules(check(rule, lossy, JSON, status=1 if verdict == "fail" else 2))[0][
        "verdict"] == verdict


def test_harmless_errors_leave_a_pass(check):
    check("launches(k) <= 100", [snapshot(kernel("k", 9, 95), adapter_error("pop_without_push"),
                                          errors=[{"cause": "bad_setting", "count": 1}],
                                          dropped={"launches": 9})])


@pytest.mark.parametrize("rule, measured, status", [
    ("open(step) < 60 s", 71 * 10**9, 1), ("open() < 2 min", 90 * 10**9, 0),
    ("open(idle) == 0", 0, 0), ("open(stp) < 1 s", None, 1), ("max(step) < 31 ns", 31, 1),
    ("kernel_max(Xaxpy) <= 20 ns", 20, 0), ("max(matmul) < 1 s", None, 2),
    ("launches() == 139", 139, 0), ("kernel_total() < 2 us", 2160, 1)])
def test_ages_maxima_and_sums_over_all_kernels(check, rule, measured, status):
    spans = [{"name": name, "elapsed_ns": seconds * 10**9}
             for name, seconds in (("step", 3), ("step", 71), (None, 90))]
    [row] = rules(check(rule, [{**SAMPLE, "open_spans": spans}], JSON, status=status))
    assert row["measured"] == measured


@pytest.mark.parametrize("rule, measured, status", [
    ("open_count(step) <= 1", 2, 1), ("open_count(step) == 2", 2, 0),
    ("open_count(idle) == 0", 0, 0), ("open_count(stp) == 0", None, 1),
    ("open_count() < 3", 3, 1), ("open_count(request) == 0", 0, 0)])
def test_open_spans_are_counted_whole(check, rule, measured, status):
    spans = [{"name": name, "elapsed_ns": 5} for name in ("step", "step", "load")]
    sample = snapshot(timer("step", 9), timer("idle", 9), timer("request", 9, detached=True),
                      open_spans=spans, iterations=10)
    [row] = rules(check(rule, [sample], JSON, status=status))
    assert row["measured"] == measured


def test_one_label_set_is_found_among_many(check):
    sample = snapshot(*(counter("c", i, labels={"id": str(i), "odd": str(i % 2)})
                        for i in range(50)))
    rows = rules(check("c{id=7} == 7\nc{odd=1} == 625\nc{odd=0,id=8} == 8\nc{id=7,odd=0} == 0",
                       [sample], JSON, status=1))
    assert [row["finding"] for row in rows] == ["holds"] * 3 + ["missing"]


def test_percentiles_that_a_harness_gives_without_buckets_are_used(check):
    sample = [snapshot(timer("t", 90, 9, p99_ns=30, p50_ns=None, labels={"b": "1", "a": "2"}),
                       timer("t", 90, 9, p99_ns=50), timer("t", 0, 0, labels={"a": "2"}),
                       timer("full", 7, p99_ns=1, buckets=[[7, 7, 1]]),
                       kernel("k", 90, 9, precision="f32", p90_ns=12))]
    rows = rules(check("p99(t{a=2}) < 20ns\nkernel_p90(k) < 20ns\np99(full) < 20ns\n"
                       "p50(t{a=2}) < 20ns\np99(t) < 20ns", sample, JSON, status=1))
    assert [(row["verdict"], row["measured"]) for row in rows] == [
        ("fail", 30), ("pass", 12), ("pass", 7), ("undecided", None), ("undecided", None)]
    assert "'p99_ns' must be" in check("p99(t) < 1s", [snapshot(timer("t", 9, p99_ns="fast"))],
                                       status=2).stderr


def test_rounding_never_hides_why_a_rule_fails(check):
    sample = snapshot(counter("up", 64 * MIB + 1))
    assert "64 MiB (67108865 bytes)" in check("up <= 64 MiB", [sample], status=1).stdout


SAVED = "# limits\n\n\thits\t>= 9e1 \nmean(step) < 1_000µs"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_budgets_are_read_as_people_save_them(telem, tmp_path, encoding, newline):
    path = tmp_path / "budgets.txt"
    path.write_text(SAVED, encoding, newline=newline)
    rows = rules(telem("check", path, write(tmp_path / "samples", [SAMPLE]), JSON))
    assert [(row["line"], row["limit"]) for row in rows] == [(3, 90), (4, 1_000_000)]


@pytest.mark.parametrize("encoding, line", [("UTF-16", 1), ("WINDOWS-1252", 4)])
def test_another_encoding_is_refused_with_a_command_that_mends_it(telem, tmp_path, encoding, line):
    path, samples = tmp_path / "budgets.txt", write(tmp_path / "samples", [SAMPLE])
    path.write_text(SAVED, encoding, newline="\r\n")
    command = f"iconv -f {encoding} -t UTF-8"
    said = telem("check", path, samples, status=2).stderr
    assert f"budgets.txt:{line}: not UTF-8" in said and command in said
    telem("check", "-", samples, input=run(*command.split(), path).stdout)


def test_a_copy_in_the_place_of_text_is_called_one(telem, tmp_path):
    budgets, copy = tmp_path / "budgets.txt", tmp_path / "run.telem"
    budgets.write_text("download_bytes > 0\n")
    telem("run", "--save", copy, "--", MATRICES, "--threads=1", "--iterations=1")
    for operands in '"$1" <(cat "$2")', '"$2" "$1"':
        said = run("bash", "-c", f'"$0" check {operands}', TELEM, budgets, copy, status=2).stderr
        assert "a saved copy" in said and "iconv" not in said
    run("bash", "-c", 'cat "$2" | "$0" check "$1" -', TELEM, budgets, copy)


def test_init_writes_budgets_that_hold_and_catch_one_more(telem, tmp_path):
    def sample(extra, varying):
        return snapshot(*(counter(name, 7 + extra, labels={name: name}) for name in HOSTILE),
                        counter("zero", 0), counter("hits", 5, better="higher"),
                        counter("up", 2 * MIB, unit="bytes"), counter("retries", varying),
                        counter("all", 1), counter("all", 2, labels={"a": "b"}),
                        timer("step", 4900, 2), run={"peak_memory_bytes": 3_550_000})

    path = tmp_path / "budgets.txt"
    samples = write(tmp_path / "samples", [sample(0, 90), sample(0, 100)])
    telem("check", "--init", path, samples)
    written = path.read_text("utf-8")
    assert {"zero == 0", "hits >= 5", "up <= 2 MiB", "retries <= 110", "all <= 3",
            "count(step) <= 2", "# mean(step) <= 4.9 us",
            "# peak_memory() <= 7.1 MB"} <= set(written.splitlines())
    telem("check", path, samples)
    worse = telem("check", path, write(tmp_path / "worse", [sample(1, 105)]), status=1)
    assert f"FAIL: {len(HOSTILE)} failed" in worse.stdout

    assert "overwrites nothing" in telem("check", "--init", path, samples, status=2).stderr
    assert path.read_text("utf-8") == written


def test_init_with_nothing_to_budget_writes_no_file(telem, tmp_path):
    telem("check", "--init", tmp_path / "new", write(tmp_path / "samples", [snapshot()]), status=2)
    assert not (tmp_path / "new").exists()
