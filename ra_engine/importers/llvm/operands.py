"""An instruction's operands, sorted into what it reads and writes."""

from functools import cache, partial

from msgspec import Struct, structs

from ra_engine.importers.llvm.architecture import without
from ra_engine.importers.llvm.storage import Storage
from ra_engine.importers.llvm.syntax import Statement, register_of
from ra_engine.ir.code import Operand
from ra_engine.ir.target import Location


class RegisterOperand(Struct, frozen=True, gc=False):
    """A register operand. `killed`, `dead` and `renamable` are the compiler's claims, and are dropped."""

    name: str
    operands: tuple[Operand, ...]
    is_def: bool
    implicit: bool
    tied: int | None
    is_input: bool  # of the kind that keeps an instruction from being a constant


class Operands(Struct, gc=False):
    defs: list[Operand]  # the explicit ones, as are `uses`
    uses: list[Operand]
    implicit_defs: list[RegisterOperand]
    implicit_uses: list[Operand]
    words: list[str]  # the operands that are no registers
    clobbers: tuple[Location, ...] = ()
    has_inputs: bool = False
    ambient_uses: tuple[Operand, ...] = ()  # implicit, but not among `implicit_uses`


class OperandParser:
    """Reads each distinct operand of a function once."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._result_of = cache(partial(_register_operand, storage, True))
        self.of = cache(partial(_register_operand, storage, False))

    def spelled(self, tokens: list[str]) -> list[str]:
        """Explicit operands without their flags. It does not matter which register an undefined one is."""
        words = []
        for token in tokens:
            parsed = self.of(token)
            if parsed is None:
                words.append(token)
            elif not parsed.implicit:
                words.append("undef" if any(use.undefined for use in parsed.operands) else parsed.name)
        return words

    def sort(self, statement: Statement) -> Operands:
        found = Operands([], [], [], [], [])
        def_at: dict[int, int] = {}  # by the number of an operand, its index among the definitions
        for number, token in enumerate(statement.results):
            if result := self._result_of(token):
                def_at[number] = len(found.defs)
                found.defs += result.operands
        # An asm's flags are an operand too, but no comma sets them off.
        first = len(statement.results) + statement.opcode.startswith("INLINEASM")
        ambient = self._storage.architecture.ambient
        for number, token in enumerate(statement.operands, first):
            parsed = self.of(token)
            if parsed is None:
                if token[:8] == "<regmask":
                    found.clobbers = self._storage.lost_in_call(token)
                else:
                    found.words.append(token)
            elif parsed.implicit and parsed.name[1:] in ambient and not parsed.is_def:
                found.ambient_uses += parsed.operands
            elif not parsed.is_def:
                uses = parsed.operands
                if parsed.tied in def_at:
                    uses = _tied(uses, def_at[parsed.tied], len(found.defs))
                (found.implicit_uses if parsed.implicit else found.uses).extend(uses)
                found.has_inputs |= parsed.is_input
            elif parsed.implicit:
                found.implicit_defs.append(parsed)
            else:
                def_at[number] = len(found.defs)
                found.defs += parsed.operands
        return found


def _register_operand(storage: Storage, is_result: bool, token: str) -> RegisterOperand | None:
    register = register_of(token)
    if register is None:
        return None
    flags, name = register.flags, register.name
    if not flags and name[0] == "%":
        operands = storage.operands(register, False, False)
        return RegisterOperand(name, operands, is_result, False, register.tied, True)
    is_def = is_result or "def" in flags or "implicit-def" in flags
    implicit, undefined = "implicit" in flags or "implicit-def" in flags, "undef" in flags
    if name == "$noreg":
        return RegisterOperand(name, (), is_def, implicit, None, False)
    operands = storage.operands(register, undefined and not is_def, "early-clobber" in flags)
    architecture, is_input = storage.architecture, not undefined
    if name[0] == "%":
        if is_def and undefined:
            operands = (structs.replace(operands[0], undefined=True), *operands[1:])
    elif name[1:] in architecture.zeros and not is_def:
        operands, is_input = (Operand(operands[0].size, constant=0),), False
    elif name[1:] in architecture.ambient:
        is_input = False
    return RegisterOperand(name, operands, is_def, implicit, register.tied, is_input)


def _tied(uses: tuple[Operand, ...], first: int, defs: int) -> tuple[Operand, ...]:
    return tuple(
        structs.replace(use, tied=index) if index < defs else use for index, use in enumerate(uses, first)
    )


def split_implicit_defs(found: Operands) -> tuple[list[Operand], list[Operand]]:
    """The registers that are written beside the results, and the rest of those that hold a result.

    $eax = MOV32r0 implicit-def $eflags, implicit-def $rax      =>  [$eflags], [the upper half of $rax]
    """
    beside: list[Operand] = []
    rest: list[Operand] = []
    for parsed in found.implicit_defs:
        if any(_overlap(operand, result) for operand in parsed.operands for result in found.defs):
            rest += _uncovered(parsed.operands, found.defs + rest)
        else:
            beside += _uncovered(parsed.operands, beside) if beside else parsed.operands
    if any(result.early for result in beside):
        # An asm may name one register both as an input and as a clobber. That is not the allocator's doing.
        read = [use for use in found.uses + found.implicit_uses if use.location]
        beside = [
            structs.replace(result, early=False) if any(_overlap(result, use) for use in read) else result
            for result in beside
        ]
    return beside, rest


def _overlap(one: Operand, other: Operand) -> bool:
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
        elif not any(_overlap(operand, other) for other in written):
            pieces.append(operand)
    return pieces
