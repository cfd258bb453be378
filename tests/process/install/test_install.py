import errno
import json
import os
import re
import shutil
import sys
from pathlib import Path

import abi
import pytest
from support import bare_torch, need, run

CLIENT = Path(__file__).parent / "client"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wconversion", "-Wshadow", "-Wundef"]
COMPILERS = {
    "gcc": ["-x", "c", "-std=c11"],
    "clang": ["-x", "c", "-std=c11"],
    "g++": ["-x", "c++", "-std=c++17", "-Wold-style-cast"],
    "clang++": ["-x", "c++", "-std=c++17", "-Wold-style-cast"],
}


def pkg_config(prefix, *arguments):
    return run("pkg-config", *arguments, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
               ).stdout.split()


def compile_client(prefix, compiler, source, package, output):
    run(need(compiler), *COMPILERS[compiler], *STRICT, "-O2", CLIENT / source, "-o", output,
        *pkg_config(prefix, "--cflags", "--libs", package), f"-Wl,-rpath,{prefix}/lib")
    return output


def assert_recorded(telem):
    snapshot = json.loads(run(telem, "snapshot", "client", "--json").stdout)
    assert [(c["name"], c["value"]) for c in snapshot["counters"]] == [("uploaded", 4096)]
    assert [(t["name"], t["count"]) for t in snapshot["timers"]] == [("main", 1)]
    assert [(k["name"], k["count"]) for k in snapshot["kernels"]] == [("matmul", 1)]


