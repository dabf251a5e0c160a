"""One block of a pass's output, with each anchor's operands in the order of its partner's.

UIDs pair most anchors. But a UID may end on any instruction of the sequence that replaced it, so an unpaired
instruction is also tried against the anchors that have lost theirs. What remains is a repeat of one of the
reference's operations, or a part of the next anchor.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import structs

from ra_engine.importers.gcc.constants import Step, evaluate
from ra_engine.importers.gcc.pairing.aliasing import Conflict, conflict_with
from ra_engine.importers.gcc.pairing.asm import with_asm_rules
from ra_engine.importers.gcc.pairing.derived import Derivation, Derivations
from ra_engine.importers.gcc.pairing.instructions import MOVE, REMARK, STORE, Builder, is_bare_use
from ra_engine.importers.gcc.pairing.reference import Original, Reference
from ra_engine.importers.gcc.pairing.storage import constant_operand, with_value
from ra_engine.importers.gcc.pairing.templates import Template
from ra_engine.importers.gcc.pairing.trees import DOUBTFUL, FOLDED, Binding, Fit, Fitting, is_pool_load
from ra_engine.importers.gcc.rtl.nodes import (
    PSEUDO,
    SLOT,
    TEMPORARY,
    Const,
    Hole,
    Mem,
    Node,
    Op,
    Place,
    assignment,
    parts_of_set,
    sides,
)
from ra_engine.ir.code import ANY_CONSTANT, OPERATION, UNPROVEN, Instruction, Operand, Role

_MOST_TRIED = 200
_TWO_PLACES = "an operand that comes twice in the reference's pattern is in two places here"


class OutputBlock:
    def __init__(self, name: str, reference: Reference, builder: Builder, exchanged: frozenset[int]) -> None:
        """`exchanged` are the instructions whose operands LRA says it swapped."""
        self._reference, self._builder, self._storage = reference, builder, builder.storage
        self._name, self._exchanged = name, exchanged
        self._originals = reference.blocks.get(name, [])
        self._waiting = [
            original for original in self._originals if original.is_vanished and original.is_anchor
        ]
        self._derived = Derivations(builder.frame.machine)
        self._code: list[Instruction] = []
        self._kept: dict[int, list[Instruction]] = defaultdict(list)  # what goes before each position
        self._parts: list[tuple[Derivation, bool]] = []  # unpaired and no repeat; whether it has an effect
        self._early_stores: list[tuple[Original, Place]] = []  # with the temporary that has what they stored
        self._noted: dict[int, Const] = {}  # by position: results that only a note tells
        self._reached = -1  # the index of the last anchor that was paired in its turn
        self._furthest = -1  # of any that was paired

    def instructions(self, steps: Iterable[Step]) -> list[Instruction]:
        for step in steps:
            self._derived.known = step.known
            self._add(step)
            if step.has_stray_slot:
                self._code[-1] = _unproven(self._code[-1])
        for part, has_effect in self._parts:
            if not part.uses:
                made = self._code[part.position]
                self._code[part.position] = structs.replace(made, uses=(UNPROVEN,), effect=has_effect)
        if not self._kept:
            return self._code
        return [
            instruction
            for at, made in enumerate(self._code)
            for instruction in (*self._kept.get(at, ()), made)
        ]

    def _add(self, step: Step) -> None:
        builder, original = self._builder, self._reference.by_uid.get(step.uid)
        kind = builder.kind(step)
        if kind is REMARK or (is_bare_use(step) and not (original and original.is_anchor)):
            is_same = original and original.kind is REMARK and original.block == self._name
            self._code.append(builder.remark(step, step.uid if is_same else self._own_id(step)))
        elif kind is MOVE:
            result, source = sides(step.body[0])
            assert type(result) is Place
            self._move(step, result, source, original)
        elif original and original.is_anchor and not original.is_paired and self._is_partner(step, original):
            self._pair(step, original, self._fit(step, original))
        else:
            self._unpaired(step, self._own_id(step), original)

    def _is_partner(self, step: Step, original: Original) -> bool:
        """A result that lives in the program's memory makes a store of any operation."""
        if original.is_vanished:
            fit = self._fit(step, original) if original.kind is not STORE else None
            return fit is not None
        if step.insn.kind != "insn" or step.body == original.step.body:
            return True
        is_part = step.value is not None or self._builder.template(step.body).opcode == "plus"
        if is_part and self._reference.template(original).opcode == "load" and not self._fit(step, original):
            original.is_displaced = True
            self._waiting.append(original)  # the UID is on the computation of its address
            return False
        return True

    def _own_id(self, step: Step) -> int:
        return step.uid if step.uid not in self._reference.by_uid else next(self._builder.ids)

    def _emit(
        self, step: Step, made: Instruction, results: Iterable[Node], source: Derivation | None = None
    ) -> None:
        position = len(self._code)
        self._code.append(made)
        if made.effect:
            self._derived.forget(everything=step.insn.kind == "call_insn")
        for lost in step.clobbers:
            if type(lost) is Place:
                self._derived.write(lost, position)
        for result in results:
            if type(result) is Place:
                self._derived.write(result, position, source)

    def _move(self, step: Step, result: Place, source: Node, original: Original | None) -> None:
        number = step.uid if original and self._is_same_move(result, source, original) else self._own_id(step)
        if result.space is SLOT and original and original.kind is MOVE:  # it is the home of the move's result
            result = structs.replace(
                result, original=getattr(sides(original.step.body[0])[0], "original", -1)
            )
        made = self._builder.move(step, number, result, source, is_new=original is None)
        self._emit(step, made, (result,), self._derived.of(source) if type(source) is Place else None)

    def _is_same_move(self, result: Place, source: Node, original: Original) -> bool:
        """Then it keeps its id, and is checked as a reader too."""
        if (
            original.is_anchor
            or original.kind is REMARK
            or original.block != self._name
            or original.is_by_note
        ):
            return False
        our_result, ours = sides(original.step.body[0])
        if getattr(our_result, "size", 0) != result.size:
            return False
        ours = original.constant or ours
        if type(ours) is Const:
            return type(source) is Const and ours.is_same(source)
        if type(ours) is not Place or type(source) is not Place:
            return False
        return ours == source or ours.original == source.original >= 0

    def _fitting(self, original: Original) -> Fitting:
        return Fitting(original.step.known, self._derived.value, self._derived.expression)

    def _fit(self, step: Step, original: Original) -> Fit | None:
        template = self._reference.template(original)
        if step.body is original.step.body:
            return 0, tuple((hole, hole.place) for hole in (*template.results, *template.uses))
        return self._fitting(original).of_all(template.body, step.body)

    def _best(self, step: Step, candidates: Sequence[Original]) -> tuple[Original, Fit] | None:
        """Among equals the last that was passed, or else the first to come."""
        fits = [
            (original, fit) for original in candidates[:_MOST_TRIED] if (fit := self._fit(step, original))
        ]
        return min(fits, key=lambda pair: (pair[1][0], self._distance(pair[0])), default=None)

    def _distance(self, original: Original) -> int:
        return abs(original.index - self._reached) if original.block == self._name else len(self._originals)

    def _pair(self, step: Step, original: Original, fit: Fit | None) -> None:
        original.is_paired = True
        template = self._reference.template(original)
        if fit is None:
            self._altered(step, original, template)
            return
        filled = _Filled(fit[1])
        uses = self._uses(step, template, filled)
        results = [filled.results[hole.index] for hole in template.results]
        homes = [
            (result, self._derived.temporary(hole.place))
            for hole, result in zip(template.results, results, strict=True)
            if type(result) is not Place
        ]
        results = [dict(homes).get(result, result) for result in results] if homes else results
        defs = [
            self._placed(operand, hole, template)
            for hole, result in zip(template.results, results, strict=True)
            for operand in self._storage.operands(result, True)  # type: ignore[arg-type]
        ]
        if template.opcode == "asm" and (len(defs), len(uses)) == (len(template.results), len(template.uses)):
            defs, uses = with_asm_rules(template, original.step, defs, uses, self._builder)
        if filled.scratches:
            step = Step(step.insn, step.uid, step.body, (*step.clobbers, *filled.scratches), step.known)
        made = self._builder.operation(step, original.step.uid, original.step, defs, uses)
        if fit[0] or filled.demands or filled.is_torn or step.insn.kind == "call_insn":
            made = self._completed(made, step, original, filled)
        if template.loads or template.stores:
            made = self._in_order(made, original, template)
        self._emit(step, made, results)
        self._after_pairing(step, original, filled)
        for home, temporary in homes:
            store = step.part(next(self._builder.ids), assignment(home, temporary))
            self._unpaired(store, store.uid, None)

    def _completed(self, made: Instruction, step: Step, original: Original, filled: "_Filled") -> Instruction:
        template, uses = self._reference.template(original), made.uses
        renamed = {
            at
            for at, node in filled.uses.items()
            if getattr(node, "original", None) != template.uses[at].place.original
        }
        commutes: tuple[int, ...] = ()
        if renamed and len(uses) == len(template.uses):
            groups = (group for group in template.symmetric if len(group) <= 4 and renamed & set(group))
            commutes = max(groups, key=lambda group: len(renamed & set(group)), default=())
        if (
            step.uid in self._exchanged
            and len(renamed) > 1
            and not (template.symmetric or template.loads)
            and len(uses) == len(template.uses)
        ):
            uses = tuple(structs.replace(use, unchecked=at in renamed) for at, use in enumerate(uses))
        for constant, node in filled.demands:
            for operand in self._operands(step, node, [Operand(getattr(node, "size", 1))])[:1]:
                wanted = constant_operand(constant, operand.size).constant
                uses += (Operand(operand.size, location=operand.location, constant=wanted, address=True),)
                uses = uses if operand.location else (*uses[:-1], UNPROVEN)
        if (
            step.insn.kind == "call_insn"
            and made.role is OPERATION
            and self._builder.calls.is_approximate(step.insn)
        ):
            uses += (UNPROVEN,)
        reason = _TWO_PLACES if filled.is_torn else None
        return structs.replace(made, uses=uses, commutes=commutes, unchecked=reason)

    def _in_order(self, made: Instruction, original: Original, template: Template) -> Instruction:
        """An access that has changed places counts among the effects only if it surely conflicts."""
        is_home = original.is_vanished and bool(template.stores)
        if original.block != self._name or (made.effect and not is_home):
            return made
        passed = self._passed(original)
        if not passed:
            return made
        accesses = template.stores if is_home else template.loads
        conflict = max(conflict_with(access, original.step, passed, is_home) for access in accesses)
        made = structs.replace(made, effect=conflict is Conflict.CERTAIN)
        return _unproven(made) if conflict else made

    def _passed(self, access: Original) -> list[Step]:
        """The anchors that it changes places with by happening here. A deleted load answers for itself."""
        overtaken = self._originals[self._reached + 1 : access.index]
        waited_for = self._originals[access.index + 1 : self._furthest + 1]
        return [
            *(
                original.step
                for original in overtaken
                if original.is_anchor and not original.is_paired and not original.is_deleted
            ),
            *(original.step for original in waited_for if original.is_paired),
        ]

    def _is_early(self, store: Original) -> bool:
        between = self._originals[self._reached + 1 : store.index]
        return any(
            original.is_anchor and not original.is_paired and not original.is_vanished for original in between
        )

    def _after_pairing(self, step: Step, original: Original, filled: "_Filled") -> None:
        """A store whose UID is gone may be a pseudo's home, from which it is then read back."""
        if original.block == self._name:
            self._furthest = max(self._furthest, original.index)
            if not original.is_vanished or not self._is_early(original):
                self._reached = max(self._reached, original.index)
        if not original.is_vanished:
            return
        template = self._reference.template(original)
        stored = (
            parts_of_set(template.body[0]) if original.kind is STORE and len(template.body) == 1 else None
        )
        if stored and type(hole := stored[1]) is Hole and self._reference.is_home(original, hole.place):
            source = filled.uses[hole.index]
            if type(source) in (Place, Const):
                temporary = self._derived.temporary(hole.place)
                self._code.append(self._keeping(step, temporary, self._current(source)))
                self._early_stores.append((original, temporary))

    def _keeping(self, step: Step, temporary: Place, source: Node) -> Instruction:
        bare = Step(step.insn, step.uid, step.body, (), step.known)
        made = self._builder.move(bare, next(self._builder.ids), temporary, source)
        text = f"(operand {self._builder.forms.printer.show(source)})"
        return structs.replace(made, role=Role.PARALLEL_COPY, opcode="operand", text=text)

    def _uses(self, step: Step, template: Template, filled: "_Filled") -> list[Operand]:
        for place in filled.expanded:
            if (derivation := self._derived.of(place)) and derivation.uses is not None:
                derivation.uses.append(True)
        return [
            self._placed(operand, hole, template)
            for hole in template.uses
            for operand in self._operands(step, filled.uses[hole.index], self._storage.operands(hole.place))
        ]

    def _operands(self, step: Step, node: Node, like: Sequence[Operand]) -> Sequence[Operand]:
        """An operand that is itself a load or an operation is computed first, into a temporary."""
        if type(node) is Mem or type(node) is Op:
            if value := evaluate(node, self._derived.value):
                return self._builder.source(value, like)
            size = node.size if type(node) is Mem else sum(piece.size for piece in like)
            temporary = self._derived.temporary(Place(TEMPORARY, 0, node.mode, size, size))
            part = step.part(next(self._builder.ids), assignment(temporary, node))
            self._unpaired(part, part.uid, None)
            return self._storage.operands(temporary)
        return self._builder.source(self._current(node), like)

    def _current(self, node: Node) -> Node:
        """Where an input of an earlier instruction is now."""
        read = (
            self._derived.inputs.get(node.number) if type(node) is Place and node.space is TEMPORARY else None
        )
        if read is None or type(node) is not Place:
            return node
        if self._derived.is_unchanged(read):
            return read.place
        if not read.is_kept:
            read.is_kept = True
            self._kept[read.position].append(self._keeping(read.step, node, read.place))
        return node

    def _placed(self, operand: Operand, hole: Hole, template: Template) -> Operand:
        """A slot gets its pseudo's name."""
        place = hole.place
        if place.space is not PSEUDO:
            return self._builder.fixed(operand, hole, template)
        if operand.value is None:
            value = self._storage.value(place.original) or self._storage.value(place.number)
            return with_value(operand, Operand(operand.size, value))
        return operand

    def _altered(self, step: Step, original: Original, template: Template) -> None:
        """Its results stand for the reference's, so that one difference is one failure."""
        own, operands = self._builder.template(step.body), self._storage.operands
        defs = [operand for hole in own.results for operand in operands(hole.place, True)]
        wanted = [operand for hole in template.uses for operand in operands(hole.place)]
        uses = [Operand(operand.size, unchecked=True) for operand in wanted]
        made = self._builder.operation(step, original.step.uid, original.step, defs, uses)
        signature = own.signature if own.signature != template.signature else (*own.signature, "other modes")
        self._emit(step, structs.replace(made, signature=signature), [hole.place for hole in own.results])

    def _unpaired(self, step: Step, number: int, original: Original | None) -> None:
        builder = self._builder
        template = builder.template(step.body)
        result, source = (parts_of_set(step.body[0]) if len(step.body) == 1 else None) or (None, None)
        is_pure = type(result) is Place and not builder.has_effect(step, template)
        if is_pure and type(result) is Place and source and self._constant(step, result, source, original):
            return
        if is_pure and type(result) is Place and not template.uses and self._reference.only_reads(result):
            written = self._storage.operands(result, True)
            made = builder.instruction(step, number, OPERATION, template.opcode, written, ())
            self._emit(step, made, (result,))
            return
        waiting = [
            original
            for original in self._waiting
            if not original.is_paired and self._is_displaced(original, step)
        ]
        if (found := self._best(step, waiting)) and (found[1][0] < DOUBTFUL or template.stores):
            self._pair(step, *found)
        elif type(result) is not Place or source is None:
            defs = [
                operand for hole in template.results for operand in self._storage.operands(hole.place, True)
            ]
            made = builder.operation(step, number, step, defs, [UNPROVEN])
            self._emit(step, made, [hole.place for hole in template.results])
        else:
            repeat = self._repeat(step, number, result, source, template) if is_pure else None
            self._part(step, number, result, source, repeat)

    def _is_displaced(self, original: Original, step: Step) -> bool:
        """Whether its UID went to another instruction. One that was deleted may be repeated anywhere."""
        if original.kind is STORE or self._builder.kind(step) is STORE:
            return original.kind is self._builder.kind(step)
        return original.is_displaced and original.index > self._reached and not self._is_early(original)

    def _part(self, step: Step, number: int, result: Place, source: Node, repeat: Instruction | None) -> None:
        template, position = self._builder.template(step.body), len(self._code)
        expression = self._derived.frozen(source, step, position)
        derivation = Derivation(expression, result, position, bool(template.loads), repeat is not None, [])
        if repeat is None:
            defs = self._storage.operands(result, True)
            self._parts.append((derivation, self._builder.has_effect(step, template)))
            repeat = self._builder.instruction(step, number, OPERATION, template.opcode, defs, ())
        self._emit(step, repeat, (result,), derivation)

    def _constant(self, step: Step, result: Place, source: Node, original: Original | None) -> bool:
        """Add it as a move, if its result is a constant."""
        value, demands = step.value or evaluate(source, self._derived.value), []
        entry = None if value else is_pool_load(source, self._derived.value)
        value = value or self._reference.pooled(entry, result.size)
        if value is None and original and original.constant and (fit := self._fit(step, original)):
            filled, holes = _Filled(fit[1]), self._reference.template(original).uses
            if not filled.demands and all(hole.place in original.step.known for hole in holes):
                value = original.constant
                demands = [(original.step.known[hole.place], filled.uses[hole.index]) for hole in holes]
        if value is None or any(type(node) is not Place or node.space is PSEUDO for _, node in demands):
            return False
        self._move(step, result, value, None if demands else original)
        if entry:  # it may also be the load that the next anchor had as an operand
            position = len(self._code) - 1
            load = self._derived.frozen(source, step, position)
            self._derived.write(result, position, Derivation(load, result, position, False, True, []))
        for constant, node in demands:
            held = self._builder.source(self._current(node), ())[0]
            use = Operand(
                held.size,
                location=held.location,
                constant=constant_operand(constant, held.size).constant,
                address=True,
            )
            self._code[-1] = structs.replace(self._code[-1], uses=(*self._code[-1].uses, use))
        return True

    def _repeat(
        self, step: Step, number: int, result: Place, source: Node, template: Template
    ) -> Instruction | None:
        defs = self._storage.operands(result, True)
        if type(source) is Mem and (made := self._read_back(step, number, result, source)):
            return made
        fits: list[tuple[Original, tuple[Fit, int]]] = []
        for candidates in self._reference.origins(result, source, template, self._name):
            fits += [
                (original, found)
                for original in candidates[:_MOST_TRIED]
                if (found := self._fit_origin(result, source, original))
            ]
            if any(fit[0] < FOLDED for _, (fit, _) in fits):
                break
        entry = is_pool_load(source, self._likely_value)
        if entry:  # any load fits, with the entry's address for a pseudo
            fits = [pair for pair in fits if pair[1][0][0] < FOLDED]
        if fits:
            origin, (fit, offset) = min(fits, key=lambda pair: (pair[1][0][0], self._staleness(pair[0])))
            return self._repeating(step, number, result, origin, fit, offset)
        note = (
            self._builder.forms.note(step.insn.notes, "REG_EQUAL", "REG_EQUIV")
            if step.uid == step.insn.uid
            else None
        )
        noted = note and evaluate(note, self._builder.frame.known)
        if noted:
            self._noted[len(self._code)] = noted
        if noted or entry:
            uses = self._builder.source(noted or Const(ANY_CONSTANT), defs)
            return self._builder.instruction(step, number, Role.REMAT, "remat", defs, (*uses, UNPROVEN))
        return None

    def _likely_value(self, place: Place) -> Const | None:
        derivation = self._derived.of(place)
        return self._derived.value(place) or (self._noted.get(derivation.position) if derivation else None)

    def _staleness(self, origin: Original) -> tuple[bool, int]:
        later = self._originals[self._reached + 1 : origin.index] if origin.block == self._name else ()
        return any(not original.is_vanished and original.is_anchor for original in later), -origin.index

    def _fit_origin(self, result: Place, source: Node, origin: Original) -> tuple[Fit, int] | None:
        """With the offset of the part, where a load is repeated in part."""
        template = self._reference.template(origin)
        ours, is_moved = sides(template.body[0])[1], result.space is PSEUDO and origin.is_vanished
        if (
            is_moved
            and template.results[0].place == result
            and (fit := self._fitting(origin).of(ours, source))
        ):
            return fit, 0  # no other instruction writes that pseudo, so the fit need not be close
        return self._fit_part(ours, source, origin)

    def _fit_part(self, ours: Node, source: Node, origin: Original) -> tuple[Fit, int] | None:
        fitting = self._fitting(origin)
        if type(ours) is not Mem or type(source) is not Mem or ours.mode == source.mode:
            fit = fitting.of(ours, source)
            return (fit, 0) if fit and fit[0] < DOUBTFUL else None
        pointer = "DI" if self._builder.frame.machine.word == 8 else "SI"
        for offset in range(0, max(ours.size - source.size, 0) + 1, source.size or 1):
            address = Op("plus", pointer, (ours.address, Const(None, offset))) if offset else ours.address
            fit = fitting.of(structs.replace(ours, mode=source.mode, address=address), source)
            if fit and fit[0] < DOUBTFUL:
                return fit, offset
        return None

    def _repeating(
        self, step: Step, number: int, result: Place, origin: Original, fit: Fit, offset: int
    ) -> Instruction | None:
        template, filled = self._reference.template(origin), _Filled(fit[1])
        conflict = max((self._conflict(load, origin) for load in template.loads), default=Conflict.NONE)
        if conflict is Conflict.CERTAIN:
            return None
        uses = self._uses(step, template, filled)
        uses += [UNPROVEN] if conflict or filled.is_torn or filled.demands else []
        whole = self._derived.temporary(template.results[0].place) if offset else result
        made = self._builder.instruction(
            step,
            next(self._builder.ids) if offset else number,
            Role.REMAT,
            template.opcode,
            self._storage.operands(whole, True),
            uses,
        )
        made = structs.replace(
            made, origin=self._reference.share_origin(origin), signature=template.signature
        )
        if not offset:
            return made
        self._code.append(made)
        return self._builder.move(
            step, number, result, structs.replace(whole, mode=result.mode, size=result.size, offset=offset)
        )

    def _conflict(self, load: Mem, origin: Original) -> Conflict:
        """With what lies between the reference's access and this place in the block."""
        if load.is_readonly:
            return Conflict.NONE
        if origin.block != self._name or (origin.kind is not STORE and self._staleness(origin)[0]):
            return Conflict.POSSIBLE
        return conflict_with(load, origin.step, self._passed(origin), is_store=False)

    def _is_programs_load(self, source: Mem, store: Original) -> bool:
        """The program itself has read the cell by now, with a load that LRA deleted."""
        later = (own for own in self._waiting if own.is_deleted and own.index > store.index and own.parts)
        loads = (own for own in later if not self._staleness(own)[0])
        sources = ((own, sides(self._reference.template(own).body[0])[1]) for own in loads)
        fits = (self._fitting(own).of(ours, source) for own, ours in sources if type(ours) is Mem)
        return any(fit and fit[0] < FOLDED for fit in fits)

    def _read_back(self, step: Step, number: int, result: Place, source: Mem) -> Instruction | None:
        for store, temporary in reversed(self._early_stores):
            template = self._reference.template(store)
            found = self._fit_part(sides(template.body[0])[0], source, store)
            conflict = found and self._conflict(template.stores[0], store)
            if found and found[0][0] < FOLDED and conflict is not Conflict.CERTAIN:
                if self._is_programs_load(source, store):
                    return None
                part = structs.replace(
                    temporary, mode=result.mode, size=min(result.size, temporary.size), offset=found[1]
                )
                made = self._builder.move(step, number, result, part)
                is_proven = not conflict and type(template.stores[0].address) is Const
                return made if is_proven else structs.replace(made, uses=(*made.uses, UNPROVEN))
        return None


def _unproven(made: Instruction) -> Instruction:
    return made if made.uses[-1:] == (UNPROVEN,) else structs.replace(made, uses=(*made.uses, UNPROVEN))


class _Filled:
    """A fit's bindings, by what they bind."""

    def __init__(self, bindings: Iterable[Binding]) -> None:
        self.uses: dict[int, Node] = {}
        self.results: dict[int, Node] = {}
        self.demands: list[tuple[Const, Node]] = []
        self.expanded: list[Place] = []
        self.scratches: list[Node] = []
        self.is_torn = False
        for ours, theirs in bindings:
            if type(ours) is Hole:
                first = (self.results if ours.is_result else self.uses).setdefault(ours.index, theirs)
                self.is_torn |= first is not theirs and _whereabouts(first) != _whereabouts(theirs)
            elif type(ours) is Const:
                self.demands.append((ours, theirs))
            elif ours is not None:
                self.scratches.append(theirs)
            elif type(theirs) is Place:
                self.expanded.append(theirs)


def _whereabouts(node: Node) -> object:
    return (node.space, node.number, node.offset) if type(node) is Place else node
