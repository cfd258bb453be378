"""telem report, against figures that follow from the scenes' own numbers."""

import os
import re
from pathlib import Path

import pytest
from support import SANITIZED, TELEM, need, run
from timeline_support import SCENES, Spawn, by_name, parse, pick, play, start

WORK = ("launches", "launch_ns", "ops", "op_bytes", "allocated_bytes")


def test_the_span_tree_has_self_time_launches_and_bytes() -> None:
    scene = play("training")
    report = scene.report()
    took = {span["name"]: span["duration_ns"] for span in scene.records("span")}

    assert {tuple(span["path"]): pick(span, "count", "total_ns", "self_ns", *WORK)
            for span in report["spans"]} == {
        ("step",): (1, took["step"], took["step"] - took["forward"] - took["backward"],
                    4, 1300, 3, 120, 1900),
        ("step", "forward"): (1, took["forward"], took["forward"], 3, 400, 3, 120, 500),
        ("step", "backward"): (1, took["backward"], took["backward"], 1, 900, 0, 0, 600)}
    assert pick(report["outside_spans"], *WORK) == (1, 1, 0, 0, 1007)
    assert not any(report["partial"].values())


def test_a_span_whose_parent_left_no_record_is_listed_only_inside_it() -> None:
    spans = play("orphan").report()["spans"]

    assert [pick(span, "path", "count") for span in spans] == [
        (["parent"], 0), (["parent", "child"], 1)]


def test_ops_and_kernels_are_ranked_by_shape() -> None:
    scene = play("training")
    report = scene.report()

    assert [pick(op, "name", "dtype", "device", "shape", "count", "total_ns")
            for op in report["ops"]] == [
        ("matmul", "f32", "gpu", [8], 1, 500), ("matmul", "f32", "gpu", [8, 32], 2, 120)]
    assert [(kernel["shape"][0]["value"], *pick(kernel, "count", "timed_count", "total_ns"))
            for kernel in report["kernels"]] == [(128, 2, 1, 900), (64, 2, 2, 400), (1, 1, 1, 1)]
    assert scene.report("--top", 2)["kernels"] == report["kernels"][:2]


def test_peak_memory_and_what_was_live_then() -> None:
    report = play("training").report()
    memory = {device["device"]: device for device in report["memory"]}
    gpu = memory["gpu"]

    # weights 1000 + a1 300, allocated twice + g1 600; a2 had been freed.
    assert pick(gpu, "peak_bytes", "live_bytes", "peak_span", "unlisted_bytes") == (
        1900, 1800, ["step", "backward"], 0)
    assert [pick(storage, "storage_id", "bytes", "category", "span")
            for storage in gpu["live_at_peak"]] == [
        ("weights", 1000, "parameter", []), ("g1", 600, "gradient", ["step", "backward"]),
        ("a1", 300, "activation", ["step", "forward"])]
    assert {row["category"]: pick(row, "peak_bytes", "live_bytes")
            for row in gpu["categories"] if row["peak_bytes"]} == {
        "parameter": (1000, 1000), "activation": (500, 0), "gradient": (600, 0),
        "optimizer": (800, 800)}
    assert memory["cpu"]["peak_bytes"] == 7
    assert [pick(free, "device", "storage_id", "bytes") for free in report["unmatched_frees"]] == [
        ("gpu", "never allocated", None)]


def test_busy_time_is_a_union_on_each_clock() -> None:
    def busy(scene: str) -> list[tuple[object, ...]]:
        return [pick(row, "device", "source", "clock", "count", "busy_ns", "extent_ns")
                for row in play(scene).report()["busy"]]

    # [100, 250) from three intervals that overlap, and [300, 350).
    assert busy("training") == [("gpu", "intervals", "events", 4, 200, 250),
                                ("gpu", "intervals", "counter", 1, 40, 40)]
    assert busy("overlaps") == [("0", "launches", None, 2, 15, 15)]


