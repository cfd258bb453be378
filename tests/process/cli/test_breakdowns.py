"""Rows by span and by shape, ops, kernels' labels and devices, in every output of ours."""

import csv
import io
import json
import re

import pytest
from cli_scenario import PRODUCER, advance, rows, start
from support import need, run

# Far more launches and ops than the rings hold, and the telling ones first.
TRAINING = """
    begin step
        begin forward
            matmul provider a 4096 5000 3
            labelled download_bytes device gpu0 4096
            op relu 10 30000
        end
        begin decode
            matmul provider a 1 20 50000
            matmul provider b 1 30 2
            timer sync 7
        end
    end
    labelled download_bytes device gpu0 100
""".split()


def report(telem, *options):
    document = json.loads(telem("report", "--json", *options).stdout)
    return document, {tuple(span["path"]): span for span in document["spans"]}


def test_tables_show_rows_on_request_the_largest_first(telem, spawn):
    start(spawn, *TRAINING)
    plain = telem("snapshot").stdout
    text = telem("snapshot", "--by", "span", "--by", "shape").stdout
    kernels = text.partition("KERNEL")[2].partition("\n\n")[0]

    assert "in step > " not in plain and rows(plain, "relu")[0][1] == "30,000"
    assert [re.split(" {2,}", line.strip())[:2] for line in kernels.splitlines()[1:]] == [
        ['matmul{provider="a"} [f16]', "50,003"], ["n=1", "50,000"], ["n=4096", "3"],
        ["in step > decode", "50,000"], ["in step > forward", "3"],
        ['matmul{provider="b"} [f16]', "2"], ["n=1", "2"], ["in step > decode", "2"]]
    assert rows(text, "in step > forward")[0][1] == "4 KiB"
    assert "n=4096" not in telem("snapshot", "--by", "span").stdout.partition("LAST")[0]


def test_csv_rows_add_up_even_past_the_limit(telem, spawn):
    start(spawn, "launch", "gemm", 5, 1000, TELEM_MAX_ROWS=64)
    table = list(csv.DictReader(io.StringIO(telem("snapshot", "--csv", "--by", "shape").stdout)))
    parts = [row for row in table if row["kind"] == "kernel_by_shape"]

    assert sum(int(row["count"]) for row in parts) == 1000
    assert (parts[0]["row"], parts[-1]["row"]) == ("m=0", "(other shapes)")
    assert f"and {len(parts) - 20} more" in telem("snapshot", "--by", "shape").stdout
    assert "(other shapes)" in telem("report").stdout


def test_the_report_covers_what_the_rings_have_lost(telem, spawn):
    start(spawn, *TRAINING)
    document, spans = report(telem)
    step, forward, decode = spans["step",], spans["step", "forward"], spans["step", "decode"]

    assert document["lost"]["launches"] and document["lost"]["records"]
    assert not any(document["partial"][key] for key in ("spans", "kernels", "ops"))
    assert [(span["launches"], span["launch_ns"], span["ops"], span["download_bytes"])
            for span in (step, forward, decode)] == [
        (50005, 1015060, 30000, 4096), (3, 15000, 30000, 4096), (50002, 1000060, 0, 0)]
    assert step["self_ns"] == step["total_ns"] - forward["total_ns"] - decode["total_ns"]
    assert decode["self_ns"] == decode["total_ns"] - 7
    assert document["outside_spans"]["download_bytes"] == 100
    assert [(kernel["labels"]["provider"], kernel["shape"][0]["value"], kernel["count"])
            for kernel in document["kernels"]] == [("a", 1, 50000), ("a", 4096, 3), ("b", 1, 2)]
    assert [(op["shape"], op["count"]) for op in document["ops"]] == [([8, 32], 30000)]
    assert "artial" not in telem("report").stdout


def test_without_rows_the_report_says_that_it_has_only_the_rings(telem, spawn):
    start(spawn, *TRAINING, TELEM_MAX_ROWS=0)
    document, spans = report(telem)

    assert all(document["partial"][key] for key in ("spans", "kernels", "ops"))
    assert spans["step",]["source"] == "rings" and 0 < spans["step",]["launches"] < 50005
    assert "from the rings: the spans of processes that have no rows" in telem("report").stdout


def test_what_is_past_the_limit_has_a_place_of_its_own(telem, spawn):
    steps = [word for i in range(8) for word in ("begin", f"s{i}", "launch", "k", 1, 9000, "end")]
    start(spawn, *steps, TELEM_MAX_ROWS=8)
    document, spans = report(telem)

    assert document["partial"]["spans"] and spans["(unknown span)",]["launches"]
    assert sum(span["launches"] for path, span in spans.items() if len(path) == 1) == 72000
    assert "TELEM_MAX_ROWS" in telem("report").stdout


