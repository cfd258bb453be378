"""telem serve and its page in Chromium, on a job of 64 ranks with 1,000 kernels each."""

import json
import os
import re
import runpy
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any

from harness import Bench, Skipped

RANKS = 64
KERNELS = 1000
WARM_UP_S = 15
MEASURED_S = 40

# From a click on a heading until the table has been drawn in the new order.
SORT = """
const done = arguments[0], start = performance.now();
const first = () => document.querySelector('#kernels td').textContent, before = first();
const wait = () => requestAnimationFrame(
  () => first() === before ? wait() : setTimeout(() => done(performance.now() - start)));
document.querySelector('#kernels th[aria-sort] button').click();
wait();
"""
WATCH_TASKS = """
window.longest = 0;
let last = performance.now();
setInterval(() => {
  longest = Math.max(longest, performance.now() - last - 20);
  last = performance.now();
}, 20);
"""


def kernel_names() -> list[str]:
    names = runpy.run_path(str(Path(__file__).parents[1] / "process/cli/kernel_names.py"))["NAMES"]
    variants = (re.sub(r"(?<=, )32(?=>)|(?<=<)4(?=,)|(?<=groupsize)1", str(size), name)
                for size in (2, 4, 8, 16, 32) for name in names)
    return list(dict.fromkeys(variants))[:KERNELS]


def start_job(bench: Bench) -> list["subprocess.Popen[str]"]:
    names = bench.scratch / "names"
    names.write_text("".join(f"{name}\n" for name in kernel_names()))
    job = []
    for rank in range(RANKS):
        with names.open() as file:
            job.append(bench.spawn(bench.program("dashboard"), stdin=file,
                                   env={**os.environ, "TELEM_JOB": "llama", "RANK": str(rank)}))
    return job


def start_server(bench: Bench) -> tuple[int, str]:
    server = bench.spawn(bench.telem, "serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE)
    assert server.stdout
    return server.pid, server.stdout.readline().strip()


def start_browser(bench: Bench) -> Any:
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        raise Skipped("Chromium or its driver is not installed")
    from selenium import webdriver  # type: ignore[import, unused-ignore]

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ["--headless", "--disable-gpu", "--no-sandbox", "--window-size=1400,1200",
                 "--disable-background-networking", "--disable-component-update",
                 f"--user-data-dir={bench.scratch / 'profile'}"]:
        options.add_argument(flag)
    browser = webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)
    bench.cleanup.callback(browser.quit)
    return browser


def processor_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_share(bench: Bench, name: str, pid: int, most: float) -> None:
    used, start = processor_s(pid), time.monotonic()
    time.sleep(MEASURED_S)
    bench.figure(name, 100 * (processor_s(pid) - used) / (time.monotonic() - start), "% of a core")
    bench.under(name, most)


def run(bench: Bench) -> None:
    browser = start_browser(bench)
    start_job(bench)
    pid, url = start_server(bench)
    time.sleep(WARM_UP_S)
    measure_share(bench, "serve, alone", pid, 3)
    browser.get(url)
    time.sleep(WARM_UP_S)
    browser.execute_script(WATCH_TASKS)
    measure_share(bench, "serve, with the page open", pid, 3)
    bench.figure("page, longest freeze", browser.execute_script("return longest"), "ms")
    bench.under("page, longest freeze", 200)
    bench.measure({"page, sorting the kernels": lambda: float(browser.execute_async_script(SORT))},
                  "ms")
    bench.under("page, sorting the kernels", 200)

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{url}api/view") as reply:
        view = json.load(reply)
    moments = view["moments"]
    bench.figure("time between readings", (moments[-1] - moments[-6]) / 5000, "s")
    bench.under("time between readings", 1.05)
    bench.check(len(view["processes"]) == RANKS and view["incomplete"] == []
                and view["tables"]["kernels"]["total"] == KERNELS,
                "the view has every rank and kernel")
