"""Helpers for pytest scenarios: `from support import wait_until`. Fixtures are in fixtures.py.

Outside `meson test`, run `/usr/bin/python3 -m pytest tests/process/AREA`; that uses build/.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, TypeVar

import pytest

T = TypeVar("T")

SOURCE_DIR = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("TEST_BUILD_DIR", SOURCE_DIR / "build"))
TELEM = Path(os.environ.get("TEST_TELEM", BUILD_DIR / "tools/telem/telem"))
SANITIZED = b"libasan" in TELEM.read_bytes() if TELEM.exists() else False


def popen_options(env: Optional[Mapping[str, object]], options: dict[str, Any]) -> dict[str, Any]:
    """Captured text by default, and `env` on top of this process's environment."""
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if merged.get("text", True):
        merged.update(encoding="utf-8", errors="surrogateescape")
    merged["env"] = {**os.environ, **{key: str(value) for key, value in (env or {}).items()}}
    return merged


def words(command: tuple[object, ...]) -> list[str]:
    return [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in command]


def run(*command: object, status: Optional[int] = 0, env: Optional[Mapping[str, object]] = None,
        timeout: float = 120, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs a command to its end and asserts its exit status, unless `status` is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(words(command), timeout=timeout, **popen_options(env, options))
    assert status in (None, result.returncode), (
        f"{words(command)} exited with {result.returncode}\n{result.stdout}\n{result.stderr}")
    return result


def resume(child: "subprocess.Popen[str]") -> None:
    """Lets a program that waits for a line of input go on."""
    assert child.stdin
    child.stdin.write("\n")
    child.stdin.flush()


def wait_until(condition: Callable[[], Optional[T]], what: str = "a condition",
               timeout: float = 30) -> T:
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


@contextlib.contextmanager
def stopped(child: "subprocess.Popen[str]") -> Iterator[None]:
    """Holds a program still meanwhile."""
    child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)
    try:
        yield
    finally:
        child.send_signal(signal.SIGCONT)


def as_user(user: int) -> list[str]:
    """The start of a command. It keeps the right to read, for the build's folder may be private."""
    return ["setpriv", f"--reuid={user}", "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search"]


def need(tool: str) -> str:
    """The path of a program; skips the test if it is not installed."""
    return shutil.which(tool) or pytest.skip(f"{tool} is not installed")
