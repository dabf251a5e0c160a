"""Questions to a pass's indexes that several commands ask. Lists of positions are sorted."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction, Operand
from ra_engine.ir.target import Location
from ra_engine.trace.pages import Lookup
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.queries.renames import Named, family

_BEYOND_ALL = 1 << 62


def nearest(positions: Sequence[int], start: int, backwards: bool = False) -> int | None:
    """From `start` itself on."""
    index = bisect_right(positions, start) - 1 if backwards else bisect_left(positions, start)
    return positions[index] if 0 <= index < len(positions) else None


def value_positions(function: TracedFunction, snapshot: TracedSnapshot, value: Named) -> Sequence[int]:
    found = filter(None, map(snapshot.values.get, family(function, snapshot, value)))
    return sorted({position for sites in found for position in (*sites.definitions, *sites.uses)})


def last_key(lookup: Lookup[int, int]) -> int:
    """The highest line or id, and 0 where there is none."""
    key, _ = next(lookup.items_before(_BEYOND_ALL), (0, 0))
    return key


def failing_uses(instruction: Instruction, failure: Explanation) -> Sequence[Operand]:
    """The use that the failure is about, if it is about one that this instruction has."""
    return () if failure.operand is None else instruction.uses[failure.operand : failure.operand + 1]


def value_names(operands: Iterable[Operand]) -> list[str]:
    return [operand.value.name for operand in operands if operand.value]


def locations(operands: Iterable[Operand]) -> list[Location]:
    return [operand.location for operand in operands if operand.location]
