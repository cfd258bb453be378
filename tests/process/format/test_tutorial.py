"""docs/tutorial.md, followed as a reader would."""

import os
import re
from pathlib import Path

import pytest

from python.interpreter import LIBRARY_DIRS, PACKAGE_DIR, sanitizer_env
from support import SOURCE_DIR, TELEM, run
from vulkan.lavapipe import environment

# What differs from run to run: times, rates, shares and PIDs.
VARYING = re.compile(r"[\d.,]+ ?(\w*/s|[num]?s|%)(?!\w)|pid \d+")


def steady(text):
    return [" ".join(VARYING.sub("~", line).split()) for line in text.splitlines()]


def apply(diff, program):
    before, after = ("".join(line[1:] or "\n" for line in re.findall(r"(?m)^.+\n|^\n", diff)
                             if line[0] != other) for other in "+-")
    source = program.read_text()
    assert source.count(before) == 1
    program.write_text(source.replace(before, after))


def follow(page, folder):
    python = os.environ.get("TEST_WGPU_PYTHON")
    if not python:
        pytest.skip("TEST_WGPU_PYTHON does not name a Python that has wgpu")
    settings = {**environment(validate=False), **sanitizer_env(), "PYTHONPATH": PACKAGE_DIR,
                "LD_LIBRARY_PATH": ":".join(map(str, LIBRARY_DIRS)),
                "PATH": f"{TELEM.parent}:{Path(python).parent}:{os.environ['PATH']}"}
    (folder / "docs").symlink_to(SOURCE_DIR / "docs")
    commands = 0
    for language, block in re.findall(r"^```(diff|console)\n(.*?)^```", page, re.M | re.S):
        if language == "diff":
            apply(block, folder / "train.py")
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            printed = run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, env=settings,
                          status=int("FAIL" in shown), timeout=600).stdout
            assert set(steady(shown)) - {"...", ""} <= set(steady(printed)), printed
            commands += 1
    return commands


def test_the_tutorial_goes_as_it_is_printed(tmp_path):
    assert follow((SOURCE_DIR / "docs/tutorial.md").read_text(), tmp_path) >= 8
