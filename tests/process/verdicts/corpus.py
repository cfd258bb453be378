"""Starts the jobs of jobs.py, and knows what must be said of each."""

import re
import sys
from pathlib import Path

import jobs
from python.interpreter import environment, sanitizer_env
from support import TELEM

LIMIT = f"--stall-after={jobs.LIMIT}s"
WITH_ADAPTER = ["sh", "-c", 'set -a; eval "$("$0" env --adapters python)"; exec "$@"', TELEM]


def python(*arguments):
    return [sys.executable, "-B", jobs.__file__, *arguments]


def options(**env):
    return {"cwd": Path(jobs.__file__).parent, "env": {**environment(), **sanitizer_env(), **env}}


def start(spawn, kind, seed):
    return spawn(*WITH_ADAPTER, *python(kind, seed), **options(TELEM_JOB=kind))


def says(text, kind, seed):
    """Whether a line of the text is the fault's sentence."""
    pattern = jobs.FAULTS[kind][2].replace("{rank}", str(jobs.Draw(kind, seed).rank))
    if "jobs.py" not in pattern:
        text = re.sub(r", at jobs.py:\d+", "", text)
    return re.search(f"^(job:{kind}: )?{pattern}", text, re.M)


def is_right(verdict, kind, seed):
    return verdict["finding"] == jobs.FAULTS[kind][1] and says(verdict["sentence"], kind, seed)
