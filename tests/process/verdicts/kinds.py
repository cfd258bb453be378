"""
The corpus's jobs: `kinds.py KIND SEED`. Each runs until it is killed, or ends as its kind says.

They mostly sleep, so that all can run side by side. Times are a fifth of a real job's, as is the
limit that they are judged by.
"""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import queue
import random
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait

LIMIT = 2.0
FORK = multiprocessing.get_context("fork")
HEALTHY = {}
FAULTS = {}


class Draw:
    """What a seed decides."""

    def __init__(self, kind, seed):
        self.random = random.Random(f"{kind} {seed}")
        self.size = self.random.randint(3, 4)
        self.rank = self.random.randrange(self.size)
        self.step = self.random.randint(6, 12)
        self.pace = self.random.uniform(0.04, 0.08)
        self.long = self.random.uniform(1.2, 1.6) * LIMIT


def healthy(job):
    HEALTHY[job.__name__] = job
    return job


def fault(finding, sentence):
    """`sentence` is a pattern for the start of the verdict, in which {rank} is the drawn rank."""
    def register(job):
        FAULTS[job.__name__] = job, finding, sentence
        return job
    return register


def span(name):
    return telem.span(name)


def pause(seconds=None):
    time.sleep((seconds or draw.pace) * random.uniform(0.9, 1.1))


def work(name, seconds=None):
    with span(name):
        pause(seconds)


def hang():
    time.sleep(3600)


def thread(target, *arguments):
    started = threading.Thread(target=target, args=arguments, daemon=True)
    started.start()
    return started


def park():
    with span("writer"), span("wait"):
        hang()


def beat(inside):
    while True:
        with span("heartbeat"):
            time.sleep(0.2 if inside else 0)
        time.sleep(0 if inside else 0.2)


class Rank:
    def __init__(self, number, barrier):
        self.number, self.barrier, self.step = number, barrier, 0

    def is_due(self):
        return self.number == draw.rank and self.step == draw.step

    def reduce(self, name="allreduce"):
        with span(name):
            self.barrier.wait()

    def train(self, load=pause, after=tuple, steps=None, flat=False, wait="allreduce"):
        for self.step in range(steps) if steps else itertools.count():
            with contextlib.nullcontext() if flat else span("step"):
                with span("load_batch"):
                    load()
                work("forward")
                self.reduce(wait)
                after()

    def load_or_hang(self):
        hang() if self.is_due() else pause()


def launch(main, size=None, ends_others=True, delay=0.3):
    """Like torchrun, it ends the other ranks once one has failed."""
    size = size or draw.size
    barrier = FORK.Barrier(size)

    def start(number):
        random.seed(draw.random.random() + number)
        telem.init(rank=number, world_size=size)
        main(Rank(number, barrier))

    ranks = [FORK.Process(target=start, args=(number,)) for number in range(size)]
    for rank in ranks:
        rank.start()
    wait([rank.sentinel for rank in ranks])
    time.sleep(delay)
    for rank in ranks:
        if ends_others and any(other.exitcode for other in ranks):
            rank.terminate()
    for rank in ranks:
        rank.join()


def ranks(main):
    def job():
        launch(main)
    job.__name__ = main.__name__
    return job


async def request(is_stuck=False):
    with span("request"):
        with span("prefill"):
            await asyncio.sleep(draw.pace / 4)
        with span("decode"):
            await asyncio.sleep(3600 if is_stuck else draw.pace)


async def listen():
    with span("listener"):
        await asyncio.sleep(3600)


async def beat_in_a_task(name="heartbeat", inside=False):
    while True:
        with span(name):
            await asyncio.sleep(0.2 if inside else 0)
        await asyncio.sleep(0 if inside else 0.2)


def serve(count=None, stuck=None, beside=listen):
    async def main():
        tasks = {asyncio.create_task(beside())}
        for number in range(count) if count else itertools.count():
            tasks = {task for task in tasks if not task.done()}
            tasks.add(asyncio.create_task(request(number == stuck)))
            await asyncio.sleep(draw.pace)
        await asyncio.sleep(3600)
    asyncio.run(main())


@healthy
@ranks
def steady(rank):
    rank.train()


@healthy
@ranks
def parked_helper(rank):
    thread(park)
    rank.train(flat=True)


@healthy
@ranks
def checkpoint_on_rank_0(rank):
    def save():
        if rank.number == 0 and rank.step % draw.step == 3:
            work("checkpoint", draw.long)
    rank.train(after=save)


@healthy
@ranks
def every_fourth_batch_is_long(rank):
    rank.train(load=lambda: pause(draw.pace * (5 if (rank.step + rank.number) % 4 == 0 else 1)))


@healthy
@ranks
def long_start(rank):
    work("start_up", draw.long * (1 if rank.number == draw.rank else 0.1))
    rank.train()


