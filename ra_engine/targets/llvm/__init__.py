"""LLVM's machines as data: tables that tools/llvm_tables generates from LLVM itself.

A log names neither its LLVM nor its CPU, so each machine's table is the union over versions and features.
"""

import gzip
import re
from collections.abc import Callable, Collection, Iterable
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


def identify(
    opcodes: Collection[str],
    registers: Collection[str],
    classes: Collection[str],
    misfits: Callable[[Machine], int] = lambda _: 0,
) -> Machine | None:
    """The machine that a listing with these names is for: the first to know them all, or else most.

    A later LLVM may have names that no table has, so a machine need only know more than half of the opcodes.
    `misfits` counts what else in the listing speaks against a machine.
    """
    class_stems, register_stems = stems(classes), stems(registers) - {"noreg"}
    scores = {
        name: len(class_stems & known.classes) + len(register_stems & known.registers)
        for name, known in _vocabularies().items()
    }
    top = max(scores.values())
    if top * 2 < len(class_stems) + len(register_stems):
        return None
    doubts: dict[Machine, int] = {}
    for candidate in (machine(name) for name in MACHINES if scores[name] == top):
        if sum(map(candidate.has_opcode, opcodes)) * 2 > len(opcodes) or not opcodes:
            doubts[candidate] = candidate.count_unknown(opcodes, registers, classes) + misfits(candidate)
            if not doubts[candidate]:
                break
    return min(doubts, key=doubts.__getitem__, default=None)


def stems(names: Iterable[str]) -> frozenset[str]:
    """What is left of names without their numbers and qualifiers: `sgpr` of sgpr4_sgpr5."""
    return frozenset(_DETAIL.sub("", name) for name in names)


@cache
def _vocabularies() -> dict[str, Vocabulary]:
    return msgpack.decode(_read("index"), type=dict[str, Vocabulary])


def _read(name: str) -> bytes:
    return gzip.decompress((TABLES / f"{name}.msgpack.gz").read_bytes())
