"""
Random programs of spans, tasks, threads, callbacks and generators. Each step adds to a counter, and
the path that it must get is worked out from the tree alone. Needs only the standard library.
"""

import asyncio
import collections
import contextlib
import contextvars
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import telem

NAMES = "abc"
PLAIN = ["span", "decorated", "manager", "wrapper", "pool", "generator", "timed_generator",
         "roaming_generator", "thread"]
ASYNC = ["span", "decorated", "manager", "async_manager", "wrapper", "stack", "call", "plain",
         "tasks", "shared_context", "orphan", "cancelled", "to_thread", "executor", "soon", "later",
         "done_callback", "stream", "timed_stream", "roaming_stream", "plain_starts_task"]
SYNCHRONOUS_INSIDE = {"plain", "to_thread", "executor", "soon", "later", "done_callback"}
ENCLOSING = {"span", "decorated", "manager", "async_manager", "wrapper", "stack", "call", "orphan",
             "cancelled", "plain_starts_task"}
YIELDING = {"generator", "timed_generator", "roaming_generator", "stream", "timed_stream",
            "roaming_stream"}

# `inside` is what the node runs; `between` is what a generator's consumer does at its yield.
Node = collections.namedtuple("Node", "kind name amount inside between")


def grow(chance, is_async, depth):
    nodes = []
    for _ in range(chance.randint(1, 3) if depth else 0):
        kind = chance.choice(ASYNC if is_async else PLAIN)
        stays_async = is_async and kind not in SYNCHRONOUS_INSIDE
        inside = grow(chance, stays_async, depth - 1)
        between = grow(chance, is_async, depth - 1) if kind in YIELDING else []
        nodes.append(Node(kind, chance.choice(NAMES), chance.getrandbits(40), inside, between))
    return nodes


def expect(nodes, path, totals, spans):
    """Every node adds its amount before, twice inside, and after."""
    for node in nodes:
        has_span = node.kind in ENCLOSING | YIELDING
        inner = (*path, node.name) if has_span else path
        totals[path] += 2 * node.amount
        totals[inner] += 2 * node.amount
        spans[node.name] += has_span
        expect(node.inside, inner, totals, spans)
        expect(node.between, path, totals, spans)


class Wrapper:
    def __init__(self, name):
        self.span = telem.span(name)

    def __enter__(self):
        self.span.__enter__()

    def __exit__(self, *exception):
        self.span.__exit__(*exception)


@contextlib.contextmanager
def manager(name):
    with telem.span(name):
        yield


@contextlib.asynccontextmanager
async def async_manager(name):
    with telem.span(name):
        await asyncio.sleep(0)
        yield


MANAGERS = {"span": telem.span, "manager": manager, "wrapper": Wrapper}


