"""The readers of a job after 100,000 workers, against the same after 1,000."""

import json
import os
import re
import subprocess
import time
import urllib.request
from pathlib import Path

from harness import Bench, peak_mib, wall_ms

YOUNG, OLD = 1_000, 100_000
WATCHED_S = 5


def cpu_ms(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e6


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def start_followers(bench: Bench) -> "dict[str, subprocess.Popen[str]]":
    """They follow the job from its start, and so see every worker come and go."""
    rules = bench.scratch / "rules"
    rules.write_text("requests >= 0\n")
    commands: dict[str, list[object]] = {
        "watch": ["watch", rules, "job:web"],
        "top": ["top", "job:web", "--batch"]}
    followers = {name: bench.spawn(bench.telem, *words, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL) for name, words in commands.items()}
    followers["serve"] = bench.spawn(bench.telem, "serve", "job:web", "--listen", "127.0.0.1:0",
                                     stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return followers


def answer_ms(url: str) -> float:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    start = time.perf_counter()
    with opener.open(url) as response:
        response.read()
    return (time.perf_counter() - start) * 1000


def measure(bench: Bench, followers: "dict[str, subprocess.Popen[str]]", url: str,
            workers: int) -> None:
    snapshot = [bench.telem, "snapshot", "job:web", "--json"]
    figures = json.loads(subprocess.check_output(snapshot))
    bench.check(figures["counters"][0]["value"] == workers and not figures["incomplete"],
                "every worker is counted")
    bench.check(all(child.poll() is None for child in followers.values()), "the followers run")
    time.sleep(3)  # until they have read the last of the workers
    before = {name: cpu_ms(child.pid) for name, child in followers.items()}
    time.sleep(WATCHED_S)
    for name, child in followers.items():
        spent = (cpu_ms(child.pid) - before[name]) / WATCHED_S
        bench.figure(f"{name} after {workers:,}, CPU a second", spent, "ms")
        bench.figure(f"{name} after {workers:,}, memory", resident_mib(child.pid), "MiB")
    bench.measure({f"snapshot after {workers:,}, time": lambda: wall_ms(*snapshot),
                   f"a scrape after {workers:,}, time": lambda: answer_ms(f"{url}metrics"),
                   f"the page after {workers:,}, time": lambda: answer_ms(f"{url}api/view")},
                  unit="ms")
    bench.figure(f"snapshot after {workers:,}, memory", peak_mib(*snapshot), "MiB")


def run(bench: Bench) -> None:
    server = bench.spawn(bench.program("ageing"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         env={**os.environ, "TELEM_JOB": "web"})

    def recycle(count: int) -> None:
        assert server.stdin and server.stdout
        print(count, file=server.stdin, flush=True)
        server.stdout.readline()

    recycle(0)
    followers = start_followers(bench)
    assert followers["serve"].stdout
    url = followers["serve"].stdout.readline().strip()
    recycle(YOUNG)
    measure(bench, followers, url, YOUNG)
    recycle(OLD - YOUNG)
    measure(bench, followers, url, OLD)
    for name in list(bench.figures):
        if f"{OLD:,}" in name:
            bench.within(name, name.replace(f"{OLD:,}", f"{YOUNG:,}"), 2)
