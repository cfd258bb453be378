"""SPIN searches every state of each model, and must find a fault in each of its WRONG_ variants."""

import re
import shutil
from pathlib import Path

import pytest
from stress.variant import SOAK
from support import need, run

FOLDER = Path(__file__).parent
MODELS = ["pair", "old_pair", "ring", "old_ring",
          "growth", "histogram", "stack", "detached", "rows", "reset", "exit", "fold", "ledger"]


def wrong_variants(*names):
    return sorted({variant for name in names
                   for variant in re.findall(r"\bWRONG_\w+", (FOLDER / f"{name}.pml").read_text())})


VARIANTS = [(model, variant) for model in MODELS for variant in
            wrong_variants(model, *(["old_pair_protocol"] if model == "old_pair" else []))]


def search(folder, model, *defines, optimisation="-O0"):
    for source in FOLDER.glob("*.pml"):
        shutil.copy(source, folder)
    run(need("spin"), *(f"-D{define}" for define in defines), "-a", f"{model}.pml", cwd=folder)
    run("cc", optimisation, "-w", "-DSAFETY", "-DMEMLIM=8000", "pan.c", "-o", "pan", cwd=folder)
    return run(folder / "pan", "-n", "-w22", cwd=folder, timeout=None).stdout


@pytest.mark.parametrize("model", MODELS)
def test_the_model_holds(model, tmp_path, capsys):
    report = search(tmp_path, model, f"SOAK={int(SOAK)}", optimisation="-O1")
    assert "errors: 0" in report, report
    assert not re.search("not completed|too small|MEMLIM|out of memory", report), report
    with capsys.disabled():
        print(f"\n{model}:", re.search(r"\S+ states, stored", report)[0])


@pytest.mark.parametrize("model, variant", VARIANTS)
def test_a_wrong_variant_fails(model, variant, tmp_path):
    report = search(tmp_path, model, "SOAK=0", variant)
    assert re.search(r"pan:1: (assertion violated (?!- invalid)|invalid end state)", report), report
