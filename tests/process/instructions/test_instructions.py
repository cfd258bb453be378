"""Holds each recording call to a number of instructions, which unlike time does not vary."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from support import BUILD_DIR, need, run

# path: (instructions, locked ones among them), beyond those of an empty function.
# Paths that take strings have more room, since libc picks its string functions by processor.
CEILINGS = {
    "counter_add": (7, 0),
    "counter_add_exported": (8, 0),
    "counter_add_saturating": (31, 0),
    "counter_add_by_span": (20, 0),
    "gauge_set": (25, 0),
    "gauge_add": (33, 1),
    "timer_record": (37, 0),
    "launch": (120, 0),
    "launch_rotating": (136, 0),
    "launch_endless": (197, 0),
    "launch_named": (1500, 0),
    "launch_late": (164, 0),
    "launch_placed": (230, 0),
    "stream_event": (600, 0),
    "submitted": (45, 0),
    "span": (120, 0),
    "enter_leave": (70, 0),
    "borrow_leave": (250, 0),
    "borrowed_span": (700, 0),
    "detached_span": (1050, 1),
    "span_path": (16, 0),
    "mark": (900, 0),
    "op_record": (890, 0),
    "lookup": (450, 0),
}
CALLGRIND = ["--tool=callgrind", "--collect-bus=yes", "--collect-systime=yes",
             "--zero-before=counted", "--dump-after=counted", "--toggle-collect=counted"]


def count_events(program, folder):
    """Instructions, locked instructions and system calls of one call of each path."""
    lines = run(need("valgrind"), *CALLGRIND, f"--callgrind-out-file={folder}/counts", program,
                env={"TELEM_DIR": folder}).stdout
    costs = {}
    for part, (name, handle, calls) in enumerate(map(str.split, lines.splitlines()), 1):
        assert handle != "0", f"{name} recorded nothing"
        dump = dict(re.findall(r"\n(events|totals): (.*)", (folder / f"counts.{part}").read_text()))
        totals = dict(zip(dump["events"].split(), map(int, dump["totals"].split())))
        costs[name] = [totals.get(event, 0) / int(calls) for event in ("Ir", "Ge", "sysCount")]
    empty = costs.pop("nothing")
    assert empty[0] > 0, "callgrind counted nothing"
    return {name: [round(a - b, 3) for a, b in zip(cost, empty)] for name, cost in costs.items()}


@pytest.fixture(scope="module", params=["hot-paths", "hot-paths-shared"])
def costs(request):
    program = BUILD_DIR / "tests" / request.param
    if not program.exists():
        pytest.skip("the ceilings are those of gcc -O2 on x86-64")
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        for name in [name for name in os.environ if name.startswith("TELEM_")]:
            patch.delenv(name)
        return count_events(program, Path(path))


def test_every_path_has_a_ceiling(costs):
    print(*(f"{name}: {cost[0]:g}" for name, cost in costs.items()), sep="\n")
    assert costs.keys() == CEILINGS.keys()


@pytest.mark.parametrize("path", CEILINGS)
def test_a_path_stays_under_its_ceiling(costs, path):
    instructions, locked, system_calls = costs[path]
    assert 0 < instructions <= CEILINGS[path][0]
    assert locked <= CEILINGS[path][1]
    assert system_calls == 0
