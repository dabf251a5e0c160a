"""The state at any position, replayed from what the trace stores for the start of its segment."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Value
from ra_engine.ir.target import Location, Target
from ra_engine.reaching.flow import followed_links, follows_physical
from ra_engine.reaching.locations import Key, LocationIndex
from ra_engine.reaching.segments import IncomingEdge
from ra_engine.reaching.state import Contents, Effects, Held, Origin, Piece, apply, cut, joined, value_origin
from ra_engine.trace.pages import Chunks
from ra_engine.trace.records import Listing, PlacesRecord, StateChunk

_UNKNOWN, _UNDEF = Origin(Held.UNKNOWN), Origin(Held.UNDEF)


class Content(NamedTuple):
    """A run of bytes that have one origin."""

    location: Location
    origin: Origin
    offset: int  # of the first byte in the origin
    live: bool  # a later instruction reads some of them

    @property
    def label(self) -> str:
        """In a word: %x, the part %t[4:8], 42, undef, overdefined. A nameless result shows its opcode."""
        origin = self.origin
        if origin.kind not in (Held.DEFINITION, Held.MERGED, Held.ENTRY, Held.CONSTANT):
            return origin.kind.value
        labels = [self._part_of(origin.name or f"({origin.opcode})", origin.size, self.offset)]
        labels += [self._part_of(a.name, a.size, self.offset + a.shift) for a in origin.aliases]
        return " = ".join(labels)

    @property
    def names(self) -> list[str]:
        return [self.origin.name, *(alias.name for alias in self.origin.aliases)]

    def _part_of(self, name: str, size: int, offset: int) -> str:
        is_whole = not offset and self.location.size >= size
        return name if is_whole else f"{name}[{offset}:{offset + self.location.size}]"


class Arrival(NamedTuple):
    block: str  # the predecessor
    contents: list[Content]


class LiveValue(NamedTuple):
    value: Value
    origin: Origin


class State:
    """What all locations hold between two instructions, and which of them and of the values are live."""

    def __init__(
        self,
        places: LocationIndex,
        contents: Contents | None,
        live: set[Key],
        values: Mapping[str, LiveValue],
    ) -> None:
        self._places, self._contents, self._live, self._values = places, contents, live, values

    def read(self, location: Location) -> list[Content]:
        """All its bytes, in order."""
        if self._contents is None:
            return [Content(location, _UNKNOWN, 0, self.is_live(location))]
        pieces: list[Piece] = []
        for register, low, high, within in self._places.spans(location):
            pieces += cut(self._contents[register], low, high - low, within)
        return [
            Content(part, origin, offset, self.is_live(part))
            for low, high, origin, offset in _with_gaps(joined(pieces), location.size)
            for part in [location if high - low == location.size else location.part(low, high - low)]
        ]

    def is_live(self, location: Location) -> bool:
        return self._places.is_live(location, self._live)

    def is_value_live(self, name: str) -> bool:
        """Of a value that has no location."""
        return name in self._live

    def live_values(self) -> list[LiveValue]:
        """Those that have no location, in the order of their definitions' ids."""
        values = [self._values[name] for name in self._values.keys() & self._live]
        return sorted(values, key=lambda live: (live.origin.instruction or 0, live.value.name))


def _with_gaps(pieces: Sequence[Piece], size: int) -> Iterator[Piece]:
    end = 0
    for piece in pieces:
        if end < piece[0]:
            yield end, piece[0], _UNDEF, 0
        yield piece
        end = piece[1]
    if end < size:
        yield end, size, _UNDEF, 0


class _Chunk:
    """The states within one chunk of code. A segment is replayed when it is first asked for."""

    def __init__(
        self, places: LocationIndex, record: StateChunk, instructions: Sequence[Instruction]
    ) -> None:
        self._places, self._record, self._instructions = places, record, instructions
        self.starts = [segment.start for segment in record.segments]
        self._states: dict[int, list[State]] = {}
        self._values = {value.name: LiveValue(value, origin) for value, origin in record.values}
        names = dict(record.names)
        self._effects = Effects(places, lambda name: self._values[name].origin, lambda i: names.get(i.id, ()))

    def states(self, index: int) -> list[State]:
        """Before each instruction of a segment, and after its last."""
        if index not in self._states:
            self._states[index] = self._replay(index)
        return self._states[index]

    def _replay(self, index: int) -> list[State]:
        contents: Contents = [()] * len(self._places.registers)
        live: set[Key] = set()
        segment = self._record.segments[index]
        for earlier in self._record.segments[: index + 1]:
            for register, pieces in earlier.contents:
                contents[register] = pieces
            live.difference_update(earlier.now_dead)
            live.update(earlier.now_live)
        code = self._instructions[segment.start : segment.end]
        all_contents, all_live = [contents], [live]
        for instruction in code:
            self._learn_values(instruction, segment.block)
            if effect := self._effects.of(instruction, segment.block):
                contents = contents.copy()
                apply(effect, contents)
            all_contents.append(contents)
        for instruction in reversed(code):
            live = live.difference(self._places.keys(instruction.defs, written=True))
            live.update(self._places.reads(instruction))
            all_live.append(live)
        return [
            State(self._places, contents if segment.is_reached else None, live, self._values)
            for contents, live in zip(all_contents, reversed(all_live), strict=True)
        ]

    def _learn_values(self, instruction: Instruction, block: str) -> None:
        for definition in instruction.defs:
            if (value := definition.value) and value.name not in self._values:
                self._values[value.name] = LiveValue(value, value_origin(value, instruction, block))


class StateReader:
    def __init__(
        self,
        chunks: Chunks,
        listing: Listing,
        target: Target,
        places: PlacesRecord,
        code: Sequence[Instruction],
    ) -> None:
        self._chunks, self._listing, self._code = chunks, listing, code
        if any(register.file not in target.files for register in places.registers):
            raise chunks.damaged("a state is of a register file that the target lacks")
        self._places = LocationIndex(target, places.registers, places.atoms)
        self._chunk = lru_cache(12)(
            lambda number: _Chunk(self._places, chunks.get(listing.states[number], StateChunk), code)
        )

    def around(self, position: int) -> tuple[State, State]:
        """Before and after an instruction."""
        position = range(len(self._code))[position]
        try:
            chunk = self._chunk(bisect_right(self._listing.starts, position) - 1)
            index = bisect_right(chunk.starts, position) - 1
            states, at = chunk.states(index), position - chunk.starts[index]
            return states[at], states[at + 1]
        except LookupError:
            raise self._chunks.damaged("a state does not match its code") from None

    def arrivals(self, links: Sequence[IncomingEdge], location: Location) -> list[Arrival]:
        brought = {link: self._arrival(link, location) for link in links}
        origins = (content.origin for arrival in brought.values() for content in arrival.contents)
        is_physical = follows_physical(self._places.target.files[location.file], origins)
        return [brought[link] for link in followed_links(links, is_physical)]

    def _arrival(self, link: IncomingEdge, location: Location) -> Arrival:
        number = bisect_right(self._listing.first_segments, link.segment) - 1
        try:
            states = self._chunk(number).states(link.segment - self._listing.first_segments[number])
        except LookupError:
            raise self._chunks.damaged("a state does not match its code") from None
        return Arrival(link.block, states[-1].read(location))
