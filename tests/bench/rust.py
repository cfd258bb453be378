"""A counter's add and a span from Rust, beside the same from C, an atomic add and `tracing`."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import Bench, Skipped

HERE = Path(__file__).parent
ADDS, SPANS = 20_000_000, 500_000


def run(bench: Bench) -> None:
    if not shutil.which("cargo") or not bench.prefix:
        raise Skipped("needs cargo and an installed tree")
    target = bench.build / "cargo"
    subprocess.run(["cargo", "build", "--config", HERE / "../../tools/rust/debian-crates.toml",
                    "--quiet", "--release", "--target-dir", target], cwd=HERE / "rust", check=True)
    env = {**os.environ, "TELEM_LIBRARY_PATH": str(bench.prefix / "lib")}
    rust, c = target / "release/telem-bench", bench.program("rust")

    def sample(program: Path, case: str, calls: int) -> float:
        printed = subprocess.check_output([program, case, str(calls)], env=env)
        nanoseconds, recorded = printed.split()
        bench.check(int(recorded) == (0 if case == "tracing" else calls), f"{case} reads back")
        return float(nanoseconds)

    bench.measure({name: functools.partial(sample, *case) for name, case in {
        "add, Rust": (rust, "add", ADDS),
        "add, C": (c, "add", ADDS),
        "add, AtomicU64": (rust, "atomic", ADDS),
        "span, Rust": (rust, "span", SPANS),
        "span, C": (c, "span", SPANS),
        "span, tracing with no layer": (rust, "tracing", SPANS),
        "span, tracing with our layer": (rust, "layer", SPANS)}.items()})
    bench.within("add, Rust", "add, C", 1.5)
    bench.within("span, Rust", "span, C", 2)
    bench.faster("span, Rust", "span, tracing with no layer", 1)
