"""
Where one `torch.step` ends and the next begins.

Optimizers with no forward between them end one step, but the count should not wait to see whether
another follows. So a step ends with an optimizer unless another followed that one the last time.
"""

from __future__ import annotations

import os
import weakref

from . import state

_optimizers: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
# These hold the ids of optimizers.
_is_followed: dict[int, bool] = {}
_since_forward: list[int] = []

_is_open = False
_awaits_follower = False
_has_new_gradients = False


def add_optimizer(optimizer: object) -> None:
    if id(optimizer) not in _optimizers:
        _optimizers[id(optimizer)] = optimizer
        _is_followed.pop(id(optimizer), None)


def _note_follower(has_come: bool) -> None:
    # A slice, for another thread's forward may empty the list at any moment.
    for last in _since_forward[-1:]:
        _is_followed[last] = has_come


def _give_up_on_follower() -> None:
    global _awaits_follower
    was_awaited, _awaits_follower = _awaits_follower, False
    if was_awaited:
        _note_follower(False)
        state.end_step(state.timers["torch.step"])


def _begin() -> None:
    """A program without an optimizer has no steps."""
    global _is_open
    if _optimizers:
        _is_open = True
        state.native.telem_torch_step_begin(state.timers["torch.step"] >> state.PART_BITS)


def before_batch() -> None:
    if _awaits_follower:
        _give_up_on_follower()
    elif not _is_open:
        _begin()


def before_forward() -> None:
    if _awaits_follower or not _is_open:
        before_batch()
    _since_forward.clear()


def before_backward() -> None:
    global _has_new_gradients
    _has_new_gradients = True
    if not _is_open:
        _begin()


def before_optimizer() -> None:
    if not _is_open:
        _begin()


def _guess_follower(optimizer: int) -> None:
    """At an optimizer's first step, any other that has not stepped yet may follow."""
    living = [reference() for reference in _optimizers.valuerefs()]
    unused = {id(other) for other in living if other is not None} - {optimizer, *_is_followed}
    _is_followed[optimizer] = bool(unused)


def after_optimizer(optimizer: int) -> None:
    global _awaits_follower, _has_new_gradients
    if optimizer in _since_forward:
        if not _has_new_gradients:
            return
        # A model that is no module, or is compiled together with its caller, shows no forward.
        before_forward()
    _has_new_gradients = False
    if optimizer not in _is_followed:
        _guess_follower(optimizer)
    is_unexpected = False
    if _since_forward:
        is_unexpected = not _awaits_follower
        _note_follower(True)
    _since_forward.append(optimizer)
    if is_unexpected:
        return
    _awaits_follower = _is_followed.get(optimizer, False)
    if not _awaits_follower:
        state.end_step(state.timers["torch.step"])


def after_inner_optimizer(optimizer: int) -> None:
    """One that another wraps follows nobody."""
    _is_followed[optimizer] = False


def _drop_unfinished() -> None:
    _give_up_on_follower()
    state.native.telem_torch_step_drop()


def _enter_fork() -> None:
    global _is_open, _awaits_follower
    _is_open = _awaits_follower = False
    _since_forward.clear()


state.at_exit.append(_drop_unfinished)
os.register_at_fork(after_in_child=_enter_fork)
