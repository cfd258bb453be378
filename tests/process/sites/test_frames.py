"""Which line a site names. test_pythons.py runs these on every other Python too."""

import sys

import pytest

from sites.scripts import Script, rows


@pytest.fixture
def python():
    return sys.executable


def test_a_site_is_the_innermost_line_of_the_users(tmp_path, python):
    script = Script(tmp_path, f"""
        import asyncio, functools, heapq

        def generate():
            yield
            download(2)  # <generator>

        async def pause():
            await asyncio.sleep(0)
            download(4)  # <coroutine>

        def long():
            download(0){(chr(10) + " " * 12) * 300}
            download(  # <far>
                8)

        class Made:
            def __init__(self):
                download(16)  # <init>

        for _ in range(100):
            download(1)  # <module>
            list(generate())
            long()
            Made()
            heapq.nsmallest(1, [32], key=functools.partial(download))  # <library>
        asyncio.run(pause())
        """, python, name="tr\u00e4in\U0001f600.py").run()
    sizes = {"module": 100, "generator": 200, "coroutine": 4, "far": 800, "init": 1600,
             "library": 3200}
    assert rows(script.json) == {(script.site(mark), ()): size for mark, size in sizes.items()}


def test_code_at_a_reused_address_has_its_own_site(tmp_path, python):
    script = Script(tmp_path, """
        import gc, os
        addresses = set()
        for number in range(200):
            name = os.path.abspath(f"made{number:03}.py")
            code = compile("\\n" * (number % 7) + "download(1)", name, "exec")
            addresses.add(id(code))
            exec(code)
            del code
            if number % 20 == 0:
                gc.collect()
        assert len(addresses) < 200
        """, python).run()
    assert rows(script.json) == {(f"made{n:03}.py:{n % 7 + 1}", ()): 1 for n in range(200)}


def test_threads_find_their_own_sites_at_once(tmp_path, python):
    script = Script(tmp_path, """
        import threading

        def work():
            start.wait()
            for _ in range(200):
                download(1)  # <one>
                download(2)  # <two>

        start = threading.Barrier(20)
        threads = [threading.Thread(target=work) for _ in range(20)]
        threads.append(threading.Thread(target=download, args=[5]))
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        """, python).run()
    assert rows(script.json) == {(script.site("one"), ()): 4000, (script.site("two"), ()): 8000,
                                 (None, None): 5}


def test_a_file_is_named_from_its_entry_of_the_path(tmp_path, python):
    (tmp_path / "later/models").mkdir(parents=True)
    (tmp_path / "later/models/net.py").write_text("import warp\nwarp.download(1)\n")
    script = Script(tmp_path, """
        import os, sys
        sys.path.append(os.path.abspath("later"))
        import models.net
        """, python).run()
    assert rows(script.json) == {("models/net.py:2", ()): 1}


def test_a_killed_process_shows_its_lines(tmp_path, python, telem):
    script = Script(tmp_path, """
        import functools, os
        with telem.span("request", detached=True):  # <request>
            with telem.span("step"):  # <step>
                wait(functools.partial(os.kill, os.getpid(), 9))  # <wait>
        """, python).run(status=None)
    assert {span["name"]: span["site"] for span in script.json["open_spans"]} == {
        "request": script.site("request"), "step": script.site("step"), "sync": script.site("wait")}
    for command in ["snapshot"], ["report"]:
        assert script.site("wait") in telem(*command, tmp_path / "out.telem").stdout