@healthy
@ranks
def start_outside_any_span(rank):
    pause(draw.long if rank.number == draw.rank else None)
    rank.train()


@healthy
@ranks
def rank_0_evaluates(rank):
    def evaluate():
        if rank.number == 0 and rank.step % draw.step == 3:
            with span("evaluate"):
                for _ in range(int(draw.long / draw.pace)):
                    work("forward")
    rank.train(after=evaluate)


@healthy
@ranks
def steps_longer_than_the_limit(rank):
    rank.train(load=lambda: time.sleep(draw.long))


@healthy
def timers_of_microseconds():
    def main(rank):
        while True:
            for name in "load_batch", "forward", "backward":
                with span(name):
                    pass
            pause()
    launch(main, size=4)


@healthy
@ranks
def finishes(rank):
    rank.train(steps=draw.step)


@healthy
@ranks
def rank_0_goes_on_alone(rank):
    rank.train(steps=draw.step)
    if rank.number == 0:
        work("export", 3600)


@healthy
@ranks
def work_on_a_thread(rank):
    work("start_up")
    with span("run"):
        thread(rank.train).join()


@healthy
@ranks
def stops_beside_a_helper(rank):
    items = queue.Queue()

    def write():
        while True:
            with span("writer"):
                with span("wait"):
                    items.get()
                work("write", 0.01)
    thread(write)
    rank.train(after=lambda: items.put(1), steps=draw.step)
    hang()


def task(seconds):
    work("task", seconds)


def start_together(barrier):
    """The pool's next worker finds no other, and stays here."""
    task(None)
    barrier.wait()


def task_that_dies(number):
    with span("task"):
        if number == 7:
            os.kill(os.getpid(), signal.SIGKILL)
        pause()


@healthy
def pool_is_closed():
    while True:
        pool = FORK.Pool(2)
        pool.map(task, [draw.pace * 5] * 8)
        pool.close()
        pool.join()


@healthy
def pool_ends_with_the_program():
    with FORK.Pool(2) as pool:
        pool.map(task, [draw.pace] * 8)
        for _ in range(2):
            pool.apply_async(task, [3600])
        pause(0.5)


@healthy
def pool_ends_a_worker_in_a_span():
    with span("program"):
        pool_ends_with_the_program()
        pause(3600)


@healthy
def pool_ends_beside_an_idle_one():
    with FORK.Pool(2) as pool:
        pool.map(task, [draw.pace] * 4)
        pool_ends_a_worker_in_a_span()


def task_of_a_spawned_worker(started):
    import telem

    with telem.span("task"):
        started.set()
        hang()


@healthy
def spawned_worker_is_ended_in_a_span():
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    worker = context.Process(target=task_of_a_spawned_worker, args=(started,))
    worker.start()
    started.wait()
    worker.terminate()
    worker.join()


@healthy
def parent_waits_for_its_pool():
    with span("start_up"):
        pool = FORK.Pool(2)
    for count in 2, 2, 100000:
        with span("map"):
            pool.map(task, [draw.pace * 2] * count)


@healthy
def threads_work_for_a_waiting_step():
    with ThreadPoolExecutor(2) as pool:
        for count in 2, 2, 2000:
            with span("step"):
                list(pool.map(task, [draw.pace * 2] * count))


@healthy
def busy_server():
    serve()


@healthy
def idle_server():
    serve(count=draw.step)


@healthy
def server_waits_for_work():
    for _ in range(draw.step):
        work("wait_for_request")
        work("request")
    with span("wait_for_request"):
        hang()


@healthy
def server_waits_for_a_connection():
    for number in itertools.count():
        work("accept", 3600 if number == draw.step else None)
        work("request")


@healthy
def server_waits_in_recv():
    for number in itertools.count():
        work("recv", 3600 if number == draw.step else None)
        work("request")


@healthy
def server_waits_inside_its_loop():
    telem.init(rank=0, world_size=1)
    for number in itertools.count():
        with span("turn"):
            work("wait", 3600 if number == draw.step else None)
            work("request")


@healthy
def client_keeps_its_connection():
    def talk(seconds):
        with span("connection"):
            work("request")
            work("recv", seconds)
    for number in range(draw.step):
        thread(talk, 3600 if number == draw.step - 1 else None).join()


@healthy
def idle_server_has_clients_and_a_heartbeat():
    async def connect(seconds):
        with span("connection"):
            await request()
            await asyncio.sleep(seconds)

    async def main():
        await connect(0)
        await asyncio.gather(connect(3600), beat_in_a_task())
    asyncio.run(main())


@healthy
def detached_span_lasts():
    for seconds in None, 3600:
        with telem.span("subscription", detached=True):
            pause(seconds)


@healthy
def generation_is_longer_than_ever():
    for count in 2, 3, 100000:
        with span("generate"):
            for _ in range(count):
                work("token")


