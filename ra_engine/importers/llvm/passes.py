"""A function's rounds as snapshots. An instruction keeps its id from listing to listing."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import structs

from ra_engine.importers.llvm import merges
from ra_engine.importers.llvm.backend.waiting_lanes import with_waiting_lanes
from ra_engine.importers.llvm.edges import edges_of, enter_landing_pads
from ra_engine.importers.llvm.forms import Forms
from ra_engine.importers.llvm.instructions import Instructions, as_listed
from ra_engine.importers.llvm.listing import ListedBlock, blocks_of, declarations, frame_objects
from ra_engine.importers.llvm.log import FAST_ALLOCATOR, REWRITER, SLOT_COLORING, Listing
from ra_engine.importers.llvm.numbering import Numbering
from ra_engine.importers.llvm.pairing.allocator import pair_with_reference
from ra_engine.importers.llvm.pairing.dead_lanes import DeadLanes, Needs, has_parts, narrowed
from ra_engine.importers.llvm.pairing.following import follow
from ra_engine.importers.llvm.pairing.leftovers import virtual_register_in
from ra_engine.importers.llvm.pairing.reserved import call_results, with_call_results
from ra_engine.importers.llvm.rounds import Round
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Instruction, Role
from ra_engine.ir.run import PassError, Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Location

_VIRTUAL_REGISTER = re.compile(r" %(?:\d|\w+:)")


class Passes:
    def __init__(self, forms: Forms, coalescing: list[Listing], numbering: Numbering) -> None:
        self._forms = forms
        self._coalescing = coalescing
        self._numbering = numbering

    def of_round(self, reference: Listing, round_: Round, suffix: str) -> Iterator[Snapshot]:
        models = self._read(reference)
        self._numbering.carry_on(models)
        name = f"before-{round_.allocator}{suffix}"
        code = {line.id: as_listed(line) for block in models for line in block.lines}
        self._forms.storage.moved_registers.update(_moved_registers(models))
        merged = merges.before_allocation(models, None if suffix else self._coalescers_listings)
        needs = self._dead_lanes.needs_in(models) if self._dead_lanes else {}
        results = call_results(code, self._forms.storage)
        blocks = self._blocks(with_call_results(narrowed(code, needs, is_reference=True), results))
        yield Snapshot(name, blocks, tables=_tables(merged), line=reference.first_line)
        if shortage := round_.shortage:
            # What follows is a dummy assignment, so the program is shown as the allocator found it.
            errors = (_out_of_registers(shortage, list(code.values())),)
            yield Snapshot(round_.allocator + suffix, blocks, name, errors=errors, line=reference.first_line)
            return
        builder, original = None, set(code)
        for listing in round_.results:
            listed = self._read(listing)
            self._require_same_layout(reference, models, listing, listed)
            if builder is None:
                renamed = not listing.follows(REWRITER, SLOT_COLORING, FAST_ALLOCATOR)
                origins = pair_with_reference(models, listed, renamed)
                self._numbering.fill(listed)
                builder, code = Instructions(self._forms, origins), {}
                groups = merges.after_splitting(listed, origins) if renamed else merged
            else:
                follow(self._numbering.last, listed)
                self._excuse_unlisted_pass(listed)
                self._numbering.fill(listed)
            code = builder.of_listing(listed, code)
            if listing.is_allocated and _VIRTUAL_REGISTER.search("\n".join(listing.lines)):
                code |= _with_virtual_leftovers(listed, code)
            groups = merges.still_present(groups, code)
            yield Snapshot(
                (round_.allocator if listing.before else listing.pass_name) + suffix,
                self._by_lanes(
                    self._blocks(with_call_results(narrowed(code, needs, is_reference=False), results)),
                    original,
                ),
                name,
                tables=_tables(groups),
                line=listing.first_line,
                spill_slots=self.spill_slots(listing),
            )

    def spill_slots(self, listing: Listing) -> tuple[Location, ...]:
        frame = {
            n: found for n, found in frame_objects(listing).items() if self._forms.is_slot(f"%stack.{n}")
        }
        sizes = {number: found.size for number, found in frame.items()}
        return self._forms.storage.slot_extents(
            sizes, [number for number in frame if frame[number].is_scalable]
        )

    def _require_same_layout(
        self, reference: Listing, models: list[ListedBlock], listing: Listing, blocks: list[ListedBlock]
    ) -> None:
        """The model has no place for the order of blocks, nor for what a symbol stands for."""
        wanted, given = ([block.name for block in side] for side in (models, blocks))
        if wanted != given and sorted(wanted) == sorted(given):
            raise Unsupported(
                "the blocks have changed places, so they fall through to others", listing.first_line
            )
        for changed in sorted(set(declarations(reference)).difference(declarations(listing))):
            name = changed.partition(":")[0]
            if not re.fullmatch(r"fi#\d+", name) or not self._forms.is_slot(f"%stack.{name[3:]}"):
                raise Unsupported(f"{name} is not what it was before allocation", listing.first_line)

    def _excuse_unlisted_pass(self, blocks: list[ListedBlock]) -> None:
        """Some targets add code between the allocator and the rewriter, which is no fault of either."""
        lines = [line for block in blocks for line in block.lines]
        added = next((line for line in lines if line.form.key and line.id < 0), None)
        pattern = self._forms.storage.conventions.unlisted_pass
        if added and any(re.fullmatch(pattern, line.form.opcode) for line in lines):
            raise Unsupported(f"a pass that is not listed has added this {added.form.opcode}", added.number)

    def _read(self, listing: Listing) -> list[ListedBlock]:
        blocks = blocks_of(listing, self._forms.known, self._forms.read)
        if not blocks or len({block.name for block in blocks}) < len(blocks):
            raise Unsupported("this listing has no blocks, or two of one name", listing.first_line)
        enter_landing_pads(blocks, self._forms.storage)
        return blocks

    @cached_property
    def _coalescers_listings(self) -> merges.Coalescing | None:
        """Nothing is assumed without them, so they need not be understood."""
        listings = self._coalescing
        try:
            return (self._read(listings[0]), self._read(listings[1])) if listings else None
        except Unsupported:
            return None

    @cached_property
    def _dead_lanes(self) -> DeadLanes | None:
        listings = self._coalescers_listings if self._forms.storage.conventions.tracks_lanes else None
        return DeadLanes(*listings) if listings and has_parts(listings[0]) else None

    def needs_in(self, reference: Listing, listing: Listing) -> dict[int, Needs]:
        """Of a listing between the coalescer and the first round's reference, by its lines' positions."""
        if not self._forms.storage.conventions.tracks_lanes or not self._coalescing:
            return {}
        self._read(reference)  # a value keeps the class that it is first seen with
        if self._dead_lanes is None or listing.first_line < self._coalescing[1].first_line:
            return {}
        blocks = self._read(listing)
        Numbering().fill(blocks)
        return self._dead_lanes.needs_in(blocks)

    def _by_lanes(self, blocks: tuple[Block, ...], original: set[int]) -> tuple[Block, ...]:
        storage = self._forms.storage
        files = storage.conventions.lane_files
        return with_waiting_lanes(blocks, original, storage.classes_in(files) | files) if files else blocks

    def _blocks(self, code: dict[int, Instruction]) -> tuple[Block, ...]:
        return tuple(
            Block(
                name,
                tuple([code[line.id] for line in block.lines]),
                edges_of(block, self._numbering.last),
                block.number,
            )
            for name, block in self._numbering.last.items()
        )


def _moved_registers(blocks: list[ListedBlock]) -> Iterator[Location]:
    for block in blocks:
        for line in block.lines:
            if line.form.role is not Role.OPERATION:
                yield from (
                    operand.location for operand in line.form.defs + line.form.uses if operand.location
                )


def _with_virtual_leftovers(
    blocks: list[ListedBlock], code: dict[int, Instruction]
) -> dict[int, Instruction]:
    lines = (line for block in blocks for line in block.lines)
    reasons = {line.id: virtual_register_in(line.form.operands or line.form.move_operands) for line in lines}
    return {number: structs.replace(code[number], unchecked=why) for number, why in reasons.items() if why}


def _out_of_registers(words: str, code: list[Instruction]) -> PassError:
    """LLVM does not say where. Any other value can be spilled, so it is where the operands need the most."""

    def demand(instruction: Instruction) -> tuple[bool, bool, int]:
        operands = instruction.defs + instruction.uses
        sizes = {
            operand.value or operand.location: operand.size for operand in operands if not operand.constant
        }
        is_named = "inline assembly" in words and instruction.opcode.startswith("INLINEASM")
        return any(operand.value for operand in operands), is_named, sum(sizes.values())

    error = PassError("out-of-registers", f"LLVM gave up: {words}.")
    site = max(code, key=demand, default=None)
    return structs.replace(error, instruction=site.id, line=site.line) if site else error


def _tables(merged: merges.Groups) -> Tables:
    return Tables(merged=merged, recovered=("merged",))
