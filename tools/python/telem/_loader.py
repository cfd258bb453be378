"""Finds the shared libraries, wherever they were installed."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Iterator

from ._errors import Error


def _installed_with_package(soname: str) -> Iterator[Path]:
    package = Path(__file__).resolve().parent
    note = package / "libdir.txt"
    if note.exists():
        yield package / os.fsdecode(note.read_bytes().rstrip(b"\n")) / soname


def _under_likely_prefixes(soname: str) -> Iterator[Path]:
    command = shutil.which("telem")
    prefixes = [Path(sys.prefix)]
    if command:
        prefixes.append(Path(command).resolve().parent.parent)
    for prefix in prefixes:
        for libdir in ("lib", "lib64", f"lib/{sysconfig.get_config_var('MULTIARCH')}"):
            yield prefix / libdir / soname


def _candidates(soname: str) -> Iterator[str]:
    yield from (str(path) for path in _installed_with_package(soname) if path.exists())
    yield soname
    yield from (str(path) for path in _under_likely_prefixes(soname) if path.exists())


def load(soname: str, loader: type[ctypes.CDLL]) -> ctypes.CDLL:
    try:
        # A second copy beside an extension module's would make a second segment.
        return loader(soname, mode=os.RTLD_NOLOAD)
    except OSError:
        causes = []
    for candidate in _candidates(soname):
        try:
            return loader(candidate)
        except OSError as cause:
            causes.append(str(cause))
    raise Error(errno.ENOENT,
                f"cannot load {soname} ({'; '.join(causes)}); install libtelemetry, then put its "
                "`telem` on PATH or its library directory in LD_LIBRARY_PATH")
