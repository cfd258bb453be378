"""A job of four ranks on two hosts, under real launchers."""

import json
import os
import re
import time
from pathlib import Path

import pytest
from copies import PRODUCER, copies, items, read, states
from hosts import Cluster
from launchers import Mpirun, Srun, SrunTorchrun, Torchrun, torch_python
from support import SOURCE_DIR, TELEM, need, run, wait_until

RANK = "rank=${RANK:-${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}"
# Rank N adds 10 to the power of N, so the sum shows how often each was counted.
WORK = f'{PRODUCER} count items "$(printf 1%.${{rank}}s 000)" spans 3'
HEALTHY = ["sh", "-c", f"{RANK}; exec {WORK}"]
HANGING = ["sh", "-c", f"""{RANK}; [ $rank = 3 ] && span=load_batch || span=all_reduce
           exec {WORK} timer $span 1000 begin step begin $span wait <>silence"""]
CRASHING = ["sh", "-c", f"""{RANK}; [ $rank = 3 ] && exec {WORK} begin step wait crash <>crash
            exec {WORK} begin step wait <>silence"""]
PLACES = [(0, "node1"), (1, "node1"), (2, "node2"), (3, "node2")]


@pytest.fixture
def cluster(spawn, tmp_path):
    os.mkfifo(tmp_path / "silence")
    return Cluster(spawn, tmp_path)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run42"


def start(kind, cluster, folder, program):
    launcher = kind(cluster)
    launcher.start([TELEM, "run", "--save", f"{folder}/", "--every", "200ms", "--"], program)
    return launcher


def start_hanging(kind, cluster, folder):
    launcher = start(kind, cluster, folder, HANGING)
    wait_until(lambda: copies(folder) and len(read(folder)["open_spans"]) == 8, "the ranks", 180)
    return launcher


