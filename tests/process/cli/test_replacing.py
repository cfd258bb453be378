"""A result replaces an existing file whole, or not at all."""

import contextlib
import json
import os
import signal

import pytest
from cli_scenario import PRODUCER, start
from support import TELEM

WORK = ("launch", "matmul", 500, 400, *[word for n in range(60) for word in ("count", f"c{n}", 1)])
OLD = b"what was there\n"
COMMANDS = {
    "run -o": (125, "run", "-o", "out", "--", PRODUCER, *WORK),
    "run --save": (125, "run", "--save", "out", "--", PRODUCER, *WORK),
    "save": (2, "save", "trainer", "-o", "out"),
    "trace": (2, "trace", "trainer", "-o", "out"),
    "bench": (2, "bench", "-n2", "-o", "out", "--", PRODUCER, *WORK),
}
each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def trainer(spawn):
    start(spawn, *WORK)


@pytest.fixture
def disk(small_tmpfs, tmp_path):
    return small_tmpfs(1 << 20, tmp_path)


def fill(disk):
    with open(disk / "filler", "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))


@each_command
def test_a_full_disk_leaves_the_old_file(telem, disk, command):
    (disk / "out").write_bytes(OLD)
    fill(disk)
    said = telem(*command[1:], cwd=disk, status=command[0]).stderr
    assert "out: " in said and "No space left" in said and "status 125" not in said
    assert (disk / "out").read_bytes() == OLD
    assert sorted(os.listdir(disk)) == ["filler", "out"]


@each_command
def test_it_is_replaced_and_keeps_its_mode_and_owner(telem, tmp_path, command):
    out = tmp_path / "out"
    out.write_bytes(OLD * 100000)
    out.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(out, 1234, 5678)
    before = out.stat()
    telem(*command[1:], cwd=tmp_path)
    after = out.stat()
    assert after.st_size > 0 and OLD not in out.read_bytes() and os.listdir(tmp_path) == ["out"]
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)


def test_run_gives_the_commands_own_status_when_saving_fails(telem, disk):
    fill(disk)
    said = telem(*COMMANDS["run --save"][1:], cwd=disk, status=125).stderr
    assert "exited with status 0" in said and "segments are kept" in said
    assert os.listdir(disk) == ["filler"]


def test_a_kill_in_mid_write_leaves_the_old_file(spawn, tmp_path):
    (tmp_path / "out").write_bytes(OLD)
    bench = spawn(TELEM, "bench", "-o", "out", "--", "sh", "-c",
                  "mkdir first 2>&- || kill -KILL $PPID", cwd=tmp_path)
    assert bench.wait(60) == -signal.SIGKILL
    assert (tmp_path / "out").read_bytes() == OLD


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_stays_and_its_file_is_as_safe(telem, disk, link):
    real = disk / "real"
    real.write_bytes(OLD)
    link(real, disk / "out")
    fill(disk)
    telem(*COMMANDS["trace"][1:], cwd=disk, status=2)
    assert real.read_bytes() == OLD

    (disk / "filler").unlink()
    telem(*COMMANDS["trace"][1:], cwd=disk)
    assert (disk / "out").samefile(real) and json.loads(real.read_text())["traceEvents"]


def test_dev_stdout_reaches_the_file_that_the_shell_opened(telem, tmp_path):
    with open(tmp_path / "out", "w+") as out:
        print(OLD, file=out, flush=True)
        telem("trace", "trainer", "-o", "/dev/stdout", stdout=out)
        out.seek(0)
        assert json.load(out)["traceEvents"]
