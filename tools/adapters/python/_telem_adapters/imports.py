"""
Tells when a module that after_import() awaits has run.

The package `telem` has a hook like this in _imports.py. Each must work where the other is absent.
"""

from __future__ import annotations

import sys

from . import awaited

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class _NotifyingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for callback in awaited.pop(self._spec.name, ()):
            callback(module)


def find_behind(ours: Any, name: str, path: Any, target: Any) -> ModuleSpec | None:
    """Asks the finders that come after ours."""
    for finder in sys.meta_path[sys.meta_path.index(ours) + 1:]:
        spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
        if spec:
            if hasattr(spec.loader, "exec_module"):
                spec.loader = _NotifyingLoader(spec)  # type: ignore[assignment]
            return spec
    return None
