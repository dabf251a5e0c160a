"""One function's pseudos, registers and slots, as the model's operands and target."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from ra_engine.importers.gcc.frame import Frame
from ra_engine.importers.gcc.rtl.nodes import ARGUMENT, HARD, PSEUDO, SLOT, Const, Place, Unsupported
from ra_engine.importers.gcc.rtl.show import constant_text
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target

STACK, ARGUMENTS, TEMPORARIES, SPECIAL = "stack", "argument", "operand", "special"
_SPECIAL_COUNT, _SPECIAL_SIZE = 128, 8
_TEMPORARY_SIZE = 64


class Storage:
    def __init__(self, frame: Frame, places: Iterable[Place], slots: Iterable[Place]) -> None:
        self._frame, self._machine = frame, frame.machine
        self.reserved = frame.pointers.union(frame.machine.fixed)
        self._values: dict[int, Value] = {}
        self.variables: dict[str, tuple[str, ...]] = {}
        self._widest = 16
        for place in places:
            self._widest = max(self._widest, place.size)
            if place.space is PSEUDO and place.number not in self._values:
                self._add_value(place.number, place)
        self._lowest = min((slot.number for slot in slots), default=0) // 16 * 16
        self._names: dict[str, Location] = {}
        self._sizes = {ARGUMENTS: 0, TEMPORARIES: 0, SPECIAL: 0}
        self._operands: dict[tuple[Place, bool], tuple[Operand, ...]] = {}
        self._lost: dict[object, tuple[Location, ...]] = {}

    def _add_value(self, number: int, place: Place) -> Value:
        is_vector = place.size == place.whole and (place.mode[0] == "V" or place.mode[-1] == "F")
        value = Value(str(number), self._machine.banks[is_vector].name, place.whole, mutable=True)
        if (
            place.variable
            and not place.variable.startswith("_")
            and (place.space is PSEUDO or place.original >= 0)
        ):
            self.variables[value.name] = (place.variable,)
        return self._values.setdefault(number, value)

    def value(self, number: int) -> Value | None:
        return self._values.get(number)

    def operands(self, place: Place, is_result: bool = False) -> tuple[Operand, ...]:
        """One, but for a tuple of half vectors, each of which has a register of its own."""
        found = self._operands.get((place, is_result))
        if found is None:
            count = (
                int(place.mode[1]) if place.mode[2:3] == "x" and place.size == 8 * int(place.mode[1]) else 1
            )
            size = place.size // count
            found = tuple(self._operand(place, index, size, is_result) for index in range(count))
            self._operands[place, is_result] = found
        return found

    def _operand(self, place: Place, index: int, size: int, is_result: bool) -> Operand:
        offset = place.offset + index * size
        if place.space is PSEUDO:
            value = self._values[place.number]
            if offset >= value.size:
                raise Unsupported(f"pseudo {place.number} has several sizes")
            size = min(size, value.size - offset)
            loses_rest = is_result and size < value.size <= self._machine.word and not place.keeps_rest
            return Operand(size, value, offset=offset, undefined=loses_rest)
        if place.space is not HARD:
            return Operand(size, self._named(place, size), self._in_memory(place, offset, size))
        register = self.register(place.number + index, place.variable)
        location = register.part(place.offset, size)
        if is_result and not place.keeps_rest and not place.offset and size < register.size:
            location = register.part(0, min(register.size, self._widest))  # the rest of it is lost
        takes_reserved = is_result and place.original >= 0 and location.file != SPECIAL
        takes_reserved &= not self.reserved.isdisjoint(
            self._machine.numbers(place.number, place.mode, place.size)
        )
        return Operand(
            size, self._named(place, size), location, cls=location.file if takes_reserved else None
        )

    def _named(self, place: Place, size: int) -> Value | None:
        if place.original < 0:
            return None
        value = self._values.get(place.original) or self._add_value(place.original, place)
        return value if size <= value.size else None

    def register(self, number: int, name: str = "") -> Location:
        if number in self._machine.registers:
            bank, index = self._machine.registers[number]
            return Location(bank.name, index * bank.size, bank.size)
        if number >= _SPECIAL_COUNT:
            raise Unsupported(f"{self._machine.name} has no register {number}")
        self._sizes[SPECIAL] = _SPECIAL_COUNT * _SPECIAL_SIZE
        location = Location(SPECIAL, number * _SPECIAL_SIZE, _SPECIAL_SIZE)
        if name:
            self._names[name] = location
        return location

    def _in_memory(self, place: Place, offset: int, size: int) -> Location:
        if place.space is SLOT:
            location = Location(STACK, place.number - self._lowest + offset, size)
            address = Const(self._frame.top.base, place.number + offset)
        elif place.space is ARGUMENT:
            location = Location(ARGUMENTS, place.number + offset, size)
            start = self._frame.soft[self._machine.argument_pointer]
            address = Const(start.base, start.offset + location.start)
        else:
            location = Location(TEMPORARIES, place.number * _TEMPORARY_SIZE + offset, size)
        if location.file != STACK:
            self._sizes[location.file] = max(self._sizes[location.file], location.end)
        if location.file != TEMPORARIES:
            name = f"[{constant_text(address)}]"
            self._names.setdefault(
                name if self._names.get(name, location) == location else f"{name}:{size}", location
            )
        return location

    def spill_area(self, taken: Iterable[range], is_leaf: bool) -> tuple[Location, ...]:
        runs = self._frame.room(self._lowest, taken, is_leaf)
        return tuple(Location(STACK, run.start - self._lowest, len(run)) for run in runs)

    def name(self, location: Location) -> str:
        return self.target().describe(location)

    def lost(
        self,
        clobbered: Sequence[object],
        numbers: frozenset[int] = frozenset(),
        halves: frozenset[int] = frozenset(),
    ) -> tuple[Location, ...]:
        """Equal lists are one object, by which the validator remembers them."""
        key = tuple(clobbered), numbers
        if key not in self._lost:
            places = [lost for lost in clobbered if type(lost) is Place and lost.space is not PSEUDO]
            places = [
                place
                for place in places
                if place.space is not HARD or place.number not in self._frame.pointers
            ]
            locations = {
                piece.location for place in places for piece in self.operands(place, True) if piece.location
            }
            for number in numbers & self._machine.registers.keys():
                locations.add(self.register(number).part(8, 8) if number in halves else self.register(number))
            self._lost[key] = _joined(sorted(locations))
        return self._lost[key]

    def target(self) -> Target:
        machine = self._machine
        files, classes = {}, {}
        names: dict[str, Location] = {}
        for bank in machine.banks:
            files[bank.name] = RegisterFile(bank.name, len(bank.numbers), bank.size)
            usable = tuple(at for at, number in enumerate(bank.numbers) if number not in self.reserved)
            size = min(bank.size, 16)
            classes[bank.name] = RegisterClass(
                bank.name, bank.name, size, 1, False, usable, STACK, binding=False
            )
            names |= {
                name: Location(bank.name, at * bank.size, bank.size) for at, name in enumerate(bank.names)
            }
        for slot in (place for place in self._names.values() if place.file == STACK):  # a repair may widen it
            start = slot.start - slot.start % machine.word
            name = f"[{constant_text(Const(self._frame.top.base, self._lowest + start))}]"
            names[name] = Location(STACK, start, machine.word)
        files[STACK] = RegisterFile(STACK, size=machine.word)
        classes[STACK] = RegisterClass(STACK, STACK, machine.word, 1)
        for name, size in (
            (ARGUMENTS, machine.word),
            (TEMPORARIES, _TEMPORARY_SIZE),
            (SPECIAL, _SPECIAL_SIZE),
        ):
            if self._sizes[name]:
                files[name] = RegisterFile(name, -(-self._sizes[name] // size), size, allocatable=0)
        return Target(machine.name, files, classes, names | self._names)


def constant_operand(constant: Const, size: int) -> Operand:
    if constant.base is None:
        return Operand(size, constant=constant.offset)
    return Operand(size, constant=constant_text(Const(constant.base.replace("@", "&"), constant.offset)))


def with_value(operand: Operand, other: Operand) -> Operand:
    """A slot goes by the name of what is moved to or from it."""
    if operand.value or not other.value or operand.size > other.value.size or operand.location is None:
        return operand
    return structs.replace(operand, value=other.value)


def _joined(locations: list[Location]) -> tuple[Location, ...]:
    runs: list[Location] = []
    for location in locations:
        if runs and runs[-1].file == location.file and runs[-1].end >= location.start:
            runs[-1] = runs[-1].part(0, max(runs[-1].end, location.end) - runs[-1].start)
        else:
            runs.append(location)
    return tuple(runs)
