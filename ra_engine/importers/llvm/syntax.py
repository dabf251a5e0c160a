"""One instruction's text, taken apart."""

import re

from msgspec import Struct

from ra_engine.ir.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
_TRAILER = re.compile(r",? (?:debug-(?:location|instr-number)|p(?:re|ost)-instr-symbol|pcsections) .*")
_REGISTER = re.compile(
    r"((?:[a-z-]+ )*)(%\d+|\$[a-z]\w*)(?:\.(\w+))?(?::(\w+))?"  # flags, name, sub-register and class
    r"(?:\(tied-def (\d{1,4})\)|\([^()]*\))*"  # a tie, or a type such as (s32)
)


class Unsupported(InputError):
    """Something in a listing that the importer cannot vouch for. Its function is reported as unchecked."""


class Statement(Struct, gc=False):
    results: list[str]
    opcode: str
    operands: list[str]
    memory: str  # the notes after `::`


class Register(Struct, gc=False):
    name: str  # %12 or $eax
    index: str | None  # of a sub-register
    cls: str | None
    flags: list[str]
    tied: int | None  # the number of an operand, counting results


def statement_of(text: str) -> Statement:
    if '"' in text:
        # What is quoted must not be taken for punctuation, and must still tell two strings apart.
        text = _QUOTED.sub(lambda quoted: re.sub("[ ;]", "_", quoted[0]), text)
    if ";" in text or "{" in text:
        text = text.partition(";")[0].removesuffix(" {")
    text, _, memory = text.partition(" :: ")
    if "debug-" in text or "-symbol " in text or "pcsections" in text:
        text = _TRAILER.sub("", text)
    results, _, operation = text.rpartition(" = ")
    opcode, _, operands = operation.partition(" ")
    while opcode.islower():  # a flag, such as nsw
        opcode, _, operands = operands.partition(" ")
    if not opcode.isidentifier():
        raise Unsupported("this is no machine instruction")
    return Statement(
        results.split(", ") if results else [], opcode, operands.split(", ") if operands else [], memory
    )


def register_of(token: str) -> Register | None:
    found = _REGISTER.fullmatch(token)
    if found is None:
        return None
    flags, name, index, cls, tied = found.groups()
    return Register(name, index, cls, flags.split(), int(tied) if tied else None)
