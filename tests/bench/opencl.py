"""What the OpenCL adapter costs a program that does nothing but launch empty kernels."""

import json
import os
import shutil
import subprocess

from harness import Bench, Skipped, wall_ms

COMMAND = ("clpeak", "--kernel-latency")
LAUNCHES = 20_002


def run(bench: Bench) -> None:
    adapter = bench.build / "tools/adapters/libtelem-opencl.so"
    if not shutil.which("clpeak") or not adapter.exists():
        raise Skipped("needs clpeak and the OpenCL adapter")
    env = {**os.environ, "POCL_CACHE_DIR": str(bench.scratch / "pocl")}
    output = bench.scratch / "snapshot.json"

    def observed() -> float:
        elapsed = wall_ms(bench.telem, "run", "-o", output, "--", *COMMAND, env=env,
                          stderr=subprocess.DEVNULL)
        kernels = json.loads(output.read_text())["kernels"]
        output.unlink()
        bench.check(sum(kernel["timed_count"] for kernel in kernels) == LAUNCHES,
                    "every launch is timed")
        return elapsed

    bench.measure({"clpeak under telem run": observed,
                   "clpeak alone": lambda: wall_ms(*COMMAND, env=env)}, unit="ms")
    bench.within("clpeak under telem run", "clpeak alone", 1.10)
