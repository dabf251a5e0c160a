"""A log's functions, a package at a time. Only its other functions tell the machine of a small one, and
only the messages at its end tell the source files.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from ra_engine.importers.common.listings import Line
from ra_engine.importers.go.candidates import Build, candidates_of, of_one_architecture
from ra_engine.importers.go.function import read_function
from ra_engine.importers.go.log import Boundary, Dump, read_dumps
from ra_engine.importers.go.source_terms import SpillFiles
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function

_ADVICE = "build with -gcflags=-d=ssa/regalloc/debug=3, or check the .html file that GOSSAFUNC=NAME writes"
_VERSION = re.compile(r"(?:go version (?:devel )?|GOVERSION=.?)go(\d+\.\d+)")
_ARCHITECTURE = re.compile(r"GOARCH=['\"]?(\w+?)(?:le)?\b")
_MOST_HELD_LINES = 250_000  # a function that has waited so long for its package's end goes without
_MOST_CONSULTED = 32  # functions


def functions_in(lines: Iterable[Line]) -> Iterator[Callable[[], Function]]:
    package, is_empty = _Package(Build()), True
    for found in read_dumps(lines):
        if isinstance(found, Boundary):
            yield from package.finish(found.text)
            package = _Package(_told(package.stated, found.text))
        else:
            is_empty = False
            yield from package.add(found)
    yield from package.finish("")
    if is_empty:
        raise InputError(f"this Go log has no listing of register allocation: {_ADVICE}")


def _told(stated: Build, line: str) -> Build:
    """`go version` names the host's architecture, so only `go env` tells the target's."""
    if found := _VERSION.match(line):
        return Build(found[1], stated.architecture if line.startswith("GOVERSION") else None)
    if found := _ARCHITECTURE.match(line):
        return Build(stated.release, found[1])
    return stated


class _Package:
    def __init__(self, stated: Build) -> None:
        self.stated = stated
        self._shared: int | None = None
        self._held: list[Dump] = []
        self._held_lines = 0

    def add(self, dump: Dump) -> Iterator[Callable[[], Function]]:
        self._held.append(dump)
        self._held_lines += sum(len(section.lines) for section in dump.sections)
        if dump.messages or self._held_lines > _MOST_HELD_LINES:
            yield from self._release()

    def finish(self, next_line: str) -> Iterator[Callable[[], Function]]:
        """Under GOSSAFUNC, the function's assembly follows, and starts with `# FILE`."""
        if self._held and next_line.endswith(".go") and not self._held[-1].is_traced:
            self._held[-1].file = self._held[-1].file or next_line.removeprefix("# ")
        return self._release()

    def _release(self) -> Iterator[Callable[[], Function]]:
        held, self._held, self._held_lines = self._held, [], 0
        if held and self._shared is None:
            self._shared = self._shared_candidates(held[:_MOST_CONSULTED])
        files = SpillFiles(held[-1].messages if held else [])
        held.reverse()
        while held:
            dump = held.pop()
            dump.file = dump.file or files.file_of(dump.spill_lines())
            yield partial(read_function, dump, self.stated, self._shared or 0)

    def _shared_candidates(self, dumps: list[Dump]) -> int:
        shared = self.stated.candidates()
        for dump in dumps:
            if shared == of_one_architecture(shared):
                break
            with suppress(InputError):
                own = candidates_of(*dump.listings, self.stated, dump.names_liveness_stages)
                if not own & shared:  # the logs of two builds, one after the other
                    break
                shared &= own
        return shared
