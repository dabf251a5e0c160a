"""Registers and pieces of slots, numbered so that a set of them is the bits of an integer."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ra_engine.analysis.masks import lowest
from ra_engine.ir.code import Instruction, transfers
from ra_engine.ir.target import Location, Target


def bits(mask: int) -> Iterator[int]:
    while mask:
        yield lowest(mask)
        mask &= mask - 1


class Units:
    """A slot is cut wherever an operand ends, or a register that is moved to it or from it."""

    def __init__(self, target: Target, files: Iterable[str], accesses: Iterable[Instruction]) -> None:
        self._target = target
        self.locations = [
            target.register(file, number) for file in files for number in range(target.files[file].count or 0)
        ]
        self.first_slot = len(self.locations)
        for file, cuts in self._cuts(accesses).items():
            self.locations += [Location(file, start, end - start) for start, end in pairwise(sorted(cuts))]
        self._starts: dict[str, list[int]] = defaultdict(list)
        self._firsts: dict[str, int] = {}
        for unit, location in enumerate(self.locations):
            self._starts[location.file].append(location.start)
            self._firsts.setdefault(location.file, unit)
        self._ranges: dict[Location, range] = {}
        self._lost: dict[tuple[int, int], int] = {}
        self.physical = sum(self.of_file(file) for file in self._firsts if target.files[file].physical)

    def _cuts(self, accesses: Iterable[Instruction]) -> dict[str, set[int]]:
        files, cuts = self._target.files, defaultdict[str, set[int]](set)
        for instruction in accesses:
            for operand in instruction.defs + instruction.uses:
                if (slot := operand.location) and files[slot.file].is_memory:
                    cuts[slot.file].update((slot.start, slot.end))
            for transfer in transfers(instruction) if instruction.is_move else ():
                ends = transfer.source.location, transfer.definition.location
                for slot, register in (ends, ends[::-1]):
                    if slot and register and files[slot.file].is_memory and files[register.file].count:
                        cuts[slot.file].update(range(slot.start, slot.end, files[register.file].size))
        return cuts

    def of(self, location: Location | None) -> range:
        """Those that it touches. There are none in a file whose registers nothing is spilled from."""
        if location is None or location.file not in self._firsts:
            return range(0)
        if (units := self._ranges.get(location)) is None:
            starts, first = self._starts[location.file], self._firsts[location.file]
            low = max(0, bisect_right(starts, location.start) - 1)
            units = self._ranges[location] = range(first + low, first + bisect_left(starts, location.end))
        return units

    def mask(self, location: Location | None) -> int:
        units = self.of(location)
        return (1 << units.stop) - (1 << units.start) if units else 0

    def of_file(self, file: str) -> int:
        return (1 << len(self._starts[file])) - 1 << self._firsts[file]

    def lost_to(self, clobbers: tuple[Location, ...], size: int = 1) -> int:
        """The registers that cannot keep a value of that size. A call may preserve only part of one."""
        if (key := (id(clobbers), size)) not in self._lost:
            self._lost[key] = sum(
                {
                    1 << unit
                    for lost in clobbers
                    for unit in self.of(lost)
                    if unit < self.first_slot and lost.start < self.locations[unit].start + size
                }
            )
        return self._lost[key]
