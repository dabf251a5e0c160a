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
Stay = tuple[int, int, Content, Value]  # from, until, what, and under which name


@dataclass(frozen=True, slots=True)
class Link:
    """A copy, or part of one, that vanishes if `result` lies `offset` bytes after `source`."""

    result: Value
    source: Value
    offset: int
    start: int  # of the copied bytes, within `result`
    size: int
    instruction: Instruction
    block: str


@dataclass(eq=False, slots=True)
class Group:
    representative: Value
    offsets: dict[Value, int]
    low: int = 0
    high: int = 0
    granules: dict[int, list[Stay]] = field(default_factory=dict)  # by offset; sorted and disjoint
    stays: int = 0


def forced_links(intervals: Intervals) -> Iterator[Link]:
    """Between the operands of a phi or a tie, which no copy will bring together."""
    for block in intervals.blocks:
        for instruction in block.instructions:
            for use in instruction.uses:
                index = 0 if instruction.role is Role.PHI else use.tied
                if index is not None and use.value and (result := instruction.defs[index].value):
                    yield Link(result, use.value, 0, 0, use.size, instruction, block.name)


def copy_links(intervals: Intervals) -> Iterator[Link]:
    """Of all moves within one file. A source's link comes before those of its copies."""
    classes, flow = intervals.target.classes, intervals.flows.physical
    for name in flow.order:
        for instruction in flow.blocks[name].instructions:
            for each in transfers(instruction) if instruction.is_move else ():
                result, source = each.definition.value, each.source.value
                if result and source and each.size:
                    one, other = classes[result.cls], classes[source.cls]
                    if (one.file, one.physical) == (other.file, other.physical):
                        offset = each.source.offset + each.source_offset - each.definition_offset
                        yield Link(
                            result, source, offset, each.definition_offset, each.size, instruction, name
                        )


class Joins:
    def __init__(self, intervals: Intervals, links: list[Link]) -> None:
        self._intervals = intervals
        self._group_of: dict[Value, Group] = {}
        self._granule: dict[str, int] = {}
        for value in intervals.ranges:
            self._refine_granule(value, value.size)
        for link in links:
            self._refine_granule(link.result, gcd(link.offset, link.start, link.size))
        self._contents: dict[Value, dict[int, Content]] = {}
        self._trace_contents(links)

    def _refine_granule(self, value: Value, size: int) -> None:
        file = self._intervals.target.classes[value.cls].file
        self._granule[file] = gcd(size, self._granule.get(file, 0))

    def _offsets(self, value: Value) -> range:
        return range(0, value.size, self._granule[self._intervals.target.classes[value.cls].file])

    def _content(self, value: Value, offset: int) -> Content:
        return self._contents.get(value, {}).get(offset) or (value.name, offset)

    def _trace_contents(self, links: list[Link]) -> None:
        """Two results of one instruction may not overlap, so only the first of equal ones counts as equal."""
        for _, of_one_move in groupby(links, lambda link: link.instruction.id):
            given: dict[Content, Value] = {}
            for link in of_one_move:
                for offset in range(link.start, link.start + link.size, self._offsets(link.result).step):
                    content = self._content(link.source, offset + link.offset)
                    if given.setdefault(content, link.result) == link.result:
                        self._contents.setdefault(link.result, {})[offset] = content

    def group(self, value: Value) -> Group:
        if value not in self._group_of:
            ranges = self._intervals.ranges[value]
            granules = {
                offset: [(start, end, self._content(value, offset), value) for start, end in ranges]
                for offset in self._offsets(value)
            }
            self._group_of[value] = Group(
                value, {value: 0}, 0, value.size, granules, len(ranges) * len(granules)
            )
        return self._group_of[value]

    def groups(self) -> list[Group]:
        """Those with more than one member."""
        return [group for group in dict.fromkeys(self._group_of.values()) if len(group.offsets) > 1]

    def sides(self, link: Link) -> tuple[Group, Group, int]:
        """The larger group, the smaller, and where the smaller's representative would lie in the larger."""
        source, result = self.group(link.source), self.group(link.result)
        shift = source.offsets[link.source] + link.offset - result.offsets[link.result]
        return (source, result, shift) if source.stays >= result.stays else (result, source, -shift)

    def interference(self, link: Link) -> tuple[Value, Value] | None:
        """Two values that would hold different bytes in the same place at the same time."""
        large, small, shift = self.sides(link)
        for offset, stays in small.granules.items():
            others = large.granules.get(offset + shift, [])
            for start, end, content, value in stays:
                for _, _, other_content, other in others[_overlapping(others, start, end)]:
                    if other_content != content:
                        return value, other
        return None

    def join(self, link: Link) -> Group:
        large, small, shift = self.sides(link)
        if large is small:
            return large
        for value, offset in small.offsets.items():
            large.offsets[value] = offset + shift
            self._group_of[value] = large
        for offset, stays in small.granules.items():
            others = large.granules.setdefault(offset + shift, [])
            for start, end, content, value in stays:
                place = _overlapping(others, start, end)
                if place.start < place.stop:
                    start, end = min(start, others[place.start][0]), max(end, others[place.stop - 1][1])
                others[place] = [(start, end, content, value)]
        large.low, large.high = min(large.low, small.low + shift), max(large.high, small.high + shift)
        large.stays += small.stays
        return large


def _overlapping(stays: list[Stay], start: int, end: int) -> slice:
    first = bisect_left(stays, (start,))
    if first and stays[first - 1][1] > start:
        first -= 1
    return slice(first, bisect_left(stays, (end,), first))
