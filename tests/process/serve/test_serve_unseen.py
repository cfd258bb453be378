"""Processes in no job that come and go between two looks of the server's."""

import os
import time

import pytest
from support import TELEM, run, stopped, wait_until

MOST_UNSEEN = 1024


def items_by_pid(server):
    return {int(sample.labels["pid"]): int(sample.value)
            for sample in server.scrape().select("telem_items_total")}


def come_and_go(produce, count, end="exit", **options):
    items = {}
    for value in range(1, count + 1):
        record = produce(**options)("counter", "items", value)
        getattr(record, end)()
        items[record.pid] = value
    return items


@pytest.mark.parametrize("end", ["exit", "kill"])
@pytest.mark.parametrize("target", [[], ["trainer"]])
def test_each_is_scraped_also_beyond_the_64_that_a_directory_keeps(serve, produce, target, end):
    server = serve(*target)
    with stopped(server.child):
        items = come_and_go(produce, 70, end)
        other = come_and_go(produce, 1, end, name="other")
    assert items_by_pid(server) == (items if target else items | other)
    assert server.scrape().value("telem_exporter_dropped_processes") == "0"


def test_a_segment_waits_for_every_server_and_for_nobody_else(serve, produce, telem_dir):
    quick, slow = serve(), serve()
    with stopped(slow.child):
        items = come_and_go(produce, 2)
        assert items_by_pid(quick) == items
        assert "trainer" not in run(TELEM, "list").stdout
        run(TELEM, "gc")
    assert items_by_pid(slow) == items_by_pid(quick) == items
    assert os.listdir(telem_dir) == []


def test_a_process_that_has_been_seen_takes_its_segment_along(serve, produce, telem_dir):
    server = serve()
    record = produce()("counter", "items", 5)
    assert items_by_pid(server) == {record.pid: 5}
    with stopped(server.child):
        record.exit()
        assert os.listdir(telem_dir) == []


def test_what_waited_for_a_killed_server_goes_with_the_next_process(serve, produce, telem_dir):
    server = serve()
    with stopped(server.child):
        come_and_go(produce, 1)
        assert len(os.listdir(telem_dir)) == 1
        server.child.kill()
    server.child.wait()
    come_and_go(produce, 1)
    assert os.listdir(telem_dir) == []


def leave_unseen(telem_dir, numbers):
    for number in numbers:
        (telem_dir / f"1-{number << 8:016x}-0.unseen").touch()


def dropped(server):
    return int(server.scrape().value("telem_exporter_dropped_processes"))


def test_only_so_many_wait_and_the_loss_is_told(serve, produce, telem_dir):
    server = serve("trainer")
    with stopped(server.child):
        leave_unseen(telem_dir, range(1, MOST_UNSEEN + 11))
        produce(name="other")
        assert len(list(telem_dir.glob("1-*.unseen"))) <= MOST_UNSEEN
    wait_until(lambda: dropped(server) == 1)
    assert dropped(server) == 1
    record = produce()("counter", "items", 5)
    assert items_by_pid(server) == {record.pid: 5}


def test_a_stopped_servers_loss_is_not_that_of_one_that_keeps_up(serve, produce, telem_dir):
    quick, slow = serve(), serve()
    with stopped(slow.child):
        leave_unseen(telem_dir, range(1, MOST_UNSEEN + 1))
        # Files are stamped by a clock that ticks every 10 ms at the slowest.
        time.sleep(0.05)
        assert dropped(quick) == 0
        with stopped(quick.child):
            items = come_and_go(produce, 3)
        assert (items_by_pid(quick), dropped(quick)) == (items, 0)
    assert (items_by_pid(slow), dropped(slow)) == (items, 1)
