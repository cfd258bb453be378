"""Finds the project's own headers that a C file includes."""

import os
import re
from pathlib import Path

PUBLIC = "libtelemetry/include"
INCLUDE_ROOTS = [PUBLIC, "tools/telem", "tools/adapters", "libtelemetry", "."]


def headers_of(source: Path) -> list[Path]:
    headers = []
    for name in re.findall(r'^[ \t]*#\s*include\s*[<"](.+?)[>"]', source.read_text(), re.M):
        for root in [str(source.parent), *INCLUDE_ROOTS]:
            place = os.path.normpath(os.path.join(root, name))
            if os.path.isfile(place):
                headers.append(Path(place))
                break
    return headers
