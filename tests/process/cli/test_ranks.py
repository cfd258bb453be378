"""Ranks in every output of ours, and the names of a job's many kernels."""

import json
import os
import re

import pytest
from cli_scenario import advance, on_terminal, rows, start
from kernel_names import NAMES
from support import wait_until


@pytest.fixture
def job(spawn):
    """Four ranks, started out of order. Rank 2 loads slowly, and then hangs."""
    return {rank: start(spawn, "count", "items", 10 ** rank, "launch", "gemm", 5, 1,
                        *["timer", "load", 9000000 if rank == 2 else 1000000] * 10,
                        "timer", "load_batch", 1000, "timer", "allreduce", 1000,
                        "open", "step", "open", "load_batch" if rank == 2 else "allreduce",
                        TELEM_JOB="j", RANK=rank) for rank in (3, 0, 2, 1)}


def document(telem, *arguments):
    return json.loads(telem(*arguments, "--json").stdout)


def test_ranks_are_shown_in_order(telem, job):
    for command in ["list"], ["report", "job:j"], ["snapshot", "job:j"]:
        assert [process["rank"] for process in document(telem, *command)["processes"]] == [
            0, 1, 2, 3]
    assert rows(telem("list").stdout, str(job[2].pid))[0][1] == "2"
    text = telem("snapshot", "job:j").stdout
    assert "4 processes of ranks 0 to 3" in text
    assert re.findall(r"\(rank (\d), pid \d+, thread", text) == list("0123")
    events = json.loads(telem("trace", "job:j").stdout)["traceEvents"]
    assert {event["name"]: event["args"] for event in events
            if event["name"].startswith("process_") and event["pid"] == job[2].pid} == {
        "process_name": {"name": "rank 2: trainer"}, "process_sort_index": {"sort_index": 2}}


def test_every_command_selects_a_rank(telem, job, tmp_path):
    telem("save", "job:j", "--rank", 2, "-o", tmp_path / "copy")
    telem("reset", "job:j", "--rank", 3)

    for target in ["job:j", "--rank", 2], ["--rank", 2], [tmp_path / "copy"]:
        assert rows(telem("snapshot", *target).stdout, "items")[0][1] == "100"
        assert f"(rank 2, pid {job[2].pid}," in telem("report", *target).stdout
        assert set(re.findall(r'"pid":(\d+)', telem("trace", *target).stdout)) == {str(job[2].pid)}
    assert rows(telem("snapshot", "job:j").stdout, "items")[0][1] == "111"
    assert "'telem list'" in telem("snapshot", "job:j", "--rank", 9, status=2).stderr


def test_a_scrape_has_the_rank_on_request(telem, spawn):
    start(spawn, "labelled", "items", "rank", "own", 1, RANK=5)

    assert not re.search(r'^telem_items.*rank="5"', telem("snapshot", "--prometheus").stdout, re.M)
    assert re.search(r'^telem_items_total.*,rank="5",exported_rank="own".* 1$',
                     telem("snapshot", "--prometheus", "--by", "rank").stdout, re.M)
    assert "--prometheus" in telem("snapshot", "--by", "rank", status=2).stderr


def test_a_stall_leads_and_the_slow_rank_is_named(telem, job, tmp_path):
    sentence = (r"stalled: rank 2 is in step > load_batch for \d+ s, usually \S+ \w+; "
                r"3 ranks wait in step > allreduce for \d+ s\n")
    wait_until(lambda: document(telem, "report", "job:j", "--stall-after=200ms")["stall"])
    telem("save", "job:j", "-o", tmp_path / "copy")

    for command in "snapshot", "report":
        for target in "job:j", tmp_path / "copy":
            text = telem(command, target, "--stall-after=200ms").stdout
            assert re.match(sentence, text), text
            assert rows(text, "load")[-1][-1] == "rank 2: 9 ms"
    assert "rank 2: 9 ms" not in telem("snapshot", "job:j", "--filter", "items").stdout
    assert "rank 2: 9 ms" in telem("snapshot", "job:j", "--reset").stdout
    assert "rank 2: 9 ms" not in telem("snapshot", "job:j").stdout
    job[2].kill()
    job[2].wait()
    assert "rank 2 died in step > load_batch" in telem("report", "job:j").stdout


def test_after_a_restart_the_latest_run_speaks_and_no_worker_does(telem, spawn, job):
    for process in job.values():
        process.kill()
        process.wait()
    for rank in range(4):
        start(spawn, "timer", "load", 9000000 if rank == 1 else 1000000, TELEM_JOB="j", RANK=rank)
        start(spawn, "open", "wait_for_work", TELEM_JOB="j", RANK=rank).kill()
    wait_until(lambda: "4 running" in telem("snapshot", "job:j").stdout)

    assert document(telem, "report", "job:j")["stall"] is None
    assert "rank 1: 9 ms" in telem("snapshot", "job:j").stdout


def kernel_cells(text):
    table = text.partition("KERNEL")[2].replace("\r", "").partition("\n\n")[0]
    return [line.partition("  ")[0] for line in table.splitlines()[1:]]


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_hundreds_of_template_names_keep_what_tells_them_apart(telem, spawn, locale):
    start(spawn, *(word for index, name in enumerate(NAMES)
                   for word in ("launch", name, 1000000 - index, 1)))
    narrow, wide = (on_terminal("snapshot", columns=columns, NO_COLOR="1", LC_ALL=locale)
                    for columns in (80, 120))

    assert max(map(len, narrow.splitlines())) <= 80
    assert len(set(kernel_cells(narrow))) == len(NAMES) > 250
    for cell, words in zip(kernel_cells(wide), NAMES.values(), strict=True):
        assert all(word in cell for word in words) and "#" not in cell, (cell, words)
    assert kernel_cells(on_terminal("snapshot", "--whole-names", NO_COLOR="1")) == [
        f"{name} [f32]" for name in NAMES]
    assert next(iter(NAMES)) in telem("report", "--whole-names").stdout


def place(telem):
    (process,) = document(telem, "snapshot")["processes"]
    return process["rank"], process["world_size"], process["host"]


@pytest.mark.parametrize("variables, rank, size", [
    ({"RANK": 5, "WORLD_SIZE": 64, "SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 8}, 5, 64),
    ({"RANK": 5, "SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 8}, 5, None),
    ({"OMPI_COMM_WORLD_RANK": 2, "OMPI_COMM_WORLD_SIZE": 4}, 2, 4),
    ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8}, 0, None),
    ({"TELEM_RANK": 3, "PMI_RANK": 0, "PMI_SIZE": 4}, 3, 4),
    ({"TELEM_RANK": 3, "TELEM_WORLD_SIZE": 2}, 3, None)])
def test_a_process_knows_its_host_and_the_size_of_its_world(telem, spawn, variables, rank, size):
    start(spawn, "count", "items", 1, **variables)
    assert place(telem) == (rank, size, os.uname().nodename)


@pytest.mark.parametrize("variables, before, after", [({"SLURM_PROCID": 0}, 0, 3),
                                                      ({"TELEM_RANK": 1}, 1, 1)])
def test_a_rank_can_be_set_late(telem, spawn, variables, before, after):
    producer = start(spawn, "count", "items", 1, "wait", "rank", 3, 8, "rank", 8, 8,
                     TELEM_HOST="gpu-07", **variables)
    assert place(telem) == (before, None, "gpu-07")
    assert advance(producer) == "refused\n"
    assert place(telem) == (after, 8, "gpu-07")
