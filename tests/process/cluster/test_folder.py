"""`run --save DIR/` and `save -o DIR/`: renewals, the last copy, and file systems that fail."""

import contextlib
import ctypes
import os
import select
import signal
import socket
import sys
from pathlib import Path

import pytest
from copies import PRODUCER, copies, items, read, states
from support import TELEM, need, resume, run, wait_until
from support.fixtures import MNT_DETACH

FIVE_THEN_TWO = [PRODUCER, "count", "items", 5, "wait", "count", "items", 2, "wait"]
SECOND_OF_FOUR = {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 4}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "runs/42"


@pytest.fixture
def start(spawn, folder):
    def start_run(*command, every="20ms", through=(), **options):
        child = spawn(*through, TELEM, "run", "--save", f"{folder}/", "--every", every, "--",
                      *command, **options)
        assert child.stdout.readline() == "ready\n"
        return child

    return start_run


def await_items(folder, count):
    wait_until(lambda: copies(folder) and items(read(copies(folder)[0])) == count, f"{count} items")


def advance(child):
    resume(child)
    assert child.stdout.readline() == "ready\n"


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def await_delivery(pid):
    wait_until(lambda: f"ShdPnd:\t{0:016}" in Path(f"/proc/{pid}/status").read_text(), "a signal")


@contextlib.contextmanager
def hung(folder):
    """Covers the folder with a FUSE mount that nobody serves. Needs a private mount namespace."""
    libc = ctypes.CDLL(None, use_errno=True)
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as error:
        pytest.skip(f"a hung file system needs /dev/fuse: {error}")
    try:
        options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
        if libc.mount(b"hung", bytes(folder), b"fuse", 0, options):
            pytest.skip(f"cannot mount FUSE: {os.strerror(ctypes.get_errno())}")
        yield
    finally:
        libc.umount2(bytes(folder), MNT_DETACH)
        os.close(device)


@pytest.fixture
def small_folder(small_tmpfs, folder):
    folder.mkdir(parents=True)
    return small_tmpfs(256 * 1024, folder)


def fill(folder):
    with open(folder / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))


def test_a_run_renews_one_copy_and_leaves_the_last(start, folder):
    child = start(*FIVE_THEN_TWO, "spans", 3)
    await_items(folder, 5)
    (copy,) = copies(folder)
    assert copy.name.startswith(socket.gethostname())
    assert states(read(copy)) == ["running"]
    advance(child)
    await_items(folder, 7)
    resume(child)
    assert child.wait() == 0
    assert list(folder.iterdir()) == [copy]
    assert states(read(copy)) == ["exited"]
    assert run(TELEM, "trace", copy).stdout.count('"work"') == 3
    assert "no process" in run(TELEM, "snapshot", status=2).stderr


def test_a_report_says_why_a_renewed_copy_lacks_records(spawn, telem, folder):
    spawn(TELEM, "run", "--save", f"{folder}/", "--every", "50ms", PRODUCER, "launch", "gemm", 5,
          500, "wait")
    wait_until(lambda: copies(folder) and "older launches" in telem("report", folder).stdout)
    assert "only a host's last copy has whole rings" in telem("report", folder).stdout


def test_a_crash_leaves_the_last_copy(telem, folder):
    telem("run", "--save", f"{folder}/", "--", PRODUCER, "count", "items", 5, "crash", status=139)
    last = read(copies(folder)[0])
    assert (items(last), states(last)) == (5, ["dead"])


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_cancelled_run_leaves_the_last_copy(start, folder, send):
    child = start(*FIVE_THEN_TWO, every="1h")
    advance(child)
    send(child.pid, signal.SIGTERM)
    assert child.wait() == 128 + signal.SIGTERM
    last = read(copies(folder)[0])
    assert (items(last), states(last)) == (7, ["dead"])


def test_the_last_copy_is_left_if_sigkill_follows_sigterm(start, folder):
    child = start("sh", "-c", 'trap "" TERM; exec "$@"', "sh", *FIVE_THEN_TWO, every="1h")
    await_items(folder, 5)
    advance(child)
    writer = children(child.pid)[0]
    os.killpg(child.pid, signal.SIGTERM)
    wait_until(lambda: os.getpgid(writer) != child.pid, "the writer to leave the group")
    os.killpg(child.pid, signal.SIGKILL)
    await_items(folder, 7)
    assert states(read(copies(folder)[0])) == ["dead"]


