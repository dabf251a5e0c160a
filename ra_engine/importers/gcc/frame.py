"""The stack frame: where the soft pointers went, the arguments' cells, and the room that slots may take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import HARD, Const, Place


@dataclass
class Frame:
    machine: Machine
    eliminations: dict[int, tuple[int, int]]
    candidates: frozenset[int]  # for replacing a soft pointer, whether or not they do
    arguments: list[tuple[int, int]] = field(default_factory=list)  # cells that are homes of pseudos

    def base(self, number: int) -> Const:
        """A pointer's value on entry."""
        hard, offset = self.eliminations.get(number, (number, 0))
        return Const(f"@{self.machine.name_of(hard) or f'frame{hard}'}", offset)

    @cached_property
    def soft(self) -> dict[int, Const]:
        return {
            place: self.base(place) for place in (self.machine.frame_pointer, self.machine.argument_pointer)
        }

    @cached_property
    def top(self) -> Const:
        """Variables and slots lie below it."""
        return self.soft[self.machine.frame_pointer]

    @cached_property
    def pointers(self) -> frozenset[int]:
        hard = (number for number, _ in self.eliminations.values())
        return frozenset({self.machine.stack_pointer, *self.soft, *hard})

    def known(self, place: Place) -> Const | None:
        return self.soft.get(place.number) if place.space is HARD else None

    def argument_at(self, address: Const | None, size: int) -> int | None:
        """The offset from the argument pointer, if the access touches a pseudo's home."""
        start = self.soft[self.machine.argument_pointer]
        if address is None or address.base != start.base:
            return None
        offset = address.offset - start.offset
        is_home = any(at < offset + size and offset < at + length for at, length in self.arguments)
        return offset if is_home else None

    def room(self, lowest: int, taken: Iterable[range], is_leaf: bool) -> Iterator[range]:
        """Where slots may lie: within the frame, and clear of the bytes that the program itself accesses."""
        if self.top.base == self.base(self.machine.stack_pointer).base:
            lowest = max(lowest, -self.machine.red_zone if is_leaf else 0)
        for start, stop in [*sorted((run.start, run.stop) for run in taken if run), (self.top.offset,) * 2]:
            if free := range(lowest, min(start, self.top.offset)):
                yield free
            lowest = max(lowest, stop)
