"""LLVM's machines as data: tables that tools/llvm_tables generates from LLVM itself.

A log names neither its LLVM nor its CPU, so each machine's table is the union over versions and features.
"""

import gzip
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from msgspec import msgpack

from ra_engine.targets.llvm.machine import Machine
from ra_engine.targets.llvm.storage import Table, Vocabulary

TABLES = Path(__file__).with_name("tables")
MACHINES = (
    "x86", "aarch64", "riscv64", "riscv32", "amdgpu", "arm", "powerpc", "systemz", "loongarch64",
    "loongarch32", "mips", "avr", "bpf", "msp430",
)  # fmt: skip

_DETAIL = re.compile(r"\d+|_.*")


@cache
def machine(name: str) -> Machine:
    return Machine(name, msgpack.decode(_read(name), type=Table))


def identify(opcodes: Collection[str], registers: Iterable[str], classes: Iterable[str]) -> Machine | None:
    """The machine that a listing with these names is for: the first to know all its opcodes, or else most.

    A later LLVM may have names that no table has, so a machine need only know more than half.
    """
    class_stems, register_stems = stems(classes), stems(registers) - {"noreg"}
    scores = {
        name: len(class_stems & known.classes) + len(register_stems & known.registers)
        for name, known in _vocabularies().items()
    }
    top = max(scores.values())
    if top * 2 < len(class_stems) + len(register_stems):
        return None
    best, most = None, len(opcodes) // 2
    for candidate in (machine(name) for name in MACHINES if scores[name] == top):
        count = sum(map(candidate.has_opcode, opcodes))
        if count == len(opcodes):
            return candidate
        if count > most:
            best, most = candidate, count
    return best


def stems(names: Iterable[str]) -> frozenset[str]:
    """What is left of names without their numbers and qualifiers: `sgpr` of sgpr4_sgpr5."""
    return frozenset(_DETAIL.sub("", name) for name in names)


@cache
def _vocabularies() -> dict[str, Vocabulary]:
    return msgpack.decode(_read("index"), type=dict[str, Vocabulary])


def _read(name: str) -> bytes:
    return gzip.decompress((TABLES / f"{name}.msgpack.gz").read_bytes())
