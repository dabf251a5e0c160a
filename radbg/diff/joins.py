"""Which values were joined otherwise. A group with another representative is still the same group."""

from collections import defaultdict

from ra_engine.ir.run import Join
from ra_engine.ir.text.write import value_text
from radbg.diff.alignment import Alignment, Side


class JoinChanges:
    """Each group pairs with the one that has most of its values. The values that are left over changed."""

    def __init__(self, alignment: Alignment) -> None:
        self._sides = _Groups(alignment.left), _Groups(alignment.right)
        self._changed: set[str] = set()
        if not (alignment.left.snapshot.joins or alignment.right.snapshot.joins):
            return
        shared: dict[tuple[str, str, int], list[str]] = defaultdict(list)
        for ours, theirs in alignment.values.items():
            was, now = self._sides[0].join(ours), self._sides[1].join(theirs)
            shared[was.representative, now.representative, now.offset - was.offset].append(ours)
        paired: tuple[set[str], set[str]] = set(), set()
        for key in sorted(shared, key=lambda key: (-len(shared[key]), key[0] != key[1])):
            if key[0] in paired[0] or key[1] in paired[1]:
                self._changed.update(shared[key])
            else:
                paired[0].add(key[0])
                paired[1].add(key[1])

    def of(self, ours: str, theirs: str) -> tuple[str, str] | None:
        """How it was joined and how it is, if that changed."""
        return (self._sides[0].text(ours), self._sides[1].text(theirs)) if ours in self._changed else None


class _Groups:
    def __init__(self, side: Side) -> None:
        self._joins = side.snapshot.joins or {}
        self._members: dict[str, dict[str, None]] = {}
        for name, join in self._joins.items():
            self._members.setdefault(join.representative, {join.representative: None})[name] = None

    def join(self, name: str) -> Join:
        return self._joins.get(name) or Join(name, 0)

    def text(self, name: str) -> str:
        join = self.join(name)
        members = self._members.get(join.representative, {})
        other = next((member for member in members if member != name), None)
        if other is None:
            return "not joined"
        offset = join.offset - self.join(other).offset
        more = f" and {len(members) - 2} more" if len(members) > 2 else ""
        return f"joined to {f'byte {offset} of ' if offset else ''}{value_text(other)}{more}"
