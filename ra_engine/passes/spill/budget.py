"""Which values of one file the spiller manages, and how many bytes it has for them at each point."""

from collections.abc import Iterable, Mapping

from ra_engine.analysis.intervals import STEP, Intervals, Range
from ra_engine.analysis.masks import span
from ra_engine.analysis.reserved import Reserved
from ra_engine.analysis.storage import can_spill, is_allocatable
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.operands import values_of


class Budget:
    def __init__(self, intervals: Intervals, file: RegisterFile, holders: Mapping[str, int]) -> None:
        """`holders` gives the bytes that hold other files' spills, by block."""
        target = intervals.target
        self.intervals = intervals
        self.file = file
        self.flow = intervals.flows.along(file.physical)
        self.values: set[Value] = set()
        self._size = file.limit * file.size
        reserved = Reserved(intervals)
        taken: list[tuple[list[Range], int]] = [
            ([(intervals.entry[name], intervals.exit[name] + STEP)], size) for name, size in holders.items()
        ]
        taken += [([(0, intervals.end)], self.mask(location).bit_count()) for location in reserved.bare]
        for value, ranges in intervals.ranges.items():
            cls, fixed = target.classes[value.cls], reserved.fixed.get(value)
            if cls.file != file.name or (fixed and not is_allocatable(fixed, target)):
                continue
            if can_spill(cls, target):
                self.values.add(value)
            elif cls.allowed is None or min(cls.allowed) < file.limit:
                taken.append((ranges, value.size))
        self.room = [self._size - size for size in intervals.pressure(taken)]
        loads = [(intervals.ranges[value], value.size) for value in self.values]
        loads += [(ranges, self.mask(lost).bit_count()) for lost, ranges in reserved.clobbered.items()]
        self.excess = [need - room for need, room in zip(intervals.pressure(loads), self.room, strict=True)]

    def mask(self, location: Location | None) -> int:
        """The allocatable bytes of this file that a location covers."""
        if location is None or location.file != self.file.name:
            return 0
        return span(location.start, location.size) & span(0, self._size)

    def size_of(self, operands: Iterable[Operand]) -> int:
        """Of the managed values among them."""
        return sum(value.size for value in self.values.intersection(values_of(operands)))

    def greatest_excess_in_loops(self) -> dict[str, int]:
        """By header: how many bytes too many the loop needs at its worst, if nothing is spilled."""
        entry, exit_ = self.intervals.entry, self.intervals.exit
        worst = {name: max(self.excess[entry[name] : exit_[name] + STEP]) for name in self.flow.order}
        for name in reversed(self.flow.order):
            if header := self.flow.enclosing.get(name):
                worst[header] = max(worst[header], worst[name])
        return worst
