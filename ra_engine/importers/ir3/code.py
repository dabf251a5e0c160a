"""A paired listing as the model's instructions."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle

from msgspec import structs

from ra_engine.importers.common.opcodes import known_opcodes, why_unknown
from ra_engine.importers.ir3.naming import Naming
from ra_engine.importers.ir3.pairing import COLLECT, PARALLEL_COPY, PHI, RELOAD, SPILL, SPLIT, Paired
from ra_engine.importers.ir3.syntax import PLAIN, Kind, Statement, Token, setting
from ra_engine.importers.ir3.target import (
    ALLOCATED,
    ELEMENT_BYTES,
    FULL,
    HALF,
    MEMORY,
    PREDICATE,
    SHARED,
    SHARED_HALF,
)
from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location, Target

_ROLES = {
    PARALLEL_COPY: Role.PARALLEL_COPY,
    PHI: Role.PHI,
    SPLIT: Role.SPLIT,
    COLLECT: Role.COLLECT,
    SPILL: Role.SPILL,
    RELOAD: Role.RELOAD,
}
_KNOWN = known_opcodes(__package__)
# A move of whole registers, whatever their type. Repeated, it moves a vector.
_COPY = re.compile(r"(?:\(rpt([1-9]\d?)\))?mov\.([fsu](16|32))\2")
_UNIFORM = f"u{PLAIN}"
_OPERAND_COUNTS = {Role.SPLIT: 2, Role.SPILL: 3, Role.RELOAD: 4}
_BRANCHES = frozenset(
    ["jump", "br", "braa", "brao", "bany", "ball", "predt", "predf", "getone", "getlast", "shps"]
)


class Translation:
    """Of one listing. `earlier` is None for the allocator's input."""

    def __init__(self, paired: Sequence[Paired], earlier: "Translation | None", target: Target) -> None:
        self.naming: Naming = Naming(paired, earlier.naming if earlier else None)
        self._files = {name: cls.file for name, cls in target.classes.items()}
        self._earlier_code: Mapping[int, Instruction] = earlier._code if earlier else {}
        self._code: dict[int, Instruction] = {}
        self._input: Mapping[int, tuple[Token, ...]] = earlier._input if earlier else self.naming.tokens

    def instruction(self, paired: Paired, predecessors: tuple[str, ...]) -> Instruction:
        statement, tokens = paired.printed.statement, self.naming.tokens[paired.id]
        opcode, earlier = statement.opcode, self._earlier_code.get(paired.id)
        role = _ROLES.get(opcode) or _plain_role(statement, tokens)
        if len(tokens) != _OPERAND_COUNTS.get(role, len(tokens)) or len(tokens) < paired.results:
            raise InputError(f"{opcode} has {len(tokens)} operands", paired.printed.line)
        defs, uses = self._operands(paired, role, tokens)
        is_operation = role is Role.OPERATION
        if not is_operation and opcode in _ROLES and any(token.modifier != PLAIN for token in tokens):
            raise InputError(f"{opcode} cannot have modifiers", paired.printed.line)
        if tokens and tokens[0].cls == PREDICATE and earlier and paired.id in self._input:
            tokens = _before_demotion(tokens, self._input[paired.id])
        commutes = _commutes(opcode, tokens, earlier)
        is_added = earlier is None and bool(self._earlier_code)  # the allocator adds only moves
        signature = (
            _signature(statement, tokens, bool(commutes))
            if is_operation
            else _move_signature(role, statement, tokens)
        )
        unchecked = None if is_operation else _why_misshapen(role, statement, tokens)
        if earlier and paired.id not in self._input and signature != earlier.signature:
            unchecked = f"it is not the instruction that was added on line {earlier.line}"
        self._code[paired.id] = instruction = Instruction(
            paired.id,
            role,
            opcode,
            tuple(defs),
            tuple(uses),
            sources=predecessors if role is Role.PHI else (),
            effect=is_operation and (not defs or is_added or statement.mnemonic == "atomic"),
            branch=opcode in _BRANCHES and not is_added,
            commutes=commutes,
            attributes=", ".join(statement.settings) if is_operation else "",
            text=statement.text,
            line=paired.printed.line,
            signature=signature,
            unchecked=unchecked if statement.mnemonic in _KNOWN else why_unknown(opcode),
        )
        return instruction

    def _operands(
        self, paired: Paired, role: Role, tokens: tuple[Token, ...]
    ) -> tuple[list[Operand], list[Operand]]:
        results = [token for token in tokens[: paired.results] if token.kind is Kind.STORED]
        tied = next((index for index, token in enumerate(results) if token.tied), None)
        defs = [self._operand(token) for token in results]
        uses = [self._operand(token, tied) for token in tokens[paired.results :]]
        if role is Role.OPERATION:
            return defs, uses
        if role is Role.SPILL:
            slot = _slot(paired, setting(paired.printed, "dst_offset"), tokens[2], tokens[1])
            return [slot], [uses[1], _base(uses[0])]
        if role is Role.RELOAD:
            slot = _slot(paired, tokens[2].constant, tokens[3], tokens[0])
            if slot.size > tokens[0].size:
                raise InputError(f"it loads {slot.size} bytes, more than its result has", paired.printed.line)
            return defs, [slot, _base(uses[0])]
        opcode = paired.printed.statement.opcode
        if not defs:
            raise InputError(f"{opcode} has no result", paired.printed.line)
        element = ELEMENT_BYTES[tokens[0].cls]
        if role is Role.SPLIT:
            return defs, [_part(uses[0], setting(paired.printed, "off") * element, defs[0].size)]
        if role is Role.COLLECT:
            return defs, [_literal_as(use, element) for use in uses]
        if role is Role.REMAT and _converts(opcode, tokens):
            return defs, [
                Operand(
                    defs[0].size,
                    constant=f"{opcode} {tokens[0].modifier.removesuffix(PLAIN)}{tokens[1].constant}",
                )
            ]
        return defs, [
            _literal_as(use, defs[min(index, len(defs) - 1)].size) for index, use in enumerate(uses)
        ]

    def _operand(self, token: Token, tied: int | None = None) -> Operand:
        size = token.size
        if token.kind is not Kind.STORED:
            return Operand(size, constant=token.constant, undefined=token.kind is Kind.UNDEFINED)
        location = fixed = None
        if token.register is not None:
            location = Location(self._files[token.cls], token.register * ELEMENT_BYTES[token.cls], size)
        if token.name and token.cls in self.naming.unallocated:
            location, fixed = None, location
        value = self.naming.values.get(token.name) if token.name else None
        if location is None and token.name:
            value = value or Value(token.name, token.cls, size)
        elif value and (value.cls != token.cls or value.size < size):
            value = None
        return Operand(
            size, value, location, fixed=fixed, tied=tied if token.tied else None, early=token.early
        )


