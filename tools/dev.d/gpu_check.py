"""Checks the CUDA adapter of a built tree on this machine's GPU, and prints one table.

The exit status is 0 if all that could run holds, 1 if anything fails or misses its goal, and 2 if
nothing could run.
"""

import argparse
import functools
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence

from gpu_runs import Failed, Skipped, Tree, expect, output_of

HERE = Path(__file__).resolve().parent
ADD = "void add<int>(int*, int)"
STEP_GOAL = 1.005
TRAINING_STEPS = 20  # as in gpu_training.py


class Missed(Failed):
    """A measurement is short of its goal."""


@dataclass
class Checks:
    tree: Tree
    scratch: Path
    python: str
    rounds: int
    given_work: Optional[Path]

    def compile(self, source: str, *options: str) -> Path:
        home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        nvcc = shutil.which("nvcc") or shutil.which(f"{home}/bin/nvcc")
        if not nvcc:
            raise Skipped("there is no nvcc on PATH or in CUDA_HOME")
        output = self.scratch / Path(source).stem
        cupti = Path(nvcc).resolve().parents[1] / "extras/CUPTI/include"
        output_of([nvcc, "-O2", f"-I{cupti}", "-o", output, HERE / source, "-ldl", *options])
        return output

    @functools.cached_property
    def work(self) -> Path:
        return self.given_work or self.compile("gpu_work.cu", "-arch=native")

    @functools.cached_property
    def cupti(self) -> str:
        with self.tree.running(self.work, "hang") as program:
            if not program.window().total("adapter_attached"):
                program.child.kill()
                raise Failed(program.child.communicate()[1].strip() or "the adapter was not loaded")
            maps = Path(f"/proc/{program.pid}/maps").read_text().splitlines()
        return next(line.split(maxsplit=5)[5] for line in maps if "/libcupti" in line)

    def gpu(self) -> str:
        if not self.tree.adapter.exists():
            raise Skipped(f"{self.tree.adapter} is not built; build where CUPTI's headers are")
        output_of([self.work, "nothing"])
        return f"attached, with {self.cupti}"

    def counts(self) -> str:
        with self.tree.running(self.work, "counts") as program:
            seen = program.window()
        expect("timed launches", seen.kernels, {ADD: 100, "in_graph": 30})
        expect("bytes up, down and across",
               [seen.total(f"{way}_bytes") for way in ("upload", "download", "copy")], [4096] * 3)
        expect("waits", seen.total("sync"), 4)
        expect("launches in flight", seen.total("launches_in_flight"), 0)
        expect("incomplete", seen.incomplete, [])
        launch = next(launch for launch in seen.json["launches"] if launch["kernel"] == ADD)
        values = {pair["key"]: pair["value"] for pair in launch["shape"] + launch["tuning"]}
        expect("grid, block and shared bytes",
               [values[key] for key in ("grid_x", "block_x", "shared_bytes")], [8, 128, 256])
        expect("submitting threads", {launch["tid"] for launch in seen.json["launches"]},
               {program.pid})
        kernel_ns = sum(kernel["total_ns"] for kernel in seen.json["kernels"])
        expect("busy for as long as the kernels",
               seen.total("device_busy_ns") >= kernel_ns / 2, True)
        return "130 launches, 30 of them in graphs; 3 copies; 4 waits"

    def hidden_waits(self) -> str:
        with self.tree.running(self.work, "hidden_waits") as program:
            waits = [program.window().total("sync") for _ in range(5)][1:]
        expect("waits in copies to pinned, pageable and unified memory, and in a free", waits,
               [0, 1, 1, 1])
        return "copies to pageable memory and cudaFree"

    def hidden_bytes(self) -> str:
        with self.tree.running(self.work, "hidden_bytes") as program:
            hides = [program.window().total("open_mappings") > 0 for _ in range(3)]
        expect("pinned, managed and mapped memory hide bytes", hides, [False, True, True])
        return "managed and mapped memory, and not what is only pinned"

    def memory(self) -> str:
        with self.tree.running(self.work, "memory") as program:
            program.window()
            before = program.eventually(lambda seen: seen.total("memory_live_bytes") > 0).total(
                "memory_live_bytes")
            for more in 5 << 20, 0:
                program.window()
                seen = program.eventually(
                    lambda now: now.total("memory_live_bytes") == before + more)
                expect("live bytes added", seen.total("memory_live_bytes") - before, more)
        return "1 MiB from a pool and 4 MiB mapped, and then freed"

    def iterations(self) -> str:
        with self.tree.running(self.work, "iterations") as program:
            for turn in range(100):
                seen = program.window()
                expect(f"window {turn}", (seen.kernels, seen.incomplete), ({ADD: 1 + turn % 7}, []))
        return "100 windows, each exact"

    def two_streams(self) -> str:
        with self.tree.running(self.work, "two_streams") as program:
            during, after = program.window(), program.window()
        held = during.kernels != {ADD: 2}
        expect("incomplete", (during.incomplete, after.incomplete), (["records_late"] * held, []))
        expect("timed launches", during.launches + after.launches, 3)
        return "held back, and said so" if held else "nothing held back"

    def pipeline(self) -> str:
        with self.tree.running(self.work, "pipeline") as program:
            program.pid = int(program.line())
            program.eventually(lambda now: now.launches > 0)
            during, after = program.snapshot("--reset"), program.window()
        late = 10_000 - during.launches
        expect("incomplete", (during.incomplete, after.incomplete),
               (["records_late"] * bool(late), []))
        expect("timed launches", during.launches + after.launches, 10_001)
        expect("launches arrive while work is always queued", during.launches > 0, True)
        return f"{late:,} of 10,000 launches were late, and none lost"

    def lost_records(self) -> str:
        with self.tree.running("env", f"TELEM_CUPTI={self.cupti}", self.work,
                               "lost_records") as program:
            whole = program.window()
            expect("before the loss", (whole.kernels, whole.incomplete), ({"in_graph": 100}, []))
            program.resume()
            program.line()
            seen = program.eventually(lambda now: "records_late" not in now.incomplete)
        lacks = {"lost_launches": seen.launches < 100,
                 "lost_transfers": seen.total("upload_bytes") == 0}
        if not any(lacks.values()):
            raise Skipped("this CUPTI made its records although it was told to stop")
        expect("incomplete", seen.incomplete, [cause for cause in lacks if lacks[cause]])
        return f"incomplete by {' and '.join(seen.incomplete)}"

    def soak(self) -> str:
        with self.tree.running("env", f"TELEM_CUPTI={self.cupti}", self.work, "soak") as program:
            seen = program.window()
        expect("timed launches", (seen.kernels, seen.incomplete), ({"in_graph": 2_000_000}, []))
        return "2 million graph kernels, all timed, with device buffers for 400,000"

    def hang(self) -> str:
        with self.tree.running(self.work, "hang") as program:
            expect("timed launches", program.window().kernels, {ADD: 1})
            program.resume()
            seen = program.eventually(lambda now: bool(now.json["open_spans"]))
        expect("open spans", [span["name"] for span in seen.json["open_spans"]], ["sync"])
        expect("last kernel", [thread["last_kernel"] for thread in seen.json["threads"]
                               if thread["tid"] == program.pid], ["spin"])
        expect("launches in flight", seen.total("launches_in_flight"), 1)
        return "names the kernel, and the open wait"

    def crash(self) -> str:
        seen = self.tree.ended("cuda", self.work, "crash", status=128 + signal.SIGKILL)
        expect("after SIGKILL", (seen.kernels, seen.incomplete), ({ADD: 5}, []))
        return "has the 5 launches that it waited for"

    def medians(self, command: Sequence[object], *clients: Mapping[str, str]) -> list[float]:
        """What the command prints, bare, under each client and under the adapter, taken in turn."""
        cases: list[Mapping[str, str]] = [
            {}, *clients, {"CUDA_INJECTION64_PATH": str(self.tree.adapter)}]
        samples = [[float(output_of(command, case)) for case in cases] for _ in range(self.rounds)]
        return [statistics.median(column) for column in zip(*samples)]

    @functools.cached_property
    def idle_client(self) -> dict[str, str]:
        client = self.compile("gpu_idle_client.c", "--shared", "--cudart=none", "-Xcompiler=-fPIC")
        return {"CUDA_INJECTION64_PATH": str(client), "IDLE_CLIENT_CUPTI": self.cupti}

    def cost(self, scene: str) -> str:
        bare, idle, ours = self.medians([self.work, scene], self.idle_client)
        return f"bare {bare:,.0f} ns, idle CUPTI client {idle:,.0f} ns, adapter {ours:,.0f} ns"

    @functools.cached_property
    def training(self) -> list[object]:
        if subprocess.run([self.python, "-c", "import torch"], capture_output=True).returncode:
            raise Skipped(f"{self.python} has no PyTorch; name another with --python")
        return [self.python, HERE / "gpu_training.py"]

    @functools.cached_property
    def profiled_kernels(self) -> int:
        return int(output_of([*self.training, "profile"]))

    def training_counts(self) -> str:
        kernels = self.profiled_kernels
        with self.tree.running(*self.training, "count") as program:
            program.window()
            seen = program.window()
            expect("launches", (seen.launches, seen.incomplete), (kernels, []))
            expect("mappings that hide bytes", seen.total("open_mappings"), 0)
            program.resume()
            expect("launches that the profiler sees beside the adapter", int(program.line()),
                   kernels)
            expect("incomplete", program.window(resume=False).incomplete, ["stepped_aside"])
            if program.eventually(lambda now: not now.total("adapter_incomplete")).total(
                    "adapter_incomplete"):
                return f"both see {kernels} launches; the profiler works, and keeps CUPTI for good"
            program.snapshot("--reset")
            seen = program.window()
            expect("launches afterwards", (seen.launches, seen.incomplete), (kernels, []))
        return f"both see {kernels} launches; the profiler works, and the adapter comes back"

    def backward_thread(self) -> str:
        seen = self.tree.ended("cuda,torch", *self.training, "backward")
        same, own = [sum(row["count"] for kernel in seen.json["kernels"]
                         for row in kernel["by_span"] if row["path"] == [label, "torch.backward"])
                     for label in ("same thread", "own thread")]
        expect("the backward pass launches kernels", same > 0, True)
        expect("its launches inside the caller's spans", (own, seen.incomplete), (same, []))
        return f"{own} launches lie in the caller's spans, as they do on the caller's thread"

    def item_line(self) -> str:
        seen = self.tree.ended("cuda,python", *self.training, "item")
        source = (HERE / "gpu_training.py").read_text().splitlines()
        site = f"gpu_training.py:{1 + source.index('        loss.item()')}"
        expect("bytes read back there", seen.at_site("download_bytes", site), 4 * TRAINING_STEPS)
        expect("a wait there in each step", seen.at_site("sync", site) >= TRAINING_STEPS, True)
        return f"{TRAINING_STEPS} readbacks of 4 bytes, and their waits, at {site}"

    def training_cost(self) -> str:
        bare, ours = self.medians([*self.training, "time"])
        text = (f"bare {bare / 1e6:.3f} ms, adapter {ours / 1e6:.3f} ms: {ours / bare - 1:+.2%}, "
                f"goal {STEP_GOAL - 1:+.1%}")
        if ours > bare * STEP_GOAL:
            raise Missed(text)
        return text

    def rows(self) -> dict[str, Callable[[], str]]:
        return {"adapter": self.gpu, "known counts": self.counts, "hidden waits": self.hidden_waits,
                "hidden bytes": self.hidden_bytes, "live memory": self.memory,
                "a window for each iteration": self.iterations,
                "a kernel on another stream": self.two_streams, "pipelined steps": self.pipeline,
                "lost records": self.lost_records, "a soak of graphs": self.soak,
                "a hang": self.hang,
                "a crash": self.crash, "cost of a launch": lambda: self.cost("launches"),
                "cost of a launch and a wait": lambda: self.cost("waits"),
                "PyTorch: against its profiler": self.training_counts,
                "PyTorch: the backward thread": self.backward_thread,
                "PyTorch: the line of an .item()": self.item_line,
                "PyTorch: cost of a step": self.training_cost}


