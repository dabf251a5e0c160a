"""What `color` gives registers to, as the table of merged definitions has it.

A *node* is a representative with all that was joined to it. Its parts are *webs*: a value with those that
phis and ties force into its register. Fixed values, clobbers and the holders of spill lanes are precolored
vertices, and belong to no node.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from ra_engine.analysis.intervals import Range, covers, united
from ra_engine.analysis.masks import legal_starts, span
from ra_engine.analysis.storage import can_spill, is_spill_id
from ra_engine.ir.code import Value
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import Location, RegisterClass
from ra_engine.passes.color.rounds import Round


@dataclass(eq=False, slots=True)
class Vertex:
    ranges: list[Range]
    holds: Neighbor | None = None  # once it has a register
    start: int | None = None  # of that register,
    mask: int = 0  # and its bytes

    def take(self, holds: Neighbor) -> None:
        self.holds, self.start = holds, holds.location.start
        self.mask = span(self.start, holds.location.size)


@dataclass(eq=False, slots=True, kw_only=True)
class Web(Vertex):
    values: list[Value]  # a phi's or a tie's result first
    cls: RegisterClass
    size: int
    starts: int  # a mask of where its class lets it begin
    fixed: Location | None
    offset: int  # within its node
    node: "Node" = field(init=False)
    reserved: int = 0  # the bytes that its precolored or unmovable neighbors hold
    # Copies to and from other webs, each with its weight and the distance from that web's start to ours.
    copies: list[tuple["Web", float, int]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"%{self.values[0].name}"

    def value_at(self, point: int, state: Round) -> Value:
        live = (value for value in self.values if covers(state.intervals.ranges[value], point))
        return next(live, self.values[0])


@dataclass(eq=False, slots=True)
class Footprint:
    """A node takes `size` bytes, and begins `phase` bytes past a multiple of `alignment`."""

    size: int
    alignment: int
    phase: int


_footprint = cache(Footprint)  # one object for each, which then hashes quickly


@dataclass(eq=False, slots=True)
class Node:
    values: list[Value]  # the representative first
    webs: list[Web]
    ranges: list[Range]
    footprint: Footprint
    weight: float | None  # None where it can be neither spilled nor moved
    is_whole: bool = True  # until select takes it apart


def nodes_of(state: Round) -> tuple[list[Node], dict[Value, Web]]:
    """Of all files, with the web of each value."""
    target, joins = state.intervals.target, state.joins
    forced_into = {hint.source: hint.result for hint in state.forced}
    nodes = [
        _node(joins.table.values(value), forced_into, state)
        for value in state.intervals.ranges
        if value not in joins.joined and not is_spill_id(value, target)
    ]
    webs = {value: web for node in nodes for web in node.webs for value in web.values}
    frequency = state.intervals.flows.physical.frequency
    for hint in state.hints:
        result, source = webs.get(hint.result), webs.get(hint.source)
        if result and source and result is not source:
            weight = frequency(hint.block) * hint.size
            result.copies.append((source, weight, hint.offset))
            source.copies.append((result, weight, -hint.offset))
    return nodes, webs


def _node(values: list[Value], forced_into: dict[Value, Value], state: Round) -> Node:
    parts: dict[Value, list[Value]] = defaultdict(list)
    for value in sorted(values, key=forced_into.__contains__):
        parts[forced_into.get(value, value)].append(value)
    webs = [_web(part, state) for part in parts.values()]
    low = min([web.offset for web in webs])
    for web in webs:
        web.offset -= low
    size = max([web.offset + web.size for web in webs])
    alignment, offset = max([(web.cls.alignment(web.size), web.offset) for web in webs])
    ranges = webs[0].ranges if len(webs) == 1 else united([live for web in webs for live in web.ranges])
    weight = state.spill_weight(values, ranges) if can_spill(webs[0].cls, state.intervals.target) else None
    node = Node(values, webs, ranges, _footprint(size, alignment, -offset % alignment), weight)
    for web in webs:
        web.node = node
    return node


def _web(values: list[Value], state: Round) -> Web:
    target, first = state.intervals.target, values[0]
    cls = target.classes[first.cls]
    file, ranges, starts, size = target.files[cls.file], state.intervals.of_all(values), -1, 0
    for value in values:
        starts, size = starts & legal_starts(cls, file, value.size), max(size, value.size)
    if cls.physical and not file.physical:
        ranges = state.reserved.for_all_lanes(ranges)
    fixed, offset = state.reserved.fixed.get(first), state.joins.place(first)[1]
    start = fixed.start if fixed else None
    return Web(
        ranges, start=start, values=values, cls=cls, size=size, starts=starts, fixed=fixed, offset=offset
    )
