"""Carry an obligation past the blocks that cannot touch it, in one step.

    b0: @slot0 = spill %x        If every block that writes a pair's cells dominates the read, then both hold
    b1 ... b900                  there what the last of those blocks left in them.
    b901: reload @slot0

That leaves no obligation in the blocks between, so it gives a verdict, but no path and no pane's state.
"""

from collections import defaultdict
from collections.abc import Iterable

from ra_engine.ir.cfg import ControlFlow
from ra_engine.validate.flow import Flow

PAIRS_PER_INSTRUCTION = 25  # up to so many, carrying them block by block is quicker
_LEAST_BLOCKS = 64
_MOST_WRITERS = 4


class Shortcuts:
    def __init__(self, flow: Flow) -> None:
        self._entry, self._order = flow.entry, flow.order
        self._dominated = ControlFlow(list(flow.blocks.values())).dominator_intervals()
        self._writers: dict[int, list[str]] = defaultdict(list)
        for block, edges in flow.leaving.items():
            states = {id(state): state for edge in edges for state in (edge.names, edge.places)}
            for cell in set[int]().union(*states.values()):
                self._writers[cell].append(block)

    def source_of(self, cells: Iterable[int], block: str) -> str | None:
        """The block whose exits decide what these hold on entry to another, if one does."""
        place, last = self._dominated[block].start, self._entry
        for cell in cells:
            writers = self._writers.get(cell, ())
            if len(writers) > _MOST_WRITERS:
                return None
            for writer in writers:
                if writer == block or place not in self._dominated[writer]:
                    return None
                if self._order[writer] < self._order[last]:
                    last = writer
        return None if last == block else last


def suits_shortcuts(flow: Flow) -> bool:
    """Where lanes and the wave take other edges, no one tree tells what dominates."""
    edges = (edge for block in flow.blocks.values() for edge in block.successors)
    return len(flow.order) >= _LEAST_BLOCKS and all(edge.logical and edge.physical for edge in edges)
