"""Symbolic execution of one block, as far as it is the same for names and for places.

A state maps each cell that the block has written to a term. A cell that it lacks is unchanged.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ra_engine.ir.code import COLLECT, SPLIT, Block, Edge, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.validate.cells import PHYSICAL, Cells, Survey
from ra_engine.validate.terms import Terms

State = dict[int, int]
PhiCopy = tuple[Instruction, Operand]  # a phi, and its source on one edge


class Machine(ABC):
    lost: int  # the term for bytes that a write gives nothing
    copies_plainly = True  # a move changes nothing but its destination

    def __init__(self, snapshot: Snapshot, survey: Survey, cells: Cells, terms: Terms) -> None:
        self.snapshot = snapshot
        self.survey = survey
        self.cells = cells
        self.terms = terms
        self.grain = terms.grain
        self.blocks = {block.name: block for block in snapshot.blocks}
        self.phi_sources: dict[tuple[str, str], list[PhiCopy]] = defaultdict(list)
        for name, phis in survey.phis.items():
            for phi in phis:
                for source, use in dict(zip(phi.sources, phi.uses, strict=True)).items():
                    self.phi_sources[source, name].append((phi, use))

    @abstractmethod
    def cells_of(self, operand: Operand) -> Sequence[int]:
        """No cells for a constant, or an undefined operand that is nowhere."""

    @abstractmethod
    def step(self, instruction: Instruction, block: str, state: State) -> None: ...

    @abstractmethod
    def edge_copies(self, block: str, edge: Edge) -> list[PhiCopy]: ...

    @abstractmethod
    def moved(self, source: Operand, state: State) -> Sequence[int | None]:
        """The terms that a move takes from a source. None leaves the destination as it is."""

    @abstractmethod
    def write(self, definition: Operand, terms: Sequence[int | None], state: State) -> None: ...

    def read(self, operand: Operand, count: int, state: State) -> list[int]:
        cells = self.cells_of(operand)
        if len(cells) == count:
            if count == 1:
                return [state.get(cells[0], cells[0])]
            return list(map(state.get, cells, cells))
        if not cells and operand.constant is not None:
            return self.terms.constant(operand.constant, count)
        return [*map(state.get, cells[:count], cells), *[self.lost] * (count - len(cells))]

    def move(self, move: Instruction, state: State) -> None:
        if len(move.uses) == len(move.defs) == 1 and (self.copies_plainly or move.defs[0].location is None):
            self.write(move.defs[0], self.moved(move.uses[0], state), state)
            return
        sources = [use for use in move.uses if not use.address]
        if move.role is SPLIT:
            whole = self.moved(sources[0], state)
            for part in move.defs:
                self.write(part, whole[: part.size // self.grain], state)
                whole = whole[part.size // self.grain :]
        elif move.role is COLLECT:
            self.write(move.defs[0], [term for part in sources for term in self.moved(part, state)], state)
        else:
            self.copy(zip(move.defs, sources, strict=True), state)

    def copy(self, pairs: Iterable[tuple[Operand, Operand]], state: State) -> None:
        for definition, terms in [(definition, self.moved(source, state)) for definition, source in pairs]:
            self.write(definition, terms, state)

    def copy_phis(self, copies: Iterable[PhiCopy], state: State) -> None:
        self.copy([(phi.defs[0], source) for phi, source in copies], state)

    def is_inline(self, edge: Edge) -> bool:
        """Whether an edge's phi copies are made within the block, where they act on all its edges."""
        return False

    def inline_copies(self, block: Block) -> dict[int, list[PhiCopy]]:
        """Phi copies that are made within a block, by the instruction that they precede."""
        copies: dict[int, list[PhiCopy]] = {}
        for edge in block.successors if self.phi_sources else ():
            if edge.copies_before is not None and self.is_inline(edge):
                last = block.instructions[-1]
                for copy in self.edge_copies(block.name, edge):
                    waits = last.branch and self.cells_of(copy[0].defs[0])[0] & PHYSICAL
                    copies.setdefault(last.id if waits else edge.copies_before, []).append(copy)
        return copies

    def run(self, block: Block) -> list[State]:
        """The state on arrival at each successor, its phis included."""
        state: State = {}
        early_exits: dict[int | None, State] = {edge.after: state for edge in block.successors}
        inline = self.inline_copies(block)
        step, name = self.step, block.name
        for instruction in block.instructions:
            if inline and instruction.id in inline:
                self.copy_phis(inline[instruction.id], state)
            step(instruction, name, state)
            if instruction.id in early_exits:
                early_exits[instruction.id] = dict(state)
        exits = []
        for edge in block.successors:
            arrival = early_exits[edge.after]
            if (
                self.survey.phis[edge.target]
                and not self.is_inline(edge)
                and (copies := self.edge_copies(name, edge))
            ):
                arrival = dict(arrival)
                self.copy_phis(copies, arrival)
            exits.append(arrival)
        return exits
