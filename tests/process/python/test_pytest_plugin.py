"""The plugin, under the real pytest, pytest-benchmark and xdist."""

import json

import pytest
from interpreter import python

SUITE = """
import os, pytest, telem

downloaded = telem.Counter("download_bytes", unit="bytes", by_span=True)

def step(readback=0):
    with telem.span("step"), telem.span("forward"):
        downloaded.add(readback)

@pytest.fixture
def model():
    step(1000)
    yield
    step(1000)

def test_figures(telem_window, model):
    step(1)
    assert telem_window.counter("download_bytes") == 1
    telem_window.restart()
    step(2), step(2)
    telem_window.stop()
    step(50)
    telem_window.iterations = 2
    assert (telem_window.counter("download_bytes"), telem_window.timer("step").count) == (4, 2)

@pytest.mark.telem_budget("download_bytes in forward == 0", "count(step) == 1")
@pytest.mark.parametrize("readback", [0, 64])
def test_budget(model, readback):
    step(readback)

@pytest.mark.telem_budget("count(stpe) == 1")
def test_misspelt():
    step()

def test_unmarked():
    step()
"""
BENCHMARKS = """
import os, telem

def work():
    telem.Counter("rows").add(int(os.environ.get("ROWS", 3)))
    return 7

def test_calibrated(benchmark):
    work()
    assert benchmark(work) == 7
    work()

def test_pedantic(benchmark):
    telem.Counter("only_here").add()
    benchmark.pedantic(work, rounds=4, iterations=5)
"""


def run_suite(folder, source, samples, *options, **more):
    (folder / "test_suite.py").write_text(source)
    result = python("-m", "pytest", "-p", "telem.pytest_plugin", "-p", "no:cacheprovider", "-rf",
                    f"--telem-samples={samples}", *options, cwd=folder, **more)
    lines = map(json.loads, (folder / samples).read_text().splitlines())
    return result.stdout, {line["benchmark"].partition("::")[2]: line for line in lines}


@pytest.mark.parametrize("workers", [None, 2])
def test_windows_budgets_and_samples(tmp_path, workers):
    if workers:
        pytest.importorskip("xdist")
    shown, samples = run_suite(tmp_path, SUITE, "samples.jsonl", *["-n2"] * bool(workers), status=1)
    assert "2 failed, 3 passed" in shown
    assert "FAILED test_suite.py::test_budget[64]" in shown and "64 B" in shown
    assert "FAILED test_suite.py::test_misspelt" in shown
    assert {name: sample["counters"][0]["value"] for name, sample in samples.items()} == {
        "test_figures": 4, "test_budget[0]": 0, "test_budget[64]": 64, "test_misspelt": 0}
    assert samples["test_figures"]["iterations"] == 2


