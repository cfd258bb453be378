"""The page in headless Chromium. Every test also checks that the console stays empty."""

import json
import os
import re

import pytest
from browsing import DOWN, ENTER, LEFT, TAB
from serving import HOSTILE, UNKNOWN
from support import wait_until


def test_figures_match_the_producers_and_move(page, serve, produce, telem):
    record = produce()("kernel", "matmul", 4200, times=99, unit="f32")
    record("kernel", "matmul", 1_000_000, times=2, unit="f32")("kernel", "untimed", UNKNOWN)
    record("counter", "huge", 2**64 - 3)("counter", "upload", 3 << 20, unit="bytes")
    record("gauge", "depth", -2.5)("timer", "step", 33_000, times=4)
    server = serve()
    page.open(server)

    matmul, untimed = page.table("kernels")
    titles = ["Precision", "Launches", "Mean", "p50", "p99", "Total"]
    assert [matmul[title] for title in titles] == [
        "f32", "101", "23.9 µs", "4.22 µs", "999 µs", "2.42 ms"]
    assert [untimed[title] for title in ["Launches", "Mean", "p50", "Total"]] == ["1", *"–––"]
    assert page.column("counters", "Total") == ["18,446,744,073,709,551,613", "3 MiB"]
    assert page.column("gauges", "Value") == ["-2.5"]
    assert page.column("timers", "Total") == ["132 µs"]
    page.find("#distribution").send_keys(LEFT, LEFT)
    assert page.tooltip("distribution")[1:] == ["samples", "99", "share", "98.0 %"]

    telem("reset", record.pid)
    record("counter", "huge", 1)("kernel", "matmul", 66_000, times=1000, unit="f32")
    page.wait_for_column("kernels", "Launches", ["1,101", "1"])
    assert page.column("counters", "Total")[0] == "18,446,744,073,709,551,614"
    # The tables are read when the page asks, and so can be up to a second ahead of the history.
    wait_until(lambda: any(map(any, server.json("/api/view")["durations"]["percentiles"])))
    page.open(server)
    page.find("#pause").click()
    page.wait_for_text("#state", "paused")
    # Some point of the history has the new launches alone, and a rate above 0.
    readings = {"rate-chart": [], "percentile-chart": []}
    for chart, seen in readings.items():
        for _ in range(len(server.json("/api/view")["moments"])):
            page.find(f"#{chart}").send_keys(LEFT)
            seen.append(page.tooltip(chart)[1:])
    assert ["p50", "67.6 µs", "p90", "67.6 µs", "p99", "67.6 µs"] in readings["percentile-chart"]
    assert any(rate not in ("0/s", "–") for _, rate, *_ in readings["rate-chart"])
    assert "µs" in page.text("#percentile-chart svg text")
    assert "/s" in page.text("#rate-chart svg text")
    assert re.search(r"\d\d:\d\d:\d\d", page.text("#rate-chart svg text"))


def test_a_process_that_stands_still_among_busy_ones_is_named(page, serve, produce):
    busy = produce("busy")
    stuck = produce("stuck")("begin", "allreduce")
    page.open(serve())
    wait_until(lambda: busy("counter", "steps", 1) and page.text("#running") == "1 active, 1 idle")
    assert page.text("#activity").startswith(f"stuck (pid {stuck.pid}): last activity")
    assert page.texts("#process option")[2] == f"stuck (pid {stuck.pid}) · idle"
    stuck("end")
    wait_until(lambda: page.text("#running") != "1 active, 1 idle")


def test_the_stacked_rates_leave_no_kernel_out(page, serve, produce):
    record = produce()
    for number in range(6):
        record("kernel", f"k{number}", 1000 * (6 - number))
    page.open(serve())
    page.wait_for_column("kernels", "Rate", ["0/s"] * 6)

    def rates_differ_from_zero():
        record("kernel", "k5", 1)
        return re.match(r"[1-9]|0\.", page.column("kernels", "Rate")[5])

    wait_until(rates_differ_from_zero)
    page.find("#pause").click()
    page.wait_for_text("#state", "paused")
    page.find("#rate-chart").send_keys(LEFT)
    tooltip = page.tooltip("rate-chart")
    stacked, listed = tooltip[tooltip.index("2 more") + 1], page.column("kernels", "Rate")[5]
    assert float(stacked[:-2]) == pytest.approx(float(listed[:-2]), rel=0.02)


