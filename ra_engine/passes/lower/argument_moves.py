"""Copy fixed operands into their registers right before the instruction, and out right after it.

Changes: a value is fixed at every mention or at none, and a fixed one lives for an instant. Where a
copy is not needed, `color` prefers to give both of its sides the same register.
"""

from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.storage import is_allocatable
from ra_engine.ir.code import Instruction, Operand, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, changed, values_read
from ra_engine.passes.operands import Pair, as_source, values_of, whole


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
        needs_register = use.value or use.constant is not None
        if use.fixed and needs_register and is_allocatable(use.fixed, context.target):
            key = use.fixed, as_source(use)
            if key not in copies:
                copies[key] = fixed_temporary(use, use.fixed, context)
            use = renamed(use, copies[key])
        uses.append(use)
    if pairs := [(held_in(value, register), source) for (register, source), value in copies.items()]:
        edits.before[instruction.id].append(record_fixed_copy(context.new_move(*pairs), instruction, context))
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
        edits.after[instruction.id].append(record_fixed_copy(context.new_move(*pairs), instruction, context))
    return defs


def fixed_temporary(operand: Operand, register: Location, context: Context) -> Value:
    """A new value that lives in the register, for an operand that is fixed to it."""
    classes = context.target.classes
    like = operand.value or Value("constant", "", operand.size)
    if like.cls in classes and classes[like.cls].file == register.file:
        return context.new_value(like, size=operand.size)
    physical = context.target.files[register.file].physical
    fitting = (cls for cls in classes.values() if cls.file == register.file)
    return context.new_value(like, max(fitting, key=lambda cls: cls.physical == physical).name, operand.size)


def held_in(value: Value, register: Location) -> Operand:
    return Operand(value.size, value, fixed=register)


def renamed(operand: Operand, value: Value) -> Operand:
    return structs.replace(operand, value=value, offset=0, constant=None)


def record_fixed_copy(copy: Instruction, instruction: Instruction, context: Context) -> Instruction:
    operands, describe = copy.defs + copy.uses, context.target.describe
    registers = dict.fromkeys(describe(operand.fixed) for operand in operands if operand.fixed)
    context.decide(
        "copy",
        f"copy {'into' if copy.defs[0].fixed else 'out of'} {', '.join(registers)}",
        reason=f"{instruction.opcode} has a fixed operand, whose value may live elsewhere at other times",
        values=values_of(operands),
        instructions=[copy.id, instruction.id],
    )
    return copy
