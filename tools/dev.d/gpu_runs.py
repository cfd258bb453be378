"""Runs the programs of gpu_check.py, and reads their figures from outside."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence

PATIENCE_SECONDS = 300


class Failed(Exception):
    """A check did not hold; the text says how."""


class Skipped(Exception):
    """A check cannot run here; the text says why."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failed(f"{what}: {found}, not {wanted}")


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no output"])[-1]


def output_of(command: Sequence[object], env: Optional[Mapping[str, str]] = None,
              status: int = 0) -> str:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL,
                            timeout=PATIENCE_SECONDS)
    if result.returncode == 77:
        raise Skipped(last_line(result.stdout))
    if result.returncode != status:
        raise Failed(f"{Path(str(command[0])).name} exits with {result.returncode}: "
                     f"{last_line(result.stderr)}")
    return result.stdout


class Figures:
    def __init__(self, text: str) -> None:
        self.json: dict[str, Any] = json.loads(text)
        self.incomplete: list[str] = self.json["incomplete"]
        self.kernels = {kernel["name"]: kernel["timed_count"] for kernel in self.json["kernels"]
                        if kernel["count"]}
        self.launches: int = sum(self.kernels.values())

    def total(self, name: str) -> int:
        """A counter's or gauge's value, or a timer's count, over all labels."""
        return int(sum(metric["count" if kind == "timers" else "value"]
                       for kind in ("counters", "gauges", "timers") for metric in self.json[kind]
                       if metric["name"] == name))

    def at_site(self, name: str, site: str) -> int:
        """The same, of one line of Python."""
        return int(sum(row["count" if kind == "timers" else "value"]
                       for kind in ("counters", "timers") for metric in self.json[kind]
                       for row in metric.get("by_site", [])
                       if (metric["name"], row["site"]) == (name, site)))


@dataclass
class Running:
    """A program under the adapter that prints its id and waits for a line wherever it pauses."""

    telem: Path
    child: "subprocess.Popen[str]"
    pid: int = 0

    def line(self) -> str:
        assert self.child.stdout and self.child.stderr
        line: str = self.child.stdout.readline()
        if not line:
            raise Failed(f"the program has ended early: {last_line(self.child.stderr.read())}")
        return line

    def resume(self) -> None:
        assert self.child.stdin
        if self.pid:
            print(file=self.child.stdin, flush=True)

    def snapshot(self, *options: str) -> Figures:
        return Figures(output_of([self.telem, "snapshot", f"pid:{self.pid}", "--json", *options]))

    def window(self, resume: bool = True) -> Figures:
        """What happens up to the next pause."""
        if resume:
            self.resume()
        self.pid = int(self.line())
        return self.snapshot("--reset")

    def eventually(self, holds: Callable[[Figures], bool]) -> Figures:
        """The first snapshot of which it holds, or else one after five seconds."""
        deadline = time.monotonic() + 5
        while not holds(figures := self.snapshot()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return figures


@dataclass
class Tree:
    build: Path

    @property
    def telem(self) -> Path:
        return self.build / "tools/telem/telem"

    @property
    def adapter(self) -> Path:
        return self.build / "tools/adapters/libtelem-cupti.so"

    @contextlib.contextmanager
    def running(self, *command: object) -> Iterator[Running]:
        with subprocess.Popen([str(word) for word in command], text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              env={**os.environ, "CUDA_INJECTION64_PATH": str(self.adapter)}
                              ) as child:
            watchdog = threading.Timer(PATIENCE_SECONDS, child.kill)
            watchdog.start()
            try:
                yield Running(self.telem, child)
            finally:
                watchdog.cancel()
                child.kill()

    def ended(self, adapters: str, *command: object, status: int = 0) -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            output_of([self.telem, "run", "--adapters", adapters, "-o", f"{folder}/figures", "--",
                       *command], status=status)
            return Figures(Path(folder, "figures").read_text())
