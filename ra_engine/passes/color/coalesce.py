"""Join values that should share a register: phis and ties by force, then copies where that is safe.

Requires: intervals, and moves for phis and arguments. Changes: only `joins` and the table of merged
definitions. The parts of splits and collects are joined at their offsets, the most often run first.
A fixed value joins nothing by choice, so that it does not pin a long interval to its register.
"""

from collections import defaultdict
from dataclasses import replace

from ra_engine.analysis.masks import legal_starts, shifted_down
from ra_engine.analysis.storage import can_spill, is_spill_id
from ra_engine.ir.code import Role, Value
from ra_engine.ir.run import Join, Snapshot
from ra_engine.passes.color.merged_rows import pending_rows
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.editing import values_read, with_tables
from ra_engine.passes.joins import CopyHint, Joins, MergeSet, copy_hints, forced_hints


def coalesce(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    intervals, target = state.intervals, context.target
    read = values_read(snapshot.blocks)
    hints = [hint for hint in copy_hints(intervals) if not is_spill_id(hint.result, target)]
    state.hints = [hint for hint in hints if hint.result in read]
    state.forced = [hint for hint in forced_hints(intervals) if not is_spill_id(hint.result, target)]
    state.joins = Joins(intervals, hints, state.forced)
    coalescer = _Coalescer(state, context)
    coalescer.force(state.forced)
    frequency = intervals.flows.physical.frequency
    for hint in sorted(state.hints, key=lambda hint: -frequency(hint.block) * hint.size):
        coalescer.consider(hint, frequency(hint.block))
    joins = {value.name: Join(other.name, offset) for value, (other, offset) in state.joins.joined.items()}
    return with_tables(replace(snapshot, joins=joins), merged=pending_rows(state))


class _Coalescer:
    def __init__(self, state: Round, context: Context) -> None:
        self.joins = state.joins
        self._context, self._target = context, context.target
        self._fixed = state.reserved.fixed
        self._starts: dict[MergeSet, int] = {}  # where a set's representative may begin

    def force(self, hints: list[CopyHint]) -> None:
        by_result: dict[Value, list[CopyHint]] = defaultdict(list)
        for hint in hints:
            by_result[hint.result].append(hint)
            self._join(hint)
        for result, own in by_result.items():
            instruction = own[0].instruction
            self._context.decide(
                "coalesce",
                f"join {', '.join(f'%{hint.source.name}' for hint in own)} to %{result.name}",
                reason="a phi moves nothing" if instruction.role is Role.PHI else "the operands are tied",
                values=[result, *(hint.source for hint in own)],
                instructions=[instruction.id],
            )

    def consider(self, hint: CopyHint, frequency: float) -> None:
        large, small, shift = self.joins.sides(hint)
        if hint.result in self._fixed or hint.source in self._fixed or (large is small and not shift):
            return
        pair = f"%{hint.result.name} to %{hint.source.name}"
        if hint.offset:
            pair += f" at offset {hint.offset}"
        about = [hint.result, hint.source], [hint.instruction.id]
        if obstacle := self._obstacle(hint):
            self._context.decide(
                "coalesce",
                f"do not join {pair}",
                "join them, and save the copy",
                obstacle,
                *about,
                declined=True,
            )
        else:
            self._join(hint)
            reason = f"they do not interfere, and the copy of {hint.size} bytes has frequency {frequency:g}"
            self._context.decide("coalesce", f"join {pair}", "keep the copy", reason, *about)

    def _obstacle(self, hint: CopyHint) -> str | None:
        if not self._context.may_optimize():
            return LIMIT_REACHED
        large, small, shift = self.joins.sides(hint)
        if large is small:
            return "they are already joined at another offset"
        one, other = (self._target.classes[value.cls] for value in (hint.result, hint.source))
        if can_spill(one, self._target) != can_spill(other, self._target):
            return "only one of them can be spilled"
        if not self._joint_starts(hint):
            return "no register suits the classes and alignments of both"
        width = max(large.high, small.high + shift) - min(large.low, small.low + shift)
        if width > max(large.high - large.low, small.high - small.low):
            return f"together they would be a tuple of {width} bytes, wider than either"
        clash = self._context.piece(Joins.interference)(self.joins, hint)
        return clash and f"%{clash[0].name} interferes with %{clash[1].name}"

    def _starts_of(self, group: MergeSet) -> int:
        if group in self._starts:
            return self._starts[group]
        cls = self._target.classes[group.representative.cls]
        return legal_starts(cls, self._target.files[cls.file], group.representative.size)

    def _joint_starts(self, hint: CopyHint) -> int:
        large, small, shift = self.joins.sides(hint)
        return self._starts_of(large) & shifted_down(self._starts_of(small), shift)

    def _join(self, hint: CopyHint) -> None:
        starts = self._joint_starts(hint)
        self._starts[self.joins.join(hint)] = starts
