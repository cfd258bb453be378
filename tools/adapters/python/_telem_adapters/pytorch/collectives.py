"""Hooks for torch.distributed: the rank, the groups, and the collectives that are entered."""

from __future__ import annotations

import functools
import inspect
import os
import weakref
from types import ModuleType
from typing import Any, Callable

from .. import leaves_span
from . import state
from .state import begin, end, thread, timers

# The functions of each collective, in any version.
FUNCTIONS = {
    "all_reduce": ["all_reduce", "all_reduce_coalesced"],
    "barrier": ["barrier", "monitored_barrier"],
    "broadcast": ["broadcast", "broadcast_object_list"],
    "reduce": ["reduce"],
    "all_gather": ["all_gather", "all_gather_object", "all_gather_single", "_all_gather_base",
                   "all_gather_into_tensor", "all_gather_coalesced"],
    "gather": ["gather", "gather_object"],
    "scatter": ["scatter", "scatter_object_list"],
    "reduce_scatter": ["reduce_scatter", "reduce_scatter_single", "reduce_scatter_tensor",
                       "_reduce_scatter_base"],
    "all_to_all": ["all_to_all", "all_to_all_single"],
    "send": ["send", "isend", "send_object_list"],
    "recv": ["recv", "irecv", "recv_object_list"],
}
TIMERS = [f"torch.{collective}" for collective in FUNCTIONS]
# The rest of the group does not enter these, so there is no count to compare.
BETWEEN_TWO = ("torch.send", "torch.recv")
# The collective of each value of c10d's enum OpType.
OP_TYPES = {0: "broadcast", 1: "all_reduce", 2: "all_reduce", 3: "reduce", 4: "all_gather",
            5: "all_gather", 6: "all_gather", 7: "gather", 8: "scatter", 9: "reduce_scatter",
            10: "all_to_all", 11: "all_to_all", 12: "send", 13: "recv", 14: "recv", 15: "barrier",
            16: "reduce_scatter", 18: "all_reduce", 19: "reduce_scatter"}
# Endings of other functions that are named after a functional collective.
NO_COLLECTIVES = ("_backward", "_setup_context", "_inplace")

_gauges: dict[tuple[str, str], int] = {}
# The timer of each Work that is known; empty once it has been waited for.
_works: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def _name_of(group: Any) -> str:
    """Empty for a group that the program has built by hand, which no other rank can name."""
    try:
        return str(group.group_name)
    except (AttributeError, RuntimeError):
        return ""


def _join(group: Any) -> None:
    if _name_of(group) and state.attach():
        state.native.telem_torch_join_group(_name_of(group).encode(), group.size())


def count_entry(timer: str, group: Any) -> None:
    name = _name_of(group)
    if (timer, name) not in _gauges:
        _join(group)
        _gauges[timer, name] = 0
        if name and timers[timer]:
            _gauges[timer, name] = state.native.telem_torch_collective_gauge(
                timer.removeprefix("torch.").encode(), name.encode())
    state.count(_gauges[timer, name])


