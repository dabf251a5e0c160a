"""What a recorded pass has besides its code, cut down to what is left of that.

Joins and decisions stay, so that the small case is explained as the large one was. A table stays only where
it is itself wrong.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import groupby

from msgspec import structs

from ra_engine.explain.records import Explanation
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Interval, MergedGroup, Tables
from ra_engine.validate.failures import Kind, ShortInterval, StaleMergedDefinition
from radbg.reduce.rewriting import operands_in


class Annotations:
    def __init__(self, snapshot: Snapshot, explanation: Explanation) -> None:
        failure, tables, guilty = explanation.failure, snapshot.tables, explanation.blame.decision
        short = failure.value if isinstance(failure, ShortInterval) else None
        kept = Tables(
            intervals=tuple(interval for interval in tables.intervals or () if interval.value == short)
            or None,
            merged=tables.merged if failure.kind == Kind.STALE_MERGED_DEFINITION else None,
            affinities=tables.affinities if failure.kind == Kind.SPLIT_AFFINITY else None,
        )
        self.snapshot = replace(snapshot, tables=kept)
        self._positions = {
            instruction.id: position for position, instruction in enumerate(snapshot.instructions())
        }
        self._deleted = {failure.deleted} if isinstance(failure, StaleMergedDefinition) else set()
        self._blamed = set(guilty.values if guilty else ())

    def trimmed(self, snapshot: Snapshot) -> Snapshot:
        names = {
            operand.value.name for operand in operands_in(snapshot.blocks) if operand.value
        } | self._blamed
        order = [instruction.id for instruction in snapshot.instructions()]
        ids, original = {*order, *self._deleted}, self.snapshot.tables
        groups = (_merged(group, ids) for group in original.merged or ())
        tables = structs.replace(
            original,
            merged=tuple(group for group in groups if group.own or group.members) or None,
            intervals=original.intervals and tuple(self._interval(old, order) for old in original.intervals),
        )
        decisions = snapshot.decisions and tuple(
            decision
            for decision in snapshot.decisions
            if names.intersection(decision.values) or ids.intersection(decision.instructions)
        )
        joins = snapshot.joins and {name: join for name, join in snapshot.joins.items() if name in names}
        return replace(snapshot, joins=joins, tables=tables, decisions=decisions)

    def _interval(self, interval: Interval, order: list[int]) -> Interval:
        """Over the same instructions, at their new positions."""

        def is_covered(position: int) -> bool:
            return any(start <= self._positions[order[position]] <= end for start, end in interval.ranges)

        runs = (list(run) for covered, run in groupby(range(len(order)), is_covered) if covered)
        return structs.replace(interval, ranges=tuple((run[0], run[-1]) for run in runs))


def _merged(group: MergedGroup, ids: Set[int]) -> MergedGroup:
    own = tuple(number for number in group.own if number in ids)
    members = tuple(member for member in group.members if ids >= set(member.definitions))
    return structs.replace(group, own=own, members=members, ranges=())
