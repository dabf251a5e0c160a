"""What ACO's opcodes do, in the model's terms."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from ra_engine.importers.aco.copies import PHIS
from ra_engine.importers.aco.encodings import lengthened
from ra_engine.importers.aco.slots import Slots
from ra_engine.importers.aco.subdword import is_pseudo, overwritten_around, relative_to_values
from ra_engine.importers.aco.syntax import PLAIN, RawBlock, Statement
from ra_engine.importers.common.opcodes import known_opcodes, why_unknown
from ra_engine.ir.code import OPERATION, PHI, Instruction, Operand, Role
from ra_engine.ir.errors import InputError

_KNOWN = known_opcodes(__package__)
# The uses that are tied to the first results, in their order.
_TIED_USES = {
    (7, 10): re.compile(r"image_bvh8_"),
    (2,): re.compile(r"v_f?mac_|v_pk_fmac_|s_fmac_|v_interp_p2_f32$|v_writelane_b32|v_dot\dc_|image_"),
    (0,): re.compile(r"s_(addk|mulk|cmovk)_|ds_bvh_stack_"),
    (1,): re.compile(r"s_bitset"),
    (3,): re.compile(r"buffer_"),
}
# These do nothing but give their results.
_PURE = re.compile(
    r"v_|s_(?!sendmsg|swappc|call|barrier|atomic|buffer_atomic)|lds_|ds_(read|swizzle|b?permute)"
    r"|(t?buffer|flat|global|scratch)_load|image_(load|sample|gather|get|msaa|bvh)"
    r"|p_(v_|s_|cvt|extract|insert|as_uniform|constaddr|load_symbol|interp|bpermute|permlane|elect|is_helper"
    r"|wqm|reduce|inclusive|exclusive|start_linear)"
)
_SCRATCH_ACCESS = re.compile(r"(?:scratch|buffer)_(load|store)_dword(?:x([234]))?")
_OFFSET = re.compile(r"offset:\S+ ?")
_Builder = Callable[[int, Statement, RawBlock, Slots], Instruction]


class _Traits(NamedTuple):
    tied: tuple[int, ...]
    effect: bool
    branch: bool
    unchecked: str | None


def instruction(
    number: int, statement: Statement, block: RawBlock, slots: Slots, original: Statement | None = None
) -> Instruction:
    """`original` is its partner in the reference."""
    if statement.rest and "vgpr_spill" in statement.rest:
        return _scratch_access(number, statement, slots)
    if statement.opcode in _BUILDERS:
        return _BUILDERS[statement.opcode](number, statement, block, slots)
    return _operation(number, statement, original)


@cache
def _traits(opcode: str) -> _Traits:
    branch = opcode.startswith(("p_branch", "p_cbranch"))
    return _Traits(
        tied=next((indexes for indexes, pattern in _TIED_USES.items() if pattern.match(opcode)), ()),
        effect=not _PURE.match(opcode),
        branch=branch,
        unchecked=None if opcode in _KNOWN else why_unknown(opcode),
    )


@lru_cache(maxsize=1 << 12)
def _signature(
    opcode: str, classes: str, uses: int, modifiers: tuple[str, ...], attributes: str
) -> tuple[str, ...]:
    """Such as ("v_add_f32", "v1 = _, -|_|", "clamp"). The validator compares constants as operands."""
    operands = ", ".join(modifiers or [PLAIN] * uses) or "no operands"
    return (
        opcode,
        f"{classes} = {operands}" if classes else operands,
        *filter(None, re.split(r"(?<!,) ", attributes)),
    )


@lru_cache(maxsize=1 << 12)
def _template(
    opcode: str, classes: str, uses: int, modifiers: tuple[str, ...], attributes: str
) -> tuple[Instruction, bool]:
    """All of an operation but its operands, and whether it has a tie, a vector or a selection of bytes."""
    tied, effect, branch, unchecked = _traits(opcode)
    if not effect:  # writing a bare register is an effect, and so is having no result
        effect = (":" in classes or "volatile" in attributes) if classes else opcode != "s_nop"
    template = Instruction(
        0,
        OPERATION,
        opcode,
        effect=effect,
        branch=branch,
        attributes="" if branch else attributes,
        signature=_signature(opcode, classes, uses, modifiers, attributes),
        unchecked=unchecked,
    )
    return template, bool(tied) or "(" in "".join(modifiers) or "_sel:" in attributes


def _operation(number: int, statement: Statement, original: Statement | None = None) -> Instruction:
    opcode, uses = statement.opcode, statement.uses
    template, has_rules = _template(opcode, statement.classes, len(uses), statement.modifiers, statement.rest)
    made = replace(
        template, id=number, defs=statement.defs, uses=uses, text=statement.text, line=statement.line
    )
    if has_rules or statement.is_subdword or (original and original.opcode != opcode):
        return _by_rules(made, statement, original)
    return made


def _by_rules(made: Instruction, statement: Statement, original: Statement | None) -> Instruction:
    """With its constraints, and a signature that the allocator's harmless changes leave alone."""
    opcode, defs = statement.opcode, statement.defs
    plain, commutes = (
        replace(statement, uses=_constrained(statement, _traits(opcode).tied)),
        tuple[int, ...](),
    )
    if original and original.opcode != opcode:
        plain, commutes = lengthened(plain, original)
    has_selection = statement.is_subdword or "_sel:" in statement.rest or "hi(" in "".join(plain.modifiers)
    if has_selection and not is_pseudo(opcode):
        plain = relative_to_values(plain)
    return replace(
        made,
        uses=plain.uses,
        clobbers=overwritten_around(statement) if defs and defs[0].size & 3 else (),
        commutes=commutes if commutes and len(set(plain.modifiers[:2])) < 2 else (),
        signature=_signature(plain.opcode, plain.classes, len(plain.uses), plain.modifiers, plain.rest),
    )


