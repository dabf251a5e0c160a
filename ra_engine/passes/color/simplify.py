"""Simplify: take the nodes out of the graph one by one, and push them on a stack.

A node whose degree is below its limit will find a register whatever its neighbors get, so it goes first, and
that lowers their degrees. When none is left, the node with the least weight for its degree goes, as a
candidate for spilling. Select may still find it a register.

    a - b      With two registers, every degree is 2. Push a as a candidate; then b, c and d have
    |   |      degree 1 or less. Select gives b and c the same register, so a gets the other.
    c - d
"""

from collections.abc import Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush, heapreplace
from typing import NamedTuple

from ra_engine.passes.color.graph import Footprint, Node, relative_degree


class Push(NamedTuple):
    node: Node
    degree: int  # at that moment


def simplify(nodes: Sequence[Node]) -> list[Push]:
    """The stack, from the bottom. What cannot be spilled goes on top, so that it chooses first."""
    footprints = {node.footprint for node in nodes}
    takes = {one: {other: relative_degree(other, one) for other in footprints} for one in footprints}
    ranked = sorted(nodes, key=_rank)
    return [
        *_push_all([node for node in ranked if node.weight is not None], takes),
        *_push_all([node for node in ranked if node.weight is None], takes),
    ]


def _rank(node: Node) -> tuple[bool, int, int]:
    """Among equals. Select then meets the nodes that are copied to or from a fixed register, and the rest by
    width and in program order, which colors an SSA program's single registers without waste."""
    is_hinted = any(other.fixed for web in node.webs for other, _, _ in web.copies)
    return is_hinted, node.footprint.size, -node.ranges[0][0]


def _push_all(nodes: Sequence[Node], takes: Mapping[Footprint, Mapping[Footprint, int]]) -> Iterator[Push]:
    """Both heaps hold ranks. A candidate's score only rises, so it is refreshed when it comes to the top."""
    blocked = {node: rank for rank, node in enumerate(nodes) if node.degree >= node.limit}
    colorable = [rank for rank, node in enumerate(nodes) if node not in blocked]
    candidates = [(_score(node), rank) for node, rank in blocked.items()]
    heapify(candidates)
    while colorable or blocked:
        if colorable:
            node = nodes[heappop(colorable)]
        else:
            score, rank = candidates[0]
            node = nodes[rank]
            if node in blocked and score != _score(node):
                heapreplace(candidates, (_score(node), rank))
                continue
            heappop(candidates)
            if blocked.pop(node, None) is None:
                continue
        yield Push(node, node.degree)
        takes_from = takes[node.footprint]
        for neighbor in node.neighbors:
            neighbor.degree -= takes_from[neighbor.footprint]
            if neighbor.degree < neighbor.limit and neighbor in blocked:
                heappush(colorable, blocked.pop(neighbor))


def _score(node: Node) -> float:
    return (node.weight or 0) / max(1, node.degree)
