"""What ACO's opcodes do, in the model's terms."""

import re
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from ra_engine.importers.aco.copies import PHIS
from ra_engine.importers.aco.slots import Slots
from ra_engine.importers.aco.syntax import RawBlock, Statement
from ra_engine.ir.code import OPERATION, PHI, Instruction, Operand, Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location

_TIED_USES = {
    2: re.compile(r"v_f?mac_|v_pk_fmac_|s_fmac_|v_interp_p2_f32$|v_writelane_b32|v_dot\dc_|image_"),
    0: re.compile(r"s_(addk|mulk|cmovk)_"),
    3: re.compile(r"buffer_"),
}
_IMMEDIATE = re.compile(r"imm:(-?\d{1,10})")
_Builder = Callable[[int, Statement, RawBlock, Slots], Instruction]


def instruction(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    if "vgpr_spill" in statement.rest and "_dword" in statement.opcode:
        return _scratch_access(number, statement, slots)
    return _BUILDERS.get(statement.opcode, _operation)(number, statement, block, slots)


@cache
def _traits(opcode: str) -> tuple[int | None, bool, bool]:
    """The use that is tied to the first result, whether it always has an effect, and whether it branches."""
    tied = next((index for index, pattern in _TIED_USES.items() if pattern.match(opcode)), None)
    branches = opcode.startswith(("p_branch", "p_cbranch"))
    return tied, branches or "atomic" in opcode or "_rtn" in opcode, branches


def _operation(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    opcode, defs, uses = statement.opcode, statement.defs, statement.uses
    tied, effect, branches = _traits(opcode)
    if tied is not None and defs and tied < len(uses) and uses[tied].value:
        uses = (*uses[:tied], replace(uses[tied], tied=0), *uses[tied + 1 :])
    if not effect:  # writing a bare register is an effect, and so is having no result
        effect = (defs[0].value is None or defs[-1].value is None) if defs else opcode != "s_nop"
    return Instruction(
        number,
        OPERATION,
        opcode,
        defs,
        uses,
        clobbers=_rest_of_dword(statement) if defs and defs[0].size & 3 else (),
        effect=effect,
        branch=branches,
        attributes="" if branches else statement.rest,
        text=statement.text,
        line=statement.line,
    )


def _rest_of_dword(load: Statement) -> tuple[Location, ...]:
    """A load overwrites whole registers, unless its name says d16."""
    location = load.defs[0].location
    if location is None or "d16" in load.opcode + load.rest or not re.search("_load_|ds_read", load.opcode):
        return ()
    start = location.start & ~3
    return (Location(location.file, start, (location.end + 3 & ~3) - start),)


def with_literal_restored(folded: Instruction) -> Instruction:
    """`s_add_i32 a, 0x100` becomes `s_addk_i32 a imm:256`, which still reads that constant."""
    immediate = _IMMEDIATE.search(folded.attributes)
    if immediate is None:
        return folded
    sign_extended = (int(immediate[1]) + 0x8000) % 0x10000 - 0x8000
    return replace(folded, uses=(*folded.uses, Operand(4, constant=sign_extended)))


def _move(
    number: int,
    role: Role,
    statement: Statement,
    uses: tuple[Operand, ...],
    defs: tuple[Operand, ...] | None = None,
) -> Instruction:
    defs = statement.defs if defs is None else defs
    return Instruction(number, role, statement.opcode, defs, uses, text=statement.text, line=statement.line)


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
        return _operation(number, statement, block, slots)
    _require(statement, len(statement.defs) == len(statement.uses))
    uses = tuple(
        [_sized(use, result.size) for result, use in zip(statement.defs, statement.uses, strict=True)]
    )
    return _move(number, Role.COPY if len(uses) == 1 else Role.PARALLEL_COPY, statement, uses)


def _phi(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    sources = block.linear if statement.opcode == "p_linear_phi" else block.logical
    _require(statement, len(statement.defs) == 1 and len(statement.uses) == len(sources))
    defs, size = statement.defs, statement.defs[0].size
    uses = tuple([use if use.value else _sized(use, size) for use in statement.uses])
    return Instruction(
        number,
        PHI,
        statement.opcode,
        defs,
        uses,
        sources=tuple(sources),
        text=statement.text,
        line=statement.line,
    )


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
    start = _operation(number, statement, block, slots)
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
        return _operation(number, statement, block, slots)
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
    slot = Operand(4, None, slots.scratch(statement))
    if not statement.defs:
        uses = (*_as_address(statement.uses[:-1]), statement.uses[-1])
        return _move(number, Role.SPILL, statement, uses, (slot,))
    _require(statement, len(statement.defs) == 1)
    reload = _move(number, Role.RELOAD, statement, (*_as_address(statement.uses), slot))
    return replace(reload, clobbers=_rest_of_dword(statement)) if statement.defs[0].size & 3 else reload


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
