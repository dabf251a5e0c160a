"""Select: pop the stack, and give each node a register that its colored neighbors leave free.

It takes the register that saves the most copies, else the lowest that no neighbor has a hint for. A node that
fits nowhere is taken apart, and its webs try alone. What still finds no register is left uncolored.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ra_engine.analysis.masks import lowest, span, starts_touching
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.color.graph import InterferenceGraph, free_starts
from ra_engine.passes.color.nodes import Node, Vertex, Web
from ra_engine.passes.color.simplify import Push

_HOLDERS_KEPT = 8  # of a pop that finds a register; all of them would make a trace as large as the graph


class Pop(NamedTuple):
    node: Node
    webs: list[Web]  # all of the node's, or one if it was taken apart
    holders: list[Neighbor]  # of the lowest registers that are taken; of all, if none is free
    taken: int  # how many such registers there are
    location: Location | None = None  # None where nothing is free
    others: int = 0  # a mask of the other starts that were free
    partner: Web | None = None  # the other side of the copy that this saves


def select(graph: InterferenceGraph, stack: Sequence[Push], file: RegisterFile) -> Iterator[Pop]:
    hinted = _hinted_by_neighbors(graph)
    for node, _, _ in reversed(stack):
        yield (pop := _place(graph, node.webs, hinted, file))
        if pop.location is None and len(node.webs) > 1:
            node.is_whole = False
            for web in sorted(node.webs, key=lambda web: (-web.size, web.ranges[0])):
                yield _place(graph, [web], hinted, file)


def _hinted_by_neighbors(graph: InterferenceGraph) -> dict[Vertex, int]:
    """The fixed registers that a web's neighbors are copied to or from."""
    hinted: dict[Vertex, int] = defaultdict(int)
    for web in (web for node in graph.nodes for web in node.webs):
        mask = 0
        for other, _, distance in web.copies:
            if other.fixed and other.fixed.start + distance >= 0:
                mask |= span(other.fixed.start + distance, web.size)
        for neighbor in graph.meeting(web) if mask else ():
            hinted[neighbor] |= mask
    return hinted


def _place(graph: InterferenceGraph, webs: list[Web], hinted: dict[Vertex, int], file: RegisterFile) -> Pop:
    """Masks of starts here are of where the lowest of the webs begins."""
    node, around = webs[0].node, {web: graph.colors_around(web) for web in webs}
    colors = list(map(set, around.values()))
    free, taken = free_starts(webs, map(graph.bytes_of, colors)), set[int]().union(*colors) - {0}
    holders = graph.holders(around, taken, _HOLDERS_KEPT if free else None)
    if not free:
        return Pop(node, webs, holders, len(taken))
    low = min([web.offset for web in webs])
    base, partner = _saving_most_copies(webs, low, free)
    if partner is None:
        unhinted = free
        for web in webs:
            avoided = starts_touching(hinted.get(web, 0), web.size) >> (web.offset - low)
            unhinted = (unhinted & ~avoided) or unhinted
        # A linear register can never be moved, so it keeps to the far end, where it fragments the least.
        is_linear = webs[0].cls.physical != file.physical
        base = unhinted.bit_length() - 1 if is_linear else lowest(unhinted)
    size = webs[0].size if len(webs) == 1 else node.footprint.size
    for web in webs:
        # A part goes by its node's name where it has all of the node's register.
        name = (node if web.size == size and node.is_whole else web).values[0].name
        web.take(Neighbor(Location(file.name, base + web.offset - low, web.size), name))
        graph.note_color(web)
    location = Location(file.name, base, size)
    return Pop(node, webs, holders, len(taken), location, others=free ^ (1 << base), partner=partner)


def _saving_most_copies(webs: list[Web], low: int, free: int) -> tuple[int, Web | None]:
    savings: dict[int, float] = {}
    partners: dict[int, Web] = {}
    for web in webs:
        for other, weight, distance in web.copies:
            if (start := other.start) is not None:
                base = start + distance - web.offset + low
                if base >= 0 and (free >> base) & 1:
                    savings[base] = savings.get(base, 0) + weight
                    partners[base] = other
    base = max(savings, key=savings.__getitem__, default=0)
    return base, partners.get(base)
