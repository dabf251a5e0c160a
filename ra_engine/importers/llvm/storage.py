"""The values, registers and slots that one function mentions, and the target that they add up to."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ra_engine.importers.llvm.architecture import Architecture, RegisterClassLayout
from ra_engine.importers.llvm.syntax import Register, Unsupported
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.limits import MAX_ADDRESS
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target

# Slots have no addresses yet and never overlap, so each gets room for the widest register.
STACK = RegisterFile("stack", None, 128)
OTHER = RegisterFile("other", 256, 8, allocatable=0)  # registers that overlap nothing


class Storage:
    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.has_short_masks = False
        self._classes: dict[str, RegisterClass] = {}
        self._values: dict[str, tuple[Value, RegisterClassLayout]] = {}
        self._names: dict[str, Location] = {}
        self._others = 0
        self._slots: set[Location] = set()

    def operands(self, register: Register, undefined: bool, early: bool) -> tuple[Operand, ...]:
        """One operand for each run of adjacent bytes."""
        if register.name[0] == "$":
            locations = self._locations(register.name)
            return tuple([Operand(at.size, None, at, undefined=undefined, early=early) for at in locations])
        value, layout = self._values.get(register.name) or self._new_value(register)
        if layout.count == 1 and not register.index:
            return (Operand(value.size, value, undefined=undefined, early=early),)
        if register.index:
            parts = self.architecture.subregister_ranges(register.index, layout.element)
            if not parts or any(offset + size > value.size or not size for offset, size in parts):
                raise Unsupported(f"the sub-register {register.index} of {register.name} is unknown")
        else:
            parts = [(number * layout.element, layout.element) for number in range(layout.count)]
        return tuple(
            Operand(size, value, None, offset, undefined=undefined, early=early) for offset, size in parts
        )

    def slot(self, number: int, offset: int, size: int) -> Operand:
        """Its value names the slot in a reference, which holds the spills of earlier rounds."""
        if not 0 <= offset <= STACK.size - size or (number + 1) * STACK.size > MAX_ADDRESS:
            raise Unsupported(f"this access lies outside %stack.{number}")
        location = Location(STACK.name, number * STACK.size + offset, size)
        self._slots.add(location)
        return Operand(size, Value(f"stack.{number}", STACK.name, STACK.size, True), location, offset)

    def lost_in_call(self, mask: str) -> tuple[Location, ...]:
        if mask.endswith("more...>"):
            if not self.architecture.callee_saved:
                raise Unsupported("this register mask is cut short; add -print-regmask-num-regs=-1")
            self.has_short_masks = True
        return _lost_in_call(self.architecture, mask)

    def file_of(self, value: Value) -> str:
        return self._classes[value.cls].file if value.cls in self._classes else STACK.name

    def target(self, slot_sizes: Mapping[str, int]) -> Target:
        """`slot_sizes` are those of the last listing, by number."""
        files = {file.name: file for file in (*self.architecture.files, OTHER, STACK)}
        classes = {name: RegisterClass(name, name, file.size, 1) for name, file in files.items()}
        names = self._names | _slot_names(self._slots, slot_sizes)
        return Target(f"llvm-{self.architecture.name}", files, classes | self._classes, names)

    def _locations(self, name: str) -> list[Location]:
        if name in self._names:
            return [self._names[name]]
        locations = self.architecture.locate(name[1:])
        if not locations:
            if self._others == OTHER.count:
                raise Unsupported(f"the register {name} is unknown")
            locations = [Location(OTHER.name, self._others * OTHER.size, OTHER.size)]
            self._others += 1
        if len(locations) == 1:
            self._names[name] = locations[0]
        else:
            for member in name[1:].split("_"):
                self._locations(f"${member}")
        return locations

    def _new_value(self, register: Register) -> tuple[Value, RegisterClassLayout]:
        """The allocator narrows and widens classes. A value keeps the first that it was seen with."""
        cls = register.cls
        layout = _layout_of(self.architecture, cls) if cls else None
        if cls is None or layout is None or layout.element * layout.count > STACK.size:
            raise Unsupported(f"the register class {cls or 'of ' + register.name} is unknown")
        size = layout.element * layout.count
        if cls not in self._classes:
            self._classes[cls] = RegisterClass(cls, layout.file, size, 1)
        known = self._values[register.name] = Value(register.name[1:], cls, size, True), layout
        return known


@lru_cache(maxsize=1024)
def _layout_of(architecture: Architecture, cls: str) -> RegisterClassLayout | None:
    return architecture.layout_of(cls)


@lru_cache(maxsize=64)
def _lost_in_call(architecture: Architecture, mask: str) -> tuple[Location, ...]:
    preserved = mask.rstrip(">").replace("$", "").split()
    if mask.endswith("more...>"):
        preserved += architecture.callee_saved.split()
    return architecture.lost_in_call(preserved)


def _slot_names(accesses: Iterable[Location], sizes: Mapping[str, int]) -> dict[str, Location]:
    """One access to a slot stands for all of it. The others are spelled as its bytes."""

    def claim(access: Location) -> tuple[int, bool, int]:
        return access.start, access.size != sizes.get(str(access.start // STACK.size)), -access.size

    names: dict[str, Location] = {}
    for access in sorted(accesses, key=claim):
        number, offset = divmod(access.start, STACK.size)
        name = f"%stack.{number}"
        names[f"{name}[{offset}:{offset + access.size}]" if offset or name in names else name] = access
    return names
