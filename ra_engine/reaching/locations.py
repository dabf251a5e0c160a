"""The registers and slots that one snapshot mentions, numbered so that a state is a list."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import chain, pairwise

from ra_engine.ir.code import Instruction, Operand, Role, transfers
from ra_engine.ir.limits import MAX_OPERAND_BYTES
from ra_engine.ir.target import Location, Target

# What can be live: a value with no location, by name, or an atom, by index. For a value that follows other
# edges than its file does (AMD's linear vector registers), the atoms count as ~index.
Key = str | int
# A register, from and to which byte, and the first one's offset in the location.
Span = tuple[int, int, int, int]


class LocationIndex:
    """`registers` are whole registers and slots, and `atoms` the runs of bytes that no operand divides."""

    def __init__(self, target: Target, registers: Sequence[Location], atoms: Sequence[Location]) -> None:
        self.target, self.registers, self.atoms = target, registers, atoms
        self._spans: dict[Location, tuple[Span, ...]] = {}
        self._atoms: dict[Location, tuple[int, ...]] = {}
        self.lanes: dict[int, dict[int, int]] = {}  # of each holder: the register that stands for each lane
        for index, slot in enumerate(registers):
            file = target.files[slot.file]
            if file.holder and file.lanes:
                number, lane = divmod(slot.start // file.size, file.lanes)
                for holder, *_ in self.spans(target.register(file.holder, number)):
                    self.lanes.setdefault(holder, {})[lane] = index
        self.holder_files = {registers[holder].file for holder in self.lanes}

    def spans(self, location: Location) -> tuple[Span, ...]:
        if (spans := self._spans.get(location)) is None:
            found = []
            for index in _overlapping(self.registers, location):
                register = self.registers[index]
                start, end = max(location.start, register.start), min(location.end, register.end)
                found.append((index, start - register.start, end - register.start, start - location.start))
            spans = self._spans[location] = tuple(found)
        return spans

    def atoms_in(self, location: Location) -> tuple[int, ...]:
        if (atoms := self._atoms.get(location)) is None:
            atoms = self._atoms[location] = tuple(_overlapping(self.atoms, location))
        return atoms

    def is_live(self, location: Location, live: Set[Key]) -> bool:
        return any(atom in live or ~atom in live for atom in self.atoms_in(location))

    def keys(self, operands: Iterable[Operand], written: bool = False) -> list[Key]:
        """What these uses keep alive, or with `written`, what these definitions replace."""
        keys: list[Key] = []
        for operand in operands:
            value, location = operand.value, operand.location
            if operand.undefined and not written:
                continue
            if location is not None:
                if written and operand.undefined and value is not None:
                    location = location.part(-operand.offset, value.size)
                atoms = self._atoms.get(location) or self.atoms_in(location)
                is_linear = value is not None and self.target.linear_classes.get(value.cls) == location.file
                keys += [~atom for atom in atoms] if is_linear else atoms
            elif value is not None and (not written or operand.size == value.size or operand.undefined):
                keys.append(value.name)
        return keys

    def reads(self, instruction: Instruction) -> list[Key]:
        """A phi reads at the ends of its predecessors instead."""
        return [] if instruction.role is Role.PHI else self.keys(instruction.uses)


def index_locations(
    target: Target, locations: Iterable[Location], instructions: Iterable[Instruction]
) -> LocationIndex:
    """`locations` are all that the instructions read, write or clobber."""
    numbers: defaultdict[str, set[int]] = defaultdict(set)
    cuts: defaultdict[str, set[int]] = defaultdict(set)
    for location in locations:
        bounded = location.part(0, min(location.size, MAX_OPERAND_BYTES))  # a clobber may span all of memory
        numbers[location.file].update(target.files[location.file].numbers(bounded))
        cuts[location.file].update((bounded.start, bounded.end))
    _add_carried_lanes(target, numbers, instructions)
    registers = sorted(target.register(file, number) for file in numbers for number in numbers[file])
    atoms = sorted(
        Location(file, start, end - start) for file in cuts for start, end in pairwise(sorted(cuts[file]))
    )
    return LocationIndex(target, registers, atoms)


def _add_carried_lanes(
    target: Target, numbers: dict[str, set[int]], instructions: Iterable[Instruction]
) -> None:
    """A holder that is moved takes its lanes to registers whose lanes no operand may name."""
    for file in target.files.values():
        if not (file.holder and file.lanes and file.name in numbers):
            continue
        lanes: defaultdict[int, set[int]] = defaultdict(set)
        for number in numbers[file.name]:
            lanes[number // file.lanes].add(number % file.lanes)
        for source, destination in _holder_moves(target, file.holder, instructions):
            if source in lanes:
                lanes[destination] |= lanes[source]
        numbers[file.name].update(holder * file.lanes + lane for holder in lanes for lane in lanes[holder])


def _holder_moves(
    target: Target, file: str, instructions: Iterable[Instruction]
) -> Iterable[tuple[int, int]]:
    for transfer in chain.from_iterable(transfers(move) for move in instructions if move.is_move):
        value, source, to = transfer.source.value, transfer.source.location, transfer.definition.location
        if (
            source
            and to
            and source.file == file == to.file
            and (not value or target.classes[value.cls].physical)
        ):
            read = target.files[file].numbers(source.part(transfer.source_offset, transfer.size))
            written = target.files[file].numbers(to.part(transfer.definition_offset, transfer.size))
            yield from zip(read, written, strict=False)


def _overlapping(disjoint: Sequence[Location], location: Location) -> range:
    first = bisect_left(disjoint, Location(location.file, location.start, 0))
    if first and disjoint[first - 1].overlaps(location):
        first -= 1
    return range(first, bisect_left(disjoint, Location(location.file, location.end, 0)))
