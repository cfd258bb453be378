"""The producer's side: the segment, counters, gauges and timers."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
from typing import Any, Literal, Mapping, SupportsFloat, SupportsIndex

from . import _abi, _arguments
from ._errors import Error
from ._spans import Span

_kinds_by_name: dict[str, str] = {}


def init(name: str | None = None, *, directory: _arguments.PathLike | None = None,
         job: str | None = None, keep: Literal["changed", "always", "never"] = "changed") -> None:
    """Makes the segment now, under `name`. Optional. Raises Error if it cannot be made."""
    options = _abi.Options(size=ctypes.sizeof(_abi.Options),
                           directory=_arguments.path("the directory", directory),
                           job=_arguments.optional("the job", job),
                           keep=_arguments.choice("keep", keep, _abi.KEEPS))
    code = -_abi.producer().telem_init(_arguments.optional("the name", name), options)
    if code == errno.EALREADY:
        raise Error(code, "the segment exists already, with another directory or job; "
                          "call telem.init() before making any metric")
    if code:
        raise Error(code, f"cannot make the segment: {os.strerror(code)}; "
                          "name a writable directory of your own in TELEM_DIR")


def status() -> int:
    """0, or the errno of why nothing is exported. Makes the segment if nothing has yet."""
    return -int(_abi.producer().telem_status())


def now_ns() -> int:
    """The time line of all records: CLOCK_MONOTONIC."""
    return int(_abi.producer().telem_now_ns())


class _Metric:
    def __init__(self, kind: str, name: str, labels: Mapping[str, str] | None,
                 **options: Any) -> None:
        encoded = _arguments.name("a metric's name", name)
        pairs = [_abi.Label(*pair) for pair in _arguments.labels(labels)]
        c_options = _abi.MetricOptions(
            size=ctypes.sizeof(_abi.MetricOptions),
            unit=_arguments.optional("the unit", options.get("unit")),
            help=_arguments.optional("the help", options.get("help")),
            labels=(_abi.Label * len(pairs))(*pairs), label_count=len(pairs),
            higher_is_better=bool(options.get("higher_is_better")),
            saturating=bool(options.get("saturating")),
            combine=_arguments.choice("combine", options.get("combine", "sum"), _abi.COMBINES))
        first_kind = _kinds_by_name.setdefault(name, kind)
        if first_kind != kind:
            raise ValueError(f"{name!r} is a {first_kind} already; give the {kind} another name")
        self._library = _abi.producer()
        register = getattr(self._library, f"telem_{kind}_register")
        self._handle: _abi.Handle = register(encoded, c_options)
        self._name = name
        self._options = {"labels": dict(labels or {}), **options}

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle means nothing in a process that did not register it.
        return functools.partial(type(self), **self._options), (self._name,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r}, labels={self._options['labels']!r})"


class Counter(_Metric):
    """A sum of whole numbers. The same name and labels give the same counter."""

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 unit: str | None = None, help: str | None = None,
                 higher_is_better: bool = False, saturating: bool = False) -> None:
        super().__init__("counter", name, labels, unit=unit, help=help,
                         higher_is_better=higher_is_better, saturating=saturating)

    def add(self, amount: SupportsIndex = 1) -> None:
        self._library.telem_counter_add(self._handle, _arguments.unsigned("the amount", amount))


class Gauge(_Metric):
    """One value for all threads. `combine` says how those of several processes become one."""

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 unit: str | None = None, help: str | None = None, higher_is_better: bool = False,
                 combine: Literal["sum", "max", "min"] = "sum") -> None:
        super().__init__("gauge", name, labels, unit=unit, help=help,
                         higher_is_better=higher_is_better, combine=combine)

    def set(self, value: SupportsFloat) -> None:
        self._library.telem_gauge_set(self._handle, _arguments.real("the value", value))

    def add(self, amount: SupportsFloat) -> None:
        self._library.telem_gauge_add(self._handle, _arguments.real("the amount", amount))


class Timer(_Metric):
    """A count, total and histogram of durations."""

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 help: str | None = None, higher_is_better: bool = False) -> None:
        super().__init__("timer", name, labels, help=help, higher_is_better=higher_is_better)

    def record(self, duration_ns: SupportsIndex) -> None:
        self._library.telem_timer_record(
            self._handle, _arguments.unsigned("the duration", duration_ns, _abi.UNKNOWN - 1))

    def span(self, *, detached: bool = False) -> Span:
        """A span on this timer, for `with` or as a decorator."""
        return Span(lambda: self._handle, detached)


def span(name: str, labels: Mapping[str, str] | None = None, *, detached: bool = False) -> Span:
    """A span on the timer `name`, for `with` or as a decorator."""
    if callable(name):
        raise TypeError('span() takes a name: write @telem.span("name")')
    _arguments.name("a span's name", name)
    _arguments.labels(labels)
    # Registered at the first begin, so that decorating at import leaves init() free to come later.
    return Span(lambda: Timer(name, labels)._handle, detached)
