"""Single changes that would bring the right value to a wrong read, at least on its counterexample's path.

Each reader of the wrong data, the failing use or a move on the way to it, could have been right:

    @r1 = load          ... had this written r2                RESULT
    @r2 = add           ... or this another register           REASSIGN, or come after the reader: REORDER
                        ... or a copy stood here               INSERT
    use @r2             ... or this read r1                    USE

Only locations are looked at, never the names that a listing gives its operands. A proposal's cost says how
unlikely it is to be what the allocator meant, where several cure the same failures.
"""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from ra_engine.explain.counterexample import Counterexample, ExplainContext, Reader
from ra_engine.explain.editing import Editor, Point, relocated
from ra_engine.explain.mistakes import Diagnosis, clobber, is_unavoidable
from ra_engine.explain.records import Change, Edit, Fact, Mistake, Place
from ra_engine.explain.replay import Write
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.target import Location
from ra_engine.validate.cells import MARK, is_virtual
from ra_engine.validate.failures import (
    Site,
)
from ra_engine.validate.terms import is_constant, is_result

_READERS_TRIED = 6
_HOLDERS_TRIED = 6
_BLOCKS_TRIED = 6
_GAINS_SEARCHED = 64
_MISSING = {
    Role.SPILL: (Change.STORE, Mistake.NOT_STORED),
    Role.RELOAD: (Change.RELOAD, Mistake.NOT_RELOADED),
    Role.COPY: (Change.COPY, Mistake.NOT_COPIED),
}


class Proposal(NamedTuple):
    change: Fact[Change]
    edits: tuple[Edit, ...]
    mistake: Fact[Mistake]  # if this is the repair
    cost: float
    group: Hashable = None  # of those that differ only in position or in a free register, one is offered


