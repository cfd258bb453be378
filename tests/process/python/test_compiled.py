"""Recording calls under torch.compile, with the newest PyTorch and an old one."""

import functools
import json
import os
from pathlib import Path

import pytest
from adapters.observed import Snapshot
from interpreter import python
from support import TELEM, run


@functools.cache
def compile_all(program):
    script = Path(__file__).with_name("compiled.py")
    return json.loads(python(script, program=program, timeout=300).stdout)


@pytest.fixture(params=["TEST_TORCH_PYTHON", "TEST_OLD_TORCH_PYTHON"])
def results(request):
    return compile_all(os.environ.get(request.param) or pytest.skip(f"{request.param} is not set"))


def figures(result):
    return Snapshot(result["snapshot"])


def test_the_graphs_are_as_without_telemetry(results):
    assert results["span_in_loop"]["without"] == [["sin", "add"] * 3]
    assert {name: each["with"] for name, each in results.items()} == {
        name: each["without"] for name, each in results.items()}


def test_counters_gauges_and_timers_record_at_every_run(results):
    seen = figures(results["metrics"])
    assert seen.rows("counters", "rows") == {(): 3 * (3 * 4 + 1)}
    assert seen.find("gauges", "level")["value"] == 2.5
    assert (seen.count("timer"), seen.find("timers", "timer")["total_ns"]) == (3, 21)
    assert seen.json["incomplete"] == []


def test_values_that_change_from_run_to_run_are_recorded(results):
    seen = figures(results["changing_values"])
    assert seen.rows("counters", "rows") == {(): 10 + 11 + 12}
    assert seen.find("gauges", "level")["value"] == 1


def test_a_decorator_around_all_that_is_compiled_records(results):
    seen = figures(results["decorated"])
    assert (seen.count("whole"), seen.json["incomplete"]) == (3, [])


def test_what_is_counted_in_a_span_that_is_compiled_away_has_no_known_path(results):
    assert figures(results["counter_in_span"]).rows("counters", "rows") == {None: 6}


@pytest.mark.parametrize("case", ["span_in_loop", "counter_in_span", "calls_decorated",
                                  "breaks_in_span", "checkpointed"])
def test_no_rule_passes_on_a_span_that_is_compiled_away(results, case, tmp_path):
    assert figures(results[case]).json["incomplete"] == ["compiled_away"]
    (tmp_path / "budgets").write_text("rows in timer == 0\n")
    (tmp_path / "figures").write_text(results[case]["snapshot"])
    run(TELEM, "check", tmp_path / "budgets", tmp_path / "figures", status=2)