ECHO_SIGNALS = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgid(0, 0)
wanted = {signal.SIGUSR1, signal.SIGTERM, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while True:
    print(signal.sigwait(wanted).name, flush=True)
"""


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM])
def test_a_signal_to_all_of_a_tasks_processes_is_not_passed_on_again(start, number):
    child = start(sys.executable, "-c", ECHO_SIGNALS, every="1h")
    writer, program = children(child.pid)
    os.kill(program, number)
    assert child.stdout.readline() == f"{number.name}\n"
    for pid in writer, child.pid:
        os.kill(pid, number)
        await_delivery(pid)
    for to_telem_alone in signal.SIGUSR2, number:
        os.kill(child.pid, to_telem_alone)
        assert child.stdout.readline() == f"{to_telem_alone.name}\n"


def test_a_signal_that_misses_the_program_is_passed_on(start):
    child = start(sys.executable, "-c", ECHO_SIGNALS, "in a group of its own")
    program = children(child.pid)[1]
    try:
        os.killpg(child.pid, signal.SIGUSR1)
        assert child.stdout.readline() == "SIGUSR1\n"
    finally:
        os.kill(program, signal.SIGKILL)

    child = start(sys.executable, "-c", ECHO_SIGNALS)
    run("kill", "-USR1", children(child.pid)[0], child.pid)
    assert child.stdout.readline() == "SIGUSR1\n"


def test_a_host_whose_members_are_all_missing_says_so(telem, folder):
    telem("run", "--save", f"{folder}/", "--", PRODUCER, "count", "items", 5)
    telem("run", "--save", f"{folder}/", "--", "sh", "-c",
          f'{PRODUCER} count items 2; rm "$TELEM_DIR"/*.telem')
    total = read(folder)
    assert (items(total), total["incomplete"]) == (5, ["dropped_processes"])


def test_a_reader_never_sees_half_a_copy(start, folder):
    start(PRODUCER, "race", every="1ms")
    (copy,) = wait_until(lambda: copies(folder))
    totals = [items(read(copy)) for _ in range(30)]
    assert totals == sorted(totals) and totals[0] < totals[-1]


def test_the_folder_needs_no_locks_mappings_or_links(start, folder, tmp_path):
    log = tmp_path / "calls"
    child = start(*FIVE_THEN_TWO, through=[need("strace"), "-f", "-y", "-o", log],
                  env={"ASAN_OPTIONS": "detect_leaks=0"})
    await_items(folder, 5)
    child.stdin.close()
    assert child.wait() == 0
    calls = {line.split()[1].split("(")[0].removesuffix("2").removesuffix("at")
             for line in log.read_text().splitlines()
             if str(folder) in line and "resumed>" not in line and "write(2" not in line}
    assert {"rename", "write"} <= calls <= {
        "execve", "access", "faccess", "mkdir", "open", "write", "fdatasync", "close", "rename"}


@pytest.mark.parametrize("task, task_count", [
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"), ("RANK", "WORLD_SIZE")])
def test_only_the_launchers_first_task_prints(telem, folder, task, task_count):
    """Whichever ranks its command then has."""
    said = [telem("run", "--save", f"{folder}/", "--report", "--", "env",
                  f"TELEM_RANK={2 - number}", PRODUCER, "count", "items", 5,
                  env={"SLURM_PROCID": 0, task: number, task_count: 3}).stderr
            for number in range(3)]
    assert "items" in said[0] and f"telem snapshot {folder}/" in said[0]
    assert said[1:] == ["", ""]
    assert len(copies(folder)) == 3


def test_without_a_launcher_the_host_of_rank_0_prints(telem, folder):
    def said(rank, *steps, status=0):
        return telem("run", "--save", f"{folder}/", "--", "env", f"RANK={rank}", PRODUCER,
                     "count", "items", 5, *steps, status=status).stderr

    assert "items" in said(0)
    assert said(1) == ""
    (line,) = said(1, "crash", status=139).splitlines()
    assert "killed by SIGSEGV" in line


def test_a_bad_folder_is_refused_before_the_run(telem, tmp_path):
    (tmp_path / "file").touch()
    result = telem("run", "--save", f"{tmp_path}/file/runs/", "--", "echo", "ran", status=125)
    assert result.stdout == "" and "Not a directory" in result.stderr
    for command in [("run", "--save", tmp_path / "copy", "--every", "1s", "--", "true"),
                    ("save", "-o", tmp_path / "copy", "--every", "1s")]:
        assert "--every renews a copy in a folder" in telem(*command, status=None).stderr


def test_a_folder_that_is_removed_is_made_again(start, folder, tmp_path):
    child = start(*FIVE_THEN_TWO)
    await_items(folder, 5)
    folder.rename(tmp_path / "aside")
    advance(child)
    await_items(folder, 7)


def test_a_full_file_system_is_reported_once_and_the_old_copy_stays(start, small_folder):
    child = start(*FIVE_THEN_TWO)
    await_items(small_folder, 5)
    # A draft that was under way frees its room again.
    wait_until(lambda: fill(small_folder) or select.select([child.stderr], [], [], 0)[0])
    assert "No space left on device; trying again every 20" in child.stderr.readline()
    advance(child)
    assert items(read(copies(small_folder)[0])) == 5
    (small_folder / "filler").unlink()
    assert "is renewed again" in child.stderr.readline()
    await_items(small_folder, 7)
    resume(child)
    assert child.wait() == 0


@pytest.mark.parametrize("launcher, status", [({}, 125), (SECOND_OF_FOUR, 0)])
def test_a_lost_last_copy_fails_the_run_unless_that_ends_other_tasks(telem, small_folder, launcher,
                                                                     status):
    fill(small_folder)
    result = telem("run", "--save", f"{small_folder}/", "--", PRODUCER, "count", "items", 5,
                   env=launcher, status=status)
    assert f"the last copy is not in {small_folder}/: No space left" in result.stderr
    assert [path.name for path in small_folder.iterdir()] == ["filler"]
    assert items(read(result.stderr.split("are kept as ")[1].split(",")[0])) == 5


def test_a_hung_file_system_holds_up_neither_the_job_nor_signals_nor_the_exit(start, small_folder):
    with hung(small_folder):
        child = start(*FIVE_THEN_TWO)
        advance(child)
        assert "the file system does not answer; trying again" in child.stderr.readline()
        child.terminate()
        assert child.wait(timeout=60) == 128 + signal.SIGTERM
        # This returns only when nobody holds the pipes any more, as a launcher would.
        _, said = child.communicate(timeout=60)
        assert "the last copy is not in" in said
    await_items(small_folder, 7)


def test_save_renews_a_copy_until_its_target_ends(spawn, folder):
    producer = spawn(*FIVE_THEN_TWO, "count", "items", 1)
    assert producer.stdout.readline() == "ready\n"
    saver = spawn(TELEM, "save", producer.pid, "-o", f"{folder}/", "--every", "20ms")
    await_items(folder, 5)
    advance(producer)
    await_items(folder, 7)
    resume(producer)
    assert saver.wait() == 0
    (copy,) = folder.iterdir()
    last = read(copy)
    assert (items(last), states(last), last["incomplete"]) == (8, ["exited"], [])


def test_save_leaves_a_last_copy_at_a_signal(spawn, folder):
    producer = spawn(*FIVE_THEN_TWO)
    assert producer.stdout.readline() == "ready\n"
    saver = spawn(TELEM, "save", "-o", f"{folder}/", "--every", "1h")
    await_items(folder, 5)
    advance(producer)
    saver.terminate()
    assert saver.wait() == 0
    assert items(read(copies(folder)[0])) == 7


def test_save_owns_to_a_process_that_took_its_figures_along(spawn, folder):
    first, second = [spawn(*FIVE_THEN_TWO, env={"TELEM_NAME": "pool"}) for _ in range(2)]
    assert first.stdout.readline() == second.stdout.readline() == "ready\n"
    spawn(TELEM, "save", "name:pool", "-o", f"{folder}/", "--every", "20ms")
    await_items(folder, 10)
    first.stdin.close()
    await_items(folder, 5)
    assert read(copies(folder)[0])["incomplete"] == ["dropped_processes"]


def test_save_writes_once_to_a_directory_or_to_standard_output(spawn, telem, tmp_path):
    assert spawn(*FIVE_THEN_TWO).stdout.readline() == "ready\n"
    telem("save", "-o", tmp_path)
    (copy,) = copies(tmp_path)
    piped = tmp_path / "piped"
    piped.write_bytes(telem("save", "-o", "-", text=False).stdout)
    assert items(read(copy)) == items(read(piped)) == 5
