"""The package as installed, and the manual's examples."""

import errno
import json
import re
import shutil

import pytest
from interpreter import LIBRARY_DIRS, PACKAGE_DIR, python
from support import BUILD_DIR, SANITIZED, SOURCE_DIR, need, run

USE = ("import telem; telem.Counter('c').add(3); "
       "print(telem.attach_self().snapshot().counter('c'), open('/proc/self/maps').read())")


def copy_libraries(destination):
    destination.mkdir(parents=True, exist_ok=True)
    for directory in LIBRARY_DIRS:
        shutil.copy(*directory.glob("*.so.2"), destination)


def check_uses_libraries_under(prefix, **env):
    output = python("-c", USE, env={"LD_LIBRARY_PATH": "", **env}).stdout
    assert output.startswith("3 ")
    libraries = set(re.findall(r"/.*/libtelemetry[^/\n]*$", output, re.M))
    assert len(libraries) == 2 and all(path.startswith(str(prefix)) for path in libraries)


def test_mesons_installation_works_wherever_it_is_moved(tmp_path):
    plan = json.loads((BUILD_DIR / "meson-info/intro-installed.json").read_text())
    for source, destination in plan.items():
        if "/tools/python/" in source:
            installed = tmp_path / destination.lstrip("/")
            installed.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, installed)
        elif re.search(r"libtelemetry\.so\.\d+\.", source):
            copy_libraries((tmp_path / destination.lstrip("/")).parent)
    assert {path.name for path in SOURCE_DIR.glob("tools/python/telem/*.py*")} < {
        path.name for path in installed.parent.iterdir()}
    check_uses_libraries_under(tmp_path, PYTHONPATH=installed.parent.parent)


def test_with_recording_off_the_program_runs_without_the_library(tmp_path):
    shutil.copytree(PACKAGE_DIR / "telem", tmp_path / "telem",
                    ignore=shutil.ignore_patterns("libtelemetry*"))
    env = {"LD_LIBRARY_PATH": "", "PYTHONPATH": tmp_path}
    script = ("import telem; telem.init('app'); telem.Counter('c').add(); telem.Gauge('g').set(1); "
              "print(telem.span('s')(lambda: 7)(), telem.status())")
    missing = python("-c", script, env=env, status=None)
    if missing.returncode == 0:
        pytest.skip("libtelemetry is installed on this system")
    assert "cannot load libtelemetry.so.2" in missing.stderr
    assert python("-c", script, env={**env, "TELEM_OFF": 1}).stdout == f"7 {errno.ECANCELED}\n"


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own libraries need that storage")
def test_it_records_when_static_thread_storage_is_used_up(tmp_path):
    for size in (1024, 256, 64, 8):
        run(need("cc"), "-shared", "-fPIC", "-ftls-model=initial-exec", "-xc", "-", "-o",
            tmp_path / f"{size}.so",
            input=f"static __thread char room[{size}]; char *get(void) {{ return room; }}")
    script = """
import contextlib, ctypes, itertools, shutil, threading
for size in (1024, 256, 64, 8):
    with contextlib.suppress(OSError):
        for number in itertools.count():
            ctypes.CDLL(shutil.copy(f"{size}.so", f"./{size}-{number}.so"))
import telem
work = telem.span("work")(telem.Counter("c").add)
threads = [threading.Thread(target=work, args=(2,)) for _ in range(5)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
seen = telem.attach_self().snapshot()
print(seen.counter("c"), seen.timer("work").count, "-late" in open("/proc/self/maps").read())
"""
    assert python("-c", script, cwd=tmp_path).stdout == "10 5 True\n"


def test_the_manuals_examples_run(tmp_path):
    manual = (SOURCE_DIR / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.S)
    outputs = [python("-c", example, cwd=tmp_path).stdout for example in examples]
    assert outputs == re.findall(r"```text\n(.*?)```", manual, re.S)
    samples = [json.loads(line) for line in (tmp_path / "samples.jsonl").read_text().splitlines()]
    assert [sample["counters"][0]["value"] for sample in samples] == [4096] * 10
