"""What is handed to a ThreadPoolExecutor lies in the spans of whoever handed it over."""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from types import ModuleType
from typing import Any, Callable

from .. import after_import
from . import state
from .state import native, thread

MODULE = "concurrent.futures.thread"


class _Words(ctypes.Structure):
    """A telem_context, or a telem_entry."""

    _fields_ = [("first", ctypes.c_uint64), ("second", ctypes.c_uint64)]


native.telem_context_current.restype = native.telem_context_enter.restype = _Words


def _run_in(context: _Words, is_inside: bool, function: Callable[..., Any], /, *args: Any,
            **kwargs: Any) -> Any:
    place = thread.place
    entry = native.telem_context_enter(context)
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
                function = functools.partial(_run_in, context, thread.place.is_inside, function)
        return original(self, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit


def hook_pools() -> None:
    if MODULE in sys.modules:
        _hook_submit(importlib.import_module(MODULE))  # Another thread may still be importing it.
    else:
        after_import(MODULE, _hook_submit)
