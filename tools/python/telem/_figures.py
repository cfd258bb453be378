"""What a snapshot holds, as plain values. What is unknown is None."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _abi, _arguments


class Bucket(NamedTuple):
    lowest_ns: int
    highest_ns: int
    samples: int


@dataclass(frozen=True)
class Failure:
    """The exception that ended a process: the name of its type, and where it was raised."""

    exception: str
    path: tuple[str, ...] | None
    site: str | None


@dataclass(frozen=True)
class Process:
    id: str
    name: str | None
    pid: int
    job: str | None
    state: str
    window_sequence: int | None
    rank: int | None = None
    world_size: int | None = None
    host: str | None = None
    failure: Failure | None = None
    # Among saved copies: which run of the job it is of, and whether its host has stopped renewing.
    run: int | None = None
    stale: bool = False


@dataclass(frozen=True)
class SpanRow:
    """What lay inside `path`: () is outside any span, and None unknown or past the limit."""

    path: tuple[str, ...] | None
    value: int
    count: int
    timed_count: int
    total_ns: int


@dataclass(frozen=True)
class SiteRow(SpanRow):
    """What one line caused inside `path`; None is unknown or past the limit."""

    site: str | None


@dataclass(frozen=True)
class ShapeRow:
    """The launches of one shape; None is unknown or past the limit."""

    shape: dict[str, int] | None
    count: int
    timed_count: int
    total_ns: int


def _rows() -> Any:
    """A field that is None if the metric has no such rows."""
    return field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class CounterFigures:
    name: str
    labels: dict[str, str]
    unit: str | None
    value: int
    by_span: tuple[SpanRow, ...] | None = _rows()
    by_site: tuple[SiteRow, ...] | None = _rows()


@dataclass(frozen=True)
class GaugeFigures:
    name: str
    labels: dict[str, str]
    unit: str | None
    value: float | None


@dataclass(frozen=True)
class _Durations:
    name: str
    count: int
    timed_count: int
    total_ns: int
    buckets: tuple[Bucket, ...] = field(repr=False)

    @property
    def mean_ns(self) -> float | None:
        return self.total_ns / self.timed_count if self.timed_count else None

    def percentile_ns(self, percent: float) -> int | None:
        """The nearest-rank `percent` (0 to 100), to within 3.2 %."""
        percent = _arguments.real("the percentile", percent)
        if not 0 <= percent <= 100:
            raise ValueError(f"the percentile must be from 0 to 100, not {percent}")
        buckets = [_abi.Bucket(*bucket) for bucket in self.buckets]
        metric = _abi.Metric(kind=_abi.KINDS.index("timer"), count=self.count,
                             timed_count=self.timed_count, total_ns=self.total_ns,
                             buckets=(_abi.Bucket * len(buckets))(*buckets),
                             bucket_count=len(self.buckets))
        return known(_abi.reader().telem_metric_percentile(metric, percent))


@dataclass(frozen=True)
class TimerFigures(_Durations):
    labels: dict[str, str]
    by_span: tuple[SpanRow, ...] | None = _rows()
    by_site: tuple[SiteRow, ...] | None = _rows()


@dataclass(frozen=True)
class KernelFigures(_Durations):
    precision: str | None
    labels: dict[str, str] = field(default_factory=dict)
    by_span: tuple[SpanRow, ...] | None = _rows()
    by_shape: tuple[ShapeRow, ...] | None = _rows()


@dataclass(frozen=True)
class Launch:
    kernel: str
    precision: str | None
    time_ns: int | None
    duration_ns: int | None
    pid: int
    tid: int
    device: int | None
    stream: int | None
    shape: dict[str, int]
    tuning: dict[str, int]


@dataclass(frozen=True)
class OpenSpan:
    name: str | None
    pid: int
    tid: int
    depth: int
    elapsed_ns: int | None
    path: tuple[str, ...] | None = None
    detached: bool = False
    site: str | None = None
    process_id: str | None = None  # among saved copies, whose hosts use the same PIDs


def known(number: int) -> int | None:
    return None if number == _abi.UNKNOWN else number


def decode(raw: bytes | None) -> str:
    return (raw or b"").decode("utf-8", "surrogateescape")


def decode_optional(raw: bytes | None) -> str | None:
    return None if raw is None else decode(raw)


def _labels(raw: _abi.Metric) -> dict[str, str]:
    return {decode(label.key): decode(label.value) for label in raw.labels[:raw.label_count]}


def _values(raw: list[_abi.Value]) -> dict[str, int]:
    return {decode(item.key): item.value for item in raw}


def _by_span(raw: _abi.Metric) -> tuple[SpanRow, ...] | None:
    return tuple(SpanRow(None if row.is_null else tuple(map(decode, row.path[:row.depth])),
                         row.value, row.count, row.timed_count, row.total_ns)
                 for row in raw.by_span[:raw.by_span_count]) if raw.by_span else None


def _by_site(raw: _abi.Metric) -> tuple[SiteRow, ...] | None:
    return tuple(SiteRow(None if row.is_null else tuple(map(decode, row.path[:row.depth])),
                         row.value, row.count, row.timed_count, row.total_ns,
                         decode_optional(row.site))
                 for row in raw.by_site[:raw.by_site_count]) if raw.by_site else None


def _by_shape(raw: _abi.Metric) -> tuple[ShapeRow, ...] | None:
    return tuple(ShapeRow(None if row.is_null else _values(row.shape[:row.shape_count]),
                          row.count, row.timed_count, row.total_ns)
                 for row in raw.by_shape[:raw.by_shape_count]) if raw.by_shape else None


def _durations(raw: _abi.Metric) -> dict[str, Any]:
    buckets = tuple(Bucket(bucket.lowest_ns, bucket.highest_ns, bucket.count)
                    for bucket in raw.buckets[:raw.bucket_count])
    return {"name": decode(raw.name), "count": raw.count, "timed_count": raw.timed_count,
            "total_ns": raw.total_ns, "buckets": buckets, "labels": _labels(raw),
            "by_span": _by_span(raw)}


def _failure(raw: _abi.Failure) -> Failure | None:
    path = tuple(map(decode, raw.path[:raw.depth])) if raw.path else None
    if raw.exception is None:
        return None
    return Failure(decode(raw.exception), path, decode_optional(raw.site))


def process(raw: _abi.Process) -> Process:
    return Process(decode(raw.id), decode_optional(raw.name), raw.pid, decode_optional(raw.job),
                   decode(_abi.reader().telem_state_name(raw.state)), known(raw.window_sequence),
                   known(raw.rank), known(raw.world_size), decode_optional(raw.host),
                   _failure(raw.failure), raw.joined.run or None, raw.joined.stale)


def counter(raw: _abi.Metric) -> CounterFigures:
    return CounterFigures(decode(raw.name), _labels(raw), decode_optional(raw.unit), raw.value,
                          _by_span(raw), _by_site(raw))


def gauge(raw: _abi.Metric) -> GaugeFigures:
    return GaugeFigures(decode(raw.name), _labels(raw), decode_optional(raw.unit),
                        raw.level if math.isfinite(raw.level) else None)


def timer(raw: _abi.Metric) -> TimerFigures:
    return TimerFigures(**_durations(raw), by_site=_by_site(raw))


def kernel(raw: _abi.Metric) -> KernelFigures:
    return KernelFigures(**_durations(raw), precision=decode_optional(raw.precision),
                         by_shape=_by_shape(raw))


def launch(raw: _abi.LaunchRecord) -> Launch:
    return Launch(decode(raw.kernel), decode_optional(raw.precision), known(raw.time_ns),
                  known(raw.duration_ns), raw.pid, raw.tid, known(raw.device), known(raw.stream),
                  _values(raw.shape[:raw.shape_count]), _values(raw.tuning[:raw.tuning_count]))


def open_span(raw: _abi.OpenSpan) -> OpenSpan:
    path = tuple(map(decode, raw.path[:raw.path_depth])) if raw.path else None
    return OpenSpan(decode_optional(raw.name), raw.pid, raw.tid, raw.depth, known(raw.elapsed_ns),
                    path, raw.detached, decode_optional(raw.site), decode_optional(raw.process_id))
