"""The commands of docs/pytorch.md, on a job whose rank 2 has a slow loader."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from marked_lines import site_of
from support import SOURCE_DIR, TELEM, need, run

PAGE = (SOURCE_DIR / "docs/pytorch.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("torch_python", ["TEST_TORCH_PYTHON"], ids=["new"], indirect=True)
def test_the_manual_leads_to_the_slow_rank_and_to_a_verdict(torch_python, tmp_path):
    # torchrun's store listens on every address.
    alone = [need("unshare"), "--net", "sh", "-ec"]
    if run(*alone, "true", status=None).returncode:
        pytest.skip("a network namespace needs root")
    shutil.copy(Path(__file__).parent / "scripts/train.py", tmp_path)
    (tmp_path / "budgets.txt").write_text(re.findall(r"^```text\n(.*?)^```", PAGE, re.M | re.S)[0])
    env = {"PATH": f"{TELEM.parent}:{Path(torch_python).parent}:{os.environ['PATH']}",
           "FAULT": "slow loader", "GLOO_SOCKET_IFNAME": "lo", "PET_MASTER_ADDR": "127.0.0.1"}
    [running], [checking] = [re.findall(rf"^\$ (telem {command} .*)", PAGE, re.M)
                             for command in ("run", "check")]

    shown = run(*alone, f"{need('ip')} link set lo up; {running}", cwd=tmp_path, env=env,
                timeout=600).stderr
    assert re.search(f"^rank 2 was slow in torch.data: .* at {site_of('hung loader')}", shown, re.M)
    assert re.search(r"^torch\.data +4 .* rank 2: ", shown, re.M)
    assert re.search(r"^A STEP'S TIME.*\ndata .*\nforward .*\nbackward .*\ncommunication ", shown,
                     re.M)
    snapshot = json.loads((tmp_path / "run.json").read_text())
    counts = {timer["name"]: timer["count"] for timer in snapshot["timers"]}
    assert (counts["torch.step"], counts["torch.all_reduce"]) == (4 * 20, 4 * 40)
    [data] = [timer for timer in snapshot["timers"] if timer["name"] == "torch.data"]
    assert [(row["site"], row["count"]) for row in data["by_site"]] == [
        (site_of("hung loader"), 4 * 20)]
    assert [process["rank"] for process in snapshot["processes"]] == [0, 1, 2, 3]

    verdict = run("sh", "-c", checking, cwd=tmp_path, env=env, status=None).stdout
    assert re.search(r"^ok +count\(torch.all_reduce\) / count\(torch.step\) <= 2 +2 ", verdict,
                     re.M)
    assert re.search(r"total\(torch.data\) / total\(torch.step\) .* [\d.]+ % ", verdict)
