"""Which machine a listing is for, and its conventions. A log never names it, so its words must tell."""

import re
from collections.abc import Collection
from functools import partial

from ra_engine.importers.llvm.conventions import Conventions
from ra_engine.importers.llvm.machines.aarch64 import AARCH64
from ra_engine.importers.llvm.machines.amdgpu import AMDGPU
from ra_engine.importers.llvm.machines.arm import ARM
from ra_engine.importers.llvm.machines.powerpc import POWERPC
from ra_engine.importers.llvm.machines.riscv import RISCV
from ra_engine.importers.llvm.machines.systemz import SYSTEMZ
from ra_engine.importers.llvm.machines.x86 import X86
from ra_engine.targets.llvm import identify, machine
from ra_engine.targets.llvm.machine import Machine

_LOONGARCH = Conventions(zeros=frozenset({"r0"}), frame_pointer="r22")
_CONVENTIONS = {
    "x86": X86,
    "aarch64": AARCH64,
    "riscv64": RISCV,
    "riscv32": RISCV,
    "amdgpu": AMDGPU,
    "arm": ARM,
    "powerpc": POWERPC,
    "systemz": SYSTEMZ,
    "loongarch64": _LOONGARCH,
    "loongarch32": _LOONGARCH,
    "mips": Conventions(zeros=frozenset({"zero", "zero_64"}), false_copies="SLL64_64|PHI"),
    "avr": Conventions(integers=r"LDIW?RdK"),
}
_WORD_SIZES = (("riscv64", "riscv32"), ("loongarch64", "loongarch32"))

_SAMPLE = 24  # lines from each end of a listing
_OPCODE = re.compile(r"^(?:\d+B)?\s+(?:[^=\n\"]* = )?(?:[a-z-]+ )*([a-z]?\d?[A-Z]\w*)(?: |$)", re.MULTILINE)
_MASK = re.compile(r"<regmask[^>]*>|[@&]?\"[^\"\n]*\"| :: .*|[@&]\S+|\$noreg")
_REGISTER = re.compile(r"\$([a-z]\w*)")
_CLASS = re.compile(r"%[\w.]+:([a-z]\w*)")
_BARE = re.compile(r"^(?:\d+B)?\s+([A-Z]\w*)(?: implicit|$)", re.MULTILINE)  # with no explicit operand
_SUBREGISTER = re.compile(r"%\w+\.(\w+):([a-z]\w*)")
_SLOT = re.compile(r"%stack\.(\d+)")


def conventions_of(target: Machine) -> Conventions:
    return _CONVENTIONS.get(target.name) or Conventions()


def machine_of(lines: list[str], previous: Machine | None) -> Machine | None:
    """`previous` is that of the function before, for one that is too small to tell its own."""
    sample = lines[:_SAMPLE] + lines[_SAMPLE:][-_SAMPLE:]
    text = _MASK.sub("", "\n".join(line for line in sample if line[:1].isspace() or line[:1].isdigit()))
    opcodes, registers, classes = (set(names.findall(text)) for names in (_OPCODE, _REGISTER, _CLASS))
    misfits = partial(_misfits, set(_BARE.findall(text)), set(_SUBREGISTER.findall(text)))
    if previous and not previous.count_unknown(opcodes, registers, classes) and not misfits(previous):
        return previous
    return identify(opcodes, registers, classes, misfits)


def _misfits(bare_opcodes: set[str], subregisters: set[tuple[str, str]], target: Machine) -> int:
    """Small machines share most names with large ones, but x86's RET has an operand and theirs has none."""
    forms = filter(None, map(target.forms, bare_opcodes))
    classes = ((index, target.register_class(name)) for index, name in subregisters)
    return sum(all(form.operands for form in found) for found in forms) + sum(
        cls is not None and index not in cls.subregisters for index, cls in classes
    )


def frame_pointer_of(target: Machine, lines: list[str]) -> str:
    conventions = conventions_of(target)
    other = conventions.other_frame_pointer
    return other[1] if other and any(other[0] in line for line in lines) else conventions.frame_pointer


def with_word_size(target: Machine, lines: list[str], program_objects: Collection[str]) -> Machine:
    """Only its spills tell a 32-bit machine from its 64-bit sibling, and only to them does it matter."""
    siblings = next((names for names in _WORD_SIZES if target.name in names), ())
    opcodes = {
        opcode[1]
        for line in (lines if siblings else ())
        if (slot := _SLOT.search(line)) and slot[1] not in program_objects and (opcode := _OPCODE.match(line))
    }
    for sibling in map(machine, siblings) if opcodes else ():
        stores = [forms[0] for forms in map(sibling.forms, opcodes) if forms and "store" in forms[0].flags]
        if all(store.spills for store in stores):
            return sibling
    return target
