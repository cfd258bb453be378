"""
An event loop's share of the spans that are only lent. A connection lies in those that made it, each
for as long as that is open, as a thread does.
"""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

from . import _abi, _threads
from ._calls import recording

Function = Callable[..., Any]
Loans = list[_threads.Loan]

_CALLBACKS = ("connection_made", "data_received", "buffer_updated", "eof_received",
              "datagram_received", "error_received", "pipe_data_received", "pipe_connection_lost",
              "process_exited", "pause_writing", "resume_writing", "connection_lost")


class _Thread(threading.local):
    started_in: frozenset[int] = frozenset()  # paths


_this_thread = _Thread()


@functools.cache
def _library() -> Any:
    return _abi.producer()


def _depart(loans: Loans) -> Callable[[], None]:
    def arrive() -> None:
        _this_thread.started_in = frozenset(loan.path for loan in loans)
    return arrive


def follow_threads() -> None:
    _threads.follow_threads(_library(), _depart)


def place_to_keep() -> recording.Place | None:
    """
    The place for a task or callback of this thread's own loop. None where the thread was started:
    they are there as long as the thread is, and must not stay for good.
    """
    place = recording.here()
    if place is None or not _this_thread.started_in:
        return place
    context = _library().telem_context_current()
    is_where_started = not context.span and context.path in _this_thread.started_in
    return None if is_where_started else place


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
        self._protocol = protocol
        self._name = name
        self._loans = loans

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        protocol = self._protocol
        # Left in place, they would keep the protocol until the collector runs.
        if self._name == "connection_lost" or not self._loans:
            _stop_following(protocol)
        # Looked up now, since a protocol may change its class.
        method = getattr(type(protocol), self._name)
        entry = _borrow_innermost(self._loans)
        try:
            return method(protocol, *args, **kwargs)
        finally:
            _library().telem_context_leave(entry)

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy or a pickle of the protocol gets its own method."""
        return getattr, (self._protocol, self._name)


def _stop_following(protocol: Any) -> None:
    attributes = vars(protocol)
    for name in _CALLBACKS:
        if isinstance(attributes.get(name), _Callback):
            del attributes[name]


def _is_method(protocol: Any, name: str) -> bool:
    if not hasattr(type(protocol), name):
        return False
    return getattr(getattr(protocol, name, None), "__self__", None) is protocol


def _follow_protocol(protocol: Any, loans: Loans) -> None:
    attributes = getattr(protocol, "__dict__", None)
    if attributes is None or not loans:
        return
    for name in _CALLBACKS:
        if _is_method(protocol, name) and name not in attributes:
            attributes[name] = _Callback(protocol, name, loans)


def lending_to_protocols(connect: Function) -> Function:
    """`connect`, a method of a loop that takes a factory of protocols."""
    @functools.wraps(connect)
    def connect_in_place(protocol_factory: Function, *args: Any, **kwargs: Any) -> Any:
        loans = _threads.lend(_library())

        def make_protocol() -> Any:
            protocol = protocol_factory()
            _follow_protocol(protocol, loans)
            return protocol

        return connect(make_protocol if loans else protocol_factory, *args, **kwargs)
    return connect_in_place
