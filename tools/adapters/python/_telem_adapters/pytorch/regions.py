"""Hooks for the user's labels, and for checkpoints."""

from __future__ import annotations

import ctypes
import functools
import sys
from types import ModuleType
from typing import Any, Callable

from .. import leaves_span
from . import pauses, state
from .state import begin, end, thread, timers

# TorchScript compiles the source of what is wrapped, and looks its names up among the wrapper's.
torch: Any = None

# Apart, so that "step 1", "step 2" and so on cannot crowd out a later "validate".
_room = {"plain": 1024, "numbered": 256}
_label_timers: dict[str, int] = {}
# Labels of PyTorch's own that are known by name, which is quicker than asking who opens them.
OF_EVERY_STEP = ("Optimizer.", "enumerate(DataLoader)#", "DistributedDataParallel.")
_own_labels: set[str] = set()


def _label_timer(label: str) -> int:
    if not state.attach():
        return 0
    if label not in _label_timers:
        kind = "numbered" if any(map(str.isdigit, label)) else "plain"
        if _room[kind] <= 0:
            state.native.telem_torch_refuse_label()
            return 0
        _room[kind] -= 1
        name = label.encode(errors="backslashreplace")
        timer = state.native.telem_torch_label_timer(name)
        _label_timers[label] = timer << state.PART_BITS | state.OUTER
    return _label_timers[label]


def _begin_detached(timer: int) -> Callable[[], None]:
    """Returns what ends it. It must not enclose what the thread does while the block is paused."""
    span = ctypes.create_string_buffer(state.native.telem_torch_span_size())
    state.native.telem_torch_detached_begin(span, timer >> state.PART_BITS)
    return functools.partial(state.native.telem_torch_detached_end, span)


def hook_labels(module: ModuleType) -> None:
    global torch
    torch = module.torch
    enter = module.record_function.__enter__
    leave = module.record_function.__exit__

    @functools.wraps(enter)
    def enter_label(self: Any) -> Any:
        if state.is_compiling() or self.name in _own_labels:
            return enter(self)
        caller = sys._getframe().f_back
        if state.is_in_torch(caller) or thread.place.is_in_compiler:
            if self.name.startswith(OF_EVERY_STEP):
                _own_labels.add(self.name)
            return enter(self)
        result = enter(self)
        timer = _label_timer(self.name)
        if not timer:
            return result
        if caller and pauses.block_may_pause(caller):
            thread.place.labels.append((self, _begin_detached(timer)))
        else:
            thread.place.labels.append((self, functools.partial(end, begin(timer))))
        return result

    @functools.wraps(leave)
    def leave_label(self: Any, exc_type: Any, exc_value: Any, traceback: Any) -> Any:
        if not state.is_compiling() and _label_timers and thread.place.labels:
            if exc_value is not None:
                leaves_span(exc_value)
            _end_label(self)
        return leave(self, exc_type, exc_value, traceback)

    module.record_function.__enter__ = enter_label
    module.record_function.__exit__ = leave_label


def _end_label(label: object) -> None:
    labels = thread.place.labels
    for index in reversed(range(len(labels))):
        if labels[index][0] is label:
            labels.pop(index)[1]()
            return


def hook_save(module: ModuleType) -> None:
    original = module.save

    @functools.wraps(original)
    def save(*args: Any, **kwargs: Any) -> Any:
        # PyTorch also calls it to pickle a tensor, and for each piece of a sharded checkpoint.
        if state.is_compiling() or state.is_in_torch(sys._getframe().f_back):
            return original(*args, **kwargs)
        slot = begin(timers["torch.save"])
        try:
            return original(*args, **kwargs)
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            end(slot)

    setattr(module, "save", save)
