"""An instruction's operands, sorted into what it reads and writes."""

import re
from functools import cache, partial

from msgspec import Struct, structs

from ra_engine.importers.llvm.opcodes import ANY_REGISTER, Facts, facts_of
from ra_engine.importers.llvm.storage import Storage, without
from ra_engine.importers.llvm.syntax import Statement, register_of
from ra_engine.ir.code import Operand

REGISTER = "reg"  # stands for any register among an instruction's words
_ASM_GROUP = re.compile(r"\$\d+:\[(?:reg(?:use|def|def-ec):(\w+))?")


class RegisterOperand(Struct, frozen=True, gc=False):
    """`killed`, `dead` and `renamable` are the compiler's claims, and are dropped."""

    name: str
    pieces: tuple[Operand, ...]
    is_def: bool
    implicit: bool
    tied: int | None
    is_input: bool  # of the kind that keeps an instruction from being a constant
    cls: str | None  # of a virtual register


Token = RegisterOperand | str


class Operands(Struct, gc=False):
    facts: Facts
    explicit: list[Token]  # as printed, results first
    words: list[str]  # the same, with REGISTER for each register
    defs: list[Operand]  # the pieces of the explicit ones, as are `uses`
    uses: list[Operand]
    def_classes: list[str | None]  # what the instruction demands of each piece
    use_classes: list[str | None]
    implicit: list[RegisterOperand]
    implicit_uses: list[Operand]
    mask: str = ""
    has_inputs: bool = False
    ambient_uses: tuple[Operand, ...] = ()  # implicit, but not among `implicit_uses`


