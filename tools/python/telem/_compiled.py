"""
Lets torch.compile trace through recording calls, and leaves its graphs as they were.

A call into C would break the graph. But the compiler repeats, after each run of a graph, the
assignments to attributes that it has traced. So while it traces, a call only notes itself in
`_relay.calls`, and assigning to that attribute makes the calls. A span cannot be timed so: its
operations have no place of their own in the graph. It marks the figures as incomplete instead.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable, Iterator, Mapping

from . import _decorating, _imports, _metrics
from ._calls import recording
from ._metrics import Counter, Gauge, Timer

_LOSS = {"adapter": "python", "cause": "compiled_away"}
# A call's method is the key, since the compiler can carry text but no method of C.
_originals: dict[str, Callable[[Any, Any], None]] = {}
_relay: Any
_torch: Any


@functools.cache
def _spans_lost() -> Counter:
    return Counter("adapter_errors", _LOSS)


def _make_calls(calls: tuple[tuple[str, Any, Any], ...]) -> None:
    unknown = None
    try:
        for method, subject, argument in calls:
            if method != "span":
                _originals[method](subject, argument)
                continue
            _originals["Counter.add"](_spans_lost(), 1)
            if unknown is None and _spans_lost()._id:
                # What follows may lie inside that span.
                unknown = recording.unknown_place()
                unknown.enter()
    finally:
        if unknown:
            unknown.leave()


def _can_relay() -> bool:
    """Runs while tracing. Inside activation checkpointing or cond(), nothing may be assigned."""
    with contextlib.suppress(AttributeError):
        tracer = _torch._dynamo.symbolic_convert.InstructionTranslator.current_tx()
        if tracer.output.current_tracer.parent is None:
            return True
    Gauge("adapter_incomplete", _LOSS).set(1)
    return False


def _note(method: str, subject: Any, argument: Any) -> None:
    if _can_relay():
        _relay.calls = _relay.calls + ((method, subject, argument),)


def _traced_span(name: Any, labels: Mapping[str, str] | None = None, *,
                 detached: bool = False) -> Any:
    _note("span", None, None)
    # The only kind of manager under which a graph can break and go on.
    return contextlib.nullcontext()


def _traced_may_be_work(span: Any, result: Any, is_wrapper: bool) -> bool:
    return False


def _make_traceable(is_tracing: Callable[[], bool]) -> None:
    """Puts Python in front of the methods in C, which from now on take some 100 ns longer."""
    counter_add, gauge_add, gauge_set = Counter.add, Gauge.add, Gauge.set
    timer_record, timer_span = Timer.record, Timer.span
    _originals.update({"Counter.add": counter_add, "Gauge.add": gauge_add, "Gauge.set": gauge_set,
                       "Timer.record": timer_record})

    def add(self: Counter, amount: Any = 1) -> None:
        return _note("Counter.add", self, amount) if is_tracing() else counter_add(self, amount)

    def change(self: Gauge, amount: Any) -> None:
        return _note("Gauge.add", self, amount) if is_tracing() else gauge_add(self, amount)

    def set(self: Gauge, value: Any) -> None:
        return _note("Gauge.set", self, value) if is_tracing() else gauge_set(self, value)

    def record(self: Timer, duration_ns: Any) -> None:
        if is_tracing():
            return _note("Timer.record", self, duration_ns)
        return timer_record(self, duration_ns)

    def span(self: Timer, *, detached: bool = False) -> Any:
        if is_tracing():
            return _traced_span(self)
        return timer_span(self, detached=True) if detached else timer_span(self)

    for owner, name, method in [(Counter, "add", add), (Gauge, "add", change), (Gauge, "set", set),
                                (Timer, "record", record), (Timer, "span", span)]:
        # A bound method is pickled by this name.
        method.__name__ = name
        setattr(owner, name, method)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _own_code() -> Iterator[CodeType]:
    for name, module in list(sys.modules.items()):
        if not name.startswith("telem._"):
            continue
        for member in list(vars(module).values()):
            if getattr(member, "__module__", None) != name:
                continue
            for each in vars(member).values() if isinstance(member, type) else [member]:
                function = getattr(each, "__wrapped__", each)
                if isinstance(function, FunctionType):
                    yield from _with_inner_code(function.__code__)


def _prepare(dynamo: ModuleType) -> None:
    global _relay, _torch
    _torch = sys.modules["torch"]
    try:
        is_tracing = _torch.compiler.is_dynamo_compiling
        skip_code, graph = dynamo.eval_frame.skip_code, dynamo.output_graph.OutputGraph
    except AttributeError:
        return  # As before PyTorch 2.3. The calls then break the graph, and record.

    class Relay(recording.Relay):
        __slots__ = ()  # Or PyTorch 2.4 does not read `calls`.

    _relay = Relay(_make_calls)
    dynamo.assume_constant_result(_can_relay)
    setattr(_metrics.span, "_torchdynamo_inline", _traced_span)
    setattr(_decorating.may_be_work, "_torchdynamo_inline", _traced_may_be_work)
    # No graph starts in this package, so a decorator around all that is compiled records as ever.
    for code in _own_code():
        skip_code(code)

    # Optimizers import the compiler too. Only a program that compiles should pay.
    make_graph = graph.__init__

    def make_first_graph(*args: Any, **kwargs: Any) -> None:
        if not _originals:
            _make_traceable(is_tracing)
        make_graph(*args, **kwargs)

    graph.__init__ = functools.wraps(make_graph)(make_first_graph)


def await_compiler() -> None:
    # Without the extension the calls break the graph, and record.
    if hasattr(recording, "Relay"):
        _imports.when_imported("torch._dynamo", _prepare)
