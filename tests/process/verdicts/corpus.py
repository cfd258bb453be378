"""Starts the jobs of kinds.py, and knows what must be said of each."""

import re
import sys
from pathlib import Path

import kinds
from python.interpreter import environment, sanitizer_env
from support import TELEM

LIMIT = f"--stall-after={kinds.LIMIT}s"
WITH_ADAPTER = ["sh", "-c", 'set -a; eval "$("$0" env --adapters python)"; exec "$@"', TELEM]


def python(*arguments):
    return [sys.executable, "-B", kinds.__file__, *arguments]


def options(**env):
    return {"cwd": Path(kinds.__file__).parent, "env": {**environment(), **sanitizer_env(), **env}}


def start(spawn, kind, seed):
    return spawn(*WITH_ADAPTER, *python(kind, seed), **options(TELEM_JOB=kind))


def says(text, kind, seed):
    """Whether a line of the text is the fault's sentence."""
    pattern = kinds.FAULTS[kind][2].replace("{rank}", str(kinds.Draw(kind, seed).rank))
    if "kinds.py" not in pattern:
        text = re.sub(r", at kinds.py:\d+", "", text)
    return re.search(f"^(job:{kind}: )?{pattern}", text, re.M)


def is_right(verdict, kind, seed):
    return verdict["finding"] == kinds.FAULTS[kind][1] and says(verdict["sentence"], kind, seed)
