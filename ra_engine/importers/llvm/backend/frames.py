"""Follow the stack, frame and base pointers, so that an offset is a place in the frame again.

    $rsp = SUB64ri32 $rsp, 56         $rsp = the constant "SP-104"
    MOV64mr $rsp, 1, $noreg, 8, ..    a spill to the bytes at SP-96
    $rsi = LEA64r $rsp, 1, $noreg, 16 $rsi = the constant "SP-88", as is `LEA64r %stack.0` in the reference

A base register that something else has overwritten keeps its address, marked stale. An access through it then
demands that address of the register, and the validator finds the path and the write.
"""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from ra_engine.importers.llvm.backend.idioms.rules import Access, Address, Frame, Known
from ra_engine.importers.llvm.backend.meaning import Meanings, Parsed
from ra_engine.importers.llvm.backend.values import State, Values
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.operands import RegisterOperand, split_implicit_defs
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.cfg import postorder
from ra_engine.ir.code import OPERATION, Operand, Role
from ra_engine.ir.limits import MAX_ADDRESS
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target

FRAME = "frame"  # the file of its bytes
ENTRY = MAX_ADDRESS - (1 << 24)  # where the stack pointer is on entry

_FRAME_INDEX = re.compile(r"%(?:fixed-)?stack\.\d+")


def frame_bytes(offset: int, size: int) -> Location:
    if not 0 <= ENTRY + offset <= MAX_ADDRESS - size:
        raise Unsupported("the frame is too large")
    return Location(FRAME, ENTRY + offset, size)


def with_frame(target: Target, slots: Iterable[Location]) -> Target:
    names = {f"[{Address(slot.start - ENTRY)}]": slot for slot in sorted(slots, key=lambda slot: slot.size)}
    return replace(
        target,
        files={**target.files, FRAME: RegisterFile(FRAME, None, 8)},
        classes={**target.classes, FRAME: RegisterClass(FRAME, FRAME, 8, 1)},
        names={**target.names, **names},
    )


def has_frame_index(form: Form) -> bool:
    return "stack." in form.text and _FRAME_INDEX.search(form.text.partition(" :: ")[0]) is not None


@dataclass(slots=True)
class Resolved:
    """An instruction, and what else it does with the frame."""

    form: Form
    stack_pointer: Address | None = None  # before it
    raised_to: Address | None = None
    address: Address | None = None  # that it accesses or makes, where the listing itself gives a frame index
    slots: list[Location] = field(default_factory=list)  # of the frame, that it spills to or reloads
    stored: Location | None = None  # an outgoing argument


