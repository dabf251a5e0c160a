"""What each register and slot holds, and how one instruction changes that.

This is the forward state that the debugger shows. It gives no verdict, so where precision would cost
time it may call bytes overdefined that nothing reads. A register holds pieces, each a run of bytes of
one origin; bytes in no piece are undef.

    %t:r*2@r[0-1] = load        r1: bytes 0 to 4 are %t from offset 4
    @r2 = copy @r1              r2: the same piece, for a move passes on what its source holds
    %h@h5 = load                r2: bytes 0 to 2 are still %t from offset 4; bytes 2 to 4 are %h
"""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct, structs

from ra_engine.ir.code import Instruction, Operand, Transfer, Value, transfers
from ra_engine.ir.target import Location
from ra_engine.reaching.locations import LocationIndex


class Held(StrEnum):
    UNKNOWN = "unknown"  # no path reaches this point
    UNDEF = "undef"
    ENTRY = "entry"  # what the register held when the function began, which the program reads
    DEFINITION = "definition"
    CONSTANT = "constant"
    CLOBBERED = "clobbered"
    MERGED = "merged"  # paths bring different definitions, which are all one name of the reference
    OVERDEFINED = "overdefined"


class Alias(Struct, frozen=True, array_like=True, gc=False):
    """A further name of the bytes of an origin."""

    name: str
    size: int
    shift: int  # from an offset in the origin to that in this name


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """Where bytes came from: an instruction, or for MERGED and OVERDEFINED the block where paths met."""

    kind: Held
    name: str = ""  # as users know it: %x, a constant's text, or a register's name
    size: int = 0  # of the whole that has this name
    block: str | None = None
    instruction: int | None = None
    opcode: str | None = None
    line: int | None = None
    linear_in: str | None = None  # the file whose kind of edges it does not follow
    aliases: tuple[Alias, ...] = ()  # MERGED: phis can share a register, where they agree or are undefined

    @classmethod
    def at(cls, by: Instruction, block: str, name: str, size: int, linear_in: str | None = None) -> "Origin":
        return cls(Held.DEFINITION, name, size, block, by.id, by.opcode, by.line, linear_in)


# From and to a byte of the register, and the first one's offset in its origin.
Piece = tuple[int, int, Origin, int]
Pieces = tuple[Piece, ...]  # in order
Contents = list[Pieces]  # of each register of `LocationIndex`

_Write = tuple[int, int, int, Pieces]  # a register, from and to which byte, and what they get
_Move = tuple[int, int, int, int, int]  # the same, and the register and byte that they come from
Effect = tuple[Sequence[_Write], Sequence[_Move]]


def apply(effect: Effect, contents: Contents) -> None:
    writes, moves = effect
    if moves:
        moved = [
            (to, low, high, cut(contents[source], at, high - low, low)) for to, low, high, source, at in moves
        ]
        writes = [*writes, *moved]
    for register, low, high, new in writes:
        old = contents[register]
        covers = not old or (low <= old[0][0] and old[-1][1] <= high)
        contents[register] = new if covers else overlay(old, low, high, new)


def cut(pieces: Pieces, start: int, size: int, to: int) -> Pieces:
    """The bytes from `start` on, as they would lie from `to` on."""
    end, shift = start + size, to - start
    if not pieces or (not shift and start <= pieces[0][0] and pieces[-1][1] <= end):
        return pieces
    return tuple(
        (max(low, start) + shift, min(high, end) + shift, origin, offset + max(0, start - low))
        for low, high, origin, offset in pieces
        if low < end and start < high
    )


def overlay(old: Pieces, low: int, high: int, new: Pieces) -> Pieces:
    """`old`, with `new` for its bytes from `low` to `high`. Pieces that continue each other become one."""
    after = old[-1][1] - high if old else 0
    before = cut(old, 0, low, 0) if low else ()
    return joined([*before, *new, *(cut(old, high, after, high) if after > 0 else ())])


def joined(pieces: Sequence[Piece]) -> Pieces:
    whole: list[Piece] = []
    for piece in pieces:
        if whole:
            low, high, origin, offset = whole[-1]
            if high == piece[0] and offset + high - low == piece[3] and origin == piece[2]:
                whole[-1] = (low, piece[1], origin, offset)
                continue
        whole.append(piece)
    return tuple(whole)


def with_aliases(pieces: Sequence[Piece]) -> Pieces:
    """Where these overlap, the last gives the origin and the others its aliases."""
    if len(pieces) == 1:
        return tuple(pieces)
    parts: list[Piece] = []
    for low, high in pairwise(sorted({bound for piece in pieces for bound in piece[:2]})):
        names = {
            (origin.name, offset + low - start): origin
            for start, end, origin, offset in pieces
            if start <= low < end
        }
        if names:
            (_, offset), origin = names.popitem()
            aliases = [Alias(name, other.size, at - offset) for (name, at), other in names.items()]
            parts.append((low, high, structs.replace(origin, aliases=tuple(aliases)), offset))
    return joined(parts)


