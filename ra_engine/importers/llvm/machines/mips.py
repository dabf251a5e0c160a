"""MIPS, 32 and 64 bits. A register's name without `_64` is its lower half."""

from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, layouts, numbered, ranges, views
from ra_engine.ir.target import Location, RegisterFile

_GENERAL = RegisterFile("gpr", 32, 8)
_FLOAT = RegisterFile("f", 32, 8)
_PRODUCT = RegisterFile("ac", 1, 16)  # where multiplications and divisions leave their results
_ORDER = "zero at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp fp ra"


@cache
def mips() -> Architecture:
    return Architecture(
        name="mips",
        files=(_GENERAL, _FLOAT, _PRODUCT),
        registers={
            name + suffix: Location("gpr", number * 8, size)
            for number, name in enumerate(_ORDER.split())
            for suffix, size in (("_64", 8), ("", 4))
        }
        | views(_FLOAT, {"d{}_64": 8, "f{}": 4})
        | views(_PRODUCT, {"ac{}_64": 16, "ac{}": 8, "lo{}_64": 8, "lo{}": 4})
        | {"hi0": Location("ac", 4, 4), "hi0_64": Location("ac", 8, 8)},
        layout_of=layouts(
            {f"gpr{bits}": ("gpr", bits // 8) for bits in (32, 64)}
            | {f"fgr{bits}": ("f", bits // 8) for bits in (32, 64)}
            | {"acc64$": ("ac", 8), "acc128": ("ac", 16)}
        ),
        subregister_ranges=ranges({"sub_32": (0, 4), "sub_lo": (0, 4)}),
        spills=r"S[DW]|SWC1|SDC164|STORE_ACC\d+",
        reloads=r"L[DW]|LWC1|LDC164|LOAD_ACC\d+",
        reserved="sp_64 k0_64 k1_64",
        callee_saved=f"fp_64 gp_64 {numbered('s{}_64', range(8))} {numbered('d{}_64', range(24, 32))}",
        impure="RD",
        zeros=frozenset({"zero", "zero_64"}),
    )
