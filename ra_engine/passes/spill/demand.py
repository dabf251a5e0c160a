"""What each instruction asks of one register file, whatever is spilled."""

from collections.abc import Iterable
from typing import NamedTuple

from ra_engine.analysis.next_use import NEVER, Distances
from ra_engine.ir.code import PHI, Block, Instruction, Operand
from ra_engine.passes.spill.budget import Budget


class Demand(NamedTuple):
    """Its managed uses and results, each with the position of its next use after the instruction."""

    position: int
    instruction: Instruction
    reads: Distances
    writes: Distances
    beside_reads: int  # the bytes that it needs beside all that is live before it,
    beside_survivors: int  # and beside all that outlives it


def demands(block: Block, at_exit: Distances, budget: Budget) -> list[Demand]:
    managed, length = budget.values, len(block.instructions)
    ahead: Distances = {}

    def next_uses(operands: Iterable[Operand]) -> Distances:
        return {
            value: ahead.get(value) or (at_exit[value] + length if value in at_exit else NEVER)
            for operand in operands
            if (value := operand.value) and value in managed
        }

    result = []
    for index in reversed(range(length)):
        instruction = block.instructions[index]
        if instruction.role is not PHI:
            reads, writes = next_uses(instruction.uses), next_uses(instruction.defs)
            extra = _extra_needs(instruction, reads, writes, budget)
            result.append(Demand(index, instruction, reads, writes, *extra))
            ahead.update(dict.fromkeys(reads, index))
    return result[::-1]


def _extra_needs(
    instruction: Instruction, reads: Distances, writes: Distances, budget: Budget
) -> tuple[int, int]:
    results = sum([value.size for value in writes])
    operands = instruction.defs + instruction.uses
    if not (
        instruction.clobbers
        or [operand for operand in operands if operand.fixed or operand.early or operand.late]
    ):
        return 0, results
    early = budget.size_of(result for result in instruction.defs if result.early)
    dying = [use for use in instruction.uses if use.value and reads.get(use.value) == NEVER]
    late = budget.size_of(use for use in dying if use.late)
    barred = fixed_reads = 0
    for location in (*instruction.clobbers, *(operand.fixed for operand in operands)):
        barred |= budget.mask(location)
    for use in instruction.uses:
        fixed_reads |= budget.mask(use.fixed)
    reading = fixed_reads.bit_count() + budget.size_of(use for use in dying if not use.fixed) + early
    return early, max(results + late, barred.bit_count() + early + late, reading if fixed_reads else 0)
