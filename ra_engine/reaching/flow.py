"""The contents of all registers at the entry of each segment.

Sweeps in reverse postorder. A loop's header first takes what enters the loop. Bytes that then come round
changed are overdefined from the next sweep on, so no sweep compares with the stale state of an earlier one:

    b0: r0 = a   r1 = b
    b1:                      sweep 1: r0 is a, r1 is b.    sweep 2: r0 is overdefined at b1, r1 is b
        r0 = c   -> b1

Each level of a nest can take a sweep. After a few, the nest is widened: all that it writes is overdefined.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import chain, compress, count
from operator import ne

from ra_engine.ir.target import Location, RegisterFile
from ra_engine.reaching.locations import Key, LocationIndex
from ra_engine.reaching.segments import IncomingEdge, Segment, reverse_postorder
from ra_engine.reaching.state import (
    Contents,
    Effect,
    Held,
    Origin,
    Piece,
    Pieces,
    apply,
    cut,
    overlay,
    with_aliases,
)

_EXACT_SWEEPS = 5
_PAGE = 128  # registers: lists that share their items compare far quicker as a whole

# The places that hold a name of the reference on every path into a block: location, name, offset.
NamedAt = Callable[[str], Iterable[tuple[Location, Origin, int]]]
_Conflicts = dict[int, tuple[int, int]]  # by register, from and to which byte


def differing(first: Contents, second: Contents) -> Iterable[int]:
    if first is second:
        return ()
    if len(first) <= _PAGE:
        return compress(count(), map(ne, first, second))
    pages = ((at, first[at : at + _PAGE], second[at : at + _PAGE]) for at in range(0, len(first), _PAGE))
    return [at + index for at, ours, theirs in pages if ours != theirs for index in differing(ours, theirs)]


def follows_physical(file: RegisterFile, arriving: Iterable[Origin]) -> bool:
    return file.physical != any(origin.linear_in == file.name for origin in arriving)


def followed_links(links: Sequence[IncomingEdge], physical: bool) -> Sequence[IncomingEdge]:
    """Those along which such bytes arrive. In a block that no lane enters, all just pass through."""
    return [link for link in links if (link.physical if physical else link.logical)] or links


class Flow:
    def __init__(
        self,
        places: LocationIndex,
        segments: Sequence[Segment],
        effects: Sequence[Sequence[Effect]],
        initial: Contents,
        live_in: Mapping[int, Set[Key]],
        named_at: NamedAt,
    ) -> None:
        self._places, self._segments, self._effects = places, segments, effects
        self._initial, self._live_in, self._named_at = initial, live_in, named_at
        self._whole = [(0, register.size) for register in places.registers]
        self._order = reverse_postorder(segments)
        self._rank = {index: rank for rank, index in enumerate(self._order)}
        self._entries: dict[int, Contents] = {}
        self._exits: dict[int, Contents] = {}
        self._names: dict[int, dict[int, Pieces]] = {}
        self._forward: dict[int, list[IncomingEdge]] = {}
        self._backward: dict[int, list[IncomingEdge]] = {}
        for index, rank in self._rank.items():
            for link in segments[index].predecessors:
                if link.segment in self._rank:
                    links = self._forward if self._rank[link.segment] < rank else self._backward
                    links.setdefault(index, []).append(link)
        self._loop_conflicts: dict[int, _Conflicts] = {header: {} for header in self._backward}

    def entries(self) -> dict[int, Contents]:
        """By segment; none for those that no path reaches."""
        dirty = {0}
        for sweep in count(1):
            self._sweep(dirty)
            dirty = {header for header in self._backward if self._join_back_edges(header)}
            if not dirty:
                break
            if sweep >= _EXACT_SWEEPS:
                dirty = self._widen_nests(dirty)
        return self._entries

    def _sweep(self, dirty: set[int]) -> None:
        changed: set[int] = set()
        for index in self._order:
            links = self._forward.get(index, ())
            if index not in dirty and not any(link.segment in changed for link in links):
                continue
            contents = self._entries[index] = self._entry(index, links)
            if self._effects[index]:
                contents = contents.copy()
                for effect in self._effects[index]:
                    apply(effect, contents)
            if contents != self._exits.get(index):
                self._exits[index] = contents
                changed.add(index)

    def _entry(self, index: int, links: Sequence[IncomingEdge]) -> Contents:
        first = self._exits[links[0].segment] if links else self._initial
        if len(links) < 2 and not self._loop_conflicts.get(index):
            return first
        contents = first.copy()
        conflicts = dict(self._loop_conflicts.get(index, ()))
        if len({(link.logical, link.physical) for link in links}) > 1:
            self._join_by_kind(links, contents, conflicts)
        else:
            for link in links[1:]:
                other = self._exits[link.segment]
                self._join(conflicts, differing(first, other), first, other)
        if conflicts:
            self._mark_overdefined(index, contents, conflicts)
        return contents

    def _join_by_kind(self, links: Sequence[IncomingEdge], contents: Contents, conflicts: _Conflicts) -> None:
        """Each register takes only what arrives along its own kind of edge."""
        arriving = [self._exits[link.segment] for link in links]
        registers: dict[bool, list[int]] = {False: [], True: []}
        for register in {register for other in arriving[1:] for register in differing(arriving[0], other)}:
            registers[self._follows_physical(register, arriving)].append(register)
        for physical, following in registers.items():
            first, *others = (self._exits[link.segment] for link in followed_links(links, physical))
            for register in following:
                contents[register] = first[register]
            for other in others:
                self._join(conflicts, (r for r in following if first[r] != other[r]), first, other)

    def _join(
        self, conflicts: _Conflicts, registers: Iterable[int], first: Contents, second: Contents
    ) -> None:
        """Extend these registers' conflicts to all pieces that the two states do not share."""
        for register in registers:
            whole, known = self._whole[register], conflicts.get(register)
            if known == whole:
                continue
            ours, theirs = first[register], second[register]
            if (ours and ours[0][:2] == whole) or (theirs and theirs[0][:2] == whole):
                conflicts[register] = whole
                continue
            low, high = known or (whole[1], 0)
            for piece in ours + theirs:
                if piece not in ours or piece not in theirs:
                    low, high = min(low, piece[0]), max(high, piece[1])
            conflicts[register] = (low, high)

    def _follows_physical(self, register: int, states: Iterable[Contents]) -> bool:
        file = self._places.target.files[self._places.registers[register].file]
        return follows_physical(file, (piece[2] for state in states for piece in state[register]))

    def _mark_overdefined(self, index: int, contents: Contents, conflicts: _Conflicts) -> None:
        block = self._segments[index].block
        overdefined = Origin(Held.OVERDEFINED, block=block.name, line=block.line)
        marks = {(low, high): ((low, high, overdefined, low),) for low, high in set(conflicts.values())}
        for register, extent in conflicts.items():
            new: Pieces = marks[extent]
            low, high = extent
            if self._places.is_live(self._places.registers[register], self._live_in[index]):
                if index not in self._names:
                    self._names[index] = self._named_pieces(block.name)
                for piece in cut(self._names[index].get(register, ()), low, high - low, low):
                    new = overlay(new, piece[0], piece[1], (piece,))
            is_whole = extent == self._whole[register]
            contents[register] = new if is_whole else overlay(contents[register], low, high, new)

    def _named_pieces(self, block: str) -> dict[int, Pieces]:
        named: dict[int, list[Piece]] = {}
        for location, origin, offset in self._named_at(block):
            for register, low, high, within in self._places.spans(location):
                named.setdefault(register, []).append((low, high, origin, offset + within))
        return {register: with_aliases(pieces) for register, pieces in named.items()}

    def _join_back_edges(self, header: int) -> bool:
        conflicts, entry = self._loop_conflicts[header], self._entries[header]
        before = dict(conflicts)
        for link in self._backward[header]:
            returning = self._exits[link.segment]
            registers = differing(entry, returning)
            if link.logical != link.physical:
                registers = [
                    r for r in registers if self._follows_physical(r, (entry, returning)) == link.physical
                ]
            self._join(conflicts, registers, entry, returning)
        return conflicts != before

    def _widen_nests(self, dirty: set[int]) -> set[int]:
        widened: set[int] = set()
        for headers, members in self._nests():
            if not dirty.isdisjoint(headers):
                written: set[int] = set()
                for writes, moves in chain.from_iterable(self._effects[index] for index in members):
                    written.update((write[0] for write in writes), (move[0] for move in moves))
                for header in headers:
                    self._loop_conflicts[header] |= {r: self._whole[r] for r in written}
                widened.update(headers)
        return widened

    def _nests(self) -> Iterable[tuple[list[int], list[int]]]:
        """The headers and segments of each run of the order that back edges span."""
        headers: list[int] = []
        start, end = 0, -1
        for rank, index in enumerate(self._order):
            if index in self._backward:
                start = start if headers else rank
                end = max(end, *(self._rank[link.segment] for link in self._backward[index]))
                headers.append(index)
            if rank == end:
                yield headers, self._order[start : end + 1]
                headers = []
