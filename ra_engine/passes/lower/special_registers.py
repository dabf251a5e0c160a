"""Operands that are fixed to registers which are never allocated, such as scc and m0.

Each gets a temporary that lives only there. One temporary serves all of a value's reads if
nothing else touches the register while the value lives; else it serves until the next write.

    fixed(scc) %c = compare ...             fixed(scc) %c.1 = compare ...
    branch fixed(scc) %c             =>     branch fixed(scc) %c.1          (the copy to %c is dead)
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ra_engine.analysis.intervals import CLOBBER, READ, WRITE, Intervals
from ra_engine.analysis.storage import is_allocatable
from ra_engine.ir.code import Block, Instruction, Operand, Value
from ra_engine.ir.target import Location
from ra_engine.passes.context import Context
from ra_engine.passes.dead_code import without_dead_moves
from ra_engine.passes.editing import Edits, branch_of, changed, instructions_of, values_read
from ra_engine.passes.lower.argument_moves import fixed_temporary, held_in, record_fixed_copy, renamed
from ra_engine.passes.operands import Pair, as_source, whole


def with_special_registers_isolated(blocks: Sequence[Block], context: Context) -> tuple[Block, ...]:
    isolation = _Isolation(blocks, context)
    for block in blocks:
        isolation.isolate(block)
    result = without_dead_moves(isolation.edits.apply(blocks))
    for copy in instructions_of(result):
        if copy.id in isolation.serves:
            record_fixed_copy(copy, isolation.serves[copy.id], context)
    return result


class _Isolation:
    def __init__(self, blocks: Sequence[Block], context: Context) -> None:
        self.edits = Edits()
        self.serves: dict[int, Instruction] = {}  # for each new copy, the instruction that needs it
        self._context = context
        self._read = values_read(blocks)
        self._wanted: dict[Value, dict[Location, None]] = defaultdict(dict)
        for instruction in instructions_of(blocks):
            for use in instruction.uses:
                register = self._special(use)
                if register and use.value and use.size == use.value.size and use.tied is None:
                    self._wanted[use.value][register] = None
        self._resident = self._residents(blocks) if self._wanted else {}
        self._holding: dict[Location, tuple[Operand, Value]] = {}  # within a block: its source and temporary

    def _special(self, operand: Operand) -> Location | None:
        fixed = operand.fixed
        return fixed if fixed and not is_allocatable(fixed, self._context.target) else None

    def _residents(self, blocks: Sequence[Block]) -> dict[Value, dict[Location, Value]]:
        """The temporaries that can stay in their register for the whole life of their value."""
        files = {register.file for registers in self._wanted.values() for register in registers}
        intervals = Intervals(blocks, self._context.target, files=files)
        touches: dict[Location, list[tuple[int, Value | None]]] = defaultdict(list)
        for block in blocks:
            for point, instruction in intervals.points(block):
                for phase, register, value in _touches(instruction):
                    touches[register].append((point + phase, value))

        def is_undisturbed(value: Value, register: Location) -> bool:
            for other, events in touches.items():
                for start, end in intervals.ranges[value] if other.overlaps(register) else ():
                    for index in range(bisect_left(events, start, key=lambda event: event[0]), len(events)):
                        if events[index][0] >= end:
                            break
                        if events[index][1] != value or other != register:
                            return False
            return True

        classes = self._context.target.classes
        branches = filter(None, map(branch_of, blocks))
        no_room_after = {result.value for branch in branches for result in branch.defs}
        return {
            value: {
                register: fixed_temporary(whole(value), register, self._context)
                for register in registers
                if classes[value.cls].file == register.file and is_undisturbed(value, register)
            }
            for value, registers in self._wanted.items()
            if value not in no_room_after
        }

    def isolate(self, block: Block) -> None:
        self._holding = {}
        for instruction in block.instructions:
            uses = [self._use(use, instruction) if use.fixed else use for use in instruction.uses]
            if self._holding:
                for phase, register, _ in _touches(instruction):
                    if phase != READ:
                        self._overwrite(register)
            defs = [self._definition(result, instruction) for result in instruction.defs]
            if (edited := changed(instruction, defs, uses)) is not instruction:
                self.edits.replaced[instruction.id] = edited

    def _copy(self, pair: Pair, instruction: Instruction) -> Instruction:
        copy = self._context.new_move(pair)
        self.serves[copy.id] = instruction
        return copy

    def _overwrite(self, register: Location) -> None:
        self._holding = {other: held for other, held in self._holding.items() if not other.overlaps(register)}

    def _use(self, use: Operand, instruction: Instruction) -> Operand:
        register = self._special(use)
        if register is None or (use.value is None and use.constant is None):
            return use
        source = as_source(use)
        if use.value and use.tied is None and register in self._resident.get(use.value, ()):
            return renamed(use, self._resident[use.value][register])
        if use.tied is not None or register not in self._holding or self._holding[register][0] != source:
            value = fixed_temporary(use, register, self._context)
            copy = self._copy((held_in(value, register), source), instruction)
            self.edits.before[instruction.id].append(copy)
            self._overwrite(register)
            self._holding[register] = source, value
        return renamed(use, self._holding[register][1])

    def _definition(self, result: Operand, instruction: Instruction) -> Operand:
        value = result.value
        if value is None or value not in self._read:
            return result
        residents = self._resident.get(value, {})
        home = self._special(result)
        copies = [
            (held_in(other, place), whole(value)) for place, other in residents.items() if place != home
        ]
        if home and not instruction.branch:
            inside = residents.get(home) or fixed_temporary(result, home, self._context)
            self._holding[home] = whole(value), inside
            copies.insert(0, (whole(value), held_in(inside, home)))
            result = renamed(result, inside)
        for pair in copies:
            self.edits.after[instruction.id].append(self._copy(pair, instruction))
        return result


def _touches(instruction: Instruction) -> Iterator[tuple[int, Location, Value | None]]:
    """In the order of their phases, the registers that an instruction names."""
    for use in instruction.uses:
        if register := use.fixed or use.location:
            yield READ, register, use.value if use.tied is None else None
    for register in instruction.clobbers:
        yield CLOBBER, register, None
    for result in instruction.defs:
        if register := result.fixed or result.location:
            yield WRITE, register, result.value
