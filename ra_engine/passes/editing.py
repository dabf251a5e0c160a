"""Changes to a function's code. What no edit touches stays the same object, for traces to share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from msgspec import structs

from ra_engine.ir.code import PHI, Block, Instruction, Operand, Value
from ra_engine.ir.run import Snapshot


class Edits:
    """Collected by instruction id and block name, then applied at once."""

    def __init__(self, replaced: dict[int, Instruction | None] | None = None) -> None:
        self.replaced = replaced or {}  # None deletes it
        self.before: dict[int, list[Instruction]] = defaultdict(list)
        self.after: dict[int, list[Instruction]] = defaultdict(list)  # for a phi: after all phis
        self.at_start: dict[str, list[Instruction]] = defaultdict(list)  # right after the phis
        self.at_end: dict[str, list[Instruction]] = defaultdict(list)  # right before the branch

    def current(self, instruction: Instruction) -> Instruction:
        return self.replaced.get(instruction.id) or instruction

    def apply(self, blocks: Iterable[Block]) -> tuple[Block, ...]:
        touched = self.replaced.keys() | self.before.keys() | self.after.keys()

        def is_edited(block: Block) -> bool:
            if block.name in self.at_start or block.name in self.at_end:
                return True
            return any(instruction.id in touched for instruction in block.instructions)

        return tuple(self._edited(block) if is_edited(block) else block for block in blocks)

    def _edited(self, block: Block) -> Block:
        phis: list[Instruction] = []
        rest = list(self.at_start.get(block.name, ()))
        ending = self.at_end.get(block.name, [])
        branch = branch_of(block)
        for instruction in block.instructions:
            rest += self.before.get(instruction.id, ())
            if instruction is branch:
                rest, ending = rest + ending, []
            if result := self.replaced.get(instruction.id, instruction):
                (phis if result.role is PHI else rest).append(result)
            rest += self.after.get(instruction.id, ())
        return with_instructions(block, phis + rest + ending)


def with_instructions(block: Block, instructions: Iterable[Instruction]) -> Block:
    code = tuple(instructions)
    return block if code == block.instructions else structs.replace(block, instructions=code)


def changed(
    instruction: Instruction,
    defs: Iterable[Operand] | None = None,
    uses: Iterable[Operand] | None = None,
    **fields: Any,
) -> Instruction:
    """With other operands. The compiler's text would no longer be true, so it goes."""
    new_defs = instruction.defs if defs is None else tuple(defs)
    new_uses = instruction.uses if uses is None else tuple(uses)
    if not fields and new_defs == instruction.defs and new_uses == instruction.uses:
        return instruction
    return structs.replace(instruction, defs=new_defs, uses=new_uses, text=None, **fields)


def keeps_its_form(move: Instruction) -> bool:
    """As a write of the lane mask does: it is more than a move, so only its operands' places may change."""
    return move.effect and bool(move.signature)


def branch_of(block: Block) -> Instruction | None:
    return block.instructions[-1] if block.instructions and block.instructions[-1].branch else None


def phis_of(block: Block) -> list[Instruction]:
    return [instruction for instruction in block.instructions if instruction.role is PHI]


def instructions_of(blocks: Iterable[Block]) -> list[Instruction]:
    return [instruction for block in blocks for instruction in block.instructions]


def values_read(blocks: Iterable[Block]) -> set[Value]:
    return {use.value for instruction in instructions_of(blocks) for use in instruction.uses if use.value}


def with_operands(instruction: Instruction, rewrite: Callable[[Operand], Operand]) -> Instruction:
    return changed(instruction, map(rewrite, instruction.defs), map(rewrite, instruction.uses))


def with_tables(snapshot: Snapshot, **tables: Any) -> Snapshot:
    return replace(snapshot, tables=structs.replace(snapshot.tables, **tables))
