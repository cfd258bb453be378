"""The exception that ends a process. test_pythons.py runs these on every other Python too."""

import json
import sys

import pytest

from sites.scripts import Script


@pytest.fixture
def python():
    return sys.executable


def test_a_failure_has_its_type_spans_and_line_and_no_message(tmp_path, python, telem):
    script = Script(tmp_path, """
        import json

        def metrics():
            with telem.span("metrics"):
                json.loads("secret")  # <raise>

        for phase in "warmup", "step":
            try:
                with telem.span(phase):
                    metrics()
            except ValueError:
                if phase == "step":
                    with telem.span("cleanup"):
                        pass
                    raise
        """, python).run(status=1)
    failure = {"exception": "JSONDecodeError", "path": ["step", "metrics"],
               "site": script.site("raise")}
    assert script.failures() == [failure]
    sentence = f"failed with JSONDecodeError in step > metrics, at {failure['site']}"
    assert sentence in script.result.stderr
    assert sentence in telem("report", tmp_path / "out.telem").stdout
    saved = json.loads(telem("snapshot", "--json", tmp_path / "out.telem").stdout)
    assert saved["processes"][0]["failure"] == failure
    assert b"Expecting" not in (tmp_path / "out.telem").read_bytes()


@pytest.mark.parametrize("hook", ["", "sys.excepthook = print"])
def test_a_caught_exception_lends_no_spans_to_the_next(tmp_path, python, hook):
    script = Script(tmp_path, f"""
        import sys
        {hook}
        def fail():
            raise KeyError  # <raise>
        try:
            with telem.span("caught"):
                fail()
        except KeyError:
            pass
        fail()
        """, python).run(status=1)
    assert script.failures() == [{"exception": "KeyError", "path": [],
                                  "site": script.site("raise")}]


def test_an_exception_keeps_the_spans_of_a_coroutine(tmp_path, python):
    script = Script(tmp_path, """
        import asyncio

        @telem.span("decode")
        async def decode():
            await asyncio.sleep(0)
            raise KeyError  # <raise>

        with telem.span("serve"):
            asyncio.run(decode())
        """, python).run(status=1)
    assert script.failures() == [{"exception": "KeyError", "path": ["serve", "decode"],
                                  "site": script.site("raise")}]


def test_other_exceptions_on_its_way_out_do_not_displace_its_spans(tmp_path, python):
    script = Script(tmp_path, """
        others = []
        try:
            with telem.span("decode"):
                raise KeyError  # <raise>
        finally:
            for _ in range(1000):
                try:
                    with telem.span("close"):
                        raise OSError
                except OSError as other:
                    others.append(other)
        """, python).run(status=1)
    assert script.failures() == [{"exception": "KeyError", "path": ["decode"],
                                  "site": script.site("raise")}]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_have_their_failures(tmp_path, python, method):
    script = Script(tmp_path, f"""
        import multiprocessing, sys

        def fail():
            with telem.span("load"):
                raise OSError  # <raise>

        def pass_on():
            try:
                fail()
            except OSError:
                sys.exit(1)

        if __name__ == "__main__":
            for target in fail, pass_on, sys.exit:
                worker = multiprocessing.get_context({method!r}).Process(target=target)
                worker.start()
                worker.join()
        """, python).run()
    assert script.failures() == 2 * [{"exception": "OSError", "path": ["load"],
                                      "site": script.site("raise")}]


def test_an_exception_that_ends_nothing_is_no_failure(tmp_path, python):
    script = Script(tmp_path, """
        import sys
        def test():
            try:
                raise KeyError
            except KeyError as exception:
                sys.last_value = exception
                sys.excepthook(*sys.exc_info())
        test()
        sys.exit(3)
        """, python).run(status=3)
    assert script.failures() == []


def test_a_failure_alone_makes_no_segment(telem, python):
    assert "nothing was recorded" in telem("run", python, "-c", "1 / 0", status=1).stderr
