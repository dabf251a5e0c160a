"""Block order and loops, along either the logical or the physical edges."""

from collections.abc import Iterator, Sequence

from ra_engine.ir.code import Block

MAX_WEIGHTED_DEPTH = 100  # keeps frequencies finite


class ControlFlow:
    """Blocks go by name. Edges that leave a block which nothing reaches are left out."""

    def __init__(self, blocks: Sequence[Block], physical: bool = True) -> None:
        self.blocks = {block.name: block for block in blocks}
        self.successors = {block.name: _successors(block, physical) for block in blocks}
        self._entered: dict[str, int] = {}
        self._left: dict[str, int] = {}
        self.reachable = self._reverse_postorder(blocks[0].name)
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

    def loops_left(self, source: str, target: str) -> int:
        entered = target in self.headers and not self.is_back_edge(source, target)
        return max(0, self.depth[source] - self.depth[target] + entered)

    def _descends(self, block: str, ancestor: str) -> bool:
        return self._entered[ancestor] <= self._entered[block] < self._left[ancestor]

    def _reverse_postorder(self, entry: str) -> list[str]:
        postorder = []
        self._entered[entry] = 0
        stack: list[tuple[str, Iterator[str]]] = [(entry, reversed(self.successors[entry]))]
        while stack:
            name, rest = stack[-1]
            successor = next((other for other in rest if other not in self._entered), None)
            if successor is None:
                self._left[name] = len(self._entered)
                postorder.append(stack.pop()[0])
            else:
                self._entered[successor] = len(self._entered)
                stack.append((successor, reversed(self.successors[successor])))
        return postorder[::-1]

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


def _successors(block: Block, physical: bool) -> list[str]:
    edges = (edge for edge in block.successors if (edge.physical if physical else edge.logical))
    return list(dict.fromkeys(edge.target for edge in edges))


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
