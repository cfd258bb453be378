"""The adapter `torch` in a job of several ranks, with gloo on loopback."""

import re
import time

import pytest
from marked_lines import site_of
from support import wait_until

DDP_RANK = {"torch.data": 20, "torch.forward": 20, "torch.backward": 20, "torch.optimizer": 20,
            "torch.step": 20, "torch.all_reduce": 40, "torch.barrier": 2, "metrics": 20}


def entered(snapshot):
    return {(gauge["labels"]["collective"], gauge["labels"]["group"]): gauge["value"]
            for gauge in snapshot["gauges"] if gauge["name"] == "torch.collectives"}


def ranks(snapshot):
    return sorted((process["rank"], process["world_size"]) for process in snapshot["processes"])


def innermost_sites(snapshot):
    rank_of = {process["pid"]: process["rank"] for process in snapshot["processes"]}
    spans = sorted(snapshot["open_spans"], key=lambda span: len(span["path"]))
    return {rank_of[span["pid"]]: span["site"] for span in spans if span["name"] != "torch.step"}


def test_ddp_has_exact_counts_and_the_same_loss(play_unharmed, telem):
    scene = play_unharmed("ddp")
    snapshot = scene.snapshot()
    assert scene.counts() == {name: 4 * count for name, count in DDP_RANK.items()}
    assert entered(snapshot) == {("all_reduce", "0"): 40, ("barrier", "0"): 2}
    assert ranks(snapshot) == [(rank, 4) for rank in range(4)]
    assert snapshot["incomplete"] == snapshot["open_spans"] == []
    assert not re.search("stalled|failed|died", telem("snapshot", "ddp").stdout)


def test_accumulation_ends_a_step_and_waits_only_with_every_fourth_batch(play):
    assert play("accumulation").counts() == {
        "torch.data": 28, "torch.forward": 28, "torch.backward": 28, "torch.optimizer": 6,
        "torch.step": 6, "torch.all_reduce": 6, "torch.broadcast": 8}


def test_collectives_are_counted_once_and_by_group(play_unharmed):
    scene = play_unharmed("collectives")
    assert scene.counts() == {"torch.all_reduce": 6, "torch.all_gather": 3, "torch.broadcast": 3,
                              "torch.send": 1, "torch.recv": 1, "torch.barrier": 3}
    assert entered(scene.snapshot()) == {("all_reduce", "1"): 3, ("all_gather", "0"): 1,
                                         ("broadcast", "0"): 1, ("barrier", "0"): 1}


@pytest.mark.parametrize("fault, number, place, waiting", [
    ("hung loader", 11, "torch.data", "backward"), ("hang", 12, "metrics", "all_reduce")])
def test_a_stall_names_the_rank_that_has_not_entered_the_collective(start, telem, fault, number,
                                                                    place, waiting):
    scene = start("ddp", FAULT=fault)
    held = f"rank 2 has not entered all_reduce {number}; the other 3 wait in it"

    def stall():
        text = telem("snapshot", "ddp", "--stall-after=1s", status=None).stdout
        time.sleep(0.3)
        return held in text and text

    assert f"rank 2 is in {place}" in wait_until(stall, held, timeout=120)
    assert innermost_sites(scene.snapshot()) == {
        0: site_of(waiting), 1: site_of(waiting), 2: site_of(fault), 3: site_of(waiting)}
    assert site_of(fault) in stall()
    scene.kill()
    held = f"rank 2 had not entered all_reduce {number}; the other 3 waited in it"
    assert "python.gc" not in wait_until(stall, held).split("BY RANK")[1]


def test_an_exception_names_its_rank_and_its_line_and_keeps_no_message(start, telem):
    scene = start("ddp", FAULT="exception").finish(status=1)
    [failure] = [each["failure"] for each in scene.snapshot()["processes"] if each["rank"] == 2]
    assert failure == {"exception": "RuntimeError", "path": ["metrics"],
                       "site": site_of("exception")}
    text = telem("snapshot", "ddp", status=None).stdout
    assert re.search(f"rank 2 failed .*RuntimeError.*{site_of('exception')}", text)
    assert "private" not in text


@pytest.mark.parametrize("name, expected", [("as_lightning", [0, 1]), ("own_ranks", [10, 11])])
def test_the_rank_is_that_of_torch_distributed_unless_the_user_says(play, name, expected):
    assert [rank for rank, _ in ranks(play(name, SLURM_PROCID="0").snapshot())] == expected


def test_a_group_without_a_name_is_timed_and_not_counted(play):
    scene = play("handmade_group")
    assert scene.counts()["torch.all_reduce"] == 1 and entered(scene.snapshot()) == {}


def test_a_wait_for_a_groups_own_method_is_timed_and_one_for_a_future_is_in_doubt(play_unharmed):
    scene = play_unharmed("methods_of_a_group")
    assert scene.counts() == {"torch.all_reduce": 1, "torch.barrier": 1}
    assert scene.check("count(torch.broadcast) == 0") == 2


def test_the_future_of_a_communication_hook_is_ddps_own_wait(play):
    assert play("communication_hook").check("count(torch.all_reduce) == 3") == 0
