"""
Holds tests to their budgets.

Whether a metric that a test does not use is registered depends on the tests before it. So it counts
as 0, and at the end of the run some test must have registered it: it may be misspelt.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from pathlib import Path
from subprocess import PIPE, STDOUT, CompletedProcess, run
from typing import Any, Generator

import pytest

from ._call_window import totals_so_far
from ._loader import command


def _error_after(passed: Any, unknown: list[str]) -> Any:
    message = "\n".join(["telem_budget names what no test of this run has registered:", *unknown])
    error = type(passed)(passed.nodeid, passed.location, passed.keywords, "failed", message,
                         "teardown")
    if hasattr(passed, "node"):  # xdist's worker
        error.node = passed.node
    return error


class Budgets:
    """Finds what it needs at the start, before any test can patch it or change the environment."""

    def __init__(self) -> None:
        self._environment = dict(os.environ)
        self._command = shutil.which(command()) or command()
        self._unsettled: dict[str, str] | None = None  # of the test that runs
        self._unsettled_reports: list[Any] = []
        self._workers_totals: list[str] = []

    def _check(self, rules: str, samples: str, *options: str) -> CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "telem_budget").write_text(rules, "utf-8")
            return run([self._command, "check", *options, "telem_budget", "-"], input=samples,
                       cwd=folder, env=self._environment, stdout=PIPE, stderr=STDOUT,
                       encoding="utf-8", errors="replace")

    def hold(self, rules: list[str], sample: str) -> None:
        text = "\n".join(rules) + "\n"
        verdict = self._check(text, sample)
        if verdict.returncode == 0:
            return
        if self._check(text, sample, "--allow-missing").returncode != 0:
            pytest.fail(verdict.stdout, pytrace=False)
        self._unsettled = {"rules": text, "sample": sample}

    def _unknown_names(self, rules: str, sample: str, totals: list[str]) -> list[str]:
        """In a suite, `telem check` knows the names of all samples."""
        scope = json.dumps([json.loads(sample)["benchmark"]], ensure_ascii=False)
        verdict = self._check(f"{scope}\n{rules}", "\n".join([sample, *totals]), "--format=json")
        try:
            rows = json.loads(verdict.stdout)["rules"]
        except ValueError:
            return [verdict.stdout]
        return [f"{row['rule']}: {row['note']}" for row in rows if row["verdict"] != "pass"]

    def _settle(self, config: pytest.Config) -> None:
        own = totals_so_far()
        totals = self._workers_totals + ([own.to_json()] if own else [])
        for passed in self._unsettled_reports:
            if unknown := self._unknown_names(**passed.telem_unsettled, totals=totals):
                config.hook.pytest_runtest_logreport(report=_error_after(passed, unknown))

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """A report's attributes also reach pytest's main process, from wherever the test ran."""
        outcome = yield
        if self._unsettled and not outcome.excinfo and outcome.get_result().passed:
            outcome.get_result().telem_unsettled = self._unsettled
        self._unsettled = None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "telem_unsettled"):
            self._unsettled_reports.append(report)

    @pytest.hookimpl(optionalhook=True)  # type: ignore[misc]
    def pytest_testnodedown(self, node: Any) -> None:
        if totals := getattr(node, "workeroutput", {}).get("telem_totals"):
            self._workers_totals.append(totals)

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        outcome = yield
        to_controller = getattr(session.config, "workeroutput", None)
        if to_controller is not None:
            totals = totals_so_far()
            to_controller["telem_totals"] = totals and totals.to_json()
        elif self._unsettled_reports and not outcome.excinfo:
            self._settle(session.config)
