"""Copy fixed operands into their registers right before the instruction, and out right after it.

Changes: a value is fixed at every mention or at none, and a fixed one lives for an instant. Where a
copy is not needed, `color` prefers to give both of its sides the same register.
"""

from dataclasses import replace

from ra_engine.analysis.storage import is_allocatable
from ra_engine.ir.code import Instruction, Operand, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, Pair, as_source, changed, move, values_read, whole
from ra_engine.passes.lower.fixed_copies import (
    fixed_temporary,
    held_in,
    needs_register,
    record_fixed_copy,
    renamed,
)


def argument_moves(snapshot: Snapshot, context: Context) -> Snapshot:
    edits = Edits()
    read = values_read(snapshot.blocks)
    for instruction in snapshot.instructions():
        if any(operand.fixed for operand in instruction.defs + instruction.uses):
            uses = _copy_in(instruction, edits, context)
            defs = instruction.defs if instruction.branch else _copy_out(instruction, read, edits, context)
            edits.replaced[instruction.id] = changed(instruction, defs, uses)
    return replace(snapshot, blocks=edits.apply(snapshot.blocks))


def _copy_in(instruction: Instruction, edits: Edits, context: Context) -> list[Operand]:
    uses = []
    copies: dict[tuple[Location, Operand], Value] = {}
    for use in instruction.uses:
        if use.fixed and is_allocatable(use.fixed, context.target) and needs_register(use):
            key = use.fixed, as_source(use)
            if key not in copies:
                copies[key] = fixed_temporary(use, use.fixed, context)
            use = renamed(use, copies[key])
        uses.append(use)
    if pairs := [(held_in(value, register), source) for (register, source), value in copies.items()]:
        edits.before[instruction.id].append(_copy(pairs, instruction, context))
    return uses


def _copy_out(instruction: Instruction, read: set[Value], edits: Edits, context: Context) -> list[Operand]:
    defs = []
    pairs: list[Pair] = []
    for result in instruction.defs:
        if result.value in read and result.fixed and is_allocatable(result.fixed, context.target):
            value = fixed_temporary(result, result.fixed, context)
            pairs.append((whole(result.value), held_in(value, result.fixed)))
            result = renamed(result, value)
        defs.append(result)
    if pairs:
        edits.after[instruction.id].append(_copy(pairs, instruction, context))
    return defs


def _copy(pairs: list[Pair], instruction: Instruction, context: Context) -> Instruction:
    copy = move(context.new_id(), pairs, context.target)
    record_fixed_copy(copy, instruction, context)
    return copy
