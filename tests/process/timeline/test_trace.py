"""telem trace: the Chrome format, loss, cutting and following."""

import json
import re
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from support import SANITIZED, SOURCE_DIR, TELEM, need, resume, run, wait_until
from timeline_support import (SCENES, YEAR_NS, Json, Spawn, Target, assert_rows_nest, by_name,
                              next_line, parse, parse_lines, pick, play, row_names, start)

HOSTILE = "=\"q\\\n<b>\x1b[31m\\xffé"


def nanoseconds(microseconds: float) -> int:
    return round(microseconds * 1000)


def test_ended_spans_are_complete_events_on_named_threads() -> None:
    scene = play("guards")
    trace = parse(scene.text("trace"))
    events = trace["traceEvents"]
    rows = row_names(events)
    origin_ns = trace["otherData"]["origin_ns"]

    assert {event["name"]: (origin_ns + nanoseconds(event["ts"]), nanoseconds(event["dur"]))
            for event in events if event["ph"] == "X"} == {
        span["name"]: pick(span, "time_ns", "duration_ns") for span in scene.records("span")}
    assert {event["name"]: (rows[event["tid"]], event["cat"], event.get("args"))
            for event in events if event["ph"] == "X"} == {
        "model": ("main loop", "module", None), "forward": ("main loop", "function", None),
        "dot": ("main loop", "op", {"layer": "3"}),
        "upload": ("main loop: detached spans", "function", None)}
    assert [event["args"] for event in events if event["name"] == "process_name"] == [
        {"name": "guards"}]


def test_a_thread_that_has_ended_keeps_its_name() -> None:
    mark, = play("guards").records("mark")

    assert pick(mark, "name", "thread") == ("finished", "finisher")


def test_overlapping_launches_and_detached_spans_get_rows_of_their_own() -> None:
    events = play("overlaps").events()
    rows = row_names(events)

    assert [(*pick(event, "name", "ts", "dur"), rows[event["tid"]].split(": ")[-1])
            for event in events if event["cat"] == "launch"] == [
        ("first", 0, 0.01, "launches"), ("on stream 1", 0, 0.01, "device 0 stream 1"),
        ("second", 0.005, 0.01, "launches (overlap 1)"),
        ("on stream 2", 0.005, 0.01, "device 0 stream 2")]
    assert len({event["tid"] for event in events if event["name"].startswith("request")}) == 2
    assert_rows_nest(events)


def test_more_overlap_than_rows_becomes_asynchronous_pairs() -> None:
    crowd = [event for event in play("overlaps", 300).events() if event["name"] == "crowd"]
    begins = {event["id"]: event["ts"] for event in crowd if event["ph"] == "b"}
    ends = {event["id"]: event["ts"] for event in crowd if event["ph"] == "e"}

    assert sum(event["ph"] == "X" for event in crowd) == 256
    assert [nanoseconds(ends[key] - begins[key]) for key in begins] == [1000000] * 44


def assert_adjacent(trace: str) -> None:
    ticks = [event for event in json.loads(trace, parse_float=Decimal)["traceEvents"]
             if event["name"] == "tick"]
    assert [(event["ts"] - ticks[0]["ts"], event["dur"]) for event in ticks] == [
        (Decimal(index) / 10, Decimal("0.1")) for index in range(20)]
    assert ticks[0]["ts"] < 60 * 10**6
    assert_rows_nest(parse(trace)["traceEvents"])


def test_adjacent_launches_survive_a_year_of_uptime() -> None:
    scene = play("adjacent", YEAR_NS + 1)

    assert_adjacent(scene.text("trace"))
    assert [launch["time_ns"] for launch in scene.records("launch")] == [
        YEAR_NS + 1 + 100 * index for index in range(20)]


