"""Sites under programs of others. The tutorial's test has wgpu, and pytorch/ has PyTorch."""

import importlib.util

import pytest

from adapters.observed import HELPERS, built, opencl_environment
from sites.scripts import Script, rows


def need_module(name):
    if not importlib.util.find_spec(name):
        pytest.skip(f"{name} is not installed")


def test_a_hidden_readback_of_pyopencl_is_named_by_its_line(tmp_path):
    need_module("pyopencl")
    script = Script(tmp_path, """
        import numpy, pyopencl, pyopencl.array
        queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
        loss = pyopencl.array.to_device(queue, numpy.ones(1, "f"))  # <upload>
        for _ in range(20):
            assert loss.get() > 0  # <hidden>
        """).run(env=opencl_environment())
    assert rows(script.json) == {(script.site("hidden"), ()): 80}
    assert rows(script.json, "upload_bytes") == {(script.site("upload"), ()): 4}
    assert rows(script.json, "sync")[script.site("hidden"), ()] >= 20


def test_bytes_that_cupti_reports_later_keep_the_line_that_asked_for_them(tmp_path):
    stand_in = built(HELPERS / "stand_in/libcupti.so.13")
    script = Script(tmp_path, f"""
        MEMCPY_DTOH, KIND_DTOH = 278, 2
        cuda = ctypes.CDLL({str(stand_in)!r}, ctypes.RTLD_GLOBAL)
        cuda.driver_init()
        host = ctypes.c_float()
        parameters = (ctypes.c_uint64 * 3)(ctypes.addressof(host), 0, 4)
        call = cuda.driver_enter(MEMCPY_DTOH, parameters, None)  # <item>
        cuda.gpu_run_copy(call, KIND_DTOH, 0, ctypes.c_uint64(4))
        cuda.driver_leave(0)
        """).run()
    assert rows(script.json) == {(script.site("item"), ()): 4}
    assert rows(script.json, "sync") == {(script.site("item"), ()): 1}


def test_each_greenlet_has_its_own_lines(tmp_path):
    need_module("greenlet")
    script = Script(tmp_path, """
        import greenlet

        def work():
            while True:
                download(1)  # <other>
                main.switch()

        main, other = greenlet.getcurrent(), greenlet.greenlet(work)
        for _ in range(10):
            other.switch()
            download(2)  # <main>
        greenlet.greenlet(download).switch(4)
        """).run()
    assert rows(script.json) == {(script.site("other"), ()): 10, (script.site("main"), ()): 20,
                                 (None, None): 4}
