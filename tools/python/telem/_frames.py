"""
Tells watchers when a frame pauses and resumes, on whatever thread.

From Python 3.12 on, sys.monitoring does that for single code objects. Before, it takes a profile
function, which slows all Python code, and so is set only while a frame is watched.
"""

from __future__ import annotations

import dis
import functools
import inspect
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Dict, Protocol, Tuple

from ._calls import recording


class Watcher(Protocol):
    def resume(self, frame: FrameType) -> None: ...

    def pause(self, value: object) -> None: ...


class _Watched(Dict[int, Tuple[Tuple[CodeType, Watcher], ...]]):
    """By the id of the frame, since a reference could keep a generator from being closed."""

    def notify(self, frame: FrameType, resumes: bool, value: object) -> None:
        for code, watcher in self.get(id(frame), ()):
            if code is not frame.f_code:
                continue  # The frame is gone and never ended its span; this one has its address.
            if resumes:
                watcher.resume(frame)
            else:
                watcher.pause(value)

    def __call__(self, frame: FrameType, event: str, value: object) -> None:
        """Runs once in a new thread, and where a profiler has put back what it found."""
        recording.profile_this_thread(self)
        if event in ("call", "return"):
            self.notify(frame, event == "call", value)


# Called when a watching ends that may have missed a pause or a resumption.
on_miss: Callable[[], None]

_watched = _Watched()
# The open spans are the parent's.
os.register_at_fork(after_in_child=_watched.clear)

if sys.version_info >= (3, 12):
    _events = sys.monitoring.events

    def _on_resume(code: CodeType, offset: int, thrown: object = None) -> None:
        if _watched:
            _watched.notify(sys._getframe(1), True, None)

    def _on_pause(code: CodeType, offset: int, value: object) -> None:
        if _watched:
            _watched.notify(sys._getframe(1), False, value)

    _tool: int | None = None
    _tool_lock = threading.RLock()

    def _claim_tool() -> None:
        global _tool
        # The other ids are meant for debuggers, coverage, profilers and optimizers.
        free = [tool for tool in (4, 3) if sys.monitoring.get_tool(tool) is None]
        if _tool is not None or not free:
            return
        sys.monitoring.use_tool_id(free[0], "telem")
        for event in _events.PY_RESUME, _events.PY_THROW:
            sys.monitoring.register_callback(free[0], event, _on_resume)
        for event in _events.PY_YIELD, _events.PY_RETURN:
            sys.monitoring.register_callback(free[0], event, _on_pause)
        sys.monitoring.set_events(free[0], _events.PY_THROW)  # It cannot be set for one code.
        _tool = free[0]

    def _start(code: CodeType) -> bool:
        if _tool is None:
            with _tool_lock:
                _claim_tool()
        if _tool is None:
            return False
        if not sys.monitoring.get_local_events(_tool, code):
            sys.monitoring.set_local_events(
                _tool, code, _events.PY_RESUME | _events.PY_YIELD | _events.PY_RETURN)
        return True

    def _is_watching() -> bool:
        return True

    def _stop() -> None:
        pass

    def may_yield(frame: FrameType) -> bool:
        """Watching is cheap here, so the code is not searched."""
        return True
else:
    def _start(code: CodeType) -> bool:
        if len(_watched) == 1 or sys.getprofile() is None:
            recording.profile_free_threads(_watched)
        if getattr(threading, "_profile_hook") is None:
            threading.setprofile(_watched)
        return _is_watching()

    def _is_watching() -> bool:
        return isinstance(sys.getprofile(), _Watched)

    def _stop() -> None:
        if not _watched and getattr(threading, "_profile_hook") is _watched:
            threading.setprofile(None)

    def may_yield(frame: FrameType) -> bool:
        """False if the frame is entering a `with` block that holds no `yield`."""
        return _block_may_yield(frame.f_code, frame.f_lasti)

    @functools.lru_cache(maxsize=1024)
    def _block_may_yield(code: CodeType, offset: int) -> bool:
        bytecode: Any = dis.Bytecode(code)
        rest = [instruction for instruction in bytecode if instruction.offset >= offset]
        if rest[0].opname in ("SETUP_WITH", "SETUP_ASYNC_WITH"):
            end = rest[0].argval
        elif rest[0].opname == "BEFORE_WITH":
            handlers = [each for each in bytecode.exception_entries if each.end > offset + 2]
            end = handlers[0].target
        else:
            return True
        # An `await` takes some of the instructions of a `yield`.
        if not code.co_flags & inspect.CO_ASYNC_GENERATOR:
            yields = {"YIELD_VALUE", "YIELD_FROM"}
        else:
            yields = {"ASYNC_GEN_WRAP" if "ASYNC_GEN_WRAP" in dis.opmap else "YIELD_VALUE"}
        return any(each.opname in yields for each in rest if each.offset < end)


def watch(frame: FrameType, watcher: Watcher) -> Callable[[], None] | None:
    """Returns what ends the watching; None if other tools have taken the means."""
    key = id(frame)

    def forget() -> None:
        others = tuple(each for each in _watched.get(key, ()) if each[1] is not watcher)
        if others:
            _watched[key] = others
        else:
            _watched.pop(key, None)
            _stop()

    def unwatch() -> None:
        if key in _watched and not _is_watching() and not sys.is_finalizing():
            on_miss()
        forget()

    _watched[key] = (*_watched.get(key, ()), (frame.f_code, watcher))
    if _start(frame.f_code):
        return unwatch
    forget()
    return None
