"""The compilers whose logs can be read. To add one, write its package and list it here."""

import re
from collections.abc import Iterable, Iterator
from typing import Protocol

from ra_engine.importers import aco, gcc, go, ir3, llvm, nv50
from ra_engine.ir.run import Function


class Importer(Protocol):
    """With `deferred_functions(lines)` as well, which yields picklable calls, one log can use all cores."""

    @property
    def SIGNS(self) -> tuple[str, ...]:
        """Each line that it recognizes holds one of these, so that the others are passed over quickly."""

    def recognizes(self, line: str) -> bool:
        """Whether only this compiler prints such a line."""

    def read_functions(self, lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
        """The log's functions, one at a time, from its clean and numbered lines."""


IMPORTERS: dict[str, Importer] = {"aco": aco, "llvm": llvm, "ir3": ir3, "nv50": nv50, "gcc": gcc, "go": go}
ANY_SIGN = re.compile("|".join(re.escape(sign) for importer in IMPORTERS.values() for sign in importer.SIGNS))


def producer_of(line: str) -> str | None:
    for producer, importer in IMPORTERS.items():
        if importer.recognizes(line):
            return producer
    return None
