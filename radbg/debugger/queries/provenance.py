"""Who wrote a register or slot: back along one path, through the moves that brought its content."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.copies import Source, place_of, sources_of, walk_back
from ra_engine.ir.target import Location
from ra_engine.reaching.flow import followed_links
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.records import BlockEntry
from radbg.debugger.state import Subject

_LONGEST_CHAIN = 8
_MOST_BLOCKS = 4000


class Write(NamedTuple):
    position: int
    written: Subject  # a location, or a value that has none yet
    source: Source | None  # where it is a move
    blocks: tuple[str, ...]  # from its own to that of the next reader


def writes_behind(snapshot: TracedSnapshot, position: int, about: Subject) -> Iterator[Write]:
    """From the last write before `position` back to an instruction that is no move."""

    def behind(write: Write) -> Write | None:
        if write.source is None or write.source.place is None:
            return None
        operand, place = write.source
        holder = Subject(location=place) if operand.location else Subject.of(operand)
        return _last_write(snapshot, write.position, holder)

    return islice(walk_back(_last_write(snapshot, position, about), behind), _LONGEST_CHAIN)


def holder_of(operand: Operand) -> Subject:
    return Subject(location=operand.location) if operand.location else Subject.of(operand)


def _source(move: Instruction, about: Subject) -> Source | None:
    """That of the first byte. A tuple that is collected from several has none."""
    place = about.location or next((place_of(result) for result in move.defs if about.is_in(result)), None)
    sources = sources_of(move, place) if place else []
    return sources[0] if len(sources) == 1 or (sources and move.role is not Role.COLLECT) else None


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
        for link in followed_links(block.predecessors, is_physical):
            if link.block not in seen:
                seen.add(link.block)
                earlier = snapshot.blocks[snapshot.block_indexes.get(link.block) or 0]
                work.append((earlier, earlier.end, path))


def path_from_entry(snapshot: TracedSnapshot, position: int) -> tuple[str, ...]:
    """A shortest one. Empty where there is none, or it is too far."""
    entry = snapshot.blocks[0].name
    return next((path for _, _, path in _blocks_behind(snapshot, position, True) if path[0] == entry), ())


def _last_write(snapshot: TracedSnapshot, position: int, about: Subject) -> Write | None:
    def write_at(position: int, path: tuple[str, ...]) -> Write:
        return Write(position, about, _source(snapshot.instructions[position], about), path)

    definitions = _definitions(snapshot, about)
    is_physical = _is_physical(snapshot, position, about.location)
    for start, end, path in _blocks_behind(snapshot, position, is_physical):
        if (index := bisect_left(definitions, end)) and definitions[index - 1] >= start:
            return write_at(definitions[index - 1], path)
    return write_at(definitions[0], ()) if len(definitions) == 1 and about.location is None else None


def _is_physical(snapshot: TracedSnapshot, position: int, location: Location | None) -> bool:
    if location is None:
        return True
    origin = snapshot.state_before(position).read(location)[0].origin
    return snapshot.target.files[location.file].physical != (origin.linear_in == location.file)