@healthy
def each_call_of_a_long_batch_may_be_retried():
    for count in 1, 2, 100000:
        with span("batch"):
            for _ in range(count):
                work("attempt")
                work("fetch_with_retry")


@healthy
def a_retry_gets_on_with_its_steps():
    for count in 2, 3, 100000:
        with span("job"), span("retry"):
            for _ in range(count):
                work("step")


@healthy
def engine_steps_for_its_last_client():
    # It has served hundreds at a time, so its own steps are light beside theirs.
    subscription = telem.Timer("subscription")
    for _ in range(int(36000 / draw.pace / 4)):
        subscription.record(int(draw.pace * 4e9))

    async def subscribe():
        with span("subscription"):
            await asyncio.sleep(3600)

    async def main():
        await asyncio.gather(beat_in_a_task("engine_step", inside=True), subscribe())
    asyncio.run(main())


@healthy
@ranks
def retries_now_and_then(rank):
    def load():
        for _ in range(3 if rank.step % 4 == 0 else 0):
            work("retry")
    with span("run"):
        rank.train(load=load)


@healthy
@ranks
def ranks_serve_and_no_request_comes(rank):
    name = "idle" if draw.step % 2 else "wait_for_request"
    for number in itertools.count():
        with span("turn"):
            if rank.number == 0:
                work(name, 3600 if number == draw.step else None)
            rank.reduce("broadcast")


LOADS = r"stalled: rank {rank} is in step > load_batch for \d+ s, usually [\d.]+ ms"


@fault("stalled", LOADS + r"; \d ranks wait in step > allreduce for \d+ s$")
@ranks
def hang_in_loader(rank):
    rank.train(load=rank.load_or_hang)


@fault("stalled", r"stalled: rank {rank} is in load_batch for .*; \d ranks wait in allreduce")
@ranks
def hang_beside_parked_helper(rank):
    thread(park)
    rank.train(load=rank.load_or_hang, flat=True)


@fault("stalled", LOADS)
@ranks
def hang_beside_heartbeat(rank):
    thread(beat, True)
    rank.train(load=rank.load_or_hang)


@fault("stalled", LOADS.replace("in step", "in run > step"))
@ranks
def hang_on_a_thread(rank):
    thread(park)
    thread(beat, False)
    work("start_up")
    with span("run"):
        thread(rank.train, rank.load_or_hang).join()


@fault("stalled", LOADS)
@ranks
def hang_beside_a_monitor(rank):
    FORK.Process(target=beat, args=(False,)).start()
    rank.train(load=rank.load_or_hang)


@fault("stalled", LOADS)
@ranks
def hang_beside_a_monitor_that_sleeps_in_its_span(rank):
    FORK.Process(target=beat, args=(True,)).start()
    rank.train(load=rank.load_or_hang)


@fault("stalled", LOADS)
@ranks
def hang_on_a_thread_while_the_main_one_beats(rank):
    thread(rank.train, rank.load_or_hang)
    beat(True)


@fault("stalled", LOADS)
@ranks
def hang_after_a_worker_has_ended(rank):
    worker = FORK.Process(target=task, args=(draw.pace * 5,))
    worker.start()
    worker.join()
    rank.train(load=rank.load_or_hang)


def fetch_for_ever(rank, *names):
    while rank.is_due():
        for name in names:
            work(name)
    pause()


@fault("stalled", LOADS + r"; \d ranks wait in step > allreduce")
@ranks
def retries_for_ever(rank):
    rank.train(load=lambda: fetch_for_ever(rank, "fetch", "backoff"))


@fault("stands", r"rank {rank} is busy in step > load_batch for \d+ s, usually [\d.]+ ms; \d ranks")
@ranks
def loops_for_ever(rank):
    rank.train(load=lambda: fetch_for_ever(rank, "fetch"))


@fault("stalled", r"stalled: \S+ \(pid \d+\) is in step > wait for ")
def lone_step_waits_for_ever():
    for number in itertools.count():
        with span("step"):
            work("forward")
            work("wait", 3600 if number == draw.step else None)


@fault("stands", r".*\(pid \d+\) died in task")
def worker_is_killed_and_its_parent_waits():
    with span("map"):
        worker_is_killed_and_its_pool_waits()


@fault("idle", r"\S+ \(pid \d+\) died in task; \S+ \(pid \d+\) is idle for \d+ s, after task$")
def worker_is_killed_and_its_pool_waits():
    FORK.Pool(2, start_together, [FORK.Barrier(2)]).map(task_that_dies, range(8), chunksize=1)


@fault("stalled", r"stalled: rank {rank} is idle for \d+ s, after step; \d ranks wait in step > ")
@ranks
def hang_between_spans(rank):
    rank.train(steps=draw.step if rank.number == draw.rank else None)
    hang()


