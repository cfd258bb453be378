"""Late is not lost, and what is lost shows: the CUDA adapter on the stand-in, and its readers."""

import json
import re
import signal
import urllib.request

import pytest

from observed import Observed, Snapshot, live, paused, scenes
from support import TELEM, resume, run, wait_until


def play(scene, **options):
    return Observed(scenes("cupti"), scene, **options)


def start(spawn, scene, *options):
    return spawn(TELEM, "run", *options, "--", scenes("cupti"), scene)


def launches(snapshot):
    return sum(count for count, _ in snapshot.kernels().values())


@pytest.fixture
def pipeline(spawn):
    """A loop that has submitted its second step and waited for its first, and is paused."""
    child = start(spawn, "pipeline")
    return child, paused(child)


def test_a_pipelined_loop_never_flushes_at_its_waits_and_loses_nothing(spawn, tmp_path):
    child = start(spawn, "pipeline", "-o", tmp_path / "figures")
    pid = paused(child)
    resume(child)
    wait_until(lambda: launches(live(pid)) > 500, "records of the running loop")
    for _ in range(2):
        resume(child)
    submitted, flushes = map(int, child.stdout.readline().split())
    assert (child.wait(), flushes) == (0, 0)
    seen = Snapshot((tmp_path / "figures").read_text())
    assert (seen.kernels(), seen.json["incomplete"]) == ({"k": (submitted, submitted)}, [])


def test_a_slow_pipelined_loop_does_not_wait_for_a_large_buffer_to_fill(spawn):
    pid = paused(start(spawn, "slow_pipeline"))
    wait_until(lambda: launches(live(pid)) > 0, "the first of 65 launches")


def test_late_work_raises_no_banner_and_no_alert(spawn, pipeline):
    _, pid = pipeline
    text = run(TELEM, "snapshot", pid).stdout
    assert not re.search(r"\bincomplete", text) and "still to come" in text
    assert not re.search(r"\bincomplete", run(TELEM, "top", pid, "-b", "-n", 1).stdout)

    url = spawn(TELEM, "serve", "--listen", "127.0.0.1:0").stdout.readline().strip().rstrip("/")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    scrape = direct.open(f"{url}/metrics").read().decode()
    assert 'cause="records_late"' in scrape
    assert "\ntelem_exporter_incomplete 0\n" in scrape and "telem_process_incomplete" not in scrape
    for page in "view", "processes":
        shown = json.load(direct.open(f"{url}/api/{page}"))
        assert (shown["incomplete"], shown["advice"]) == ([], [])


def test_a_sample_that_lacks_awaited_work_is_undecided(pipeline, tmp_path):
    _, pid = pipeline
    (tmp_path / "sample").write_text(run(TELEM, "snapshot", pid, "--json").stdout)
    (tmp_path / "budget").write_text("download_bytes == 0\n")
    result = run(TELEM, "check", tmp_path / "budget", tmp_path / "sample", status=2)
    assert "records_late" in result.stdout + result.stderr


def test_watch_judges_late_work_when_it_comes(spawn, pipeline, tmp_path):
    child, pid = pipeline
    (tmp_path / "rules").write_text("download_bytes == 0\ncount(sync) == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", pid, "--every", "50ms")
    watch.stderr.readline()
    said = []

    def wait_for(text):
        while not said or text not in said[-1]:
            said.append(watch.stdout.readline())
            assert said[-1]

    resume(child)
    wait_for("BREACH     count(sync)")
    resume(child)
    wait_for("BREACH     download_bytes")
    assert "undecided" not in "".join(said)


def test_what_was_late_when_the_process_was_killed_is_lost():
    seen = play("killed_pipeline", status=128 + signal.SIGKILL)
    assert seen.json["incomplete"] == ["ended_too_soon"]
    assert "incomplete: ended_too_soon" in seen.stderr


def test_a_poll_flushes_nothing():
    seen = play("allocator")
    assert (seen.stdout, launches(seen), seen.json["incomplete"]) == ("0\n", 1000, [])


def test_a_lost_graph_launch_and_upload_are_late_and_then_lost(spawn):
    child = start(spawn, "lost_graph_and_upload")
    window = Snapshot(child.stdout.readline())
    assert (launches(window), window.moved()) == (100, (0, 0, 0))
    assert window.json["incomplete"]
    pid = paused(child)
    wait_until(lambda: live(pid).json["incomplete"] == ["lost_launches", "lost_transfers"],
               "the end of patience")


@pytest.mark.parametrize("scene, found", [("lost_node", 199), ("lost_unawaited", 100),
                                          ("lost_unknown_graph", 0), ("lost_in_child", 10),
                                          ("lost_in_added_child", 20)])
def test_a_graph_launch_with_too_few_records_is_a_loss(scene, found):
    seen = play(scene)
    assert (launches(seen), seen.json["incomplete"]) == (found, ["lost_launches"])


def test_a_child_graph_owes_its_records_for_as_long_as_it_is_there():
    seen = play("children")
    assert (launches(seen), seen.json["incomplete"]) == (11 + 1, [])


@pytest.mark.parametrize("scene, moved, causes", [
    ("batches", 3 * 123, []), ("lost_in_batch", 120, ["lost_transfers"]),
    ("lost_in_3d_batch", 100, ["lost_transfers"])])
def test_a_batch_of_copies_owes_its_bytes_in_any_number_of_records(scene, moved, causes):
    if scene.encode() + b"\0" not in scenes("cupti").read_bytes():
        pytest.skip("batches of copies need the headers of CUDA 13")
    seen = play(scene)
    assert (seen.moved(), seen.json["incomplete"]) == ((0, moved, 0), causes)


def test_work_that_has_no_record_by_nature_is_no_loss():
    seen = play("recordless")
    assert (launches(seen), seen.json["incomplete"]) == (3, [])
    assert Snapshot(seen.stdout).json["incomplete"] == []


def test_a_copy_without_times_counts_and_says_that_busy_time_is_too_low():
    seen = play("untimed_copy")
    assert (seen.moved(), seen.json["incomplete"]) == ((4096, 0, 0), ["untimed_work"])


def test_work_that_comes_too_late_to_tell_what_it_overlapped_says_so():
    seen = play("overtaken")
    assert (launches(seen), seen.json["incomplete"]) == (40001, ["unknown_overlap"])