def _plain_role(statement: Statement, tokens: tuple[Token, ...]) -> Role:
    """The allocator adds and deletes plain moves, so they are moves in every listing."""
    if statement.mnemonic not in ("mov", "cov") or len(tokens) != 2 or statement.settings:
        return Role.OPERATION
    if any(token.array_offset is not None or token.extent or token.cls not in ALLOCATED for token in tokens):
        return Role.OPERATION
    result, source = tokens
    if source.kind is Kind.CONSTANT:
        return Role.REMAT if statement.opcode[0] != "(" and source.modifier == PLAIN else Role.OPERATION
    copy = _COPY.fullmatch(statement.opcode)
    if copy is None or (result.modifier, source.modifier) != (PLAIN, f"(r){PLAIN}" if copy[1] else PLAIN):
        return Role.OPERATION
    size = (int(copy[1] or 0) + 1) * int(copy[3]) // 8
    return Role.COPY if result.size == source.size == size else Role.OPERATION


def _converts(opcode: str, tokens: tuple[Token, ...]) -> bool:
    """Whether a move of a constant gives other bits than it names. A half float is read from a full one."""
    result, source = tokens
    copy = _COPY.fullmatch(opcode)
    if copy is None or result.modifier != PLAIN or result.size * 8 != int(copy[3]):
        return True
    return copy[2] == "f16" and isinstance(source.constant, str)


def _signature(statement: Statement, tokens: tuple[Token, ...], commutes: bool) -> tuple[str, ...]:
    """Such as ("add.f", "_, (neg)_, half _"). The shared allocator may take any operand out of its file."""
    shapes = [
        token.modifier
        if token.mask == 1 and token.cls == FULL and token.array_offset is None
        else _shape(token)
        for token in tokens
    ]
    if commutes:  # a negation may go with its factor or stay behind
        shapes[1:3] = sorted(shapes[1:3])
    return statement.opcode, ", ".join(shapes) or "no operands", *statement.settings


