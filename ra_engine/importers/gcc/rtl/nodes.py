"""RTL expressions. All are immutable, so listings share them."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache

from msgspec import Struct, structs


class Unsupported(Exception):
    """What keeps a function from being checked."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason, line)
        self.reason, self.line = reason, line


class Space(IntEnum):
    PSEUDO = 0
    HARD = 1
    SLOT = 2
    ARGUMENT = 3  # the stack cell of an incoming argument
    TEMPORARY = 4  # ours, for an operand that one listing computes apart and the other within an instruction


PSEUDO, HARD, SLOT, ARGUMENT, TEMPORARY = Space


class Place(Struct, frozen=True, gc=False, cache_hash=True):
    """A register, a subreg of one, or stack memory that the allocator owns."""

    space: Space
    number: int  # of a register; of memory, its offset from the frame's base
    mode: str
    size: int
    whole: int  # the size of the register inside a subreg
    offset: int = 0
    original: int = -1  # the pseudo that the log says it came from. Only ever a hint
    variable: str = ""
    keeps_rest: bool = False  # as a result: strict_low_part


class Const(Struct, frozen=True, gc=False, cache_hash=True):
    """Bits, as a signed integer, or an offset from a symbol, a label or a frame base."""

    base: str | None
    offset: int = 0
    text: str = ""  # only where the bits do not read well. `is_same` ignores it

    def is_same(self, other: "Const | None") -> bool:
        return other is not None and self.offset == other.offset and self.base == other.base


class Mem(Struct, frozen=True, gc=False, cache_hash=True):
    mode: str
    size: int
    address: "Node"
    is_volatile: bool = False
    is_readonly: bool = False
    alias_set: int = 0
    expression: str = ""  # what the source calls it
    segment: str = ""  # its address space

    @property
    def is_slot(self) -> bool:
        return self.expression.startswith("%sfp")


class Op(Struct, frozen=True, gc=False, cache_hash=True):
    code: str
    mode: str
    operands: tuple["Node", ...] = ()
    words: tuple[str, ...] = ()  # an unspec's name, an asm's strings
    is_volatile: bool = False


class Hole(Struct, frozen=True, gc=False, cache_hash=True):
    """In a template: the reference's use or result of that index."""

    index: int
    place: Place
    is_result: bool = False


Node = Place | Const | Mem | Op | Hole

COMMUTATIVE = frozenset(
    "plus mult and ior xor smin smax umin umax eq ne uneq ltgt ordered unordered "  # noqa: SIM905
    "is_zero_sum carry "
    "ss_plus us_plus ss_mult us_mult smul_highpart umul_highpart fma".split()  # fma: its first two
)

_SIZES = {
    **{"": 0, "VOID": 0, "BLK": 0, "BI": 1, "QI": 1, "HI": 2, "SI": 4, "DI": 8, "TI": 16, "EI": 24},
    **{"OI": 32, "CI": 48, "XI": 64, "HF": 2, "BF": 2, "SF": 4, "DF": 8, "TF": 16, "SD": 4, "DD": 8},
    **{"TD": 16, "HC": 4, "BC": 4, "SC": 8, "DC": 16, "TC": 32, "P2QI": 2, "P2HI": 4},
    **{"CQI": 2, "CHI": 4, "CSI": 8, "CDI": 16, "CTI": 32},
}
_VECTOR = re.compile(r"V(?:(\d)x)?(\d{1,3})([A-Z]{2})")


@cache
def mode_size(mode: str, word: int) -> int:
    if mode in _SIZES:
        return _SIZES[mode]
    if mode.startswith("CC"):
        return 4
    if mode in ("XF", "XC"):
        return (16 if word == 8 else 12) * (2 if mode == "XC" else 1)
    if (vector := _VECTOR.fullmatch(mode)) and vector[3] in _SIZES and int(vector[2]):
        return int(vector[1] or 1) * int(vector[2]) * _SIZES[vector[3]]
    raise Unsupported(f"the size of mode {mode[:20]} is not known, or is not constant")


@cache
def is_integer(mode: str) -> bool:
    return mode in ("QI", "HI", "SI", "DI", "TI")


def signed(bits: int, size: int) -> int:
    half = 1 << 8 * size - 1
    return (bits + half) % (2 * half) - half


def walk(node: Node) -> Iterator[Node]:
    """A node and all below it, left to right."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if type(node) is Op:
            pending += node.operands[::-1]
        elif type(node) is Mem:
            pending.append(node.address)


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """With `change` applied to what lies directly below it."""
    if type(node) is Op and node.operands:
        return Op(node.code, node.mode, tuple(map(change, node.operands)), node.words, node.is_volatile)
    if type(node) is Mem:
        return structs.replace(node, address=change(node.address))
    return node


def is_op(node: Node, code: str) -> bool:
    return type(node) is Op and node.code == code


def parts_of_set(node: Node) -> tuple[Node, Node] | None:
    """The destination and the source."""
    return (node.operands[0], node.operands[1]) if type(node) is Op and node.code == "set" else None


def sides(node: Node) -> tuple[Node, Node]:
    """The destination and the source of what is known to be a `set`."""
    assert type(node) is Op
    return node.operands[0], node.operands[1]


def assignment(destination: Node, source: Node) -> Op:
    return Op("set", "", (destination, source))
