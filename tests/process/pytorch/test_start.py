"""How the adapters `python` and `torch` get into a Python, and that it is otherwise as it was."""

import os
import sys
from pathlib import Path

import pytest
from support import BUILD_DIR, SANITIZED, bare_torch, run

PEERS = ["PEERS_PYTHON", "TEST_WGPU_PYTHON", "TEST_FREE_THREADED_PYTHON"]
STARTED = "import sys; print('_telem_adapters' in sys.modules)"


@pytest.fixture(params=[None, *PEERS])
def python(request):
    if request.param is None:
        return sys.executable
    return os.environ.get(request.param) or pytest.skip(f"{request.param} names no Python")


def test_a_python_without_work_gets_no_segment_and_keeps_its_path(telem, python, telem_dir):
    script = "import sys; print(sys.path); print(*sorted(sys.modules))"
    plain_path, plain_modules = run(python, "-c", script).stdout.splitlines()
    result = telem("run", python, "-c", script)
    path, modules = result.stdout.splitlines()
    assert path == plain_path
    assert set(modules.split()) ^ set(plain_modules.split()) <= {
        "_telem_adapters", "_telem_adapters.sites", "_ctypes", "atexit"}
    assert "nothing was recorded" in result.stderr


def test_the_users_own_sitecustomize_runs_once_and_is_the_one_imported(telem, python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')\nMARK = 7\n")
    script = f"import sitecustomize; print(sitecustomize.MARK); {STARTED}"
    result = telem("run", python, "-c", script, env={"PYTHONPATH": tmp_path})
    assert result.stdout.split() == ["theirs", "7", "True"]


def test_a_fault_in_the_users_sitecustomize_is_still_told(telem, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import no_such_module\n")
    result = telem("run", sys.executable, "-c", STARTED, env={"PYTHONPATH": tmp_path})
    assert "No module named 'no_such_module'" in result.stderr
    assert result.stdout == "True\n"


def test_it_reaches_a_virtual_environment_and_its_spawned_workers(telem, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (tmp_path / "main.py").write_text(f"""
import multiprocessing
if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=exec, args=[{STARTED!r}])
    worker.start()
    worker.join()
""")
    assert telem("run", tmp_path / "venv/bin/python", tmp_path / "main.py").stdout == "True\n"


@pytest.mark.parametrize("adapters, option, started", [
    ("python", "-B", True), ("none", "-B", False), ("python", "-I", False),
    ("python", "-E", False)])
def test_it_can_be_left_out(telem, adapters, option, started):
    result = telem("run", "--adapters", adapters, sys.executable, option, "-c", STARTED)
    assert result.stdout == f"{started}\n"


def test_a_run_inside_a_run_adds_the_folder_once(telem):
    path = telem("run", "printenv", "PYTHONPATH", env={"PYTHONPATH": "/theirs"}).stdout.strip()
    assert path.endswith("/python:/theirs")
    assert telem("run", "printenv", "PYTHONPATH", env={"PYTHONPATH": path}).stdout.strip() == path


def test_a_module_is_awaited_until_it_has_run_and_keeps_its_loader(telem, python, tmp_path):
    (tmp_path / "awaited.py").write_text("VALUE = 1\n")
    script = """
import importlib.util, _telem_adapters
_telem_adapters.after_import("awaited", lambda module: setattr(module, "VALUE", module.VALUE + 1))
importlib.util.find_spec("awaited")
from awaited import VALUE, __loader__, __spec__
print(VALUE, type(__loader__).__name__, __spec__.loader is __loader__)
"""
    result = telem("run", python, "-c", script, cwd=tmp_path)
    assert result.stdout.split() == ["2", "SourceFileLoader", "True"]


@pytest.fixture
def program_of_bare_torch(tmp_path):
    if SANITIZED:
        pytest.skip("Python cannot load a sanitized adapter")
    return bare_torch.write_program(tmp_path)


def test_a_hook_that_is_lacking_is_named_and_no_rule_passes_on_its_timer(
        telem, python, program_of_bare_torch, tmp_path):
    said = telem("run", "-o", tmp_path / "run.json", python, program_of_bare_torch).stderr
    assert "the torch adapter leaves out torch.data: " in said
    for rule, status in (("count(torch.forward) == 3", 0), ("count(torch.data) == 0", 2),
                         ("count(torch.forward) in torch.backward == 0", 2)):
        (tmp_path / "rule.txt").write_text(rule)
        telem("check", tmp_path / "rule.txt", tmp_path / "run.json", status=status)


def test_pytorch_gets_no_segment_until_it_works_nor_when_off(telem, program_of_bare_torch):
    imported = telem("run", sys.executable, "-c", "import torch", cwd=program_of_bare_torch.parent)
    assert "nothing was recorded" in imported.stderr
    for adapters, env in ("python", {}), ("torch", {"TELEM_OFF": 1}):
        said = telem("run", "--adapters", adapters, sys.executable, program_of_bare_torch, env=env)
        assert "nothing was recorded" in said.stderr and "leaves out" not in said.stderr


def test_a_block_is_known_to_pause_or_not_in_every_python(python):
    module = BUILD_DIR / "tools/adapters/python/_telem_adapters/pytorch/pauses.py"
    assert run(python, Path(__file__).parent / "scripts/blocks.py", module).stdout == "13 blocks\n"
