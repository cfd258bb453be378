"""Converts arguments for C. ctypes alone would cut a string at a NUL and wrap a number."""

from __future__ import annotations

import operator
import os
from typing import Mapping, Sequence, SupportsFloat, SupportsIndex, Union

from . import _abi

PathLike = Union[str, "os.PathLike[str]"]


def text(what: str, value: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    encoded = value.encode("utf-8", "surrogateescape")
    if len(encoded) > _abi.MAX_STRING:
        raise ValueError(f"{what} has {len(encoded)} bytes; the limit is {_abi.MAX_STRING}")
    if b"\0" in encoded:
        raise ValueError(f"{what} {value!r} contains a NUL character")
    return encoded


def name(what: str, value: str) -> bytes:
    encoded = text(what, value)
    if not encoded:
        raise ValueError(f"{what} is empty")
    return encoded


def optional(what: str, value: str | None) -> bytes | None:
    return None if value is None else text(what, value)


def path(what: str, value: PathLike | None) -> bytes | None:
    return None if value is None else name(what, os.fspath(value))


def unsigned(what: str, value: SupportsIndex, highest: int = 2**64 - 1) -> int:
    number = operator.index(value)
    if not 0 <= number <= highest:
        raise ValueError(f"{what} must be from 0 to {highest}, not {number}")
    return number


def real(what: str, value: SupportsFloat) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{what} must be a number, not {type(value).__name__}")
    return float(value)


def choice(what: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def labels(value: Mapping[str, str] | None) -> list[tuple[bytes, bytes]]:
    if value is None:
        return []
    if not isinstance(value, Mapping):
        raise TypeError(f"labels must be a mapping, not {type(value).__name__}")
    if len(value) > _abi.MAX_KEYS:
        raise ValueError(f"there are {len(value)} labels; the limit is {_abi.MAX_KEYS}")
    return [(name("a label's key", key), text(f"the label {key!r}", label))
            for key, label in value.items()]
