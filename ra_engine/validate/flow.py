"""The checked snapshot's control flow, with each edge matched to the reference's."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from ra_engine.ir.code import Block, Edge
from ra_engine.ir.run import Snapshot
from ra_engine.validate.machine import State


@dataclass(eq=False, slots=True)
class Crossing:
    """An edge, with the states that its source's block leaves on it.

    The reference's phis act on the first edge of a chain of added blocks.
    """

    source: str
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
        self.reached = [self._reached(physical) for physical in (False, True)]
        self.order = self._postorder()
        self.entering: dict[str, list[Crossing]] = defaultdict(list)
        self.leaving: dict[str, list[Crossing]] = defaultdict(list)
        self._first_crossings: dict[bool, dict[str, Crossing | None]] = {}

    def _reached(self, physical: bool) -> set[str]:
        reached, work = {self.entry}, [self.entry]
        while work:
            for edge in self.blocks[work.pop()].successors:
                if edge.target not in reached and (edge.physical if physical else edge.logical):
                    reached.add(edge.target)
                    work.append(edge.target)
        return reached

    def _postorder(self) -> dict[str, int]:
        """The reachable blocks, successors first."""
        order: dict[str, int] = {}
        seen = {self.entry}
        stack = [(self.entry, iter(self.blocks[self.entry].successors))]
        while stack:
            edge = next((edge for edge in stack[-1][1] if edge.target not in seen), None)
            if edge:
                seen.add(edge.target)
                stack.append((edge.target, iter(self.blocks[edge.target].successors)))
            else:
                order[stack.pop()[0]] = len(order)
        return order

    def connect(self, block: Block, places: list[State], names: list[State]) -> None:
        """Add a block's edges, given its exit states and those of the reference's block."""
        original = self._reference_blocks.get(block.name)
        originals: list[tuple[Edge | None, State]] = list(
            zip(original.successors if original else (), names, strict=True)
        )
        if original is None or _outline(original) != _outline(block):
            originals = self._matched(block, originals)
        for edge, state, (reference_edge, name_state) in zip(
            block.successors, places, originals, strict=True
        ):
            logical = edge.logical and block.name in self.reached[False]
            physical = edge.physical and block.name in self.reached[True]
            crossing = Crossing(block.name, edge, logical, physical, reference_edge, name_state, state)
            self.entering[edge.target].append(crossing)
            self.leaving[block.name].append(crossing)

    def _matched(
        self, block: Block, originals: list[tuple[Edge | None, State]]
    ) -> list[tuple[Edge | None, State]]:
        """For each of a block's edges, the likest of the reference's that leads to the same block."""
        likest: dict[object, tuple[Edge | None, State]] = {}
        for original, state in originals:
            for key in _keys(original.target, original) if original else ():
                likest.setdefault(key, (original, state))
        return [
            next((likest[key] for key in _keys(self._onward(edge).target, edge) if key in likest), (None, {}))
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

    def differences(self) -> Iterator[tuple[Block, str]]:
        """Where the two do not branch alike. No read can be judged then."""
        if self._onward(Edge(self.entry)).target != self._reference_entry:
            yield (
                self.blocks[self.entry],
                f"the entry is {self.entry}, but the reference's is {self._reference_entry}",
            )
        for name in reversed(self.order):
            block, original = self.blocks[name], self._reference_blocks.get(name)
            if original is None or _outline(block) == _outline(original):
                continue
            found, wanted = (
                _targets(tuple(map(self._onward, block.successors))),
                _targets(original.successors),
            )
            if found != wanted:
                yield (
                    block,
                    f"{name} leads to {found or 'no block'}, but in the reference to {wanted or 'none'}",
                )

    def from_entry(self, block: str, physical: bool) -> list[Crossing]:
        """A shortest way to a block, on edges of the given kind if there is one."""
        for kind in (physical, not physical):
            first = self._first_crossings_on(kind)
            if block in first:
                way = []
                while crossing := first[block]:
                    way.append(crossing)
                    block = crossing.source
                return way[::-1]
        return []

    def _first_crossings_on(self, physical: bool) -> dict[str, Crossing | None]:
        if physical not in self._first_crossings:
            first = self._first_crossings[physical] = {self.entry: None}
            work = deque([self.entry])
            while work:
                for crossing in self.leaving[work.popleft()]:
                    if crossing.edge.target not in first and (
                        crossing.physical if physical else crossing.logical
                    ):
                        first[crossing.edge.target] = crossing
                        work.append(crossing.edge.target)
        return self._first_crossings[physical]


def _outline(block: Block) -> list[tuple[str, bool, bool]]:
    return [(edge.target, edge.logical, edge.physical) for edge in block.successors]


def _keys(target: str, edge: Edge) -> list[object]:
    return [(target, edge.logical, edge.after), (target, edge.logical), target]


def _targets(edges: tuple[Edge, ...]) -> str:
    logical = {edge.target for edge in edges if edge.logical}
    physical = {edge.target for edge in edges if edge.physical}
    return ", ".join(
        name + ("" if name in logical & physical else " (logical)" if name in logical else " (physical)")
        for name in sorted(logical | physical)
    )
