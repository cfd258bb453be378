"""
A thread lies in the spans that started it, each for as long as that is open.

Nothing tells a thread that does a span's work from one that only happened to be started there, and
will serve for good. The span's end parts them.

The adapter `torch` has this file too, for programs without the package, so it imports nothing of
the package's. A thread that both follow lies in the same spans as with one.
"""

from __future__ import annotations

import ctypes
import functools
import threading
from typing import Any, Callable


class Loan(ctypes.Structure):
    _fields_ = [("path", ctypes.c_uint64), ("opaque", ctypes.c_uint64 * 2)]


# Their workers are told the span of each piece of work.
_POOLS = ("concurrent.futures.thread", "multiprocessing.pool", "anyio._backends._asyncio",
          "trio._core._thread_cache")


def lend(library: ctypes.CDLL) -> list[Loan]:
    """The spans that this thread is in, outermost first."""
    loans = (Loan * library.telem_context_lend(None, ctypes.c_size_t(0)))()
    count = library.telem_context_lend(loans, ctypes.c_size_t(len(loans)))
    return list(loans)[:count]


def _is_worker(thread: threading.Thread) -> bool:
    target = getattr(thread, "_target", None)
    return getattr(thread if target is None else target, "__module__", None) in _POOLS


def _run(library: ctypes.CDLL, loans: list[Loan], starter: int, arrive: Callable[[], None],
         bootstrap: Callable[[], None]) -> None:
    # With gevent it is a greenlet, which shares its starter's spans.
    if threading.get_native_id() == starter:
        bootstrap()
        return
    ending_in_zeros = (Loan * (len(loans) + 1))(*loans)
    library.telem_context_inherit(ending_in_zeros)
    try:
        arrive()
        bootstrap()
    finally:
        library.telem_context_inherit(None)


def follow_threads(library: ctypes.CDLL,
                   depart: Callable[[list[Loan]], Callable[[], None]]) -> None:
    """A thread that starts another inside a span calls `depart`, and the new one its result."""
    original = threading.Thread.start

    @functools.wraps(original)
    def start(self: Any) -> Any:
        loans = [] if _is_worker(self) else lend(library)
        if not loans:
            return original(self)
        # It is what calls run(), and the new thread has looked it up when start() returns.
        self._bootstrap_inner = functools.partial(_run, library, loans, threading.get_native_id(),
                                                  depart(loans), self._bootstrap_inner)
        try:
            return original(self)
        finally:
            vars(self).pop("_bootstrap_inner", None)

    setattr(threading.Thread, "start", start)
