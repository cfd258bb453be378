"""Subinterpreters, and Python without its global lock."""

import sys

import pytest
import test_recording
from interpreter import peer, python

WITH_SUBINTERPRETERS = '''
import telem
try:
    import _interpreters as interpreters
    create = lambda: interpreters.create("legacy")
except ImportError:
    import _xxsubinterpreters as interpreters
    create = lambda: interpreters.create(isolated=False)

WORK = """
import telem
def generate():
    with telem.span("work"):
        yield
with telem.span("work"):
    list(generate())
    telem.Counter("c").add()
"""
exec(WORK)
for _ in range(3):
    other = create()
    assert interpreters.run_string(other, WORK) is None
    interpreters.destroy(other)
    exec(WORK)
seen = telem.attach_self().snapshot()
print(seen.counter("c"), seen.timer("work").count)
'''
WITH_THREADS = """
import sys, telem, threading
rows, level = telem.Counter("rows", by_span=True), telem.Gauge("level")

@telem.span("step")
def step():
    rows.add(3)
    level.add(0.5)

threads = [threading.Thread(target=lambda: [step() for _ in range(1000)]) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(sys._is_gil_enabled())
if telem.status() == 0:
    seen = telem.attach_self().snapshot()
    print(seen.counter("rows"), seen.gauge("level"), seen.timer("step").count)
"""
ISOLATED = [name for name, test in vars(test_recording).items()
            if name.startswith("test_") and hasattr(test, "__wrapped__")]


@pytest.mark.parametrize("variable", [None, "PEERS_PYTHON", "TEST_WGPU_PYTHON"])
def test_spans_go_on_after_a_subinterpreter_has_used_them(variable):
    program = peer(variable) if variable else sys.executable
    assert python("-c", WITH_SUBINTERPRETERS, program=program).stdout == "7 14\n"


@pytest.mark.parametrize("off, figures", [(0, "12000 2000.0 4000\n"), (1, "")])
def test_a_free_threaded_python_records_and_stays_free(off, figures):
    result = python("-c", WITH_THREADS, program=peer("TEST_FREE_THREADED_PYTHON"),
                    env={"TELEM_OFF": off})
    assert (result.stdout, result.stderr) == (f"False\n{figures}", "")


@pytest.mark.parametrize("name", ISOLATED)
def test_the_classes_for_free_threading_behave_as_the_extension(name):
    script = f"""
import sys, unittest.mock
with unittest.mock.patch("sys.abiflags", "t"):
    import telem
assert "telem._recording" not in sys.modules
# A free-threaded Python is new enough not to need this, and the one that runs here may not be.
from telem import _free_threaded, _recording
_free_threaded.profile_free_threads = _recording.profile_free_threads
_free_threaded.profile_this_thread = _recording.profile_this_thread
import test_recording
test_recording.{name}.__wrapped__()
"""
    assert python("-W", "error", "-c", script).stderr == ""
