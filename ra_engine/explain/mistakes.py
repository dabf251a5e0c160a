"""The cause of a wrong read: a clobber, a read of the wrong place, or a store or operation that is missing.

The wrong data came to the read through a chain of moves. Follow it back as long as each move was
meant to bring the right value. The reader where that ends either reads a place that had the value and
lost it, or one that never had it. This is the suspect; a repair that works may overrule it (repairs.py).

The name beside a register counts for nothing here, as it counts for nothing in the verdict.
"""

from ra_engine.explain.counterexample import Counterexample, Definition, Reader
from ra_engine.explain.records import Fact, Mistake
from ra_engine.explain.replay import Write
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Operand, Role
from ra_engine.validate.cells import MARK
from ra_engine.validate.failures import Site
from ra_engine.validate.terms import is_constant, is_result


class Diagnosis:
    def __init__(self, example: Counterexample) -> None:
        self._example, self._context, self._chain = example, example.context, example.chain
        self._depth = 0
        while (
            not example.read.of_marks
            and self._depth + 1 < len(example.readers)
            and self._brings_it(self._depth)
        ):
            self._depth += 1

    @property
    def victim(self) -> Reader:
        return self._example.readers[self._depth]

    def mistake(self) -> Fact[Mistake]:
        example = self._example
        if example.is_undefined_name:
            return self._undefined_name()
        if not example.readers:
            return Fact(Mistake.CHANGED_OPERAND, example.site)
        if example.read.of_marks:
            return self._bad_store()
        if example.truncating_moves:
            return _truncation(example)
        if example.origin and is_result(example.right_term) and not example.timeline.gains:
            return self._never_computed(example.origin)
        if partial := _partial_result(example):
            return partial
        reader = self.victim
        loss = example.timeline.last_loss(reader.cell, reader.time)
        for write in self._chain[self._depth :][:1]:
            if write.time != loss and self._is_wrong_constant(write):
                return Fact(Mistake.WRONG_CONSTANT, write.site, name=write.source)
            if self._is_unknown_move(write):
                return Fact(Mistake.UNKNOWN_MOVE, write.site)
        if loss is not None:
            return clobber(example, reader, example.write_at(loss, reader.cell))
        return self._never_stored() if self._context.is_memory(reader.cell) else self._wrong_register()

    def _brings_it(self, depth: int) -> bool:
        """Whether the move behind a reader was meant to bring the right value."""
        example, is_memory, timeline = self._example, self._context.is_memory, self._example.timeline
        reader, move, source = example.readers[depth], self._chain[depth], example.readers[depth + 1]
        if move.instruction is reader.instruction:
            return True  # a phi's own copy
        if not timeline.gains or move.time <= timeline.gains[0][0]:
            return False
        if reader.operand and reader.operand.location is None and example.context.snapshot.joins is None:
            return True  # a value that is its own place gets nothing by accident
        if is_memory(source.cell) and depth + 1 == len(self._chain):
            return True  # a reload that nothing has stored for is never a bystander
        own_loss = timeline.last_loss(reader.cell, reader.time)
        source_loss = timeline.last_loss(source.cell, source.time)
        if own_loss == move.time and (source_loss is None or not is_memory(source.cell)):
            return False  # it is the move that overwrites the value
        if example.is_shared_with_a_right_path(move.time):
            return True
        if source_loss is not None:
            return own_loss is None or source_loss > own_loss or is_memory(source.cell)
        if is_memory(reader.cell):
            return own_loss is None and not self._survivors(reader, in_memory=True)
        if self._survivors(reader, in_memory=False):
            return False
        if move.instruction.role is Role.RELOAD:
            return own_loss is None or bool(self._survivors(source, in_memory=True))
        return own_loss is None

    def _is_wrong_constant(self, write: Write) -> bool:
        """A constant is wanted, and another one was made for this reader."""
        are_constants = is_constant(self._example.right_term) and is_constant(write.term)
        return bool(are_constants and write.source) and not self._survivors(self.victim, in_memory=False)

    def _is_unknown_move(self, write: Write) -> bool:
        """An unpaired operation reads the right value, and its result is taken for that."""
        maker, allocated = write.instruction, self._context.allocated
        if (
            maker.role is not Role.OPERATION
            or not write.definition
            or allocated.partner(maker, write.site.block)
        ):
            return False
        read = {cell for use in maker.uses for cell in allocated.cells_of(use)}
        return not read.isdisjoint(self._example.timeline.holders(write.time))

    def _survivors(self, reader: Reader, in_memory: bool) -> dict[int, int]:
        held = self._example.timeline.holders(reader.time)
        return {cell: since for cell, since in held.items() if self._context.is_memory(cell) == in_memory}

    def _undefined_name(self) -> Fact[Mistake]:
        reference = self._context.reference
        value = reference.cells.values[reference.cells.place(self._example.right_term).file[1:]]
        for known in reference.expectations.values():
            if any(result.value and result.value.name == value.name for result in known.instruction.defs):
                site = Site.of(known.instruction, known.block, not self._context.allocated.is_own_reference)
                if reader := self._hoisted_above(site):
                    return Fact(Mistake.ABOVE_DEFINITION, reader, name=Operand(value.size, value), other=site)
                return Fact(Mistake.DEFINITION_OFF_PATH, site, name=Operand(value.size, value))
        return Fact(Mistake.NO_DEFINITION, self._example.site, name=Operand(value.size, value))

    def _hoisted_above(self, definition: Site) -> Site | None:
        """The reader in the reference, if every path to the definition's block has passed it."""
        reference = self._context.reference
        known = reference.expectations[self._example.read.instruction.id]
        if known.instruction.role is not Role.OPERATION or known.block == definition.block:
            return None
        flow = ControlFlow(reference.snapshot.blocks)
        is_above = definition.block in flow.reachable and flow.dominates(known.block, definition.block)
        return Site.of(known.instruction, known.block, definition.in_reference) if is_above else None

    def _never_computed(self, origin: Write) -> Fact[Mistake]:
        number, context = origin.instruction.id, self._context
        if number not in context.positions:
            return Fact(Mistake.DELETED_DEFINITION, origin.site)
        now = context.allocated.survey.instructions[context.positions[number]]
        site = Site.of(now, origin.site.block)
        if not now.defs:
            return Fact(Mistake.NO_RESULT, site)
        has_run = any(event.instruction is now for event in self._example.events)
        return Fact(Mistake.RESULTS_COLLIDE if has_run else Mistake.LATE_DEFINITION, site)

    def _wrong_register(self) -> Fact[Mistake]:
        example, context, reader = self._example, self._context, self.victim
        place, makers = example.read_place(reader), context.definitions_of(reader.operand)
        unplaced = [maker for maker in makers if maker.operand.location is None]
        is_placed = bool(reader.operand and reader.operand.location)
        if is_placed and unplaced and context.snapshot.joins is None:
            return Fact(Mistake.UNPLACED_DEFINITION, unplaced[0].site, place)
        if not is_placed and makers and not unplaced:
            return Fact(Mistake.UNPLACED_USE, reader.site)
        if reader.instruction.role is Role.PHI and not context.snapshot.is_copy(reader.instruction):
            # It emits no code, so it is not to blame.
            for cell, since in list(self._survivors(reader, in_memory=False).items())[-1:]:
                if since >= 0:
                    write = example.write_at(since, cell)
                    there = (example.written_place(write),)
                    return Fact(Mistake.MISPLACED_PHI_SOURCE, write.site, place, other_places=there)
        if holders := self._survivors(reader, in_memory=False):
            what = (
                Mistake.MISSING_COPY
                if example.is_shared_with_a_right_path(reader.time)
                else Mistake.WRONG_REGISTER
            )
        else:
            holders = self._survivors(reader, in_memory=True)
            what = Mistake.MISSING_RELOAD if holders else Mistake.NEVER_PUT_THERE
        return Fact(what, reader.site, place, other_places=example.holder_places(holders))

    def _never_stored(self) -> Fact[Mistake]:
        example, reader = self._example, self.victim
        gains = [(time, cell) for time, cell in example.timeline.gains if 0 <= time < reader.time]
        stores = [(time, cell) for time, cell in gains if self._context.is_memory(cell)]
        if not stores:
            return self._missing_store(example.expected if example.expected.value else None)
        store = example.write_at(*stores[-1])
        place, stored = example.read_place(reader), (example.written_place(store),)
        if not self._is_the_store_astray():
            return Fact(
                Mistake.WRONG_SLOT_RELOADED, reader.site, place, other=store.site, other_places=stored
            )
        is_shared = example.is_shared_with_a_right_path(reader.time)
        what = Mistake.WRONG_SLOT_ON_THIS_PATH if is_shared else Mistake.WRONG_SLOT_STORED
        return Fact(what, store.site, place, other_places=stored)

    def _is_the_store_astray(self) -> bool:
        """A store and its reload disagree about the slot. A reference that has slots tells who strayed."""
        example, reader = self._example, self.victim
        theirs, ours = example.read.expected.location, reader.operand and reader.operand.location
        if self._depth == 0 and theirs and ours and theirs.file == ours.file:
            file = self._context.target.files[ours.file]
            moved = ours.start - theirs.start
            return (moved % (file.lanes * file.size) if file.holder else moved) == 0
        return example.is_shared_with_a_right_path(reader.time) or not self._stores()

    def _bad_store(self) -> Fact[Mistake]:
        if not self._chain or self._chain[-1].term >= 0:
            return self._missing_store(None)
        write, place = self._chain[-1], self._example.read_place(self.victim)
        if write.definition is None:
            return Fact(Mistake.DESTROYS_SLOT, write.site, place)
        return Fact(Mistake.TEARS_SLOT, write.site, place, other_places=(self._example.written_place(write),))

    def _stores(self) -> list[Definition]:
        """All that write the victim's slot."""
        return self._context.writers_of(self.victim.cell & ~MARK)

    def _missing_store(self, value: Operand | None) -> Fact[Mistake]:
        """Look ahead for a store that comes too late, and aside for one that this path does not pass."""
        example, reader, positions = self._example, self.victim, self._context.positions
        place, here = example.read_place(reader), positions[reader.instruction.id]
        passed = {event.instruction.id for event in example.events[: reader.time] if event.instruction}
        every_store = self._stores()
        stores = [store for store in every_store if store.instruction.id not in passed]
        earlier = [store for store in stores if positions[store.instruction.id] < here]
        late = next((store for store in stores if positions[store.instruction.id] > here), None)
        is_unwritten = example.read.of_marks or not self._chain[len(example.readers) - 1 :]
        if late and is_unwritten and (late.site.block == reader.site.block or not earlier):
            moved = (use for use in late.instruction.uses if use.value and not use.address)
            name = next(moved, None) if late.instruction.is_move else None
            distance = positions[late.instruction.id] - here
            return Fact(Mistake.LATE_STORE, late.site, place, name, other=reader.site, count=distance)
        if earlier and example.is_shared_with_a_right_path(reader.time):
            return Fact(Mistake.STORE_OFF_PATH, earlier[-1].site, place)
        if example.origin and len(stores) < len(every_store):
            return Fact(Mistake.STORE_BEFORE_DEFINITION, reader.site, place, value, other=example.origin.site)
        return Fact(Mistake.MISSING_STORE, reader.site, place, value)


