"""SystemZ."""

from ra_engine.importers.llvm.conventions import Conventions

_LESS, _GREATER = 4, 2  # bits of a condition mask


def _swapped_condition(opcode: str, operands: list[str]) -> list[str]:
    """A branch starts with the valid conditions and its own; a select or conditional move ends with them."""
    at = 1 if opcode == "BRC" else len(operands) - 1
    if not operands[at:] or not operands[at].isdecimal():
        return operands
    mask = int(operands[at][:2])
    mask = mask ^ (_LESS | _GREATER) if bool(mask & _LESS) != bool(mask & _GREATER) else mask
    return [*operands[:at], str(mask), *operands[at + 1 :]]


SYSTEMZ = Conventions(
    frame_pointer="r11d",
    integers=r"LG?HI|LHIMux",
    swapped_condition=_swapped_condition,
)
