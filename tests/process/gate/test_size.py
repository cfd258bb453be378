"""Large and senseless files cost memory in proportion, or are refused at once."""

import resource

import pytest
from gate_samples import counter, snapshot, write
from support import SANITIZED

UNSANITIZED = pytest.mark.skipif(SANITIZED, reason="the sanitizers need unlimited address space")
MIB = 1 << 20
PROGRAM_ITSELF = 16 * MIB


def capped(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}


@UNSANITIZED
def test_a_large_snapshot_takes_under_five_times_its_size(telem, tmp_path):
    launch = {"kernel": "matmul", "precision": "f32", "pid": 4242, "tid": 4243, "start_ns": 10**12,
              "duration_ns": 700, "device": None, "stream": None, "tuning": [],
              "shape": [{"key": key, "value": 64} for key in "mnk"]}
    path = write(tmp_path / "large", [snapshot(counter("c", 1), launches=[launch] * 110_000)])
    size = path.stat().st_size
    assert size > 25 * MIB
    telem("check", "-", path, input="c == 1", **capped(5 * size))
    assert "out of memory" in telem("check", "-", path, input="c == 1", status=2,
                                    **capped(size + PROGRAM_ITSELF)).stderr


@UNSANITIZED
def test_senseless_files_are_refused_without_being_built_up(telem, tmp_path):
    (tmp_path / "braces").write_text('{"schema": "telemetry.snapshot/1", "counters": ['
                                     + "{}," * 3_000_000 + "{}]}")
    (tmp_path / "bare").write_text("[" + "{}," * 3_000_000 + "{}]")
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(3 << 30)
    for name, cause in ("braces", "next to nothing"), ("bare", "format"), ("huge", "1024 MiB"):
        assert cause in telem("check", "-", tmp_path / name, input="c == 1", status=2,
                              **capped(64 * MIB)).stderr
