"""The checked snapshot's control flow, with each edge matched to the reference's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from ra_engine.ir.cfg import postorder, reachable, reachable_blocks
from ra_engine.ir.code import Block, Edge
from ra_engine.ir.run import Snapshot
from ra_engine.validate.failures import ChangedControlFlow, Site
from ra_engine.validate.machine import State

_Exit = tuple[Edge | None, State]  # of a block of the reference
_DIRECTION = attrgetter("target", "logical", "physical")


@dataclass(eq=False, slots=True)
class EdgeState:
    """An edge, with the states that its source's block leaves on it.

    The reference's phis act on the first edge of a chain of added blocks.
    """

    source: str
    target: str
    edge: Edge
    logical: bool  # some lane can take it
    physical: bool
    reference_edge: Edge | None
    names: State
    places: State


class Flow:
    def __init__(self, snapshot: Snapshot, reference: Snapshot) -> None:
        self.entry = snapshot.blocks[0].name
        self.blocks = {block.name: block for block in snapshot.blocks}
        self._reference_entry = reference.blocks[0].name
        self._reference_blocks = {block.name: block for block in reference.blocks}
        targets = {block.name: [edge.target for edge in block.successors] for block in snapshot.blocks}
        if all(edge.logical and edge.physical for block in snapshot.blocks for edge in block.successors):
            self.reached = [reachable([self.entry], targets.__getitem__)] * 2
        else:
            self.reached = [reachable_blocks(snapshot.blocks, physical) for physical in (False, True)]
        order = postorder(self.entry, targets.__getitem__)
        self.order = {name: rank for rank, name in enumerate(order)}  # the reachable blocks, successors first
        self.entering: dict[str, list[EdgeState]] = defaultdict(list)
        self.leaving: dict[str, list[EdgeState]] = defaultdict(list)

    def connect(self, block: Block, places: list[State], names: list[State]) -> None:
        """Add a block's edges, given its exit states and those of the reference's block."""
        original = self._reference_blocks.get(block.name)
        originals: list[_Exit] = list(zip(original.successors if original else (), names, strict=True))
        if original is None or not _branch_alike(block, original):
            originals = self._matched(block, originals)
        for edge, state, (theirs, their_state) in zip(block.successors, places, originals, strict=True):
            logical = edge.logical and block.name in self.reached[False]
            physical = edge.physical and block.name in self.reached[True]
            edge_state = EdgeState(
                block.name, edge.target, edge, logical, physical, theirs, their_state, state
            )
            self.entering[edge.target].append(edge_state)
            self.leaving[block.name].append(edge_state)

    def _matched(self, block: Block, originals: list[_Exit]) -> list[_Exit]:
        """For each of a block's edges, the reference's best match that leads to the same block."""
        by_key: dict[object, _Exit] = {}
        for original, state in originals:
            for key in _keys(original.target, original) if original else ():
                by_key.setdefault(key, (original, state))
        return [
            next((by_key[key] for key in _keys(self._onward(edge).target, edge) if key in by_key), (None, {}))
            for edge in block.successors
        ]

    def _onward(self, edge: Edge) -> Edge:
        """Where an edge leads once the blocks that were added on it are passed."""
        passed = set()
        while edge.target not in self._reference_blocks and edge.target not in passed:
            passed.add(edge.target)
            if len(onward := self.blocks[edge.target].successors) != 1:
                break
            edge = Edge(
                onward[0].target, edge.logical and onward[0].logical, edge.physical and onward[0].physical
            )
        return edge

    def differences(self) -> Iterator[ChangedControlFlow]:
        """Where the two do not branch alike. No read can be judged then."""
        if self._onward(Edge(self.entry)).target != self._reference_entry:
            site, wanted = _last_site(self.blocks[self.entry]), (Edge(self._reference_entry),)
            yield ChangedControlFlow(site=site, block=None, expected=wanted, actual=(Edge(self.entry),))
        for name in reversed(self.order):
            block, original = self.blocks[name], self._reference_blocks.get(name)
            if original is None or _branch_alike(block, original):
                continue
            actual, expected = tuple(map(self._onward, block.successors)), original.successors
            if _targets(actual) != _targets(expected):
                yield ChangedControlFlow(site=_last_site(block), block=name, expected=expected, actual=actual)

    def has_reordered_successors(self, block: Block) -> bool:
        original = self._reference_blocks.get(block.name, block)
        actual = [self._onward(edge).target for edge in block.successors]
        expected = [edge.target for edge in original.successors]
        return actual != expected and sorted(actual) == sorted(expected)

    def from_entry(self, block: str, physical: bool) -> list[EdgeState]:
        """A shortest path to a block, on edges of the given kind if there is one."""
        physical = physical if block in self.reached[physical] else not physical
        path = []
        while (source := self.reached[physical].get(block)) is not None:
            edges = (edge for edge in self.leaving[source] if edge.edge.is_followed(physical))
            path.append(next(edge for edge in edges if edge.target == block))
            block = source
        return path[::-1]


def _last_site(block: Block) -> Site | None:
    return Site.of(block.instructions[-1], block.name) if block.instructions else None


def _branch_alike(block: Block, original: Block) -> bool:
    ours, theirs = block.successors, original.successors
    return ours == theirs or list(map(_DIRECTION, ours)) == list(map(_DIRECTION, theirs))


def _keys(target: str, edge: Edge) -> list[object]:
    return [(target, edge.logical, edge.after), (target, edge.logical), target]


def _targets(edges: tuple[Edge, ...]) -> set[tuple[str, bool]]:
    return {
        (edge.target, physical) for edge in edges for physical in (False, True) if edge.is_followed(physical)
    }