class Proposer:
    def __init__(self, example: Counterexample, editor: Editor) -> None:
        self._example, self._editor, self._context = example, editor, example.context

    def proposals(self) -> Iterator[Proposal]:
        example = self._example
        if example.is_undefined_name:
            return
        for depth, reader in enumerate(example.readers[:_READERS_TRIED]):
            if reader.operand is None or (reader.operand.constant is not None and not reader.operand.address):
                continue
            yield from self._late_writers(reader)
            if example.read.of_marks:
                return  # any store at all would satisfy it, so a slot that it accepts proves nothing
            bypasses = list(self._missing_moves(reader, reader.operand))
            if location := reader.operand.location:
                bypasses += [
                    *self._other_sources(reader, location),
                    *self._other_destinations(reader, location),
                ]
                bypasses += [*self._made_again(reader, location), *self._out_of_the_way(reader)]
            # An allocator writes nothing in vain, so a change that leaves a write unread is unlikely.
            is_sole_reader = any(
                self._editor.reader_count(write.instruction, write.definition) == 1
                for write in example.chain[depth:][:1]
            )
            yield from (bypass._replace(cost=bypass.cost + is_sole_reader) for bypass in bypasses)
            if location:
                yield from self._wider_moves(reader, location)
        yield from self._other_constant()
        yield from self._whole_moves()
        yield from self._own_slot()
        yield from self._register_for_constant()

    def _whole_moves(self) -> Iterator[Proposal]:
        """Their locations have room for all that is read."""
        size, edits = self._example.operand.size, []
        for move in (moves := self._example.truncating_moves):
            result, source = (operand and operand.location for operand in (move.definition, move.source))
            if not (result and source) or min(result.size, source.size) < size:
                return
            defs, uses = (Operand(size, location=result),), (Operand(size, location=source),)
            edits.append(
                self._editor.replacing(structs.replace(move.instruction, defs=defs, uses=uses, text=None))
            )
        for first in moves[-1:]:
            assert first.source and first.source.location
            whole, kept = first.source.location, first.source.size
            yield Proposal(
                Fact(
                    Change.WIDEN,
                    first.site,
                    Place(whole.part(0, kept)),
                    other_places=(Place(whole),),
                    count=len(edits) - 1,
                ),
                tuple(edits),
                Fact(Mistake.TRUNCATES, first.site, self._example.written_place(first), part=(0, kept)),
                cost=0.89,
                group=(Change.WIDEN, first.site),
            )

    def _own_slot(self) -> Iterator[Proposal]:
        """The slot is too small, so the value gets another beside it."""
        example, editor, size = self._example, self._editor, self._example.operand.size
        if [move.instruction.role for move in example.truncating_moves] != [Role.RELOAD, Role.SPILL]:
            return
        reload, store = example.truncating_moves
        target, narrow, source = (
            at and at.location for at in (reload.definition, reload.source, store.source)
        )
        if not (target and narrow and source) or narrow.size >= size:
            return
        for slot in editor.empty_slots(narrow.part(0, size))[:1]:
            kept = Operand(size, location=slot)
            whole = structs.replace(
                reload.instruction, defs=(Operand(size, location=target),), uses=(kept,), text=None
            )
            if again := editor.new_move(Role.SPILL, kept, Operand(size, location=source)):
                yield Proposal(
                    Fact(
                        Change.OWN_SLOT,
                        reload.site,
                        Place(narrow),
                        other=store.site,
                        other_places=(Place(slot),),
                    ),
                    (
                        editor.inserting(again, Point(store.site.block, store.instruction.id)),
                        editor.replacing(whole),
                    ),
                    Diagnosis(example).mistake(),
                    cost=1,
                )

    def _register_for_constant(self) -> Iterator[Proposal]:
        """The use has become a constant, as it does in a register that always holds zero."""
        example = self._example
        use, instruction = example.operand, example.read.instruction
        if example.cell is not None or use.constant is None or example.read.source:
            return
        for cell in list(reversed(example.timeline.holders(len(example.events))))[:_HOLDERS_TRIED]:
            if not is_virtual(place := self._cell_location(cell)) and not self._context.is_memory(cell):
                right = Operand(use.size, location=place.part(0, use.size))
                uses = tuple(right if other is use else other for other in instruction.uses)
                yield Proposal(
                    Fact(Change.USE, example.site, name=use, other_places=(Place(place.part(0, use.size)),)),
                    (self._editor.replacing(structs.replace(instruction, uses=uses, text=None)),),
                    Fact(Mistake.CHANGED_OPERAND, example.site),
                    cost=1,
                )

    def _other_constant(self) -> Iterator[Proposal]:
        example = self._example
        wanted = example.origin.source if example.origin else example.read.expected
        for write in example.chain[-1:] if wanted and wanted.constant is not None else ():
            assert wanted
            made, maker = write.source, write.instruction
            if made and made.constant is not None and made.size == wanted.size and maker.role is not Role.PHI:
                uses = tuple(wanted if use is made else use for use in maker.uses)
                yield Proposal(
                    Fact(Change.CONSTANT, write.site, name=made, value=wanted),
                    (self._editor.replacing(structs.replace(maker, uses=uses, text=None)),),
                    Fact(Mistake.WRONG_CONSTANT, write.site, name=made),
                    cost=1.1,
                )

    def _cell_location(self, cell: int) -> Location:
        return self._context.allocated.cells.place(cell)

    def _shifted(self, location: Location, cell: int, to: int) -> Location | None:
        """Where an operand must lie for one of its cells to be another."""
        ours, theirs = self._cell_location(cell), self._cell_location(to)
        if is_virtual(theirs) or not location.overlaps(ours):
            return None
        return Location(theirs.file, theirs.start - (ours.start - location.start), location.size)

    def _gains(self, reader: Reader) -> list[tuple[int, int]]:
        """When and where the right value was put before a reader: first, lately, or in vain."""
        puts = self._example.timeline.puts
        gains = [
            (time, cell) for time, cell in puts if time < reader.time and self._could_serve(cell, reader)
        ]
        latest = gains[::-1][:_GAINS_SEARCHED]
        unread = islice(filter(self._is_unread, latest[_HOLDERS_TRIED - 1 :]), _HOLDERS_TRIED)
        return list(dict.fromkeys([*latest[: _HOLDERS_TRIED - 1], *unread, *gains[:1]]))

    def _is_unread(self, gain: tuple[int, int]) -> bool:
        write = self._example.write_at(*gain) if gain[0] >= 0 else None
        return bool(write and self._editor.reader_count(write.instruction, write.definition) == 0)

    def _could_serve(self, cell: int, reader: Reader) -> bool:
        """A constant's bytes are alike in many places, so they must at least line up."""
        ours, theirs = self._cell_location(reader.cell), self._cell_location(cell)
        if not is_constant(self._example.right_term) or is_virtual(theirs) or reader.operand is None:
            return cell != reader.cell
        unit = min(reader.operand.size, self._context.target.files[theirs.file].size)
        return cell != reader.cell and (theirs.start - ours.start) % unit == 0

    def _other_sources(self, reader: Reader, location: Location) -> Iterator[Proposal]:
        example, is_memory = self._example, self._context.is_memory
        holders = example.timeline.holders(reader.time)
        is_in_place_phi = reader is example.readers[0] and example.read.source
        for cell in islice(
            (cell for cell in reversed(holders) if self._could_serve(cell, reader)), _HOLDERS_TRIED
        ):
            since = holders[cell]
            right = self._shifted(location, reader.cell, cell)
            crosses = is_memory(cell) != is_memory(reader.cell)
            if (
                right is None
                or is_in_place_phi
                or (crosses and not self._fills_a_register(reader.instruction))
            ):
                continue
            index = next(index for index, use in enumerate(reader.instruction.uses) if use is reader.operand)
            if self._editor.precolored(reader.instruction, index) not in (None, right):
                continue
            changed = relocated(reader.instruction, uses={index: right})
            if crosses:  # a copy in a reload's place, or the reverse
                role, source = (
                    Role.RELOAD if is_memory(cell) else Role.COPY,
                    Operand(right.size, location=right),
                )
                changed = Instruction(
                    changed.id, role, role.value, changed.defs, (source,), line=changed.line
                )
            # A reload is seldom there for nothing, but a copy may have taken the place of one.
            detour = crosses * (0.25 if is_memory(cell) else 1.5)
            edit = self._editor.replacing(changed)
            store = example.write_at(since, cell).site if is_memory(cell) and since >= 0 else None
            what = Mistake.WRONG_SLOT_RELOADED if store else Mistake.WRONG_REGISTER
            proposal = Proposal(
                Fact(Change.USE, reader.site, Place(location), other_places=(Place(right),)),
                (edit,),
                Fact(what, reader.site, Place(location), other=store, other_places=(Place(right),)),
                cost=1 - self._editor.familiarity(right, reader.instruction) + detour,
            )
            yield proposal
            yield from self._exchanges(proposal, reader.instruction, index, right, is_result=False)

    def _fills_a_register(self, move: Instruction) -> bool:
        """And does nothing else. Only the allocator's own moves may change their kind."""
        is_inserted = move.id not in self._context.reference.expectations
        return is_inserted and move.role in (Role.COPY, Role.RELOAD) and len(move.defs) == 1

    def _exchanges(
        self, proposal: Proposal, instruction: Instruction, index: int, right: Location, is_result: bool
    ) -> Iterator[Proposal]:
        """Another operand of the same instruction lies where this one should: the two may be mixed up."""
        operands = instruction.defs if is_result else instruction.uses
        for other, operand in enumerate(operands):
            if operand.location == right and (location := operands[index].location):
                places = {index: right, other: location}
                changed = relocated(instruction, places) if is_result else relocated(instruction, uses=places)
                what = Change.EXCHANGE_RESULTS if is_result else Change.EXCHANGE_USES
                yield Proposal(
                    structs.replace(proposal.change, what=what),
                    (self._editor.replacing(changed),),
                    proposal.mistake,
                    proposal.cost + 0.2,
                    group=(instruction.id, frozenset(places)),
                )
                return

    def _other_destinations(self, reader: Reader, read: Location) -> Iterator[Proposal]:
        example, context = self._example, self._context
        for time, cell in self._gains(reader):
            write = example.write_at(time, cell) if time >= 0 else None
            if write and write.definition and (location := write.definition.location):
                right = self._shifted(location, cell, reader.cell)
                yield from self._redirected(write.instruction, _index(write), right, read)
        # A result that another one of its instruction or block overwrites is in no place at all.
        for write in example.reference_chain[:_READERS_TRIED]:
            if write.definition and write.instruction.id in context.positions:
                instruction = self._editor.instruction(write.instruction.id)
                yield from self._redirected(instruction, _index(write), self._result_at(write, reader), read)

    def _redirected(
        self, instruction: Instruction, index: int, right: Location | None, read: Location
    ) -> Iterator[Proposal]:
        editor, files = self._editor, self._context.target.files
        location = instruction.defs[index].location if index < len(instruction.defs) else None
        if location is None or right is None or location == right or location.size != right.size:
            return
        is_slot = files[location.file].is_memory
        if is_slot == files[right.file].is_memory and editor.precolored(
            instruction, index, is_result=True
        ) in (None, right):
            site, what = (
                editor.site(instruction),
                Mistake.WRONG_SLOT_STORED if is_slot else Mistake.WRONG_DESTINATION,
            )
            is_read = bool(editor.reader_count(instruction, instruction.defs[index]))  # and then in vain
            # A slot that gets nothing at all has lost its store; one that is in use is more likely misread.
            is_taken = is_slot and any(write.definition for write in self._example.chain[-1:])
            # Slots are handed out from the lowest, so a store is seldom alone below the slot that was meant.
            leaves_hole = is_slot and right.start > location.start and editor.writer_count(location) == 1
            proposal = Proposal(
                Fact(Change.RESULT, site, Place(location), other_places=(Place(right),)),
                (editor.replacing(relocated(instruction, defs={index: right})),),
                Fact(what, site, Place(read), other_places=(Place(location),)),
                cost=0.99
                - editor.familiarity(right, instruction)
                + 0.1 * (is_taken or leaves_hole)
                + 0.5 * is_read,
            )
            yield proposal
            yield from self._exchanges(proposal, instruction, index, right, is_result=True)

    def _missing_moves(self, reader: Reader, operand: Operand) -> Iterator[Proposal]:
        example, editor, is_memory = self._example, self._editor, self._context.is_memory
        other_legs = self._storing_legs(reader)  # whose stores a new one must not make pointless
        # A register is often given up and reloaded, but a slot is not filled twice with one value.
        loss = example.timeline.last_loss(reader.cell, reader.time) if is_memory(reader.cell) else None
        overwrite = None if loss is None else clobber(example, reader, example.write_at(loss, reader.cell))
        for time, cell in self._gains(reader):
            if is_memory(cell) and is_memory(reader.cell):
                continue
            role = Role.SPILL if is_memory(reader.cell) else Role.RELOAD if is_memory(cell) else Role.COPY
            gain = example.write_at(time, cell) if time >= 0 else None
            losses = (when for when, lost in example.timeline.losses if lost == cell and when > time)
            until = min(next(losses, reader.time), reader.time)
            points = self._points(max(time + 1, self._last_overwrite(reader) + 1), until)
            is_orphan = self._is_unread((time, cell))
            for result, source in self._move_operands(reader, operand, cell, gain):
                move = editor.new_move(role, result, source)
                if move is None:
                    continue
                place, others = example.read_place(reader), (self._context.place(source, cell),)
                place = Place(result.location) if result.location else place
                # A store belongs right after the definition, and any other move right before its reader.
                for rank, point in enumerate(points if role is Role.SPILL else points[::-1]):
                    change, mistake = _MISSING[role]
                    site = editor.site_near(point)
                    yield Proposal(
                        Fact(change, site, place, other_places=others, is_after=editor.is_after(point)),
                        (editor.inserting(move, point),),
                        overwrite or Fact(mistake, site, place, other=reader.site, other_places=others),
                        cost=(2.0 if role is Role.COPY else 1.8)
                        - 0.5 * is_orphan
                        + rank / 1000
                        + 0.01 * editor.loop_depth(point)
                        + 0.1 * any(editor.dominates(point, leg) for leg in other_legs),
                        group=(role, reader.cell),
                    )

    def _storing_legs(self, reader: Reader) -> set[str]:
        context, example = self._context, self._example
        if not (context.is_memory(reader.cell) and example.is_shared_with_a_right_path(reader.time)):
            return set()
        return {store.site.block for store in context.writers_of(reader.cell)}.difference(example.path)

    def _last_overwrite(self, reader: Reader) -> int:
        events = self._example.events
        return next((time for time in reversed(range(reader.time)) if reader.cell in events[time].writes), -1)

    def _move_operands(
        self, reader: Reader, operand: Operand, cell: int, gain: Write | None
    ) -> Iterator[tuple[Operand, Operand]]:
        """Of the size that is read, and of the size that was written."""
        result = Operand(operand.size, operand.value, operand.location, operand.offset)
        written = gain.definition if gain else None
        if written and written.location is None:
            if written.size == operand.size:
                yield result, Operand(written.size, written.value, offset=written.offset)
        elif operand.location and (source := self._shifted(operand.location, reader.cell, cell)):
            whole = written.location if written else None
            if whole and whole.size > source.size and (wider := self._shifted(whole, cell, reader.cell)):
                yield Operand(whole.size, location=wider), Operand(whole.size, location=whole)
            yield result, Operand(source.size, location=source)
            if (
                whole and whole.size < source.size and whole.start == source.start
            ):  # a scalar in a vector register
                yield result, Operand(whole.size, location=whole)

    def _points(self, first: int, last: int) -> list[Point]:
        """From before one event of the path to before another: both ends, and the ends of blocks."""
        example, points = self._example, []
        for block, start, end in example.spans:
            if start <= last and first <= end and first <= last:
                times = max(first, start), min(last, end)
                points += [
                    self._editor.point(block, example.next_instruction(block, time, end)) for time in times
                ]
        points = list(dict.fromkeys(points))
        return (
            points if len(points) <= 2 * _BLOCKS_TRIED else points[:_BLOCKS_TRIED] + points[-_BLOCKS_TRIED:]
        )

    def _out_of_the_way(self, reader: Reader) -> Iterator[Proposal]:
        """The location had the right value, and lost it."""
        example, editor = self._example, self._editor
        loss = example.timeline.last_loss(reader.cell, reader.time)
        if loss is None:
            return
        write = example.write_at(loss, reader.cell)
        mistake = clobber(example, reader, write)
        if write.site.block == reader.site.block:
            is_late = reader.instruction.role is Role.SPILL and is_unavoidable(example, write)
            late = self._too_late(reader.instruction, write.instruction) if is_late else None
            yield from self._reordered(write.instruction, reader.instruction, late or mistake, not late)
        wronged = {(other.instruction.id, id(other.operand)) for other in example.readers}
        beyond = None
        if write.definition is None or is_unavoidable(
            example, write
        ):  # so the value must move, with its uses
            beyond, since = write.instruction.id, example.timeline.holders(loss)[reader.cell]
            write, wronged = example.write_at(since, reader.cell) if since >= 0 else write, set()
        if write.definition:
            yield from reassignments(editor, write.instruction, _index(write), mistake, wronged, beyond)

    def _late_writers(self, reader: Reader) -> Iterator[Proposal]:
        """What is read is written only later in the block."""
        context, cell = self._context, reader.cell & ~MARK
        for later in self._editor.following(reader.instruction):
            if any(cell in context.allocated.cells_of(result) for result in later.defs):
                moved = (use for use in later.uses if use.value and not use.address and later.is_move)
                mistake = Fact(
                    Mistake.LATE_STORE if context.is_memory(cell) else Mistake.LATE_DEFINITION,
                    self._editor.site(later),
                    self._example.read_place(reader),
                    next(moved, None),
                    other=reader.site,
                    count=context.positions[later.id] - context.positions[reader.instruction.id],
                )
                yield from self._reordered(reader.instruction, later, mistake, blames_first=False)
                return

    def _too_late(self, store: Instruction, clobbering: Instruction) -> Fact[Mistake]:
        slot, positions = store.defs[0], self._context.positions
        return Fact(
            Mistake.LATE_STORE,
            self._editor.site(store),
            self._context.place(slot, self._context.allocated.cells_of(slot)[0]),
            other=self._editor.site(clobbering),
            count=positions[store.id] - positions[clobbering.id],
        )

    def _reordered(
        self, first: Instruction, second: Instruction, mistake: Fact[Mistake], blames_first: bool
    ) -> Iterator[Proposal]:
        editor, positions = self._editor, self._context.positions
        if positions[first.id] < positions[second.id]:
            for moved, anchor in ((first, second), (second, first))[:: 1 if blames_first else -1]:
                if edits := editor.moving(moved, anchor, is_after=moved is first):
                    blamed = first if blames_first else second
                    change = Fact(
                        Change.MOVE, editor.site(moved), other=editor.site(anchor), is_after=moved is first
                    )
                    cost = 1.4 if moved is blamed else 1.41
                    yield Proposal(change, edits, mistake, cost, group=(first.id, second.id))

    def _wider_moves(self, reader: Reader, location: Location) -> Iterator[Proposal]:
        """Other bytes of the operand, or of this register of it, came through moves that are too narrow."""
        assert reader.operand
        own, missed = self._context.allocated.cells_of(reader.operand), self._cell_location(reader.cell)
        unit = self._context.target.files[location.file].size
        register = Location(location.file, missed.start - missed.start % unit, unit)
        for wanted in dict.fromkeys((location, register if location.contains(register) else location)):
            cells = [cell for cell in own if wanted.contains(self._cell_location(cell))]
            for cell in sorted({*cells[:1], *cells[-1:]} - {reader.cell}):
                yield from self._widened(reader, wanted, cell, missed.start - wanted.start)

    def _widened(self, reader: Reader, location: Location, cell: int, missed: int) -> Iterator[Proposal]:
        """The moves behind one cell. `missed` is the offset of a byte that they leave out."""
        edits, first = [], None
        events = self._example.events[: reader.time]
        for write in self._context.replayer.writes_behind(events, cell)[:_READERS_TRIED]:
            move, result, source = write.instruction, write.definition, write.source
            wide = self._shifted(location, cell, write.cell)
            if not (wide and result and result.location and source and source.location) or len(move.defs) > 1:
                break
            narrow = result.location.part(0, min(result.location.size, result.size, source.size))
            if not wide.contains(narrow) or narrow.overlaps(wide.part(missed, 1)):
                break
            whole = self._with_room(source.location.part(wide.start - narrow.start, wide.size))
            read = Operand(wide.size, location=whole)
            uses = tuple(read if use is source else use for use in move.uses)
            defs = (Operand(wide.size, location=self._with_room(wide)),)
            edits.append(self._editor.replacing(structs.replace(move, defs=defs, uses=uses, text=None)))
            first = write.site, narrow, wide
        if first:
            site, narrow, wide = first
            start, end = (narrow.end, wide.end) if narrow.start == wide.start else (wide.start, narrow.start)
            assert reader.operand and reader.operand.location
            shift = location.start - reader.operand.location.start - wide.start
            yield Proposal(
                Fact(
                    Change.WIDEN,
                    site,
                    Place(narrow),
                    other_places=(Place(self._with_room(wide)),),
                    count=len(edits) - 1,
                ),
                tuple(edits),
                Fact(Mistake.TOO_NARROW, site, Place(narrow), part=(start + shift, end + shift)),
                cost=0.9,
                group=(Change.WIDEN, site),
            )

    def _with_room(self, widened: Location) -> Location:
        """A slot that cannot grow upwards may grow downwards, to its new alignment."""
        is_memory = self._context.target.files[widened.file].is_memory
        if is_memory and not self._context.snapshot.has_slot_for(widened):
            return widened.part(-(widened.start % widened.size), widened.size)
        return widened

    def _made_again(self, reader: Reader, location: Location) -> Iterator[Proposal]:
        """The reference tells how the value is made."""
        example, editor, origin = self._example, self._editor, self._example.origin
        constant = origin.source if origin else example.read.expected
        made = None
        # The last move of the reference may have built the operand from its parts.
        collects = [write for write in example.reference_chain if write.instruction.role is Role.COLLECT]
        for write in filter(None, (*collects[:1], origin)):
            if write.definition and write.site.in_reference and editor.is_deleted(write.instruction):
                whole = self._result_at(write, reader)
                yield from restorations(write.site, {_index(write): whole}, editor, self._context)
        if constant and constant.constant is not None:
            source = Operand(location.size, constant=constant.constant)
            made = editor.new_move(Role.REMAT, Operand(location.size, location=location), source)
        elif origin and origin.definition and is_result(example.right_term):
            made = editor.rematerialized(
                relocated(origin.instruction, {_index(origin): self._result_at(origin, reader)})
            )
        if made and not self._context.is_memory(reader.cell):
            for rank, point in enumerate(self._points(self._last_overwrite(reader) + 1, reader.time)[::-1]):
                site, is_after = editor.site_near(point), editor.is_after(point)
                yield Proposal(
                    Fact(Change.REMATERIALIZE, site, Place(location), is_after=is_after),
                    (editor.inserting(made, point),),
                    Fact(
                        Mistake.NOT_REMATERIALIZED,
                        site,
                        Place(location),
                        other=reader.site,
                        is_after=is_after,
                    ),
                    cost=1.9 + rank / 1000,
                    group=(Role.REMAT, reader.cell),
                )

    def _result_at(self, write: Write, reader: Reader) -> Location:
        """Where a result of the reference must lie for the reader to find the right piece of it."""
        assert write.definition
        piece = self._context.reference.cells_of(write.definition).index(write.cell)
        return self._cell_location(reader.cell).part(
            -piece * self._context.allocated.grain, write.definition.size
        )


