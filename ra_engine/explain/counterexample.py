"""One wrong read, replayed on a path that shows it."""

from functools import cached_property
from typing import NamedTuple

from ra_engine.explain.replay import Event, Replayer, Timeline, Write
from ra_engine.explain.wording import operand_name, place_name
from ra_engine.ir.code import Instruction, Operand
from ra_engine.ir.target import Location
from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.cells import MARK, PHYSICAL, is_virtual
from ra_engine.validate.flow import EdgeState, Flow
from ra_engine.validate.obligations import Obligations, Pair
from ra_engine.validate.terms import is_result
from ra_engine.validate.verdict import Site


class Definition(NamedTuple):
    instruction: Instruction
    operand: Operand
    site: Site


class Stage:
    """What all scenes of one snapshot share."""

    def __init__(self, places: AllocatedState, flow: Flow, obligations: Obligations) -> None:
        self.places = places
        self.flow = flow
        self.obligations = obligations
        self.target = places.reference.target
        self.is_memory = places.is_memory
        self.positions = places.survey.positions
        self.checked = Replayer(places, False)
        self.reference = Replayer(places.reference, not places.is_own_reference)

    @cached_property
    def definitions(self) -> list[Definition]:
        """Of the checked snapshot, in listing order."""
        return [
            Definition(instruction, definition, Site.of(instruction, block.name))
            for block in self.places.snapshot.blocks
            for instruction in block.instructions
            for definition in instruction.defs
        ]

    @cached_property
    def definitions_by_name(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for each in self.definitions:
            if each.operand.value:
                found.setdefault(each.operand.value.name, []).append(each)
        return found

    def definitions_of(self, operand: Operand | None) -> list[Definition]:
        """Those of an operand's value, if its name tells which data is meant."""
        value = operand.value if operand else None
        return [] if value is None or value.mutable else self.definitions_by_name.get(value.name, [])

    def where(self, operand: Operand | None, cell: int) -> str:
        """The operand's whole location if the cell is in it, else the cell's own."""
        place: Location = self.places.cells.place(cell)
        if operand and operand.location and operand.location.overlaps(place):
            return self.target.describe(operand.location)
        if operand and operand.value and is_virtual(place) and self.is_memory(cell):
            return f"the slot of {operand_name(operand, self.target)}"
        return place_name(place, self.target)


class Reader(NamedTuple):
    """The failing read, or a move through which the wrong data came to it."""

    instruction: Instruction
    site: Site
    operand: Operand | None
    cell: int
    time: int


class Scene:
    def __init__(self, stage: Stage, read: Read, index: int, pair: Pair | None) -> None:
        self.stage = stage
        self.read = read
        self.index = index
        self.pair = pair
        instruction, places = read.instruction, stage.places
        cells = places.cells_of(instruction.defs[0] if read.source else instruction.uses[read.use])
        self.cell = cells[index] + MARK * read.of_marks if index < len(cells) else None
        way = stage.obligations.way_to(read.start, pair, bool((self.cell or 0) & PHYSICAL))
        if read.source:
            way.append(next(each for each in stage.flow.entering[read.block] if each.source == read.source))
        self.path = (*(edge_state.source for edge_state in way), read.block)
        self.events, self._starts = self._replay(way, False)
        self.chain = [] if self.cell is None else list(stage.checked.writes_behind(self.events, self.cell))
        self.origin: Write | None = None  # in the reference: what made the right value
        self.spilled: Operand | None = None  # in the reference: the last name that it went by before a move
        self.right_term = read.names[index]
        self._start = 0
        if not read.of_marks and read.expected.constant is None:
            self._find_origin(way, index)

    def _replay(self, way: list[EdgeState], in_reference: bool) -> tuple[list[Event], list[int]]:
        """The events, and the time at which each block of the path starts."""
        replayer = self.stage.reference if in_reference else self.stage.checked
        events: list[Event] = []
        starts = []
        for edge_state in way:
            starts.append(len(events))
            if edge := edge_state.reference_edge if in_reference else edge_state.edge:
                events += replayer.through(edge_state.source, edge)
        starts.append(len(events))
        if not self.read.source:
            last = self.read.instruction
            if in_reference:
                last = self.stage.places.reference.expectations[last.id].instruction
            events += replayer.until(self.read.block, last)
        return events, starts

    def _find_origin(self, way: list[EdgeState], index: int) -> None:
        names, read = self.stage.places.reference, self.read
        original = names.expectations[read.instruction.id].instruction
        cells = names.cells_of(original.defs[0] if read.source else read.expected)
        if index >= len(cells):
            return
        events, starts = self._replay(way, True)
        writes = list(self.stage.reference.writes_behind(events, cells[index]))
        self.spilled = next((each.source for each in writes if each.source and each.source.value), None)
        self.right_term = writes[-1].term if writes else cells[index]
        if self.right_term < 0:
            self.origin = writes[-1]
        if is_result(self.right_term):
            self._start = self._starts[sum(start <= writes[-1].time for start in starts) - 1]

    @cached_property
    def is_undefined_name(self) -> bool:
        """Whether the reference itself has nothing to read on this path."""
        return self.right_term >= 0 and is_virtual(self.stage.places.reference.cells.place(self.right_term))

    @cached_property
    def timeline(self) -> Timeline:
        term, places = self.right_term, self.stage.places
        if term >= 0 and not self.is_undefined_name:
            term = places.cells.of_location(places.reference.cells.place(term))[
                0
            ]  # a register starts in itself
        return Timeline(self.events, self._start, term, places.terms)

    @cached_property
    def readers(self) -> list[Reader]:
        """Each reads what the same entry of `chain` wrote, if there is one."""
        read, found = self.read, []
        if self.cell is not None:
            site = Site.of(read.instruction, read.block)
            operand = read.instruction.defs[0] if read.source else read.instruction.uses[read.use]
            found.append(Reader(read.instruction, site, operand, self.cell, len(self.events)))
        moves = (write for write in self.chain if write.term >= 0)
        return found + [
            Reader(each.instruction, each.site, each.source, each.term, each.time) for each in moves
        ]

    @cached_property
    def argument(self) -> str | None:
        """The register that the wrong data has been in since the entry, if the reference reads it there."""
        if len(self.readers) <= len(self.chain):
            return None
        last, places = self.readers[-1], self.stage.places
        place = places.cells.place(last.cell)
        wanted = self.stage.obligations.at_entry[self.stage.flow.entry]
        is_read = any(name >= 0 and places.reference.cells.place(name) == place for name, _ in wanted)
        is_register = not is_virtual(place) and not self.stage.is_memory(last.cell)
        return self.stage.where(last.operand, last.cell) if is_read and is_register else None

    def is_shared_with_a_right_path(self, time: int) -> bool:
        """Whether a path that brings the right value has joined this one by that time."""
        block, pair = self.read.start, self.pair
        for start in reversed(self._starts[: -1 if self.read.source else None]):
            if pair is None or start <= time:
                break
            edge_state, pair = self.stage.obligations.refuted[block][pair]
            block = edge_state.source if edge_state else block
        return pair is not None and self.stage.obligations.holds_on_some_path(block, pair)

    def write_at(self, time: int, cell: int) -> Write:
        return self.stage.checked.write_at(self.events, time, cell)

    def holder_name(self, cell: int, since: int) -> str:
        return self.stage.where(self.write_at(since, cell).definition if since >= 0 else None, cell)

    def written_name(self, write: Write) -> str | None:
        """The value that a write defines, by its own name or else the reference's."""
        definition = write.definition
        if definition and definition.value is None:
            partner = self.stage.places.partner(write.instruction, write.site.block)
            pairs = zip(write.instruction.defs, partner.instruction.defs if partner else (), strict=False)
            definition = next((theirs for ours, theirs in pairs if ours is definition), None)
        return operand_name(definition, self.stage.target) if definition and definition.value else None
