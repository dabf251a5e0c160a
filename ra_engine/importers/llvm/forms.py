"""What an instruction's text means by itself, before it is paired with any other.

Moves and constants come and go during allocation, so they become the model's moves, which need no
partner. A move must have exactly the operands that the tables give it. All else is an operation.
"""

import re
from collections.abc import Collection, Sequence
from itertools import accumulate

from msgspec import Struct, structs

from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.opcodes import ANY_REGISTER, NO_FACTS, Facts
from ra_engine.importers.llvm.operands import (
    OperandParser,
    Operands,
    Token,
    overlap,
    split_implicit_defs,
)
from ra_engine.importers.llvm.storage import Storage, lost_in_call, unknown
from ra_engine.importers.llvm.syntax import Statement, Unsupported, statement_of
from ra_engine.ir.code import Operand, Role
from ra_engine.ir.target import Location
from ra_engine.targets.llvm.records import SLOT, SlotAccess, Template

_NO_CODE = ("COPY", "KILL", "IMPLICIT_DEF")  # these may emit nothing, and so zero nothing
_ORDERED = re.compile(r"store|volatile|monotonic|acquire|acq_rel|seq_cst")
_NOTED_SLOT = re.compile(r"%stack\.\d+")
_CUT_MASK = (
    "this register mask is cut short; add -print-regmask-num-regs=-1 (for clang, put -mllvm before it)"
)
_UNKNOWN_ACCESS = "how much of this spill slot the instruction reads or writes is unknown"


class Form(Struct, frozen=True, gc=False):
    text: str
    role: Role
    opcode: str
    defs: tuple[Operand, ...] = ()  # the explicit ones first, as in `uses`
    uses: tuple[Operand, ...] = ()
    clobbers: tuple[Location, ...] = ()
    forgotten: tuple[Operand, ...] = ()  # a move: bytes around its result that it leaves undefined
    move_operands: Operands | None = None
    # The rest is an operation's.
    operands: Operands | None = None
    facts: Facts = NO_FACTS
    explicit_defs: int = 0
    explicit_uses: int = 0
    extended: tuple[int, ...] = ()  # the results whose zeroed upper bytes follow the explicit definitions
    side_defs: tuple[Operand, ...] = ()  # the implicit definitions that hold no result
    signature: tuple[str, ...] = ()
    key: str | None = None  # the signature as one string. None for what is never paired
    effect: bool = False
    branch: bool = False
    is_call: bool = False
    is_pure: bool = False  # it gives the same result wherever it finds the same inputs
    rematerializable: bool = False  # and LLVM makes use of that
    has_slot: bool = False
    stale_note: bool = False  # its note on memory names another slot than its operands do
    unchecked: str | None = None


