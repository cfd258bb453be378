"""Looking at a folder of copies."""

import json

from support import BUILD_DIR, TELEM, run

PRODUCER = BUILD_DIR / "tests/cli-producer"


def copies(folder):
    return sorted(folder.glob("[!.]*.telem"))


def read(target):
    return json.loads(run(TELEM, "snapshot", target, "--json").stdout)


def items(snapshot):
    return sum(counter["value"] for counter in snapshot["counters"] if counter["name"] == "items")


def states(snapshot):
    return [process["state"] for process in snapshot["processes"]]
