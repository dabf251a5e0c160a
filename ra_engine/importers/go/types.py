"""What a printed type tells. Only predeclared types and pointers show their size and kind of register."""

import re
from functools import lru_cache
from typing import NamedTuple

from ra_engine.targets.go.machine import FLAGS, FLOAT, INT

MEMORY, TUPLE = "memory", "tuple"  # beside the files' names; values of these kinds have no location
WORD = 0  # as a size


class Type(NamedTuple):
    kind: str | None  # None for a named type
    size: int | None
    parts: tuple[str, ...] = ()  # of a tuple


_PREDECLARED = {
    name: Type(kind, size)
    for kind, size, names in (
        (INT, 1, "bool int8 uint8 byte"),
        (INT, 2, "int16 uint16"),
        (INT, 4, "int32 uint32 rune"),
        (INT, 8, "int64 uint64"),
        (INT, WORD, "int uint uintptr unsafe.Pointer"),
        (FLOAT, 4, "float32"),
        (FLOAT, 8, "float64"),
        (FLOAT, None, "int128"),
        (FLAGS, None, "flags"),
        (MEMORY, None, "mem void"),
    )
    for name in names.split()
}
_POINTERS = ("*", "map[", "chan ", "chan<-", "<-chan ", "func(")
_DECORATION = re.compile(r"(?:go\.shape\.|untyped )(.*?)(?:_\d+)?")  # 1.19 numbers its shapes
_PUNCTUATION = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\](){},]')


@lru_cache(maxsize=1 << 14)
def parse_type(text: str) -> Type:
    if len(parts := _split(text)) > 1:
        return Type(TUPLE, None, parts)
    plain = found[1] if (found := _DECORATION.fullmatch(text)) else text
    return Type(INT, WORD) if plain.startswith(_POINTERS) else _PREDECLARED.get(plain, Type(None, None))


def _split(text: str) -> tuple[str, ...]:
    parts, start, depth = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in "[({") - (mark[0] in "])}")
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return (*parts, text[start:])


@lru_cache(maxsize=1 << 14)
def split_slot(text: str) -> tuple[str, str]:
    """The name and the type of `name+8[type]`. Both may have brackets of their own."""
    opened, start = [], 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] == "[":
            opened.append(mark.start())
        elif mark[0] == "]" and opened:
            start = opened.pop()
    return text[:start], text[start + 1 : -1]
