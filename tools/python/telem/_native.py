"""Calls into the reader library, and ownership of what they return."""

from __future__ import annotations

import ctypes
import weakref
from typing import Any, Callable

from . import _abi
from ._errors import Error


def call(function: Callable[..., int | None], *arguments: object) -> int:
    """Calls a function whose last parameter is a telem_error, and raises what it reports."""
    error = _abi.Error()
    result = function(*arguments, error)
    if result is None or result < 0:
        raise Error(-error.code, error.message.decode("utf-8", "backslashreplace"))
    return result


class Owned:
    """A C object that is released with its last reference, so never while a call uses it."""

    def __init__(self, address: int, release: Callable[[int], Any]) -> None:
        self._as_parameter_ = ctypes.c_void_p(address)
        self.release = weakref.finalize(self, release, address)
        # Exit handlers and daemon threads may still use the object.
        self.release.atexit = False