def _constrained(statement: Statement, tied: tuple[int, ...]) -> tuple[Operand, ...]:
    """Operands in parentheses are one vector to the hardware, so each must follow the one before it."""
    uses = list(statement.uses)
    first_of = list(range(len(uses)))
    for index, modifier in enumerate(statement.modifiers[:-1]):
        is_open = modifier.startswith("(") or first_of[index] < index
        if is_open and modifier.count(")") <= modifier.count("("):
            first_of[index + 1] = first_of[index]
            if before := uses[index].fixed if first_of[index] < index else uses[index].location:
                uses[index + 1] = replace(
                    uses[index + 1], fixed=before.part(before.size, uses[index + 1].size)
                )
    for index, first in enumerate(first_of):
        if first in tied[: len(statement.defs)] and uses[index].value:
            # A tied vector is printed as read late, but its result is meant to overwrite it.
            uses[index] = replace(uses[index], tied=tied.index(first) if index == first else None, late=False)
    return tuple(uses)


def _move(
    number: int,
    role: Role,
    statement: Statement,
    uses: tuple[Operand, ...],
    defs: tuple[Operand, ...] | None = None,
    sources: tuple[str, ...] = (),
) -> Instruction:
    """A move has no modifiers, and only spill code has attributes. Its slot is followed, not compared."""
    if any(modifier != PLAIN and not modifier.endswith(" undef") for modifier in statement.modifiers):
        raise InputError(f"{statement.opcode} cannot have modifiers", statement.line)
    attributes = statement.rest and _OFFSET.sub("", statement.rest)
    if attributes and "vgpr_spill" not in attributes:
        raise InputError(f"{statement.opcode} cannot have {statement.rest[:60]!r}", statement.line)
    return Instruction(
        number,
        role,
        statement.opcode,
        statement.defs if defs is None else defs,
        uses,
        sources=sources,
        effect=":" in statement.classes,
        text=statement.text,
        line=statement.line,
        signature=_signature(statement.opcode, statement.classes, len(statement.uses), (), attributes),
    )


def _sized(use: Operand, size: int) -> Operand:
    """Constants and bare registers print no width."""
    if use.value or use.size == size or use.undefined:
        return use
    return replace(use, size=size, location=use.location and use.location.part(0, size))


def _require(statement: Statement, is_right: bool) -> None:
    if not is_right:
        raise InputError(f"{statement.opcode} has the wrong number of operands", statement.line)


