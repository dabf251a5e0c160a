"""Validate a run and write it as a trace, a pass at a time. The same run gives the same bytes."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import IO

from ra_engine.explain.coverage import Coverage, Totals
from ra_engine.explain.passes import CheckedPass
from ra_engine.explain.records import Explanation
from ra_engine.files import StrPath, atomic_output
from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.ir.source import SourceMap
from ra_engine.ir.target import Target
from ra_engine.report import Report
from ra_engine.trace import records
from ra_engine.trace.changes import Code, changes, removals
from ra_engine.trace.frames import Frame, FrameWriter
from ra_engine.trace.pages import SMALL_ROWS, write_lookup, write_rows
from ra_engine.trace.records import FunctionEntry, FunctionRecord, Header, Offset, PassEntry
from ra_engine.trace.write_listing import ListingWriter
from ra_engine.trace.write_states import Reference
from ra_engine.trace.write_tables import TableWriter
from ra_engine.validate.failures import Gap, GapKind, Verdict
from ra_engine.validate.validator import Validator

OnPass = Callable[[Function, Snapshot], None]  # is told of each pass before it is validated and written


def write_trace(run: Run, path: StrPath, report: Report | None = None, on_pass: OnPass | None = None) -> None:
    """Replaces `path` only once the trace is whole. Each function's verdicts are added to `report`."""
    with atomic_output(path) as file:
        write_run(run, file, report, on_pass)


def write_run(run: Run, file: IO[bytes], report: Report | None = None, on_pass: OnPass | None = None) -> None:
    writer = TraceWriter(file, Header(run.producer, run.source, dict(run.options), run.engine_version))
    for function in run.functions:
        passes = writer.function(function)
        for snapshot in function.snapshots:
            if on_pass:
                on_pass(function, snapshot)
            passes.add(snapshot, function.reference_of(snapshot))
        if report is not None:
            report.add(function, passes.checked)
    writer.finish()


class TraceWriter:
    def __init__(self, file: IO[bytes], header: Header) -> None:
        self._frames = FrameWriter(file)
        self._frames.write(Frame.HEADER, header)
        self._entries: list[FunctionEntry] = []
        self._function: FunctionWriter | None = None
        self._target: tuple[Target, Offset] | None = None

    def function(self, function: Function) -> "FunctionWriter":
        """Begin a function. Its snapshots are not looked at: add them to what this returns."""
        self._end_function()
        target, excerpt = function.target, function.excerpt
        if self._target is None or self._target[0] != target:
            files, classes = tuple(target.files.values()), tuple(target.classes.values())
            offset = self._frames.chunk(
                records.TargetRecord(target.name, files, classes, dict(target.names), target.convention)
            )
            self._target = target, offset
        record = FunctionRecord(
            function.name,
            self._target[1],
            function.notes,
            function.unchecked,
            dict(function.registers),
            excerpt.first_line if excerpt else None,
            write_rows(self._frames, excerpt.lines if excerpt else (), 1024),
            self._frames.chunk(function.source) if function.source != SourceMap() else None,
            passes_not_checked=dict(function.passes_not_checked),
        )
        self._function = FunctionWriter(self._frames, record, target)
        return self._function

    def finish(self) -> None:
        self._end_function()
        frames, entries = self._frames, self._entries
        by_name = defaultdict(list)
        for index, entry in enumerate(entries):
            by_name[entry.name].append(index)
        failing = [index for index, entry in enumerate(entries) if entry.failures]
        unchecked = [index for index, entry in enumerate(entries) if entry.unchecked is not None]
        frames.end(
            records.Index(
                write_rows(frames, entries),
                write_lookup(frames, by_name),
                write_rows(frames, failing, SMALL_ROWS),
                write_rows(frames, unchecked, SMALL_ROWS),
                sum((entry.totals for entry in entries), Totals()),
            )
        )

    def _end_function(self) -> None:
        if self._function:
            self._entries.append(self._function.entry())
            self._function = None
            self._frames.forget_chunks()


