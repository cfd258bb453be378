"""The crate builds with cargo alone, and finds the library when it runs."""

import json
import shutil
from pathlib import Path

import pytest
from support import BUILD_DIR, TELEM, need, run

HERE = Path(__file__).parent
NO_PKG_CONFIG = {"PKG_CONFIG": "absent"}
RECORDING = ["recording", "8000"]


@pytest.fixture
def build(cargo, client):
    def without_the_library(name):
        cargo(client({name: (HERE / f"{name}.rs").read_text()}), "build", env=NO_PKG_CONFIG)
        return cargo.programs / name

    return without_the_library


@pytest.fixture
def unaided(build):
    if "libtelemetry.so.2" in run("/sbin/ldconfig", "--print-cache").stdout:
        pytest.skip("this system has the library installed")
    program = build("unaided")
    return lambda *before, **env: run(*before, program, env=env).stdout.splitlines()


def test_without_the_library_the_program_runs_and_status_says_why(unaided, telem_dir):
    status, reading = unaided(TELEM_LIBRARY_PATH="/absent")
    assert status.startswith("NotFound: cannot load libtelemetry.so.2 (/absent/libtelemetry.so.2: ")
    assert "telem run" in status and status.endswith(reading)
    assert not list(telem_dir.iterdir())


def test_the_same_program_records_wherever_the_library_is_found(unaided, libdir):
    assert unaided(TELEM, "run", "--") == RECORDING
    assert unaided(TELEM, "run", "--adapters", "none", "--") == RECORDING
    assert unaided("env", *run(TELEM, "env").stdout.split()) == RECORDING
    assert unaided(LD_LIBRARY_PATH=libdir) == RECORDING
    assert unaided(TELEM_LIBRARY_PATH=f"/absent::{libdir}") == RECORDING


def test_the_producer_library_alone_serves_all_but_the_reader(unaided, libdir, tmp_path):
    shutil.copy(libdir / "libtelemetry.so.2", tmp_path)
    status, reading = unaided(TELEM_LIBRARY_PATH=tmp_path)
    assert status == "recording" and reading.startswith("cannot load libtelemetry-reader.so.2")


def test_a_library_that_lacks_a_function_is_refused(unaided, tmp_path):
    run(need("cc"), "-shared", "-xc", "-", "-o", tmp_path / "libtelemetry.so.2", input="int few;")
    status, _ = unaided(TELEM_LIBRARY_PATH=tmp_path)
    assert "undefined symbol: telem_init; install a later libtelemetry" in status


def test_adds_are_exact_with_the_copy_that_python_falls_back_on(unaided, libdir, tmp_path):
    late = BUILD_DIR / "tools/python/telem/libtelemetry-late.so.2"
    if not late.exists():
        pytest.skip("the Python package is not built")
    shutil.copy(late, tmp_path / "libtelemetry.so.2")
    assert unaided(TELEM_LIBRARY_PATH=f"{tmp_path}:{libdir}") == RECORDING


def test_a_static_program_runs_and_says_that_it_cannot_record(cargo, client):
    folder = client({"unaided": (HERE / "unaided.rs").read_text()})
    host = run(need("rustc"), "-vV").stdout.partition("host: ")[2].split()[0]
    said = cargo(folder, "run", "--target", host, env={"RUSTFLAGS": "-Ctarget-feature=+crt-static"})
    assert said.stdout.startswith("Unsupported: libtelemetry records only on 64-bit Linux")


@pytest.mark.parametrize("first", ["crate", "adapter"])
def test_the_adapters_launches_lie_in_the_crates_spans(build, libdir, tmp_path, first):
    if not (BUILD_DIR / "tools/adapters/libtelem-opencl.so").exists():
        pytest.skip("the OpenCL adapter is not built")
    if not list(Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("there is no OpenCL driver")
    # Another copy is to be had, but the process must end up with one.
    shutil.copy(libdir / "libtelemetry.so.2", tmp_path)
    run(TELEM, "run", "-o", tmp_path / "run.json", "--", "env", f"TELEM_LIBRARY_PATH={tmp_path}",
        build("launches"), first)
    figures = json.loads((tmp_path / "run.json").read_text())
    [kernel] = figures["kernels"]
    assert [(row["path"], row["count"]) for row in kernel["by_span"]] == [(["step"], 3)]


def test_the_package_builds_from_its_own_files(cargo, repository):
    said = cargo(repository / "tools/rust", "package", env=NO_PKG_CONFIG).stderr
    assert "Verifying telem" in said
