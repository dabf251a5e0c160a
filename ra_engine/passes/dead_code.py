"""Delete instructions whose results nothing needs: moves and phis, or those that a pass names."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ra_engine.ir.code import PHI, Block, Instruction, Value
from ra_engine.passes.editing import Edits, instructions_of
from ra_engine.passes.operands import values_of


def without_dead_moves(blocks: Sequence[Block]) -> tuple[Block, ...]:
    return without_dead_code(blocks, _only_names_values)


def without_dead_code(
    blocks: Sequence[Block], is_removable: Callable[[Instruction], bool]
) -> tuple[Block, ...]:
    dead: set[int] = set()
    definitions: dict[Value, list[Instruction]] = defaultdict(list)
    needed = []
    for instruction in instructions_of(blocks):
        if is_removable(instruction):
            dead.add(instruction.id)
            for result in values_of(instruction.defs):
                definitions[result].append(instruction)
        else:
            needed.append(instruction)
    while needed:
        for use in needed.pop().uses:
            for definition in definitions.pop(use.value, ()) if use.value else ():
                if definition.id in dead:
                    dead.remove(definition.id)
                    needed.append(definition)
    return Edits(dict.fromkeys(dead)).apply(blocks)


def _only_names_values(instruction: Instruction) -> bool:
    return (
        (instruction.is_move or instruction.role is PHI)
        and not (instruction.effect or instruction.clobbers or instruction.branch)
        and all(result.value for result in instruction.defs)
    )
