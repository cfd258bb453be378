"""For pytest: the fixture `telem_window`, the mark `telem_budget`, and --telem-samples."""

from __future__ import annotations

import contextlib
import errno
import functools
import inspect
import itertools
import json
import os
import sys
import unittest
from pathlib import Path
from typing import Any, Callable, Generator, Iterator

import pytest

from ._call_window import CallWindow
from ._errors import Error
from ._pytest_budgets import Budgets

PROJECT_FILES = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")


class _Loop:
    """A `benchmark` loop that is being measured."""

    def __init__(self, window: CallWindow) -> None:
        self._window = window
        self.calls = 0

    def counted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """pytest-benchmark's own count leaves out the calls that calibrate."""
        @functools.wraps(function)
        def counting(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            self.calls += 1
            return function(*args, **kwargs)
        return counting

    def left_out(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def unmeasured(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            with self._window._paused():
                result = function(*args, **kwargs)
            if self.calls == 0:
                self._window.restart()
            return result
        return unmeasured


class _Measurement:
    """One run of one test. It makes no segment unless something asks for the figures."""

    def __init__(self, item: pytest.Item, session: _Session) -> None:
        self._item = item
        self._session = session
        self._window: CallWindow | None = None
        self._cause: Error | None = None  # of having no figures
        self._has_fixture = False
        self._has_looped = False
        self._has_missed_loop = False
        self._has_finished = False
        self.has_benchmark = False

    def _attached_window(self) -> CallWindow:
        if self._window is None:
            self._window = CallWindow()
        self._window._attach()
        return self._window

    def fixture(self) -> CallWindow:
        if self._has_missed_loop:
            pytest.fail("the benchmark has run already, unmeasured; put telem_window among the "
                        "test's arguments", pytrace=False)
        self._has_fixture = True
        return self._attached_window()

    def is_wanted(self) -> bool:
        if self._has_fixture or self._item.get_closest_marker("telem_budget"):
            return True
        return self.has_benchmark and self._session.samples is not None

    def may_be_wanted(self) -> bool:
        """Through `request`, the body can still ask for a fixture or a budget."""
        return self.is_wanted() or "request" in getattr(self._item, "fixturenames", ())

    def _restart(self) -> CallWindow | None:
        try:
            self._attached_window().restart()
        except Error as cause:
            self._cause = cause
            return None
        return self._window

    def begin(self) -> None:
        """The body is about to run. A fixture may have run the `benchmark` loop already."""
        if self._has_looped:
            return
        if self.is_wanted():
            self._restart()
        elif self.may_be_wanted():
            self._window = CallWindow()

    @contextlib.contextmanager
    def loop(self, benchmark: Any) -> Iterator[_Loop | None]:
        self._has_missed_loop |= not self.is_wanted()
        window = self._restart() if self.is_wanted() and not self._has_looped else None
        if window is None:
            yield None
            return
        loop = _Loop(window)
        self._has_looped = True
        try:
            yield loop
        finally:
            window.stop()
            window.iterations = loop.calls or None
        # Its own time leaves out its work between the rounds.
        if getattr(benchmark, "stats", None):
            window._wall_ns = round(benchmark.stats.stats.median * loop.calls * 1e9)

    def _figures(self, name: str) -> dict[str, Any]:
        if self._cause:
            raise self._cause
        if self._window is None or self._has_missed_loop:
            raise Error(errno.EINVAL, "telem_budget was added after the test had begun")
        self._window.stop()
        figures = self._window.snapshot().as_sample(name, self._window.iterations).to_json()
        return {**json.loads(figures), "run": {"wall_ns": self._window._wall_ns}}

    def _sample(self) -> dict[str, Any]:
        name = _name(self._item)
        try:
            return self._figures(name)
        except Error as cause:
            return {"schema": "telemetry.snapshot/1", "benchmark": name,
                    "context": {"failure": str(cause)}}

    def finish(self, keep_sample: bool = True) -> None:
        """The body has returned."""
        if self._has_finished or not self.is_wanted():
            return
        self._has_finished = True
        sample = json.dumps(self._sample()) + "\n"
        if keep_sample:
            self._session.keep(sample)
        if rules := _rules(self._item):
            self._session.budgets.hold(rules, sample)


def _rules(item: pytest.Item) -> list[str]:
    marks = list(item.iter_markers("telem_budget"))
    if any(mark.kwargs or not mark.args for mark in marks):
        pytest.fail('telem_budget takes rules, as in telem_budget("download_bytes == 0")', False)
    return [rule for mark in marks for rule in mark.args]


def _root(config: pytest.Config, test_file: Path) -> Path:
    """As pytest's own, which however moves with the arguments unless a file settles it."""
    for folder in test_file.parents:
        if folder.name in ("site-packages", "dist-packages"):
            return folder
    is_settled = config.option.rootdir or config.inipath
    if is_settled and config.rootpath in test_file.parents:
        return Path(config.rootpath)
    for folder in test_file.parents:
        if any((folder / name).is_file() for name in PROJECT_FILES):
            return folder
    return Path(os.path.commonpath([config.invocation_params.dir, test_file.parent]))


def _name(item: pytest.Item) -> str:
    """The test's id. `nodeid` itself has xdist's group added, and may lack the file."""
    outer = itertools.takewhile(lambda node: not isinstance(node, pytest.File),
                                reversed(item.listchain()))
    inside_file = [node.name for node in outer if node.name != "()"]  # pytest 6 has such a node.
    test_file = Path(getattr(item, "path", None) or item.fspath)
    relative = test_file.relative_to(_root(item.config, test_file))
    return "::".join([relative.as_posix(), *reversed(inside_file)])


def _wrap_functions(arguments: dict[str, Any], target: str, loop: _Loop) -> None:
    arguments[target] = loop.counted(arguments[target])
    for name in "setup", "teardown":
        if arguments.get(name):
            arguments[name] = loop.left_out(arguments[name])


def _narrow_to_loop(benchmark: Any, measurement: _Measurement) -> None:
    def narrowed(loop: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(loop)
        target = list(signature.parameters)[1]

        @functools.wraps(loop)
        def measured(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            try:
                call = signature.bind(self, *args, **kwargs)
            except TypeError:
                call = None
            if call is None:
                return loop(self, *args, **kwargs)
            with measurement.loop(self) as measured_loop:
                if measured_loop:
                    _wrap_functions(call.arguments, target, measured_loop)
                return loop(*call.args, **call.kwargs)
        return measured

    usual = type(benchmark)
    benchmark.__class__ = type(usual.__name__, (usual,), {
        "__module__": usual.__module__,
        "__call__": narrowed(usual.__call__), "pedantic": narrowed(usual.pedantic)})


def _narrow_to_method(case: Any, measurement: _Measurement) -> None:
    """unittest runs setUp, the method and tearDown in one call, and keeps their exceptions."""
    def call_method(method: Callable[[], Any]) -> None:
        __tracebackhide__ = True
        del case._callTestMethod
        measurement.begin()
        case._callTestMethod(method)
        # A subTest that fails does not raise.
        measurement.finish(keep_sample=getattr(case._outcome, "success", True))

    case._callTestMethod = call_method


class _Session:
    """Opens the file at the start, before any test can patch `open` or change the folder."""

    def __init__(self, samples_path: str | None) -> None:
        self.budgets = Budgets()
        self._write_error: OSError | None = None
        self.current: _Measurement | None = None
        try:
            # One write in append mode, so that the lines of xdist's workers do not mix.
            self.samples = open(samples_path, "ab", buffering=0) if samples_path else None
        except OSError as cause:
            raise pytest.UsageError(f"--telem-samples or TELEM_SAMPLES: {cause}") from None

    def keep(self, sample: str) -> None:
        try:
            if self.samples:
                self.samples.write(sample.encode())
        except OSError as cause:
            self._write_error = cause

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.current = _Measurement(item, self)
        yield

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """Every way to the fixture leads through here, and first to the one that others wrap."""
        outcome = yield
        if fixturedef.argname != "benchmark" or outcome.excinfo or self.current is None:
            return
        if hasattr(type(outcome.get_result()), "pedantic") and not self.current.has_benchmark:
            self.current.has_benchmark = True
            _narrow_to_loop(outcome.get_result(), self.current)

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_call")  # type: ignore[misc]
    def pytest_before_call(self, item: pytest.Item) -> None:
        if self.current is None:
            return
        self.current.begin()
        case = getattr(item, "instance", None)
        if isinstance(case, unittest.TestCase) and self.current.may_be_wanted():
            _narrow_to_method(case, self.current)

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_call")  # type: ignore[misc]
    def pytest_after_call(self, item: pytest.Item) -> None:
        """Left out if the test has raised. A TestCase only notes its failure or skip."""
        if self.current is not None and not getattr(item, "_excinfo", None):
            self.current.finish()

    def pytest_unconfigure(self) -> None:
        if self.samples:
            self.samples.close()
        if self._write_error:
            print(f"telem: samples were lost: {self._write_error}", file=sys.stderr)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--telem-samples", metavar="FILE", type=os.path.abspath,
                     default=os.environ.get("TELEM_SAMPLES") or None,
                     help="append a sample to FILE, for `telem compare`, for each test that has "
                          "telem_window, telem_budget or benchmark (default: $TELEM_SAMPLES)")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "telem_budget(*rules): hold the test to rules in the "
                                       "language of `telem check`")
    session = _Session(config.option.telem_samples)
    config.pluginmanager.register(session, "telem-session")
    config.pluginmanager.register(session.budgets, "telem-budgets")


@pytest.fixture
def telem_window(request: pytest.FixtureRequest) -> CallWindow:
    """The figures of the test's body so far, or of its `benchmark` loop."""
    measurement: _Measurement = request.config.pluginmanager.get_plugin("telem-session").current
    return measurement.fixture()
