"""The producer's side: the segment, counters, gauges and timers."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
import time
from typing import Any, ClassVar, Literal, Mapping

from . import _abi, _arguments, _frames
from ._calls import recording
from ._errors import Error
from ._spans import Span, prepare_handing_over

_MOST_PLAIN_TIMERS = 4096

_kinds_by_name: dict[str, str] = {}
# Those of span(name). A dict is several times as fast as lru_cache.
_plain_timers: dict[str, Timer] = {}


@functools.cache
def _producer() -> ctypes.CDLL | None:
    library = _abi.producer()
    if library:
        recording.bind(library._handle)
    return library


def _set_rank(rank: int | None, world_size: int | None) -> None:
    if rank is None:
        raise ValueError("a world_size needs a rank")
    number = _arguments.unsigned("the rank", rank)
    size = 0 if world_size is None else _arguments.unsigned("the world's size", world_size)
    if max(number, size) >= 2 ** 32 or (world_size is not None and number >= size):
        raise ValueError("the rank must be below the world's size, and both below 2**32")
    library = _producer()
    if library:
        library.telem_set_rank(number, size)


def init(name: str | None = None, *, directory: _arguments.PathLike | None = None,
         job: str | None = None, keep: Literal["changed", "always", "never"] = "changed",
         rank: int | None = None, world_size: int | None = None) -> None:
    """Makes the segment now, under `name`. Optional. Raises Error if it cannot be made.

    `rank` and `world_size` override the launcher's, at any time; TELEM_RANK overrides them.
    """
    if rank is not None or world_size is not None:
        _set_rank(rank, world_size)
    options = _abi.Options(size=ctypes.sizeof(_abi.Options),
                           directory=_arguments.path("the directory", directory),
                           job=_arguments.optional("the job", job),
                           keep=_arguments.choice("keep", keep, _abi.KEEPS))
    encoded, library = _arguments.optional("the name", name), _producer()
    code = -library.telem_init(encoded, options) if library else 0
    if code == errno.EALREADY:
        raise Error(code, "the segment exists already, with another directory or job; "
                          "call telem.init() before making any metric")
    if code:
        raise Error(code, f"cannot make the segment: {os.strerror(code)}; "
                          "name a writable directory of your own in TELEM_DIR")


def status() -> int:
    """0, or the errno of why nothing is exported. Makes the segment if nothing has yet."""
    library = _producer()
    return -int(library.telem_status()) if library else errno.ECANCELED


def now_ns() -> int:
    """The time line of all records: CLOCK_MONOTONIC."""
    return time.monotonic_ns()


class _Metric:
    _kind: ClassVar[str]
    _id: int

    def __init__(self, name: str, labels: Mapping[str, str] | None, **options: Any) -> None:
        self._describe(name, labels, options)
        self._register()

    def _describe(self, name: str, labels: Mapping[str, str] | None,
                  options: dict[str, Any]) -> None:
        self._encoded_name = _arguments.name("a metric's name", name)
        pairs = [_abi.Label(*pair) for pair in _arguments.labels(labels)]
        self._c_options = _abi.MetricOptions(
            size=ctypes.sizeof(_abi.MetricOptions),
            unit=_arguments.optional("the unit", options.get("unit")),
            help=_arguments.optional("the help", options.get("help")),
            labels=(_abi.Label * len(pairs))(*pairs), label_count=len(pairs),
            higher_is_better=bool(options.get("higher_is_better")),
            saturating=bool(options.get("saturating")), by_span=bool(options.get("by_span")),
            combine=_arguments.choice("combine", options.get("combine", "sum"), _abi.COMBINES))
        self._name = name
        self._options = {"labels": dict(labels or {}), **options}

    def _register(self) -> None:
        first_kind = _kinds_by_name.setdefault(self._name, self._kind)
        if first_kind != self._kind:
            raise ValueError(f"{self._name!r} is a {first_kind} already; "
                             f"give the {self._kind} another name")
        library = _producer()
        if library:
            register = getattr(library, f"telem_{self._kind}_register")
            self._id = register(self._encoded_name, self._c_options).id
        if self._kind == "timer" and self._id:
            prepare_handing_over()
        self._registered = True

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle means nothing in a process that did not register it.
        return functools.partial(type(self), **self._options), (self._name,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r}, labels={self._options['labels']!r})"


@recording.own_methods
class Counter(recording.Counter, _Metric):
    """
    A sum of whole numbers. The same name and labels give the same counter. With `by_span` it is
    also summed for each path of open spans.
    """

    _kind = "counter"

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 unit: str | None = None, help: str | None = None, higher_is_better: bool = False,
                 saturating: bool = False, by_span: bool = False) -> None:
        super().__init__(name, labels, unit=unit, help=help, higher_is_better=higher_is_better,
                         saturating=saturating, by_span=by_span)


@recording.own_methods
class Gauge(recording.Gauge, _Metric):
    """One value for all threads. `combine` says how those of several processes become one."""

    _kind = "gauge"

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 unit: str | None = None, help: str | None = None, higher_is_better: bool = False,
                 combine: Literal["sum", "max", "min"] = "sum") -> None:
        super().__init__(name, labels, unit=unit, help=help, higher_is_better=higher_is_better,
                         combine=combine)


@recording.own_methods
class Timer(recording.Timer, _Metric):
    """A count, total and histogram of durations."""

    _kind = "timer"

    def __init__(self, name: str, labels: Mapping[str, str] | None = None, *,
                 help: str | None = None, higher_is_better: bool = False) -> None:
        super().__init__(name, labels, help=help, higher_is_better=higher_is_better)


def _unregistered_timer(name: str, labels: Mapping[str, str] | None = None) -> Timer:
    """Its first span registers it, so that decorating at import leaves init() free to follow."""
    if callable(name):
        raise TypeError('span() takes a name: write @telem.span("name")')
    timer = Timer.__new__(Timer)
    timer._describe(name, labels, {})
    return timer


def _new_timer(name: str, labels: Mapping[str, str] | None) -> Timer:
    timer = _unregistered_timer(name, labels)
    if labels is None:
        if len(_plain_timers) >= _MOST_PLAIN_TIMERS:
            _plain_timers.clear()
        _plain_timers[name] = timer
    return timer


def span(name: str, labels: Mapping[str, str] | None = None, *, detached: bool = False) -> Span:
    """A span on the timer `name`, for `with` or as a decorator.

    A `detached` one encloses nothing, and may end on any thread.
    """
    timer = _plain_timers.get(name) if labels is None else None
    if timer is None:
        timer = _new_timer(name, labels)
    return timer.span(detached=True) if detached else timer.span()


def _count_missed_pause() -> None:
    Counter("adapter_errors", {"adapter": "python", "cause": "missed_yield"}).add()


_frames.on_miss = _count_missed_pause
