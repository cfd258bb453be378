"""/metrics and `snapshot --prometheus`: figures, names, and processes that come and go."""

import os
import re
import time
from collections import defaultdict

import pytest
from serving import HOSTILE, UNKNOWN, Scrape, code_blocks
from support import SOURCE_DIR, TELEM, need, run, wait_until

BOUNDS_NS = [2**power - 1 for power in range(10, 37)]


def lint(scrape):
    run(need("promtool"), "check", "metrics", input=scrape.text)


def record_one_of_each(record):
    record("counter", "upload_bytes", 4096, unit="bytes", help="Sent to the device.",
           labels={"device": "gpu0"})
    record("gauge", "queue_depth", 2.5)("timer", "step", 1500, times=3)
    record("kernel", "matmul", 700, times=2, unit="f32")("kernel", "matmul", UNKNOWN, unit="f32")
    return record


def test_figures_follow_the_conventions_and_pass_promtool(serve, produce):
    started = time.time()
    record = record_one_of_each(produce(TELEM_JOB="nightly"))
    record("counter", "huge", 2**64 - 1)("counter", "busy_ns", 1_500_000_001, unit="ns")
    record("gauge", "lag", 250, unit="ms")("gauge", "tenth", 0.1)("gauge", "owed", -3)
    record("gauge", "broken", "nan")("counter", "")
    server = serve()
    scrape = server.scrape()

    assert "version=0.0.4" in server.request("/metrics").headers["Content-Type"]
    (upload,) = scrape.select("telem_upload_bytes_total")
    assert upload.value == "4096" and upload.labels.pop("segment")
    assert upload.labels == {"process": "trainer", "pid": str(record.pid),
                             "process_job": "nightly", "device": "gpu0"}
    assert "# HELP telem_upload_bytes_total Sent to the device.\n" in scrape.text
    expected = {
        "huge_total": str(2**64 - 1), "busy_seconds_total": "1.500000001", "lag_seconds": "0.25",
        "queue_depth": "2.5", "tenth": "0.1", "owed": "-3", "broken": "NaN",
        "step_duration_seconds_count": "3", "step_duration_seconds_sum": "0.0000045",
        "kernel_launches_total": "3", "kernel_duration_seconds_count": "2",
        "kernel_duration_seconds_sum": "0.0000014", "process_running": "1",
        "process_errors_total": "1", "process_dropped_samples_total": "0",
    }
    assert {name: scrape.value(f"telem_{name}") for name in expected} == expected
    assert scrape.value("telem_kernel_launches_total", kernel="matmul", precision="f32") == "3"
    assert started - 1 <= float(scrape.value("telem_process_start_time_seconds")) <= time.time() + 1
    lint(scrape)


def test_an_empty_directory_gives_a_valid_scrape(serve, telem):
    scrape = serve().scrape()
    assert scrape.value("telem_exporter_series") == "0"
    assert telem("snapshot", "--prometheus").stdout == scrape.text
    lint(scrape)


def test_buckets_are_exact_on_both_sides_of_every_bound(serve, produce):
    durations = [0, *BOUNDS_NS, *(bound + 1 for bound in BOUNDS_NS), 2**50]
    record = produce()
    for duration in durations:
        record("timer", "step", duration)
    buckets = serve().scrape().select("telem_step_duration_seconds_bucket")
    expected = [(f"{bound // 10**9}.{bound % 10**9:09}", sum(ns <= bound for ns in durations))
                for bound in BOUNDS_NS] + [("+Inf", len(durations))]
    assert [(bucket.labels["le"], int(bucket.value)) for bucket in buckets] == expected


def test_snapshot_prints_the_same_and_a_reset_moves_neither(serve, produce, telem):
    first = record_one_of_each(produce())
    record_one_of_each(produce("loader"))
    server = serve()

    def but_ages(text):
        return re.sub(r"^(telem_process_\w+_age_seconds{.*}) .*", r"\1", text, flags=re.M)

    before = but_ages(server.text("/metrics"))
    telem("reset", first.pid)
    assert but_ages(server.text("/metrics")) == before
    assert but_ages(telem("snapshot", "--prometheus").stdout) == before


