"""AVR: byte registers, and pairs of neighbours."""

from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, layouts, numbered, ranges, views
from ra_engine.ir.target import Location, RegisterFile

_GENERAL = RegisterFile("r", 32, 1)
_FLAGS = RegisterFile("flags", 1, 1, allocatable=0)


@cache
def avr() -> Architecture:
    return Architecture(
        name="avr",
        files=(_GENERAL, _FLAGS),
        registers=views(_GENERAL, {"r{}": 1})
        | {f"r{low + 1}r{low}": Location("r", low, 2) for low in range(31)}
        | views(_FLAGS, {"sreg": 1}),
        layout_of=layouts({"gpr8|ld8": ("r", 1), "dregs|dldregs|iwregs|ptr|zreg": ("r", 2)}),
        subregister_ranges=ranges({"sub_lo": (0, 1), "sub_hi": (1, 1)}),
        spills=r"STDW?PtrQRr",
        reloads=r"LDDRdPtrQ|LDDWRd(?:Y|Ptr)Q",
        reserved="r1",
        callee_saved=numbered("r{}", range(2, 18), (28, 29)),
        impure=r"POP|IN[A-Z]*Rd",
        integers=r"LDIW?RdK",
    )
