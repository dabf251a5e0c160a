"""The source lines and variables behind the instructions and values of a pass."""

from collections.abc import Callable
from copy import copy
from itertools import takewhile
from math import inf

from ra_engine.explain.source_terms import line_text, variable_of
from ra_engine.ir.code import Instruction
from ra_engine.ir.source import SourceLine
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger.addresses import counterpart
from radbg.debugger.answers import Answer, Labelled, chained, sentence
from radbg.debugger.queries.contents import holders_of
from radbg.debugger.queries.renames import first_name
from radbg.debugger.state import Cursor, Debugger

NO_SOURCE = "The log has no source lines: compile with -g."
_NEIGHBOURS_TRIED = 50
_VALUES_TRIED = 16


def line_near(snapshot: TracedSnapshot, position: int) -> SourceLine | None:
    """Spill code has no line, so it takes that of the next instruction with one, or else of the last."""
    if not (lines := snapshot.source.lines):
        return None
    ahead = range(position, snapshot.block_at(position).end)[:_NEIGHBOURS_TRIED]
    near = (*ahead, *range(position - 1, -1, -1)[:_NEIGHBOURS_TRIED])
    return next(filter(None, (lines.get(snapshot.instructions[at].id) for at in near)), None)


def source_steps(snapshot: TracedSnapshot, instruction: Instruction) -> list[Labelled]:
    line = snapshot.source.lines.get(instruction.id)
    return [("source", f"It comes from {line_text(line)}.", "info source")] if line else []


def variable_behind(snapshot: TracedSnapshot, name: str) -> str | None:
    """Also of a copy."""
    source = snapshot.source
    if not source.variables:
        return None
    return variable_of(name, source) or variable_of(first_name(snapshot, name), source)


def live_places(snapshot: TracedSnapshot, position: int, value: str) -> list[Location]:
    return list(filter(snapshot.state_before(position).is_live, holders_of(snapshot, position, (value,))))


def values_of(debugger: Debugger, variable: str) -> list[str]:
    """The nearest first: those that the cursor's instruction names, then those that are live there."""
    snapshot, position = debugger.snapshot, debugger.position

    def distance(name: str) -> float:
        sites = snapshot.values.get(name)
        return min(abs(at - position) for at in (*sites.definitions, *sites.uses)) if sites else inf

    values = [
        name
        for name, variables in snapshot.source.variables.items()
        if variable in variables
        and any(name in snapshot.values for snapshot in debugger.snapshots_nearest_first())
    ]
    nearest = sorted(values, key=distance)[:_VALUES_TRIED]
    return sorted(nearest, key=lambda name: distance(name) > 0 and not live_places(snapshot, position, name))


def where_variables_are_named(debugger: Debugger, word: str, ask: Callable[[Debugger], Answer]) -> Answer:
    """The passes after allocation name no values, so a question on a variable goes to the last that does."""
    function, origin = debugger.function, debugger.snapshot
    values = values_of(debugger, word)
    holders = (
        own for own in debugger.snapshots_nearest_first() if any(name in own.values for name in values)
    )
    holder = next(holders, origin) if values else origin
    if function.reference_of(holder) is function.reference_of(origin):
        return ask(debugger)
    reference = function.reference_of(holder)
    passes = map(function.snapshot, range(holder.index, len(function.passes)))
    *_, last = takewhile(lambda later: function.reference_of(later) is reference, passes)
    there = copy(debugger)
    position = counterpart(origin, debugger.position, debugger.followed_id, last)
    there.move(Cursor(function.index, last.index, position))
    answer = ask(there)
    remark = sentence(f"That is at the same place in pass {last.name}, which still names {word}.", "faint")
    return answer._replace(rows=chained(answer.rows, [remark]))