def attempt(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except Skipped as reason:
        return "skipped", str(reason)
    except (Failed, subprocess.TimeoutExpired) as reason:
        return "MISSED" if isinstance(reason, Missed) else "FAILED", str(reason)


def print_table(checks: Checks) -> list[str]:
    rows = checks.rows()
    line = f"{{:{max(map(len, rows))}}}  {{:7}}  {{}}".format
    results: list[str] = []
    print(line("CHECK", "RESULT", "DETAIL"), flush=True)
    for name, check in rows.items():
        hopeless = results and results[0] != "ok"
        result, detail = ("skipped", "needs the first row") if hopeless else attempt(check)
        print(line(name, result, detail), flush=True)
        results.append(result)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev gpu-check", description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build",
                        help="the built tree; default: build")
    parser.add_argument("--python", default="python3", help="a Python that has PyTorch")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each timed case; default: 5")
    parser.add_argument("--work", type=Path, help="gpu_work.cu, if it is compiled already")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    with tempfile.TemporaryDirectory() as scratch, \
            tempfile.TemporaryDirectory(prefix="telem-gpu-", dir="/dev/shm") as segments:
        for name in "TELEM_OFF", "TELEM_JOB", "CUDA_INJECTION64_PATH":
            os.environ.pop(name, None)
        os.environ["TELEM_DIR"] = segments
        results = print_table(Checks(Tree(options.build.resolve()), Path(scratch), options.python,
                                     options.rounds, options.work))
    return 1 if {"FAILED", "MISSED"} & set(results) else 0 if "ok" in results else 2


sys.exit(main())
