"""The shorter encodings that the allocator may choose, each turned back into the operation it stands for."""

import struct

from msgspec.structs import replace

from ra_engine.importers.aco.syntax import PLAIN, Statement
from ra_engine.ir.code import Operand

# These add to their own result. They are the longer opcode with its third operand tied.
_ACCUMULATING = {
    "v_mac_f32": ("v_mad_f32",),
    "v_mac_f16": ("v_mad_f16", "v_mad_legacy_f16"),
    "v_mac_legacy_f32": ("v_mad_legacy_f32",),
    "v_fmac_f32": ("v_fma_f32",),
    "v_fmac_f16": ("v_fma_f16",),
    "v_fmac_legacy_f32": ("v_fma_legacy_f32",),
    "v_pk_fmac_f16": ("v_pk_fma_f16",),
    "v_dot2c_f32_f16": ("v_dot2_f32_f16",),
    "v_dot4c_i32_i8": ("v_dot4_i32_i8",),
}
# These hold a literal of 16 bits, which is sign-extended.
_WITH_IMMEDIATE = {
    "s_addk_i32": ("s_add_i32", "s_add_u32"),
    "s_mulk_i32": ("s_mul_i32",),
    "s_cmovk_i32": ("s_cselect_b32",),
}
# These hold the number of the one bit that the constant changes.
_ONE_BIT = {
    f"s_bitset{bit}_b{width}": f"s_{name}_b{width}"
    for bit, name in enumerate(("and", "or"))
    for width in (32, 64)
}


def lengthened(short: Statement, original: Statement) -> tuple[Statement, tuple[int, ...]]:
    """`short` with the original's opcode and operands, if a rule allows, and the uses that commute."""
    if original.opcode in _ACCUMULATING.get(short.opcode, ()):
        return _accumulating(short, original), (0, 1) if len(short.uses) > 1 else ()
    if short.modifiers or not short.uses or len(original.uses) < 2:
        return short, ()
    if original.opcode in _WITH_IMMEDIATE.get(short.opcode, ()):
        return _with_immediate(short, original), ()
    if original.opcode == _ONE_BIT.get(short.opcode):
        return _one_bit(short, original), ()
    return short, ()


def _accumulating(short: Statement, original: Statement) -> Statement:
    """From GFX11 on, the packed one repeats an inline constant in both halves without being asked."""
    repeated = [f"{PLAIN}.xx" if use.constant is not None else PLAIN for use in original.uses]
    is_implied = (
        short.opcode == "v_pk_fmac_f16" and not short.modifiers and original.modifiers == tuple(repeated)
    )
    return replace(
        short, opcode=original.opcode, modifiers=original.modifiers if is_implied else short.modifiers
    )


def _with_immediate(short: Statement, original: Statement) -> Statement:
    """An unsigned add sets scc otherwise than a signed one. A select takes its first operand on scc."""
    name, _, digits = short.rest.partition(":")
    if name != "imm" or not digits.removeprefix("-").isdigit() or not -0x8000 <= int(digits[:9]) <= 0xFFFF:
        return short
    if original.opcode == "s_add_u32" and not _has_dead_scc(original):
        return short
    literal = Operand(4, constant=(int(digits) + 0x8000) % 0x10000 - 0x8000)
    index = short.opcode != "s_cmovk_i32" and original.uses[1].constant is not None
    return replace(
        short, opcode=original.opcode, rest="", uses=(*short.uses[:index], literal, *short.uses[index:])
    )


def _one_bit(short: Statement, original: Statement) -> Statement:
    """It leaves scc alone, so the original's must be dead."""
    bit, width = short.uses[0].constant, int(short.opcode[-2:])
    if (
        not isinstance(bit, int)
        or not 0 <= bit < width
        or len(short.uses) != 2
        or not _has_dead_scc(original)
    ):
        return short
    mask = 1 << bit if short.opcode.startswith("s_bitset1") else (1 << width) - 1 ^ 1 << bit
    index = original.uses[0].constant is None
    constant = original.uses[index]
    if mask not in _bit_patterns(constant, width):
        if width == 64:  # an operand compares by 32 bits, and would hide a change above them
            return short
        constant = Operand(4, constant=mask)
    uses = (short.uses[1], constant) if index else (constant, short.uses[1])
    return replace(short, opcode=original.opcode, classes=f"{short.classes}, s1", uses=uses)


def _has_dead_scc(statement: Statement) -> bool:
    value = statement.defs[-1].value if len(statement.defs) == 2 else None
    return value is not None and f"(kill)%{value.name}:scc" in statement.text


def _bit_patterns(operand: Operand, width: int) -> tuple[int, ...]:
    """A literal is printed in 32 bits, without saying how it is extended."""
    constant = operand.constant
    if isinstance(constant, int):
        return constant % (1 << width), ((constant + (1 << 31)) % (1 << 32) - (1 << 31)) % (1 << width)
    if constant is None or "PI" in constant:
        return ()
    return (int.from_bytes(struct.pack(">d" if width == 64 else ">f", min(float(constant), 4.0))),)
