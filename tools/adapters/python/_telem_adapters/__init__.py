"""
The Python side of the adapters `python` and `torch`. Importing it starts those that are on.

Every Python under `telem run` pays for this file, and compiles it where it can keep no bytecode. So
it imports only what Python has loaded already, and leaves all else until that is needed.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable

# Where the adapters' shared modules are.
ADAPTERS_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))

awaited: "dict[str, list[Callable[[ModuleType], None]]]" = {}
_has_failures = False


def is_on(adapter: str) -> bool:
    return os.environ.get(f"TELEM_ADAPTER_{adapter.upper()}") == "1"


def after_import(name: str, callback: "Callable[[ModuleType], None]") -> None:
    """Calls back when that module has run, and before its importer can take names from it."""
    awaited.setdefault(name, []).append(callback)


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        if name not in awaited:
            return None
        from . import imports
        return imports.find_behind(self, name, path, target)


def leaves_span(exception: BaseException) -> None:
    """For whatever ends a span because of an exception, to call before it does."""
    if not _has_failures:
        return
    try:
        from . import failures
        failures.leaves_span(exception)
    except (ImportError, RecursionError):
        # Python is shutting down, or its stack is full. The program's own exception must go on.
        pass


def _start_python() -> None:
    global _has_failures
    try:
        from . import sites
    except (ImportError, OSError):
        # This Python has no _ctypes, or keeps its symbols to itself. Its sites are unknown.
        return
    _has_failures = sites.start()


def _start_torch(_: "ModuleType") -> None:
    try:
        from . import pytorch
    except OSError as cause:
        print(f"telem: the torch adapter did not attach: {cause}", file=sys.stderr)
    else:
        pytorch.start()


def _finish_torch(torch: "ModuleType") -> None:
    adapter = sys.modules.get(f"{__name__}.pytorch")
    if adapter:
        adapter.finish(torch)


sys.meta_path.insert(0, _Finder())
if is_on("python") and sys.implementation.name == "cpython":
    _start_python()
if is_on("torch"):
    # One of the first modules that PyTorch imports, before its libraries take the static
    # thread-local storage that ours needs.
    after_import("torch._utils", _start_torch)
    after_import("torch", _finish_torch)
