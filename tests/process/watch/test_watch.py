"""`telem watch`."""

import json
import re
import signal
import time
from pathlib import Path

import pytest
from support import SANITIZED, SOURCE_DIR, TELEM, stopped, wait_until

SECOND = 10**9
EVENT = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  (\w+) +(.*)$", re.M)
# A rule of its own that each watch gets, by which a test can tell that intervals have passed.
BEAT = "beats == 0"


class Producer:
    def __init__(self, process):
        self.process = process

    def do(self, *lines):
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == "\n"
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Watch:
    def __init__(self, process, log, remarks):
        self.process, self.log, self.remarks = process, log, remarks

    def events(self, *, of_beat=False):
        return [(word, rest) for word, rest in EVENT.findall(self.log.read_text())
                if rest.startswith(BEAT) == of_beat]

    def words(self):
        return [word for word, _ in self.events() if word != "saved"]

    def expect(self, *words):
        wait_until(lambda: len(self.words()) >= len(words), f"{words}")
        assert self.words() == list(words)

    def says(self, text, times=1):
        wait_until(lambda: self.remarks.read_text().count(text) >= times, text)

    def let_intervals_pass(self, producer):
        """Two of them, in which the beat is broken and clears."""
        def cleared():
            return [word for word, _ in self.events(of_beat=True)].count("cleared")

        before = cleared()
        producer.do("add beats 1")
        wait_until(lambda: cleared() > before, "the beat")


@pytest.fixture
def producer(spawn, program):
    def start(*lines, name="trainer", **env):
        process = spawn(program("watch-producer"), env={"TELEM_NAME": name, **env})
        return Producer(process).do("add beats 0", *lines)

    return start


@pytest.fixture
def watch(spawn, tmp_path):
    def start(rules, *arguments, every="20ms"):
        (tmp_path / "rules").write_text(f"{rules}\n{BEAT}\n")
        log, remarks = tmp_path / "log", tmp_path / "remarks"
        with log.open("w") as out, remarks.open("w") as err:
            process = spawn(TELEM, "watch", "rules", "--every", every, *arguments, cwd=tmp_path,
                            stdout=out, stderr=err)
        wait_until(lambda: re.search("watching|waiting for", remarks.read_text()), "the watch")
        return Watch(process, log, remarks)

    return start


def copies(folder):
    return sorted(folder.glob("*.telem"))


def test_a_hang_is_reported_once_saved_and_handed_to_the_command(producer, watch, telem, tmp_path):
    trainer = producer("begin step", "begin load", "end", "end")
    tell = 'echo "$TELEM_WATCH_RULE|$TELEM_WATCH_FILE|$TELEM_WATCH_TARGET|$TELEM_WATCH_VALUE" >told'
    watching = watch("open(step) < 100ms  # a hang", "trainer", "--save", "new/folder", "--",
                     "sh", "-c", f'[ "$TELEM_WATCH_RULE" = "{BEAT}" ] || {tell}')
    trainer.do("begin step", "begin allreduce")
    watching.expect("BREACH")
    told = tmp_path / "told"
    wait_until(lambda: told.exists() and told.read_text().endswith("\n"))
    rule, file, target, value = told.read_text().split("|")
    assert (rule, target) == ("open(step) < 100ms", "trainer") and float(value) >= SECOND / 10
    assert copies(tmp_path / "new/folder") == [tmp_path / file]
    assert "step > allreduce" in watching.log.read_text()
    assert "step > allreduce" in telem("snapshot", tmp_path / file).stdout
    assert '"load"' in telem("trace", tmp_path / file, "-o", "-").stdout
    watching.let_intervals_pass(trainer)
    trainer.do("end", "end")
    watching.expect("BREACH", "cleared")
    watching.process.terminate()
    assert watching.process.wait() == 0


def test_only_what_happens_in_an_interval_counts_and_no_window_is_reset(producer, watch, telem):
    inside = "begin forward", "add download_bytes 64", "end"
    trainer = producer(*inside)
    watching = watch("download_bytes in forward == 0", "trainer")
    trainer.do("add download_bytes 1000")
    watching.let_intervals_pass(trainer)
    assert watching.events() == []
    trainer.do(*inside)
    watching.expect("BREACH", "cleared")
    assert watching.events()[0][1] == "download_bytes in forward == 0: measured 64"
    figures = json.loads(telem("snapshot", "trainer", "--json").stdout)
    assert [counter["value"] for counter in figures["counters"]] == [1, 1128]
    assert figures["processes"][0]["window_sequence"] == 0


def test_an_excepted_span_breaks_no_rule_and_need_not_have_run(producer, watch):
    trainer = producer("begin forward", "add download_bytes 0", "end")
    watching = watch("download_bytes in forward except in logging == 0", "trainer")
    trainer.do("begin forward", "add download_bytes 64", "end")
    watching.expect("BREACH", "cleared")
    trainer.do("begin forward", "begin logging", "add download_bytes 64", "end", "end")
    watching.let_intervals_pass(trainer)
    watching.expect("BREACH", "cleared")


