"""Which block a span belongs to, and keeping threads inside it whenever that block runs."""

from __future__ import annotations

import contextlib
import functools
import threading
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FrameType
from typing import Callable

from . import _frames, _imports, _loans, _pools, _tasks, _trio
from ._calls import recording

Span = recording.Span
Place = recording.Place

_YIELDING = CO_GENERATOR | CO_ASYNC_GENERATOR
_SUSPENDABLE = _YIELDING | CO_COROUTINE
_ENTERING = ("__enter__", "__aenter__")
_CONTEXTLIB = vars(contextlib)


def _owner(frame: FrameType) -> FrameType:
    """Behind ExitStack, @contextmanager or an __enter__, the block is that of whoever uses them."""
    while caller := frame.f_back:
        code = frame.f_code
        is_manager = code.co_flags & _YIELDING and caller.f_globals is _CONTEXTLIB
        if not (is_manager or code.co_name in _ENTERING or frame.f_globals is _CONTEXTLIB):
            break
        frame = caller
    return frame


def _judge(frame: FrameType) -> tuple[bool, bool]:
    """
    Whether the block can be left for other work, and perhaps resumed on another thread; and
    whether that holds for the frame's code whoever calls it.
    """
    owner = _owner(frame)
    always = owner is frame and not frame.f_code.co_flags & _YIELDING
    return bool(owner.f_code.co_flags & _SUSPENDABLE), always


class _Follower:
    """For a block that can pause while its task goes on, or has none, and so needs watching."""

    __slots__ = ("_place", "_task", "_is_inside", "_unwatch")

    def __init__(self, place: Place, frame: FrameType) -> None:
        flags = frame.f_code.co_flags
        self._place = place
        self._is_inside = False
        self._unwatch: Callable[[], None] | None = None
        self.resume(frame)
        awaits_alone = self._task is None and not flags & CO_GENERATOR
        if awaits_alone or _frames.may_yield(frame):
            self._watch(frame)

    def _watch(self, frame: FrameType) -> None:
        self._unwatch = _frames.watch(frame, self)
        if self._unwatch is None:
            # There is no telling the block's work from its caller's.
            self._leave()
            self._place = recording.unknown_place()
            self.resume(frame)

    def resume(self, frame: FrameType) -> None:
        if self._is_inside:
            return
        self._is_inside = True
        awaits = not frame.f_code.co_flags & CO_GENERATOR
        self._task = _tasks.places_of_running_task(frame) if awaits else None
        if self._task:
            self._task.add(self._place)
        else:
            self._place.enter()

    def pause(self, value: object) -> None:
        if self._task is None or type(value).__name__ == "async_generator_wrapped_value":
            self._leave()

    def _leave(self) -> None:
        if self._task:
            self._task.remove(self._place)
        else:
            self._place.leave()
        self._task = None
        self._is_inside = False

    def stop(self) -> None:
        if self._unwatch:
            self._unwatch()
        self._leave()


def follow(place: Place, frame: FrameType) -> Callable[[], None]:
    """Keeps whichever thread runs the block of `frame` in `place`. Returns what ends that."""
    code = frame.f_code
    if not code.co_flags & CO_COROUTINE or code.co_name == "__aenter__":
        frame = _owner(frame)
        code = frame.f_code
    # The usual case: a task takes its places along over an `await`, the only pause of a coroutine.
    task = code.co_flags & CO_COROUTINE and _tasks.places_of_running_task(frame)
    if not task:
        return _Follower(place, frame).stop
    task.add(place)
    return functools.partial(task.remove, place)


_never_prepared = threading.Lock()


def prepare_handing_over() -> None:
    """Lets threads, pools and loops carry spans. A program that has no timer is spared that."""
    if not _never_prepared.acquire(blocking=False):
        return
    _loans.follow_threads()
    _imports.when_imported("concurrent.futures.thread", _pools.follow_pools)
    _imports.when_imported("concurrent.futures", _pools.follow_futures)
    _imports.when_imported("multiprocessing.pool", _pools.follow_multiprocessing)
    _imports.when_imported("anyio.to_thread", _pools.follow_to_thread)
    _imports.when_imported("trio", _trio.follow_trio)
    _imports.when_imported("asyncio", lambda module: _tasks.let_tasks_inherit(module.BaseEventLoop))
    _imports.when_imported("uvloop", lambda module: _tasks.let_tasks_inherit(module.Loop))


def _refuse_copy(span: Span) -> None:
    raise TypeError("a span cannot be copied or pickled; pass its Timer instead")


recording.set_hooks(_judge, follow)
setattr(Span, "__reduce__", _refuse_copy)