def restorations(
    deleted: Site, results: dict[int, Location], editor: Editor, context: ExplainContext
) -> Iterator[Proposal]:
    """An operation of the reference that is gone, on the registers that hold its inputs."""
    original = context.reference.expectations[deleted.instruction].instruction
    for rank, point in enumerate(editor.points_of_deleted(original)):
        if (inputs := context.input_locations(original, point.before)) is not None:
            restored = relocated(original, results, inputs)
            change = Fact(
                Change.RESTORE, editor.site_near(point), other=deleted, is_after=editor.is_after(point)
            )
            mistake = Fact(Mistake.DELETED_DEFINITION, deleted)
            yield Proposal(change, (editor.inserting(restored, point),), mistake, 1.6 + rank / 1000, deleted)


def reassignments(
    editor: Editor,
    instruction: Instruction,
    index: int,
    mistake: Fact[Mistake],
    wronged: set[tuple[int, int]],
    beyond: int | None = None,
) -> Iterator[Proposal]:
    old = instruction.defs[index].location
    for edits, free in editor.reassignments(instruction, index, wronged, beyond) if old else ():
        assert old
        change = Fact(
            Change.REASSIGN,
            editor.site(instruction),
            Place(old),
            other_places=(Place(free),),
            count=len(edits) - 1,
        )
        yield Proposal(change, edits, mistake, cost=1.5, group=(Change.REASSIGN, instruction.id))


def _index(write: Write) -> int:
    return next(index for index, result in enumerate(write.instruction.defs) if result is write.definition)
