"""The check of `tools/dev lint circles`, on small trees of C files."""

import sys

import pytest

from support import SOURCE_DIR, run

HEADERS = {"top.h": "void top(void);\nextern int setting;\n", "low.h": "void low(void);\n"}
TOP = '#include "top.h"\n#include "low.h"\nint setting;\nvoid top(void)\n{\n    low();\n}\n'


def check(folder, files, status):
    for name, text in files.items():
        (folder / name).write_text(text)
    script = SOURCE_DIR / "tools/dev.d/circles.py"
    return run(sys.executable, script, cwd=folder, input="\n".join(files), status=status).stderr


def low_with(body, before=""):
    return f'#include "low.h"\n{before}\nvoid low(void)\n{{\n    {body}\n}}\n'


@pytest.mark.parametrize("low, reason", [
    (low_with("", before='#include "top.h"'), "#include top.h"),
    (low_with("top();", before="void top(void);"), "top"),
    (low_with("top();", before='#include "shared.h"'), "top"),
    (low_with("setting = 1;", before='#include "shared.h"'), "setting"),
    (low_with("", before='#include "shared.h"\nstatic void (*const all[])(void) = {top};'), "top"),
    (low_with("CALL();", before='#include "shared.h"\n#define CALL() \\\n    top()'), "top"),
])
def test_a_circle_fails_and_names_its_links(tmp_path, low, reason):
    files = {**HEADERS, "shared.h": HEADERS["top.h"], "top.c": TOP, "low.c": low}
    assert check(tmp_path, files, status=1).splitlines() == [
        "a circle of 2 modules:", f"  low -> top: {reason}", "  top -> low: #include low.h, low"]


def test_a_circle_through_a_third_file_fails(tmp_path):
    files = {**HEADERS, "top.c": TOP, "low.c": low_with("", before='#include "third.h"'),
             "third.h": '#include "top.h"\n'}
    assert "a circle of 3 modules" in check(tmp_path, files, status=1)


@pytest.mark.parametrize("low", [
    low_with(""),
    low_with('puts("top()"); /* top() */', before='#include "shared.h"'),
    low_with("struct top *list = 0; list->top = list[1].top;", before='#include "shared.h"'),
    low_with("top();", before="static void top(void)\n{\n}"),
    low_with("int setting = 0;"),
    low_with("top();", before='#include "inline.h"'),
    low_with("struct top *top = 0;", before="struct top;"),
    low_with("int top = 0;", before="struct top {\n    int first;\n};"),
])
def test_a_name_that_is_only_alike_is_no_link(tmp_path, low):
    files = {**HEADERS, "shared.h": HEADERS["top.h"], "top.c": TOP, "low.c": low,
             "inline.h": "static inline void top(void)\n{\n}\n"}
    assert check(tmp_path, files, status=0) == ""
