"""What docs/prometheus.md says, against a real Prometheus and a real second user."""

import os
import re
import shutil
import signal

import pytest
from scraping import Prometheus
from serving import code_blocks
from support import SOURCE_DIR, TELEM, run, wait_until

LEAST_SCRAPES = 23
SIDECAR_USER = 65534
SHARED_GROUP = 65533


def test_the_documented_queries_sum_two_exporters(serve, produce, spawn, telem_dir, tmp_path):
    (configuration,) = code_blocks("prometheus.md", "yaml")
    launch_rate, p99, depth = code_blocks("prometheus.md", "promql")[0].splitlines()
    upload_rate = "sum by (instance) (rate(telem_upload_bytes_total[1m]))"
    ended, incomplete = "telem_process_running == 0", "telem_exporter_incomplete == 1"
    shutil.copy(SOURCE_DIR / "tools/telem/prometheus/alerts.yml", tmp_path)
    producers, servers = [], []
    for host in ["node1", "node2"]:
        folder = telem_dir / host
        folder.mkdir(0o700)
        producers.append(produce(host, TELEM_DIR=folder))
        producers[-1]("kernel", "matmul", 1, unit="f32")("counter", "upload_bytes", 0)
        servers.append(serve(env={"TELEM_DIR": folder}))
        assert f"{host}:9753" in configuration
        configuration = configuration.replace(f"{host}:9753", servers[-1].netloc)
    configuration, changed = re.subn(r"scrape_interval: \w+", "scrape_interval: 100ms",
                                     configuration)
    assert changed == 1
    prometheus = Prometheus(spawn, tmp_path, configuration)
    prometheus.wait_for("sum(last_over_time(telem_kernel_launches_total[1m]))", 2)

    # Alone, the first host has its p99 near 3 us and the second near 3 ms; together, near 100 us.
    fast, slow = producers
    fast("kernel", "matmul", 3000, times=9000, unit="f32")("counter", "upload_bytes", 600)
    slow("kernel", "matmul", 100_000, times=950, unit="f32")("counter", "upload_bytes", 6000)
    slow("kernel", "matmul", 3_000_000, times=50, unit="f32")
    fast("gauge", "queue_depth", 3)
    slow("gauge", "queue_depth", 4).kill()
    prometheus.wait_for("sum(telem_queue_depth) + sum(telem_process_running)", 8)
    prometheus.wait_for(f"count(count_over_time(telem_upload_bytes_total[1m]) >= {LEAST_SCRAPES})",
                        2)

    def answer(query, by):
        """A scrape that times out hides the series of its target until the next one."""
        return wait_until(lambda: prometheus.query(query, by), query)

    # rate() extends the rise by at most 1.1 intervals at each end, of 22 or more: by up to 10 %.
    assert 1 <= answer(launch_rate, "kernel")["matmul"] * 60 / 10_000 + 1e-9 <= 1.1
    rates = answer(upload_rate, "instance")
    for server, rise in zip(servers, [600, 6000]):
        assert 1 <= rates[server.netloc] * 60 / rise + 1e-9 <= 1.1
    assert 65_535e-9 < answer(p99, "kernel")["matmul"] <= 131_071e-9
    assert answer(ended, "process") == {"node2": 0}
    assert answer(depth, "instance") == {None: 3}
    assert prometheus.query(incomplete, "instance") == {}
    fast("gauge", "upload_bytes", 1)
    assert answer(incomplete, "instance") == {servers[0].netloc: 1}


def test_rates_do_not_jump_at_a_fold(serve, produce, spawn, tmp_path):
    """Workers record only while no scrape can see them do so, and so every rate must be 0."""
    master = produce(TELEM_JOB="pool")
    server = serve()
    configuration = "scrape_configs:\n" + "".join(
        f"- {{job_name: {name}, scrape_interval: {interval},\n"
        f"   static_configs: [{{targets: ['{server.netloc}']}}]}}\n"
        for name, interval in [("quick", "200ms"), ("slow", "700ms")])
    prometheus = Prometheus(spawn, tmp_path, configuration)
    for batch in range(1, 4):
        server.child.send_signal(signal.SIGSTOP)
        master("fork", "requests", 1, times=300)("release")
        server.child.send_signal(signal.SIGCONT)
        for job in "quick", "slow":
            prometheus.wait_for(f"sum(telem_requests_total{{job='{job}'}})", 600 * batch)
            past = f"telem_process_folded{{job='{job}'}}"
            prometheus.wait_for(f"count({past} and count_over_time({past}[10m]) >= 2)", 1)
    rates = prometheus.query("sum by (job) (rate(telem_requests_total[10m]))", "job")
    assert rates == {"quick": 0, "slow": 0}


@pytest.mark.parametrize("readable, subdirectory", [(True, ""), (False, ""), (True, "made-later")])
def test_a_sidecar_of_another_user_reads_a_shared_directory(serve, produce, telem_dir, readable,
                                                            subdirectory):
    sidecar = {"user": SIDECAR_USER, "group": SHARED_GROUP, "extra_groups": []}
    try:
        os.chown(telem_dir, -1, SHARED_GROUP)
        run(TELEM, "--version", **sidecar)
    except (OSError, AssertionError):
        pytest.skip("needs root, and a build folder that other users can read")
    telem_dir.chmod(0o2750)
    server = serve(env={"TELEM_DIR": telem_dir / subdirectory}, **sidecar)
    record = produce(TELEM_DIR=telem_dir / subdirectory, TELEM_GROUP_READABLE=int(readable))
    record("counter", "steps", 3)
    scrape = server.scrape()
    assert [sample.value for sample in scrape.select("telem_steps_total")] == ["3"] * readable
    assert scrape.value("telem_exporter_skipped_files") == str(int(not readable))
