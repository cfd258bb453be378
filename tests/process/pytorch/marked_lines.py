"""The sites of the lines that scripts/train.py marks."""

from pathlib import Path

LINES = (Path(__file__).parent / "scripts/train.py").read_text().splitlines()


def site_of(mark):
    [number] = [number for number, line in enumerate(LINES, 1) if line.endswith(f"# LINE: {mark}")]
    return f"train.py:{number}"
