"""Two builds that launch different kernels, as two quantisations of one model do."""

import pytest
from gate_samples import counter, figures, kernel, snapshot, timer

JSON = "--format=json"


def build(name, attention_ns, mlp_ns, *more, rows=None):
    """Six runs, each of 2 launches in attention, 3 in mlp and one `norm` in no span."""
    def run(jitter):
        by_span = [{"path": ["step", span], "count": count, "total_ns": total + jitter}
                   for span, count, total in (("attention", 2, attention_ns), ("mlp", 3, mlp_ns))]
        return snapshot(
            kernel(name, attention_ns + mlp_ns + 2 * jitter, 5, by_span=rows or by_span),
            kernel("norm", 100, by_span=[{"path": [], "count": 1, "total_ns": 100}]),
            *(timer(span, 1000) for span in ("step", "attention", "mlp")), *more)
    return [run(jitter) for jitter in (-1, 0, 0, 0, 0, 1)]


F16 = build("mul_f16", 4000, 6000)


def failed(result):
    return {figure for figure, row in figures(result).items() if row["verdict"] == "fail"}


def test_the_totals_are_shown_beside_the_kernels_that_came_and_went(compare):
    result = compare(F16, build("mul_q4", 3000, 2000), JSON, status=1)
    assert failed(result) == {"launches(mul_f16)", "launches(mul_q4)"}
    assert {figure: (row["base"], row["new"]) for figure, row in figures(result).items()
            if row["finding"] == "shown"} == {
        "launches()": (6, 6), "kernel_total()": (10100, 5100),
        "launches() in step": (5, 5), "kernel_total() in step": (10000, 5000),
        "launches() in attention": (2, 2), "kernel_total() in attention": (4000, 3000),
        "launches() in mlp": (3, 3), "kernel_total() in mlp": (6000, 2000)}
    assert "launches()" not in figures(compare(F16, F16, JSON))


@pytest.mark.parametrize("options", [["--totals"], ["--allow-new", "--allow-vanished"]])
def test_they_are_judged_in_place_of_the_kernels(compare, options):
    compare(F16, build("mul_q4", 3000, 2000), *options)
    assert failed(compare(F16, build("mul_q4", 5000, 2000), JSON, *options, status=1)) == {
        "kernel_total() in attention"}


def test_a_kernel_that_is_allowed_to_come_does_not_fail_by_the_totals(compare):
    more = build("mul_f16", 4000, 6000, kernel("extra", 9000, by_span=[]))
    compare(F16, more, "--allow-new", "--allow-vanished")
    assert failed(compare(F16, more, JSON, "--totals", status=1)) == {"launches()",
                                                                      "kernel_total()"}


def test_a_new_counter_still_fails(compare):
    new = build("mul_q4", 3000, 2000, counter("download_bytes", 1))
    assert failed(compare(F16, new, JSON, "--totals", status=1)) == {"download_bytes"}


def test_spans_that_are_not_known_are_no_pass(compare):
    lost = build("mul_q4", 3000, 2000, rows=[{"path": None, "count": 5, "total_ns": 5000}])
    assert "not all has a row" in compare(F16, lost, "--totals", status=2).stdout
    plain = build("mul_q4", 3000, 1000, kernel("other", 0, 1))
    assert "has no rows" in compare(plain, plain, "--totals", status=2).stdout


def test_a_total_that_lacks_the_time_of_a_new_kernel_is_no_pass(compare):
    base, new = ([snapshot(kernel("norm", 100), mul)] * 5
                 for mul in (kernel("f16", 900), kernel("q4", 0, timed_count=0)))
    assert figures(compare(base, new, JSON, "--totals", status=2))["kernel_total()"][
        "finding"] == "untimed"
