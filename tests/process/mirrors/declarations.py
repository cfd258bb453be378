"""What the C headers, the Rust crate and the Python package each declare, in one notation.

A type is written as in Rust, with C's names for structs and enums: `u64`, `*telem_label`,
`[char; 1020]`. Nothing has to be built.
"""

import ctypes
import json
import re
import runpy
import sys
from dataclasses import dataclass, field
from unittest import mock

from support import SOURCE_DIR, need, run

INCLUDE = SOURCE_DIR / "libtelemetry/include"
ALL_HEADERS = "".join(f'#include "{path}"\n' for path in sorted(INCLUDE.rglob("*.h")))
NUMBERS = {"uint64_t": "u64", "size_t": "u64", "usize": "u64", "uint32_t": "u32", "int64_t": "i64",
           "unsigned int": "u32", "c_uint": "u32", "int": "i32", "c_int": "i32", "double": "f64",
           "_Bool": "bool", "c_char": "char", "c_void": "void", "Text": "*char"}
CTYPES = {None: "void", ctypes.c_bool: "bool", ctypes.c_char: "char", ctypes.c_char_p: "*char",
          ctypes.c_double: "f64", ctypes.c_int: "i32", ctypes.c_uint32: "u32",
          ctypes.c_int64: "i64", ctypes.c_uint64: "u64", ctypes.c_void_p: "*void"}
# The mirrors' names that do not follow from C's.
RUST_NAMES = {"Settings": "telem_options", "Options": "telem_metric_options",
              "FieldValue": "union"}
RUST_READER_NAMES = {"Launch": "telem_launch_record"}
RUST_FIELDS = {("telem_field", "kind"): "type", ("telem_field", "value"): "as"}
PYTHON_NAMES = {"Handle": "telem_timer"}


@dataclass
class Declarations:
    structs: dict = field(default_factory=dict)  # name: [(field, type)]
    enums: dict = field(default_factory=dict)  # name: [the last word of each value]
    functions: dict = field(default_factory=dict)  # name: [result, parameters...]
    constants: dict = field(default_factory=dict)  # name: number


def c_name(name):
    return "telem" + re.sub("([A-Z])", r"_\1", name).lower()


def c_type(text):
    text = re.sub(r"\b(const|struct|enum)\b", "", text).strip()
    if "(*)" in text:
        return "*void"
    if text.startswith("union"):
        return "union"
    if text.endswith("*"):
        return "*" + c_type(text[:-1])
    if array := re.fullmatch(r"(.*)\[(\d+)\]", text):
        return f"[{c_type(array[1])}; {array[2]}]"
    return NUMBERS.get(text, text)


def children(node, kind):
    return [child for child in node.get("inner", []) if child.get("kind") == kind]


def c_fields(record):
    """Of a union without a name, the mirrors have the last struct without a name."""
    fields = []
    nested = None
    for child in record.get("inner", []):
        if child.get("kind") == "RecordDecl":
            nested = child
        elif child.get("kind") == "FieldDecl" and "name" in child:
            fields.append((child["name"], c_type(child["type"]["qualType"])))
        elif child.get("kind") == "FieldDecl" and nested["tagUsed"] == "union":
            fields += c_fields(children(nested, "RecordDecl")[-1])
    return fields


def of_headers():
    tree = json.loads(run(need("clang"), "-fsyntax-only", "-DTELEM_NO_INLINE", "-I", INCLUDE,
                          "-Xclang", "-ast-dump=json", "-xc", "-", input=ALL_HEADERS).stdout)
    found = Declarations()
    for record in children(tree, "RecordDecl"):
        if record.get("name", "").startswith("telem") and c_fields(record):
            found.structs[record["name"]] = c_fields(record)
        if record.get("name") == "telem_field" and c_fields(record):
            found.structs["union"] = c_fields(*children(record, "RecordDecl"))
    for enum in children(tree, "EnumDecl"):
        # A value that is given a number is not where its place says, and so matches no mirror.
        found.enums[enum.get("name")] = [
            value["name"].rpartition("_")[2].lower() + "=" * bool(children(value, "ConstantExpr"))
            for value in children(enum, "EnumConstantDecl")]
    for function in children(tree, "FunctionDecl"):
        types = [function["type"]["qualType"].partition("(")[0]]
        types += [each["type"]["qualType"] for each in children(function, "ParmVarDecl")]
        found.functions[function["name"]] = [c_type(each) for each in types]
    return found


