"""Record and read libtelemetry's counters, gauges, timers and spans."""

from . import _compiled
from ._errors import Error
from ._figures import (Bucket, CounterFigures, GaugeFigures, KernelFigures, Launch, OpenSpan,
                       Process, ShapeRow, SpanRow, TimerFigures)
from ._metrics import Counter, Gauge, Timer, init, now_ns, span, status
from ._reader import Reader, Window, attach, attach_self
from ._snapshot import Snapshot
from ._spans import Span

__all__ = [
    "Bucket", "Counter", "CounterFigures", "Error", "Gauge", "GaugeFigures", "KernelFigures",
    "Launch", "OpenSpan", "Process", "Reader", "ShapeRow", "Snapshot", "Span", "SpanRow", "Timer",
    "TimerFigures", "Window", "attach", "attach_self", "init", "now_ns", "span", "status",
]

_compiled.await_compiler()
