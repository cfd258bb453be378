"""Describes the libraries' ABI. As a program, `tools/dev abi`, it rewrites the baselines."""

import platform
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BASELINES = HERE / "abi" / platform.machine()
LIBRARIES = {"libtelemetry": "libtelemetry/record", "libtelemetry-reader": "libtelemetry/read"}
# Optimisation changes which types and functions the debug information describes.
BUILD_OPTIONS = ["--buildtype=debug", "-Dtests=disabled"]
OPAQUE_STRUCT = re.compile(
    r"<class-decl name='(telem_(?:cursor|job|reader|snapshot))' size[^>]* id='(\w+)'>"
    r".*?</class-decl>", re.DOTALL)


def describe(library: Path, headers: Path, output: Path) -> None:
    text = subprocess.check_output(
        ["abidw", "--headers-dir", headers, "--drop-private-types", "--drop-undefined-syms",
         "--exported-interfaces-only", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs",
         "--short-locs", "--no-elf-needed", "--type-id-style", "hash", library], text=True)
    # abidw takes a private header for a public one if they share a file name.
    output.write_text(OPAQUE_STRUCT.sub(
        r"<class-decl name='\1' is-struct='yes' is-declaration-only='yes' id='\2'/>", text))


def refresh() -> None:
    source = HERE.parents[2]
    BASELINES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["meson", "setup", *BUILD_OPTIONS, build, source], check=True,
                       stdout=subprocess.DEVNULL)
        subprocess.run(["meson", "compile", "-C", build, "telemetry", "telemetry-reader"],
                       check=True)
        for name, folder in LIBRARIES.items():
            describe(Path(build, folder, f"{name}.so"), source / "libtelemetry/include/telemetry",
                     BASELINES / f"{name}.abi")


if __name__ == "__main__":
    refresh()
