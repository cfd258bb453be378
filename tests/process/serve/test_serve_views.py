"""Looking back, the URL, names, downloads and small screens, in headless Chromium."""

import runpy
from urllib.parse import parse_qs, urlsplit

import pytest
from browsing import ENTER
from job import start_job
from serving import next_moment
from support import SOURCE_DIR, wait_until

NAMES = runpy.run_path(SOURCE_DIR / "tests/process/cli/kernel_names.py")["NAMES"]


def query_of(page):
    query = parse_qs(urlsplit(page.browser.current_url).query)
    return {key: value for key, (value,) in query.items()}


def test_a_page_that_opens_late_can_select_a_stretch_of_the_past(page, serve, produce):
    record = produce()("timer", "step", 5_000_000, times=100)
    server = serve()
    start = next_moment(server)
    record("timer", "step", 9_000_000, times=7)("kernel", "spike", 700, times=3)
    end = next_moment(server)
    record("timer", "step", 1_000_000, times=50)("kernel", "later", 700)
    next_moment(server)

    page.open(server, query=f"?from={start}&to={end}")
    (step,) = page.table("timers")
    assert (step["Count"], step["Mean"], step["Total"]) == ("7", "9 ms", "63 ms")
    assert float(step["p99"].removesuffix(" ms")) == pytest.approx(9, rel=0.032)
    assert page.column("kernels", "Name") == ["spike"]
    page.find("#live").click()
    page.wait_for_column("timers", "Count", ["157"])

    chart = page.box("#rate-chart svg")
    page.drag(chart["left"] + 2, chart["right"] - 2, chart["top"] + 50)
    page.wait_for_column("timers", "Count", ["57"])
    assert "Figures of" in page.find("#stretch").text and int(query_of(page)["from"]) < start


def test_the_url_holds_the_view_and_back_and_forward_work(page, serve, produce):
    for rank, record in enumerate(start_job(produce, 2)):
        record("kernel", "copy", 10, times=100 + rank)("kernel", "matmul", 9000, times=2)
        record("kernel", "reduce", 100, times=30)
    page.open(serve())

    def shows(launches, chosen=""):
        page.wait_for_column("kernels", "Launches", launches)
        wait_until(lambda: page.text("#whole-name") == chosen, chosen)

    page.choose("#process", "rank 1")
    shows(["2", "30", "101"])
    page.find("#kernels th[data-sort=count] button").click()
    shows(["101", "30", "2"])
    page.find("#kernels input").send_keys("c")
    shows(["101", "30"])
    page.click("#kernels td button")
    shows(["101", "30"], "copy")
    page.choose("#last", "Last 2 min")
    assert query_of(page).keys() == {
        "rank", "of", "kernels.sort", "kernels.filter", "metric", "last"}
    page.browser.refresh()
    shows(["101", "30"], "copy")
    assert page.text("#last :checked") == "Last 2 min"
    page.browser.back()
    for launches in ["101", "30"], ["101", "30", "2"], ["2", "30", "101"], ["4", "60", "201"]:
        page.browser.back()
        shows(launches)
    assert page.find("#kernels input").get_attribute("value") == ""
    page.browser.forward()
    shows(["2", "30", "101"])


@pytest.mark.parametrize("query", [
    "from=5&to=1", "from=99999999999999999999", "from=-1&to=x&last=x", "metric=zz&width=0",
    "kernels.sort=-&kernels.filter=%5B%ff", "process=gone&rank=-7&ended", "target=job:none"])
def test_a_mistyped_url_does_no_harm(page, serve, produce, query):
    produce()("kernel", "matmul", 700)
    page.browser.get(f"{serve().url}?{query}")
    wait_until(lambda: page.text("#state") in ("running", "waiting"))


def test_a_kernel_opens_into_its_shapes_and_spans(page, serve, produce):
    record = produce()("kernel", "matmul", 1000)("begin", "step")("begin", "forward")
    record("kernel", "matmul", 3000, times=2)
    server = serve()
    page.open(server)
    for state in "running", "exited":
        page.click("#kernels td button")
        page.wait_for_column("shapes", "Name", ["m=0", "m=1"])
        assert [(row["Count"], row["Total"], row["Of all"]) for row in page.table("shapes")] == [
            ("2", "4 µs", "57.1 %"), ("1", "3 µs", "42.9 %")]
        assert page.column("spans", "Name")[0] == "in step > forward"
        assert page.column("spans", "Total") == ["6 µs", "1 µs"]
        page.click("#close")
        wait_until(lambda: not page.find("#detail").is_displayed())
        if state == "running":
            record.exit()
            page.open(server, "exited")


