"""What the adapters `python` and `torch` add to Python's start, and to a step of a tiny model."""

import json
import os
import shlex
import subprocess
import sys

from harness import Bench, Skipped, wall_ms

STEPS = 100
ROUNDS = 41
PROGRAM = """
import sys, time, torch, torch.distributed as dist

torch.set_num_threads(1)
dist.init_process_group("gloo", "file://" + sys.argv[1], rank=0, world_size=1)

def layers():
    return torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))

def trainer(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    loader = torch.utils.data.DataLoader([torch.ones(4, 8)] * int(sys.argv[2]), batch_size=None)

    def train():
        for batch in loader:
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
    return train

def caller(model):
    def call():
        for _ in range(int(sys.argv[2])):
            model(None)
    return call

cases = {"step": trainer(layers()),
         "DDP step": trainer(torch.nn.parallel.DistributedDataParallel(layers())),
         "call of 100 modules": caller(torch.nn.Sequential(*[torch.nn.Identity()] * 100))}
# The wrappers never block, so processor time holds all that they add, and less noise.
for line in sys.stdin:
    start = time.thread_time()
    cases[line.strip()]()
    print((time.thread_time() - start) * 1e6 / int(sys.argv[2]), flush=True)
"""


def measure_added(bench, name, plain, observed, unit):
    """The difference within each round, which drift in the machine's speed touches least."""
    bench.measure({name: plain, f"{name}, adapters": observed}, unit=unit, rounds=ROUNDS)
    for without, under in zip(bench.figures[name].samples,
                              bench.figures[f"{name}, adapters"].samples):
        bench.figure(f"added to a {name}", under - without, unit)


def run(bench: Bench) -> None:
    printed = subprocess.check_output([bench.telem, "env", "--adapters", "python,torch"], text=True)
    plain_env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    env = {**plain_env, **dict(word.split("=", 1) for word in shlex.split(printed))}
    measure_added(bench, "start of Python",
                  lambda: wall_ms(sys.executable, "-c", "", env=plain_env),
                  lambda: wall_ms(sys.executable, "-c", "", env=env), "ms")
    bench.under("added to a start of Python", 5)

    python = os.environ.get("TEST_TORCH_PYTHON")
    if not python:
        raise Skipped("TEST_TORCH_PYTHON names no PyTorch")
    plain, observed = [
        bench.spawn(python, "-c", PROGRAM, bench.scratch / store, STEPS, env=variables,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for store, variables in (("plain", plain_env), ("observed", env))]

    def asking(program, case):
        def ask():
            print(case, file=program.stdin, flush=True)
            return float(program.stdout.readline())
        return ask

    for case in "step", "DDP step", "call of 100 modules":
        measure_added(bench, case, asking(plain, case), asking(observed, case), "us")
    bench.under("added to a step", 30)
    bench.under("added to a DDP step", 30)

    snapshot = json.loads(subprocess.check_output(
        [bench.telem, "snapshot", f"pid:{observed.pid}", "--json"]))
    counts = {timer["name"]: timer["count"] for timer in snapshot["timers"]}
    each = STEPS * (ROUNDS + 1)
    bench.check([counts["torch.step"], counts["torch.all_reduce"]] == [2 * each, each],
                "every step and every wait for gradients is counted")
