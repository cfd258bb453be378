import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD_DIR, SANITIZED, TELEM, run

SCRIPTS = Path(__file__).parent / "scripts"
SETTINGS = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": str(BUILD_DIR / "tools/python")}


class Scene:
    """A scene of scripts/scenes.py, which is a job of its name."""

    def __init__(self, forker, name, folder, env):
        self.forker, self.name, self.folder = forker, name, Path(tempfile.mkdtemp(dir=folder))
        self.status = None
        env = {"TELEM_DIR": os.environ["TELEM_DIR"], "TELEM_JOB": name, **env}
        print(json.dumps([name, env, str(self.folder)]), file=forker.stdin, flush=True)
        self.pid = int(forker.stdout.readline())

    def finish(self, status=0):
        self.status = int(self.forker.stdout.readline())
        self.stdout, self.stderr = [(self.folder / name).read_text()
                                    for name in ("stdout", "stderr")]
        assert status in (None, self.status), self.stderr
        return self

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        if self.status is None:
            self.finish(None)

    def snapshot(self, *options):
        return json.loads(run(TELEM, "snapshot", self.name, "--json", *options).stdout)

    def counts(self, *options):
        """Of the timers that ran, but for collections, which come when they like."""
        return {timer["name"]: timer["count"] for timer in self.snapshot(*options)["timers"]
                if timer["count"] and timer["name"] != "python.gc"}

    def check(self, rule, snapshot=None):
        (self.folder / "rule.txt").write_text(rule + "\n")
        (self.folder / "sample.json").write_text(json.dumps(snapshot or self.snapshot()))
        return run(TELEM, "check", self.folder / "rule.txt", self.folder / "sample.json",
                   status=None).returncode


@pytest.fixture(scope="session", params=["TEST_TORCH_PYTHON", "TEST_OLD_TORCH_PYTHON"],
                ids=["new", "old"])
def torch_python(request):
    if SANITIZED:
        pytest.skip("Python cannot load a sanitized adapter")
    return os.environ.get(request.param) or pytest.skip(f"{request.param} names no PyTorch")


@contextlib.contextmanager
def start_forker(python, adapters):
    printed = run(TELEM, "env", "--adapters", adapters, env=SETTINGS).stdout
    env = {**os.environ, **SETTINGS, **dict(word.split("=", 1) for word in shlex.split(printed))}
    with subprocess.Popen([python, SCRIPTS / "forker.py"], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as forker:
        yield forker


@pytest.fixture(scope="session")
def forker(torch_python):
    with start_forker(torch_python, "python,torch") as started:
        yield started


@pytest.fixture(scope="session")
def plain_forker(torch_python):
    with start_forker(torch_python, "none") as started:
        yield started


@pytest.fixture
def start(forker, tmp_path):
    """Starts a scene under the adapters, with these variables."""
    scenes = []

    def start_scene(name, **env):
        scenes.append(Scene(forker, name, tmp_path, env))
        return scenes[-1]

    yield start_scene
    for scene in scenes:
        scene.kill()


@pytest.fixture
def play(start):
    return lambda name, **env: start(name, **env).finish()


@pytest.fixture
def play_unharmed(play, plain_forker, tmp_path):
    """Plays a scene, and asserts that it prints the same without the adapters."""
    def play_both(name):
        plain = Scene(plain_forker, name, tmp_path, {}).finish()
        observed = play(name)
        assert plain.stdout and observed.stdout == plain.stdout
        assert "telem:" not in observed.stderr
        return observed

    return play_both
