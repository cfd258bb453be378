"""telem save: a copy reads as its segments did."""

import os
import random
import shutil
from pathlib import Path

import pytest
from support import TELEM, resume, run
from timeline_support import Json, Spawn, Target, pick, play, start


def save(target: Target, path: Path) -> Target:
    target.text("save", "-o", path)
    return Target(str(path))


def everything(target: Target) -> list[object]:
    snapshot = target.snapshot()
    for process in snapshot["processes"]:
        del process["path"], process["used_bytes"]
    return [target.lines(), target.events(), target.report(), snapshot]


def test_a_copy_of_a_job_reads_the_same_without_its_directory(tmp_path: Path,
                                                              telem_dir: Path) -> None:
    for scene, number in ("training", 0), ("misuse", 0), ("submissions", 3000), ("flood", 20000):
        play(scene, number, TELEM_JOB="all")
    expected = everything(Target("job:all"))
    copy = save(Target("job:all"), tmp_path / "copy")
    shutil.rmtree(telem_dir)

    assert everything(copy) == expected
    assert everything(save(copy, tmp_path / "copy of the copy")) == expected


def test_a_copy_carries_no_unused_ring_space(tmp_path: Path) -> None:
    scene = play("training", TELEM_RECORD_RING_BYTES=1 << 24, TELEM_LAUNCH_RING_BYTES=1 << 24)
    copy = save(scene, tmp_path / "copy")

    assert Path(copy.name).stat().st_size < 256 * 1024
    assert copy.report() == scene.report()


def test_a_copy_of_a_hung_program_stays_as_it_was(spawn: Spawn, tmp_path: Path) -> None:
    producer, target = start(spawn, "hang")
    copy = save(target, tmp_path / "copy")
    before = copy.snapshot()
    resume(producer)
    producer.wait()

    assert [span["name"] for span in before["open_spans"]] == ["step", "backward", "wait 7"]
    assert before["processes"][0]["state"] == "running"
    assert copy.snapshot() == before
    assert copy.lines("--follow") == copy.lines()


def assert_whole(lines: list[Json], snapshot: Json) -> None:
    lost = sum(line["lost"] for line in lines if line.get("ring") == "launches")
    indexes = [line["shape"][0]["value"] for line in lines if line["type"] == "launch"]

    assert indexes == list(range(lost, lost + len(indexes)))
    assert {line["name"] for line in lines if line["type"] == "span"} <= {"flood"}
    assert pick(snapshot["kernels"][0], "name", "total_ns") == ("tick", 0)
    assert snapshot["kernels"][0]["count"] == (
        len(snapshot["launches"]) + snapshot["dropped"]["launches"])


def test_copies_of_a_producer_at_full_speed_are_whole(spawn: Spawn, tmp_path: Path) -> None:
    producer, target = start(spawn, "flood")
    resume(producer)
    copies = [save(target, tmp_path / str(number)) for number in range(5)]
    producer.kill()

    for copy in copies:
        assert_whole(copy.lines(), copy.snapshot())


@pytest.mark.parametrize("command", ["save", "trace"])
def test_the_target_is_never_overwritten(tmp_path: Path, command: str) -> None:
    path = Path(save(play("guards"), tmp_path / "copy").name)
    before = path.read_bytes()

    assert "it is the target" in run(TELEM, command, path, "-o", path, status=2).stderr
    assert path.read_bytes() == before


def test_failures_are_explained(tmp_path: Path) -> None:
    scene = play("guards")
    path = Path(save(scene, tmp_path / "copy").name)
    path.write_bytes(path.read_bytes()[:-4096])

    assert "-o FILE" in run(TELEM, "save", scene.name, status=2).stderr
    assert "No space left" in run(TELEM, "save", scene.name, "-o", "/dev/full", status=2).stderr
    assert str(path) in run(TELEM, "report", path, status=2).stderr


def test_a_damaged_copy_is_read_or_refused_but_crashes_nothing(tmp_path: Path) -> None:
    for scene in "details", "sessions", "submissions", "hostile":
        play(scene, 300, TELEM_JOB="all")
    path = Path(save(Target("job:all"), tmp_path / "copy").name)
    intact = path.read_bytes()
    meaningful = [at for at, byte in enumerate(intact) if byte]
    chance = random.Random(1)
    statuses = set()

    for _ in range(600 if os.environ.get("TELEM_SOAK") else 30):
        damaged = bytearray(intact)
        for at in chance.sample(meaningful, 3):
            damaged[at] = chance.choice([0, 255, intact[at] - 1, chance.randrange(256)])
        path.write_bytes(damaged)
        for command in ["trace"], ["report"], ["save", "-o", "/dev/null"]:
            statuses.add(run(TELEM, *command, path, status=None).returncode)
    assert statuses == {0, 2}
