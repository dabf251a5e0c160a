"""SystemZ."""

from ra_engine.importers.llvm.conventions import Conventions
from ra_engine.targets.llvm.records import SLOT, Rewrite

_LESS, _GREATER = 4, 2  # bits of a condition mask
_LOADS = {4: "L LY LFH LMux LE LEY LDE32", 8: "LG LD LDY", 16: "VL LX L128"}
_STORES = {4: "ST STY STFH STMux STE STEY", 8: "STG STD STDY", 16: "VST STX ST128"}

# Without an index register, a load or store of a spilled value moves from memory to memory,
# and an address that replaces its own base is an addition to the slot.
_FOLDS = {
    **{
        opcode: Rewrite((0,), "MVC", (SLOT, "0", str(size), "%1", "%2"), size=size, zero=3)
        for size, opcodes in _LOADS.items()
        for opcode in opcodes.split()
    },
    **{
        opcode: Rewrite((0,), "MVC", ("%1", "%2", str(size), SLOT, "0"), size=size, zero=3)
        for size, opcodes in _STORES.items()
        for opcode in opcodes.split()
    },
    **dict.fromkeys(("LA", "LAY"), Rewrite((0, 1), "AGSI", (SLOT, "0", "%2"), size=8, zero=3)),
}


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
    other_frame_pointer=("_XPLINK", "r8d"),
    integers=r"LG?HI|LHIMux",
    folds=_FOLDS,
    memory_copy="MVC",
    swapped_condition=_swapped_condition,
    tracks_lanes=True,
)
