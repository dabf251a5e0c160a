"""Give every reloaded spill a slot.

Requires: spill ids in SSA. Changes: they get locations, and stores that nobody reloads are dropped.

A phi in memory moves nothing if it shares a slot with its sources: an affinity. That chains through
merges, so affinities are united into groups, each of which is treated as one:

    b3: %c = phi %a from b1, %b from b2
    b5: %e = phi %c from b3, %d from b4          =>  {a, b, c, d, e} share a slot

A source that interferes with its phi's group keeps a slot of its own, and is copied on the edge.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from msgspec import structs

from ra_engine.analysis.components import connected
from ra_engine.analysis.intervals import Intervals, Range, united
from ra_engine.analysis.storage import is_spill_id, memory_files
from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Affinity, AffinityGroup
from ra_engine.ir.target import Location
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.editing import Edits, instructions_of, with_operands, with_tables
from ra_engine.passes.joins import CopyHint, Joins, copy_hints, forced_hints
from ra_engine.passes.operands import move, placed, values_of
from ra_engine.passes.phi_copies import with_phi_copies
from ra_engine.passes.spill.slot_pool import SlotPool, slot_table
from ra_engine.plurals import counted

AffinityPair = tuple[Value, Value]  # a phi in memory and one of its sources


def united_groups(spills: Iterable[Value], affinities: Sequence[AffinityPair]) -> list[list[Value]]:
    """Groups unite when an affinity links two."""
    return connected(spills, affinities)


def interfering_members(group: list[Value]) -> list[Value]:
    """A group interferes with all that any member interferes with."""
    return group


def reloaded_members(group: list[Value], reloaded: set[Value]) -> list[Value]:
    """A group counts as reloaded if any member is."""
    return group if reloaded.intersection(group) else []


def assign_slots(snapshot: Snapshot, context: Context) -> Snapshot:
    results = values_of(result for instruction in snapshot.instructions() for result in instruction.defs)
    if not any(is_spill_id(value, context.target) for value in results):
        return with_tables(snapshot, affinities=(), slots=())
    blocks, copies = with_phi_copies(snapshot.blocks, context, in_memory=True)
    assignment = _Assignment(
        Intervals(blocks, context.target, files=memory_files(context.target)), set(copies), context
    )
    assignment.decide_affinities()
    assignment.decide_slots()
    result = replace(snapshot, blocks=assignment.edits().apply(blocks))
    return with_tables(
        result, affinities=assignment.affinity_table(), slots=slot_table(result, context.target)
    )


class _Assignment:
    """Each phi first gets a copy of every source. An affinity makes that copy redundant."""

    def __init__(self, intervals: Intervals, copies: set[int], context: Context) -> None:
        self._intervals, self._context, self._target = intervals, context, context.target
        self._copies = copies
        self._ids = [value for value in intervals.ranges if is_spill_id(value, self._target)]
        self._forced = [hint for hint in forced_hints(intervals) if is_spill_id(hint.result, self._target)]
        self._phi_of = {hint.source: hint for hint in self._forced}  # for the result of a copy on an edge
        self._ranges: dict[Value, list[Range]] = defaultdict(list)  # those of a phi include its copies'
        for value in self._ids:
            self._ranges[self._spill(value)] += intervals.ranges[value]
        self._affinities: dict[AffinityPair, str] = {}  # with the merge block
        self._coalesced: dict[Value, Value] = {}  # results of copies, and the sources that stand for them
        self._slots: dict[Value, Location] = {}
        self._kept: set[Value] = set()
        self._mentions: dict[Value, list[int]] = defaultdict(list)
        self._code = [
            instruction
            for instruction in instructions_of(intervals.blocks)
            if any(
                is_spill_id(value, self._target) for value in values_of(instruction.defs + instruction.uses)
            )
        ]

    def _spill(self, value: Value) -> Value:
        return self._phi_of[value].result if value in self._phi_of else value

    def decide_affinities(self) -> None:
        hints = [hint for hint in copy_hints(self._intervals) if hint.instruction.id in self._copies]
        joins = Joins(self._intervals, hints, self._forced)
        for hint in self._forced:
            joins.join(hint)
        frequency = self._intervals.flows.physical.frequency
        for hint in sorted(hints, key=lambda hint: -frequency(hint.block)):
            self._decide_affinity(hint, joins)

    def _decide_affinity(self, hint: CopyHint, joins: Joins) -> None:
        phi, source = self._spill(hint.result), hint.source
        merge = self._phi_of.get(hint.result, hint)
        share = f"%{source.name} shares the slot of %{phi.name}"
        apart = f"%{source.name} takes a slot of its own and is copied to %{phi.name} in {hint.block}"
        if joins.place(hint.result) == joins.place(source):
            obstacle = None
        elif not self._context.may_optimize():
            obstacle = LIMIT_REACHED
        else:
            clash = joins.interference(hint)
            obstacle = clash and "%{} interferes with %{}".format(
                *(self._spill(value).name for value in clash)
            )
        about = [source, phi], [merge.instruction.id, hint.instruction.id]
        if obstacle:
            self._context.decide("affinity", apart, share, obstacle, *about)
            return
        joins.join(hint)
        if hint.result in self._phi_of:
            self._coalesced[hint.result] = source
        if source != phi:
            self._affinities[phi, source] = merge.block
            reason = f"they meet in {merge.block}, and their groups do not interfere"
            self._context.decide("affinity", share, apart, reason, *about)

    def decide_slots(self) -> None:
        context, pool = self._context, SlotPool(self._intervals)
        reloaded = self._find_reloaded()
        groups = context.piece(united_groups)(self._ranges, list(self._affinities))
        # In the order in which they begin, the wide ones first, slots are packed with few gaps.
        for group in sorted(groups, key=lambda group: (-group[0].size, self._first_range(group))):
            names = ", ".join(f"%{value.name}" for value in group[:6]) + (", ..." if len(group) > 6 else "")
            mentions = dict.fromkeys(number for value in group for number in self._mentions[value])
            kept = context.piece(reloaded_members)(group, reloaded)
            if not kept:
                context.decide(
                    "slot", f"drop the stores of {names}", "a slot", "nothing reloads them", group, mentions
                )
                continue
            members = context.piece(interfering_members)(group)
            ranges = united(live for value in members for live in self._ranges[value])
            slot = pool.find(group[0], ranges)
            pool.take(slot, ranges)
            self._slots.update(dict.fromkeys(group, slot))
            self._kept.update(kept)
            context.decide(
                "slot",
                f"{self._target.describe(slot)} for {names}",
                "any higher slot that is free over the same interval",
                f"it is the first that no interfering spill has; the group has "
                f"{counted(len(group), 'member')}, and the stores of {len(kept)} are kept",
                group,
                mentions,
            )

    def _first_range(self, group: list[Value]) -> Range:
        return min(min(self._ranges[value], default=(0, 0)) for value in group)

    def _find_reloaded(self) -> set[Value]:
        reloaded: set[Value] = set()
        for instruction in self._code:
            for value in values_of(instruction.defs + instruction.uses):
                self._mentions[self._spill(value)].append(instruction.id)
            if instruction.id in self._copies:
                pairs = zip(instruction.defs, instruction.uses, strict=True)
                reloaded.update(
                    use.value for result, use in pairs if use.value and result.value not in self._coalesced
                )
            elif instruction.role is not Role.PHI:
                reloaded.update(values_of(instruction.uses))
        return reloaded

    def edits(self) -> Edits:
        return Edits({instruction.id: self._located(instruction) for instruction in self._code})

    def _located(self, instruction: Instruction) -> Instruction | None:
        if instruction.id in self._copies:
            pairs = [
                (self._in_slot(result), self._in_slot(source))
                for result, source in zip(instruction.defs, instruction.uses, strict=True)
                if result.value not in self._coalesced
                and result.value
                and self._spill(result.value) in self._slots
            ]
            return move(instruction.id, pairs, self._target) if pairs else None
        results = [value for value in values_of(instruction.defs) if value in self._ranges]
        needed = self._slots if instruction.role is Role.PHI else self._kept
        if len(results) == len(instruction.defs) and not any(value in needed for value in results):
            return None
        return with_operands(instruction, self._in_slot)

    def _in_slot(self, operand: Operand) -> Operand:
        if operand.value is None:
            return operand
        value = self._coalesced.get(operand.value, operand.value)
        slot = self._slots.get(self._spill(value))
        return placed(structs.replace(operand, value=value), slot.file, slot.start) if slot else operand

    def affinity_table(self) -> tuple[AffinityGroup, ...]:
        groups = connected(chain(*self._affinities), self._affinities)
        index = {value: number for number, group in enumerate(groups) for value in group}
        hints: list[list[Affinity]] = [[] for _ in groups]
        for (phi, source), block in self._affinities.items():
            hints[index[phi]].append(Affinity(phi.name, source.name, block))
        return tuple(
            AffinityGroup({value.name: self._slots.get(value) for value in group}, tuple(own))
            for group, own in zip(groups, hints, strict=True)
        )
