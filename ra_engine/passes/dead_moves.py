"""Delete the moves and phis whose results no operation ever reads."""

from collections import defaultdict
from collections.abc import Sequence

from ra_engine.ir.code import Block, Instruction, Role, Value
from ra_engine.passes.editing import with_instructions


def without_dead_moves(blocks: Sequence[Block]) -> tuple[Block, ...]:
    dead: set[int] = set()
    makers: dict[Value, list[Instruction]] = defaultdict(list)
    needed = []
    for block in blocks:
        for instruction in block.instructions:
            if _only_names_values(instruction):
                dead.add(instruction.id)
                for result in instruction.defs:
                    if result.value:
                        makers[result.value].append(instruction)
            else:
                needed.append(instruction)
    while needed:
        for use in needed.pop().uses:
            for maker in makers.pop(use.value, ()) if use.value else ():
                if maker.id in dead:
                    dead.remove(maker.id)
                    needed.append(maker)
    return tuple(
        with_instructions(block, (each for each in block.instructions if each.id not in dead))
        for block in blocks
    )


def _only_names_values(instruction: Instruction) -> bool:
    return (
        (instruction.is_move or instruction.role is Role.PHI)
        and not (instruction.effect or instruction.clobbers or instruction.branch)
        and all(result.value for result in instruction.defs)
    )
