"""Where values are live, by the listing alone. It judges recorded intervals, and no read.

A value is live where some path leads on to a use of its bytes and some path has come from a definition.
Edges that only the wave takes are left out, so for its values this is a lower bound.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ra_engine.ir.cfg import incoming_edges, reachable, reachable_blocks
from ra_engine.ir.code import PHI, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target


class LiveSegment(NamedTuple):
    """The value is live on the way into each position from `first` to `last`, and out of all but the last."""

    first: int
    last: int  # may be its block's end, which is the next block's first position
    use: int  # the position of a use that needs it


class _Demand(NamedTuple):
    block: str
    last: int
    mask: int  # of the value's bytes
    use: int


def _mask(operand: Operand) -> int:
    return (1 << operand.size) - 1 << operand.offset


class Liveness:
    def __init__(self, snapshot: Snapshot, target: Target) -> None:
        self._classes = target.classes
        self._blocks = {block.name: block for block in snapshot.blocks}
        self._incoming = incoming_edges(
            map(self._blocks.__getitem__, reachable_blocks(snapshot.blocks, False))
        )
        self.positions = {instruction.id: at for at, instruction in enumerate(snapshot.instructions())}
        self._starts: dict[str, int] = {}
        self._writes: dict[str, dict[str, list[tuple[int, int]]]] = defaultdict(dict)  # positions and masks
        self._demands: dict[str, list[_Demand]] = defaultdict(list)
        self._partly_defined: set[str] = set()
        self._physical: set[str] = set()
        position = 0
        for block in snapshot.blocks:
            self._starts[block.name], position = position, position + len(block.instructions)
        for block in snapshot.blocks:
            exits = dict(self._exits_to(block.name, False))
            for position, instruction in enumerate(block.instructions, self._starts[block.name]):
                self._add(instruction, block.name, position, exits)

    def _add(self, instruction: Instruction, block: str, position: int, exits: dict[str, int]) -> None:
        for index, use in enumerate(instruction.uses):
            source = instruction.sources[index] if instruction.role is PHI else block
            last = exits.get(source) if instruction.role is PHI else position
            if use.value and not use.undefined and last is not None:
                self._demands[use.value.name].append(_Demand(source, last, _mask(use), position))
        for result in instruction.defs:
            if value := result.value:
                mask = -1 if result.undefined else _mask(result)
                self._writes[value.name].setdefault(block, []).append((position, mask))
                if value.mutable or result.size < value.size:
                    self._partly_defined.add(value.name)
                if self._classes[value.cls].physical:
                    self._physical.add(value.name)

    def live_at(self, instruction: int) -> tuple[str, ...]:
        """The values that an instruction reads, or that are live across it."""
        at = self.positions[instruction]
        return tuple(
            value
            for value in self._writes
            if any(first <= at < last or at == last == use for first, last, use in self.segments(value))
        )

    def segments(self, value: str) -> list[LiveSegment]:
        """They may overlap. This takes a step for each use, and for each block in which the value is live."""
        segments = list(self._segments(value))
        if value not in self._partly_defined and any(segment.first == 0 for segment in segments):
            self._partly_defined.add(value)  # it is not the SSA value that it claims to be
            return list(self._segments(value))
        return segments

    def _segments(self, value: str) -> Iterator[LiveSegment]:
        writes = self._writes.get(value, {})
        defined = self._reached_from(writes) if value in self._partly_defined else self._blocks
        pending = self._demands[value][::-1] if writes else []
        live_in: dict[str, int] = defaultdict(int)
        while pending:
            block, last, mask, use = pending.pop()
            first, local = None, writes.get(block, ())
            index = bisect_left(local, (last,))
            while mask and index:
                index -= 1
                first, mask = local[index][0] + 1, mask & ~local[index][1]
            if mask and block in defined:
                first = self._starts[block]
                if fresh := mask & ~live_in[block]:
                    live_in[block] |= fresh
                    exits = self._exits_to(block, value in self._physical)
                    pending += [_Demand(source, end, fresh, use) for source, end in exits]
            if first is not None:
                yield LiveSegment(first, last, use)

    def _exits_to(self, block: str, is_physical: bool) -> Iterator[tuple[str, int]]:
        """Each predecessor, with the position after the last instruction that its edge passes."""
        for source, edge in self._incoming[block]:
            if edge.logical and (edge.physical or not is_physical):
                end = self._starts[source] + len(self._blocks[source].instructions)
                yield source, end if edge.after is None else self.positions[edge.after] + 1

    def _reached_from(self, blocks: Iterable[str]) -> Container[str]:
        def successors(block: str) -> list[str]:
            return [edge.target for edge in self._blocks[block].successors if edge.logical]

        return reachable([target for block in blocks for target in successors(block)], successors)
