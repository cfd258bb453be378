"""docs/examples/heat.c: the NVTX ranges of an OpenCL program place its readback."""

from observed import built, opencl_environment
from support import BUILD_DIR, TELEM, run


def check(folder, budgets, *options, status):
    (folder / "budgets.txt").write_text(budgets)
    heat = built(BUILD_DIR / "docs/examples/heat")
    return run(TELEM, "check", "budgets.txt", "--", heat, *options, cwd=folder,
               env=opencl_environment(), status=status).stdout


def test_the_hidden_readback_is_found_and_gated(tmp_path):
    budgets = "download_bytes in forward == 0\ncount(sync) in forward == 0\n"
    verdict = check(tmp_path, budgets, status=1)
    assert "download_bytes in forward is 50 MiB: in step > forward\n" in verdict
    assert "count(sync) in forward is 50: in step > forward\n" in verdict
    check(tmp_path, budgets, "--no-check", status=0)


def test_a_rule_on_a_range_that_is_gone_fails(tmp_path):
    assert "FAIL" in check(tmp_path, "download_bytes in foward == 0\n", "--no-check", status=1)
