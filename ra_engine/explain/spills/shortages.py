"""Where the registers of one file run short while a value waits in memory, and which it could have had.

A value that is in a slot and in a register counts once. Of the shortages in each loop, a spill range keeps
the worst: the one with the most values too many, weighted by how often it runs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ra_engine.explain.spills.flow import Step
from ra_engine.explain.spills.ranges import Allocation, SpillRange
from ra_engine.explain.spills.records import Cause
from ra_engine.explain.spills.units import bits
from ra_engine.ir.code import OPERATION, Instruction

_CALL_CLOBBERS = 1 / 3  # at least this share of the registers; an instruction that takes fewer is no call


class Shortage(NamedTuple):
    cause: Cause
    block: str
    instruction: Instruction
    need: int
    available: int  # the registers that values may have there
    holders: tuple[int, ...]  # the numbers of the values in them,
    losers: tuple[int, ...]  # and of those that are only in memory
    frequency: float

    @property
    def limit(self) -> int:
        return self.available.bit_count()

    @property
    def rank(self) -> tuple[bool, float, int]:
        """A call that leaves room matters too, if that room is taken elsewhere."""
        excess = self.need - self.limit
        return excess > 0, self.frequency * max(excess, 1), excess


class FileScan:
    def __init__(self, allocation: Allocation, file: str) -> None:
        self._allocation, self._units, self._flow = allocation, allocation.units, allocation.values
        self._register_size = allocation.target.files[file].size
        self.usable = allocation.usable & self._units.of_file(file)
        self._ranges = {node: spill for node, spill in allocation.ranges.items() if spill.file == file}
        self._bits = {spill: 1 << index for index, spill in enumerate(self._ranges.values())}
        self._written_during: dict[int, int] = defaultdict(int)  # by register, as bits of ranges
        self._live_at_stores: dict[SpillRange, int] = defaultdict(int)
        self._ranges_at_stores: dict[SpillRange, int] = defaultdict(int)
        self.worst: dict[SpillRange, dict[str | None, Shortage]] = defaultdict(dict)  # by innermost loop
        self.pressure: dict[str, list[tuple[int, int]]] = {}  # by block, each instruction's need and limit
        self._registers: dict[int, int] = {}  # the value in each that is live
        self._slots: dict[int, int] = {}
        self._owners: dict[int, SpillRange] = {}  # of the live units of slots
        self._clobbers: dict[int, Instruction] = {}
        self._clobbered_during: dict[int, int] = defaultdict(int)
        for block in self._flow.steps:
            self._scan(block)

    def free_throughout(self, spill: SpillRange) -> int:
        """The registers that nothing else needs while the slot is live."""
        bit, taken = self._bits[spill], self._live_at_stores[spill]
        taken |= sum(1 << unit for unit, ranges in self._written_during.items() if ranges & bit)
        for key, ranges in self._clobbered_during.items():
            if ranges & bit:
                taken |= self._units.lost_to(self._clobbers[key].clobbers, self._size(spill))
        return self.usable & ~taken

    def meets(self, spill: SpillRange, others: Iterable[SpillRange]) -> bool:
        """Whether it is live at once with any of them."""
        meeting = self._ranges_at_stores
        return any(
            meeting[spill] & self._bits[other] or meeting[other] & self._bits[spill] for other in others
        )

    def _size(self, spill: SpillRange) -> int:
        return min(spill.extent.size, self._register_size)

    def _put(self, unit: int, node: int) -> None:
        if self.usable >> unit & 1:
            self._registers[unit] = self._flow.values[node]
        elif unit >= self._units.first_slot and (spill := self._ranges.get(self._flow.range_of(node))):
            self._slots[unit], self._owners[unit] = self._flow.values[node], spill

    def _drop(self, units: int) -> None:
        for unit in bits(units):
            for held in (self._registers, self._slots, self._owners):
                held.pop(unit, None)

    def _scan(self, block: str) -> None:
        self._registers, self._slots, self._owners = {}, {}, {}
        live = 0
        for unit, node in self._flow.entries[block].items():
            self._put(unit, node)
            live |= 1 << unit
        pressure = self.pressure[block] = []
        highest, passed, limit = 0, set[int](), self.usable.bit_count()
        for step in self._flow.steps[block]:
            written = sum(1 << unit for unit in step.writes)
            self._drop(live & ~step.live | written)
            fixed = self._fixed(step.instruction) if self._slots else 0
            across = self._note_fixed(block, step.instruction, fixed) if fixed else None
            for unit, node in step.writes.items():
                self._put(unit, node)
            if self._slots:
                self._note_interference(step)
            losers = self._losers()
            need = len(self._registers) + len(losers)
            pressure.append(across or (need, limit))
            if need > limit and not fixed and (need > highest or not losers <= passed):
                highest, passed = max(highest, need), passed | losers
                self._note(Cause.PRESSURE, block, step.instruction, self.usable)
            self._drop(written & ~step.live)
            live = step.live

    def _losers(self) -> set[int]:
        return set(self._slots.values()).difference(self._registers.values())

    def _fixed(self, instruction: Instruction) -> int:
        """The registers that an operation takes whatever the allocator does."""
        if instruction.role is not OPERATION:
            return 0
        taken = self._units.lost_to(instruction.clobbers, self._register_size) if instruction.clobbers else 0
        for original in self._allocation.originals(instruction):
            if original.fixed or (original.value is None and original.constant is None):
                taken |= self._units.mask(original.fixed or original.location)
        return taken & self.usable

    def _note_fixed(self, block: str, instruction: Instruction, fixed: int) -> tuple[int, int] | None:
        """The state is that of the values which outlive the instruction. Gives any need and limit."""
        clobbers, count = instruction.clobbers, self.usable.bit_count()
        if clobbers:
            self._clobbers[id(clobbers)] = instruction
            self._clobbered_during[id(clobbers)] |= self._live_ranges()
        lost = self._units.lost_to(clobbers, self._register_size) & self.usable if clobbers else 0
        need = len(self._registers) + len(self._losers())
        if lost.bit_count() >= _CALL_CLOBBERS * count and "asm" not in instruction.opcode.lower():
            for size in sorted({self._size(spill) for spill in self._owners.values()}):
                preserved = self.usable & ~self._units.lost_to(clobbers, size)
                for result in instruction.defs:  # a link register
                    preserved &= ~self._units.mask(result.location)
                self._note(Cause.CALL, block, instruction, preserved, size)
            return need, preserved.bit_count()
        if need <= count - fixed.bit_count():
            return None
        cause, left = (
            (Cause.PRESSURE, self.usable) if need > count else (Cause.CONSTRAINT, self.usable & ~fixed)
        )
        self._note(cause, block, instruction, left)
        return need, left.bit_count()

    def _note(
        self, cause: Cause, block: str, instruction: Instruction, available: int, size: int = 0
    ) -> None:
        losers, allocation = self._losers(), self._allocation
        holders = tuple(value for unit, value in sorted(self._registers.items()) if available >> unit & 1)
        need, frequency = len(self._registers) + len(losers), allocation.frequency(block)
        found = Shortage(cause, block, instruction, need, available, holders, (*sorted(losers),), frequency)
        loop, rank = allocation.loop_of(block), found.rank
        for spill in {self._owners[unit] for unit, value in self._slots.items() if value in losers}:
            known = self.worst[spill].get(loop)
            if size in (0, self._size(spill)) and (known is None or known.rank < rank):
                self.worst[spill][loop] = found

    def _live_ranges(self) -> int:
        return sum(map(self._bits.__getitem__, set(self._owners.values())))

    def _note_interference(self, step: Step) -> None:
        """Two ranges interfere if one is written while the other is live with another value."""
        live = self._live_ranges()
        for unit in step.writes:
            if unit in self._registers:
                value = self._registers[unit]
                alike = sum(set(self._holding(value))) if step.instruction.is_move else 0
                self._written_during[unit] |= live & ~alike
            elif unit in self._owners:
                self._ranges_at_stores[self._owners[unit]] |= live
                stored = {self._slots[other] for other in step.writes if other in self._slots}
                others = (register for register, value in self._registers.items() if value not in stored)
                self._live_at_stores[self._owners[unit]] |= sum(1 << register for register in others)

    def _holding(self, value: int) -> Iterator[int]:
        if value in self._slots.values():
            yield from (self._bits[self._owners[unit]] for unit, held in self._slots.items() if held == value)
