"""GCC's hard register numbers on each target. A log names no target, so its registers tell."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ra_engine.importers.gcc.rtl.nodes import Unsupported


class Bank(NamedTuple):
    """A register file. A value wider than one register continues in the next."""

    name: str
    size: int
    numbers: Sequence[int]
    names: Sequence[str]


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    word: int
    banks: tuple[Bank, ...]
    stack_pointer: int
    frame_pointer: int  # the soft one, which LRA eliminates
    argument_pointer: int
    fixed: tuple[int, ...] = ()  # listed as lost to a call, though no code changes them
    red_zone: int = 0  # bytes below the stack pointer that a leaf function may use
    stacked: Sequence[int] = ()  # x87 registers
    # The registers that an asm's constraint letter stands for: a bank's name, or one register's number.
    letters: Mapping[str, str | int] = field(default_factory=dict)

    @cached_property
    def registers(self) -> dict[int, tuple[Bank, int]]:
        """By number: the bank, and the index in it."""
        return {number: (bank, index) for bank in self.banks for index, number in enumerate(bank.numbers)}

    def name_of(self, number: int) -> str | None:
        bank, index = self.registers.get(number, (None, 0))
        return bank.names[index] if bank else None

    def numbers(self, first: int, mode: str, size: int) -> Sequence[int]:
        """The registers that a value of that mode takes."""
        if first not in self.registers:
            return (first,)
        bank, index = self.registers[first]
        count = int(mode[1]) if mode[2:3] == "x" and bank.name == "v" else -(-size // bank.size)
        return bank.numbers[index : index + max(count, 1)]


def _series(prefix: str, first: int, last: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(first, last + 1)]


def _x86(name: str, word: int) -> Machine:
    general = ["ax", "dx", "cx", "bx", "si", "di", "bp", "sp", *_series("r", 8, 31)]
    banks = (
        Bank("gpr", word, [*range(8), *range(36, 44), *range(76, 92)], general),
        Bank("xmm", 64, [*range(20, 28), *range(44, 68)], _series("xmm", 0, 31)),
        Bank("st", 16, range(8, 16), ["st", *(f"st({number})" for number in range(1, 8))]),
        Bank("mm", 8, range(28, 36), _series("mm", 0, 7)),
        Bank("k", 8, range(68, 76), _series("k", 0, 7)),
        Bank("status", 4, (17, 18), ("flags", "fpsr")),
    )
    letters: dict[str, str | int] = {"r": "gpr", "q": "gpr", "x": "xmm", "v": "xmm", "y": "mm", "k": "k"}
    letters |= {letter: number for number, letter in enumerate("adcbSD")}
    return Machine(name, word, banks, 7, 19, 16, (), 128 if word == 8 else 0, range(8, 16), letters)


def _riscv(word: int) -> Machine:
    general = ["zero", "ra", "sp", "gp", "tp", *_series("t", 0, 2), "s0", "s1", *_series("a", 0, 7)]
    general += [*_series("s", 2, 11), *_series("t", 3, 6)]
    floats = [*_series("ft", 0, 7), "fs0", "fs1", *_series("fa", 0, 7), *_series("fs", 2, 11)]
    banks = (
        Bank("x", word, range(32), general),
        Bank("f", 8, range(32, 64), [*floats, *_series("ft", 8, 11)]),
    )
    return Machine(f"riscv{8 * word}", word, banks, 2, 65, 64, fixed=(0, 3, 4), letters={"r": "x", "f": "f"})


X86_64, I386 = _x86("x86-64", 8), _x86("i386", 4)
RISCV64, RISCV32 = _riscv(8), _riscv(4)
AARCH64 = Machine(
    "aarch64",
    8,
    (
        Bank("x", 8, range(32), [*_series("x", 0, 30), "sp"]),
        Bank("v", 16, range(32, 64), _series("v", 0, 31)),
        Bank("status", 4, (66,), ("cc",)),
    ),
    stack_pointer=31,
    frame_pointer=64,
    argument_pointer=65,
    fixed=(67,),
    letters={"r": "x", "w": "v"},
)
_UPPER_DOUBLES = [name for number in range(16, 32) for name in (f"d{number}", f"?{number}")]
ARM = Machine(
    "arm",
    4,
    (
        Bank("r", 4, range(16), [*_series("r", 0, 10), "fp", "ip", "sp", "lr", "pc"]),
        Bank("s", 4, range(16, 80), [*_series("s", 0, 31), *_UPPER_DOUBLES]),
        Bank("status", 4, (100, 101), ("cc", "vfpcc")),
    ),
    stack_pointer=13,
    frame_pointer=102,
    argument_pointer=103,
    fixed=(15,),
    letters={"r": "r", "l": "r", "w": "s", "t": "s"},
)

_RISCV_POINTER = re.compile(r"\((?:reg[/\w]*:(?=\w+ (?:2 sp|65 frame|64 arg))|symbol_ref[/\w]*:)([SD])I ")


def machine_of(clobbered: str, at_entry: str, code: str) -> Machine:
    """From the summary's lines on what a call destroys and what the entry defines."""
    if " 0 [ax]" in clobbered or " 7 [sp]" in at_entry:
        return X86_64 if "[r8]" in at_entry else I386
    if " 31 [sp]" in at_entry and "[x0]" in at_entry:
        return AARCH64
    if " 2 [sp]" in at_entry and "[a0]" in at_entry:
        pointer = _RISCV_POINTER.search(code)
        is_narrow = pointer[1] == "S" if pointer else "movdi_32bit" in code
        return RISCV32 if is_narrow else RISCV64
    if " 13 [sp]" in at_entry and "[r0]" in at_entry and "[lr]" in at_entry:
        return ARM
    raise Unsupported("the target is unknown; radbg reads x86-64, i386, AArch64, RISC-V and ARM")
