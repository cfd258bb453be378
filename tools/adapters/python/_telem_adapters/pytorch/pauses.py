"""Whether a `with` block can be left for other work, by an `await` or a `yield` inside it."""

from __future__ import annotations

import dis
import functools
import inspect
import sys
from types import CodeType, FrameType
from typing import Any, Iterator

SUSPENDABLE = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_GENERATOR


def block_may_pause(frame: FrameType) -> bool:
    """`frame` is entering the block."""
    if not frame.f_code.co_flags & SUSPENDABLE:
        return False
    if not _holds_pause(frame.f_code, frame.f_lasti):
        return False
    caller = frame.f_back
    # The `yield` of a @contextmanager stands for the block of whoever uses it.
    if caller and caller.f_code.co_name == "__enter__" and caller.f_back:
        return block_may_pause(caller.f_back)
    return True


def _handlers(bytecode: Any, offset: int) -> Iterator[int]:
    """Where an exception at `offset` goes, from the innermost block outwards."""
    for entry in bytecode.exception_entries:
        if entry.start <= offset < entry.end:
            yield entry.target
            yield from _handlers(bytecode, entry.target)


@functools.lru_cache(maxsize=1024)
def _holds_pause(code: CodeType, offset: int) -> bool:
    bytecode = dis.Bytecode(code)
    rest = [each for each in bytecode if each.offset >= offset]
    pauses = [each.offset for each in rest if each.opname in ("YIELD_VALUE", "YIELD_FROM")]
    if sys.version_info < (3, 11):
        end = rest[0].argval if rest[0].opname == "SETUP_WITH" else len(code.co_code)
        return any(pause < end for pause in pauses)
    # A block is no longer in one piece, but all of it has its handler.
    handler = next(_handlers(bytecode, rest[1].offset), None)
    return any(handler is None or handler in _handlers(bytecode, pause) for pause in pauses)
