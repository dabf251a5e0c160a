"""Begin a round: reset every join, and find each value's live interval. The code does not change."""

from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import Intervals, follows_physical_edges
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Interval
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import Context


def intervals(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    state.intervals = live = Intervals(snapshot.blocks, context.target, context.piece(follows_physical_edges))
    rows = tuple(Interval(value.name, live.in_listing(ranges)) for value, ranges in live.ranges.items())
    earlier = snapshot.tables.merged
    merged = earlier and tuple(structs.replace(group, state="rolled back") for group in earlier)
    return replace(
        snapshot, joins=None, tables=structs.replace(snapshot.tables, intervals=rows, merged=merged)
    )
