"""x86-64, and the 32-bit machine as a part of it."""

import re
from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, layouts, ranges, views
from ra_engine.ir.target import Location, RegisterFile

_GENERAL = RegisterFile("gpr", 32, 8)
_VECTOR = RegisterFile("zmm", 32, 64)
_MASK = RegisterFile("k", 8, 8)
_X87 = RegisterFile("fp", 8, 10)
_MMX = RegisterFile("mm", 8, 8)
_FLAGS = RegisterFile("flags", 1, 4, allocatable=0)

_PLAIN_MOVE = (
    r"(?:MOV(?:8|16|32|64)|V?MOV(?:S[SDH]|[AU]P[SD]|DQ[AU](?:8|16|32|64)?|DI2SS|SS2DI|64toSD|SDto64"
    r"|PDI2DI|PQI2QI|PQIto64)(?:Y|Z|Z128|Z256)?|KMOV[BWDQ]|MMX_MOVQ64)"
)
_SUFFIX = r"(?:_alt|_NOREX|_NOVLX|_EVEX)?"
# To fold an input, LLVM swaps it to the end wherever it can, changing the opcode if need be. Not in these:
_ORDERED = (
    r"V?(P?SUB|SBB|DIV|P?ANDN|U?COMI|PS[LR]|PACK|PUNPCK|PSHUF|CVT|SQRT)|CMP\d|S[AH][LR]X|BT\d|PDEP|PEXT"
)
_TERNARY = r"VFN?M(?:ADD|SUB)|VPTERNLOG|VPERM[IT]2"


def _commutable(opcode: str, uses: int) -> set[int]:
    if uses < 2 or re.match(_ORDERED, opcode):
        return set()
    return {uses - 2, uses - 1} | ({0} if re.match(_TERNARY, opcode) else set())


def _general_registers() -> dict[str, Location]:
    registers = views(_GENERAL, {"r{}": 8, "r{}d": 4, "r{}w": 2, "r{}b": 1}, first=8)
    for number, word in enumerate(("ax", "cx", "dx", "bx", "sp", "bp", "si", "di")):
        low = f"{word.removesuffix('x')}l"
        for name, size in {f"r{word}": 8, f"e{word}": 4, word: 2, low: 1}.items():
            registers[name] = Location(_GENERAL.name, number * 8, size)
        if word.endswith("x"):
            registers[f"{word[0]}h"] = Location(_GENERAL.name, number * 8 + 1, 1)
    return registers


@cache
def x86() -> Architecture:
    return Architecture(
        name="x86",
        files=(_GENERAL, _VECTOR, _MASK, _X87, _MMX, _FLAGS),
        registers=_general_registers()
        | views(_VECTOR, {"zmm{}": 64, "ymm{}": 32, "xmm{}": 16})
        | views(_MASK, {"k{}": 8})
        | views(_X87, {"fp{}": 10})
        | views(_MMX, {"mm{}": 8})
        | views(_FLAGS, {"eflags": 4}),
        layout_of=layouts(
            {f"gr{bits}": ("gpr", bits // 8) for bits in (8, 16, 32, 64)}
            | {f"fr{bits}": ("zmm", bits // 8) for bits in (16, 32, 64)}
            | {f"vr{bits}": ("zmm", bits // 8) for bits in (128, 256, 512)}
            | {"vk64": ("k", 8), "vk32": ("k", 4), r"vk\d+(?:wm)?$": ("k", 2)}
            | {"rfp32": ("fp", 4), "rfp64": ("fp", 8), "rfp80": ("fp", 10)}
            | {"vr64": ("mm", 8), "low32_addr_access": ("gpr", 4)}
        ),
        subregister_ranges=ranges(
            {"sub_8bit": (0, 1), "sub_8bit_hi": (1, 1), "sub_16bit": (0, 2), "sub_32bit": (0, 4)}
            | {"sub_xmm": (0, 16), "sub_ymm": (0, 32)}
        ),
        spills=rf"{_PLAIN_MOVE}m[rk]{_SUFFIX}|ST_Fp(?:32|64|P80)m",
        reloads=rf"{_PLAIN_MOVE}[rk]m{_SUFFIX}|LD_Fp(?:32|64|80)m",
        reserved="rsp",
        callee_saved="rbx rbp r12 r13 r14 r15",
        exception_registers="rax rdx",
        ambient=frozenset({"rip"}),
        copies=r"MOV32rr|V?MOV(?:64toSD|SDto64|DI2SS|SS2DI|PDI2DI|PQIto64)Z?rr",
        integers=r"MOV(?:8|16|32|64)(?:[rm]i(?:32|64)?|ImmSExti8)",
        fixed_integers={"MOV32r0": 0, "MOV32r1": 1, "MOV32r_1": -1, "MMX_SET0": 0}
        | {f"{prefix}_SET0": 0 for prefix in ("V", "AVX", "AVX512_128", "AVX512_256", "AVX512_512")}
        | {f"{prefix}_SETALLONES": -1 for prefix in ("V", "AVX1", "AVX2", "AVX512_512")}
        | {f"{prefix}FsFLD0{kind}": 0 for prefix in ("", "AVX512_") for kind in ("SH", "SS", "SD", "F128")},
        rematerializable=r"LEA\w+",
        narrow_moves={
            r"KMOVB": 1,
            r"V?MOVSH|KMOVW": 2,
            r"V?MOV(?:SS|DI2SS|PDI2DI)|KMOVD|.._Fp32": 4,
            r"V?MOV(?:SD|64toSD|PQI)|.._Fp64": 8,
        },
        impure=r"RD|POP",
        broadcasts=r"VP?BROADCAST(?:S[SD]|[WDQ])(?:Y|Z|Z128|Z256)?rm|VMOVDDUP(?:Z128)?rm",
        integer_stores=r"MOV(\d+)mi(?:32)?",
        unsigned_integers={"MOV32ri64": 32},
        stem_of=lambda opcode: re.sub(r"132|213|231|[a-z].*", "", opcode).replace("TEST", "CMP"),
        commutable=_commutable,
        picks_part=r"V?(?:INSERTPS|MOV[LH]P[SD]).*",
        folds_addresses=True,
    )
