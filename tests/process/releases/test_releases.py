"""Programs written against a release keep working, and what it stored opens whole.

An archive is never made again: if a test here fails, mend the product.
"""

import json
import re

import pytest
from release import HERE, Installation
from support import BUILD_DIR, SANITIZED, SOURCE_DIR, TELEM, run

LIBRARY_DIRS = [BUILD_DIR / "libtelemetry/record", BUILD_DIR / "libtelemetry/read"]


@pytest.fixture(scope="module", params=sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name)
def today(request, tmp_path_factory):
    """Today's telem and libraries, under the release's programs, compiled anew."""
    folder = tmp_path_factory.mktemp("release")
    run("tar", "--no-same-owner", "-xf", request.param, "-C", folder)
    installation = Installation(folder, TELEM, LIBRARY_DIRS)
    installation.compile(SOURCE_DIR / "libtelemetry/include",
                         *["-fsanitize=address"] * SANITIZED)
    return installation


@pytest.fixture
def promised(today):
    return json.loads((today.folder / "promises.json").read_text())


def facts_of(outcome):
    """The cause of a loss and its count are facts. The advice that follows them may improve."""
    return {re.sub(r"(incomplete: \w+ \(.*?\)): .*", r"\1", fact) for fact in outcome["facts"]}


def broken(promised, outcomes):
    """Later releases may add facts, and change none."""
    assert promised
    found = {line: sorted(facts_of(old) - facts_of(outcomes[line]))
             + [f"status {old['status']}"] * (old["status"] != outcomes[line]["status"])
             for line, old in promised.items()}
    return {line: lacking for line, lacking in found.items() if lacking}


def test_its_symbols_and_options_remain(today, promised):
    names = {symbol.partition("@")[0] for symbol in promised["symbols"]
             if not symbol.startswith(("telem_cells_", "telem_inline_"))}
    assert names and names - set(today.symbols()) == set()
    assert promised["options"] and set(promised["options"]) - set(today.options()) == set()


def test_its_programs_and_command_lines_work(today, promised, telem_dir):
    assert broken(promised["commands"], today.run_commands(telem_dir)) == {}


def test_its_files_open_whole(today, promised, telem_dir):
    stored = promised["stored"]
    assert broken(stored, today.read_stored(telem_dir, stored)) == {}
