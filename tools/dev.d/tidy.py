"""Runs clang-tidy, once each and in parallel, on the C files named on stdin: tidy.py BUILD."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The analyser's default of 225,000 nodes a function takes several times as long.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=40000"]


def generate_headers(build: Path) -> None:
    targets = json.loads((build / "meson-info/intro-targets.json").read_text())
    headers = [os.path.relpath(name, build) for target in targets for name in target["filename"]
               if name.endswith((".h", ".inc"))]
    if headers:
        subprocess.run(["ninja", "--quiet", "-C", build, *headers], check=True)


def write_database(build: Path, folder: Path) -> set[Path]:
    """Keeps one command for each file, since clang-tidy would run all. Returns the files."""
    commands = {(build / command["file"]).resolve(): command
                for command in reversed(json.loads((build / "compile_commands.json").read_text()))}
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return set(commands)


def is_clean(source: Path, database: Path) -> bool:
    extra = [f"--extra-arg={word}" for word in ["-Wno-unknown-warning-option", *ANALYSER_BUDGET]]
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, *extra, source],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    database = build / "tidy"
    generate_headers(build)
    compiled = write_database(build, database)
    sources = []
    for source in map(Path, sys.stdin.read().splitlines()):
        if source.resolve() in compiled:
            sources.append(source)
        else:
            print(f"skipped {source}: this build does not compile it", flush=True)
    sources.sort(key=lambda source: -source.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: is_clean(source, database), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


sys.exit(main())
