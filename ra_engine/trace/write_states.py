"""The reaching state and the liveness with which a reader enters each chunk of a snapshot."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property
from itertools import pairwise

from ra_engine.ir.code import Instruction, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, RegisterFile, align_up
from ra_engine.reaching.flow import Flow, differing
from ra_engine.reaching.liveness import Liveness
from ra_engine.reaching.locations import Key, LocationIndex
from ra_engine.reaching.segments import Segment
from ra_engine.reaching.state import Contents, Effect, Effects, Held, Origin, apply, value_origin
from ra_engine.trace.changes import Code
from ra_engine.trace.records import SegmentState, StateChunk
from ra_engine.trace.write_sites import SiteIndex
from ra_engine.validate.validator import Validation


class Reference:
    """What the states take from a reference snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def _by_id(self) -> dict[int, Instruction]:
        return {instruction.id: instruction for instruction in self.snapshot.instructions()}

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {f"%{d.value.name}": d.value.size for i in self._by_id.values() for d in i.defs if d.value}

    @cached_property
    def read_locations(self) -> list[Location]:
        """Those that it reads with no value, small ones first. Such a register is its own name."""
        uses = (use for instruction in self.snapshot.instructions() for use in instruction.uses)
        return sorted(
            {use.location for use in uses if use.location and not use.value}, key=lambda at: (at.size, at)
        )

    def names_of(self, instruction: Instruction) -> tuple[str, ...]:
        paired = self._by_id.get(instruction.id if instruction.origin is None else instruction.origin)
        return (
            tuple(f"%{result.value.name}" if result.value else "" for result in paired.defs) if paired else ()
        )


class States:
    def __init__(
        self,
        code: Code,
        segments: Sequence[Segment],
        sites: SiteIndex,
        places: LocationIndex,
        reference: Reference,
        validation: Callable[[], Validation],
    ) -> None:
        instructions = code.instructions
        self._instructions, self._segments, self._sites, self._places = instructions, segments, sites, places
        self._blocks, self._reference, self._validation = code.blocks, reference, validation
        self._own_names = [
            at for at in reference.read_locations if not places.target.files[at.file].is_memory
        ]
        self._segment_starts = [segment.start for segment in segments]
        self._values: dict[str, tuple[Value, Origin]] = {}
        self._names: dict[int, tuple[str, ...]] = {}
        # Not kept: it refers back to this, and the cycle would hold a whole pass's analysis in memory.
        model = Effects(places, lambda name: self._value(name)[1], self._names_of)
        self.liveness = Liveness(places, segments, instructions, sites.unplaced.values())
        effects = self._effects_by_segment(model)
        self._entries = Flow(
            places, segments, effects, self._initial(model), self.liveness.live_in, self._named_at
        ).entries()

    def chunk(self, segments: range) -> StateChunk:
        states = []
        contents: Contents = [()] * len(self._places.registers)
        live: Set[Key] = frozenset()
        for index in segments:
            segment, entry = self._segments[index], self._entries.get(index, contents)
            live_out = self.liveness.live_out[index]
            states.append(
                SegmentState(
                    segment.block.name,
                    segment.start,
                    segment.end,
                    index in self._entries,
                    tuple([(register, entry[register]) for register in differing(contents, entry)]),
                    _beyond(live_out, live),
                    _beyond(live, live_out),
                )
            )
            contents, live = entry, live_out
        code = self._instructions[states[0].start : states[-1].end] if self._names else ()
        names = tuple(
            (instruction.id, self._names[instruction.id])
            for instruction in code
            if instruction.id in self._names
        )
        return StateChunk(tuple(states), self._values_from_outside(segments), names)

    def _values_from_outside(self, segments: range) -> tuple[tuple[Value, Origin], ...]:
        distinct = {id(live): live for live in map(self.liveness.live_in.__getitem__, segments)}
        live = set[Key]().union(*distinct.values())
        return tuple(map(self._value, sorted(self._sites.unplaced.keys() & live)))

    def _value(self, name: str) -> tuple[Value, Origin]:
        if name not in self._values:
            value = self._sites.unplaced[name]
            origin = Origin(Held.DEFINITION, f"%{name}", value.size)
            definitions, _ = self._sites.values[name]
            if definitions:
                block = self._segments[self._segment_at(definitions[0])].block
                origin = value_origin(value, self._instructions[definitions[0]], block.name)
            self._values[name] = value, origin
        return self._values[name]

    def _segment_at(self, position: int) -> int:
        return bisect_right(self._segment_starts, position) - 1

    def _names_of(self, instruction: Instruction) -> tuple[str, ...]:
        if any(names := self._reference.names_of(instruction)):
            self._names[instruction.id] = names
        return names

    def _effects_by_segment(self, model: Effects) -> list[list[Effect]]:
        effects: list[list[Effect]] = [[] for _ in self._segments]
        for position in sorted(set[int]().union(*(writes for writes, _ in self._sites.locations.values()))):
            index = self._segment_at(position)
            if effect := model.of(self._instructions[position], self._segments[index].block.name):
                effects[index].append(effect)
        return effects

    def _initial(self, model: Effects) -> Contents:
        contents: Contents = [()] * len(self._places.registers)
        target = self._places.target
        for location in self._own_names:
            origin = Origin(Held.ENTRY, target.describe(location), location.size)
            apply((model.filling(location, origin, 0), ()), contents)
        return contents

    def _named_at(self, block: str) -> Iterator[tuple[Location, Origin, int]]:
        target = self._places.target
        if self._blocks is self._reference.snapshot.blocks:
            # In the reference, a register that is its own name holds itself, whoever wrote it.
            for place in self._own_names:
                yield place, Origin(Held.MERGED, target.describe(place), place.size, block), 0
            if not self._sites.has_placed_values:
                return
        for place, name, physical, holds in self._validation().live_in(block):
            if holds and name and place.file in target.files:
                linear_in = place.file if physical != target.files[place.file].physical else None
                if name.file in target.files:
                    for part in _registers_apart(name, target.files[name.file]):
                        origin = Origin(
                            Held.MERGED, target.describe(part), part.size, block, linear_in=linear_in
                        )
                        yield place.part(part.start - name.start, part.size), origin, 0
                else:
                    size = self._reference.sizes.get(name.file, name.end)
                    yield place, Origin(Held.MERGED, name.file, size, block, linear_in=linear_in), name.start


def _beyond(keys: Set[Key], known: Set[Key]) -> tuple[Key, ...]:
    return () if keys is known else tuple(sorted(keys - known, key=repr))


def _registers_apart(run: Location, file: RegisterFile) -> list[Location]:
    """A CPU's neighbouring registers hold unrelated values. A GPU's, of four bytes, may be a tuple."""
    cuts = range(align_up(run.start + 1, file.size), run.end, file.size) if file.size > 4 else ()
    return [Location(run.file, start, end - start) for start, end in pairwise([run.start, *cuts, run.end])]
