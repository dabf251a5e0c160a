"""Save and restore the callee-saved registers that the program itself overwrites.

The others need nothing, for no value is given a register that a return reads.

                                                  %saved.1 = copy @rbx
    fixed(rbx) %x = cpuid          =>             fixed(rbx) %x = cpuid
                                                  @rbx = copy %saved.1
    ret preserved @rbx                            ret preserved @rbx
"""

from collections.abc import Sequence

from ra_engine.ir.code import Block, Operand, Value
from ra_engine.ir.target import Location
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, instructions_of
from ra_engine.passes.operands import whole


def with_callee_saved_restored(blocks: Sequence[Block], context: Context) -> Sequence[Block]:
    code = list(instructions_of(blocks))
    readers: dict[Location, list[int]] = {}
    for instruction in code:
        for use in instruction.uses:
            if use.preserved and use.location:
                readers.setdefault(use.location, []).append(instruction.id)
    if not readers:
        return blocks
    overwritten = {operand.fixed for one in code for operand in one.defs + one.uses if operand.fixed}
    overwritten.update(location for instruction in code for location in instruction.clobbers)
    edits = Edits()
    for register, returns in readers.items():
        if any(map(register.overlaps, overwritten)):
            _save(register, returns, blocks[0], edits, context)
    return edits.apply(blocks)


def _save(register: Location, returns: list[int], entry: Block, edits: Edits, context: Context) -> None:
    name = context.target.describe(register)
    cls = next(cls for cls in context.target.classes.values() if cls.file == register.file)
    saved = Value(context.new_name("saved"), cls.name, register.size)
    bare = Operand(register.size, location=register)
    moves = [context.new_move((whole(saved), bare))]
    (edits.before[entry.instructions[0].id] if entry.instructions else edits.at_end[entry.name]).append(
        moves[0]
    )
    for number in returns:
        moves.append(context.new_move((bare, whole(saved))))
        edits.before[number].append(moves[-1])
    context.decide(
        "copy",
        f"keep {name} in %{saved.name}, and restore it before each return",
        reason="it is callee-saved, and the program overwrites it",
        values=[saved],
        instructions=[move.id for move in moves],
    )
