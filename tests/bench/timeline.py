"""Following a producer at a million spans a second, and how export and report grow with size."""

import functools
import json
import os
import subprocess

from harness import Bench, peak_mib, wall_ms

PER_SECOND = 1_000_000
SECONDS = 30
RING_BYTES = 16 << 20
FORMATS = ("chrome", "jsonl")


def read_to_the_end(bench: Bench, trace: "subprocess.Popen[str]") -> "subprocess.Popen[str]":
    return bench.spawn("tail", "--bytes=200", stdin=trace.stdout, stdout=subprocess.PIPE)


def totals_of(tail: "subprocess.Popen[str]", format_: str) -> tuple[int, int]:
    last_line = tail.communicate()[0].splitlines()[-1]
    if format_ == "chrome":
        totals = json.loads("{" + last_line.removeprefix("],"))["otherData"]
    else:
        totals = json.loads(last_line)
    return totals["records"], totals["lost"]


def follow(bench: Bench, format_: str) -> None:
    """The trace goes through a pipe to a process that reads all of it."""
    spans = PER_SECOND * SECONDS
    producer = bench.spawn(bench.program("timeline"), spans, PER_SECOND, stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE,
                           env={**os.environ, "TELEM_RECORD_RING_BYTES": str(RING_BYTES)})
    assert producer.stdout
    producer.stdout.readline()
    follower = bench.spawn(bench.telem, "trace", producer.pid, "--follow", "--format", format_,
                           stdout=subprocess.PIPE)
    assert follower.stdout
    follower.stdout.readline()
    tail = read_to_the_end(bench, follower)
    rate = float(producer.communicate("\n")[0])
    records, lost = totals_of(tail, format_)
    _, status, usage = os.wait4(follower.pid, 0)

    bench.check(status == 0 and records + lost == spans, "every span is written or counted as lost")
    bench.check(rate > 0.99 * PER_SECOND, "the producer keeps its pace")
    bench.figure(f"follow, {format_}: lost", lost, "spans")
    bench.figure(f"follow, {format_}: processor time",
                 (usage.ru_utime + usage.ru_stime) / spans * 1e9, "ns a span")
    bench.figure(f"follow, {format_}: memory, the mapped ring included", usage.ru_maxrss / 1024,
                 "MiB")
    bench.under(f"follow, {format_}: lost", 1)


def export(bench: Bench) -> None:
    counts = (200_000, 2_000_000)
    for count in counts:
        wall_ms(bench.program("timeline"), count,
                env={**os.environ, "TELEM_JOB": str(count), "TELEM_RECORD_RING_BYTES": "134217728"})
    for format_ in FORMATS:
        commands = {f"export {count:,} spans, {format_}":
                    [str(bench.telem), "trace", f"job:{count}", "--format", format_]
                    for count in counts}
        for count, command in zip(counts, commands.values()):
            tail = read_to_the_end(bench, bench.spawn(*command, stdout=subprocess.PIPE))
            bench.check(totals_of(tail, format_) == (count, 0), "every span is exported")
        bench.measure({name: functools.partial(wall_ms, *command)
                       for name, command in commands.items()}, unit="ms", rounds=7)
        few, many = commands
        bench.within(many, few, 12)


def report(bench: Bench, jobs: dict[str, str], factor: float) -> None:
    """The second of the jobs has ten times the size of the first."""
    for what, unit, measure in ("time", "ms", wall_ms), ("memory", "MiB", peak_mib):
        cases = {f"report on {size}, {what}":
                 functools.partial(measure, bench.telem, "report", f"job:{job}", "--json")
                 for size, job in jobs.items()}
        bench.measure(cases, unit=unit, rounds=5)
        small, large = cases
        bench.within(large, small, factor)


def report_on_processes(bench: Bench) -> None:
    for count in 25, 250:
        for _ in range(count):
            wall_ms(bench.program("timeline"), 20_000,
                    env={**os.environ, "TELEM_JOB": f"crowd-{count}"})
    report(bench, {f"{count} full rings": f"crowd-{count}" for count in (25, 250)}, 12)


def report_against_ring(bench: Bench) -> None:
    """The ring is full, so its size is that of the records, whatever a span takes."""
    wall_ms(bench.program("timeline"), 4_000_000,
            env={**os.environ, "TELEM_JOB": "full", "TELEM_RECORD_RING_BYTES": str(64 << 20)})
    memory = "report on a full ring, memory"
    bench.figure("that ring", 64, "MiB")
    bench.measure({memory: functools.partial(peak_mib, bench.telem, "report", "job:full")},
                  unit="MiB", rounds=3)
    bench.within(memory, "that ring", 2)


def run(bench: Bench) -> None:
    export(bench)
    report(bench, {f"{count:,} spans": str(count) for count in (200_000, 2_000_000)}, 15)
    report_against_ring(bench)
    report_on_processes(bench)
    for format_ in FORMATS:
        follow(bench, format_)
