"""Spans, as context managers and as decorators."""

from __future__ import annotations

import functools
import inspect
import sys
from types import FrameType
from typing import Any, AsyncGenerator, Callable, Generator, TypeVar, cast

from . import _abi

Function = TypeVar("Function", bound=Callable[..., Any])

_SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _in_contextlib(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_globals.get("__name__") == "contextlib"


def _may_suspend(frame: FrameType) -> bool:
    """Whether the block can be left for other work, and perhaps resumed on another thread."""
    # Behind ExitStack or @contextmanager, the block is that of whoever uses them.
    while frame.f_back and (_in_contextlib(frame) or (
            frame.f_code.co_flags & inspect.CO_GENERATOR and _in_contextlib(frame.f_back))):
        frame = frame.f_back
    return bool(frame.f_code.co_flags & _SUSPENDABLE)


class Span:
    """Made by telem.span() or Timer.span(). Times one block at a time, or any number of calls."""

    def __init__(self, register: Callable[[], _abi.Handle], detached: bool) -> None:
        self._register = register
        self._detached = detached
        self._timer: _abi.Handle | None = None
        self._open: dict[str, _abi.Span] = {}

    def _begin(self, detached: bool) -> _abi.Span:
        if self._timer is None:
            self._timer = self._register()
        flags = _abi.SPAN_DETACHED if detached or self._detached else 0
        return cast(_abi.Span, _abi.producer().telem_span_begin_as(self._timer, flags))

    def __enter__(self) -> None:
        begun = self._begin(_may_suspend(sys._getframe(1)))
        # setdefault() tests and sets in one step, so of two threads only one gets in.
        if self._open.setdefault("block", begun) is not begun:
            _abi.producer().telem_span_cancel(begun)
            raise RuntimeError("this span is open already; call span() once for each `with`")

    def __exit__(self, *exception: object) -> None:
        begun = self._open.pop("block", None)
        if begun is not None:
            _end(begun)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a span cannot be copied or pickled; pass its Timer instead")

    def __call__(self, function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"a span decorates a function, not {function!r}")
        if inspect.iscoroutinefunction(function):
            wrap = _around_coroutine
        elif inspect.isasyncgenfunction(function):
            wrap = _around_async_generator
        elif inspect.isgeneratorfunction(function):
            wrap = _around_generator
        else:
            wrap = _around_call
        return cast(Function, functools.wraps(function)(wrap(self, function)))


def _end(begun: _abi.Span) -> None:
    _abi.producer().telem_span_end(begun)


def _around_call(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*args: Any, **kwargs: Any) -> Any:
        begun = span._begin(detached=False)
        try:
            return function(*args, **kwargs)
        finally:
            _end(begun)
    return timed


def _around_coroutine(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*args: Any, **kwargs: Any) -> Any:
        begun = span._begin(detached=True)
        try:
            return await function(*args, **kwargs)
        finally:
            _end(begun)
    return timed


def _around_generator(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        begun = span._begin(detached=True)
        try:
            return (yield from function(*args, **kwargs))
        finally:
            _end(begun)
    return timed


def _around_async_generator(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        begun = span._begin(detached=True)
        try:
            # What `yield from` does, which asynchronous generators lack.
            step = inner.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as thrown:
                    step = inner.athrow(thrown)
        finally:
            _end(begun)
    return timed
