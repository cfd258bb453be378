"""
An inference server in small: `server.py LOOP REQUESTS`. It answers none until all are in flight.
A request is a line with a number; the number 0 is stuck in `decode` until its client says more.
"""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pyopencl

import telem

context = pyopencl.create_some_context(interactive=False)
program = pyopencl.Program(context, "kernel void bump(global uchar *x) { x[0] += 1; }").build()
pool = ThreadPoolExecutor(4)
own = threading.local()


def compute(upload_bytes, download_bytes):
    if not hasattr(own, "queue"):
        own.queue, own.kernel = pyopencl.CommandQueue(context), pyopencl.Kernel(program, "bump")
        own.buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 4096)
    pyopencl.enqueue_copy(own.queue, own.buffer, numpy.zeros(upload_bytes, numpy.uint8))
    own.kernel(own.queue, (1,), None, own.buffer)
    pyopencl.enqueue_copy(own.queue, numpy.empty(download_bytes, numpy.uint8), own.buffer)


@telem.span("prefill")
async def prefill(number):
    await asyncio.get_running_loop().run_in_executor(pool, compute, number + 1, 1)


async def decode(number, reader):
    with telem.span("decode"):
        if number == 0:
            await reader.readline()
        for _ in range(number % 3):
            await asyncio.wrap_future(pool.submit(compute, 2, number))
            yield


async def main(requests):
    arrived, answered = [], []
    all_arrived, all_answered = asyncio.Event(), asyncio.Event()

    def count(so_far, event):
        so_far.append(None)
        if len(so_far) == requests:
            event.set()

    async def handle(reader, writer):
        with telem.span("request"):
            number = int(await reader.readline())
            count(arrived, all_arrived)
            await all_arrived.wait()
            await asyncio.create_task(prefill(number))
            async for _ in decode(number, reader):
                compute(3, 5)  # On the loop's own thread, and between two steps of `decode`.
        writer.close()
        count(answered, all_answered)

    server = await asyncio.start_server(handle, "127.0.0.1", 0, backlog=requests)
    print(os.getpid(), server.sockets[0].getsockname()[1], flush=True)
    await all_answered.wait()
    compute(7, 11)
    server.close()


if sys.argv[1] == "uvloop":
    import uvloop
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
asyncio.run(main(int(sys.argv[2])))
