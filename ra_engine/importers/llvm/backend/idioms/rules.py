"""The questions that a machine's idioms answer. None always means that there is no rule."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ra_engine.targets.llvm.records import Opcode

Words = Sequence[str]  # an instruction's explicit operands, results first, registers by their names
Spelling = tuple[str, ...]  # an opcode, and then its words

_NUMBER = re.compile(r"-?\d{1,20}")


class Address(NamedTuple):
    """In the frame, counted from the stack pointer on entry."""

    offset: int
    is_aligned: bool = False  # it lies lower still, by what rounding the stack pointer down took off
    is_stale: bool = False  # its register held it once, but on some path does no more

    def plus(self, bytes_: int) -> "Address":
        return self._replace(offset=self.offset + bytes_)

    def __str__(self) -> str:
        return f"{'aligned ' * self.is_aligned}SP{self.offset:+}"


Known = int | str | Address  # a text stands for a symbol's address, or for a part of it
KnownOf = Callable[[str], Known | None]  # of a word


class Access(NamedTuple):
    """How an instruction addresses memory. Positions are those of its words."""

    name: str  # its opcode, whatever the addressing mode
    base: str
    offset: int  # in bytes
    address: tuple[int, ...]  # the positions of the base and the offset
    size: int  # 0 if that is unknown
    moved: tuple[int, ...] = ()  # the registers that it stores or loads as they are, side by side
    step: int = 0  # what it then adds to the base


class Sum(NamedTuple):
    width: int
    terms: tuple[tuple[int, int], ...]  # a register's position, and its factor
    constant: str


@dataclass(frozen=True)
class Frame:
    access: Callable[[str, Words, Opcode], Access | None]
    conventions: tuple[str, ...]  # the masks of its platforms' C conventions, the one that saves least first
    by_calls: int = 1  # how many of them the function's own calls can tell apart
    return_address: tuple[str, ...] = ()
    narrow: tuple[str, str] | None = None  # a pattern that shows a narrower mode, and that mode's convention
    pushed: Callable[[str], int] = lambda opcode: (
        0
    )  # what it adds to the stack pointer, having no operand for it
    red_zone: int = 0
    marks_frame: str = ""  # the directive at which the stack pointer is what llvm.frameaddress gives
    return_address_bytes: Callable[[str], int] = lambda code: 0  # that a call pushes, given a function's text


def _nothing(*_: object) -> None:
    return None


@dataclass(frozen=True)
class Idioms:
    inverse: Callable[[str, Words], Spelling | None] = _nothing  # the branch on the opposite condition
    # A real instruction that is a copy: its source's position, its bytes, and how many above them it zeroes.
    copy: Callable[[str, Words], tuple[int, int, int] | None] = _nothing
    idiom: Callable[[str], int | None] = _nothing  # its result, if all its inputs are one undefined register
    computed: str = ""  # a pattern for the opcodes that `compute` knows
    compute: Callable[[str, Words, KnownOf], Known | None] = _nothing
    expansion: Callable[[str, Words], Spelling | None] = _nothing  # one spelling for a pseudo and its result
    sum: Callable[[str, Words], Sum | None] = (
        _nothing  # for the three-address form of a two-address operation
    )
    simplified: Callable[[str, Words], Spelling | None] = _nothing  # if it reads zero, or one register twice
    inert: str = ""  # opcodes that a prologue adds, and that change no value
    spared: Mapping[str, int] = field(default_factory=dict)  # the lowest bytes that its results keep
    frame: Frame | None = None

    @property
    def simplifies(self) -> bool:
        return self.simplified is not _nothing


def number(word: str) -> int | None:
    return int(word) if _NUMBER.fullmatch(word) else None


def added(one: Known | None, other: Known | None) -> Known | None:
    if isinstance(one, int):
        one, other = other, one
    if not isinstance(other, int) or one is None or isinstance(one, str):
        return None
    return one.plus(signed(other, 64)) if isinstance(one, Address) else one + other


def aligned(value: Known | None, mask: int) -> Known | None:
    """`value & mask`, for an address only if that rounds it down."""
    if isinstance(value, Address):
        return value._replace(is_aligned=True) if mask < 0 and -mask & ~mask == 0 else None
    return value & mask if isinstance(value, int) else None


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def opposites(*pairs: str) -> Callable[[str, Words], Spelling | None]:
    """For branches that have an opcode for each condition, given as `BEQ BNE`."""
    other: Mapping[str, str] = {
        names[side]: names[1 - side] for names in map(str.split, pairs) for side in (0, 1)
    }
    return lambda opcode, words: (other[opcode], *words) if opcode in other else None


def flipped(opcode: str, words: Words, position: int, bits: int) -> Spelling | None:
    """For branches whose condition is an immediate."""
    condition = number(words[position]) if position < len(words) else None
    if condition is None:
        return None
    return opcode, *words[:position], str(condition ^ bits), *words[position + 1 :]
