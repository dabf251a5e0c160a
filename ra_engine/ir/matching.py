"""Pair the items of two listings, by one key after another, in time n log n for each key.

Each step pairs only what the steps before it left, so the strongest key comes first. The pairs that keep
their order are anchors. They cut both listings into gaps, and a weak key pairs only within a gap:

    left    load  copy  add  copy  store         load, add and store are unique, so they pair first;
    right   load        add  copy  store         then the second copy is the only one in its gap
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Key = Callable[[Item], Hashable]
_Unpaired = tuple[list[int], list[int]]  # the indexes without a partner, on each side


class Match(NamedTuple, Generic[Item]):
    left: Item | None
    right: Item | None
    is_moved: bool = False


class Gap(NamedTuple, Generic[Item]):
    """What has no partner between two anchors."""

    anchor: Item | None  # the left one of the pair before it
    left: list[Item]
    right: list[Item]


class Matching(Generic[Item]):
    """An item whose key is None is left alone."""

    def __init__(self, left: Sequence[Item], right: Sequence[Item]) -> None:
        self._left, self._right = left, right
        self._partners: dict[int, int] = {}  # from left to right
        self._rest: _Unpaired = list(range(len(left))), list(range(len(right)))

    def pair_unique(self, key: Key[Item]) -> None:
        """Wherever they stand, those whose key each side has once."""
        self._pair(self._unpaired(), key, _once_each)

    def pair_by_rank(self, key: Key[Item], in_gaps: bool = False) -> None:
        """The first of a key with the first, the second with the second."""
        for gap in self._gaps() if in_gaps else [self._unpaired()]:
            self._pair(gap, key, lambda left, right: True)

    def pair_balanced(self, key: Key[Item], accept: Callable[[Item, Item], bool] | None = None) -> None:
        """By rank, those whose key both sides have equally often. `accept` may refuse a pair."""
        self._pair(self._unpaired(), key, int.__eq__, accept)

    def pair_in_gaps(self, key: Key[Item]) -> None:
        """In each gap, the equal runs at both ends, and then what is unique in the rest."""
        for left, right in self._gaps():
            for _ in range(2):
                left.reverse()
                right.reverse()
                while left and right and key(self._left[left[-1]]) == key(self._right[right[-1]]) is not None:
                    self._partners[left.pop()] = right.pop()
            self._pair((left, right), key, _once_each)

    def pair_replacements(self) -> None:
        """Where one item stands in the place of another."""
        self._partners.update((left[0], right[0]) for left, right in self._gaps() if len(left + right) == 2)

    def pairs(self) -> Iterator[tuple[Item, Item]]:
        return ((self._left[left], self._right[right]) for left, right in self._partners.items())

    def partner_indexes(self) -> list[int | None]:
        """For each item of the right side, where its partner stands on the left."""
        lefts = dict(zip(self._partners.values(), self._partners, strict=True))
        return list(map(lefts.get, range(len(self._right))))

    def gaps(self) -> Iterator[Gap[Item]]:
        """In order. One side of a gap may be empty."""
        for start, (left, right) in self._anchored_gaps():
            yield Gap(
                self._left[start - 1] if start else None,
                [self._left[index] for index in left],
                [self._right[index] for index in right],
            )

    def matches(self) -> Iterator[Match[Item]]:
        """Every item once, in the left side's order."""
        taken = set(self._partners.values())
        left_start = right_start = 0
        for left_end, right_end in [*_longest_rising(self._partners), (len(self._left), len(self._right))]:
            for left in range(left_start, left_end):
                right = self._partners.get(left)
                yield Match(
                    self._left[left], None if right is None else self._right[right], right is not None
                )
            added = (right for right in range(right_start, right_end) if right not in taken)
            yield from (Match(None, self._right[right]) for right in added)
            if left_end < len(self._left):
                yield Match(self._left[left_end], self._right[right_end])
            left_start, right_start = left_end + 1, right_end + 1

    def _pair(
        self,
        gap: _Unpaired,
        key: Key[Item],
        counts_fit: Callable[[int, int], bool],
        accept: Callable[[Item, Item], bool] | None = None,
    ) -> None:
        if not all(gap):
            return
        left_keys = list(map(key, map(self._left.__getitem__, gap[0])))
        right_keys = list(map(key, map(self._right.__getitem__, gap[1])))
        if left_keys == right_keys and counts_fit is not _once_each:  # as is usual, nothing came or moved
            found = [
                (left, right) for left, right, own in zip(*gap, left_keys, strict=True) if own is not None
            ]
        else:
            lefts, rights = _grouped(gap[0], left_keys), _grouped(gap[1], right_keys)
            found = [
                pair
                for own, left in lefts.items()
                if (right := rights.get(own)) and counts_fit(len(left), len(right))
                for pair in zip(left, right, strict=False)
            ]
        if accept:
            found = [(left, right) for left, right in found if accept(self._left[left], self._right[right])]
        self._partners.update(found)

    def _unpaired(self) -> _Unpaired:
        left, right = self._rest
        if len(left) + len(self._partners) > len(self._left):
            taken = set(self._partners.values())
            left = [index for index in left if index not in self._partners]
            self._rest = left, [index for index in right if index not in taken]
        return self._rest

    def _gaps(self) -> list[_Unpaired]:
        """Those in which something is left to pair."""
        return [gap for _, gap in self._anchored_gaps() if all(gap)] if all(self._unpaired()) else []

    def _anchored_gaps(self) -> list[tuple[int, _Unpaired]]:
        """Each with the index at which it starts on the left."""
        if not any(self._unpaired()):
            return []
        anchors = _longest_rising(self._partners)
        gaps: dict[int, _Unpaired] = defaultdict(lambda: ([], []))
        for side, indexes in enumerate(self._rest):
            bounds = [anchor[side] for anchor in anchors]
            for index in indexes:
                gaps[bisect_left(bounds, index)][side].append(index)
        return [(anchors[rank - 1][0] + 1 if rank else 0, gaps[rank]) for rank in sorted(gaps)]


def _once_each(left: int, right: int) -> bool:
    return left == right == 1


def _grouped(indexes: list[int], keys: list[Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for index, key in zip(indexes, keys, strict=True):
        groups[key].append(index)
    groups.pop(None, None)
    return groups


def _longest_rising(partners: dict[int, int]) -> list[tuple[int, int]]:
    """The most pairs that do not cross, by patience sorting."""
    pairs = sorted(partners.items())
    rights = [right for _, right in pairs]
    if rights == sorted(rights):
        return pairs
    tops: list[int] = []  # of the piles, as indexes of the left side
    before: dict[int, int | None] = {}
    for left, right in pairs:
        pile = bisect_left(tops, right, key=partners.__getitem__)
        before[left] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [left]
    chain = []
    last: int | None = tops[-1]
    while last is not None:
        chain.append((last, partners[last]))
        last = before[last]
    return chain[::-1]
