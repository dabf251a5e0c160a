"""The interference graph.

A *node* is a representative with all that was joined to it. Its parts are *webs*: a value with those that
phis and ties force into its register. Edges join webs, so a neighbor bars only the part that it meets:

    %pair = load        %x, %y = split %pair        %t = op %x        emit %t, %y
    %pair, %x and %y are one node. %t is a neighbor of %y alone, and may have the register of %x.

Fixed values, clobbers and the holders of spill lanes are precolored vertices, and belong to no node.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush
from itertools import chain
from math import lcm
from operator import attrgetter

from ra_engine.analysis.intervals import Range, covers, united
from ra_engine.analysis.masks import legal_starts, span, starts_touching
from ra_engine.analysis.storage import can_spill, is_spill_id
from ra_engine.ir.code import Value
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import Location, RegisterClass
from ra_engine.passes.color.rounds import Round


def overlap_space(cls: RegisterClass) -> str:
    """Values can interfere if they have the same space: half and full registers are bytes of one file."""
    return cls.file


@dataclass(eq=False, slots=True)
class Vertex:
    ranges: list[Range]
    holds: Neighbor | None = None  # once it has a register
    mask: int = 0  # the bytes of that register
    neighbors: list["Vertex"] = field(default_factory=list)
    node: "Node | None" = None

    def take(self, holds: Neighbor) -> None:
        self.holds, self.mask = holds, span(holds.location.start, holds.location.size)


@dataclass(eq=False, slots=True, kw_only=True)
class Web(Vertex):
    values: list[Value]  # a phi's or a tie's result first
    cls: RegisterClass
    size: int
    starts: int  # a mask of where its class lets it begin
    fixed: Location | None
    offset: int  # within its node
    reserved: int = 0  # the bytes that its precolored neighbors hold
    # Copies to and from other webs, each with its weight and the distance from that web's start to ours.
    copies: list[tuple["Web", float, int]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"%{self.values[0].name}"

    @property
    def start(self) -> int | None:
        """Of the register that it is fixed to, or that select gave it."""
        location = self.fixed or (self.holds and self.holds.location)
        return location.start if location else None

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
    limit: int = 0  # how many registers suit it, and are not reserved while it lives
    degree: int = 0  # at most so many of those can be taken by the neighbors that are still in the graph
    neighbors: list["Node"] = field(default_factory=list)


def relative_degree(node: Footprint, neighbor: Footprint) -> int:
    """The most registers that one neighbor can take from a node.

    A single register takes one from an aligned pair, and two from an unaligned one. A pair takes two from a
    single register.
    """
    return max(
        len(range(lowest + (node.phase - lowest) % node.alignment, start + neighbor.size, node.alignment))
        for start in range(neighbor.phase, lcm(node.alignment, neighbor.alignment), neighbor.alignment)
        for lowest in [start - node.size + 1]
    )


def nodes_of(state: Round) -> tuple[list[Node], dict[Value, Web]]:
    """Of all files, and without edges so far."""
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
    return Web(ranges, values=values, cls=cls, size=size, starts=starts, fixed=fixed, offset=offset)


def connect(nodes: Sequence[Node], precolored: Sequence[Vertex]) -> None:
    """Draw the edges among the nodes of one space, and find each node's degree and limit."""
    _draw_edges([*precolored, *(web for node in nodes for web in node.webs)])
    for vertex in precolored:
        for web in vertex.neighbors:
            if isinstance(web, Web):
                web.reserved |= vertex.mask
    footprints = {node.footprint for node in nodes}
    degrees = {one: {other: relative_degree(one, other) for other in footprints} for one in footprints}
    for node in nodes:
        neighbors = dict.fromkeys(map(attrgetter("node"), chain(*[web.neighbors for web in node.webs])))
        neighbors.pop(node, None)
        neighbors.pop(None, None)
        node.neighbors = list(neighbors)
        node.degree = sum(map(degrees[node.footprint].__getitem__, map(attrgetter("footprint"), neighbors)))
        node.limit = free_starts(node.webs, [web.reserved for web in node.webs]).bit_count()


def free_starts(webs: Sequence[Web], taken: Iterable[int]) -> int:
    """A mask of where the lowest of some webs of one node can begin, given the bytes that each must avoid."""
    low, free = min([web.offset for web in webs]), -1
    for web, mask in zip(webs, taken, strict=True):
        free &= (web.starts & ~starts_touching(mask, web.size)) >> (web.offset - low)
    return free


def _draw_edges(vertices: Sequence[Vertex]) -> None:
    """One sweep. A range meets those that are open where it starts, and those that start within it."""
    ranges = sorted((start, end, n) for n, vertex in enumerate(vertices) for start, end in vertex.ranges)
    starts, owners = [start for start, _, _ in ranges], [vertices[number] for _, _, number in ranges]
    open_ranges: dict[int, Vertex] = {}
    ends: list[tuple[int, int]] = []
    for index, (start, end, _) in enumerate(ranges):
        while ends and ends[0][0] <= start:
            del open_ranges[heappop(ends)[1]]
        vertex = owners[index]
        vertex.neighbors += open_ranges.values()
        vertex.neighbors += owners[index + 1 : bisect_left(starts, end, index + 1)]
        open_ranges[index] = vertex
        heappush(ends, (end, index))
    for vertex in vertices:
        vertex.neighbors = list(dict.fromkeys(vertex.neighbors))
