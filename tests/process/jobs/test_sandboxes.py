"""Under limits and in sandboxes the program runs as it would, and figures are right or say why."""

import errno
import json
import os
import resource
import shutil

import pytest
from jobs.members import (MEMBER, MIB, NOBODY, exact, job_of, lacking, limited, outcome,
                          snapshot_of, unsanitized, value)
from support import BUILD_DIR, TELEM, resume, run

FAMILY = ["unit", "fork", "unit", "fork", "unit", "end", "unit", "end", "unit"]


@unsanitized
def test_a_run_of_20_processes_works_in_8_gib_of_address_space():
    figures = job_of(MEMBER, "at-once", 20, preexec_fn=limited(resource.RLIMIT_AS, 8192 * MIB))
    assert outcome(figures) == exact(20)


@unsanitized
def test_many_threads_leave_the_program_most_of_a_small_address_space():
    run(MEMBER, "threads", 200, "malloc", 128 * MIB,
        env={"TELEM_KEEP": "always", "MALLOC_ARENA_MAX": 1},
        preexec_fn=limited(resource.RLIMIT_AS, 256 * MIB))
    assert outcome(snapshot_of()) == exact(200 * 12000)


@pytest.fixture
def locking_member(telem_dir):
    """The start of a command, and its options. Root may lock any amount."""
    user = ["setuid", NOBODY] if os.geteuid() == 0 else []
    if user:
        os.chown(telem_dir, NOBODY, NOBODY)
    return [MEMBER, *user], {"preexec_fn": limited(resource.RLIMIT_MEMLOCK, 8 * MIB)}


@unsanitized
@pytest.mark.parametrize("locks_early", [True, False], ids=["before it records", "after"])
def test_a_program_that_locks_its_memory_keeps_its_limit_as_the_segment_grows(
        locking_member, locks_early):
    member, options = locking_member
    first = ["unit", "storages", 100]
    steps = ["mlockall", *first] if locks_early else [*first, "mlockall"]
    run(*member, *steps, "no-descriptors", "storages", 60000, "threads", 2, "malloc", MIB,
        env={"TELEM_KEEP": "always", "TELEM_RECORD_RING_BYTES": "16M", "MALLOC_ARENA_MAX": 1},
        **options)
    figures = snapshot_of()
    assert outcome(figures) == exact(1 + 2 * 12000)
    assert [timer["count"] for timer in figures["timers"]] == [1 + 2 * 12000]
    assert {gauge["value"] for gauge in figures["gauges"]} == {60100}
    assert figures["processes"][0]["used_bytes"] > 16 * MIB


@unsanitized
def test_a_first_record_adds_under_a_mebibyte_to_what_mlockall_counts(locking_member, spawn):
    def locked_kib(**env):
        member, options = locking_member
        program = spawn(*member, "unit", "storages", 100, "mlockall", "wait", env=env, **options)
        assert int(program.stdout.readline()) == program.pid
        with open(f"/proc/{program.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmLck:"))

    assert 0 < locked_kib() - locked_kib(TELEM_OFF=1) < 1024


def test_where_a_mapping_cannot_be_copied_the_whole_file_is_mapped():
    figures = job_of(MEMBER, "deny", "mremap", "threads", 2)
    assert outcome(figures) == exact(2 * 12000)
    assert figures["errors"] == []


@pytest.mark.parametrize("denied", ["wipeonfork populate seek-hole", "dontfork", "madvise",
                                    "getrandom statfs", "fallocate"])
def test_a_family_is_exact_without_these_calls(denied):
    sandbox = [MEMBER, *(word for call in denied.split() for word in ("deny", call)), "exec"]
    output = run(*sandbox, TELEM, "run", "-o", "-", MEMBER, "names", 2000, *FAMILY).stdout
    figures = json.loads(output)
    assert outcome(figures) == exact(5)
    assert len(figures["processes"]) == 3


@pytest.mark.parametrize("denied", ["wipeonfork", "dontfork"])
def test_a_child_does_not_keep_its_dead_parent_alive(spawn, denied):
    parent = spawn(MEMBER, "deny", denied, "unit", "fork", "wait", "end")
    parent.stdout.readline()
    parent.kill()
    parent.wait()
    assert snapshot_of(parent.pid)["processes"][0]["state"] == "dead"
    resume(parent)


def test_a_refused_system_call_is_not_taken_for_a_full_file_system():
    no_backing = ["deny", "madvise", "deny", "fallocate"]
    assert int(run(MEMBER, *no_backing, "status").stdout) == -errno.EPERM
    assert job_of(MEMBER, "unit", *no_backing, "names", 100)["incomplete"] == ["not_permitted"]
    assert outcome(job_of(MEMBER, "deny", "ftruncate", "unit")) == lacking(0, 1)


def test_a_late_init_says_that_it_cannot_let_the_group_in():
    assert int(run(MEMBER, "unit", "init-for-group").stdout) == -errno.EALREADY
    assert run(MEMBER, "init-for-group", "init-for-group").stdout.split() == ["0", "0"]


def test_two_copies_of_the_library_each_keep_their_own_figures(spawn, tmp_path):
    copy = shutil.copy(BUILD_DIR / "libtelemetry/record/libtelemetry.so", tmp_path / "copy.so")
    member = spawn(MEMBER, "unit", "second-copy", copy, "unit", "wait")
    member.stdout.readline()
    figures = snapshot_of(member.pid)
    assert outcome(figures) == exact(2)
    assert (value(figures, "second"), value(figures, "other")) == (100, 1)
    assert [timer["count"] for timer in figures["timers"]] == [2]
