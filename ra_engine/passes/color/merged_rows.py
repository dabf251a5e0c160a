"""The table of merged definitions as snapshots show it."""

from collections.abc import Container

from msgspec import structs

from ra_engine.ir.code import Value
from ra_engine.ir.tables import Member, MergedGroup
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.merged_definitions import MergedDefinitions

Rows = tuple[MergedGroup, ...]


def pending_rows(state: Round) -> Rows:
    joins, intervals, rows = state.joins, state.intervals, []
    for representative in joins.table.representatives():
        values, ids = joins.table.values(representative), _ids(joins.table, representative)
        members = tuple(Member(value.name, joins.place(value)[1], ids[value.name]) for value in values[1:])
        ranges = intervals.of_all(values)
        row = MergedGroup(
            representative.name,
            own=ids[representative.name],
            members=members,
            state="pending",
            ranges=intervals.in_listing(ranges),
            weight=state.spill_weight(values, ranges),
        )
        rows.append(row)
    return tuple(rows)


def _ids(table: MergedDefinitions, representative: Value) -> dict[str, tuple[int, ...]]:
    ids: dict[str, tuple[int, ...]] = {}
    for value, instruction in table.of(representative):
        ids[value.name] = ids.get(value.name, ()) + ((instruction.id,) if instruction else ())
    return ids


def purged_rows(rows: Rows, table: MergedDefinitions) -> Rows:
    """The rows of a round with what its table still holds, and apart from that what has left it."""
    result = []
    for row, representative in zip(rows, table.representatives(), strict=True):
        left = _ids(table, representative)
        before = (Member(row.representative, 0, row.own), *row.members)
        own, *members = (Member(old.value, old.offset, left.get(old.value, ())) for old in before)
        purged = tuple(old for old in before if old.value not in left)
        result.append(
            structs.replace(row, own=own.definitions, members=tuple(members), ranges=(), purged=purged)
        )
    return tuple(result)


def committed_rows(rows: Rows, deleted: Container[int]) -> Rows:
    """For a later snapshot, whose listing has moved and lost some instructions."""

    def surviving(ids: tuple[int, ...]) -> tuple[int, ...]:
        return tuple([id for id in ids if id not in deleted])

    return tuple(
        structs.replace(
            row,
            own=surviving(row.own),
            members=tuple([Member(old.value, old.offset, surviving(old.definitions)) for old in row.members]),
            ranges=(),
        )
        for row in rows
    )
