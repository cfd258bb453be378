"""The main job on a real pre-fork server."""

import json
import os
import socket
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from jobs.members import MIB, unsanitized, value
from python.interpreter import LIBRARY_DIRS, PACKAGE_DIR
from support import TELEM

pytest.importorskip("gunicorn", reason="gunicorn is not installed")

REQUESTS = 2000
APPLICATION = """
import telem

def application(environ, start_response):
    with telem.span("request"):
        telem.Counter("requests").add(1)
    start_response("200 OK", [("Content-Length", "0")])
    return []
"""
# The master otherwise sleeps up to 0.1 s after each worker that it starts.
SETTINGS = """
import gunicorn.arbiter, types
gunicorn.arbiter.random = types.SimpleNamespace(random=lambda: 0)
"""


@unsanitized
def test_the_windows_of_a_server_that_recycles_its_workers_add_up(small_tmpfs, spawn, tmp_path):
    small_tmpfs(8 * MIB)
    (tmp_path / "web.py").write_text(APPLICATION)
    (tmp_path / "gunicorn.conf.py").write_text(SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server = spawn(sys.executable, "-B", "-m", "gunicorn", "--max-requests", 2, "--workers", 3,
                       "--preload", "--log-level", "error", "--bind", f"fd://{listener.fileno()}",
                       "web", cwd=tmp_path, pass_fds=[listener.fileno()], stderr=None,
                       env={"TELEM_JOB": "web", "PYTHONPATH": PACKAGE_DIR,
                            "LD_LIBRARY_PATH": os.pathsep.join(map(str, LIBRARY_DIRS))})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request(_):
        with opener.open(url, timeout=100) as response:
            return response.status

    assert request(0) == 200
    follower = spawn(TELEM, "snapshot", "job:web", "--reset", "--every", "100ms", "--json")
    windows = []
    collector = threading.Thread(target=lambda: windows.extend(map(json.loads, follower.stdout)))
    collector.start()
    with ThreadPoolExecutor(3) as clients:
        assert set(clients.map(request, range(REQUESTS - 1))) == {200}
    server.terminate()
    server.wait()
    collector.join()
    assert follower.wait() == 0
    assert sum(value(window, "requests") for window in windows) == REQUESTS
    assert sum(timer["count"] for window in windows for timer in window["timers"]) == REQUESTS
    assert not any(window["incomplete"] for window in windows)
    assert windows[-1]["folded_processes"] > 700
