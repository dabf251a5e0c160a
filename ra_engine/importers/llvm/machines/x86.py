"""x86-64, and the 32-bit machine as a part of it."""

from functools import cache

from ra_engine.importers.llvm.architecture import Architecture, Shape, parts, shapes, views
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
        shape_of=shapes(
            {f"gr{bits}": Shape("gpr", bits // 8) for bits in (8, 16, 32, 64)}
            | {f"fr{bits}": Shape("zmm", bits // 8) for bits in (16, 32, 64)}
            | {f"vr{bits}": Shape("zmm", bits // 8) for bits in (128, 256, 512)}
            | {"vk64": Shape("k", 8), "vk32": Shape("k", 4), r"vk\d+(?:wm)?$": Shape("k", 2)}
            | {"rfp32": Shape("fp", 4), "rfp64": Shape("fp", 8), "rfp80": Shape("fp", 10)}
            | {"vr64": Shape("mm", 8), "low32_addr_access": Shape("gpr", 4)}
        ),
        parts_of=parts(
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
        repeatable=r"LEA\w+",
        narrow_moves={
            r"KMOVB": 1,
            r"V?MOVSH|KMOVW": 2,
            r"V?MOV(?:SS|DI2SS|PDI2DI)|KMOVD|.._Fp32": 4,
            r"V?MOV(?:SD|64toSD|PQI)|.._Fp64": 8,
        },
        folds_addresses=True,
    )
