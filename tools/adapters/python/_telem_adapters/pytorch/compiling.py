"""Hooks for torch.compile: its time, and what it takes out of the other hooks' sight."""

from __future__ import annotations

import contextlib
import functools
from types import ModuleType
from typing import Any, Callable, Iterator

from . import collectives, regions, state
from .state import begin, end, thread, timers


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """The compiler runs modules and backward passes on stand-ins for tensors. They are no work."""
    if thread.place.is_in_compiler:
        yield
        return
    thread.place.compiles_inside = thread.place.is_inside
    if not thread.place.is_inside:
        thread.place.outer_calls += 1
    slot = begin(timers["torch.compile"])
    try:
        thread.place.is_inside = thread.place.is_in_compiler = True
        yield
    finally:
        thread.place.is_inside, thread.place.is_in_compiler = thread.place.compiles_inside, False
        end(slot)


def hook_compile(module: ModuleType) -> None:
    original = module._compile

    @functools.wraps(original)
    def compile_frame(*args: Any, **kwargs: Any) -> Any:
        with _compiling():
            return original(*args, **kwargs)

    setattr(module, "_compile", compile_frame)


def hook_late_compile(module: ModuleType) -> None:
    """A backward graph is compiled when it first runs. Only newer versions announce that."""
    original: Any = getattr(module.CompilationCallbackHandler, "install_callbacks", None)
    if original is None:
        return

    @contextlib.contextmanager
    def announce(*args: Any, **kwargs: Any) -> Iterator[None]:
        is_backward = any(getattr(value, "name", None) == "LAZY_BACKWARD" for value in args)
        with _compiling() if is_backward else contextlib.nullcontext(), original(*args, **kwargs):
            yield

    module.CompilationCallbackHandler.install_callbacks = announce


def _before_tracing_call(variable_class: Any, note: Callable[[Any], None]) -> None:
    original = variable_class.call_function

    @functools.wraps(original)
    def call_function(self: Any, *args: Any, **kwargs: Any) -> Any:
        note(self)
        return original(self, *args, **kwargs)

    variable_class.call_function = call_function


def _note_module(_: object) -> None:
    if not thread.place.compiles_inside:
        state.note_unseen("torch.forward")


def _note_collective(variable: Any) -> None:
    for collective, names in collectives.FUNCTIONS.items():
        if variable.fn.__name__ in names:
            state.note_unseen(f"torch.{collective}")


def _note_label(label: object) -> None:
    if isinstance(label, str) and label and not label.startswith(regions.OF_EVERY_STEP):
        state.note_unseen(label)


def _value_of(variable: Any) -> object:
    """Asking a lazy variable itself would add a guard, and so could cause a compilation."""
    if not variable.is_realized():
        return getattr(getattr(variable, "_cache", None), "value", None)
    return variable.as_python_constant() if variable.is_python_constant() else None


def hook_traced_labels(module: ModuleType) -> None:
    """The compiler drops a label that is made in a graph. It may have a timer from elsewhere."""
    original = module.TorchCtxManagerClassVariable.call_function

    @functools.wraps(original)
    def call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
        name = args[0] if args else kwargs.get("name")
        if self.value is module.torch.profiler.record_function and name is not None:
            _note_label(_value_of(name))
        return original(self, tx, args, kwargs)

    module.TorchCtxManagerClassVariable.call_function = call_function


def hook_traced_decorators(module: ModuleType) -> None:
    """Newer versions also drop one that was made before, where older ones break the graph."""
    variable_class: Any = getattr(module, "RecordFunctionVariable", None)
    if variable_class is None:
        return
    original = variable_class.enter

    @functools.wraps(original)
    def enter(self: Any, *args: Any, **kwargs: Any) -> Any:
        _note_label(self.cm_obj.name)
        return original(self, *args, **kwargs)

    variable_class.enter = enter


def hook_traced_modules(module: ModuleType) -> None:
    """An outermost module that becomes part of its caller's graph is never called."""
    _before_tracing_call(module.NNModuleVariable, _note_module)
    _before_tracing_call(module.UnspecializedNNModuleVariable, _note_module)


def hook_traced_collectives(module: ModuleType) -> None:
    _before_tracing_call(module.CollectiveFunctionRewriteVariable, _note_collective)
