"""The side table of merged definitions: what each join brought to its representative."""

from collections import defaultdict
from collections.abc import Container, Sequence

from msgspec import structs

from ra_engine.analysis.intervals import Range, united
from ra_engine.ir.code import Value
from ra_engine.ir.tables import Member, MergedGroup
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.editing import instructions_of
from ra_engine.passes.operands import values_of

Table = tuple[MergedGroup, ...]


def spill_weight(values: Sequence[Value], ranges: Sequence[Range], state: Round) -> float:
    """The reads and writes of all the values, against the length of their interval."""
    return sum(state.weights[value] for value in values) / max(1, sum(end - start for start, end in ranges))


def pending_table(state: Round) -> Table:
    intervals = state.intervals
    definitions: dict[Value, tuple[int, ...]] = defaultdict(tuple)
    for instruction in instructions_of(intervals.blocks):
        for result in values_of(instruction.defs):
            definitions[result] += (instruction.id,)
    rows = []
    for group in state.groups:
        first = group.representative
        members = tuple(
            Member(value.name, offset, definitions[value])
            for value, offset in group.offsets.items()
            if value != first
        )
        ranges = united(live for value in group.offsets for live in intervals.ranges[value])
        weight = float(f"{spill_weight(list(group.offsets), ranges, state):.4g}")
        rows.append(
            MergedGroup(
                first.name, definitions[first], members, "pending", intervals.in_listing(ranges), weight
            )
        )
    return tuple(rows)


def without_definitions(table: Table, deleted: Container[int]) -> Table:
    """The definitions of a deleted instruction must leave every entry."""

    def surviving(numbers: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(number for number in numbers if number not in deleted)

    return tuple(
        structs.replace(
            group,
            own=surviving(group.own),
            members=tuple(
                Member(member.value, member.offset, surviving(member.definitions)) for member in group.members
            ),
        )
        for group in table
    )


def without_positions(table: Table) -> Table:
    """For a snapshot whose listing has moved."""
    return tuple(structs.replace(group, ranges=()) for group in table)
