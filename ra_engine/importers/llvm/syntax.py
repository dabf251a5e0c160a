"""One instruction's text, taken apart."""

import re
from functools import lru_cache
from typing import NamedTuple

_QUOTED = re.compile(r'"[^"]*"')
_TRAILER = re.compile(r",? (?:debug-(?:location|instr-number)|p(?:re|ost)-instr-symbol|pcsections) .*")
_OPERATION = re.compile(r"(?:[a-z-]+ )*([a-z0-9]*[A-Z]\w*)(?: |$)")
_REGISTER = re.compile(
    r"((?:[a-z-]+ )*)(%\d+|\$[a-z]\w*)(?:\.(\w+))?(?::(\w+))?(?:\((?!tied)[^()]*\))?(?:\(tied-def (\d{1,4})\))?"
    r"(?:\([^()]*\))?"
)


class Unsupported(Exception):
    """Something in a listing that the importer cannot vouch for. Its function is reported as unchecked."""

    def __init__(self, what: str, line: int | None = None) -> None:
        super().__init__(what)
        self.what = what
        self.line = line


class Statement(NamedTuple):
    results: list[str]
    opcode: str
    operands: list[str]
    memory: str  # the notes after `::`


class Register(NamedTuple):
    name: str  # %12 or $eax
    index: str | None  # of a sub-register
    cls: str | None
    flags: list[str]
    tied: int | None  # the number of an operand, counting results


def statement_of(text: str) -> Statement:
    if '"' in text:
        # What is quoted must not be taken for punctuation, and must still tell two strings apart.
        text = _QUOTED.sub(lambda quoted: re.sub("[ ;]", "_", quoted[0]), text)
    text, _, memory = text.partition(";")[0].removesuffix(" {").partition(" :: ")
    if "debug-" in text or "-symbol " in text or "pcsections" in text:
        text = _TRAILER.sub("", text)
    results, _, operation = text.rpartition(" = ")
    found = _OPERATION.match(operation)
    if found is None:
        raise Unsupported("this is no machine instruction")
    operands = operation[found.end() :].rstrip()
    return Statement(
        results.split(", ") if results else [], found[1], operands.split(", ") if operands else [], memory
    )


@lru_cache(maxsize=1 << 14)
def register_of(token: str) -> Register | None:
    found = _REGISTER.fullmatch(token)
    if found is None:
        return None
    flags, name, index, cls, tied = found.groups()
    return Register(name, index, cls, flags.split(), int(tied) if tied else None)
