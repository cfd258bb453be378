"""Builds the wheel for pip: Meson installs everything, and the package takes the rest inside."""

from __future__ import annotations

import base64
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# The package uses its extension where the stable ABI is to be had, and runs without it elsewhere.
TAG = f"py3-none-linux_{platform.machine()}"
METADATA = """\
Metadata-Version: 2.1
Name: telem
Version: {version}
Summary: Exact counters, timers, spans and GPU launches of a running program, read from outside
Requires-Python: >=3.9
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
"""
ENTRY_POINTS = """\
[console_scripts]
telem = telem.__main__:main

[pytest11]
telem = telem.pytest_plugin
"""


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [tool for tool in ("meson", "ninja") if not shutil.which(tool)]


def _install(root: Path, build: Path, options: list[str]) -> str:
    """Installs the package as root/telem, and all else under that. Returns the version."""
    subprocess.run(["meson", "setup", build, SOURCE, "--prefix", root / "telem/prefix",
                    "--libdir=lib", f"-Dpython.purelibdir={root}", "-Dpython=enabled",
                    "-Dtests=disabled", "-Ddebug=false", *options], check=True)
    subprocess.run(["meson", "install", "--quiet", "-C", build], check=True)
    # A wheel has no links, so each library keeps only the name that the loader asks for.
    for link in [path for path in root.rglob("*.so*") if path.is_symlink()]:
        link.unlink()
    for library in list(root.rglob("*.so.*.*.*")):
        library.rename(library.with_suffix("").with_suffix(""))
    for unusable in ("lib/pkgconfig", "share/man"):
        shutil.rmtree(root / "telem/prefix" / unusable)
    return str(json.loads((build / "meson-info/intro-projectinfo.json").read_text())["version"])


def _pack(root: Path, info: Path, wheel: Path) -> None:
    record = [f"{info.name}/RECORD,,"]
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(filter(Path.is_file, root.rglob("*"))):
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode()
            archive.write(path, path.relative_to(root))
            record.append(
                f"{path.relative_to(root)},sha256={digest.rstrip('=')},{path.stat().st_size}")
        archive.writestr(f"{info.name}/RECORD", "\n".join(record) + "\n")


def build_wheel(wheel_directory: str, config_settings: dict[str, str] | None = None,
                metadata_directory: str | None = None) -> str:
    """Each of pip's --config-settings NAME=VALUE becomes Meson's -DNAME=VALUE."""
    options = [f"-D{name}={value}" for name, value in (config_settings or {}).items()]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "wheel")
        version = _install(root, Path(scratch, "build"), options)
        info = root / f"telem-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(METADATA.format(version=version))
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        (info / "entry_points.txt").write_text(ENTRY_POINTS)
        name = f"telem-{version}-{TAG}.whl"
        _pack(root, info, Path(wheel_directory, name))
    return name


if __name__ == "__main__":
    build_wheel(sys.argv[1], dict(option[2:].split("=", 1) for option in sys.argv[2:]))
