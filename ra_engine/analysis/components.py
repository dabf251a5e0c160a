"""The connected components of a graph."""

from collections.abc import Iterable
from typing import TypeVar

Node = TypeVar("Node")


def connected(nodes: Iterable[Node], edges: Iterable[tuple[Node, Node]]) -> list[list[Node]]:
    """In the order of their first nodes."""
    group_of = {node: [node] for node in nodes}
    for edge in edges:
        small, large = sorted((group_of[node] for node in edge), key=len)
        if small is not large:
            large += small
            group_of.update(dict.fromkeys(small, large))
    return list({id(group): group for group in group_of.values()}.values())
