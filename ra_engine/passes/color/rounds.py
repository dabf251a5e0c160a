"""A round's first pass, and what its passes hand to each other. None of that outlives the round."""

from dataclasses import dataclass, field, replace

from msgspec import structs

from ra_engine.analysis.intervals import Intervals, follows_physical_edges
from ra_engine.ir.code import Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Interval
from ra_engine.passes.context import Context
from ra_engine.passes.editing import with_tables
from ra_engine.passes.joins import CopyHint, MergeSet


@dataclass
class Round:
    intervals: Intervals = field(init=False)
    hints: list[CopyHint] = field(default_factory=list)  # the copies between registers
    forced: list[CopyHint] = field(default_factory=list)
    groups: list[MergeSet] = field(default_factory=list)
    weights: dict[Value, float] = field(default_factory=dict)  # how often each is read and written
    uncolored: dict[Value, str] = field(default_factory=dict)  # with the reason; empty if the round succeeds


def intervals(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    """Begin a round: reset every join, and find each value's live interval. The code does not change."""
    state.intervals = live = Intervals(snapshot.blocks, context.target, context.piece(follows_physical_edges))
    rows = tuple(Interval(value.name, live.in_listing(ranges)) for value, ranges in live.ranges.items())
    earlier = snapshot.tables.merged
    merged = earlier and tuple(structs.replace(group, state="rolled back") for group in earlier)
    return with_tables(replace(snapshot, joins=None), intervals=rows, merged=merged)
