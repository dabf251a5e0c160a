"""What an instruction's text means by itself, before it is paired with any other.

Moves and constants come and go during allocation, so they become the model's moves, which need no
partner. All else is an operation.
"""

import re
from functools import lru_cache

from msgspec import Struct

from ra_engine.importers.llvm.architecture import Architecture
from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.operands import OperandParser, Operands, split_implicit_defs
from ra_engine.importers.llvm.storage import Storage
from ra_engine.importers.llvm.syntax import Statement, Unsupported, statement_of
from ra_engine.ir.code import Operand, Role
from ra_engine.ir.target import Location

_FOLDED_SIZE = 8  # stands until the operand that a slot replaced tells better


class Form(Struct, frozen=True, gc=False):
    text: str
    role: Role
    opcode: str
    defs: tuple[Operand, ...] = ()  # the explicit ones first, as in `uses`
    uses: tuple[Operand, ...] = ()
    clobbers: tuple[Location, ...] = ()
    explicit_defs: int = 0
    explicit_uses: int = 0
    side_defs: tuple[Operand, ...] = ()  # the implicit definitions that hold no result
    forgotten: tuple[Operand, ...] = ()  # a move: bytes around its result that it leaves undefined
    key: str | None = None  # an operation: all but its registers and slots. None for what is never paired
    stem: str = ""  # the part of its opcode that folding an operand leaves alone
    effect: bool = False
    branch: bool = False
    rematerializable: bool = False


class _Opcode(Struct, frozen=True, gc=False):
    stem: str
    spills: bool
    reloads: bool
    rematerializable: bool
    impure: bool
    width: int | None  # of what it moves, where that is less than its register


@lru_cache(maxsize=1 << 14)
def _opcode(architecture: Architecture, opcode: str) -> _Opcode:
    return _Opcode(
        stem=architecture.stem_of(opcode),
        spills=bool(re.fullmatch(architecture.spills, opcode)),
        reloads=bool(re.fullmatch(architecture.reloads, opcode)),
        rematerializable=bool(re.fullmatch(architecture.rematerializable, opcode)),
        impure=bool(re.match(f"INLINEASM|{architecture.impure}", opcode)),
        width=next(
            (size for name, size in architecture.narrow_moves.items() if re.match(name, opcode)), None
        ),
    )


class Forms:
    """Reads each distinct instruction of a function once."""

    def __init__(self, storage: Storage, program_objects: set[str], constants: Constants) -> None:
        """`program_objects` are the frame objects from before allocation; all others are spill slots."""
        self.storage = storage
        self.constants = constants
        self.operand_parser = OperandParser(storage)
        self.known: dict[str, Form] = {}
        self._architecture = storage.architecture
        self._program_objects = program_objects
        self._enables_all_lanes = re.compile(storage.architecture.enables_all_lanes).fullmatch
        self._is_copy = re.compile(storage.architecture.copies).fullmatch

    def read(self, text: str) -> Form:
        form = self.known[text] = self._form(text, statement_of(text))
        return form

    def _is_slot(self, token: str) -> bool:
        return token.startswith("%stack.") and token.split(".")[1] not in self._program_objects

    def _slot_at(self, operands: list[str], index: int, size: int, offset: int = 0) -> Operand:
        """The displacement follows the slot, in a five-part address after a scale and an index."""
        place = index + (3 if self._architecture.folds_addresses else 1)
        number, displacement = operands[index].split(".")[1], "".join(operands[place : place + 1])
        if not re.fullmatch(r"\d{1,9}", number):
            raise Unsupported(f"{operands[index]} is no frame object")
        if re.fullmatch(r"-?\d{1,9}", displacement):
            offset += int(displacement)
        return self.storage.slot(int(number), offset, size)

    def _form(self, text: str, statement: Statement) -> Form:
        opcode = statement.opcode
        if opcode == "BUNDLE" or (opcode == "KILL" and not statement.results):
            return Form(text, Role.OPERATION, opcode)
        found, facts = self.operand_parser.sort(statement), _opcode(self._architecture, opcode)
        if opcode == "COPY" or self._is_copy(" ".join([opcode, *found.words])):
            return _move(text, Role.COPY, opcode, found, found.defs, found.uses)
        if found.words == ["-1"] and found.defs and found.ambient_uses and self._enables_all_lanes(opcode):
            return _all_lanes_on(text, opcode, found)
        if opcode in ("IMPLICIT_DEF", "KILL"):
            return _move(text, Role.COPY, opcode, found, found.defs, _kept_by_kill(found))
        if "%stack." in text:
            slot = next((at for at, token in enumerate(statement.operands) if self._is_slot(token)), None)
            if slot is not None:
                return self._slot_access(text, statement, found, facts, slot)
        if len(found.defs) == 1 and not found.has_inputs and not facts.impure:
            constant = self.constants.made_by(statement, found, facts.reloads, self.operand_parser)
            if constant is not None:
                size = min(found.defs[0].size, facts.width or found.defs[0].size)
                return _move(text, Role.REMAT, opcode, found, found.defs, [Operand(size, constant=constant)])
        return _operation(text, statement, found, facts)

    def _slot_access(self, text: str, statement: Statement, found: Operands, facts: _Opcode, at: int) -> Form:
        opcode, operands = statement.opcode, statement.operands
        before = sum(
            len(m.operands) for m in map(self.operand_parser.of, operands[:at]) if m and not m.is_def
        )
        if facts.reloads and found.defs:
            slots = self._slots(operands, at, found.defs, facts)
            return _move(text, Role.RELOAD, opcode, found, found.defs, slots)
        if facts.spills and found.uses:
            stored = found.uses[:before] or found.uses
            return _move(text, Role.SPILL, opcode, found, self._slots(operands, at, stored, facts), stored)
        if (stored_integer := self.constants.stored_by(statement, found)) is not None:
            slot = self._slot_at(operands, at, stored_integer.size)
            return _move(text, Role.SPILL, opcode, found, [slot], [stored_integer])
        found.uses.insert(before, self._slot_at(operands, at, _FOLDED_SIZE))
        found.words.remove(operands[at])
        return _operation(text, statement, found, facts)

    def _slots(self, operands: list[str], at: int, registers: list[Operand], facts: _Opcode) -> list[Operand]:
        """The registers of a tuple lie side by side in its slot."""
        slots, offset = [], 0
        for register in registers:
            size = min(register.size, facts.width or register.size)
            slots.append(self._slot_at(operands, at, size, offset))
            offset += register.size
        return slots


