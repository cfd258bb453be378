"""Installs a man page for each public call, made of its header: calls.py INCLUDE-FOLDER MANDIR."""

import os
import re
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

COMMENT = r"/\*(?:(?!\*/).)*\*/"
DECLARATION = re.compile(
    rf"(?P<comment>^{COMMENT})\n|^(?:TELEM_API|TELEM_EXPORT)\s+(?P<call>[^;]+;)\n"
    r"|^static inline (?P<helper>telem_field [^{]+)\n|(?P<gap>^\n|^typedef|^#)", re.M | re.S)
TYPE = re.compile(rf"(?:^{COMMENT}\n)?^typedef (?:struct|enum) (\w+) {{.*?}} \1;", re.M | re.S)


class Call(NamedTuple):
    name: str
    prototype: str
    contract: str


def prose(comment: str) -> str:
    return re.sub(r"^ ?/?\*+/? ?| ?\*/$", "", comment, flags=re.M).strip()


def calls(header: str) -> Iterator[Call]:
    """A comment covers the declarations up to the next empty line; the header's, all others."""
    general = contract = prose(header[:header.index("*/") + 2])
    for found in DECLARATION.finditer(header):
        if prototype := found["call"] or found["helper"]:
            name = re.findall(r"(\w+)\(", prototype)[0]
            yield Call(name, " ".join(prototype.split()).rstrip(";") + ";", contract)
        elif found["comment"] and "clang-format" not in found["comment"]:
            contract = prose(found["comment"])
        else:
            contract = general


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-")
    return re.sub(r"`(.+?)`", r"\\fI\1\\fP", re.sub(r"^(?=[.'])", r"\\&", escaped, flags=re.M))


def page(call: Call, include: str, types: dict[str, str], others: list[str]) -> str:
    package = "telemetry-reader" if include == "reader.h" else "telemetry"
    summary = re.split(r"[.:;]\s", " ".join(call.contract.split()) + " ")[0].replace("`", "")
    used = [types[word] for word in dict.fromkeys(re.findall(r"\w+", call.prototype))
            if word in types]
    see_also = [f"lib{package}", *(name for name in others if name != call.name)]
    return "\n".join([
        f'.TH {call.name.upper()} 3 "" libtelemetry "Library Functions Manual"', ".nh", ".ad l",
        ".SH NAME", rf"{call.name} \- {roff(summary[0].lower() + summary[1:])}",
        ".SH SYNOPSIS", f".B #include <telemetry/{include}>", ".PP", f".B {call.prototype}", ".PP",
        roff(f"Build with pkg-config --cflags --libs {package}."),
        ".SH DESCRIPTION", roff(call.contract).replace("\n\n", "\n.PP\n"),
        *([".SH TYPES", ".EX", roff("\n\n".join(used)), ".EE"] if used else []),
        ".SH SEE ALSO", ",\n".join(f".BR {roff(name)} (3)" for name in see_also), ""])


def main(include: Path, folder: Path) -> None:
    headers = {path.relative_to(include): path.read_text() for path in include.rglob("*.h")}
    types = {found[1]: found[0] for text in headers.values() for found in TYPE.finditer(text)}
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in headers.items():
        own = re.search(r"Include <telemetry/(.+?)>", text)
        declared = [call for call in calls(text) if not call.name.startswith("telem_inline_")]
        for call in declared:
            (folder / f"{call.name}.3").write_text(page(
                call, own[1] if own else str(path), types, [each.name for each in declared]))


main(Path(sys.argv[1]), Path(os.environ.get("DESTDIR", "") + sys.argv[2], "man3"))
