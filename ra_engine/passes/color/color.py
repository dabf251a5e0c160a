"""Give every value a register, or say which ones `spill-code` must spill.

Requires: intervals and joins. Changes: operands get locations, and the joins are committed. Each file
is colored by `coloring.select`; where that leaves a web over, `coloring.walk` tries with copies. If
the round fails, the snapshot shows what `select` placed, and the rest still lives in its joins.
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import Range
from ra_engine.analysis.masks import span
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.analysis.reserved import Reserved
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import RegisterFile
from ra_engine.passes.color.merged_definitions import without_positions
from ra_engine.passes.color.record import Record
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.color.select import Selection, Taken, overlap_space
from ra_engine.passes.color.shortage import Shortage
from ra_engine.passes.color.walk import NoRoom, Walk
from ra_engine.passes.color.webs import webs_by_value
from ra_engine.passes.context import Context


def color(snapshot: Snapshot, context: Context, state: Round, is_last_round: bool) -> Snapshot:
    coloring = _Coloring(context, state, is_last_round)
    files = [file for file in context.target.files.values() if not file.is_memory]
    outcomes = [(file, *coloring.color(file)) for file in files]
    record = Record(context, state, coloring.webs, coloring.reserved.fixed)
    for file, selection, walk in outcomes:
        record.add_file(file, selection, walk)
    blocks = record.located(snapshot.blocks)
    if state.uncolored:
        return replace(snapshot, blocks=blocks)
    merged = tuple(structs.replace(group, state="committed") for group in snapshot.tables.merged or ())
    tables = structs.replace(snapshot.tables, merged=merged)
    if record.inserts_copies:
        tables = structs.replace(tables, intervals=None, merged=without_positions(merged))
    return replace(snapshot, blocks=blocks, joins=None, tables=tables)


class _Coloring:
    def __init__(self, context: Context, state: Round, is_last_round: bool) -> None:
        self._is_last_round = is_last_round
        self._context, self._state = context, state
        self.reserved = Reserved(state.intervals)
        self.webs = webs_by_value(state, self.reserved)
        self._shortage = Shortage(state.intervals, self.reserved)

    def color(self, file: RegisterFile) -> tuple[Selection, Walk | None]:
        webs = {value: web for value, web in self.webs.items() if web.cls.file == file.name and not web.fixed}
        taken = self._taken_beforehand(file)
        selection = Selection(file, self._state.intervals.end, taken, self._context.piece(overlap_space))
        selection.color(webs.values())
        if selection.complete:
            return selection, None
        pinned = [web for web in dict.fromkeys(webs.values()) if web.pinned]
        for web in pinned:
            if web not in selection.starts:
                raise self._shortage.of_pinned(web.values[0], web.ranges)
        taken = [*taken, *((span(selection.starts[web], web.size), web.ranges) for web in pinned)]
        movable = {value: web for value, web in webs.items() if not web.pinned}
        walk = Walk(file, movable, taken, selection, self._state)
        try:
            walk.run()
        except NoRoom as failure:
            raise self._shortage.at(failure.point, file) from None
        for web, (point, reason) in walk.uncolored.items():
            if self._is_last_round:
                raise self._shortage.after_all_rounds(point, web.values[0])
            self._state.uncolored.update(dict.fromkeys(web.values, reason))
        return selection, walk

    def _taken_beforehand(self, file: RegisterFile) -> Taken:
        ranges = self._state.intervals.ranges
        claims = [(location, ranges[value]) for value, location in self.reserved.fixed.items()]
        claims += self.reserved.holders().items()
        by_mask: dict[int, list[Range]] = defaultdict(list)
        occupancy = Occupancy(self._state.intervals.end)
        for is_exclusive, takers in ((False, self.reserved.clobbered.items()), (True, claims)):
            for location, when in takers:
                if location.file != file.name:
                    continue
                mask = span(location.start, location.size)
                if is_exclusive and occupancy.taken(when) & mask:
                    raise self._shortage.of_register(location, when, occupancy)
                occupancy.take(when, mask)
                by_mask[mask] += when
        for location in self.reserved.bare:
            if location.file == file.name:
                by_mask[span(location.start, location.size)].append((0, self._state.intervals.end))
        return list(by_mask.items())
