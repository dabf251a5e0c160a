"""A round's first pass, and what its passes hand to each other. None of that outlives the round."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import structs

from ra_engine.analysis.intervals import STEP, Intervals, Range, follows_physical_edges
from ra_engine.analysis.reserved import Reserved
from ra_engine.ir.code import PHI, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Interval
from ra_engine.passes.context import Context
from ra_engine.passes.editing import with_tables
from ra_engine.passes.joins import CopyHint, Joins


@dataclass
class Round:
    intervals: Intervals = field(init=False)
    reserved: Reserved = field(init=False)
    joins: Joins = field(init=False)  # with the table of merged definitions
    hints: list[CopyHint] = field(default_factory=list)  # the copies between registers
    forced: list[CopyHint] = field(default_factory=list)
    spills: dict[Value, int] = field(default_factory=dict)  # with their decisions; none if the round succeeds

    def spill_weight(self, values: Iterable[Value], ranges: Iterable[Range]) -> float:
        """The reads and writes of all the values by their blocks' frequencies, over the interval's length."""
        length = sum([end - start for start, end in ranges]) / STEP
        return float(f"{sum(map(self._references.__getitem__, values)) / max(1, length):.4g}")

    @cached_property
    def _references(self) -> dict[Value, float]:
        references = dict.fromkeys(self.intervals.ranges, 0.0)
        for block in self.intervals.blocks:
            frequency = self.intervals.flows.physical.frequency(block.name)
            for instruction in block.instructions:
                for operand in () if instruction.role is PHI else instruction.defs + instruction.uses:
                    if operand.value:
                        references[operand.value] += frequency
        return references


def intervals(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    """Begin a round: reset every join, and find each value's live interval. The code does not change."""
    state.intervals = live = Intervals(snapshot.blocks, context.target, context.piece(follows_physical_edges))
    state.reserved = Reserved(live)
    rows = tuple(Interval(value.name, live.in_listing(ranges)) for value, ranges in live.ranges.items())
    earlier = snapshot.tables.merged
    merged = earlier and tuple(structs.replace(group, state="rolled back") for group in earlier)
    return with_tables(replace(snapshot, joins=None), intervals=rows, merged=merged)
