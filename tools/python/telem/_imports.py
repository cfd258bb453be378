"""Acts on a module once the program has imported it, so that the package need not."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

_awaited: dict[str, Callable[[ModuleType], None]] = {}


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        action = _awaited.pop(self._spec.name, None)
        if action:
            action(module)


class _Finder:
    """Finds nothing itself: it asks the finders behind it for the modules that are awaited."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _awaited:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1:]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    module = sys.modules.get(name)
    if module is None:
        _awaited[name] = action
        return
    # This waits for another thread that is importing it. This thread cannot wait for itself.
    __import__(name)
    if not getattr(module.__spec__, "_initializing", False):
        action(module)


sys.meta_path.insert(0, _Finder())
