"""RISC-V. A vector register counts as 16 bytes, whatever its real length."""

import re
from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, ByteRange, joined, layouts, numbered, views
from ra_engine.ir.target import RegisterFile

_FLOAT = RegisterFile("f", 32, 8)
_VECTOR = RegisterFile("v", 32, 16)
_LOW_RANGES = {"sub_16": (0, 2), "sub_32": (0, 4)}


def _subregister_ranges(index: str, _element: int) -> list[ByteRange]:
    if index in _LOW_RANGES:
        return [_LOW_RANGES[index]]
    groups = [(int(count) * 16, int(number)) for count, number in re.findall(r"sub_vrm(\d)_(\d)", index)]
    return joined((size * number, size) for size, number in groups)


@cache
def riscv(word: int = 8) -> Architecture:
    general = RegisterFile("x", 32, word)
    saved = ((8, 9), range(18, 28))
    letter = "D" if word == 8 else "W"
    return Architecture(
        name=f"riscv{word * 8}",
        files=(general, _FLOAT, _VECTOR),
        registers=views(general, {"x{}": word, "x{}_w": 4, "x{}_h": 2})
        | views(_FLOAT, {"f{}_d": 8, "f{}_f": 4, "f{}_h": 2})
        | views(_VECTOR, {"v{}": 16, "v{}m2": 32, "v{}m4": 64, "v{}m8": 128}),
        layout_of=layouts(
            {"gprf16": ("x", 2), "gprf32": ("x", 4), "gpr(?!p)|sr07|sp$": ("x", word)}
            | {f"fpr{bits}": ("f", bits // 8) for bits in (16, 32, 64)}
            | {f"vrn{n}m{m}": ("v", 16 * n * m) for n in range(2, 9) for m in (1, 2, 4)}
            | {f"vrm{m}": ("v", 16 * m) for m in (2, 4, 8)}
            | {"vr|vm": ("v", 16)}
        ),
        subregister_ranges=_subregister_ranges,
        spills=rf"S{letter}|FS[HWD]|S[HW]_INX|VS\dR_V|PseudoVSPILL\w+",
        reloads=rf"L{letter}|FL[HWD]|L[HW]_INX|VL\dRE8_V|PseudoVRELOAD\w+",
        reserved="x2 x3 x4",
        callee_saved=f"{numbered('x{}', *saved)} {numbered('f{}_d', *saved)}",
        exception_registers="x10 x11",
        zeros=frozenset({"x0", "x0_w", "x0_h"}),
        ambient=frozenset({"vl", "vtype"}),
        # Taking a vector's first element folds into a plain reload, unless it is sign-extended.
        copies=rf"PseudoVFMV_F\w*_S\w* \d|PseudoVMV_X_S\w* {(word * 8).bit_length() - 1}",
        impure=r"CSRR|RD|Read|PseudoReadVL$",
        variant=_narrowed,
        integers=r"ADDI",
        rematerializable=r"ADDIW?|X?ORI",
    )


def _narrowed(lines: list[str], program_objects: set[str]) -> Architecture | None:
    """Only its spills tell the 32-bit machine from the other, and only to them does it matter."""
    stores = (re.search(r" SW [^,]*, %stack\.(\d+)", line) for line in lines if " SW " in line)
    return riscv(4) if any(store and store[1] not in program_objects for store in stores) else None