def test_the_documented_textfile_command_works(produce, tmp_path):
    record_one_of_each(produce())
    (command,) = [block for block in code_blocks("prometheus.md", "sh") if "--prometheus" in block]
    path = f"{TELEM.parent}:{os.environ['PATH']}"
    run("sh", "-ec", command, cwd=tmp_path, env={"PATH": path})
    assert Scrape((tmp_path / "telem.prom").read_text()).value("telem_queue_depth") == "2.5"


def test_the_documented_names_are_those_of_the_scrape(serve, produce):
    manual = (SOURCE_DIR / "docs/prometheus.md").read_text()
    rows = re.findall(r"^\| (counter|gauge|timer) `(.*?)`(?:, unit `(\w+)`)? \| `(.*?)` \|", manual,
                      re.M)
    record = produce(RANK=0, WORLD_SIZE=1)("kernel", "matmul", 1)("counter", "")
    for verb, name, unit, _ in rows:
        record(verb, name, 1, unit=unit)
    scrape = serve().scrape()
    own = {prefix + ending
           for prefix, endings in re.findall(r"^\| `(telem_\w+_)` \|(.*)", manual, re.M)
           for ending in re.findall(r"`(\w+)`", endings)}
    own -= {"telem_op_calls_total", "telem_op_seconds_total", "telem_process_folded"}
    assert len(rows) >= 6
    assert set(scrape.types) == {*own, *(family for *_, family in rows)}
    lint(scrape)


def test_names_that_collide_stay_distinct_series(serve, produce):
    record = produce()
    names = ["a_z", "a.z", "a-z", "aZ", "a_z_total", "a z", "a\\xffz", b"a\xffz"]
    label_sets = [{}, {"k": ""}, {"k.1": "v"}, {"k-1": "v"}, {"k_1": "v"},
                  {"k.1": "v", "k-1": "w", "k_1": "x", "k_1_": "y"}, {"k": b"\xff"},
                  {"k": "\\xff"}, {"job": "j"}, {"exported_job": "j"}, {"__name__": "n"},
                  {"instance": "i", "le": "1", "quantile": "1", "pid": "1", "process": "p",
                   "segment": "s", "process_job": "j", "metric": "m", "variant": "v", "0": "z"}]
    cases = [(name, labels) for name in names for labels in label_sets]
    for number, (name, labels) in enumerate(cases):
        record("counter", name, 1000 + number, labels=labels)
    gauges = ["a_z_total ", "a.z.total", "t_duration_seconds", "t_duration_seconds_count", "count",
              "t_duration_seconds_sum", "t_duration_seconds_bucket", "count_value",
              "process_running", "user_process_running", "exporter_series", "9", " "]
    for number, name in enumerate(gauges, len(cases)):
        record("gauge", name, 1000 + number)
    for name in ["t", "t_ns", "t_seconds", "t_duration", "kernel"]:
        record("timer", name, 5, labels={"le": "x"})
    record("counter", "kernel_launches")("kernel", b"k\xff", 1)("kernel", "k\\xff", 1)

    scrape = serve().scrape()
    values = [int(value) for _, _, value in scrape.samples if re.fullmatch(r"1\d\d\d", value)]
    assert sorted(values) == list(range(1000, 1000 + len(cases) + len(gauges)))
    assert len(scrape.select("telem_t_duration_seconds_count")) == 4
    assert len(scrape.select("telem_kernel_launches_total")) == 2
    assert not any({"job", "instance"} & labels.keys() for _, labels, _ in scrape.samples)
    lint(scrape)


def test_a_series_keeps_its_labels_when_a_rival_appears(serve, produce):
    record = produce()("counter", "a.b", 1, labels={"k.1": "v"})
    server = serve()
    (before,) = server.scrape().select("telem_a_b_total")
    record("counter", "a-b", 2, labels={"k.1": "v"})("counter", "a.b", 3, labels={"k-1": "v"})
    assert before in server.scrape().select("telem_a_b_total")


def test_hostile_names_stay_text(serve, produce):
    record = produce(os.fsdecode(HOSTILE))
    record("counter", HOSTILE, 5, help=HOSTILE, labels={HOSTILE: HOSTILE, "wide": "行列 ✓"})
    record("kernel", HOSTILE, 5, unit=HOSTILE)
    scrape = serve().scrape()
    shown = '=<b>"x"\\\n\\x1b[31m\\xff</b><img src=x>'
    assert scrape.value("telem_kernel_launches_total", kernel=shown, precision=shown) == "1"
    assert [sample.value for sample in scrape.samples
            if sample.labels.get("metric") == shown and sample.labels["wide"] == "行列 ✓"] == ["5"]
    assert "\x1b" not in scrape.text
    # promtool parses it all; its one remark is that it takes the b of <b> for bytes.
    result = run(need("promtool"), "check", "metrics", input=scrape.text, status=3)
    assert re.fullmatch(r"telem_\w+ metric names should not contain abbreviated units\n",
                        result.stderr)


