"""An asyncio server that launches through OpenCL from a pool, under `telem run`."""

import contextlib
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from adapters.observed import Snapshot, findings, foreign, live, opencl_environment
from interpreter import environment
from support import TELEM

REQUESTS = 1000


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_every_launch_and_byte_has_its_path_and_a_stuck_request_its_phase(loop, spawn, tmp_path):
    for module in "pyopencl", loop:
        pytest.importorskip(module)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * REQUESTS), most_files))
    output = tmp_path / "snapshot.json"
    server = spawn(TELEM, "run", "-o", output, "--",
                   *foreign(sys.executable, Path(__file__).with_name("server.py"), loop, REQUESTS),
                   env={**environment(), **opencl_environment(), "PYOPENCL_NO_CACHE": 1},
                   stdout=subprocess.PIPE)
    pid, port = map(int, server.stdout.readline().split())
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=120))
                   for _ in range(REQUESTS)]
        for number, client in enumerate(clients):
            client.sendall(b"%d\n" % number)
        assert [client.recv(1) for client in clients[1:]] == [b""] * (REQUESTS - 1)
        stuck = live(pid)
        clients[0].sendall(b"go on\n")
        assert server.wait(60) == 0

    assert sorted((span["path"], span["detached"]) for span in stuck.json["open_spans"]) == [
        (["request"], True), (["request", "decode"], True)]
    assert findings(stuck, "open(decode) < 1us", "open(prefill) < 1us") == ["broken", "holds"]

    seen = Snapshot(output.read_text())
    steps = sum(number % 3 for number in range(REQUESTS))
    prefill, decode, request = ("request", "prefill"), ("request", "decode"), ("request",)
    assert seen.rows("kernels", "bump") == {prefill: REQUESTS, decode: steps, request: steps, (): 1}
    assert seen.rows("counters", "upload_bytes") == {
        prefill: sum(range(1, REQUESTS + 1)), decode: 2 * steps, request: 3 * steps, (): 7}
    assert seen.rows("counters", "download_bytes") == {
        prefill: REQUESTS, decode: sum(number % 3 * number for number in range(REQUESTS)),
        request: 5 * steps, (): 11}
    assert (seen.count("request"), seen.json["incomplete"]) == (REQUESTS, [])
