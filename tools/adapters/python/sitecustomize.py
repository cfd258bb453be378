"""
Starts libtelemetry's adapters, then gives way to the sitecustomize that this one hides.

`telem run` puts this folder first in PYTHONPATH. Every Python reads this file, also one that is too
old for the adapters, so its syntax is that of Python 2 as well.
"""

import os
import sys

folder = os.path.dirname(__file__)
try:
    if sys.version_info >= (3, 9):
        __import__("_telem_adapters")
finally:
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # Without another one this raises the ImportError that Python expects, and passes over.
    this_module = sys.modules.pop("sitecustomize")
    __import__("sitecustomize")
