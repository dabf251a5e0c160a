"""Operands and places in users' words."""

from collections.abc import Sequence

from ra_engine.ir.code import Operand
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.write import value_text
from ra_engine.validate.cells import is_virtual

LONGEST_PATH = 8  # blocks that a sentence lists


def operand_name(operand: Operand, target: Target) -> str:
    if operand.value:
        name = value_text(operand.value.name)
        is_whole = operand.size == operand.value.size
        return name if is_whole else f"{name}[{operand.offset}:{operand.offset + operand.size}]"
    if operand.constant is not None:
        return f"the constant {operand.constant}"
    return target.describe(operand.location) if operand.location else "undef"


def place_name(place: Location, target: Target) -> str:
    """A place that is no register yet goes by its value, or by its representative once coalesced."""
    return f"the place of {value_text(place.file[1:])}" if is_virtual(place) else target.describe(place)


def path_text(blocks: Sequence[str]) -> str:
    if len(blocks) > LONGEST_PATH:
        blocks = [*blocks[:2], "…", *blocks[3 - LONGEST_PATH :]]
    return " → ".join(blocks)


def listed(items: Sequence[str]) -> str:
    if len(items) > 3:
        items = [*items[:2], f"{len(items) - 2} more places"]
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else items[0]
