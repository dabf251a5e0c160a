"""x86-64, and the 32-bit machine as a part of it."""

from ra_engine.importers.llvm.conventions import Conventions

X86 = Conventions(
    unwinder=("csr_32", "csr_64", "csr_win64"),
    drops_result="ST_FPrr",
    ambient=frozenset({"rip", "fpcw"}),
    status=frozenset({"fpsw"}),
    frame_pointer="rbp",
    wide_mode=(r"r(?:[a-d]x|[sd]i|[sbi]p|\d+[bwd]?)", r"r(?:si|[89]|1[0-5])|xmm(?:[89]|1[0-5])"),
    zero_extends=True,
    integers=r"MOV(?:8|16|32|64)(?:ri(?:32|64)?|ImmSExti8)",
    fixed_integers={"MOV32r0": 0, "MOV32r1": 1, "MOV32r_1": -1, "MMX_SET0": 0}
    | {f"{prefix}_SET0": 0 for prefix in ("V", "AVX", "AVX512_128", "AVX512_256", "AVX512_512")}
    | {
        f"{prefix}_SETALLONES": -1
        for prefix in ("V", "AVX1", "AVX2", "AVX512_128", "AVX512_256", "AVX512_512")
    }
    | {f"{prefix}FsFLD0{kind}": 0 for prefix in ("", "AVX512_") for kind in ("SH", "SS", "SD", "F128")},
    unsigned_integers={"MOV32ri64": 32},
    plain_loads=r"(?:V?MOV(?!DDUP|S[HL]DUP|[SZ]X)|KMOV|MMX_MOV|LD_Fp\d+m$).*",
    unlisted_pass=r"P?LDTILECFGV?",  # AMX's shapes are stored once tiles have their registers
)