def test_the_figures_move_while_the_timeline_is_slow(page, serve, produce):
    record = produce()("counter", "steps", 1)
    page.open(serve())
    page.script("""
        const usual = fetch;
        window.held = 0;
        window.fetch = (path, options) =>
          path.includes('timeline') ? new Promise(() => held++) : usual(path, options);""")
    wait_until(lambda: page.script("return held"), "a request for the timeline")
    record("counter", "steps", 1)
    page.wait_for_column("counters", "Total", ["2"])
    assert page.text("#state") == "running" and page.script("return held") == 1


def test_incomplete_figures_are_flagged_with_cause_and_way_out(page, serve, produce):
    record = produce(TELEM_SEGMENT_BYTES="64K")("counter", "steps", 1)
    server = serve()
    page.open(server)
    assert not page.find("#incomplete").is_displayed()
    assert server.json("/api/processes")["incomplete"] == []
    record("counters", "c", 1, times=3000)
    page.wait_for_text("#incomplete", "TELEM_SEGMENT_BYTES")
    (cause,) = server.json("/api/processes")["incomplete"]
    assert cause in page.find("#incomplete").text


def test_a_hostile_name_stays_text(page, serve, produce):
    record = produce(os.fsdecode(HOSTILE), TELEM_JOB="<b>job</b>")
    record("kernel", HOSTILE, 700, unit=HOSTILE, help=HOSTILE)
    record("counter", HOSTILE, 1, unit=HOSTILE, labels={"<i>": "\u202e<i>", "__proto__": "x"})
    page.open(serve())
    shown = '=<b>"x"\\\\x0a\\x1b[31m\\xff</b><img src=x>'
    assert page.column("kernels", "Name") == page.column("kernels", "Precision") == [shown]
    assert page.column("counters", "Name") == [shown + '{<i>="\\u202e<i>",__proto__="x"}']
    assert shown in page.text("#process")
    page.wait_for_text("#rate-chart .legend", shown[:8])
    page.wait_for_text("#timeline-range", "1 event")
    page.find("#timeline").send_keys("n")
    assert page.tooltip("timeline").count(shown) == 1
    assert page.texts("b, i, img:not([src='icon.svg'])") == []


def test_the_kernel_table_sorts_and_filters_by_keyboard(page, serve, produce):
    record = produce()("kernel", "copy", 10, times=100)("kernel", "matmul", 9000, times=2)
    record("kernel", "reduce", 100, times=30)
    page.open(serve())
    assert page.column("kernels", "Name") == ["matmul", "reduce", "copy"]
    page.find("#kernels input").send_keys(TAB, ENTER)
    page.wait_for_column("kernels", "Name", ["copy", "matmul", "reduce"])
    page.browser.switch_to.active_element.send_keys(TAB, ENTER, ENTER)
    page.wait_for_column("kernels", "Launches", ["2", "30", "100"])
    assert page.texts("#kernels th[aria-sort=ascending]") == ["Launches"]
    page.find("#kernels input").send_keys("C")
    page.wait_for_column("kernels", "Name", ["reduce", "copy"])
    page.find("#kernels td button").send_keys(ENTER)
    page.wait_for_text("#distribution-name", "reduce")
    assert page.browser.switch_to.active_element.text == "reduce"


def test_the_picker_shows_one_process_or_all_summed(page, serve, produce, telem, monkeypatch):
    monkeypatch.setenv("TELEM_JOB", "j")
    produce("left")("counter", "steps", 1)("gauge", "depth", 1)("peak", "most", 7)
    produce("right")("counter", "steps", 20)("gauge", "depth", 2)("peak", "most", 5)
    produce("gone")("counter", "steps", 300)("gauge", "depth", 40)("gauge", "own", 9).kill()
    page.open(serve())
    assert page.column("counters", "Total") == ["321"]
    assert page.column("gauges", "Value") == ["3", "7", "9"]
    assert "gone (pid" in page.text("#notice") and "died" in page.text("#notice")
    gauges = json.loads(telem("snapshot", "job:j", "--json").stdout)["gauges"]
    assert [gauge["value"] for gauge in gauges] == [3, 7, 9]
    page.find("#process").send_keys(DOWN, DOWN)
    page.wait_for_column("counters", "Total", ["20"])
    assert page.column("gauges", "Value") == ["2", "5"]


