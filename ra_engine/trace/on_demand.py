"""A text file's run, whose functions are written as traces only once somebody looks at them.

Reading a function gives its verdict, and puts it aside in a spool: a temporary file that only this process
and its forks can reach. The states and indexes that the panes need cost more than the verdict, and most
functions of a large log are never opened. One that is too large to write between two keys is written at once.
"""

import os
import pickle
import zlib
from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache
from io import BytesIO
from typing import IO, NamedTuple

from ra_engine.explain.coverage import Totals
from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.ir.source import SourceMap
from ra_engine.trace.reader import Trace, TracedFunction
from ra_engine.trace.records import FunctionEntry

_MOST_DEFERRED = 10_000  # instructions over all passes, which take about a second to write
_FUNCTIONS_KEPT = 16


class Spooled(NamedTuple):
    entry: FunctionEntry
    first_line: int
    start: int
    size: int
    is_written: bool  # as a trace; else it is the model


def spool_function(
    function: Function, spool: IO[bytes], on_pass: Callable[[Function, Snapshot], None] | None = None
) -> Spooled:
    """Validate it, and append it to the spool. The first is the one that opens, so it is written too."""
    size = sum(len(block.instructions) for snapshot in function.snapshots for block in snapshot.blocks)
    start = spool.tell()
    if is_written := not start or size > _MOST_DEFERRED:
        data = _as_trace(function, on_pass)
        entry = Trace(data, function.name).functions[0]
    else:
        entry, data = _entry(function), _as_model(function)
    spool.write(data)
    spool.flush()
    line = (
        function.excerpt.first_line if function.excerpt else function.snapshots and function.snapshots[0].line
    )
    return Spooled(entry, line or 0, start, len(data), is_written)


def _entry(function: Function) -> FunctionEntry:
    from ra_engine.explain.passes import checked_passes, coverage_of  # a stored trace needs no validator

    passes = checked_passes(function)
    coverage = coverage_of(passes)
    return FunctionEntry(
        name=function.name,
        instructions=sum(1 for last in function.snapshots[-1:] for _ in last.instructions()),
        failures=coverage.totals.failures,
        first_failing_pass=next((checked.name for checked in passes if checked.verdict.failures), None),
        unchecked=coverage.gap if passes and function.unchecked is None else function.unchecked,
        record=0,
        passes=(),
        totals=coverage.totals,
    )


def _as_model(function: Function) -> bytes:
    """Without what an importer's subclass adds, and what the target has cached."""
    plain = Function(**{field.name: getattr(function, field.name) for field in fields(Function)})
    return zlib.compress(
        pickle.dumps(replace(plain, target=replace(plain.target)), pickle.HIGHEST_PROTOCOL), 1
    )


def _as_trace(function: Function, on_pass: Callable[[Function, Snapshot], None] | None = None) -> bytes:
    from ra_engine.importers.common.recover import with_recovered_tables
    from ra_engine.trace.writer import write_run

    snapshots = tuple(with_recovered_tables(snapshot, function.target) for snapshot in function.snapshots)
    write_run(Run("", [replace(function, snapshots=snapshots)]), file := BytesIO(), on_pass=on_pass)
    return file.getvalue()


class OnDemandTrace(Trace):
    """It grows by `add` until `unread` is None. `run` gives the header, and `spool` must stay open."""

    functions: list[FunctionEntry]
    failing: list[int]
    unchecked: list[int]

    def __init__(self, spool: IO[bytes], name: str, run: Run) -> None:
        self.name, self.digest, self.is_cut_short, self.is_outdated = name, "", False, False
        self.producer, self.source, self.options = run.producer, run.source, dict(run.options)
        self.engine_version = run.engine_version
        self.functions, self.failing, self.unchecked, self.totals = [], [], [], Totals()
        self.unread = 1.0
        self._spool, self._spooled = spool, list[Spooled]()
        self._indexes: dict[str, list[int]] = {}
        self._function = lru_cache(_FUNCTIONS_KEPT)(self._opened)

    def add(self, spooled: Spooled) -> None:
        entry, index = spooled.entry, len(self.functions)
        self._spooled.append(spooled)
        self.functions.append(entry)
        self._indexes.setdefault(entry.name, []).append(index)
        self.failing += [index] if entry.failures else []
        self.unchecked += [index] if entry.unchecked is not None else []
        self.totals += entry.totals

    def verify(self) -> None:
        """Nobody else can have changed the spool."""

    def first_line(self, index: int) -> int:
        return self._spooled[index].first_line

    def is_written(self, index: int) -> bool:
        return self._spooled[index].is_written

    def _named(self, name: str) -> list[int]:
        return self._indexes.get(name, [])

    def model(self, index: int) -> Function:
        if self.is_written(index):
            return super().model(index)
        function: Function = pickle.loads(zlib.decompress(self._bytes(index)))
        return function

    def source_of(self, index: int) -> SourceMap:
        return super().source_of(index) if self.is_written(index) else self.model(index).source

    def _bytes(self, index: int) -> bytes:
        return os.pread(self._spool.fileno(), self._spooled[index].size, self._spooled[index].start)

    def _opened(self, index: int) -> TracedFunction:
        data = self._bytes(index) if self.is_written(index) else _as_trace(self.model(index))
        function = Trace(data, self.name).function(0)
        function.index = index
        return function
