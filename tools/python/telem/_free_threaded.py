"""The extension's classes on ctypes, for interpreters that lack the stable ABI."""

from __future__ import annotations

import ctypes
import math
import operator
import sys
import threading
from types import FrameType
from typing import Any, Callable, SupportsFloat, SupportsIndex

from . import _abi, _failures

_library: Any = None
_judge: Callable[[FrameType], tuple[bool, bool]]
_follow: Callable[[Place, FrameType], Callable[[], None]]


def bind(handle: int) -> None:
    global _library
    _library = _abi.declare(ctypes.PyDLL(None, handle=handle), _abi.RECORDING_CALLS)


def set_hooks(judge: Callable[[FrameType], tuple[bool, bool]],
              follow: Callable[[Place, FrameType], Callable[[], None]]) -> None:
    global _judge, _follow
    _judge, _follow = judge, follow


def here() -> Place | None:
    if _library is None:
        return None
    context = _library.telem_context_current()
    return Place(context) if context.span or context.path else None


def unknown_place() -> Place:
    return Place(_abi.Context(0, _abi.PATH_LOST))


def own_methods(subclass: type) -> type:
    return subclass


def _unsigned(given: SupportsIndex, what: str, highest: int) -> int:
    number = operator.index(given)
    if not 0 <= number <= highest:
        raise ValueError(f"{what} must be from 0 to {highest}, not {number}")
    return number


def _real(given: SupportsFloat) -> float:
    """As float(), but text is no number."""
    return math.ldexp(given, 0)


class Place:
    """The inside of a span, which one thread at a time enters and leaves."""

    def __init__(self, context: _abi.Context) -> None:
        self._context = context
        self._entry: _abi.Entry | None = None

    def enter(self) -> None:
        if self._entry is None:
            self._entry = _library.telem_context_enter(self._context)

    def leave(self) -> None:
        entry, self._entry = self._entry, None
        if entry is not None:
            _library.telem_context_leave(entry)

    def copy(self) -> Place:
        return Place(self._context)


class _Handle:
    _id = 0
    _registered = False
    _register: Callable[[], None]


class Counter(_Handle):
    def add(self, amount: SupportsIndex = 1) -> None:
        """Adds a whole number that is not negative."""
        number = _unsigned(amount, "the amount", _abi.UNKNOWN)
        if self._id:
            _library.telem_counter_add(_abi.Handle(self._id), number)


class Gauge(_Handle):
    def set(self, value: SupportsFloat) -> None:
        number = _real(value)
        if self._id:
            _library.telem_gauge_set(_abi.Handle(self._id), number)

    def add(self, amount: SupportsFloat) -> None:
        number = _real(amount)
        if self._id:
            _library.telem_gauge_add(_abi.Handle(self._id), number)


class Timer(_Handle):
    def record(self, duration_ns: SupportsIndex) -> None:
        """Adds one sample."""
        number = _unsigned(duration_ns, "the duration", _abi.UNKNOWN - 1)
        if self._id:
            _library.telem_timer_record(_abi.Handle(self._id), number)

    def span(self, *, detached: bool = False) -> Span:
        """A span on this timer, for `with` or as a decorator."""
        span = Span.__new__(Span)
        span._timer = self
        span._detached = bool(detached)
        span._begun = _abi.Span()
        span._is_open = False
        span._lock = threading.Lock()
        return span


class Span:
    """Made by telem.span() or Timer.span(). Times one block at a time, or any number of calls."""

    __module__ = "telem"
    _timer: Timer
    _detached: bool
    _begun: _abi.Span
    _is_open: bool
    _stop_following: Callable[[], None] | None = None
    _lock: threading.Lock  # the library takes one call at a time on a span

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise TypeError("spans come from telem.span() and Timer.span()")

    def _begin(self, flags: int) -> None:
        timer = self._timer
        if not timer._registered:
            timer._register()
        with self._lock:
            if self._is_open:
                raise RuntimeError("this span is open already; call span() once for each `with`")
            self._is_open = True
            if timer._id:
                self._begun = _library.telem_span_begin_as(_abi.Handle(timer._id), flags)
                _library.telem_span_locate(self._begun)

    def _begin_aside(self, earlier_ns: int) -> Place | None:
        self._begin(_abi.SPAN_DETACHED if self._detached else _abi.SPAN_ASYNC)
        if not self._begun.id:
            return None
        self._begun.start_ns -= earlier_ns
        return None if self._detached else Place(_library.telem_span_context(self._begun))

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        if self._detached:
            self._begin(_abi.SPAN_DETACHED)
        elif not _judge(frame)[0]:
            self._begin(0)
        elif place := self._begin_aside(0):
            self._stop_following = _follow(place, frame)

    def __exit__(self, *exception: object) -> None:
        try:
            if exception[1:]:
                _failures.leaves_span(exception[1])
        finally:
            self._end()

    def _end(self) -> None:
        with self._lock:
            if self._begun.id:
                _library.telem_span_end(self._begun)
            self._begun.id = 0
            self._is_open = False
            stop, self._stop_following = self._stop_following, None
        if stop:
            stop()

    def _can_await(self, result: object) -> bool:
        return hasattr(type(result), "__await__")

    def _cancel(self) -> int:
        with self._lock:
            if not self._begun.id:
                return 0
            elapsed_ns: int = _library.telem_span_elapsed_ns(self._begun)
            _library.telem_span_cancel(self._begun)
        return 0 if elapsed_ns == _abi.UNKNOWN else elapsed_ns