def _truncation(example: Counterexample) -> Fact[Mistake]:
    """The last move whose result is that narrow. An earlier one may have served a narrower reader."""
    moves = example.truncating_moves
    kept = min(move.source.size for move in moves if move.source)
    narrow = [move for move in moves if move.definition and move.definition.size <= kept] or moves
    move, part = narrow[0], (0, kept)
    for earlier in narrow[1:2]:
        place = example.written_place(earlier)
        return Fact(Mistake.NARROW_SOURCE, move.site, place, other=earlier.site, part=part)
    return Fact(Mistake.TRUNCATES, move.site, example.written_place(move), part=part)


def _partial_result(example: Counterexample) -> Fact[Mistake] | None:
    """An operation on a sub-register got another virtual register, so it keeps that one's upper bytes."""
    context, cells = example.context, example.context.allocated.cells_of(example.operand)
    low = context.replayer.writes_behind(example.events, cells[0]) if example.cell in cells[1:] else []
    for write in low[-1:]:
        result, holders = write.definition, example.timeline.holders(write.time)
        is_virtual_part = result and result.value and not result.location and result.size < result.value.size
        if result and is_virtual_part and write.instruction.role is Role.OPERATION and holders:
            whole, others = example.written_place(write), example.holder_places(holders)
            if whole not in others and example.chain and example.chain[-1].time < write.time:
                part = result.offset, result.offset + result.size
                return Fact(Mistake.PARTIAL_RESULT, write.site, whole, other_places=others, part=part)
    return None


def is_unavoidable(example: Counterexample, write: Write) -> bool:
    """A call clobbers what it must, and an argument goes where the reference has it."""
    if write.definition is None:
        return write.instruction.effect
    index = next(index for index, result in enumerate(write.instruction.defs) if result is write.definition)
    demanded = example.context.precolored(write.instruction, write.site.block, index, is_result=True)
    return demanded is not None and demanded == write.definition.location


def clobber(example: Counterexample, reader: Reader, write: Write) -> Fact[Mistake]:
    place, written, name = (
        example.read_place(reader),
        example.written_place(write),
        example.written_name(write),
    )
    if is_unavoidable(example, write):
        since = example.timeline.holders(write.time).get(write.cell, -1)
        placed = example.write_at(since, write.cell) if since >= 0 else None
        if placed and not (write.definition and is_unavoidable(example, placed)):
            return Fact(Mistake.LIVE_ACROSS_CALL, placed.site, place, other=write.site)
    if write.definition is None:
        return Fact(Mistake.CLOBBERS, write.site, place)
    if write.definition.location and written != place:
        return Fact(Mistake.OVERLAPS, write.site, place, name, other_places=(written,))
    return Fact(Mistake.OVERWRITES, write.site, place, name)
