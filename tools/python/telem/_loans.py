"""
A thread or a connection lies in the spans that started it, each for as long as that is open.

Nothing tells one that does a span's work from one that only happened to be started there, and will
serve for good. The span's end parts them.
"""

from __future__ import annotations

import functools
import threading
from types import ModuleType
from typing import Any, Callable

from . import _abi
from ._calls import recording

Function = Callable[..., Any]
Loans = list[_abi.Loan]

# Their workers are told the span of each piece of work.
_POOLS = {"concurrent.futures.thread", "multiprocessing.pool", "anyio._backends._asyncio",
          "trio._core._thread_cache"}
_CALLBACKS = ("connection_made", "data_received", "buffer_updated", "eof_received",
              "datagram_received", "error_received", "pipe_data_received", "pipe_connection_lost",
              "process_exited", "pause_writing", "resume_writing", "connection_lost")

_this_thread = threading.local()


@functools.cache
def _library() -> Any:
    return _abi.producer()


def _lend() -> Loans:
    if recording.here() is None:
        return []
    recording.expect_loans()
    loans = (_abi.Loan * _library().telem_context_lend(None, 0))()
    count = _library().telem_context_lend(loans, len(loans))
    return list(loans)[:count]


def is_where_thread_started() -> bool:
    """Whether the innermost span is one that this thread was started in."""
    paths = getattr(_this_thread, "paths", None)
    if not paths:
        return False
    context = _library().telem_context_current()
    return not context.span and context.path in paths


def _run_thread(thread: Any, loans: Loans, starter: int) -> None:
    # With gevent it is a greenlet, which shares its starter's spans.
    if threading.get_native_id() != starter:
        _this_thread.paths = {loan.path for loan in loans}
        for loan in loans:
            _library().telem_context_borrow(loan)
    type(thread)._bootstrap_inner(thread)


def _is_worker(thread: threading.Thread) -> bool:
    target = getattr(thread, "_target", None) or thread
    return getattr(target, "__module__", None) in _POOLS


def follow_threads(module: ModuleType) -> None:
    original = module.Thread.start

    @functools.wraps(original)
    def start(self: Any) -> None:
        loans = [] if _is_worker(self) else _lend()
        if not loans:
            original(self)
            return
        # It is what calls run(), and the new thread has looked it up when start() returns.
        self._bootstrap_inner = functools.partial(_run_thread, self, loans,
                                                  threading.get_native_id())
        try:
            original(self)
        finally:
            del self._bootstrap_inner

    module.Thread.start = start


def _borrow_innermost(loans: Loans) -> _abi.Entry:
    """Forgets those that have ended."""
    while loans:
        entry: _abi.Entry = _library().telem_context_borrow(loans[-1])
        if any(entry.opaque):
            return entry
        loans.pop()
    return _abi.Entry()


class _Callback:
    """Stands in for a method among a protocol's attributes."""

    def __init__(self, protocol: Any, name: str, loans: Loans) -> None:
        self._attributes = vars(protocol)
        self._method = getattr(protocol, name)
        self._is_last = name == "connection_lost"
        self._loans = loans

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Left in place, they would keep the protocol until the collector runs.
        if self._is_last or not self._loans:
            for name in _CALLBACKS:
                if isinstance(self._attributes.get(name), _Callback):
                    del self._attributes[name]
        entry = _borrow_innermost(self._loans)
        try:
            return self._method(*args, **kwargs)
        finally:
            _library().telem_context_leave(entry)


def _follow_protocol(protocol: Any, loans: Loans) -> None:
    attributes = getattr(protocol, "__dict__", None)
    if attributes is None or not loans:
        return
    for name in _CALLBACKS:
        if hasattr(protocol, name) and name not in attributes:
            attributes[name] = _Callback(protocol, name, loans)


def lending_to_protocols(connect: Function) -> Function:
    """`connect`, a method of a loop that takes a factory of protocols."""
    @functools.wraps(connect)
    def connect_in_place(protocol_factory: Function, *args: Any, **kwargs: Any) -> Any:
        loans = _lend()

        def make_protocol() -> Any:
            protocol = protocol_factory()
            _follow_protocol(protocol, loans)
            return protocol

        return connect(make_protocol if loans else protocol_factory, *args, **kwargs)
    return connect_in_place
