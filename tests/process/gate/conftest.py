import pytest
from gate_samples import write


@pytest.fixture
def compare(telem, tmp_path):
    """compare(base, new, *options), each side a list of snapshots."""
    return lambda base, new, *options, **how: telem(
        "compare", write(tmp_path / "base", base), write(tmp_path / "new", new), *options, **how)


@pytest.fixture
def check(telem, tmp_path):
    """check(rules, snapshots, *options)."""
    def run(rules, snapshots, *options, **how):
        (tmp_path / "budgets.txt").write_text(rules, encoding="utf-8")
        return telem("check", tmp_path / "budgets.txt", write(tmp_path / "samples", snapshots),
                     *options, **how)
    return run
