"""Which bytes of its register an operation really reads or writes.

Where the allocator puts a small value above byte 0, it must also make the instruction select those bytes.
Counted from the value's own first byte, the selection is the same before and after:

    buffer_store_short ..., %5      =>      buffer_store_short_d16_hi ..., %5:v[2][16:32]
"""

import re
from typing import NamedTuple

from msgspec.structs import replace

from ra_engine.importers.aco.syntax import PLAIN, Statement
from ra_engine.ir.code import Operand
from ra_engine.ir.target import Location

_RESULT = -1  # in the place of an operand's index
# An opcode that selects an upper half, its form for the lower one, and the operand that it selects in.
_UPPER_HALF_OPCODES = [
    (re.compile(r"(buffer_store_(?:byte|short))_d16_hi"), r"\1", 3),
    (re.compile(r"(buffer_store_format_d16)_hi(_x)"), r"\1\2", 3),
    (re.compile(r"((?:flat|global|scratch)_store_(?:byte|short))_d16_hi"), r"\1", 2),
    (re.compile(r"(ds_write_b\d+)_d16_hi"), r"\1", 1),
    (re.compile(r"(\w+_(?:load|read)_\w+_d16)_hi(_x|)"), r"\1\2", _RESULT),
    (re.compile(r"(\w+_fma_mix)hi(\w+)"), r"\1lo\2", _RESULT),
    (re.compile(r"(v_interp_p2)_hi(_f16)"), r"\1\2", _RESULT),
]
_BITWISE = re.compile(r"(v_(?:cndmask|mov|not|and|or|xor))_b16")  # the low half of the 32-bit operation
_SDWA = re.compile(r"(?:dst|src([01]))_sel:(?:([su])(byte|word)([0-3])|dword)")
_UPPER_HALF = re.compile(r"hi\((.*?)\)")


class _Selection(NamedTuple):
    byte: int = 0
    size: int | None = None  # None is as much as the opcode takes
    is_signed: bool = False


def is_pseudo(opcode: str) -> bool:
    """These are lowered after allocation, for whichever bytes their operands have."""
    return opcode.startswith("p_") and not opcode.startswith("p_v_")


def relative_to_values(statement: Statement) -> Statement:
    """With each selection among its modifiers, in one spelling, unless it is the whole value."""
    opcode, selections = _opcode_selections(statement)
    attributes = []
    for word in statement.rest.split():
        if sdwa := _SDWA.fullmatch(word):
            size = {"byte": 1, "word": 2, None: 4}[sdwa[3]]
            selections[int(sdwa[1] or _RESULT)] = _Selection(size * int(sdwa[4] or 0), size, sdwa[2] == "s")
        elif word == "opsel_hi":
            selections[_RESULT] = _Selection(2)
        elif (
            word != "dst_preserve" or "dst_sel" not in statement.rest
        ):  # it is printed for every small result
            attributes.append(word)
    modifiers = list(statement.modifiers or [PLAIN] * len(statement.uses))
    for index, use in enumerate(statement.uses):
        if "hi(" in modifiers[index]:  # in a mixed-precision fma it also says that the operand is a half
            modifiers[index] = _UPPER_HALF.sub(r"lo(\1)" if "_mix" in opcode else r"\1", modifiers[index])
            selections[index] = _Selection(2)
        elif ".yy" in modifiers[index] and use.size == 2:
            modifiers[index], selections[index] = modifiers[index].replace(".yy", ".xx"), _Selection(2)
        modifiers[index] += _spelled(use, selections.pop(index, _Selection()))
    classes = statement.classes
    if statement.defs:
        classes += _spelled(statement.defs[0], selections.pop(_RESULT, _Selection()))
    attributes += [f"src{index}_sel" for index in selections]  # of operands that it lacks
    return replace(
        statement, opcode=opcode, classes=classes, modifiers=tuple(modifiers), rest=" ".join(attributes)
    )


def _opcode_selections(statement: Statement) -> tuple[str, dict[int, _Selection]]:
    opcode = statement.opcode
    if opcode[:-1] == "v_cvt_f32_ubyte" and opcode[-1].isdigit():
        return "v_cvt_f32_ubyte0", {0: _Selection(int(opcode[-1]))}
    if "hi" in opcode:
        for pattern, lower, index in _UPPER_HALF_OPCODES:
            if match := pattern.fullmatch(opcode):
                return match.expand(lower), {index: _Selection(2)}
    if (match := _BITWISE.fullmatch(opcode)) and statement.defs and statement.defs[0].size <= 2:
        return f"{match[1]}_b32", {}
    return opcode, {}


def _spelled(operand: Operand, selection: _Selection) -> str:
    register = operand.location or operand.fixed
    byte = selection.byte - (register.start & 3 if register else 0)
    if not selection.is_signed and (selection.size is None or _is_all_of(operand, selection.size)):
        return f" from byte {byte}" if byte else ""
    return f" as {'s' if selection.is_signed else 'u'}{8 * (selection.size or 0)} from byte {byte}"


def _is_all_of(operand: Operand, size: int) -> bool:
    """A constant's width is not printed. One that is no literal has the width of its operation."""
    if operand.constant is None:
        return operand.size == size
    return size > 1 if isinstance(operand.constant, str) else -16 * (size > 1) <= operand.constant < 256**size


def overwritten_around(statement: Statement) -> tuple[Location, ...]:
    """Without a selection, a small result overwrites its registers, or with a 16-bit opcode its half."""
    location, opcode = statement.defs[0].location, statement.opcode
    if location is None or is_pseudo(opcode) or "dst_sel" in statement.rest:
        return ()
    is_half = "16" in opcode if opcode.startswith(("v_", "p_v_")) else "d16" in opcode + statement.rest
    unit = 2 if is_half else 4
    start, end = location.start - location.start % unit, location.end + -location.end % unit
    return () if end - start == location.size else (Location(location.file, start, end - start),)
