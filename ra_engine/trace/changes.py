"""What a pass added, changed and removed. Instructions are the same one if they have the same id."""

from collections import defaultdict

from ra_engine.ir.code import Instruction
from ra_engine.ir.run import Snapshot
from ra_engine.trace.records import Change


class Code:
    """A snapshot's instructions by position."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.blocks = snapshot.blocks
        self.instructions = list(snapshot.instructions())
        self.positions = {instruction.id: position for position, instruction in enumerate(self.instructions)}


def changes(before: Code, after: Code) -> dict[int, Change]:
    """By position in `after`."""
    found = {}
    for position, new in enumerate(after.instructions):
        old = before.positions.get(new.id)
        if old is None:
            found[position] = Change.ADDED
        elif before.instructions[old] is not new and _content(before.instructions[old]) != _content(new):
            found[position] = Change.CHANGED
    return found


def _content(instruction: Instruction) -> tuple[object, ...]:
    return instruction.opcode, instruction.attributes, instruction.defs, instruction.uses


def removals(before: Code, after: Code) -> dict[int, list[int]]:
    """The positions in `before` of what is gone, by the position in `after` that it would come before."""
    gone = before.positions.keys() - after.positions.keys()
    if not gone:
        return {}
    found: defaultdict[int, list[int]] = defaultdict(list)
    starts, position = {}, 0
    for block in after.blocks:
        starts[block.name] = position
        position += len(block.instructions)
    position = 0
    for block in before.blocks:
        position = starts.get(block.name, position)
        for instruction in block.instructions:
            if instruction.id in gone:
                found[position].append(before.positions[instruction.id])
            else:
                position = after.positions[instruction.id] + 1
    return found
