"""`telem list` and `telem gc`."""

import json
from pathlib import Path

from cli_scenario import counters, rows, start


def listed(telem):
    processes = json.loads(telem("list", "--json").stdout)["processes"]
    return {entry["name"]: entry for entry in processes}


def test_nothing_to_list_is_no_failure(telem, telem_dir):
    telem_dir.rmdir()
    result = telem("list")
    assert result.stdout == "" and "no process" in result.stderr
    assert listed(telem) == {}
    assert telem("gc").stdout.startswith("removed 0 segments")
    telem("snapshot", status=2)


def test_gc_removes_only_what_has_ended(telem, spawn):
    running = start(spawn, "count", "items", 1, name="alive", TELEM_JOB="nightly")
    killed = start(spawn, "count", "items", 1, name="killed")
    start(spawn, "count", "items", 1, name="kept", TELEM_KEEP="always").communicate()
    killed.kill()
    killed.wait()
    assert {name: entry["state"] for name, entry in listed(telem).items()} == {
        "alive": "running", "killed": "dead", "kept": "exited"}
    assert rows(telem("list").stdout, str(running.pid))[0][1:4] == ["alive", "running", "nightly"]
    assert telem("gc").stdout.startswith("removed 2 segments")
    assert list(listed(telem)) == ["alive"]


def test_files_that_are_no_segment_are_skipped_and_left_alone(telem, spawn, telem_dir):
    start(spawn, "count", "items", 5)
    segment = Path(listed(telem)["trainer"]["path"])
    with segment.open("rb") as file:
        beginning = file.read(40)
    strangers = {telem_dir / (name + segment.suffix): content for name, content in
                 [("empty", b""), ("cut", beginning), ("foreign", b"not ours\n" * 2000)]}
    for path, content in strangers.items():
        path.write_bytes(content)

    result = telem("snapshot", "--json")
    assert counters(json.loads(result.stdout)) == {"items": 5}
    assert list(listed(telem)) == ["trainer"]
    telem("gc")
    for path in strangers:
        assert path.name in result.stderr
        assert path.name in telem("snapshot", path, status=2).stderr
    assert (telem_dir / ("foreign" + segment.suffix)).exists()
