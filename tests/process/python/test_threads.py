"""Threads and connections lie in the spans that started them, for as long as those are open."""

import asyncio
import copy
import ctypes
import gc
import queue
import socket
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from interpreter import environment, isolated, peer, python, sanitizer_env
from support import TELEM, run, wait_until
from test_following import check, figures, paths, run_without_pytest

import telem


class Helper(threading.Thread):
    """Serves for good, inside a span of its own if it is given one."""

    def __init__(self, span=None):
        super().__init__(daemon=True)
        self.span, self.calls = span, queue.Queue()
        self.start()
        self.call(int)

    def run(self):
        self.span(self.serve)() if self.span else self.serve()

    def serve(self):
        while True:
            self.calls.get()()
            self.calls.task_done()

    def call(self, function, *args):
        self.calls.put(lambda: function(*args))
        self.calls.join()


def run_thread(function, *args):
    thread = threading.Thread(target=function, args=args)
    thread.start()
    thread.join()
    return thread


def test_a_readback_on_a_thread_that_the_span_started_fails_its_rule(tmp_path):
    handed = python("-c", """
import telem, threading
downloaded = telem.Counter("download_bytes", unit="bytes", by_span=True)
with telem.span("forward"):
    thread = threading.Thread(target=downloaded.add, args=[4096])
    thread.start()
    thread.join()
print(telem.attach_self().snapshot().to_json())
""")
    check(tmp_path, "download_bytes in forward == 0", handed.stdout, status=1)


@isolated
def test_a_helper_leaves_each_span_as_that_ends():
    work, timer = telem.Counter("work", by_span=True), telem.Timer("own")
    own = timer.span()(lambda: None)

    def record(amount):
        for helper, call in zip(helpers, [(work.add, amount), (timer.record, 1), (own,)]):
            helper.call(*call)

    with telem.span("step"):
        with telem.span("forward"):
            helpers = [Helper() for _ in range(3)]
            record(1)
        record(2)
        with telem.span("forward"):
            record(4)
    record(8)
    with telem.span("step"):
        record(16)
    assert paths() == {("step", "forward"): 1, ("step",): 2 + 4, (): 8 + 16}
    counts = {row.path: row.count for row in figures().timer("own").by_span}
    assert counts == {("step", "forward"): 2, ("step",): 4, (): 4}
    assert figures().errors == {}


@isolated
def test_so_does_a_helper_that_records_only_from_c():
    work = telem.Counter("work", by_span=True)
    add = ctypes.CDLL("libtelemetry.so.2").telem_counter_add
    with telem.span("setup"):
        helper = Helper()
        helper.call(add, work._id, ctypes.c_uint64(1))
    helper.call(add, work._id, ctypes.c_uint64(2))
    assert paths() == {("setup",): 1, (): 2}


def test_threads_that_record_nothing_leave_the_lanes_to_those_that_do():
    python("-c", """
import os, telem, test_threads
os.environ["TELEM_MAX_THREADS"] = "2"
work = telem.Counter("work", by_span=True)
with telem.span("serve"):
    connections = [test_threads.Helper() for _ in range(10)]
    connections[-1].call(test_threads.run_thread, work.add, 1)
assert test_threads.paths() == {("serve",): 1} and test_threads.figures().errors == {}
""")


@isolated
def test_a_parked_helpers_own_span_moves_out_too():
    work = telem.Counter("work", by_span=True)
    with telem.span("setup"):
        helper = Helper(telem.span("writer"))
        assert {span.path for span in figures().open_spans} == {("setup",), ("setup", "writer")}
    assert [span.path for span in figures().open_spans] == [("writer",)]
    helper.call(work.add, 1)
    assert paths() == {("writer",): 1}


def test_a_saved_copy_has_the_spans_that_a_helper_is_still_in(tmp_path):
    python("-c", """
import os, subprocess, sys, telem, test_threads
with telem.span("main"):
    with telem.span("setup"):
        test_threads.Helper(telem.span("writer"))
    subprocess.run(["telem", "save", str(os.getpid()), "-o", sys.argv[1]], check=True)
found = {span.path for span in telem.attach(sys.argv[1]).snapshot().open_spans}
assert found == {("main",), ("main", "writer")}, found
""", tmp_path / "copy.telem")


@pytest.mark.parametrize("program", ["""
with telem.span("main"):
    start(beat), start(work).join()
""", """
work(on_last=lambda: start(beat))
"""], ids=["around a worker", "in the step that hangs"])
def test_a_heartbeat_that_a_span_started_hides_no_stall(spawn, program):
    child = spawn(sys.executable, "-B", "-c", """
import telem, threading, time
def start(function):
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
def beat():
    while True:
        with telem.span("heartbeat"):
            time.sleep(0.01)
def work(on_last=int):
    for _ in range(5):
        with telem.span("step"):
            time.sleep(0.02)
    with telem.span("step"):
        on_last()
        time.sleep(600)
""" + program, env={**environment(), **sanitizer_env()})

    def has_stalled():
        look = run(TELEM, "snapshot", child.pid, "--stall-after=300ms", status=None)
        return look.stdout.startswith("stalled: ")

    # One look could fall between two beats.
    wait_until(lambda: all(has_stalled() for _ in range(5)))