def test_short_spans_survive_a_year_on_the_real_clock() -> None:
    a_year_on = [need("unshare"), "--time", "--fork", f"--monotonic={YEAR_NS // 10**9}"]
    if run(*a_year_on, "true", status=None).returncode:
        pytest.skip("making a time namespace needs root")
    run(*a_year_on, SCENES, "adjacent", env={"TELEM_JOB": "old"})
    trace = run(*a_year_on, TELEM, "trace", "job:old").stdout

    assert_adjacent(trace)
    briefs = [event for event in parse(trace)["traceEvents"] if event["name"] == "brief"]
    assert [event["dur"] for event in briefs] == [0.1] * 20
    assert briefs == sorted(briefs, key=lambda event: event["ts"])


def test_launch_values_memory_counters_and_device_clocks() -> None:
    events = play("training").events()

    def counter(name: str) -> list[int]:
        return [event["args"]["bytes"] for event in events
                if event["ph"] == "C" and event["name"] == name]

    assert {"precision": "f16", "shape": {"m": 64}, "tuning": {"wg": 256}} in [
        event["args"] for event in events if event["name"] == "gemm"]
    assert counter("gpu live") == [1000, 1300, 1500, 1300, 1900, 1600, 1000, 1800]
    assert counter("gpu activation") == [300, 500, 300, 0]

    processes = {event["pid"]: event["args"]["name"] for event in events
                 if event["name"] == "process_name"}
    rows = row_names(events)
    assert sorted((processes[event["pid"]].split()[-1], rows[event["tid"]],
                   nanoseconds(event["ts"]), nanoseconds(event["dur"]))
                  for event in events if event["cat"] == "device_interval") == [
        ("counter", "stream 0", 0, 40), ("events", "stream 0", 0, 100),
        ("events", "stream 0", 200, 50), ("events", "stream 1", 50, 100),
        ("events", "stream 1 (overlap 1)", 60, 10)]


@pytest.mark.parametrize("killed", [False, True])
def test_open_spans_of_a_hung_or_killed_program_are_shown(spawn: Spawn, killed: bool) -> None:
    producer, target = start(spawn, "hang")
    if killed:
        producer.kill()
        producer.wait()
    step, backward, wait = target.records("open_span")
    events = [event for event in target.events("X") if event["cat"] != "launch"]

    assert [pick(span, "name", "parent", "thread") for span in (step, backward, wait)] == [
        ("step", None, "trainer"), ("backward", step["id"], "trainer"),
        ("wait 7", backward["id"], "trainer")]
    assert by_name(events).keys() == {"forward", "step (open)", "backward (open)", "wait 7 (open)"}
    assert_rows_nest(events)


def test_loss_is_marked_and_kept_plus_lost_is_recorded() -> None:
    scene = play("flood", 100000)
    lines = scene.lines()
    lost = {line["ring"]: line["lost"] for line in lines if line["type"] == "gap"}
    indexes = [line["shape"][0]["value"] for line in lines if line["type"] == "launch"]
    kept_spans = sum(line["type"] == "span" for line in lines)

    assert kept_spans >= 8192 and kept_spans + lost["records"] == 100000
    assert indexes == list(range(lost["launches"], 100000))
    assert lines[-1] == {"type": "end", "records": kept_spans + len(indexes),
                         "lost": sum(lost.values()), "incomplete": [], "advice": [],
                         "dropped": {"processes": 0}}
    times = [line["time_ns"] for line in lines if "time_ns" in line]
    assert times == sorted(times)

    result = run(TELEM, "trace", scene.name)
    assert {event["name"]: event["args"]["lost"] for event in parse(result.stdout)["traceEvents"]
            if event["cat"] == "gap"} == {f"{ring} lost": count for ring, count in lost.items()}
    assert f"{sum(lost.values()):,} records left the rings" in result.stderr


def test_threads_that_come_and_go_add_nothing_to_the_loss(tmp_path: Path) -> None:
    scene = play("turns", 600, TELEM_RECORD_RING_BYTES=32768)
    scene.text("save", "-o", tmp_path / "copy")

    for target in (scene, Target(str(tmp_path / "copy"))):
        end = target.lines()[-1]
        assert end["lost"] > 0 and end["records"] + end["lost"] == 2 * 600 + 1


def test_last_keeps_what_ended_in_that_time() -> None:
    scene = play("old-and-new")

    def names(*options: str) -> list[str]:
        return [line["name"] for line in scene.lines(*options) if "duration_ns" in line]

    since_boot_ns = by_name(scene.records("mark"))["new"]["time_ns"]
    assert sorted(names()) == ["long", "new", "old"]
    assert names("--last", f"{since_boot_ns // 2}ns") == ["long", "new"]


@pytest.mark.parametrize("format_", ["chrome", "jsonl"])
def test_following_gets_more_than_a_ring_holds(spawn: Spawn, tmp_path: Path, format_: str) -> None:
    producer, target = start(spawn, "rounds", 8000)
    path = tmp_path / "trace"
    path.touch()
    follower = spawn(TELEM, "trace", target.name, "--follow", "--format", format_, "-o", path)
    for done in range(3):
        wait_until(lambda: path.stat().st_size and path.read_text().count('"item"') == 8000 * done,
                   "the follower to catch up")
        resume(producer)
        assert next_line(producer) == ("ready\n" if done < 2 else "")
    assert follower.communicate() == ("", "") and follower.returncode == 0

    if format_ == "chrome":
        spans = [event for event in parse(path.read_text())["traceEvents"] if event["ph"] == "X"]
        assert_rows_nest(spans)
        assert min(span["ts"] for span in spans) >= 0
        assert {span["tid"] for span in spans if span["name"] != "item"} == {producer.pid}
    else:
        spans = [line for line in parse_lines(path.read_text()) if line["type"] == "span"]
    assert sorted(span["name"] for span in spans) == ["item"] * 24000 + ["round"] * 3 + ["run"]


def test_an_interrupted_follower_completes_its_trace(spawn: Spawn) -> None:
    _, target = start(spawn, "hang")
    follower = spawn(TELEM, "trace", target.name, "--follow")
    first = next_line(follower)
    follower.send_signal(signal.SIGINT)

    assert follower.stdout
    events = parse(first + follower.stdout.read())["traceEvents"]
    assert follower.wait() == 0
    assert {"forward", "wait 7 (open)"} <= {event["name"] for event in events}


def test_a_follower_that_falls_behind_reports_every_gap(spawn: Spawn) -> None:
    producer, target = start(spawn, "flood", TELEM_RECORD_RING_BYTES=65536)
    follower = spawn(TELEM, "trace", target.name, "--follow", "--format", "jsonl")
    text = next_line(follower)
    resume(producer)
    text += "".join(next_line(follower) for _ in range(20000))
    producer.kill()

    assert follower.stdout
    expected = 0
    for line in parse_lines(text + follower.stdout.read()):
        if line["type"] == "gap" and line["ring"] == "launches":
            expected += line["lost"]
        elif line["type"] == "launch":
            assert line["shape"][0]["value"] == expected
            expected += 1
    assert expected > 50000 and follower.wait() == 0


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds on to freed memory")
@pytest.mark.parametrize("format_", ["chrome", "jsonl"])
def test_a_followers_memory_does_not_grow(spawn: Spawn, format_: str) -> None:
    producer, target = start(spawn, "flood")
    follower = spawn(TELEM, "trace", target.name, "--follow", "--format", format_)
    resume(producer)

    def peak_kib_after(megabytes: int) -> int:
        assert follower.stdout
        for _ in range(megabytes):
            assert follower.stdout.read(1 << 20)
        status = Path(f"/proc/{follower.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0])

    early_kib = peak_kib_after(15)
    assert peak_kib_after(100) < early_kib + 2048


def test_run_traces_every_process_of_a_command(tmp_path: Path) -> None:
    path = tmp_path / "run.json"
    run(TELEM, "run", "--trace", path, "--", "sh", "-c", '"$0" guards && "$0" phases', SCENES)
    events = parse(path.read_text())["traceEvents"]

    assert {event["args"]["name"] for event in events if event["name"] == "process_name"} >= {
        "guards", "phases"}
    assert len(by_name([event for event in events if event["ph"] == "X"])) == 4 + 5


def test_hostile_names_stay_text() -> None:
    scene = play("hostile")
    custom, = scene.records("custom")
    events = scene.events()

    assert pick(custom, "name", "thread", "session_label", "fields") == (
        HOSTILE, HOSTILE, HOSTILE, {HOSTILE: HOSTILE})
    assert {event["cat"] for event in events if event["name"] == HOSTILE} == {
        "function", "mark", "launch", "custom", "op"}
    report = scene.report()
    assert report["spans"][0]["name"] == report["memory"][0]["device"] == HOSTILE
    text = scene.text("report")
    assert not re.search("[\x00-\x09\x0b-\x1f\udc80-\udcff]|\n<b>", text) and "<b>\\x1b[31m" in text


def test_a_failed_write_is_an_error() -> None:
    scene = play("guards")
    result = run(TELEM, "trace", scene.name, "-o", "/dev/full", status=2)

    assert result.stderr == "telem: cannot write to /dev/full: No space left on device\n"


def test_a_follower_stops_when_its_pipe_closes(spawn: Spawn) -> None:
    producer, target = start(spawn, "flood")
    follower = spawn(TELEM, "trace", target.name, "--follow", stderr=subprocess.DEVNULL)
    assert follower.stdout
    follower.stdout.close()
    resume(producer)

    assert follower.wait() == 2


@pytest.mark.parametrize("options", [["--format", "xml"], ["--last", "5"], ["extra"]])
def test_bad_arguments_leave_the_output_alone(tmp_path: Path, options: list[str]) -> None:
    path = tmp_path / "trace.json"
    path.write_text("earlier")

    run(TELEM, "trace", play("guards").name, "-o", path, *options, status=2)
    run(TELEM, "trace", "nobody", "-o", path, status=2)
    assert path.read_text() == "earlier"


def import_with_devtools(target: Target, path: Path) -> list[Json]:
    modules = SOURCE_DIR / "tools/dev.d/node_modules"
    if not (modules / "@paulirish/trace_engine").exists():
        pytest.skip("the npm package @paulirish/trace_engine is not installed")
    target.text("trace", "-o", path)
    return parse_lines(run(need("node"), Path(__file__).with_name("import_trace.mjs"),
                           modules, path).stdout)


def test_chrome_devtools_imports_the_same_spans_and_durations(tmp_path: Path) -> None:
    for scene in "guards", "misuse", "training", "adjacent", "sessions":
        play(scene, TELEM_JOB="all")
    target = Target("job:all")
    imported = [entry for entry in import_with_devtools(target, tmp_path / "trace.json")
                if entry["name"] != "busy"]

    assert sorted((entry["name"], nanoseconds(entry["dur"])) for entry in imported) == sorted(
        pick(line, "name", "duration_ns") for line in target.lines()
        if line.get("duration_ns") is not None)
    dot, = [entry for entry in imported if entry["name"] == "dot"]
    assert pick(dot, "parent", "thread") == ("forward", "main loop")


def test_processes_with_one_pid_stay_apart() -> None:
    in_a_namespace = [need("unshare"), "--pid", "--fork"]
    if run(*in_a_namespace, "true", status=None).returncode:
        pytest.skip("making a PID namespace needs root")
    for scene in "guards", "training":
        run(*in_a_namespace, SCENES, scene, env={"TELEM_JOB": "twins"})
    events = Target("job:twins").events()
    names = {event["pid"]: event["args"]["name"] for event in events
             if event["name"] == "process_name"}

    assert {event["name"]: names[event["pid"]] for event in events
            if event["name"] in ("model", "step")} == {"model": "guards", "step": "training"}
    assert {tuple(span["path"]) for span in Target("job:twins").report()["spans"]
            if span["name"] == "forward"} == {("model", "forward"), ("step", "forward")}
