"""The Rust crate and the Python package declare what the C headers do."""

import copy

import declarations
import pytest
from support import need, run

# Only the library makes these, and hands them out one at a time, so a mirror may stop early.
MAY_END_EARLY = {"telem_process", "telem_summary", "telem_launch_record", "telem_error_count"}
HANDLES = {"telem_counter", "telem_gauge", "telem_timer"}


@pytest.fixture(scope="module")
def headers():
    return declarations.of_headers()


@pytest.fixture(scope="module", params=["rust", "python"])
def mirror(request):
    return getattr(declarations, f"of_{request.param}")()


def compile_with_headers(lines):
    run(need("cc"), "-fsyntax-only", "-I", declarations.INCLUDE, "-xc", "-",
        input=declarations.ALL_HEADERS + "".join(lines))


def stands_for(mirrored, original, headers):
    if mirrored == "*void":
        return original.startswith("*")
    if mirrored == "i32" and original in headers.enums:
        return True
    return mirrored == original or {mirrored, original} <= HANDLES


def same_types(mirrored, original, headers):
    return len(mirrored) == len(original) and all(
        stands_for(*pair, headers) for pair in zip(mirrored, original))


def same_fields(name, mirrored, original, headers):
    if name in MAY_END_EARLY:
        original = original[:len(mirrored)]
    mirrored_names, mirrored_types = zip(*mirrored)
    original_names, original_types = zip(*original)
    return mirrored_names == original_names and same_types(mirrored_types, original_types, headers)


def differences(mirror, headers):
    """For each name that differs: what the mirror has, and what the headers have."""
    found = {}
    for name, fields in mirror.structs.items():
        original = headers.structs.get(name)
        if not original or not same_fields(name, fields, original, headers):
            found[name] = (fields, original)
    for name, values in mirror.enums.items():
        original = headers.enums.get(name, [])
        if values != original[:len(values)]:
            found[name] = (values, original)
    for name, types in mirror.functions.items():
        original = headers.functions.get(name, [])
        if not same_types(types, original, headers):
            found[name] = (types, original)
    return found


def test_structs_enums_and_functions_match(mirror, headers):
    assert len(mirror.structs) > 10 and len(mirror.enums) > 2 and len(mirror.functions) > 25
    report = [f"{name}\n  mirror: {ours}\n  header: {theirs}"
              for name, (ours, theirs) in differences(mirror, headers).items()]
    assert not report, "\n".join(report)


def test_constants_match(mirror):
    assert "TELEM_UNKNOWN" in mirror.constants
    facts = [f'_Static_assert({name} == {value}u, "the mirror has {value}");\n'
             for name, value in mirror.constants.items()]
    compile_with_headers(facts)


def test_the_mirrored_fields_leave_out_no_part_of_a_union(mirror, headers):
    facts = []
    for name in mirror.structs.keys() - {"union"}:
        members = "".join(f"__typeof__((({name} *)0)->{member}) {member}; "
                          for member, _ in headers.structs[name])
        facts.append(f'_Static_assert(sizeof({name}) == sizeof(struct {{{members}}}), "{name}");\n')
    compile_with_headers(facts)


def test_a_change_to_the_headers_is_noticed(mirror, headers):
    changed = copy.deepcopy(headers)
    changed.structs["telem_metric"].append(("added", "u64"))
    changed.structs["telem_label"].reverse()
    changed.structs["telem_bucket"][-1] = ("count", "u32")
    changed.enums["telem_combine"].reverse()
    changed.functions["telem_status"].append("i32")
    del changed.functions["telem_init"]
    assert set(differences(mirror, changed)) >= {
        "telem_metric", "telem_label", "telem_bucket", "telem_combine", "telem_status",
        "telem_init"}
