"""
Hooks for the backward pass, and for DDP's wait at its end.

Autograd runs a device's nodes on a thread of that device's. A hook on the first of them makes the
thread enter the caller's spans. It does no other work, so it stays there until the next pass.

DDP waits for its gradients in a callback that the engine runs after the last node. A hook on DDP's
output queues a callback before that one, and that callback another behind it.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from types import ModuleType
from typing import Any, Callable

from .. import leaves_span
from . import collectives, state, steps
from .state import Place, begin, end, native, thread, timers

torch: Any = None
_engine: Any = None

# The places of the threads that have called a backward pass, and wait for it.
_callers: list[Place] = []
_pass_count = 0
# For each device that has had parameters, a tensor whose backward pass only enters the spans.
_visits: dict[Any, Any] = {}


def _borrow_spans(_: object) -> None:
    place = thread.place
    if place in _callers or not _callers:
        return
    place.is_inside = place.is_in_backward = True
    # A device's thread takes the nodes of two passes in any order.
    native.telem_torch_borrow(_callers[0].context if len(_callers) == 1 else None)


def _learn_devices(roots: list[Any]) -> None:
    seen = {root.grad_fn for root in roots}
    pending = list(seen)
    while pending:
        node = pending.pop()
        device = getattr(getattr(node, "variable", None), "device", None)
        if device and device.type not in ("cpu", "meta") and device not in _visits:
            _visits[device] = torch.empty(0, device=device, requires_grad=True)
            _visits[device].register_hook(_borrow_spans)
        following = {edge[0] for edge in getattr(node, "next_functions", ())} - seen
        seen |= following
        pending += following


def _autograd_is_compiled() -> bool:
    """Then a hook would become part of the graph."""
    module = sys.modules.get("torch._dynamo.compiled_autograd")
    return module is not None and getattr(module, "compiled_autograd_enabled", False)


def _is_time_to_learn() -> bool:
    """A walk of the graph is too slow for every pass, so the first, second, fourth and so on."""
    return _pass_count & (_pass_count - 1) == 0


def _may_visit() -> bool:
    """Neither a transform of torch.func nor the capture of a CUDA graph allows another pass."""
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        return False
    # A look at functorch's own stack would make one, which autograd then copies at every node.
    return not torch._C._are_functorch_transforms_active()


def _lend_spans(place: Place, outputs: Any) -> list[Any]:
    """Returns hooks to remove."""
    if _autograd_is_compiled():
        return []
    roots = [root for root in outputs if isinstance(root, torch.Tensor) and root.grad_fn]
    if _is_time_to_learn() and _may_visit():
        _learn_devices(roots)
    on_devices = {root.device: root for root in roots if not root.is_cpu}
    if on_devices or _visits:
        place.context = (ctypes.c_uint64 * 2)()
        native.telem_torch_lend(place.context)
    for device, visit in list(_visits.items()):
        if device not in on_devices and _may_visit():
            torch.autograd.grad(visit, visit, visit.detach())
    return [root.grad_fn.register_prehook(_borrow_spans) for root in roots if not root.is_cpu]


def _timed(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def run_backward(outputs: Any, *args: Any, **kwargs: Any) -> Any:
        global _pass_count
        if state.is_compiling():
            return original(outputs, *args, **kwargs)
        place = thread.place
        if place.is_in_backward or place.is_in_compiler:
            return original(outputs, *args, **kwargs)
        steps.before_backward()
        _pass_count += 1
        was_inside = place.is_inside
        if not was_inside:
            place.outer_calls += 1
        hooks = None
        slot = begin(timers["torch.backward"])
        _callers.append(place)
        try:
            place.is_inside = place.is_in_backward = True
            place.accumulates = kwargs.get("accumulate_grad", True)
            starts_on_cpu = not outputs or getattr(outputs[0], "is_cpu", True)
            if _visits or not starts_on_cpu or _is_time_to_learn():
                hooks = _lend_spans(place, outputs)
            return original(outputs, *args, **kwargs)
        except BaseException as exception:
            leaves_span(exception)
            raise
        finally:
            place.is_inside, place.is_in_backward = was_inside, False
            _callers.remove(place)
            if place.ddp_groups:
                _end_ddp_wait(place)
            if hooks or place.context:
                _take_back(place, hooks or [])
            end(slot)

    return run_backward


def _take_back(place: Place, hooks: list[Any]) -> None:
    for hook in hooks:
        hook.remove()
    place.context = None
    native.telem_torch_take_back()


def hook_autograd(autograd: ModuleType) -> None:
    global torch, _engine
    torch = autograd.torch
    _engine = autograd.Variable._execution_engine
    # Both backward() and grad() call it, from PyTorch 2.3 on.
    timed = _timed(autograd._engine_run_backward)
    setattr(autograd, "_engine_run_backward", timed)
    setattr(autograd.graph, "_engine_run_backward", timed)


def _begin_ddp_wait(caller: Place) -> None:
    for group in caller.ddp_groups.values():
        collectives.count_entry("torch.all_reduce", group)
    slot = begin(timers["torch.all_reduce"])
    if thread.place is caller:
        caller.ddp_wait = slot
    else:
        _engine.queue_callback(functools.partial(end, slot))


def _end_ddp_wait(caller: Place) -> None:
    end(caller.ddp_wait)
    caller.ddp_wait = state.NO_SLOT
    caller.ddp_groups.clear()


def _on_ddp_output(ddp: int, group: Any, _: object) -> None:
    if not _callers:
        return
    caller = _callers[-1]
    if len(_callers) > 1 and thread.place in _callers:
        caller = thread.place
    if caller.accumulates:
        if not caller.ddp_groups:
            _engine.queue_callback(functools.partial(_begin_ddp_wait, caller))
        caller.ddp_groups[ddp] = group


def hook_ddp(module: ModuleType) -> None:
    ddp_class = module.DistributedDataParallel
    post_forward = ddp_class._post_forward
    broadcast = ddp_class._distributed_broadcast_coalesced
    find_tensors = module._find_tensors

    @functools.wraps(post_forward)
    def watch_output(self: Any, output: Any) -> Any:
        output = post_forward(self, output)
        if state.is_compiling() or not self.require_backward_grad_sync or _autograd_is_compiled():
            return output
        hook = functools.partial(_on_ddp_output, id(self), self.process_group)
        for tensor in (output,) if isinstance(output, torch.Tensor) else find_tensors(output):
            if node := tensor.grad_fn:
                node.register_prehook(hook)
        return output

    @functools.wraps(broadcast)
    def broadcast_buffers(self: Any, *args: Any, **kwargs: Any) -> Any:
        if state.is_compiling():
            return broadcast(self, *args, **kwargs)
        collectives.count_entry("torch.broadcast", self.process_group)
        return collectives.wait_in("torch.broadcast", broadcast, (self, *args), kwargs)

    ddp_class._post_forward = watch_output
    ddp_class._distributed_broadcast_coalesced = broadcast_buffers
