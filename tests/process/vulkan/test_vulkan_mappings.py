"""Budgets on bytes, where the host and the device share their memory."""

import json

import pytest

from adapters.observed import Observed, Snapshot, findings, paused
from lavapipe import Played, environment, scene
from support import TELEM, resume, run

UP, DOWN = 64, 4
BOTH = {"upload_bytes", "download_bytes"}


@pytest.mark.parametrize("name", ["plain_staging", "staging_of_any_use", "one_staging_buffer",
                                  "staging_of_both_kinds", "mapped_beside"])
def test_staged_bytes_are_exact_whatever_the_staging_buffers_usage(name):
    seen = Played(name)
    assert (seen.moved(), seen.hidden()) == ((UP, DOWN, 0), set())
    assert findings(seen, f"upload_bytes == {UP}", f"download_bytes == {DOWN}") == ["holds"] * 2
    assert "too low" not in seen.stderr


def test_what_is_counted_beside_a_mapping_can_still_break_a_rule():
    seen = Played("everything_mapped")
    assert (seen.moved(), seen.hidden()) == ((UP, DOWN, 0), BOTH)
    assert findings(seen, "download_bytes == 0", f"download_bytes <= {DOWN}",
                    f"upload_bytes >= {UP}") == ["broken", "hidden", "holds"]


@pytest.mark.parametrize("name", ["read_directly", "given_by_template", "given_by_push",
                                  "given_by_address"])
def test_a_mapping_that_kernels_can_reach_leaves_only_rules_on_its_bytes_undecided(name):
    seen = Played(name)
    assert (seen.moved(), seen.json["incomplete"]) == ((0, 0, 0), [])
    assert findings(seen, "download_bytes == 0", "upload_bytes / submissions < 1 KiB",
                    "copy_bytes == 0", "submissions == 1") == ["hidden", "hidden", "holds", "holds"]
    assert "so upload_bytes and download_bytes may be too low" in seen.stderr


@pytest.mark.parametrize("rule, status", [("download_bytes == 0", 2), ("launches() == 1", 0)])
def test_launches_can_be_gated_beside_a_mapping(tmp_path, rule, status):
    (tmp_path / "budgets.txt").write_text(rule)
    result = run(TELEM, "check", tmp_path / "budgets.txt", "--", *scene("read_directly"),
                 env=environment(validate=False), status=status)
    assert ("bytes can move uncounted" in result.stdout) == (status == 2)


def test_a_buffer_that_was_mapped_only_before_any_work_hides_no_download():
    assert Played("filled_then_given").hidden() == {"upload_bytes"}


@pytest.mark.parametrize("name", ["taken_for_staging", "staging_with_an_address"])
def test_a_copy_to_what_a_kernel_may_use_too_breaks_no_rule(name):
    seen = Played(name)
    assert seen.find("counters", "misjudged_bytes")["value"] == DOWN
    assert findings(seen, "download_bytes == 0", "copy_bytes == 0") == ["hidden"] * 2


def next_window(pid):
    return Snapshot(run(TELEM, "snapshot", f"pid:{pid}", "--reset", "--json").stdout)


def test_a_mapping_casts_doubt_only_on_the_windows_in_which_it_was_open(spawn):
    child = spawn(TELEM, "run", "--", *scene("mapped_now_and_then"), env=environment())
    windows = []
    for _ in range(3):
        windows.append(next_window(paused(child)).hidden())
        resume(child)
    assert windows == [{"upload_bytes"}, set(), BOTH]


def test_a_mapping_that_stays_open_casts_doubt_on_windows_without_any_call(spawn):
    pid = paused(spawn(TELEM, "run", "--", *scene("read_and_exit"), env=environment()))
    assert [next_window(pid).hidden() for _ in range(2)] == [BOTH, BOTH]


def test_a_process_that_ends_with_a_mapping_open_leaves_its_doubt_behind():
    assert Observed(*scene("read_and_exit"), env=environment()).hidden() == BOTH


def test_compare_does_not_take_bytes_that_moved_into_a_mapping_for_an_improvement(tmp_path):
    def compare(base, new):
        result = run(TELEM, "compare", "--format=json", "--filter", "download_bytes",
                     tmp_path / base, tmp_path / new, status=None)
        return result.returncode, result.stdout

    for name in "plain_staging", "read_directly":
        (tmp_path / name).write_text(json.dumps(Played(name).json))
    status, output = compare("plain_staging", "read_directly")
    assert status == 2 and '"hidden"' in output
    status, output = compare("read_directly", "read_directly")
    assert status == 0 and "without what mappings hide" in output
