"""Where the time went: the tree of spans, stretches and the timeline, in headless Chromium."""

import json
import re

import pytest
from serving import next_moment
from sites.scripts import Script
from support import wait_until

MS = 1_000_000


def step(record, matmul_ns=2 * MS):
    record("begin", "step")("begin", "forward")("kernel", "matmul", matmul_ns, times=4)
    record("counter", "download_bytes", 4096, unit="bytes")("end")
    return record("begin", "backward")("kernel", "reduce", 3 * MS, times=2)("end")("end")


def test_the_tree_is_that_of_report_and_a_span_opens_into_what_is_inside(
        page, serve, produce, telem):
    record = produce()
    for _ in range(3):
        step(record)
    server = serve()
    page.open(server)
    reported = json.loads(telem("report", record.pid, "--json").stdout)["spans"]
    assert [(row["Span"], row["Count"], row["Launches"]) for row in page.table("tree")] == [
        (span["name"], str(span["count"]), str(span["launches"])) for span in reported]
    lines = telem("report", record.pid).stdout
    for row in page.table("tree"):
        total, own = (row[title].replace("µ", "u") for title in ["Total", "Self"])
        assert re.search(rf"^ *{row['Span']} +3 +{total} +{own} ", lines, re.M)

    page.click_row("tree", "step")
    page.wait_for_column("inner-kernels", "Total", ["24 ms", "18 ms"])
    assert sorted(page.column("inner-spans", "Span")) == ["backward", "forward"]
    page.click_row("inner-spans", "forward")
    page.wait_for_column("inner-kernels", "Kernel", ["matmul"])
    assert page.text("#whole-name") == "step > forward"
    assert page.column("inner-counters", "Total") == ["12 KiB"]
    assert page.text("#distribution-name") == "forward"
    record("begin", "step")
    page.wait_for_column("tree", "Open", ["1", "", ""])


def test_the_trees_mean_leaves_out_a_span_that_is_still_open(page, serve, produce):
    record = produce()("begin", "step")("end")
    page.open(serve())
    page.wait_for_column("tree", "Count", ["1"])
    mean = page.column("tree", "Total")
    record("begin", "step")("sleep", value=50 * MS)
    page.wait_for_column("tree", "Open", ["1"])
    assert page.column("tree", "Mean") == mean != page.column("tree", "Total")
    page.click_row("tree", "step")
    page.wait_for_text("#detail-note", "Nothing was recorded inside it.")


def test_tasks_at_once_are_no_share_and_leave_their_parents_own_time_open(page, serve, tmp_path):
    Script(tmp_path, """
        import asyncio

        async def fetch(name):
            with telem.span(name):
                await asyncio.sleep(0.3)

        async def main():
            with telem.span("request"):
                await asyncio.gather(*(fetch("db") for _ in range(20)))
            with telem.span("job"):
                await fetch("queue")
                await asyncio.sleep(0.01)
            with telem.span("torch.step"):
                pass

        asyncio.run(main())
        """).run()
    page.open(serve(tmp_path / "out.telem"), "copy")
    tree = {row["Span"]: row for row in page.table("tree")}
    assert re.fullmatch(r"[\d.]+ at once", tree["db"]["Of parent"])
    assert tree["queue"]["Of parent"].endswith(" %")
    assert tree["job"]["Self"].startswith(">= ") and tree["db"]["Self"] == tree["db"]["Total"]
    assert tree["request"]["Self"] == tree["torch.step"]["Self"] == "–"
    page.wait_for_text("#timeline-range", "events")
    assert page.find("canvas").rect["height"] > 21 * 21, "each task has a row"
    assert "Drag over a chart" not in page.find("footer").text


def test_a_process_has_its_spans_and_their_line_side_by_side(page, serve, telem, tmp_path):
    script = Script(tmp_path, """
        import os
        with telem.span("forward"):  # <begin>
            os._exit(0)
        """).run()
    page.open(serve(tmp_path / "out.telem"), "copy")
    (row,) = page.table("ranks")
    assert (row["Inside"], row["Line"]) == ("forward", script.site("begin"))


