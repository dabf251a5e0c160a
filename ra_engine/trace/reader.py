"""Read a trace lazily: opening it decodes its header and its index, and nothing else until it is asked for.

    with open_trace("bug.log.xz") as trace:          # ra_engine.sources: any FILE
        function = trace.function(trace.failing[0])
        snapshot = function.snapshot(-1)
        position = snapshot.failure_positions[0]
        snapshot.state_before(position).read(snapshot.failures[0].location)

Any access can raise InputError, where it meets a damaged chunk.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import IO

from msgspec import structs

from ra_engine.explain.coverage import Totals
from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_OPERAND_BYTES, MAX_REGISTERS
from ra_engine.ir.run import Excerpt, Function, Run, Snapshot
from ra_engine.ir.source import SourceMap
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Target
from ra_engine.trace.frames import FORMAT_VERSION, Frame, FrameReader, damaged
from ra_engine.trace.pages import Chunks, Lookup, Rows
from ra_engine.trace.read_snapshot import Loaded, TracedSnapshot
from ra_engine.trace.records import FunctionEntry, FunctionRecord, Header, Index, PassEntry, TargetRecord

CUT_SHORT = "the trace is cut short, so passes and functions may be missing"


class StillReading(InputError):
    """The answer may lie in the part of the file that is not read yet."""


class Trace:
    """`file` must stay open. `name` is what errors call it."""

    functions: Sequence[FunctionEntry]
    failing: Sequence[int]  # the sorted indexes of the functions that have a failure,
    unchecked: Sequence[int]  # and of those that cannot be checked
    unread: float | None = None  # the share of the file that is still to come, if it is being read
    stopped_by: str | None = None  # the error for which the rest will never come

    def __init__(self, file: IO[bytes] | bytes, name: str) -> None:
        self.name = name
        self._frames = FrameReader(file)
        self.chunks = Chunks(self._frames, name)
        self._end = self._frames.end()
        self.is_cut_short = self._end is None  # then its last function is unchecked
        self._by_name: Lookup[str, tuple[int, ...]] | None = None
        if self._end:
            index = self.chunks.get(self._end[0], Index, Frame.INDEX)
            self.functions = Rows(self.chunks, index.functions, FunctionEntry)
            self.failing = Rows(self.chunks, index.failing, int)
            self.unchecked = Rows(self.chunks, index.unchecked, int)
            self.totals = index.totals
            self._by_name = Lookup(self.chunks, index.by_name, str, tuple[int, ...])
        else:
            self.functions = self._recovered_entries()
            self.totals = sum((entry.totals for entry in self.functions), Totals())
            self.failing = [index for index, entry in enumerate(self.functions) if entry.failures]
            self.unchecked = [
                index for index, entry in enumerate(self.functions) if entry.unchecked is not None
            ]
        if not self.functions:
            raise InputError("there is no function in it")
        header = self.chunks.get(FrameReader.FIRST, Header, Frame.HEADER)
        self.producer, self.source, self.options = header.producer, header.source, header.options
        # Such a trace only loads: sources.py makes one that answers questions.
        self.is_outdated = self._frames.version < FORMAT_VERSION
        self.engine_version = (
            1 if (self._frames.version, self.producer) == (1, "engine") else header.engine_version
        )
        self._function = lru_cache(4)(lambda index: TracedFunction(self, index))
        self.target_at = lru_cache(4)(self._target_at)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, in hex. A whole trace states it, so this reads nothing."""
        return self._end[1] if self._end else self._frames.digest(is_whole=False)

    def verify(self) -> None:
        """Read every byte, and raise InputError if one has changed. Opening a cut trace has done so."""
        if self._end and self._frames.digest(is_whole=True) != self._end[1]:
            for _ in self._frames.scan():  # which names the chunk
                pass
            raise damaged("it does not match its digest")

    def function(self, index: int) -> "TracedFunction":
        return self._function(range(len(self.functions))[index])

    def model(self, index: int) -> Function:
        """One function as the model. Like `source_of`, it does not wait for the function to be written."""
        return self.function(index).load()

    def source_of(self, index: int) -> SourceMap:
        return self.function(index).source

    def require_whole(self) -> None:
        """Before an answer that speaks for all functions, such as that none fails."""
        if self.stopped_by:
            raise InputError(f"the rest of the file could not be read: {self.stopped_by}")
        if self.unread is not None:
            raise StillReading("the file is still being read")

    def is_written(self, index: int) -> bool:
        """Whether that function opens at once."""
        return True

    def first_line(self, index: int) -> int:
        """Of a function in its source, or 0."""
        function = self.function(index)
        return function.first_line or (function.passes and function.snapshot(0).line) or 0

    def _named(self, name: str) -> Sequence[int]:
        if self._by_name is None:
            return [index for index, entry in enumerate(self.functions) if entry.name == name]
        return self._by_name.get(name) or ()

    def find_functions(self, wanted: str) -> Sequence[int]:
        """The indexes of the functions of that name, else that index. `#3` is always an index."""
        named, number = self._named(wanted), re.fullmatch(r"(#?)([0-9]{1,18})", wanted)
        if number and (number[1] or not named):
            return range(len(self.functions))[int(number[2]) :][:1]
        return named

    def load(self, indexes: Sequence[int] | None = None) -> Run:
        """The run as the model, whole or with only these functions. They are loaded as they are iterated."""
        wanted = range(len(self.functions)) if indexes is None else indexes
        functions = (self.function(index).load() for index in wanted)
        return Run(self.producer, functions, self.source, self.options, engine_version=self.engine_version)

    def _recovered_entries(self) -> list[FunctionEntry]:
        found: list[tuple[int, FunctionRecord, dict[int, PassEntry]]] = []
        for offset, kind in self._frames.scan():
            if kind == Frame.FUNCTION:
                found.append((offset, self.chunks.get(offset, FunctionRecord, Frame.FUNCTION), {}))
            elif kind == Frame.PASS and found:
                found[-1][2][offset] = self.chunks.get(offset, PassEntry, Frame.PASS)
        if not any(passes for *_, passes in found):
            raise InputError("the trace is cut short, before its first pass")
        entries = [FunctionEntry.of(*function) for function in (found if found[-1][2] else found[:-1])]
        reason = "; ".join(filter(None, (entries[-1].unchecked, CUT_SHORT)))
        return [*entries[:-1], structs.replace(entries[-1], unchecked=reason)]

    def _target_at(self, offset: int) -> Target:
        record = self.chunks.get(offset, TargetRecord)
        files, classes = {file.name: file for file in record.files}, {cls.name: cls for cls in record.classes}
        target = Target(record.name, files, classes, record.names, record.convention)
        if not all(_soundness(target)):
            raise self.chunks.damaged(f"target {record.name} is not well formed")
        return target


