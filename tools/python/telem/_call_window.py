"""The window of one test, for the pytest plugin."""

from __future__ import annotations

import contextlib
import json
from time import CLOCK_MONOTONIC, clock_gettime_ns  # Tests freeze the usual clocks.
from typing import Any, Iterator

from . import _abi
from ._errors import Error
from ._reader import Reader, _own_reader, _take, attach_self
from ._snapshot import Snapshot

TAKE_NO_EVENTS = 0x8


def totals_so_far() -> Snapshot | None:
    """Of the process's whole life. It makes no segment, and is None if there is none."""
    try:
        attachment = _own_reader(_abi.reader().telem_reader_attach_self)
        return Snapshot(_take(attachment, None, TAKE_NO_EVENTS))
    except Error:
        return None


class CallWindow:
    """What the process has recorded since the test's body began, read as a Snapshot is."""

    def __init__(self) -> None:
        """Makes no segment, since the test may never ask for the figures."""
        self._reader: Reader | None = None
        self.restart()

    def _attach(self) -> Reader:
        if self._reader is None:
            self._reader = attach_self()
        return self._reader

    def _totals(self) -> Snapshot:
        with self._attach()._attachment() as attachment:
            return Snapshot(_take(attachment, None, TAKE_NO_EVENTS))

    def _since_start(self, now: Snapshot) -> Snapshot:
        return now - self._start if self._start else now

    def _kept(self, now: Snapshot) -> Snapshot:
        recorded = self._since_start(now)
        return recorded - self._left_out if self._left_out else recorded

    def restart(self) -> None:
        """Leaves out all that came before, such as a warm-up."""
        self.iterations: int | None = None
        self._ended: Snapshot | None = None
        self._left_out: Snapshot | None = None
        self._causes: set[str] = set()
        self._start = self._totals() if self._reader else totals_so_far()
        self._wall_ns: int | None = None
        self._start_ns = clock_gettime_ns(CLOCK_MONOTONIC)

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        paused_ns = clock_gettime_ns(CLOCK_MONOTONIC)
        kept = self._kept(self._totals())
        # Work that is late now may come during the pause, and be left out with it.
        self._causes.update(kept.incomplete)
        try:
            yield
        finally:
            self._left_out = self._since_start(self._totals()) - kept
            self._start_ns += clock_gettime_ns(CLOCK_MONOTONIC) - paused_ns

    def stop(self) -> None:
        """Leaves out all that follows, such as the checking of results."""
        if self._wall_ns is None:
            self._wall_ns = clock_gettime_ns(CLOCK_MONOTONIC) - self._start_ns
        self._ended = self.snapshot()

    def snapshot(self) -> Snapshot:
        if self._ended:
            return self._ended
        kept = self._kept(self._attach().snapshot(None))
        if not self._causes:
            return kept
        figures = json.loads(kept.to_json())
        figures["incomplete"] = sorted(self._causes.union(kept.incomplete))
        return Snapshot.from_json(json.dumps(figures))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.snapshot(), name)