class OperandParser:
    """Reads each distinct operand of a function once."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._result_of = cache(partial(_token, storage, True))
        self._operand_of = cache(partial(_token, storage, False))
        self._facts_of = cache(self._facts)

    def _facts(self, opcode: str, count: int) -> Facts:
        facts = facts_of(self._storage.machine, opcode, count)
        self._storage.demanded.update(facts.classes)
        return facts

    def parse(self, statement: Statement) -> Operands:
        tokens = [*map(self._result_of, statement.results), *map(self._operand_of, statement.operands)]
        explicit, implicit, mask = [], [], ""
        for token in tokens:
            if isinstance(token, str):
                if token[:8] == "<regmask":
                    mask = token
                    continue
            elif token.implicit:
                implicit.append(token)
                continue
            explicit.append(token)
        facts = self._facts_of(statement.opcode, len(explicit))
        found = Operands(facts, explicit, [], [], [], [], [], implicit, [], mask)
        is_asm = statement.opcode[:9] == "INLINEASM"
        self._sort_explicit(found, self._asm_classes(explicit) if is_asm else facts.classes)
        if implicit:
            self._sort_implicit(found)
        if statement.has_ties:
            _tie(found, tokens, is_asm)
        return found

    def _sort_explicit(self, found: Operands, classes: tuple[str, ...]) -> None:
        words, described = found.words, len(classes)
        for position, token in enumerate(found.explicit):
            if isinstance(token, str):
                words.append(token)
                continue
            words.append(REGISTER)
            pieces = token.pieces
            if token.is_def:
                side, demands = found.defs, found.def_classes
                if side and pieces[0].undefined and any(other.value == pieces[0].value for other in side):
                    # `undef %1.lo, undef %1.hi = ...`: the second does not undo the first.
                    pieces = (structs.replace(pieces[0], undefined=False), *pieces[1:])
            else:
                side, demands = found.uses, found.use_classes
                found.has_inputs |= token.is_input
            side += pieces
            demands.append(classes[position] if position < described else ANY_REGISTER)
            if len(pieces) > 1:  # a tuple is known by its first register
                demands += [None] * (len(pieces) - 1)

    def _sort_implicit(self, found: Operands) -> None:
        ambient = self._storage.conventions.ambient
        for register in found.implicit:
            if register.is_def:
                continue
            if register.name[1:] in ambient and register.name[0] == "$":
                found.ambient_uses += register.pieces
            else:
                found.implicit_uses += register.pieces
                found.has_inputs |= register.is_input and not _only_keeps_the_rest(register, found)

    def _asm_classes(self, explicit: list[Token]) -> tuple[str, ...]:
        """A word such as `$1:[reguse:GR32]` names the class of the registers after it."""
        classes, current = [], ANY_REGISTER
        for token in explicit:
            if isinstance(token, str) and (group := _ASM_GROUP.match(token)):
                name = (group[1] or "").lower()
                current = name if self._storage.machine.register_class(name) else ANY_REGISTER
            classes.append(current)
        self._storage.demanded.update(classes)
        return tuple(classes)


def _only_keeps_the_rest(read: RegisterOperand, found: Operands) -> bool:
    """The rewriter lets a write to a part of a register read and write all of it.

    %4.qsub0 = MOVIv2d_ns 255    =>    $q2 = MOVIv2d_ns 255, implicit $q2_q3, implicit-def $q2_q3
    """
    return (
        read.name[0] == "$"
        and read.name[1:] not in found.facts.record.implicit_uses
        and any(other.is_def and other.name == read.name for other in found.implicit)
        and any(overlap(piece, result) for piece in read.pieces for result in found.defs)
    )


def _token(storage: Storage, is_result: bool, text: str) -> Token:
    register = register_of(text)
    if register is None:
        return text
    flags, name = register.flags, register.name
    if not flags and name[0] == "%":
        return RegisterOperand(
            name, storage.operands(register), is_result, False, register.tied, True, register.cls
        )
    is_def = is_result or "def" in flags or "implicit-def" in flags
    implicit, undefined = "implicit" in flags or "implicit-def" in flags, "undef" in flags
    if name == "$noreg":
        return RegisterOperand(name, (), is_def, True, None, False, None) if implicit else name
    pieces = storage.operands(register, undefined and not is_def, "early-clobber" in flags)
    conventions, is_input = storage.conventions, not undefined
    if name[0] == "%":
        if is_def and undefined:
            pieces = (structs.replace(pieces[0], undefined=True), *pieces[1:])
    elif name[1:] in conventions.zeros and not is_def and register.tied is None:
        pieces, is_input = tuple(Operand(piece.size, constant=0) for piece in pieces), False
    elif name[1:] in conventions.ambient:
        is_input = False
    return RegisterOperand(name, pieces, is_def, implicit, register.tied, is_input, register.cls)


def _tie(found: Operands, tokens: list[Token], is_asm: bool) -> None:
    """Turn each tie from the number of a printed operand into the index of a definition."""
    def_at: dict[int, int] = {}
    defs = uses = implicit_uses = 0
    # An asm's flags are an operand too, but no comma sets them off.
    for number, token in enumerate(tokens, is_asm):
        if isinstance(token, str):
            continue
        count = len(token.pieces)
        if token.is_def:
            if not token.implicit:
                def_at[number], defs = defs, defs + count
            continue
        if token.implicit and token.pieces and token.pieces[0] in found.ambient_uses:
            continue
        side, first = (found.implicit_uses, implicit_uses) if token.implicit else (found.uses, uses)
        if token.tied in def_at:
            for piece, result in zip(
                range(first, first + count), range(def_at[token.tied], defs), strict=False
            ):
                side[piece] = structs.replace(side[piece], tied=result)
        if token.implicit:
            implicit_uses += count
        else:
            uses += count


def split_implicit_defs(found: Operands) -> tuple[list[Operand], list[Operand]]:
    """The registers that are written beside the results, and the rest of those that hold a result.

    $eax = MOV32r0 implicit-def $eflags, implicit-def $rax      =>  [$eflags], [the upper half of $rax]
    """
    beside: list[Operand] = []
    rest: list[Operand] = []
    for register in found.implicit:
        if not register.is_def:
            continue
        if any(overlap(piece, result) for piece in register.pieces for result in found.defs):
            rest += _uncovered(register.pieces, found.defs + rest)
        else:
            beside += _uncovered(register.pieces, beside) if beside else register.pieces
    if any(result.early for result in beside):
        # An asm may name one register both as an input and as a clobber. That is not the allocator's doing.
        read = [use for use in found.uses + found.implicit_uses if use.location]
        beside = [
            structs.replace(result, early=False) if any(overlap(result, use) for use in read) else result
            for result in beside
        ]
    return beside, rest


def overlap(one: Operand, other: Operand) -> bool:
    if one.location and other.location:
        return one.location.overlaps(other.location)
    return one.value is not None and one.value == other.value


def _uncovered(operands: tuple[Operand, ...], written: list[Operand]) -> list[Operand]:
    holes = [operand.location for operand in written if operand.location]
    pieces = []
    for operand in operands:
        if operand.location:
            runs = without(operand.location, holes)
            pieces += [structs.replace(operand, size=run.size, location=run) for run in runs]
        elif not any(overlap(operand, other) for other in written):
            pieces.append(operand)
    return pieces