class Forms:
    """Reads each distinct instruction of a function once."""

    def __init__(self, storage: Storage, program_objects: Collection[str], constants: Constants) -> None:
        """`program_objects` are the frame objects from before allocation; all others are spill slots."""
        self.storage = storage
        self.constants = constants
        self.known: dict[str, Form] = {}
        self._parser = OperandParser(storage)
        self._conventions = storage.conventions
        self._program_objects = program_objects

    def read(self, text: str) -> Form:
        form = self.known[text] = self._form(text, statement_of(text))
        return form

    def as_operation(self, text: str) -> Form:
        """Even if its registers happen to make it a move or a constant."""
        statement = statement_of(text)
        return self._operation(text, statement, self._parser.parse(statement), False)

    def is_slot(self, token: Token) -> bool:
        return (
            isinstance(token, str)
            and token[:7] == "%stack."
            and token.split(".")[1] not in self._program_objects
        )

    def _form(self, text: str, statement: Statement) -> Form:
        opcode = statement.opcode
        if opcode == "BUNDLE" or (opcode == "KILL" and not statement.results):
            return Form(text, Role.OPERATION, opcode)
        found = self._parser.parse(statement)
        if (
            opcode in ("COPY", self._conventions.other_copy)
            and len(found.explicit) == 2
            and found.defs
            and found.uses
        ):
            return self._move(text, Role.COPY, opcode, found, found.defs, found.uses)
        if opcode in ("IMPLICIT_DEF", "KILL"):
            return self._move(text, Role.COPY, opcode, found, found.defs, _kept_by_kill(found))
        if "%stack." not in text or not any(map(self.is_slot, found.words)):
            return self._register_move(text, statement, found) or self._operation(
                text, statement, found, False
            )
        form = self._slot_access(text, opcode, found) or self._operation(text, statement, found, True)
        noted = _NOTED_SLOT.findall(statement.memory)
        is_stale = any(slot not in found.words and self.is_slot(slot) for slot in noted)
        return structs.replace(form, stale_note=True) if is_stale else form

    def _register_move(self, text: str, statement: Statement, found: Operands) -> Form | None:
        opcode, facts = statement.opcode, found.facts
        for copy in facts.copies:
            if self._fits(copy.operands, found.explicit) and found.defs and _reads_no_more(found):
                sources = _first_bytes(_source(found, copy.operands.index("%1")), copy.size)
                return self._move(text, Role.COPY, opcode, found, found.defs, sources)
        if found.has_inputs or not found.defs:
            return None
        if (
            found.words[1:] == ["-1"]
            and found.ambient_uses
            and re.fullmatch(self._conventions.enables_all_lanes, opcode)
        ):
            self.storage.moved_registers.update(use.location for use in found.ambient_uses if use.location)
            return _all_lanes_on(text, opcode, found)
        first = found.explicit[0]
        is_only_result = not isinstance(first, str) and first.is_def and len(first.pieces) == len(found.defs)
        if not is_only_result or not self._is_pure(statement, found):
            return None
        constant = self.constants.made_by(statement, found)
        if constant is None:
            return None
        if facts.has("foldable-load") and statement.memory:
            self.constants.add_load(opcode, found, constant)
        return self._move(text, Role.REMAT, opcode, found, found.defs, [constant])

    def _slot_access(self, text: str, opcode: str, found: Operands) -> Form | None:
        facts, slot = found.facts, str(next(filter(self.is_slot, found.explicit)))
        if found.defs and (reload := self._access(facts.reloads, found)):
            slots = self._slots(slot, _first_bytes(found.defs, reload.size))
            return self._move(text, Role.RELOAD, opcode, found, found.defs, slots)
        if not found.defs and (spill := self._access(facts.spills, found)):
            stored = _first_bytes(_spilled(found, spill.operands), spill.size)
            return self._move(text, Role.SPILL, opcode, found, self._slots(slot, stored), stored)
        if opcode == self._conventions.memory_copy:
            for size in (4, 8, 16):
                if self._fits((SLOT, "0", str(size), SLOT, "0"), found.explicit):
                    target, source = (self.storage.slot(found.words[at], 0, size) for at in (0, 3))
                    return self._move(text, Role.SPILL, opcode, found, [target], [source])
        for store in facts.integer_stores:
            word = found.explicit[-1]
            if isinstance(word, str) and self._fits(store.operands[:-1], found.explicit[:-1]):
                integer = Operand(store.size, constant=self.constants.integer(opcode, word))
                return self._move(text, Role.SPILL, opcode, found, self._slots(slot, [integer]), [integer])
        return None

    def _access(self, accesses: Sequence[SlotAccess], found: Operands) -> SlotAccess | None:
        """The opcode says how much is moved. Where it has served several classes, the register picks one."""
        fitting = [access for access in accesses if self._fits(access.operands, found.explicit)]
        if len(fitting) > 1:
            register = next(token for token in found.explicit if not isinstance(token, str))
            for access in fitting:
                classes = filter(None, map(self.storage.machine.register_class, access.classes))
                if any(register.cls == cls.name or register.name[1:] in cls.members for cls in classes):
                    return access
        return fitting[0] if fitting else None

    def _fits(self, template: Template, tokens: list[Token]) -> bool:
        if len(template) != len(tokens):
            return False
        registers: dict[str, tuple[Operand, ...]] = {}  # `OR %0, %1, %1` is a copy, and no other OR
        for word, token in zip(template, tokens, strict=True):
            if isinstance(token, str):
                if word != token and not (word == SLOT and self.is_slot(token)):
                    return False
            elif word[0] != "%" or word == SLOT:
                if word != token.name:
                    return False
            elif registers.setdefault(word, token.pieces) != token.pieces:
                return False
        return True

    def _slots(self, slot: str, registers: list[Operand]) -> list[Operand]:
        """The registers of a tuple lie side by side in its slot."""
        offsets = accumulate((register.size for register in registers), initial=0)
        return [
            self.storage.slot(slot, at, register.size)
            for register, at in zip(registers, offsets, strict=False)
        ]

    def _move(
        self, text: str, role: Role, opcode: str, found: Operands, defs: list[Operand], uses: list[Operand]
    ) -> Form:
        for use in found.uses:
            if use.tied is not None and (use in uses or not overlap(use, found.defs[use.tied])):
                raise Unsupported(f"the source of this {opcode} is tied, or a tied operand is not its result")
        extension = self._zeroed_by(opcode, found) if self._conventions.zero_extends else []
        if defs is found.defs:
            defs = _demanding(defs, found.def_classes)
        if len(defs) != 1 or len(uses) != 1:
            defs, uses = _cut_alike(defs, uses)
        lost = found.facts.clobbers if role is Role.REMAT else ()
        forgotten: list[Operand] = []
        if found.implicit:
            beside, rest = split_implicit_defs(found)
            if role is Role.REMAT and beside:
                lost = tuple(
                    dict.fromkeys([*lost, *(result.location for result in beside if result.location)])
                )
            if self._zero_extends(opcode, found.defs):
                extension += filter(None, (self.storage.above(found.defs[0], part) for part in rest))
            # A register that is also read keeps its other bytes.
            kept = found.implicit_uses + extension
            forgotten = [part for part in rest if not any(overlap(part, other) for other in kept)]
        zeros = [Operand(part.size, constant=0) for part in extension]
        return Form(text, role, opcode, (*defs, *extension), (*uses, *zeros), lost, tuple(forgotten), found)

    def _zero_extends(self, opcode: str, results: list[Operand]) -> bool:
        is_wide = len(results) == 1 and results[0].size >= 4
        return is_wide and self._conventions.zero_extends and opcode not in _NO_CODE

    def _zeroed_by(self, opcode: str, found: Operands) -> list[Operand]:
        """The upper bytes of a virtual register whose lower ones are written. LLVM reads them as zeros."""
        value = found.defs[0].value if found.defs else None
        if value is None or found.defs[0].size == value.size or found.defs[0].offset:
            return []
        size = found.defs[0].size
        is_zeroed = self._zero_extends(opcode, found.defs) and self.storage.is_one_register(value)
        return [Operand(value.size - size, value, None, size)] if is_zeroed else []

    def _is_pure(self, statement: Statement, found: Operands) -> bool:
        facts, memory = found.facts, statement.memory
        if facts.has_effect or found.mask or statement.opcode[:9] == "INLINEASM":
            return False
        if memory:
            return self.constants.is_unchanging(memory)
        return not facts.has("load")

    def _slot_read_by(self, found: Operands) -> list[Operand]:
        """A later round's reference has what an earlier round folded, and nothing to unfold it by."""
        size, slot = found.facts.folded_size, str(next(filter(self.is_slot, found.explicit)))
        return [self.storage.slot(slot, 0, size)] if size else []

    def _operation(self, text: str, statement: Statement, found: Operands, has_slot: bool) -> Form:
        opcode, facts, memory = statement.opcode, found.facts, statement.memory
        beside, rest = split_implicit_defs(found) if found.implicit else ([], [])
        extension = self._zeroed_by(opcode, found) if self._conventions.zero_extends else []
        slot_uses: list[Operand] = []
        if has_slot:
            words = [SLOT if self.is_slot(word) else word for word in found.words]
            signature = (opcode, *words, *statement.flags)
            slot_uses = self._slot_read_by(found)
        else:
            signature = (opcode, *found.words, *statement.flags, *([memory] if memory else ()))
        key = " ".join(signature)
        effect = (
            facts.has_effect
            or not (found.defs or any(result.value for result in beside))
            or bool(found.mask)
            or "[sideeffect]" in key
            or (bool(memory) and _ORDERED.search(memory) is not None)
        )
        is_pure = not effect and not has_slot and self._is_pure(statement, found)
        if is_pure and memory and facts.has("foldable-load"):
            self.constants.add_load(opcode, found, None)
        clobbers = lost_in_call(self.storage.machine, found.mask) if found.mask else ()
        unchecked = _CUT_MASK if clobbers is None else _UNKNOWN_ACCESS if has_slot and not slot_uses else None
        # A rematerialization may run under another mask: each lane that reads it has just computed it.
        ambient = found.ambient_uses if not is_pure or beside else ()
        return Form(
            text,
            Role.OPERATION,
            opcode,
            defs=(*found.defs, *extension, *beside, *rest),
            uses=(*found.uses, *found.implicit_uses, *ambient, *slot_uses),
            clobbers=clobbers or (),
            operands=found,
            facts=facts,
            explicit_defs=len(found.defs),
            explicit_uses=len(found.uses),
            extended=(0,) if extension else (),
            side_defs=tuple(beside),
            signature=signature,
            key=key,
            effect=effect,
            branch=facts.has("branch") and not found.defs and opcode != "INLINEASM_BR",
            is_call=bool(found.mask) or facts.has("call") or "[unwind]" in key,
            is_pure=is_pure,
            rematerializable=is_pure and (facts.has("rematerializable") or not facts.is_known),
            has_slot=has_slot,
            unchecked=unchecked if facts.is_known else unknown(self.storage.machine, f"the opcode {opcode}"),
        )


