"""On loopback, serve answers only its own user and root."""

import contextlib
import os
import socket

import pytest
from support import as_user

NOBODY, STRANGER = 65534, 54321
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")


@contextlib.contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def ask(user, host, server, path="/metrics"):
    """The status and the whole reply. The client shuts its side at once, as netcat does."""
    with acting_as(user):
        client = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    with client:
        client.settimeout(60)
        client.connect((host, server.address[1]))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        client.shutdown(socket.SHUT_WR)
        reply = client.makefile().read()
    return int(reply.split()[1]), reply


@pytest.mark.parametrize("listen, host", [
    ("127.0.0.1", "127.0.0.1"), ("127.3.2.1", "127.3.2.1"), ("[::1]", "::1"),
    ("127.0.0.1", "::ffff:127.0.0.1"), ("[::ffff:127.0.0.1]", "127.0.0.1"),
    ("[::ffff:127.0.0.1]", "::ffff:127.0.0.1")])
def test_another_user_is_refused_with_the_way_out(serve, produce, listen, host):
    if ":" in listen + host:
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    produce()("counter", "secret", 3)
    server = serve(listen=f"{listen}:0")
    assert "secret" in ask(0, host, server)[1]
    for path in "/", "/metrics", "/api/processes", "/api/trace":
        status, reply = ask(NOBODY, host, server, path)
        assert status == 403 and "ask as that user, or start it with --all-users" in reply
        assert "secret" not in reply


def test_a_users_server_answers_that_user_and_root(serve, telem_dir):
    os.chown(telem_dir, STRANGER, STRANGER)
    server = serve(through=as_user(STRANGER))
    statuses = [ask(user, "127.0.0.1", server)[0] for user in (STRANGER, 0, NOBODY)]
    assert statuses == [200, 200, 403]


def test_all_users_opens_it(serve, produce):
    produce()("counter", "secret", 3)
    assert "secret" in ask(NOBODY, "127.0.0.1", serve("--all-users"))[1]