def test_a_report_covers_a_window_on_request(telem, spawn):
    producer = start(spawn, *TRAINING, "wait", "begin", "step", "launch", "k", 1, 5, "end")
    telem("reset", "trainer", "--window", "w")
    advance(producer)

    assert {path: span["launches"] for path, span in report(telem, "--window", "w")[1].items()
            } == {("step",): 5}
    assert report(telem)[1]["step",]["launches"] == 50010


def test_a_scrape_has_rows_on_request_and_keys_that_collide_stay_apart(telem, spawn):
    start(spawn, *TRAINING, "matmul", "kernel", "x", 1, 1, 1, "labelled", "c", "span", "x", 1,
          "begin", "step > forward", "labelled", "download_bytes", "device", "gpu0", 1, "end")
    plain = telem("snapshot", "--prometheus").stdout
    scrape = telem("snapshot", "--prometheus", "--by", "span", "--by", "shape").stdout
    series = [line.rpartition(" ")[0] for line in scrape.splitlines() if line[0] != "#"]

    assert "telem_by_" not in plain and re.search(r'op_calls_total.*op="relu"} 30000', plain)
    for line in [r'by_shape_seconds_total.*kernel="matmul".*provider="a",shape="n=1"} 0.001',
                 r'by_span_calls_total.*provider="b",span="step > decode"} 2',
                 r'by_span_value_total.*device="gpu0",span="step > forward"} 4096',
                 r'by_span_value_total.*device="gpu0",span="\(none\)"} 100',
                 r'by_span_value_total.*exported_span="x".*', r'kernel_l.*exported_kernel="x".*']:
        assert re.search(f"^telem_{line}$", scrape, re.M), line
    assert len(set(series)) == len(series)
    run(need("promtool"), "check", "metrics", input=scrape)


def test_a_launch_in_a_trace_has_its_kernels_labels(telem, spawn):
    start(spawn, "matmul", "provider", "b", 1, 30, 1)
    lines = map(json.loads, telem("trace", "--format", "jsonl").stdout.splitlines())
    events = json.loads(telem("trace").stdout)["traceEvents"]

    assert [line["labels"] for line in lines if line["type"] == "launch"] == [
        event["args"]["labels"] for event in events if event["cat"] == "launch"] == [
        {"provider": "b"}]


def test_copies_lie_on_their_stream_and_labels_nest_beside_it(telem, spawn):
    start(spawn, "event", "frame", -1, 1000, 9000, "event", "pass", -1, 1000, 4000,
          "event", "upload", 4096, 1000, 2000, "event", "memset", 64, 6000, 1000)
    events = json.loads(telem("trace").stdout)["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events
              if event["name"] == "thread_name"}
    lines = map(json.loads, telem("trace", "--format", "jsonl").stdout.splitlines())

    assert {event["name"]: (tracks[event["tid"]], event["dur"], event["args"].get("bytes"))
            for event in events if event["ph"] == "X"} == {
        "frame": ("device 0 stream 7: labels", 9, None), "upload": ("device 0 stream 7", 2, 4096),
        "pass": ("device 0 stream 7: labels", 4, None), "memset": ("device 0 stream 7", 1, 64)}
    assert [(line["name"], line["stream"], line["bytes"]) for line in lines
            if line["type"] == "stream_event"] == [
        ("frame", 7, None), ("pass", 7, None), ("upload", 7, 4096), ("memset", 7, 64)]
    assert report(telem)[0]["busy"][0]["busy_ns"] == 3000


def test_each_process_has_its_devices_busy_share(telem):
    for rank, busy in enumerate([20000, 60000]):
        run(PRODUCER, "labelled", "device_busy_ns", "device", "cuda:0", busy,
            "labelled", "launches_in_flight", "device", "cuda:0", 3 + rank,
            env={"TELEM_JOB": "j", "TELEM_RANK": rank})
    lives = [json.loads(telem("snapshot", "job:j", "--rank", rank, "--json").stdout)["window"][
        "duration_ns"] for rank in (0, 1)]
    shares = [20000 / lives[0], 60000 / lives[1]]

    assert [(device["share"], device["in_flight"])
            for device in report(telem, "job:j")[0]["devices"]] == [
        (pytest.approx(shares[0]), 3), (pytest.approx(shares[1]), 4)]
    for command in "snapshot", "report":
        assert re.search(rf"^rank 1, .* cuda:0 +60 us .* {100 * shares[1]:.1f} % +4$",
                         telem(command, "job:j").stdout, re.M), command
