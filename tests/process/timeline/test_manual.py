"""The examples and the key lists of docs/json.md and docs/gpu-runtimes.md."""

import re
from typing import Iterator

from support import BUILD_DIR, SOURCE_DIR, resume, run
from timeline_support import Spawn, Target, by_name, next_line, pick, play, start

EXAMPLES = BUILD_DIR / "docs/examples"


def test_the_tensor_library_example_keeps_its_segment() -> None:
    run(EXAMPLES / "tensors")
    report = Target("tensors").report()

    assert by_name(report["spans"])["step"]["ops"] == 6
    assert report["memory"][0]["peak_bytes"] == 3 << 20
    assert pick(report["busy"][0], "busy_ns", "extent_ns") == (540000, 720000)


def test_the_provider_example_ties_late_launches_to_their_span() -> None:
    run(EXAMPLES / "provider", env={"TELEM_KEEP": "always"})
    matmul, = Target("provider").report()["spans"]

    assert pick(matmul, "count", "launches", "submitted_bytes") == (4, 4, 8 << 20)


def test_the_compiler_example_times_ten_phases() -> None:
    printed = run(EXAMPLES / "compile_phases", env={"TELEM_KEEP": "always"}).stdout
    observed = {line.split()[0]: int(line.split()[1]) for line in printed.splitlines()}

    assert len(observed) == 10
    assert {span["name"]: span["total_ns"] for span in Target("compile_phases").report()["spans"]
            if span["path"][:-1] == ["compile"]} == observed


def test_the_cursor_example_follows_to_the_end(spawn: Spawn) -> None:
    producer, target = start(spawn, "hang")
    follower = spawn(EXAMPLES / "follow", target.name)
    assert next_line(follower).startswith("forward took ")
    resume(producer)

    assert follower.stdout
    assert [line.split()[0] for line in follower.stdout] == ["step", "backward"]
    assert follower.wait() == 0


def keys_of(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key
            if key != "labels" and (key != "fields" or value["type"] != "custom"):
                yield from keys_of(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from keys_of(inner)


def test_every_key_and_type_is_documented() -> None:
    for scene in "details", "training", "sessions", "submissions", "hostile":
        play(scene, TELEM_JOB="all")
    play("flood", 20000, TELEM_JOB="all")
    lines = Target("job:all").lines()
    used = {*keys_of([lines, Target("job:all").report()]), *(line["type"] for line in lines)}
    manual = (SOURCE_DIR / "docs/json.md").read_text()

    assert used - set(re.findall(r'[`"](\w+)(?=[`"])', manual)) == set()
