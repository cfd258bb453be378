"""Compiles parts of the project with another compiler or other flags than the build's."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import BUILD_DIR, SOURCE_DIR, need, run

SOAK = os.environ.get("TELEM_SOAK") == "1"
CORES = len(os.sched_getaffinity(0))
SMALL_RINGS = {"TELEM_LAUNCH_RING_BYTES": 1, "TELEM_RECORD_RING_BYTES": 1}
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-O1", "-g1", "-pthread", f"-I{SOURCE_DIR}",
         f"-I{SOURCE_DIR}/libtelemetry/include", f"-I{SOURCE_DIR}/tools/telem"]


def in_parallel(function, items):
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


class Variant:
    """A folder of objects and programs, BUILD/proofs/NAME, which is made afresh."""

    def __init__(self, name, compiler, *flags):
        self.command = [need(compiler), *FLAGS, *flags]
        self.folder = BUILD_DIR / "proofs" / name
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def compile(self, *patterns, flags=()):
        """The objects of the sources that these globs, from the project's root, match."""
        def one(source):
            made = self.folder / ("-".join(source.relative_to(SOURCE_DIR).parts) + ".o")
            run(*self.command, *flags, "-c", source, "-o", made, timeout=600)
            return made

        return in_parallel(one, [path for glob in patterns for path in SOURCE_DIR.glob(glob)])

    def link(self, name, *inputs) -> Path:
        run(*self.command, "-o", self.folder / name, *inputs, timeout=600)
        return self.folder / name


def stress(capsys, *command, env=()):
    """Runs a stress program, with rings that wrap at once, and shows and returns its report."""
    result = run(*command, env={**SMALL_RINGS, **dict(env)}, timeout=None)
    with capsys.disabled():
        print(f"\n{result.stdout.strip()}")
    return result.stdout
