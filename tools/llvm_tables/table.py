"""One machine's table, from the answers of all versions of LLVM."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from msgspec import Raw, Struct, msgpack, structs

from ra_engine.targets.llvm.records import ImmediateMap, RegisterSet, Subregisters
from ra_engine.targets.llvm.storage import PAGE, Directory, Table, cut_mask
from tools.llvm_tables.asking import Answer, Class, Llvm, Register
from tools.llvm_tables.layout import Layout
from tools.llvm_tables.opcodes import Opcodes
from tools.llvm_tables.subtargets import Subtarget

_SETS = ("constant", "stack_pointers", "frame_pointers", "exception")
# How many of these AMDGPU reserves follows from a function's occupancy and calling convention.
_BUDGETED = re.compile(r"[sva]gpr\d")


def table_of(subtargets: list[Subtarget], llvms: list[Llvm]) -> Table:
    newest_first = sorted(llvms, key=lambda llvm: -llvm.version)
    versions = {llvm.version: answers for llvm in newest_first if (answers := list(llvm.answers(subtargets)))}
    described = [next(answer for answer in answers if answer.registers) for answers in versions.values()]
    registers, classes = _registers(described), _classes(described)
    indexes = {index: part for answer in reversed(described) for index, part in answer.indexes.items()}
    layout = Layout(registers, defaultdict(lambda: (-1, -1), indexes), classes)
    for version, answer in zip(versions, described, strict=True):
        _require_same_aliases(version, answer.registers, layout)
    machine_classes = {name: layout.machine_class(name) for name in classes}
    opcodes = Opcodes(machine_classes)
    for answers in versions.values():
        opcodes.add_version(answers)
    masks = {name: RegisterSet(kept) for answer in reversed(described) for name, kept in answer.masks.items()}
    pool = _Pool(sorted(registers))
    return Table(
        versions=tuple(sorted(versions)),
        files=layout.files,
        registers=pool.directory({name: layout.locations(name) for name in registers}),
        classes=pool.directory(machine_classes),
        opcodes=pool.directory(opcodes.merged()),
        masks=pool.directory(masks),
        c_masks=pool.directory(_c_masks(list(chain(*versions.values())))),
        sets=pool.directory(_sets(list(versions.values()), described)),
        pool=pool.pages(),
    )


def _registers(described: list[Answer]) -> dict[str, Register]:
    """The newest version's, with the names that only older ones have for its sub-registers."""
    registers: dict[str, Register] = {}
    for answer in described:
        for name, register in answer.registers.items():
            newest = registers.setdefault(name, register).subregisters
            if newest is not register.subregisters:
                parts = set(newest.values())
                older = {index: part for index, part in register.subregisters.items() if part in parts}
                registers[name] = structs.replace(registers[name], subregisters=older | newest)
    _make_aliases_parts(described[0], registers)
    return registers


def _make_aliases_parts(answer: Answer, registers: dict[str, Register]) -> None:
    """A few registers only declare that they alias, as PowerPC's ctr and ctr8. The smaller becomes a part."""
    bits = {name: cls.bits for cls in answer.classes.values() for name in cls.members}
    sharing = defaultdict(list)
    for name, register in answer.registers.items():
        for unit in () if register.subregisters else register.units:
            sharing[unit].append((len(register.units), bits.get(name, 0), name))
    for leaves in sharing.values():
        *parts, whole = (name for *_, name in sorted(leaves))
        if parts:
            subregisters = registers[whole].subregisters | {f"alias_{part}": part for part in parts}
            registers[whole] = structs.replace(registers[whole], subregisters=subregisters)


def _classes(described: list[Answer]) -> dict[str, Class]:
    classes: dict[str, Class] = {}
    for answer in described:
        for name, cls in answer.classes.items():
            newest = classes.get(name, cls)
            members = list(dict.fromkeys(newest.members + cls.members))
            slot_size = min(newest.slot_size, cls.slot_size)
            classes[name] = Class(newest.bits, slot_size, newest.allocatable or cls.allocatable, members)
    return {name: cls for name, cls in classes.items() if cls.members}


