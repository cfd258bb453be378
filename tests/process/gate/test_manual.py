"""The examples of docs/ci.md and docs/budgets.md, run as they are printed."""

import os
import re
import textwrap

import pytest
from gate_samples import MATRICES, counter, kernel, snapshot, timer
from support import SOURCE_DIR, TELEM, need, run

PAGE = "".join((SOURCE_DIR / f"docs/{name}.md").read_text("utf-8") for name in ("ci", "budgets"))
ENVIRONMENT = {"PATH": f"{TELEM.parent}:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": "/dev/null",
               "GIT_CONFIG_NOSYSTEM": 1, "GIT_ALLOW_PROTOCOL": "file", "LC_ALL": "C"}
LEAN = f"exec '{MATRICES}' --threads=1 --iterations=1"
BUDGETS = "download_bytes <= 24\n"


def blocks(language):
    return re.findall(f"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


class Project:
    """A repository whose `make` builds ./app from a line of shell."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        (path / "Makefile").write_text(".PHONY: app\napp:\n\tinstall app.sh app\n")
        self.git("init")

    def git(self, *words):
        return run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words,
                   cwd=self.path, env=ENVIRONMENT).stdout.strip()

    def commit(self, line):
        (self.path / "app.sh").write_text(f"#!/bin/sh\n{line}\n")
        self.git("add", "Makefile", "app.sh")
        self.git("commit", "--allow-empty", "-m", line)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    need("git"), need("make")
    return Project(tmp_path / "project")


def test_the_budget_file_holds(check):
    sample = snapshot(
        counter("download_bytes", 0, by_span=[]), timer("forward", 1), timer("load weights", 1),
        counter("upload_bytes", 1, labels={"device": "gpu0"}), counter("fusion_cache_hits", 9),
        kernel("matmul", 0, 0, by_span=[], by_shape=[]), timer("step", 1, buckets=[[1, 1, 1]]),
        counter("fusion_cache_misses", 1))
    assert "PASS: 8 ok" in check(blocks("text")[0], [sample]).stdout


def test_the_budget_file_of_a_suite_holds(check):
    samples = [snapshot(counter("download_bytes", 0), timer("sync", 1, syncs), benchmark=name)
               for name, syncs in (("matmul/64", 2), ("test_model.py::test_step[f16]", 1))]
    assert "PASS: 4 ok" in check(blocks("text")[1], samples).stdout


def test_the_ci_job_builds_submodules_and_reports_an_extra_readback(project, tmp_path):
    script = textwrap.dedent(re.findall(r"run: \|\n((?: {10}.*\n)+)", blocks("yaml")[0])[-1])
    library = Project(tmp_path / "library")
    library.commit("true")
    project.git("submodule", "add", library.path, "library")
    with open(project.path / "Makefile", "a") as makefile:
        makefile.write("app: library/app.sh\n")
    base = project.commit(LEAN)
    project.commit(LEAN + " --extra-readback")
    (project.path / "budgets.txt").write_text(BUDGETS)
    run("sh", "-ec", script, cwd=project.path, status=1,
        env={**ENVIRONMENT, "BASE": base, "GITHUB_STEP_SUMMARY": tmp_path / "summary"})
    summary = (tmp_path / "summary").read_text()
    assert "| REGRESSED | download\\_bytes" in summary and "| FAILED | download\\_bytes" in summary
    assert "\n\n**telem check: FAIL**" in summary


def test_bisect_skips_commits_that_cannot_be_measured(project, tmp_path):
    script, commands = blocks("sh")
    (tmp_path / "gate.sh").write_text(script)
    (tmp_path / "budgets.txt").write_text(BUDGETS)
    project.git("tag", "v1.0", project.commit(LEAN))
    for line in ["exit 3"] * 5 + [LEAN]:
        project.commit(line)
    culprit = project.commit(LEAN + " --extra-readback")
    project.commit(LEAN + " --extra-readback")
    result = run("sh", "-ec", commands, cwd=project.path, env=ENVIRONMENT)
    assert f"{culprit} is the first bad commit" in result.stdout
