"""Values that are to share a place, each at an offset from its set's representative.

Two values may overlap in both place and time where they hold the same bytes, as a part does with
the tuple that it was split from. So each granule of a set knows when it holds which content.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from math import gcd

from msgspec import Struct

from ra_engine.analysis.components import connected
from ra_engine.analysis.intervals import Intervals
from ra_engine.ir.code import PHI, Instruction, Value, transfers
from ra_engine.passes.merged_definitions import MergedDefinitions

Content = tuple[Value, int]  # the value that first held these bytes, and their offset in it
LiveSegment = tuple[int, int, Content, Value]  # from, until, what, and under which name


class CopyHint(Struct, frozen=True, gc=False):
    """A copy, or part of one, that vanishes if `result` lies `offset` bytes after `source`."""

    instruction: Instruction
    block: str
    result: Value
    source: Value
    size: int
    offset: int = 0
    start: int = 0  # of the copied bytes, within `result`


@dataclass(eq=False, slots=True)
class MergeSet:
    """What is known about a representative as a whole. Its members are in the table of merged definitions."""

    representative: Value
    low: int
    high: int
    segments: int
    granules: dict[int, list[LiveSegment]] | None = None  # by offset; sorted and disjoint


def forced_hints(intervals: Intervals) -> Iterator[CopyHint]:
    """Between the operands of a phi or a tie, which no copy will bring together."""
    for block in intervals.blocks:
        for instruction in block.instructions:
            for use in instruction.uses:
                index = 0 if instruction.role is PHI else use.tied
                if index is not None and use.value and (result := instruction.defs[index].value):
                    yield CopyHint(instruction, block.name, result, use.value, use.size)


def copy_hints(intervals: Intervals) -> Iterator[CopyHint]:
    """Of all moves within one file. A source's hint comes before those of its copies."""
    classes, flow = intervals.target.classes, intervals.flows.physical
    for name in flow.order:
        for instruction in flow.blocks[name].instructions:
            for transfer in transfers(instruction) if instruction.is_move else ():
                result, source = transfer.definition.value, transfer.source.value
                if result and source and transfer.size:
                    one, other = classes[result.cls], classes[source.cls]
                    if (one.file, one.physical) == (other.file, other.physical):
                        offset = transfer.source.offset + transfer.source_offset - transfer.definition_offset
                        start, size = transfer.definition_offset, transfer.size
                        yield CopyHint(instruction, name, result, source, size, offset=offset, start=start)


class Joins:
    def __init__(self, intervals: Intervals, copies: list[CopyHint], forced: list[CopyHint]) -> None:
        self.table = MergedDefinitions(intervals.definitions)
        self.joined: dict[Value, tuple[Value, int]] = {}  # with the representative, and the offset from it
        self._ranges = intervals.ranges
        self._sets: dict[Value, MergeSet] = {}
        self._granule = _granules([*copies, *forced])
        self._contents: dict[tuple[Value, int], Content] = {}
        self._trace_contents(copies)

    def _trace_contents(self, hints: list[CopyHint]) -> None:
        """Two results of one instruction may not overlap, so only the first of equal ones counts as equal."""
        for _, of_one_move in groupby(hints, lambda hint: hint.instruction.id):
            given: dict[Content, Value] = {}
            for hint in of_one_move:
                for offset in range(hint.start, hint.start + hint.size, self._granule[hint.result]):
                    source = hint.source, offset + hint.offset
                    content = self._contents.get(source, source)
                    if given.setdefault(content, hint.result) == hint.result:
                        self._contents[hint.result, offset] = content

    def place(self, value: Value) -> tuple[Value, int]:
        """Its representative, and its offset from that."""
        return self.joined.get(value) or (value, 0)

    def _set(self, representative: Value) -> MergeSet:
        if representative not in self._sets:
            segments = len(self._ranges[representative]) * representative.size
            self._sets[representative] = MergeSet(representative, 0, representative.size, segments)
        return self._sets[representative]

    def sides(self, hint: CopyHint) -> tuple[MergeSet, MergeSet, int]:
        """The larger set, the smaller, and where the smaller's representative would lie in the larger."""
        (source, source_offset), (result, result_offset) = self.place(hint.source), self.place(hint.result)
        sources, results = self._set(source), self._set(result)
        shift = source_offset + hint.offset - result_offset
        # Where they are equal, a copy is named after its source, and a phi or a tie after its result.
        if sources.segments + hint.instruction.is_move > results.segments:
            return sources, results, shift
        return results, sources, -shift

    def _parts(self, representative: Value) -> Iterator[tuple[int, LiveSegment]]:
        """When each granule of each definition is live, with its offset from the representative."""
        for value in self.table.values(representative):
            base = self.place(value)[1]
            for offset in range(0, value.size, self._granule[value]):
                content = self._contents.get((value, offset)) or (value, offset)
                for start, end in self._ranges[value]:
                    yield base + offset, (start, end, content, value)

    def _index(self, merge_set: MergeSet) -> dict[int, list[LiveSegment]]:
        """Kept from join to join, so that only the smaller side is ever walked."""
        if merge_set.granules is None:
            merge_set.granules = defaultdict(list)
            for offset, segment in self._parts(merge_set.representative):
                merge_set.granules[offset].append(segment)
        return merge_set.granules

    def interference(self, hint: CopyHint) -> tuple[Value, Value] | None:
        """Two values that would hold different bytes in the same place at the same time."""
        large, small, shift = self.sides(hint)
        granules = self._index(large)
        for offset, (start, end, content, value) in self._parts(small.representative):
            others = granules[offset + shift]
            for _, _, other_content, other in others[_overlapping(others, start, end)]:
                if other_content != content:
                    return value, other
        return None

    def join(self, hint: CopyHint) -> MergeSet:
        large, small, shift = self.sides(hint)
        if large is small:
            return large
        granules = self._index(large)
        for offset, (start, end, content, value) in self._parts(small.representative):
            others = granules[offset + shift]
            place = _overlapping(others, start, end)
            if place.start < place.stop:
                start, end = min(start, others[place.start][0]), max(end, others[place.stop - 1][1])
            others[place] = [(start, end, content, value)]
        for value in self.table.values(small.representative):
            self.joined[value] = large.representative, self.place(value)[1] + shift
        self.table.merge(large.representative, small.representative)
        large.low, large.high = min(large.low, small.low + shift), max(large.high, small.high + shift)
        large.segments += small.segments
        small.granules = None
        return large


def _granules(hints: list[CopyHint]) -> dict[Value, int]:
    """For all values that copies connect, the largest size that cuts none of them and none of the copies."""
    sizes: dict[Value, int] = {}
    for hint in hints:
        for value in (hint.result, hint.source):
            sizes[value] = gcd(sizes.get(value, value.size), hint.offset, hint.start, hint.size)
    for component in connected(sizes, ((hint.result, hint.source) for hint in hints)):
        sizes.update(dict.fromkeys(component, gcd(*map(sizes.__getitem__, component))))
    return sizes


def _overlapping(segments: list[LiveSegment], start: int, end: int) -> slice:
    first = bisect_left(segments, (start,))
    if first and segments[first - 1][1] > start:
        first -= 1
    return slice(first, bisect_left(segments, (end,), first))
