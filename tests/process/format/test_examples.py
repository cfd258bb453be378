"""The C programs of the README and of the page on recording compile, run and record."""

import json
import re

import pytest

from support import BUILD_DIR, SANITIZED, SOURCE_DIR, need, run

LIBRARY = BUILD_DIR / "libtelemetry/record"

# For each program of a page: the value of each counter and gauge, the count of each other metric.
RECORDED = {
    "README.md": [{"rows": 1000 * 1001 // 2, "step": 1000, "matmul": 1000}],
    "docs/recording.md": [
        {"upload_bytes": 100 * 4096, "queue_depth": 3, "step": 100, "wait": 100, "matmul": 100},
        {"step": 1, "backward": 1},
        {"download_bytes": 4096, "forward": 1, "matmul": 1}],
}


@pytest.mark.parametrize("page", RECORDED)
def test_the_programs_of_a_page_record_what_they_show(page, telem, tmp_path):
    recorded = []
    for source in re.findall(r"^```c\n(.*?)^```", (SOURCE_DIR / page).read_text(), re.M | re.S):
        run(need("cc"), "-Wall", "-Wextra", "-Werror", *["-fsanitize=address"] * SANITIZED, "-xc",
            "-", "-I", SOURCE_DIR / "libtelemetry/include", "-L", LIBRARY, f"-Wl,-rpath,{LIBRARY}",
            "-ltelemetry", "-o", tmp_path / "app", input=source)
        telem("run", "-o", "run.json", "--", "./app", cwd=tmp_path)
        snapshot = json.loads((tmp_path / "run.json").read_text())
        assert snapshot["errors"] == []
        recorded.append({metric["name"]: metric.get("value", metric.get("count"))
                         for kind in ("counters", "gauges", "timers", "kernels")
                         for metric in snapshot[kind]})
    assert recorded == RECORDED[page]
