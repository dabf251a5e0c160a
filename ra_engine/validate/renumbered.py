"""A quick proof for a pass that leaves a proven one as it is, but for the numbers of its spill slots.

Every read then finds what it found before, unless a write lands on another slot that is live there:

    spill @slot0 -> @slot0      slot1 may become slot0 only if nothing reads the old slot0 after this
    spill @slot1 -> @slot0

The proof only ever accepts. Whatever it cannot accept goes through the whole validator.
"""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from ra_engine.ir.cfg import postorder
from ra_engine.ir.code import PHI, Block, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target

_MOST_SWEEPS = 12  # each carries liveness round one more level of loops
_RULES = attrgetter("phi_copies", "joins", "own_rules", "scheduled", "trusted", "given", "chained")
_MEANING = attrgetter(*set(Instruction.__struct_fields__) - {"defs", "uses", "text", "line"})


class _Access(NamedTuple):
    """What an instruction does with spill memory, by the proven pass's locations."""

    reads: list[Location]
    writes: list[Location]
    replaces: bool  # a move of nothing leaves the old content


def only_renumbers_slots(snapshot: Snapshot, proven: Snapshot, reference: Snapshot, target: Target) -> bool:
    if _RULES(snapshot) != _RULES(proven) or len(snapshot.blocks) != len(proven.blocks):
        return False
    renumbering = _Renumbering(target)
    return (
        all(map(renumbering.add, proven.blocks, snapshot.blocks))
        and all(map(snapshot.has_slot_for, renumbering.places.values()))
        and (not renumbering.changed or renumbering.keeps_every_read(proven, reference))
    )


class _Renumbering:
    def __init__(self, target: Target) -> None:
        self._memory = {file.name for file in target.files.values() if file.is_memory}
        self._has_lanes = any(file.holder for file in target.files.values())
        self.places: dict[Location, Location] = {}  # where each of the proven pass's is now
        self.changed: set[int] = set()  # the ids of instructions
        self._accesses: dict[str, list[_Access]] = {}

    def add(self, before: Block, block: Block) -> bool:
        """False if anything else differs."""
        if (before.name, before.successors) != (block.name, block.successors):
            return False
        if list(map(_MEANING, before.instructions)) != list(map(_MEANING, block.instructions)):
            return False
        accesses = self._accesses[block.name] = []
        memory = self._memory
        for old, new in zip(before.instructions, block.instructions, strict=True):
            if old.uses != new.uses or old.defs != new.defs:
                self.changed.add(old.id)
            else:
                for operand in old.defs + old.uses:
                    if operand.location and operand.location.file in memory:
                        break
                else:
                    continue
            reads, writes = self._moved(old.uses, new.uses), self._moved(old.defs, new.defs)
            if reads is None or writes is None:
                return False
            accesses.append(_Access(reads, writes, not any(use.undefined for use in old.uses)))
        return True

    def _moved(self, before: tuple[Operand, ...], now: tuple[Operand, ...]) -> list[Location] | None:
        """The slots among operands. None unless the rest are the same, and each slot has one new place."""
        slots = []
        for old, new in zip(before, now, strict=False):
            start, end = old.location, new.location
            if start and end and start.file in self._memory:
                if self.places.setdefault(start, end) != end or (start.file, start.size) != (
                    end.file,
                    end.size,
                ):
                    return None
                slots.append(start)
                old = structs.replace(old, location=end)
            if old != new:
                return None
        return slots if len(before) == len(now) else None

    def keeps_every_read(self, proven: Snapshot, reference: Snapshot) -> bool:
        is_plain = not self._has_lanes and not any(
            _is_constrained(instruction)
            for snapshot in (proven, reference)
            for instruction in snapshot.instructions()
            if instruction.id in self.changed
        )
        if not is_plain or self._needs_more_than_liveness(proven):
            return False
        bits = {slot: 1 << number for number, slot in enumerate(self.places)}
        neighbours, covered = dict(bits), dict(bits)
        for one, other in _overlapping(self.places):
            if self.places[one].start - one.start != self.places[other].start - other.start:
                return False
            neighbours[one] |= bits[other]
            covered[one] |= bits[other] if one.contains(other) else 0
        tenants = dict.fromkeys(self.places.values(), 0)
        for slot, place in self.places.items():
            tenants[place] |= bits[slot]
        sharers = dict(tenants)
        for one, other in _overlapping(tenants):
            sharers[one] |= tenants[other]
        rivals = {slot: sharers[place] & ~neighbours[slot] for slot, place in self.places.items()}
        return not any(rivals.values()) or self._are_never_live(proven, bits, covered, rivals)

    def _needs_more_than_liveness(self, proven: Snapshot) -> bool:
        masks = {
            id(instruction.clobbers): instruction.clobbers
            for instruction in proven.instructions()
            if instruction.clobbers
        }
        return (
            any(lost.file in self._memory for mask in masks.values() for lost in mask)
            or any(
                not (edge.logical and edge.physical) for block in proven.blocks for edge in block.successors
            )
            or any(block.instructions[0].role is PHI for block in proven.blocks if block.instructions)
        )

    def _are_never_live(
        self,
        proven: Snapshot,
        bits: Mapping[Location, int],
        covered: Mapping[Location, int],
        rivals: Mapping[Location, int],
    ) -> bool:
        """Whether no slot is written while one of its rivals is live. A set of slots is an integer."""
        blocks = {block.name: block for block in proven.blocks}
        order = postorder(
            proven.blocks[0].name, lambda name: [edge.target for edge in blocks[name].successors]
        )
        live_in = dict.fromkeys(blocks, 0)
        for _ in range(_MOST_SWEEPS):
            before = dict(live_in)
            for name in order:
                live = throughout = 0
                for edge in blocks[name].successors:
                    live |= live_in[edge.target]
                    throughout |= 0 if edge.after is None else live_in[edge.target]
                for reads, writes, replaces in reversed(self._accesses[name]):
                    if any(live & rivals[slot] for slot in writes):
                        return False
                    for slot in writes if replaces else ():
                        live &= ~covered[slot] | throughout
                    for slot in reads:
                        live |= bits[slot]
                live_in[name] = live
            if live_in == before:
                return True
        return False


def _is_constrained(instruction: Instruction) -> bool:
    """In a way that a slot's number might break. A tie holds, since what overlaps moves alike."""
    return any(
        operand.fixed or operand.early or operand.late for operand in instruction.defs + instruction.uses
    )


def _overlapping(locations: Iterable[Location]) -> Iterator[tuple[Location, Location]]:
    """Each pair in both orders."""
    unended: list[Location] = []
    for location in sorted(locations):
        unended = [earlier for earlier in unended if earlier.overlaps(location)]
        for earlier in unended:
            yield earlier, location
            yield location, earlier
        unended.append(location)