def wait_in(timer: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    return _as_one_collective(timers[timer], function, args, kwargs)


def _as_one_collective(timer: int, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Those that it is made of are not counted."""
    slot = begin(timer)
    try:
        thread.place.is_in_collective = True
        return function(*args, **kwargs)
    except BaseException as exception:
        leaves_span(exception)
        raise
    finally:
        thread.place.is_in_collective = False
        end(slot)


def _timed(c10d: ModuleType, original: Callable[..., Any], timer: str) -> Callable[..., Any]:
    parameters = list(inspect.signature(original).parameters)
    group_at = parameters.index("group")
    async_at = parameters.index("async_op") if "async_op" in parameters else len(parameters)
    is_always_async = original.__name__ in ("isend", "irecv")

    @functools.wraps(original)
    def collective(*args: Any, **kwargs: Any) -> Any:
        if state.is_compiling() or thread.place.is_in_collective or thread.place.is_in_compiler:
            return original(*args, **kwargs)
        group = args[group_at] if group_at < len(args) else kwargs.get("group")
        if group is None:
            group = c10d.GroupMember.WORLD
        # PyTorch has its own answer to a rank outside the group, and to a missing group.
        if not isinstance(group, c10d.ProcessGroup):
            return original(*args, **kwargs)
        if timer not in BETWEEN_TWO:
            count_entry(timer, group)
        is_async = args[async_at] if async_at < len(args) else kwargs.get("async_op")
        if not (is_async or is_always_async):
            return wait_in(timer, original, args, kwargs)
        work = _as_one_collective(0, original, args, kwargs)
        if isinstance(work, c10d.Work) and type(work).__name__ != "_IllegalWork":
            _works[work] = timer
        else:
            # It is coalesced with others, and their one Work does not say with which.
            state.note_unseen(timer)
        return work

    return collective


def _timer_to_await(work: Any) -> str:
    """Empty for none. A Work that is not known comes from a method of a ProcessGroup."""
    if state.is_compiling() or thread.place.is_in_collective or thread.place.is_in_compiler:
        return ""
    if work in _works:
        return _works[work]
    collective = OP_TYPES.get(work._get_op_type())
    return f"torch.{collective}" if collective else ""


def _hook_waits(work_class: Any) -> None:
    plain_wait = work_class.wait
    plain_get_future = work_class.get_future

    @functools.wraps(plain_wait)
    def wait(self: Any, *args: Any, **kwargs: Any) -> Any:
        timer = _timer_to_await(self)
        if not timer:
            return plain_wait(self, *args, **kwargs)
        _works[self] = ""
        return wait_in(timer, plain_wait, (self, *args), kwargs)

    @functools.wraps(plain_get_future)
    def get_future(self: Any) -> Any:
        timer = _timer_to_await(self)
        # In a backward pass it is a communication hook's, and DDP's wait for that is timed.
        if timer and not thread.place.is_in_backward:
            state.note_unseen(timer)
        return plain_get_future(self)

    work_class.wait = wait
    work_class.get_future = get_future


def _hook_groups(c10d: ModuleType) -> None:
    set_world = c10d._update_default_pg
    make_group = c10d._new_process_group_helper

    @functools.wraps(set_world)
    def set_world_and_rank(group: Any) -> None:
        set_world(group)
        if isinstance(group, c10d.ProcessGroup):
            state.native.telem_torch_set_rank(group.rank(), group.size())
            for timer in TIMERS:
                timers[timer]

    @functools.wraps(make_group)
    def make_and_join_group(*args: Any, **kwargs: Any) -> Any:
        result = make_group(*args, **kwargs)
        if isinstance(result[0], c10d.ProcessGroup):
            _join(result[0])
        return result

    setattr(c10d, "_update_default_pg", set_world_and_rank)
    setattr(c10d, "_new_process_group_helper", make_and_join_group)


def hook_collectives(c10d: ModuleType) -> None:
    if not hasattr(c10d.ProcessGroup, "group_name"):
        raise LookupError("groups have no names")
    if not hasattr(c10d.Work, "_get_op_type"):
        raise LookupError("a Work does not name its collective")
    _hook_groups(c10d)
    _hook_waits(c10d.Work)
    for collective, names in FUNCTIONS.items():
        present = [name for name in names if hasattr(c10d, name)]
        if not present:
            state.leave_out([f"torch.{collective}"], f"there is no torch.distributed.{collective}")
        for name in present:
            setattr(c10d, name, _timed(c10d, getattr(c10d, name), f"torch.{collective}"))


def _note_functional(timer: str) -> bool:
    state.note_unseen(timer)
    return True


# torch.compile then calls it while tracing, and leaves it out of the graph.
setattr(_note_functional, "_dynamo_marked_constant", True)


def _noted(original: Callable[..., Any], timer: str) -> Callable[..., Any]:
    @functools.wraps(original)
    def functional(*args: Any, **kwargs: Any) -> Any:
        _note_functional(timer)
        return original(*args, **kwargs)

    return functional


def hook_functional(module: ModuleType) -> None:
    """DTensor's collectives are waited for wherever their result is first used, out of sight."""
    for name, function in list(vars(module).items()):
        if not inspect.isfunction(function) or name.endswith(NO_COLLECTIVES):
            continue
        for collective in "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast":
            if name.startswith(collective):
                setattr(module, name, _noted(function, f"torch.{collective}"))


os.register_at_fork(after_in_child=_gauges.clear)