def copy(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    if statement.opcode == "p_wqm" and len(statement.defs) != len(statement.uses):
        return _operation(number, statement)
    _require(statement, len(statement.defs) == len(statement.uses))
    uses = tuple(
        [_sized(use, result.size) for result, use in zip(statement.defs, statement.uses, strict=True)]
    )
    return _move(number, Role.COPY if len(uses) == 1 else Role.PARALLEL_COPY, statement, uses)


def _phi(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    sources = block.linear if statement.opcode == "p_linear_phi" else block.logical
    _require(statement, len(statement.defs) == 1 and len(statement.uses) == len(sources))
    uses = tuple([use if use.value else _sized(use, statement.defs[0].size) for use in statement.uses])
    return _move(number, PHI, statement, uses, sources=sources)


def _create_vector(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    """The constants share the bytes that the other operands leave."""
    _require(statement, len(statement.defs) == 1)
    constants = sum(use.constant is not None for use in statement.uses)
    spare = statement.defs[0].size - sum(use.size for use in statement.uses if use.constant is None)
    uses, offset = [], 0
    for use in statement.uses:
        if use.constant is not None:
            share = max(1, spare // constants)
            fitting = min(1 << share.bit_length() - 1, offset & -offset if offset & 3 else 8)
            use = _sized(use, share if constants == 1 else fitting)
            spare, constants = spare - use.size, constants - 1
        uses.append(use)
        offset += use.size
    return _move(number, Role.COLLECT, statement, tuple(uses))


def _start_linear(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    if statement.uses:
        return _create_vector(number, statement, block, slots)
    start = _operation(number, statement)
    holder = statement.defs[0].value if statement.defs and statement.defs[0].location is None else None
    return replace(start, clobbers=slots.all_lanes(holder.name)) if holder else start


def _split_vector(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    _require(statement, len(statement.uses) == 1 and bool(statement.defs))
    whole = _sized(statement.uses[0], sum(part.size for part in statement.defs))
    return _move(number, Role.SPLIT, statement, (whole,))


def _extract_vector(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    _require(statement, len(statement.uses) == 2 and len(statement.defs) == 1)
    whole, index = statement.uses
    size = statement.defs[0].size
    if (
        whole.value is None
        or not isinstance(index.constant, int)
        or not 0 <= index.constant * size < whole.size
    ):
        return _operation(number, statement)
    offset = index.constant * size
    size = min(size, whole.size - offset)
    location, fixed = (place and place.part(offset, size) for place in (whole.location, whole.fixed))
    return _move(
        number, Role.COPY, statement, (Operand(size, whole.value, location, offset=offset, fixed=fixed),)
    )


def _as_address(uses: tuple[Operand, ...]) -> tuple[Operand, ...]:
    return tuple([replace(use, address=True, late=False) for use in uses if use.value])


def _lane_access(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    location = slots.lanes(statement, block.name)
    slot, holder = Operand(location.size, None, location), _as_address(statement.uses[:1])
    if statement.opcode == "p_reload":
        return _move(number, Role.RELOAD, statement, (*holder, slot))
    return _move(number, Role.SPILL, statement, (*holder, _sized(statement.uses[2], slot.size)), (slot,))


def _scratch_access(number: int, statement: Statement, slots: Slots) -> Instruction:
    access = _SCRATCH_ACCESS.fullmatch(statement.opcode)
    if access is None:
        raise InputError(f"{statement.opcode} is no spill code that radbg knows", statement.line)
    is_load, size = access[1] == "load", 4 * int(access[2] or 1)
    _require(statement, len(statement.defs) == is_load and len(statement.uses) > 1)
    if not 0 <= size - (statement.defs or statement.uses[-1:])[0].size < 4:
        raise InputError(
            f"{statement.opcode} moves {size} bytes, which its value does not have", statement.line
        )
    slot = Operand(size, None, slots.scratch(statement, size))
    if not is_load:
        uses = (*_as_address(statement.uses[:-1]), _whole_registers(statement.uses[-1]))
        return _move(number, Role.SPILL, statement, uses, (slot,))
    reload = _move(
        number,
        Role.RELOAD,
        statement,
        (*_as_address(statement.uses), slot),
        (_whole_registers(statement.defs[0]),),
    )
    return replace(reload, clobbers=overwritten_around(statement)) if statement.is_subdword else reload


def _whole_registers(operand: Operand) -> Operand:
    """Spill code cannot select bytes, so a small value must start its register."""
    location = operand.location
    if location is None or not location.start & 3:
        return operand
    return replace(operand, fixed=location.part(-(location.start & 3), location.size))


_BUILDERS: dict[str, _Builder] = {
    **dict.fromkeys(PHIS, _phi),
    "p_parallelcopy": copy,
    "p_wqm": copy,
    "p_create_vector": _create_vector,
    "p_start_linear_vgpr": _start_linear,
    "p_split_vector": _split_vector,
    "p_extract_vector": _extract_vector,
    "p_spill": _lane_access,
    "p_reload": _lane_access,
}
