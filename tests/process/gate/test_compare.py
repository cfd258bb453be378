import json
import math
import random
import statistics

import pytest
from gate_samples import counter, figures, gauge, kernel, snapshot, timer, write

JSON = "--format=json"


def counts(*values, **more):
    return [snapshot(counter("c", value, **more)) for value in values]


def times(*values):
    return [snapshot(timer("t", value)) for value in values]


@pytest.mark.parametrize("base, new, better, status, finding", [
    (0, 0, "lower", 0, "unchanged"),
    (0, 5, "lower", 1, "regressed"),
    (5, 0, "lower", 0, "improved"),
    (2**64 - 3, 2**64 - 2, "lower", 1, "regressed"),
    (100, 99, "higher", 1, "regressed"),
    (0, 1, "higher", 0, "improved"),
])
def test_constant_counts_are_exact_with_one_sample(compare, base, new, better, status, finding):
    row = figures(compare(counts(base, better=better), counts(new, better=better), JSON,
                          status=status))["c"]
    assert (row["finding"], row["method"], row["base"], row["new"]) == (finding, "exact", base, new)


@pytest.mark.parametrize("text, cause", [
    ("", "holds no snapshot"),
    ("\n \n", "holds no snapshot"),
    ("[]", "holds no snapshot"),
    (json.dumps(counts(math.nan)[0]), "NaN"),
    (json.dumps(counts(None)[0]), "value"),
    (json.dumps(counts(-1)[0]), "value"),
    (json.dumps(counts(1)[0]) + '\n{"schema": "telem', "bad:2:"),
    (json.dumps(counts(1, 1))[:-1], "not closed"),
    ("[" * 100_000, "bad:1:"),
    (json.dumps(snapshot(deep=json.loads("[" * 40 + "]" * 40))), "nested"),
    ('{"schema": "telemetry.snapshot/1",\n}', "bad:2: not JSON: a comma"),
    (json.dumps(snapshot(run={"wall_ns": "slow"})), "wall_ns"),
], ids=range(12))
def test_a_bad_file_is_an_error_on_either_side(telem, tmp_path, text, cause):
    good, bad = write(tmp_path / "good", counts(1)), tmp_path / "bad"
    bad.write_text(text)
    for sides in (good, bad), (bad, good):
        result = telem("compare", *sides, status=2)
        assert cause in result.stderr and result.stdout == ""


def test_having_nothing_to_compare_is_no_pass(compare):
    only_gauges = [snapshot(gauge("g", 1))]
    assert "Nothing to compare" in compare(only_gauges, only_gauges, status=2).stdout
    compare(counts(1), counts(1), "--filter", "typo*", status=2)


@pytest.mark.parametrize("metric, name", [
    (counter("readback", 1), "readback"), (timer("sync", 5), "count(sync)"),
    (kernel("extra", 5, precision="f32"), 'launches(extra{precision="f32"})')])
def test_metrics_that_come_or_go_fail_unless_allowed(compare, metric, name):
    without, having = counts(1), [snapshot(counter("c", 1), metric)]
    rows = figures(compare(without, having, JSON, "--allow-vanished", status=1))
    assert list(rows) == [name, "c"] and rows[name]["finding"] == "new"
    rows = figures(compare(having, without, JSON, "--allow-new", status=1))
    assert list(rows) == [name, "c"] and rows[name]["finding"] == "vanished"
    compare(without, having, "--allow-new")
    compare(having, without, "--allow-vanished")


def test_a_new_metric_counts_from_zero(compare):
    compare(counts(1), [snapshot(counter("c", 1), counter("idle", 0), timer("unused", 0, 0),
                                 counter("hits", 9, better="higher"))])
    rarely = counts(1, 1) + [snapshot(counter("c", 1), counter("readback", 1))]
    compare(counts(1, 1, 1), rarely, status=1)


def test_vanishing_in_part_is_no_improvement(compare):
    result = compare(counts(*[5] * 10), counts(*[5] * 9) + [snapshot()], status=1)
    assert "only in 9 of 10 samples" in result.stdout
    untimed = snapshot(kernel("k", 0, timed_count=0))
    assert "no longer timed" in compare([snapshot(kernel("k", 9))], [untimed], status=1).stdout
    compare(times(1), [snapshot()], "--filter", "mean(*)", status=1)


