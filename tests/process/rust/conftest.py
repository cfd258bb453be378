"""Cargo, with this build's libraries as an installed tree and the crates in a git repository."""

import shutil

import pytest
from support import BUILD_DIR, SANITIZED, SOURCE_DIR, need, run


@pytest.fixture(scope="session", autouse=True)
def no_libraries_of_the_build():
    """`meson test` points the loader at the build folder, which would hide how they are found."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LD_LIBRARY_PATH", raising=False)
        yield


@pytest.fixture(scope="session")
def libdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "with space"
    (folder / "pkgconfig").mkdir(parents=True)
    for name, part in ("telemetry", "record"), ("telemetry-reader", "read"):
        for link in f"lib{name}.so", f"lib{name}.so.2":
            (folder / link).symlink_to(BUILD_DIR / "libtelemetry" / part / link)
        (folder / f"pkgconfig/{name}.pc").write_text(
            f"Name: {name}\nDescription: -\nVersion: 2.0.0\nLibs: '-L{folder}' -l{name}\n")
    return folder


@pytest.fixture(scope="session")
def cargo(libdir, tmp_path_factory):
    """cargo(folder, *arguments). It reaches no network, and leaves nothing in the user's home."""
    usual = need("cargo")
    if SANITIZED:
        pytest.skip("cargo's programs cannot load sanitized libraries")
    home = tmp_path_factory.mktemp("cargo")
    shutil.copy(SOURCE_DIR / "tools/rust/debian-crates.toml", home / "config.toml")
    settings = {"CARGO_HOME": home, "CARGO_TARGET_DIR": home / "target",
                "CARGO_PROFILE_DEV_DEBUG": "false", "PKG_CONFIG_PATH": libdir / "pkgconfig"}

    def call(folder, *arguments, program=usual, env=None, **options):
        return run(program, *arguments, cwd=folder, env={**settings, **(env or {})}, timeout=800,
                   **options)

    call.programs = home / "target/debug"
    return call


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    shutil.copytree(SOURCE_DIR / "tools/rust", folder / "tools/rust",
                    ignore=shutil.ignore_patterns("target", "Cargo.lock"))
    git = [need("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost",
           "-c", "commit.gpgsign=false"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-verify", "--message", "Release")
    return folder


@pytest.fixture
def client(repository, tmp_path):
    """client(programs, *more_dependencies): a package that takes the crate from its git URL."""
    def make(programs, *more):
        (tmp_path / "src/bin").mkdir(parents=True)
        (tmp_path / "Cargo.toml").write_text("\n".join([
            '[package]\nname = "client"\nversion = "0.0.0"\nedition = "2021"\n[dependencies]',
            'telem = { git = "URL" }', *more]).replace("URL", repository.as_uri()))
        for name, source in programs.items():
            (tmp_path / f"src/bin/{name}.rs").write_text(source)
        return tmp_path

    return make
