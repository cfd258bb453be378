"""Systems where the library does not run: the same API, and no code behind it."""

import os
import re
from pathlib import Path

import pytest

TARGETS = ["wasm32-unknown-unknown", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
WORK = """
#[no_mangle]
pub fn work(size: u64) {
    let _step = telem::span!("step");
    let _request = telem::detached_span!("request");
    let _turn = telem::mark(format_args!("turn {size}"));
    let _inside = _request.context().enter();
    drop(telem::async_span!("task", telem::Context::current().carry(async {})));
    telem::Counter::new("rows").add(size);
    telem::Gauge::new("depth").set(1.0);
    telem::Timer::new("wait").record(std::time::Duration::from_nanos(size));
    telem::Kernel::new("matmul", &["n"]).launch(&[size], None);
    telem::Accel::new(&[("provider", "web")]).upload_bytes.add(size);
    assert!(telem::init("app", &Default::default()).map_err(std::mem::forget).is_ok());
    assert!(telem::begin_session("case").map_err(std::mem::forget).is_ok());
    telem::name_thread("worker");
    telem::instant("here");
    telem::record("cache", &[("size", telem::Value::Uint(size))], telem::Effect::Observed);
    telem::Origin::here().record_stream_event("copy", Some(size), &Default::default());
    telem::Memory::default().alloc();
    telem::Tensor::default().record();
    telem::DeviceMemory::default().record();
    telem::DeviceInterval::default().record();
    let mut phases: telem::Phases = Default::default();
    let _ = phases.record("parse", phases.start());
    telem::Op { name: "add", ..Default::default() }.record();
}
"""


@pytest.fixture
def cross_cargo(cargo):
    prefix = os.environ.get("TEST_CROSS_RUST") or pytest.skip("there is no Rust for other systems")
    tools = Path(prefix, "bin")
    settings = {"RUSTC": tools / "rustc", "RUSTFLAGS": "--deny warnings",
                "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": "cc"}
    return lambda *arguments: cargo(*arguments, program=tools / "cargo", env=settings)


@pytest.mark.parametrize("target", TARGETS)
def test_the_tests_and_examples_compile(cross_cargo, repository, target):
    cross_cargo(repository / "tools/rust", "check", "--all-targets", "--target", target)


@pytest.mark.parametrize("target", TARGETS)
def test_recording_compiles_to_nothing(cross_cargo, client, tmp_path, target):
    folder = client({})
    (folder / "src/lib.rs").write_text(WORK)
    cross_cargo(folder, "rustc", "--release", "--target", target, "--", "--emit",
                f"llvm-ir={tmp_path}/work.ll", "-Ccodegen-units=1")
    body = re.search(r"^define .*@work\(.*\n((?s:.*?))^}", (tmp_path / "work.ll").read_text(), re.M)
    assert body[1].splitlines()[1:] == ["  ret void"]
