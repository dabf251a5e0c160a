"""Hands out spill slots, first fit. Lanes come from the highest registers of their holder file."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from math import ceil

from ra_engine.analysis.intervals import Intervals, Range
from ra_engine.analysis.masks import lowest, multiples, span, starts_touching
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.analysis.reserved import Reserved
from ra_engine.ir.code import PHI, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Slot
from ra_engine.ir.target import Location, RegisterFile, Target
from ra_engine.passes.context import OutOfRegisters


class SlotPool:
    def __init__(self, intervals: Intervals) -> None:
        self._target = intervals.target
        self._reserved = Reserved(intervals)
        self._taken: dict[str, Occupancy] = defaultdict(lambda: Occupancy(intervals.end))
        self._holders: dict[str, list[int]] = {}
        for value, slot in self._reserved.slots.items():
            self.take(slot, intervals.ranges[value])

    def find(self, spill_id: Value, ranges: Iterable[Range]) -> Location:
        """The first slot for it that is free throughout the ranges."""
        cls, size = self._target.classes[spill_id.cls], spill_id.size
        file = self._target.files[cls.file]
        taken = self._taken[file.name].taken(ranges)
        per_holder = file.lanes * file.size
        end = taken.bit_length() + 2 * (size + per_holder + cls.align)
        free = multiples(cls.alignment(size), end) & ~starts_touching(taken, size)
        if not file.holder:
            return Location(file.name, lowest(free), size)
        within_one_holder = multiples(per_holder, end) * span(0, max(0, per_holder - size + 1))
        index, offset = divmod(lowest(free & within_one_holder), per_holder)
        if not 0 <= index < len(holders := self._holders_of(file)):
            raise OutOfRegisters(
                f"File {file.holder} has no register left to hold the spill of %{spill_id.name}."
            )
        return Location(file.name, holders[index] * per_holder + offset, size)

    def take(self, slot: Location, ranges: Iterable[Range]) -> None:
        file, start = self._target.files[slot.file], slot.start
        if file.holder:
            holder, offset = divmod(start, per_holder := file.lanes * file.size)
            start = self._holders_of(file).index(holder) * per_holder + offset
        self._taken[file.name].take(ranges, span(start, slot.size))

    def _holders_of(self, file: RegisterFile) -> list[int]:
        """In the order in which they are used. Those that some instruction claims come last."""
        if file.name not in self._holders and file.holder:
            holder, reserved = self._target.files[file.holder], self._reserved
            claimed = {
                number
                for location in chain(reserved.fixed.values(), reserved.clobbered, reserved.bare)
                if location.file == holder.name
                for number in range(location.start // holder.size, ceil(location.end / holder.size))
            }
            self._holders[file.name] = sorted(range(holder.limit), key=lambda n: (n in claimed, -n))
        return self._holders[file.name]


def slot_table(snapshot: Snapshot, target: Target) -> tuple[Slot, ...]:
    rows: dict[Location, tuple[dict[str, None], list[int], list[int]]] = {}
    for instruction in snapshot.instructions():
        if instruction.is_move or instruction.role is PHI:
            for is_store, operands in ((True, instruction.defs), (False, instruction.uses)):
                for operand in operands:
                    if operand.value and operand.location and target.files[operand.location.file].is_memory:
                        owners, stores, reloads = rows.setdefault(operand.location, ({}, [], []))
                        owners[operand.value.name] = None
                        if instruction.is_move:
                            (stores if is_store else reloads).append(instruction.id)
    return tuple(
        Slot(location, tuple(owners), tuple(stores), tuple(reloads))
        for location, (owners, stores, reloads) in sorted(rows.items())
    )
