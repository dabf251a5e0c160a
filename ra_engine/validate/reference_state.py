"""The reference, run on names: what each instruction must read, and what it defines."""

from collections.abc import Sequence

from msgspec import Struct

from ra_engine.ir.code import OPERATION, PHI, Edge, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target
from ra_engine.validate.cells import PHYSICAL, Cells, Survey
from ra_engine.validate.machine import Machine, PhiCopy, State
from ra_engine.validate.terms import UNDEFINED, Terms

_NOWHERE = Operand(1, undefined=True)


class Expectation(Struct, gc=False):
    instruction: Instruction
    block: str
    reads: list[list[int]]  # for each use
    results: list[tuple[int, ...]]  # for each definition of an operation


class ReferenceState(Machine):
    lost = UNDEFINED

    def __init__(self, reference: Snapshot, survey: Survey, target: Target, grain: int) -> None:
        super().__init__(reference, survey, Cells(target, grain, 0, {}), Terms(grain))
        self.target = target
        self.expectations: dict[int, Expectation] = {}
        self._lost_to: dict[int, State] = {}
        nameless = {operand.location for operand in survey.operands if operand.value is None}
        for location in sorted(location for location in nameless if location):
            self.cells.of_location(location)
        self.bare_registers = sorted(at for at in nameless if at and not target.files[at.file].is_memory)
        self.has_nameless_slots = any(target.files[at.file].is_memory for at in nameless if at)
        self.exits = {block.name: self.run(block) for block in reference.blocks}
        for repeat in [repeat for repeat in survey.instructions if repeat.origin is not None]:
            self._note_repeat(repeat)

    def _note_repeat(self, repeat: Instruction) -> None:
        """An operation that computes what its origin does may be rematerialized in that one's name."""
        origin = None if repeat.origin is None else self.expectations.get(repeat.origin)
        own = self.expectations[repeat.id]
        if origin is None or repeat.role is not OPERATION or repeat.effect:
            return
        is_alike = repeat.signature == origin.instruction.signature != ()
        if is_alike and list(map(len, own.reads)) == list(map(len, origin.reads)):
            for ours, theirs in zip(own.results, origin.results, strict=False):
                self.terms.alike |= {
                    one: (other, repeat.id) for one, other in zip(ours, theirs, strict=False)
                }

    def cells_of(self, operand: Operand) -> Sequence[int]:
        if (value := operand.value) is not None:
            if operand.size != value.size:
                return self.cells.of_part(operand, value)
            return self.cells.by_value.get(value.name) or self.cells.of_value(value)
        if operand.location is None or operand.constant is not None:
            return ()
        return self.cells.of_location(operand.location)

    def moved(self, source: Operand, state: State) -> list[int]:
        count = source.size // self.grain
        return [UNDEFINED] * count if source.undefined else self.read(source, count, state)

    def write(self, definition: Operand, terms: Sequence[int | None], state: State) -> None:
        cells = self.cells_of(definition)
        if len(cells) == len(terms) == 1 and not definition.undefined:
            state[cells[0]] = terms[0]  # type: ignore[assignment]  # `moved` gives no None here
            return
        if definition.undefined and definition.value:
            state.update(dict.fromkeys(self.cells.of_value(definition.value), UNDEFINED))
        elif len(terms) < len(cells):
            state.update(dict.fromkeys(cells, UNDEFINED))
        state.update(zip(cells, terms, strict=False))  # type: ignore[arg-type]

    def step(self, instruction: Instruction, block: str, state: State) -> None:
        if instruction.role is PHI:
            self.expectations[instruction.id] = Expectation(instruction, block, [], [])
            return
        is_move = instruction.role is not OPERATION and instruction.origin is None
        known = self.expectations.get(instruction.id)
        if known is None:  # a replay, for an explanation, must give the same results as the first run
            known = self.expectations[instruction.id] = Expectation(
                instruction, block, self._reads(instruction.uses, state), []
            )
            for result in () if is_move else instruction.defs:
                known.results.append(self.terms.results(result.size))
        if instruction.clobbers:
            state.update(self._lost(instruction))
        if is_move:
            self.move(instruction, state)
        else:
            for index, definition in enumerate(instruction.defs):
                self.write(definition, known.results[index], state)

    def _reads(self, uses: Sequence[Operand], state: State) -> list[list[int]]:
        """What `moved` gives for each. Most are whole values, which take no call here."""
        reads, by_value = [], self.cells.by_value
        for use in uses:
            value = use.value
            cells = value is not None and use.size == value.size and by_value.get(value.name)
            if not cells or use.undefined or len(cells) * self.grain != use.size:
                reads.append(self.moved(use, state))
            elif len(cells) == 1:
                reads.append([state.get(cells[0], cells[0])])
            else:
                reads.append(list(map(state.get, cells, cells)))
        return reads

    def _lost(self, instruction: Instruction) -> State:
        """Registers that are their own names become undefined when they are clobbered."""
        key = id(instruction.clobbers)
        if key not in self._lost_to:
            self._lost_to[key] = {
                cell + self.target.files[location.file].physical: UNDEFINED
                for location in instruction.clobbers
                for cell in self.cells.within(location)
            }
        return self._lost_to[key]

    def edge_copies(self, block: str, edge: Edge) -> list[PhiCopy]:
        copies = self.phi_sources.get((block, edge.target), [])
        if edge.logical:
            return copies
        # A wave's phi may list logical predecessors only. No lane needs its value on the other edges.
        unlisted = [
            (phi, _NOWHERE)
            for phi in self.survey.phis[edge.target]
            if block not in phi.sources and self.cells_of(phi.defs[0])[0] & PHYSICAL
        ]
        return copies + unlisted
