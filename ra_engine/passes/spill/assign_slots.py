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

from msgspec import structs

from ra_engine.analysis.components import connected
from ra_engine.analysis.intervals import Intervals, Range, united
from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Affinity, AffinityGroup
from ra_engine.ir.target import Location
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.editing import Edits, changed, is_spill_id, move, placed
from ra_engine.passes.joins import Joins, Link, copy_links, forced_links
from ra_engine.passes.lower.phi_moves import with_phi_copies
from ra_engine.passes.spill.slot_pool import SlotPool, slot_table

Tie = tuple[Value, Value]  # a phi in memory and one of its sources


def united_groups(spills: Iterable[Value], affinities: Sequence[Tie]) -> list[list[Value]]:
    """Groups unite when an affinity links two."""
    return connected(spills, affinities)


def interfering_members(group: list[Value]) -> list[Value]:
    """A group interferes with all that any member interferes with."""
    return group


def reloaded_members(group: list[Value], reloaded: set[Value]) -> list[Value]:
    """A group counts as reloaded if any member is."""
    return group if reloaded.intersection(group) else []


def assign_slots(snapshot: Snapshot, context: Context) -> Snapshot:
    results = (result.value for each in snapshot.instructions() for result in each.defs)
    if not any(value and is_spill_id(value, context.target) for value in results):
        return replace(snapshot, tables=structs.replace(snapshot.tables, affinities=(), slots=()))
    blocks, copies = with_phi_copies(snapshot.blocks, context, in_memory=True)
    assignment = _Assignment(Intervals(blocks, context.target), set(copies), context)
    assignment.decide_affinities()
    assignment.decide_slots()
    result = replace(snapshot, blocks=assignment.edits().apply(blocks))
    affinities, slots = assignment.affinity_table(), slot_table(result, context.target)
    return replace(result, tables=structs.replace(snapshot.tables, affinities=affinities, slots=slots))


class _Assignment:
    """Each phi first gets a copy of every source. An affinity makes that copy needless."""

    def __init__(self, intervals: Intervals, copies: set[int], context: Context) -> None:
        self._intervals, self._context, self._target = intervals, context, context.target
        self._copies = copies
        self._ids = [value for value in intervals.ranges if is_spill_id(value, self._target)]
        self._forced = [link for link in forced_links(intervals) if is_spill_id(link.result, self._target)]
        self._phi_of = {link.source: link for link in self._forced}  # for the result of a copy on an edge
        self._ranges: dict[Value, list[Range]] = defaultdict(list)  # those of a phi include its copies'
        for value in self._ids:
            self._ranges[self._spill(value)] += intervals.ranges[value]
        self._affinities: dict[Tie, str] = {}  # with the merge block
        self._needless: dict[Value, Value] = {}  # results of copies, and the sources that stand for them
        self._slots: dict[Value, Location] = {}
        self._kept: set[Value] = set()
        self._mentions: dict[Value, list[int]] = defaultdict(list)
        self._code = [
            each
            for block in intervals.blocks
            for each in block.instructions
            if any(one.value and is_spill_id(one.value, self._target) for one in each.defs + each.uses)
        ]

    def _spill(self, value: Value) -> Value:
        return self._phi_of[value].result if value in self._phi_of else value

    def decide_affinities(self) -> None:
        links = [link for link in copy_links(self._intervals) if link.instruction.id in self._copies]
        joins = Joins(self._intervals, links)
        for link in self._forced:
            joins.join(link)
        frequency = self._intervals.flows.physical.frequency
        for link in sorted(links, key=lambda link: -frequency(link.block)):
            self._decide_affinity(link, joins)

    def _decide_affinity(self, link: Link, joins: Joins) -> None:
        phi, source = self._spill(link.result), link.source
        merge = self._phi_of.get(link.result, link)
        share = f"%{source.name} shares the slot of %{phi.name}"
        apart = f"%{source.name} takes a slot of its own and is copied to %{phi.name} in {link.block}"
        if joins.group(link.result) is joins.group(source):
            obstacle = None
        elif not self._context.may_optimize():
            obstacle = LIMIT_REACHED
        else:
            clash = joins.interference(link)
            obstacle = clash and "%{} interferes with %{}".format(*(self._spill(each).name for each in clash))
        about = [source, phi], [merge.instruction.id, link.instruction.id]
        if obstacle:
            self._context.decide("affinity", apart, share, obstacle, *about)
            return
        joins.join(link)
        if link.result in self._phi_of:
            self._needless[link.result] = source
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
            ranges = united(each for value in members for each in self._ranges[value])
            slot = pool.find(group[0], ranges)
            pool.take(slot, ranges)
            self._slots.update(dict.fromkeys(group, slot))
            self._kept.update(kept)
            context.decide(
                "slot",
                f"{self._target.describe(slot)} for {names}",
                "any later slot that is free as long",
                f"it is the first that no interfering spill has; the group has {len(group)} "
                f"member{'s' * (len(group) > 1)}, and the stores of {len(kept)} are kept",
                group,
                mentions,
            )

    def _first_range(self, group: list[Value]) -> Range:
        return min(min(self._ranges[value], default=(0, 0)) for value in group)

    def _find_reloaded(self) -> set[Value]:
        reloaded: set[Value] = set()
        for instruction in self._code:
            for operand in instruction.defs + instruction.uses:
                if operand.value:
                    self._mentions[self._spill(operand.value)].append(instruction.id)
            if instruction.id in self._copies:
                pairs = zip(instruction.defs, instruction.uses, strict=True)
                reloaded.update(
                    use.value for result, use in pairs if use.value and result.value not in self._needless
                )
            elif instruction.role is not Role.PHI:
                reloaded.update(use.value for use in instruction.uses if use.value)
        return reloaded

    def edits(self) -> Edits:
        edits = Edits()
        for instruction in self._code:
            edits.replaced[instruction.id] = self._located(instruction)
        return edits

    def _located(self, instruction: Instruction) -> Instruction | None:
        if instruction.id in self._copies:
            pairs = [
                (self._in_slot(result), self._in_slot(source))
                for result, source in zip(instruction.defs, instruction.uses, strict=True)
                if result.value not in self._needless
                and result.value
                and self._spill(result.value) in self._slots
            ]
            return move(instruction.id, pairs, self._target) if pairs else None
        results = [each.value for each in instruction.defs if each.value in self._ranges]
        needed = self._slots if instruction.role is Role.PHI else self._kept
        if len(results) == len(instruction.defs) and not any(value in needed for value in results):
            return None
        return changed(
            instruction, map(self._in_slot, instruction.defs), map(self._in_slot, instruction.uses)
        )

    def _in_slot(self, operand: Operand) -> Operand:
        if operand.value is None:
            return operand
        value = self._needless.get(operand.value, operand.value)
        slot = self._slots.get(self._spill(value))
        return placed(structs.replace(operand, value=value), slot.file, slot.start) if slot else operand

    def affinity_table(self) -> tuple[AffinityGroup, ...]:
        groups = united_groups(
            dict.fromkeys(v for pair in self._affinities for v in pair), list(self._affinities)
        )
        index = {value: number for number, group in enumerate(groups) for value in group}
        links: list[list[Affinity]] = [[] for _ in groups]
        for (phi, source), block in self._affinities.items():
            links[index[phi]].append(Affinity(phi.name, source.name, block))
        return tuple(
            AffinityGroup({value.name: self._slots.get(value) for value in group}, tuple(own))
            for group, own in zip(groups, links, strict=True)
        )
