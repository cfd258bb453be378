import functools

import pytest
from serving import Producer, Server


@pytest.fixture
def produce(spawn):
    return functools.partial(Producer, spawn)


@pytest.fixture
def serve(spawn):
    """Starts `telem serve` on a free loopback port; after the test it must stop in good order."""
    servers = []

    def start(*arguments, **options):
        servers.append(Server(spawn, *arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