def value_origin(value: Value, instruction: Instruction, block: str) -> Origin:
    """Of a value that has no location. A mutable one has no one definition to point at."""
    name, size = f"%{value.name}", value.size
    return Origin(Held.DEFINITION, name, size) if value.mutable else Origin.at(instruction, block, name, size)


class Effects:
    """Turns instructions into what they do to `Contents`.

    `origin_of` gives that of a value with no location, and `names_of` the reference's name for each
    definition of an instruction whose listing prints only registers.
    """

    def __init__(
        self,
        places: LocationIndex,
        origin_of: Callable[[str], Origin],
        names_of: Callable[[Instruction], Sequence[str]],
    ) -> None:
        self._places, self._origin_of, self._names_of = places, origin_of, names_of
        self._moves: dict[tuple[Location, Location], list[_Move]] = {}

    def of(self, instruction: Instruction, block: str) -> Effect | None:
        """None where it touches no location."""
        writes: list[_Write] = []
        moves: list[_Move] = []
        is_move, uses, spans = instruction.is_move, instruction.uses, self._places.spans
        if instruction.clobbers:
            writes += self._clobbering(instruction, block)
        for index, definition in enumerate(instruction.defs):
            if location := definition.location:
                if not is_move:
                    origin = self._origin(instruction, index, block)
                    writes += self.filling(location, origin, definition.offset)
                elif len(uses) != len(instruction.defs) or location.size != uses[index].size:
                    writes += [(register, low, high, ()) for register, low, high, _ in spans(location)]
                if location.file in self._places.holder_files:
                    writes += self._lost_lanes(location, instruction, block)
        if is_move:
            for transfer in transfers(instruction):
                self._add_transfer(transfer, writes, moves)
        return (writes, moves) if writes or moves else None

    def filling(self, location: Location, origin: Origin, offset: int) -> list[_Write]:
        return [
            (register, low, high, ((low, high, origin, offset + within),))
            for register, low, high, within in self._places.spans(location)
        ]

    def _clobbering(self, instruction: Instruction, block: str) -> list[_Write]:
        origin, writes = _lost_at(instruction, block), []
        for lost in instruction.clobbers:
            writes += self.filling(lost, origin, 0)
            if lost.file in self._places.holder_files:
                writes += self._lost_lanes(lost, instruction, block)
        return writes

    def _origin(self, instruction: Instruction, index: int, block: str) -> Origin:
        definition = instruction.defs[index]
        if value := definition.value:
            linear_in = self._places.target.linear_classes.get(value.cls)
            return Origin.at(instruction, block, f"%{value.name}", value.size, linear_in)
        names = self._names_of(instruction)
        return Origin.at(instruction, block, names[index] if index < len(names) else "", definition.size)

    def _add_transfer(self, transfer: Transfer, writes: list[_Write], moves: list[_Move]) -> None:
        source, destination = transfer.source, transfer.definition.location
        if destination is None or transfer.size <= 0:
            return
        if destination.size != transfer.size:
            destination = destination.part(transfer.definition_offset, transfer.size)
        if source.constant is not None:
            writes += self.filling(destination, _constant(source), transfer.source_offset)
        elif source.undefined or not (source.location or source.value):
            moves += self._moving(destination, destination)
        elif location := source.location:
            if location.size != transfer.size:
                location = location.part(transfer.source_offset, transfer.size)
            if (location, destination) not in self._moves:
                self._moves[location, destination] = list(self._moving(location, destination))
            moves += self._moves[location, destination]
        elif source.value:
            offset = source.offset + transfer.source_offset
            writes += self.filling(destination, self._origin_of(source.value.name), offset)

    def _moving(self, source: Location, destination: Location) -> Iterator[_Move]:
        sources = self._places.spans(source)
        index = 0
        for register, low, high, within in self._places.spans(destination):
            while index < len(sources):
                other, other_low, other_high, other_within = sources[index]
                start = max(within, other_within)
                end = min(within + high - low, other_within + other_high - other_low)
                if start < end:
                    first = low + start - within
                    yield register, first, first + end - start, other, other_low + start - other_within
                    if other in self._places.lanes:
                        yield from self._moving_lanes(other, register)
                if other_within + other_high - other_low > within + high - low:
                    break
                index += 1

    def _moving_lanes(self, source: int, destination: int) -> Iterator[_Move]:
        taken = self._places.lanes[source]
        for number, lane in self._places.lanes.get(destination, {}).items():
            if number in taken:
                yield lane, 0, self._places.registers[lane].size, taken[number], 0

    def _lost_lanes(self, location: Location, instruction: Instruction, block: str) -> Iterator[_Write]:
        for register, *_ in self._places.spans(location):
            for lane in self._places.lanes.get(register, {}).values():
                yield from self.filling(self._places.registers[lane], _lost_at(instruction, block), 0)


def _lost_at(instruction: Instruction, block: str) -> Origin:
    return Origin(Held.CLOBBERED, "", 0, block, instruction.id, instruction.opcode, instruction.line)


def _constant(operand: Operand) -> Origin:
    return Origin(Held.CONSTANT, str(operand.constant), operand.size)
