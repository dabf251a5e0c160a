"""The simplify stack and a node's neighbors at one decision, worked out from a pass's pushes and pops."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ra_engine.ir.tables import Decision, GraphNode, Ranges
from ra_engine.trace.read_snapshot import TracedSnapshot


class Pushed(NamedTuple):
    number: int  # of the decision
    name: str
    node: GraphNode


class Moment(NamedTuple):
    """One push or pop."""

    coloring: "Coloring"
    decision: Decision
    pushed: Pushed

    @property
    def is_pop(self) -> bool:
        return self.decision.number != self.pushed.number

    def stack(self) -> list[Pushed]:
        """From the top. The node itself is there: it has just been pushed, or is being popped."""
        of_graph = self.coloring.graphs[self.pushed.node.graph]
        return of_graph[bisect_left(of_graph, (self.pushed.number,)) :: -1]


class Coloring:
    """Pops are looked up when they are shown, since a large pass has tens of thousands."""

    def __init__(self, snapshot: TracedSnapshot) -> None:
        assert snapshot.decisions is not None
        self.snapshot, self._table = snapshot, snapshot.decisions
        self.graphs: dict[str, list[Pushed]] = {}
        self._pushes: dict[int | None, Pushed] = {}
        for index in self._table.by_kind.get("simplify") or ():
            decision = self._table[index]
            if decision.node and decision.values:
                pushed = self._pushes[decision.number] = Pushed(
                    decision.number, decision.values[0], decision.node
                )
                self.graphs.setdefault(decision.node.graph, []).append(pushed)

    def moment(self, decision: Decision) -> Moment | None:
        pushed = self._pushes.get(decision.number) or self._pushes.get(decision.follows)
        return Moment(self, decision, pushed) if pushed else None

    def moment_of(self, name: str) -> Moment | None:
        """The value's last pop, else its push."""
        moments = map(self.moment, reversed(self._about([name])))
        return next(filter(None, moments), None)

    def pops(self, pushed: Pushed) -> list[Decision]:
        """One, or after that one for each part of a node that was taken apart."""
        pops = [decision for decision in self._about([pushed.name]) if decision.follows == pushed.number]
        if pops and pops[0].location is None:
            pops = [decision for decision in self._about(pops[0].values) if decision.follows == pushed.number]
        return pops

    def neighbors(self, pushed: Pushed) -> list[Pushed]:
        """From the top of the full stack, which is the order in which they are colored."""
        live = pushed.node.live
        return [
            other
            for other in reversed(self.graphs[pushed.node.graph] if live else [])
            if (theirs := other.node.live)
            and theirs[0][0] < live[-1][1]
            and live[0][0] < theirs[-1][1]
            and other is not pushed
            and _overlap(live, theirs)
        ]

    def _about(self, names: Iterable[str]) -> Sequence[Decision]:
        indexes = {index for name in names for index in self._table.by_value.get(name) or ()}
        return [self._table[index] for index in sorted(indexes)]


def _overlap(one: Ranges, other: Ranges) -> bool:
    few, many = sorted((one, other), key=len)
    return any((index := bisect_left(many, (end,))) and start < many[index - 1][1] for start, end in few)


def has_pushes(snapshot: TracedSnapshot) -> bool:
    return bool(snapshot.decisions and snapshot.decisions.by_kind.get("simplify"))


coloring_of = lru_cache(4)(Coloring)
