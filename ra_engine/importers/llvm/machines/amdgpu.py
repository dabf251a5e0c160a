"""AMDGPU. Accumulators follow the vector registers in one file, since a class may hold either kind."""

import re
from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, ByteRange, RegisterClassLayout, joined, views
from ra_engine.ir.target import Location, RegisterFile

_SCALAR = RegisterFile("sgpr", 128)
_VECTOR = RegisterFile("vgpr", 512)
_FLAGS = RegisterFile("flags", 1, allocatable=0)
_PAIRS = {"vcc": 106, "exec": 126}


def _layout(name: str) -> RegisterClassLayout | None:
    found = re.match(r"(?:ccr_)?(s|v|a|av_)(?:gpr_|reg_)?(?:lo)?(\d+)", name)
    if found is None or int(found[2]) < 16:
        return None
    return RegisterClassLayout("sgpr" if found[1] == "s" else "vgpr", int(found[2]) // 8)


def _subregister_ranges(index: str, _element: int) -> list[ByteRange]:
    found = re.findall(r"(?:sub(\d+)_?|(?=lo16|hi16))(?:(lo|hi)16)?", index)
    return joined((4 * int(number or 0) + 2 * (half == "hi"), 2 if half else 4) for number, half in found)


def _registers() -> dict[str, Location]:
    registers = views(_SCALAR, {"sgpr{}": 4}) | views(_VECTOR, {"vgpr{}": 4})
    registers |= {f"agpr{number}": registers.pop(f"vgpr{256 + number}") for number in range(256)}
    for name, location in list(registers.items()):
        registers |= {f"{name}_lo16": location.part(0, 2), f"{name}_hi16": location.part(2, 2)}
    for name, number in _PAIRS.items():
        pair = Location("sgpr", number * 4, 8)
        registers |= {name: pair, f"{name}_lo": pair.part(0, 4), f"{name}_hi": pair.part(4, 4)}
    return registers | {"m0": Location("sgpr", 124 * 4, 4), "scc": Location("flags", 0, 4)}


@cache
def amdgpu() -> Architecture:
    return Architecture(
        name="amdgpu",
        files=(_SCALAR, _VECTOR, _FLAGS),
        registers=_registers(),
        layout_of=_layout,
        subregister_ranges=_subregister_ranges,
        spills=r"SI_SPILL_\w+_SAVE",
        reloads=r"SI_SPILL_\w+_RESTORE",
        reserved="exec sgpr32",
        ambient=frozenset({"exec", "mode"}),
        copies=r"WWM_COPY|PRED_COPY|S_MOV_B(?:32|64)",
        rematerializable=r"[SV]_\w+",
        impure="S_MEM|S_GET|S_SENDMSG",
        enables_all_lanes=r"S_OR_SAVEEXEC\w+",
        shares_undefined=True,
    )
