"""Copies from many hosts, in a folder, in one file or on standard input, read as one job."""

import json
import os
import re
import struct
import subprocess
import tarfile
import time
import urllib.request

import pytest
from cli_scenario import PRODUCER, advance, counters, rows, start
from copies import PID, START_UNIX, USED, add_to, edit_images, renewed_every
from support import SOURCE_DIR, TELEM, wait_until

DAY_NS = 86400 * 10 ** 9


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run42").mkdir()
    return tmp_path / "run42"


def host(telem, spawn, folder, name, ranks, *steps, world=4, slow=(), job=None):
    """Ranks that count 10**rank items each, and go on running; their copy is NAME.telem."""
    job = job or f"job-of-{name}"
    producers = [start(spawn, "count", "items", 10 ** rank,
                       *["timer", "load", 9000000 if rank in slow else 1000000] * 10, *steps,
                       TELEM_JOB=job, TELEM_HOST=name, RANK=rank, WORLD_SIZE=world)
                 for rank in ranks]
    telem("save", f"job:{job}", "-o", folder / f"{name}.telem")
    return producers


def snapshot(telem, target, *more):
    return json.loads(telem("snapshot", target, "--json", *more).stdout)


def piped(data, *arguments):
    return subprocess.run([TELEM, *arguments], input=data, capture_output=True, timeout=60)


