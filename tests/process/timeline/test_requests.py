"""Detached spans and the threads that enter them, in each output."""

import json
from collections import Counter

import pytest
from support import TELEM, run
from timeline_support import Target, assert_rows_nest, by_name, pick, play, start


def check(target, folder, *rules):
    (folder / "rules.txt").write_text("\n".join(rules))
    (folder / "sample.json").write_text(target.text("snapshot", "--json"))
    result = run(TELEM, "check", "--format=json", folder / "rules.txt", folder / "sample.json",
                 status=None)
    return sorted(json.loads(result.stdout)["rules"], key=lambda rule: rule["line"])


@pytest.mark.parametrize("saved", [False, True])
def test_open_requests_are_listed_after_a_kill(spawn, tmp_path, saved):
    producer, target = start(spawn, "requests", 1000)
    producer.kill()
    producer.wait()
    if saved:
        target.text("save", "-o", tmp_path / "copy")
        target = Target(str(tmp_path / "copy"))
    spans = target.snapshot()["open_spans"]
    lines = target.text("snapshot").splitlines()

    assert all(span["detached"] for span in spans)
    assert Counter(tuple(span["path"]) for span in spans) == {
        ("connection",): 1, ("request",): 1000, ("request", "decode"): 1, ("request", "queue"): 999}
    assert len(lines) < 40
    assert any(line.split()[:4] == ["request", ">", "decode", "1"] for line in lines)


def test_rules_see_requests_and_name_the_stuck_phase(spawn, tmp_path):
    _, target = start(spawn, "requests", 3)
    stuck, *others = check(target, tmp_path, "open() < 1ns", "open_count() == 6",
                           "open_count(connection) == 1", "launches() in request == 3",
                           "launches() in connection == 0")

    assert pick(stuck, "finding", "note") == ("broken", "the oldest is in request > decode")
    assert [rule["finding"] for rule in others] == ["holds", "holds", "holds", "detached"]


def test_spans_that_had_no_room_leave_open_undecided(spawn, tmp_path):
    _, target = start(spawn, "requests", 1000, TELEM_SEGMENT_BYTES="64K")
    [rule] = check(target, tmp_path, "open() < 1000s")

    assert rule["finding"] == "unlisted"


def test_the_report_has_requests_as_a_tree(spawn):
    _, target = start(spawn, "requests", 300)
    spans = {tuple(span["path"]): span for span in target.report()["spans"]}

    assert {path: pick(span, "count", "launches") for path, span in spans.items()} == {
        ("connection",): (1, 0), ("request",): (300, 300), ("request", "prefill"): (300, 300),
        ("request", "prefill", "compute"): (300, 300), ("request", "decode"): (1, 0),
        ("request", "queue"): (299, 0)}


def test_children_that_overlap_are_taken_from_the_self_time_once():
    scene = play("gather")
    request, *fetches = scene.records("span")
    covered = fetches[-1]["time_ns"] + fetches[-1]["duration_ns"] - fetches[0]["time_ns"]

    assert by_name(scene.report()["spans"])["request"]["self_ns"] == (
        request["duration_ns"] - covered)


def test_a_request_has_its_phases_on_its_row_and_arrows_to_other_threads(spawn):
    _, target = start(spawn, "requests", 3)
    events = target.events()
    slices = [event for event in events if event["ph"] == "X"]
    [stuck] = [event["tid"] for event in slices if event["name"] == "decode (open)"]
    starts = {event["id"] for event in events if event["ph"] == "s" and event["tid"] == stuck}
    [end] = [event for event in events if event["ph"] == "f" and event["id"] in starts]

    assert [event["name"] for event in slices if event["tid"] == stuck] == [
        "request (open)", "prefill", "decode (open)"]
    assert [event["name"] for event in slices
            if pick(event, "tid", "ts") == pick(end, "tid", "ts")] == ["compute"]
    assert_rows_nest(events)


def test_past_the_rows_a_request_and_its_phases_share_an_id(spawn):
    _, target = start(spawn, "requests", 300)
    begins = target.events("b")
    ids = {event["id"] for event in begins}

    assert len(ids) > 40
    for each in ids:
        assert [event["name"] for event in begins if event["id"] == each] == [
            "request (open)", "prefill", "queue (open)"]
