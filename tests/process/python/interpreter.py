"""Each test of the package gets an interpreter of its own: a process has one segment for life."""

import functools
import os
import sys
from pathlib import Path

import pytest
from support import BUILD_DIR, SANITIZED, TELEM, run

PACKAGE_DIR = BUILD_DIR / "tools/python"
LIBRARY_DIRS = [BUILD_DIR / "libtelemetry/record", BUILD_DIR / "libtelemetry/read"]
sys.path.insert(0, str(PACKAGE_DIR))


@functools.cache
def sanitizer_env():
    if not SANITIZED:
        return {}
    # The interpreter itself does not free everything at exit.
    return {"LD_PRELOAD": run("cc", "-print-file-name=libasan.so").stdout.strip(),
            "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1"}


def environment():
    """For the built package and libraries."""
    here = Path(__file__).parent
    return {"PYTHONPATH": f"{PACKAGE_DIR}:{here}:{here.parent}",
            "PATH": f"{TELEM.parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": ":".join(map(str, LIBRARY_DIRS))}


def python(*arguments, program=sys.executable, env=None, **options):
    """Runs Python with the built package and libraries, unless `env` says otherwise."""
    return run(program, "-B", *arguments, **options,
               env={**environment(), **sanitizer_env(), **(env or {})})


def peer(variable):
    if SANITIZED:
        pytest.skip("a Python from conda-forge is not run under the sanitizers")
    return os.environ.get(variable) or pytest.skip(f"{variable} names no Python")


def isolated(test):
    module, name = test.__module__.rpartition(".")[2], test.__name__

    @functools.wraps(test)
    def in_new_interpreter():
        result = python("-W", "error", "-c", f"import {module}; {module}.{name}.__wrapped__()")
        assert result.stderr == ""

    return in_new_interpreter
