"""Seeded paths through a function. They are chosen before any code runs, so two runs take the same.

The wave walks physical edges. One lane rides along: it is active in a block when its last active
block is a logical predecessor.

    b0 -> then, else        then -> else physical, then -> merge logical        else -> merge
    the wave goes b0, then, else, merge; the lane leaves `then` for `merge` and is inactive in `else`
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from ra_engine.ir.code import Block, Edge

FREE_VISITS = 3  # of one block, after which the wave heads for the goal
RECONVERGING_VISITS = 8  # of one block, after which it no longer goes out of its way for the lane
MEAN_VISITS = 4  # of all blocks, after which it heads for the goal everywhere


class EdgeKey(NamedTuple):
    """An edge, named so that it is found again in a snapshot that has added blocks on edges."""

    target: str
    rank: int  # among the block's edges of the same kind to that target


class Visit(NamedTuple):
    block: str
    active: bool
    wave: EdgeKey | None = None  # None where the path ends
    lane: EdgeKey | None = None  # None where the lane is inactive, or never active again


def edges_by_key(edges: Iterable[tuple[str, Edge]], physical: bool) -> dict[EdgeKey, Edge]:
    """The edges of one kind, each given with the block that it finally leads to."""
    found: dict[EdgeKey, Edge] = {}
    ranks: dict[str, int] = {}
    for target, edge in edges:
        if edge.physical if physical else edge.logical:
            ranks[target] = ranks.get(target, -1) + 1
            found[EdgeKey(target, ranks[target])] = edge
    return found


def leaving_position(block: Block, edge: Edge | None) -> int:
    """How many of the block's instructions run before the edge is taken."""
    if edge is None or edge.after is None:
        return len(block.instructions)
    return 1 + [instruction.id for instruction in block.instructions].index(edge.after)


class PathChooser:
    """Prefers edges that none of its paths has taken yet."""

    def __init__(self, blocks: Sequence[Block], seed: int) -> None:
        self._entry = blocks[0].name
        self._blocks = {block.name: block for block in blocks}
        edges = {block.name: [(edge.target, edge) for edge in block.successors] for block in blocks}
        self._physical = {name: edges_by_key(leaving, True) for name, leaving in edges.items()}
        self._logical = {name: edges_by_key(leaving, False) for name, leaving in edges.items()}
        self._exits = {
            name
            for name, leaving in self._physical.items()
            if all(edge.after is not None for edge in leaving.values())
        }
        self._random = Random(seed)
        self._taken: set[tuple[str, bool, EdgeKey | None]] = set()

    def covering_paths(self, most: int) -> Iterator[list[Visit]]:
        """Paths to an exit, until two in a row take no new edge. A loop with no way out is cut."""
        distances = self._distances(self._exits)
        idle = 0
        for _ in range(most):
            known = len(self._taken)
            yield self._walk(distances, None)
            idle = idle + 1 if len(self._taken) == known else 0
            if idle == 2:
                return

    def path_to(self, goal: str, attempts: int = 16) -> list[Visit] | None:
        """A path that ends on first entering `goal`, if possible with the lane active."""
        distances = self._distances([goal])
        if self._entry not in distances:
            return None
        for _ in range(attempts):
            path = self._walk(distances, goal)
            if path[-1].active:
                break
        return path

    def _distances(self, goals: Iterable[str]) -> dict[str, int]:
        predecessors = defaultdict(list)
        for name, leaving in self._physical.items():
            for key in leaving:
                predecessors[key.target].append(name)
        distances = dict.fromkeys(goals, 0)
        queue = deque(distances)
        while queue:
            name = queue.popleft()
            for predecessor in predecessors[name]:
                if predecessor not in distances:
                    distances[predecessor] = distances[name] + 1
                    queue.append(predecessor)
        return distances

    def _walk(self, distances: dict[str, int], goal: str | None) -> list[Visit]:
        path: list[Visit] = []
        visits: Counter[str] = Counter()
        budget = MEAN_VISITS * len(self._blocks) + 32
        name, active, last_active = self._entry, True, 0
        while name != goal:
            visits[name] += 1
            options: list[EdgeKey | None] = [
                key for key in self._physical[name] if goal is None or key.target in distances
            ]
            if goal is None and name in self._exits:
                options.append(None)
            if not active and visits[name] <= RECONVERGING_VISITS:
                options = [t for t in options if t and self._lane_edge(path[last_active], t)] or options
            if visits[name] > FREE_VISITS or len(path) > budget:
                options = _nearest(options, distances)
            key = self._choose(name, active, options)
            path.append(Visit(name, active, key))
            if key is None:
                return path
            if active:
                last_active = len(path) - 1
            lane = self._lane_edge(path[last_active], key)
            if lane:
                path[last_active] = path[last_active]._replace(lane=lane)
            name, active = key.target, lane is not None
        return [*path, Visit(name, active)]

    def _choose(self, name: str, active: bool, options: list[EdgeKey | None]) -> EdgeKey | None:
        fresh = [key for key in options if (name, active, key) not in self._taken]
        key = self._random.choice(fresh or options)
        self._taken.add((name, active, key))
        return key

    def _lane_edge(self, last_active: Visit, entering: EdgeKey) -> EdgeKey | None:
        """The logical edge by which the lane gets to where the wave is going."""
        logical = self._logical[last_active.block]
        key = entering if entering in logical else EdgeKey(entering.target, 0)
        if key not in logical or last_active.wave is None:
            return None
        block, wave = self._blocks[last_active.block], self._physical[last_active.block][last_active.wave]
        return key if leaving_position(block, logical[key]) <= leaving_position(block, wave) else None


def _nearest(options: list[EdgeKey | None], distances: dict[str, int]) -> list[EdgeKey | None]:
    leading = [key for key in options if key and key.target in distances]
    if None in options or not leading:
        return [None]
    least = min(distances[key.target] for key in leading)
    return [key for key in leading if distances[key.target] == least]
