"""The compilers whose logs can be read. To add one, write its package and list it here."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Protocol, cast

from ra_engine.ir.run import Function


class Importer(Protocol):
    def recognizes(self, line: str) -> bool:
        """Whether only this compiler prints such a line."""

    def read_functions(self, lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
        """The log's functions, one at a time, from its clean and numbered lines."""


def _available() -> Iterator[tuple[str, Importer]]:
    for name in ("aco", "llvm", "ir3", "nv50"):
        try:
            module = import_module(f"ra_engine.importers.{name}")
        except (ImportError, SyntaxError):
            continue
        if hasattr(module, "recognizes"):
            yield name, cast(Importer, module)


IMPORTERS = dict(_available())
