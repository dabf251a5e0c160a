"""One instruction of a listing, as printed.

12: not %p51 ld  b128 %r93q g[%r90d+0x10] (0)
position, guard, opcode, type, destination, sources, encoded size
"""

import re
from functools import lru_cache

from msgspec import Struct

from ra_engine.importers.nv50.target import GENERAL, REGISTER_BYTES, SUFFIX_BYTES, register
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location

INSTRUCTION = re.compile(r"\d{1,9}: +(\S.*) \(\d+\)")
_HEAD = re.compile(
    r"(?:join )?(?:(?:\w+ )?(?P<guard>[%$][pc]\d+) )?(?:sat )?(?P<opcode>[a-z]\w*)(?P<rest>(?: .*)?)"
)
_TEXTURE_AND_SAMPLER = re.compile(r"\$r\d+ \$s\d+")
_VARIABLE = re.compile(r"([%$])([a-z]+)(\d{1,9})([a-z]?)")
_RESULTS = re.compile(r"#|\{[^}]*\}|(?<![\[+])[%$][a-z]+\d+[a-z]?")
_SLOT = re.compile(r" l\[0x([0-9a-f]{1,7})\]")
_PLAIN_MOVE = re.compile(r"(?:mov|cvt) +(?:\(SUBOP:1\) )?\w+ [%$]\w+ (?:[usfb]\d+ )?[%$]\w+")
_CONSTANT = re.compile(
    r"mov +[usfb]\d+ [%$]\w+ (?:[usf]\d+ )?(-?\d\S*|-?inf|-?nan)$"
    r"|ld +[usfb]\d+ (?:[%$]\w+|\{[^}]*\}) (c\d+\[0x[0-9a-f]+\])$"
)
_TYPE = re.compile(r"\b[usfb](8|16|32|64|96|128)\b")


class Variable(Struct, frozen=True, gc=False):
    """A numbered value, or a fixed register, which is printed without its number."""

    file: str
    size: int
    name: str
    number: int | None = None
    fixed: Location | None = None


class Statement(Struct, frozen=True, gc=False):
    text: str | None
    opcode: str
    results: tuple[Variable, ...]
    sources: tuple[Variable, ...]  # those in addresses too
    guard: Variable | None = None
    form: str = ""  # the text without its value numbers
    size: int | None = None  # of its type
    slot: int | None = None  # the byte of local memory that it addresses directly
    is_plain_move: bool = False  # one variable to another, with no guard or modifier
    reads_constant: str | None = None  # the immediate or constant buffer entry that it only moves


@lru_cache(maxsize=1 << 14)
def parse_statement(text: str) -> Statement:
    head = _HEAD.fullmatch(text)
    if head is None:
        raise InputError(f"{text[:60]!r} is no instruction that radbg knows")
    rest = _TEXTURE_AND_SAMPLER.sub("", head["rest"], 1)
    results = _RESULTS.search(rest)
    slot, bits, constant = _SLOT.search(rest), _TYPE.search(rest), _CONSTANT.match(text, head.start("opcode"))
    return Statement(
        text,
        head["opcode"],
        results=_variables(results[0]) if results else (),
        sources=_variables(rest[results.end() :] if results else rest),
        guard=_variables(head["guard"])[0] if head["guard"] else None,
        form=re.sub(r"(?<=%[a-z])\d+", "", text),
        size=int(bits[1]) // 8 if bits else None,
        reads_constant=constant[1] or constant[2]
        if constant and results and _variables(results[0])
        else None,
        slot=int(slot[1], 16) if slot else None,
        is_plain_move=bool(_PLAIN_MOVE.fullmatch(text)),
    )


def _variables(text: str) -> tuple[Variable, ...]:
    return tuple([_variable(*parts) for parts in _VARIABLE.findall(text)])


@lru_cache(maxsize=1 << 14)
def _variable(sign: str, file: str, number: str, suffix: str) -> Variable:
    name = f"{file}{number}{suffix}"
    if file not in REGISTER_BYTES or suffix not in SUFFIX_BYTES or (suffix and file != GENERAL):
        raise InputError(f"{sign}{name} is no kind of register that radbg knows")
    if sign == "%":
        return Variable(file, SUFFIX_BYTES[suffix], name, int(number))
    return Variable(file, SUFFIX_BYTES[suffix], name, fixed=register(file, int(number), suffix))
