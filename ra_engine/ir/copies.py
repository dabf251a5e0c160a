"""The walk back through copies: by bytes along a path, or by name in SSA.

b0: %x@r0 = load
    @slot0 = spill @r0          behind r1 at the use lie the reload, the spill and the load,
b1: %y@r1 = reload @slot0       and the original of %y is %x
    use %y@r1
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from ra_engine.ir.code import PHI, Block, Instruction, Operand, transfers
from ra_engine.ir.target import Location

T = TypeVar("T")
Name = TypeVar("Name", bound=Hashable)


def walk_back(start: T | None, behind: Callable[[T], T | None]) -> Iterator[T]:
    """`start`, what that came from, and so on."""
    while start is not None:
        yield start
        start = behind(start)


def place_of(operand: Operand) -> Location | None:
    """A value that has no location yet is a file of its own, named like the value."""
    if operand.location is None and operand.value:
        return Location(f"%{operand.value.name}", operand.offset, operand.size)
    return operand.location


class Source(NamedTuple):
    operand: Operand
    place: Location | None  # the bytes of it that are moved; None for a constant


def sources_of(instruction: Instruction, place: Location, predecessor: str | None = None) -> list[Source]:
    """Where a move, or a phi entered from `predecessor`, takes these bytes from. Empty for an operation."""
    if instruction.role is PHI:
        incoming = zip(instruction.uses, instruction.sources, strict=True)
        return [Source(use, place_of(use)) for use, block in incoming if block == predecessor][:1]
    sources = []
    for transfer in transfers(instruction) if instruction.is_move else ():
        written, read = place_of(transfer.definition), place_of(transfer.source)
        if written and (written := written.part(transfer.definition_offset, transfer.size)).overlaps(place):
            start, end = max(written.start, place.start), min(written.end, place.end)
            offset = transfer.source_offset + start - written.start
            sources.append(Source(transfer.source, read and read.part(offset, end - start)))
    return sources


def suppliers(path: Sequence[Block], reader: int, use: int) -> Iterator[Instruction]:
    """Back along a path from a use in its last block: the moves, phis and operations that supply it."""
    wanted: list[Location] | None = None
    for index in reversed(range(len(path))):
        predecessor = path[index - 1].name if index else None
        for instruction in reversed(path[index].instructions):
            if wanted is None:
                if instruction.id == reader:
                    wanted = list(filter(None, map(place_of, instruction.uses[use : use + 1])))
                continue
            written = list(filter(None, map(place_of, instruction.defs)))
            if any(place.overlaps(result) for place in wanted for result in written):
                yield instruction
                kept = (place for place in wanted if not any(result.contains(place) for result in written))
                sources = (
                    source for place in wanted for source in sources_of(instruction, place, predecessor)
                )
                wanted = list(dict.fromkeys([*kept, *(source.place for source in sources if source.place)]))


class Originals(dict[Name, Name], Generic[Name]):
    """What each name or operand is a copy of in the end, given one step back. A cycle ends the walk."""

    def __init__(self, copied_from: Callable[[Name], Name | None]) -> None:
        self._copied_from = copied_from

    def __missing__(self, name: Name) -> Name:
        passed: set[Name] = set()
        for original in walk_back(name, self._copied_from):
            if original in passed or original in self:
                break
            passed.add(original)
        original = self.get(original, original)
        self.update(dict.fromkeys(passed, original))
        return original


def whole_copies(instructions: Iterable[Instruction]) -> dict[str, str]:
    """For each value that a move makes of all of another, that other's name."""
    copies: dict[str, str] = {}
    for move in instructions:
        for transfer in transfers(move) if move.is_move else ():
            result, source = transfer.definition.value, transfer.source.value
            if result and source and result != source and transfer.size == result.size == source.size:
                copies.setdefault(result.name, source.name)
    return copies
