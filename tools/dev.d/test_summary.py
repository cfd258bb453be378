"""Sums up a run of `meson test` from its log: what failed, why tests were skipped, and the counts.

Meson counts suites. This counts the tests inside them, by pytest's and Criterion's closing lines.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

PYTEST_END = re.compile(r"^=* ?\d+ \w+.* in [\d.]+s.*$", re.MULTILINE)
CRITERION_END = re.compile(r"Passing: (\d+) \| Failing: (\d+)")
# "SKIPPED [3] file.py:12: why" from pytest, and "[SKIP] suite::test: why" from Criterion.
SKIP_LINE = re.compile(r"^(?:SKIPPED \[(\d+)\]|\[SKIP\]) \S+ ?(.*)$", re.MULTILINE)
OUTCOMES = {"passed": "passed", "failed": "failed", "error": "failed", "errors": "failed",
            "skipped": "skipped"}


def count(output: str) -> "Counter[str]":
    counts: "Counter[str]" = Counter()
    if ends := CRITERION_END.findall(output):
        counts.update(passed=int(ends[-1][0]), failed=int(ends[-1][1]),
                      skipped=len(SKIP_LINE.findall(output)))
    elif lines := PYTEST_END.findall(output):
        for number, word in re.findall(r"(\d+) (\w+)", lines[-1]):
            if word in OUTCOMES:
                counts[OUTCOMES[word]] += int(number)
    return counts


def main(log: Path) -> None:
    total: "Counter[str]" = Counter()
    reasons: "Counter[str]" = Counter()
    for line in log.read_text().splitlines():
        suite = json.loads(line)
        output = suite.get("stdout", "") + suite.get("stderr", "")
        counts = count(output)
        if suite["result"] not in ("OK", "SKIP"):
            print(f"\n=== {suite['name']}: {suite['result']}\n{output}")
            # One that crashed or ran out of time has counted no failure of its own.
            counts["failed"] = max(counts["failed"], 1)
        for number, reason in SKIP_LINE.findall(output):
            reasons[reason] += int(number or 1)
        total += counts
    for reason, skipped in reasons.most_common():
        print(f"skipped {skipped}: {reason}")
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
