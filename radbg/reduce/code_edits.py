"""Edits of instructions. All but removal change what the program computes, so only an input gets them."""

from collections.abc import Callable, Iterator, Set
from itertools import pairwise

from msgspec.structs import replace

from ra_engine.ir.code import Instruction, Operand, Role, Value
from radbg.reduce.delta_debugging import Edit
from radbg.reduce.rewriting import Blocks, instructions_in, map_instructions

_OPAQUE = "op"  # the opcode of an instruction that no longer does what its own said


def _ids_where(applies: Callable[[Instruction], object]) -> Callable[[Blocks], Iterator[int]]:
    return lambda blocks: (instruction.id for instruction in instructions_in(blocks) if applies(instruction))


def _changing(change: Callable[[Instruction], Instruction | None]) -> Callable[[Blocks, Set[int]], Blocks]:
    return lambda blocks, ids: map_instructions(blocks, lambda old: change(old) if old.id in ids else old)


def removal(kept: Set[int] = frozenset(), keeps_branches: bool = False) -> Edit:
    def items(blocks: Blocks) -> Iterator[int]:
        for block in blocks:
            for instruction in block.instructions:
                is_needed = keeps_branches and instruction.branch and len(block.successors) > 1
                if instruction.id not in kept and not is_needed:
                    yield instruction.id

    return Edit(items, _changing(lambda _: None))


def _substitutes(instruction: Instruction) -> Iterator[tuple[Value, Value]]:
    """Results, each with an operand of the same shape."""
    operands = [use.value for use in instruction.uses if use.value]
    for result in (definition.value for definition in instruction.defs):
        if result and not result.mutable:
            alike = (value for value in operands if (value.cls, value.size) == (result.cls, result.size))
            if substitute := next((value for value in alike if value != result), None):
                yield result, substitute


def _forwarded(blocks: Blocks, ids: Set[int]) -> Blocks:
    """Remove instructions, and let their readers read their operands."""
    same: dict[Value, Value] = {}
    for instruction in instructions_in(blocks):
        if instruction.id in ids:
            same.update((result, same.get(other, other)) for result, other in _substitutes(instruction))

    def renamed(instruction: Instruction) -> Instruction:
        uses = (replace(use, value=same[use.value]) if use.value in same else use for use in instruction.uses)
        return replace(instruction, uses=tuple(uses))

    return map_instructions(blocks, lambda old: None if old.id in ids else renamed(old))


def _without_inputs(move: Instruction) -> Instruction:
    return Instruction(move.id, Role.OPERATION, _OPAQUE, move.defs)


def _unconstrained(instruction: Instruction) -> Instruction:
    def free(operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple(replace(operand, fixed=None, tied=None, early=False, late=False) for operand in operands)

    return replace(
        instruction, defs=free(instruction.defs), uses=free(instruction.uses), clobbers=(), attributes=""
    )


def _removable_operands(blocks: Blocks) -> Iterator[tuple[int, Operand]]:
    """The uses of operations, and their results that nothing reads; each with its instruction's id."""
    read = {use.value for instruction in instructions_in(blocks) for use in instruction.uses}
    for instruction in instructions_in(blocks):
        if instruction.role is Role.OPERATION:
            unread = (result for result in instruction.defs if not result.value or result.value not in read)
            yield from ((instruction.id, operand) for operand in (*instruction.uses, *unread))


def _without_operands(blocks: Blocks, dropped: Set[tuple[int, Operand]]) -> Blocks:
    def trimmed(instruction: Instruction) -> Instruction:
        def stays(operand: Operand) -> bool:
            return (instruction.id, operand) not in dropped

        kept = [index for index, result in enumerate(instruction.defs) if stays(result)]
        index_of: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
        uses = tuple(replace(use, tied=index_of.get(use.tied)) for use in instruction.uses if stays(use))
        return replace(instruction, defs=tuple(filter(stays, instruction.defs)), uses=uses, commutes=())

    return _changing(trimmed)(blocks, {number for number, _ in dropped})


def _can_fuse(first: Instruction, second: Instruction) -> bool:
    is_tied = any(use.tied is not None for use in second.uses)
    written = {result.value for result in first.defs}
    clashes = any(result.value in written for result in second.defs)
    return first.role is second.role is Role.OPERATION and not (second.branch or is_tied or clashes)


def _fusible(blocks: Blocks) -> Iterator[int]:
    for block in blocks:
        yield from (second.id for first, second in pairwise(block.instructions) if _can_fuse(first, second))


def _fused(blocks: Blocks, ids: Set[int]) -> Blocks:
    """An operation joins the one before it. That keeps up the pressure, in fewer lines."""
    result = []
    for block in blocks:
        code: list[Instruction] = []
        for second in block.instructions:
            if second.id in ids and code and _can_fuse(first := code[-1], second):
                known = {operand.value for operand in first.defs + first.uses}
                uses = first.uses + tuple(use for use in second.uses if use.value and use.value not in known)
                effect = first.effect or second.effect
                code[-1] = replace(
                    first, opcode=_OPAQUE, defs=first.defs + second.defs, uses=uses, effect=effect
                )
            else:
                code.append(second)
        result.append(replace(block, instructions=tuple(code)))
    return tuple(result)


FORWARD = Edit(_ids_where(lambda instruction: any(_substitutes(instruction))), _forwarded)
MAKE_OPAQUE = Edit(_ids_where(lambda move: move.role is not Role.OPERATION), _changing(_without_inputs))
UNCONSTRAIN = Edit(_ids_where(lambda old: old != _unconstrained(old)), _changing(_unconstrained))
DROP_OPERANDS = Edit(_removable_operands, _without_operands)
FUSE = Edit(_fusible, _fused)
