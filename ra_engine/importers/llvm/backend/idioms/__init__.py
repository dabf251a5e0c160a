"""What each machine's passes make of its instructions, beyond what LLVM's tables tell."""

from ra_engine.importers.llvm.backend.idioms.aarch64 import AARCH64
from ra_engine.importers.llvm.backend.idioms.others import OTHERS
from ra_engine.importers.llvm.backend.idioms.riscv import RISCV
from ra_engine.importers.llvm.backend.idioms.rules import Idioms
from ra_engine.importers.llvm.backend.idioms.x86 import X86
from ra_engine.targets.llvm.machine import Machine

_IDIOMS = {"x86": X86, "aarch64": AARCH64, "riscv64": RISCV, "riscv32": RISCV, **OTHERS}


def idioms_of(machine: Machine) -> Idioms:
    return _IDIOMS.get(machine.name) or Idioms()
