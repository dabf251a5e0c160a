"""Simplify and select: one register for each bundle of a file, for the whole of its life.

There is no interference graph. A degree is counted from the intervals, and `Occupancy` tells which
registers the colored neighbours have. Bundles whose degree guarantees them a register go last. Of the
others the widest go first, and then they go in program order, which colors an SSA program's single
registers without waste. A bundle that fits nowhere is taken apart, and its webs try alone.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ra_engine.analysis.intervals import Range
from ra_engine.analysis.masks import lowest, span, starts_touching
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.ir.target import RegisterClass, RegisterFile
from ra_engine.passes.color.webs import Bundle, Web

Taken = Sequence[tuple[int, list[Range]]]  # masks of bytes, and when they are taken


def overlap_space(cls: RegisterClass) -> str:
    """Values can collide if they have the same space: half and full registers are bytes of one file."""
    return cls.file


@dataclass(frozen=True, slots=True)
class Choice:
    webs: list[Web]
    start: int | None  # of the first web; None where nothing is free
    others: int  # a mask of the other starts that were free
    degree: int
    preferred: Web | None = None  # the other side of the copy that this saves
    taken_apart: bool = False


class Selection:
    def __init__(
        self, file: RegisterFile, points: int, taken: Taken, space: Callable[[RegisterClass], str]
    ) -> None:
        self.starts: dict[Web, int] = {}
        self.choices: list[Choice] = []
        self.complete = True
        self._file, self._points, self._taken, self._space = file, points, taken, space
        self._occupancies: dict[str, Occupancy] = {}
        self._hinted = Occupancy(points)  # by webs that are copied to or from a fixed register

    def occupancy(self, cls: RegisterClass) -> Occupancy:
        space = self._space(cls)
        if space not in self._occupancies:
            self._occupancies[space] = Occupancy(self._points)
            for mask, ranges in self._taken:
                self._occupancies[space].take(ranges, mask)
        return self._occupancies[space]

    def color(self, webs: Iterable[Web]) -> None:
        bundles = list(dict.fromkeys(web.bundle for web in webs if not web.fixed))
        extents = {bundle: _extent(bundle) for bundle in bundles}
        degrees = self._degrees(extents)
        for web in (web for bundle in bundles for web in bundle.webs):
            for other, _, distance in web.copies:
                if other.fixed and other.fixed.start + distance >= 0:
                    self._hinted.take(web.ranges, span(other.fixed.start + distance, web.size))

        def priority(bundle: Bundle) -> tuple[bool, bool, bool, int, int]:
            wants_fixed = any(other.fixed for web in bundle.webs for other, _, _ in web.copies)
            is_easy = degrees[bundle] + bundle.size // self._file.size < self._file.limit
            return not bundle.webs[0].pinned, not wants_fixed, is_easy, -bundle.size, extents[bundle][0]

        for bundle in sorted(bundles, key=priority):
            if self._place(bundle.webs, degrees[bundle]):
                continue
            if len(bundle.webs) == 1:
                self.complete = False
                continue
            for web in sorted(bundle.webs, key=lambda web: (-web.size, web.ranges[0])):
                self.complete &= self._place([web], degrees[bundle])

    def _degrees(self, extents: dict[Bundle, Range]) -> dict[Bundle, int]:
        """At most how many of a bundle's starting registers its neighbours can take away.

        A neighbour bars its own registers, those from which the bundle would run into it, and what
        alignment then wastes.
        """
        begun = sorted((start, bundle.size) for bundle, (start, _) in extents.items())
        ended = sorted((end, bundle.size) for bundle, (_, end) in extents.items())
        size_begun, size_ended = ([0, *accumulate(size for _, size in events)] for events in (begun, ended))
        unit, degrees = self._file.size, {}
        for bundle, (start, end) in extents.items():
            before, over = bisect_left(begun, (end, 0)), bisect_right(ended, (start + 1, 0))
            waste = max(0, bundle.size + bundle.webs[0].cls.alignment(bundle.size) - 2 * unit)
            barred = size_begun[before] - size_ended[over] - bundle.size + waste * (before - over - 1)
            degrees[bundle] = max(0, -(-barred // unit))
        return degrees

    def _place(self, webs: list[Web], degree: int) -> bool:
        """Masks here are of where the lowest of the webs begins."""
        low = min(web.offset for web in webs)
        free = -1
        for web in webs:
            taken = self.occupancy(web.cls).taken(web.ranges)
            free &= (web.starts & ~starts_touching(taken, web.size)) >> (web.offset - low)
            if not free:
                break
        apart = len(webs) < len(webs[0].bundle.webs)
        if not free:
            if len(webs) == 1:
                self.choices.append(Choice(webs, None, 0, degree, None, apart))
            return False
        base, preferred = self._best(webs, low, free)
        for web in webs:
            self.starts[web] = base + web.offset - low
            self.occupancy(web.cls).take(web.ranges, span(self.starts[web], web.size))
        others = (free ^ (1 << base)) << (webs[0].offset - low)
        self.choices.append(Choice(webs, self.starts[webs[0]], others, degree, preferred, apart))
        return True

    def _best(self, webs: list[Web], low: int, free: int) -> tuple[int, Web | None]:
        savings: dict[int, float] = defaultdict(float)
        partners: dict[int, Web] = {}
        for web in webs:
            for other, weight, distance in web.copies:
                start = other.fixed.start if other.fixed else self.starts.get(other)
                if start is None:
                    continue
                base = start + distance - web.offset + low
                if base >= 0 and (free >> base) & 1:
                    savings[base] += weight
                    partners[base] = other
        if savings:
            base = max(savings, key=savings.__getitem__)
            return base, partners[base]
        for web in webs:
            hinted = starts_touching(self._hinted.taken(web.ranges), web.size) >> (web.offset - low)
            free = (free & ~hinted) or free
        # What can never be moved keeps to the far end, where it breaks up the least room.
        is_obstacle = webs[0].pinned and webs[0].cls.physical != self._file.physical
        base = free.bit_length() - 1 if is_obstacle else lowest(free)
        return base, None


def _extent(bundle: Bundle) -> Range:
    return min(web.ranges[0][0] for web in bundle.webs), max(web.ranges[-1][1] for web in bundle.webs)
