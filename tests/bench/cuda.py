"""The CUDA adapter's own work, on the stand-in for CUPTI, beside a client that does nothing.

The stand-in returns buffers on the launching thread, so the figures include decoding the records.
What a real CUPTI adds to a launch and to a flush is for `tools/dev gpu-check` to measure.
"""

import json
import os
import subprocess

from harness import Bench, Skipped


def run(bench: Bench) -> None:
    program = bench.program("cuda/launches")
    if not program.exists():
        raise Skipped("needs CUPTI's headers")
    output = bench.scratch / "snapshot.json"

    def figures(*command: object, **env: str) -> list[float]:
        return [float(word) for word in subprocess.run(
            [str(word) for word in command], env={**os.environ, **env}, check=True,
            capture_output=True).stdout.split()]

    def idle(batches: int, launches: int) -> float:
        return figures(program, batches, launches, 0, IDLE_CLIENT_CUPTI="libcupti.so",
                       CUDA_INJECTION64_PATH=str(bench.program("cuda/libidle-client.so")))[0]

    def observed(batches: int, launches: int, in_graph: int = 0) -> list[float]:
        result = figures(bench.telem, "run", "--adapters", "cuda", "-o", output, "--", program,
                         batches, launches, in_graph)
        snapshot = json.loads(output.read_text())
        output.unlink()
        bench.check(sum(kernel["timed_count"] for kernel in snapshot["kernels"]) ==
                    (batches + batches // 10) * (launches + in_graph)
                    and not snapshot["incomplete"], "every launch is timed")
        return result

    bench.measure({
        "launch, idle client": lambda: idle(50, 10_000) / 10_000,
        "launch, adapter": lambda: observed(50, 10_000)[0] / 10_000,
        "launch and wait, idle client": lambda: idle(100_000, 1),
        "launch and wait, each handed over": lambda: observed(100_000, 1)[0]})
    for ours, peer in zip(bench.figures["launch, adapter"].samples,
                          bench.figures["launch, idle client"].samples):
        bench.figure("the adapter's work in a launch", ours - peer, "ns")
    bench.under("the adapter's work in a launch", 150)

    _, allocations, growth = observed(20_000, 1_000, 1_000)
    bench.figure("allocations over 40 million kernels, half in graphs", allocations, "calls")
    bench.under("allocations over 40 million kernels, half in graphs", 1)
    bench.figure("growth over those kernels", growth, "KiB")
    bench.under("growth over those kernels", 256)
