"""Which recorded join first laid two values over each other."""

from collections.abc import Iterable, Sequence

from ra_engine.ir.code import Operand
from ra_engine.ir.copies import walk_back
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Location


class JoinHistory:
    """A union-find that compresses no path, so that each link keeps the decision which made it."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        """Of the joins that hold in the last pass, or that it turned into registers."""
        last = len(snapshots) - 1
        if snapshots[last].joins is None and last:
            last -= 1
        self._joins = snapshots[last].joins or {}
        while last and self._joins and snapshots[last - 1].joins == self._joins:
            last -= 1
        self.snapshot = snapshots[last]  # of the pass that made them
        self._links: dict[str, tuple[str, Decision]] = {}
        self._sizes: dict[str, int] = {}
        for decision in self.snapshot.decisions or ():
            for name in () if decision.declined or not self._joins else decision.values[1:]:
                if self._join(name).representative == self._join(decision.values[0]).representative:
                    self._unite(name, decision.values[0], decision)

    def first_overlap(self, pairs: Iterable[tuple[Operand, Operand]]) -> Decision | None:
        found = filter(None, (self.overlap(*pair) for pair in pairs))
        return min(found, key=lambda decision: decision.number, default=None)

    def overlap(self, one: Operand, other: Operand) -> Decision | None:
        if not (one.value and other.value):
            return None
        names = one.value.name, other.value.name
        if not self._home(names[0], one).overlaps(self._home(names[1], other)):
            return None
        ours, theirs = map(self._ancestry, names)
        between = (self._links[name][1] for name in set(ours) ^ set(theirs))
        return (
            max(between, key=lambda decision: decision.number, default=None)
            if ours[-1] == theirs[-1]
            else None
        )

    def _join(self, name: str) -> Join:
        return self._joins.get(name) or Join(name, 0)

    def _home(self, name: str, operand: Operand) -> Location:
        join = self._join(name)
        return Location(join.representative, join.offset + operand.offset, operand.size)

    def _ancestry(self, name: str) -> list[str]:
        return list(walk_back(name, lambda child: self._links[child][0] if child in self._links else None))

    def _unite(self, one: str, other: str, decision: Decision) -> None:
        roots = self._ancestry(one)[-1], self._ancestry(other)[-1]
        small, large = sorted(roots, key=lambda root: self._sizes.setdefault(root, 1))
        if small != large:
            self._links[small] = large, decision
            self._sizes[large] += self._sizes[small]
