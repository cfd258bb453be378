"""Counters, gauges, timers and spans, read back through the package's own reader."""

import asyncio
import contextlib
import copy
import errno
import functools
import inspect
import multiprocessing
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from interpreter import isolated, python

import telem


def figures():
    with telem.attach_self() as reader:
        return reader.snapshot()


def open_spans():
    return [(span.name, span.depth) for span in figures().open_spans]


@isolated
def test_figures_read_back():
    telem.init("trainer")
    telem.Counter("sent", {"to": "行\udcff", "by": "dma"}, unit="bytes").add(2**64 - 2)
    telem.Gauge("depth").set(5)
    telem.Gauge("depth").add(-1.5)
    for duration in range(1000, 101000, 1000):
        telem.Timer("step").record(duration)
    telem.Timer("unused")
    snapshot = figures()
    assert snapshot.counters == (
        telem.CounterFigures("sent", {"by": "dma", "to": "行\udcff"}, "bytes", 2**64 - 2),)
    assert snapshot.gauge("depth") == 3.5
    step = snapshot.timer("step")
    assert (step.count, step.total_ns, step.mean_ns) == (100, 5050000, 50500)
    assert step.percentile_ns(90) == pytest.approx(90000, rel=0.032)
    assert snapshot.timer("unused").percentile_ns(50) is snapshot.timer("unused").mean_ns is None
    assert [(each.name, each.pid, each.state) for each in snapshot.processes] == [
        ("trainer", os.getpid(), "running")]


@isolated
def test_bad_arguments_raise_and_record_nothing():
    counter, gauge, timer = telem.Counter("c"), telem.Gauge("g"), telem.Timer("t")
    for error, function, *arguments in [
        (ValueError, telem.Counter, "c\0d"), (ValueError, telem.Counter, ""),
        (ValueError, telem.Counter, "é" * 2049), (ValueError, telem.Counter, "\ud800"),
        (TypeError, telem.Counter, None), (ValueError, telem.Gauge, "c"),
        (ValueError, telem.Counter, "c", {"k": "\0"}), (TypeError, telem.Counter, "c", {"k": 1}),
        (TypeError, telem.Counter, "c", "k"), (ValueError, telem.init, "a\0"),
        (ValueError, telem.Counter, "c", {str(key): "" for key in range(33)}),
        (ValueError, counter.add, -1), (ValueError, counter.add, 2**64),
        (TypeError, counter.add, 1.5), (TypeError, gauge.set, "1"),
        (OverflowError, gauge.add, 10**400), (ValueError, timer.record, 2**64 - 1),
        (ValueError, telem.span, "a\0"), (TypeError, telem.span, print),
        (TypeError, telem.span("s"), dict), (TypeError, copy.copy, telem.span("s")),
    ]:
        with pytest.raises(error):
            function(*arguments)
    snapshot = figures()
    assert (snapshot.counter("c"), snapshot.gauge("g"), snapshot.timer("t").count) == (0, 0, 0)
    assert (len(snapshot.counters), snapshot.errors) == (1, {})


@isolated
def test_with_recording_off_the_program_runs():
    os.environ["TELEM_OFF"] = "1"
    telem.Counter("c").add()
    assert telem.span("s")(lambda: 7)() == 7
    assert telem.status() == errno.ECANCELED
    with pytest.raises(telem.Error, match="exports nothing"):
        telem.attach_self()


@isolated
def test_spans_nest_recurse_and_end_on_exceptions():
    @telem.span("descend")
    def descend(levels):
        return descend(levels - 1) if levels else open_spans()

    @contextlib.contextmanager
    def wrapped():
        with telem.span("wrapped"):
            yield

    telem.init(job="decorating-made-no-segment")
    outer = telem.Timer("outer").span()
    with pytest.raises(RuntimeError, match="open already"), outer, wrapped():
        assert descend(1) == [("outer", 0), ("wrapped", 1), ("descend", 2), ("descend", 3)]
        with outer:
            pass
    assert open_spans() == []
    assert [timer.count for timer in figures().timers] == [2, 1, 1]
    assert descend.__name__ == "descend"


@isolated
def test_threads_share_metrics_and_decorators():
    counter = telem.Counter("calls")
    work = telem.span("work")(counter.add)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: [work(3) for _ in range(500)], range(16)))
    assert (figures().counter("calls"), figures().timer("work").count) == (24000, 8000)


@isolated
def test_a_generator_is_timed_to_its_end_on_any_thread():
    @telem.span("whole")
    def echo():
        with telem.span("block"):
            return (yield 1)

    assert inspect.isgeneratorfunction(echo)
    generator = echo()
    assert next(generator) == 1
    assert sorted(span.path for span in figures().open_spans) == [("whole",), ("whole", "block")]
    assert figures().timer("whole").count == 0
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(generator.send, "back").exception().value == "back"
    assert [timer.count for timer in figures().timers] == [1, 1] and figures().errors == {}


@isolated
def test_more_tasks_than_spans_can_nest():
    @telem.span("task")
    async def task(number):
        with telem.span("block"):
            await asyncio.sleep(0.01)
        return number

    @telem.span("stream")
    async def stream():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"

    async def main():
        assert await asyncio.gather(*map(task, range(200))) == list(range(200))
        assert [item async for item in stream()] == [1, None]
        items = stream()
        assert [await items.asend(None), await items.asend(2), await items.athrow(KeyError())] == [
            1, 2, "caught"]
        await items.aclose()

    asyncio.run(main())
    snapshot = figures()
    assert [timer.count for timer in snapshot.timers] == [200, 2, 200] and snapshot.errors == {}
    assert snapshot.timer("task").mean_ns >= 9e6


