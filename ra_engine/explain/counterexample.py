"""One wrong read, replayed on a path that shows it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import NamedTuple

from ra_engine.explain.records import Place
from ra_engine.explain.replay import Event, Replayer, Timeline, Write
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.target import Location
from ra_engine.validate.cells import FIRST_PLACE, MARK, PHYSICAL, is_virtual
from ra_engine.validate.failures import Site
from ra_engine.validate.flow import EdgeState
from ra_engine.validate.terms import GARBAGE, is_result
from ra_engine.validate.validator import Validation
from ra_engine.validate.wrong_reads import Refutation


class Definition(NamedTuple):
    instruction: Instruction
    operand: Operand
    site: Site


class ExplainContext:
    """What all counterexamples of one snapshot share."""

    def __init__(self, validation: Validation) -> None:
        self.snapshot, self.flow, self.obligations = (
            validation.snapshot,
            validation.flow,
            validation.obligations,
        )
        self.validation = validation
        self.allocated = allocated = validation.allocated
        self.reference, self.target = allocated.reference, allocated.reference.target
        self.is_memory = allocated.is_memory
        self.positions = allocated.survey.positions
        self.replayer = Replayer(allocated, in_reference=False)
        self.reference_replayer = Replayer(allocated.reference, in_reference=not allocated.is_own_reference)

    @cached_property
    def definitions(self) -> list[Definition]:
        """Of the checked snapshot, in listing order."""
        return [
            Definition(instruction, result, Site.of(instruction, block.name))
            for block in self.snapshot.blocks
            for instruction in block.instructions
            for result in instruction.defs
        ]

    @cached_property
    def definitions_by_name(self) -> dict[str, list[Definition]]:
        found = defaultdict(list)
        for definition in self.definitions:
            if definition.operand.value:
                found[definition.operand.value.name].append(definition)
        return found

    def writers_of(self, cell: int) -> list[Definition]:
        """Phis aside, which emit no code."""
        writers = (maker for maker in self.definitions if cell in self.allocated.cells_of(maker.operand))
        return [writer for writer in writers if writer.instruction.role is not Role.PHI]

    def definitions_of(self, operand: Operand | None) -> list[Definition]:
        """Those of an operand's value, if its name tells which data is meant."""
        value = operand.value if operand else None
        return [] if value is None or value.mutable else self.definitions_by_name[value.name]

    def added_move_to(self, use: Operand) -> Definition | None:
        """The move of the allocator's own that alone defines a use's value, where the use has it."""
        if len(makers := self.definitions_of(use)) != 1:
            return None
        if (maker := makers[0]).operand.location != use.location or not maker.instruction.is_move:
            return None
        is_constant = maker.instruction.role is Role.REMAT
        return (
            maker if is_constant or not self.allocated.partner(maker.instruction, maker.site.block) else None
        )

    def partner_operands(self, instruction: Instruction, block: str, is_result: bool) -> Sequence[Operand]:
        partner = self.allocated.partner(instruction, block)
        return () if partner is None else partner.instruction.defs if is_result else partner.instruction.uses

    def precolored(
        self, instruction: Instruction, block: str, index: int, is_result: bool
    ) -> Location | None:
        """The bare register that the reference itself has there, which was not the allocator's to choose."""
        for operand in self.partner_operands(instruction, block, is_result)[index:][:1]:
            if (
                operand.location
                and not operand.value
                and not self.target.files[operand.location.file].is_memory
            ):
                return operand.location
        return None

    def place(self, operand: Operand | None, cell: int) -> Place:
        """The operand's whole location if the cell is in it, else the cell's own."""
        location = self.allocated.cells.place(cell)
        if not is_virtual(location):
            whole = operand and operand.location
            return Place(whole if whole and whole.overlaps(location) else location)
        if operand and operand.value and self.is_memory(cell):
            return Place(Location(f"%{operand.value.name}", 0, 0), is_spill_id=True)
        return Place(Location(location.file, 0, 0))

    def timeline(self, events: list[Event], start: int, term: int) -> Timeline:
        if term >= 0 and not is_virtual(name := self.reference.cells.place(term)):
            term = self.allocated.cells.of_location(name)[0]  # a register starts in itself
        return Timeline(events, start, term, self.allocated.terms)

    def input_locations(self, original: Instruction, before: int | None) -> dict[int, Location] | None:
        """By use, the registers that hold what an operation of the reference reads, before an instruction."""
        block, found = self.reference.expectations[original.id].block, {}
        edges = self.flow.from_entry(block, physical=False)
        names, _ = self.reference_replayer.along(edges, block, original.id)
        events, _ = self.replayer.along(edges, block, None)
        events += self.replayer.until(block, before)
        for index, use in enumerate(original.uses):
            if use.value and not use.undefined:
                cell = self.reference.cells_of(use)[0]
                writes = self.reference_replayer.writes_behind(names, cell)
                holders = self.timeline(events, 0, writes[-1].term if writes else cell).holders(len(events))
                # A value that nothing defines is held by its name alone.
                located = (held for held in reversed(holders) if held >= FIRST_PLACE)
                places = (self.allocated.cells.place(held) for held in located if not self.is_memory(held))
                if (place := next(places, None)) is None or is_virtual(place):
                    return None
                found[index] = place.part(0, use.size)
        return found


