"""Snapshots: looking up their figures, and snapshot JSON."""

from __future__ import annotations

import ctypes
import difflib
import itertools
import os
from functools import cached_property
from typing import Any, Iterator, Mapping, Sequence, TypeVar

from . import _abi, _arguments, _figures
from ._errors import Error
from ._figures import (CounterFigures, GaugeFigures, KernelFigures, Launch, OpenSpan, Process,
                       TimerFigures)
from ._native import Owned, call

Figures = TypeVar("Figures", CounterFigures, GaugeFigures, TimerFigures, KernelFigures)


def own_snapshot(function: Any, *arguments: object) -> Owned:
    return Owned(call(function, *arguments), _abi.reader().telem_snapshot_free)


def _find(kind: str, among: Sequence[Figures], name: str, labels: Mapping[str, str] | None,
          **more: object) -> Figures:
    _arguments.text("the name", name)
    wanted: dict[str, object] = {**more, "labels": dict(labels or {})}
    namesakes = [figures for figures in among if figures.name == name]
    found = [{key: getattr(figures, key) for key in wanted} for figures in namesakes]
    if wanted in found:
        return namesakes[found.index(wanted)]
    if namesakes:
        raise KeyError(f"no {kind} {name!r} with {wanted}; it has {', '.join(map(str, found))}")
    nearest = difflib.get_close_matches(name, [figures.name for figures in among], n=1)
    raise KeyError(f"no {kind} {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))


class Snapshot:
    """Figures that no longer change. Made by a Reader or by from_json(); outlives its reader."""

    def __init__(self, native: Owned) -> None:
        if not isinstance(native, Owned):
            raise TypeError("snapshots come from Reader.snapshot() and Snapshot.from_json()")
        self._taken = native

    def _native(self) -> Owned:
        return self._taken

    @staticmethod
    def from_json(text: str) -> Snapshot:
        """Parses one snapshot. Raises Error if `text` is not one."""
        if not isinstance(text, str):
            raise TypeError(f"snapshot JSON must be a str, not {type(text).__name__}")
        raw = text.encode("utf-8", "surrogateescape")
        return Snapshot(own_snapshot(_abi.reader().telem_snapshot_from_json, raw, len(raw), None))

    def to_json(self) -> str:
        """One line of snapshot JSON, without the newline."""
        address = call(_abi.reader().telem_snapshot_to_json, self._native())
        try:
            return ctypes.string_at(address).decode()
        finally:
            _abi.libc().free(address)

    def as_sample(self, benchmark: str, iterations: int | None = None,
                  context: Mapping[str, str] | None = None) -> Snapshot:
        """A copy that the gate judges as so many iterations of `benchmark`, on this machine."""
        library, sample = _abi.reader(), Snapshot.from_json(self.to_json())
        pairs = [_abi.Label(*pair) for pair in _arguments.labels(context)]
        count = _abi.UNKNOWN if iterations is None else _arguments.unsigned("a count", iterations)
        code = -(library.telem_snapshot_describe_host(sample._native())
                 or library.telem_snapshot_describe(
                     sample._native(), _arguments.name("the benchmark", benchmark), count,
                     (_abi.Label * len(pairs))(*pairs), len(pairs)))
        if code:
            raise Error(code, f"cannot describe the sample: {os.strerror(code)}")
        return sample

    def __sub__(self, earlier: Snapshot) -> Snapshot:
        """What was recorded between two snapshots of the same window."""
        return Snapshot(
            own_snapshot(_abi.reader().telem_snapshot_diff, self._native(), earlier._native()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot.from_json, (self.to_json(),)

    def _items(self, what: str) -> Iterator[Any]:
        native = self._native()
        item_at = getattr(_abi.reader(), f"telem_snapshot_{what}")
        pointers = (item_at(native, index) for index in itertools.count())
        return (pointer.contents for pointer in itertools.takewhile(bool, pointers))

    def _metrics(self, kind: str) -> Iterator[_abi.Metric]:
        return (raw for raw in self._items("metric") if raw.kind == _abi.KINDS.index(kind))

    def _summary(self, field: str) -> int:
        return int(getattr(_abi.reader().telem_snapshot_summary(self._native()).contents, field))

    @property
    def duration_ns(self) -> int | None:
        return _figures.known(self._summary("duration_ns"))

    @property
    def dropped_launches(self) -> int:
        """Launches that left the rings: missing from `launches`, but counted in `kernels`."""
        return self._summary("dropped_launches")

    @property
    def dropped_samples(self) -> int:
        """Samples that are missing from the figures."""
        return self._summary("dropped_samples")

    @property
    def dropped_processes(self) -> int:
        """Members of the job that began to record and whose figures are missing."""
        return self._summary("dropped_processes")

    @property
    def incomplete(self) -> dict[str, str]:
        """Each cause by which a figure may be too low, with the way out. Empty means exact."""
        return {_figures.decode(raw.name): _figures.decode(raw.advice)
                for raw in self._items("incomplete")}

    @property
    def benchmark(self) -> str | None:
        return _figures.decode_optional(
            _abi.reader().telem_snapshot_summary(self._native()).contents.benchmark)

    @property
    def iterations(self) -> int | None:
        return _figures.known(self._summary("iterations"))

    @property
    def context(self) -> dict[str, str]:
        return {_figures.decode(raw.key): _figures.decode(raw.value)
                for raw in self._items("context")}

    @cached_property
    def processes(self) -> tuple[Process, ...]:
        return tuple(_figures.process(raw) for raw in self._items("process") if not raw.folded)

    @property
    def folded_processes(self) -> int:
        """Ended members of the job that are in the figures, and no longer among `processes`."""
        return self._summary("folded_processes")

    @cached_property
    def counters(self) -> tuple[CounterFigures, ...]:
        return tuple(map(_figures.counter, self._metrics("counter")))

    @cached_property
    def gauges(self) -> tuple[GaugeFigures, ...]:
        return tuple(map(_figures.gauge, self._metrics("gauge")))

    @cached_property
    def timers(self) -> tuple[TimerFigures, ...]:
        return tuple(map(_figures.timer, self._metrics("timer")))

    @cached_property
    def kernels(self) -> tuple[KernelFigures, ...]:
        return tuple(map(_figures.kernel, self._metrics("kernel")))

    @cached_property
    def ops(self) -> tuple[KernelFigures, ...]:
        return tuple(map(_figures.kernel, self._items("op")))

    @cached_property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(map(_figures.launch, self._items("launch")))

    @cached_property
    def open_spans(self) -> tuple[OpenSpan, ...]:
        return tuple(map(_figures.open_span, self._items("open_span")))

    @property
    def errors(self) -> dict[str, int]:
        """Recording calls that failed, by cause."""
        return {_figures.decode(raw.cause): raw.count for raw in self._items("error")}

    def counter(self, name: str, labels: Mapping[str, str] | None = None) -> int:
        """The value of the counter with exactly these labels. Raises KeyError if there is none."""
        return _find("counter", self.counters, name, labels).value

    def gauge(self, name: str, labels: Mapping[str, str] | None = None) -> float | None:
        """The same for a gauge; None if its value is not finite."""
        return _find("gauge", self.gauges, name, labels).value

    def timer(self, name: str, labels: Mapping[str, str] | None = None) -> TimerFigures:
        return _find("timer", self.timers, name, labels)

    def kernel(self, name: str, precision: str | None = None,
               labels: Mapping[str, str] | None = None) -> KernelFigures:
        return _find("kernel", self.kernels, name, labels, precision=precision)
