"""Which places a later instruction reads, and how many registers that takes at each position.

It looks at the snapshot alone, so it shows what the code does, right or wrong.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from heapq import heappop, heappush
from itertools import takewhile

from ra_engine.ir.code import Instruction, Role, Value
from ra_engine.ir.target import RegisterFile, align_up
from ra_engine.reaching.locations import Key, LocationIndex
from ra_engine.reaching.segments import IncomingEdge, Segment

_COUNTER_BITS = 64  # the bytes that are live in all files are summed in one integer, a field for each


class Liveness:
    def __init__(
        self,
        places: LocationIndex,
        segments: Sequence[Segment],
        instructions: Sequence[Instruction],
        values: Iterable[Value],
    ) -> None:
        """`values` are those that occur with no location."""
        self._places, self._segments = places, segments
        self._reads = [places.reads(instruction) for instruction in instructions]
        self._writes = [places.keys(instruction.defs, written=True) for instruction in instructions]
        self._physical: set[Key] = set()
        self._weights: dict[Key, int] = {}
        self._fields: dict[str, int] = {}
        self._weigh(values)
        self.live_in: dict[int, Set[Key]] = {}  # by segment. Neighbours often share one frozenset
        self.live_out: dict[int, Set[Key]] = dict.fromkeys(range(len(segments)), frozenset())
        self._solve()

    def _weigh(self, values: Iterable[Value]) -> None:
        target = self._places.target
        for value in values:
            cls = target.classes[value.cls]
            self._weights[value.name] = self._weight(target.files[cls.file], 0, value.size)
            if cls.physical:
                self._physical.add(value.name)
        for index, atom in enumerate(self._places.atoms):
            file = target.files[atom.file]
            end = atom.end if file.is_memory else max(atom.start, min(atom.end, file.limit * file.size))
            self._weights[index] = self._weights[~index] = self._weight(file, atom.start, end)
            self._physical.add(index if file.physical else ~index)

    def _weight(self, file: RegisterFile, start: int, end: int) -> int:
        """Small values share a GPU's 32-bit register. A wider register is taken by whatever starts it."""
        unit = file.size if file.size > 4 and not file.halves else 1
        size = align_up(end, unit) - align_up(start, unit)
        return size << self._fields.setdefault(file.name, len(self._fields) * _COUNTER_BITS)

    def _solve(self) -> None:
        """Only what is newly live is passed on, so the work is the size of the answer, however loops nest."""
        written: list[set[Key]] = []
        for index, segment in enumerate(self._segments):
            live: set[Key] = set()
            for position in range(segment.end - 1, segment.start - 1, -1):
                live.difference_update(self._writes[position])
                live.update(self._reads[position])
            self.live_in[index] = frozenset(live)
            written.append(set().union(*self._writes[segment.start : segment.end]))
        pending = dict(self.live_in)
        phi_reads = {index: self._phi_reads(segment) for index, segment in enumerate(self._segments)}
        last_first = sorted(-index for index in pending)
        while last_first:
            index = -heappop(last_first)
            arrived, sources = frozenset(pending.pop(index)), phi_reads.pop(index, {})
            for link in self._segments[index].predecessors:
                earlier = link.segment
                needed = arrived.union(sources[link.block]) if link.block in sources else arrived
                new = _add(self._along(link, needed), self.live_out, earlier)
                if not written[earlier].isdisjoint(new):
                    new -= written[earlier]
                if new := _add(new, self.live_in, earlier):
                    if earlier not in pending:
                        heappush(last_first, -earlier)
                    _add(new, pending, earlier)

    def _along(self, link: IncomingEdge, keys: frozenset[Key]) -> frozenset[Key]:
        if link.logical == link.physical:
            return keys
        return keys & self._physical if link.physical else keys - self._physical

    def _phi_reads(self, segment: Segment) -> dict[str, list[Key]]:
        """By predecessor."""
        reads: dict[str, list[Key]] = {}
        if segment.is_first:
            for phi in takewhile(lambda first: first.role is Role.PHI, segment.block.instructions):
                for source, use in zip(phi.sources, phi.uses, strict=True):
                    reads.setdefault(source, []).extend(self._places.keys((use,)))
        return reads

    def pressure(self) -> Mapping[str, list[int]]:
        """By file and position: registers in use as the instruction reads, or as it writes if more."""
        weights = self._weights
        reading, writing = [0] * len(self._reads), [0] * len(self._reads)
        distinct = {id(live): live for live in self.live_out.values()}
        totals = {number: sum(map(weights.__getitem__, live)) for number, live in distinct.items()}
        for segment, live_out in zip(self._segments, self.live_out.values(), strict=True):
            total, is_live = totals[id(live_out)], dict[Key, bool]()  # where it may differ from `live_out`
            for position in range(segment.end - 1, segment.start - 1, -1):
                with_dead = total
                for key in self._writes[position]:
                    if is_live.get(key, key in live_out):
                        is_live[key] = False
                        total -= weights[key]
                    else:
                        with_dead += weights[key]
                for key in self._reads[position]:
                    if not is_live.get(key, key in live_out):
                        is_live[key] = True
                        total += weights[key]
                reading[position], writing[position] = total, with_dead
        reads, writes = (_unpacked(totals, len(self._fields)) for totals in (reading, writing))
        pressure = {}
        for file in self._places.target.files.values():
            if (shift := self._fields.get(file.name)) is not None:
                field = slice(shift // _COUNTER_BITS, None, len(self._fields))
                live_bytes = list(map(max, reads[field], writes[field]))
                counts = {size: align_up(size, file.size) // file.size for size in set(live_bytes)}
                pressure[file.name] = list(map(counts.__getitem__, live_bytes))
        return pressure


def _add(keys: frozenset[Key], sets: dict[int, Set[Key]], index: int) -> frozenset[Key]:
    """Gives at least what was new. Where values only pass through, nothing is copied or compared."""
    known = sets.get(index, frozenset())
    if keys is known:
        return frozenset()
    if len(known) < len(keys) and known <= keys:
        sets[index] = keys
        return keys
    if new := keys.difference(known):
        own = sets[index] = known if isinstance(known, set) else set(known)
        own.update(new)
    return new


def _unpacked(totals: Sequence[int], fields: int) -> Sequence[int]:
    """The fields of each total in turn."""
    packed = b"".join([total.to_bytes(fields * _COUNTER_BITS // 8, "little") for total in totals])
    return struct.unpack(f"<{len(totals) * fields}Q", packed)
