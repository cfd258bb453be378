"""Hooks for a batch, a forward pass and an optimizer's step."""

from __future__ import annotations

import functools
import sys
from types import FrameType, ModuleType
from typing import Any, Callable

from .. import leaves_span
from . import state, steps
from .state import begin, cancel, end, thread, timers

# For each method named `forward`, by its file and line: whether it is a module's.
_is_of_module: dict[tuple[str, int], bool] = {}


def _is_modules_forward(frame: FrameType, module_class: type) -> bool:
    """Each is asked once, for f_locals can keep a frame's tensors alive until it returns."""
    where = frame.f_code.co_filename, frame.f_code.co_firstlineno
    if where not in _is_of_module:
        _is_of_module[where] = isinstance(frame.f_locals.get("self"), module_class)
    return _is_of_module[where]


def _look_for_direct_forward(frame: FrameType | None, module_class: type) -> None:
    """`model.forward(x)` passes no hook, so it shows only as a caller of an outermost module."""
    while frame:
        if frame.f_code.co_name == "forward" and _is_modules_forward(frame, module_class):
            state.note_unseen("torch.forward")
            return
        frame = frame.f_back


def hook_module(module: ModuleType) -> None:
    """
    This replaces PyTorch's two lines, for a wrapper around them would give every inner module a
    further frame. PyTorch's own hooks for all modules cost far more, and stop torch.compile.
    """
    original = module.Module._wrapped_call_impl
    if original.__code__.co_names != ("_compiled_call_impl", "_call_impl"):
        raise LookupError("Module.__call__ is not as expected")

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if state.is_compiling() or (place := thread.place).is_inside:
            if self._compiled_call_impl is not None:
                return self._compiled_call_impl(*args, **kwargs)
            return self._call_impl(*args, **kwargs)
        if place.started_in and place.works_for_starter():
            timer = 0
        else:
            steps.before_forward()
            timer = timers["torch.forward"]
        if timer and "torch.forward" not in state.unseen:
            _look_for_direct_forward(sys._getframe().f_back, module.Module)
        slot = begin(timer)
        place.outer_calls += 1
        try:
            place.is_inside = True
            if self._compiled_call_impl is not None:
                return self._compiled_call_impl(*args, **kwargs)
            return self._call_impl(*args, **kwargs)
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            place.is_inside = False
            end(slot)

    module.Module.__call__ = module.Module._wrapped_call_impl = call


def hook_loader(module: ModuleType) -> None:
    original = module._BaseDataLoaderIter.__next__

    @functools.wraps(original)
    def next_batch(self: Any) -> Any:
        if state.is_compiling() or (place := thread.place).is_inside:
            return original(self)
        steps.before_batch()
        slot = begin(timers["torch.data"])
        finish = end
        place.outer_calls += 1
        try:
            place.is_inside = True
            return original(self)
        except StopIteration:
            finish = cancel
            raise
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            place.is_inside = False
            finish(slot)

    module._BaseDataLoaderIter.__next__ = next_batch


def _note_traced_optimizer() -> bool:
    if not thread.place.is_in_optimizer and not thread.place.is_in_backward:
        state.note_unseen("torch.optimizer")
        state.note_unseen("torch.step")
    return True


# torch.compile then calls it while tracing, and leaves it out of the graph.
setattr(_note_traced_optimizer, "_dynamo_marked_constant", True)


def _timed_step(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def step(*args: Any, **kwargs: Any) -> Any:
        if state.is_compiling():
            result = original(*args, **kwargs)
            # PyTorch's own optimizers break the graph before this, and are then timed as ever.
            _note_traced_optimizer()
            return result
        place = thread.place
        # Those that step in the backward pass, one for each parameter, end no step either.
        if place.is_in_optimizer or place.is_in_backward or place.is_in_compiler:
            steps.after_inner_optimizer(id(args[0]))
            return original(*args, **kwargs)
        steps.before_optimizer()
        slot = begin(timers["torch.optimizer"])
        try:
            place.is_in_optimizer = True
            result = original(*args, **kwargs)
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            place.is_in_optimizer = False
            end(slot)
        steps.after_optimizer(id(args[0]))
        return result

    return step


def hook_optimizer(module: ModuleType) -> None:
    """Each new optimizer has PyTorch wrap the `step` of its class, if none has before."""
    wrap_step = module.Optimizer.profile_hook_step
    patch_step = module.Optimizer._patch_step_function

    @functools.wraps(wrap_step)
    def wrap_and_time(function: Callable[..., Any]) -> Callable[..., Any]:
        return _timed_step(wrap_step(function))

    @functools.wraps(patch_step)
    def patch_and_note(self: Any) -> None:
        if not state.is_compiling():
            steps.add_optimizer(self)
        patch_step(self)

    module.Optimizer.profile_hook_step = staticmethod(wrap_and_time)
    module.Optimizer._patch_step_function = patch_and_note
