"""Python's recording calls, beside empty Python and the libraries that people use."""

import os
import subprocess

from harness import Bench, Skipped

CALLS = 100_000
FEW_CALLS = 2_000
PEERS = """
import nvtx, prometheus_client
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider

prometheus_counter = prometheus_client.Counter("calls", "")
prometheus_timer = prometheus_client.Histogram("block", "")
otel_counter = MeterProvider([InMemoryMetricReader()]).get_meter("m").create_counter("calls")
tracer = TracerProvider().get_tracer("t")
"""
PROGRAM = """
import asyncio, sys, telem, time, timeit

class Empty:
    def add(self, amount): pass
    def __enter__(self): pass
    def __exit__(self, kind, value, traceback): pass
    def span(self): return self

empty, counter, timer = Empty(), telem.Counter("calls"), telem.Timer("block")
# The handle that a timer has when recording is off: what is left is the interpreter's share.
silent = telem.Timer("silent")
silent._id = 0
in_task = telem.Timer("in task")

IN_TASK = '''
async def task():
    await asyncio.sleep(0)
    start = time.perf_counter()
    for _ in range({calls}):
        {statement}
    return time.perf_counter() - start
'''
for line in sys.stdin:
    calls, where, statement = line.split(" ", 2)
    if where == "task":
        exec(IN_TASK.format(calls=calls, statement=statement))
        seconds = asyncio.run(task())
    else:
        seconds = timeit.timeit(statement, globals=globals(), number=int(calls))
    print(seconds * 1e9 / int(calls), flush=True)
seen = telem.attach_self().snapshot()
print(seen.counter("calls"), seen.timer("block").count, seen.timer("in task").count)
"""
CASES = {
    "empty method": "empty.add(1)",
    "Counter.add": "counter.add(1)",
    "empty context manager": "with empty: pass",
    "empty context manager from a call": "with empty.span(): pass",
    "with timer.span()": "with timer.span(): pass",
    "with a span that records nothing": "with silent.span(): pass",
    "with telem.span(name)": "with telem.span('named'): pass",
}
PEER_CASES = {
    "prometheus_client Counter.inc": "prometheus_counter.inc(1)",
    "OpenTelemetry Counter.add": "otel_counter.add(1)",
    "nvtx.annotate, no tool attached": "with nvtx.annotate('block'): pass",
    "prometheus_client Histogram.time": "with prometheus_timer.time(): pass",
    "OpenTelemetry span, no exporter": "with tracer.start_as_current_span('block'): pass",
}
TASK_CASES = {
    "in a task, a span": "with in_task.span(): pass",
    "in a task, a pause": "await asyncio.sleep(0)",
    "in a task, a span around a pause": "with in_task.span(): await asyncio.sleep(0)",
}
PEER_TASK_CASES = {
    "in a task, OpenTelemetry's span": "with tracer.start_as_current_span('block'): pass",
    "in a task, OpenTelemetry's span around a pause":
        "with tracer.start_as_current_span('block'): await asyncio.sleep(0)",
}


def measure(bench: Bench, python: str, with_peers: bool) -> None:
    package = next((bench.prefix or bench.build).rglob("_recording.abi3.so")).parent
    version = subprocess.check_output([python, "--version"], text=True).split()[1]
    child = bench.spawn(python, "-c", PEERS * with_peers + PROGRAM, stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, env={**os.environ, "PYTHONPATH": package.parent})

    def named(case: str) -> str:
        return f"{version.rpartition('.')[0]}: {case}"

    def case(calls: int, statement: str, where: str = "thread"):
        def sample() -> float:
            print(calls, where, statement, file=child.stdin, flush=True)
            return float(child.stdout.readline())
        return sample

    cases = {name: case(CALLS, code) for name, code in CASES.items()}
    cases |= {name: case(FEW_CALLS, code, "task") for name, code in TASK_CASES.items()}
    if with_peers:
        cases |= {name: case(FEW_CALLS, code) for name, code in PEER_CASES.items()}
        cases |= {name: case(FEW_CALLS, code, "task") for name, code in PEER_TASK_CASES.items()}
    bench.measure({named(name): sample for name, sample in cases.items()})
    rounds = len(bench.figures[named("Counter.add")].samples) + 1
    expected = [rounds * CALLS, rounds * CALLS, rounds * 2 * FEW_CALLS]
    bench.check(list(map(int, child.communicate()[0].split())) == expected, "every call reads back")
    bench.within(named("Counter.add"), named("empty method"), 1.5)
    for empty in "empty context manager", "empty context manager from a call":
        bench.within(named("with timer.span()"), named(empty), 1.2)
    bench.ratio(named("with a span that records nothing"), named("empty context manager"))
    bench.ratio(named("in a task, a span around a pause"), named("in a task, a pause"))
    if with_peers:
        for ours in "span", "span around a pause":
            bench.ratio(named(f"in a task, OpenTelemetry's {ours}"), named(f"in a task, a {ours}"))


def run(bench: Bench) -> None:
    if not {"PEERS_PYTHON", "TEST_WGPU_PYTHON"} <= set(os.environ):
        raise Skipped("the peers come from conda-forge, which needs micromamba")
    measure(bench, os.environ["PEERS_PYTHON"], with_peers=True)
    # Python's own calls get faster with each version, and the clock does not.
    measure(bench, os.environ["TEST_WGPU_PYTHON"], with_peers=False)
