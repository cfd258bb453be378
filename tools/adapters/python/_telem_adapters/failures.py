"""
The exception that ends a process: its type, its site, and the spans in which it was raised.

Those spans have ended by then, so each tells of an exception that leaves it: see leaves_span().
Nothing may hold on to an exception, whose frames can hold a device's memory. So one is known again
by its address and the lines that it has come through.
"""

from __future__ import annotations

import _ctypes
import _thread
import os
import sys

from .sites import call, learn_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

MOST_NOTES = 4096
OUTERMOST_CODE = ("<module>", "_run_module_as_main")
PATH_LOST = 1  # TELEM_PATH_LOST
# No note is taken of others: a server that fails cancels its tasks by the thousand.
NOTED_TYPES = (Exception, KeyboardInterrupt)

_foreign: Any = _ctypes
_Word: Any = type("_Word", (_foreign._SimpleCData,), {"_type_": "Q"})


class _Note:
    """Where an exception was when it left its first span."""

    def __init__(self, trail: list[tuple[int, int]]) -> None:
        span, path = _Word(), _Word()
        call("context", _foreign.byref(span), _foreign.byref(path))
        self.span: int = span.value
        self.path: int = path.value
        self.thread = _thread.get_ident()
        self.trail = trail


# By the exception's address. When the newer ones are too many, they take the place of the older.
_newer: dict[int, _Note] = {}
_older: dict[int, _Note] = {}


def _age_notes() -> None:
    global _newer, _older
    _newer, _older = {}, _newer


def _forget_notes() -> None:
    _newer.clear()
    _older.clear()


def _tracebacks(exception: BaseException) -> list[TracebackType]:
    """Innermost first."""
    found = []
    traceback = exception.__traceback__
    while traceback:
        found.append(traceback)
        traceback = traceback.tb_next
    return found[::-1]


def _first_note(exception: BaseException) -> _Note:
    """The note that it has, or else one of where it is now."""
    now = _Note([(id(step.tb_frame.f_code), step.tb_lasti) for step in _tracebacks(exception)])
    note = _newer.get(id(exception)) or _older.get(id(exception))
    if not note or now.trail[:len(note.trail)] != note.trail:
        return now
    # A span that began after the note is not around the one that took it: this is a new exception.
    return now if now.thread == note.thread and now.span > note.span else note


def leaves_span(exception: BaseException) -> None:
    """The thread must still be in that span."""
    if not isinstance(exception, NOTED_TYPES) or not call("is_recording"):
        return
    _newer[id(exception)] = _first_note(exception)
    if len(_newer) >= MOST_NOTES:
        _age_notes()


def _site(exception: BaseException) -> int:
    learn_path()
    for step in _tracebacks(exception):
        file = step.tb_frame.f_code.co_filename.encode(errors="surrogateescape")
        site = call("site", file, step.tb_lineno) if step.tb_lineno else 0
        if site:
            return site
    return 0


def _record(exception: BaseException) -> None:
    if call("is_recording"):
        path = _first_note(exception).path if isinstance(exception, NOTED_TYPES) else PATH_LOST
        call("fail", type(exception).__name__.encode(), _site(exception), _Word(path))


def record_if_fatal(exception: BaseException | None) -> None:
    """Prompts and test runners put exceptions into sys.last_value too, and go on."""
    traceback = getattr(exception, "__traceback__", None)
    if exception is None or not traceback or sys.flags.inspect or hasattr(sys, "ps1"):
        return
    if not traceback.tb_frame.f_back and traceback.tb_frame.f_code.co_name in OUTERMOST_CODE:
        _record(exception)


def watch_workers(process_class: Any) -> None:
    """A worker of multiprocessing prints its exception itself, and may leave by os._exit()."""
    bootstrap = process_class._bootstrap

    def bootstrap_watched(self: Any, *args: Any, **kwargs: Any) -> Any:
        run = self.run

        def run_watched() -> Any:
            del self.run
            try:
                return run()
            except SystemExit as leaving:
                # This is how torch.multiprocessing ends a worker, after passing its exception on.
                if leaving.code and leaving.__context__ is not None:
                    _record(leaving.__context__)
                raise
            except BaseException as exception:
                _record(exception)
                raise

        self.run = run_watched
        return bootstrap(self, *args, **kwargs)

    process_class._bootstrap = bootstrap_watched


os.register_at_fork(after_in_child=_forget_notes)
