"""How a machine's table is stored: MessagePack under gzip, each record decoded only when asked for."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from ra_engine.ir.target import RegisterFile

CUT = 32  # the names of a mask that LLVM prints, unless it is told otherwise
PAGE = 256  # records


class Directory(Struct, dict=True):
    """Records by name. Splitting one sorted text is many times quicker than decoding a map."""

    text: str  # the names
    positions: list[int]  # of each one's record, in the table's pool

    @cached_property
    def names(self) -> list[str]:
        return self.text.split()

    def find(self, name: str) -> int | None:
        index = bisect_left(self.names, name)
        return self.positions[index] if self.names[index : index + 1] == [name] else None


class Table(Struct):
    versions: tuple[int, ...]  # of LLVM
    files: tuple[RegisterFile, ...]
    registers: Directory
    classes: Directory
    opcodes: Directory  # each a list of forms, the newest first
    masks: Directory
    c_masks: Directory  # by `cut_mask`
    sets: Directory
    pool: list[bytes]  # each distinct record once, in pages that are compressed by themselves


class Vocabulary(Struct, array_like=True):
    """Enough of a machine to rule it out without loading it."""

    classes: frozenset[str]
    registers: frozenset[str]  # both as stems


def cut_mask(names: Sequence[str], count: int) -> str:
    """All that a listing shows of a long mask."""
    return ",".join([*names[:CUT], str(count)])
