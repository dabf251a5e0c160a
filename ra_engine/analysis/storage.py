"""Where a target lets things live: in allocatable registers, in reserved ones, or in spill memory."""

from ra_engine.ir.code import Operand, Value
from ra_engine.ir.target import Location, RegisterClass, Target


def is_allocatable(location: Location, target: Target) -> bool:
    file = target.files[location.file]
    return location.end <= file.limit * file.size


def can_spill(cls: RegisterClass, target: Target) -> bool:
    """A class that follows other edges than its file does, like AMD's linear registers, stays put."""
    return cls.spill is not None and cls.physical == target.files[cls.file].physical


def memory_files(target: Target) -> list[str]:
    return [file.name for file in target.files.values() if file.is_memory]


def is_spill_id(value: Value, target: Target) -> bool:
    return target.files[target.classes[value.cls].file].is_memory


def lies_in_memory(operand: Operand, target: Target) -> bool:
    if operand.location:
        return target.files[operand.location.file].is_memory
    return operand.value is not None and is_spill_id(operand.value, target)
