"""What a known site costs, beside asking Python for the line, which takes the GIL."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import Bench, wall_ms

CALLS = 5_000
DEPTHS = 1, 10, 40
ROUNDS = 41
# Its package has a framework's name, so a site lies beyond all these frames.
FRAMEWORK = """
import ctypes, sys
loops = ctypes.CDLL(sys.argv[1])

def run(loop, calls, depth):
    if depth > 1:
        return run(loop, calls, depth - 1)
    function = getattr(loops, loop)
    function.restype = ctypes.c_double
    return function(calls)
"""
PROGRAM = """import sys, threading, warp

def spin():
    while is_busy:
        pass

def measure():
    print(warp.run(loop, int(calls), int(depth)), flush=True)

for line in sys.stdin:
    loop, calls, depth, where = line.split()
    is_busy = where == "busy"
    thread = threading.Thread(target=measure if where == "thread" else spin)
    thread.start()
    if where != "thread":
        measure()
    is_busy = False
    thread.join()
"""


def measure(bench: Bench, python: str, env: dict[str, str]) -> None:
    version = subprocess.check_output(
        [python, "-c", "import sys; print('%d.%d' % sys.version_info[:2] + sys.abiflags)"],
        text=True).strip()
    child = bench.spawn(python, bench.scratch / "program.py", bench.program("libsite-loops.so"),
                        env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def case(loop: str, depth: int, calls: int = CALLS, where: str = "main"):
        def sample() -> float:
            print(loop, calls, depth, where, file=child.stdin, flush=True)
            return float(child.stdout.readline())
        return sample

    def added(with_site: str, without: str, depth: int):
        return lambda: case(with_site, depth)() - case(without, depth)()

    cases = {f"a site, {depth} deep": case("find_site", depth) for depth in DEPTHS}
    cases |= {"added to a transfer, 10 deep": added("transfer_at_site", "transfer", 10),
              "added to a wait, 10 deep": added("wait_at_site", "wait_plainly", 10),
              "a site on another thread, 10 deep": case("find_site", 10, where="thread"),
              "a site beside a busy thread": case("find_site", 1, where="busy")}
    peers = {"Python's line": case("ask_python", 1),
             "Python's line beside a busy thread": case("ask_python", 1, 1, where="busy")}
    bench.measure({f"{version}: {name}": sample for name, sample in (cases | peers).items()},
                  rounds=ROUNDS)
    for name in cases:
        bench.under(f"{version}: {name}", 100)
    bench.ratio(f"{version}: Python's line", f"{version}: a site, 1 deep")

    snapshot = json.loads(subprocess.check_output(
        [bench.telem, "snapshot", f"pid:{child.pid}", "--json"]))
    each = CALLS * (ROUNDS + 1)
    for metric, figure in (snapshot["counters"][0], "value"), (snapshot["timers"][0], "count"):
        bench.check({row["site"]: row[figure] for row in metric["by_site"]} ==
                    {"program.py:8": each, None: each}, f"{metric['name']} reads back by site")


def measure_start(bench: Bench, settings: dict[str, str]) -> None:
    """At its worst: another user has installed the adapters, so each start compiles them."""
    adapters = Path(settings["PYTHONPATH"].split(":")[0]).parent
    copy = bench.scratch / "adapters"
    shutil.copytree(adapters / "python", copy / "python", ignore=lambda *_: ["__pycache__"])
    shutil.copy(adapters / "libtelem-python.so", copy)
    plain = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    observed = {**plain, **settings, "PYTHONPATH": str(copy / "python")}

    def added() -> float:
        return (wall_ms(sys.executable, "-c", "", env=observed) -
                wall_ms(sys.executable, "-c", "", env=plain))

    name = "added to a start of Python, with no bytecode"
    bench.measure({name: added}, unit="ms", rounds=ROUNDS)
    bench.under(name, 5)


def run(bench: Bench) -> None:
    (bench.scratch / "warp").mkdir()
    (bench.scratch / "warp/__init__.py").write_text(FRAMEWORK)
    (bench.scratch / "program.py").write_text(PROGRAM)
    printed = subprocess.check_output([bench.telem, "env", "--adapters", "python,torch"], text=True)
    settings = dict(word.split("=", 1) for word in shlex.split(printed))
    peers = "PEERS_PYTHON", "TEST_WGPU_PYTHON"
    for python in sys.executable, *(os.environ[name] for name in peers if name in os.environ):
        measure(bench, python, {**os.environ, **settings})
    measure_start(bench, settings)