def _kept_by_kill(found: Operands) -> list[Operand]:
    """KILL and IMPLICIT_DEF emit nothing, so a result is defined only where its source already lies."""
    starts = {use.location.part(0, 1): use for use in found.uses if use.location}
    return [
        (result.location and starts.get(result.location.part(0, 1))) or _undefined(result)
        for result in found.defs
    ]


def _all_lanes_on(text: str, opcode: str, found: Operands) -> Form:
    """Saves the mask of active lanes and sets all its bits. It is added after the allocator has run."""
    saved, mask = found.defs[0], found.ambient_uses[0].location
    lanes = Operand(saved.size, None, mask and mask.part(0, saved.size))
    beside = [result.location for result in split_implicit_defs(found)[0]]
    lost = tuple(location for location in beside if location and location != mask)
    ones = Operand(saved.size, constant=-1)
    return Form(text, Role.PARALLEL_COPY, opcode, (saved, lanes), (lanes, ones), lost)


def _undefined(like: Operand) -> Operand:
    return Operand(like.size, undefined=True)


def _move(
    text: str, role: Role, opcode: str, found: Operands, defs: list[Operand], uses: list[Operand]
) -> Form:
    uses = uses or [_undefined(result) for result in defs]
    if len(defs) != len(uses) or any(use.tied is not None for use in uses):
        raise Unsupported(f"the two sides of this {opcode} differ in shape")
    if not found.implicit_defs:
        return Form(text, role, opcode, tuple(defs), tuple(uses))
    beside, rest = split_implicit_defs(found)
    # A register that is also read keeps its other bytes.
    kept = [use.location for use in found.implicit_uses if use.location]
    forgotten = [part for part in rest if not (part.location and any(map(part.location.overlaps, kept)))]
    lost = tuple(result.location for result in beside if result.location) if role is Role.REMAT else ()
    return Form(text, role, opcode, tuple(defs), tuple(uses), lost, forgotten=tuple(forgotten))


def _operation(text: str, statement: Statement, found: Operands, facts: _Opcode) -> Form:
    beside, rest = split_implicit_defs(found) if found.implicit_defs else ([], [])
    words = ", ".join(found.words)
    memory = statement.memory
    effect = (
        not found.defs
        or bool(found.clobbers)
        or "store" in memory
        or "volatile" in memory
        or "[sideeffect]" in words
    )
    # A rematerialization may run under another mask: each lane that reads it has just computed it.
    ambient = found.ambient_uses if effect or beside else ()
    return Form(
        text,
        Role.OPERATION,
        statement.opcode,
        defs=(*found.defs, *beside, *rest),
        uses=(*found.uses, *found.implicit_uses, *ambient),
        clobbers=found.clobbers,
        explicit_defs=len(found.defs),
        explicit_uses=len(found.uses),
        side_defs=tuple(beside),
        key=f"{statement.opcode} {words}",
        stem=facts.stem,
        effect=effect,
        branch="%bb." in words and not found.defs and not facts.impure,
        rematerializable=facts.rematerializable and not effect,
    )
