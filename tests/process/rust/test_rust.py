"""The crates: their own tests, their use from outside, and the manual's examples."""

import json
import re
from pathlib import Path

import pytest
from support import BUILD_DIR, SOURCE_DIR, TELEM, need, run

HERE = Path(__file__).parent
CRATES = Path("/usr/share/cargo/registry")
# What differs between two runs of one program.
PASSING = {"process", "pid", "tid", "thread", "time_ns", "session_ns", "duration_ns"}


def examples(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", (SOURCE_DIR / "docs" / page).read_text(),
                      re.M | re.S)


def need_crates(*names):
    for name in names:
        if not list(CRATES.glob(f"{name}-[0-9]*")):
            pytest.skip(f"librust-{name}-dev is not installed")


@pytest.fixture
def outcome(tmp_path):
    """A program's records without their times, and its metrics without their durations."""
    def observe(program):
        run(TELEM, "run", "-o", tmp_path / "end.json", "--save", tmp_path / "copy", "--", program)
        end = json.loads((tmp_path / "end.json").read_text())
        assert end["incomplete"] == [] and not end["errors"]
        lines = run(TELEM, "trace", tmp_path / "copy", "--format", "jsonl").stdout.splitlines()
        for name in "end.json", "copy":
            (tmp_path / name).unlink()
        return ([{key: value for key, value in record.items() if key not in PASSING}
                 for record in map(json.loads, lines) if "tid" in record],
                {(kind, metric["name"], *metric.get("labels", {}).values()):
                 metric.get("value", metric.get("count"))
                 for kind in ("counters", "gauges", "timers", "kernels", "ops")
                 for metric in end[kind]})

    return observe


@pytest.mark.parametrize("crate", [".", "tracing"])
def test_the_crates_tests_and_documented_examples_pass(cargo, repository, libdir, crate):
    if crate == "tracing":
        need_crates("tracing-subscriber", "tokio")
    # An old cargo does not find the library for documented examples.
    printed = cargo(repository / "tools/rust" / crate, "test",
                    env={"LD_LIBRARY_PATH": libdir}).stdout
    assert re.search(r"src/lib.rs - .* ok$", printed, re.M)


def test_the_manuals_program_runs_from_a_git_url_and_with_its_rpath(cargo, client):
    folder = client({"first": examples("rust.md", "rust")[0]})
    cargo(folder, "run", env={"TELEM_KEEP": "always"})
    figures = json.loads(run(TELEM, "snapshot", "first", "--json").stdout)
    assert [(figures[kind][0]["name"], figures[kind][0][key]) for kind, key in (
        ("counters", "value"), ("timers", "count"), ("kernels", "total_ns"))] == [
            ("rows", 6400), ("step", 100), ("matmul", 100 * 40_000)]

    (folder / "build.rs").write_text(*examples("rust.md", "rust,no_run"))
    cargo(folder, "build")
    run(cargo.programs / "first", env={"TELEM_KEEP": "always", "TELEM_NAME": "with_rpath"})
    assert "matmul" in run(TELEM, "snapshot", "with_rpath").stdout


def test_the_manuals_other_programs_run(cargo, client):
    programs = {f"example{i}": text for i, text in enumerate(examples("rust.md", "rust")[1:])}
    folder = client(programs)
    assert programs and "warning" not in cargo(folder, "build").stderr
    for name in programs:
        run(TELEM, "run", "--", cargo.programs / name)


def test_the_manuals_tracing_example_runs_from_a_git_url(cargo, client, outcome):
    need_crates("tracing-subscriber")
    body, = examples("rust.md", "rust,ignore")
    cargo(client({"traced": f"#![forbid(unsafe_code)]\nfn main() {{\n{body}}}"},
                 'telem-tracing = { git = "URL" }',
                 'tracing = { version = "0.1", default-features = false }',
                 'tracing-subscriber = { version = "0.3", default-features = false }'), "build")
    assert outcome(cargo.programs / "traced")[1] == {("timers", "step"): 1}


