"""Fit everything that is live at one instruction into a file, moving as little as possible."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from ra_engine.analysis.masks import lowest, span, starts_touching
from ra_engine.passes.color.nodes import Web

Phases = tuple[int, ...]  # those of READ, CLOBBER and WRITE in which a web needs its register
Places = dict[Web, int]
Chooser = Callable[[Web, int], int]  # picks one of a mask of starts

SEARCH_STEPS = 3000


class Packing:
    """The bytes that are taken in each phase of the instruction."""

    def __init__(self, taken: Sequence[int]) -> None:
        self._taken = list(taken)

    def copy(self) -> "Packing":
        return Packing(self._taken)

    def free_starts(self, web: Web, phases: Phases) -> int:
        taken = 0
        for phase in phases:
            taken |= self._taken[phase]
        return web.starts & ~starts_touching(taken, web.size)

    def take(self, web: Web, phases: Phases, start: int) -> bool:
        """Unless something is in the way."""
        mask = span(start, web.size)
        for phase in phases:
            if self._taken[phase] & mask:
                return False
        self.toggle(phases, mask)
        return True

    def toggle(self, phases: Phases, mask: int) -> None:
        for phase in phases:
            self._taken[phase] ^= mask


def repack(
    needs: Mapping[Web, Phases], current: Places, required: Places, barred: Sequence[int], choose: Chooser
) -> Places | None:
    """Places for all webs in `needs`, or None. `barred` is what is reserved in each phase."""
    usable = 0
    for starts, size in {(web.starts, web.size) for web in needs}:
        usable |= starts_touching(starts << (size - 1), size)
    for phase, mask in enumerate(barred):
        if sum(web.size for web, phases in needs.items() if phase in phases) > (usable & ~mask).bit_count():
            return None
    base = Packing(barred)
    if not all(base.take(web, needs[web], start) for web, start in required.items()):
        return None
    rest = {web: phases for web, phases in needs.items() if web not in required}
    orders: tuple[Callable[[Web], tuple[int, ...]], ...] = (
        lambda web: (-web.size, -len(needs[web])),
        lambda web: (web in current, -web.size, -len(needs[web])),
        lambda web: (web in current, -len(needs[web]), -web.size),  # what dies here may move into a result
    )
    for order in orders:
        if (places := _displacing(rest, current, base.copy(), order, choose)) is not None:
            return places | required
    places = _search(rest, base)
    return None if places is None else places | required


def _displacing(
    needs: Mapping[Web, Phases],
    current: Places,
    packing: Packing,
    order: Callable[[Web], tuple[int, ...]],
    choose: Chooser,
) -> Places | None:
    """Rank by rank: who can, stays; the others go where they push out the fewest bytes of later ranks."""
    places: Places = {}
    waiting = [0, 0, 0]
    for web, phases in needs.items():
        for phase in phases if web in current else ():
            waiting[phase] |= span(current[web], web.size)
    for _, of_rank in groupby(sorted(needs, key=order), order):
        displaced = []
        for web in of_rank:
            if web in current:
                for phase in needs[web]:
                    waiting[phase] &= ~span(current[web], web.size)
            if web in current and packing.take(web, needs[web], current[web]):
                places[web] = current[web]
            else:
                displaced.append(web)
        for web in displaced:
            if not (free := packing.free_starts(web, needs[web])):
                return None
            others = 0
            for phase in needs[web]:
                others |= waiting[phase]
            places[web] = choose(web, _least_occupied(free, web.size, others))
            packing.take(web, needs[web], places[web])
    return places


def _least_occupied(starts: int, size: int, occupied: int) -> int:
    if empty := starts & ~starts_touching(occupied, size):
        return empty
    overlaps = {start: (occupied & span(start, size)).bit_count() for start in _bits(starts)}
    least = min(overlaps.values())
    return sum(1 << start for start, overlap in overlaps.items() if overlap == least)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield lowest(mask)
        mask &= mask - 1


def _search(needs: Mapping[Web, Phases], packing: Packing) -> Places | None:
    """From scratch, lowest first, with a bounded amount of backtracking."""
    webs = sorted(needs, key=lambda web: (-web.cls.alignment(web.size), -len(needs[web]), -web.size))
    places: Places = {}
    untried: list[int] = []
    for _ in range(len(webs) + SEARCH_STEPS):
        if len(places) == len(webs):
            return places
        web = webs[len(places)]
        if len(untried) == len(places):
            untried.append(packing.free_starts(web, needs[web]))
        if untried[-1]:
            places[web] = lowest(untried[-1])
            untried[-1] &= untried[-1] - 1
            packing.take(web, needs[web], places[web])
        elif places:
            untried.pop()
            last, start = places.popitem()
            packing.toggle(needs[last], span(start, last.size))
        else:
            break
    return None
