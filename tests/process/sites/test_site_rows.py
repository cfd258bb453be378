"""Rows by site, from the segment to the gate."""

import json
import shlex
import sys

import pytest

from python.interpreter import python
from sites.scripts import Script, rows
from support import TELEM, resume, run

STEPS = """
    token = submit()  # <submit>
    with telem.span("forward"):
        download(80)  # <read>
        wait()  # <wait>
        complete(token, 4)
        download_bytes.add(1)
    """


def expected(script, times=1):
    return {(script.site("read"), ("forward",)): 80 * times, (script.site("submit"), ()): 4 * times,
            (None, None): times}


def test_rows_reach_every_output(tmp_path, telem):
    script = Script(tmp_path, STEPS).run()
    copy = tmp_path / "out.telem"
    assert rows(script.json) == expected(script)
    assert rows(script.json, "sync") == {(script.site("wait"), ("forward",)): 1}
    assert rows(json.loads(telem("snapshot", "--json", copy).stdout)) == expected(script)
    for form in [], ["--csv"]:
        shown = telem("snapshot", copy, "--by", "site", *form).stdout
        assert f"at {script.site('read')}, in forward" in shown and "(unknown site)" in shown
    assert "adapters attached: python" in script.result.stderr
    assert "no rows by site" in telem("snapshot", copy, "--by", "site", "--prometheus",
                                      status=2).stderr


def test_pythons_reader_has_them_also_from_json_and_in_a_difference(tmp_path):
    script = Script(tmp_path, """
        download_bytes.add(1)
        before = telem.attach_self().snapshot()
        with telem.span("forward"):  # <span>
            download(80)  # <read>
            after = telem.attach_self().snapshot()
        for seen in after, telem.Snapshot.from_json(after.to_json()), after - before:
            print([(row.site, row.path, row.value) for row in seen.counters[0].by_site])
        print(after.open_spans[0].site)
        raise KeyError  # <raise>
        """).run(status=1)
    read, unknown = (script.site("read"), ("forward",), 80), (None, None, 1)
    assert script.result.stdout.splitlines() == [
        str([read, unknown]), str([read, unknown]), str([read]), script.site("span")]
    failure = """if True:
        import telem
        failure = telem.attach("./out.telem").snapshot().processes[0].failure
        print(failure.exception, failure.path, failure.site)"""
    assert python("-c", failure, cwd=tmp_path).stdout == f"KeyError () {script.site('raise')}\n"


def test_a_folder_of_copies_sums_the_rows_and_orders_the_failures(tmp_path, telem):
    script = Script(tmp_path, STEPS + "raise KeyError  # <raise>\n")
    for rank, adapters in (1, "python"), (0, "python"), (2, "none"):
        telem("run", "--adapters", adapters, "--save", "job/", sys.executable, "train.py", status=1,
              cwd=tmp_path, env={**script.env, "RANK": rank, "WORLD_SIZE": 3})
    (tmp_path / "joined.telem").write_bytes(telem("save", tmp_path / "job", "-o", "-",
                                                  text=False).stdout)
    for target in "job", "joined.telem":
        job = json.loads(telem("snapshot", "--json", tmp_path / target).stdout)
        assert rows(job) == {**expected(script, 2), (None, None): 2 + 85}
        first, second, _ = sorted(job["processes"], key=lambda process: process["start_ns"])
        assert (first["rank"], first["failure"]["site"]) == (1, script.site("raise"))
        assert first["start_ns"] < first["failure_ns"] < second["start_ns"] < second["failure_ns"]


def test_without_the_adapter_there_are_no_sites(tmp_path):
    script = Script(tmp_path, STEPS).run("--adapters", "none")
    assert script.json["counters"][0]["value"] == 85
    assert "by_site" not in script.json["counters"][0]


def test_sites_past_the_limit_lose_neither_bytes_nor_spans(tmp_path):
    script = Script(tmp_path, 'with telem.span("forward"):\n' + "    download(1)\n" * 100)
    found = rows(script.run(env={"TELEM_MAX_ROWS": 16}).json)
    assert 2 < len(found) <= 17 and found[None, None] == 101 - len(found)
    assert script.json["counters"][0]["by_span"] == [{"path": ["forward"], "value": 100}]
    assert script.json["incomplete"] == []


