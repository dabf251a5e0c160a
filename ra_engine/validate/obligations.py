"""Carry "this name must equal that place" backwards until definitions settle it.

b0: %x@r0 = input          obligation at b2's entry: (%x, r1)
b1: @r1 = copy @r0         through b1 it becomes (%x, r0), which b0 settles;
b2: use %x@r1              over an edge b0 -> b2 it stays (%x, r1), which b0 refutes
"""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator
from heapq import heappop, heappush
from math import inf

from ra_engine.ir.cfg import reachable
from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.cells import PHYSICAL, is_virtual
from ra_engine.validate.flow import EdgeState, Flow
from ra_engine.validate.machine import State
from ra_engine.validate.shortcuts import Shortcuts, suits_shortcuts
from ra_engine.validate.terms import (
    FIRST_REMAT,
    GARBAGE,
    SOME_CONSTANT,
    UNDEFINED,
    is_constant,
    is_remat,
    is_result,
)

Pair = tuple[int, int]  # a name's term and a place's
_Step = tuple[EdgeState | None, Pair | None]  # an edge, and the obligation before it
_PAIRS_PER_INSTRUCTION = 25  # up to so many, carrying them block by block is quicker than shortcuts


def follows_physical(pair: Pair) -> bool:
    return bool((pair[1] if pair[1] >= 0 else pair[0]) & PHYSICAL)


def can_cross(edge: EdgeState, pair: Pair) -> bool:
    return edge.physical if follows_physical(pair) else edge.logical


