"""
Keeps an event loop's thread in the spans of the task or callback that it runs.

Adapters read the thread's path without the interpreter's lock, so a context variable is not enough:
the thread must enter a task's places before each of its steps, and leave them after it. asyncio
and uvloop both schedule a step by looking up `loop.call_soon`, so that is replaced, on each loop
that comes to need it. The context variable serves what has no task of its own, such as a future's
callback, and a task that began before its loop was followed.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
from contextvars import Context, ContextVar
from types import FrameType, MethodType
from typing import Any, Callable, Optional

from . import _frames, _loans
from ._calls import recording
from ._pools import run_in

Place = recording.Place
Function = Callable[..., Any]
Locator = Callable[[], Optional[Place]]

_CONNECTING = ("create_connection", "create_unix_connection", "create_server", "create_unix_server",
               "create_datagram_endpoint", "connect_accepted_socket", "connect_read_pipe",
               "connect_write_pipe", "subprocess_exec", "subprocess_shell")

_innermost: ContextVar[Optional[Place]] = ContextVar("telem.span", default=None)
os.register_at_fork(after_in_child=lambda: _innermost.set(None))


class TaskPlaces:
    """Where a task is: in the place in which it was started, and then in its own open spans."""

    __slots__ = ("inherited", "own", "innermost", "is_running")

    def __init__(self, inherited: Place | None) -> None:
        self.own: list[Place] = []
        self.is_running = False
        self.inherit(inherited)

    def inherit(self, place: Place | None) -> None:
        self.inherited = place and place.copy()
        self.innermost = self.own[-1] if self.own else place

    def add(self, place: Place) -> None:
        self.own.append(place)
        self.innermost = place
        if self.is_running:
            place.enter()
            _innermost.set(place)

    def remove(self, place: Place) -> None:
        place.leave()
        self.own.remove(place)
        self.innermost = self.own[-1] if self.own else self.inherited
        # A task that is closed by the collector runs in some other task's context.
        if self.is_running:
            _innermost.set(self.innermost)

    def leave(self) -> None:
        self.is_running = False
        for place in self.own[::-1]:
            place.leave()
        if self.inherited:
            self.inherited.leave()


def _run_step(task: Any, step: Function, *args: Any) -> None:
    places: TaskPlaces = task._telem_places
    places.is_running = True
    if places.inherited:
        places.inherited.enter()
    for place in places.own:
        place.enter()
    # Tasks can share a context.
    if _innermost.get() is not places.innermost:
        _innermost.set(places.innermost)
    try:
        step(*args)
    finally:
        places.leave()


class _Callback:
    """Runs a callback in its place. To the loop's messages it looks like the callback itself."""

    __slots__ = ("__wrapped__", "_place")

    def __init__(self, callback: Function, place: Place) -> None:
        self.__wrapped__ = callback
        self._place = place

    def __call__(self, *args: Any) -> Any:
        return run_in(self._place, self.__wrapped__, *args)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class _UnwrappedStep:
    """Finds the end of a step that was scheduled before its loop was followed, or runs eagerly."""

    def __init__(self, task: Any, places: TaskPlaces, frame: FrameType) -> None:
        self._places: TaskPlaces | None = places
        places.is_running = True
        # For a step that ends unseen, as by an exception.
        task.get_loop().call_soon(self.pause, None, context=Context())
        self._stop = _frames.watch(getattr(task.get_coro(), "cr_frame", None) or frame, self)
        if self._stop is None:
            # Other tasks will run before the thread has left this one's places.
            unknown = recording.unknown_place()
            unknown.enter()
            self._stop = unknown.leave
            places.is_running = False

    def resume(self, frame: FrameType) -> None:
        pass

    def pause(self, value: object) -> None:
        places, self._places = self._places, None
        if places and self._stop:
            places.leave()
            self._stop()


def _places_of(task: Any, inherited: Place | None) -> TaskPlaces:
    places: TaskPlaces | None = getattr(task, "_telem_places", None)
    if places is None:
        places = task._telem_places = TaskPlaces(inherited)
    return places


def _carried(callback: Function, context: Context | None, locate: Locator) -> Function:
    if type(callback) is _Callback or not callable(callback):
        return callback
    if context is None:
        place = locate()
    else:
        place = context.get(_innermost)
        place = place and place.copy()
    if place is None:
        return callback
    return _Callback(callback, place)


def _carrying(schedule: Function, locate: Locator = _loans.place_to_keep) -> Function:
    """`schedule`, whose second argument is a callback."""
    @functools.wraps(schedule)
    def schedule_in_place(*args: Any, **kwargs: Any) -> Any:
        if len(args) > 1:
            callback = _carried(args[1], kwargs.get("context"), locate)
            args = (args[0], callback, *args[2:])
        return schedule(*args, **kwargs)
    return schedule_in_place