def test_endless_code_runs_out_of_sites_and_loses_no_bytes(tmp_path):
    script = Script(tmp_path, """
        import os
        for number in 2 * list(range(170)):
            exec(compile("download(1)\\n" * 100, os.path.abspath(f"made{number}.py"), "exec"))
        """)
    found = rows(script.run(env={"TELEM_MAX_ROWS": 100_000}).json)
    assert found.pop((None, None)) == 2 * (17_000 - 16_383)
    assert found == {(f"made{i // 100}.py:{i % 100 + 1}", ()): 2 for i in range(16_383)}


def test_windows_and_folds_keep_the_rows(tmp_path, telem, spawn):
    script = Script(tmp_path, """
        import os
        def work():
            token = submit()  # <submit>
            with telem.span("forward"):
                download(80)  # <read>
                complete(token, 4)
                download_bytes.add(1)
        for _ in range(2):
            for _ in range(200):
                if not os.fork():
                    work()
                    os._exit(0)
                os.wait()
            print(flush=True)
            input()
        """)
    adapter = shlex.split(telem("env", "--adapters", "python", env=script.env).stdout)
    child = spawn("env", *adapter, "TELEM_JOB=pool", script.python, "train.py", cwd=tmp_path,
                  env=script.env)
    for _ in range(2):
        child.stdout.readline()
        telem("gc")
        window = json.loads(telem("snapshot", "job:pool", "--json", "--reset").stdout)
        assert rows(window) == expected(script, 200) and window["folded_processes"] > 0
        life = json.loads(telem("snapshot", "job:pool", "--json", "--window", "life").stdout)
        resume(child)
    assert rows(life) == expected(script, 400)


def test_the_gate_names_the_new_line_and_none_that_only_moved(tmp_path, telem):
    def sample(name, added):
        script = Script(tmp_path, f"""
            with telem.span("forward"):
                {added}
                download(4096)
                download(512)
            """).run()
        (tmp_path / "out.json").rename(tmp_path / name)
        return script

    sample("base.json", "pass")
    script = sample("new.json", "pass\n                download(80)  # <new>")
    verdict = telem("compare", "--counts-only", "base.json", "new.json", cwd=tmp_path, status=1)
    assert f"download_bytes +80 B at {script.site('new')}, in forward\n" in verdict.stdout
    (tmp_path / "budgets.txt").write_text("download_bytes in forward == 0\n")
    audit = run(TELEM, "check", "budgets.txt", "new.json", cwd=tmp_path, status=1)
    assert " at train.py:6, in forward\n" in audit.stdout


@pytest.mark.parametrize("base, adapters, sentence", [
    ("pass", "python", "+80 B at train.py:4, in forward"),
    ("download(160)", "none", "+50.0 %: in forward")])
def test_the_gate_copes_with_a_base_that_has_no_sites(tmp_path, telem, base, adapters, sentence):
    Script(tmp_path, f'with telem.span("forward"):\n    {base}\n').run("--adapters", adapters)
    (tmp_path / "out.json").rename(tmp_path / "base.json")
    Script(tmp_path, f'with telem.span("forward"):\n    {base}\n    download(80)\n').run()
    verdict = telem("compare", "--counts-only", "base.json", "out.json", cwd=tmp_path, status=1)
    assert f"download_bytes {sentence}\n" in verdict.stdout


def test_a_files_name_stays_text(tmp_path, telem):
    script = Script(tmp_path, STEPS + "raise KeyError\n", name="\x1b[2J\udcff.py").run(status=1)
    (tmp_path / "budgets.txt").write_text("download_bytes == 0\n")
    for command in ["snapshot", "--by", "site"], ["report"], ["check", "budgets.txt"]:
        target = "out.json" if "check" in command else "out.telem"
        shown = telem(*command, target, cwd=tmp_path, status=None).stdout
        assert ".py:" in shown and "\x1b" not in shown and "\udcff" not in shown
    assert len(script.failures()) == 1
