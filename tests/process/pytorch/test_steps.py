"""The timers of the adapter `torch` in one process, and that the program behaves the same."""

import json
import re

import pytest

PAUSE_NS = 20_000_000


def named(snapshot, kind, name):
    return [metric for metric in snapshot[kind] if metric["name"] == name]


def paths(snapshot, name):
    [timer] = named(snapshot, "timers", name)
    return {tuple(row["path"]): row["count"] for row in timer["by_span"]}


def loop(data, forward, backward, optimizer, step):
    counts = {"torch.data": data, "torch.forward": forward, "torch.backward": backward,
              "torch.optimizer": optimizer, "torch.step": step}
    return {name: count for name, count in counts.items() if count}


@pytest.mark.parametrize("name, counts", [
    ("optimizers_in_turn", loop(3, 6, 6, 6, step=6)),
    ("no_module", loop(0, 0, 4, 4, step=4)),
    ("closure", loop(3, 3, 3, 3, step=3)),
    ("recomputation", loop(3, 3, 3, 3, step=3)),
])
def test_each_kind_of_loop_has_exact_counts(play, name, counts):
    scene = play(name)
    assert scene.counts() == counts
    assert scene.snapshot()["open_spans"] == scene.snapshot()["incomplete"] == []


def test_two_optimizers_end_one_step_when_the_second_has_stepped(play):
    scene = play("two_optimizers")
    assert scene.counts() == loop(5, 10, 5, 10, step=5)
    [step] = named(scene.snapshot(), "timers", "torch.step")
    assert step["total_ns"] >= 5 * PAUSE_NS and step["buckets"][0][1] >= PAUSE_NS


def test_inference_has_no_steps(play_unharmed):
    scene = play_unharmed("inference")
    assert scene.counts() == loop(7, 7, 0, 0, step=0)
    assert scene.check("count(torch.backward) == 0") == 0


def test_no_rule_is_decided_on_the_pieces_of_a_forward_that_is_called_directly(play):
    scene = play("direct_forward")
    assert scene.check("count(between) in torch.forward == 0") == 2
    assert scene.check("count(torch.forward) <= 3") == 2


def test_no_rule_passes_in_a_forward_of_which_nothing_was_seen(play):
    assert play("direct_forward_of_a_layer").check("count(torch.data) in torch.forward == 0") == 1


def test_other_functions_named_forward_and_a_loaders_workers_leave_no_doubt(play):
    assert play("forward_of_no_module").check("count(torch.forward) == 2") == 0


def test_a_steps_parts_add_up_to_it_and_leave_out_what_follows_the_last(play):
    snapshot = play("known_pauses").snapshot()
    parts = {part["labels"]["part"]: part["value"]
             for part in named(snapshot, "counters", "torch.step_ns")}
    totals = {timer["name"]: timer["total_ns"] for timer in snapshot["timers"]}
    pauses = {"data": 1, "forward": 2, "backward": 3, "other": 4, "optimizer": 1}
    for part, count in pauses.items():
        assert parts[part] >= 3 * count * PAUSE_NS
    assert parts["communication"] == 0
    assert parts["forward"] < totals["torch.forward"] - 10 * PAUSE_NS
    assert 0.9 * totals["torch.step"] < sum(parts.values()) <= totals["torch.step"]


def test_a_summary_ends_with_where_a_steps_time_goes(play, telem):
    play("known_pauses")
    table = telem("snapshot", "known_pauses").stdout.split("A STEP'S TIME")[1]
    shares = dict(re.findall(r"^(\w[a-z ]*?)  .* ([\d.]+) %$", table, re.M))
    assert list(shares) == ["data", "forward", "backward", "communication", "optimizer", "the rest"]
    assert 90 < sum(map(float, shares.values())) < 100.5


def test_compare_only_lists_collections_and_what_base_could_not_record(play, telem, tmp_path):
    def compare(change, status):
        base = json.loads(json.dumps(new))
        change(base)
        (tmp_path / "base.json").write_text(json.dumps(base))
        return telem("compare", "--counts-only", "--all", "base.json", "new.json", cwd=tmp_path,
                     status=status).stdout

    def without_adapter(base):
        base["gauges"] = []
        base["timers"] = [timer for timer in named(base, "timers", "step") if not timer["labels"]]

    def without(name):
        return lambda base: base["timers"].remove(named(base, "timers", name)[0])

    new = play("labels").snapshot()
    (tmp_path / "new.json").write_text(json.dumps(new))
    listed = compare(without_adapter, status=0)
    for figure in "count(torch.forward)", "count(inner{", "count(python.gc)":
        assert re.search(f"{re.escape(figure)}.*BASE ran without the adapter torch", listed)
    assert re.search(r"count\(python.gc\).*never judged", compare(without("python.gc"), status=0))
    compare(without("torch.forward"), status=1)


