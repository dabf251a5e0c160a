"""A machine as data. The unit of every file is the byte, so overlap is simply shared bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import Struct, structs

from ra_engine.ir.errors import InputError


class Location(Struct, frozen=True, order=True, array_like=True, gc=False, cache_hash=True):
    """A run of bytes in a file."""

    file: str
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    def part(self, offset: int, size: int) -> "Location":
        return Location(self.file, self.start + offset, size)

    def overlaps(self, other: "Location") -> bool:
        return self.file == other.file and self.start < other.end and other.start < self.end

    def contains(self, other: "Location") -> bool:
        return self.file == other.file and self.start <= other.start and other.end <= self.end


class RegisterFile(Struct, frozen=True, omit_defaults=True):
    """Registers, or spill memory when `count` is None."""

    name: str
    count: int | None = None
    size: int = 4  # bytes in one register or slot
    allocatable: int | None = None  # how many, from the first, an allocator may hand out; None is all
    physical: bool = False  # its content belongs to the whole wave, and follows physical edges
    halves: str | None = None  # the prefix under which half registers overlay this file
    holder: str | None = None  # memory only: its slots are the lanes of that file's registers,
    lanes: int = 0  # so that slot n is lane n % lanes of register n // lanes

    @property
    def is_memory(self) -> bool:
        return self.count is None

    @property
    def limit(self) -> int:
        """How many registers an allocator may hand out."""
        return self.allocatable if self.allocatable is not None else self.count or 0

    def numbers(self, location: Location) -> range:
        """Of the registers or slots that a location touches."""
        return range(location.start // self.size, (location.end - 1) // self.size + 1)


class RegisterClass(Struct, frozen=True, omit_defaults=True):
    """Where a kind of value may live. Values of one class may differ in size."""

    name: str
    file: str
    size: int = 4  # of a value that is no tuple
    align: int = 4  # the strictest alignment that any size needs
    physical: bool = False
    allowed: tuple[int, ...] | None = None  # register numbers; None is all that are allocatable
    spill: str | None = None  # the class of its spill slots; None where it cannot be spilled
    members: tuple[Location, ...] | None = None  # exactly these, in any file, in place of the rules above
    binding: bool = True  # if not, an allocator may widen it, and it holds only as an operand's own class

    def alignment(self, size: int) -> int:
        """The largest power of two that divides `size`, up to `align`."""
        return min(size & -size, self.align)


class Convention(Struct, frozen=True, omit_defaults=True):
    """A calling convention. Arguments and results take the next free register of their file."""

    arguments: tuple[Location, ...] = ()
    results: tuple[Location, ...] = ()
    preserved: tuple[Location, ...] = ()  # callee-saved
    clobbered: tuple[Location, ...] = ()  # caller-saved


@dataclass(frozen=True)
class Target:
    name: str
    files: Mapping[str, RegisterFile]
    classes: Mapping[str, RegisterClass]
    names: Mapping[str, Location] = field(default_factory=dict)  # the compiler's spelling: vcc, $eax
    convention: Convention = field(default_factory=Convention)

    @cached_property
    def _name_of(self) -> dict[Location, str]:
        return {location: name for name, location in reversed(list(self.names.items()))}

    @cached_property
    def members(self) -> dict[str, frozenset[Location]]:
        return {name: frozenset(cls.members) for name, cls in self.classes.items() if cls.members is not None}

    @cached_property
    def linear_classes(self) -> dict[str, str]:
        """The classes that follow other edges than their file does, as AMD's linear VGPRs, with that file."""
        classes = self.classes.values()
        return {cls.name: cls.file for cls in classes if cls.physical != self.files[cls.file].physical}

    @cached_property
    def _named_by_register(self) -> dict[tuple[str, int], list[Location]]:
        found: dict[tuple[str, int], list[Location]] = {}
        for location in sorted(self._name_of, key=lambda named: named.size):
            for number in self.files[location.file].numbers(location):
                found.setdefault((location.file, number), []).append(location)
        return found

    def named_around(self, location: Location) -> Sequence[Location]:
        """Those with a name that overlap the register in which this begins, the smallest first."""
        number = location.start // self.files[location.file].size
        return self._named_by_register.get((location.file, number), ())

    def describe(self, location: Location) -> str:
        """A location as users know it."""
        if location in self._name_of:
            return self._name_of[location]
        size = self.files[location.file].size
        for piece in (size, size // 2):
            first = self._name_of.get(location.part(0, piece))
            last = self._name_of.get(location.part(location.size - piece, piece))
            if first and last and location.size > piece:
                return f"{first}..{last}"
        for whole in self.named_around(location):
            if whole.contains(location):
                offset = location.start - whole.start
                return f"{self._name_of[whole]}[{offset}:{offset + location.size}]"
        return self.spell(location)

    def spell(self, location: Location) -> str:
        """A location by its number: r3, r[4-7], the half h5, bytes r3[1:2], or a lane, v9.lane2."""
        file = self.files[location.file]
        first, offset = divmod(location.start, file.size)
        if offset == 0 and location.size % file.size == 0:
            if file.holder:
                register, lane = divmod(first, file.lanes)
                return _numbered(f"{file.holder}{register}.{file.name}", lane, location.size // file.size)
            return _numbered(file.name, first, location.size // file.size)
        half = file.size // 2
        if file.halves and location.start % half == 0 and location.size % half == 0:
            return _numbered(file.halves, location.start // half, location.size // half)
        return f"{file.name}{first}[{offset}:{offset + location.size}]"

    def register(self, file: str, number: int, count: int = 1) -> Location:
        size = self.files[file].size
        return Location(file, number * size, count * size)

    def with_registers(self, counts: Mapping[str, int]) -> "Target":
        """The same machine with so many allocatable registers in each of the named files."""
        files = dict(self.files)
        for name, count in counts.items():
            if name not in files or files[name].is_memory:
                known = ", ".join(file.name for file in files.values() if not file.is_memory)
                raise InputError(f"target {self.name} has no register file {name!r}; it has {known}")
            files[name] = structs.replace(
                files[name], count=max(count, files[name].count or 0), allocatable=count
            )
        return replace(self, files=files)


def align_up(size: int, unit: int) -> int:
    return size + -size % unit


def _numbered(prefix: str, first: int, count: int) -> str:
    return f"{prefix}{first}" if count == 1 else f"{prefix}[{first}-{first + count - 1}]"