class FrameWalk:
    """`is_programs` tells an instruction that the prologue pass leaves alone from one that it writes."""

    def __init__(
        self,
        meanings: Meanings,
        rules: Frame,
        is_programs: Callable[[str, Form], bool],
        is_slot: Callable[[Parsed, Access, Address], bool],
        objects: Mapping[str, Address] | None = None,
        opaque: frozenset[int] = frozenset(),
    ) -> None:
        """With `objects` it walks the reference. The program only reads the `opaque` registers."""
        self._meanings, self._rules = meanings, rules
        self._is_programs, self._is_slot = is_programs, is_slot
        self._values = Values(meanings, objects)
        self._is_reference = objects is not None
        stack_pointer = self._values.register(meanings.stack_pointer)
        assert stack_pointer is not None
        self._stack_pointer, self._opaque = stack_pointer, opaque | {stack_pointer}
        self.aligned_at: int | None = None  # the offset at which the stack pointer was rounded down

    def walk(self, blocks: list[ListedBlock]) -> list[tuple[Line, Resolved]]:
        """Of the blocks that are reached, in listing order."""
        named = {block.name: block for block in blocks}
        order = postorder(blocks[0].name, lambda name: [s for s in named[name].successors if s in named])[
            ::-1
        ]
        entering: dict[str, State] = {
            order[0]: {} if self._is_reference else {self._stack_pointer: Address(0)}
        }
        resolved: dict[str, list[Resolved]] = {}
        pending = {order[0]}
        while pending:
            for name in order:
                if name in pending:
                    pending.discard(name)
                    state = dict(entering[name])
                    resolved[name], body = self._block(named[name], state)
                    for successor in filter(named.__contains__, named[name].successors):
                        # The unwinder takes a call's arguments off the stack.
                        is_pad = body is not None and "landing-pad" in named[successor].attributes
                        if self._join(
                            entering,
                            successor,
                            {**state, self._stack_pointer: body} if is_pad and body else state,
                        ):
                            pending.add(successor)
        return [
            pair for b in blocks if b.name in resolved for pair in zip(b.lines, resolved[b.name], strict=True)
        ]

    def _block(self, block: ListedBlock, state: State) -> tuple[list[Resolved], Known | None]:
        """Also gives the stack pointer as it is outside of calls."""
        resolved, body = [], state.get(self._stack_pointer)
        for line in block.lines:
            try:
                resolved.append(self._step(line.form, self._is_programs(block.name, line.form), state))
            except Unsupported as error:
                error.line = line.number
                raise
            if "frame-setup" in line.form.text or (self._is_stale(state) and body):
                body = state.get(self._stack_pointer)
        return resolved, body

    def _is_stale(self, state: State) -> bool:
        top = state.get(self._stack_pointer)
        return isinstance(top, Address) and top.is_stale

    def _join(self, entering: dict[str, State], block: str, state: State) -> bool:
        """Whether that changes what the block knows."""
        known = entering.get(block)
        if known is None:
            entering[block] = dict(state)
            return True
        doubted = [key for key, value in known.items() if state.get(key) != value and not _is_stale(value)]
        for key in doubted:
            self._forget(key, known)
        return bool(doubted)

    def _forget(self, key: object, state: State) -> None:
        value = state.get(key)
        if isinstance(value, Address) and not self._is_reference and isinstance(key, int):
            state[key] = value._replace(is_stale=True)
        elif value is not None:
            del state[key]

    def _step(self, form: Form, is_programs: bool, state: State) -> Resolved:
        before = state.get(self._stack_pointer)
        assert before is None or isinstance(before, Address)
        written: State = {}
        step = self._resolve(self._without_stack_pointer(form), is_programs, state, written)
        for key in self._values.lost(step.form, state) if state else ():
            # After a longjmp, the frame's pointers are as they were.
            if not form.opcode.endswith("SjLj_Setup") or not isinstance(state.get(key), Address):
                self._forget(key, state)
        for result in step.form.defs:
            state.pop(result.location, None)
        if before and (pushed := self._rules.pushed(form.opcode)):
            written[self._stack_pointer] = before.plus(pushed)
        state.update(written)
        after = state.get(self._stack_pointer)
        if before and not isinstance(after, Address):
            after = state[self._stack_pointer] = before._replace(is_stale=True)
        step.stack_pointer = before
        if before and isinstance(after, Address) and not (before.is_stale or after.is_stale):
            step.raised_to = after if after.offset > before.offset else None
        return step

    def _without_stack_pointer(self, form: Form) -> Form:
        """Calls and pushes name it only to stay in order."""
        if form.role is not OPERATION or not form.operands or not form.operands.implicit:
            return form
        register = self._values.register

        def others(operands: tuple[Operand, ...], start: int) -> tuple[Operand, ...]:
            return operands[:start] + tuple(
                o for o in operands[start:] if register(o.location) != self._stack_pointer
            )

        if form.opcode.startswith("ADJCALLSTACK"):
            if (
                self._is_reference
                and form.opcode.startswith("ADJCALLSTACKUP")
                and form.operands.words[1:2] != ["0"]
            ):
                raise Unsupported("this call takes its arguments off the stack itself")
            read = {use.location for use in form.uses}
            lost = (
                result.location for result in form.defs if result.location and result.location not in read
            )
            return Form(form.text, OPERATION, form.opcode, clobbers=tuple(lost), key=form.key)
        defs, uses = others(form.defs, form.explicit_defs), others(form.uses, form.explicit_uses)
        if (len(defs), len(uses)) == (len(form.defs), len(form.uses)):
            return form
        return structs.replace(form, defs=defs, uses=uses, side_defs=others(form.side_defs, 0))

    def _resolve(self, form: Form, is_programs: bool, state: State, written: State) -> Resolved:
        values = self._values
        if is_programs:
            if "frame-setup" in form.text and form.facts.has("load"):
                raise Unsupported("after setjmp, this loads a base pointer that is not followed")
            read = values.registers(form.uses)
            if (
                self._rules.pushed(form.opcode)
                or self._stack_pointer in values.registers(form.defs)
                or not self._opaque.isdisjoint(read)
            ):
                return self._programs_own_use(form, state)
            if not any(register in state and not _is_stale(state[register]) for register in read):
                self._note(form, values.moved(form, state), written)
                return Resolved(form)
        elif not form.defs and not form.signature:
            return Resolved(form)
        parsed = self._meanings.parsed(form.key or form.text)
        value = values.computed(form, state)
        if value is None and not has_frame_index(form):
            value = values.moved(form, state)
        if is_programs and (_is_stale(value) or form.side_defs):
            value = None
        if value is not None:
            # The program may round an address of its own down, too.
            if (
                isinstance(value, Address)
                and value.is_aligned
                and not is_programs
                and self.aligned_at is None
            ):
                self.aligned_at = value.offset
            self._note(form, value, written)
            return (
                Resolved(form)
                if is_programs and form.role is not OPERATION
                else self._constant(form, parsed, value, state)
            )
        access = self._rules.access(form.opcode, parsed.words, parsed.operands.facts.record)
        base = values.known(access.base, state) if access else None
        if access and isinstance(base, Address) and not (is_programs and (base.is_stale or access.step)):
            return self._access(form, parsed, access, base, is_programs, state, written)
        if self._is_reference and not is_programs:
            raise Unsupported(f"no rule tells how this {form.opcode} addresses the frame")
        if access and not is_programs and self._is_slot(parsed, access, Address(ENTRY, is_stale=True)):
            return self._access(form, parsed, access, Address(0, is_stale=True), False, state, written)
        return Resolved(form)

    def _note(self, form: Form, value: Known | None, written: State) -> None:
        if value is not None and (register := self._values.register(form.defs[0].location)) is not None:
            written[register] = value

    def _as_programs(self, use: Operand, pointers: Container[int]) -> Operand:
        is_pointer = self._values.register(use.location) in pointers
        return Operand(use.size, constant="a pointer to the frame") if is_pointer else use

    def _programs_own_use(self, form: Form, state: State) -> Resolved:
        """It passes arguments or allocates, and will do with whatever the frame's pointers hold."""
        uses = tuple(self._as_programs(use, self._opaque) for use in form.uses)
        step = Resolved(structs.replace(form, uses=uses))
        if self._stack_pointer in self._values.registers(form.defs):
            signature = form.signature or (form.opcode,)
            step.form = structs.replace(step.form, role=OPERATION, signature=signature, effect=True)
        elif form.facts.has("store"):
            _, found, words = self._meanings.parsed(form.key or form.text)
            access = self._rules.access(form.opcode, words, found.facts.record)
            base = self._values.known(access.base, state) if access else None
            is_argument = access and self._values.named(access.base) == self._stack_pointer
            if access and access.size and is_argument and isinstance(base, Address) and not base.is_stale:
                step.stored = frame_bytes(base.offset + access.offset, access.size)
        return step

    def _constant(self, form: Form, parsed: Parsed, value: Known, state: State) -> Resolved:
        if not isinstance(value, Address):
            return Resolved(self._meanings.constant(form, parsed.operands, value))
        is_of_stack = self._values.register(form.defs[0].location) == self._stack_pointer
        constant = self._meanings.constant(
            form, parsed.operands, None if value.is_stale and is_of_stack else value
        )
        if value.is_stale and not (is_of_stack and self._stack_pointer in self._values.registers(form.uses)):
            constant = structs.replace(
                constant, uses=(*constant.uses, *self._demands(parsed.words[1:], state))
            )
        return Resolved(constant, address=None if is_of_stack else value)

    def _demands(self, words: tuple[str, ...], state: State) -> list[Operand]:
        """That each register which has lost its address holds it still."""
        demands = []
        for word in words:
            held = self._values.known(word, state) if word[0] == "$" and word != "$noreg" else 0
            if _is_stale(held) or (held is None and len(words) == 1):
                (location, *_) = self._meanings.machine.locate(word[1:])
                wanted = str(held) if held else "a pointer to the frame"
                demands.append(Operand(location.size, None, location, constant=wanted, address=True))
        return demands

    def _access(
        self,
        form: Form,
        parsed: Parsed,
        access: Access,
        base: Address,
        is_programs: bool,
        state: State,
        written: State,
    ) -> Resolved:
        address, found = base.plus(access.offset), parsed.operands
        demands = self._demands((access.base,), state) if base.is_stale else []
        if self._rules.pushed(form.opcode) and access.moved:
            if found.uses and found.uses[0].undefined:  # it only makes room
                return Resolved(
                    self._with_pointer(Form(form.text, Role.REMAT, form.opcode, key=form.key), access, base)
                )
            if base.is_stale and "frame-destroy" not in form.text:
                if found.uses:
                    raise Unsupported("this saves a register where the stack pointer is not known")
                return Resolved(self._meanings.constant(form, found, None))
        if is_programs or not self._is_slot(parsed, access, address):
            if access.step:
                raise Unsupported(f"no rule tells what this {form.opcode} stands for")
            if access.moved and self._rules.pushed(form.opcode):  # it only frees room
                return Resolved(self._with_pointer(self._meanings.constant(form, found, None), access, base))
            form = _addressing(form, parsed, access, str(address), (), (), demands)
            read = tuple(use if use.address else self._as_programs(use, self._opaque) for use in form.uses)
            return Resolved(structs.replace(form, uses=read), address=None if is_programs else address)
        if not access.size:
            raise Unsupported(f"how much of the slot this {form.opcode} accesses is unknown")
        count = len(access.moved) or 1
        size = access.size // count
        slots = [self._slot(access, address, rank * size, size) for rank in range(count)]
        places = [slot.location for slot in slots if slot.location and not self._is_reference]
        stores = found.facts.has("store") and not (self._rules.pushed(form.opcode) and not access.moved)
        if not access.moved:
            defs, uses = slots * stores, slots * (found.facts.has("load") or not stores)
            return Resolved(
                _addressing(form, parsed, access, "a slot", tuple(defs), tuple(uses), demands), slots=places
            )
        move = self._slot_move(form, parsed, access, slots, stores, state, written)
        if access.step:
            written[self._values.named(access.base)] = base.plus(access.step)
        move = self._with_pointer(move, access, base)
        return Resolved(structs.replace(move, uses=(*move.uses, *demands)), slots=places)

    def _slot(self, access: Access, address: Address, offset: int, size: int) -> Operand:
        if self._is_reference:
            return self._meanings.storage.slot(access.base, access.offset + offset, size)
        return Operand(size, None, frame_bytes(address.offset + offset, size))

    def _slot_move(
        self,
        form: Form,
        parsed: Parsed,
        access: Access,
        slots: list[Operand],
        stores: bool,
        state: State,
        written: State,
    ) -> Form:
        tokens = [parsed.operands.explicit[position] for position in access.moved]
        registers = [
            token.pieces[0]
            for token in tokens
            if isinstance(token, RegisterOperand) and len(token.pieces) == 1
        ]
        if len(registers) != len(slots):
            raise Unsupported(f"no rule tells what this {form.opcode} moves")
        if stores:  # the program's own copy of a pointer to the frame may be spilled straight from there
            pointers = {self._stack_pointer} if "frame-setup" in form.text else self._opaque
            registers = [self._as_programs(register, pointers) for register in registers]
        for register, slot in zip(registers, slots, strict=True):
            number = self._values.register(register.location)
            source, result = (number, slot.location) if stores else (slot.location, number)
            if number is not None and source in state and not _is_stale(state[source]):
                written[result] = state[source]
        if stores:
            return Form(form.text, Role.SPILL, form.opcode, tuple(slots), tuple(registers), key=form.key)
        rest = split_implicit_defs(parsed.operands)[1]
        rest = [part for part in rest if self._values.register(part.location) != self._stack_pointer]
        uses = (*slots, *(Operand(part.size, undefined=True) for part in rest))
        return Form(form.text, Role.RELOAD, form.opcode, (*registers, *rest), uses, key=form.key)

    def _with_pointer(self, move: Form, access: Access, base: Address) -> Form:
        """A push or a pop moves its base as well."""
        step = access.step or self._rules.pushed(move.opcode)
        if not step:
            return move
        (location, *_) = self._meanings.machine.locate(access.base[1:])
        size = location.size
        value = (
            Operand(size, undefined=True) if base.is_stale else Operand(size, constant=str(base.plus(step)))
        )
        lost = tuple(at for at in move.clobbers if not at.overlaps(location))
        return structs.replace(
            move, defs=(*move.defs, Operand(size, None, location)), uses=(*move.uses, value), clobbers=lost
        )