def test_too_many_open_spans_are_a_breach_until_one_ends(producer, watch):
    trainer = producer("begin request")
    watching = watch("open_count(request) <= 1", "trainer")
    trainer.do("begin request")
    watching.expect("BREACH")
    assert watching.events()[0][1] == "open_count(request) <= 1: measured 2"
    trainer.do("end")
    watching.expect("BREACH", "cleared")


def test_a_breach_stands_through_intervals_without_a_sample(producer, watch):
    trainer = producer("took step 1")
    watching = watch("p99(step) < 2s", "trainer")
    for _ in range(2):
        trainer.do(f"took step {3 * SECOND}")
        watching.let_intervals_pass(trainer)
    watching.expect("BREACH")
    trainer.do("took step 1")
    watching.expect("BREACH", "cleared")


@pytest.mark.parametrize("target", [["trainer"], ["job:j"], []], ids=["name", "job", "all"])
def test_it_starts_first_and_follows_a_restart(producer, watch, target):
    watching = watch("open() < 100ms", *target)
    first = producer("begin step", TELEM_JOB="j")
    watching.expect("BREACH")
    first.kill()
    watching.expect("BREACH", "cleared")
    second = producer(TELEM_JOB="j")
    watching.let_intervals_pass(second)
    watching.expect("BREACH", "cleared")
    second.do("begin step")
    watching.expect("BREACH", "cleared", "BREACH")


def test_a_member_that_lives_within_one_interval_is_judged(producer, watch, tmp_path):
    producer("add errors 5", TELEM_JOB="j").kill()
    watching = watch("errors == 0", "job:j", "--once", "--save", "kept", "--", "touch", "ran")
    watching.process.send_signal(signal.SIGSTOP)
    producer("add errors 2", TELEM_JOB="j").kill()
    watching.process.send_signal(signal.SIGCONT)
    assert watching.process.wait() == 1
    assert watching.events()[0] == ("BREACH", "errors == 0: measured 2")
    assert (tmp_path / "ran").exists() and len(copies(tmp_path / "kept")) == 1


def test_what_a_process_did_before_it_took_the_name_is_in_no_interval(producer, watch):
    late = producer("add errors 5", name="")
    old_from = time.monotonic() + 0.2
    wait_until(lambda: time.monotonic() > old_from, "the process to be no newcomer")
    watching = watch("errors == 0", "name:trainer")
    late.do("name trainer")
    watching.says("watching")
    watching.let_intervals_pass(late)
    assert watching.events() == []
    late.do("add errors 1")
    watching.expect("BREACH", "cleared")
    assert watching.events()[0][1] == "errors == 0: measured 1"


def test_a_hang_names_the_rank_that_holds_the_job_up_and_no_earlier_run(producer, watch):
    producer("begin step", "begin save", TELEM_JOB="j", RANK=0).kill()
    ranks = [producer(TELEM_JOB="j", RANK=rank) for rank in range(4)]
    for rank, process in enumerate(ranks):
        process.do("begin step", "begin load_batch" if rank == 2 else "begin allreduce")
    watching = watch("open(allreduce) < 100ms", "job:j", "--once", every="1500ms")
    assert watching.process.wait() == 1
    log = watching.log.read_text()
    assert "rank 2 is in step > load_batch" in log and "step > save" not in log


def test_a_rank_is_watched_alone(producer, watch):
    ranks = [producer("set depth 0", TELEM_JOB="j", RANK=rank) for rank in range(2)]
    watching = watch("depth < 5", "j", "--rank", 1)
    ranks[0].do("set depth 9")
    watching.let_intervals_pass(ranks[1])
    ranks[1].do("set depth 7")
    watching.expect("BREACH")
    assert watching.events()[0][1] == "depth < 5: measured 7"


def test_it_ends_with_a_pid_whose_last_interval_is_too_short_for_lower_limits(producer, watch):
    trainer = producer("add rows 0", "set scale 1")
    watching = watch("rows >= 100\nscale >= 1", trainer.process.pid, every="2s")
    watching.process.send_signal(signal.SIGSTOP)
    trainer.do("add rows 1", "set scale 0").process.communicate()
    watching.process.send_signal(signal.SIGCONT)
    assert watching.process.wait() == 0
    assert watching.events() == [("BREACH", "scale >= 1: measured 0")]


def test_only_the_newest_copies_are_kept_and_other_files_are_not_touched(producer, watch, tmp_path):
    folder = tmp_path / "kept"
    folder.mkdir()
    (folder / "mine.telem").touch()
    (folder / "watch-20200101T000000.000Z-1.telem").touch()
    trainer = producer("add rows 0")
    watching = watch("rows == 0", "trainer", "--save", folder, "--keep", 3)
    for _ in range(5):
        watching.let_intervals_pass(trainer)
    saved = [Path(rest) for word, rest in watching.events() if word == "saved"]
    assert len(saved) == 5 and sorted(folder.iterdir()) == [folder / "mine.telem", *saved[2:]]


