"""One instruction of a listing, as printed. Destinations are not marked, so operands stay in one row.

0031:0022:003:  mov.u32u32 (tied)r3.x, (kill)r4.x, (kill)(tied)r3.x, false-deps:ssa_30
serial, position and use count; a release build prints no serial
"""

import math
import re
import struct
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from ra_engine.importers.common.listings import parse_line
from ra_engine.importers.ir3.target import (
    ADDRESSES,
    ELEMENT_BYTES,
    FIRST_ADDRESS,
    FIRST_SHARED,
    FULL,
    HALF,
    NO_REGISTER,
    PREDICATE,
    SHARED,
    SHARED_HALF,
)
from ra_engine.ir.errors import InputError

COLUMNS = re.compile(r"(?:(\d{4,9}):)?\d{4,9}:(\d{3,9}|XXX):\s*(?=\S)")
_COMMA = re.compile(r", (?!offset=|size=)")
_REMARKS = re.compile(r", (?:false-deps|rpt):")
_OPERAND = re.compile(
    r"""(?P<flags>(?:@\{?)?(?:\(\w+\)|\(\))*@?!?u?) (?P<shared>s?)(?P<half>h?)(?P<predicate>p?)
    (?: imm\[(?P<real>[^,]*),(?P<decimal>[^,]*),0x(?P<immediate>[0-9a-f]{1,8})\]
      | (?P<constant>c\d+\.[xyzw] | c<a0\.x\ \+\ -?\d+> | rt\d+\.[xyzw])
      | (?P<bare>[rp]\d{1,4}\.[xyzw] | a[01]\.x)
      | r<a0\.x\ \+\ (?P<relative>-?\d{1,5})> \ \((?P<extent>\d{1,5})\)
      | (?: (?P<name>ssa_(?P<serial>\d{1,9})(?::\d+)?) | (?P<undef>undef) | (?=arr) )
        (?: :?arr\[id=\d+,\ offset=(?P<offset>-?\d{1,5}),\ size=(?P<size>\d{1,5})\] )?
        (?: \((?P<register>[rp]\d{1,5}\.[xyzw] | a[01]\.x)\) )?
    ) (?:\ \(wrmask=0x(?P<mask>[0-9a-f]{1,8})\))? (?P<tail>\}?(?:\ \(\d+\))?)
    (?:\ (?P<setting>\w+=\w+))?""",
    re.VERBOSE | re.ASCII,
)
_SETTING = re.compile(r"\w+ ?= ?[\w.-]+|[st]#\d+|\d+")
_ALLOCATORS_FLAGS = re.compile(r"\((?:kill|last|unused|tied|early_clobber)\)")
_MNEMONIC = re.compile(r"(?:\(\w+\))*([^.]*)")
_CLASS_OF_PREFIX = {"": FULL, "h": HALF, "s": SHARED, "sh": SHARED_HALF}
PLAIN = "_"  # stands for the operand in a modifier such as (neg)_


class Kind(Enum):
    STORED = "a value or a register"
    CONSTANT = "an immediate or a constant register"
    UNDEFINED = "undef, or no register"


class Token(Struct, frozen=True, gc=False):
    """An operand."""

    kind: Kind
    cls: str
    elements: int = 1
    name: str | None = None  # ssa_12:5
    serial: int | None = None  # of the instruction that defines that name
    register: int | None = None  # counted from the first of its class
    constant: int | str | None = None
    array_offset: int | None = None  # of the element that it touches; None unless it is an array
    tied: bool = False
    early: bool = False
    modifier: str = PLAIN  # its flags, but for the allocator's own, and the index of an output
    mask: int = 1  # of the elements that it touches
    extent: int | None = None  # of the array that it indexes at run time

    @property
    def size(self) -> int:
        return self.elements * ELEMENT_BYTES[self.cls]


class Statement(Struct, frozen=True, gc=False):
    text: str
    opcode: str
    mnemonic: str  # without the flags before it and the types after it
    tokens: tuple[Token, ...]
    settings: tuple[str, ...]  # off=1, s#0


class Printed(Struct, frozen=True, gc=False):
    line: int
    serial: int | None
    use_count: str  # stays with an instruction; those that the allocator makes have 000
    statement: Statement


