"""Fixtures of every scenario. Each test has a TELEM_DIR of its own and no other TELEM_* setting.

    def test_lists_a_producer(telem, spawn, program):
        producer = spawn(program("writer"), env={"TELEM_NAME": "trainer"})
        producer.stdout.readline()
        assert "trainer" in telem("list").stdout
        assert "no process" in telem("snapshot", "nobody", status=2).stderr
"""

import contextlib
import ctypes
import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional

import pytest

from . import BUILD_DIR, TELEM, popen_options, run, words

CLONE_NEWNS = 0x00020000
MS_REC_PRIVATE = 0x44000
MNT_DETACH = 2


@pytest.fixture(autouse=True)
def telem_dir(monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    for name in [name for name in os.environ if name.startswith("TELEM_")]:
        if name != "TELEM_SOAK":
            monkeypatch.delenv(name)
    path = tempfile.mkdtemp(prefix="telem-test-", dir="/dev/shm")
    monkeypatch.setenv("TELEM_DIR", path)
    yield Path(path)
    with contextlib.suppress(FileNotFoundError):
        os.chmod(path, 0o700)
        shutil.rmtree(path)


@pytest.fixture
def telem() -> Callable[..., "subprocess.CompletedProcess[str]"]:
    """Runs telem with these arguments; the options are those of support.run()."""
    return functools.partial(run, TELEM)


@pytest.fixture(scope="session")
def program() -> Callable[[str], Path]:
    """The path of an entry of `test_programs`."""
    return lambda name: BUILD_DIR / "tests" / name


@pytest.fixture
def spawn(telem_dir: Path) -> Iterator[Callable[..., "subprocess.Popen[str]"]]:
    """Starts a command with three text pipes; its process group is killed after the test."""
    children = []

    def start(*command: object, env: Optional[Mapping[str, object]] = None,
              **options: Any) -> "subprocess.Popen[str]":
        options = {"stdin": subprocess.PIPE, "start_new_session": True, **options}
        children.append(subprocess.Popen(words(command), **popen_options(env, options)))
        return children[-1]

    yield start
    for child in children:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
        with contextlib.suppress(BrokenPipeError), child:
            pass


@pytest.fixture
def small_tmpfs(telem_dir: Path) -> Iterator[Callable[..., Path]]:
    """small_tmpfs(size) mounts a private tmpfs on TELEM_DIR, or on `path`, or skips the test."""
    libc = ctypes.CDLL(None, use_errno=True)
    mounted = []

    def mount(size: int, path: Path = telem_dir) -> Path:
        options = f"size={size},mode=0700".encode()
        if (libc.unshare(CLONE_NEWNS) or libc.mount(None, b"/", None, MS_REC_PRIVATE, None)
                or libc.mount(b"tmpfs", bytes(path), b"tmpfs", 0, options)):
            pytest.skip(f"mounting a tmpfs needs root: {os.strerror(ctypes.get_errno())}")
        mounted.append(path)
        return path

    yield mount
    for path in mounted:
        libc.umount2(bytes(path), MNT_DETACH)