class Reader(NamedTuple):
    """The failing read, or a move through which the wrong data came to it."""

    instruction: Instruction
    site: Site
    operand: Operand | None
    cell: int
    time: int


class Counterexample:
    def __init__(self, context: ExplainContext, refutation: Refutation) -> None:
        read, piece, self.pair = refutation
        self.context, self.read = context, read
        self.site = Site.of(read.instruction, read.block)
        self.operand = read.instruction.defs[0] if read.source else read.instruction.uses[read.use]
        cells = context.allocated.cells_of(self.operand)
        self.cell = cells[piece] + MARK * read.of_marks if piece < len(cells) else None
        edges = context.obligations.way_to(read.start, self.pair, bool((self.cell or 0) & PHYSICAL))
        if read.source:
            edges.append(
                next(edge for edge in context.flow.entering[read.block] if edge.source == read.source)
            )
        self._end = None if read.source else read.instruction.id
        self.path = (*(edge.source for edge in edges), read.block)
        self.events, self._starts = context.replayer.along(edges, read.block, self._end)
        self.chain = [] if self.cell is None else context.replayer.writes_behind(self.events, self.cell)
        self.origin: Write | None = None  # in the reference: what made the right value
        self.reference_chain: list[Write] = []  # and all that lies behind the read there
        self.expected = read.expected  # or, for a slot with no name, the value that the reference spilled
        self.right_term = read.names[piece]
        self._start = 0
        if not read.of_marks and read.expected.constant is None:
            self._find_origin(edges, piece)

    def _find_origin(self, edges: list[EdgeState], piece: int) -> None:
        reference, read = self.context.reference, self.read
        original = reference.expectations[read.instruction.id].instruction
        cells = reference.cells_of(original.defs[0] if read.source else read.expected)
        if piece >= len(cells):
            return
        events, starts = self.context.reference_replayer.along(edges, read.block, self._end)
        writes = self.context.reference_replayer.writes_behind(events, cells[piece])
        if read.expected.value is None and not read.source:
            moved = (write.source for write in writes if write.source and write.source.value)
            self.expected = next(moved, read.expected)
        self.reference_chain = writes
        self.right_term = writes[-1].term if writes else cells[piece]
        if self.right_term < 0:
            self.origin = writes[-1]
        if is_result(self.right_term):
            self._start = self._starts[sum(start <= writes[-1].time for start in starts) - 1]

    @cached_property
    def is_undefined_name(self) -> bool:
        """Whether the reference itself has nothing to read on this path."""
        return self.right_term >= 0 and is_virtual(self.context.reference.cells.place(self.right_term))

    @cached_property
    def timeline(self) -> Timeline:
        return self.context.timeline(self.events, self._start, self.right_term)

    @cached_property
    def spans(self) -> list[tuple[str, int, int]]:
        """The path's blocks, each with the times of its start and its end. A phi's block is not entered."""
        spans = list(zip(self.path, self._starts, [*self._starts[1:], len(self.events)], strict=True))
        return spans[:-1] if self.read.source else spans

    def next_instruction(self, block: str, time: int, end: int) -> Instruction | None:
        """Within a block that ends at that time, phis aside."""
        code = (self.events[later].instruction for later in range(time, end))
        is_last = (block, end) == (self.read.block, len(self.events)) and not self.read.source
        last = self.read.instruction if is_last else None
        return next((found for found in code if found and found.role is not Role.PHI), last)

    @cached_property
    def readers(self) -> list[Reader]:
        """Each reads what the same entry of `chain` wrote, if there is one."""
        if self.cell is None:
            return []
        moves = (write for write in self.chain if write.term >= 0)
        return [
            Reader(self.read.instruction, self.site, self.operand, self.cell, len(self.events)),
            *(Reader(move.instruction, move.site, move.source, move.term, move.time) for move in moves),
        ]

    @cached_property
    def argument(self) -> Place | None:
        """The register that the wrong data has been in since the entry, if the reference reads it there."""
        if len(self.readers) <= len(self.chain):
            return None
        last, context = self.readers[-1], self.context
        place = context.allocated.cells.place(last.cell)
        wanted = context.obligations.at_entry[context.flow.entry]
        is_read = any(name >= 0 and context.reference.cells.place(name) == place for name, _ in wanted)
        is_register = not is_virtual(place) and not context.is_memory(last.cell)
        return self.read_place(last) if is_read and is_register else None

    @cached_property
    def truncating_moves(self) -> list[Write]:
        """If the low bytes come right, but through moves that have no more: those, back from the read."""
        cells = self.context.allocated.cells_of(self.operand)
        last = self.chain[-1] if self.chain and self.cell in cells[1:] else None
        if not (last and last.term == GARBAGE and last.instruction.is_move and last.source):
            return []
        offset = cells.index(self.cell) * self.context.allocated.grain
        low = self.context.replayer.writes_behind(self.events, cells[0])
        behind = dropwhile(lambda write: write.time > last.time, low)
        moves = takewhile(
            lambda write: write.source and write.source.size <= offset and write.term >= 0, behind
        )
        return [move for move in moves if move.instruction.role is not Role.PHI]

    def is_shared_with_a_right_path(self, time: int) -> bool:
        """Whether a path that brings the right value has joined this one by that time."""
        block, pair, obligations = self.read.start, self.pair, self.context.obligations
        for start in reversed(self._starts[: -1 if self.read.source else None]):
            if pair is None or start <= time:
                break
            edge, pair = obligations.step_back(block, pair)
            block = edge.source if edge else block
        return pair is not None and obligations.holds_on_some_path(block, pair)

    def write_at(self, time: int, cell: int) -> Write:
        return self.context.replayer.write_at(self.events, time, cell)

    def read_place(self, reader: Reader) -> Place:
        return self.context.place(reader.operand, reader.cell)

    def written_place(self, write: Write) -> Place:
        return self.context.place(write.definition, write.cell)

    def holder_places(self, holders: dict[int, int]) -> tuple[Place, ...]:
        """Of cells that have held the right value, each since some time."""
        written = (
            (self.write_at(since, cell).definition if since >= 0 else None, cell)
            for cell, since in holders.items()
        )
        return tuple(dict.fromkeys(self.context.place(*holder) for holder in written))

    def written_name(self, write: Write) -> Operand | None:
        """The value that a write defines, by its own name or else the reference's."""
        definition = write.definition
        if definition and definition.value is None:
            partner = self.context.allocated.partner(write.instruction, write.site.block)
            pairs = zip(write.instruction.defs, partner.instruction.defs if partner else (), strict=False)
            definition = next((theirs for ours, theirs in pairs if ours is definition), None)
        return definition if definition and definition.value else None
