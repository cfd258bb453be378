"""Attaching to processes, and taking snapshots and windows of them."""

from __future__ import annotations

import contextlib
import errno
import os
import weakref
from typing import IO, Any, Callable, Iterator

from . import _abi, _arguments
from ._errors import Error
from ._metrics import status
from ._native import Owned, call
from ._snapshot import Snapshot, own_snapshot


class Window(Snapshot):
    """The figures of one `with reader.window()` block, which are there once it has ended."""

    def __init__(self) -> None:
        self._difference: Owned | None = None

    def _native(self) -> Owned:
        if self._difference is None:
            raise RuntimeError("the window has no figures yet; read them after its `with` block")
        return self._difference


def _take(attachment: Owned, window: bytes | None, flags: int = 0) -> Owned:
    call(_abi.reader().telem_reader_refresh, attachment)
    return own_snapshot(_abi.reader().telem_snapshot_take, attachment, window, flags)


class Reader:
    """Made by attach() or attach_self(). Any number of threads may use one."""

    def __init__(self, connect: Callable[[], Owned]) -> None:
        self._connect = connect
        self._pid = os.getpid()
        self._idle: list[Owned] | None = [connect()]

    def _idle_attachments(self) -> list[Owned]:
        if self._idle is not None and self._pid != os.getpid():
            self._idle, self._pid = [], os.getpid()
        idle = self._idle
        if idle is None:
            raise ValueError("the reader is closed")
        return idle

    @contextlib.contextmanager
    def _attachment(self) -> Iterator[Owned]:
        """
        Lends a C reader, which serves one caller at a time. With no lock to hold, neither a fork
        nor a signal handler can deadlock; and nobody's refresh drops a process from an open window.
        """
        idle = self._idle_attachments()
        try:
            attachment = idle.pop()
        except IndexError:
            attachment = self._connect()
        try:
            yield attachment
        finally:
            idle.append(attachment)

    def snapshot(self, window: str | None = "default", *, reset: bool = False) -> Snapshot:
        """
        The figures since `window` was last reset; with None, of the processes' whole lives. With
        `reset`, the window's next figures start at exactly these.
        """
        if window is None and reset:
            raise ValueError("whole lives cannot be reset; name a window")
        name = None if window is None else _arguments.name("the window's name", window)
        with self._attachment() as attachment:
            native = _take(attachment, name, _abi.TAKE_FOR_RESET if reset else 0)
            if reset:
                try:
                    call(_abi.reader().telem_snapshot_commit, native)
                except BaseException:
                    native.release()  # The traceback would keep it, and the window's lock, alive.
                    raise
        return Snapshot(native)

    def reset(self, window: str = "default") -> None:
        """Starts `window` afresh, discarding its figures."""
        name = _arguments.name("the window's name", window)
        with self._attachment() as attachment:
            call(_abi.reader().telem_reader_refresh, attachment)
            call(_abi.reader().telem_reader_reset, attachment, name)

    @contextlib.contextmanager
    def window(self) -> Iterator[Window]:
        """What is recorded during a `with` block. It resets nothing, and no reset moves it."""
        window = Window()
        with self._attachment() as attachment:
            before = _take(attachment, None)
            try:
                yield window
            finally:
                window._difference = own_snapshot(_abi.reader().telem_snapshot_diff,
                                                  _take(attachment, None), before)

    def close(self) -> None:
        """Detaches, once the calls and windows in progress have ended."""
        self._idle = None

    def __enter__(self) -> Reader:
        self._idle_attachments()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a reader cannot be copied or pickled; attach again instead")


def _own_reader(function: Any, *arguments: object) -> Owned:
    return Owned(call(function, *arguments), _abi.reader().telem_reader_close)


def _keep_input() -> IO[bytes]:
    """A reader attaches once for each caller, and standard input can be read only once."""
    import tempfile  # here, since few programs need it and it is slow to import

    attachment = _own_reader(_abi.reader().telem_reader_attach, None, b"-", 0)
    file = tempfile.TemporaryFile()
    call(_abi.reader().telem_reader_save, attachment, file.fileno())
    return file


def attach(target: int | _arguments.PathLike | None = None, *,
           directory: _arguments.PathLike | None = None, all_processes: bool = False,
           allow_empty: bool = False, rank: int | None = None) -> Reader:
    """
    Attaches to a PID, a job, a name, or the path of a segment, a saved copy or a folder of copies;
    "-" reads copies from standard input. With no target it attaches to the only candidate, or to
    `all_processes`. With `allow_empty` it succeeds before anything matches. With `rank` it reads
    only the processes of that rank.
    """
    if isinstance(target, int):
        target = f"pid:{_arguments.unsigned('the PID', target, 2**31 - 1)}"
    elif isinstance(target, os.PathLike):
        target = os.path.abspath(target)
    kept_input = _keep_input() if target == "-" else None
    if kept_input:
        target = f"/proc/self/fd/{kept_input.fileno()}"
    arguments = (_arguments.path("the directory", directory), _arguments.path("the target", target),
                 (_abi.ATTACH_ALL if all_processes else 0)
                 | (_abi.ATTACH_EMPTY if allow_empty else 0))

    def connect() -> Owned:
        attachment = _own_reader(_abi.reader().telem_reader_attach, *arguments)
        if rank is not None:
            code = -_abi.reader().telem_reader_select_rank(attachment,
                                                           _arguments.unsigned("the rank", rank))
            if code and not (allow_empty and code == errno.ESRCH):
                raise Error(code, f"cannot select rank {rank}: {os.strerror(code)}")
        return attachment

    reader = Reader(connect)
    if kept_input:
        weakref.finalize(reader, kept_input.close)
    return reader


def _connect_to_self() -> Owned:
    code = status()
    if code:
        raise Error(code, f"this process exports nothing: {os.strerror(code)}; "
                          "check TELEM_OFF and TELEM_DIR")
    return _own_reader(_abi.reader().telem_reader_attach_self)


def attach_self() -> Reader:
    """Attaches to the calling process; after a fork, the child's copy reads the child."""
    return Reader(_connect_to_self)