def test_every_field_of_every_record_arrives_and_none_when_switched_off(
        cargo, client, outcome, telem_dir):
    cargo(client({"fields": (HERE / "every_field.rs").read_text()}), "run", env={"TELEM_OFF": 1})
    assert not list(telem_dir.iterdir())
    records = {record["type"]: record for record in outcome(cargo.programs / "fields")[0]}
    tensor = {"shape": [2, 3], "dtype": "f16", "device": "gpu"}
    for kind, fields in {
        "op": {**tensor, "inputs": ["a", "b"], "output": "c", "input_dense_bytes": 5,
               "output_dense_bytes": 6},
        "tensor": {**tensor, "shape": [], "tensor_id": "c", "label": "sum", "requires_grad": True,
                   "category": "gradient", "dense_bytes": 7},
        "alloc": {**tensor, "storage_id": "s", "bytes": 8, "category": "optimizer",
                  "tensor_id": "c", "op_name": "add"},
        "device_interval": {"device": "gpu", "stream": "main", "clock": "ticks", "backend": "wgpu",
                            "device_start_ns": 9, "device_duration_ns": 4},
        "device_memory": {"device": "gpu", "used_bytes": 10, "free_bytes": 11,
                          "reserved_bytes": 12, "capacity_bytes": 13},
        "custom": {"uint": 2 ** 64 - 1, "int": -1, "float": 0.5, "bool": True, "text": "é",
                   "uints": [1, 2], "texts": ["x", "y"], "none": []},
        "stream_event": {"name": "upload", "device": 14, "stream": 15, "bytes": 16},
        "span": {"name": "layer", "kind": "module"},
        "mark": {"name": "here"},
    }.items():
        found = {**records[kind], **records[kind].get("fields", {})}
        assert {key: found.get(key) for key in fields} == fields


def test_each_pattern_records_the_same_from_c_and_from_rust(cargo, client, outcome, libdir):
    in_c, in_rust = (examples("gpu-runtimes.md", language) for language in ("c", "rust"))
    assert len(in_c) == len(in_rust) == 5
    folder = client({f"pattern{i}": f"#![forbid(unsafe_code)]\nfn main() {{\n{body}}}"
                     for i, body in enumerate(in_rust)})
    assert "warning" not in cargo(folder, "build").stderr
    includes = "".join(f"#include <telemetry/{name}.h>\n" for name in ("accel", "phase", "records"))
    for i, body in enumerate(in_c):
        run(need("cc"), "-Wall", "-Werror", "-I", SOURCE_DIR / "libtelemetry/include", "-xc", "-",
            "-L", libdir, f"-Wl,-rpath,{libdir}", "-ltelemetry", "-o", folder / "in_c",
            input=f"{includes}int main(void) {{\n{body}}}")
        records, metrics = outcome(folder / "in_c")
        assert records and metrics
        assert outcome(cargo.programs / f"pattern{i}") == (records, metrics)


@pytest.mark.parametrize("name", ["tensors", "provider", "compile_phases"])
def test_each_complete_program_records_the_same_in_both(cargo, repository, outcome, name):
    cargo(repository / "tools/rust", "build", "--example", name)
    records, metrics = outcome(BUILD_DIR / "docs/examples" / name)
    assert records and outcome(cargo.programs / "examples" / name) == (records, metrics)


def test_copies_of_several_hosts_are_one_job(cargo, client, tmp_path):
    cargo(client({"hosts": """
        fn main() -> Result<(), telem::reader::Error> {
            let target = std::env::args().nth(1).unwrap();
            let snapshot = telem::reader::Reader::attach(&target)?.totals()?;
            for process in snapshot.processes() {
                println!("{} {:?} {}", process.host.unwrap(), process.run, process.stale);
            }
            Ok(())
        }"""}), "build")
    for rank in 0, 1:
        run(TELEM, "run", "--save", f"{tmp_path}/copies/", "--", BUILD_DIR / "tests/cli-producer",
            "count", "items", 1, env={"RANK": rank, "WORLD_SIZE": 2, "TELEM_HOST": f"host{rank}"})

    for line in '"$0" copies/', 'cat copies/* | "$0" -':
        printed = run("sh", "-c", line, cargo.programs / "hosts", cwd=tmp_path,
                      env={"LD_LIBRARY_PATH": BUILD_DIR / "libtelemetry/read"}).stdout
        assert printed == "host0 Some(1) false\nhost1 Some(1) false\n"
