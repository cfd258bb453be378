"""`tools/dev gpu-check`: on the stand-in, and on a GPU if there is one."""

import os
import re
import sys

import pytest

from observed import module, scenes
from support import BUILD_DIR, SANITIZED, SOURCE_DIR, run


def check(*options, env=None):
    """The exit status, and each row's result and detail."""
    module("cupti")
    result = run(sys.executable, "-B", SOURCE_DIR / "tools/dev.d/gpu_check.py", "--build",
                 BUILD_DIR, "--python", "false", "--rounds", 1, *options, env=env, status=None,
                 timeout=900)
    assert result.stderr == ""
    rows = [re.split(r"  +", line, maxsplit=2) for line in result.stdout.splitlines()[1:]]
    return result.returncode, {name: (outcome, detail) for name, outcome, detail in rows}


def test_every_row_holds_on_the_stand_in_and_skips_are_explained():
    status, rows = check("--work", scenes("gpu-work"))
    assert (status, len(rows)) == (0, 18), rows
    for name, (outcome, detail) in rows.items():
        if "PyTorch" in name:
            assert (outcome, "has no PyTorch" in detail) == ("skipped", True)
        elif "cost" in name and outcome == "skipped":
            assert "no nvcc" in detail
        else:
            assert outcome == "ok"
    assert rows["a kernel on another stream"] == ("ok", "held back, and said so")
    assert rows["lost records"] == ("ok", "incomplete by lost_launches and lost_transfers")


def test_wrong_figures_fail():
    status, rows = check("--work", scenes("gpu-work"), env={"STAND_IN_HAS_NO_TIMES": 1})
    assert status == 1
    assert {name for name, (outcome, _) in rows.items() if outcome == "FAILED"} == {
        "known counts", "a window for each iteration", "a kernel on another stream", "a hang",
        "a crash", "pipelined steps", "lost records", "a soak of graphs"}


def test_an_adapter_that_cannot_attach_fails_the_first_row_with_its_reason():
    status, rows = check("--work", scenes("gpu-work"), env={"STAND_IN_VERSION": 140000})
    assert (status, rows["adapter"][0], rows["a hang"][0]) == (1, "FAILED", "skipped")
    assert "too new" in rows["adapter"][1]


@pytest.mark.skipif(SANITIZED, reason="nvcc's programs cannot load a sanitized adapter")
def test_a_real_program_on_a_real_gpu():
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    status, rows = check(env={"LD_LIBRARY_PATH": ":".join(
        folder for folder in folders if not folder.endswith("/stand_in"))})
    if status == 2:
        assert {outcome for outcome, _ in rows.values()} == {"skipped"}
        pytest.skip(rows["adapter"][1])
    assert status == 0, rows