class Program:
    def __init__(self, counter):
        self.add = counter.add
        self.orphans = []

    def body(self, node):
        self.add(node.amount)
        self.run(node.inside)
        self.add(node.amount)

    def run(self, nodes):
        for node in nodes:
            self.add(node.amount)
            self.run_one(node)
            self.add(node.amount)

    def steps(self, node):
        self.add(node.amount)
        yield
        self.run(node.inside)
        yield
        self.add(node.amount)

    def steps_in_span(self, node):
        with telem.span(node.name):
            yield from self.steps(node)

    def run_one(self, node):
        if node.kind == "span":
            with telem.span(node.name):
                self.body(node)
        elif node.kind in MANAGERS:
            with MANAGERS[node.kind](node.name):
                self.body(node)
        elif node.kind == "decorated":
            telem.span(node.name)(self.body)(node)
        elif node.kind == "pool":
            with ThreadPoolExecutor(1) as pool:
                pool.submit(self.body, node).result()
        elif node.kind == "thread":
            thread = threading.Thread(target=self.body, args=[node])
            thread.start()
            thread.join()
        else:
            timed = node.kind == "timed_generator"
            steps = (telem.span(node.name)(self.steps) if timed else self.steps_in_span)(node)
            next(steps)
            self.run(node.between)
            if node.kind == "roaming_generator":
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(next, steps).result()
            list(steps)

    async def async_body(self, node):
        self.add(node.amount)
        if node.amount % 3:
            await asyncio.sleep(0)
        await self.async_run(node.inside)
        self.add(node.amount)

    async def async_run(self, nodes):
        for node in nodes:
            self.add(node.amount)
            await getattr(self, f"do_{node.kind}", self.do_with)(node)
            self.add(node.amount)

    async def do_with(self, node):
        with MANAGERS[node.kind](node.name):
            await self.async_body(node)

    async def do_async_manager(self, node):
        async with async_manager(node.name):
            await self.async_body(node)

    async def do_stack(self, node):
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(telem.span(node.name))
            await self.async_body(node)

    async def do_decorated(self, node):
        await telem.span(node.name)(self.async_body)(node)

    async def do_call(self, node):
        await telem.span(node.name)(lambda: self.async_body(node))()

    async def do_plain(self, node):
        self.body(node)

    async def do_plain_starts_task(self, node):
        def start():
            with telem.span(node.name):
                return asyncio.ensure_future(self.async_body(node))
        await start()

    async def do_tasks(self, node, **options):
        loop = asyncio.get_running_loop()
        self.add(node.amount)
        await asyncio.gather(*(loop.create_task(self.async_run([each]), **options)
                               for each in node.inside))
        self.add(node.amount)

    async def do_shared_context(self, node):
        is_eager = asyncio.get_running_loop().get_task_factory() is not None
        shares = sys.version_info >= (3, 11) and not is_eager
        await self.do_tasks(node, **({"context": contextvars.Context()} if shares else {}))

    async def do_orphan(self, node):
        with telem.span(node.name):
            self.orphans.append(asyncio.create_task(self.async_body(node)))

    async def do_cancelled(self, node):
        async def wait_and_clean_up():
            try:
                started.set()
                await asyncio.Event().wait()
            finally:
                await self.async_body(node)

        async def victim():
            with telem.span(node.name):
                await wait_and_clean_up()

        started = asyncio.Event()
        task = asyncio.create_task(victim())
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    async def do_to_thread(self, node):
        await asyncio.to_thread(self.body, node)

    async def do_executor(self, node):
        await asyncio.get_running_loop().run_in_executor(None, self.body, node)

    async def call_back(self, node, schedule):
        done = asyncio.Event()
        schedule(lambda *_: (self.body(node), done.set()))
        await done.wait()

    async def do_soon(self, node):
        await self.call_back(node, asyncio.get_running_loop().call_soon)

    async def do_later(self, node):
        await self.call_back(node, lambda work: asyncio.get_running_loop().call_later(0.001, work))

    async def do_done_callback(self, node):
        await self.call_back(node, asyncio.ensure_future(asyncio.sleep(0)).add_done_callback)

    async def stream(self, node):
        self.add(node.amount)
        await asyncio.sleep(0)
        yield
        await self.async_run(node.inside)
        yield
        self.add(node.amount)

    async def stream_in_span(self, node):
        with telem.span(node.name):
            async for item in self.stream(node):
                yield item

    async def consume(self, node, stream, in_other_task=False):
        await stream.__anext__()
        await self.async_run(node.between)
        if in_other_task:
            await asyncio.ensure_future(stream.__anext__())
        async for _ in stream:
            pass

    async def do_stream(self, node):
        await self.consume(node, self.stream_in_span(node))

    async def do_timed_stream(self, node):
        await self.consume(node, telem.span(node.name)(self.stream)(node))

    async def do_roaming_stream(self, node):
        await self.consume(node, self.stream_in_span(node), in_other_task=True)

    async def main(self, trees, is_eager):
        if is_eager:
            asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        await asyncio.gather(*map(self.async_run, trees))
        while self.orphans:
            await self.orphans.pop()


def check(seed, loop_kind):
    chance = random.Random(seed)
    trees = [grow(chance, True, 4) for _ in range(4)]
    plain = grow(chance, False, 3)
    totals, spans = collections.Counter(), collections.Counter()
    for tree in (*trees, plain):
        expect(tree, (), totals, spans)

    program = Program(telem.Counter("work", by_span=True))
    with telem.attach_self() as reader, reader.window() as seen:
        program.run(plain)
        asyncio.run(program.main(trees, loop_kind == "eager"))
    found = {row.path: row.value for row in seen.counters[0].by_span if row.value}
    wrong = {path: (found.get(path), totals.get(path)) for path in {*found, *totals}
             if found.get(path) != totals.get(path)}
    assert not wrong, f"seed {seed}: found and expected are {wrong}"
    assert {timer.name: timer.count for timer in seen.timers if timer.count} == +spans, seed
    assert (seen.errors, seen.open_spans, sys.getprofile()) == ({}, (), None), seed


if __name__ == "__main__":
    if sys.argv[1] == "uvloop":
        import uvloop
        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    for seed in range(int(sys.argv[2])):
        check(seed, sys.argv[1])
