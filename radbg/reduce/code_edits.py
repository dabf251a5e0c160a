"""Edits of instructions. All but removal change what the program computes, so only an input gets them."""

from collections.abc import Callable, Iterator, Set

from msgspec.structs import replace

from ra_engine.ir.code import Instruction, Operand, Role, Value
from radbg.reduce.delta_debugging import Edit
from radbg.reduce.rewriting import Blocks, instructions_in, map_instructions

_OPAQUE = "op"  # the opcode of an instruction that no longer does what its own said


def _edit_where(
    applies: Callable[[Instruction], object], change: Callable[[Instruction], Instruction]
) -> Edit:
    return Edit(
        lambda blocks: (instruction.id for instruction in instructions_in(blocks) if applies(instruction)),
        lambda blocks, ids: map_instructions(blocks, lambda old: change(old) if old.id in ids else old),
    )


def _removed(blocks: Blocks, ids: Set[int]) -> Blocks:
    return map_instructions(blocks, lambda instruction: None if instruction.id in ids else instruction)


def removal(kept: Set[int] = frozenset(), keeps_branches: bool = False) -> Edit:
    def items(blocks: Blocks) -> Iterator[int]:
        for block in blocks:
            is_branching = keeps_branches and len(block.successors) > 1
            yield from (
                i.id for i in block.instructions if i.id not in kept and not (is_branching and i.branch)
            )

    return Edit(items, _removed)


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

    return map_instructions(_removed(blocks, ids), renamed)


def _without_inputs(move: Instruction) -> Instruction:
    return Instruction(move.id, Role.OPERATION, _OPAQUE, move.defs)


def _is_constrained(instruction: Instruction) -> bool:
    return instruction != _unconstrained(instruction)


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
            yield from ((instruction.id, use) for use in instruction.uses)
            yield from (
                (instruction.id, result)
                for result in instruction.defs
                if result.value not in read or not result.value
            )


def _without_operands(blocks: Blocks, dropped: Set[tuple[int, Operand]]) -> Blocks:
    ids = {number for number, _ in dropped}

    def trimmed(instruction: Instruction) -> Instruction:
        if instruction.id not in ids:
            return instruction
        kept = [
            index
            for index, definition in enumerate(instruction.defs)
            if (instruction.id, definition) not in dropped
        ]
        index_of: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
        uses = (
            replace(use, tied=index_of.get(use.tied))
            for use in instruction.uses
            if (instruction.id, use) not in dropped
        )
        defs = tuple(instruction.defs[index] for index in kept)
        return replace(instruction, defs=defs, uses=tuple(uses), commutes=())

    return map_instructions(blocks, trimmed)


def _can_fuse(first: Instruction, second: Instruction) -> bool:
    is_tied = any(use.tied is not None for use in second.uses)
    written = {result.value for result in first.defs}
    clashes = any(result.value in written for result in second.defs)
    return first.role is second.role is Role.OPERATION and not (second.branch or is_tied or clashes)


def _fusible(blocks: Blocks) -> Iterator[int]:
    for block in blocks:
        pairs = zip(block.instructions, block.instructions[1:], strict=False)
        yield from (second.id for first, second in pairs if _can_fuse(first, second))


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


FORWARD = Edit(
    lambda blocks: (
        instruction.id for instruction in instructions_in(blocks) if any(_substitutes(instruction))
    ),
    _forwarded,
)
MAKE_OPAQUE = _edit_where(lambda instruction: instruction.role is not Role.OPERATION, _without_inputs)
UNCONSTRAIN = _edit_where(_is_constrained, _unconstrained)
DROP_OPERANDS = Edit(_removable_operands, _without_operands)
FUSE = Edit(_fusible, _fused)
