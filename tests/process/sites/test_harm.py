"""Where reading frames could hurt the program. test_pythons.py runs these on every other Python."""

import sys

import pytest

from sites.scripts import Script, rows


@pytest.fixture
def python():
    return sys.executable


def test_a_thread_that_python_does_not_know_has_no_site(tmp_path, python):
    script = Script(tmp_path, """
        libc, thread, token = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.c_uint64()
        libc.pthread_create(ctypes.byref(thread), None, library.telem_site_path, None)
        libc.pthread_join(thread, ctypes.byref(token))
        complete(token.value, 1)
        download(2)  # <known>
        """, python).run()
    assert rows(script.json) == {(None, None): 1, (script.site("known"), ()): 2}


def test_python_may_fork_and_end_while_threads_look_for_sites(tmp_path, python):
    script = Script(tmp_path, """
        import os, sys, threading, time, warnings
        warnings.simplefilter("ignore")

        def search():
            # C calls it again and again, without the GIL.
            many = ctypes.create_string_buffer(1_000_000)
            started.release()
            while True:
                ctypes.CDLL(None).qsort(many, len(many), 1, library.telem_site_path)

        started = threading.Semaphore(0)
        for _ in range(2):
            threading.Thread(target=search, daemon=True).start()
            started.acquire()
        if os.fork():
            assert os.wait()[1] == 0
        download(1)  # <both>
        # This goes late, when Python has freed the threads' states and overwritten them.
        sys.lingers = type("Lingers", (), {"__del__": lambda _, sleep=time.sleep: sleep(0.1)})()
        """, python).run(env={"PYTHONMALLOC": "debug"})
    assert rows(script.json) == {(script.site("both"), ()): 2}


def test_a_subinterpreter_ends_neither_the_sites_nor_the_process(tmp_path, python):
    script = Script(tmp_path, """
        try:
            import _interpreters as interpreters
            other = interpreters.create("legacy")
        except ImportError:
            import _xxsubinterpreters as interpreters
            other = interpreters.create(isolated=False)
        interpreters.run_string(other, '''if True:
            import sys, _telem_adapters.sites
            try:
                1 / 0
            except ZeroDivisionError as exception:
                sys.last_value = exception
                sys.excepthook(*sys.exc_info())''')
        interpreters.destroy(other)
        download(1)  # <after>
        """, python).run()
    assert rows(script.json) == {(script.site("after"), ()): 1}
    assert script.failures() == []


def test_an_exception_passes_a_span_on_a_full_stack_as_it_is(tmp_path, python):
    script = Script(tmp_path, """
        def descend(depth):
            if depth:
                return descend(depth - 1)
            with timer.span():
                raise KeyError

        import sys
        timer = telem.Timer("deep")
        sys.setrecursionlimit(100)
        for depth in range(100):
            try:
                descend(depth)
            except KeyError:
                continue
            except RecursionError as exception:
                print(depth, exception.__context__)
                break
        """, python)
    plain = script.run("--adapters", "none").result.stdout
    assert plain and script.run().result.stdout == plain