def _reads_no_more(found: Operands) -> bool:
    """The rewriter lets a copy read and write the registers that its own operands are parts of."""
    return all(
        any(overlap(piece, own) for piece in register.pieces for own in found.defs + found.uses)
        for register in found.implicit
        if any(piece not in found.ambient_uses for piece in register.pieces)
    )


def _source(found: Operands, position: int) -> list[Operand]:
    """The pieces of the register that a move reads there."""
    token, classes = found.explicit[position], found.facts.classes
    if isinstance(token, str) or token.is_def:
        raise Unsupported("this move has no source")
    first = classes[position] if position < len(classes) else ANY_REGISTER
    return _demanding(list(token.pieces), [first, *[None] * (len(token.pieces) - 1)])


def _spilled(found: Operands, template: Template) -> list[Operand]:
    """A pair may be stored as its two halves."""
    return [piece for at, word in enumerate(template) if word[:2] == "%0" for piece in _source(found, at)]


def _demanding(pieces: list[Operand], classes: list[str | None]) -> list[Operand]:
    return [
        structs.replace(piece, cls=cls) if piece.location else piece
        for piece, cls in zip(pieces, classes, strict=True)
    ]


def _first_bytes(pieces: list[Operand], size: int | None) -> list[Operand]:
    """Each keeps its whole register as its location."""
    kept = []
    for piece in pieces:
        if size is not None and size <= 0:
            break
        kept.append(piece if size is None or piece.size <= size else structs.replace(piece, size=size))
        size = size and size - piece.size
    return kept