def _before_demotion(tokens: tuple[Token, ...], original: tuple[Token, ...]) -> tuple[Token, ...]:
    """The scalar unit sets a predicate marked `u`, from shared registers. Any other unit may do it too."""
    result, *sources = tokens
    if not original or original[0].modifier != _UNIFORM:
        return tokens
    if result.modifier == PLAIN:
        return structs.replace(result, modifier=_UNIFORM), *sources
    if any(source.kind is Kind.STORED and source.cls in (FULL, HALF) for source in sources):
        return structs.replace(result, modifier=f"{result.modifier} from ordinary registers"), *sources
    return tokens


def _move_signature(role: Role, statement: Statement, tokens: tuple[Token, ...]) -> tuple[str, ...]:
    """Sources may become immediates, and a parallel copy may get other entries: those are followed."""
    if role is Role.PARALLEL_COPY:
        return (statement.opcode,)
    shaped = tokens if role is Role.SPLIT else tokens[1:2] if role is Role.SPILL else tokens[:1]
    return statement.opcode, ", ".join(map(_shape, shaped)), *statement.settings


def _why_misshapen(role: Role, statement: Statement, tokens: tuple[Token, ...]) -> str | None:
    """The allocator's own moves have no partner, so their sizes can only be held against each other."""
    if len(statement.settings) != (role in (Role.SPLIT, Role.SPILL)):
        return f"{statement.opcode} cannot have {', '.join(statement.settings)}"
    if role is Role.COLLECT:
        result, *sources = tokens
        given = sum(1 << index for index, source in enumerate(sources) if source.kind is not Kind.UNDEFINED)
        fits = result.array_offset is not None or not (given & ~result.mask or result.mask >> len(sources))
    elif role is Role.SPILL:
        fits = tokens[2].constant == tokens[1].elements
    elif role is Role.RELOAD:
        fits = tokens[3].constant == tokens[0].elements
    elif role in (Role.PHI, Role.PARALLEL_COPY):
        results = tokens[:1] if role is Role.PHI else tokens[: len(tokens) // 2]
        moved = zip(cycle(results), tokens[len(results) :])
        fits = all(
            source.kind is not Kind.STORED or source.elements == result.elements for result, source in moved
        )
    else:
        fits = True
    return None if fits else f"the operands of {statement.opcode} disagree about its size"


def _shape(token: Token) -> str:
    half = "half " if token.cls in (HALF, SHARED_HALF) else ""
    element = "" if token.array_offset is None else f"[{token.array_offset} of {token.elements}]"
    return f"{half}{token.modifier}{element}{'' if token.mask == 1 else f' (wrmask={token.mask:#x})'}"


def _commutes(opcode: str, tokens: tuple[Token, ...], earlier: Instruction | None) -> tuple[int, ...]:
    """The shared allocator may swap a mad's factors when it moves one out of its file."""
    if earlier:
        return earlier.commutes
    is_mad = "mad." in opcode and len(tokens) == 4
    return (0, 1) if is_mad and any(token.cls in (SHARED, SHARED_HALF) for token in tokens) else ()


def _slot(paired: Paired, offset: int | str | None, count: Token, data: Token) -> Operand:
    if not isinstance(offset, int) or not isinstance(count.constant, int):
        raise InputError("spill code has no immediate for its offset or count", paired.printed.line)
    size = count.constant * ELEMENT_BYTES[data.cls]
    return Operand(size, location=Location(MEMORY, offset, size))


def _base(register: Operand) -> Operand:
    """Spill code adds its offset to a register, in which the spiller has put 0."""
    if register.location is None:
        return structs.replace(register, address=True)
    return Operand(register.size, location=register.location, constant=0, address=True)


def _part(whole: Operand, offset: int, size: int) -> Operand:
    if whole.undefined or offset + size > whole.size:
        return Operand(size, undefined=True)
    location = whole.location and whole.location.part(offset, size)
    return Operand(size, whole.value, location, offset if whole.value else 0, whole.constant)


def _literal_as(source: Operand, size: int) -> Operand:
    """An immediate or an undef is printed without a size of its own: it fills its destination."""
    if source.value or source.location or source.size == size:
        return source
    return structs.replace(source, size=size)