class FunctionWriter:
    def __init__(self, frames: FrameWriter, record: FunctionRecord, target: Target) -> None:
        self._frames, self._record = frames, record
        self._offset = frames.write(Frame.FUNCTION, record)
        self._validator = Validator(target)
        self._listings, self._tables = ListingWriter(frames, target), TableWriter(frames)
        self.checked: list[CheckedPass] = []
        self._coverage = Coverage()
        self._passes: dict[Offset, PassEntry] = {}
        self._reference: Reference | None = None
        self._last: tuple[Code, Offset] | None = None

    def add(self, snapshot: Snapshot, reference: Snapshot) -> None:
        """Validate a pass and write it. Once this returns, it survives a crash."""
        checked = CheckedPass(
            snapshot, reference, self.checked[-1] if self.checked else None, self._validator
        )
        self.checked.append(checked)
        # A pass that is its own reference often has a quicker proof, and then needs no full analysis.
        frames, validation = self._frames, cache(checked.analyze)
        snapshot = snapshot if snapshot is reference else validation().snapshot
        if self._reference is None or self._reference.snapshot is not reference:
            self._reference = Reference(reference)
        before = None  # the code of the last pass, if this one changed it
        if self._last is None or self._last[0].blocks != snapshot.blocks:
            before = self._last[0] if self._last else None
            code = Code(snapshot)
            self._last = code, self._listings.write(code, self._reference, validation)
        (code, listing), verdict = self._last, checked.verdict
        failures = _placed(checked.failures, code, reference)
        self._coverage.add(snapshot, verdict)
        body = records.PassBody(
            line=snapshot.line,
            phi_copies=snapshot.phi_copies,
            own_rules=snapshot.own_rules,
            trusted=snapshot.trusted,
            scheduled=snapshot.scheduled,
            given=snapshot.given,
            chained=snapshot.chained,
            spill_slots=snapshot.spill_slots,
            errors=snapshot.errors,
            listing=listing,
            tables=self._tables.write(snapshot),
            recovered=tuple(sorted(snapshot.tables.recovered)),
            failures=write_rows(frames, [failure for _, failure in failures], 64),
            failure_positions=write_rows(frames, [position for position, _ in failures], SMALL_ROWS),
            changes=write_lookup(frames, changes(before, code) if before else {}),
            removed=write_lookup(frames, removals(before, code) if before else {}),
            unproven=write_lookup(frames, _unproven(verdict, code)),
        )
        entry = PassEntry(
            name=snapshot.name,
            reference=snapshot.reference,
            instructions=len(code.instructions),
            failures=len(failures),
            checked=verdict.checked,
            unchecked=verdict.unchecked,
            decisions=None if snapshot.decisions is None else len(snapshot.decisions),
            body=frames.chunk(body),
            written_only=verdict.written_only,
            totals=self._coverage.totals,
            gap=self._coverage.gap,
            notes=tuple(self._coverage.notes),
        )
        self._passes[frames.write(Frame.PASS, entry)] = entry
        frames.flush()

    def entry(self) -> FunctionEntry:
        return FunctionEntry.of(self._offset, self._record, self._passes)


def _unproven(verdict: Verdict, code: Code) -> dict[int, tuple[Gap, ...]]:
    """By position; with no gap where it is only a use that is unchecked. Early passes need no locations."""
    found: dict[int, tuple[Gap, ...]] = {site.instruction: () for site in verdict.unchecked_sites}
    found |= {
        gap.site.instruction: (gap,)
        for gap in verdict.gaps
        if gap.site and gap.kind is not GapKind.NO_LOCATION
    }
    return {code.positions[number]: gaps for number, gaps in found.items()}


def _placed(
    failures: tuple[Explanation, ...], code: Code, reference: Snapshot
) -> list[tuple[int, Explanation]]:
    """In order of position. One at an instruction that is gone stands where that would be."""
    positions = code.positions
    if any(failure.site and failure.site.instruction not in positions for failure in failures):
        old = Code(reference)
        last = max(0, len(code.instructions) - 1)
        gone = {
            old.instructions[at].id: min(to, last) for to, ats in removals(old, code).items() for at in ats
        }
        positions = positions | gone
    placed = [
        (positions.get(failure.site.instruction, 0) if failure.site else 0, failure) for failure in failures
    ]
    return sorted(placed, key=lambda pair: pair[0])
