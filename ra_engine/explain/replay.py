"""One path through a snapshot as a list of writes, and what became of a cell or a value on it."""

from collections.abc import Sequence
from typing import NamedTuple

from ra_engine.ir.code import Edge, Instruction, Operand, Role, transfers
from ra_engine.ir.copies import walk_back
from ra_engine.validate.cells import MARK
from ra_engine.validate.failures import Site
from ra_engine.validate.flow import EdgeState
from ra_engine.validate.machine import Machine, PhiCopy, State
from ra_engine.validate.reference_state import ReferenceState
from ra_engine.validate.terms import Terms


class Event(NamedTuple):
    """One instruction, or the phis of one edge. `writes` maps a cell to the term or the cell that it gets."""

    block: str
    writes: State
    instruction: Instruction | None = None
    phis: Sequence[PhiCopy] = ()


class Write(NamedTuple):
    """An event's write of one cell."""

    time: int  # the event's index on the path
    cell: int
    term: int
    instruction: Instruction
    site: Site
    definition: Operand | None  # None for a clobber
    source: Operand | None  # of a move


class Replayer:
    def __init__(self, machine: Machine, in_reference: bool) -> None:
        self.machine = machine
        self._in_reference = in_reference  # as its sites say, unless the snapshot is its own reference
        self._is_reference = isinstance(machine, ReferenceState)
        self._blocks: dict[str, list[Event]] = {}
        self._phi_blocks = {
            phi.id: block for (_, block), copies in machine.phi_sources.items() for phi, _ in copies
        }

    def along(
        self, edges: Sequence[EdgeState], block: str, last: int | None
    ) -> tuple[list[Event], list[int]]:
        """A path's events up to an instruction, or to its last block's entry, and when each block starts."""
        events: list[Event] = []
        starts = []
        for state in edges:
            starts.append(len(events))
            if edge := state.reference_edge if self._is_reference else state.edge:
                events += self.through(state.source, edge)
        return events + ([] if last is None else self.until(block, last)), [*starts, len(events)]

    def until(self, block: str, instruction: int | None, inclusive: bool = False) -> list[Event]:
        events = self._events(block)
        ids = [event.instruction and event.instruction.id for event in events]
        return events if instruction is None else events[: ids.index(instruction) + inclusive]

    def through(self, block: str, edge: Edge) -> list[Event]:
        events = self._events(block) if edge.after is None else self.until(block, edge.after, inclusive=True)
        copies = [] if self.machine.is_inline(edge) else self.machine.edge_copies(block, edge)
        return [*events, self._phi_event(block, copies)] if copies else events

    def _events(self, block: str) -> list[Event]:
        if block not in self._blocks:
            events = self._blocks[block] = []
            inline = self.machine.inline_copies(self.machine.blocks[block])
            for instruction in self.machine.blocks[block].instructions:
                if inline.get(instruction.id):
                    events.append(self._phi_event(block, inline[instruction.id]))
                events.append(Event(block, {}, instruction))
                self.machine.step(instruction, block, events[-1].writes)
        return self._blocks[block]

    def _phi_event(self, block: str, copies: list[PhiCopy]) -> Event:
        event = Event(block, {}, None, copies)
        self.machine.copy_phis(copies, event.writes)
        return event

    def write_at(self, events: list[Event], time: int, cell: int) -> Write:
        event = events[time]
        if event.instruction:
            instruction = event.instruction
            definition = next(
                (result for result in reversed(instruction.defs) if self._covers(result, cell)), None
            )
            source = self._source(instruction, definition, event.writes[cell])
        else:
            covering = (copy for copy in event.phis if self._covers(copy[0].defs[0], cell))
            instruction, source = next(covering, event.phis[0])
            definition = instruction.defs[0]
        block = self._phi_blocks.get(instruction.id, event.block)
        site = Site.of(instruction, block, self._in_reference)
        return Write(time, cell, event.writes[cell], instruction, site, definition, source)

    def _covers(self, operand: Operand, cell: int) -> bool:
        return any(own >> 2 == cell >> 2 for own in self.machine.cells_of(operand))

    def _source(self, move: Instruction, definition: Operand | None, term: int) -> Operand | None:
        moved = transfers(move) if move.is_move else ()
        sources = [transfer.source for transfer in moved if transfer.definition is definition]
        return next(
            (source for source in sources if self._covers(source, term)), sources[0] if sources else None
        )

    def writes_behind(self, events: list[Event], cell: int) -> list[Write]:
        """The last write of a cell, then that of the cell which it was moved from, and so on."""

        def last_write(cell: int, before: int) -> Write | None:
            times = (time for time in reversed(range(before)) if cell in events[time].writes)
            return next((self.write_at(events, time, cell) for time in times), None) if cell >= 0 else None

        writes = walk_back(last_write(cell, len(events)), lambda write: last_write(write.term, write.time))
        return [write for write in writes if not _leaves_alone(write)]


def _leaves_alone(write: Write) -> bool:
    """As a move does with the bytes for which its source is undefined."""
    is_unmoved = write.term == write.cell and write.instruction.role is not Role.PHI
    return is_unmoved and not (write.source and not write.source.undefined)


class Timeline:
    """Which cells held one term, from some point of a path on."""

    def __init__(self, events: list[Event], start: int, term: int, terms: Terms) -> None:
        self.gains: list[tuple[int, int]] = []  # times and cells
        self.puts: list[tuple[int, int]] = []  # the gains, and the writes of it to a cell that had it
        self.losses: list[tuple[int, int]] = []
        holders: set[int] = {term, *(other for other, remat in terms.remats.items() if remat[1] == term)}
        if term >= 0:
            self.gains.append((-1, term))
            self.puts.append((-1, term))
        for time in range(start, len(events)):
            writes = events[time].writes
            if holders.isdisjoint(writes) and holders.isdisjoint(writes.values()):
                continue
            gained = [cell for cell, source in writes.items() if source in holders and not cell & MARK]
            lost = sorted(holders.intersection(writes).difference(gained))
            self.gains += [(time, cell) for cell in gained if cell not in holders]
            self.puts += [(time, cell) for cell in gained]
            self.losses += [(time, cell) for cell in lost]
            holders.difference_update(lost)
            holders.update(gained)

    def holders(self, time: int) -> dict[int, int]:
        """The cells that hold it just before an event, each with the time since when."""
        held = {cell: since for since, cell in self.gains if since < time}
        for when, cell in self.losses:
            if held.get(cell, when) < when < time:
                del held[cell]
        return held

    def last_loss(self, cell: int, before: int) -> int | None:
        return max((time for time, lost in self.losses if lost == cell and time < before), default=None)
