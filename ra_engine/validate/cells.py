"""Numbers for the pieces of names and places.

A cell is `grain` bytes: the largest size that cuts no operand. Its lowest bit tells whether it
follows physical edges, so a register that holds both kinds of value has two cells. The next bit
selects the mark that the last store left on a cell of spill memory.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from math import gcd
from operator import attrgetter

from ra_engine.ir.code import PHI, Instruction, Operand, Value
from ra_engine.ir.constraints import constrained_instructions
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.target import Location, Target

PHYSICAL = 1
MARK = 2
STRIDE = 4
FIRST_PLACE = 1 << 29  # names are numbered from 0, so that no name's cell equals a place's


class Survey:
    """What a snapshot's operands mention."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.instructions = [instruction for block in snapshot.blocks for instruction in block.instructions]
        self.operands = list(chain.from_iterable([owner.defs + owner.uses for owner in self.instructions]))
        self.locations: set[Location] = set(map(attrgetter("location"), self.operands)) - {None}
        self.phis = {
            block.name: [phi for phi in block.instructions if phi.role is PHI] for block in snapshot.blocks
        }
        masks = {id(call.clobbers): call.clobbers for call in self.instructions if call.clobbers}
        self.clobbered = {location for mask in masks.values() for location in mask}
        self.grain = gcd(
            *set(map(attrgetter("size"), self.operands)),
            *set(map(attrgetter("offset"), self.operands)),
            *{gcd(location.start, location.size) for location in self.locations | self.clobbered},
            *{join.offset for join in (snapshot.joins or {}).values()},
        )

    @cached_property
    def constrained(self) -> dict[int, Instruction]:
        return constrained_instructions(self.instructions)

    @cached_property
    def positions(self) -> dict[int, int]:
        """Of each instruction in listing order, by id."""
        return {instruction.id: index for index, instruction in enumerate(self.instructions)}


def is_virtual(place: Location) -> bool:
    """A value that has no location yet is a file of its own, named like the value."""
    return place.file.startswith("%")


class Cells:
    def __init__(self, target: Target, grain: int, first: int, joins: Mapping[str, Join]) -> None:
        self.grain = grain
        self._target = target
        self._next = first
        self._joins = joins
        self._joined = {*joins, *(join.representative for join in joins.values())}
        self._physical_classes = {name for name, cls in target.classes.items() if cls.physical}
        self.linear_classes = target.linear_classes
        self.values: dict[str, Value] = {}
        self.by_value: dict[str, Sequence[int]] = {}
        self.by_location: dict[Location, Sequence[int]] = {}
        self._by_address: dict[str, dict[int, int]] = defaultdict(dict)
        self._sorted_addresses: dict[str, list[int]] = {}
        self._firsts: list[int] = []
        self._owners: list[tuple[str, int]] = []

    def of_value(self, value: Value) -> Sequence[int]:
        cells = self.by_value.get(value.name)
        if cells is None:
            self.values[value.name] = value
            plane = value.cls in self._physical_classes
            count = (value.size + self.grain - 1) // self.grain
            if value.name in self._joined:
                join = self._joins.get(value.name)
                home, start = (join.representative, join.offset) if join else (value.name, 0)
                cells = self._scattered(f"%{home}", start, count, plane)
            else:
                first = self._allocate(f"%{value.name}", 0, count) + plane
                cells = (first,) if count == 1 else tuple(range(first, first + count * STRIDE, STRIDE))
            self.by_value[value.name] = cells
        return cells

    def of_part(self, operand: Operand, value: Value) -> Sequence[int]:
        cells = self.of_value(value)
        if operand.size == value.size:
            return cells
        return cells[operand.offset // self.grain : (operand.offset + operand.size) // self.grain]

    def of_location(self, location: Location) -> Sequence[int]:
        cells = self.by_location.get(location)
        if cells is None:
            plane = self._target.files[location.file].physical
            cells = self._scattered(location.file, location.start, location.size // self.grain, plane)
            self.by_location[location] = cells
        return cells

    def _scattered(self, file: str, start: int, count: int, plane: bool) -> list[int]:
        known = self._by_address[file]
        addresses = range(start, start + count * self.grain, self.grain)
        for address in addresses:
            if address not in known:
                known[address] = self._allocate(file, address, 1)
                self._sorted_addresses.pop(file, None)
        return [known[address] + plane for address in addresses]

    def _allocate(self, file: str, start: int, count: int) -> int:
        first = self._next
        self._next += count * STRIDE
        self._firsts.append(first)
        self._owners.append((file, start))
        return first

    def within(self, location: Location) -> list[int]:
        """The cells given out so far that lie in a location, without their low bits."""
        known = self._by_address[location.file]
        if location.file not in self._sorted_addresses:
            self._sorted_addresses[location.file] = sorted(known)
        addresses = self._sorted_addresses[location.file]
        inside = addresses[bisect_left(addresses, location.start) : bisect_left(addresses, location.end)]
        return [known[address] for address in inside]

    def place(self, cell: int) -> Location:
        index = bisect_right(self._firsts, cell) - 1
        file, start = self._owners[index]
        return Location(file, start + (cell - self._firsts[index]) // STRIDE * self.grain, self.grain)