def rust_type(text, names):
    text = text.strip()
    if pointer := re.fullmatch(r"(?:\*const |\*mut |&mut |&)(.*)", text):
        return "*" + rust_type(pointer[1], names)
    if array := re.fullmatch(r"\[(.*); (\d+)\]", text):
        return f"[{rust_type(array[1], names)}; {array[2]}]"
    text = text.rpartition("::")[2]
    if text in NUMBERS or text.islower():
        return NUMBERS.get(text, text)
    return names.get(text, c_name(text))


def rust_pairs(text, names):
    return [(name, rust_type(kind, names)) for name, kind in re.findall(r"(\w+): ([^,]+)", text)]


def read_rust(text, names, found):
    for kind, name, body in re.findall(
            r"#\[repr\(C\)\][^{]*?(struct|union|enum) (\$?\w+) \{(.*?)\}", text, re.S):
        if kind == "enum":
            found.enums[c_name(name)] = [word.lower() for word in re.findall(r"(\w+),", body)]
            continue
        # One macro declares the three kinds of handle.
        for each in ["Counter", "Gauge", "Timer"] if name == "$name" else [name]:
            struct = rust_type(each, names)
            found.structs[struct] = [(RUST_FIELDS.get((struct, member), member), member_type)
                                     for member, member_type in rust_pairs(body, names)]
    for name, parameters, result in re.findall(
            r"fn (telem_\w+)\((.*?)\)(?: -> (.*?))?;", text, re.S):
        types = [kind for _, kind in rust_pairs(parameters, names)]
        found.functions[name] = [rust_type(result or "c_void", names), *types]


def of_rust():
    found = Declarations()
    for path in (SOURCE_DIR / "tools/rust/src").rglob("*.rs"):
        text = re.sub(r"//.*", "", path.read_text())
        names = {**RUST_NAMES, **(RUST_READER_NAMES if path.parent.name == "reader" else {})}
        read_rust(text, names, found)
        if path.name == "ffi.rs":
            for name, value in re.findall(r"const (\w+): \w+ = (.*);", text):
                number = 2**64 - 1 if value == "u64::MAX" else int(value, 0)
                found.constants[names.get(name, f"TELEM_{name}")] = number
    return found


def python_type(kind):
    if kind in CTYPES:
        return CTYPES[kind]
    if issubclass(kind, ctypes.Array):
        return f"[{python_type(kind._type_)}; {kind._length_}]"
    if issubclass(kind, ctypes.Structure):
        return PYTHON_NAMES.get(kind.__name__, c_name(kind.__name__))
    return "*" + python_type(kind._type_)


def of_python():
    package = mock.Mock(__path__=[str(SOURCE_DIR / "tools/python/telem")], __spec__=None)
    with mock.patch.dict(sys.modules, {"mirror": package, "mirror._loader": mock.Mock()}):
        module = runpy.run_module("mirror._abi")
    found = Declarations()
    for name, value in module.items():
        if isinstance(value, type) and hasattr(value, "_fields_"):
            found.structs[python_type(value)] = [(member, python_type(kind))
                                                 for member, kind in value._fields_]
        elif name.isupper() and isinstance(value, int):
            found.constants[f"TELEM_{name}"] = value
        elif name.isalpha() and isinstance(value, tuple):
            found.enums["telem_" + name.lower().removesuffix("s")] = list(value)
        elif name.endswith("_CALLS"):
            for function, types in value.items():
                found.functions[function] = [python_type(kind) for kind in types]
    return found