def _require_same_aliases(version: int, registers: Mapping[str, Register], layout: Layout) -> None:
    """LLVM's own test of aliasing is a shared register unit. Any difference from our bytes is reported."""
    by_unit: dict[int, int] = {}
    by_piece: dict[str, int] = {}
    for number, (name, register) in enumerate(registers.items()):
        for unit in register.units:
            by_unit[unit] = by_unit.get(unit, 0) | 1 << number
        for piece in layout.pieces(name):
            by_piece[piece] = by_piece.get(piece, 0) | 1 << number
    different = [
        name
        for name, register in registers.items()
        if _union(by_unit[unit] for unit in register.units)
        != _union(map(by_piece.__getitem__, layout.pieces(name)))
    ]
    if different:
        print(f"  LLVM {version} has other aliases for {len(different)} registers: {' '.join(different[:8])}")


def _union(masks: Iterable[int]) -> int:
    result = 0
    for mask in masks:
        result |= mask
    return result


def _c_masks(answers: list[Answer]) -> dict[str, RegisterSet]:
    alike = defaultdict(set)
    for answer in answers:
        for names in (answer.c_mask, *answer.masks.values()):
            alike[cut_mask(names, len(names))].add(RegisterSet(names))
    cuts = {cut_mask(answer.c_mask, len(answer.c_mask)) for answer in answers}
    return {cut: alike[cut].pop() for cut in cuts if len(alike[cut]) == 1}


def _sets(versions: list[list[Answer]], described: list[Answer]) -> dict[str, RegisterSet]:
    reserved: set[str] = set()
    free: set[str] = set()
    for answers, description in zip(versions, described, strict=True):
        for names in chain.from_iterable(answer.reserved for answer in answers):
            reserved.update(names)
            free |= description.registers.keys() - names
    free.update(filter(_BUDGETED.match, reserved))
    sets = {"always_reserved": reserved - free, "sometimes_reserved": reserved & free}
    for kind in _SETS:
        sets[kind] = {name for answers in versions for answer in answers for name in getattr(answer, kind)}
    return {kind: RegisterSet(names) for kind, names in sets.items()}


class _Pool:
    """Encodes each distinct record once, as Machine decodes it."""

    def __init__(self, registers: list[str]) -> None:
        self.positions: dict[bytes, int] = {}
        self._bits = {name: 1 << number for number, name in enumerate(registers)}

    def directory(self, records: Mapping[str, object]) -> Directory:
        names = sorted(records)
        return Directory("\n".join(names), [self._add(records[name]) for name in names])

    def pages(self) -> list[bytes]:
        records = list(map(Raw, self.positions))
        return [
            zlib.compress(msgpack.encode(records[at : at + PAGE]), 9) for at in range(0, len(records), PAGE)
        ]

    def _add(self, record: object) -> int:
        if isinstance(record, RegisterSet):
            bits = _union(map(self._bits.__getitem__, record))
            record = bits.to_bytes((bits.bit_length() + 7) // 8, "little")
        elif isinstance(record, ImmediateMap | Subregisters):
            record = dict(sorted(record.items()))
        return self.positions.setdefault(msgpack.encode(self._plain(record)), len(self.positions))

    def _plain(self, value: object) -> object:
        if isinstance(value, RegisterSet | ImmediateMap | Subregisters):
            return self._add(value)
        if isinstance(value, Struct):
            fields, defaults = list(structs.astuple(value)), list(value.__struct_defaults__)
            while defaults and fields[-1] == defaults.pop():
                fields.pop()
            value = fields
        if isinstance(value, frozenset):
            return sorted(value)
        return list(map(self._plain, value)) if isinstance(value, tuple | list) else value