def test_it_is_honest_about_death_and_picks_up_the_restart(page, serve, produce):
    first = produce()("counter", "steps", 1000)
    produce("other")("counter", "steps", 1)
    page.open(serve())
    page.find("#process").send_keys(DOWN)
    page.wait_for_column("counters", "Total", ["1,000"])
    first.kill()
    page.wait_for_text("#state", "dead")
    assert f"trainer (pid {first.pid}) died" in page.text("#notice")
    assert page.column("counters", "Total") == ["1,000"]
    second = produce()("counter", "steps", 5)
    page.wait_for_column("counters", "Total", ["5"])
    assert page.text("#state") == "running" and f"pid {second.pid}" in page.text("#notice")
    assert not page.column("counters", "Rate")[0].startswith("-")
    second("counter", "steps", 1).exit()
    page.wait_for_text("#state", "exited")
    assert page.column("counters", "Total") == ["6"]


def test_it_is_honest_about_a_lost_connection_and_recovers(page, serve, produce):
    record = produce()("counter", "steps", 1)
    server = serve()
    page.open(server)
    page.wait_for_column("counters", "Rate", ["0/s"])
    server.stop()
    page.wait_for_text("#state", "disconnected")
    assert "connection" in page.text("#notice") and "figures are from" in page.text("#notice")
    assert page.texts("body.stale") and page.column("counters", "Rate") == ["–"]
    record("counter", "steps", 1)
    serve(listen=server.netloc)
    page.wait_for_column("counters", "Total", ["2"])
    assert page.text("#state") == "running" and not page.find("#notice").is_displayed()
    assert all("net::ERR_" in message for message in page.console())


def test_the_timeline_zooms_and_names_its_events(page, serve, produce):
    record = produce()("begin", "step")("kernel", "matmul", 700, times=3, unit="f32")("end")
    page.open(serve())
    page.wait_for_text("#timeline-range", "4 events")
    timeline = page.find("#timeline")

    def view():
        return page.text("#timeline-range"), page.script(
            "return document.querySelector('canvas').toDataURL()")

    whole = view()
    timeline.send_keys("++")
    zoomed = view()
    assert zoomed[0] != whole[0] and zoomed[1] != whole[1]
    assert page.find("#follow").get_attribute("aria-pressed") == "false"
    timeline.send_keys(LEFT)
    assert view()[0] == zoomed[0] and view()[1] != zoomed[1]
    timeline.send_keys("---")
    assert view()[0] == whole[0]

    def read_on():
        timeline.send_keys("nnnn")
        return page.tooltip("timeline")

    # Until the wider view's events have come, it has only those of the narrow one.
    last = ["matmul f32", "duration", "700 ns", "thread", str(record.pid), "m", "2"]
    wait_until(lambda: read_on() == last, "the last launch")
    record("kernel", "matmul", 700, unit="f32")
    timeline.send_keys("0")
    page.wait_for_text("#timeline-range", "5 events")


def test_the_pointer_reads_values_too(page, serve, produce):
    produce()("begin", "step")("end")
    page.open(serve())
    page.wait_for_text("#timeline-range", "1 event")
    page.find("#distribution").click()
    assert page.tooltip("distribution")[1:3] == ["samples", "1"]
    canvas = page.find("canvas").rect
    page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
        "type": "mouseMoved", "x": canvas["x"] + 172, "y": canvas["y"] + 30})
    assert wait_until(lambda: page.tooltip("timeline"))[0] == "step"


def test_the_theme_follows_the_system_until_the_button_is_pressed(page, serve):
    def is_dark():
        colour = page.script("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    server = serve()
    page.open(server, "waiting")
    for scheme in ["light", "dark"]:
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        wait_until(lambda: is_dark() == (scheme == "dark"), scheme)
    page.find("#theme").send_keys(ENTER)
    page.open(server, "waiting")
    assert not is_dark()
    page.script("localStorage.clear()")
    fetched = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert fetched and all(url.startswith(server.url) for url in fetched)
