"""The positions in a pass where a breakpoint stops."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import Trace, TracedFunction
from radbg.debugger import addresses
from radbg.debugger.queries.decisions import decision_positions
from radbg.debugger.queries.positions import nearest, value_positions
from radbg.debugger.source_lines import line_starts
from radbg.debugger.state import Breakpoint, Cursor, Debugger


def _failures(_: TracedFunction, snapshot: TracedSnapshot, kind: str | None) -> Sequence[int]:
    if kind is None:
        return snapshot.failure_positions
    failures = zip(snapshot.failure_positions, snapshot.failures, strict=True)
    return [position for position, failure in failures if failure.kind == kind]


def _block(_: TracedFunction, snapshot: TracedSnapshot, name: str) -> Sequence[int]:
    index = snapshot.block_indexes.get(name)
    return () if index is None else (min(snapshot.block_starts[index], len(snapshot.instructions) - 1),)


@lru_cache(16)
def _decisions(function: TracedFunction, snapshot: TracedSnapshot, kind: str) -> dict[int, int]:
    """By position, the number of the last decision of that kind about the instruction."""
    tables = [function.snapshot(index).decisions for index in range(snapshot.index + 1)]
    decisions = (table[index] for table in tables if table for index in table.by_kind.get(kind) or ())
    return {at: decision.number for decision in decisions for at in decision_positions(snapshot, decision)}


def decision_stopped_at(debugger: Debugger) -> int | None:
    kinds = (
        str(point.what) for _, point in stopping_at(debugger, debugger.position) if point.kind == "decision"
    )
    return next(
        (_decisions(debugger.function, debugger.snapshot, kind)[debugger.position] for kind in kinds), None
    )


def _rises(_: TracedFunction, snapshot: TracedSnapshot, what: tuple[str, int]) -> Sequence[int]:
    file, most = what
    if file not in snapshot.pressure or snapshot.pressure[file].peak <= most:
        return ()
    counts = pairwise([0, *snapshot.pressure[file]])
    return [position for position, (before, now) in enumerate(counts) if before <= most < now]


_FINDERS: dict[str, Callable[[TracedFunction, TracedSnapshot, Any], Sequence[int]]] = {
    "failure": _failures,
    "instruction": lambda _, snapshot, id: () if (at := snapshot.ids.get(id)) is None else (at,),
    "source": line_starts,
    "block": _block,
    "value": value_positions,
    "opcode": lambda _, snapshot, opcode: snapshot.opcodes.get(opcode) or (),
    "decision": lambda function, snapshot, kind: sorted(_decisions(function, snapshot, kind)),
    "pressure": _rises,
    "watch": lambda _, snapshot, location: snapshot.location_sites(location).definitions,
}


@lru_cache(256)
def stops(point: Breakpoint, function: TracedFunction, snapshot: TracedSnapshot) -> Sequence[int]:
    """Sorted positions."""
    if point.function not in (None, function.index):
        return ()
    return _FINDERS[point.kind](function, snapshot, point.what)


def on_instruction(trace: Trace, cursor: Cursor) -> Breakpoint:
    snapshot = cursor.snapshot_in(trace)
    instruction = snapshot.instructions[cursor.position]
    text = f"{instruction.opcode} at {addresses.site_at(snapshot, cursor.position)}"
    return Breakpoint("instruction", instruction.id, text, function=cursor.function, cursor=cursor)


def stopping_at(debugger: Debugger, position: int) -> Iterator[tuple[int, Breakpoint]]:
    for number, point in debugger.breakpoints.items():
        if nearest(stops(point, debugger.function, debugger.snapshot), position) == position:
            yield number, point


def stop_count(count: int) -> str:
    return f"{count or 'no'} stop{'s' * (count != 1)} in this pass"
