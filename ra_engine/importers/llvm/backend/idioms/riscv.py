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


def _compute(opcode: str, words: Words, known: KnownOf) -> Known | None:
    if opcode == "PseudoMovAddr":
        return f"{words[1]} + {words[2]}"
    if opcode in ("LUI", "PseudoMovImm"):
        value = number(words[1])
        return words[1] if value is None else value if opcode != "LUI" else signed(value << 12, 32)
    first = known(words[1])
    second = known(words[2]) if words[2][0] == "$" else number(words[2])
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
    frame=Frame(
        _access,
        ("csr_ilp32_lp64", "csr_ilp32f_lp64f", "csr_ilp32d_lp64d"),
        by_calls=3,
        return_address=("x1",),
    ),
    unwinder=("csr_ilp32d_lp64d",),
)