@isolated
def test_threads_and_pools_pass_the_span_on():
    work = telem.Counter("work", by_span=True)
    with telem.span("step"), ThreadPoolExecutor(1) as pool:
        run_thread(run_thread, work.add, 1)
        pool.submit(run_thread, work.add, 2).result()
        run_thread(lambda: pool.submit(work.add, 4).result())
        helper = pool.submit(Helper).result()
    helper.call(work.add, 8)
    assert paths() == {("step",): 1 + 2 + 4, (): 8} and figures().errors == {}


@isolated
def test_a_coroutines_thread_stays_in_its_span_over_a_pause_but_a_pools_worker_does_not():
    work, pool = telem.Counter("work", by_span=True), ThreadPoolExecutor(1)
    helpers = []

    async def request():
        with telem.span("request"):
            helpers.append(Helper())
            pool.submit(work.add, 1).result()
            await asyncio.sleep(0)

    async def other():
        helpers[0].call(work.add, 2)
        pool.submit(work.add, 4).result()

    async def main():
        await asyncio.gather(request(), other())
        helpers[0].call(work.add, 8)

    asyncio.run(main())
    assert paths() == {("request",): 1 + 2, (): 4 + 8}


@isolated
def test_a_loop_that_a_span_started_on_a_thread_leaves_it_too():
    work, turn = telem.Counter("work", by_span=True), threading.Barrier(2)

    async def serve():
        work.add(1)
        turn.wait()
        turn.wait()
        await asyncio.sleep(0)
        work.add(2)

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    with telem.span("setup"):
        thread.start()
        turn.wait()
    turn.wait()
    thread.join()
    assert paths() == {("setup",): 1, (): 2}


@isolated
def test_its_callbacks_leave_it_too():
    work, turn = telem.Counter("work", by_span=True), threading.Barrier(2)

    async def serve():
        with telem.span("listen"):
            await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(work.add, 1)
        turn.wait()
        turn.wait()
        await asyncio.sleep(0)

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    with telem.span("setup"):
        thread.start()
        turn.wait()
    turn.wait()
    thread.join()
    assert paths() == {(): 1}


@isolated
def test_a_thread_is_otherwise_as_it_was():
    gc.disable()
    with telem.span("step"):
        thread = run_thread(int)
        with pytest.raises(RuntimeError):
            thread.start()
    assert vars(thread).keys() == vars(run_thread(int)).keys()


def receive_in_and_after_a_span():
    gc.disable()
    work = telem.Counter("work", by_span=True)

    class Receiver(asyncio.Protocol):
        def __init__(self):
            self.events = asyncio.Queue()

        def data_received(self, data):
            work.add(data[0])
            self.events.put_nowait(data)

        def connection_lost(self, error):
            self.events.put_nowait(error)

    async def main():
        near, far = socket.socketpair()
        with telem.span("fetch"):
            connecting = asyncio.get_running_loop().create_unix_connection(Receiver, sock=near)
            _, receiver = await connecting
            far.send(b"\1")
            await receiver.events.get()
        far.send(b"\2")
        await receiver.events.get()
        far.close()
        await receiver.events.get()
        return weakref.ref(receiver)

    assert asyncio.run(main())() is None
    assert paths() == {("fetch",): 1, (): 2} and figures().errors == {}


@isolated
def test_a_protocol_works_in_the_span_that_connected_it_until_that_ends():
    receive_in_and_after_a_span()


@isolated
def test_a_protocol_is_otherwise_as_it_was():
    class Greeting(asyncio.Protocol):
        error_received = False

        def data_received(self, data):
            self.__class__ = Talking

    class Talking(asyncio.Protocol):
        def data_received(self, data):
            self.heard = data

    async def main():
        near, far = socket.socketpair()
        with far, telem.span("fetch"):
            connecting = asyncio.get_running_loop().create_unix_connection(Greeting, sock=near)
            transport, protocol = await connecting
            assert protocol.error_received is False
            protocol.data_received(b"hello")
            protocol.data_received(b"news")
            twin = copy.deepcopy(protocol)
            assert twin.data_received.__self__ is twin and twin.heard == b"news"
            transport.close()

    asyncio.run(main())


def test_a_protocol_of_uvloop_is_followed_too():
    pytest.importorskip("uvloop")
    assert python("-c", """
import asyncio, test_threads, uvloop
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
test_threads.receive_in_and_after_a_span()
""").stderr == ""


@pytest.mark.parametrize("variable", ["PEERS_PYTHON", "TEST_WGPU_PYTHON",
                                      "TEST_FREE_THREADED_PYTHON"])
def test_the_same_holds_in_other_pythons(variable):
    run_without_pytest(sys.modules[__name__], peer(variable))
