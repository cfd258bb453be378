"""Cases in which a page can mislead: copies, restarts, slow steps, pauses, several jobs."""

import gzip
import re
import time

import pytest
from browsing import LEFT
from job import hang, start_job
from serving import next_moment
from support import SOURCE_DIR, TELEM, wait_until

MS = 1_000_000


def rate(text):
    number, scale = re.fullmatch(r"([\d.,]+) ?(k?)/s", text).groups()
    return float(number.replace(",", "")) * (1000 if scale else 1)


def test_a_saved_copy_is_shown_as_one_with_its_own_rates(page, serve, produce, telem, tmp_path):
    before = time.time()
    record = produce(TELEM_HOST="gpu-07")("begin", "early")("end")("spans", times=9000)
    record("counter", "steps", 1000)("kernel", "matmul", 700, times=500)("sleep", value=500 * MS)
    telem("save", record.pid, "-o", tmp_path / "copy")
    after = time.time()
    record.exit()
    server = serve(tmp_path / "copy")
    page.open(server, "copy")

    date, length, unit = re.fullmatch(
        r"A saved copy from gpu-07, as of (.*) \S+\. Rates are means over its ([\d.]+) (m?s)\.",
        page.text("#notice")).groups()
    length_s = float(length) / (1000 if unit == "ms" else 1)
    assert before - 1 <= time.mktime(time.strptime(date, "%Y-%m-%d %H:%M:%S")) <= after
    assert 0.5 <= length_s <= after - before
    assert rate(page.column("counters", "Rate")[0]) == pytest.approx(1000 / length_s, rel=0.02)
    assert rate(page.text("#launch-rate")) == pytest.approx(500 / length_s, rel=0.02)
    assert not re.search(r"\b(running|now|idle)\b", page.find("body").text)
    assert page.browser.title.startswith("copy") and not page.find("#rate-chart").is_displayed()
    page.wait_for_text("#timeline-range", "9,501 events")

    page.open(server, "copy", f"?from={int(after * 1000)}&to={int(after * 1000) + 5000}")
    assert page.column("counters", "Total") == ["1,000"]
    assert "A saved copy from gpu-07" in telem("top", tmp_path / "copy", "-b", "-n", 1).stdout


def test_a_copy_from_another_boot_spans_its_own_seconds(page, serve, tmp_path):
    packed = SOURCE_DIR / "tests/process/format/version-1/copy.telem.gz"
    (tmp_path / "copy").write_bytes(gzip.decompress(packed.read_bytes()))
    page.open(serve(tmp_path / "copy"), "copy")
    page.wait_for_text("#timeline-range", "events")
    assert re.match(r"[\d.]+ [mµ]?s in view", page.text("#timeline-range"))
    assert re.search(r"over its [\d.]+ m?s\.", page.text("#notice"))


def test_a_folder_of_hosts_is_followed_at_an_even_rate(page, serve, spawn, produce, tmp_path):
    (tmp_path / "run").mkdir()
    for rank, host in enumerate(["gpu-01", "gpu-02"]):
        produce(TELEM_JOB=host, TELEM_HOST=host, RANK=rank, WORLD_SIZE=2)("partly", value=60)
        saver = spawn(TELEM, "save", f"job:{host}", "-o", f"{tmp_path}/run/", "--every", "2s")
    wait_until(lambda: len(list((tmp_path / "run").glob("[!.]*"))) == 2)
    server = serve(tmp_path / "run")
    page.open(server)
    assert page.column("ranks", "Host") == ["gpu-01", "gpu-02"]
    assert "on 2 hosts" in page.text("#activity")
    wait_until(lambda: len(server.json("/api/view")["moments"]) > 9)
    for _ in range(3):
        next_moment(server)
        assert float(page.text("#device-busy").removesuffix(" %")) == pytest.approx(60, abs=15)
        assert page.text("#running") == "2 running"
    page.wait_for_column("ranks", "State", ["running"] * 2)
    saver.kill()
    page.wait_for_text("#incomplete", "stale_host")
    assert page.text("#running") == "1 running, 1 stale"
    assert page.column("ranks", "State") == ["running", "stale"]


