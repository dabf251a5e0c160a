"""One instruction's text, taken apart. Nothing here depends on the machine or the function."""

import re

from msgspec import Struct

from ra_engine.ir.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
_LIST_IN_OPERAND = re.compile(r"\([^(),]*, [^()]*\)")  # target-flags(a, b), blockaddress(@f, %ir-block.1)
_TRAILER = re.compile(
    r",? (?:debug-(?:location|instr-number)|p(?:re|ost)-instr-symbol|pcsections|heap-alloc-marker|mmra) .*"
)
_LABEL = re.compile(r"p(?:re|ost)-instr-symbol <[^>]*>")
_REGISTER = re.compile(
    r"((?:[a-z-]+ )*)(%\d+|%[\w$-]+(?=[.\w]*:)|\$[a-z]\w*)"  # flags and name. Unlike %stack.0, %a has a class
    r"(?:\.(\w+))?(?::(\w+))?"  # sub-register and class
    r"(?:\(tied-def (\d{1,4})\)|\([^()]*\))*"  # a tie, or a type such as (s32)
)


class Unsupported(InputError):
    """Something in a listing that the importer cannot vouch for. Its function is reported as unchecked."""


class Statement(Struct, gc=False):
    results: list[str]
    flags: list[str]  # such as nsw, and the labels around it
    opcode: str
    operands: list[str]
    memory: str  # the notes after `::`
    has_ties: bool


class Register(Struct, gc=False):
    name: str  # %12, %sum or $eax
    index: str | None = None  # of a sub-register
    cls: str | None = None
    flags: tuple[str, ...] = ()
    tied: int | None = None  # the number of an operand, counting results


def statement_of(text: str) -> Statement:
    if '"' in text:
        # What is quoted must not be taken for punctuation, and must still tell two strings apart.
        text = _QUOTED.sub(lambda quoted: re.sub("[ ;]", "_", quoted[0]), text)
    if ";" in text or "{" in text:
        text = text.partition(";")[0].rstrip().removesuffix(" {")
    text, _, memory = text.partition(" :: ")
    flags = _LABEL.findall(text) if "-symbol " in text else []
    if flags or " !" in text or "debug-" in text or " <0x" in text:
        text = _TRAILER.sub("", text)
    if "s(" in text or "k(" in text:
        text = _LIST_IN_OPERAND.sub(lambda found: found[0].replace(", ", ","), text)
    results, _, operation = text.rpartition(" = ")
    opcode, _, operands = operation.partition(" ")
    while opcode.islower() and operands[:1].isalpha() and not opcode[-1].isdigit():
        flags.append(opcode)
        opcode, _, operands = operands.partition(" ")
    if not opcode.isidentifier():
        raise Unsupported("this is no machine instruction")
    return Statement(
        results=results.split(", ") if results else [],
        flags=flags,
        opcode=opcode,
        operands=operands.split(", ") if operands else [],
        memory=memory,
        has_ties="(tied-def " in operands,
    )


def register_of(token: str) -> Register | None:
    found = _REGISTER.fullmatch(token)
    if found is None:
        return None
    flags, name, index, cls, tied = found.groups()
    return Register(name, index, cls, tuple(flags.split()), int(tied) if tied else None)
