"""AArch64. A scalable register counts as twice its fixed-size part, whatever its real length."""

import re
from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, ByteRange, layouts, numbered, views
from ra_engine.ir.target import RegisterFile

_GENERAL = RegisterFile("x", 33, 8)  # the stack pointer and the zero register come last
_VECTOR = RegisterFile("v", 32, 32)
_PREDICATE = RegisterFile("p", 16, 4)
_FLAGS = RegisterFile("flags", 1, 4, allocatable=0)

_SIZES = {"b": 1, "h": 2, "s": 4, "d": 8, "q": 16, "z": 32}
_GENERAL_RANGES = {"sub_32": (0, 4), "sube32": (0, 4), "subo32": (4, 4), "sube64": (0, 8), "subo64": (8, 8)}
_TUPLE = r"(?:Two|Three|Four)v\w+"
_SPECIAL_NAMES = {"fp": "x29", "lr": "x30", "sp": "x31", "wsp": "w31", "xzr": "x32", "wzr": "w32"}


def _subregister_ranges(index: str, element: int) -> list[ByteRange]:
    if index in _GENERAL_RANGES:
        return [_GENERAL_RANGES[index]]
    found = re.findall(r"([bhsdqz])sub(\d?)(?:_then_([bhsdqz])sub)?", index)
    # Without a number, zsub is the fixed-size part of a scalable register.
    return [
        (int(number or 0) * element, 16 if inner == "z" or outer + number == "z" else _SIZES[inner or outer])
        for outer, number, inner in found
    ]


@cache
def aarch64() -> Architecture:
    general = views(_GENERAL, {"x{}": 8, "w{}": 4})
    for name, plain in _SPECIAL_NAMES.items():
        general[name] = general.pop(plain)
    return Architecture(
        name="aarch64",
        files=(_GENERAL, _VECTOR, _PREDICATE, _FLAGS),
        registers=general
        | views(_VECTOR, {f"{letter}{{}}": size for letter, size in _SIZES.items()})
        | views(_PREDICATE, {"p{}": 4, "pn{}": 4})
        | views(_FLAGS, {"nzcv": 4}),
        layout_of=layouts(
            {"gpr32": ("x", 4), "gpr64(?!x8)|r?tcgpr": ("x", 8), "ppr(?!2)|pnr": ("p", 4)}
            | {"wseqpairs": ("x", 4, 2), "xseqpairs": ("x", 8, 2)}
            | {rf"fpr{bits}(?!\d)": ("v", bits // 8) for bits in (8, 16, 32, 64, 128)}
            | {letter * count: ("v", _SIZES[letter], count) for letter in "dq" for count in (4, 3, 2)}
            | {f"zpr{count}": ("v", 32, count) for count in (2, 3, 4)}
            | {"zpr": ("v", 32)}
        ),
        subregister_ranges=_subregister_ranges,
        spills=rf"STR[BHWXSDQ]ui|STP[WX]i|ST1{_TUPLE}|STR_(?:P|Z+)XI\w*",
        reloads=rf"LDR[BHWXSDQ]ui|LDP[WX]i|LD1{_TUPLE}|LDR_(?:P|Z+)XI\w*",
        reserved="sp",
        callee_saved=f"fp lr {numbered('x{}', range(19, 29))} {numbered('d{}', range(8, 16))}",
        exception_registers="x0 x1",
        zeros=frozenset({"xzr", "wzr"}),
        ambient=frozenset({"vg"}),
        integers=r"MOVi(?:32|64)imm",
        rematerializable=r"(?:ADD|SUB|ORR|AND|EOR)[WX]ri",
        impure="MRS",
        joins_tuples=False,
    )
