"""Compiles functions with and without recording calls, and prints their graphs and the figures."""

import contextlib
import json
import types

import telem

# Made before PyTorch is imported, as a program's metrics may be.
rows = telem.Counter("rows", by_span=True)
level = telem.Gauge("level")
timer = telem.Timer("timer")

import torch  # noqa: E402
import torch.utils.checkpoint  # noqa: E402

RUNS = 3
state = types.SimpleNamespace()


class Nothing:
    def add(self, amount=1):
        pass

    set = record = add

    def span(self, *name):
        return contextlib.nullcontext()


def cases(span, decorate, rows, level, timer):
    def span_in_loop(x):
        for _ in range(3):
            with span("layer"):
                x = x.sin() + 1
        return x

    def metrics(x):
        for _ in range(3):
            x = x.sin() + 1
            rows.add(x.shape[0])
        rows.add()
        level.set(2.0)
        level.add(amount=0.5)
        timer.record(7)
        return x

    def changing_values(x):
        rows.add(state.count)
        level.set(state.level)
        return x.sin()

    def counter_in_span(x):
        with timer.span():
            rows.add(2)
            return x.cos()

    @decorate("inner")
    def inner(x):
        return x.cos()

    def calls_decorated(x):
        return inner(x.sin()) + 1

    @decorate("whole")
    def decorated(x):
        return x.sin() + 1

    def breaks_in_span(x):
        with span("layer"):
            x = x.sin()
            torch._dynamo.graph_break()
            return x.cos()

    def checkpointed(x):
        return torch.utils.checkpoint.checkpoint(span_in_loop, x, use_reentrant=False)

    return [metrics, changing_values, decorated, span_in_loop, counter_in_span, calls_decorated,
            breaks_in_span, checkpointed]


def graphs_of(function):
    graphs = []

    def backend(graph, inputs):
        graphs.append([getattr(node.target, "__name__", node.target) for node in graph.graph.nodes
                       if node.op.startswith("call")])
        return graph

    torch._dynamo.reset()
    compiled = torch.compile(function, backend=backend,
                             fullgraph=function.__name__ != "breaks_in_span")
    for run in range(RUNS):
        state.count, state.level = 10 + run, run / 2
        compiled(torch.ones(4))
    return graphs


nothing = Nothing()
plain = cases(nothing.span, lambda name: lambda function: function, nothing, nothing, nothing)
results = {}
with telem.attach_self() as reader:
    for without, recording in zip(plain, cases(telem.span, telem.span, rows, level, timer)):
        with reader.window() as seen:
            graphs = graphs_of(recording)
        results[without.__name__] = {"with": graphs, "without": graphs_of(without),
                                     "snapshot": seen.to_json()}
print(json.dumps(results))
