"""Runs programs under `telem run`, and reads what the adapters made of them."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Mapping, Optional

import pytest

from support import BUILD_DIR, SANITIZED, TELEM, run

HERE = Path(__file__).parent
HELPERS = BUILD_DIR / "tests/process/adapters"
Json = dict[str, Any]


def built(path: Path) -> Path:
    if not path.exists():
        pytest.skip(f"{path.name} is not built: its headers or libraries were not found")
    return path


def module(name: str) -> Path:
    return built(BUILD_DIR / f"tools/adapters/libtelem-{name}.so")


def scenes(name: str) -> Path:
    return built(BUILD_DIR / f"tests/{name}-scenes")


def foreign(*command: object) -> tuple[object, ...]:
    """A program that was built elsewhere needs the sanitizer's runtime to load our modules."""
    if not SANITIZED:
        return command
    runtime = run("gcc", "-print-file-name=libasan.so").stdout.strip()
    return ("env", f"LD_PRELOAD={runtime} libstdc++.so.6",
            "ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0:protect_shadow_gap=0", *command)


def opencl_environment() -> dict[str, str]:
    """PoCL alone, with one cache of compiled kernels for all tests."""
    module("opencl")
    driver = Path("/etc/OpenCL/vendors/pocl.icd")
    if not driver.exists():
        pytest.skip("PoCL is not installed")
    return {"OCL_ICD_VENDORS": str(driver), "POCL_CACHE_DIR": str(HELPERS / "pocl-cache"),
            "LSAN_OPTIONS": f"suppressions={HERE / 'driver-leaks.txt'}:print_suppressions=0"}


class Snapshot:
    def __init__(self, text: str) -> None:
        self.json: Json = json.loads(text)

    def find(self, kind: str, name: str, **labels: str) -> Json:
        found: list[Json] = [metric for metric in self.json[kind] if metric["name"] == name
                             and metric.get("labels", {}) == labels]
        assert len(found) == 1, f"{name} {labels} in {self.json[kind]}"
        return found[0]

    def moved(self) -> tuple[int, ...]:
        """Bytes uploaded, downloaded and copied."""
        return tuple(self.find("counters", f"{way}_bytes")["value"]
                     for way in ("upload", "download", "copy"))

    def hidden(self) -> set[str]:
        """The counters from which a mapping may hide bytes."""
        return {metric["labels"]["hides"] for metric in self.json["gauges"] + self.json["counters"]
                if metric["name"] in ("open_mappings", "closed_mappings") and metric["value"]}

    def count(self, timer: str) -> int:
        return int(self.find("timers", timer)["count"])

    def live_bytes(self, device: str) -> float:
        return float(self.find("gauges", "memory_live_bytes", device=device,
                               category="other")["value"])

    def in_flight(self, device: str) -> float:
        return float(self.find("gauges", "launches_in_flight", device=device)["value"])

    def busy_ns(self, device: str) -> int:
        return int(self.find("counters", "device_busy_ns", device=device)["value"])

    def rows(self, kind: str, name: str) -> dict[Optional[tuple[str, ...]], int]:
        """A counter's values, or the counts of a timer or kernel, by path."""
        return {None if row["path"] is None else tuple(row["path"]):
                row["value" if kind == "counters" else "count"]
                for row in self.find(kind, name)["by_span"]}

    def kernels(self) -> dict[str, tuple[int, int]]:
        """All launches and timed launches, of the kernels that have any."""
        return {kernel["name"]: (kernel["count"], kernel["timed_count"])
                for kernel in self.json["kernels"] if kernel["count"]}

    def timers(self) -> dict[tuple[Optional[str], str], int]:
        """Counts above 0, by domain and name."""
        return {(timer["labels"].get("domain"), timer["name"]): timer["count"]
                for timer in self.json["timers"] if timer["count"]}

    def adapter_errors(self) -> dict[str, int]:
        return {counter["labels"]["cause"]: counter["value"] for counter in self.json["counters"]
                if counter["name"] == "adapter_errors"}

    def open_spans(self) -> list[str]:
        return [span["name"] for span in self.json["open_spans"]]

    def thread(self, tid: int) -> Json:
        threads: list[Json] = self.json["threads"]
        return next(thread for thread in threads if thread["tid"] == tid)


class Observed(Snapshot):
    """A command, run to its end."""

    def __init__(self, *command: object, env: Optional[Mapping[str, object]] = None,
                 status: int = 0, save: Optional[Path] = None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "snapshot.json"
            result = run(TELEM, "run", "-o", output, *(("--save", save) if save else ()), "--",
                         *command, env=env, status=status, timeout=600)
            super().__init__(output.read_text())
        self.stdout, self.stderr = result.stdout, result.stderr


def findings(seen: Snapshot, *rules: str) -> list[str]:
    """What `telem check` makes of each rule."""
    with tempfile.TemporaryDirectory() as folder:
        budgets, sample = Path(folder) / "budgets.txt", Path(folder) / "sample.json"
        budgets.write_text("\n".join(rules))
        sample.write_text(json.dumps(seen.json))
        result = run(TELEM, "check", "--format=json", budgets, sample, status=None)
    judged = sorted(json.loads(result.stdout)["rules"], key=lambda rule: rule["line"])
    return [rule["finding"] for rule in judged]


def stream_events(copy: Path) -> list[Json]:
    """The copies and memsets in a saved copy."""
    records = map(json.loads, run(TELEM, "trace", copy, "--format", "jsonl").stdout.splitlines())
    return [{**record, **record.get("fields", {})} for record in records
            if record.get("type") == "stream_event"]


def sizes(values: list[Json]) -> dict[str, int]:
    return {value["key"]: value["value"] for value in values}


def live(pid: int) -> Snapshot:
    return Snapshot(run(TELEM, "snapshot", f"pid:{pid}", "--json").stdout)


def paused(child: "subprocess.Popen[str]") -> int:
    """Waits until the scene pauses, and returns the id of its process."""
    assert child.stdout
    return int(child.stdout.readline())
