"""The adapter `python` says in which spans an exception was raised, if the spans tell it."""

from __future__ import annotations

import sys


def leaves_span(exception: object) -> None:
    """Call it while the thread is still in that span."""
    adapters = sys.modules.get("_telem_adapters")
    if adapters and isinstance(exception, BaseException):
        adapters.leaves_span(exception)