def test_the_text_shows_each_section() -> None:
    text = play("training").text("report", "--top", 2)

    for line in [r"training \(pid \d+, exited\): 2\d records", r"  forward +1 .* 500 B",
                 r"\(in no span\) +1 .*", r"matmul +f32 +gpu +\[8, 32\] +2 +120 ns +60 ns",
                 r"gemm +f16 +m=64 +2 +400 ns +200 ns", r"and 1 more; --top shows them",
                 r"gpu +activation +500 B +0 B", r"Live at the peak of gpu, in backward",
                 r"g1 +gradient +600 B +backward", r"gpu +never allocated .*",
                 r"gpu +events +4 +200 ns +250 ns +80(\.0)? %"]:
        assert re.search(f"^{line}$", text, re.MULTILINE), f"{line} is not in\n{text}"
    assert "artial" not in text


def test_open_spans_are_in_the_tree(spawn: Spawn) -> None:
    _, target = start(spawn, "hang")
    spans = by_name(target.report()["spans"])

    assert {name: pick(span, "path", "count", "open", "launches")
            for name, span in spans.items()} == {
        "step": (["step"], 1, 1, 1), "forward": (["step", "forward"], 1, 0, 1),
        "backward": (["step", "backward"], 1, 1, 0),
        "wait 7": (["step", "backward", "wait 7"], 1, 1, 0)}
    assert sum(span["self_ns"] for span in spans.values()) == spans["step"]["total_ns"]


def test_loss_makes_figures_partial_but_not_the_peak() -> None:
    scene = play("churn", 20000)
    report = scene.report()
    gpu, = report["memory"]

    assert report["records"] + report["lost"]["records"] == 20002
    assert pick(report["partial"], "spans", "ops", "kernels", "peaks") == (True, True, False, False)
    assert pick(gpu, "peak_bytes", "live_bytes", "peak_time_ns", "live_at_peak",
                "unlisted_bytes") == (1000000, 40000, None, [], 1000000)
    text = scene.text("report")
    assert "Partial: " in text and "Live at the peak of gpu: not known" in text


def test_an_overflow_of_the_storage_table_makes_the_peak_partial() -> None:
    scene = play("churn", 1000, TELEM_MAX_STORAGES=64)

    assert scene.report()["partial"]["peaks"]
    assert "Memory (partial)" in scene.text("report")


def test_endless_labels_do_not_flood_the_text() -> None:
    scene = play("turns", 100)
    text = scene.text("report")

    assert text.count("  turn ") == 30 and "\n  and 70 more; --top shows them\n" in text
    assert "\nover " in text
    assert scene.text("report", "--top", 100).count("  turn ") == 100
    assert len(scene.report()["spans"]) == 102


def test_the_text_says_where_the_open_spans_of_the_dead_end(spawn: Spawn) -> None:
    producer, target = start(spawn, "hang")

    assert "last record" not in target.text("report")
    producer.kill()
    producer.wait()
    assert "up to its last record" in target.text("report")


def test_a_chain_of_overlapping_spans_gives_a_report_in_proportion() -> None:
    scene = play("chain", 10000, TELEM_RECORD_RING_BYTES=1 << 21)

    assert sum(span["count"] for span in scene.report()["spans"]) == 10000
    assert len(scene.text("report", "--json")) < 100 * 10000


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds freed memory back")
def test_many_full_rings_take_less_than_twice_their_size(spawn: Spawn, telem_dir: Path) -> None:
    for _ in range(256):
        run(SCENES, "flood", 17000, env={"TELEM_JOB": "many"})
    segments = sum(file.stat().st_blocks * 512 for file in telem_dir.glob("*.telem"))
    report = spawn(TELEM, "report", "job:many")

    assert report.stdout and "256 processes" in report.stdout.read()
    # A child starts out with its parent's peak, so this is an upper bound.
    assert os.wait4(report.pid, 0)[2].ru_maxrss * 1024 < 2 * segments


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds freed memory back")
def test_one_large_ring_of_spans_takes_less_than_twice_its_size() -> None:
    ring_bytes = 64 << 20
    scene = play("flood", 3_000_000, TELEM_RECORD_RING_BYTES=ring_bytes)
    # Meson has malloc fill what it hands out, which touches room that is never used.
    result = run(need("time"), "--format=%M", TELEM, "report", scene.name, "--json",
                 env={"MALLOC_PERTURB_": 0})
    report = parse(result.stdout)

    assert report["lost"]["records"] > 0, "the ring is full"
    assert by_name(report["spans"])["flood"]["count"] == 3_000_000
    assert int(result.stderr) * 1024 < 2 * ring_bytes