def manual(page, language):
    text = (SOURCE_DIR / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def await_verdict(folder, timeout=120):
    """Until one line has the hung rank and its span. Returns all the text."""
    def verdict():
        time.sleep(0.2)
        text = run(TELEM, "snapshot", folder, status=None).stdout
        return re.search(r"rank 3\b[^;\n]*load_batch", text) and text

    return wait_until(verdict, "the hung rank", timeout)


def places(snapshot):
    return sorted((process["rank"], process["host"]) for process in snapshot["processes"])


@pytest.mark.parametrize("kind", [Srun, Mpirun, Torchrun])
def test_a_healthy_run_sums_exactly(kind, cluster, folder):
    statuses, said = start(kind, cluster, folder, HEALTHY).finish()
    assert statuses == {0}, said
    assert said.count("sums all copies") == said.count("exited with status 0") == 1, said
    assert len(list(folder.iterdir())) == kind.COPY_COUNT
    total = read(folder)
    assert (items(total), total["incomplete"], places(total)) == (1111, [], PLACES)
    assert {process["world_size"] for process in total["processes"]} == {4}
    assert states(total) == ["exited"] * 4
    # The hosts' uptimes are nine days apart.
    assert total["window"]["duration_ns"] < 600e9
    (cluster.folder / "budgets.txt").write_text("items == 1111\n")
    run(TELEM, "check", cluster.folder / "budgets.txt", folder)
    assert run(TELEM, "trace", folder).stdout.count('"work"') == 12


@pytest.mark.parametrize("kind", [Srun, Mpirun, Torchrun])
def test_a_hung_rank_is_named_and_cancelling_leaves_the_last_copies(kind, cluster, folder):
    launcher = start_hanging(kind, cluster, folder)
    await_verdict(folder)
    launcher.cancel()
    launcher.finish()
    wait_until(lambda: states(read(folder)) == ["dead"] * 4, "the last copies")
    total = read(folder)
    assert (items(total), total["incomplete"], len(total["open_spans"])) == (1111, [], 8)


@pytest.mark.parametrize("kind", [Srun, Mpirun, Torchrun])
def test_a_killed_host_is_stale_and_its_last_state_shows(kind, cluster, folder):
    start_hanging(kind, cluster, folder)
    cluster.nodes[1].kill()
    wait_until(lambda: read(folder)["incomplete"] == ["stale_host"], "the stale host")
    total = read(folder)
    assert (items(total), places(total)) == (1111, PLACES)
    assert "load_batch" in [span["name"] for span in total["open_spans"]]


@pytest.mark.parametrize("kind", [Srun, Mpirun])
def test_a_crash_after_which_the_launcher_ends_the_rest_leaves_the_last_copies(kind, cluster,
                                                                               folder):
    os.mkfifo(cluster.folder / "crash")
    launcher = start(kind, cluster, folder, CRASHING)
    wait_until(lambda: copies(folder) and len(read(folder)["open_spans"]) == 4, "the ranks", 180)
    (cluster.folder / "crash").write_text("\n")
    assert launcher.finish()[1].count("killed by SIGSEGV") == 1
    wait_until(lambda: states(read(folder)) == ["dead"] * 4, "the last copies")
    total = read(folder)
    assert (items(total), total["incomplete"]) == (1111, [])


def test_a_plain_training_script_hangs_under_srun_and_torchrun(cluster, folder):
    script = Path(__file__).with_name("train.py")
    launcher = start(SrunTorchrun, cluster, folder, [torch_python(), script])
    wait_until(lambda: "has not entered" in await_verdict(folder, 300), "the collective", 120)
    launcher.cancel()
    launcher.finish()
    wait_until(lambda: "running" not in states(read(folder)), "the last copies")
    total = read(folder)
    counts = {timer["name"]: timer["count"] for timer in total["timers"]}
    assert (counts["torch.step"], total["incomplete"], places(total)) == (12, [], PLACES)
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("kind, prefix", [(Srun, "slurm-"), (Mpirun, "mpi-")])
def test_all_tasks_have_one_name_for_the_launch(kind, prefix, cluster):
    launcher = kind(cluster)
    launcher.start([TELEM, "run", "--"], ["printenv", "TELEM_JOB"])
    names = re.findall(rf"^run-\w+@({prefix}.+)", launcher.finish()[1], re.M)
    assert len(names) == 4 and len(set(names)) == 1


def test_the_manuals_lines_for_ssh_carry_the_copies(cluster):
    cluster.start_sshd()
    start_line, read_line = [block for block in manual("clusters.md", "sh") if "ssh" in block]
    script = cluster.folder / "train"
    script.write_text(f"""#!/bin/sh
        [ $(hostname) = node1 ] && rank=0 || rank=1
        RANK=$rank WORLD_SIZE=2 exec {WORK}""")
    script.chmod(0o755)
    lines = (start_line + "wait\n" + read_line).replace("/tmp/", "/run/")
    said = cluster.head.run("sh", "-ec", lines).stderr
    assert said.count("sums all copies") == 1, said
    total = read(cluster.folder / "run42.telem")
    assert (items(total), total["incomplete"]) == (11, [])
    assert places(total) == [(0, "node1"), (1, "node2")]


def test_prometheus_scrapes_the_hosts_and_names_the_hung_rank(cluster, folder):
    rules = (SOURCE_DIR / "tools/telem/prometheus/alerts.yml").read_text()
    (cluster.folder / "alerts.yml").write_text(re.sub(r"for: \w+", "for: 0s", rules))
    (configuration,) = manual("prometheus.md", "yaml")
    (cluster.folder / "prometheus.yml").write_text(
        "global: {evaluation_interval: 500ms}\n" + configuration.replace("15s", "500ms"))
    cluster.head.start_daemon(need("prometheus"), "--config.file=prometheus.yml",
                              "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:9090")
    for node in cluster.nodes:
        node.start_daemon(TELEM, "serve", "--listen", "0.0.0.0:9753")
    start_hanging(Srun, cluster, folder)

    def await_alert(name, annotation, text):
        def has_come():
            time.sleep(0.2)
            answer = cluster.head.run(need("curl"), "--fail", "--noproxy", "*",
                                      "http://127.0.0.1:9090/api/v1/alerts", status=None).stdout
            return answer and text in [alert["annotations"][annotation]
                                       for alert in json.loads(answer)["data"]["alerts"]
                                       if alert["labels"]["alertname"] == name]

        wait_until(has_come, name, timeout=120)

    await_alert("TelemJobStalled", "description",
                "The fewest (1) stand in step > load_batch: rank 3 on node2:9753;")
    cluster.nodes[1].kill()
    await_alert("TelemRanksMissing", "summary", "ranks:4@slurm-1 lacks 2 of its ranks")