def joined(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


def test_two_hosts_make_one_job_in_every_form(telem, spawn, folder, tmp_path):
    host(telem, spawn, folder, "a", [0, 1])
    host(telem, spawn, folder, "b", [2, 3], slow=[3])
    (tmp_path / "cat").write_bytes(joined(folder))
    (folder / "slurm-1.out").write_text("the job's log")
    (folder / "checkpoints").mkdir()
    os.mkfifo(folder / "pipe")
    for draft in ".draft.telem", "c.telem.part", "c.telem.tmp":
        (folder / draft).write_bytes((folder / "a.telem").read_bytes()[:600])
    telem("save", folder, "-o", tmp_path / "saved")

    for target in folder, tmp_path / "cat", tmp_path / "saved":
        figures = snapshot(telem, target)
        assert (counters(figures), figures["incomplete"]) == ({"items": 1111}, [])
        assert [(one["rank"], one["host"]) for one in figures["processes"]] == [
            (0, "a"), (1, "a"), (2, "b"), (3, "b")]
        spread = rows(telem("snapshot", target).stdout, "load")[-1]
        assert spread[1] == "4" and spread[-1].startswith("rank 3")
    result = piped((tmp_path / "cat").read_bytes(), "snapshot", "-", "--json")
    assert counters(json.loads(result.stdout)) == {"items": 1111}


def test_of_two_ages_the_newer_counts(telem, spawn, folder):
    (producer,) = host(telem, spawn, folder, "a", [0], "wait", "count", "items", 5, world=1)
    old = (folder / "a.telem").read_bytes()
    advance(producer)
    telem("save", "job:job-of-a", "-o", folder / "a.telem")
    new = (folder / "a.telem").read_bytes()

    for data, items in (old + old, 1), (old + new, 6), (new + old, 6):
        assert counters(json.loads(piped(data, "snapshot", "-", "--json").stdout)) == {
            "items": items}


def test_a_member_that_a_newer_copy_has_folded_counts_once(telem, spawn, folder):
    for name in "a", "b":
        start(spawn, "count", "items", 0, TELEM_JOB="same", TELEM_HOST=name)
        for age in range(2):
            subprocess.run(["sh", "-c", 'for i in $(seq 150); do "$0" count items 1; done',
                            PRODUCER], check=True,
                           env={**os.environ, "TELEM_JOB": "same", "TELEM_HOST": name})
            if age:
                telem("gc")
            telem("save", "job:same", "-o", folder / f"{name}{age}.telem")
        for path in os.scandir(os.environ["TELEM_DIR"]):
            if path.is_file():
                os.unlink(path)

    figures = snapshot(telem, folder)
    assert figures["folded_processes"] > 0
    assert (counters(figures), figures["incomplete"]) == ({"items": 600}, [])


@pytest.mark.parametrize("between", [[], [TELEM, "run", "--"]], ids=["inside", "two deep"])
def test_runs_inside_a_run_count_once_though_they_save_to_its_folder(telem, folder, between):
    """The outer run folds the first inner one, and then their copies share no process."""
    script = '''"$@" "$0" count items 1
                until "$1" snapshot "job:$TELEM_JOB" --json | grep -q '"folded_processes": *[1-9]'
                do for i in $(seq 50); do "$0" count items 0; done; done
                "$@" "$0" count items 10'''
    telem("run", "--save", folder, "--", "sh", "-c", script, PRODUCER, *between, TELEM, "run",
          "--save", folder, "--")

    assert len(list(folder.iterdir())) == 3
    for data in joined(folder), b"".join(piped(b"", "save", path, "-o", "-").stdout
                                         for path in folder.iterdir()):
        assert counters(json.loads(piped(data, "snapshot", "-", "--json").stdout)) == {"items": 11}
    figures = snapshot(telem, folder)
    assert (counters(figures), figures["incomplete"]) == ({"items": 11}, [])


def test_uptimes_do_not_show(telem, spawn, folder):
    """To a reader, a host that booted a day earlier is one whose monotonic times are larger."""
    host(telem, spawn, folder, "a", [0], "launch", "gemm", 5, 1, world=2)
    later = ["unshare", "--user", "--map-root-user", "--time", "--monotonic", "86400", "--fork"]
    if subprocess.run([*later, "true"], capture_output=True).returncode:
        pytest.skip("no time namespaces here")
    subprocess.run([*later, TELEM, "run", "--save", folder / "b.telem", "--", PRODUCER, "launch",
                    "gemm", "5", "1"], check=True, capture_output=True,
                   env={**os.environ, "RANK": "1", "WORLD_SIZE": "2"})

    assert snapshot(telem, folder / "b.telem")["processes"][0]["start_ns"] > DAY_NS
    figures = snapshot(telem, folder)
    first, second = (launch["time_ns"] for launch in figures["launches"])
    assert 0 < second - first < DAY_NS / 100
    assert figures["window"]["duration_ns"] < DAY_NS / 100
    times = [event["ts"] for event in json.loads(telem("trace", folder).stdout)["traceEvents"]]
    assert max(times) * 1000 < DAY_NS / 100


def test_a_wrong_clock_leaves_durations_and_ages_alone(telem, spawn, folder):
    host(telem, spawn, folder, "a", [0, 1], "launch", "gemm", 5, 1)
    host(telem, spawn, folder, "b", [2, 3], "launch", "gemm", 5, 1)
    assert "clocks" not in telem("trace", folder).stderr
    add_to(folder / "b.telem", START_UNIX, DAY_NS)

    figures = snapshot(telem, folder)
    assert figures["window"]["duration_ns"] < DAY_NS / 100 and figures["incomplete"] == []
    ages = [row[3] for row in rows(telem("snapshot", folder).stdout, "gemm [f32]")[1:]]
    assert len(ages) == 4 and all(age.endswith("s") for age in ages)


def test_the_timeline_says_that_ranks_seem_never_to_have_met(telem, spawn, folder):
    for rank, name in enumerate("abc"):
        host(telem, spawn, folder, name, [rank], world=3)
    add_to(folder / "a.telem", START_UNIX, -DAY_NS // 2)

    result = piped(joined(folder), "trace", "-")
    assert re.search(rb"clocks seem to disagree \(a is 1[12] h \d+ min behind\)", result.stderr)
    events = json.loads(result.stdout)["traceEvents"]
    assert "clocks disagree" in [event["name"] for event in events]

    url = spawn(TELEM, "serve", folder, "--listen", "127.0.0.1:0").stdout.readline().strip()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{url}api/view") as answer:
        assert json.load(answer)["timeline_note"].startswith("The hosts' clocks seem to disagree")


def test_the_timeline_says_that_a_clock_is_ahead_of_its_file(telem, spawn, folder, tmp_path):
    for rank, name in enumerate("ab"):
        host(telem, spawn, folder, name, [rank], world=2)
        renewed_every(folder / f"{name}.telem", 3600)
    add_to(folder / "b.telem", START_UNIX, 30 * 10 ** 9)
    telem("save", folder, "-o", tmp_path / "saved")

    for target in folder, tmp_path / "saved":
        end = json.loads(telem("trace", target, "--format", "jsonl").stdout.splitlines()[-1])
        assert "(b is 30 s ahead)" in end["clocks"]


def test_a_file_server_whose_clock_is_behind_makes_no_host_stale(telem, spawn, folder):
    host(telem, spawn, folder, "a", [0], world=1)
    renewed_every(folder / "a.telem", 60, age=3600)
    assert snapshot(telem, folder)["incomplete"] == []

    add_to(folder / "a.telem", START_UNIX, -3600 * 10 ** 9)
    renewed_every(folder / "a.telem", 60)
    assert snapshot(telem, folder)["incomplete"] == ["stale_host"]


def test_absent_ranks_make_joined_copies_incomplete(telem, spawn, folder, tmp_path):
    host(telem, spawn, folder, "a", [0, 1], world=8)
    host(telem, spawn, folder, "b", [2, 3], world=8)
    budgets = tmp_path / "budgets"
    budgets.write_text("items < 5000\n")

    assert "missing_ranks" in telem("check", budgets, folder, status=2).stdout
    assert b"missing_ranks" in piped(joined(folder), "check", budgets, "-").stdout
    assert "missing_ranks (ranks 4 to 7 of 8)" in telem("snapshot", folder).stdout
    assert snapshot(telem, folder, "--rank", 2)["incomplete"] == []
    for own in "job:job-of-a", folder / "a.telem":
        assert "of ranks 0 to 1 of 8" in telem("check", budgets, own).stdout
        assert "2 processes of ranks 0 to 1 of 8 (" in telem("snapshot", own).stdout


def test_a_copy_of_a_chosen_rank_lacks_none_until_it_is_joined(telem, spawn, folder, tmp_path):
    host(telem, spawn, folder, "a", [0, 1, 2], world=3)
    (tmp_path / "chosen").mkdir()
    first, second = tmp_path / "chosen/0.telem", tmp_path / "chosen/1.telem"
    telem("save", folder, "--rank", 0, "-o", first)
    assert snapshot(telem, first)["incomplete"] == []
    assert snapshot(telem, first.parent)["incomplete"] == ["missing_ranks"]

    telem("save", folder, "--rank", 1, "-o", second)
    (tmp_path / "both").write_bytes(joined(first.parent))
    assert snapshot(telem, tmp_path / "both")["incomplete"] == ["missing_ranks"]


def test_a_host_that_stops_renewing_is_stale(telem, spawn, folder, tmp_path):
    host(telem, spawn, folder, "a", [0, 1])
    host(telem, spawn, folder, "b", [2, 3], "open", "load_batch")
    renewed_every(folder / "a.telem", 500)
    renewed_every(folder / "b.telem", 500, age=1300)
    assert snapshot(telem, folder)["incomplete"] == []

    renewed_every(folder / "b.telem", 500, age=1700)
    telem("save", folder, "-o", tmp_path / "saved")
    for target in folder, tmp_path / "saved":
        figures = snapshot(telem, target)
        assert (counters(figures), figures["incomplete"]) == ({"items": 1111}, ["stale_host"])
        assert [span["name"] for span in figures["open_spans"]] == ["load_batch"] * 2
        assert [one["stale"] for one in figures["processes"]] == [False, False, True, True]
        assert "incomplete: stale_host (b): " in telem("snapshot", target).stdout
        assert telem("list", target).stdout.count("b (stale)") == 2


def test_a_host_is_stale_by_its_own_clock_in_copies_that_cat_has_joined(telem, spawn, folder):
    def causes():
        return json.loads(piped(joined(folder), "snapshot", "-", "--json").stdout)["incomplete"]

    for rank, name in enumerate("ab"):
        host(telem, spawn, folder, name, [rank], world=2)
        renewed_every(folder / f"{name}.telem", 500)
    assert causes() == []
    add_to(folder / "b.telem", START_UNIX, -1700 * 10 ** 9)
    assert causes() == ["stale_host"]


def test_a_host_is_stale_in_a_folder_that_has_just_been_fetched(telem, spawn, folder):
    """`scp -r` gives all files the present time."""
    host(telem, spawn, folder, "a", [0], world=2)
    renewed_every(folder / "a.telem", 500)
    telem("run", "--save", folder, "--", PRODUCER, "count", "items", 10,
          env={"RANK": 1, "WORLD_SIZE": 2, "TELEM_HOST": "b"})
    (ended,) = folder.glob("b-*")

    add_to(folder / "a.telem", START_UNIX, -DAY_NS)
    assert snapshot(telem, folder)["incomplete"] == [], "only its clock is behind"
    add_to(ended, START_UNIX, -DAY_NS)
    assert "stale_host (a)" in telem("snapshot", folder).stdout


def test_missing_members_count_once_in_copies_that_are_joined_again(telem, folder):
    for name in "ab":
        telem("run", "--save", folder, "--", "sh", "-c",
              '"$0" count items 1; env -u TELEM_JOB "$0" count items 1', PRODUCER,
              env={"TELEM_HOST": name})
    telem("save", folder, "-o", folder / "all.telem")

    for target in folder, folder / "all.telem":
        assert snapshot(telem, target)["dropped"]["processes"] == 2


def test_a_damaged_copy_is_a_loss(telem, spawn, folder):
    assert "no saved copy" in telem("snapshot", folder, status=2).stderr
    host(telem, spawn, folder, "a", [0], world=1)
    (folder / "b.telem").write_bytes((folder / "a.telem").read_bytes()[:600])

    assert "b.telem is damaged" in telem("snapshot", folder).stderr
    assert snapshot(telem, folder)["incomplete"] == ["dropped_processes"]


def test_a_rerun_continues_the_job_and_needs_all_its_ranks(telem, spawn, folder):
    host(telem, spawn, folder, "a", [0, 1])
    host(telem, spawn, folder, "b", [2, 3])
    host(telem, spawn, folder, "c", [0, 1])
    assert snapshot(telem, folder)["incomplete"] == ["missing_ranks"]
    assert "missing_ranks (ranks 2 to 3 of 4)" in telem("snapshot", folder).stdout

    host(telem, spawn, folder, "d", [2, 3])
    figures = snapshot(telem, folder)
    assert (counters(figures), figures["incomplete"]) == ({"items": 2222}, [])
    assert "8 processes of ranks 0 to 3 on 4 hosts in 2 runs (" in telem("snapshot", folder).stdout


def test_a_copy_that_was_cut_between_two_processes_is_refused(telem, spawn, folder):
    host(telem, spawn, folder, "a", [0, 1], world=2)
    whole = joined(folder)
    first = whole[:struct.unpack_from("Q", whole, USED)[0]]

    for data in first, first + whole:
        result = piped(data, "snapshot", "-")
        assert result.returncode == 2 and b"cut short" in result.stderr


def test_hosts_that_use_the_same_pid_are_told_apart(telem, spawn, folder):
    for rank, name in enumerate("ab"):
        host(telem, spawn, folder, name, [rank], "open", f"span_of_{name}", world=2)
        edit_images(folder / f"{name}.telem",
                    lambda data, offset: struct.pack_into("I", data, offset + PID, 7))

    assert re.findall(r"\((rank .*), pid 7, thread \d+\)\n  in (\w+)",
                      telem("snapshot", folder).stdout) == [("rank 0 on a", "span_of_a"),
                                                            ("rank 1 on b", "span_of_b")]
    figures = snapshot(telem, folder)
    assert [span["process"] for span in figures["open_spans"]] == [
        process["id"] for process in figures["processes"]]


def test_copies_of_earlier_releases_join_those_of_today(telem, spawn, folder):
    host(telem, spawn, folder, "a", [0], world=1)
    for release, name in ("1.0.0", "copy"), ("1.1.0", "job"):
        with tarfile.open(SOURCE_DIR / f"tests/process/releases/{release}.tar.xz") as archive:
            copy = archive.extractfile(f"stored/{name}.telem").read()
        (folder / f"{release}.telem").write_bytes(copy)
    expected = {}
    for path in folder.iterdir():
        for name, value in counters(snapshot(telem, path)).items():
            expected[name] = expected.get(name, 0) + value
    (folder / "again.telem").write_bytes(joined(folder))

    figures = snapshot(telem, folder)
    assert counters(figures) == expected and len(figures["processes"]) == 1 + 1 + 3
    assert figures["dropped"]["processes"] == 1


@pytest.mark.parametrize("form", ["folder", "file", "-"])
def test_every_reading_command_takes_every_form(telem, spawn, folder, tmp_path, form):
    host(telem, spawn, folder, "a", [0, 1])
    host(telem, spawn, folder, "b", [2, 3])
    (tmp_path / "file").write_bytes(joined(folder))
    (tmp_path / "budgets").write_text("items == 1111\n")
    target = {"folder": folder, "file": tmp_path / "file", "-": "-"}[form]

    def output(*words, status=0):
        result = piped(joined(folder), *words)
        assert result.returncode == status, result.stderr
        return (result.stdout + result.stderr).decode()

    listed = json.loads(output("list", target, "--json"))["processes"]
    assert [process["host"] for process in listed] == ["a", "a", "b", "b"]
    assert "4 processes of ranks 0 to 3 on 2 hosts" in output("report", target)
    assert '"rank 3: trainer on b"' in output("trace", target)
    assert "1 ok" in output("check", tmp_path / "budgets", target)
    assert "PASS" in output("compare", folder, target, "--counts-only")
    assert "1,111" in output("top", target, "--batch", "--count", "1", "--interval", "1ms")
    output("save", target, "-o", tmp_path / "saved")
    assert counters(snapshot(telem, tmp_path / "saved")) == {"items": 1111}
    assert "no window to reset" in output("reset", target, status=2)
    with open(tmp_path / "file") as copies:
        server = spawn(TELEM, "serve", target, "--listen", "127.0.0.1:0", stdin=copies)
    assert scraped_items(server.stdout.readline().strip()) == 1111


def scraped_items(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url.rstrip('/')}/metrics") as answer:
        return sum(map(int, re.findall(r"^\w*items_total.* (\d+)$", answer.read().decode(), re.M)))


def renew(telem, folder, name):
    telem("save", f"job:job-of-{name}", "-o", folder / ".draft")
    renewed_every(folder / ".draft", 3600)
    (folder / ".draft").rename(folder / f"{name}.telem")


def test_serve_follows_a_folder_from_before_it_is_made(telem, spawn, tmp_path):
    folder = tmp_path / "later"
    url = spawn(TELEM, "serve", f"{folder}/", "--listen", "127.0.0.1:0").stdout.readline().strip()
    assert scraped_items(url) == 0
    folder.mkdir()
    (producer,) = host(telem, spawn, folder, "a", [0], "wait", "count", "items", 5, world=2)
    wait_until(lambda: scraped_items(url) == 1)
    advance(producer)
    renew(telem, folder, "a")
    host(telem, spawn, folder, "b", [1], world=2)
    wait_until(lambda: scraped_items(url) == 16)


def test_watch_judges_a_folder_only_once_every_host_has_renewed(telem, spawn, folder, tmp_path):
    steps = "wait", "count", "items", 5
    producers = [*host(telem, spawn, folder, "a", [0], *steps, world=2),
                 *host(telem, spawn, folder, "b", [1], *steps, world=2)]
    (tmp_path / "rules").write_text("items >= 10\n")
    for name in "ab":
        renew(telem, folder, name)
    watch = spawn(TELEM, "watch", tmp_path / "rules", folder, "--every", "10ms", "--once")
    assert "watching" in watch.stderr.readline()

    for name, producer in zip("ab", producers):
        advance(producer)
        renew(telem, folder, name)
        time.sleep(0.1)
        assert watch.poll() is None

    def breaches_without_progress():
        for name in "ab":
            renew(telem, folder, name)
        return watch.poll() == 1
    wait_until(breaches_without_progress)


def test_watch_takes_a_fold_on_a_host_for_no_news(telem, spawn, folder, tmp_path):
    def add_members(count):
        subprocess.run(["sh", "-c", f'for i in $(seq {count}); do "$0" count items 1; done',
                        PRODUCER], check=True, env={**os.environ, "TELEM_JOB": "job-of-a"})

    start(spawn, "count", "items", 0, TELEM_JOB="job-of-a")
    add_members(150)
    renew(telem, folder, "a")
    (tmp_path / "rules").write_text("items == 0\n")
    watch = spawn(TELEM, "watch", tmp_path / "rules", folder, "--every", "10ms", "--once")
    assert "watching" in watch.stderr.readline()

    add_members(2)
    telem("gc")
    renew(telem, folder, "a")
    assert snapshot(telem, folder)["folded_processes"] > 0
    assert "items == 0: measured 2\n" in watch.communicate(timeout=60)[0]


def test_a_bare_name_means_an_empty_folder_but_not_one_of_sources(telem, folder):
    assert "has no saved copy" in telem("snapshot", "run42", cwd=folder.parent, status=2).stderr
    (folder / "main.c").touch()
    assert "no process named" in telem("snapshot", "run42", cwd=folder.parent, status=2).stderr


def test_top_waits_for_a_folders_first_copy(telem, spawn, folder):
    top = spawn(TELEM, "top", folder, "--batch", "--interval", "20ms")
    assert top.stdout.readline()
    host(telem, spawn, folder, "a", [0, 1, 2, 3])
    assert any("1,111" in line for line in top.stdout)
