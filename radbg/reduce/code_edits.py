"""Edits of instructions. All but removal change what the program computes, so only an input gets them."""

from collections.abc import Callable, Iterator, Set

from msgspec.structs import replace

from ra_engine.ir.code import Instruction, Operand, Role, Value
from radbg.reduce.shrinking import Blocks, Edit

_OPAQUE = "op"  # the opcode of an instruction that no longer does what its own said


def _code(blocks: Blocks) -> Iterator[Instruction]:
    return (each for block in blocks for each in block.instructions)


def _mapped(blocks: Blocks, change: Callable[[Instruction], Instruction | None]) -> Blocks:
    def phis_first(code: Iterator[Instruction | None]) -> tuple[Instruction, ...]:
        return tuple(sorted(filter(None, code), key=lambda each: each.role is not Role.PHI))

    return tuple(replace(block, instructions=phis_first(map(change, block.instructions))) for block in blocks)


def _each(applies: Callable[[Instruction], object], change: Callable[[Instruction], Instruction]) -> Edit:
    return Edit(
        lambda blocks: (each.id for each in _code(blocks) if applies(each)),
        lambda blocks, ids: _mapped(blocks, lambda each: change(each) if each.id in ids else each),
    )


def _removed(blocks: Blocks, ids: Set[int]) -> Blocks:
    return tuple(
        replace(block, instructions=tuple(each for each in block.instructions if each.id not in ids))
        for block in blocks
    )


def removal(kept: Set[int] = frozenset(), keeps_forks: bool = False) -> Edit:
    def items(blocks: Blocks) -> Iterator[int]:
        for block in blocks:
            forks = keeps_forks and len(block.successors) > 1
            yield from (i.id for i in block.instructions if i.id not in kept and not (forks and i.branch))

    return Edit(items, _removed)


def _stand_ins(instruction: Instruction) -> Iterator[tuple[Value, Value]]:
    """Results, each with an operand of the same shape."""
    operands = [use.value for use in instruction.uses if use.value]
    for result in (each.value for each in instruction.defs if each.value and not each.value.mutable):
        alike = (
            each for each in operands if (each.cls, each.size) == (result.cls, result.size) and each != result
        )
        if stand_in := next(alike, None):
            yield result, stand_in


def _forwarded(blocks: Blocks, ids: Set[int]) -> Blocks:
    """Remove instructions, and let their readers read their operands."""
    same: dict[Value, Value] = {}
    for instruction in _code(blocks):
        if instruction.id in ids:
            same.update((result, same.get(other, other)) for result, other in _stand_ins(instruction))

    def renamed(instruction: Instruction) -> Instruction:
        uses = (replace(use, value=same[use.value]) if use.value in same else use for use in instruction.uses)
        return replace(instruction, uses=tuple(uses))

    return _mapped(_removed(blocks, ids), renamed)


def _from_nothing(move: Instruction) -> Instruction:
    return Instruction(move.id, Role.OPERATION, _OPAQUE, move.defs)


def _is_constrained(instruction: Instruction) -> bool:
    return instruction != _unconstrained(instruction)


def _unconstrained(instruction: Instruction) -> Instruction:
    def free(operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple(replace(each, fixed=None, tied=None, early=False, late=False) for each in operands)

    return replace(
        instruction, defs=free(instruction.defs), uses=free(instruction.uses), clobbers=(), attributes=""
    )


def _spare_operands(blocks: Blocks) -> Iterator[tuple[int, Operand]]:
    """The uses of operations, and their results that nothing reads; each with its instruction's id."""
    read = {use.value for each in _code(blocks) for use in each.uses}
    for each in _code(blocks):
        if each.role is Role.OPERATION:
            yield from ((each.id, use) for use in each.uses)
            yield from (
                (each.id, result) for result in each.defs if result.value not in read or not result.value
            )


def _without_operands(blocks: Blocks, dropped: Set[tuple[int, Operand]]) -> Blocks:
    ids = {number for number, _ in dropped}

    def trimmed(instruction: Instruction) -> Instruction:
        if instruction.id not in ids:
            return instruction
        kept = [index for index, each in enumerate(instruction.defs) if (instruction.id, each) not in dropped]
        index_of: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
        uses = (
            replace(use, tied=index_of.get(use.tied))
            for use in instruction.uses
            if (instruction.id, use) not in dropped
        )
        defs = tuple(instruction.defs[index] for index in kept)
        return replace(instruction, defs=defs, uses=tuple(uses), commutes=())

    return _mapped(blocks, trimmed)


def _can_fuse(first: Instruction, second: Instruction) -> bool:
    is_tied = any(use.tied is not None for use in second.uses)
    written = {each.value for each in first.defs}
    clashes = any(each.value in written for each in second.defs)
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
                known = {each.value for each in first.defs + first.uses}
                uses = first.uses + tuple(use for use in second.uses if use.value and use.value not in known)
                effect = first.effect or second.effect
                code[-1] = replace(
                    first, opcode=_OPAQUE, defs=first.defs + second.defs, uses=uses, effect=effect
                )
            else:
                code.append(second)
        result.append(replace(block, instructions=tuple(code)))
    return tuple(result)


FORWARD = Edit(lambda blocks: (each.id for each in _code(blocks) if any(_stand_ins(each))), _forwarded)
MAKE_OPAQUE = _each(lambda each: each.role is not Role.OPERATION, _from_nothing)
UNCONSTRAIN = _each(_is_constrained, _unconstrained)
DROP_OPERANDS = Edit(_spare_operands, _without_operands)
FUSE = Edit(_fusible, _fused)
