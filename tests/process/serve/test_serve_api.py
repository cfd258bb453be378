"""The JSON endpoints."""

import json
import re
import time
from pathlib import Path

import pytest
from serving import HOSTILE, UNKNOWN, code_blocks
from support import SANITIZED, wait_until


def ids_by_name(server):
    return {each["name"]: each["id"] for each in server.json("/api/processes")["processes"]}


def test_processes_carry_their_lifetime_snapshots(serve, produce, telem):
    before_ns = time.monotonic_ns()
    record = produce()("counter", "steps", 2**64 - 2)("gauge", "depth", 1)("peak", "most", 2)
    telem("reset", record.pid)
    reading = serve().json("/api/processes")
    (process,) = reading["processes"]
    assert [process[key] for key in ["name", "pid", "job", "state", "combine"]] == [
        "trainer", record.pid, None, "running", ["sum", "max"]]
    assert process["snapshot"]["schema"] == "telemetry.snapshot/1"
    assert process["snapshot"]["counters"][0]["value"] == 2**64 - 2
    assert before_ns <= process["start_ns"] <= reading["now_ns"] <= time.monotonic_ns()


def test_the_process_parameter_narrows_every_endpoint(serve, produce):
    produce("left")("kernel", "only_left", 5)
    produce("right")("kernel", "only_right", 5)
    server = serve()
    query = f"?process={ids_by_name(server)['right']}"
    for path in ["/api/processes", "/api/timeline", "/api/trace"]:
        assert "only_left" in server.text(path) and "only_right" in server.text(path)
        assert "only_left" not in server.text(path + query)
        assert "only_right" in server.text(path + query)
    assert len(server.json("/api/processes" + query)["processes"]) == 2


def test_the_process_parameter_is_an_id_and_never_a_path(serve, produce, telem_dir):
    produce("hidden")("kernel", "secret", 5)
    (segment,) = telem_dir.iterdir()
    produce("shown")
    server = serve("shown")
    for value in [segment, "hidden", "", "nobody"]:
        assert server.json(f"/api/timeline?process={value}")["events"] == []
        reply = server.request(f"/api/trace?process={value}")
        assert reply.status == 404 and b"no segment" in reply.body


def test_the_timeline_has_launches_spans_and_open_spans(serve, produce):
    record = produce()("begin", "step")("kernel", "matmul", 1, unit="f32")("end")
    record("kernel", HOSTILE, UNKNOWN)("begin", "stuck")
    events = serve().json("/api/timeline")["events"]
    span, launch, untimed, stuck = events
    assert [(event["type"], event["tid"]) for event in events] == [
        (kind, record.pid) for kind in ["span", "launch", "launch", "open"]]
    assert (span["name"], stuck["name"]) == ("step", "stuck")
    assert span["start_ns"] <= launch["start_ns"] <= span["start_ns"] + span["duration_ns"] < 0
    assert [launch[key] for key in ["name", "precision", "duration_ns", "shape", "device"]] == [
        "matmul", "f32", 1, [{"key": "m", "value": 0}], None]
    assert untimed["duration_ns"] is None
    assert untimed["name"] == HOSTILE.decode(errors="backslashreplace")


def test_the_timeline_keeps_the_newest_events_and_the_span_around_them(serve, produce):
    record = produce(TELEM_LAUNCH_RING_BYTES=1 << 20)
    record("begin", "outer")("kernel", "matmul", 0, times=5000)("end")
    outer, *launches = serve().json("/api/timeline")["events"]
    turns = sorted(launch["shape"][0]["value"] for launch in launches)
    assert outer["name"] == "outer"
    assert 2000 <= len(turns) <= 4000 and turns == list(range(5000 - len(turns), 5000))


def test_the_trace_is_that_of_telem_trace(serve, produce, telem):
    record = produce()("begin", "step")("kernel", "matmul", 700, times=3)("end")
    record.kill()
    reply = serve().request("/api/trace")
    assert reply.headers["Content-Disposition"].startswith("attachment")
    assert json.loads(reply.body) == json.loads(telem("trace", record.pid).stdout)
    assert reply.body.count(b'"matmul"') >= 3


def test_the_documented_examples_have_the_keys_of_real_answers(serve, produce):
    produce()("kernel", "matmul", 700, unit="f32")
    server = serve()
    processes, timeline = map(json.loads, code_blocks("dashboards.md", "json"))
    for example, path, key in [(processes, "processes", "processes"),
                               (timeline, "timeline", "events")]:
        answer = server.json(f"/api/{path}")
        assert answer.keys() == example.keys() and answer[key][0].keys() == example[key][0].keys()


def test_a_busy_process_leaves_the_timeline_bounded_and_a_stuck_thread_visible(serve, produce):
    produce(TELEM_LAUNCH_RING_BYTES=1 << 20)("begin", "stuck")("churn")
    server = serve()
    wait_until(lambda: len(server.json("/api/timeline")["events"]) > 2000)
    for _ in range(5):
        *launches, stuck = server.json("/api/timeline")["events"]
        assert (stuck["type"], stuck["name"]) == ("open", "stuck")
        assert len(launches) <= 4000


def test_a_saved_copy_is_served_like_a_live_target(serve, produce, telem, tmp_path):
    record = produce()("kernel", "matmul", 700, times=3)
    telem("save", record.pid, "-o", tmp_path / "copy")
    record.exit()
    server = serve(tmp_path / "copy")
    assert server.scrape().value("telem_kernel_launches_total") == "3"
    assert len(server.json("/api/timeline")["events"]) == 3


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds freed memory back")
def test_many_full_rings_take_less_than_twice_their_size(serve, produce, telem_dir):
    for _ in range(256):
        produce(TELEM_JOB="many")("spans", times=17000).exit()
    segments = sum(file.stat().st_blocks * 512 for file in telem_dir.glob("*.telem"))
    server = serve("job:many")

    listed = server.json("/api/processes?process=none")
    assert segments > 128 << 20 and len(listed["processes"]) + listed["folded_processes"] == 256
    for path in "/metrics", "/api/processes", "/api/view?ended=1", "/api/timeline":
        server.text(path)
    assert server.request("/api/trace", "HEAD").status == 200
    status = Path(f"/proc/{server.child.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 < 2 * segments
