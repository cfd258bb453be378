"""telem compare takes time in proportion to the number of metrics."""

import json
import random
import subprocess
from pathlib import Path

from harness import Bench, wall_ms

SAMPLES = 20


def write_samples(path: Path, metrics: int) -> Path:
    """Half constant counters and half noisy timers."""
    noise = random.Random(path.name)
    with path.open("w") as out:
        for _ in range(SAMPLES):
            counters = [{"name": f"counter_{i}", "value": i} for i in range(metrics // 2)]
            timers = [{"name": f"timer_{i}", "count": 100,
                       "total_ns": int(1e8 * noise.lognormvariate(0, 0.01))}
                      for i in range(metrics // 2)]
            print(json.dumps({"schema": "telemetry.snapshot/1", "counters": counters,
                              "timers": timers}), file=out)
    return path


def run(bench: Bench) -> None:
    def command(metrics: int) -> list[str]:
        files = [str(write_samples(bench.scratch / f"{side}-{metrics}.jsonl", metrics))
                 for side in ("base", "new")]
        words = [str(bench.telem), "compare", *files]
        report = subprocess.run(words, stdout=subprocess.PIPE, text=True).stdout
        bench.check(f"PASS: {metrics * 3 // 2} ok" in report, "every figure is judged and passes")
        return words

    small, large = command(1_000), command(10_000)
    bench.measure({"compare 1,000 metrics": lambda: wall_ms(*small),
                   "compare 10,000 metrics": lambda: wall_ms(*large)}, unit="ms", rounds=11)
    bench.within("compare 10,000 metrics", "compare 1,000 metrics", 12)
