"""Every recording call and field, read back through telem."""

import re
from pathlib import Path

import pytest
from support import resume, run
from timeline_support import (SCENES, Json, Spawn, Target, assert_rows_nest, by_name, parse_told,
                              pick, play, start)


def test_spans_have_ids_parents_kinds_and_feed_their_timers() -> None:
    scene = play("guards")
    told = scene.told
    spans = by_name(scene.records("span"))

    assert {name: pick(span, "parent", "kind", "detached", "labels")
            for name, span in spans.items()} == {
        "model": (None, "module", False, {}),
        "forward": (told["model"], "function", False, {}),
        "dot": (told["forward"], "op", False, {"layer": "3"}),
        "upload": (told["model"], "function", True, {}),
    }
    assert all(spans[name]["id"] == told[name] for name in ("model", "forward", "dot"))
    assert spans["model"]["time_ns"] == told["model_start_ns"]
    assert (0 < told["dot_elapsed_ns"] <= spans["dot"]["duration_ns"]
            <= spans["forward"]["duration_ns"] <= spans["model"]["duration_ns"]
            <= told["around_ns"])
    assert {span["thread"] for span in spans.values()} == {"main loop"}
    assert {timer["name"]: pick(timer, "count", "total_ns")
            for timer in scene.snapshot()["timers"]} == {
        "cancelled": (0, 0), **{name: (1, span["duration_ns"]) for name, span in spans.items()}}


def test_detail_records_keep_every_field_and_their_span() -> None:
    scene = play("details")
    time_ns = scene.told["time_ns"]
    records = {line["type"]: line for line in scene.lines()
               if line.get("parent") == scene.told["layer"]}
    tensor = {"shape": [8, 32], "dtype": "f32", "device": "cuda:0"}
    storage = {**tensor, "storage_id": "s9", "tensor_id": "t3", "op_name": "matmul",
               "category": "gradient", "bytes": 1024, "counted": True}

    assert {kind: record["fields"] for kind, record in records.items()} == {
        "op": {**tensor, "inputs": ["t1", "t2"], "output": "t3", "input_dense_bytes": 2048,
               "output_dense_bytes": 1024},
        "tensor": {**tensor, "tensor_id": "t3", "label": "logits", "requires_grad": True,
                   "category": "activation", "dense_bytes": 1024},
        "alloc": {**storage, "live_bytes": 1024, "device_live_bytes": 1024},
        "free": {**storage, "live_bytes": 0, "device_live_bytes": 0},
        "device_interval": {"device": "cuda:0", "stream": "s7", "clock": "events",
                            "backend": "cuda", "device_start_ns": 5, "device_duration_ns": 650},
        "device_memory": {"device": "cuda:0", "used_bytes": 10, "free_bytes": 0,
                          "reserved_bytes": 30, "capacity_bytes": 40},
    }
    assert pick(records["op"], "name", "duration_ns") == ("matmul", 700)
    assert [records[kind]["time_ns"] - time_ns
            for kind in ("op", "alloc", "free", "device_memory")] == [0, 1, 2, 3]


def test_absent_details_stay_absent() -> None:
    records = {line["type"]: line for line in play("details").lines()
               if "fields" in line and line["parent"] is None}

    assert {kind: record["fields"] for kind, record in records.items()} == {
        "op": {},
        "tensor": {"tensor_id": "t4", "requires_grad": False, "category": "other"},
        "alloc": {"storage_id": "s1", "device": "cpu", "category": "other", "bytes": 0,
                  "counted": True, "live_bytes": 0, "device_live_bytes": 0},
        "device_memory": {"device": "cpu"},
    }
    assert pick(records["op"], "name", "duration_ns") == ("relu", None)


def test_marks_and_own_records_carry_their_session() -> None:
    scene = play("sessions")
    told = scene.told
    records = by_name(scene.records("span", "mark", "custom"))

    assert [(name, *pick(record, "type", "session", "session_label"))
            for name, record in records.items()] == [
        ("plan turn 7", "mark", 1, None), ("checkpoint", "mark", 1, None),
        ("autotune", "custom", 2, "tuning"), ("note", "custom", 2, "tuning"),
        ("named at its end", "mark", 2, "tuning")]
    assert pick(records["checkpoint"], "duration_ns", "parent") == (
        None, records["plan turn 7"]["id"])

    tuned = records["autotune"]
    assert tuned["time_ns"] == told["tuning_start_ns"] and tuned["duration_ns"] >= 50000
    assert (told["before_session_ns"] <= tuned["time_ns"] - tuned["session_ns"]
            <= told["after_session_ns"])
    assert pick(tuned, "changed", "fields") == (True, {
        "bytes": 2**64 - 2, "delta": -2**63, "score": 0.1, "cached": True, "winner": "tile 16",
        "sizes": [64, 2**64 - 1], "tags": ["fast", ""]})
    assert pick(records["note"], "changed", "parent", "duration_ns", "fields") == (
        False, tuned["id"], None, {"text": "looked"})
    assert [pick(timer, "name", "count") for timer in scene.snapshot()["timers"]] == [("stale", 0)]


