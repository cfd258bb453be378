"""The tests of frames, failures and harm on each Python among the peers."""

import os
from pathlib import Path

import pytest

from sites.test_failures import *  # noqa: F401,F403
from sites.test_frames import *  # noqa: F401,F403
from sites.test_harm import *  # noqa: F401,F403

PEERS = {"3.9": "python", "3.10": "python3.10", "3.12": "torch-new", "3.13": "python3.13",
         "3.13t": "free-threaded", "3.14": "wgpu", "3.14t": "python3.14t", "3.15": "python3.15"}


@pytest.fixture(params=PEERS)
def python(request):
    path = Path(os.environ.get("PEERS_DIR", "/absent"), PEERS[request.param], "bin/python")
    return path if path.exists() else pytest.skip(f"Python {request.param} is not in PEERS_DIR")