def test_a_span_and_a_counter_open_into_their_lines(page, serve, tmp_path):
    script = Script(tmp_path, """
        with telem.span("forward"):
            download(80)  # <inside>
        download(7)  # <outside>
        """).run()
    page.open(serve(tmp_path / "out.telem"), "copy")
    page.click_row("tree", "forward")
    wait_until(lambda: page.table("inner-lines"))
    assert [(row["Line"], row["Total"]) for row in page.table("inner-lines")
            if row["Metric"].startswith("download")] == [(script.site("inside"), "80 B")]
    page.click_row("counters", "download_bytes")
    page.wait_for_column("sites", "Name", [f"at {script.site('inside')}, in forward",
                                           f"at {script.site('outside')}"])


def test_a_stretch_leads_with_the_kernel_that_slowed_and_the_charts_zoom(page, serve, produce):
    record = produce()
    server = serve()

    def work(matmul_ns, periods):
        for _ in range(periods):
            for index in range(30):
                record("kernel", f"steady{index}", (10 + index) * MS, times=5)
            record("kernel", "matmul", matmul_ns, times=5)
            moment = next_moment(server)
        return moment

    next_moment(server)
    start = work(2 * MS, 5)
    end = work(8 * MS, 1)
    page.open(server)
    whole = page.texts("#rate-chart svg text")
    assert not page.find("#changes").is_displayed()
    page.open(server, query=f"?from={start}&to={end}")
    assert page.texts("#changes tbody tr:first-child td")[:5] == [
        "matmul", "mean", "2 ms", "8 ms", "4.0× slower"]
    assert all(row["Figure"] == "rate" for row in page.table("changes")[1:])
    assert page.top("#changes") < page.top("#tiles")
    assert page.texts("#rate-chart svg text") != whole
    band, chart = page.box("#rate-chart .band"), page.box("#rate-chart svg")
    assert band["width"] > chart["width"] / 8

    page.wait_for_text("#timeline-range", "events")
    assert page.find("#follow").get_attribute("aria-pressed") == "false"
    assert page.text("#timeline-range").startswith(re.search(r"\((.*)\)", page.text("#stretch"))[1])


def test_what_has_no_history_is_not_taken_for_a_stretchs(page, serve, produce):
    produce()("begin", "step")("end")
    server = serve()
    start, end = next_moment(server), next_moment(server)
    page.open(server)
    assert page.find("#of-lives").is_displayed()
    page.open(server, query=f"?from={start}&to={end}")
    page.click_row("tree", "step")
    page.wait_for_text("#detail-note", "not of the stretch · Nothing was recorded inside it.")
    assert "not of the stretch" in page.text("#tree .hint")
    assert "not in the stretch" in page.text("#ranks .hint")
    assert not page.find("#of-lives").is_displayed()


def test_a_steps_parts_are_those_of_the_stretch(page, serve, produce):
    record = produce()
    server = serve()

    def step(**parts_ms):
        record("timer", "torch.step", sum(parts_ms.values()) * MS)
        for part in "data", "forward", "backward", "communication", "optimizer", "other":
            record("counter", "torch.step_ns", parts_ms.get(part, 0) * MS, labels={"part": part})
        return next_moment(server)

    start, end = step(data=10, forward=90), step(data=300, forward=100)
    page.open(server)
    assert page.text("#step-parts dt") == "A step's time, since the start"
    page.wait_for_text("#step-legend", "data 62")
    page.open(server, query=f"?from={start}&to={end}")
    assert page.text("#step-parts dt") == "A step's time, in the stretch"
    assert [re.match(r"\w+ \d+", text)[0] for text in page.texts("#step-legend span")[:2]] == [
        "data 75", "forward 25"]


def test_a_stretch_in_which_nothing_ran_changes_no_charts_subject(page, serve, produce):
    record = produce()("kernel", "matmul", 9 * MS, times=9)("kernel", "copy", MS)
    record("gauge", "depth", 1)
    server = serve()
    start = next_moment(server)
    record("counter", "beats", 1)("timer", "heartbeat", 5)
    end = next_moment(server)
    page.open(server, query=f"?from={start}&to={end}")
    assert page.table("kernels") == []
    assert page.texts("#rate-chart .legend span") == ["matmul", "copy"]
    assert page.text("#percentile-name") == "matmul"

    page.open(server)
    page.click_row("kernels", "copy")
    page.wait_for_text("#whole-name", "copy")
    page.browser.get(f"{page.browser.current_url}&from={start}&to={end}")
    page.wait_for_text("#stretch", "Figures of")
    assert page.texts("#rate-chart .legend span") == ["copy"]
    assert page.text("#percentile-name") == "copy"