class Obligations:
    def __init__(self, allocated: AllocatedState, flow: Flow, phi_pairs: dict[str, set[Pair]]) -> None:
        """`phi_pairs` are the pairs that a block's phis answer for, each edge being a read of its own."""
        self._reference, self._cells, self._terms = allocated.reference, allocated.cells, allocated.terms
        self._allocated, self._flow, self._phi_pairs = allocated, flow, phi_pairs
        self._proven: dict[str, set[Pair]] = {}  # by an earlier proof, so they need not be carried again
        self.at_entry: dict[str, set[Pair]] = defaultdict(set)  # but for those that a shortcut takes past
        self.undefined_at_start: set[str] = set()  # mutable values that some path reads before any write
        # With what refutes each. After a shortcut that is no edge, but the same pair where it lands.
        self._refuted: dict[str, dict[Pair, _Step]] = defaultdict(dict)
        self._roots: dict[tuple[str, Pair], Pair] = {}
        self._fails_within_a_block = False
        self._touched: dict[EdgeState, dict[Pair, list[Pair]]] = {}
        self._reads: list[Read] = []
        self._patience: float = _PAIRS_PER_INSTRUCTION * len(allocated.survey.instructions)
        self.shortcuts: Shortcuts | None = None
        self._departures: dict[tuple[str, Pair], list[str]] = defaultdict(list)  # of shortcuts, by landing
        self._passed: dict[tuple[str, Pair], Container[str]] = {}

    def trial(self) -> "Obligations":
        """For questions whose "no" is no failure. It builds on these, if they all hold."""
        trial = Obligations(self._allocated, self._flow, self._phi_pairs)
        trial._proven = self.at_entry if self.all_hold else {}
        return trial

    def reduce(self, name: int, place: int) -> list[Pair] | None:
        """What two terms of one block need of its entry to be equal. None if they cannot be."""
        if name in (place, UNDEFINED):
            return []
        if name >= 0:
            # What this block computes is newer than any name from before it, even in a loop.
            return [(name, GARBAGE if place <= FIRST_REMAT and self._is_local(place) else place)]
        if is_constant(name):
            return [(name, place)] if place >= 0 else [] if place == SOME_CONSTANT else None
        if not is_remat(place):
            return None
        origin, result, inputs = self._terms.remats[place]
        repeated, origin = self._terms.alike.get(name, (name, origin))
        if repeated != result:
            return None
        wanted = [term for read in self._reference.expectations[origin].reads for term in read]
        needs = [self.reduce(*pair) for pair in zip(wanted, inputs, strict=True)]
        return None if None in needs else [pair for need in needs if need for pair in need]

    def _is_local(self, term: int) -> bool:
        return is_result(term) or (is_remat(term) and any(map(self._is_local, self._terms.remats[term][2])))

    def before(self, edge: EdgeState, pair: Pair) -> list[Pair] | None:
        """What an obligation needs of the entry of the block that an edge comes from."""
        return self.reduce(*self._across(edge, pair))

    def _across(self, edge: EdgeState, pair: Pair) -> Pair:
        return edge.names.get(pair[0], pair[0]), self._substitute(pair[1], edge.places)

    def _substitute(self, term: int, state: State) -> int:
        if not is_remat(term):
            return state.get(term, term)
        origin, result, inputs = self._terms.remats[term]
        return self._terms.remat(origin, result, tuple(self._substitute(source, state) for source in inputs))

    def solve(self, reads: Iterable[Read]) -> None:
        """It may be called again with more reads, as long as all hold so far."""
        reads = list(reads)
        self._reads += reads
        if not self._carry_all(reads):
            self.shortcuts = Shortcuts(self._allocated, self._flow)
            self.at_entry.clear()
            self._refuted.clear()
            self._carry_all(self._reads)
        self._spread_refutations()

    def _carry_all(self, reads: Iterable[Read]) -> bool:
        """False if it gives up, since shortcuts would be quicker."""
        pending: dict[str, set[Pair]] = defaultdict(set)
        for read in reads:
            wanted = pending[read.start]
            if min(read.names) >= 0 and min(read.places) >= 0:
                wanted.update(zip(read.names, read.places, strict=True))
            else:
                for name, place in zip(read.names, read.places, strict=True):
                    needs = self.reduce(name, place)
                    self._fails_within_a_block |= needs is None
                    wanted.update(needs or ())
        order = self._flow.order
        queue = sorted((order[block], block) for block in pending)
        while queue:
            if self._patience < 0:
                self._patience = inf
                if suits_shortcuts(self._flow):
                    return False
            block = heappop(queue)[1]
            fresh = pending.pop(block) - self.at_entry[block]
            self._patience -= len(fresh)
            if block in self._proven:
                fresh -= self._proven[block]
            self.at_entry[block] |= fresh
            if block in self._phi_pairs:
                fresh -= self._phi_pairs[block]
            if block == self._flow.entry:
                self._refuted[block] |= {
                    pair: (None, None) for pair in fresh if not self.holds_at_start(pair)
                }
            elif block not in self._flow.reached[False]:
                self._without_lanes(block, fresh)
            onward = list(self._take_shortcuts(block, fresh).items()) if self.shortcuts else []
            for edge in self._flow.entering[block] if fresh else ():
                onward.append((edge.source, self._carry(edge, fresh)))
            for earlier, carried in onward:
                if carried:
                    if earlier not in pending:
                        heappush(queue, (order[earlier], earlier))
                    pending[earlier] |= carried
        return True

    def _landing(self, block: str, pair: Pair) -> str:
        return self.shortcuts.landing(pair, block) if self.shortcuts and not is_remat(pair[1]) else block

    def _take_shortcuts(self, block: str, pairs: set[Pair]) -> dict[str, set[Pair]]:
        """Those that have one are taken out of `pairs`, and given by where they land."""
        landed: dict[str, set[Pair]] = defaultdict(set)
        for pair in pairs:
            if (landing := self._landing(block, pair)) != block:
                landed[landing].add(pair)
                self._departures[landing, pair].append(block)
        pairs.difference_update(*landed.values())
        return landed

    def _carry(self, edge: EdgeState, pairs: set[Pair]) -> set[Pair]:
        if not (edge.logical and edge.physical):
            plane = edge.physical if edge.logical != edge.physical else None
            pairs = {pair for pair in pairs if (pair[1] if pair[1] >= 0 else pair[0]) & PHYSICAL == plane}
        touched = self._touched_by(edge, pairs)
        if not touched:
            return pairs
        carried = pairs.difference(touched)
        name_of, place_of = edge.names.get, edge.places.get
        for pair in touched:
            name, place = name_of(pair[0], pair[0]), place_of(pair[1], pair[1])
            if name == place:
                continue
            if name >= 0 and place >= 0:
                carried.add((name, place))
            elif (needs := self.before(edge, pair)) is None:
                self._refuted[edge.target].setdefault(pair, (edge, None))
            else:
                carried.update(needs)
        return carried

    def _touched_by(self, edge: EdgeState, pairs: set[Pair]) -> list[Pair]:
        names, places = edge.names, edge.places
        if self._terms.remats:
            return [pair for pair in pairs if pair[0] in names or pair[1] in places or pair[1] <= FIRST_REMAT]
        return [pair for pair in pairs if pair[0] in names or pair[1] in places] if names or places else []

    def _without_lanes(self, block: str, pairs: set[Pair]) -> None:
        """No lane comes here, so a lane's register cannot stand in for what the wave needs."""
        for name, place in pairs:
            if place >= 0 and not place & PHYSICAL and (name < 0 or name & PHYSICAL):
                self._refuted[block][name, place] = None, None

    def holds_at_start(self, pair: Pair) -> bool:
        """Mutable values and slots start undefined, and a register that is its own name starts in itself."""
        if pair[0] < 0:
            return False
        name = self._reference.cells.place(pair[0])
        if is_virtual(name):
            value = self._reference.cells.values[name.file[1:]]
            if value.mutable:
                self.undefined_at_start.add(value.name)
            return value.mutable
        is_in_itself = pair[1] >= 0 and self._cells.place(pair[1]) == name
        return is_in_itself or self._reference.target.files[name.file].is_memory

    def _spread_refutations(self) -> None:
        """Breadth first, so that each failure gets a shortest path; sorted, so that it is always the same."""
        work = deque(sorted((block, pair) for block, pairs in self._refuted.items() for pair in pairs))
        while work:
            block, pair = work.popleft()
            for departure in self._departures.get((block, pair), ()):
                self._refuted[departure][pair] = None, pair
                work.append((departure, pair))
            for edge in self._flow.leaving[block]:
                refuted, phi_pairs = self._refuted[edge.target], self._phi_pairs.get(edge.target, ())
                for later in self._depending_on(edge, pair):
                    is_carried = later not in phi_pairs and self._landing(edge.target, later) == edge.target
                    if is_carried and later not in refuted:
                        refuted[later] = edge, pair
                        work.append((edge.target, later))

    def _depending_on(self, edge: EdgeState, pair: Pair) -> Iterator[Pair]:
        wanted = self.at_entry[edge.target]
        if edge not in self._touched:
            self._touched[edge] = defaultdict(list)
            for later in sorted(self._touched_by(edge, wanted)):
                for need in (self.before(edge, later) or ()) if can_cross(edge, later) else ():
                    self._touched[edge][need].append(later)
        yield from self._touched[edge].get(pair, ())
        if pair in wanted and can_cross(edge, pair) and not self._touched_by(edge, {pair}):
            yield pair

    @property
    def all_hold(self) -> bool:
        return not self._fails_within_a_block and not any(self._refuted.values())

    def first_wrong_cell(self, read: Read) -> tuple[int, Pair | None] | None:
        """The wrong cell's index, and the refuted obligation unless it is wrong within its block."""
        refuted = self._refuted.get(read.start, {})
        if not refuted and min(read.names) >= 0:
            return None
        for index, (name, place) in enumerate(zip(read.names, read.places, strict=True)):
            needs = self.reduce(name, place)
            if needs is None:
                return index, None
            for pair in needs:
                if pair in refuted:
                    return index, pair
        return None

    def root(self, block: str, pair: Pair) -> Pair:
        """The two terms that cannot be equal, where the refutation of an obligation begins."""
        passed = []
        while (block, pair) not in self._roots:
            passed.append((block, pair))
            edge, earlier = self._refuted[block][pair]
            if edge and earlier:
                block, pair = edge.source, earlier
            elif earlier:
                block = self._landing(block, pair)
            elif edge:
                self._roots[block, pair] = self._across(edge, pair)
            else:  # only at the entry is a name known to be undefined
                self._roots[block, pair] = pair if block == self._flow.entry else (GARBAGE, pair[1])
        self._roots.update(dict.fromkeys(passed, self._roots[block, pair]))
        return self._roots[block, pair]

    def is_refuted(self, block: str, pair: Pair) -> bool:
        return pair in self._refuted.get(self._landing(block, pair), ())

    def step_back(self, block: str, pair: Pair) -> _Step:
        """Along the path that refutes an obligation. Where it took a shortcut, the shortest path does."""
        if self._landing(block, pair) == block:
            return self._refuted[block][pair]
        source = self._flow.reached[False][block]
        return next(edge for edge in self._flow.entering[block] if edge.source == source), pair

    def passing(self, block: str, places: Container[int] | None = None) -> list[Pair]:
        """Those that a shortcut takes past a block's entry. Without `places`, it may be more than those."""
        return [
            pair
            for landing, pair in self._departures
            if (places is None or pair[1] in places)
            and self.shortcuts
            and self.shortcuts.dominates(landing, block)
            and (places is None or block in self._passed_by(landing, pair))
        ]

    def _passed_by(self, landing: str, pair: Pair) -> Container[str]:
        def predecessors(block: str) -> list[str]:
            return [] if block == landing else [edge.source for edge in self._flow.entering[block]]

        if (landing, pair) not in self._passed:
            self._passed[landing, pair] = reachable(self._departures[landing, pair], predecessors)
        return self._passed[landing, pair]

    def way_to(self, block: str, pair: Pair | None, physical: bool) -> list[EdgeState]:
        """Edges from the entry to a block, on which an obligation there is refuted."""
        way: list[EdgeState] = []
        while pair is not None:
            physical = follows_physical(pair)
            edge, pair = self.step_back(block, pair)
            if edge is None:
                break
            way.append(edge)
            block = edge.source
        return self._flow.from_entry(block, physical) + way[::-1]

    def holds_on_some_path(self, block: str, pair: Pair) -> bool:
        seen, work = {(block, pair)}, [(block, pair)]
        while work:
            block, pair = work.pop()
            block = self._landing(block, pair)
            if pair not in self._refuted.get(block, ()):
                return True
            for edge in self._flow.entering[block]:
                needs = self.before(edge, pair) if can_cross(edge, pair) else None
                if needs == []:
                    return True
                unseen = {(edge.source, need) for need in needs or ()} - seen
                seen |= unseen
                work += unseen
        return False
