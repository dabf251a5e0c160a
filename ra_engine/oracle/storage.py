"""Where a snapshot's bytes lie while it runs: one flat list of cells, each a byte or None for undefined.

A file that holds both kinds of data has two planes: the lane's own bytes, and the whole wave's.
A write while the lane is inactive leaves the first alone, but other lanes destroy the second.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import shake_128

from ra_engine.ir.code import Operand, Value
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.target import Location, Target

Data = Sequence[int | None]
_Space = tuple[str, bool | None]  # a file and its plane, or a value and None


def noise(label: object, size: int) -> bytes:
    """Arbitrary bytes, the same for the same label."""
    return shake_128(repr(label).encode()).digest(size)


def part(cells: slice, offset: int, size: int) -> slice:
    start = min(cells.start + offset, cells.stop)
    return slice(start, min(start + size, cells.stop))


def length(cells: slice) -> int:
    return int(cells.stop - cells.start)


class Storage:
    """With `by_name`, values live in themselves whatever locations they have, as in a reference."""

    def __init__(self, target: Target, snapshot: Snapshot, by_name: bool) -> None:
        self.by_name = by_name
        self.initial: list[int | None] = []
        self._target = target
        self._joins = {} if by_name else snapshot.joins or {}
        self._constants: dict[tuple[int | str | None, int], slice] = {}
        self._runs: dict[_Space, list[tuple[int, int, int]]] = {}  # start, end, first cell
        self._cells: dict[tuple[Location, bool], slice] = {}
        values, locations = self._survey(snapshot)
        self._lanes = self._holders(locations)
        self._two_planes = {
            location.file
            for location, physical in locations
            if physical != target.files[location.file].physical
        }
        self._lay_out(values, {location for location, _ in locations})

    def location_of(self, operand: Operand) -> Location | None:
        return None if self.by_name and operand.value else operand.location

    def is_physical(self, operand: Operand) -> bool:
        """Whether it belongs to the whole wave. Constants do."""
        location = self.location_of(operand)
        if operand.value:
            cls = self._target.classes[operand.value.cls]
            if location is None or location.file == cls.file:
                return cls.physical
        return location is None or self._target.files[location.file].physical

    def of_operand(self, operand: Operand) -> slice:
        if operand.constant is not None:
            return self.constant(operand.constant, operand.size)
        if location := self.location_of(operand):
            return self.of_location(location, self.is_physical(operand))
        if operand.value:
            return part(self.of_value(operand.value), operand.offset, operand.size)
        return self.constant(None, operand.size)

    def of_value(self, value: Value) -> slice:
        join = self._joins.get(value.name)
        name, offset = (join.representative, join.offset) if join else (value.name, 0)
        return self._find((name, None), offset, value.size) or self.constant(None, value.size)

    def of_location(self, location: Location, physical: bool) -> slice:
        key = location, physical
        if key not in self._cells:
            found = self._find(self._space(location.file, physical), location.start, location.size)
            self._cells[key] = found or self.scratch(location.size)
        return self._cells[key]

    def within(self, location: Location, physical: bool) -> Iterator[tuple[int, slice]]:
        """The cells of those bytes of `location` that the code mentions, with their offsets."""
        runs = self._runs.get(self._space(location.file, physical), [])
        for index in range(max(0, bisect_right(runs, (location.start,)) - 1), len(runs)):
            start, end, first = runs[index]
            if start >= location.end:
                return
            low, high = max(start, location.start), min(end, location.end)
            if low < high:
                yield low - location.start, slice(first + low - start, first + high - start)

    def planes(self, file: str) -> tuple[bool, ...]:
        return (False, True) if file in self._two_planes else (self._target.files[file].physical,)

    def lanes_of(self, location: Location) -> Iterator[tuple[int, slice]]:
        """The lanes of each holder that `location` touches, with the holder's offset in it."""
        if holders := self._lanes.get(location.file):
            size = self._target.files[location.file].size
            for number in _touched(location, size):
                if number in holders:
                    yield number * size - location.start, self.of_location(holders[number], True)

    def holders_of(self, location: Location) -> Iterator[slice]:
        """The lane's own bytes of the registers in whose lanes `location` lies."""
        file = self._target.files[location.file]
        if file.holder:
            for number in _touched(location, file.lanes * file.size):
                register = self._target.register(file.holder, number)
                yield from (cells for _, cells in self.within(register, False))

    def constant(self, constant: int | str | None, size: int) -> slice:
        key = constant, size
        if key not in self._constants:
            cells = self._constants[key] = self.scratch(size)
            if isinstance(constant, str):
                self.initial[cells] = noise(constant, size)
            elif constant is not None:
                self.initial[cells] = (constant % (1 << 8 * size)).to_bytes(size, "little")
        return self._constants[key]

    def scratch(self, size: int) -> slice:
        self.initial += [None] * size
        return slice(len(self.initial) - size, len(self.initial))

    def fill(self, location: Location, seed: int) -> None:
        """Give a register a content at entry."""
        data = [noise((seed, location.file, byte), 1)[0] for byte in range(location.start, location.end)]
        for plane in self.planes(location.file):
            for offset, cells in self.within(location, plane):
                self.initial[cells] = data[offset : offset + length(cells)]

    def _space(self, file: str, physical: bool) -> _Space:
        return file, physical and file in self._two_planes

    def _find(self, space: _Space, start: int, size: int) -> slice | None:
        runs = self._runs.get(space, [])
        index = bisect_right(runs, (start + 1,)) - 1
        if index < 0 or runs[index][1] < start + size:
            return None
        first = runs[index][2] + start - runs[index][0]
        return slice(first, first + size)

    def _survey(self, snapshot: Snapshot) -> tuple[set[Value], set[tuple[Location, bool]]]:
        values, locations = set(), set()
        for instruction in snapshot.instructions():
            for operand in instruction.defs + instruction.uses:
                if location := self.location_of(operand):
                    locations.add((location, self.is_physical(operand)))
                elif operand.value:
                    values.add(operand.value)
        return values, locations

    def _holders(self, locations: set[tuple[Location, bool]]) -> dict[str, dict[int, Location]]:
        """By file and number, the lanes of each register that holds some or may be handed them."""
        holders: dict[str, dict[int, Location]] = defaultdict(dict)
        for file in self._target.files.values():
            if not file.holder:
                continue
            holder, span = self._target.files[file.holder], file.lanes * file.size
            for location, physical in locations:
                numbers = range(0)
                if location.file == file.name:
                    numbers = _touched(location, span)
                elif location.file == holder.name and physical:
                    numbers = _touched(location, holder.size)
                holders[holder.name].update({n: Location(file.name, n * span, span) for n in numbers})
        return holders

    def _lay_out(self, values: set[Value], locations: set[Location]) -> None:
        extents: dict[_Space, list[tuple[int, int]]] = defaultdict(list)
        for value in values:
            join = self._joins.get(value.name) or Join(value.name, 0)
            extents[join.representative, None].append((join.offset, join.offset + value.size))
        for location in locations.union(*(holders.values() for holders in self._lanes.values())):
            for plane in self.planes(location.file):
                extents[self._space(location.file, plane)].append((location.start, location.end))
        for space, ranges in extents.items():
            self._runs[space] = [(low, high, self.scratch(high - low).start) for low, high in _united(ranges)]


def _touched(location: Location, size: int) -> range:
    """The numbers of the units of that size in which it has a byte."""
    return range(location.start // size, (location.end - 1) // size + 1)


def _united(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    united: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if united and low <= united[-1][1]:
            united[-1] = united[-1][0], max(high, united[-1][1])
        else:
            united.append((low, high))
    return united
