"""Bytes moved, live memory and busy time."""

import pytest

from adapters.observed import live, paused, stream_events
from lavapipe import DEVICE, Played, environment, scene
from support import TELEM


def at_pause(spawn, name, odd=""):
    return live(paused(spawn(TELEM, "run", "--", *scene(name), env=environment(odd))))


def test_in_shared_memory_a_buffers_usage_says_which_way_a_copy_goes(tmp_path):
    seen = Played("buffers", save=tmp_path / "copy")
    assert seen.moved() == (2 * (1 + 2 + 4 + 512), 2 * (8 + 16 + 256), 2 * (32 + 64))
    assert seen.kernels() == {} and seen.json["incomplete"] == []
    events = stream_events(tmp_path / "copy")
    assert [(event["name"], event["bytes"]) for event in events] == 2 * [
        ("upload", 1), ("upload", 2), ("upload", 4), ("download", 8), ("download", 16),
        ("copy", 32), ("copy", 64), ("download", 256), ("upload", 512), ("memset", 1024)]
    assert seen.busy_ns(DEVICE) == sum(event["duration_ns"] for event in events) > 0


def test_on_a_discrete_device_its_memory_says_so_and_the_hosts_is_not_live_memory(spawn):
    seen = at_pause(spawn, "discrete", "discrete")
    assert seen.moved() == (1, 2, 4)
    assert seen.live_bytes(DEVICE) == 256 + 6 * 4096


def test_a_queue_for_transfers_only_is_timed_if_the_host_may_reset_queries(monkeypatch, tmp_path):
    monkeypatch.setenv("HOST_QUERY_RESET", "1")
    seen = Played("buffers", "transfers_only", save=tmp_path / "copy")
    durations = [event["duration_ns"] for event in stream_events(tmp_path / "copy")]
    assert len(durations) == 20 and seen.busy_ns(DEVICE) == sum(durations) > 0
    assert seen.json["incomplete"] == []


@pytest.mark.parametrize("odd", ["transfers_only", "no_timestamps"])
def test_copies_without_times_count_and_make_the_window_incomplete(odd):
    seen = Played("buffers", odd)
    assert seen.moved() == Played("buffers").moved()
    assert seen.adapter_errors() == {"untimed_work": 20}
    assert seen.json["incomplete"] == ["untimed_work"]
    assert "copy on a compute queue or enable hostQueryReset" in seen.stderr


def test_live_memory_is_the_programs_alone_and_ends_at_0(spawn):
    assert at_pause(spawn, "buffers").live_bytes(DEVICE) == 256 + 5 * 4096
    assert Played("buffers").live_bytes(DEVICE) == 0


def test_images_count_by_layer_block_and_aspect():
    texels, bc1 = 10 * 6, 3 * 2 * 8
    assert Played("images").moved() == (
        3 * texels * 8 + bc1, texels * (4 + 1) + bc1, (3 + 1) * texels * 8)


def test_a_blit_or_resolve_counts_the_bytes_of_the_hosts_image_or_else_those_that_it_writes():
    seen = Played("blits")
    assert seen.moved() == (2 * 2 * 4, 3 * 3 * 4 + 5 * 4, 7 * 4 + 4 * 4 * 8)
    assert seen.json["incomplete"] == []


def test_a_clear_is_busy_time_and_moves_nothing():
    seen = Played("clear")
    assert seen.busy_ns(DEVICE) > 0
    assert (seen.moved(), seen.json["incomplete"]) == ((0, 0, 0), [])
    assert Played("clear", "no_timestamps").json["incomplete"] == ["untimed_work"]


def test_a_render_pass_is_busy_time_and_no_kernel(spawn):
    seen = at_pause(spawn, "passes")
    assert seen.busy_ns(DEVICE) > 0 and seen.kernels() == {}


def test_nothing_of_the_layers_lands_inside_a_suspended_pass_so_it_is_untimed():
    seen = Played("passes")
    assert (seen.kernels(), seen.adapter_errors()) == ({"work": (2, 2)}, {"untimed_work": 1})


def test_a_program_with_an_accelerator_set_is_not_counted_twice():
    seen = Played("counts_for_itself")
    for name, value in ("upload_bytes", 4096), ("submissions", 1):
        assert seen.find("counters", name)["value"] == value
        assert seen.find("counters", f"driver_{name}")["value"] == value
