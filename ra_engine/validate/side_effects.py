"""What a write to a location does beyond its own cells."""

from collections.abc import Iterator
from operator import attrgetter

from ra_engine.ir.target import Location, RegisterFile, Target
from ra_engine.validate.cells import MARK, PHYSICAL, Cells, Survey
from ra_engine.validate.machine import State
from ra_engine.validate.terms import GARBAGE, Terms


def _used_lanes(file: RegisterFile, survey: Survey, grain: int) -> list[int]:
    """As offsets in a holder, whichever holder that is."""
    addresses = (range(at.start, at.end, grain) for at in survey.locations if at.file == file.name)
    return sorted({address % (file.lanes * file.size) for run in addresses for address in run})


class SideEffects(dict[Location, State]):
    """A write destroys the other kind of value in a shared file and the lanes of a holder.

    With `marks`, a write to spill memory also records its own extent.
    """

    def __init__(self, survey: Survey, target: Target, cells: Cells, terms: Terms, marks: bool) -> None:
        self._target, self._cells, self._terms, self._marks = target, cells, terms, marks
        self._lost_to: dict[int, State] = {}
        for location in sorted(survey.locations):
            cells.of_location(location)
        linear = cells.linear_classes
        classes = map(attrgetter("cls"), filter(None, map(attrgetter("value"), survey.operands)))
        shared = {
            operand.location
            for operand in (survey.operands if linear and not linear.keys().isdisjoint(classes) else ())
            if operand.location and operand.value and linear.get(operand.value.cls) == operand.location.file
        }
        self._in_both_planes = {cell for location in shared for cell in cells.within(location)}
        self._lane_files = [file for file in target.files.values() if file.holder]
        self._used_lanes = {file.name: _used_lanes(file, survey, cells.grain) for file in self._lane_files}
        for location in sorted(shared):  # a holder may pass through a register whose lanes nothing names
            self.lanes_in(location)
        self.possible = bool(marks or shared or any(self._used_lanes.values()))

    def __missing__(self, location: Location) -> State:
        in_both_planes = [cell for cell in self._cells.within(location) if cell in self._in_both_planes]
        effects = dict.fromkeys([*in_both_planes, *(cell + PHYSICAL for cell in in_both_planes)], GARBAGE)
        effects.update(dict.fromkeys(self._lanes_lost_with(location), GARBAGE))
        effects.update(dict.fromkeys(self._holder_cells(location), GARBAGE))
        if self._marks and self._target.files[location.file].is_memory:
            marked = [cell + MARK for cell in self._cells.of_location(location)]
            effects.update(zip(marked, self._terms.store_marks(len(marked)), strict=True))
        self[location] = effects
        return effects

    def lost_to(self, clobbers: tuple[Location, ...]) -> State:
        if id(clobbers) not in self._lost_to:
            lost: list[int] = []
            for location in clobbers:
                lost += self._cells_in(location)
                lost += self._lanes_lost_with(location)
            self._lost_to[id(clobbers)] = dict.fromkeys(lost, GARBAGE)
        return self._lost_to[id(clobbers)]

    def _cells_in(self, location: Location) -> Iterator[int]:
        file = self._target.files[location.file]
        for cell in self._cells.within(location):
            yield cell + file.physical
            if cell in self._in_both_planes:
                yield cell + (not file.physical)
            if self._marks and file.is_memory:
                yield cell + file.physical + MARK

    def _lanes_lost_with(self, location: Location) -> Iterator[int]:
        for file, registers in self._holders(location):
            size = file.lanes * file.size
            yield from self._cells_in(Location(file.name, registers.start * size, len(registers) * size))

    def _holder_cells(self, lanes: Location) -> list[int]:
        """A write to a lane spoils its register for ordinary values, but not for the holder."""
        file = self._target.files[lanes.file]
        if file.holder is None:
            return []
        return self._cells.within(self._target.register(file.holder, lanes.start // (file.lanes * file.size)))

    def _holders(self, location: Location) -> Iterator[tuple[RegisterFile, range]]:
        for file in self._lane_files:
            if file.holder == location.file:
                yield file, self._target.files[location.file].numbers(location)

    def lanes_in(self, location: Location) -> list[int]:
        """The cells of all lanes that a holder in this location may use, in the same order for any."""
        return [
            self._cells.of_location(Location(file.name, first + lane, self._cells.grain))[0] + mark
            for file, registers in self._holders(location)
            for first in (register * file.lanes * file.size for register in registers)
            for lane in self._used_lanes[file.name]
            for mark in ((0, MARK) if self._marks else (0,))
        ]
