"""An instruction as a link of the chain sees it: the same in a pass's input and in its output.

It differs from the allocator's view in that the registers need not be virtual, the program may still be in
SSA form, and pseudos may have been expanded. A form's `key` is its text without the compiler's claims, for
moves too. Only operations that must have a partner have a `signature`.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import structs

from ra_engine.importers.llvm.backend.idioms import idioms_of
from ra_engine.importers.llvm.backend.idioms.rules import Known
from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.operands import (
    OperandParser,
    Operands,
    RegisterOperand,
    overlap,
    split_implicit_defs,
)
from ra_engine.importers.llvm.storage import Storage, without
from ra_engine.importers.llvm.syntax import Register, Statement, Unsupported, statement_of
from ra_engine.ir.code import OPERATION, Operand, Role
from ra_engine.ir.target import Location
from ra_engine.targets.llvm.machine import Machine

_CLAIMS = re.compile(
    r"(?:killed|dead|renamable|internal) (?=[$%a-z])|,? debug-(?:location !|instr-number )\d+|;.*"
)
_INERT = r"FAKE_USE|CFI_INSTRUCTION|BUNDLE|LIFETIME_\w+|PSEUDO_PROBE"
_NO_CODE = ("COPY", "KILL", "IMPLICIT_DEF")
_PARTS = ("INSERT_SUBREG", "REG_SEQUENCE", "SUBREG_TO_REG")
_ORDERED = re.compile(r"store|volatile|monotonic|acquire|acq_rel|seq_cst")
_UNDEFINED_TIE = re.compile(r"^(%\d+:\w+)( = .*?)undef %\d+:\w+\(tied-def 0\)")
_NOTED_SIZE = re.compile(r"(load|store) \(s(\d{1,5})\) (?:from|into) %stack")


class Parsed(NamedTuple):
    statement: Statement
    operands: Operands
    words: tuple[str, ...]


def without_claims(text: str) -> str:
    quoted = text.rfind('"') + 1
    return text[:quoted] + _CLAIMS.sub("", text[quoted:]).rstrip()


class _RetypingStorage(Storage):
    """The coalescer widens virtual registers, so a name's size goes by the class beside it."""

    def __init__(self, shared: Storage) -> None:
        vars(self).update(vars(shared))
        self._values = {}

    def operands(
        self, register: Register, undefined: bool = False, early: bool = False
    ) -> tuple[Operand, ...]:
        known = self._values.get(register.name)
        if known and register.cls and known[1].name != register.cls:
            del self._values[register.name]
        return super().operands(register, undefined, early)


