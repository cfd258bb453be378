"""The benchmark harness, run by `tools/dev bench [GROUP...]`.

A group is one file in tests/bench/: NAME.c on harness/bench.h, or NAME.py with

    def run(bench: Bench) -> None:
        bench.measure({"ours": time_ours, "peer": time_peer}, unit="ms")
        bench.check(read_back() == recorded, "the counter reads back")
        bench.faster("ours", "peer", 2)

Beside NAME.py, NAME.c or NAME.cpp is only built, as bench.program("NAME"). A group runs against an
installed tree (bench.prefix; its telem and libraries come first on the search paths), with a
TELEM_DIR of its own. To try one on a build made with -Dbench=enabled:

    cd tests/bench && /usr/bin/python3 -m harness --build ../../build NAME
"""

import contextlib
import os
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Mapping, Optional


class Failed(Exception):
    """A group could not measure, or what it recorded did not read back."""


class Skipped(Exception):
    """Raise it, with the reason, where a group needs what this machine lacks."""


@dataclass
class Figure:
    unit: str
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def slower_quarter(self) -> float:
        """What a quarter of the samples exceed."""
        return statistics.quantiles(self.samples)[2]


@dataclass
class Verdict:
    subject: str
    value: float
    unit: str  # follows the value, as in "1.20x the cost"
    target: str = ""  # none for a ratio that is only shown
    met: bool = True


@dataclass
class Bench:
    build: Path
    prefix: Optional[Path]
    scratch: Path  # an empty directory, removed after the group
    cleanup: contextlib.ExitStack  # unwound after the group
    figures: dict[str, Figure] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def telem(self) -> Path:
        return self.prefix / "bin/telem" if self.prefix else self.build / "tools/telem/telem"

    def program(self, name: str) -> Path:
        return self.build / "tests/bench" / name

    def spawn(self, *command: object, **options: Any) -> "subprocess.Popen[str]":
        """Starts a process that is terminated after the group."""
        child = subprocess.Popen([str(word) for word in command], text=True, **options)
        self.cleanup.enter_context(child)
        self.cleanup.callback(child.terminate)
        return child

    def measure(self, cases: Mapping[str, Callable[[], float]], unit: str = "ns",
                rounds: int = 21) -> None:
        """Samples each case once a round, in rotating order, after one round of warm-up."""
        names = list(cases)
        for sample in cases.values():
            sample()
        for number in range(rounds):
            for turn in range(len(names)):
                name = names[(number + turn) % len(names)]
                self.figure(name, cases[name](), unit)

    def figure(self, name: str, value: float, unit: str) -> None:
        """Adds one sample, such as a size."""
        self.figures.setdefault(name, Figure(unit)).samples.append(value)

    def faster(self, ours: str, peer: str, factor: float) -> None:
        """Target: the median of `peer` is at least `factor` times that of `ours`."""
        ratio = self.figures[peer].median / self.figures[ours].median
        self.verdicts.append(Verdict(f"{ours} / {peer}", ratio, "x faster",
                                     f"at least {factor:g}x", ratio >= factor))

    def within(self, ours: str, peer: str, factor: float) -> None:
        """Target: the median of `ours` is at most `factor` times that of `peer`."""
        ratio = self.figures[ours].median / self.figures[peer].median
        self.verdicts.append(Verdict(f"{ours} / {peer}", ratio, "x the cost",
                                     f"at most {factor:g}x", ratio <= factor))

    def within_when_slow(self, ours: str, peer: str, factor: float) -> None:
        """The same target for the slower quarter of each one's samples."""
        ratio = self.figures[ours].slower_quarter / self.figures[peer].slower_quarter
        self.verdicts.append(Verdict(f"{ours} / {peer}, slower quarter", ratio, "x the cost",
                                     f"at most {factor:g}x", ratio <= factor))

    def ratio(self, ours: str, peer: str) -> None:
        """Shows the ratio of two medians, with no target."""
        ratio = self.figures[ours].median / self.figures[peer].median
        self.verdicts.append(Verdict(f"{ours} / {peer}", ratio, "x the cost"))

    def under(self, name: str, limit: float) -> None:
        """Target: the median of `name` is below `limit`, in its own unit."""
        figure = self.figures[name]
        self.verdicts.append(Verdict(name, figure.median, f" {figure.unit}",
                                     f"under {limit:g} {figure.unit}", figure.median < limit))

    def check(self, holds: bool, what: str) -> None:
        if not holds:
            raise Failed(f"check failed: {what}")

    def relay(self, *command: object, env: Optional[Mapping[str, str]] = None) -> None:
        """Runs a program written on bench.h, and takes over its figures and targets."""
        result = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True,
                                env={**os.environ, **(env or {})})
        self.check(result.returncode == 0, f"{command[0]} exits with 0, not {result.returncode}")
        for line in result.stdout.splitlines():
            call, name, *rest = line.split("\t")
            if call == "figure":
                self.figure(name, float(rest[0]), rest[1])
            elif call == "under":
                self.under(name, float(rest[0]))
            elif call == "ratio":
                self.ratio(name, rest[0])
            else:
                targets = {"faster": self.faster, "within": self.within,
                           "within_when_slow": self.within_when_slow}
                targets[call](name, rest[0], float(rest[1]))


def wall_ms(*command: object, **options: Any) -> float:
    """Runs a command, which must succeed, and returns how long it took."""
    options.setdefault("stdout", subprocess.DEVNULL)
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, **options)
    return (time.perf_counter() - start) * 1000


def peak_mib(*command: object) -> float:
    """By time(1): a child of this process would start out with its peak."""
    result = subprocess.run(["/usr/bin/time", "--format=%M", *map(str, command)], check=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(result.stderr) / 1024
