"""Carry an obligation past the blocks that cannot touch it, in one step.

    b0: @slot0 = spill %x        If every block that writes some cells dominates the read, then they hold
    b1 ... b900                  there what they held just below the last of those blocks: on entry to b1.
    b901: reload @slot0

Without this, N values that are live across N blocks would cost N² steps.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from ra_engine.ir.cfg import ControlFlow
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.flow import Flow

_LEAST_BLOCKS = 64
_MOST_WRITERS = 4


class Shortcuts:
    def __init__(self, allocated: AllocatedState, flow: Flow) -> None:
        self._entry, self._order = flow.entry, flow.order
        self._dominated = ControlFlow(list(flow.blocks.values())).dominator_intervals()
        self._children: dict[str, list[str]] = defaultdict(list)
        ancestors: list[str] = []
        for block in sorted(self._dominated, key=self._number):
            while ancestors and not self.dominates(ancestors[-1], block):
                ancestors.pop()
            if ancestors:
                self._children[ancestors[-1]].append(block)
            ancestors.append(block)
        self._writers: dict[int, list[str]] = defaultdict(list)
        for block in flow.order:
            edges, phis = flow.leaving.get(block, ()), allocated.survey.phis[block]
            states = {id(state): state for edge in edges for state in (edge.names, edge.places)}
            for cell in set[int]().union(
                *states.values(), *(allocated.cells_of(phi.defs[0]) for phi in phis)
            ):
                self._writers[cell].append(block)

    def _number(self, block: str) -> int:
        return self._dominated[block].start

    def dominates(self, one: str, other: str) -> bool:
        return self._number(other) in self._dominated[one]

    def landing(self, cells: Iterable[int], block: str) -> str:
        """A dominator on whose entry these hold what they do on entry to a block; else that block."""
        number, last = self._number(block), self._entry
        for cell in cells:
            writers = self._writers.get(cell, ())
            if len(writers) > _MOST_WRITERS:
                return block
            for writer in writers:
                if number not in self._dominated[writer]:
                    return block
                if self._order[writer] < self._order[last]:
                    last = writer
        if last == block:
            return block
        children = self._children[last]
        return children[bisect_right(children, number, key=self._number) - 1]


def suits_shortcuts(flow: Flow) -> bool:
    """Where lanes and the wave take other edges, no one tree tells what dominates."""
    edges = (edge for block in flow.blocks.values() for edge in block.successors)
    return len(flow.order) >= _LEAST_BLOCKS and all(edge.logical and edge.physical for edge in edges)
