"""What pip installs, in a bare virtual environment, with the checkout gone and nothing set."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import SOURCE_DIR, bare_torch, need, run

APP = """
import telem
rows = telem.Counter("rows", by_span=True)
for _ in range(10):
    with telem.span("step"):
        rows.add(3)
"""
RUST_CLIENT = f"""
package = {{ name = "client", version = "0.0.0", edition = "2021" }}
bin = [{{ name = "launches", path = "launches.rs" }}]
dependencies.telem.path = "{SOURCE_DIR}/tools/rust"
"""
# What the wheel may take from the system.
SYSTEM = r"/(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so.*)$"


def make_environment(python, folder, requirement):
    run(python, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-index", requirement, timeout=800)
    return folder


def inside(environment, *command, **options):
    return run("env", "-i", f"PATH={environment}/bin", f"TELEM_DIR={os.environ['TELEM_DIR']}",
               *command, **options)


def assert_main_job(environment, folder):
    (folder / "app.py").write_text(APP)
    (folder / "budgets.txt").write_text("rows in step / count(step) == 3\n")
    shown = inside(environment, "telem", "run", "-o", "run.json", "--", "python", "app.py",
                   cwd=folder).stderr
    figures = json.loads((folder / "run.json").read_text())
    assert (figures["counters"][0]["value"], figures["incomplete"]) == (30, [])
    assert re.search(r"step +10 ", shown)
    inside(environment, "telem", "check", "budgets.txt", "run.json", cwd=folder)
    shown = inside(environment, "telem", "run", "python", bare_torch.write_program(folder)).stderr
    assert re.search(r"torch.forward +3 ", shown)
    shown = inside(environment, "telem", "run", "python", folder / "fails.py", status=1).stderr
    assert "KeyError at fails.py:2" in shown


@pytest.fixture(scope="module")
def wheel(unpack, tmp_path_factory):
    if "PEERS_PYTHON" not in os.environ:
        need("auditwheel")
    source = unpack()
    made = run(source / "tools/dev", "wheel", timeout=800).stdout.splitlines()[-1]
    kept = Path(shutil.move(made, tmp_path_factory.mktemp("wheel")))
    shutil.rmtree(source)
    return kept


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    return make_environment(sys.executable, tmp_path_factory.mktemp("venv"), wheel)


def test_the_wheel_runs_the_main_job(wheel, environment, tmp_path):
    assert "-py3-none-manylinux" in wheel.name
    assert_main_job(environment, tmp_path)


@pytest.mark.parametrize("variable",
                         ["PEERS_PYTHON", "TEST_WGPU_PYTHON", "TEST_FREE_THREADED_PYTHON"],
                         ids=["oldest", "newest", "free-threaded"])
def test_the_same_wheel_serves_other_pythons(wheel, tmp_path, variable):
    python = os.environ.get(variable) or pytest.skip(f"{variable} names no Python")
    assert_main_job(make_environment(python, tmp_path / "venv", wheel), tmp_path)


@pytest.fixture
def old_loader(wheel):
    """The command that runs a program on glibc 2.28, whose sysroot the wheel was built with."""
    toolchain = Path(os.environ.get("PEERS_DIR", "absent"), "glibc-2.28")
    libraries = toolchain / f"{platform.machine()}-conda-linux-gnu/sysroot/lib64"
    if not libraries.exists():
        pytest.skip("there is no sysroot of glibc 2.28")
    return libraries / "ld-2.28.so", "--library-path", f"{libraries}:{toolchain}/lib"


def test_the_wheel_needs_nothing_that_glibc_2_28_lacks(wheel, environment, old_loader):
    assert wheel.name.endswith(f"-manylinux_2_28_{platform.machine()}.whl")
    [package] = environment.glob("lib/*/site-packages/telem")
    binaries = [path for path in package.rglob("*") if path.is_file() and is_elf(path)]
    assert len(binaries) > 5
    # A module links although a function is missing, and auditwheel lets that pass.
    resolve_all = {"LD_TRACE_LOADED_OBJECTS": 1, "LD_BIND_NOW": 1, "LD_WARN": 1}
    for binary in binaries:
        said = run(*old_loader, binary, env=resolve_all, stderr=subprocess.STDOUT).stdout
        assert "sysroot/lib64/libc.so.6" in said
        assert re.findall(r".*not found.*|undefined symbol: (?!_?Py|telem_)\w+", said) == [], binary


def test_python_records_and_telem_reads_on_glibc_2_28(environment, old_loader):
    python = os.environ.get("PEERS_PYTHON") or pytest.skip("there is no Python for that glibc")
    [packages] = environment.glob("lib/*/site-packages")
    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    printed = run(*old_loader, python, "-c", APP + version,
                  env={"PYTHONPATH": packages, "TELEM_JOB": "old"}).stdout
    assert printed == "glibc 2.28\n"
    telem = packages / "telem/prefix/bin/telem"
    figures = json.loads(run(*old_loader, telem, "snapshot", "job:old", "--json").stdout)
    assert (figures["counters"][0]["value"], figures["incomplete"]) == (30, [])


def test_the_wheels_top_draws_on_a_terminal_type_of_this_machine(environment, tmp_path):
    # The types that its ncurses came with are here too, but on no user's machine.
    run(need("tic"), "-o", tmp_path / ".terminfo", "-",
        input="homemade|a type,\n\tsmcup=<mine>, use=xterm-256color,\n")
    shown = inside(environment, "TERM=homemade", f"HOME={tmp_path}", need("script"), "-ec",
                   "telem top", "/dev/null", input="q").stdout
    assert "<mine>" in shown


def test_the_wheel_has_all_that_it_needs_beyond_libc(environment):
    binaries = [*environment.rglob("libtelem*"), *environment.rglob("prefix/bin/telem")]
    loaded = set(re.findall(r"=> (\S+)", run("ldd", *filter(is_elf, binaries)).stdout))
    assert any("liburcu" in path for path in loaded)
    assert [path for path in loaded
            if not path.startswith(str(environment)) and not re.search(SYSTEM, path)] == []


def is_elf(path):
    return path.read_bytes()[:4] == b"\x7fELF"


def test_the_wheels_adapters_record_an_unmodified_program(environment, tmp_path):
    shown = inside(environment, "telem", "run", "--", need("clblast_test_xcopy"), cwd=tmp_path,
                   status=None).stderr
    assert "Xcopy" in shown and "adapters attached: opencl" in shown


def test_a_rust_program_records_under_the_wheel_with_launches_in_its_spans(environment, tmp_path):
    need("clblast_test_xcopy")
    shutil.copy(SOURCE_DIR / "tests/process/rust/launches.rs", tmp_path)
    (tmp_path / "Cargo.toml").write_text(RUST_CLIENT)
    run(need("cargo"), "build", "--offline", "--target-dir", "target", cwd=tmp_path)
    inside(environment, "telem", "run", "-o", "run.json", "--", need("env"), f"PATH={os.defpath}",
           "target/debug/launches", "crate", cwd=tmp_path)
    [kernel] = json.loads((tmp_path / "run.json").read_text())["kernels"]
    assert [(row["path"], row["count"]) for row in kernel["by_span"]] == [(["step"], 3)]


def test_the_wheels_vulkan_layer_records_wgpu(environment, tmp_path):
    python = os.environ.get("TEST_WGPU_PYTHON") or pytest.skip("there is no Python with wgpu")
    inside(environment, "telem", "run", "-o", tmp_path / "run.json", "--", python,
           SOURCE_DIR / "docs/examples/train.py")
    kernels = json.loads((tmp_path / "run.json").read_text())["kernels"]
    assert {kernel["name"]: kernel["count"] for kernel in kernels} == {"decay": 20, "bias": 20}


def test_the_command_leaves_its_programs_signals_alone(environment):
    status = inside(environment, "telem", "run", "--", need("cat"), "/proc/self/status").stdout
    ignored = int(re.search(r"SigIgn:\s+(\w+)", status)[1], 16)
    assert not ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1)


@pytest.mark.parametrize("order", ["wheel, installed", "installed, wheel"])
def test_a_process_with_an_installed_library_too_records_both(environment, prefix, tmp_path, order):
    steps = {"wheel": "telem.Counter('both').add(1); telem.Counter('python').add(2)",
             "installed": f"c = ctypes.CDLL('{prefix}/lib/libtelemetry.so.2'); "
                          "c.telem_counter_add(c.telem_counter_register(b'c', None), 40); "
                          "c.telem_counter_add(c.telem_counter_register(b'both', None), 10)"}
    script = "\n".join(["import ctypes, telem", *map(steps.get, order.split(", "))])
    inside(environment, "telem", "run", "-o", tmp_path / "run.json", "--", "python", "-c", script)
    figures = json.loads((tmp_path / "run.json").read_text())
    assert {counter["name"]: counter["value"] for counter in figures["counters"]} == {
        "both": 11, "python": 2, "c": 40}
    assert figures["incomplete"] == []


def test_pip_installs_from_a_git_url(repository, tmp_path):
    url = f"git+file://{repository}#subdirectory=tools/python"
    assert_main_job(make_environment(sys.executable, tmp_path / "venv", url), tmp_path)
