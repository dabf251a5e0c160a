"""What an LLVM log leaves out about its machine: how registers overlap, and what its opcodes mean."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from ra_engine.ir.target import Location, RegisterFile

ByteRange = tuple[int, int]  # offset and size


class RegisterClassLayout(Struct, frozen=True, cache_hash=True, gc=False):
    """The values of a register class. A tuple whose registers are not adjacent has several elements."""

    file: str
    element: int
    count: int = 1


@dataclass(frozen=True, eq=False)
class Architecture:
    """Patterns must match a whole opcode. Register names come without their `$`."""

    name: str
    files: tuple[RegisterFile, ...]
    registers: Mapping[str, Location]  # tuples such as q0_q1 are put together from these
    layout_of: Callable[[str], RegisterClassLayout | None]
    subregister_ranges: Callable[[str, int], list[ByteRange]]  # of an index, given an element's size
    spills: str  # the plain stores to a slot,
    reloads: str  # and the plain loads
    reserved: str  # registers that calls keep, although masks leave them out
    callee_saved: str = ""  # by the C convention, for masks that the log cuts short
    exception_registers: str = ""  # that the unwinder sets for a landing pad
    zeros: frozenset[str] = frozenset()
    ambient: frozenset[str] = frozenset()  # an instruction that reads only these still makes a constant
    copies: str = ""  # beside COPY; matched against the opcode and its immediates
    integers: str = ""  # opcodes whose result is their immediate,
    fixed_integers: Mapping[str, int] = field(default_factory=dict)  # and those that need none
    rematerializable: str = ""  # operations with inputs that the allocator is known to rematerialize
    impure: str = ""  # opcodes that have no inputs, yet give no constant
    broadcasts: str = ""  # loads that fill a vector with one element
    integer_stores: str = ""  # the pattern's group is their width in bits
    unsigned_integers: Mapping[str, int] = field(default_factory=dict)  # with the bits of their immediate
    enables_all_lanes: str = ""  # wrapped around copies of whole-wave registers
    stem_of: Callable[[str], str] = str  # the part of an opcode that folding an operand leaves alone
    commutable: Callable[[str, int], set[int]] = lambda opcode, uses: set()  # may be swapped to fold one
    picks_part: str = ""  # once folded, these address just the element that they need
    variant: Callable[[list[str], set[str]], "Architecture | None"] = lambda lines, program_objects: None
    narrow_moves: Mapping[str, int] = field(default_factory=dict)  # pattern: bytes, if below the register's
    joins_tuples: bool = True  # the registers of a tuple always lie side by side
    folds_addresses: bool = False  # any operand may become a five-part address
    shares_undefined: bool = False  # an undefined input may lie in an early-clobber result

    def locate(self, name: str) -> list[Location]:
        """The bytes of a register or tuple, or nothing if the name is unknown."""
        if name in self.registers:
            return [self.registers[name]]
        members = [self.registers[member] for member in name.split("_") if member in self.registers]
        if len(members) != name.count("_") + 1:
            return []
        if not self.joins_tuples:
            return members
        parts = joined((member.start, member.size) for member in members)
        return [Location(members[0].file, *part) for part in parts]

    def lost_in_call(self, preserved: Iterable[str]) -> tuple[Location, ...]:
        """All bytes but those of the preserved and the reserved registers."""
        names = [*preserved, *self.reserved.split(), *self.zeros]
        kept = [self.registers[name] for name in names if name in self.registers]
        whole = (Location(file.name, 0, (file.count or 0) * file.size) for file in self.files)
        return tuple(piece for location in whole for piece in without(location, kept))


def joined(parts: Iterable[ByteRange]) -> list[ByteRange]:
    """Runs that follow each other, made one."""
    runs: list[ByteRange] = []
    for offset, size in parts:
        if runs and sum(runs[-1]) == offset:
            runs[-1] = (runs[-1][0], runs[-1][1] + size)
        else:
            runs.append((offset, size))
    return runs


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


def views(file: RegisterFile, spellings: Mapping[str, int], first: int = 0) -> dict[str, Location]:
    """Each register of a file under each spelling, such as {"x{}": 8, "w{}": 4}."""
    return {
        spelling.format(number): Location(file.name, number * file.size, size)
        for spelling, size in spellings.items()
        for number in range(first, file.count or 0)
    }


def layouts(
    table: Mapping[str, tuple[str, int] | tuple[str, int, int]],
) -> Callable[[str], RegisterClassLayout | None]:
    """Classes by how their names start: those that TableGen makes up begin with their parent's."""
    known = {start: RegisterClassLayout(*layout) for start, layout in table.items()}
    return lambda name: next((layout for start, layout in known.items() if re.match(start, name)), None)


def ranges(table: Mapping[str, ByteRange]) -> Callable[[str, int], list[ByteRange]]:
    return lambda index, _element: [table[index]] if index in table else []


def numbered(spelling: str, *numbers: Iterable[int]) -> str:
    return " ".join(spelling.format(number) for run in numbers for number in run)
