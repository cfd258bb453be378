"""Runs a script under `telem run`. A comment such as `# <first>` names the line that it is on."""

import json
import re
import sys
import textwrap

from python.interpreter import LIBRARY_DIRS, PACKAGE_DIR, sanitizer_env
from support import TELEM, run

# What an adapter does, in a package that counts as a framework's. CDLL gives up the GIL.
FRAMEWORK = """
import ctypes, telem
from telem import _abi

library = ctypes.CDLL("libtelemetry.so.2")
library.telem_site_path.restype = ctypes.c_uint64
library.telem_wait_begin.restype = _abi.Span
download_bytes = telem.Counter("download_bytes", unit="bytes", by_span=True)
sync = telem.Timer("sync")
download_bytes.add(0)
sync._register()

def submit():
    return library.telem_site_path()

def complete(token, size):
    library.telem_counter_add_in(download_bytes._id, ctypes.c_uint64(size), ctypes.c_uint64(token))

def download(size):
    complete(submit(), size)

def wait(during=tuple):
    span = library.telem_wait_begin(sync._id)
    during()
    library.telem_span_end(ctypes.byref(span))
"""


class Script:
    def __init__(self, folder, source, python=sys.executable, name="train.py"):
        self.folder, self.python, self.name = folder, python, name
        self.source = "import telem; from warp import *\n" + textwrap.dedent(source)
        (folder / "packages/warp").mkdir(parents=True, exist_ok=True)
        (folder / "packages/warp/__init__.py").write_text(FRAMEWORK)
        (folder / name).write_text(self.source)
        self.env = {**sanitizer_env(), "PYTHONPATH": f"{PACKAGE_DIR}:{folder / 'packages'}",
                    "LD_LIBRARY_PATH": ":".join(map(str, LIBRARY_DIRS))}

    def site(self, mark):
        before = self.source[:re.search(f"# <{mark}>", self.source).start()]
        return f"{self.name}:{len(before.splitlines())}"

    def run(self, *options, status=0, env=None):
        self.result = run(TELEM, "run", "-o", "out.json", "--save", "out.telem", *options, "--",
                          self.python, f"./{self.name}", cwd=self.folder, status=status,
                          env={**self.env, **(env or {})})
        self.json = json.loads((self.folder / "out.json").read_text())
        return self

    def failures(self):
        return [process["failure"] for process in self.json["processes"] if process["failure"]]


def rows(snapshot, name="download_bytes"):
    """By site and path. They must add up to the metric, and so must its rows by span."""
    metric, = (m for m in snapshot["counters"] + snapshot["timers"] if m["name"] == name)
    figure = "value" if "value" in metric else "count"
    for kind in "by_site", "by_span":
        assert sum(row[figure] for row in metric[kind]) == metric[figure]
    return {(row["site"], None if row["path"] is None else tuple(row["path"])): row[figure]
            for row in metric["by_site"]}
