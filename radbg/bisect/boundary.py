"""Find where a verdict turns, over whole numbers of which some give no verdict.

0 ✓   40 ?   50 ?   100 ✗       Next come the middles of 0..40 and 50..100. Between 40 and 50,
                                where there may be no verdict at all, only a few numbers are tried.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

MAX_BLIND_TRIES = 16  # between numbers that gave no verdict


@dataclass(frozen=True)
class Boundary:
    clean: int | None  # None if no end of the range is,
    fails: int | None
    skipped: list[int]  # that were tried between the two


def find_boundary(low: int, high: int, fails: Callable[[int], bool | None]) -> Boundary:
    """Either end may be the failing one. `fails` gives None for no verdict; no number is tried twice."""
    verdicts: dict[int, bool | None] = {}

    def verdict(number: int) -> bool | None:
        if number not in verdicts:
            verdicts[number] = fails(number)
        return verdicts[number]

    first = next((number for number in _inwards(low, high) if verdict(number) is not None), None)
    if first is None:
        return Boundary(None, None, sorted(verdicts))
    last = next(number for number in _inwards(high, first) if verdict(number) is not None)
    if verdicts[first] == verdicts[last]:
        return Boundary(None, first, []) if verdicts[first] else Boundary(last, None, [])
    blind = 0
    while True:
        skipped = sorted(
            number for number, found in verdicts.items() if first < number < last and found is None
        )
        gaps = [(one, other) for one, other in pairwise([first, *skipped, last]) if other - one > 1]
        outer = [gap for gap in gaps if gap[0] == first or gap[1] == last]
        blind += not outer
        if not gaps or (not outer and blind > MAX_BLIND_TRIES):
            return Boundary(last, first, skipped) if verdicts[first] else Boundary(first, last, skipped)
        middle = sum(max(outer or gaps, key=lambda gap: gap[1] - gap[0])) // 2
        if verdict(middle) == verdicts[first]:
            first = middle
        elif verdicts[middle] is not None:
            last = middle


def _inwards(start: int, end: int) -> Iterator[int]:
    """From one end to the other, in steps that double."""
    distance = 0
    while distance < abs(end - start):
        yield start + distance if start < end else start - distance
        distance = 2 * distance or 1
    yield end
