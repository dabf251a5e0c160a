"""Allocate registers, import compilers' runs, validate them, and store them as traces.

The public API is what this module exports, as docs/guide/own-allocator.md describes it. Each name is imported
when it is first used, so that the command line pays only for what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ra_engine.checking import assert_clean, check
    from ra_engine.ir.errors import InputError
    from ra_engine.recorder import Recorder

__all__ = ["InputError", "Recorder", "assert_clean", "check"]

_MODULES = {
    "InputError": "ir.errors",
    "Recorder": "recorder",
    "assert_clean": "checking",
    "check": "checking",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
