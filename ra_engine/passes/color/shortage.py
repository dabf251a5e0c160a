"""Says where registers run out, in which class, and which values compete there."""

from collections.abc import Iterable, Iterator

from ra_engine.analysis.intervals import STEP, Range, covers
from ra_engine.analysis.masks import class_bytes, span
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.analysis.storage import can_spill
from ra_engine.ir.code import Instruction, Value
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import OutOfRegisters

MOST_NAMED = 12


class Shortage:
    def __init__(self, state: Round) -> None:
        self._intervals, self._reserved, self._target = (
            state.intervals,
            state.reserved,
            state.intervals.target,
        )

    def at(self, point: int, file: RegisterFile) -> OutOfRegisters:
        """An instruction's operands do not fit, even with all else spilled."""
        _, instruction = self._place(point)
        operands = [operand.value for operand in instruction.defs + instruction.uses] if instruction else []
        stuck = (value for value in self._live(range(point, point + STEP)) if self._is_stuck(value))
        values = [value for value in (*operands, *stuck) if value and self._file(value) == file.name]
        classes = ", ".join(dict.fromkeys(value.cls for value in values)) or file.name
        holders = [
            self._target.describe(holder)
            for holder, ranges in self._reserved.holders().items()
            if holder.file == file.name and covers(ranges, point)
        ]
        beside = f", beside the spill lanes in {', '.join(holders)}" if holders else ""
        why = f"{_names(values)} do not fit in the {file.limit} of file {file.name}{beside}"
        return self._error(f"Class {classes}", point, why, values)

    def after_all_rounds(self, point: int, value: Value) -> OutOfRegisters:
        live = self._live(range(point, point + STEP))
        rivals = [value, *(other for other in live if self._file(other) == self._file(value))]
        why = f"{_names(rivals)} do not fit in the last round"
        return self._error(f"Class {value.cls} still", point, why, rivals)

    def of_pinned(self, value: Value, ranges: list[Range]) -> OutOfRegisters:
        """The place is where most of the values that cannot be spilled are live beside this one."""
        intervals, cls = self._intervals, self._target.classes[value.cls]
        file = self._target.files[cls.file]
        rivals = [
            other for other in intervals.ranges if self._file(other) == file.name and self._is_stuck(other)
        ]
        loads = [(intervals.ranges[other], other.size) for other in rivals]
        clobbers = self._reserved.clobbered.items()
        loads += [(when, lost.size) for lost, when in clobbers if lost.file == file.name]
        pressure = intervals.pressure(loads)
        point = max((point for start, end in ranges for point in range(start, end)), key=pressure.__getitem__)
        live = [other for other in rivals if covers(intervals.ranges[other], point)]
        lost = [
            self._target.describe(lost)
            for lost, when in clobbers
            if lost.file == file.name and covers(when, point)
        ]
        count = class_bytes(cls, file).bit_count() // file.size
        clobbered = f", of which {', '.join(lost)} are clobbered" if lost else ""
        why = f"{_names([value, *live])} cannot be spilled, and the class has {count}{clobbered}"
        return self._error(f"Class {cls.name}", point, why, [value, *live])

    def of_register(self, register: Location, ranges: list[Range], others: Occupancy) -> OutOfRegisters:
        """Two things need one register at once."""
        points = (point for start, end in ranges for point in range(start, end))
        mask = span(register.start, register.size)
        point = next(point for point in points if others.taken([(point, point + 1)]) & mask)
        fixed = self._reserved.fixed
        values = [
            value for value in self._live([point]) if value in fixed and fixed[value].overlaps(register)
        ]
        claims = [_names(values)] if values else []
        for claim, table in (
            ("spill lanes", self._reserved.holders()),
            ("a clobber", self._reserved.clobbered),
        ):
            if any(lost.overlaps(register) and covers(when, point) for lost, when in table.items()):
                claims.append(claim)
        why = f"{' and '.join(claims)} need {self._target.describe(register)} at once"
        return self._error(f"File {register.file}", point, why, values)

    def _error(self, subject: str, point: int, why: str, values: Iterable[Value]) -> OutOfRegisters:
        place, instruction = self._place(point)
        return OutOfRegisters(f"{subject} runs out of registers at {place}: {why}.", instruction, values)

    def _file(self, value: Value) -> str:
        return self._target.classes[value.cls].file

    def _is_stuck(self, value: Value) -> bool:
        return value in self._reserved.fixed or not can_spill(self._target.classes[value.cls], self._target)

    def _live(self, points: Iterable[int]) -> Iterator[Value]:
        return (
            v
            for v, ranges in self._intervals.ranges.items()
            if any(covers(ranges, point) for point in points)
        )

    def _place(self, point: int) -> tuple[str, Instruction | None]:
        entry = self._intervals.entry
        block = next(block for block in reversed(self._intervals.blocks) if entry[block.name] <= point)
        if not block.instructions:
            return block.name, None
        index = min(max(0, (point - entry[block.name]) // STEP - 1), len(block.instructions) - 1)
        instruction = block.instructions[index]
        where = f"line {instruction.line}" if instruction.line else f"{block.name}:{instruction.id}"
        return f"{instruction.opcode} ({where})", instruction


def _names(values: Iterable[Value]) -> str:
    names = [f"%{value.name}" for value in dict.fromkeys(values)]
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest
