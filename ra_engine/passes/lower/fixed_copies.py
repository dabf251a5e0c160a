"""Copies that keep a fixed register's constraint away from the rest of a value's life."""

from msgspec import structs

from ra_engine.ir.code import Instruction, Operand, Value
from ra_engine.ir.target import Location
from ra_engine.passes.context import Context
from ra_engine.passes.editing import values_of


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


def needs_register(use: Operand) -> bool:
    return use.value is not None or use.constant is not None


def record_fixed_copy(copy: Instruction, instruction: Instruction, context: Context) -> None:
    operands, describe = copy.defs + copy.uses, context.target.describe
    registers = dict.fromkeys(describe(operand.fixed) for operand in operands if operand.fixed)
    context.decide(
        "copy",
        f"copy {'into' if copy.defs[0].fixed else 'out of'} {', '.join(registers)}",
        reason=f"{instruction.opcode} has a fixed operand, whose value may live elsewhere at other times",
        values=values_of(operands),
        instructions=[copy.id, instruction.id],
    )
