"""Pair the items of two sequences, by one key after another, in time n log n for each key.

The pairs that keep their order cut both sequences into gaps, and a weak key pairs only within a gap:

    left    load  copy  add  copy  store         load, add and store are unique, so they pair first;
    right   load        add  copy  store         then the second copy is the only one in its gap
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Gap = tuple[list[int], list[int]]  # the indexes without a partner, on each side


class Match(NamedTuple, Generic[Item]):
    left: Item | None
    right: Item | None
    is_moved: bool = False


class Matching(Generic[Item]):
    """An item whose key is None is left alone."""

    def __init__(self, left: Sequence[Item], right: Sequence[Item]) -> None:
        self._left, self._right = left, right
        self._partners: dict[int, int] = {}

    def pair_unique(self, key: Callable[[Item], Hashable]) -> None:
        """Wherever they stand, those whose key each side has once."""
        for gap in self._whole():
            self._pair(gap, key, only_unique=True)

    def pair_in_gaps(self, key: Callable[[Item], Hashable]) -> None:
        """In each gap, the equal runs at both ends, and then what is unique in the rest."""
        for left, right in self._gaps():
            for _ in range(2):
                left.reverse()
                right.reverse()
                while left and right and key(self._left[left[-1]]) == key(self._right[right[-1]]) is not None:
                    self._partners[left.pop()] = right.pop()
            self._pair((left, right), key, only_unique=True)

    def pair_by_rank(self, key: Callable[[Item], Hashable], in_gaps: bool) -> None:
        """The first of a key with the first, the second with the second."""
        for gap in self._gaps() if in_gaps else self._whole():
            self._pair(gap, key, only_unique=False)

    def pair_replacements(self) -> None:
        """Where one item stands in the place of another."""
        self._partners.update((left[0], right[0]) for left, right in self._gaps() if len(left + right) == 2)

    def pairs(self) -> Iterator[tuple[Item, Item]]:
        return ((self._left[left], self._right[right]) for left, right in self._partners.items())

    def matches(self) -> Iterator[Match[Item]]:
        """Every item once, in the left side's order."""
        taken = set(self._partners.values())
        for lefts, rights in self._stretches():
            for left in lefts:
                is_paired = left in self._partners
                yield Match(
                    self._left[left], self._right[self._partners[left]] if is_paired else None, is_paired
                )
            yield from (Match(None, self._right[right]) for right in rights if right not in taken)
            if lefts.stop < len(self._left):
                yield Match(self._left[lefts.stop], self._right[rights.stop])

    def _pair(self, gap: Gap, key: Callable[[Item], Hashable], only_unique: bool) -> None:
        groups: dict[Hashable, Gap] = defaultdict(lambda: ([], []))
        for side, items in enumerate((self._left, self._right)):
            for index in gap[side]:
                groups[key(items[index])][side].append(index)
        groups.pop(None, None)
        for left, right in groups.values():
            if not only_unique or len(left) == len(right) == 1:
                self._partners.update(zip(left, right, strict=False))

    def _whole(self) -> list[Gap]:
        return self._unpaired([(range(len(self._left)), range(len(self._right)))])

    def _gaps(self) -> list[Gap]:
        is_done = len(self._partners) == min(len(self._left), len(self._right))
        return [] if is_done else self._unpaired(self._stretches())

    def _unpaired(self, stretches: list[tuple[range, range]]) -> list[Gap]:
        taken = set(self._partners.values())
        gaps = (
            (
                [each for each in left if each not in self._partners],
                [each for each in right if each not in taken],
            )
            for left, right in stretches
            if left and right
        )
        return [gap for gap in gaps if all(gap)]

    def _stretches(self) -> list[tuple[range, range]]:
        """What lies before each pair that is in order, and after the last."""
        stretches, left_start, right_start = [], 0, 0
        for left, right in [*_longest_rising(self._partners), (len(self._left), len(self._right))]:
            stretches.append((range(left_start, left), range(right_start, right)))
            left_start, right_start = left + 1, right + 1
        return stretches


def _longest_rising(partners: dict[int, int]) -> list[tuple[int, int]]:
    """The most pairs that do not cross, by patience sorting."""
    tops: list[int] = []  # of the piles, as indexes of the left side
    before: dict[int, int | None] = {}
    for left in sorted(partners):
        pile = bisect_left(tops, partners[left], key=partners.__getitem__)
        before[left] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [left]
    chain = []
    last = tops[-1] if tops else None
    while last is not None:
        chain.append((last, partners[last]))
        last = before[last]
    return chain[::-1]