def parse_instruction(text: str, line: int) -> Printed:
    columns = COLUMNS.match(text)
    assert columns is not None
    statement = parse_line(_statement, text[columns.end() :], line)
    return Printed(line, int(columns[1]) if columns[1] else None, columns[2], statement)


def setting(printed: Printed, name: str) -> int:
    for text in printed.statement.settings:
        if found := re.fullmatch(rf"{name}=(\d{{1,9}})", text):
            return int(found[1])
    raise InputError(f"{printed.statement.opcode} lacks its {name}", printed.line)


@lru_cache(maxsize=1 << 14)
def _statement(text: str) -> Statement:
    opcode, _, rest = _REMARKS.split(text, 1)[0].partition(" ")
    parts = [_part(piece) for piece in _COMMA.split(rest)] if rest else []
    tokens = tuple([token for token, _ in parts if token is not None])
    mnemonic = _MNEMONIC.match(opcode)
    assert mnemonic is not None
    return Statement(text, opcode, mnemonic[1], tokens, tuple([setting for _, setting in parts if setting]))


@lru_cache(maxsize=1 << 14)
def _part(text: str) -> tuple[Token | None, str | None]:
    """What stands between two commas: an operand, a setting, or both."""
    text = text.strip()
    if found := _OPERAND.fullmatch(text):
        return _token(found), found["setting"]
    if not text or _SETTING.fullmatch(text):
        return None, text
    raise InputError(f"{text[:60]!r} is no operand that radbg knows")


def _token(found: re.Match[str]) -> Token:
    flags, half = found["flags"], found["half"]
    cls = _CLASS_OF_PREFIX[found["shared"] + half]
    modifier = f"{_ALLOCATORS_FLAGS.sub('', flags)}{PLAIN}{found['tail']}"
    elements, mask = _elements(found), int(found["mask"] or "1", 16)
    if found["immediate"] or found["constant"]:
        constant = (
            half + found["constant"] if found["constant"] else _bits(found) & (0xFFFF if half else 0xFFFFFFFF)
        )
        return Token(Kind.CONSTANT, cls, constant=constant, modifier=modifier, mask=mask)
    register = _number(found)
    if found["undef"] or register == NO_REGISTER:
        return Token(Kind.UNDEFINED, cls, elements, modifier=modifier, mask=mask)
    if found["predicate"]:
        cls = PREDICATE
    elif register in (FIRST_ADDRESS, FIRST_ADDRESS + 1):
        cls, register = ADDRESSES[register - FIRST_ADDRESS], register - FIRST_ADDRESS
    elif found["shared"] and register is not None:
        register -= FIRST_SHARED
    return Token(
        Kind.STORED,
        cls,
        elements,
        name=found["name"],
        serial=int(found["serial"]) if found["serial"] else None,
        register=register,
        array_offset=int(found["offset"]) if found["offset"] else None,
        tied="(tied)" in flags,
        early="(early_clobber)" in flags,
        modifier=modifier,
        mask=mask,
        extent=int(found["extent"]) if found["extent"] else None,
    )


def _bits(found: re.Match[str]) -> int:
    """An immediate is printed as a float, a signed integer and its bits, which must agree."""
    bits = int(found["immediate"], 16)
    (real,), (signed,) = (struct.unpack(code, bits.to_bytes(4)) for code in (">f", ">i"))
    is_same_real = "nan" in found["real"] if math.isnan(real) else found["real"] == f"{real:f}"
    if not is_same_real or found["decimal"] != str(signed):
        raise InputError(f"the three forms of the immediate {found[0][:60]!r} differ")
    return bits


def _elements(found: re.Match[str]) -> int:
    """An array prints its size. Any other operand reaches as far as its write mask."""
    if found["size"]:
        return int(found["size"])
    return max(1, int(found["mask"] or "1", 16).bit_length())


def _number(found: re.Match[str]) -> int | None:
    if found["relative"]:
        return int(found["relative"])
    register = found["bare"] or found["register"]
    if register and register[0] == "a":
        return FIRST_ADDRESS + int(register[1])
    return 4 * int(register[1:-2]) + "xyzw".index(register[-1]) if register else None
