"""RISC-V. Integers are worked out in 64 bits, of which a 32-bit machine keeps the lower half."""

import operator
import re
from collections.abc import Callable

from ra_engine.importers.llvm.backend.idioms.rules import (
    Access,
    Frame,
    Idioms,
    Known,
    KnownOf,
    Spelling,
    Words,
    added,
    aligned,
    number,
    opposites,
    signed,
)
from ra_engine.targets.llvm.records import Opcode

_WORD = (1 << 32) - 1
_SIZES = {"B": 1, "H": 2, "W": 4, "D": 8, "Q": 16}
_MEMORY = re.compile(r"F?[LS]([BHWDQ])U?")
_CROSS_FILE = {"FMV_D_X": 8, "FMV_X_D": 8, "FMV_W_X": 4, "FMV_X_W": 4}
_ZERO = "$x0"
_ON_ZERO = {"BEQ": "BEQ", "BNE": "BNE", "BLTU": "BNE", "BGEU": "BEQ"}  # a branch whose first input is zero
_PRODUCT = re.compile(r"AND|MUL(?:H|HSU|HU|W)?")
_ZERO_IF_FIRST = re.compile(rf"{_PRODUCT.pattern}|ANDI|S(?:LL|RL|RA)I?W?|SLLI_UW|[SZ]EXT_[BH]\w*")
_SECOND_IF_FIRST = re.compile(r"ADDW?|X?OR|ADD_UW|SH[123]ADD(?:_UW)?")
# Of these, only what an integer's expansion uses.
_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "ADDIW": lambda one, other: signed(one + other, 32),
    "SLLI": lambda one, other: one << other % 64,
    "SRLI": lambda one, other: one % (1 << 64) >> other % 64,
    "XORI": operator.xor,
    "SLLI_UW": lambda one, other: (one & _WORD) << other % 64,
    "ADD_UW": lambda one, other: (one & _WORD) + other,
    "BSETI": lambda one, other: one | 1 << other % 64,
    "BCLRI": lambda one, other: one & ~(1 << other % 64),
}


def _copy(opcode: str, words: Words) -> tuple[int, int, int] | None:
    return (1, _CROSS_FILE[opcode], 0) if opcode in _CROSS_FILE else None


def _simplified(opcode: str, words: Words) -> Spelling | None:
    if opcode in _ON_ZERO and len(words) == 3:
        return (_ON_ZERO[opcode], words[1], _ZERO, words[2]) if words[0] == _ZERO else None
    if len(words) < 2:
        return None
    result, first, second = words[0], words[1], words[-1]
    is_absorbing = (
        _ZERO_IF_FIRST.fullmatch(opcode) if first == _ZERO else second == _ZERO and _PRODUCT.fullmatch(opcode)
    )
    if is_absorbing or (first == second and (opcode == "XOR" or (opcode, first) == ("SLTU", _ZERO))):
        return "ADDI", result, _ZERO, "0"
    if first == _ZERO and opcode in ("ORI", "XORI", "SLTIU"):
        return "ADDI", result, _ZERO, str(int(second != "0")) if opcode == "SLTIU" else second
    if first == _ZERO and _SECOND_IF_FIRST.fullmatch(opcode):
        return "ADDIW" if opcode == "ADDW" else "ADDI", result, second, "0"
    if second == _ZERO and (shift := re.fullmatch(r"SH([123])ADD(_UW)?", opcode)):
        return f"SLLI{shift[2] or ''}", result, first, shift[1]
    if second == _ZERO and opcode in ("ADDW", "SUBW"):
        return "ADDIW", result, first, "0"
    is_neutral = second == _ZERO and opcode in ("ADD", "SUB", "OR", "XOR", "SLL", "SRL", "SRA")
    is_twice = first == second and opcode in ("MIN", "MINU", "MAX", "MAXU")
    return ("ADDI", result, first, "0") if is_neutral or is_twice else None


def _compute(opcode: str, words: Words, known: KnownOf) -> Known | None:
    if opcode == "PseudoMovAddr":
        return f"{words[1]} + {words[2]}"
    if opcode in ("LUI", "PseudoMovImm"):
        value = number(words[1])
        return words[1] if value is None else value if opcode != "LUI" else signed(value << 12, 32)
    first = known(words[1])
    second = number(words[2]) if "I" in opcode else known(words[2]) if words[2][0] == "$" else None
    if isinstance(first, str):
        return f"{first} + {words[2]}" if opcode == "ADDI" and "riscv-lo" in words[2] else None
    if opcode in ("ADD", "ADDI"):
        return added(first, second)
    if not isinstance(second, int):
        return None
    if opcode == "ANDI":
        return aligned(first, second)
    if opcode == "SUB":
        return added(first, -second)
    if opcode in ("SH1ADD", "SH2ADD", "SH3ADD"):
        return (first << int(opcode[2])) + second if isinstance(first, int) else None
    return _INTEGERS[opcode](first, second) if isinstance(first, int) else None


def _access(opcode: str, words: Words, record: Opcode) -> Access | None:
    found = _MEMORY.fullmatch(opcode)
    offset = number(words[2]) if found and len(words) == 3 else None
    if found is None or offset is None:
        return None
    return Access(
        opcode, words[1], offset, (1, 2), _SIZES[found[1]], (0,) if record.spills or record.reloads else ()
    )


RISCV = Idioms(
    inverse=opposites("BEQ BNE", "BLT BGE", "BLTU BGEU"),
    copy=_copy,
    computed=f"PseudoMov(?:Imm|Addr)|LUI|ADDI?|SUB|ANDI|SH[123]ADD|{'|'.join(_INTEGERS)}",
    compute=_compute,
    simplified=_simplified,
    frame=Frame(
        _access,
        ("csr_ilp32_lp64", "csr_ilp32f_lp64f", "csr_ilp32d_lp64d"),
        by_calls=3,
        return_address=("x1",),
    ),
)