def _cut_alike(defs: list[Operand], uses: list[Operand]) -> tuple[list[Operand], list[Operand]]:
    """The two sides of a move, with one source for each piece of its result."""
    if not uses:
        return defs, [Operand(result.size, undefined=True) for result in defs]
    ends = [set(accumulate(piece.size for piece in side)) for side in (defs, uses)]
    if len(defs) == len(uses) and all(d.size == u.size for d, u in zip(defs[:-1], uses[:-1], strict=True)):
        return defs, uses
    cuts = sorted(end for end in ends[0] | ends[1] if end <= min(map(max, ends)))
    first, *rest = _cut(defs, cuts)
    # Only the first part of a result may leave the value's other bytes undefined.
    return [first, *(structs.replace(part, undefined=False) for part in rest)], _cut(uses, cuts)


def _cut(pieces: list[Operand], ends: list[int]) -> list[Operand]:
    parts, start, rest = [], 0, iter(pieces)
    piece, piece_start = next(rest), 0
    for end in ends:
        if start >= piece_start + piece.size:
            piece, piece_start = next(rest), piece_start + piece.size
        parts.append(piece if end - start == piece.size else part_of(piece, start - piece_start, end - start))
        start = end
    return parts


def part_of(piece: Operand, offset: int, size: int) -> Operand:
    constant = piece.constant
    if offset and constant is not None:
        constant = constant >> 8 * offset if isinstance(constant, int) else f"{constant}, from byte {offset}"
    return structs.replace(
        piece,
        size=size,
        location=piece.location and piece.location.part(offset, size),
        offset=piece.offset + offset if piece.value else 0,
        constant=constant,
        cls=None,
    )


def _kept_by_kill(found: Operands) -> list[Operand]:
    """KILL and IMPLICIT_DEF emit nothing, so a result is defined only where its source already lies."""
    starts = {use.location.part(0, 1): use for use in found.uses if use.location}
    kept = [starts.get(result.location.part(0, 1)) if result.location else None for result in found.defs]
    return [
        structs.replace(source, tied=None) if source else Operand(result.size, undefined=True)
        for result, source in zip(found.defs, kept, strict=True)
    ]


def _all_lanes_on(text: str, opcode: str, found: Operands) -> Form:
    """Saves the mask of active lanes and sets all its bits. It is added after the allocator has run."""
    saved, mask = found.defs[0], found.ambient_uses[0].location
    lanes = Operand(saved.size, None, mask and mask.part(0, saved.size))
    beside = [result.location for result in split_implicit_defs(found)[0]]
    lost = tuple(location for location in beside if location and location != mask)
    ones = Operand(saved.size, constant=-1)
    return Form(text, Role.PARALLEL_COPY, opcode, (saved, lanes), (lanes, ones), lost)
