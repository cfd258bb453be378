"""What a release leaves for later ones to be tested against, as one archive.

As a program, `tools/dev release`, it freezes the release that is installed under a prefix:

    scenario/             the programs and command lines of that day
    stored/               a segment with a baseline, a saved copy, a snapshot and a budget file;
                          and a job, with its ledger, windows and a missing member
    promises.json         its symbols and options, and what each command line gave
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = {"producer": "telemetry", "reader": "telemetry-reader"}
STORE = """
TELEM_SEGMENT_BYTES=1M ./producer
telem reset sampler --window lap
telem save sampler -o stored/copy.telem
telem snapshot sampler --json >stored/snapshot.json
telem check stored/budgets.txt --init stored/snapshot.json

export TELEM_DIR=$TELEM_DIR/job TELEM_JOB=nightly TELEM_SEGMENT_BYTES=1M
TELEM_RANK=0 ./producer
telem reset job:nightly
TELEM_RANK=1 ./producer
telem reset job:nightly --window lap
TELEM_RANK=2 ./producer
TELEM_RANK=3 ./producer & missing=$!
wait
rm "$TELEM_DIR/$missing"-*.telem
telem save job:nightly -o stored/job.telem
telem snapshot job:nightly --json >stored/job.json
telem bench -n 2 --adapters none -o stored/samples.jsonl -- ./producer
"""
IN_JOB = "TELEM_DIR=$TELEM_DIR/job "
READ_STORED = [
    "./reader sampler", "./reader stored/copy.telem",
    "telem snapshot sampler --json", "telem snapshot sampler --window lap --json",
    "telem snapshot stored/copy.telem --json", "telem trace stored/copy.telem --format jsonl",
    "telem check stored/budgets.txt stored/snapshot.json --format json",
    "telem check stored/budgets.txt sampler --format json",
    IN_JOB + "telem snapshot job:nightly --json",
    IN_JOB + "telem snapshot job:nightly --window lap --json",
    IN_JOB + "telem snapshot job:nightly --window unused --json",
    IN_JOB + "telem snapshot job:nightly --rank 2 --json",
    "telem snapshot stored/job.telem --json", "telem report stored/job.telem --json",
    "telem check stored/budgets.txt stored/job.json --format json",
    "telem check stored/budgets.txt stored/samples.jsonl --format json",
]
# What depends on where and when the files are read.
VARYING = {"path", "file", "budgets", "source", "used_bytes"}


class Installation:
    """Runs a release's scenario in `folder`, with the given telem and libraries."""

    def __init__(self, folder, telem, library_dirs):
        self.folder, self.telem, self.library_dirs = folder, telem, library_dirs

    def shell(self, line, directory, **options):
        env = {name: value for name, value in os.environ.items() if not name.startswith("TELEM_")}
        env.update(PATH=f"{self.telem.parent}:{env['PATH']}", TELEM_DIR=str(directory))
        return subprocess.run(line, shell=True, cwd=self.folder, env=env, text=True, timeout=120,
                              stdin=subprocess.DEVNULL, capture_output=True, **options)

    def compile(self, headers, *flags):
        for (program, library), libdir in zip(LIBRARIES.items(), self.library_dirs):
            subprocess.run(["cc", "-O2", *flags, f"-I{headers}", f"scenario/{program}.c",
                            f"-L{libdir}", f"-Wl,-rpath,{libdir}", f"-l{library}", "-o", program],
                           cwd=self.folder, check=True)

    def symbols(self):
        paths = [libdir / f"lib{library}.so"
                 for library, libdir in zip(LIBRARIES.values(), self.library_dirs)]
        listed = subprocess.check_output(["nm", "--dynamic", "--defined-only", *paths], text=True)
        return sorted(re.findall(r"telem_\w+", listed))

    def options(self):
        def help_text(*command):
            return subprocess.check_output([self.telem, *command, "--help"], text=True)

        commands = re.findall(r"^  (\w+)  ", help_text().partition("\n\nA TARGET")[0], re.M)
        return sorted(f"{command} {option}" for command in commands
                      for line in re.findall(r"^  (?:-\w,|   ) --[\w-]+", help_text(command), re.M)
                      for option in re.findall(r"-[\w-]+", line))

    def outcome(self, line, directory, describe):
        """A command's status, and the facts in its output that programs may rely on."""
        result = self.shell(line, directory)
        facts = result.stdout.splitlines() if line.startswith("./reader") else []
        if result.stdout.startswith("{"):
            facts = [fact for value in json_values(result.stdout) for fact in describe(value)]
        elif "--prometheus" in line:
            facts = re.findall(r"^# TYPE .*", result.stdout, re.M)
        elif "--csv" in line:
            facts = [f"column {i} {name}"
                     for i, name in enumerate(result.stdout.splitlines()[0].split(","))]
        return {"status": result.returncode, "facts": sorted(set(facts))}

    def run_commands(self, directory):
        lines = (self.folder / "scenario/commands.txt").read_text().splitlines()
        return {line: self.outcome(line, directory, keys) for line in lines if line[0] != "#"}

    def read_stored(self, directory, lines):
        shutil.copytree(self.folder / "stored/directory", directory, dirs_exist_ok=True)
        return {line: self.outcome(line, directory, values) for line in lines}


def json_values(text):
    """Of one document, or of JSON Lines."""
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        value, end = decoder.raw_decode(text)
        yield value
        text = text[end:]


def leaves(value, path=""):
    if isinstance(value, dict):
        owner = f"({value['name']})" if "name" in value else ""
        for key, inner in value.items():
            yield from leaves(inner, f"{path}{owner}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, f"{path}[]")
    else:
        yield path, value


def keys(document):
    return (re.sub(r"\(.*?\)(?=\.)", "", path) for path, _ in leaves(document))


def values(document):
    return (f"{path} = {value}" for path, value in leaves(document)
            if path.rpartition(".")[2] not in VARYING)


def store(release, directory):
    (release.folder / "stored").mkdir()
    release.shell(f"set -e{STORE}", directory, check=True)
    shutil.copytree(directory, release.folder / "stored/directory")


def freeze(prefix):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        folder, live, stored, reread = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(4))
        release = Installation(folder, prefix / "bin/telem", [prefix / "lib"] * 2)
        shutil.copytree(HERE / "scenario", folder / "scenario")
        release.compile(prefix / "include")
        store(release, stored)
        promises = {"symbols": release.symbols(), "options": release.options(),
                    "commands": release.run_commands(live),
                    "stored": release.read_stored(reread, READ_STORED)}
        assert all(outcome["facts"] for outcome in promises["stored"].values())
        (folder / "promises.json").write_text(json.dumps(promises))
        version = release.shell("telem --version", live).stdout.split()[1]
        with tarfile.open(HERE / f"{version}.tar.xz", "x:xz") as archive:
            for name in ("scenario", "stored", "promises.json"):
                archive.add(folder / name, name)
        print(archive.name)


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())