class Meanings:
    """Reads each distinct instruction of a function once."""

    def __init__(self, storage: Storage, program_objects: Collection[str], constants: Constants) -> None:
        self.storage = _RetypingStorage(storage)
        self.machine = storage.machine
        self.idioms = idioms_of(self.machine)
        self.known: dict[str, Form] = {}
        self.parsed = cache(self._parse)
        self.is_computed = cache(re.compile(self.idioms.computed).fullmatch)
        self.stack_pointer = max(
            map(self.machine.locate, self.machine.stack_pointers), key=lambda at: at[0].size
        )[0]
        self._forms = Forms(self.storage, program_objects, constants)
        self._parser = OperandParser(self.storage)
        self._plain: dict[str, Form] = {}
        self._is_inert = cache(re.compile(f"{_INERT}|{self.idioms.inert}").fullmatch)
        self._clobbers: dict[int, tuple[Location, ...]] = {}
        self._preserved: tuple[Operand, ...] = ()
        self.is_slot = self._forms.is_slot

    def read(self, text: str) -> Form:
        key = without_claims(text)
        plain = self._plain.get(key)
        if plain is None:
            plain = self._plain[key] = self._form(key)
        form = self.known[text] = structs.replace(plain, text=text, key=key)
        return form

    def as_operation(self, form: Form) -> Form:
        operation = self._forms.as_operation(form.key or form.text)
        assert operation.operands
        return structs.replace(self._operation(operation, operation.operands), text=form.text, key=form.key)

    def require_at_returns(self, registers: Iterable[Location]) -> None:
        """From the prologue on, the caller reads these. No listing says so."""
        self._preserved = tuple(Operand(at.size, None, at) for at in sorted(set(registers)))
        self.storage.mention(use.location for use in self._preserved if use.location)
        for known in (self.known, self._plain):
            for text in [text for text, form in known.items() if form.facts.has("return")]:
                del known[text]

    def is_reserved(self, register: Location) -> bool:
        return any(map(register.overlaps, _reserved(self.machine)))

    def _parse(self, key: str) -> Parsed:
        statement = statement_of(key)
        found = self._parser.parse(statement)
        return Parsed(statement, found, tuple([t if isinstance(t, str) else t.name for t in found.explicit]))

    def _form(self, text: str) -> Form:
        if (
            "(tied-def 0)" in text
        ):  # an undefined input gets its result's register only in the two-address pass
            text = _UNDEFINED_TIE.sub(r"\1\2undef \1(tied-def 0)", text)
        form = self._forms.read(text)
        opcode = form.opcode
        if form.role is not OPERATION:
            return self._move(form)
        if form.operands is None or self._is_inert(opcode):
            return Form(text, OPERATION, opcode)
        if opcode == "PHI":
            return _phi(form, form.operands)
        if opcode in _PARTS:
            return self._parts(form, form.operands)
        if is_jump(form):
            return Form(text, OPERATION, opcode, operands=form.operands, facts=form.facts, branch=True)
        return self._disguised_move(form, form.operands) or self._operation(form, form.operands)

    def _move(self, form: Form) -> Form:
        defs, uses, forgotten = form.defs, form.uses, form.forgotten
        if form.role is Role.REMAT and self.is_computed(form.opcode):
            _, found, words = self.parsed(form.text)
            is_whole = len(words) >= len(found.facts.record.operands)
            if is_whole and (value := self.idioms.compute(form.opcode, words, self._zero)) is not None:
                return self.constant(form, found, value)
        if form.role is Role.COPY and form.opcode not in _NO_CODE and "undef $" in form.text:
            uses = tuple(map(_defined, uses))
        if upper := self._upper_half(defs, forgotten):
            if form.opcode in _NO_CODE or (form.role is Role.RELOAD and uses[0].size > 4):
                forgotten += (upper,)
            else:
                defs, uses = (*defs, upper), (*uses, Operand(upper.size, constant=0))
        if form.opcode not in _NO_CODE:
            # `$s1 = VMOVS $s9, implicit-def $d0` claims that all of $d0 is live, and leaves $s0 alone.
            forgotten = tuple(part for part in forgotten if part.location not in _registers(self.machine))
        if forgotten:
            defs, uses = (
                defs + forgotten,
                (*uses, *(Operand(part.size, undefined=True) for part in forgotten)),
            )
        if (
            defs is form.defs
            and not form.forgotten
            and uses is form.uses
            and not any(o.cls for o in defs + uses)
        ):
            return form
        return structs.replace(form, defs=_free(defs), uses=_free(uses), forgotten=())

    def _upper_half(self, defs: tuple[Operand, ...], others: tuple[Operand, ...] = ()) -> Operand | None:
        """Of a general register whose lower half is written, where that zeroes it."""
        low = defs[0].location if len(defs) == 1 and not others else None
        if (
            low
            and low.size == 4
            and low.file == self.stack_pointer.file
            and self.storage.conventions.zero_extends
        ):
            return Operand(4, None, low.part(4, 4))
        return None

    def _zero(self, word: str) -> Known | None:
        return 0 if word[1:] in self.storage.conventions.zeros else None

    def constant(self, form: Form, found: Operands, value: Known | None) -> Form:
        """An instruction as the move of a constant. None is one that is not known."""
        size = found.defs[0].size
        if value is None:
            return self.moving(form, found, Role.REMAT, Operand(size, undefined=True))
        return self.moving(
            form, found, Role.REMAT, Operand(size, constant=value if isinstance(value, int) else str(value))
        )

    def moving(self, form: Form, found: Operands, role: Role, source: Operand, zeroed: int = 0) -> Form:
        """An instruction with one result, as a move that zeroes what it says it writes around that."""
        result = found.defs[0]
        beside, rest = split_implicit_defs(found) if found.implicit else ([], [])
        defs, uses = [result], [source]
        if zeroed and result.location and result.size >= source.size + zeroed:
            defs = [_bytes(result, 0, source.size), _bytes(result, source.size, zeroed)]
            uses.append(Operand(zeroed, constant=0))
        elif result.value and result.value.size == 8 and (result.offset, result.size) == (0, 4):
            rest = [Operand(4, result.value, None, 4)] if self.storage.conventions.zero_extends else []
        elif upper := self._upper_half((result,)):
            rest = [upper]
        is_zeroed = self.storage.conventions.zero_extends and result.size >= 4
        for part in rest:
            above = self.storage.above(result, part) if part.location else part
            if is_zeroed and above:
                defs.append(above)
                uses.append(Operand(above.size, constant=0))
            elif not any(overlap(part, use) for use in found.implicit_uses):
                defs.append(part)
                uses.append(Operand(part.size, undefined=True))
        lost = tuple(other.location for other in beside if other.location)
        return Form(form.text, role, form.opcode, tuple(defs), tuple(uses), lost, key=form.key)

    def _disguised_move(self, form: Form, found: Operands) -> Form | None:
        opcode = form.opcode
        if len(found.defs) != 1 or form.has_slot or not isinstance(found.explicit[0], RegisterOperand):
            return None
        is_of_itself = found.uses and all(use.undefined and overlap(use, found.defs[0]) for use in found.uses)
        if is_of_itself and (integer := self.idioms.idiom(opcode)) is not None:
            return self.constant(form, found, integer)
        words = [token if isinstance(token, str) else token.name for token in found.explicit]
        if len(words) < len(form.facts.record.operands):
            return None
        if copy := self.idioms.copy(opcode, words):
            token = found.explicit[copy[0]]
            if isinstance(token, RegisterOperand) and found.defs[0].location:
                source = _defined(token.pieces[0])
                return self.moving(
                    form, found, Role.COPY, _bytes(source, 0, min(copy[1], source.size)), copy[2]
                )
        if found.has_inputs or form.effect or form.side_defs:
            return None
        if self.is_computed(opcode) and (value := self.idioms.compute(opcode, words, self._zero)) is not None:
            return self.constant(form, found, value)
        return self.constant(form, found, " ".join(form.signature)) if form.is_pure else None

    def _operation(self, form: Form, found: Operands) -> Form:
        memory = form.text.partition(" :: ")[2]
        signature = form.signature[:-1] if memory and not form.has_slot else form.signature
        if "frame-" in form.text:
            signature = tuple(word for word in signature if not word.startswith("frame-"))
        # What a later listing may add or drop stands last, so that the others keep their indexes.
        explicit, extended = form.explicit_defs, len(form.extended)
        beside = explicit + extended + len(form.side_defs)
        defs = (
            *form.defs[:explicit],
            *form.side_defs,
            *form.defs[explicit : explicit + extended],
            *form.defs[beside:],
        )
        uses = (*found.uses, *found.implicit_uses, *found.ambient_uses)
        if spared := self.idioms.spared.get(form.opcode):
            defs = tuple(
                _bytes(result, spared, result.size - spared) for result in defs if result.size > spared
            )
        if form.has_slot:
            signature, defs, uses = self._with_slot(form, found, memory, signature, defs, uses)
        facts = form.facts
        if facts.has("return"):
            uses += tuple(use for use in self._preserved if not any(overlap(use, own) for own in uses))
        effect = (
            facts.has_effect
            or not facts.is_known
            or not defs
            or form.opcode.startswith("ADJCALLSTACK")
            or bool(found.mask)
            or "[sideeffect]" in form.text
            or bool(memory and _ORDERED.search(memory))
        )
        return structs.replace(
            form,
            defs=defs,
            uses=uses,
            signature=(*signature, found.mask) if found.mask else signature,
            clobbers=self._without_constant_registers(form.clobbers),
            effect=effect,
            unchecked=form.unchecked if found.mask and facts.is_known and not form.has_slot else None,
        )

    def _with_slot(
        self,
        form: Form,
        found: Operands,
        memory: str,
        signature: tuple[str, ...],
        defs: tuple[Operand, ...],
        uses: tuple[Operand, ...],
    ) -> tuple[tuple[str, ...], tuple[Operand, ...], tuple[Operand, ...]]:
        """Where it is unknown how much of a slot is accessed, the slot's number must stay."""
        slots, noted = [word for word in found.words if self.is_slot(word)], _NOTED_SIZE.search(memory)
        size = form.facts.record.memory_size or (int(noted[2]) // 8 if noted else 0)
        if len(slots) > 1 or not size or form.facts.takes_slots:
            return (*signature, *slots), defs, uses
        slot = self.storage.slot(slots[0], 0, size)
        stores = form.facts.has("store") and not form.opcode.startswith(("PUSH", "CALL"))
        return signature, defs + (slot,) * stores, uses + (slot,) * (form.facts.has("load") or not stores)

    def _without_constant_registers(self, clobbers: tuple[Location, ...]) -> tuple[Location, ...]:
        if clobbers and id(clobbers) not in self._clobbers:
            kept = _constant_registers(self.machine, self.stack_pointer.file)
            self._clobbers[id(clobbers)] = tuple(run for at in clobbers for run in without(at, kept))
            self._clobbers[-id(clobbers)] = clobbers  # so that no other takes its id
        return self._clobbers[id(clobbers)] if clobbers else ()

    def _parts(self, form: Form, found: Operands) -> Form:
        """The instructions that put a register together, as one parallel copy."""
        result, *rest = found.explicit
        if not isinstance(result, RegisterOperand):
            raise Unsupported(f"this {form.opcode} has no result")
        pairs: list[tuple[Operand, Operand]] = []
        if form.opcode == "INSERT_SUBREG":
            pairs += _aligned(result.pieces, _register(rest.pop(0)).pieces)
        else:
            pairs += [(piece, Operand(piece.size, undefined=True)) for piece in result.pieces]
            rest = rest[-2:] if form.opcode == "SUBREG_TO_REG" else rest
        for source, index in zip(rest[::2], rest[1::2], strict=False):
            pieces = _register(source).pieces
            if result.name[0] == "$":  # only SUBREG_TO_REG outlives allocation, and it fills the lowest bytes
                part = [_bytes(result.pieces[0], 0, min(pieces[0].size, result.pieces[0].size))]
            else:
                part = list(
                    self.storage.operands(
                        Register(result.name, str(index).removeprefix("%subreg."), result.cls)
                    )
                )
            pairs = [kept for pair in pairs for kept in _beside(pair, part)] + _aligned(part, pieces)
        defs, uses = zip(*pairs, strict=True)
        return Form(form.text, Role.PARALLEL_COPY, form.opcode, defs, _free(uses))


def is_jump(form: Form) -> bool:
    """One that has no condition. What it does is in the block's edges."""
    facts = form.facts
    if (
        not (facts.has("branch") and facts.has("barrier"))
        or facts.has("indirect-branch")
        or not form.operands
    ):
        return False
    return not form.operands.has_inputs and any(word.startswith("%bb.") for word in form.operands.words)


@lru_cache(maxsize=16)
def _registers(machine: Machine) -> frozenset[Location]:
    return frozenset(at for name in machine.register_names for at in machine.locate(name))


@lru_cache(maxsize=16)
def _constant_registers(machine: Machine, file: str) -> list[Location]:
    """General ones that are always reserved, such as a thread pointer. No call changes them."""
    size = next(own.size for own in machine.files if own.name == file)
    runs = (machine.locate(name) for name in machine.always_reserved)
    return [at[0] for at in runs if len(at) == 1 and at[0].file == file and at[0].size == size]


@lru_cache(maxsize=16)
def _reserved(machine: Machine) -> list[Location]:
    """In all functions, of the general registers. No class lists them."""
    file = machine.locate(min(machine.stack_pointers))[0].file
    return _constant_registers(machine, file)


def _phi(form: Form, found: Operands) -> Form:
    """Its signature holds the predecessors."""
    result, *rest = found.explicit
    uses = tuple(_whole(_register(source)) for source in rest[::2])
    sources = tuple(str(block)[1:] for block in rest[1::2])
    if len(uses) != len(sources):
        raise Unsupported("this PHI lacks a block")
    return Form(form.text, Role.PHI, "PHI", (_whole(_register(result)),), uses, signature=sources)


def _register(token: RegisterOperand | str) -> RegisterOperand:
    if isinstance(token, str) or not token.pieces:
        raise Unsupported("a register is missing here")
    return token


def _whole(register: RegisterOperand) -> Operand:
    first, last = register.pieces[0], register.pieces[-1]
    size = sum(piece.size for piece in register.pieces)
    if first is not last and (first.value is None or last.offset + last.size != first.offset + size):
        raise Unsupported(f"the parts of {register.name} do not lie side by side")
    return structs.replace(first, size=size)


def _defined(source: Operand) -> Operand:
    """A real move copies its whole register, which LLVM calls `undef` if only a part matters."""
    return structs.replace(source, undefined=False) if source.location else source


def _free(operands: Iterable[Operand]) -> tuple[Operand, ...]:
    return tuple(
        [structs.replace(op, cls=None, tied=None) if op.cls or op.tied is not None else op for op in operands]
    )


def _bytes(operand: Operand, start: int, size: int) -> Operand:
    if (start, size) == (0, operand.size):
        return operand
    location = operand.location and operand.location.part(start, size)
    offset = operand.offset + start if operand.value else 0
    return structs.replace(operand, size=size, location=location, offset=offset)


def _aligned(defs: Iterable[Operand], uses: Iterable[Operand]) -> list[tuple[Operand, Operand]]:
    """Two runs of pieces, cut to the same sizes as far as both reach."""
    pairs, results, sources = [], list(defs)[::-1], list(uses)[::-1]
    while results and sources:
        size = min(results[-1].size, sources[-1].size)
        heads = []
        for side in (results, sources):
            piece = side.pop()
            heads.append(_bytes(piece, 0, size))
            side += [_bytes(piece, size, piece.size - size)] if piece.size > size else []
        pairs.append((heads[0], heads[1]))
    return pairs + [(result, Operand(result.size, undefined=True)) for result in results]


def _beside(pair: tuple[Operand, Operand], parts: list[Operand]) -> list[tuple[Operand, Operand]]:
    """What is left of a move once these parts of its result come from elsewhere."""

    def span(operand: Operand) -> Location:
        return operand.location or Location("", operand.offset, operand.size)

    whole = span(pair[0])
    runs = without(whole, map(span, parts))
    return [
        (_bytes(pair[0], at.start - whole.start, at.size), _bytes(pair[1], at.start - whole.start, at.size))
        for at in runs
    ]
