"""Reachability, block order and loops, along either the logical or the physical edges."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from ra_engine.ir.code import Block, Edge

MAX_WEIGHTED_DEPTH = 100  # keeps frequencies finite

Node = TypeVar("Node", bound=Hashable)


def reachable(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> dict[Node, Node | None]:
    """Of any graph, breadth first: each node with its parent on a shortest path. A root has None."""
    parents: dict[Node, Node | None] = dict.fromkeys(roots)
    queue = list(parents)
    for node in queue:
        for successor in successors(node):
            if successor not in parents:
                parents[successor] = node
                queue.append(successor)
    return parents


def postorder(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Of any graph. `successors` is asked once for each node, in preorder."""
    order, seen, stack = [], {entry}, [(entry, iter(successors(entry)))]
    while stack:
        for successor in stack[-1][1]:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, iter(successors(successor))))
                break
        else:
            order.append(stack.pop()[0])
    return order


def reachable_blocks(blocks: Sequence[Block], physical: bool | None = None) -> dict[str, str | None]:
    """From the entry, along one kind of edge, or with None along both."""
    successors = {block.name: _successors(block, physical) for block in blocks}
    return reachable([blocks[0].name], successors.__getitem__)


def incoming_edges(blocks: Iterable[Block]) -> defaultdict[str, list[tuple[str, Edge]]]:
    """By block: its predecessors in listing order, reachable or not, each with its edge."""
    incoming = defaultdict(list)
    for block in blocks:
        for edge in block.successors:
            incoming[edge.target].append((block.name, edge))
    return incoming


class ControlFlow:
    """Blocks go by name. Edges that leave a block which nothing reaches are left out."""

    def __init__(self, blocks: Sequence[Block], physical: bool = True) -> None:
        self.blocks = {block.name: block for block in blocks}
        self.successors = {block.name: _successors(block, physical) for block in blocks}
        self._entered: dict[str, int] = {}
        order = postorder(blocks[0].name, self._enter)
        self._left = {name: rank for rank, name in enumerate(order)}
        self.reachable = order[::-1]
        self.order = self.reachable + [name for name in self.blocks if name not in self._entered]
        self.predecessors: dict[str, list[str]] = {name: [] for name in self.blocks}
        for name in self.order:
            if name not in self._entered:
                self.successors[name] = []
            for successor in self.successors[name]:
                self.predecessors[successor].append(name)
        self.headers: set[str] = set()
        self.enclosing: dict[str, str] = {}  # the header of the innermost loop around a block, itself aside
        self._find_loops()
        self.depth: dict[str, int] = {}
        for name in self.order:
            outer = self.depth[self.enclosing[name]] if name in self.enclosing else 0
            self.depth[name] = outer + (name in self.headers)

    def frequency(self, block: str) -> float:
        """How often a block is taken to run: ten times more for each loop around it."""
        return 10.0 ** min(self.depth[block], MAX_WEIGHTED_DEPTH)

    def is_back_edge(self, source: str, target: str) -> bool:
        return self._descends(source, target)

    def dominates(self, first: str, second: str) -> bool:
        """Whether every path from the entry to `second` leads through `first`."""
        while self._left.get(second, -1) in range(self._left.get(first, 0)):
            second = self._immediate_dominators[second]
        return first == second

    def dominator_intervals(self) -> dict[str, range]:
        """A block dominates those whose interval starts within its own."""
        sizes = dict.fromkeys(self.reachable, 1)
        for name in self.reachable[:0:-1]:
            sizes[self._immediate_dominators[name]] += sizes[name]
        intervals, free = {self.reachable[0]: range(len(sizes))}, {self.reachable[0]: 1}
        for name in self.reachable[1:]:
            parent = self._immediate_dominators[name]
            intervals[name] = range(free[parent], free[parent] + sizes[name])
            free[name], free[parent] = free[parent] + 1, intervals[name].stop
        return intervals

    @cached_property
    def _immediate_dominators(self) -> dict[str, str]:
        """Cooper, Harvey and Kennedy's iteration. A block is left later than those that it dominates."""
        dominators, is_settled = {self.reachable[0]: self.reachable[0]}, False
        while not is_settled:
            is_settled = True
            for name in self.reachable[1:]:
                common, *others = (source for source in self.predecessors[name] if source in dominators)
                for other in others:
                    while common != other:
                        common, other = sorted((common, other), key=self._left.__getitem__)
                        common = dominators[common]
                is_settled &= dominators.get(name) == common
                dominators[name] = common
        return dominators

    def loops_left(self, source: str, target: str) -> int:
        entered = target in self.headers and not self.is_back_edge(source, target)
        return max(0, self.depth[source] - self.depth[target] + entered)

    def _descends(self, block: str, ancestor: str) -> bool:
        return self._entered[ancestor] <= self._entered[block] and self._left[block] <= self._left[ancestor]

    def _enter(self, name: str) -> Iterable[str]:
        self._entered[name] = len(self._entered)
        return reversed(self.successors[name])

    def _find_loops(self) -> None:
        """Inner loops first; each is then collapsed into its header, so no block is walked twice."""
        collapsed: dict[str, str] = {}
        for header in reversed(self._entered):
            pending = [source for source in self.predecessors[header] if self.is_back_edge(source, header)]
            if pending:
                self.headers.add(header)
            while pending:
                name = _outermost(collapsed, pending.pop())
                if name != header and self._descends(name, header):
                    collapsed[name] = self.enclosing[name] = header
                    pending += self.predecessors[name]


def _successors(block: Block, physical: bool | None) -> list[str]:
    targets = [edge.target for edge in block.successors if physical is None or edge.is_followed(physical)]
    return targets if len(targets) < 2 else list(dict.fromkeys(targets))


def _outermost(collapsed: dict[str, str], name: str) -> str:
    path = []
    while name in collapsed:
        path.append(name)
        name = collapsed[name]
    for inner in path:
        collapsed[inner] = name
    return name


class Flows:
    """Both graphs of one function."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.physical = ControlFlow(blocks)
        same = all(edge.logical == edge.physical for block in blocks for edge in block.successors)
        self.logical = self.physical if same else ControlFlow(blocks, physical=False)

    def along(self, physical: bool) -> ControlFlow:
        return self.physical if physical else self.logical
