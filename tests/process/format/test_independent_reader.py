"""A reader written from docs/format.md finds in a segment what telem finds."""

import json
import platform
from collections import Counter

import pytest

import independent_output as output
from independent_reader import ERRORS, KEYS, LAUNCH_RING, RECORD_RING, open_segments
from support import wait_until

JOB = "nightly"


def unordered(entries, keys=None):
    return Counter(json.dumps({key: entry[key] for key in keys or entry if key in entry},
                              sort_keys=True) for entry in entries)


def assert_equal(ours, theirs):
    """Shows only what differs: pytest takes minutes to explain two long collections."""
    assert not (list(ours - theirs) + list(theirs - ours))


def assert_same(ours, theirs):
    """Compares the keys that we have: telem adds what it derives, such as percentiles."""
    ours = list(ours)
    assert_equal(unordered(ours), unordered(theirs, set().union(*ours)))


def assert_same_snapshot(segment, snapshot):
    assert_same([{"id": segment.id, "name": segment.name, "pid": segment.pid, "job": segment.job,
                  "rank": segment.rank, "state": segment.state, "start_ns": segment.start_ns,
                  "start_unix_ns": segment.start_unix_ns,
                  "memory_partial": bool(segment.flags & 2)}], snapshot["processes"])
    if segment.exit_ns or segment.saved:
        assert snapshot["processes"][0]["now_ns"] == (segment.exit_ns or segment.saved_ns)
    for name, entries in output.figures(segment).items():
        assert_same(entries, snapshot[name])
    assert_same(output.open_spans(segment), snapshot["open_spans"])
    assert_same(output.threads(segment), snapshot["threads"])
    assert_same([{"cause": cause, "count": count}
                 for cause, count in zip(ERRORS, segment.errors()) if count],
                snapshot["errors"])
    records, lost = output.timeline(segment)
    submissions = sum(segment.word(lane + 56) for lane in segment.lanes()) + segment.word(208)
    assert snapshot["dropped"] == {
        "launches": lost["launches"], "samples": segment.word(192), "processes": 0,
        "submissions": submissions - sum(record["type"] == "submission" for record in records)}


def assert_same_trace(segments, text):
    lines = [json.loads(line) for line in text.splitlines()]
    for segment in segments:
        records, lost = output.timeline(segment)
        theirs = [line for line in lines if line.get("process") == segment.id]
        assert_equal(unordered(records), unordered(line for line in theirs if "session" in line))
        assert lost == sum((Counter({line["ring"]: line["lost"]})
                            for line in theirs if line["type"] == "gap"), Counter())


@pytest.fixture
def producer(spawn, program):
    process = spawn(program("format-producer"), env={"TELEM_JOB": JOB, "TELEM_RANK": "5"})
    assert process.stdout.readline() == "ready\n"
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.fixture(params=["running", "exited", "dead"])
def state(request, producer):
    if request.param == "exited":
        producer.stdin.close()
        assert producer.wait() == 0
    elif request.param == "dead":
        producer.kill()
        producer.wait()
    return request.param


def test_segments_read_as_telem_reads_them(state, telem, telem_dir):
    states = []
    for path in telem_dir.glob("*.telem"):
        segment, = open_segments(path)
        states.append(segment.state)
        assert_same_snapshot(segment, json.loads(telem("snapshot", path, "--json").stdout))
        assert_same_trace([segment], telem("trace", path, "--format", "jsonl").stdout)
    assert sorted(states) == sorted([state, "exited"])


def test_a_saved_copy_reads_as_telem_reads_it(state, producer, telem, tmp_path):
    copy = tmp_path / "copy.telem"
    telem("save", f"job:{JOB}", "-o", copy)
    segments = open_segments(copy)
    assert sorted(segment.state for segment in segments) == sorted([state, "exited"])
    assert_same_trace(segments, telem("trace", copy, "--format", "jsonl").stdout)

    telem("save", f"pid:{producer.pid}", "-o", copy)
    segment, = open_segments(copy)
    assert_same_snapshot(segment, json.loads(telem("snapshot", copy, "--json").stdout))


def test_the_producer_uses_all_of_the_format(producer, telem_dir):
    segment, = open_segments(next(telem_dir.glob(f"{producer.pid}-*.telem")))
    records, lost = output.timeline(segment)
    keys = {key for record in records for key in record.get("fields", ())}

    assert {record["type"] for record in records} == set(output.TYPES) - {None}
    assert keys >= set(KEYS)
    assert {(segment.metrics()[row.metric].kind, row.by_shape)
            for row in segment.rows().values()} == {
        (0, False), (2, False), (3, False), (3, True), (4, False), (4, True)}
    assert any(row.key is None for row in segment.rows().values())
    assert any(metric.keys and metric.labels for metric in segment.metrics().values())
    assert {record["session"] for record in records} == {1, 2, 3}
    assert lost["launches"] and lost["records"]
    assert [span["name"] for span in output.open_spans(segment)] == [
        "step", "batch 3 of 12", None, "entered", "step"]
    assert sum(output.join_pieces(segment.ring(lane + RECORD_RING)[0])[1]
               for lane in segment.lanes()) == 1


def test_files_are_named_as_described(producer, telem, telem_dir):
    job_hash = 0xcbf29ce484222325
    for byte in JOB.encode():
        job_hash = (job_hash ^ byte) * 0x100000001b3 % 2**64
    segments = [open_segments(path)[0] for path in telem_dir.glob("*.telem")]
    telem("reset", f"job:{JOB}")

    assert {path.name for path in telem_dir.iterdir()} == {
        f"{segment.pid}-{segment.id}-{job_hash:x}.telem{suffix}"
        for segment in segments for suffix in ("", ".windows")} | {f"{job_hash:x}.ledger"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Python has no acquiring load")
def test_nothing_is_torn_while_the_producer_records(spawn, program, telem_dir):
    spawn(program("format-producer"), "storm",
          env={"TELEM_LAUNCH_RING_BYTES": "64K", "TELEM_MAX_ROWS": "8"})
    segment, = open_segments(wait_until(lambda: next(telem_dir.glob("*.telem"), None), "a segment"))
    lane, = wait_until(segment.lanes, "a lane")
    wait_until(lambda: segment.ring(lane + LAUNCH_RING)[1], "the ring to wrap")

    def read_some_launches():
        kernel, = output.figures(segment)["kernels"]
        launches, lost = segment.ring(lane + LAUNCH_RING)
        assert kernel["total_ns"] == 700 * kernel["count"] > 0
        assert [launch.body[3:] for launch in launches] == [
            [700, size, 2 * size, 16] for size in range(lost, lost + len(launches))]
        return launches

    for _ in range(20):
        wait_until(read_some_launches, "a read that the writer does not overtake")
