"""One module an architecture. A log never names its target, so it is told by its registers and opcodes."""

import re
from collections.abc import Callable

from ra_engine.importers.llvm.architecture import Architecture
from ra_engine.importers.llvm.machines.aarch64 import aarch64
from ra_engine.importers.llvm.machines.amdgpu import amdgpu
from ra_engine.importers.llvm.machines.avr import avr
from ra_engine.importers.llvm.machines.mips import mips
from ra_engine.importers.llvm.machines.riscv import riscv
from ra_engine.importers.llvm.machines.x86 import x86

KNOWN = "x86, AArch64, RISC-V, AMDGPU, MIPS and AVR"

# Each sign belongs to one target alone. The first that shows decides.
_SIGNS: dict[str, Callable[[], Architecture]] = {
    r"\$(?:eflags|[re](?:ax|cx|di|si|sp|ip)\b|xmm)| RET(?:64|32| 0)\b": x86,
    r"\$(?:nzcv|[wx]zr)|RET_ReallyLR|:gpr(?:32|64)(?:common|sp|all)| TCRETURNdi .*\$[wx]\d": aarch64,
    r"Pseudo(?:RET|CALL|TAIL|BR)\w*(?!.*\$r\d)(?: |$)|\$x\d+ = (?:ADDI|LUI) |:gprnox0": riscv,
    r"\$(?:[sv]gpr\d|exec)|S_ENDPGM": amdgpu,
    r"RetRA|\$(?:zero|at|ra|[av]\d)_64\b|\$at\b": mips,
    r"\$sreg\b|\$r\d+r\d+\b|:(?:dregs|ld8|gpr8)\b| RET implicit (?:killed )?\$r\d+\b": avr,
}
_ANY_SIGN = re.compile("|".join(f"({sign})" for sign in _SIGNS))


def architecture_of(lines: list[str]) -> Architecture | None:
    """From the end, where the return instruction settles it at once."""
    for line in reversed(lines):
        if sign := _ANY_SIGN.search(line):
            return list(_SIGNS.values())[(sign.lastindex or 0) - 1]()
    return None
