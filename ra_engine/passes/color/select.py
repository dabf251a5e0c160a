"""Select: pop the stack, and give each node a register that its colored neighbors leave free.

It takes the register that saves the most copies, else the lowest that no neighbor has a hint for. A node that
fits nowhere is taken apart, and its webs try alone. What still finds no register is left uncolored.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import attrgetter, or_
from typing import NamedTuple

from ra_engine.analysis.masks import lowest, span, starts_touching
from ra_engine.ir.tables import Neighbor
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.color.graph import Node, Vertex, Web, free_starts
from ra_engine.passes.color.simplify import Push

_mask = attrgetter("mask")


class Pop(NamedTuple):
    node: Node
    webs: list[Web]  # all of the node's, or one if it was taken apart
    holders: dict[int, Vertex]  # a colored neighbor for each register that is taken, by its mask
    location: Location | None = None  # None where nothing is free
    others: int = 0  # a mask of the other starts that were free
    partner: Web | None = None  # the other side of the copy that this saves


def select(stack: Sequence[Push], file: RegisterFile) -> Iterator[Pop]:
    hinted = _hinted_by_neighbors(stack)
    for node, _ in reversed(stack):
        yield (pop := _place(node, node.webs, hinted, file))
        if pop.location is None and len(node.webs) > 1:
            for web in sorted(node.webs, key=lambda web: (-web.size, web.ranges[0])):
                yield _place(node, [web], hinted, file)


def _hinted_by_neighbors(stack: Sequence[Push]) -> dict[Vertex, int]:
    """The fixed registers that a web's neighbors are copied to or from."""
    hinted: dict[Vertex, int] = defaultdict(int)
    for web in (web for node, _ in stack for web in node.webs):
        for other, _, distance in web.copies:
            if other.fixed and other.fixed.start + distance >= 0:
                mask = span(other.fixed.start + distance, web.size)
                for neighbor in web.neighbors:
                    hinted[neighbor] |= mask
    return hinted


def _place(node: Node, webs: list[Web], hinted: dict[Vertex, int], file: RegisterFile) -> Pop:
    """Masks of starts here are of where the lowest of the webs begins."""
    holders: dict[int, Vertex] = {}
    taken = []
    for web in webs:
        own = dict(zip(map(_mask, web.neighbors), web.neighbors, strict=True))
        taken.append(reduce(or_, own, 0))
        holders |= own
    holders.pop(0, None)
    free = free_starts(webs, taken)
    if not free:
        return Pop(node, webs, holders)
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
    for web in webs:
        web.take(Neighbor(Location(file.name, base + web.offset - low, web.size), web.values[0].name))
    size = webs[0].size if len(webs) == 1 else node.footprint.size
    return Pop(node, webs, holders, Location(file.name, base, size), free ^ (1 << base), partner)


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
