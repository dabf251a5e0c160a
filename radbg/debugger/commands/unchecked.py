"""`unchecked`: go to the next instruction that the validator could not judge."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain

from ra_engine.ir.errors import InputError
from radbg.debugger import words
from radbg.debugger.answers import Answer, row, said
from radbg.debugger.commands.cursor import arrive
from radbg.debugger.queries.positions import nearest
from radbg.debugger.state import Cursor, Debugger


def unchecked(debugger: Debugger, text: str) -> Answer:
    if text not in ("", "next", "previous"):
        raise words.unknown("direction", text, ("next", "previous"))
    trace, cursor = debugger.trace, next(_places(debugger, text == "previous"), None)
    if cursor is None:
        trace.require_whole()
    if cursor is None and trace.unchecked:
        entry = trace.functions[trace.unchecked[0]]
        raise InputError(f"no one instruction is unchecked, but {entry.name} is: {entry.unchecked}")
    if cursor is None:
        return said("No instruction is unchecked.", title="unchecked")
    positions = cursor.snapshot_in(trace).unchecked_positions
    count = f"Unchecked: {bisect_left(positions, cursor.position) + 1:,} of {len(positions):,} in this pass."
    return arrive(debugger, cursor, row((count, "faint")))


def _places(debugger: Debugger, backwards: bool) -> Iterator[Cursor]:
    """The rest of this pass, the other functions, and then round again; in each, the last pass with any."""
    trace, here = debugger.trace, debugger.cursor
    direction = -1 if backwards else 1
    start = here.position + (0 if debugger.is_at_rest and not backwards else direction)
    if (position := nearest(debugger.snapshot.unchecked_positions, start, backwards)) is not None:
        yield debugger.at(position)
    indexes = range(len(trace.functions))
    for index in chain(indexes[here.function :: direction][1:], indexes[::direction]):
        if (
            trace.functions[index].unchecked is not None
            or trace.functions[index].totals.unchecked
            or index == here.function
        ):
            function = trace.function(index)
            for snapshot in map(function.snapshot, reversed(range(len(function.passes)))):
                if positions := snapshot.unchecked_positions:
                    yield Cursor(index, snapshot.index, positions[-1 if backwards else 0])
