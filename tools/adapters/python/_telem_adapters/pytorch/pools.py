"""What is handed to a ThreadPoolExecutor or a new thread lies in the spans of its giver."""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable

from .. import after_import
from . import state
from .state import native, thread

# The build copies it here.
if TYPE_CHECKING:
    from telem import _threads as threads
else:
    from . import _threads as threads

__all__ = ["hook_pools", "threads"]

MODULE = "concurrent.futures.thread"


class _Words(ctypes.Structure):
    """A telem_context, or a telem_entry."""

    _fields_ = [("first", ctypes.c_uint64), ("second", ctypes.c_uint64)]


native.telem_context_current.restype = native.telem_context_enter.restype = _Words


def _run_in(context: _Words, is_inside: bool, function: Callable[..., Any], /, *args: Any,
            **kwargs: Any) -> Any:
    place = thread.place
    entry = native.telem_context_enter(context)
    place.outer_calls += 1
    try:
        place.is_inside = is_inside
        return function(*args, **kwargs)
    finally:
        place.is_inside = False
        native.telem_context_leave(entry)


def _pickles_its_work(pool: object) -> bool:
    return any(base.__name__ == "InterpreterPoolExecutor" for base in type(pool).__mro__)


def _hook_submit(module: ModuleType) -> None:
    original = module.ThreadPoolExecutor.submit

    @functools.wraps(original)
    def submit(self: object, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not state.is_compiling():
            context = native.telem_context_current()
            if (context.first or context.second) and not _pickles_its_work(self):
                is_inside = thread.place.is_inside or thread.place.works_for_starter()
                function = functools.partial(_run_in, context, is_inside, function)
        return original(self, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit


def _depart(_: object) -> Callable[[], None]:
    starter = thread.place
    started_in = (starter, starter.outer_calls) if starter.is_inside else starter.started_in

    def arrive() -> None:
        thread.place.started_in = started_in
    return arrive


def hook_pools() -> None:
    threads.follow_threads(native, _depart)
    if MODULE in sys.modules:
        _hook_submit(importlib.import_module(MODULE))  # Another thread may still be importing it.
    else:
        after_import(MODULE, _hook_submit)