def dynamic_entries(path, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", path).stdout)


def exported(library):
    lines = run("nm", "--dynamic", "--defined-only", library).stdout.splitlines()
    return [name for _, kind, name in map(str.split, lines) if kind != "A"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_programs_build_with_pkg_config_and_are_read(prefix, tmp_path, compiler):
    producer = compile_client(prefix, compiler, "producer.c", "telemetry", tmp_path / "producer")
    reader = compile_client(prefix, compiler, "reader.c", "telemetry-reader", tmp_path / "reader")
    assert run(producer).stdout == "0\n"
    assert run(reader).stdout == "4096\n"
    assert_recorded(prefix / "bin/telem")


def test_the_installed_telem_runs_a_program(prefix, tmp_path):
    producer = compile_client(prefix, "gcc", "producer.c", "telemetry", tmp_path / "producer")
    run(prefix / "bin/telem", "run", "-o", tmp_path / "run.json", "--", producer)
    [counter] = json.loads((tmp_path / "run.json").read_text())["counters"]
    assert (counter["name"], counter["value"]) == ("uploaded", 4096)


def test_the_installed_adapters_reach_python(prefix, tmp_path):
    shown = run(prefix / "bin/telem", "run", sys.executable, bare_torch.write_program(tmp_path))
    assert re.search(r"torch.forward +3 ", shown.stderr)
    shown = run(prefix / "bin/telem", "run", sys.executable, tmp_path / "fails.py", status=1)
    assert "KeyError at fails.py:2" in shown.stderr


def build_with_cmake(prefix, folder):
    run(need("cmake"), "-G", "Ninja", "-S", CLIENT, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    return folder


@pytest.mark.parametrize("producer", ["producer", "found-producer"])
def test_a_cmake_project_builds(prefix, tmp_path, producer):
    run(build_with_cmake(prefix, tmp_path) / producer)
    assert run(tmp_path / "found-reader").stdout == "4096\n"
    assert_recorded(prefix / "bin/telem")


def public_calls(library):
    """All that it exports but what only the headers' inline code uses."""
    return [name.split("@")[0] for name in exported(library)
            if not name.startswith(("telem_cells_", "telem_inline_"))]


def test_every_public_call_opens_with_man(prefix):
    calls = {call for library in abi.LIBRARIES
             for call in public_calls(prefix / f"lib/{library}.so")}
    paths = run(need("man"), "-M", prefix / "share/man", "--where", *calls, "telem_field_uint")
    assert len(paths.stdout.splitlines()) == len(calls) + 1 > 80
    pages = run(need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                *paths.stdout.splitlines())
    assert pages.stderr == ""
    assert [call for call in calls if not re.search(rf"{call}\(.+\);", pages.stdout)] == []
    assert "Adds amount to the counter" in run("man", "-M", prefix / "share/man",
                                               "telem_counter_add").stdout


def test_telem_uses_the_libraries_beside_it_wherever_the_tree_is_moved(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "moved tree", symlinks=True)
    loaded = run("ldd", moved / "bin/telem").stdout
    assert str(moved) in loaded and str(prefix) not in loaded
    version = pkg_config(prefix, "--modversion", "telemetry")[0]
    assert version in run(moved / "bin/telem", "--version").stdout


@pytest.mark.parametrize("defines", [[], ["-DTELEM_NO_INLINE"], ["-DTELEM_DISABLE"]], ids=str)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_header_compiles_alone(prefix, tmp_path, compiler, defines):
    units = []
    for number, header in enumerate((prefix / "include").rglob("*.h")):
        units.append(tmp_path / f"unit{number}")
        units[-1].write_text(f"#include <{header.relative_to(prefix / 'include')}>\n")
    assert units
    run(need(compiler), *COMPILERS[compiler], *STRICT, *defines, "-fsyntax-only",
        f"-I{prefix}/include", *units)


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_a_disabled_program_links_without_the_library(prefix, tmp_path, telem_dir, compiler):
    run(compiler, *COMPILERS[compiler], *STRICT, "-DTELEM_DISABLE", f"-I{prefix}/include",
        CLIENT / "producer.c", "-o", tmp_path / "producer")
    assert run(tmp_path / "producer").stdout == f"{errno.ENOSYS}\n"
    assert not list(telem_dir.iterdir())


def test_every_recording_call_has_a_disabled_form(prefix, tmp_path):
    calls = public_calls(prefix / "lib/libtelemetry.so")
    headers = [path.name for path in (prefix / "include/telemetry").glob("*.h")
               if path.name != "reader.h"]
    source = tmp_path / "all.c"
    source.write_text("".join(f"#include <telemetry/{name}>\n" for name in headers)
                      + f"void *calls[] = {{{', '.join(calls)}}};\nint main(void) {{}}\n")
    run("gcc", "-DTELEM_DISABLE", f"-I{prefix}/include", source, "-o", tmp_path / "all")


@pytest.mark.parametrize("name", abi.LIBRARIES)
def test_a_library_exports_only_versioned_names_that_its_headers_declare(prefix, name):
    library = prefix / f"lib/{name}.so"
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    declared = set(re.findall(r"\btelem_\w+", headers))
    symbols = exported(library)
    assert symbols
    assert [symbol for symbol in symbols if symbol.partition("@")[0] not in declared] == []
    assert [symbol for symbol in symbols if "@TELEM" not in symbol] == []
    assert dynamic_entries(library, "SONAME") == [f"{name}.so.2"]


def test_the_producer_needs_only_libc_and_liburcu(prefix):
    needed = dynamic_entries(prefix / "lib/libtelemetry.so", "NEEDED")
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"libc\.so|ld-linux|liburcu", name)] == []


@pytest.mark.parametrize("name", abi.LIBRARIES)
def test_the_abi_is_that_of_the_baseline(prefix, tmp_path, name):
    need("abidiff")
    if not abi.BASELINES.exists():
        pytest.skip(f"there is no ABI baseline for {abi.BASELINES.name}")
    abi.describe(prefix / f"lib/{name}.so", prefix / "include/telemetry", tmp_path / "now.abi")
    result = run("abidiff", abi.BASELINES / f"{name}.abi", tmp_path / "now.abi", status=None)
    assert result.returncode == 0, (
        f"{result.stdout}{result.stderr}\nIf old programs still work, run `tools/dev abi`.")


@pytest.fixture
def only_liburcu(tmp_path):
    """An environment in which pkg-config knows no other package."""
    folder = tmp_path / "pkgconfig"
    folder.mkdir()
    known = Path(run("pkg-config", "--variable=pcfiledir", "liburcu").stdout.strip())
    for description in known.glob("liburcu*.pc"):
        shutil.copy(description, folder)
    return {"PKG_CONFIG_LIBDIR": folder, "PKG_CONFIG_PATH": ""}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_producer_builds_and_installs_alone(unpack, prefix, tmp_path, only_liburcu, compiler):
    alone = tmp_path / "alone"
    # A warning would name whatever needs a later Meson than the project declares.
    run("meson", "setup", "-Dtools=disabled", "-Dwerror=true", "--prefix", alone, "--libdir=lib",
        "--fatal-meson-warnings", tmp_path / "build", unpack(),
        env={**only_liburcu, "CC": need(compiler)})
    run("meson", "install", "-C", tmp_path / "build")
    assert sorted(os.listdir(alone)) == ["include", "lib"]
    assert not list(alone.rglob("*reader*"))
    run(compile_client(alone, compiler, "producer.c", "telemetry", tmp_path / "producer"))
    assert_recorded(prefix / "bin/telem")


@pytest.mark.parametrize("way", ["cmake", "pkg-config"])
def test_the_producer_links_statically(unpack, prefix, tmp_path, only_liburcu, way):
    alone, program = tmp_path / "alone", tmp_path / "client/static-producer"
    run("meson", "setup", "-Dtools=disabled", "-Ddefault_library=static", "--buildtype=debug",
        "--prefix", alone, "--libdir=lib", tmp_path / "build", unpack(), env=only_liburcu)
    run("meson", "install", "-C", tmp_path / "build")
    names = run("nm", "-j", "--extern-only", "--defined-only", alone / "lib/libtelemetry.a").stdout
    assert "telem_init" in names and not re.findall(r"^(?!telem_)\w+$", names, re.M)
    if way == "cmake":
        build_with_cmake(alone, program.parent)
    else:
        program.parent.mkdir()
        run("cc", "-static", CLIENT / "producer.c", "-o", program,
            *pkg_config(alone, "--static", "--cflags", "--libs", "telemetry"))
    shutil.rmtree(alone)
    run(program)
    assert_recorded(prefix / "bin/telem")


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_the_producer_is_a_meson_subproject(unpack, prefix, tmp_path, only_liburcu, kind):
    project = shutil.copytree(CLIENT, tmp_path / "project")
    (project / "subprojects").mkdir()
    shutil.move(unpack(), project / "subprojects/libtelemetry")
    run("meson", "setup", f"-Ddefault_library={kind}", "build", cwd=project, env=only_liburcu)
    run("meson", "compile", "-C", "build", cwd=project)
    run(project / "build/producer")
    assert_recorded(prefix / "bin/telem")
