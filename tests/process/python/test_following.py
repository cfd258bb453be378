"""Spans in coroutines and generators, and work that is handed on."""

import asyncio
import cProfile
import functools
import gc
import logging
import os
import re
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest
from interpreter import isolated, peer, python
from support import TELEM, run

import telem

SEEDS = 500 if os.environ.get("TELEM_SOAK") else 20
ENDLESS = {"coroutine": """
async def work():
    with telem.span("step"):
        await asyncio.sleep(0)
        wait()
asyncio.run(work())
""", "generator": """
def work():
    with telem.span("step"):
        yield
for _ in work():
    wait()
"""}


def figures():
    with telem.attach_self() as reader:
        return reader.snapshot()


def paths(name="work"):
    counter = next(each for each in figures().counters if each.name == name)
    return {row.path: row.value for row in counter.by_span if row.value}


def check(directory, rule, snapshot, status):
    (directory / "budgets").write_text(rule + "\n")
    (directory / "figures").write_text(snapshot)
    return run(TELEM, "check", directory / "budgets", directory / "figures", status=status)


@pytest.mark.parametrize("variable, loop", [
    (None, "asyncio"), (None, "uvloop"), ("PEERS_PYTHON", "asyncio"),
    ("TEST_WGPU_PYTHON", "asyncio"), ("TEST_WGPU_PYTHON", "eager"),
    ("TEST_FREE_THREADED_PYTHON", "asyncio"), ("TEST_FREE_THREADED_PYTHON", "eager")])
def test_random_trees_get_the_paths_of_a_plain_recomputation(variable, loop):
    if loop == "uvloop":
        pytest.importorskip("uvloop")
    program = peer(variable) if variable else sys.executable
    script = Path(__file__).with_name("trees.py")
    assert python("-W", "error", script, loop, SEEDS, program=program).stderr == ""


@pytest.mark.parametrize("rule", ["open(step) < 10ms", "open() < 10ms"])
@pytest.mark.parametrize("kind", ENDLESS)
def test_a_hang_is_a_breach(kind, rule, tmp_path):
    hung = python("-c", """
import asyncio, telem, time
def wait():
    time.sleep(0.02)
    print(telem.attach_self().snapshot().to_json())
""" + ENDLESS[kind])
    check(tmp_path, rule, hung.stdout, status=1)


def test_a_readback_that_is_handed_to_a_pool_fails_its_rule(tmp_path):
    handed = python("-c", """
import telem
downloaded = telem.Counter("download_bytes", unit="bytes", by_span=True)
with telem.span("forward"):
    from concurrent.futures import ThreadPoolExecutor
    ThreadPoolExecutor().submit(downloaded.add, 4096).result()
print(telem.attach_self().snapshot().to_json())
""")
    check(tmp_path, "download_bytes in forward == 0", handed.stdout, status=1)


@isolated
def test_a_pool_keeps_nothing_of_the_span_that_started_its_thread():
    work = telem.Counter("work", by_span=True)
    with ThreadPoolExecutor(1) as pool:
        with telem.span("first"):
            assert pool.submit(dict, function=1, place=2).result() == {"function": 1, "place": 2}
            assert isinstance(pool.submit(work.add, -1).exception(), ValueError)
        pool.submit(work.add, 1).result()
    assert paths() == {(): 1}


@isolated
def test_multiprocessings_pool_of_threads_works_in_the_span_of_whoever_asks():
    work, both = telem.Counter("work", by_span=True), threading.Barrier(2)

    def add_together(amount):
        both.wait()
        work.add(amount)

    with ThreadPool(2) as pool:
        with telem.span("ask"):
            pool.map(add_together, [1, 2])
            list(pool.imap_unordered(func=work.add, iterable=[4]))
            pool.apply(work.add, kwds={"amount": 8})
        pool.starmap(add_together, [[16], [32]])
    assert paths() == {("ask",): 1 + 2 + 4 + 8, (): 16 + 32}


