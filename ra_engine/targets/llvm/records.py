"""What the tables say of a register class or an opcode.

Names are spelled as in a listing, registers without their `$`. An operand's position counts the explicit
operands as they are printed, results first. A template spells the explicit operands of an instruction:

    %2, %0.gsub_1    operand 2 of the instruction that it was made from; a sub-register of operand 0
    %stack           the slot
    0, $noreg        themselves
    ?                an immediate that depends on the instruction's own
"""

from msgspec import Struct

SLOT = "%stack"

Template = tuple[str, ...]
ByteRange = tuple[int, int]  # offset and size


class RegisterSet(frozenset[str]):
    pass


class Subregisters(dict[str, tuple[ByteRange, ...]]):
    """By index, the bytes of a value: one range for each location of that sub-register."""


class ImmediateMap(dict[tuple[int, ...], tuple[int, ...]]):
    """From an instruction's immediates, those of addresses aside, to what each `?` of a template becomes."""


class Record(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    pass


class MachineClass(Record, frozen=True):
    name: str
    file: str
    size: int  # of a value. An fr32 takes the first 4 bytes of its register
    slot_size: int  # as the frame lists it, which for a scalable vector is less than `size`
    elements: tuple[ByteRange, ...]  # of a value: one for each location of any member
    subregisters: Subregisters
    members: RegisterSet
    allocatable: bool


class OperandRule(Record, frozen=True):
    kind: str  # register, immediate, address (any part of an x86 one) or other
    classes: tuple[str, ...] = ()  # a register is in one of these; they differ by version and mode
    tied: int | None = None  # the position of the result
    early: bool = False


class Rewrite(Record, frozen=True):
    """What LLVM makes of an instruction when it commutes two operands, or folds some into memory."""

    positions: tuple[int, ...]  # of those operands
    opcode: str
    operands: Template  # a fold may commute as well, and this shows it
    immediates: ImmediateMap | None = None  # None if any will do; else they must be among its keys
    size: int = 0  # a fold: the bytes of the register that memory stands for
    load: str = ""  # a fold of this load only, such as a broadcast, and of no slot
    zero: int | None = None  # the position of an operand that must be the zero register, or none
    swaps_comparison: bool = False  # not the same alone: LLVM reverses the conditions of its readers too


class SlotAccess(Record, frozen=True):
    """A spill or a reload of `%0`, as the spiller writes it."""

    operands: Template
    size: int  # the bytes of `%0` that it moves
    slot_size: int  # the least that the frame must list
    classes: tuple[str, ...]  # but for those that TableGen derives from them


class Opcode(Record, frozen=True):
    results: int
    operands: tuple[OperandRule, ...]
    flags: frozenset[str]  # load, store, call, side-effects, rematerializable, ...: see describe.cpp
    implicit_defs: tuple[str, ...] = ()
    implicit_uses: tuple[str, ...] = ()
    memory_size: int = 0  # x86: the bytes at its address, or 0 if unknown
    spills: tuple[SlotAccess, ...] = ()
    reloads: tuple[SlotAccess, ...] = ()
    copies: tuple[Template, ...] = ()  # the forms in which it is `%0 = COPY %1`
    commutes: tuple[Rewrite, ...] = ()
    folds: tuple[Rewrite, ...] = ()
    folded_from: tuple[str, ...] = ()  # the opcodes that have a fold into this one
