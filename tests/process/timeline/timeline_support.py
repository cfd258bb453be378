"""Plays a scene of timeline_scenes and reads it back through telem."""

import json
import subprocess
from dataclasses import dataclass, field
from typing import Any, Callable

from support import BUILD_DIR, TELEM, run

SCENES = BUILD_DIR / "tests/timeline_scenes"
YEAR_NS = 365 * 86400 * 10**9

Json = dict[str, Any]
Spawn = Callable[..., "subprocess.Popen[str]"]


@dataclass
class Target:
    name: str
    told: dict[str, int] = field(default_factory=dict)

    def text(self, command: str, *options: object) -> str:
        return run(TELEM, command, self.name, *options).stdout

    def lines(self, *options: object) -> list[Json]:
        return parse_lines(self.text("trace", "--format", "jsonl", *options))

    def records(self, *types: str) -> list[Json]:
        return [line for line in self.lines() if line["type"] in types]

    def events(self, *phases: str) -> list[Json]:
        events = parse(self.text("trace"))["traceEvents"]
        return [event for event in events if not phases or event["ph"] in phases]

    def report(self, *options: object) -> Json:
        return parse(self.text("report", "--json", *options))

    def snapshot(self, *options: object) -> Json:
        return parse(self.text("snapshot", "--json", *options))


def parse(text: str) -> Json:
    """Refuses text that was not UTF-8."""
    parsed: Json = json.loads(text.encode())
    return parsed


def parse_lines(text: str) -> list[Json]:
    return [parse(line) for line in text.split("\n")[:-1]]


def play(scene: str, number: int = 0, **env: object) -> Target:
    """Runs a scene to its end, as a job of that name."""
    output = run(SCENES, scene, number, env={"TELEM_JOB": scene, **env}).stdout
    return Target(f"job:{scene}", parse_told(output))


def parse_told(output: str) -> dict[str, int]:
    return {key: int(value) for key, value in map(str.split, output.splitlines())}


def start(spawn: Spawn, scene: str, number: int = 0,
          **env: object) -> tuple["subprocess.Popen[str]", Target]:
    """Runs a scene up to its first pause."""
    producer = spawn(SCENES, scene, number, env=env)
    assert next_line(producer) == "ready\n"
    return producer, Target(f"pid:{producer.pid}")


def next_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return str(process.stdout.readline())


def by_name(items: list[Json]) -> dict[str, Json]:
    named = {item["name"]: item for item in items}
    assert len(named) == len(items), "a name occurs twice"
    return named


def pick(item: Json, *keys: str) -> tuple[Any, ...]:
    return tuple(item[key] for key in keys)


def assert_rows_nest(events: list[Json]) -> None:
    """What viewers demand of the complete events on one row, in their own arithmetic."""
    rows: dict[tuple[int, int], list[float]] = {}
    complete = [event for event in events if event["ph"] == "X"]
    for event in sorted(complete, key=lambda event: (event["ts"], -event["dur"])):
        ends = rows.setdefault((event["pid"], event["tid"]), [])
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1], event
        ends.append(event["ts"] + event["dur"])


def row_names(events: list[Json]) -> dict[int, str]:
    return {event["tid"]: event["args"]["name"] for event in events
            if event["ph"] == "M" and event["name"] == "thread_name"}
