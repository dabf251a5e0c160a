"""The interference graph: vertices are neighbors where they are live at the same point.

Simplify sees the edges between whole nodes. Select sees those between their parts, so that a neighbor bars
only the part that it meets:

    %pair = load        %x, %y = split %pair        %t = op %x        emit %t, %y
    %pair, %x and %y are one node. %t is a neighbor of %y alone, and may have the register of %x.

A large shader has ten million edges, so they are lists of numbers, which Python walks without a loop of ours.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from heapq import heappop, heappush
from math import lcm
from operator import itemgetter, or_

from ra_engine.analysis.intervals import Range
from ra_engine.analysis.masks import starts_touching
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import RegisterClass
from ra_engine.passes.color.nodes import Footprint, Node, Vertex, Web


def overlap_space(cls: RegisterClass) -> str:
    """Values can interfere if they have the same space: half and full registers are bytes of one file."""
    return cls.file


class InterferenceGraph:
    """Nodes go by their index in `nodes`."""

    def __init__(self, name: str, nodes: Sequence[Node], precolored: Sequence[Vertex]) -> None:
        self.name, self.nodes = name, nodes
        self.neighbors = [list(set(found)) for found in _overlapping([node.ranges for node in nodes])]
        self._vertices = [*precolored, *(web for node in nodes for web in node.webs)]
        self._numbers = {vertex: number for number, vertex in enumerate(self._vertices)}
        self._edges = _overlapping([vertex.ranges for vertex in self._vertices])
        self._masks = [0]  # by color: each register that is held anywhere, after 0 for none
        self._color_of = {0: 0}
        self._colors = [0] * len(self._vertices)
        for vertex in precolored:
            self.note_color(vertex)
            self.reserve(vertex)
        footprints = {node.footprint for node in nodes}
        relative = {(one, other): relative_degree(one, other) for one in footprints for other in footprints}
        taken_by = {one: [relative[one, node.footprint] for node in nodes] for one in footprints}
        self._takes_from = {one: [relative[node.footprint, one] for node in nodes] for one in footprints}
        # A degree is how many of a node's registers its neighbors can take, and a limit how many it has.
        self.degrees = [
            sum(map(taken_by[node.footprint].__getitem__, neighbors))
            for node, neighbors in zip(nodes, self.neighbors, strict=True)
        ]
        self.limits = [
            free_starts(node.webs, [web.reserved for web in node.webs]).bit_count() for node in nodes
        ]

    def remove(self, node: int) -> list[int]:
        """Lowers its neighbors' degrees, and returns those that thereby fall below their limit."""
        degrees, limits, takes_from = self.degrees, self.limits, self._takes_from[self.nodes[node].footprint]
        freed = []
        for neighbor in self.neighbors[node]:
            before = degrees[neighbor]
            degrees[neighbor] = after = before - takes_from[neighbor]
            if after < limits[neighbor] <= before:
                freed.append(neighbor)
        return freed

    def meeting(self, vertex: Vertex) -> list[Vertex]:
        """Its neighbors, part by part."""
        return [self._vertices[number] for number in dict.fromkeys(self._edges[self._numbers[vertex]])]

    def note_color(self, vertex: Vertex) -> None:
        if vertex.mask not in self._color_of:
            self._color_of[vertex.mask] = len(self._masks)
            self._masks.append(vertex.mask)
        self._colors[self._numbers[vertex]] = self._color_of[vertex.mask]

    def reserve(self, vertex: Vertex) -> None:
        """Its register is closed to its neighbors, even to parts of their lives."""
        for neighbor in self.meeting(vertex):
            if isinstance(neighbor, Web):
                neighbor.reserved |= vertex.mask

    def colors_around(self, web: Web) -> list[int]:
        """That of each neighbor, edge by edge. A color stands for a register of any size, and 0 for none."""
        edges = self._edges[self._numbers[web]]
        return list(itemgetter(*edges)(self._colors)) if len(edges) > 1 else [self._colors[n] for n in edges]

    def bytes_of(self, colors: Iterable[int]) -> int:
        return reduce(or_, map(self._masks.__getitem__, colors), 0)

    def holders(self, around: Mapping[Web, list[int]], colors: set[int], most: int | None) -> list[Neighbor]:
        """A neighbor for each of the lowest of the colors that are around some webs."""
        holders = []
        for color in sorted(colors, key=self._masks.__getitem__)[:most]:
            web = next(web for web, colors in around.items() if color in colors)
            vertex = self._vertices[self._edges[self._numbers[web]][around[web].index(color)]]
            holders += [vertex.holds] if vertex.holds else []
        return holders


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


def free_starts(webs: Sequence[Web], taken: Iterable[int]) -> int:
    """A mask of where the lowest of some webs of one node can begin, given the bytes that each must avoid."""
    low, free = min([web.offset for web in webs]), -1
    for web, mask in zip(webs, taken, strict=True):
        free &= (web.starts & ~starts_touching(mask, web.size)) >> (web.offset - low)
    return free


def _overlapping(intervals: Sequence[Sequence[Range]]) -> list[list[int]]:
    """For each interval, those that it overlaps, once for each pair of ranges.

    One sweep: a range meets those that are open where it starts, and those that start within it.
    """
    ranges = sorted([(start, end, number) for number, own in enumerate(intervals) for start, end in own])
    starts, owners = [start for start, _, _ in ranges], [number for _, _, number in ranges]
    found: list[list[int]] = [[] for _ in intervals]
    open_ranges: dict[int, int] = {}
    ends: list[tuple[int, int]] = []
    for index, (start, end, number) in enumerate(ranges):
        while ends and ends[0][0] <= start:
            del open_ranges[heappop(ends)[1]]
        found[number] += open_ranges.values()
        found[number] += owners[index + 1 : bisect_left(starts, end, index + 1)]
        open_ranges[index] = number
        heappush(ends, (end, index))
    return found
