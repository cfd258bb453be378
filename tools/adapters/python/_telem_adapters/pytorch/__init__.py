"""
The adapter `torch`. It wraps a few of PyTorch's functions as their modules are imported, so that
the rest of PyTorch only ever knows the wrappers.

To torch.compile the wrappers are not there. It never compiles their frames, and where it traces
through one, that wrapper sees `is_compiling()` and only calls what it wraps.
"""

from __future__ import annotations

import inspect
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Callable

from .. import after_import
from . import backward, collectives, compiling, loop, pauses, pools, regions, state, steps

# For each module of PyTorch's: what hooks it, and the timers that are wrong without that.
HOOKS: dict[str, tuple[Callable[[ModuleType], None], list[str]]] = {
    "torch.nn.modules.module": (loop.hook_module, ["torch.forward", "torch.step"]),
    "torch.utils.data.dataloader": (loop.hook_loader, ["torch.data"]),
    "torch.optim.optimizer": (loop.hook_optimizer, ["torch.optimizer", "torch.step"]),
    "torch.autograd": (backward.hook_autograd, ["torch.backward", "torch.all_reduce"]),
    "torch.nn.parallel.distributed": (backward.hook_ddp, ["torch.all_reduce", "torch.broadcast"]),
    "torch.distributed.distributed_c10d": (collectives.hook_collectives, collectives.TIMERS),
    "torch.autograd.profiler": (regions.hook_labels, ["record_function"]),
    "torch.serialization": (regions.hook_save, ["torch.save"]),
}
# Modules that `import torch` does not import.
LATER_HOOKS: dict[str, tuple[Callable[[ModuleType], None], list[str]]] = {
    "torch._dynamo.convert_frame": (compiling.hook_compile, ["torch.compile"]),
    "torch._dynamo.callback": (compiling.hook_late_compile, ["torch.compile"]),
    "torch._dynamo.variables.nn_module": (compiling.hook_traced_modules, ["torch.forward"]),
    "torch._dynamo.variables.functions": (compiling.hook_traced_collectives, collectives.TIMERS),
    "torch._dynamo.variables.torch": (compiling.hook_traced_labels, ["record_function"]),
    "torch._dynamo.variables.ctx_manager": (compiling.hook_traced_decorators, ["record_function"]),
    "torch.distributed._functional_collectives": (collectives.hook_functional, collectives.TIMERS),
    "torch.distributed.checkpoint.state_dict_saver": (regions.hook_save, ["torch.save"]),
}


def _await(name: str, hook: Callable[[ModuleType], None], timers: list[str]) -> None:
    def apply(module: ModuleType) -> None:
        try:
            hook(module)
        except (AttributeError, LookupError, TypeError, ValueError) as cause:
            state.leave_out(timers, str(cause))

    after_import(name, apply)


def finish(torch: ModuleType) -> None:
    """When `import torch` is done."""
    compiler = getattr(torch, "compiler", None)
    state.is_compiling = getattr(compiler, "is_dynamo_compiling",
                                 getattr(torch._utils, "is_compiling", state.is_compiling))
    for name, (_, timers) in HOOKS.items():
        if name not in sys.modules:
            state.leave_out(timers, f"there is no {name}")


def _hide_from_compiler(eval_frame: ModuleType) -> None:
    def hide(code: CodeType) -> None:
        eval_frame.skip_code(code)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                hide(constant)

    for module in (backward, collectives, compiling, loop, pauses, pools, pools.threads, regions,
                   state, steps):
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for owner in [module, *classes]:
            for value in vars(owner).values():
                if isinstance(value, FunctionType) and value.__module__ == module.__name__:
                    hide(inspect.unwrap(value).__code__)


def start() -> None:
    """Before PyTorch's own modules run."""
    pools.hook_pools()
    for name, (hook, timers) in {**HOOKS, **LATER_HOOKS}.items():
        _await(name, hook, timers)
    _await("torch._dynamo.eval_frame", _hide_from_compiler, list(state.TIMERS))