def test_a_restarted_rank_counts_once_in_the_devices_mean(page, serve, produce):
    first, _ = (produce(TELEM_JOB="j", RANK=rank)("partly", value=60) for rank in range(2))
    page.open(serve())
    first.kill()
    produce(TELEM_JOB="j", RANK=0)("partly", value=60)
    page.wait_for_text("#running", "2 running, 1 dead")
    wait_until(lambda: abs(float(page.text("#device-busy").removesuffix(" %")) - 60) < 3)
    page.wait_for_text("#in-flight", "mean of 2")


def test_steps_of_three_seconds_read_as_a_steady_rate_and_a_line(page, serve, produce):
    record = produce()
    page.open(serve())
    start = time.monotonic()
    rates = []
    for step in range(1, 6):
        record("begin", "step")("kernel", "matmul", 700, times=80)
        while time.monotonic() < start + 3 * step:
            if step > 3:
                rates.append(rate(page.text("#launch-rate")))
            time.sleep(0.2)
        record("end")
    assert 18 < min(rates) and max(rates) < 38, rates
    line = page.script(
        "return document.querySelector('#percentile-chart .curve').getAttribute('d')")
    assert line.count("M") == 1 and line.count("L") >= 3


def test_a_picked_rank_stays_with_its_job(page, serve, produce):
    start_job(produce, 2, "B")[1]("counter", "tokens", 5000)
    ours = start_job(produce, 2, "A")
    page.open(serve())
    page.choose("#process", f"rank 1, trainer (pid {ours[1].pid})")
    page.wait_for_column("counters", "Total", ["10"])
    for record in ours:
        record.kill()
    start_job(produce, 2, "A")[1]("counter", "tokens", 1)
    page.wait_for_column("counters", "Total", ["11"])


def test_a_job_that_loses_a_member_leaves_another_complete(page, serve, produce, telem_dir):
    start_job(produce, 2, "B")
    start_job(produce, 1, "A")
    others = set(telem_dir.glob("*.telem"))
    produce(TELEM_JOB="A", RANK=1).kill()
    (segment,) = set(telem_dir.glob("*.telem")) - others
    segment.unlink()
    server = serve()
    page.open(server, query="?target=job:A")
    page.wait_for_text("#incomplete", "dropped_processes (1 missing)")
    page.choose("#target", "job:B")
    page.wait_for_column("ranks", "Job", ["B", "B"])
    assert not page.find("#incomplete").is_displayed()


def test_a_killed_jobs_last_state_stays_after_another_program(page, serve, produce, telem):
    job = start_job(produce, 2)
    hang(job, 1)
    server = serve()
    page.open(server, query="?target=job:llama")
    for record in job:
        record.kill()
    page.wait_for_column("ranks", "State", ["dead"] * 2)
    unrelated = produce("unrelated")("counter", "other", 1)
    next_moment(server)
    unrelated.exit()
    next_moment(server)
    for query in "?target=job:llama", "":
        page.open(server, "dead", query)
        assert "step > load_batch" in page.column("ranks", "Inside")
        assert "11" in page.column("counters", "Total")
    assert "step > load_batch" in telem("top", "-b", "-n", 1).stdout


def test_counts_add_up_and_no_innocent_rank_is_named(page, serve, produce):
    job = start_job(produce, 8)
    produce("loader", TELEM_JOB="llama")("beat")
    hang(job, 5)
    page.open(serve())
    page.wait_for_text("#running", "1 active, 8 idle")
    assert "rank" not in page.text("#activity")