@isolated
def test_what_a_pool_calls_back_or_draws_lies_in_the_span_too():
    work, go = telem.Counter("work", by_span=True), threading.Event()
    with ThreadPool(1) as pool, telem.span("ask"):
        with ThreadPoolExecutor(1) as executor:
            executor.submit(go.wait).add_done_callback(lambda future: work.add(1))
            go.set()
        pool.apply_async(int, ["2"], {}, work.add).wait()
        pool.map_async(int, ["no number"], error_callback=lambda error: work.add(4)).wait()
        assert list(pool.imap(repr, map(work.add, [8, 16]))) == ["None", "None"]
    assert paths() == {("ask",): 31}


def test_anyios_pool_works_in_the_span_of_whoever_asks():
    pytest.importorskip("anyio")
    assert python("-c", """
import anyio, telem, test_following
work = telem.Counter("work", by_span=True)
async def main():
    with telem.span("request"):
        await anyio.to_thread.run_sync(work.add, 1)
    await anyio.to_thread.run_sync(work.add, 2)
anyio.run(main)
print(sorted(test_following.paths().items()))
""").stdout == "[((), 2), (('request',), 1)]\n"


def schedule_from_a_plain_function():
    work = telem.Counter("work", by_span=True)

    async def add(amount):
        await asyncio.sleep(0)
        work.add(amount)

    def call_back(schedule, amount):
        done = asyncio.get_running_loop().create_future()
        schedule(lambda: done.set_result(work.add(amount)))
        return done

    async def main(start):
        for _ in range(2):
            await telem.span("start")(lambda: [start(asyncio.get_running_loop())])()[0]
        work.add(16)

    asyncio.run(main(lambda loop: asyncio.Task(add(1))))
    asyncio.run(main(lambda loop: call_back(loop.call_soon, 2)))
    asyncio.run(main(lambda loop: call_back(functools.partial(loop.call_later, 0), 4)))
    asyncio.run(main(lambda loop: call_back(functools.partial(loop.call_at, 0), 8)))
    assert paths() == {("start",): 2 * (1 + 2 + 4 + 8), (): 4 * 16}


@isolated
def test_what_a_plain_functions_span_schedules_lies_in_it():
    schedule_from_a_plain_function()


def test_so_it_does_with_uvloop():
    pytest.importorskip("uvloop")
    assert python("-c", """
import asyncio, test_following, uvloop
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
test_following.schedule_from_a_plain_function()
""").stderr == ""


def test_a_program_may_have_a_module_trio_of_its_own(tmp_path):
    (tmp_path / "trio.py").write_text("players = 3")
    assert python("-c", """
import sys, telem
sys.path.insert(0, sys.argv[1])
telem.Timer("step")
import trio
print(trio.players)
""", tmp_path).stdout == "3\n"


def test_trios_tasks_and_threads_work_in_the_span_that_started_them():
    pytest.importorskip("trio")
    python("-c", """
import telem, test_following, trio
work = telem.Counter("work", by_span=True)
async def add(amount, task_status=trio.TASK_STATUS_IGNORED):
    task_status.started()
    await trio.sleep(0)
    work.add(amount)
    with telem.span("own"):
        await trio.to_thread.run_sync(work.add, amount)
async def main():
    async with trio.open_nursery() as nursery:
        with telem.span("request"):
            await nursery.start(add, 1)
            nursery.start_soon(add, 2)
            await trio.to_thread.run_sync(sync_fn=lambda: work.add(4))
        nursery.start_soon(add, 8)
    await trio.to_thread.run_sync(work.add, 16)
trio.run(main)
found = test_following.paths()
assert found == {("request",): 7, ("request", "own"): 3, (): 24, ("own",): 8}, found
assert test_following.figures().errors == {}
""")


@isolated
def test_a_forked_child_starts_outside_the_spans_of_its_parents_task():
    work = telem.Counter("work", by_span=True)

    @telem.span("child")
    async def in_child():
        await asyncio.sleep(0)
        work.add(1)

    async def stream():
        with telem.span("parent"):
            yield
            child = os.fork()
            if child == 0:
                asyncio.run(in_child())
                os._exit((paths(), sys.getprofile()) != ({("child",): 1}, None))
            yield os.waitpid(child, 0)[1]

    async def main():
        return [item async for item in stream()]

    assert asyncio.run(main()) == [None, 0]


