"""Rules on spans and shapes, and the rows that explain a failure."""

import json

import pytest
from gate_samples import counter, figures, kernel, snapshot, timer

JSON = "--format=json"


def timed(count, total_ns, **place):
    return {**place, "count": count, "timed_count": count, "total_ns": total_ns}


def shape(n):
    return None if n is None else [{"key": "n", "value": n}]


def matmul(prefill_ns=4000, decode_ns=1000, prefills=2, decodes=50, decode_n=1):
    return kernel(
        "matmul", prefill_ns + decode_ns, prefills + decodes,
        by_shape=[timed(prefills, prefill_ns, shape=shape(4096)),
                  timed(decodes, decode_ns, shape=shape(decode_n))],
        by_span=[timed(prefills, prefill_ns, path=["step", "attention"]),
                 timed(decodes, decode_ns, path=["step"] if decode_n else None)])


def sample(mul=matmul(), hidden=0):
    return snapshot(
        mul, counter("plain", 5), timer("step", 9, 2), timer("attention", 9), timer("forward", 9),
        timer("load weights", 9), timer("request", 9, detached=True),
        timer("sync", 30, 3, by_span=[{"path": ["load weights"], "count": 1, "total_ns": 10},
                                      {"path": [], "count": 2, "total_ns": 20}]),
        counter("download_bytes", 100 + hidden, unit="bytes", by_span=[
            {"path": ["step"], "value": 100},
            *[{"path": ["step", "forward", "check"], "value": hidden}] * (hidden > 0)]))


@pytest.mark.parametrize("rule, measured, status", [
    ("download_bytes in forward == 0", 0, 0),
    ("download_bytes in step == 0", 100, 1),
    ('count(sync) in "load weights" == 1', 1, 0),
    ("launches() in step / count(step) <= 25", 26, 1),
    ("launches(matmul) in attention == 2", 2, 0),
    ("kernel_total(matmul{n=4096}) <= 4 us", 4000, 0),
    ("launches(matmul{n=7}) == 0", 0, 0),
    ("download_bytes in foward == 0", None, 1),
    ("plain in step == 0", None, 2),
    ("download_bytes in request == 0", 0, 2),
])
def test_a_rule_takes_the_rows_of_a_span_or_shape(check, rule, measured, status):
    [row] = json.loads(check(rule, [sample()], JSON, status=status).stdout)["rules"]
    assert row["measured"] == measured


@pytest.mark.parametrize("ranks, second_start_ns, status", [
    ((3, 3), 15, 2), ((None, 3), 15, 2), ((3, None), 15, 2), ((2, 3), 15, 0), ((None, 3), 25, 0)])
def test_two_segments_of_one_process_leave_a_rule_on_spans_undecided(check, ranks, second_start_ns,
                                                                     status):
    processes = [{"pid": 7, "rank": ranks[0], "start_ns": 10, "now_ns": 20},
                 {"pid": 7, "rank": ranks[1], "start_ns": second_start_ns, "now_ns": 30}]
    check("download_bytes in forward == 0", [{**sample(), "processes": processes}], status=status)


@pytest.mark.parametrize("rule, status", [
    ("launches(matmul{n=4096}) <= 52", 0), ("launches(matmul{n=4096}) <= 51", 2),
    ("launches(matmul{n=4096}) <= 1", 1), ("launches() in attention == 2", 2)])
def test_a_rule_that_the_null_row_could_tip_is_undecided(check, rule, status):
    check(rule, [sample(matmul(decode_n=None))], status=status)


def test_a_failed_rule_names_the_span_at_any_depth(check):
    text = check("download_bytes in forward == 0", [sample(hidden=4096)], status=1).stdout
    assert "download_bytes in forward is 4 KiB: in step > forward > check" in text


def waits(*more):
    paths = [[], ["logging"], ["forward", "logging"], ["forward", "logging", "flush"],
             ["logging", "forward"], ["forward", "load weights"], *more]
    rows = [{"path": path, "count": 1 << i, "total_ns": 10 << i} for i, path in enumerate(paths)]
    count = sum(row["count"] for row in rows)
    return snapshot(timer("sync", 10 * count, count, by_span=rows), counter("plain", 5),
                    *(timer(name, 9) for name in ("forward", "logging", "load weights")),
                    timer("request", 9, detached=True))


@pytest.mark.parametrize("rule, measured, status", [
    ("count(sync) in forward == 0", 4 + 8 + 16 + 32, 1),
    ("count(sync) in forward except in logging == 0", 32, 1),
    ("count(sync) in forward EXCEPT IN logging except in'load weights' == 0", 0, 0),
    ("count(sync) except in logging <= 33", 1 + 32, 0),
    ("mean(sync) in forward except in logging == 10 ns", 10, 0),
    ("count(sync) except in logging / count(sync) except in forward == 11", 33 / 3, 0),
    ("count(sync) in forward except in checkpoint <= 60", 60, 0),
    ("count(sync) in forward except in request == 0", 60, 2),
    ("plain except in logging == 0", None, 2),
])
def test_except_in_leaves_out_what_lies_in_those_spans(check, rule, measured, status):
    [row] = json.loads(check(rule, [waits()], JSON, status=status).stdout)["rules"]
    assert row["measured"] == measured


@pytest.mark.parametrize("limit, status", [(31, 1), (32, 2), (32 + 64, 0)])
def test_the_null_row_may_lie_in_an_excepted_span_or_not(check, limit, status):
    check(f"count(sync) in forward except in logging <= {limit}", [waits(None)], status=status)


def test_an_excepted_span_is_never_blamed_and_a_typo_is_told(check):
    text = check("count(sync) in forward except in logging == 0", [waits()], status=1).stdout
    assert "count(sync) in forward except in logging is 32: in forward > load weights\n" in text
    text = check("count(sync) in forward except in loging == 0", [waits()], status=1).stdout
    assert "no span loging to except" in text


@pytest.mark.parametrize("figure, cause", [
    ("count(sync) except logging", "expected 'in' and a span's name after 'except'"),
    ("count(sync) except in", "expected a span's name"),
    ("count(sync) except in a, b", "repeat 'except in'"),
    ("count(sync) in a except in a", "except in itself"),
    ("p99(sync) except in a", "only counters, counts, totals and means"),
])
def test_a_bad_exception_is_explained(check, figure, cause):
    assert cause in check(f"{figure} == 0", [waits()], status=2).stderr


def test_a_failed_comparison_names_the_rows_that_explain_it(compare):
    text = compare([sample()] * 8, [sample(matmul(prefill_ns=5550))] * 8, status=1).stdout
    assert "kernel_mean(matmul) +31.0 %: n=4096, in step > attention" in text


def test_a_shift_that_leaves_the_total_alone_fails_on_request(compare):
    sides = [sample()], [sample(matmul(prefills=3, decodes=49))]
    compare(*sides, "--counts-only")
    rows = figures(compare(*sides, "--counts-only", "--judge=rows", JSON, status=1))
    assert {name for name, row in rows.items() if row["verdict"] == "fail"} == {
        "launches(matmul{n=4096})", "launches(matmul) in step > attention"}


def test_ops_are_compared_only_on_request(compare):
    base, new = ([snapshot(counter("c", 1), ops=[kernel("add", 9, count)[1]])] for count in (1, 2))
    compare(base, new, "--counts-only")
    assert "op_count(add)" in compare(base, new, "--counts-only", "--judge=ops", status=1).stdout