def test_the_incomplete_rank_is_named_and_its_loss_is_not_zero(page, serve, produce, telem):
    start_job(produce, 3)
    produce(TELEM_JOB="llama", RANK=3, TELEM_SEGMENT_BYTES="64K")("counters", "c", 1, times=3000)
    page.open(serve())
    assert page.text("#lost") == "unknown" and page.text("#errors").startswith("rank 3")
    assert page.text("#incomplete").startswith("rank 3: incomplete")
    assert "incomplete in rank 3\n" in telem("top", "-b", "-n", 1).stdout


def test_a_paused_page_opens_sorts_and_picks_the_paused_figures(page, serve, produce):
    job = start_job(produce, 2)
    job[1]("kernel", "matmul", 700, times=2)
    server = serve()
    page.open(server)
    page.wait_for_text("#timeline-range", "2 events")
    page.find("#pause").click()
    page.wait_for_text("#state", "paused")
    job[1]("kernel", "matmul", 700, times=50)("kernel", "later", 700)
    next_moment(server)
    page.click_row("kernels", "matmul")
    page.wait_for_column("shapes", "Count", ["1", "1"])
    assert page.column("kernels", "Launches") == ["2"]
    page.choose("#process", "rank 1")
    page.wait_for_column("counters", "Total", ["10"])
    assert page.column("kernels", "Launches") == ["2"]
    assert page.timeline_answer(lambda: page.click("#whole"))["page"]["count"] == 2
    page.find("#pause").click()
    page.wait_for_column("kernels", "Launches", ["52", "1"])


def test_the_past_of_an_ended_process_has_its_own_time(page, serve, produce):
    record = produce()("kernel", "matmul", 700)
    produce("other")
    server = serve()
    page.open(server)
    page.choose("#process", "trainer")
    next_moment(server)
    record.exit()
    page.wait_for_text("#state", "exited")
    ended = next_moment(server)
    while next_moment(server) < ended + 2000:
        pass
    page.find("#rate-chart").send_keys(LEFT)
    assert "now" not in page.text("#rate-chart svg text")
    assert page.tooltip("rate-chart")[0] in {
        time.strftime("%H:%M:%S", time.localtime(ended / 1000 - ago)) for ago in range(5)}


def test_the_filter_takes_a_name_as_its_row_shows_it_and_every_row_can_be_reached(
        page, serve, produce):
    record = produce()
    for size in range(300):
        record("kernel", f"void cutlass::Kernel<cutlass::gemm::Shape<128, {size + 300}, 32>, "
               "cutlass::half_t, cutlass::layout::RowMajor, cutlass::arch::Sm80>(Params)", 1000)
    page.open(serve())
    for count in 100, 300:
        wait_until(lambda: len(page.table("kernels")) == count, f"{count} rows")
        page.click("#kernels .more")
    assert not page.find("#kernels .more").is_displayed()
    (shown,) = [name for name in page.column("kernels", "Name") if "512" in name]
    for typed in "128,512,32", shown:
        page.script("""const input = document.querySelector('#kernels input');
                       input.value = arguments[0];
                       input.dispatchEvent(new Event('input'));""", typed)
        page.wait_for_column("kernels", "Name", [shown])
        page.browser.back()
        wait_until(lambda: len(page.table("kernels")) > 1)


def test_the_header_and_the_title_tell_of_a_stall_and_of_a_stretch(page, serve, produce):
    job = start_job(produce, 4)
    server = serve("--stall-after", "1s")
    start = next_moment(server)
    page.open(server, query=f"?from={start - 1000}&to={start}")
    page.script("scrollTo(0, 1e6)")
    header = page.find("header")
    assert "Figures of" in header.text and re.match(r"[\d:]+ to ", page.browser.title)
    page.find("#live").click()
    hang(job, 2)
    wait_until(lambda: page.browser.title == "stalled · telem", "the title")
    assert "stalled" in header.text and "running" not in header.text
    assert page.script("return document.querySelector('header').getBoundingClientRect().top") == 0
