"""Values that are to share a place, each at an offset from its group's representative.

Two values may overlap in both place and time where they hold the same bytes, as a part does with
the tuple that it was split from. So each granule of a group knows when it holds which content.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from math import gcd

from ra_engine.analysis.intervals import Intervals
from ra_engine.ir.code import Instruction, Role, Value, transfers

Content = tuple[str, int]  # the value that first held these bytes, and their offset in it
LiveSegment = tuple[int, int, Content, Value]  # from, until, what, and under which name


@dataclass(frozen=True, slots=True)
class CopyHint:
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
    representative: Value
    offsets: dict[Value, int]
    low: int = 0
    high: int = 0
    granules: dict[int, list[LiveSegment]] = field(default_factory=dict)  # by offset; sorted and disjoint
    segments: int = 0


def forced_hints(intervals: Intervals) -> Iterator[CopyHint]:
    """Between the operands of a phi or a tie, which no copy will bring together."""
    for block in intervals.blocks:
        for instruction in block.instructions:
            for use in instruction.uses:
                index = 0 if instruction.role is Role.PHI else use.tied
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
    def __init__(self, intervals: Intervals, hints: list[CopyHint]) -> None:
        self._intervals = intervals
        self._group_of: dict[Value, MergeSet] = {}
        self._granule: dict[str, int] = {}
        for value in intervals.ranges:
            self._refine_granule(value, value.size)
        for hint in hints:
            self._refine_granule(hint.result, gcd(hint.offset, hint.start, hint.size))
        self._contents: dict[Value, dict[int, Content]] = {}
        self._trace_contents(hints)

    def _refine_granule(self, value: Value, size: int) -> None:
        file = self._intervals.target.classes[value.cls].file
        self._granule[file] = gcd(size, self._granule.get(file, 0))

    def _offsets(self, value: Value) -> range:
        return range(0, value.size, self._granule[self._intervals.target.classes[value.cls].file])

    def _content(self, value: Value, offset: int) -> Content:
        return self._contents.get(value, {}).get(offset) or (value.name, offset)

    def _trace_contents(self, hints: list[CopyHint]) -> None:
        """Two results of one instruction may not overlap, so only the first of equal ones counts as equal."""
        for _, of_one_move in groupby(hints, lambda hint: hint.instruction.id):
            given: dict[Content, Value] = {}
            for hint in of_one_move:
                for offset in range(hint.start, hint.start + hint.size, self._offsets(hint.result).step):
                    content = self._content(hint.source, offset + hint.offset)
                    if given.setdefault(content, hint.result) == hint.result:
                        self._contents.setdefault(hint.result, {})[offset] = content

    def group(self, value: Value) -> MergeSet:
        if value not in self._group_of:
            ranges = self._intervals.ranges[value]
            granules = {
                offset: [(start, end, self._content(value, offset), value) for start, end in ranges]
                for offset in self._offsets(value)
            }
            self._group_of[value] = MergeSet(
                value, {value: 0}, high=value.size, granules=granules, segments=len(ranges) * len(granules)
            )
        return self._group_of[value]

    def groups(self) -> list[MergeSet]:
        """Those with more than one member."""
        return [group for group in dict.fromkeys(self._group_of.values()) if len(group.offsets) > 1]

    def sides(self, hint: CopyHint) -> tuple[MergeSet, MergeSet, int]:
        """The larger group, the smaller, and where the smaller's representative would lie in the larger."""
        source, result = self.group(hint.source), self.group(hint.result)
        shift = source.offsets[hint.source] + hint.offset - result.offsets[hint.result]
        return (source, result, shift) if source.segments >= result.segments else (result, source, -shift)

    def interference(self, hint: CopyHint) -> tuple[Value, Value] | None:
        """Two values that would hold different bytes in the same place at the same time."""
        large, small, shift = self.sides(hint)
        for offset, segments in small.granules.items():
            others = large.granules.get(offset + shift, [])
            for start, end, content, value in segments:
                for _, _, other_content, other in others[_overlapping(others, start, end)]:
                    if other_content != content:
                        return value, other
        return None

    def join(self, hint: CopyHint) -> MergeSet:
        large, small, shift = self.sides(hint)
        if large is small:
            return large
        for value, offset in small.offsets.items():
            large.offsets[value] = offset + shift
            self._group_of[value] = large
        for offset, segments in small.granules.items():
            others = large.granules.setdefault(offset + shift, [])
            for start, end, content, value in segments:
                place = _overlapping(others, start, end)
                if place.start < place.stop:
                    start, end = min(start, others[place.start][0]), max(end, others[place.stop - 1][1])
                others[place] = [(start, end, content, value)]
        large.low, large.high = min(large.low, small.low + shift), max(large.high, small.high + shift)
        large.segments += small.segments
        return large


def _overlapping(segments: list[LiveSegment], start: int, end: int) -> slice:
    first = bisect_left(segments, (start,))
    if first and segments[first - 1][1] > start:
        first -= 1
    return slice(first, bisect_left(segments, (end,), first))
