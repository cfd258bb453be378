"""
The adapter `python`. Its module reads frames by itself; from here it learns sys.path.

Every Python pays for this file. So it calls through _ctypes, since ctypes takes longer to import
than all the rest, and it imports `failures` only when an exception needs it.
"""

import _ctypes
import atexit
import os
import sys

from . import ADAPTERS_FOLDER, after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType, TracebackType
    from typing import Any, NoReturn

_loader: "Any" = _ctypes
# Global, so that the library finds it when the program loads that.
_module = _loader.dlopen(os.path.join(ADAPTERS_FOLDER, "libtelem-python.so"), os.RTLD_GLOBAL)
_functions: "dict[str, int]" = {}
_roots: "set[str]" = set()
_print_exception = sys.__excepthook__


def call(name: str, *arguments: object) -> int:
    if name not in _functions:
        _functions[name] = _loader.dlsym(_module, f"telem_python_{name}")
    result: int = _loader.call_function(_functions[name], arguments)
    return result


def _add_root(folder: str, is_library: bool = False) -> None:
    if folder not in _roots:
        _roots.add(folder)
        call("add_root", os.fsencode(folder), is_library)


def learn_path() -> None:
    for entry in tuple(sys.path):
        try:
            # Python names a module's file by its entry as it stands, with any "..".
            _add_root(entry if os.path.isabs(entry) else os.path.join(os.getcwd(), entry))
        except (OSError, TypeError, ValueError):
            continue


def _on_new_folder(_: str) -> "NoReturn":
    """Python asks its path hooks about each folder before it first imports from there."""
    learn_path()
    raise ImportError


def _record_last_exception() -> None:
    """Python keeps the exception that ends it in sys.last_value."""
    if hasattr(sys, "last_value") and call("is_recording"):
        from . import failures
        failures.record_if_fatal(sys.last_value)


def _excepthook(kind: "type[BaseException]", exception: BaseException,
                traceback: "TracebackType | None") -> None:
    _record_last_exception()
    _print_exception(kind, exception, traceback)


def _at_exit() -> None:
    try:
        # For a program that has replaced the hook. It comes only after all threads have ended.
        _record_last_exception()
    finally:
        call("stop")


def _watch_workers(process: "ModuleType") -> None:
    from . import failures
    failures.watch_workers(process.BaseProcess)


def start() -> bool:
    """False in a subinterpreter, whose end and whose exceptions are not the process's."""
    _add_root(os.path.dirname(os.__file__), is_library=True)
    _add_root(os.path.dirname(__file__), is_library=True)
    learn_path()
    sys.path_hooks.insert(0, _on_new_folder)
    if not call("claim"):
        return False
    # A build that traces references has a longer head on each object, and publishes no offsets.
    if sys.version_info >= (3, 13) or object.__basicsize__ == 16:
        call("start", sys.hexversion)
    # Both, since libraries compare the two to see whether the program has a hook of its own.
    if sys.excepthook is _print_exception:
        sys.excepthook = _excepthook
        setattr(sys, "__excepthook__", _excepthook)
    atexit.register(_at_exit)
    after_import("multiprocessing.process", _watch_workers)
    return True
