"""A span as a decorator: it times the function's work, also what is done after the call returns."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import sys
import types
from typing import (Any, AsyncContextManager, AsyncGenerator, AsyncIterator, Callable,
                    ContextManager, Coroutine, Generator, Iterator, NamedTuple)

from ._calls import recording
from ._failures import leaves_span
from ._pools import run_in
from ._spans import Span, follow

Place = recording.Place
Timer = recording.Timer
Function = Callable[..., Any]

_MANAGERS = (contextlib._GeneratorContextManager, contextlib._AsyncGeneratorContextManager)


class _Timing(NamedTuple):
    """The wrappers hold this and not a span, so that they can be pickled by value."""

    timer: Timer
    detached: bool
    earlier_ns: int = 0  # what the call took that made the work

    def begin(self) -> tuple[Span, Place | None]:
        span = self.timer.span(detached=self.detached)
        return span, span._begin_aside(self.earlier_ns)


class _Inside:
    """Keeps the `with` block of a coroutine in a place, which may be None."""

    __slots__ = ("_place", "_stop")

    def __init__(self, place: Place | None) -> None:
        self._place = place

    def __enter__(self) -> None:
        self._stop = self._place and follow(self._place, sys._getframe(1))

    def __exit__(self, *exception: object) -> None:
        if self._stop:
            try:
                leaves_span(exception[1])
            finally:
                self._stop()


def _decorate(span: Span, function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(span(function.__func__))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"a span decorates a function, not {function!r}")
    wrap = _wrapper_for(function) or _around_call
    return functools.wraps(function)(wrap(_Timing(span._timer, span._detached), function))


def _wrapper_for(function: Function) -> Callable[[_Timing, Function], Function] | None:
    """For a function whose work is done after the call has returned."""
    if inspect.iscoroutinefunction(function):
        return _around_coroutine
    if inspect.isasyncgenfunction(function):
        return _around_async_generator
    if not inspect.isgeneratorfunction(function):
        return None
    flags = function.__code__.co_flags if hasattr(function, "__code__") else 0
    return _around_old_coroutine if flags & inspect.CO_ITERABLE_COROUTINE else _around_generator


def _around_call(timing: _Timing, function: Function) -> Function:
    timer, detached = timing.timer, timing.detached
    is_wrapper = _is_wrapper(function)
    # Then the result is not the function's own, but stands for its work.
    suspends = _wrapper_for(inspect.unwrap(function)) is not None
    yields = suspends and not inspect.iscoroutinefunction(inspect.unwrap(function))

    def timed(*args: Any, **kwargs: Any) -> Any:
        span = timer.span(detached=True) if detached else timer.span()
        with span:
            result = function(*args, **kwargs)
            if not may_be_work(span, result, is_wrapper):
                return result
            if not _is_work_to_come(result, suspends, yields):
                return result
            later = _Timing(timer, detached, span._cancel())
            return _timed_later(later, result, functools.partial(function, *args, **kwargs))
    return timed


def may_be_work(span: Span, result: Any, is_wrapper: bool) -> bool:
    """A quick test, which torch.compile traces as False."""
    return is_wrapper or span._can_await(result)


def _is_wrapper(function: Function) -> bool:
    """Whether another decorator made it, with functools.wraps or without."""
    return hasattr(function, "__wrapped__") or bool(
        inspect.isfunction(function) and function.__closure__
        and function.__code__.co_flags & inspect.CO_VARARGS)


def _is_only_for_awaiting(result: Any) -> bool:
    """A client or a pool may be awaitable too, and has methods that a stand-in would lack."""
    if isinstance(result, Coroutine):
        return True
    return all(name.startswith("_") for name in dir(result))


def _is_work_to_come(result: Any, suspends: bool, yields: bool) -> bool:
    """Only where a stand-in for the result can do all that the program may ask of it."""
    kind = type(result)
    if inspect.iscoroutine(result) or kind in _MANAGERS or hasattr(kind, "add_done_callback"):
        return True
    is_manager = hasattr(kind, "__enter__") or hasattr(kind, "__aenter__")
    if hasattr(kind, "__await__"):
        if hasattr(kind, "__enter__") or hasattr(kind, "__aiter__"):
            return False
        return (suspends and not is_manager) or _is_only_for_awaiting(result)
    if is_manager:
        # What can be closed, as a file can, is also used without `with`.
        return yields and not hasattr(kind, "close")
    if inspect.isgenerator(result):
        return yields and inspect.getgeneratorstate(result) == inspect.GEN_CREATED
    return yields and inspect.isasyncgen(result)


def _timed_later(timing: _Timing, result: Any, again: Callable[[], Any]) -> Any:
    """A stand-in for `result` that times the work which it stands for."""
    if hasattr(result, "add_done_callback"):
        span, _ = timing.begin()
        # An asyncio future would call back only in the loop's next round, which may never come.
        if hasattr(result, "done") and result.done():
            span.__exit__()
        else:
            result.add_done_callback(span.__exit__)
        return result
    if inspect.isawaitable(result):
        return _stand_in_for_awaitable(timing, result)
    if inspect.isgenerator(result):
        return _around_generator(timing, lambda: result)()
    if inspect.isasyncgen(result):
        return _around_async_generator(timing, lambda: result)()
    # A manager that is used as a decorator is made afresh for each call.
    managers = itertools.chain([result], iter(again, None))
    if hasattr(result, "__enter__"):
        return _block(timing, managers)
    return _async_block(timing, managers)


class _Closing:
    """Closes a coroutine along with a stand-in that never started, or Python would warn of it."""

    def __init__(self, awaitable: Any) -> None:
        self._awaitable = awaitable

    def __call__(self) -> Any:
        awaitable, self._awaitable = self._awaitable, None
        return awaitable

    def __del__(self) -> None:
        if inspect.iscoroutine(self._awaitable) and (
                inspect.getcoroutinestate(self._awaitable) == inspect.CORO_CREATED):
            self._awaitable.close()


def _stand_in_for_awaitable(timing: _Timing, result: Any) -> Any:
    if hasattr(result, "__aenter__"):
        return _AwaitedOrEntered(timing, result)
    if not inspect.iscoroutine(result):
        return _around_coroutine(timing, lambda: result)()
    stand_in = _around_coroutine(timing, _Closing(result))()
    stand_in.__name__, stand_in.__qualname__ = result.__name__, result.__qualname__
    return stand_in


class _AwaitedOrEntered(Coroutine[Any, Any, Any]):
    """For a result that takes `await` or `async with`, as an HTTP client's request does."""

    def __init__(self, timing: _Timing, result: Any) -> None:
        self._timing = timing
        self._result = result

    @functools.cached_property
    def _awaited(self) -> Any:
        result = self._result
        return _around_coroutine(self._timing, lambda: result)()

    def __await__(self) -> Any:
        return self._awaited.__await__()

    def send(self, value: Any) -> Any:
        return self._awaited.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._awaited.throw(*exception)

    def close(self) -> None:
        self._awaited.close()
        if isinstance(self._result, Coroutine):
            self._result.close()

    def __aenter__(self) -> Any:
        return _around_coroutine(self._timing, self._result.__aenter__)()

    def __aexit__(self, *exception: Any) -> Any:
        return self._result.__aexit__(*exception)