def test_the_environment_can_name_the_samples(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    python("-m", "pytest", "-p", "telem.pytest_plugin", "-k", "figures", cwd=tmp_path,
           env={"TELEM_SAMPLES": "samples.jsonl"})
    assert json.loads((tmp_path / "samples.jsonl").read_text())["iterations"] == 2


def test_benchmarks_are_gated_by_the_iteration(tmp_path, telem):
    pytest.importorskip("pytest_benchmark")

    def measure(samples, *options, **more):
        return run_suite(tmp_path, BENCHMARKS, samples, "--benchmark-max-time=0.01", *options,
                         **more)[1]

    base = measure("base.jsonl")
    assert base["test_pedantic"]["iterations"] >= 20
    for sample in base.values():
        assert sample["counters"][-1]["value"] == 3 * sample["iterations"]
    assert measure("same.jsonl", "--benchmark-disable")["test_calibrated"]["iterations"] == 1
    measure("more.jsonl", env={"ROWS": 4})
    telem("compare", "--counts-only", "base.jsonl", "same.jsonl", cwd=tmp_path)
    failed = telem("compare", "--counts-only", "base.jsonl", "more.jsonl", cwd=tmp_path, status=1)
    assert "test_calibrated" in failed.stdout


def test_a_sample_has_its_time_and_a_mark_needs_a_rule(tmp_path):
    pytest.importorskip("pytest_benchmark")
    shown, samples = run_suite(tmp_path, """
import itertools, time, pytest

def test_plain(telem_window):
    time.sleep(0.02)

@pytest.mark.benchmark(timer=itertools.count().__next__)
def test_looped(benchmark):
    benchmark.pedantic(int, rounds=3)

@pytest.mark.telem_budget(rules="rows == 0")
def test_keyword():
    pass
""", "samples.jsonl", status=1)
    assert "FAILED test_suite.py::test_keyword" in shown
    assert samples["test_plain"]["run"]["wall_ns"] > 19e6
    assert samples["test_looped"]["run"]["wall_ns"] == samples["test_looped"]["iterations"] * 10**9


WAYS = """
import functools, unittest, pytest, telem

rows = telem.Counter("rows")
pytestmark = pytest.mark.telem_budget("rows == 3")

def work(function=None):
    rows.add(3)

def noisily(loop, *args, **kwargs):
    rows.add(100)
    loop(*args, **kwargs)
    rows.add(100)

@pytest.fixture
def bound(benchmark):
    return functools.partial(benchmark.pedantic, rounds=2)

@pytest.fixture
def looped(benchmark):
    noisily(benchmark, work)

def test_target(benchmark):
    assert repr(benchmark).startswith("<pytest_benchmark.")
    noisily(benchmark.pedantic, target=work, rounds=2)

def test_keywords(benchmark):
    noisily(benchmark, function_to_benchmark=work, function=1)

def test_late(request):
    noisily(request.getfixturevalue("benchmark"), work)

def test_bound(bound):
    noisily(bound, work)

def test_in_fixture(looped):
    rows.add(100)

def test_twice(benchmark):
    benchmark(work)
    with pytest.raises(Exception, match="only be used once"):
        benchmark(work)

@pytest.mark.xdist_group("gpu")
@pytest.mark.parametrize("name", ["a@b::c"])
def test_grouped(benchmark, name):
    noisily(benchmark, work)

class TestWrapped:
    @pytest.fixture
    def benchmark(self, benchmark):
        benchmark.group = "own"
        return benchmark

    def test_it(self, benchmark):
        noisily(benchmark, work)

class Case(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def take(self, benchmark):
        self.benchmark = benchmark

    def test_it(self):
        noisily(self.benchmark, work)
"""


@pytest.mark.parametrize("options", [[], ["-n2", "--dist=loadgroup"]])
def test_every_way_to_the_benchmark_fixture_gives_the_same_sample(tmp_path, options):
    pytest.importorskip("pytest_benchmark"), pytest.importorskip("xdist")
    _, samples = run_suite(tmp_path, WAYS, "samples", "--benchmark-max-time=0.001", *options)
    assert {name: sample["counters"][0]["value"] / sample["iterations"]
            for name, sample in samples.items()} == dict.fromkeys([
                "test_target", "test_keywords", "test_late", "test_bound", "test_in_fixture",
                "test_twice", "test_grouped[a@b::c]", "TestWrapped::test_it", "Case::test_it"], 3)


SET_UP = """
import pytest, telem

rows = telem.Counter("rows", by_span=True)
pytestmark = pytest.mark.telem_budget("rows == 3", "rows in step == 3", "count(step) == 1",
                                      "max(load) < 1 s")

def work(amount=3):
    with telem.span("step"):
        rows.add(amount)
    telem.Timer("load").record(10)

def prepare():
    work(100)
    telem.Timer("load").record(10**10)
    return (3,), {}

def test_keyword(benchmark):
    benchmark.pedantic(work, setup=prepare, rounds=3, warmup_rounds=1)

def test_position(benchmark):
    benchmark.pedantic(work, (), None, prepare)

def test_own_keyword(benchmark):
    benchmark(lambda setup: setup(), setup=work)

def test_late_work(benchmark):
    late = telem.Gauge("adapter_incomplete", labels={"adapter": "own", "cause": "records_late"})

    def wait():
        late.set(0)

    def launch():
        work()
        late.set(next(lateness))

    lateness = iter([1, 0, 0, 0])
    benchmark.pedantic(launch, setup=wait, rounds=3)
"""


def test_a_pedantic_set_up_is_left_out_but_may_not_swallow_late_work(tmp_path):
    pytest.importorskip("pytest_benchmark")
    shown, samples = run_suite(tmp_path, SET_UP, "samples", "--benchmark-max-time=0.001", status=1)
    assert "1 failed, 3 passed" in shown and "FAILED test_suite.py::test_late_work" in shown
    assert samples["test_late_work"]["incomplete"] == ["records_late"]
    assert samples["test_keyword"]["iterations"] == 4


def test_a_window_that_is_fetched_late_began_with_the_body(tmp_path):
    pytest.importorskip("pytest_benchmark")
    (tmp_path / "test_suite.py").write_text("""
import os, pytest, telem

def test_no_segment_is_made_for_it(request):
    assert not [line for line in open("/proc/self/maps") if os.environ["TELEM_DIR"] in line]

@pytest.mark.parametrize("amount", [3, 4])
def test_late(request, amount):
    telem.Counter("rows").add(amount)
    assert request.getfixturevalue("telem_window").counter("rows") == amount

def test_after_a_loop_that_nothing_measured(request, benchmark):
    benchmark.pedantic(int)
    with pytest.raises(pytest.fail.Exception, match="among the test's arguments"):
        request.getfixturevalue("telem_window")
""")
    assert "4 passed" in python("-m", "pytest", "-p", "telem.pytest_plugin", cwd=tmp_path).stdout


def test_a_benchmark_that_is_fetched_late_and_never_loops_gives_the_same_sample(tmp_path):
    pytest.importorskip("pytest_benchmark")
    _, samples = run_suite(tmp_path, """
import telem

def test_early(benchmark):
    telem.Counter("rows").add(3)

def test_late(request):
    telem.Counter("rows").add(3)
    request.getfixturevalue("benchmark")
""", "samples")
    assert [sample["counters"][0]["value"] for sample in samples.values()] == [3, 3]


ORDER = """
import pytest, telem

def test_registers():
    with telem.span("forward"):
        telem.Counter("rows", by_span=True).add()

@pytest.mark.telem_budget("rows == 0", "rows in forward == 0")
@pytest.mark.parametrize("name", ['a"b'])
def test_holds(name):
    pass

@pytest.mark.telem_budget("rows >= 1")
def test_breaks():
    pass

@pytest.mark.telem_budget("rwos == 0")
def test_misspelt():
    pass
"""


@pytest.mark.parametrize("order, options", [(1, []), (-1, []), (-1, ["-n2", "-v"])])
def test_a_budget_does_not_depend_on_the_tests_before_it(tmp_path, order, options):
    pytest.importorskip("xdist")
    (tmp_path / "conftest.py").write_text(
        f"def pytest_collection_modifyitems(items): items[:] = items[::{order}]")
    shown, _ = run_suite(tmp_path, ORDER, "samples", "-rfE", "--junitxml=junit.xml", *options,
                         status=1)
    assert "1 failed, 3 passed, 1 error" in shown and "FAILED test_suite.py::test_breaks" in shown
    assert "ERROR test_suite.py::test_misspelt" in shown
    assert "rwos == 0: no rwos" in (tmp_path / "junit.xml").read_text()


def test_a_name_that_no_test_of_the_run_registers_fails_the_run(tmp_path):
    shown, _ = run_suite(tmp_path, ORDER, "samples", "-k", "holds", status=1)
    assert "rows == 0: no rows" in shown


def test_a_testcase_is_measured_as_a_plain_test_is(tmp_path):
    shown, samples = run_suite(tmp_path, """
import unittest, pytest, telem

rows = telem.Counter("rows")
pytestmark = pytest.mark.telem_budget("rows == 5")

class Case(unittest.TestCase):
    def setUp(self):
        rows.add(100)
    tearDown = setUp

    def test_holds(self):
        rows.add(5)

    def test_breaks(self):
        rows.add(6)

    def test_skips(self):
        self.skipTest("no device")

    @unittest.skip("no device")
    def test_is_skipped(self):
        pass

    def test_fails(self):
        self.fail("its own cause")

    @unittest.expectedFailure
    def test_is_known_to_break(self):
        rows.add(7)

class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        rows.add(100)

    async def test_holds(self):
        rows.add(5)
""", "samples", status=1)
    assert "2 failed, 2 passed, 2 skipped, 1 xfailed in" in shown and "its own cause" in shown
    assert {name: sample["counters"][0]["value"] for name, sample in samples.items()} == {
        "Case::test_holds": 5, "Case::test_breaks": 6, "Case::test_is_known_to_break": 7,
        "Awaiting::test_holds": 5}


def test_a_name_does_not_depend_on_where_pytest_starts_or_the_samples_lie(tmp_path):
    tests = tmp_path / "project/tests"
    tests.mkdir(parents=True)
    (tests / "test_it.py").write_text("def test_it(telem_window): pass")

    def name(folder, *words):
        python("-m", "pytest", "-p", "telem.pytest_plugin", "--telem-samples", tmp_path / "samples",
               *words, cwd=folder)
        return json.loads((tmp_path / "samples").read_text().splitlines()[-1])["benchmark"]

    names = {name(tests.parent), name(tests.parent, "tests")}
    (tests.parent / "pyproject.toml").touch()
    assert names | {name(tests, "."), name(tests, "-c", "/dev/null", "-p", "no:cacheprovider")} == {
        "tests/test_it.py::test_it"}


def test_what_a_test_patches_does_not_reach_the_plugin(tmp_path):
    _, samples = run_suite(tmp_path, """
import pytest, telem

@pytest.mark.telem_budget("rows == 1")
def test_it(monkeypatch):
    telem.Counter("rows").add()
    for name in "builtins.open", "subprocess.run", "time.monotonic_ns":
        monkeypatch.setattr(name, None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir("/")
""", "samples")
    assert list(samples) == ["test_it"]


def test_with_no_figures_only_budgets_fail_and_the_gate_does_not_pass(tmp_path, telem):
    pytest.importorskip("pytest_benchmark")
    shown, _ = run_suite(tmp_path, """
import pytest

def test_benchmark(benchmark):
    benchmark.pedantic(int)

@pytest.mark.telem_budget("rows == 0")
def test_budget():
    pass
""", "samples", env={"TELEM_OFF": 1}, status=1)
    assert "1 failed, 1 passed" in shown and "FAILED test_suite.py::test_budget" in shown
    assert "TELEM_OFF" in telem("compare", "samples", "samples", cwd=tmp_path, status=2).stdout