def test_template_names_keep_what_tells_them_apart(page, serve, produce):
    record = produce()
    for index, name in enumerate(NAMES):
        record("kernel", name, 1_000_000 - index)
    server = serve()
    page.open(server)
    shown = page.column("kernels", "Name")
    assert len(set(shown)) == 100 and max(map(len, shown)) <= 70
    for cell, words in zip(shown, NAMES.values()):
        assert all(word in cell for word in words), (cell, words)
    assert page.script("""return [...document.querySelectorAll('#kernels td button, .legend span')]
                          .every((name) => name.scrollWidth <= name.clientWidth)""")
    wait_until(lambda: len(set(page.texts("#rate-chart .legend span"))) == 5, "the legend")
    for spellings in server.json("/api/timeline")["short_names"]:
        assert len(set(spellings)) == len(NAMES)
    page.wait_for_text("#timeline-range", f"{len(NAMES)} events")
    page.find("#timeline").send_keys("n", ENTER)
    wait_until(lambda: page.text("#whole-name") in NAMES, "the whole name of an event")

    last = list(NAMES)[-1]
    page.find("#kernels input").send_keys("*ScanAgent*negate<long>*")
    wait_until(lambda: len(page.table("kernels")) == 1)
    page.click("#kernels td button")
    wait_until(lambda: page.text("#whole-name") == last)
    page.find("#copy").click()
    page.find("#kernels input").send_keys("\ue009a\ue009", "\ue009v")
    wait_until(lambda: query_of(page)["kernels.filter"] == last, "the pasted name")
    assert len(page.table("kernels")) == 1


def test_a_download_holds_what_the_timeline_shows_after_the_rings_have_moved_on(
        page, serve, produce, tmp_path):
    record = produce(TELEM_LAUNCH_RING_BYTES="16K")("kernel", "rare", 700, times=3)
    page.open(serve())
    page.wait_for_text("#timeline-range", "3 events")
    page.find("#timeline").send_keys("+")
    record("kernel", "flood", 700, times=10_000)
    page.wait_for_text("#launch-total", "10,003")
    assert [(event["name"], event["dur"], event["args"]["shape"]["m"])
            for event in page.download("#trace", tmp_path / "shown")] == [
        ("rare", 0.7, 0), ("rare", 0.7, 1), ("rare", 0.7, 2)]
    assert {event["name"] for event in page.download("#rings", tmp_path / "rings")} == {"flood"}


@pytest.mark.parametrize("button", ["#rings", "#pause"])
def test_it_recovers_from_a_button_pressed_while_the_server_is_down(page, serve, produce, button):
    record = produce()("counter", "steps", 1)
    server = serve()
    page.open(server)
    server.stop()
    page.wait_for_text("#state", "disconnected")
    page.find(button).click()
    wait_until(lambda: page.find(button).is_enabled())
    record("counter", "steps", 1)
    serve(listen=server.netloc)
    if button == "#pause":
        page.wait_for_text("#state", "paused")
        page.find(button).click()
    page.wait_for_text("#state", "running")
    page.wait_for_column("counters", "Total", ["2"])
    assert not page.find("#notice").is_displayed()
    assert all("net::ERR_" in message for message in page.console())


@pytest.fixture
def phone(page):
    send = page.browser.execute_cdp_cmd
    send("Emulation.setDeviceMetricsOverride",
         {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True})
    send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    yield page
    send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    send("Emulation.clearDeviceMetricsOverride", {})


def test_a_phone_shows_totals_and_values_on_a_tap(phone, serve, produce):
    name = next(iter(NAMES))
    job = start_job(produce, 2)
    job[0]("kernel", name, 10**9, unit="f16")
    phone.open(serve())
    assert phone.script("return document.documentElement.scrollWidth") == 390
    for table, title in ("kernels", "Total"), ("timers", "Total"), ("counters", "Total"):
        cell = phone.box(f"#{table} td:nth-child({phone.texts(f'#{table} th').index(title) + 1})")
        assert 0 <= cell["left"] < cell["right"] <= 390
    assert "f16" in phone.find("#kernels tbody").text
    chart = phone.box("#distribution")
    phone.tap(chart["left"] + 200, chart["top"] + 80)
    assert wait_until(lambda: phone.tooltip("distribution"))[1:3] == ["samples", "10"]
    phone.wait_for_text("#timeline-range", "1 event")
    canvas = phone.box("canvas")
    phone.tap(canvas["left"] + 150, canvas["top"] + 30)
    assert wait_until(lambda: phone.tooltip("timeline"))[1:3] == ["duration", "1 s"]
    row = phone.box("#kernels td button")
    phone.tap(row["left"] + 20, row["top"] + 8)
    phone.wait_for_text("#whole-name", name)
