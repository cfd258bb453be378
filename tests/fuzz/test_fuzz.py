"""libFuzzer on every parser, under ASan and UBSan, from seeds that real programs make."""

import json
import os
import re
import struct

import pytest
from stress.variant import SMALL_RINGS, SOAK, Variant
from support import BUILD_DIR, TELEM, run

# CI tries a fixed number of inputs from a fixed seed; a soak stops after four minutes of CPU time.
RUNS = {"segment": 1500, "baseline": 3000, "json": 3000, "budget": 10000}
SOAK_SECONDS = int(os.environ.get("TEST_FUZZ_SECONDS", 240))
LIMITS = ["-rss_limit_mb=1024", "-malloc_limit_mb=256", "-timeout=60", "-print_funcs=0"]
SMALL_SEGMENT = {**SMALL_RINGS, "TELEM_MAX_SPAN_DEPTH": 4, "TELEM_KEEP": "always"}
PRODUCERS = {
    "seed": [BUILD_DIR / "tests/fuzz-seed"],
    "tensors": [BUILD_DIR / "docs/examples/tensors"],
    "matrices": [BUILD_DIR / "docs/examples/matrices", "--iterations", 2, "--threads", 1],
}
FOREIGN_RESULTS = {
    "google": {"context": {"host_name": "a"}, "benchmarks": [
        {"name": "a/1", "run_type": "iteration", "real_time": 1.5, "cpu_time": 1, "time_unit": "us",
         "rows": 4}, {"name": "b", "error_occurred": True}]},
    "pytest": {"machine_info": {"cpu": {}}, "benchmarks": [{"name": "a", "stats": {"data": [1]}}]},
    "hyperfine": {"results": [{"command": "a", "times": [1, 2], "exit_codes": [0, None],
                               "parameters": {"n": "1"}}]},
}
USED_OFFSET = 32
# The parsers in telem. What else they need comes, uninstrumented, from the build's own archive.
TELEM_SOURCES = [f"tools/telem/{name}.c" for name in (
    "model/rules/*", "gate/samples", "gate/sample_file", "gate/foreign", "base/text_file",
    "base/text", "base/unicode")]
TELEM_ARCHIVE = BUILD_DIR / "tools/telem/libtelem.a"


@pytest.fixture(scope="session")
def build():
    variant = Variant("fuzz", "clang", "-fsanitize=address,undefined,fuzzer-no-link",
                      "-fno-sanitize-recover=all")
    common = variant.compile("shm/*.c", "libtelemetry/plumbing/*.c", "libtelemetry/read/*/*.c",
                             "tests/fuzz/exercise.c",
                             *TELEM_SOURCES)

    def link(name, *flags):
        sources = [name, "words"] if name in ("segment", "baseline") else [name]
        own = variant.compile(*(f"tests/fuzz/{source}.c" for source in sources))
        return variant.link(name, *own, *common, TELEM_ARCHIVE, *flags, "-lyajl", "-lm")

    return link


def produce(directory, name):
    run(*PRODUCERS[name], env={**SMALL_SEGMENT, "TELEM_DIR": directory / name})
    [segment] = (directory / name).iterdir()
    return segment


def seed_segment(directory, corpus):
    for name in PRODUCERS:
        segment = produce(directory, name)
        with segment.open("rb") as file:
            [used] = struct.unpack("=Q", os.pread(file.fileno(), 8, USED_OFFSET))
            (corpus / name).write_bytes(file.read(used))
        run(TELEM, "save", segment, "-o", corpus / f"{name}-saved")
    (corpus / "two-saved").write_bytes(
        b"".join((corpus / f"{name}-saved").read_bytes() for name in ("seed", "tensors")))
    return {}


def seed_baseline(directory, corpus):
    baselines = {}
    for name in PRODUCERS:
        run(TELEM, "reset", produce(directory, name))
        [baselines[name]] = (directory / name).glob("*/default")
        (corpus / name).write_bytes(baselines[name].read_bytes())
    return {"TELEM_DIR": directory / "seed", "FUZZ_BASELINE": baselines["seed"]}


def seed_json(directory, corpus):
    for name in PRODUCERS:
        snapshot = run(TELEM, "snapshot", "--json", produce(directory, name))
        (corpus / name).write_text(snapshot.stdout)
    run(TELEM, "bench", "--runs", 2, "-o", corpus / "samples", "--", *PRODUCERS["tensors"])
    for name, results in FOREIGN_RESULTS.items():
        (corpus / name).write_text(json.dumps(results))
    return {}


def seed_budget(directory, corpus):
    for name in "tensors", "matrices":
        run(TELEM, "check", "--init", corpus / name, produce(directory, name))
    (corpus / "scoped").write_text('[mul/*]\nlaunches(k{n=4}) in "a b" / c except in d <= 4\n'
                                   '["one"] # name\nopen() < 1 min\n')
    text = (corpus / "matrices").read_text() + 'p99.9("a b") / mean(c{d="e"}) >= 1.5e3 # ratio\r\n'
    (corpus / "marked").write_text(text, encoding="utf-8-sig")
    return {}


SEEDERS = {"segment": seed_segment, "baseline": seed_baseline, "json": seed_json,
           "budget": seed_budget}


@pytest.mark.parametrize("target", SEEDERS)
def test_no_input_breaks_the_parser(target, build, telem_dir, capsys):
    fuzzer = build(target, "-fsanitize=fuzzer")
    corpus = telem_dir / "corpus"
    corpus.mkdir()
    env = SEEDERS[target](telem_dir, corpus)
    findings = BUILD_DIR / "proofs/findings"
    findings.mkdir(exist_ok=True)

    def fuzz(*length):
        result = run(fuzzer, *LIMITS, *length, f"-artifact_prefix={findings}/{target}-", corpus,
                     env=env, status=None, timeout=None)
        assert result.returncode == 0, result.stderr[-8000:]
        runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)[-1]
        return int(runs), int(edges)

    def cpu_seconds():
        return sum(os.times()[2:4])

    _, seeded_edges = fuzz("-runs=0")
    start = cpu_seconds()
    runs, edges = fuzz("-seed=1", f"-runs={RUNS[target]}")
    while SOAK and (left := SOAK_SECONDS - (cpu_seconds() - start)) > 0:
        more, edges = fuzz(f"-max_total_time={int(left) + 1}")
        runs += more
    assert edges > seeded_edges > 100
    with capsys.disabled():
        print(f"\n{target}: {runs} inputs, {edges} edges, {cpu_seconds() - start:.0f} CPU seconds")


def test_a_segment_damaged_while_it_is_read_gives_an_error(build, telem_dir):
    rounds = 10000 if SOAK else 200
    result = run(build("scribble"), produce(telem_dir, "seed"), rounds, timeout=None)
    assert int(result.stdout) > 0