@contextlib.contextmanager
def _block(timing: _Timing, managers: Iterator[ContextManager[Any]]) -> Iterator[Any]:
    with timing.timer.span(detached=timing.detached), next(managers) as value:
        yield value


@contextlib.asynccontextmanager
async def _async_block(timing: _Timing,
                       managers: Iterator[AsyncContextManager[Any]]) -> AsyncIterator[Any]:
    with timing.timer.span(detached=timing.detached):
        async with next(managers) as value:
            yield value


def _around_coroutine(timing: _Timing, function: Function) -> Function:
    async def timed(*args: Any, **kwargs: Any) -> Any:
        span, place = timing.begin()
        stop = place and follow(place, sys._getframe())
        try:
            return await function(*args, **kwargs)
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            span.__exit__()
            if stop:
                stop()
    return timed


def _around_old_coroutine(timing: _Timing, function: Function) -> Function:
    @types.coroutine
    def timed(*args: Any, **kwargs: Any) -> Any:
        return (yield from _around_coroutine(timing, function)(*args, **kwargs))
    return timed


def _step_in(place: Place | None, step: Function, *argument: Any) -> Any:
    return run_in(place, step, *argument) if place else step(*argument)


def _around_generator(timing: _Timing, function: Function) -> Function:
    def timed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        span, place = timing.begin()
        try:
            # What `yield from` does, but with each step inside the span.
            step, argument = inner.send, None
            while True:
                try:
                    # In a list, so that no name holds the item while the generator is paused.
                    items = [_step_in(place, step, argument)]
                except StopIteration as stop:
                    return stop.value
                except BaseException as exception:
                    _step_in(place, leaves_span, exception)
                    raise
                try:
                    step, argument = inner.send, (yield items.pop())
                except GeneratorExit:
                    _step_in(place, inner.close)
                    raise
                except BaseException as thrown:
                    step, argument = inner.throw, thrown
        finally:
            span.__exit__()
    return timed


def _around_async_generator(timing: _Timing, function: Function) -> Function:
    async def timed(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        span, place = timing.begin()
        try:
            # What `yield from` does, which asynchronous generators lack.
            step = inner.asend(None)
            while True:
                try:
                    with _Inside(place):
                        item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    with _Inside(place):
                        await inner.aclose()
                    raise
                except BaseException as thrown:
                    step = inner.athrow(thrown)
        finally:
            span.__exit__()
    return timed


setattr(Span, "__call__", _decorate)
