"""Undirected graphs, given as their edges. Nodes keep the order in which they first appear."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def neighbours_of(pairs: Iterable[tuple[T, T]]) -> dict[T, list[T]]:
    neighbours: dict[T, list[T]] = defaultdict(list)
    for first, second in pairs:
        neighbours[first].append(second)
        neighbours[second].append(first)
    return neighbours


def components(pairs: Iterable[tuple[T, T]]) -> Iterator[list[T]]:
    """Each set of connected nodes, breadth first."""
    neighbours = neighbours_of(pairs)
    seen = set()
    for start in neighbours:
        if start in seen:
            continue
        seen.add(start)
        members = [start]
        for member in members:
            for neighbour in neighbours[member]:
                if neighbour not in seen:
                    seen.add(neighbour)
                    members.append(neighbour)
        yield members
