"""Join values that should share a register: phis and ties by force, then copies where that is safe.

Requires: intervals, and moves for phis and arguments. Changes: only `joins` and the table of merged
definitions. The parts of splits and collects are joined at their offsets, the most often run first.
A fixed value joins nothing by choice, so that it does not pin a long interval to its register.
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import Intervals
from ra_engine.analysis.masks import legal_starts, shifted_down
from ra_engine.analysis.reserved import Reserved
from ra_engine.ir.code import Role, Value
from ra_engine.ir.run import Join, Snapshot
from ra_engine.passes.color.merged_definitions import pending_table
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.editing import is_spill_id, values_read
from ra_engine.passes.joins import Group, Joins, Link, copy_links, forced_links
from ra_engine.passes.spill.budget import can_spill


def interference(joins: Joins, link: Link) -> tuple[Value, Value] | None:
    """Every part of one side is checked against the part of the other that it would share bytes with."""
    return joins.interference(link)


def coalesce(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    intervals, target = state.intervals, context.target
    read = values_read(snapshot.blocks)
    links = [link for link in copy_links(intervals) if not is_spill_id(link.result, target)]
    state.links = [link for link in links if link.result in read]
    state.forced = [link for link in forced_links(intervals) if not is_spill_id(link.result, target)]
    state.weights = _weights(intervals)
    coalescer = _Coalescer(Joins(intervals, links), intervals, context)
    coalescer.force(state.forced)
    frequency = intervals.flows.physical.frequency
    for link in sorted(state.links, key=lambda link: -frequency(link.block) * link.size):
        coalescer.consider(link, frequency(link.block))
    state.groups = coalescer.joins.groups()
    joins = {
        value.name: Join(group.representative.name, offset)
        for group in state.groups
        for value, offset in group.offsets.items()
        if value != group.representative
    }
    return replace(
        snapshot, joins=joins, tables=structs.replace(snapshot.tables, merged=pending_table(state))
    )


def _weights(intervals: Intervals) -> dict[Value, float]:
    weights: dict[Value, float] = defaultdict(float)
    for block in intervals.blocks:
        frequency = intervals.flows.physical.frequency(block.name)
        for instruction in block.instructions:
            for operand in () if instruction.role is Role.PHI else instruction.defs + instruction.uses:
                if operand.value:
                    weights[operand.value] += frequency
    return weights


class _Coalescer:
    def __init__(self, joins: Joins, intervals: Intervals, context: Context) -> None:
        self.joins = joins
        self._context, self._target = context, context.target
        self._fixed = Reserved(intervals).fixed
        self._starts: dict[Group, int] = {}  # where a group's representative may begin

    def force(self, links: list[Link]) -> None:
        by_result: dict[Value, list[Link]] = defaultdict(list)
        for link in links:
            by_result[link.result].append(link)
            self._join(link)
        for result, own in by_result.items():
            instruction = own[0].instruction
            self._context.decide(
                "coalesce",
                f"join {', '.join(f'%{link.source.name}' for link in own)} to %{result.name}",
                reason="a phi moves nothing" if instruction.role is Role.PHI else "the operands are tied",
                values=[result, *(link.source for link in own)],
                instructions=[instruction.id],
            )

    def consider(self, link: Link, frequency: float) -> None:
        large, small, shift = self.joins.sides(link)
        if link.result in self._fixed or link.source in self._fixed or (large is small and not shift):
            return
        pair = f"%{link.result.name} to %{link.source.name}"
        if link.offset:
            pair += f" at offset {link.offset}"
        about = [link.result, link.source], [link.instruction.id]
        if obstacle := self._obstacle(link):
            self._context.decide(
                "coalesce", f"do not join {pair}", "join them, and save the copy", obstacle, *about
            )
        else:
            self._join(link)
            reason = f"they do not interfere, and the copy of {link.size} bytes has frequency {frequency:g}"
            self._context.decide("coalesce", f"join {pair}", "keep the copy", reason, *about)

    def _obstacle(self, link: Link) -> str | None:
        if not self._context.may_optimize():
            return LIMIT_REACHED
        large, small, shift = self.joins.sides(link)
        if large is small:
            return "they are already joined at another offset"
        one, other = (self._target.classes[value.cls] for value in (link.result, link.source))
        if can_spill(one, self._target) != can_spill(other, self._target):
            return "only one of them can be spilled"
        if not self._joint_starts(link):
            return "no register suits the classes and alignments of both"
        width = max(large.high, small.high + shift) - min(large.low, small.low + shift)
        if width > max(large.high - large.low, small.high - small.low):
            return f"together they would be a tuple of {width} bytes, wider than either"
        clash = self._context.piece(interference)(self.joins, link)
        return clash and f"%{clash[0].name} interferes with %{clash[1].name}"

    def _starts_of(self, group: Group) -> int:
        if group in self._starts:
            return self._starts[group]
        cls = self._target.classes[group.representative.cls]
        return legal_starts(cls, self._target.files[cls.file], group.representative.size)

    def _joint_starts(self, link: Link) -> int:
        large, small, shift = self.joins.sides(link)
        return self._starts_of(large) & shifted_down(self._starts_of(small), shift)

    def _join(self, link: Link) -> None:
        starts = self._joint_starts(link)
        self._starts[self.joins.join(link)] = starts
