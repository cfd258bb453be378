"""The package as installed, its view of the C structs, and the manual's examples."""

import ctypes
import json
import re
import shutil
import sys

import pytest
from interpreter import LIBRARY_DIRS, PACKAGE_DIR, python
from support import BUILD_DIR, SOURCE_DIR, TELEM, need, run

from telem import _abi

USE = ("import telem; telem.Counter('c').add(3); "
       "print(telem.attach_self().snapshot().counter('c'), open('/proc/self/maps').read())")


def copy_libraries(destination):
    destination.mkdir(parents=True, exist_ok=True)
    for directory in LIBRARY_DIRS:
        shutil.copy(*directory.glob("*.so.1"), destination)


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
    assert {path.name for path in (PACKAGE_DIR / "telem").glob("*.*")} < {
        path.name for path in installed.parent.iterdir()}
    check_uses_libraries_under(tmp_path, PYTHONPATH=installed.parent.parent)


def test_pips_installation_finds_the_libraries_by_the_command(tmp_path):
    pytest.importorskip("pip")
    pytest.importorskip("wheel")
    shutil.copytree(PACKAGE_DIR, tmp_path / "source")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation",
        "--disable-pip-version-check", "--target", tmp_path / "site", tmp_path / "source")
    assert (tmp_path / "site/telem/py.typed").exists()
    copy_libraries(tmp_path / "prefix/lib")
    (tmp_path / "prefix/bin").mkdir()
    shutil.copy(TELEM, tmp_path / "prefix/bin")
    if python("-c", "import ctypes; ctypes.CDLL('libtelemetry.so.1')", status=None,
              env={"LD_LIBRARY_PATH": ""}).returncode == 0:
        pytest.skip("libtelemetry is installed on this system, and would be found first")
    check_uses_libraries_under(tmp_path, PYTHONPATH=tmp_path / "site", PATH=tmp_path / "prefix/bin")
    missing = python("-c", USE, env={"LD_LIBRARY_PATH": "", "PATH": tmp_path}, status=1)
    assert "cannot load libtelemetry.so.1" in missing.stderr


def test_structs_match_the_headers():
    source = ["#include <telemetry/reader.h>", "#include <telemetry/telemetry.h>"]
    for name, struct in vars(_abi).items():
        if not hasattr(struct, "_fields_"):
            continue
        c_name = "telem" + re.sub("([A-Z])", r"_\1", name.replace("Handle", "Timer")).lower()
        facts = [f"offsetof({c_name}, {field}) == {getattr(struct, field).offset} && "
                 f"sizeof((({c_name} *)0)->{field}) == {getattr(struct, field).size}"
                 for field, _ in struct._fields_]
        if name not in ("Process", "Summary"):
            facts.append(f"sizeof({c_name}) == {ctypes.sizeof(struct)}")
        source += [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    assert len(source) > 50
    run(need("cc"), "-fsyntax-only", "-I", SOURCE_DIR / "libtelemetry/include", "-x", "c", "-",
        input="\n".join(source))


def test_the_manuals_examples_run(tmp_path):
    manual = (SOURCE_DIR / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.S)
    outputs = [python("-c", example, cwd=tmp_path).stdout for example in examples]
    assert outputs == re.findall(r"```text\n(.*?)```", manual, re.S)
    samples = [json.loads(line) for line in (tmp_path / "samples.jsonl").read_text().splitlines()]
    assert [sample["counters"][0]["value"] for sample in samples] == [1000] * 10
