"""Runs benchmark groups. Exit status: 0 all targets met, 1 one was missed, 2 a group failed."""

import argparse
import contextlib
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

from . import Bench, Failed, Skipped
from .results import print_results

GROUPS_DIR = Path(__file__).resolve().parents[1]


def run_once(name: str, build: Path, prefix: Optional[Path]) -> Bench:
    environment = dict(os.environ)
    try:
        with contextlib.ExitStack() as cleanup:
            os.environ["TELEM_DIR"] = cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="telem-bench-", dir="/dev/shm"))
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="telem-bench-"))
            bench = Bench(build, prefix, Path(scratch), cleanup)
            script = GROUPS_DIR / f"{name}.py"
            if script.exists():
                runpy.run_path(str(script))["run"](bench)
            else:
                bench.relay(bench.program(name))
    finally:
        os.environ.clear()
        os.environ.update(environment)
    return bench


def run_group(name: str, build: Path, prefix: Optional[Path], run_count: int) -> int:
    print(name, flush=True)
    try:
        runs = [run_once(name, build, prefix) for _ in range(run_count)]
    except Skipped as reason:
        print(f"  skipped: {reason}\n")
        return 0
    except (Failed, OSError, subprocess.SubprocessError) as cause:
        print(f"  FAILED: {cause}\n")
        return 2
    print_results(runs)
    return 0 if all(verdict.met for bench in runs for verdict in bench.verdicts) else 1


def search_first(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def main() -> int:
    known = sorted({path.stem for path in GROUPS_DIR.iterdir()
                    if path.suffix in (".py", ".c", ".cpp")})
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--prefix", type=Path, help="the installed tree to measure")
    parser.add_argument("--runs", type=int, default=1, metavar="N",
                        help="run each group N times, and give each result's range")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(known))
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs takes a number from 1")
    for name in set(options.groups) - set(known):
        parser.error(f"no group '{name}'; there are: {', '.join(known)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith("TELEM_")]:
        del os.environ[name]
    prefix = options.prefix.resolve() if options.prefix else None
    if prefix:
        search_first("PATH", prefix / "bin")
        search_first("LD_LIBRARY_PATH", prefix / "lib")
    return max(run_group(name, options.build.resolve(), prefix, options.runs)
               for name in options.groups or known)


sys.exit(main())