def _is_stale(value: Known | None) -> bool:
    return isinstance(value, Address) and value.is_stale


def _addressing(
    form: Form,
    parsed: Parsed,
    access: Access,
    place: str,
    stored: tuple[Operand, ...],
    loaded: tuple[Operand, ...],
    demands: list[Operand],
) -> Form:
    """An operation with the place in its signature, and no base among its operands."""
    found = parsed.operands
    kept = [
        (word, token)
        for at, (word, token) in enumerate(zip(found.words, found.explicit, strict=True))
        if at not in access.address
    ]
    read = [
        p
        for _, token in kept
        if isinstance(token, RegisterOperand) and not token.is_def
        for p in token.pieces
    ]
    implicit = [use for use in found.implicit_uses if use in form.uses[form.explicit_uses :]]
    beside, rest = split_implicit_defs(found)
    beside = [result for result in beside if result in form.defs or form.role is not OPERATION]
    return Form(
        form.text,
        OPERATION,
        form.opcode,
        defs=(*found.defs, *stored, *beside, *rest),
        uses=(*read, *implicit, *loaded, *demands),
        clobbers=form.clobbers if form.role is OPERATION else (),
        facts=found.facts,
        signature=(access.name, *(word for word, _ in kept), place, found.mask),
        key=form.key,
        effect=form.effect or found.facts.has_effect,
        is_call=form.is_call,
    )
