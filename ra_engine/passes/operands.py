"""Operands, and the moves between them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import structs

from ra_engine.analysis.storage import lies_in_memory
from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.target import Location, Target

Pair = tuple[Operand, Operand]  # a move's result and its source


def with_values(operands: Iterable[Operand], renames: Mapping[Any, Value]) -> list[Operand]:
    return [
        structs.replace(old, value=renames[old.value]) if old.value in renames else old for old in operands
    ]


def values_of(operands: Iterable[Operand]) -> list[Value]:
    return [operand.value for operand in operands if operand.value]


def whole(value: Value, location: Location | None = None) -> Operand:
    return Operand(value.size, value, location)


def as_source(use: Operand) -> Operand:
    """What an operand reads, without the constraints that its instruction put on it."""
    return Operand(use.size, use.value, use.location, use.offset, use.constant, undefined=use.undefined)


def placed(operand: Operand, file: str, start: int) -> Operand:
    """The operand, given that its whole value begins at `start`."""
    return structs.replace(operand, location=Location(file, start + operand.offset, operand.size))


def move(number: int, pairs: Sequence[Pair], target: Target) -> Instruction:
    """The move of each pair's source to its result, under the role that says what it does."""
    results, sources = zip(*pairs, strict=True)
    if len(pairs) > 1:
        role = Role.PARALLEL_COPY
    elif (stores := lies_in_memory(results[0], target)) != lies_in_memory(sources[0], target):
        role = Role.SPILL if stores else Role.RELOAD
    else:
        role = Role.COPY if sources[0].constant is None else Role.REMAT
    return Instruction(number, role, role.value, results, sources)
