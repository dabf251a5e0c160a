"""Who wrote a register or slot: back along one path, through the moves that brought its content."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Operand, Role, transfers
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.records import BlockEntry
from radbg.debugger.state import Subject

_LONGEST_CHAIN = 8
_MOST_BLOCKS = 4000


class Write(NamedTuple):
    position: int
    written: Subject  # a location, or a value that has none yet
    source: Operand | None  # where it is a move
    blocks: tuple[str, ...]  # from its own to that of the next reader


def writes_behind(snapshot: TracedSnapshot, position: int, about: Subject) -> Iterator[Write]:
    """From the last write before `position` back to an instruction that is no move."""
    for _ in range(_LONGEST_CHAIN):
        found = _last_write(snapshot, position, about)
        if found is None:
            return
        position, blocks = found
        source, offset = _source(snapshot.instructions[position], about)
        yield Write(position, about, source, blocks)
        if source is None or not (source.location or source.value):
            return
        if source.location and about.location:
            about = Subject(
                location=source.location.part(offset, min(about.location.size, source.size - offset))
            )
        else:
            about = place_of(source)


def place_of(operand: Operand) -> Subject:
    return Subject(location=operand.location) if operand.location else Subject.of(operand)


def _source(move: Instruction, about: Subject) -> tuple[Operand | None, int]:
    """The operand that gives `about` its first byte, and that byte's offset in it."""
    if not move.is_move or (move.role is Role.COLLECT and about.location is None):
        return None, 0
    for transfer in transfers(move):
        if about.is_in(transfer.definition):
            if not (about.location and transfer.definition.location):
                return transfer.source, transfer.source_offset
            part = transfer.definition.location.part(transfer.definition_offset, transfer.size)
            if part.overlaps(about.location):
                is_whole = move.role is not Role.COLLECT or part.contains(about.location)
                offset = transfer.source_offset + max(0, about.location.start - part.start)
                return (transfer.source, offset) if is_whole else (None, 0)
    return None, 0


def _definitions(snapshot: TracedSnapshot, about: Subject) -> Sequence[int]:
    sites = (
        snapshot.location_sites(about.location) if about.location else snapshot.values.get(about.value or "")
    )
    return sites.definitions if sites else ()


def _blocks_behind(
    snapshot: TracedSnapshot, position: int, is_physical: bool
) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Breadth first against the edges: the start and end of each stretch of code, and a path from there."""
    first = snapshot.block_at(position)
    work: deque[tuple[BlockEntry, int, tuple[str, ...]]] = deque([(first, position, ())])
    seen: set[str] = set()
    while work and len(seen) < _MOST_BLOCKS:
        block, end, later = work.popleft()
        path = (block.name, *later) if len(later) < 16 else (block.name, later[0], "…", *later[-8:])
        yield block.start, end, path
        links = block.predecessors
        for link in [each for each in links if (each.physical if is_physical else each.logical)] or links:
            if link.block not in seen:
                seen.add(link.block)
                earlier = snapshot.blocks[snapshot.block_indexes.get(link.block) or 0]
                work.append((earlier, earlier.end, path))


def path_from_entry(snapshot: TracedSnapshot, position: int) -> tuple[str, ...]:
    """A shortest one. Empty where there is none, or it is too far."""
    entry = snapshot.blocks[0].name
    return next((path for _, _, path in _blocks_behind(snapshot, position, True) if path[0] == entry), ())


def _last_write(
    snapshot: TracedSnapshot, position: int, about: Subject
) -> tuple[int, tuple[str, ...]] | None:
    definitions = _definitions(snapshot, about)
    is_physical = _is_physical(snapshot, position, about.location)
    for start, end, path in _blocks_behind(snapshot, position, is_physical):
        if (index := bisect_left(definitions, end)) and definitions[index - 1] >= start:
            return definitions[index - 1], path
    return (definitions[0], ()) if len(definitions) == 1 and about.location is None else None


def _is_physical(snapshot: TracedSnapshot, position: int, location: Location | None) -> bool:
    if location is None:
        return True
    origin = snapshot.state_before(position).read(location)[0].origin
    return snapshot.target.files[location.file].physical != (origin.contrary_in == location.file)
