"""Names each circle among the C files named on stdin.

A .c and its .h are one module. A module depends on those that it includes, and on those that
define the functions and variables that it uses, wherever these are declared. The files are read as
text, in the project's format, so nothing has to be built.
"""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from includes import PUBLIC, headers_of

# For each module, the modules that it depends on, and why.
Graph = dict[str, dict[str, list[str]]]

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.M)
ATTRIBUTE = re.compile(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|_Alignas\([^()]*\)")
MEMBER = re.compile(r"(?:\.|->|\b(?:struct|union|enum)\s+)\w+")
NAME = re.compile(r"\b[A-Za-z_]\w*")
DECLARED = re.compile(r"(\w+)\s*[(\[;]")
TAG = re.compile(r"\b(?:struct|union|enum)\s+\w+")
FUNCTION_HEAD = re.compile(r"(\w+)\s*\(.*\)\s*$", re.S)
VARIABLE = re.compile(r"[^()]*\w[\s*]+(\w+)\s*(?:\[[^]]*\]\s*)*$")


class Source:
    """What one file defines, and the names that its code and its macros use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.module = module_of(path)
        self.exported: set[str] = set()
        self.private: set[str] = set()
        self.declared: set[str] = set()
        self.used: set[str] = set()
        text = COMMENT_OR_LITERAL.sub(" ", path.read_text())
        for directive in DIRECTIVE.findall(text):
            if re.match(r"\s*#\s*define", directive):
                self.note_uses(directive)
        self.read_code(ATTRIBUTE.sub(" ", DIRECTIVE.sub("", text)))

    def read_code(self, code: str) -> None:
        depth = 0
        for text, mark in re.findall(r"([^{};]*)([{};])", code):
            if depth > 0:
                self.note_uses(text)
            elif text.strip() == "extern":  # extern "C" {
                continue
            else:
                self.note_definition(text, opens_block=mark == "{")
            if mark == "{":
                depth += 1
            elif mark == "}" and depth > 0:
                depth -= 1

    def note_uses(self, code: str) -> None:
        self.used.update(NAME.findall(MEMBER.sub(" ", code)))

    def note_definition(self, text: str, opens_block: bool) -> None:
        head, has_value, value = text.partition("=")
        self.note_uses(value)
        words = head.split()
        if "typedef" in words or TAG.fullmatch(head.strip()):
            return
        self.declared.update(DECLARED.findall(TAG.sub(" ", head) + ";"))
        if "extern" in words:
            return
        if opens_block and not has_value:
            found = FUNCTION_HEAD.search(head)
        else:
            found = VARIABLE.match(head)
        if found:
            names = self.private if "static" in words else self.exported
            names.add(found[1])


def module_of(path: Path) -> str:
    return str(path.with_suffix(""))


def names_from_elsewhere(source: Source, sources: dict[Path, Source],
                         includes: dict[Path, list[Path]]) -> set[str]:
    """The names that a file uses, and that it or its headers declare but do not define."""
    in_reach = {source.path}
    waiting = [source.path]
    while waiting:
        for header in includes[waiting.pop()]:
            if header in sources and header not in in_reach:
                in_reach.add(header)
                waiting.append(header)
    declared: set[str] = set()
    defined: set[str] = set()
    for path in in_reach:
        declared |= source.used & sources[path].declared
        defined |= source.used & sources[path].private
    return declared - defined


def nearest(user: Source, definers: list[Source]) -> Source:
    """Separate programs may define the same name."""
    return max(definers, key=lambda other: len(os.path.commonprefix([user.module, other.module])))


def make_graph(paths: list[Path]) -> Graph:
    sources = {path: Source(path) for path in paths}
    includes = {path: headers_of(path) for path in paths}
    definers = defaultdict(list)
    for source in sources.values():
        for name in source.exported:
            definers[name].append(source)

    graph: Graph = defaultdict(lambda: defaultdict(list))
    for source in sources.values():
        for header in includes[source.path]:
            graph[source.module][module_of(header)].append(f"#include {header.name}")
        # A public header is the own header of the files that define its functions.
        if source.path.is_relative_to(PUBLIC):
            continue
        for name in sorted(names_from_elsewhere(source, sources, includes)):
            if name in definers:
                graph[source.module][nearest(source, definers[name]).module].append(name)
    for module, needs in graph.items():
        needs.pop(module, None)
    return graph


def reachable(graph: Graph, start: str) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        fresh = graph.get(waiting.pop(), {}).keys() - found
        found.update(fresh)
        waiting.extend(fresh)
    return found


def find_circles(graph: Graph) -> list[list[str]]:
    """Each largest set of modules that all lead to one another."""
    reach = {module: reachable(graph, module) for module in graph}
    circles = []
    for module in sorted(graph):
        circle = sorted(other for other in reach[module] if module in reach.get(other, ()))
        if circle and circle[0] == module:
            circles.append(circle)
    return circles


def describe(graph: Graph, circle: list[str]) -> str:
    lines = [f"a circle of {len(circle)} modules:"]
    for module in circle:
        for other in circle:
            if other in graph[module]:
                reasons = ", ".join(dict.fromkeys(graph[module][other]))
                lines.append(f"  {module} -> {os.path.basename(other)}: {reasons}")
    return "\n".join(lines)


def main() -> None:
    graph = make_graph([Path(name) for name in sys.stdin.read().splitlines()])
    sys.exit("\n".join(describe(graph, circle) for circle in find_circles(graph)) or None)


main()
