"""Jobs that hang, lag, die and restart, on the page in headless Chromium."""

import re
import time

import pytest
from job import hang, start_job
from support import wait_until

STALL = (r"stalled: rank 5 is in step > load_batch for (\d+) s, usually \S+ \w+; "
         r"7 ranks wait in step > allreduce for (\d+) s")
SOON = "--stall-after=1s"


@pytest.mark.parametrize("heartbeat", [False, True])
def test_the_rank_that_seven_wait_for_is_named_with_its_span(page, serve, produce, heartbeat):
    job = start_job(produce, 8)
    server = serve(SOON)
    page.open(server)
    assert not page.find("#stall").is_displayed()
    assert page.column("ranks", "Rank") == list("01234567")
    if heartbeat:
        job[5]("beat")
    hang(job, 5)
    wait_until(lambda: re.fullmatch(STALL, page.find("#stall").text), "the stall")
    assert page.texts("#ranks .bad") == ["step > load_batch"]
    odd = server.json("/api/processes")["stall"]["groups"][0]
    assert odd["path"] == ["step", "load_batch"]
    assert [(one["rank"], one["pid"]) for one in odd["processes"]] == [(5, job[5].pid)]


def test_the_spans_of_a_killed_rank_stay_though_its_segment_goes(page, serve, produce, telem):
    job = start_job(produce, 4)
    hang(job, 2)
    page.open(serve(SOON))
    job[2].kill()
    page.wait_for_text("#stall", "rank 2 died in step > load_batch")
    page.choose("#process", "rank 2")
    page.wait_for_text("#state", "dead")
    page.wait_for_text("#timeline-range", "2 events")
    page.find("#timeline").send_keys("nn")
    assert page.tooltip("timeline")[:2] == ["load_batch", "open for"]
    for record in job:
        record.kill()
    telem("gc")
    page.browser.refresh()
    page.wait_for_column("ranks", "State", ["dead"] * 4)
    assert page.column("ranks", "Inside")[2] == "step > load_batch"


def test_a_page_and_a_server_that_come_late_know_how_long_the_hang_has_lasted(page, serve, produce):
    job = start_job(produce, 8)
    before = time.monotonic()
    hang(job, 5)
    time.sleep(8)
    page.open(serve(SOON))
    for seconds in re.fullmatch(STALL, page.text("#stall")).groups():
        assert 8 <= int(seconds) <= time.monotonic() - before + 1
    assert all(int(cell.split()[0]) >= 8 for cell in page.column("ranks", "For"))


def test_a_page_that_comes_late_knows_how_long_a_process_has_been_idle(page, serve, produce):
    server = serve()
    produce()("counter", "steps", 1)
    wait_until(lambda: "1 idle" in server.json("/api/view")["tiles"]["running"])
    page.open(server)
    assert int(re.match(r"last activity (\d+) s", page.text("#activity"))[1]) >= 5


def test_the_slow_rank_stands_out(page, serve, produce):
    for rank, record in enumerate(start_job(produce, 4)):
        record("timer", "load_batch", 9_000_000 if rank == 2 else 1_000_000 + rank * 10_000,
               times=9)
    page.open(serve())
    load, allreduce = page.table("spread")
    assert [load[title] for title in ["Timer", "Ranks", "Lowest", "Highest", "Stands out"]] == [
        "load_batch", "4", "1 ms", "9 ms", "rank 2: 9 ms"]
    assert allreduce["Stands out"] == ""


def test_an_ended_run_is_left_out_until_it_is_asked_for(page, serve, produce):
    slow = produce()("timer", "step", 9_000_000, times=10)
    page.open(serve())
    slow.kill()
    page.wait_for_text("#state", "dead")
    produce()("timer", "step", 1_000_000, times=10)
    page.wait_for_column("timers", "Mean", ["1 ms"])
    assert page.text("#past") == "Ended runs (1)" and not page.find("#notice").is_displayed()
    page.find("#ended").click()
    page.wait_for_column("timers", "Mean", ["5 ms"])


def test_the_picked_rank_stays_picked_when_the_job_restarts(page, serve, produce):
    job = start_job(produce, 8)
    page.open(serve())
    page.choose("#process", "rank 5")
    page.wait_for_column("counters", "Total", ["100,000"])
    for record in job:
        record.kill()
    again = start_job(produce, 8)
    again[5]("counter", "tokens", 1)
    page.wait_for_column("counters", "Total", ["100,001"])
    assert page.text("#process :checked") == f"rank 5, trainer (pid {again[5].pid})"
    assert page.browser.current_url.endswith("?rank=5&of=job%3Allama")


def test_a_job_can_be_picked_among_others(page, serve, produce):
    start_job(produce, 2, "small")
    start_job(produce, 3, "large")
    page.open(serve())
    assert page.column("counters", "Total") == ["122"]
    page.choose("#target", "job:small")
    page.wait_for_column("counters", "Total", ["11"])
    assert page.column("ranks", "Job") == ["small"] * 2


def test_kernels_longer_than_an_interval_read_as_a_full_share(page, serve, produce):
    server = serve()
    produce()("busy", value=4_000_000_000)
    page.open(server)
    page.wait_for_text("#launch-total", "1 in all")
    shares = set()

    def the_third_has_ended():
        shares.update(page.texts("#device-busy, #devices td:nth-child(3)"))
        return page.text("#launch-total") == "3 in all"

    wait_until(the_third_has_ended)
    assert shares and all(70 < float(share.removesuffix(" %")) < 130 for share in shares), shares
    assert page.text("#in-flight") == "3 in flight"
    assert [(row["Device"], row["In flight"]) for row in page.table("devices")] == [("cuda:0", "3")]


def test_a_scrape_has_ranks_and_rows_only_on_request(serve, produce):
    produce(RANK=5)("begin", "step")("kernel", "matmul", 700, times=2)
    plain, divided = serve().scrape(), serve("--by", "rank", "--by", "span").scrape()
    # The ages that alerts need always have the rank.
    ranked = [line for line in plain.text.splitlines() if "rank=" in line]
    assert all(line.startswith("telem_process_") for line in ranked)
    assert "by_span" not in plain.text
    assert divided.value("telem_by_span_calls_total", kernel="matmul", span="step", rank="5") == "2"