@fault("stalled", r"stalled: rank {rank} is in step > barrier for .*; \d ranks wait in step > all")
@ranks
def wrong_collective(rank):
    def meet():
        with span("barrier"):
            rank.load_or_hang()
    rank.train(after=meet)


@fault("stalled", r"stalled: rank {rank} (exited|died after step); \d ranks wait in step > all")
@ranks
def rank_leaves_early(rank):
    rank.train(steps=draw.step if rank.number == draw.rank else None)


@fault("stalled", r"stalled: rank {rank} is in step > load_batch for ")
@ranks
def stopped_by_a_signal(rank):
    rank.train(load=lambda: os.kill(os.getpid(), signal.SIGSTOP) if rank.is_due() else pause())


@fault("stalled", LOADS + r"; its worker \(pid \d+\) is in read_file for \d+ s, usually")
@ranks
def hang_in_a_worker(rank):
    ours, theirs = FORK.Pipe()

    def read():
        while True:
            is_due = theirs.recv()
            work("read_file", 3600 if is_due else None)
            theirs.send(1)

    def load():
        ours.send(rank.is_due())
        ours.recv()
    FORK.Process(target=read).start()
    rank.train(load=load)


@fault("failed", r"rank {rank} failed first with ValueError in step > metrics, at kinds.py:\d+; "
                 r"\d ranks died in step > allreduce, at kinds.py:\d+$")
@ranks
def raises(rank):
    def measure():
        with span("metrics"):
            if rank.is_due():
                raise ValueError
    rank.train(after=measure)


@fault("failed", r"rank {rank} died in step > load_batch; \d ranks died in step > allreduce$")
@ranks
def is_killed(rank):
    rank.train(load=lambda: os.kill(os.getpid(), signal.SIGKILL) if rank.is_due() else pause())


@fault("failed", r"rank {rank} died in step > load_batch; \d ranks failed with "
                 r"BrokenBarrierError in step > allreduce")
def is_killed_and_the_others_raise():
    def main(rank):
        def load():
            if rank.is_due():
                rank.barrier.abort()
                os.kill(os.getpid(), signal.SIGKILL)
        rank.train(load=load)
    launch(main, ends_others=False)


@fault("failed", r"stalled: rank {rank} died in step > load_batch; \d ranks wait in step > allr")
def is_killed_and_the_others_wait():
    launch(lambda rank: rank.train(
        load=lambda: os.kill(os.getpid(), signal.SIGKILL) if rank.is_due() else pause()),
        ends_others=False)


@fault("failed", r"rank {rank} stopped first, and died in step; ")
def crashes_where_the_others_are_ended():
    def main(rank):
        rank.barrier.wait()
        for rank.step in itertools.count():
            with span("step"):
                if rank.is_due():
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
                    signal.raise_signal(signal.SIGSEGV)
                pause()
    launch(main, delay=2 * LIMIT)


DECODES = r"\S+ \(pid \d+\) is in request > decode for \d+ s, usually [\d.]+ ms"


@fault("stalled", f"stalled: {DECODES}")
def stuck_request_in_an_idle_server():
    serve(count=draw.step + 3, stuck=draw.step)


@fault("stalled", f"stalled: {DECODES}")
def stuck_request_beside_a_heartbeat():
    serve(count=draw.step + 3, stuck=draw.step, beside=lambda: beat_in_a_task(inside=True))


@fault("stalled", f"stalled: {DECODES}")
def stuck_request_beside_a_light_task():
    # The server has been at work for an hour.
    decode = telem.Timer("decode")
    for _ in range(int(3600 / draw.pace)):
        decode.record(int(draw.pace * 1e9))
    serve(count=draw.step + 3, stuck=draw.step, beside=lambda: beat_in_a_task("ping"))


@fault("advances", f"a task of {DECODES}")
def stuck_request_in_a_busy_server():
    serve(stuck=draw.step, beside=beat_in_a_task)


@fault("advances", r"ranks 2, 5 are slow in load_batch: up to \d+ ms against [\d.]+ ms$")
def two_of_eight_are_slow():
    launch(lambda rank: rank.train(
        load=lambda: pause(0.25 if rank.number in (2, 5) else 0.08)), size=8)


@fault("advances", r"rank 1 is slow in load_batch: \d+ ms against [\d.]+ ms$")
def one_of_two_is_slow():
    launch(lambda rank: rank.train(load=lambda: pause(0.25 if rank.number else 0.08),
                                   wait="exchange"), size=2)


@fault("idle", r"\d ranks are idle for \d+ s, after step$")
@ranks
def all_stop_between_spans(rank):
    thread(beat, False)
    rank.train(steps=draw.step)
    hang()


if __name__ == "__main__":
    import telem

    draw = Draw(*sys.argv[1:])
    (HEALTHY.get(sys.argv[1]) or FAULTS[sys.argv[1]][0])()
