"""What a place holds at each block of one path. The panes' state is that of all paths at once."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Role, transfers
from ra_engine.ir.target import Location
from ra_engine.reaching.state import Held
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger.queries.positions import value_names

_MOST_MOVES = 64


class Visit(NamedTuple):
    """The instructions that the path runs in one block."""

    block: str
    start: int
    end: int


class FailingPath:
    """A place is a location, or before those are assigned, one whose file is a value's name."""

    def __init__(self, snapshot: TracedSnapshot, failure: Explanation, position: int) -> None:
        self._snapshot = snapshot
        self.visits = list(_visits(snapshot, failure.path, position))
        self._writes = lru_cache(None)(self._writes_to)

    def contents(self, place: Location, step: int) -> list[str]:
        """As the path leaves that step's block, or in the last, as it reaches the read."""
        if place.file in self._snapshot.target.files:
            return list(self._labels(place, step, self.visits[step].end, _MOST_MOVES))
        if (write := self.last_write(place, step)) is None:
            return [Held.UNDEF]
        names = value_names(self._snapshot.instructions[write[1]].defs)
        return [f"%{name}" for name in names if name in self._members(place)]

    def last_write(self, place: Location, step: int, end: int | None = None) -> tuple[int, int] | None:
        """Its step and position, up to that step's end or to `end`."""
        writes = self._writes(place)
        for earlier in range(step, -1, -1):
            visit = self.visits[earlier]
            index = bisect_left(writes, end if earlier == step and end is not None else visit.end)
            if index and writes[index - 1] >= visit.start:
                return earlier, writes[index - 1]
        return None

    def _writes_to(self, place: Location) -> Sequence[int]:
        if place.file in self._snapshot.target.files:
            return self._snapshot.location_sites(place).definitions
        found = filter(None, map(self._snapshot.values.get, self._members(place)))
        return sorted(position for sites in found for position in sites.definitions)

    def _members(self, place: Location) -> list[str]:
        """The values that start in these bytes of a representative."""
        merged = self._snapshot.merged if self._snapshot.joins else None
        groups = [merged[index] for index in merged.by_value.get(place.file) or ()] if merged else []
        members = (member for group in groups for member in group.members)
        return [place.file, *(member.value for member in members if place.start <= member.offset < place.end)]

    def _labels(self, location: Location, step: int, end: int, moves_left: int) -> Iterator[str]:
        """Where all paths agree, the stored state has the answer; else the last write on this one does."""
        snapshot, write = self._snapshot, self.last_write(location, step, end)
        state = snapshot.state_before(0) if write is None else snapshot.state_after(write[1])
        for content in state.read(location):
            if content.origin.kind not in (Held.OVERDEFINED, Held.MERGED) or not moves_left:
                yield content.label
            elif write is None:
                yield Held.UNDEF
            elif sources := list(self._sources(content.location, write[1])):
                for source in sources:
                    yield from self._labels(source, *write, moves_left - 1)
            else:
                yield content.label

    def _sources(self, location: Location, position: int) -> Iterator[Location]:
        """Where the bytes were before that instruction. Nowhere if it makes them."""
        instruction = self._snapshot.instructions[position]
        written = [result.location for result in instruction.defs if result.location]
        if not any(map(location.overlaps, written)) or (
            instruction.role is Role.PHI and not self._snapshot.phi_copies
        ):
            yield location
            return
        for transfer in transfers(instruction) if instruction.is_move else ():
            if transfer.definition.location and transfer.source.location:
                part = transfer.definition.location.part(transfer.definition_offset, transfer.size)
                start, end = max(part.start, location.start), min(part.end, location.end)
                if part.overlaps(location):
                    yield transfer.source.location.part(
                        transfer.source_offset + start - part.start, end - start
                    )


def _visits(snapshot: TracedSnapshot, path: Sequence[str], position: int) -> Iterator[Visit]:
    for step, name in enumerate(path):
        if (index := snapshot.block_indexes.get(name)) is None:
            continue
        block = snapshot.blocks[index]
        end = position if step == len(path) - 1 and block.start <= position < block.end else block.end
        # An edge may leave from the middle of its block.
        exits = [edge.after for edge in block.successors if [edge.target] == list(path[step + 1 : step + 2])]
        if exits and exits[0] is not None and (last := snapshot.ids.get(exits[0])) is not None:
            end = last + 1
        yield Visit(name, block.start, end)
