"""One machine's table, as questions. Names are spelled as in a listing, registers without their `$`."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import compress
from typing import Any, TypeVar

from msgspec import Raw, msgpack

from ra_engine.ir.target import Location
from ra_engine.targets.llvm.records import ImmediateMap, MachineClass, Opcode, RegisterSet, Subregisters
from ra_engine.targets.llvm.storage import PAGE, Directory, Table, cut_mask

_Record = TypeVar("_Record")

_SHARED = {
    ImmediateMap: dict[tuple[int, ...], tuple[int, ...]],
    Subregisters: dict[str, tuple[tuple[int, int], ...]],
}


class Machine:
    def __init__(self, name: str, table: Table) -> None:
        self.name = name
        self.versions = table.versions
        self.files = table.files
        self._table = table
        self._decoded: Callable[[Any, int], Any] = cache(self._decode)
        self._page = cache(self._read_page)

    def __repr__(self) -> str:
        return f"machine({self.name!r})"

    @property
    def register_names(self) -> list[str]:
        return self._table.registers.names

    @property
    def class_names(self) -> list[str]:
        return self._table.classes.names

    @property
    def opcode_names(self) -> list[str]:
        return self._table.opcodes.names

    @property
    def mask_names(self) -> list[str]:
        return self._table.masks.names

    def locate(self, register: str) -> tuple[Location, ...]:
        """Its runs of bytes, in the order of a value's. Registers alias where these overlap."""
        return self._find(self._table.registers, register, tuple[Location, ...]) or ()

    def register_class(self, name: str) -> MachineClass | None:
        return self._find(self._table.classes, name, MachineClass)

    def has_opcode(self, name: str) -> bool:
        return self._table.opcodes.find(name) is not None

    def count_unknown(self, opcodes: Iterable[str], registers: Iterable[str], classes: Iterable[str]) -> int:
        table = self._table
        asked = (table.opcodes, opcodes), (table.registers, registers), (table.classes, classes)
        return sum(directory.find(name) is None for directory, names in asked for name in names)

    def forms(self, opcode: str) -> tuple[Opcode, ...]:
        """One for each number of operands that the opcode has had, the newest first."""
        return self._find(self._table.opcodes, opcode, tuple[Opcode, ...]) or ()

    def opcode(self, name: str, operand_count: int | None = None) -> Opcode | None:
        """The form with so many explicit operands, results included, or else the newest."""
        forms = self.forms(name)
        return next((form for form in forms if len(form.operands) == operand_count), next(iter(forms), None))

    def mask(self, name: str) -> frozenset[str] | None:
        """The registers that a call with this mask preserves, in the newest LLVM that has it."""
        return self._find(self._table.masks, name, RegisterSet)

    def completed_mask(self, shown: Sequence[str], more: int) -> frozenset[str] | None:
        """A mask that was cut short, if it is the C convention's and no other begins and counts alike."""
        return self._find(self._table.c_masks, cut_mask(shown, len(shown) + more), RegisterSet)

    @cached_property
    def always_reserved(self) -> frozenset[str]:
        """In every function, on every CPU and in every version that has them."""
        return self._set("always_reserved")

    @cached_property
    def sometimes_reserved(self) -> frozenset[str]:
        """A frame pointer, a platform's register, or one that some CPUs lack. Users may reserve more."""
        return self._set("sometimes_reserved")

    @cached_property
    def constant_registers(self) -> frozenset[str]:
        return self._set("constant")

    @cached_property
    def stack_pointers(self) -> frozenset[str]:
        return self._set("stack_pointers")

    @cached_property
    def frame_pointers(self) -> frozenset[str]:
        return self._set("frame_pointers")

    @cached_property
    def exception_registers(self) -> frozenset[str]:
        """Those that an unwinder sets for a landing pad, on any of the machine's platforms."""
        return self._set("exception")

    def _set(self, name: str) -> frozenset[str]:
        return self._find(self._table.sets, name, RegisterSet) or frozenset()

    def _find(self, directory: Directory, name: str, kind: type[_Record]) -> _Record | None:
        position = directory.find(name)
        return None if position is None else self._decoded(kind, position)

    def _read_page(self, number: int) -> list[Raw]:
        return msgpack.decode(zlib.decompress(self._table.pool[number]), type=list[Raw])

    def _decode(self, kind: Any, position: int) -> Any:
        """Large parts that many records share stand in the pool by themselves."""
        stored = self._page(position // PAGE)[position % PAGE]
        if kind is RegisterSet:  # a bit for each name
            bits = f"{int.from_bytes(msgpack.decode(stored), 'little'):b}"[::-1]
            return RegisterSet(compress(self.register_names, map("1".__eq__, bits)))
        if kind in _SHARED:
            return kind(msgpack.decode(stored, type=_SHARED[kind]))
        return msgpack.decode(stored, type=kind, dec_hook=self._decoded)
