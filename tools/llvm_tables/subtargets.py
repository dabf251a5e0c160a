"""The subtargets that are asked about each machine.

Spill opcodes and reserved registers depend on the CPU's features, so each machine lists enough subtargets
to show them all. The first describes its registers. An LLVM ignores the features that it does not know.
"""

from typing import NamedTuple


class Subtarget(NamedTuple):
    triple: str
    features: str = ""
    cpu: str = ""
    asks: str = ""  # besides spills and reserved registers; see describe.cpp
    since: int = 0  # the first version of LLVM that has it


_ALL = "opcodes rewrites"
_AVX512 = "+avx512f,+avx512vl,+avx512bw,+avx512dq,+avx512fp16,+amx-tile,+mmx"
_RISCV = "+m,+a,+f,+d,+zfh,+v,+c"

# Where a listing fits two machines, the earlier one is taken.
MACHINES = {
    "x86": [
        # Some folds are made only to save space, and some commutes only otherwise.
        Subtarget("x86_64-linux", _AVX512, asks=f"{_ALL} minsize"),
        Subtarget("x86_64-linux", f"{_AVX512},+egpr,+ndd", asks="opcodes commutes"),
        Subtarget("x86_64-linux", asks="commutes"),
        Subtarget("x86_64-linux", "+avx"),
        Subtarget("x86_64-linux", "+avx512f"),
        Subtarget("x86_64-linux-gnux32", asks="opcodes"),
        Subtarget("x86_64-windows", asks="opcodes"),
        Subtarget("i386-linux", "+sse2,+mmx", asks="opcodes"),
        # Its stack is aligned to 4 bytes, so it shows the unaligned spills.
        *(Subtarget("i386-windows", features) for features in ("+sse2", "+avx", "+avx512f", _AVX512)),
    ],
    "aarch64": [
        Subtarget("aarch64-linux", "+sve2,+sme2,+sve2p1,+fullfp16,+ls64", asks=_ALL),
        Subtarget("aarch64-linux"),
        Subtarget("aarch64-linux", "-neon"),
        Subtarget("arm64-macos"),
        Subtarget("aarch64-windows"),
    ],
    "riscv64": [
        Subtarget("riscv64-linux", _RISCV, asks=_ALL),
        Subtarget("riscv64-linux", "+f"),
        Subtarget("riscv64-linux", "+zdinx,+zhinx"),
    ],
    "riscv32": [
        Subtarget("riscv32-linux", _RISCV, asks=_ALL),
        Subtarget("riscv32-linux", "+f"),
        Subtarget("riscv32-linux", "+zdinx,+zhinx"),
        Subtarget("riscv32-linux", "+zilsd"),
        Subtarget("riscv32", "+e", since=19),
    ],
    "amdgpu": [
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx900", asks=_ALL),
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx90a", asks="opcodes"),
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx908", asks="opcodes"),
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx1030", asks="opcodes"),
        Subtarget("amdgcn-amd-amdhsa", "+real-true16", "gfx1100", since=17),
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx1250", asks="opcodes", since=22),
        Subtarget("amdgcn-amd-amdhsa", cpu="gfx1030", asks="kernel"),
        Subtarget("amdgcn", cpu="tahiti", asks="kernel"),
    ],
    "arm": [
        Subtarget("armv8a-linux-gnueabihf", "+neon,+fullfp16", asks=_ALL),
        Subtarget("armv4t-linux-gnueabi"),
        Subtarget("armv7a-linux-gnueabihf", "-neon,+vfp3"),
        Subtarget("thumbv7a-linux-gnueabihf", "+neon", asks="opcodes"),
        Subtarget("thumbv8.1m.main-none-eabihf", "+mve.fp"),
        Subtarget("thumbv6m-none-eabi", asks="opcodes"),
        Subtarget("thumbv7-ios"),
    ],
    "powerpc": [
        Subtarget("powerpc64le-linux", cpu="pwr10", asks=_ALL),
        Subtarget("powerpc64le-linux", cpu="future"),
        Subtarget("powerpc64le-linux", cpu="pwr9"),
        Subtarget("powerpc64le-linux", cpu="pwr8"),
        Subtarget("powerpc64-linux", cpu="g5"),
        Subtarget("powerpc-linux", asks="opcodes"),
        Subtarget("powerpc-linux", "+spe", "e500"),
        Subtarget("powerpc-ibm-aix", cpu="pwr7"),
    ],
    "systemz": [
        Subtarget("s390x-linux", cpu="z15", asks=_ALL),
        Subtarget("s390x-linux", cpu="z10"),
        Subtarget("s390x-zos"),
    ],
    "loongarch64": [Subtarget("loongarch64-linux", "+d,+lasx", asks=_ALL)],
    "loongarch32": [Subtarget("loongarch32-linux", "+d", asks=_ALL)],
    "mips": [
        Subtarget("mips64el-linux-gnuabi64", "+msa,+fp64", "mips64r5", _ALL),
        Subtarget("mipsel-linux", "+dspr2", "mips32r2", "opcodes"),
        Subtarget("mipsel-linux", "+micromips", "mips32r2", "opcodes"),
        Subtarget("mipsel-linux", "+mips16", "mips32"),
        Subtarget("mipsel-linux", "+noabicalls", "mips32r6"),
    ],
    "avr": [Subtarget("avr", cpu="atmega2560", asks=_ALL), Subtarget("avr", cpu="attiny10")],
    "bpf": [Subtarget("bpfel", "+alu32", "v3", _ALL)],
    "msp430": [Subtarget("msp430", asks=_ALL)],
}