@isolated
def test_a_fork_counts_from_zero_and_leaves_its_parent_alone():
    counter, reader = telem.Counter("work"), telem.attach_self()
    counter.add(7)
    with telem.span("across"):
        child = os.fork()
    if child == 0:
        counter.add(500)
        snapshot = reader.snapshot()
        os._exit(snapshot.counter("work") != 500 or any(each.count for each in snapshot.timers))
    assert os.waitpid(child, 0)[1] == 0
    assert (reader.snapshot().counter("work"), reader.snapshot().timer("across").count) == (7, 1)


@isolated
def test_a_metric_can_be_sent_to_a_spawned_process():
    os.environ["TELEM_JOB"] = "pool"
    telem.Gauge("takes_the_first_handle")
    counter = telem.Counter("work", {"by": "worker"})
    worker = multiprocessing.get_context("spawn").Process(target=counter.add, args=(5,))
    worker.start()
    worker.join()
    assert telem.attach("pool").snapshot().counter("work", {"by": "worker"}) == 5


@isolated
def test_init_gives_the_rank_at_any_time_and_refuses_one_outside_the_world():
    telem.Counter("first")
    telem.init(rank=2, world_size=4)
    for wrong in {"rank": 4, "world_size": 4}, {"world_size": 4}, {"rank": -1}:
        with pytest.raises(ValueError):
            telem.init(**wrong)
    assert [(each.rank, each.world_size) for each in figures().processes] == [(2, 4)]


@isolated
def test_arguments_may_be_given_by_name():
    telem.Counter("c").add(amount=True)
    telem.Gauge("g").set(value=2)
    telem.Gauge("g").add(amount=0.5)
    telem.Timer("t").record(duration_ns=9)
    with telem.Timer("s").span(detached=True):
        assert [(span.name, span.detached) for span in figures().open_spans] == [("s", True)]
    for wrong in (lambda: telem.Counter("c").add(1, 2), lambda: telem.Counter("c").add(value=1),
                  telem.Gauge("g").set, lambda: telem.Timer("t").span(True), telem.Span):
        with pytest.raises(TypeError):
            wrong()
    snapshot = figures()
    assert (snapshot.counter("c"), snapshot.gauge("g"), snapshot.timer("t").total_ns) == (1, 2.5, 9)


def test_a_decorated_function_is_sent_to_a_worker_by_value(tmp_path):
    pytest.importorskip("cloudpickle")
    python("-c", """
import cloudpickle, telem
rows = telem.Counter("rows")
@telem.span("load", {"from": "disk"})
def load(count):
    with telem.span("parse"):
        rows.add(count)
open("task", "wb").write(cloudpickle.dumps(load))
""", cwd=tmp_path)
    worker = python("-c", """
import pickle, telem
pickle.load(open("task", "rb"))(5)
seen = telem.attach_self().snapshot()
print(seen.counter("rows"), seen.timer("load", {"from": "disk"}).count, seen.timer("parse").count)
""", cwd=tmp_path)
    assert worker.stdout == "5 1 1\n"


@telem.span("named")
def named():
    pass


def test_a_decorated_function_pickles_by_name():
    assert pickle.loads(pickle.dumps(named)) is named


def through(change):
    def decorate(function):
        return functools.wraps(function)(lambda: change(function()))
    return decorate


@isolated
def test_above_another_decorator_a_span_times_the_work():
    @telem.span("manager")
    @contextlib.contextmanager
    def manager():
        yield 5

    @telem.span("async manager")
    @contextlib.asynccontextmanager
    async def async_manager():
        yield 6

    async def work():
        await asyncio.sleep(0.02)
        return 7

    def items():
        yield time.sleep(0.02)

    @functools.wraps(time.sleep)
    def in_thread():
        return asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.04)

    async def main():
        async with async_manager() as value:
            assert (value, await telem.span("coroutine")(lambda *args: work(*args))()) == (6, 7)
        await telem.span("thread")(in_thread)()
        task = telem.span("task")(through(asyncio.ensure_future)(work))()
        assert isinstance(task, asyncio.Task) and await task == 7

    with manager() as value:
        assert (value, open_spans()) == (5, [("manager", 0)])
        time.sleep(0.02)
    as_decorator = manager()(lambda: time.sleep(0.02))
    as_decorator(), as_decorator()
    asyncio.run(main())
    assert telem.span("at once")(through(asyncio.run)(work))() == 7
    assert list(telem.span("generator")(through(iter)(items))()) == [None]
    timers = figures().timers
    assert {timer.name: timer.count for timer in timers} == {
        "manager": 3, "async manager": 1, "coroutine": 1, "task": 1, "at once": 1, "generator": 1,
        "thread": 1}
    assert all(timer.percentile_ns(0) > 19e6 for timer in timers)


@isolated
def test_a_result_that_happens_to_be_a_manager_is_left_alone():
    with telem.span("open")(open)(os.devnull) as file:
        assert figures().timer("open").count == 1 and file.name == os.devnull


@isolated
def test_a_resource_or_a_primed_generator_from_a_decorator_is_left_alone():
    async def connect():
        return open(os.devnull)

    def echo():
        yield (yield)

    def primed(generator):
        next(generator)
        return generator

    with telem.span("connect")(through(asyncio.run)(connect))() as file:
        assert figures().timer("connect").count == 1 and file.name == os.devnull
    assert telem.span("echo")(through(primed)(echo))().send(5) == 5


@isolated
def test_a_plain_function_that_returns_a_coroutine_has_its_own_time():
    @telem.span("eager")
    def eager():
        return asyncio.sleep(0, time.sleep(0.02))

    asyncio.run(eager())
    assert figures().timer("eager").total_ns > 19e6