def test_scrapes_stay_consistent_during_thread_churn_and_resets(serve, produce, telem):
    record = produce()("churn")
    server = serve()
    wait_until(lambda: server.scrape().select("telem_kernel_launches_total"))
    earlier = {}
    changes = 0
    while changes < 150:
        if changes % 15 == 0:
            telem("snapshot", record.pid, "--reset")
        scrape = server.scrape()
        series = {key: float(value) for key, value in scrape.series.items()
                  if key[0].endswith(("_total", "_bucket", "_sum", "_count"))}
        assert all(series[key] >= value for key, value in earlier.items())
        changes += series != earlier
        earlier = series
        for family in ["telem_even_duration_seconds", "telem_kernel_duration_seconds"]:
            counts = [int(bucket.value) for bucket in scrape.select(f"{family}_bucket")]
            assert counts == sorted(counts)
            assert scrape.value(f"{family}_bucket", le="+Inf") == scrape.value(f"{family}_count")
        assert round(float(scrape.value("telem_even_duration_seconds_sum")) * 1e9) == (
            3000 * int(scrape.value("telem_even_duration_seconds_count")))


@pytest.mark.parametrize("target", [(), ("trainer",)])
@pytest.mark.parametrize("end", ["exit", "kill"])
def test_a_restart_is_a_new_series_and_the_old_keeps_its_last_value(serve, produce, target, end):
    server = serve(*target)
    first = produce()("counter", "steps", 10)
    assert server.scrape().value("telem_steps_total") == "10"
    getattr(first("counter", "steps", 5), end)()
    second = produce()("counter", "steps", 2)
    for _ in range(4):
        scrape = server.scrape()
        assert [scrape.value(name, pid=str(record.pid)) for record in (first, second)
                for name in ("telem_steps_total", "telem_process_running")] == ["15", "0", "2", "1"]


def test_series_of_ended_processes_go_after_the_stated_time(serve, produce):
    exits, dies, stays = (produce(name) for name in ["exits", "dies", "stays"])
    server = serve("--linger", "50ms")
    assert len(server.scrape().select("telem_process_running")) == 3
    exits.exit()
    dies.kill()
    wait_until(lambda: len(server.scrape().select("telem_process_running")) == 1)
    assert server.scrape().value("telem_process_running", pid=str(stays.pid)) == "1"


def test_a_target_leaves_out_other_processes(serve, produce):
    produce("loader")
    server = serve("trainer")
    assert "no process matches 'trainer' yet" in server.child.stderr.readline()
    produce("trainer")
    assert [sample.labels["process"]
            for sample in server.scrape().select("telem_process_running")] == ["trainer"]


def test_the_cap_drops_whole_metrics_of_the_newest_and_says_how_many(serve, produce):
    produce("old")("counters", "c", 1, times=5)("timer", "step", 1)
    produce("new")("counters", "c", 1, times=3)("timer", "step", 1)("kernel", "matmul", 1)
    scrape = serve("--max-series", 40).scrape()
    series = defaultdict(int)
    for name, labels, _ in scrape.samples:
        if not name.startswith(("telem_process_", "telem_exporter_")):
            series[labels["process"]] += 1
    assert series == {"old": 35, "new": 3}
    assert scrape.value("telem_exporter_series") == "38"
    assert scrape.value("telem_exporter_dropped_series") == "61"
    lint(scrape)


def test_unreadable_files_are_counted_and_the_rest_is_served(serve, produce, telem_dir):
    produce()("counter", "steps", 3)
    (segment,) = telem_dir.iterdir()
    server = serve()
    segment.with_stem("empty").touch()
    segment.with_stem("foreign").write_bytes(b"not a segment" * 1000)
    scrape = server.scrape()
    assert scrape.value("telem_exporter_skipped_files") == "2"
    assert scrape.value("telem_steps_total") == "3"
    assert len(server.json("/api/processes")["remarks"]) == 2
