"""Describes the libraries' ABI. As a program, `tools/dev abi`, it rewrites the baselines."""

import platform
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BASELINES = HERE / "abi" / platform.machine()
LIBRARIES = {"libtelemetry": "libtelemetry/record", "libtelemetry-reader": "libtelemetry/read"}
# Optimisation changes which types and functions the debug information describes.
BUILD_OPTIONS = ["--buildtype=debug", "-Dtests=disabled"]


def describe(library: Path, output: Path) -> None:
    subprocess.run(["abidw", "--suppressions", HERE / "abi/opaque.ini", "--drop-undefined-syms",
                    "--exported-interfaces-only", "--no-corpus-path", "--no-comp-dir-path",
                    "--no-show-locs", "--short-locs", "--no-elf-needed", "--type-id-style", "hash",
                    "--out-file", output, library], check=True)


def refresh() -> None:
    source = HERE.parents[2]
    BASELINES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["meson", "setup", *BUILD_OPTIONS, build, source], check=True,
                       stdout=subprocess.DEVNULL)
        subprocess.run(["meson", "compile", "-C", build, "telemetry", "telemetry-reader"],
                       check=True)
        for name, folder in LIBRARIES.items():
            describe(Path(build, folder, f"{name}.so"), BASELINES / f"{name}.abi")


if __name__ == "__main__":
    refresh()
