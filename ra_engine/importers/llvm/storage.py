"""The values, registers and slots that one function mentions, and the target that they add up to."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import structs

from ra_engine.importers.llvm.machines import conventions_of
from ra_engine.importers.llvm.opcodes import ANY_REGISTER, CLASS_UNION
from ra_engine.importers.llvm.syntax import Register, Unsupported
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.limits import MAX_ADDRESS, MAX_OPERAND_BYTES
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target
from ra_engine.targets.llvm.machine import Machine
from ra_engine.targets.llvm.records import MachineClass

STACK = "stack"  # the file of spill slots, and the class of their values

_SLOT_ROOM = 128  # bytes: slots have no addresses yet and never overlap, so each gets as many


class Storage:
    def __init__(self, machine: Machine, widest_slot: int, frame_pointer: str = "") -> None:
        self.machine = machine
        self.conventions = conventions_of(machine)
        self.demanded = {ANY_REGISTER}  # the classes that operands demand
        self.moved_registers: set[Location] = set()  # by the references' own copies, even if reserved
        self._slot_room = min(max(_SLOT_ROOM, widest_slot), MAX_OPERAND_BYTES)
        self._frame_pointer = machine.locate(frame_pointer)
        self._classes: dict[str, MachineClass] = {}
        self._values: dict[str, tuple[Value, MachineClass]] = {}
        self._registers: dict[str, tuple[Location, ...]] = {}
        self._slots: set[Location] = set()

    @property
    def exception_registers(self) -> list[str]:
        return _widest(self.machine, self.machine.exception_registers)

    def operands(
        self, register: Register, undefined: bool = False, early: bool = False
    ) -> tuple[Operand, ...]:
        """One operand for each run of adjacent bytes."""
        if register.name[0] == "$":
            locations = self._locations(register.name[1:])
            return tuple([Operand(at.size, None, at, undefined=undefined, early=early) for at in locations])
        value, cls = self._values.get(register.name) or self._new_value(register)
        ranges = self._subregister_ranges(register, cls) if register.index else cls.elements
        return tuple(
            [Operand(size, value, None, offset, undefined=undefined, early=early) for offset, size in ranges]
        )

    def mention(self, registers: Iterable[Location]) -> None:
        """Those that no listing may name get their names all the same."""
        for name in filter(None, map(_names_by_location(self.machine).get, registers)):
            self._locations(name)

    def is_like_a_member(self, register: str, cls: MachineClass) -> bool:
        """In its size. The allocator may take any register of a larger class."""
        return sum(at.size for at in self._locations(register)) in _member_sizes(self.machine, cls.name)

    def reserved_among(self, read: set[Location], written: set[Location]) -> list[Location]:
        """Those that hold something even after a call that does not preserve them."""
        always, sometimes = self.machine.always_reserved, self.machine.sometimes_reserved
        return [
            at
            for name, (at, *_) in self._registers.items()
            if at in read and (name in always or (name in sometimes and not any(map(at.overlaps, written))))
        ]

    def classes_in(self, files: frozenset[str]) -> set[str]:
        """Of those that have been mentioned."""
        return {name for name, cls in self._classes.items() if cls.file in files}

    def is_one_register(self, value: Value) -> bool:
        cls = self._classes[value.cls]
        return len(cls.elements) == 1 and cls.size <= next(
            f.size for f in self.machine.files if f.name == cls.file
        )

    def above(self, result: Operand, part: Operand) -> Operand | None:
        """The bytes of a part that lie just above a result, in its own register and not in a tuple's next."""
        low, high = result.location, part.location
        if low is None or high is None or (high.file, high.start) != (low.file, low.end):
            return None
        size = min(high.size, -low.end % next(f.size for f in self.machine.files if f.name == low.file))
        return structs.replace(part, size=size, location=high.part(0, size)) if size else None

    def slot(self, token: str, offset: int, size: int) -> Operand:
        """Its value names the slot in a reference, which holds the spills of earlier rounds."""
        number, room = token.split(".")[1], self._slot_room
        if not number.isdecimal() or len(number) > 9 or (int(number) + 1) * room > MAX_ADDRESS:
            raise Unsupported(f"{token} is no frame object")
        if not 0 <= offset <= room - size:
            raise Unsupported(f"this access lies outside {token}")
        location = Location(STACK, int(number) * room + offset, size)
        self._slots.add(location)
        return Operand(size, Value(f"stack.{number}", STACK, room, True), location, offset)

    def slot_extents(self, sizes: Mapping[str, int], scalable: Iterable[str]) -> tuple[Location, ...]:
        """Of a listing's spill slots, given the sizes in its frame by number."""
        scale = max((cls.size // cls.slot_size for cls in self._classes.values() if cls.slot_size), default=1)
        sizes = {**sizes, **{number: sizes[number] * max(1, scale) for number in scalable}}
        room = self._slot_room
        extents = (
            Location(STACK, int(number) * room, min(size, room)) for number, size in sizes.items() if size
        )
        return tuple(extent for extent in extents if extent.end <= MAX_ADDRESS)

    def target(self, slots: Iterable[Location]) -> Target:
        """`slots` are those of the last listing. A class lists only members that the function mentions."""
        files = {
            file.name: file for file in (*self.machine.files, RegisterFile(STACK, None, self._slot_room))
        }
        classes = {name: RegisterClass(name, name, file.size, 1) for name, file in files.items()}
        for name, cls in self._classes.items():
            classes[name] = RegisterClass(name, cls.file, cls.size, 1, binding=False)
        usable = {name: at[0] for name, at in self._registers.items() if not self._is_reserved(name, at)}
        for name in sorted(self.demanded):
            layout, members = _class_union(self.machine, name)
            found = {at for register, at in usable.items() if members is None or register in members}
            file, size = (layout.file, layout.size) if layout else (self.machine.files[0].name, 1)
            classes[name] = RegisterClass(name, file, size, 1, members=tuple(sorted(found)), binding=False)
        names = {f"${name}": at[0] for name, at in self._registers.items() if len(at) == 1}
        return Target(f"llvm-{self.machine.name}", files, classes, names | self._slot_names(set(slots)))

    def _is_reserved(self, name: str, locations: tuple[Location, ...]) -> bool:
        if name in self.machine.always_reserved or (
            self._frame_pointer and any(map(self._frame_pointer[0].overlaps, locations))
        ):
            return not any(map(locations[0].overlaps, self.moved_registers))
        return False

    def _locations(self, name: str) -> tuple[Location, ...]:
        if name not in self._registers:
            locations = self.machine.locate(name)
            if not locations:
                raise Unsupported(unknown(self.machine, f"the register ${name}"))
            self._registers[name] = locations
            if len(locations) > 1:  # each is shown under its own name
                self._registers |= {part: at for part in name.split("_") if (at := self.machine.locate(part))}
        return self._registers[name]

    def _new_value(self, register: Register) -> tuple[Value, MachineClass]:
        """The allocator narrows and widens classes. A value keeps the first that it was seen with."""
        cls = self.machine.register_class(register.cls or "")
        if cls is None or cls.size > MAX_OPERAND_BYTES:
            raise Unsupported(
                unknown(self.machine, f"the register class {register.cls or 'of ' + register.name}")
            )
        self._classes[cls.name] = cls
        known = self._values[register.name] = Value(register.name[1:], cls.name, cls.size, True), cls
        return known

    def _subregister_ranges(self, register: Register, first: MachineClass) -> tuple[tuple[int, int], ...]:
        for cls in (first, self.machine.register_class(register.cls or "")):
            ranges = cls.subregisters.get(register.index or "") if cls else None
            if ranges and all(offset + size <= first.size for offset, size in ranges):
                return ranges
        raise Unsupported(unknown(self.machine, f"the sub-register {register.index} of class {register.cls}"))

    def _slot_names(self, whole: set[Location]) -> dict[str, Location]:
        """One access to a slot stands for all of it. The others are spelled as its bytes."""
        names: dict[str, Location] = {}
        for access in sorted(self._slots, key=lambda at: (at.start, at not in whole, -at.size)):
            number, offset = divmod(access.start, self._slot_room)
            name = f"%stack.{number}"
            names[f"{name}[{offset}:{offset + access.size}]" if offset or name in names else name] = access
        return names


def unknown(machine: Machine, what: str) -> str:
    versions = f"LLVM {machine.versions[0]} to {machine.versions[-1]}"
    return (
        f"{what} is unknown on {machine.name} in {versions}; for another, add its tables (tools/llvm_tables)"
    )


@lru_cache(maxsize=64)
def lost_in_call(machine: Machine, mask: str) -> tuple[Location, ...] | None:
    """All bytes but those that a mask preserves and those that no allocator uses. None if it is cut short."""
    shown, _, more = mask.removeprefix("<regmask").rstrip(">").replace("$", "").partition(" and ")
    preserved: Iterable[str] | None = shown.split()
    if more:
        count = more.partition(" ")[0]
        preserved = machine.completed_mask(shown.split(), int(count[:9])) if count.isdecimal() else None
    if preserved is None:
        return None
    conventions = conventions_of(machine)
    names = {*preserved, *machine.stack_pointers, *machine.constant_registers, *conventions.ambient}
    kept = {location for name in names | conventions.zeros for location in machine.locate(name)}
    whole = (Location(file.name, 0, (file.count or 0) * file.size) for file in machine.files)
    return tuple(piece for location in whole for piece in without(location, kept))


def without(location: Location, holes: Iterable[Location]) -> list[Location]:
    """The runs of a location that none of the holes covers."""
    runs, start = [], location.start
    for hole in sorted(hole for hole in holes if hole.overlaps(location)):
        if hole.start > start:
            runs.append(Location(location.file, start, hole.start - start))
        start = max(start, hole.end)
    if start < location.end:
        runs.append(Location(location.file, start, location.end - start))
    return runs


@lru_cache(maxsize=1024)
def _class_union(machine: Machine, name: str) -> tuple[MachineClass | None, frozenset[str] | None]:
    """The first of the classes that a name joins, and the members of all. Without any, all registers do."""
    classes = [cls for cls in map(machine.register_class, name.split(CLASS_UNION)) if cls]
    return (classes[0], frozenset().union(*(cls.members for cls in classes))) if classes else (None, None)


@lru_cache(maxsize=1024)
def _member_sizes(machine: Machine, name: str) -> set[int]:
    members = _class_union(machine, name)[1] or ()
    return {sum(at.size for at in machine.locate(member)) for member in members}


@lru_cache(maxsize=16)
def _widest(machine: Machine, names: frozenset[str]) -> list[str]:
    """Those that lie in none of the others."""
    places = {name: machine.locate(name)[0] for name in sorted(names)}
    by_place = {at: name for name, at in places.items()}
    return [name for at, name in by_place.items() if not any(o != at and o.contains(at) for o in by_place)]


@lru_cache(maxsize=16)
def _names_by_location(machine: Machine) -> dict[Location, str]:
    return {runs[0]: name for name in machine.register_names if len(runs := machine.locate(name)) == 1}