def test_the_timeline_goes_to_a_spans_slowest_instance(page, serve, produce):
    record = produce()
    record("begin", "load", labels={"split": "train"})("sleep", value=1500 * MS)("end")
    for _ in range(5):
        record("begin", "load", labels={"split": "train"})("end")
    record("spans", times=6000)
    page.open(serve())
    page.click_row("tree", "load")
    page.wait_for_text("#whole-name", "load")
    page.click("#slowest")
    name, _, duration, _, _, *labels = wait_until(lambda: page.tooltip("timeline"))
    assert (name, labels) == ("load", ["split", "train"])
    assert float(duration.removesuffix(" s")) >= 1.5


def test_what_the_timeline_leaves_out_is_never_blank(page, serve, produce):
    """A step has more launches than their ring holds, and more spans than are drawn singly."""
    record = produce()("begin", "step")
    for name in "forward", "backward", "optimizer":
        record("begin", name)("waited", "small", 20_000, times=1500)("spans", times=2000)("end")
    record("end")
    server = serve()
    answer = server.json("/api/timeline?whole=1")
    spans, launches = sorted(answer["page"]["tracks"], key=lambda track: track["launches"])
    named = {event["name"]: event for event in answer["events"]}
    assert {"step", "forward", "backward", "optimizer"} <= named.keys()
    drawn = sum(event["type"] == "span" for event in answer["events"])
    assert drawn + sum(count for _, _, count in spans["runs"]) == 6004 and "cut_ns" not in spans
    assert named["forward"]["start_ns"] < launches["cut_ns"] < named["optimizer"]["start_ns"]

    page.open(server)
    page.timeline_answer(lambda: page.click("#whole"))
    page.wait_for_text("#timeline-range", "the rings reach back to")
    first, last = answer["page"]["extent"]
    forward = named["forward"]
    # The kernels' row is the last. Under `forward` it has nothing left but hatching.
    assert page.is_painted(row=-1, share=(forward["start_ns"] - first + 200_000) / (last - first))


def test_zooming_in_brings_the_short_events_though_the_rings_have_moved_on(page, serve, produce):
    record = produce()("spans", times=9000)
    page.open(serve())
    page.wait_for_text("#timeline-range", "9,000 events")
    page.timeline_answer(lambda: page.click("#whole"))
    record("spans", times=24000)
    answer = page.timeline_answer(lambda: page.find("#timeline").send_keys("++++"))
    (track,) = answer["page"]["tracks"]
    assert answer["page"]["count"] == 9000 and "cut_ns" not in track
    assert len(answer["events"]) + sum(count for _, _, count in track["runs"]) < 9000


def test_the_pointer_finds_a_narrow_launch_and_not_its_neighbour(page, serve, produce):
    produce()("row", value=MS)
    page.open(serve())
    page.wait_for_text("#timeline-range", "3 events")
    canvas = page.box("canvas")
    names = page.script("""
        const [left, right, clientY] = arguments;
        return Array.from({length: right - left}, (_, x) => {
          document.querySelector('canvas').dispatchEvent(
            new PointerEvent('pointermove', {clientX: left + x, clientY}));
          return document.querySelector('#timeline .tooltip strong')?.textContent;
        });""", int(canvas["left"]) + 170, int(canvas["right"]), canvas["top"] + 30)
    assert names.index("narrow") == pytest.approx(len(names) * 50 / 101, abs=1.5)
    assert names.index("after") == pytest.approx(len(names) * 51 / 101, abs=1.5)


def test_both_downloads_are_as_telem_trace_writes_them(page, serve, produce, telem, tmp_path):
    record = produce(TELEM_JOB="ours")("begin", "step", labels={"phase": "warm"})
    record("kernel", "sized", 700, help="bytes")("tuned", "both", 700)("end")
    produce(TELEM_JOB="theirs")("kernel", "foreign", 700)
    page.open(serve(), query="?target=job:ours")
    page.wait_for_text("#timeline-range", "3 events")
    written = [event for event in json.loads(telem("trace", record.pid).stdout)["traceEvents"]
               if event["ph"] == "X"]
    assert len(written) == 3 and "warm" in str(written)
    assert page.download("#trace", tmp_path / "shown") == written
    assert page.download("#rings", tmp_path / "rings") == written
