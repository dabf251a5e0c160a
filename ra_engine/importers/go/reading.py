"""A log's functions. Those of one package share a machine, which the first few may not give away."""

import re
from collections.abc import Iterable, Iterator

from ra_engine.importers.common.listings import Line
from ra_engine.importers.go.candidates import candidates_of, narrowed, of_one_architecture
from ra_engine.importers.go.function import function_of, unchecked_function
from ra_engine.importers.go.log import Boundary, Dump, read_dumps
from ra_engine.importers.go.syntax import Listing
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function
from ra_engine.targets import go

_ADVICE = "build with -gcflags=-d=ssa/regalloc/debug=3, or check the .html file that GOSSAFUNC=NAME writes"
_VERSION = re.compile(r"go version go(\d+\.\d+)")
_MOST_HELD = 32  # functions that wait for a later one to tell their machine
_FIRST_WITH_STAGES = "1.26"


def functions_in(lines: Iterable[Line]) -> Iterator[Function]:
    package, is_empty = _Package(None), True
    for dump in read_dumps(lines):
        if isinstance(dump, Boundary):
            yield from package.release()
            package = _Package(dump.version or package.version)
        else:
            is_empty = False
            yield from package.add(dump)
    yield from package.release()
    if is_empty:
        raise InputError(f"this Go log has no listing of register allocation: {_ADVICE}")


class _Package:
    def __init__(self, version: str | None) -> None:
        self.version = version
        self._stated = go.candidates_where(lambda _: True)
        self._recent = go.candidates_where(lambda machine: machine.release >= _FIRST_WITH_STAGES)
        if found := _VERSION.match(version or ""):
            self._stated = narrowed(
                self._stated, go.candidates_where(lambda machine: machine.release == found[1])
            )
        self._candidates = self._stated
        self._held: list[tuple[Dump, tuple[Listing, Listing] | InputError]] = []

    def add(self, dump: Dump) -> Iterator[Function]:
        try:
            listings = dump.read()
        except InputError as error:
            self._held.append((dump, error))
        else:
            own = candidates_of(*listings, self._stated)
            if dump.names_liveness_stages is not None:
                own = narrowed(own, self._recent if dump.names_liveness_stages else ~self._recent)
            if not own & self._candidates:  # the logs of two builds, one after the other
                yield from self.release()
                self._candidates = own
            self._candidates &= own
            self._held.append((dump, listings))
        if self._candidates.bit_count() == 1 or len(self._held) >= _MOST_HELD:
            yield from self.release()

    def release(self) -> Iterator[Function]:
        held, self._held, candidates = self._held, [], of_one_architecture(self._candidates)
        for dump, listings in held:
            try:
                if isinstance(listings, InputError):
                    raise listings
                yield function_of(dump, *listings, candidates)
            except InputError as error:
                yield unchecked_function(dump, error)
