"""What the hooks share: the native module, the timers, and whether this process records."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
import threading
from types import FrameType
from typing import Any, Callable

from .. import ADAPTERS_FOLDER

# enum step_part of torch/calls.h
OTHER, DATA, FORWARD, BACKWARD, COMMUNICATION, OPTIMIZER, OUTER = range(7)
PART_BITS = 3
NO_SLOT = -1

TIMERS = {
    "torch.step": (OUTER, "From the end of one optimizer step to the end of the next"),
    "torch.data": (DATA, "Waiting for a DataLoader's next batch"),
    "torch.forward": (FORWARD, "Calls of an outermost module"),
    "torch.backward": (BACKWARD, "Backward passes"),
    "torch.optimizer": (OPTIMIZER, "Steps of an optimizer"),
    "torch.compile": (OTHER, "Compiling"),
    "torch.save": (OUTER, "Writing a checkpoint"),
    "python.gc": (OUTER, "Python's garbage collections"),
}
COLLECTIVE = COMMUNICATION, "Waiting in this collective"

# PyDLL keeps the GIL, which making a built-in function needs.
native = ctypes.PyDLL(os.path.join(ADAPTERS_FOLDER, "libtelem-torch.so"))
native.telem_torch_builtin.restype = ctypes.py_object
begin, end, end_step, count = map(native.telem_torch_builtin, range(4))
cancel = native.telem_torch_cancel


class Place:
    """What a thread is in."""

    def __init__(self) -> None:
        # A module that is called now is part of something else, and no forward pass.
        self.is_inside = False
        self.outer_calls = 0  # how often `is_inside` has become true
        # The place of the thread that started this one while it was inside, and its `outer_calls`.
        self.started_in: tuple[Place, int] | None = None
        self.is_in_backward = False
        self.is_in_optimizer = False
        self.is_in_collective = False
        self.is_in_compiler = False
        self.compiles_inside = False  # `is_inside` as the compiler was called
        self.labels: list[tuple[object, Callable[[], None]]] = []  # each with what ends it
        # Of the backward pass that this thread has called:
        self.accumulates = False
        self.context: Any = None  # its spans, if it has lent them to a device's thread
        self.ddp_groups: dict[int, Any] = {}  # of each DDP that it has passed through
        self.ddp_wait = NO_SLOT

    def works_for_starter(self) -> bool:
        """Whether the call that started this thread, such as DataParallel's, is still under way."""
        if self.started_in is None:
            return False
        starter, outer_calls = self.started_in
        return starter.is_inside and starter.outer_calls == outer_calls


class Thread(threading.local):
    """One attribute, since each costs several times as much to reach as a plain object's."""

    def __init__(self) -> None:
        self.place = Place()


class Timers(dict[str, int]):
    """What begin() takes, by name; 0 records nothing. The first use makes the segment."""

    def __missing__(self, name: str) -> int:
        if _is_loader_worker() or not attach():
            self[name] = 0
        else:
            part, text = TIMERS.get(name, COLLECTIVE)
            timer = native.telem_torch_timer(name.encode(), text.encode())
            self[name] = timer << PART_BITS | part
        return self[name]


# Replaced by PyTorch's own, once that is there.
is_compiling: Callable[[], bool] = bool
thread = Thread()
timers = Timers()
at_exit: list[Callable[[], None]] = []
unseen: set[str] = set()
_left_out: dict[str, str] = {}
_is_attached: bool | None = None
_collection = NO_SLOT


def is_in_torch(frame: FrameType | None) -> bool:
    """There is no frame above a call from C, such as atexit makes."""
    return frame is not None and str(frame.f_globals.get("__name__")).startswith("torch.")


def _is_loader_worker() -> bool:
    """Its modules are a dataset's transforms, and a segment for each would only take room."""
    worker = sys.modules.get("torch.utils.data._utils.worker")
    return worker is not None and worker.get_worker_info() is not None


def note_unseen(timer: str) -> None:
    if timer not in unseen and attach():
        unseen.add(timer)
        native.telem_torch_unseen(timer.encode(errors="backslashreplace"))


def _name_left_out(names: list[str]) -> None:
    for name in names:
        note_unseen(name)
    for cause in dict.fromkeys(_left_out[name] for name in names):
        listed = ", ".join(name for name in names if _left_out[name] == cause)
        version = getattr(sys.modules.get("torch"), "__version__", "")
        print(f"telem: the torch adapter leaves out {listed}: PyTorch {version} lacks a hook "
              f"({cause})", file=sys.stderr)


def leave_out(names: list[str], cause: str) -> None:
    _left_out.update(dict.fromkeys(names, cause))
    if _is_attached:
        _name_left_out(names)


def _on_collection(phase: str, _: object) -> None:
    global _collection
    if phase == "start":
        _collection = begin(timers["python.gc"])
    else:
        end(_collection)
        _collection = NO_SLOT


def _stop_timing_collections() -> None:
    if _on_collection in gc.callbacks:
        gc.callbacks.remove(_on_collection)


def _on_exit() -> None:
    _stop_timing_collections()
    for callback in at_exit:
        callback()


def attach() -> bool:
    """Not before the first work: a launcher imports PyTorch too, and telem.init() may follow."""
    global _is_attached
    if _is_attached is None:
        _is_attached = bool(native.telem_torch_attach())
        if _is_attached:
            _name_left_out(list(_left_out))
            # A timer that is registered reads 0, where a missing one fails a rule. But a program
            # that calls no module still has forward passes, so torch.forward must not read 0.
            for name in TIMERS:
                if name not in _left_out and name != "torch.forward":
                    timers[name]
            gc.callbacks.append(_on_collection)
            # Unlike atexit, this also runs in a process that multiprocessing has forked.
            from multiprocessing.util import Finalize
            Finalize(None, _on_exit, exitpriority=0)
    return _is_attached


def _enter_fork() -> None:
    global _is_attached
    _stop_timing_collections()
    _is_attached = None
    timers.clear()
    unseen.clear()
    thread.place = Place()


os.register_at_fork(after_in_child=_enter_fork)