@pytest.mark.parametrize("make", [
    lambda value: snapshot(counter("c", 1), timer("t", value)),
    lambda value: snapshot(counter("c", 1), counter("busy", value, unit="ns")),
    lambda value: snapshot(counter("c", 1), run={"wall_ns": value}),
    lambda value: snapshot(counter("c", 1), run={"cpu_ns": value}),
    lambda value: snapshot(counter("c", 1), run={"peak_memory_bytes": value}),
])
def test_times_and_memory_are_never_judged_exactly(compare, make):
    result = compare([make(1000)], [make(2000)], status=2)
    assert "at least 3 samples a side" in result.stdout and "--counts-only" in result.stdout
    compare([make(1000)], [make(2000)], "--counts-only")
    compare([make(1000)] * 5, [make(1001)] * 5)
    compare([make(1000)] * 3, [make(2000)] * 3, status=1)


def test_the_number_of_samples_asked_for_is_enough_and_needed(compare):
    def side(count, slow):
        return [snapshot(*(timer(f"t{i}", 1000 + n + slow * (i == 0)) for i in range(50)))
                for n in range(count)]

    assert "at least 7 samples" in compare(side(6, 0), side(6, 500), status=2).stdout
    assert "1 regressed" in compare(side(7, 0), side(7, 500), status=1).stdout


def test_the_threshold_is_the_least_change_that_matters(compare):
    base, new = times(*range(1000, 1010)), times(*range(1030, 1040))
    assert figures(compare(base, new, JSON))["mean(t)"]["finding"] == "below_threshold"
    for threshold in "2", "2.5%", "0.5 %", "0":
        compare(base, new, "--threshold", threshold, status=1)
    assert "5% or 0.05%" in compare(base, new, "--threshold=0.05", status=2).stderr
    assert "percentage" in compare(base, new, "--threshold=nan", status=2).stderr


def test_varying_counts_are_tested_in_their_own_direction(compare):
    low, high = (counts(*range(start, start + 8), better="higher") for start in (100, 200))
    assert figures(compare(low, high, JSON))["c"]["finding"] == "improved"
    assert figures(compare(high, low, JSON, status=1))["c"]["method"] == "mann_whitney"
    assert "'better' differs" in compare(counts(9, better="higher"), counts(1), status=2).stdout


def test_a_change_that_loss_may_explain_is_undecided_and_any_other_fails(compare):
    def lossy(samples):
        return [{**sample, "incomplete": ["no_space"]} for sample in samples]

    compare(counts(1), lossy(counts(2)), status=1)
    compare(lossy(counts(1)), counts(2), status=2)
    compare(counts(2, better="higher"), lossy(counts(1, better="higher")), status=2)
    compare(counts(1), lossy([snapshot()]), status=2)
    compare(lossy([snapshot()]), counts(1), status=2)


def test_a_readback_in_some_runs_counts_although_the_median_stays(compare):
    assert "worse in 4 of 10" in compare(counts(*[0] * 10), counts(*[0] * 6, *[5] * 4),
                                         status=1).stdout
    assert "worse in 1 of 10" in compare(counts(*[0] * 10), counts(*[0] * 9, 5), status=2).stdout
    compare(counts(*[1000] * 10), counts(*[1000] * 6, *[1001] * 4))
    compare(counts(*[9] * 10, better="higher"), counts(*[9] * 6, *[0] * 4, better="higher"),
            status=1)


def test_a_bare_number_is_not_set_against_a_scaled_unit(compare):
    assert "unit differs" in compare(counts(5, unit="KiB"), counts(5000), status=2).stdout
    compare(counts(5, unit="KiB"), counts(5121, unit="bytes"), status=1)
    compare(counts(5, unit="bytes"), counts(5))


def test_a_saturated_counter_decides_nothing(compare):
    stuck = counts(2**64 - 1, saturating=True)
    assert "stuck at its maximum" in compare(stuck, stuck, status=2).stdout


def test_filter_and_ignore_match_names_and_spellings(compare):
    base, new = ([snapshot(counter("up", n, labels={"d": "0"}), counter("down", 1), timer("t", n),
                           run={"wall_ns": n})] for n in (1, 2))
    assert list(figures(compare(base, new, JSON, "--filter=d*", "--filter=count(t)"))) == [
        "down", "count(t)"]
    compare(base, new, "--ignore=wall_time", "--ignore=mean(*)", '--ignore=up{d="0"}')


