"""Registers that are taken before any value is colored."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property

from ra_engine.analysis.intervals import CLOBBER, STEP, Intervals, Range, united
from ra_engine.ir.cfg import ControlFlow, reachable
from ra_engine.ir.code import Value
from ra_engine.ir.target import Location, align_up


class Reserved:
    """Fixed values, clobbers, registers that the program names itself, and the holders of spill lanes."""

    def __init__(self, intervals: Intervals) -> None:
        self._intervals = intervals
        self.fixed: dict[Value, Location] = {}
        self.slots: dict[Value, Location] = {}  # of the spill ids that have one
        self.clobbered: dict[Location, list[Range]] = defaultdict(list)
        self.bare: dict[Location, None] = {}
        for block in intervals.blocks:
            for point, instruction in intervals.points(block):
                for location in instruction.clobbers:
                    self.clobbered[location].append((point + CLOBBER, point + CLOBBER + 1))
                for result in instruction.defs:
                    if result.value and result.fixed:
                        self.fixed[result.value] = result.fixed.part(0, result.value.size)
                    elif result.value and result.location:
                        self.slots[result.value] = result.location
                for operand in instruction.defs + instruction.uses:
                    if operand.location and not operand.value:
                        self.bare[operand.location] = None

    def holders(self) -> dict[Location, list[Range]]:
        """When each register holds lanes that are still to be reloaded.

        That includes all of the moves that store and reload them, whose parts may be lowered in any order.
        """
        target = self._intervals.target
        ranges: dict[Location, list[Range]] = defaultdict(list)
        for value, slot in self.slots.items():
            file = target.files[slot.file]
            if file.holder:
                holder = target.register(file.holder, slot.start // file.size // file.lanes)
                when = self._intervals.ranges[value]
                ranges[holder] += ((start - start % STEP, align_up(end, STEP)) for start, end in when)
        return {holder: self.for_all_lanes(united(when)) for holder, when in ranges.items()}

    def for_all_lanes(self, ranges: list[Range]) -> list[Range]:
        """The ranges of a physical value in a logical file, widened over the divergent code that they touch.

        It is written for the whole wave, so it must also avoid the values of inactive lanes.
        """
        regions, touched = self._divergent, []
        for start, end in ranges:
            first = bisect_right(regions, start, key=lambda region: region[1])
            touched += regions[first : bisect_left(regions, (end, 0))]
        return united([*ranges, *touched])

    @cached_property
    def _divergent(self) -> list[Range]:
        """From where lanes part from the wave to where they rejoin it, with all that it may run between."""
        intervals = self._intervals
        wave, lanes = intervals.flows.physical, intervals.flows.logical
        regions = []
        for source in lanes.reachable:
            for rejoin in lanes.successors[source]:
                legs = wave.successors[source]
                same_legs = legs == lanes.successors[source]
                if same_legs and len(wave.predecessors[rejoin]) == len(lanes.predecessors[rejoin]):
                    continue
                points = [intervals.exit[source] - STEP, intervals.entry[rejoin]]
                for name in _reached_before(rejoin, legs, wave):
                    points += intervals.entry[name], intervals.exit[name]
                regions.append((min(points), max(points) + STEP))
        return united(regions)


def _reached_before(stop: str, first: list[str], flow: ControlFlow) -> set[str]:
    return reachable(first, lambda name: () if name == stop else flow.successors[name]).keys() - {stop}