def _place_of_start(task: Any, context: Context) -> Place | None:
    coroutine = task.get_coro()
    is_new = (inspect.iscoroutine(coroutine)
              and inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED)
    # A first step is scheduled by whoever makes the task, and a later one by whoever wakes it.
    return _loans.place_to_keep() if is_new else context.get(_innermost)


def _carrying_steps(call_soon: Function) -> Function:
    tasks = sys.modules["asyncio.tasks"]
    task_classes = (tasks.Task, tasks._PyTask)

    @functools.wraps(call_soon)
    def call_soon_in_place(callback: Function, *args: Any, context: Context | None = None) -> Any:
        task = getattr(callback, "__self__", None)
        if context is None or not isinstance(task, task_classes):
            callback = _carried(callback, context, _loans.place_to_keep)
            return call_soon(callback, *args, context=context)
        if not hasattr(task, "_telem_places"):
            _places_of(task, _place_of_start(task, context))
        # Bound to the task as its step is, since that is how the loop names a slow one.
        return call_soon(MethodType(_run_step, task), callback, *args, context=context)
    return call_soon_in_place


# The methods of a loop that take a callback, and what each is wrapped in once the loop is followed.
_SCHEDULING: dict[str, Callable[[Function], Function]] = {
    "call_soon": _carrying_steps, "call_later": _carrying, "call_at": _carrying,
    "add_reader": _carrying, "add_writer": _carrying}
# For each result of _following(), what it wraps.
_unwatched: dict[object, Function] = {}


def _plain_method(loop: Any, name: str) -> Function:
    """It skips _following(), which has nothing more to do for a followed loop."""
    method: Function = getattr(loop, name)
    plain = _unwatched.get(getattr(method, "__func__", None))
    if plain:
        method = MethodType(plain, loop)
    return method


def _follow_loop(loop: Any) -> bool:
    """False for a kind of loop whose methods cannot be replaced."""
    attributes = getattr(loop, "__dict__", None)
    if attributes is None:
        return False
    if "_telem_followed" not in attributes:
        loop._telem_followed = True
        for name, wrap in _SCHEDULING.items():
            setattr(loop, name, wrap(_plain_method(loop, name)))
        for name in _CONNECTING:
            if hasattr(loop, name):
                setattr(loop, name, _loans.lending_to_protocols(getattr(loop, name)))
    return True


def _comes_to_be_followed(loop: Any) -> bool:
    if hasattr(loop, "_telem_followed") or _loans.place_to_keep() is None:
        return False
    return _follow_loop(loop)


def _following(name: str, schedule: Function) -> Function:
    """`schedule`, a method of a loop's class. A call inside a span has the loop followed."""
    @functools.wraps(schedule)
    def schedule_or_follow(loop: Any, *args: Any, **kwargs: Any) -> Any:
        if recording.here() and _comes_to_be_followed(loop):
            return _SCHEDULING[name](MethodType(schedule, loop))(*args, **kwargs)
        return schedule(loop, *args, **kwargs)

    _unwatched[schedule_or_follow] = schedule
    return schedule_or_follow


def _inheriting(create_task: Function) -> Function:
    @functools.wraps(create_task)
    def create_task_in_place(loop: Any, *args: Any, **kwargs: Any) -> Any:
        place = _loans.place_to_keep()
        if (place is None and _innermost.get() is None) or not _follow_loop(loop):
            task = create_task(loop, *args, **kwargs)
        else:
            token = _innermost.set(place)
            try:
                task = create_task(loop, *args, **kwargs)
            finally:
                _innermost.reset(token)
        if kwargs.get("context") is not None:
            _places_of(task, None).inherit(place)
        return task
    return create_task_in_place


def let_tasks_inherit(loop_class: Any) -> None:
    loop_class.create_task = _inheriting(loop_class.create_task)
    loop_class.call_soon_threadsafe = _carrying(loop_class.call_soon_threadsafe, recording.here)
    for name in "call_soon", "call_later", "call_at":
        setattr(loop_class, name, _following(name, getattr(loop_class, name)))


def places_of_running_task(frame: FrameType) -> TaskPlaces | None:
    """None unless asyncio runs `frame` in a task that can be followed."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    task = asyncio and loop and asyncio.current_task(loop)
    if task is None:
        return None
    places: TaskPlaces | None = getattr(task, "_telem_places", None)
    if places is not None and places.is_running:
        return places
    if not _follow_loop(loop):
        return None
    places = _places_of(task, _innermost.get())
    _UnwrappedStep(task, places, frame)
    return places