def test_a_filter_that_chooses_nothing_is_pointed_out(compare):
    [remark] = compare(counts(1), counts(1), "--filter=c", "--filter=uplaod").stderr.splitlines()
    assert "'uplaod' chooses no figure" in remark


def test_the_worst_comes_first_and_the_verdict_last(compare):
    base = [snapshot(*(counter(name, 100) for name in "abcd"))]
    new = [snapshot(*map(counter, "abcd", (100, 101, 50, 300)))]
    lines = compare(base, new, status=1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:5]] == [
        ["REGRESSED", "d"], ["REGRESSED", "b"], ["improved", "c"], ["ok", "a"]]
    assert lines[-1].startswith("FAIL: 2 regressed, 1 improved, 1 ok")


def test_a_window_that_was_printed_twice_counts_once(compare):
    def window(sequence, value):
        return snapshot(counter("c", value), window={"name": "default"},
                        processes=[{"id": "5f0c", "window_sequence": sequence}])

    result = compare(counts(8), [window(0, 8), window(1, 3), window(1, 8)], JSON)
    assert json.loads(result.stdout)["new_samples"] == 2 and "left out 1" in result.stderr


def draw(sizes, spread):
    generator = random.Random(f"{sizes} {spread}")
    pool = range(1000, 1000 + spread)
    if spread > 100:
        values = generator.sample(pool, sum(sizes))
        return [2 * v for v in values[:sizes[0]]], [2 * v + 301 for v in values[sizes[0]:]]
    return generator.choices(pool, k=sizes[0]), [v + 1 for v in generator.choices(pool, k=sizes[1])]


@pytest.mark.parametrize("sizes, spread, method", [
    ((3, 3), 1000, "exact"), ((10, 10), 1000, "exact"), ((4, 13), 1000, "exact"),
    ((13, 4), 1000, "exact"), ((30, 30), 1000, "exact"),
    ((6, 6), 4, "permutation"), ((3, 9), 3, "permutation"), ((9, 4), 5, "permutation"),
    ((31, 31), 1000, "asymptotic"), ((60, 45), 12, "asymptotic"),
])
def test_p_values_agree_with_scipy(compare, sizes, spread, method):
    stats = pytest.importorskip("scipy.stats")
    base, new = draw(sizes, spread)
    if method == "permutation":  # SciPy's own exact method ignores ties.
        expected = stats.permutation_test(
            (new, base), lambda x, y: sum((a > b) + (a == b) / 2 for a in x for b in y),
            alternative="greater", n_resamples=math.inf, vectorized=False).pvalue
    else:
        expected = stats.mannwhitneyu(new, base, alternative="greater", method=method).pvalue
    row = figures(compare(times(*base), times(*new), JSON, status=None))["mean(t)"]
    assert row["p"] == pytest.approx(expected, rel=1e-9)


def test_medians_change_and_interval_follow_their_definitions(compare):
    base, new = draw((10, 10), 1000)
    row = figures(compare(times(*base), times(*new), JSON, status=None))["mean(t)"]
    median = statistics.median(base)
    shifts = sorted(after / before - 1 for after in new for before in base)
    # 23 is the two-sided critical U at 0.05 for 10 against 10.
    assert [row[key] for key in ("base", "new", "change", "change_low", "change_high")] == (
        pytest.approx([median, statistics.median(new), statistics.median(new) / median - 1,
                       shifts[23], shifts[-24]]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("dump", [
    lambda samples: json.dumps(samples, indent="\t", ensure_ascii=False),
    lambda samples: "\n\n".join(json.dumps(one, indent=2, ensure_ascii=False) for one in samples),
    lambda samples: "".join(map(json.dumps, samples)),
    lambda samples: "```json\n// runs\n" + "\n# next\n".join(map(json.dumps, samples)) + "\n```",
], ids=["array", "pretty", "joined", "annotated"])
def test_samples_are_read_as_people_save_them(telem, tmp_path, encoding, dump):
    saved = tmp_path / "saved"
    saved.write_text(dump([snapshot(counter("größe", 6))] * 2), encoding, newline="\r\n")
    result = telem("compare", "-", saved, JSON, input=json.dumps(snapshot(counter("größe", 5))),
                   status=1)
    row = figures(result)['"größe"']
    assert (row["base"], row["new"], json.loads(result.stdout)["new_samples"]) == (5, 6, 2)
