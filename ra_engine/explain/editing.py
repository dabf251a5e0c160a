"""Edits to one listing: another location for an operand, a new instruction, an instruction moved."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec import structs

from ra_engine.explain.counterexample import ExplainContext
from ra_engine.explain.records import Edit
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import PHI, Instruction, Operand, Role
from ra_engine.ir.target import Location, align_up
from ra_engine.validate.failures import Site

NO_INSTRUCTION = -1  # the id in the site of an empty block
_NEIGHBORHOOD = 24  # instructions on either side
_LONGEST_RANGE = 2000  # instructions over which a result is followed to its readers
_MOST_READERS = 16
_FREE_LOCATIONS_TRIED = 12


class Point(NamedTuple):
    block: str
    before: int | None  # an instruction's id; None is the end


def relocated(
    instruction: Instruction, defs: Mapping[int, Location] = {}, uses: Mapping[int, Location] = {}
) -> Instruction:
    """With other locations for the operands of these indexes."""

    def moved(operands: Sequence[Operand], locations: Mapping[int, Location]) -> Iterator[Operand]:
        for index, operand in enumerate(operands):
            location = locations.get(index)
            if location and operand.location and location.size != operand.location.size:
                yield Operand(location.size, location=location)  # it is no longer the part that it names
            else:
                yield structs.replace(operand, location=location) if location else operand

    return structs.replace(
        instruction,
        defs=tuple(moved(instruction.defs, defs)),
        uses=tuple(moved(instruction.uses, uses)),
        text=None,
    )


class _Range(NamedTuple):
    """From a result to all that read it."""

    readers: list[tuple[Instruction, int]]
    busy: set[Location]  # what the instructions on the way write or clobber


class Editor:
    def __init__(self, context: ExplainContext) -> None:
        self._context, self._blocks, self._positions = context, context.flow.blocks, context.positions
        self._code = context.allocated.survey.instructions

    @cached_property
    def _block_of(self) -> dict[int, str]:
        return {
            instruction.id: name for name, block in self._blocks.items() for instruction in block.instructions
        }

    @cached_property
    def _new_id(self) -> int:
        return max([*self._positions, *self._context.reference.expectations]) + 1

    @cached_property
    def _control_flow(self) -> ControlFlow:
        return ControlFlow(self._context.snapshot.blocks)

    def site(self, instruction: Instruction) -> Site:
        return Site.of(instruction, self._block_of[instruction.id])

    def instruction(self, id: int) -> Instruction:
        return self._code[self._positions[id]]

    def following(self, instruction: Instruction) -> Sequence[Instruction]:
        """In its block."""
        block = self._blocks[self._block_of[instruction.id]].instructions
        start = self._positions[instruction.id] - self._positions[block[0].id] + 1
        return block[start : start + _LONGEST_RANGE]

    def point(self, name: str, before: Instruction | None) -> Point:
        """Code for a block's end goes before its branches and before the copies of its successors' phis."""
        block = self._blocks[name]
        if before is None or before.branch:
            ends = {edge.copies_before for edge in block.successors}
            before = next((last for last in block.instructions if last.branch or last.id in ends), None)
        return Point(name, before.id if before else None)

    def points_of_deleted(self, original: Instruction) -> list[Point]:
        """Before what followed it in the reference, and back from there across the moves in between."""
        name = self._context.reference.expectations[original.id].block
        before, code = self._context.reference.blocks[name].instructions, self._blocks[name].instructions
        later = (
            other.id for other in before[before.index(original) :] if self._block_of.get(other.id) == name
        )
        latest = next(later, None)
        earlier = reversed(code[: len(code) if latest is None else code.index(self.instruction(latest))])
        moves = takewhile(lambda move: move.role not in (Role.OPERATION, PHI), islice(earlier, _MOST_READERS))
        return [Point(name, latest), *(Point(name, move.id) for move in moves)]

    def is_after(self, point: Point) -> bool:
        return point.before is None

    def site_near(self, point: Point) -> Site:
        """The instruction after the point, else the one before it. An empty block has only its own line."""
        block = self._blocks[point.block]
        if point.before is not None:
            return self.site(self.instruction(point.before))
        if not block.instructions:
            return Site(NO_INSTRUCTION, block.name, block.line)
        return self.site(block.instructions[-1])

    def loop_depth(self, point: Point) -> int:
        return self._control_flow.depth[point.block]

    def dominates(self, point: Point, block: str) -> bool:
        return self._control_flow.dominates(point.block, block)

    def replacing(self, instruction: Instruction) -> Edit:
        """A log calls any operand in a special register fixed. Only the reference's word on that stays."""

        def unpinned(operands: Sequence[Operand], is_result: bool) -> Iterator[Operand]:
            originals = self._context.partner_operands(instruction, self._block_of[instruction.id], is_result)
            for index, operand in enumerate(operands):
                is_demanded = any(original.fixed for original in originals[index:][:1])
                has_left = operand.fixed and operand.location and not operand.fixed.overlaps(operand.location)
                yield structs.replace(operand, fixed=None) if has_left and not is_demanded else operand

        if self.instruction(instruction.id).text is not None:
            defs, uses = tuple(unpinned(instruction.defs, True)), tuple(unpinned(instruction.uses, False))
            instruction = structs.replace(instruction, defs=defs, uses=uses)
        return Edit(self._block_of[instruction.id], instruction.id, (instruction,))

    def inserting(self, instruction: Instruction, point: Point) -> Edit:
        anchor = () if point.before is None else (self.instruction(point.before),)
        return Edit(point.block, point.before, (instruction, *anchor))

    def moving(self, moved: Instruction, anchor: Instruction, is_after: bool) -> tuple[Edit, ...]:
        """Within their block. Nothing where the order is not the allocator's to choose."""
        block = self._blocks[self._block_of[moved.id]]
        pinned = {number for edge in block.successors for number in (edge.after, edge.copies_before)}
        if (
            moved.effect
            or moved.branch
            or moved.id in pinned
            or PHI in (moved.role, anchor.role)
            or (is_after and (anchor.branch or self._is_return(anchor)))
        ):
            return ()
        return Edit(block.name, moved.id, ()), Edit(
            block.name, anchor.id, (anchor, moved) if is_after else (moved, anchor)
        )

    def _is_return(self, instruction: Instruction) -> bool:
        block = self._blocks[self._block_of[instruction.id]]
        return instruction is block.instructions[-1] and not block.successors

    def new_move(self, role: Role, result: Operand, source: Operand) -> Instruction | None:
        """None where no move can do that: the wave's register cannot take what differs from lane to lane."""
        if result.location and source.location:
            to, origin = (self._context.target.files[at.file] for at in (result.location, source.location))
            if to.physical and not origin.physical:
                return None
        return Instruction(self._new_id, role, role.value, (result,), (source,))

    @cached_property
    def _rematerialized_opcodes(self) -> set[str]:
        return {instruction.opcode for instruction in self._code if instruction.origin is not None}

    def is_deleted(self, original: Instruction) -> bool:
        return original.id not in self._positions

    def rematerialized(self, original: Instruction) -> Instruction | None:
        """Only what the allocator is seen to rematerialize: nothing else tells a constant from a load."""
        is_cheap = self.is_deleted(original) or original.opcode in self._rematerialized_opcodes
        if original.effect or not is_cheap or any(use.value for use in original.uses):
            return None
        return structs.replace(original, id=self._new_id, role=Role.REMAT, origin=original.id)

    def _range(
        self,
        instruction: Instruction,
        location: Location,
        through_calls: bool = False,
        beyond: int | None = None,
    ) -> _Range | None:
        """None if it is too long to follow."""
        found, seen, passed = _Range([], set()), set[str](), 0
        work = [(self._block_of[instruction.id], self.following(instruction))]
        while work:
            name, code = work.pop()
            for later in code:
                passed += 1
                uses = enumerate(later.uses)
                found.readers.extend(
                    (later, index) for index, use in uses if use.location and use.location.overlaps(location)
                )
                written = [result.location for result in later.defs if result.location]
                if passed >= _LONGEST_RANGE or len(found.readers) > _MOST_READERS:
                    return None
                if later.id != beyond and any(
                    lost.contains(location) for lost in (*written, *(() if through_calls else later.clobbers))
                ):
                    break
                found.busy.update(written, later.clobbers)
            else:
                onward = {edge.target for edge in self._blocks[name].successors} - seen
                seen |= onward
                work += [(target, self._blocks[target].instructions) for target in sorted(onward)]
        return found

    @cached_property
    def _result_counts(self) -> Counter[Location | None]:
        return Counter(
            result.location for instruction in self._code for result in instruction.defs if not result.fixed
        )

    @cached_property
    def _results(self) -> list[Location]:
        """The registers and slots that the allocator hands out, the commonest first."""
        return [location for location, _ in self._result_counts.most_common() if location]

    def reassignments(
        self, instruction: Instruction, index: int, wronged: set[tuple[int, int]], beyond: int | None = None
    ) -> Iterator[tuple[tuple[Edit, ...], Location]]:
        """A result and its uses, in locations that may be free. Uses that want what it overwrote stay.

        `beyond` is the id of an instruction that overwrites it too early.
        """
        old = instruction.defs[index].location
        found = self._range(instruction, old, not wronged, beyond) if old else None
        if (
            old is None
            or found is None
            or instruction.role is PHI
            or self.precolored(instruction, index, is_result=True)
        ):
            return
        uses: dict[int, dict[int, Location]] = defaultdict(dict)
        for reader, at in found.readers:
            is_wronged = (reader.id, id(reader.uses[at])) in wronged or (
                wronged and (reader.id, at) in self._context.validation.refutations
            )
            if (location := reader.uses[at].location) and old.contains(location) and not is_wronged:
                uses[reader.id][at] = location
        if any(self.instruction(number).role is PHI for number in uses):
            return
        for free in islice(
            self.free_locations(old, found.busy, self._block_of[instruction.id]), _FREE_LOCATIONS_TRIED
        ):
            shift = free.start - old.start
            changed = {instruction.id: relocated(instruction, defs={index: free})}
            for number, locations in uses.items():
                shifted = {at: location.part(shift, location.size) for at, location in locations.items()}
                changed[number] = relocated(changed.get(number) or self.instruction(number), uses=shifted)
            yield tuple(map(self.replacing, changed.values())), free

    def free_locations(self, like: Location, busy: set[Location], block: str) -> Iterator[Location]:
        """The likeliest first. Only a trial tells whether one is free."""
        file, context = self._context.target.files[like.file], self._context
        used = [location for location in self._results if location.file == like.file]
        end = max(
            location.end for location in context.allocated.survey.locations if location.file == like.file
        )
        unit = max(like.size, file.size) if file.is_memory else like.size
        unused = Location(like.file, align_up(end, unit), like.size)
        alike = [location for location in used if location.size == like.size and location != like]
        # Where a listing names its registers, one that it never names may be one that its CPU lacks.
        exists = context.target.named_around(unused) or not context.target.named_around(like)
        alike += [unused] if file.is_memory or (exists and unused.end <= file.limit * file.size) else []
        live = {
            cell for _, cell in (*context.obligations.at_entry[block], *context.obligations.passing(block))
        }
        alike.sort(
            key=lambda location: any(
                cell in live or cell + 1 in live for cell in context.allocated.cells.within(location)
            )
        )
        return (location for location in alike if not any(map(location.overlaps, busy)))

    def empty_slots(self, like: Location) -> list[Location]:
        """Those that the listing declares but never writes, with room for as much."""
        slots = self._context.snapshot.spill_slots or ()
        used = {
            location.start
            for location in self._context.allocated.survey.locations
            if location.file == like.file
        }
        return [
            slot
            for slot in slots
            if slot.file == like.file and slot.size >= like.size and slot.start not in used
        ]

    def writer_count(self, location: Location) -> int:
        return self._result_counts[location]

    def reader_count(self, instruction: Instruction, result: Operand | None) -> int | None:
        """None where that is not known."""
        found = self._range(instruction, result.location) if result and result.location else None
        return len(found.readers) if found else None

    def precolored(self, instruction: Instruction, index: int, is_result: bool = False) -> Location | None:
        return self._context.precolored(instruction, self._block_of[instruction.id], index, is_result)

    def familiarity(self, location: Location, near: Instruction) -> float:
        """From 0 to nearly 1: an allocator comes back to the same few registers. Slots are all alike."""
        if self._context.target.files[location.file].is_memory:
            return 0.02
        position = self._positions[near.id]
        code = self._code[max(0, position - _NEIGHBORHOOD) : position + _NEIGHBORHOOD]
        operands = (operand for instruction in code for operand in instruction.defs + instruction.uses)
        count = sum(bool(operand.location and operand.location.overlaps(location)) for operand in operands)
        return 0.1 * count / (count + 4)
