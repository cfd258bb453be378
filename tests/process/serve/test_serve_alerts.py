"""The shipped rules, and the series that they go by."""

import re
import time
from pathlib import Path

from scraping import Prometheus
from serving import Scrape
from support import SOURCE_DIR, need, run, wait_until

RULES = SOURCE_DIR / "tools/telem/prometheus/alerts.yml"
OLDEST = "telem_process_oldest_span_age_seconds"
PROGRESS = "telem_process_progress_age_seconds"
LIMIT = "telem_process_stall_limit_seconds"
SECOND_NS = 10**9


def test_the_rules_pass_promtool():
    run(need("promtool"), "check", "rules", "--lint-fatal", RULES)
    run("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_the_ages_are_those_of_the_oldest_span_and_of_the_last_progress(produce, serve, telem):
    record = produce(RANK=5, WORLD_SIZE=8)("timer", "step", 1000)
    before_outer = time.monotonic()
    record("begin", "step")
    after_outer = time.monotonic()
    record("beat")
    time.sleep(0.2)
    before_inner = time.monotonic()
    record("begin", "load_batch")
    after_inner = time.monotonic()
    time.sleep(0.2)
    for take in serve().scrape, lambda: Scrape(telem("snapshot", "--prometheus").stdout):
        before = time.monotonic()
        scrape = take()
        after = time.monotonic()
        oldest = float(scrape.value(OLDEST, rank="5", group="ranks:8"))
        assert before - after_outer <= oldest <= after - before_outer
        progress = float(scrape.value(PROGRESS, rank="5"))
        assert before - after_inner <= progress <= after - before_inner
        assert scrape.value(LIMIT, span="step > load_batch") == "300"
        assert scrape.value("telem_process_world_size") == "8"
    assert len(Scrape(telem("snapshot", "--prometheus", "--by", "rank").stdout).select(OLDEST)) == 1


def test_the_limit_follows_the_longest_span_of_the_thread_that_works(produce, serve):
    produce("brief")("timer", "step", 1000)("begin", "step")
    produce("long")("timer", "save", 1000, times=99)("timer", "save", 60 * SECOND_NS)(
        "begin", "save")
    produce("parked")("park")("spans")
    produce("counting")("counter", "items", 1)
    produce("ended")("begin", "step").kill()
    scrape = serve().scrape()
    assert scrape.value(LIMIT, process="brief") == "10"
    assert 180 <= float(scrape.value(LIMIT, process="long")) <= 180 * 1.07
    (parked,) = scrape.select(LIMIT, process="parked")
    assert "span" not in parked.labels and float(scrape.value(OLDEST, process="parked")) > 0
    assert scrape.value(OLDEST, process="counting") == "0"
    assert not scrape.select(PROGRESS, process="counting")
    assert not scrape.select(OLDEST, process="ended")


def test_runs_of_one_size_are_in_different_groups(produce, serve, telem):
    def name_of_run(**variables):
        return telem("run", "--", "printenv", "TELEM_JOB", env=variables).stdout.strip()

    alone, half = name_of_run(), name_of_run()
    under_slurm = name_of_run(SLURM_JOB_ID=42, TELEM_JOB="run-around")
    named = name_of_run(SLURM_JOB_ID=42, TELEM_JOB="nightly")
    for job, rank in (alone, 0), (alone, 1), (half, 0), (half, 0), (under_slurm, 0), (named, 1):
        produce(TELEM_JOB=job, RANK=rank, WORLD_SIZE=2)("counter", "items", 1)
    groups = {(sample.labels["process_job"], sample.labels["group"])
              for sample in serve().scrape().select(OLDEST)}
    assert groups == {(alone, f"ranks:2@{alone}"), (half, "ranks:2"),
                      (under_slurm, "ranks:2@slurm-42"), (named, "ranks:2@nightly")}


def test_a_real_prometheus_alerts_on_sick_jobs_alone(serve, produce, spawn, telem_dir, tmp_path):
    hosts = [telem_dir / "node1", telem_dir / "node2"]
    for host in hosts:
        host.mkdir(0o700)

    def ranks(name, count, size=None):
        return [produce(TELEM_DIR=hosts[2 * rank // count], TELEM_JOB=name or f"run-{rank // 2}",
                        RANK=rank, WORLD_SIZE=size or count)("timer", "all_reduce", 1000)
                for rank in range(count)]

    for record in ranks("idle", 2):
        record("park")("spans")
    for name, longest_ns in ("starting", None), ("saving", 3600 * SECOND_NS):
        first, second = ranks(name, 2)
        if longest_ns:
            first("timer", name, longest_ns)
        first("begin", name)
        second("begin", "all_reduce")
    first, second = ranks("evaluating", 2)
    first("timer", "evaluate", 1000)("begin", "evaluate")("busy", value=50_000_000)
    second("begin", "all_reduce")
    uneven = [record("timer", "forward", 1000) for record in ranks("uneven", 2, size=3)]
    for rank, record in enumerate(ranks(None, 4)):
        record("timer", "load_batch", 1000)("beat")("park")
        record("begin", "load_batch" if rank == 3 else "all_reduce")

    node1, node2 = [serve(env={"TELEM_DIR": host}).netloc for host in hosts]
    (tmp_path / "alerts.yml").write_text(re.sub(r"for: \w+", "for: 0s", RULES.read_text()))
    prometheus = Prometheus(spawn, tmp_path, f"""
        global: {{scrape_interval: 500ms, evaluation_interval: 500ms}}
        rule_files: [alerts.yml]
        scrape_configs: [{{job_name: telem, static_configs: [{{targets: ['{node1}', '{node2}']}}]}}]
        """)
    prometheus.wait_for("count(telem:timer_seconds:sum{timer='forward'})", 2)
    uneven[0]("timer", "forward", SECOND_NS, times=100)("gauge", "forward", 1)
    uneven[1]("timer", "forward", 3 * SECOND_NS, times=100)

    def all_four():
        found = {alert["labels"]["alertname"]: alert["annotations"]
                 for alert in prometheus.get("alerts")["alerts"]
                 if alert["labels"].get("group") in (None, "ranks:4", "job:uneven")}
        alerts = [found[name] for name in sorted(found)]
        return len(alerts) == 4 and alerts

    incomplete, stalled, slow, missing = wait_until(all_four, "four alerts", timeout=90)
    assert incomplete["summary"] == f"figures of {node1} may be too low"
    assert stalled["description"] == f"The fewest (1) stand in load_batch: rank 3 on {node2};"
    assert slow["summary"] == f"rank 1 on {node2} takes 1.5 times the median in forward"
    assert missing["summary"] == "job:uneven lacks 1 of its ranks"
    # The healthy jobs have stood for longer than the one that has stalled.
    assert set(prometheus.query("ALERTS", "group")) <= {None, "ranks:4", "job:uneven"}
    groups = prometheus.get("rules")["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