def test_a_full_disk_is_an_error_that_does_not_end_it(producer, watch, small_tmpfs, tmp_path):
    folder = tmp_path / "kept"
    folder.mkdir()
    filler = small_tmpfs(1 << 20, folder) / "filler"
    filler.write_bytes(bytes(1 << 20))
    trainer = producer("add rows 0")
    watching = watch("rows == 0", "trainer", "--save", folder, "--",
                     "sh", "-c", 'echo "file: [$TELEM_WATCH_FILE]" >&2')
    watching.let_intervals_pass(trainer)
    watching.says("No space left")
    watching.says("file: []")
    assert list(folder.iterdir()) == [filler]
    filler.unlink()
    watching.let_intervals_pass(trainer)
    assert len(copies(folder)) == 1


def test_a_command_that_hangs_holds_nothing_up_and_is_not_piled_up(producer, watch):
    trainer = producer("add rows 0")
    watching = watch("rows == 0", "trainer", "--", "sleep", 1000)
    for _ in range(3):
        watching.let_intervals_pass(trainer)
    watching.says("still runs", 2)


def test_lost_figures_and_unknown_names_are_said_and_are_no_breach(producer, watch):
    trainer = producer("took step 1")
    watching = watch("count(stpe) == 0\ncount(step) < 5", "trainer")
    watching.expect("waiting")
    assert "did you mean count(step)" in watching.events()[0][1]
    trainer.do(f"took step {2**64 - 1}")
    watching.let_intervals_pass(trainer)
    assert "undecided" in watching.words() and "BREACH" not in watching.words()
    assert "negative_duration" in watching.log.read_text()


def test_a_missing_member_keeps_every_interval_undecided(producer, watch, telem_dir):
    trainer = producer("took step 1", TELEM_JOB="j")
    missing = producer(TELEM_JOB="j")
    next(telem_dir.glob(f"{missing.process.pid}-*.telem")).unlink()
    watching = watch("count(step) < 5", "job:j")
    watching.expect("undecided")
    trainer.do("add beats 1")
    wait_until(lambda: len(watching.events(of_beat=True)) >= 3, "the beat to come and go")
    assert watching.words() == ["undecided"] and "dropped_processes" in watching.log.read_text()


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer holds freed memory back")
def test_memory_and_descriptors_stay_flat_over_restarts(producer, watch, tmp_path):
    watching = watch("open(step) < 1h", "trainer", "--save", "kept", every="1ms")
    own = Path(f"/proc/{watching.process.pid}")

    def after_restarts(count):
        for _ in range(count):
            trainer = producer(*[f"took timer{i} {i}" for i in range(100)], "begin step")
            watching.let_intervals_pass(trainer)
            trainer.kill()
        heap_kib = int(re.search(r"VmData:\s*(\d+)", (own / "status").read_text())[1])
        return heap_kib, len(list((own / "fd").iterdir()))

    early, late = after_restarts(10), after_restarts(100)
    assert late[0] - early[0] < 1024 and late[1] - early[1] < 10


@pytest.mark.parametrize("rules, arguments, complaint", [
    ("p99(step) < 2 mss", [], "rules:1: "),
    ("wall_time() < 2s", [], "telem check"),
    ("beats < 2s", ["trainer"], "rules:1: "),
    (BEAT, ["./copy"], "saved copy"),
    (BEAT, ["--save", "rules/folder"], "Not a directory"),
    (BEAT, ["--", "no-such-program"], "not found"),
    (BEAT, ["--keep", "0"], "--keep"),
])
def test_what_cannot_work_is_refused(producer, telem, tmp_path, rules, arguments, complaint):
    producer()
    telem("save", "trainer", "-o", tmp_path / "copy")
    (tmp_path / "rules").write_text(rules + "\n")
    assert complaint in telem("watch", "rules", "--every", "10ms", *arguments, cwd=tmp_path,
                              status=2, timeout=30).stderr


def test_the_manuals_rules_are_accepted(producer, watch):
    page = (SOURCE_DIR / "docs/hangs.md").read_text()
    trainer = producer("begin step", "begin forward", "add download_bytes 0", "end", "end")
    watching = watch(re.search(r"```text\n(# rules.txt.*?)```", page, re.S)[1], "trainer")
    watching.let_intervals_pass(trainer)
    assert watching.events() == []


@pytest.mark.parametrize("end", ["communicate", "kill"])
@pytest.mark.parametrize("target", [["trainer"], ["name:trainer"], []])
def test_a_process_that_lives_for_less_than_an_interval_is_judged(producer, watch, target, end):
    producer("add download_bytes 1000").kill()
    producer()
    watching = watch("download_bytes == 0", *target)
    with stopped(watching.process):
        brief = producer("add download_bytes 64").process
        getattr(brief, end)()
        brief.wait()
    watching.expect("BREACH", "cleared")
    assert watching.events()[0][1] == "download_bytes == 0: measured 64"