def test_only_the_users_labels_are_timers_and_none_adds_to_the_programs_own(play):
    scene = play("labels")
    snapshot = scene.snapshot("--by", "span")
    assert scene.counts() == {"step": 3, "inner": 3, "decorated": 2, "torch.forward": 3}
    assert [(timer["labels"], timer["count"]) for timer in named(snapshot, "timers", "step")] == [
        ({}, 3), ({"source": "record_function"}, 3)]
    assert named(snapshot, "timers", "python.gc")[0]["count"] > 0
    for rule in ("count(step) == 3", 'count(step{source="record_function"}) == 3',
                 "count(torch.forward) in inner == 3"):
        assert scene.check(rule) == 0, rule


def test_a_label_around_a_pause_encloses_no_other_task_and_is_seen_while_open(play):
    scene = play("labels_in_tasks")
    snapshot = scene.snapshot()
    assert scene.counts() == {"request": 100, "unbroken": 1, "torch.forward": 1}
    assert (paths(snapshot, "torch.forward"), snapshot["incomplete"]) == ({("unbroken",): 1}, [])
    assert scene.check("count(torch.forward) in request == 0") == 2
    assert scene.check("count(torch.forward) in unbroken == 0") == 1
    assert scene.check("open_count() == 100", json.loads(scene.stdout)) == 0


def test_what_is_handed_to_a_pool_stays_in_its_spans_and_in_its_forward(play):
    snapshot = play("pool").snapshot()
    assert paths(snapshot, "torch.forward") == {("outer",): 1, (): 1}
    assert paths(snapshot, "part") == {("outer", "torch.forward"): 1, ("torch.forward",): 1}


def test_a_thread_that_a_forward_starts_is_part_of_it_until_it_ends(play):
    snapshot = play("replicas").snapshot()
    assert paths(snapshot, "torch.forward") == {("outer",): 1, (): 2}
    assert paths(snapshot, "part") == {("outer", "torch.forward"): 3, ("torch.forward",): 1}


def test_numbered_labels_are_bounded_and_crowd_out_no_other(play):
    scene = play("endless_labels")
    assert len(scene.counts()) == 257 and scene.counts()["validate"] == 1
    assert scene.snapshot()["incomplete"] == ["too_many_labels"]


def test_checkpoints_load_and_hold_nothing_of_ours(play_unharmed):
    assert play_unharmed("checkpoints").counts() == {**loop(3, 4, 3, 3, step=3), "torch.save": 3}


def test_a_call_that_comes_from_no_python_frame_works(play_unharmed):
    assert play_unharmed("no_caller").counts() == {"torch.forward": 1, "torch.save": 1}


def test_the_profiler_torchscript_fx_and_export_work_as_before(play_unharmed):
    assert play_unharmed("other_tools").counts()["mine"] == 2


def test_compiled_models_keep_their_graphs_and_their_counts(play_unharmed):
    scene = play_unharmed("compiled_models")
    assert scene.check("count(torch.forward) == 15") == 0
    counts = scene.counts()
    assert counts.pop("torch.compile") >= 5
    assert counts == loop(15, 15, 15, 15, step=15)


def test_no_rule_passes_on_a_label_that_ran_once_plainly_and_then_compiled(play_unharmed):
    scene = play_unharmed("compiled_labels")
    for label in "literal", "attribute", "decorator":
        assert scene.check(f"count({label}) == 1") != 0, label
    assert scene.check("count(outside) == 3") == 0


def test_a_compiled_step_keeps_its_graphs_and_is_counted(play_unharmed):
    scene = play_unharmed("compiled_step")
    assert scene.check("count(torch.step) == 4") == scene.check("count(torch.backward) == 4") == 0
    assert scene.check("count(torch.forward) == 0") == 2


def test_no_rule_passes_on_an_optimizer_that_lies_inside_a_graph(play_unharmed):
    scene = play_unharmed("compiled_optimizer")
    assert scene.check("count(torch.optimizer) == 0") == scene.check("count(torch.step) == 0") == 2


def test_compiled_ddp_keeps_its_graphs_and_its_wait(play_unharmed):
    scene = play_unharmed("compiled_ddp")
    assert scene.check("count(torch.all_reduce) == 3") == 2, "a fourth lies inside a graph"
    counts = scene.counts()
    assert counts["torch.step"] == counts["torch.forward"] == counts["torch.all_reduce"] == 3


def test_no_rule_passes_on_a_functional_collective(play_unharmed):
    scene = play_unharmed("functional_collectives")
    assert [scene.check(f"count(torch.{name}) == 0")
            for name in ("broadcast", "all_reduce", "all_gather")] == [2, 2, 0]


def test_a_devices_thread_works_inside_the_callers_spans(play, request):
    if request.node.callspec.id == "old":
        pytest.skip("only a newer PyTorch lets a device be written in Python")
    [work] = named(play("device_thread").snapshot("--by", "span"), "counters", "work")
    assert {tuple(row["path"]): row["value"] for row in work["by_span"]} == {
        ("first", "torch.backward"): 2, ("second", "torch.backward"): 1,
        ("third", "torch.backward"): 2}
