"""Picks the recording calls that this interpreter can use."""

import sys
from typing import TYPE_CHECKING

# A free-threaded interpreter would load the extension, and crash: its objects are laid out anew.
if TYPE_CHECKING or "t" not in sys.abiflags:
    from . import _recording as recording
else:
    from . import _free_threaded as recording

__all__ = ["recording"]