def _soundness(target: Target) -> Iterator[bool]:
    for file in target.files.values():
        yield (2 if file.halves else 1) <= file.size <= MAX_OPERAND_BYTES
        yield 0 <= (file.count or 0) <= MAX_REGISTERS and 0 <= file.limit <= MAX_REGISTERS
        yield file.holder is None or (file.holder in target.files and 0 < file.lanes <= MAX_REGISTERS)
    for cls in target.classes.values():
        yield cls.file in target.files and cls.size > 0 and cls.align > 0
        yield cls.spill is None or cls.spill in target.classes
    listed = chain(target.names.values(), *target.members.values(), *structs.astuple(target.convention))
    yield from (location.file in target.files for location in listed)


class TracedFunction:
    def __init__(self, trace: Trace, index: int) -> None:
        self._chunks, entry = trace.chunks, trace.functions[index]
        record = trace.chunks.get(entry.record, FunctionRecord, Frame.FUNCTION)
        self.index, self.name, self.unchecked = index, entry.name, entry.unchecked
        self.totals, self.registers, self._record = entry.totals, record.registers, record
        is_cut_short = trace.is_cut_short and index == len(trace.functions) - 1
        self._recorded_unchecked = entry.unchecked if is_cut_short else record.unchecked  # without the gaps
        self.target, self._is_outdated = trace.target_at(record.target), trace.is_outdated
        # None at all in a function that is unchecked because its log has no whole listing.
        self.passes = [trace.chunks.get(offset, PassEntry, Frame.PASS) for offset in entry.passes]
        self.notes = record.notes + (self.passes[-1].notes if self.passes else ())
        self.passes_not_checked = record.passes_not_checked
        self.first_line = record.first_line  # in the log, of `excerpt[0]`; None where there is no excerpt
        self.excerpt = Rows(trace.chunks, record.excerpt, str)
        self._snapshot = lru_cache(32)(
            lambda at: TracedSnapshot(self._chunks, self.target, self.passes[at], at, lambda: self.source)
        )

    @cached_property
    def source(self) -> SourceMap:
        offset = self._record.source
        return SourceMap() if offset is None else self._chunks.get(offset, SourceMap)

    def snapshot(self, index: int) -> TracedSnapshot:
        return self._snapshot(range(len(self.passes))[index])

    def reference_of(self, snapshot: TracedSnapshot) -> TracedSnapshot:
        names = [entry.name for entry in self.passes]
        return self.snapshot(names.index(snapshot.reference)) if snapshot.reference in names else snapshot

    def load(self) -> Function:
        """The whole function as the model. Its snapshots share what they shared in the trace."""
        loaded: Loaded = {}
        snapshots: list[Snapshot] = [self.snapshot(index).load(loaded) for index in range(len(self.passes))]
        if self._is_outdated:
            snapshots = [
                replace(old, decisions=old.decisions and tuple(map(Decision.upgraded, old.decisions)))
                for old in snapshots
            ]
        if not snapshots and self.unchecked is None:
            raise self._chunks.damaged(f"function {self.name} has no pass")
        excerpt = None if self.first_line is None else Excerpt(self.first_line, tuple(self.excerpt))
        source = self.source  # now, while the file is open
        return Function(
            self.name,
            self.target,
            tuple(snapshots),
            self._record.notes,
            self._recorded_unchecked,
            self.registers,
            excerpt,
            lambda: source,
            passes_not_checked=self.passes_not_checked,
        )