@isolated
def test_a_loop_on_another_thread_works_in_the_span_of_whoever_asks():
    work, loop = telem.Counter("work", by_span=True), asyncio.new_event_loop()

    async def serve(amount):
        await asyncio.sleep(0)
        work.add(amount)

    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    with telem.span("ask"):
        asyncio.run_coroutine_threadsafe(serve(1), loop).result()
    asyncio.run_coroutine_threadsafe(serve(2), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
    assert paths() == {("ask",): 1, (): 2}


@isolated
def test_a_loop_without_spans_in_its_tasks_is_left_alone():
    @telem.span("plain")
    def plain():
        pass

    async def main():
        plain()
        await asyncio.gather(asyncio.sleep(0))
        return "call_soon" in vars(asyncio.get_running_loop()), sys.getprofile()

    assert asyncio.run(main()) == (False, None)


@isolated
def test_the_loops_messages_still_name_the_task_and_the_callback():
    messages = []

    def fails():
        raise KeyError

    @telem.span("main")
    async def main():
        loop = asyncio.get_running_loop()
        loop.slow_callback_duration = 0
        loop.call_soon(fails)
        await asyncio.create_task(asyncio.sleep(0), name="napping")

    logging.getLogger("asyncio").addFilter(lambda record: messages.append(record.getMessage()))
    asyncio.run(main(), debug=True)
    assert any(re.match("Executing <Task .*name='napping'", each) for each in messages)
    assert any(re.match(r"Exception in callback \S*fails\(\)", each) for each in messages)


@isolated
def test_only_a_yield_inside_a_block_is_worth_a_profile_function():
    def outside():
        with telem.span("block"):
            found = sys.getprofile()
        yield found

    @telem.span("whole")
    def decorated():
        yield sys.getprofile()

    async def stream():
        await asyncio.sleep(0)
        with telem.span("block"):
            await asyncio.sleep(0)
            found = sys.getprofile()
        yield found

    async def main():
        return [item async for item in telem.span("whole")(stream)()]

    assert [*outside(), *decorated(), *asyncio.run(main())] == [None] * 3


@isolated
def test_a_generator_resumes_in_its_span_on_a_thread_that_was_there_before():
    work, go = telem.Counter("work", by_span=True), threading.Event()

    def steps():
        with telem.span("inside"):
            yield
            work.add(1)
            yield

    generator = steps()
    thread = threading.Thread(target=lambda: (go.wait(), next(generator), work.add(2)))
    thread.start()
    next(generator)
    go.set()
    thread.join()
    generator.close()
    assert paths() == {("inside",): 1, (): 2} and figures().errors == {}


@isolated
def test_where_other_tools_hold_the_hooks_the_path_is_unknown():
    work = telem.Counter("work", by_span=True)

    def steps():
        with telem.span("inside"):
            yield work.add(1)

    async def task():
        with telem.span("task"):
            await asyncio.sleep(0)
            work.add(8)

    async def other():
        work.add(16)

    async def main():
        await asyncio.gather(task(), other())

    for tool in (3, 4) if hasattr(sys, "monitoring") else ():
        sys.monitoring.use_tool_id(tool, "other")
    with cProfile.Profile() as profiler:
        for _ in steps():
            work.add(2)
        work.add(4)
        asyncio.run(main())
    assert paths() == {None: 1 + 2 + 16, (): 4, ("task",): 8}
    assert any(getattr(each.code, "co_name", "") == "other" for each in profiler.getstats())


@isolated
def test_a_profiler_that_takes_the_hook_away_makes_the_figures_incomplete():
    def steps():
        with telem.span("inside"):
            yield

    for _ in steps():
        with cProfile.Profile():
            pass
    assert list(figures().incomplete) == ([] if hasattr(sys, "monitoring") else ["missed_yield"])


@isolated
def test_an_abandoned_task_or_generator_ends_its_span_and_disturbs_no_other():
    work = telem.Counter("work", by_span=True)

    async def forgotten():
        with telem.span("forgotten"):
            await asyncio.get_running_loop().create_future()

    def steps(cycle):
        with telem.span("forgotten"):
            yield

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        asyncio.create_task(forgotten())
        cycle = []
        cycle.append(steps(cycle))
        next(cycle[0])
        del cycle
        await asyncio.sleep(0)
        with telem.span("live"):
            gc.collect()
            await asyncio.sleep(0)
            work.add(1)

    asyncio.run(main())
    seen = figures()
    assert (paths(), seen.timer("forgotten").count) == ({("live",): 1}, 2)
    assert (seen.open_spans, seen.errors, sys.getprofile()) == ((), {}, None)


@isolated
def test_a_coroutine_that_no_loop_runs_encloses_only_its_own_steps():
    work = telem.Counter("work", by_span=True)

    @types.coroutine
    def pause():
        yield

    @telem.span("whole")
    async def steps():
        with telem.span("block"):
            await pause()
            work.add(1)

    coroutine = steps()
    coroutine.send(None)
    work.add(2)
    with pytest.raises(StopIteration):
        coroutine.send(None)
    assert paths() == {("whole", "block"): 1, (): 2}


@isolated
def test_a_span_that_was_asked_to_be_detached_encloses_nothing():
    work = telem.Counter("work", by_span=True)

    @telem.span("whole", detached=True)
    async def main():
        with telem.span("block", detached=True):
            work.add(1)

    asyncio.run(main())
    assert paths() == {(): 1} and [timer.count for timer in figures().timers] == [1, 1]


async def pause():
    await asyncio.sleep(0.02)
    return 7


class Awaitable:
    def __await__(self):
        return pause().__await__()


class Request(Awaitable):
    async def __aenter__(self):
        return await pause()

    async def __aexit__(self, *exception):
        pass


class Handler:
    async def __call__(self):
        return await pause()


@types.coroutine
def old_style():
    return (yield from pause())


@isolated
def test_a_decorator_times_the_whole_call_of_whatever_can_be_awaited():
    def after_work(make):
        return lambda: (time.sleep(0.02), make())[1]

    makers = {"lambda": lambda: pause(), "object": Handler(), "partial": functools.partial(pause),
              "task": lambda: asyncio.ensure_future(pause()), "awaitable": lambda: Awaitable(),
              "gather": lambda: asyncio.shield(pause()), "request": lambda: Request(),
              "old style": old_style, "twice as long": after_work(pause)}

    async def main():
        for name, make in makers.items():
            assert await telem.span(name)(make)() == 7
        async with telem.span("entered")(makers["request"])() as value:
            assert value == await asyncio.create_task(telem.span("sent")(makers["request"])()) == 7

    asyncio.run(main())
    timers = {timer.name: timer for timer in figures().timers}
    assert {name: timer.count for name, timer in timers.items()} == dict.fromkeys(
        [*makers, "entered", "sent"], 1)
    assert min(timer.total_ns for timer in timers.values()) > 19e6
    assert timers["twice as long"].total_ns > 39e6


@isolated
def test_an_awaitable_with_other_uses_is_left_alone_and_one_never_awaited_is_not_open():
    class Client(Awaitable):
        def get(self):
            pass

    assert type(telem.span("connect")(lambda: Client())()) is Client
    telem.span("unused")(lambda: pause())().close()
    assert figures().open_spans == ()


def run_without_pytest(module, program):
    """Runs the module's isolated tests in a Python that has no pytest."""
    names = [name for name, test in vars(module).items()
             if name.startswith("test_") and hasattr(test, "__wrapped__")]
    for name in names:
        script = f"""
import contextlib, sys, types
marks = types.SimpleNamespace(parametrize=lambda *cases, **options: lambda test: test)
sys.modules["pytest"] = types.SimpleNamespace(mark=marks, raises=contextlib.suppress)
import {Path(module.__file__).stem} as tests
tests.{name}.__wrapped__()
"""
        assert python("-W", "error", "-c", script, program=program).stderr == "", name


@pytest.mark.parametrize("variable", ["PEERS_PYTHON", "TEST_WGPU_PYTHON",
                                      "TEST_FREE_THREADED_PYTHON"])
def test_the_same_holds_in_other_pythons(variable):
    run_without_pytest(sys.modules[__name__], peer(variable))
