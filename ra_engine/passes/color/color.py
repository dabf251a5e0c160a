"""Give every value a register, or say which ones `spill-code` must spill.

Requires: intervals and joins. Changes: operands get locations, and the joins are committed. Each file gets
an interference graph, which `simplify` empties onto a stack and `select` colors. Where that leaves a web
uncolored, `walk` splits live ranges, and `spill_choice` says what must go where that fails too. Then the
round has failed: the snapshot shows what `select` placed, and the rest still lives in its joins.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import Range
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import RegisterFile
from ra_engine.passes.color.graph import InterferenceGraph, overlap_space
from ra_engine.passes.color.nodes import Node, Vertex, nodes_of
from ra_engine.passes.color.record import Record
from ra_engine.passes.color.rewrite import Rewriter
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.color.select import select
from ra_engine.passes.color.shortage import Shortage
from ra_engine.passes.color.simplify import simplify
from ra_engine.passes.color.spill_choice import SpillChooser
from ra_engine.passes.color.walk import NoRoom, Stop, Walk
from ra_engine.passes.context import Context
from ra_engine.passes.editing import with_tables


def color(snapshot: Snapshot, context: Context, state: Round, is_last_round: bool) -> Snapshot:
    nodes, webs = nodes_of(state)
    space_of = context.piece(overlap_space)
    spaces: dict[str, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes:
        if not (web := node.webs[0]).fixed:
            spaces[web.cls.file][space_of(web.cls)].append(node)
    record, stops = Record(context, state), []
    for file in (file for file in context.target.files.values() if not file.is_memory):
        precolored = list(_precolored(file, state))
        graphs = [InterferenceGraph(name, own, precolored) for name, own in spaces[file.name].items()]
        for graph in graphs:
            stack = simplify(graph)
            for push in stack:
                record.push(push, graph.name)
            for pop in select(graph, stack, file):
                record.pop(pop)
        if not all(web.holds for graph in graphs for node in graph.nodes for web in node.webs):
            stops += _split(file, graphs, precolored, record, state, is_last_round)
    rewriter = Rewriter(context, state, webs, record)
    if state.spills:
        return replace(snapshot, blocks=rewriter.located(snapshot.blocks, []))
    result = replace(snapshot, blocks=rewriter.located(snapshot.blocks, stops), joins=None)
    merged = [structs.replace(row, state="committed") for row in snapshot.tables.merged or ()]
    if rewriter.inserts_copies:  # positions in the listing have moved
        return with_tables(
            result, intervals=None, merged=tuple(structs.replace(row, ranges=()) for row in merged)
        )
    return with_tables(result, merged=tuple(merged))


def _split(
    file: RegisterFile,
    graphs: list[InterferenceGraph],
    precolored: list[Vertex],
    record: Record,
    state: Round,
    is_last_round: bool,
) -> list[Stop]:
    graph_of = {web: graph for graph in graphs for node in graph.nodes for web in node.webs}
    pinned = [web for web in graph_of if web.node.weight is None]
    for web in pinned:
        if not web.holds:
            raise Shortage(state).of_pinned(web.values[0], web.ranges)
        graph_of.pop(web).reserve(web)
    chooser = SpillChooser(graph_of, state)
    walk = Walk(file, graph_of, [*precolored, *pinned], chooser, state.intervals)
    try:
        walk.run()
    except NoRoom as failure:
        raise Shortage(state).at(failure.point, file) from None
    for web, spill in chooser.spills.items():
        if is_last_round:
            raise Shortage(state).after_all_rounds(spill.point, web.values[0])
        state.spills.update(dict.fromkeys(web.values, record.spill(spill)))
    return walk.stops


def _precolored(file: RegisterFile, state: Round) -> Iterator[Vertex]:
    """Clobbers may overlap each other, but a fixed value or a holder of lanes needs its register alone."""
    intervals, reserved = state.intervals, state.reserved
    claims: list[tuple[Neighbor, list[Range]]] = [
        *((Neighbor(place, None, "clobber"), when) for place, when in reserved.clobbered.items()),
        *(
            (Neighbor(place, value.name, "fixed"), intervals.ranges[value])
            for value, place in reserved.fixed.items()
        ),
        *((Neighbor(place, None, "lanes"), when) for place, when in reserved.holders().items()),
        *((Neighbor(place, None, "reserved"), [(0, intervals.end)]) for place in reserved.bare),
    ]
    occupancy = Occupancy(intervals.end)
    for holds, when in claims:
        if holds.location.file == file.name:
            vertex = Vertex(when)
            vertex.take(holds)
            if holds.kind in ("fixed", "lanes") and occupancy.taken(when) & vertex.mask:
                raise Shortage(state).of_register(holds.location, when, occupancy)
            occupancy.take(when, vertex.mask)
            yield vertex
