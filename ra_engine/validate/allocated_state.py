"""The checked snapshot, run on locations: what each paired instruction really reads."""

from collections.abc import Iterable, Sequence
from itertools import permutations

from msgspec import Struct

from ra_engine.ir.code import OPERATION, PHI, UNPROVEN, Edge, Instruction, Operand, Role
from ra_engine.ir.run import Snapshot
from ra_engine.validate.cells import FIRST_PLACE, MARK, PHYSICAL, Cells, Survey, is_virtual
from ra_engine.validate.failures import Site
from ra_engine.validate.machine import Machine, PhiCopy, State
from ra_engine.validate.reference_state import Expectation, ReferenceState
from ra_engine.validate.side_effects import SideEffects
from ra_engine.validate.terms import GARBAGE, UNDEFINED


class Read(Struct, gc=False):
    """A use that its own block does not show to be right."""

    block: str
    instruction: Instruction
    use: int
    expected: Operand  # the reference's
    names: Sequence[int]
    places: Sequence[int]
    of_marks: bool = False  # it asks only that a store of the same extent came first
    source: str | None = None  # a phi's predecessor; the terms are then relative to that block

    @property
    def start(self) -> str:
        """The block at whose entry its obligations begin."""
        return self.source or self.block


class AllocatedState(Machine):
    lost = GARBAGE

    def __init__(self, snapshot: Snapshot, survey: Survey, reference: ReferenceState) -> None:
        target = reference.target
        cells = Cells(target, reference.grain, FIRST_PLACE, snapshot.joins or {})
        super().__init__(snapshot, survey, cells, reference.terms)
        self.reference = reference
        self.is_own_reference = snapshot is reference.snapshot
        self.is_chained = snapshot.chained
        self.side_effects = SideEffects(survey, target, cells, self.terms, reference.has_nameless_slots)
        for register in reference.bare_registers:  # a call destroys an argument even if nothing names it here
            cells.of_location(register)
        self.copies_plainly = not self.side_effects.possible
        self.reads: list[Read] = []
        self.alternatives: list[list[list[Read]]] = []  # for each instruction that commutes, each order
        self.renamed: list[Read] = []  # uses whose value has another name than in the reference
        self.checked = self.written_only = 0
        self.unchecked: list[Site] = []  # one for each use
        self.checking = True

    def cells_of(self, operand: Operand) -> Sequence[int]:
        location, value = operand.location, operand.value
        if location is None:
            if value is None:
                return ()
            if operand.size != value.size:
                return self.cells.of_part(operand, value)
            return self.cells.by_value.get(value.name) or self.cells.of_value(value)
        cells = self.cells.by_location[location]
        if value is None:
            return cells if operand.constant is None or operand.address else ()
        if self.cells.linear_classes.get(value.cls) == location.file:
            return [cell ^ PHYSICAL for cell in cells]
        return cells

    def is_memory(self, cell: int) -> bool:
        place, target = self.cells.place(cell), self.reference.target
        if not is_virtual(place):
            return target.files[place.file].is_memory
        value = self.cells.values.get(place.file[1:])
        return value is not None and target.files[target.classes[value.cls].file].is_memory

    def moved(self, source: Operand, state: State) -> Sequence[int | None]:
        count = source.size // self.grain
        if source.undefined:
            return [GARBAGE if self.is_chained else None] * count
        return self.read(source, count, state)

    def write(self, definition: Operand, terms: Sequence[int | None], state: State) -> None:
        cells = self.cells_of(definition)
        location = definition.location
        if definition.undefined and self.is_chained and definition.value and location is None:
            state.update(dict.fromkeys(self.cells.of_value(definition.value), GARBAGE))
        if self.side_effects.possible and location and (effects := self.side_effects[location]):
            kept = {cell: state.get(cell, cell) for cell in cells}
            state.update(effects)
            state.update(kept)
        if len(cells) == len(terms) == 1:
            if terms[0] is not None:
                state[cells[0]] = terms[0]
            return
        if None in terms:
            terms = [
                state.get(cell, cell) if term is None else term
                for cell, term in zip(cells, terms, strict=False)
            ]
        if len(terms) < len(cells):
            state.update(dict.fromkeys(cells, GARBAGE))
        state.update(zip(cells, terms, strict=False))  # type: ignore[arg-type]  # None was replaced above

    def copy(self, pairs: Iterable[tuple[Operand, Operand]], state: State) -> None:
        if self.copies_plainly:
            super().copy(pairs, state)
            return
        pairs = list(pairs)
        lanes: State = {}
        for definition, source in pairs:
            if definition.location and source.location and self.cells_of(definition)[0] & PHYSICAL:
                before, after = map(self.side_effects.lanes_in, (source.location, definition.location))
                lanes.update(zip(after, map(state.get, before, before), strict=False))
        super().copy(pairs, state)
        state.update(lanes)

    def lane_cells_lost_to(self, definition: Operand) -> list[int]:
        """Of a write by the whole wave: what it destroys in lanes' own registers."""
        effects = self.side_effects[definition.location] if definition.location else {}
        if not effects or not self.cells_of(definition)[0] & PHYSICAL:
            return []
        return [cell for cell in effects if not cell & PHYSICAL]

    def is_inline(self, edge: Edge) -> bool:
        return edge.copies_before is not None

    def edge_copies(self, block: str, edge: Edge) -> list[PhiCopy]:
        sources = self.phi_sources.get((block, edge.target), ())
        return [(phi, source) for phi, source in sources if self.snapshot.is_copy(phi)]

    def partner(self, instruction: Instruction, block: str) -> Expectation | None:
        """The reference's instruction that this one must act like."""
        known = self.reference.expectations.get(instruction.id)
        if known is None or known.block != block or known.instruction.role is not instruction.role:
            return None
        if instruction.role is OPERATION:
            return known
        is_reshaped = len(instruction.uses) != len(known.instruction.uses) and instruction.is_move
        return None if is_reshaped else known

    def step(self, instruction: Instruction, block: str, state: State) -> None:
        role = instruction.role
        if role is PHI:
            return
        partner, uses = self.partner(instruction, block), instruction.uses
        if uses and self.checking:
            if partner and (role is OPERATION or not self.is_chained):
                self._check(instruction, partner, state)
            if uses[-1].unchecked and uses[-1] == UNPROVEN:
                is_added = partner is None or len(uses) > len(partner.reads)
                self.unchecked += [Site.of(instruction, block)] * is_added
        if role is not OPERATION and instruction.origin is None:
            if self.checking and len(uses) > len(instruction.defs):
                self._check_known_addresses(instruction, block, state)
            if instruction.clobbers:
                self._move_and_clobber(instruction, state)
            else:
                self.move(instruction, state)
            return
        results = partner.results if partner else self._rematerialized(instruction, block, state)
        if instruction.clobbers:
            state.update(self.side_effects.lost_to(instruction.clobbers))
        for index, definition in enumerate(instruction.defs):
            self.write(definition, results[index] if index < len(results) else (), state)

    def _check_known_addresses(self, move: Instruction, block: str, state: State) -> None:
        for index, use in enumerate(move.uses):
            if use.address and use.location and use.constant is not None:
                wanted = self.terms.constant(use.constant, use.size // self.grain)
                expected = Operand(use.size, constant=use.constant)
                found = self.read(use, len(wanted), state)
                self.reads.append(Read(block, move, index, expected, wanted, found))
                self.checked += 1

    def _move_and_clobber(self, move: Instruction, state: State) -> None:
        self.move(move, state)
        written = {cell: state.get(cell, cell) for result in move.defs for cell in self.cells_of(result)}
        state.update(self.side_effects.lost_to(move.clobbers))
        state.update(written)

    def _rematerialized(self, instruction: Instruction, block: str, state: State) -> Sequence[Sequence[int]]:
        """The results of an unpaired operation: garbage, unless it rematerializes one of the reference."""
        origin = None if instruction.origin is None else self.reference.expectations.get(instruction.origin)
        if origin is None or origin.instruction.effect or len(instruction.uses) < len(origin.reads):
            if self.checking:
                self.unchecked += [
                    Site.of(instruction, block) for use in instruction.uses if self.cells_of(use)
                ]
            return ()
        inputs = tuple(
            term
            for use, expected in zip(instruction.uses, origin.reads, strict=False)
            for term in self.read(use, len(expected), state)
        )
        if self.checking:
            self.checked += sum(bool(self.cells_of(use)) for use in instruction.uses[: len(origin.reads)])
        number = origin.instruction.id
        return [[self.terms.remat(number, term, inputs) for term in result] for result in origin.results]

    def _check(self, instruction: Instruction, partner: Expectation, state: State) -> None:
        uses, wanted = instruction.uses, partner.instruction.uses
        order = instruction.commutes
        if order and max(order) >= len(wanted):
            order = ()
        for index, use in enumerate(uses[: len(wanted)]):
            expected = wanted[index]
            if expected.undefined:
                continue
            if use.unchecked or expected.unchecked:
                self.unchecked.append(Site.of(instruction, partner.block))
                continue
            if expected.value is not None:
                self.checked += 1
                if use.value and use.value.name != expected.value.name and index not in order:
                    self.renamed.append(Read(partner.block, instruction, index, expected, (), ()))
            elif expected.location is None and use == expected:
                continue  # the same constant
            elif not self._check_nameless(instruction, index, partner, state):
                continue
            if index in order:
                continue
            names = partner.reads[index]
            is_void = use.undefined and self.is_chained
            places = [GARBAGE] * len(names) if is_void else self.read(use, len(names), state)
            if places != names:
                self.reads.append(Read(partner.block, instruction, index, expected, names, places))
        if len(uses) > len(wanted):
            self._check_known_addresses(instruction, partner.block, state)
            added = [u for u in uses[len(wanted) :] if not (u.undefined or u.address) and self.cells_of(u)]
            self.unchecked += [Site.of(instruction, partner.block)] * len(added)
        if order and not any(uses[index].unchecked for index in order):
            self._check_in_any_order(instruction, partner, state)

    def _check_in_any_order(self, instruction: Instruction, partner: Expectation, state: State) -> None:
        orders = []
        for order in permutations(instruction.commutes):
            orders.append(self._reads_in_order(instruction, partner, order, state))
            if not orders[-1]:
                return  # its own block shows this order to be right
        self.alternatives.append(orders)

    def _check_nameless(
        self, instruction: Instruction, index: int, partner: Expectation, state: State
    ) -> bool:
        """Count a use of a constant or a bare location, and tell whether there is a name to compare."""
        use, expected = instruction.uses[index], partner.instruction.uses[index]
        if expected.location is None or expected.constant is not None:
            self.checked += bool(self.cells_of(use))
            return True
        file = self.reference.target.files[expected.location.file]
        if file.is_memory and instruction.role is Role.RELOAD and use.location:
            marked = [cell + MARK for cell in self.cells_of(use)]
            marks, found = self.terms.store_marks(len(marked)), list(map(state.get, marked, marked))
            if found != marks:
                self.reads.append(Read(partner.block, instruction, index, expected, marks, found, True))
            self.checked += expected.followed
            self.written_only += not expected.followed
        elif not self.is_own_reference:
            self.checked += 1
        elif file.is_memory or expected.location.start < file.limit * file.size:
            # A listing of bare registers says nothing about itself.
            self.unchecked.append(Site.of(instruction, partner.block))
        return not self.is_own_reference

    def _reads_in_order(
        self, instruction: Instruction, partner: Expectation, order: tuple[int, ...], state: State
    ) -> list[Read]:
        reads = []
        for index, wanted in zip(instruction.commutes, order, strict=True):
            names, expected = partner.reads[wanted], partner.instruction.uses[wanted]
            places = self.read(instruction.uses[index], len(names), state)
            if places != names and set(names) != {UNDEFINED}:
                reads.append(Read(partner.block, instruction, index, expected, names, places))
        return reads
