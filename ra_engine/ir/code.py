"""Values, instructions and blocks. All are immutable, so snapshots share them; sizes are in bytes."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from ra_engine.ir.target import Location

ANY_CONSTANT = "?"  # the source of a move that loads some constant which the log does not show


class Value(Struct, frozen=True, omit_defaults=True, gc=False, cache_hash=True):
    """A name for data. A spill id is a value whose class lies in spill memory."""

    name: str  # without the leading %
    cls: str
    size: int
    mutable: bool = False  # not SSA: it may be defined often, and on some paths only


class Operand(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value or part of one, a location, or both; else a constant; else undefined.

    A value with no location is its own location. In a reference, a location with no value is its
    own name. `location` is that of the part, not of the whole value.
    """

    size: int
    value: Value | None = None
    location: Location | None = None
    offset: int = 0  # of the part within `value`
    constant: int | str | None = None  # integers compare byte by byte, texts as a whole
    fixed: Location | None = None  # where it must be
    tied: int | None = None  # a use: the index of the definition that must share its location
    undefined: bool = False  # a use: any content will do. A definition: the value's other bytes are lost
    early: bool = False  # a definition: written before the uses are read
    late: bool = False  # a use: read after the definitions are written
    address: bool = False  # a use of a move: read, not moved. With `constant`, its location must hold that
    unchecked: bool = False  # a use: the log does not tell what it should read, or where
    cls: str | None = None  # the class that the instruction demands here, in place of the value's own
    preserved: bool = False  # a use at a return: a callee-saved register, which must be as it was on entry
    followed: bool = False  # a reload's slot that has no name: an earlier pass checks what it delivers


# As an instruction's last use: it depends on something that the log does not show, and counts as unchecked.
UNPROVEN = Operand(64, address=True, unchecked=True)


class Role(StrEnum):
    OPERATION = "operation"
    COPY = "copy"
    PARALLEL_COPY = "parallel-copy"
    SPLIT = "split"
    COLLECT = "collect"
    PHI = "phi"
    SPILL = "spill"
    RELOAD = "reload"
    REMAT = "remat"  # a move from a constant; with `origin`, a repeat of that operation


# For hot loops: in Python 3.11, looking a member up in its enum costs as much as a call.
OPERATION, PHI, SPLIT, COLLECT = Role.OPERATION, Role.PHI, Role.SPLIT, Role.COLLECT
_MOVES = frozenset(Role) - {OPERATION, PHI}


class Instruction(Struct, frozen=True, omit_defaults=True, gc=False):
    """Reads its uses, loses its clobbers, then writes its definitions.

    Having the same id pairs it with an instruction of the reference, operand by operand.
    """

    id: int  # unique in a snapshot, and kept through all passes
    role: Role
    opcode: str
    defs: tuple[Operand, ...] = ()
    uses: tuple[Operand, ...] = ()
    sources: tuple[str, ...] = ()  # a phi: the predecessor that each use comes from
    clobbers: tuple[Location, ...] = ()
    effect: bool = False  # it may not vanish, even if nothing reads its results
    branch: bool = False  # it ends its block, so code for an edge goes before it
    commutes: tuple[int, ...] = ()  # indexes of uses that may stand in any order
    origin: int | None = None  # a rematerialization: the reference's operation that it repeats
    attributes: str = ""  # the rest of what the operation does, such as an offset
    text: str | None = None  # as the compiler printed it
    line: int | None = None  # in the source file, from 1
    # All that it does besides reading and writing its operands: its opcode, then immediates, symbols,
    # conditions and successors, each in the form that a harmless change leaves alone.
    signature: tuple[str, ...] = ()
    unchecked: str | None = None  # why its difference from the reference cannot be judged
    shares_line: bool = False  # with the whole listing, as in a web page, so people are told its id instead

    @property
    def is_move(self) -> bool:
        """Whether it only passes on what its sources hold. A phi does that on the edges instead."""
        return self.role in _MOVES and self.origin is None


class Transfer(Struct, frozen=True, gc=False):
    """Bytes that a move takes from one of its uses to one of its definitions."""

    definition: Operand
    definition_offset: int
    source: Operand
    source_offset: int
    size: int


def transfers(move: Instruction) -> Iterator[Transfer]:
    """What a move moves. All sources are read first; bytes that get nothing become undefined."""
    sources = [use for use in move.uses if not use.address]
    offset = 0
    if move.role is Role.SPLIT:
        for part in move.defs:
            yield Transfer(part, 0, sources[0], offset, max(0, min(part.size, sources[0].size - offset)))
            offset += part.size
    elif move.role is Role.COLLECT:
        for part in sources:
            yield Transfer(move.defs[0], offset, part, 0, max(0, min(part.size, move.defs[0].size - offset)))
            offset += part.size
    else:
        for definition, source in zip(move.defs, sources, strict=False):
            yield Transfer(definition, 0, source, 0, min(definition.size, source.size))


class Edge(Struct, frozen=True, omit_defaults=True, gc=False):
    """One lane follows logical edges, and the whole wave physical ones. On a CPU every edge is both."""

    target: str
    logical: bool = True
    physical: bool = True
    after: int | None = None  # it leaves after this instruction, not at the block's end
    copies_before: int | None = None  # where the target's phis are copied; the wave's wait for the branch
    enters_at: int | None = None  # it lands on this instruction of its target, not at the top

    def is_followed(self, physical: bool) -> bool:
        """By the whole wave's values, or else by a lane's."""
        return self.physical if physical else self.logical


class Block(Struct, frozen=True, omit_defaults=True):
    name: str
    instructions: tuple[Instruction, ...] = ()  # phis first
    successors: tuple[Edge, ...] = ()
    line: int | None = None