@pytest.mark.parametrize("scene, env, kept", [
    ("sessions", {}, True),
    ("marks-only", {}, False),
    ("marks-only", {"TELEM_KEEP": "always"}, True),
    ("sessions", {"TELEM_KEEP": "never"}, False),
])
def test_only_a_change_keeps_the_segment_by_default(scene: str, env: dict[str, str], kept: bool,
                                                    telem_dir: Path) -> None:
    run(SCENES, scene, env=env)
    assert any(telem_dir.iterdir()) == kept
    if kept:
        assert "note" in by_name(Target(scene).records("custom"))


def values_of(snapshot: Json, provider: str) -> Json:
    """Counters, and timers as (count, total), with a layout after the name."""
    return {" ".join(filter(None, [metric["name"], metric["labels"].get("layout")])):
            metric["value"] if "value" in metric else pick(metric, "count", "total_ns")
            for metric in snapshot["counters"] + snapshot["timers"]
            if metric["labels"].get("provider") == provider}


def test_an_accelerator_reports_its_set_and_launches_until_reset(spawn: Spawn) -> None:
    producer, target = start(spawn, "accelerator", TELEM_KEEP="always")
    assert re.search(r"fusion_cache.*wgpu.*75(\.0)? %", target.text("snapshot"))
    snapshot = target.snapshot("--reset")

    assert values_of(snapshot, "wgpu") == {
        "fused_elementwise": (2, 10), "fused_reduction": (1, 20), "matmul": (1, 30),
        "upload_bytes": 4096, "download_bytes": 512,
        "fusion_cache_hits": 3, "fusion_cache_misses": 1,
        "bind_group_cache_hits": 9, "bind_group_cache_misses": 1,
        "bind_group_layout_hits reduce": 4, "bind_group_layout_misses reduce": 1,
        "bind_group_layout_hits matmul": 1, "bind_group_layout_misses matmul": 0,
        "submissions": 0, "full_readbacks": 0, "scalar_syncs": 0}
    idle = values_of(snapshot, "idle")
    assert len(idle) == 12 and set(idle.values()) == {0, (0, 0)}

    launches = [("f16", 700, [{"key": "m", "value": 64}], [{"key": "wg", "value": 256}]),
                (None, None, [], [])]
    for listed in snapshot["launches"], target.records("launch"):
        assert [pick(launch, "precision", "duration_ns", "shape", "tuning")
                for launch in listed] == launches

    resume(producer)
    assert producer.wait() == 0
    after = target.snapshot()
    assert {name: value for name, value in values_of(after, "wgpu").items()
            if value not in (0, (0, 0))} == {"matmul": (1, 5)}
    assert after["launches"] == []


def test_submissions_list_their_ranges_in_order_and_counters_saturate() -> None:
    scene = play("submissions", 5000)
    snapshot = scene.snapshot()
    values = values_of(snapshot, "wgpu")

    assert pick(values, "submissions", "upload_bytes", "full_readbacks", "scalar_syncs") == (
        3, 2**64 - 1, 1, 2)
    for listed in snapshot["submissions"], scene.records("submission"):
        assert [[pick(part, "offset", "bytes") for part in submission["ranges"]]
                for submission in listed] == [
            [(64, 64), (0, 64), (0, 64)], [], [(offset, 1) for offset in range(5000)]]
        assert all(submission["labels"] == {"provider": "wgpu"} for submission in listed)
    assert scene.report()["spans"][0]["submitted_bytes"] == 3 * 64 + 5000


def test_a_submission_larger_than_the_ring_is_counted_as_lost() -> None:
    scene = play("submissions", 100000)
    snapshot = scene.snapshot()

    assert (len(snapshot["submissions"]), snapshot["dropped"]["submissions"]) == (0, 3)
    assert scene.records("submission") == []
    assert [gap["lost"] for gap in scene.records("gap")] == [3]


def test_phases_reach_the_observer_and_the_segment() -> None:
    scene = play("phases")
    observed = {"lower": scene.told["lower"], "ahead": 0, "link": 4321, "refused": 77}

    assert scene.told["lower"] >= 30000 and scene.told.pop("unobserved_start") > 0
    assert scene.told == observed
    recorded = {**observed, "unobserved": 5}
    assert {span["name"]: span["duration_ns"] for span in scene.records("span")} == recorded
    assert {timer["name"]: timer["total_ns"] for timer in scene.snapshot()["timers"]} == recorded


def test_phases_reach_the_observer_with_recording_off(telem_dir: Path) -> None:
    told = parse_told(run(SCENES, "phases", env={"TELEM_OFF": 1}).stdout)

    assert told["lower"] >= 30000
    assert pick(told, "link", "unobserved_start") == (4321, 0)
    assert not any(telem_dir.iterdir())


def test_a_span_ended_wrongly_harms_no_other() -> None:
    scene = play("misuse")
    spans = by_name(scene.records("span", "open_span"))
    names = {(span["pid"], span["id"]): name for name, span in spans.items()}

    assert {name: names.get((span["pid"], span["parent"])) for name, span in spans.items()} == {
        "outer": None, "twice": "outer", "first": "outer", "second": "first", "foreign": "outer",
        "forked": "outer", "in child": None}
    assert all(span["type"] == "span" for span in spans.values())
    assert spans["foreign"]["tid"] == spans["forked"]["pid"] != spans["in child"]["pid"]
    snapshot = scene.snapshot()
    assert {timer["count"] for timer in snapshot["timers"]} == {1}
    assert snapshot["errors"]

    events = scene.events("X")
    assert by_name(events).keys() == spans.keys()
    assert_rows_nest(events)
