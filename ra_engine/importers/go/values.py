"""Each value of the two listings as an operand: its size, its class, and after allocation its location.

A spill or reload moves only the bytes of its own type, and a narrowing conversion leaves no instruction, so
sizes count. They are rounded up to the narrowest move of the function, which cuts nothing finer. A value of a
named type is taken to be that narrow, and a move of such a type to be as wide as what it moves.
"""

from collections import Counter
from math import gcd

from msgspec import structs

from ra_engine.importers.go.pairing import SELECTS, Pairing, Side
from ra_engine.importers.go.slots import SlotKey, identify_slots
from ra_engine.importers.go.syntax import Row
from ra_engine.importers.go.types import MEMORY, TUPLE, parse_type, split_slot
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.targets.go.machine import FLAGS, FLOAT, FLOAT_BYTES, INT, STACK, Machine

_NARROWEST_FLOAT_MOVE = 4
_SPARE = "new_slot"


def result_name(tuple_name: str, index: int) -> str:
    return f"{tuple_name}.{index}"


def selected_result(select: Row) -> str:
    index = select.aux.strip(" []") if select.opcode == "SelectN" else select.opcode[-1]
    return f"{select.operands[0] if select.operands else ''}.{index}"


class Values:
    """`before` and `after` lack memory and whole tuples, and have each result of a tuple."""

    def __init__(self, pairing: Pairing, machine: Machine) -> None:
        self._pairing, self._machine = pairing, machine
        rows = pairing.after.rows
        self.slots = identify_slots(pairing.before.listing, pairing.after.listing, rows)
        self._unit = self._narrowest_move()
        self._shapes: dict[str, tuple[str, int]] = {}
        self._named_files = self._files_of_named_types()
        self._extents: dict[SlotKey, Location] = {}
        self.slot_names: dict[str, Location] = {}
        self._lay_out_slots()
        self._repeated = {first for name, first in pairing.same_flags.items() if name != first}
        self.before = self._operands(pairing.before, is_allocated=False)
        self.after = self._operands(pairing.after, is_allocated=True)
        for row in rows.values() if self._unit < FLOAT_BYTES else ():
            if row.opcode in ("Copy", "StoreReg", "LoadReg") and pairing.is_move(row):
                self._widen_named_move(row)

    @property
    def spill_slots(self) -> tuple[Location, ...]:
        return tuple(self.slot_names.values())

    def known_size(self, text: str) -> int | None:
        type = parse_type(text)
        if type.size is None:
            return None
        return type.size if type.kind == FLOAT else min(type.size or self._machine.word, self._machine.word)

    def file_of_type(self, text: str) -> str | None:
        """None for a named type whose values are in both kinds of register."""
        return parse_type(text).kind or self._named_files.get(text, INT)

    def _narrowest_move(self) -> int:
        rows = self._pairing.after.rows
        types = {
            split_slot(rows[name].location or "")[1] for name in self.slots if rows[name].opcode != "Arg"
        }
        for row in rows.values():
            if row.opcode in ("StoreReg", "LoadReg") or (
                row.opcode == "Copy" and any(rows.get(name, row).type != row.type for name in row.operands)
            ):
                types.add(row.type)
        return gcd(self._machine.word, *filter(None, map(self.known_size, types)))

    def _files_of_named_types(self) -> dict[str, str | None]:
        files: dict[str, str | None] = {}
        registers, rows = self._machine.registers, self._pairing.after.rows.values()
        for text, location in {(row.type, row.location or "") for row in rows}:
            type = parse_type(text)
            for part, name in zip(type.parts or (text,), location.strip("<>").split(","), strict=False):
                if name in registers and parse_type(part).kind is None:
                    file = FLOAT if registers[name].file == FLOAT else INT
                    files[part] = file if files.get(part, file) == file else None
        return files

    def _shape(self, text: str) -> tuple[str, int]:
        """A type's class and size."""
        size = max(self.known_size(text) or 0, self._unit)
        shape = self._shapes[text] = self.file_of_type(text) or INT, size
        return shape

    def _lay_out_slots(self) -> None:
        """Frame offsets come later than the log, so slots are simply numbered."""
        texts: dict[SlotKey, dict[str, None]] = {}
        for name, key in self.slots.items():
            texts.setdefault(key, {})[self._pairing.after.rows[name].location or ""] = None
        namesakes: Counter[str] = Counter()
        for number, (key, spellings) in enumerate(texts.items()):
            sizes = [self.known_size(split_slot(text)[1]) or FLOAT_BYTES for text in spellings]
            extent = self._extents[key] = Location(STACK, number * FLOAT_BYTES, max(self._unit, *sizes))
            text = next(iter(spellings))
            namesakes[text] += 1
            self.slot_names[text if namesakes[text] == 1 else f"{text}#{namesakes[text]}"] = extent
        if texts:  # the frame can always grow, so a repair may take one more
            self.slot_names[_SPARE] = Location(STACK, len(texts) * FLOAT_BYTES, self._machine.word)

    def _operands(self, side: Side, is_allocated: bool) -> dict[str, Operand]:
        operands: dict[str, Operand] = {}
        registers, shapes = self._machine.registers, self._shapes
        for name, row in side.rows.items():
            cls, size = shapes.get(row.type) or self._shape(row.type)
            if cls == MEMORY:
                continue
            if cls == TUPLE:
                self._add_results(row, side, is_allocated, operands)
            elif cls == FLAGS:
                operands[name] = self._flags(row, is_allocated)
            elif name in side.fixed:
                register = side.fixed[name]
                home = registers.get(register) if is_allocated else None
                operands[name] = Operand(size, None, home, 0, register)
            elif not is_allocated or row.location is None:
                operands[name] = Operand(size, Value(name, cls, size))
            elif location := registers.get(row.location):
                operands[name] = Operand(size, Value(name, cls, size), location)
            else:
                operands[name] = Operand(size, Value(name, STACK, size), self._slot(row, size))
        return operands

    def _flags(self, row: Row, is_allocated: bool) -> Operand:
        """Flags that are computed alike are one value, with several definitions."""
        same = self._pairing.same_flags
        maker = row.operands[0] if row.opcode in SELECTS and row.operands else row.name
        first = same.get(maker, maker)
        is_result = row.type != FLAGS or maker != row.name
        value = Value(f"{first}.{FLAGS}" if is_result else first, FLAGS, self._unit, first in self._repeated)
        return Operand(self._unit, value, self._machine.flags if is_allocated else None)

    def _add_results(self, row: Row, side: Side, is_allocated: bool, operands: dict[str, Operand]) -> None:
        opcode = side.opcodes.get(row.opcode)
        printed = (row.location or "").strip("<>").split(",") if is_allocated else []
        for index, text in enumerate(parse_type(row.type).parts if row.opcode != "MakeResult" else ()):
            name, (cls, size) = result_name(row.name, index), self._shapes.get(text) or self._shape(text)
            if cls == FLAGS:
                operands[name] = self._flags(row, is_allocated)
            elif cls != MEMORY and (opcode is None or opcode.follows_convention or index in opcode.outputs):
                register = (
                    printed[index] if index < len(printed) and printed[index] not in ("", "nil") else None
                )
                location = self.register(register, row) if register else None
                operands[name] = Operand(size, Value(name, cls, size), location)

    def register(self, name: str, row: Row) -> Location:
        if name not in self._machine.registers:
            raise InputError(f"{self._machine.name} has no register {name}", row.line)
        return self._machine.registers[name]

    def _slot(self, row: Row, size: int) -> Location:
        """What it writes, which may be more than its slot holds."""
        if row.name not in self.slots:
            return self.register(row.location or "", row)
        extent = self._extents[self.slots[row.name]]
        return extent if size <= extent.size else extent.part(0, size)

    def accessed(self, move: Row, slot: Operand, register: Operand) -> Operand:
        """What a spill or reload touches. No float register has one of less than four bytes."""
        is_narrow = (self.known_size(move.type) or FLOAT_BYTES) < _NARROWEST_FLOAT_MOVE
        if is_narrow and slot.location and register.location and register.location.file == FLOAT:
            return structs.replace(slot, location=slot.location.part(0, FLOAT_BYTES))
        return slot

    def _widen_named_move(self, move: Row) -> None:
        result, source = self.after.get(move.name), self.after.get(move.operands[0])
        if result and result.value and result.location and source and self.known_size(move.type) is None:
            size = min(source.size, result.location.size)
            self.after[move.name] = Operand(size, Value(move.name, result.value.cls, size), result.location)
