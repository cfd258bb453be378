"""Names each include that points the wrong way, in the C files named on stdin."""

import sys
from pathlib import Path
from typing import Optional

from includes import PUBLIC, headers_of

PLUMBING = "libtelemetry/plumbing"
# A folder of tools/telem includes only itself and the rows above it.
TELEM_ROWS = [
    ["base"], ["model"], ["text"], ["cli"],
    ["snapshot", "prometheus", "trace", "report", "gate", "job"],
    ["top", "web", "watch"], ["commands"],
]


def make_layers() -> dict[str, set[str]]:
    """Each layer's folder, and the other layers that it may include."""
    layers: dict[str, set[str]] = {
        PUBLIC: set(), PLUMBING: {PUBLIC}, "shm": {PLUMBING},
        "libtelemetry/record": {"shm", PLUMBING, PUBLIC},
        "libtelemetry/read": {"shm", PLUMBING, PUBLIC},
        "tools/adapters": {PLUMBING, PUBLIC}, "tools/python": {PUBLIC}}
    above = {PLUMBING, PUBLIC}
    for row in TELEM_ROWS:
        folders = [f"tools/telem/{name}" for name in row]
        layers.update({folder: set(above) for folder in folders})
        above.update(folders)
    return {**layers, "tools/telem/main.c": above}


LAYERS = make_layers()


def layer_of(path: Path) -> Optional[str]:
    return next((layer for layer in LAYERS if path.is_relative_to(layer)), None)


def findings(source: Path) -> list[str]:
    own = layer_of(source)
    if own is None:
        is_product = source.parts[0] in ("shm", "libtelemetry") or source.parts[1] == "telem"
        return [f"{source}: its folder is no layer; add it to {__file__}"] * is_product
    allowed = {own, *LAYERS[own]}
    return [f"{source}: includes {header}, which {own} may not"
            for header in headers_of(source) if layer_of(header) not in allowed]


problems = [line for name in sys.stdin.read().splitlines() for line in findings(Path(name))]
sys.exit("\n".join(problems) or None)
