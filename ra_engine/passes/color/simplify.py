"""Simplify: take the nodes out of the graph one by one, and push them on a stack.

A node whose degree is below its limit will find a register whatever its neighbors get, so it goes first, and
that lowers their degrees. When none is left, the node with the least weight for its degree goes, as a
candidate for spilling. Select may still find it a register.

    a - b      With two registers, every degree is 2. Push a as a candidate; then b, c and d have
    |   |      degree 1 or less. Select gives b and c the same register, so a gets the other.
    c - d
"""

from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush, heapreplace
from typing import NamedTuple

from ra_engine.passes.color.graph import InterferenceGraph
from ra_engine.passes.color.nodes import Node


class Push(NamedTuple):
    node: Node
    degree: int  # at that moment
    limit: int


def simplify(graph: InterferenceGraph) -> list[Push]:
    """The stack, from the bottom. What cannot be spilled goes on top, so that it chooses first."""
    nodes = graph.nodes
    ranked = sorted(range(len(nodes)), key=lambda index: _rank(nodes[index]))
    return [
        *_push_all(graph, [index for index in ranked if nodes[index].weight is not None]),
        *_push_all(graph, [index for index in ranked if nodes[index].weight is None]),
    ]


def _rank(node: Node) -> tuple[bool, int, int]:
    """Among equals. Select then meets first the nodes that are copied to or from a fixed register, and the
    rest by width and in program order, which colors an SSA program's single registers without waste."""
    is_hinted = any(other.fixed for web in node.webs for other, _, _ in web.copies)
    return is_hinted, node.footprint.size, -node.ranges[0][0]


def _push_all(graph: InterferenceGraph, ranked: Sequence[int]) -> Iterator[Push]:
    """Both heaps hold ranks. A candidate's score only rises, so it is refreshed when it comes to the top."""

    def score(node: int) -> float:
        return (graph.nodes[node].weight or 0) / max(1, graph.degrees[node])

    blocked = {node: rank for rank, node in enumerate(ranked) if graph.degrees[node] >= graph.limits[node]}
    colorable = [rank for rank, node in enumerate(ranked) if node not in blocked]
    candidates = [(score(node), rank) for node, rank in blocked.items()]
    heapify(candidates)
    while colorable or blocked:
        if colorable:
            node = ranked[heappop(colorable)]
        else:
            known, rank = candidates[0]
            node = ranked[rank]
            if node in blocked and known != score(node):
                heapreplace(candidates, (score(node), rank))
                continue
            heappop(candidates)
            if blocked.pop(node, None) is None:
                continue
        yield Push(graph.nodes[node], graph.degrees[node], graph.limits[node])
        for neighbor in graph.remove(node):
            if neighbor in blocked:
                heappush(colorable, blocked.pop(neighbor))
