"""The libraries cross-built for aarch64, and the stress programs under qemu-user."""

import os
import shutil

import pytest
from stress.variant import SOAK, Variant, stress
from support import BUILD_DIR, SOURCE_DIR, need, run

TRIPLET = "aarch64-linux-gnu"
PACKAGES = ["liburcu8", "liburcu-dev", "libyajl2", "libyajl-dev"]
ROOT = BUILD_DIR / "proofs/arm64-packages"
LIBRARIES = ROOT / "usr/lib" / TRIPLET
CROSS_FILE = f"""
[binaries]
c = '{TRIPLET}-gcc'
ar = '{TRIPLET}-ar'
pkgconfig = 'pkg-config'
[properties]
sys_root = '{ROOT}'
pkg_config_libdir = '{LIBRARIES}/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def unpack_packages(state):
    """Debian's arm64 packages, through an apt state of its own: the system's stays as it is."""
    (state / "lists/partial").mkdir(parents=True)
    (state / "status").touch()
    apt = [need("apt-get"), *(f"-o{option}" for option in (
        f"Dir::State::lists={state}/lists", f"Dir::State::status={state}/status",
        f"Dir::Cache={state}", "APT::Architecture=arm64", "APT::Architectures=arm64",
        "Acquire::Languages=none", "Acquire::Retries=3"))]
    # One unreachable source need not stop a download from the others.
    run(*apt, "update", status=None, timeout=600)
    download = run(*apt, "download", *PACKAGES, cwd=state, status=None, timeout=600)
    if download.returncode != 0:
        lack = pytest.fail if os.environ.get("CI") else pytest.skip
        lack(f"could not download the arm64 packages: {download.stderr}")
    for package in state.glob("*.deb"):
        run("dpkg-deb", "-x", package, state / "root")
    shutil.move(state / "root", ROOT)
    shutil.rmtree(state)


@pytest.fixture(scope="module")
def emulated():
    """Gives the command that runs a stress program."""
    qemu = need("qemu-aarch64")
    variant = Variant("aarch64", f"{TRIPLET}-gcc", "-O2", f"-I{ROOT}/usr/include")
    if not ROOT.exists():
        unpack_packages(variant.folder / "apt")
    build = variant.folder / "build"
    (variant.folder / "cross.ini").write_text(CROSS_FILE)
    run("meson", "setup", "--cross-file", variant.folder / "cross.ini", "-Dtools=disabled",
        "-Dwerror=true", build, SOURCE_DIR, timeout=600)
    run("ninja", "-C", build, timeout=600)
    producer = build / "libtelemetry/record"
    common = variant.compile("shm/*.c", "libtelemetry/plumbing/*.c", "libtelemetry/read/*/*.c",
                             *(f"tests/process/stress/{name}.c"
                               for name in ("emulated_madvise", "stress", "workload")))

    def command(name):
        program = variant.link(
            name, *variant.compile(f"tests/process/stress/{name}.c"), *common, f"-L{producer}",
            f"-L{LIBRARIES}", f"-Wl,-rpath-link,{LIBRARIES}", "-ltelemetry", "-lyajl")
        return [qemu, "-L", f"/usr/{TRIPLET}", "-E", f"LD_LIBRARY_PATH={producer}:{LIBRARIES}",
                program]

    return command


@pytest.mark.parametrize("processes", ["one", "two"])
def test_windows_add_up(emulated, processes, capsys):
    assert stress(capsys, *emulated("races"), processes, 300 if SOAK else 6)


def test_kills_and_stops_tear_and_lose_nothing(emulated, capsys):
    assert stress(capsys, *emulated("kills"), 250 if SOAK else 5)
