"""Asks the module that is named on the command line about blocks whose answer is plain to see."""

import asyncio
import contextlib
import runpy
import sys

block_may_pause = runpy.run_path(sys.argv[1])["block_may_pause"]
asked = []


class Pauses:
    def __init__(self, expected):
        self.expected = expected

    def __enter__(self):
        frame = sys._getframe(1)
        assert block_may_pause(frame) == self.expected, f"line {frame.f_lineno}"
        asked.append(self)

    def __exit__(self, *exception):
        pass


@contextlib.contextmanager
def managed(expected):
    with Pauses(expected):
        yield


def steps():
    with Pauses(False):
        pass
    with Pauses(True), Pauses(True):
        with Pauses(False):
            try:
                pass
            except KeyError:
                pass
        yield
    with Pauses(True):
        try:
            len(asked)
        except KeyError:
            yield from ()
    try:
        raise KeyError
    except KeyError:
        with Pauses(False):
            pass
        yield


async def task():
    await asyncio.sleep(0)
    with Pauses(False), managed(False):
        pass
    with Pauses(True), managed(True):
        await asyncio.sleep(0)
    with Pauses(True):
        async with asyncio.Lock():
            pass


with Pauses(False), managed(False):
    list(steps())
    asyncio.run(task())
print(len(asked), "blocks")
