"""The one recorded decision to blame for a failure, in the pass where it first shows.

Of two values that collide, the one that was placed later should have avoided the other:

    decision 7: r2 for %x          %x@r2 = load
    decision 3: r2 for %y          %y@r2 = add       the cause, but 7 is the decision
                                   store %x@r2

A clobber or a fixed result has no choice, so there it is always the victim's. A slot that lacks its store is
the fault of the decision about that slot's owner, whatever else lies in the slot.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from operator import attrgetter

from ra_engine.analysis.storage import lies_in_memory
from ra_engine.explain.joins import JoinHistory
from ra_engine.explain.records import Explanation, Mistake
from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Target
from ra_engine.validate.failures import OverlappingResults, Site

_RESULTS_PAIRED = 64
_OVERWRITING = frozenset({Mistake.OVERWRITES, Mistake.OVERLAPS})
_MISREAD = frozenset(
    {Mistake.NEVER_PUT_THERE, Mistake.WRONG_REGISTER, Mistake.MISSING_COPY, Mistake.UNPLACED_USE}
)
_STORE_IS_MISSING = frozenset(
    {
        Mistake.MISSING_STORE,
        Mistake.LATE_STORE,
        Mistake.STORE_OFF_PATH,
        Mistake.STORE_BEFORE_DEFINITION,
        Mistake.WRONG_SLOT_STORED,
        Mistake.WRONG_SLOT_ON_THIS_PATH,
        Mistake.WRONG_SLOT_RELOADED,
    }
)


class PassDecisions:
    """Of the last of the snapshots."""

    def __init__(self, snapshots: Sequence[Snapshot], target: Target) -> None:
        self._snapshots, self._snapshot, self._target = snapshots, snapshots[-1], target
        # A push onto the simplify stack and a declined join change nothing.
        self._decisions = [
            made for made in self._snapshot.decisions or () if not (made.node or made.declined)
        ]
        earlier = snapshots[-2:-1] if self._decisions else ()
        self._before = {code.id: code for snapshot in earlier for code in snapshot.instructions()}
        self._code = self._before | {code.id: code for code in self._snapshot.instructions()}
        self._by_value: dict[str, list[Decision]] = defaultdict(list)
        self._by_instruction: dict[int, list[Decision]] = defaultdict(list)
        for decision in self._decisions:
            for name in decision.values:
                self._by_value[name].append(decision)
            for number in decision.instructions:
                self._by_instruction[number].append(decision)

    def guilty(self, failure: Explanation) -> Decision | None:
        if not self._decisions:
            return None
        sites = [failure.mistake.site if failure.mistake else None, failure.site]
        return (
            self._owner(failure)
            or self._intruder(failure)
            or self._reassignment(failure)
            or next(filter(None, (self._at(site, failure) for site in sites if site)), None)
            or self._carrier(failure)
        )

    def _owner(self, failure: Explanation) -> Decision | None:
        is_missing = failure.mistake and failure.mistake.what in _STORE_IS_MISSING
        return _last(self._about([failure.victim])) if is_missing and failure.victim else None

    def _intruder(self, failure: Explanation) -> Decision | None:
        """Where only the wave passes, the value was taken for dead, and another got its register."""
        if not (failure.mistake and failure.mistake.what is Mistake.NEVER_PUT_THERE and failure.writers):
            return None
        site = failure.writers[-1].site
        is_waves = not self._wave_edges.isdisjoint(pairwise(failure.path))
        return _last(self._by_instruction[site.instruction]) if site and is_waves else None

    @cached_property
    def _wave_edges(self) -> set[tuple[str, str]]:
        blocks = self._snapshot.blocks
        return {
            (block.name, edge.target) for block in blocks for edge in block.successors if not edge.logical
        }

    def _reassignment(self, failure: Explanation) -> Decision | None:
        """The value got another register than at first, and this use was not told."""
        for number in failure.involved[::-1] if failure.mistake and failure.mistake.what in _MISREAD else ():
            last = _last(self._by_instruction[number])
            first = self._by_value[last.values[0]][0] if last and last.values else None
            if first and first is not last and first.follows:  # it was popped off the simplify stack
                return last
        return None

    def _overwrites(self, site: Site | None, failure: Explanation) -> list[tuple[Instruction, Operand]]:
        """The definitions that held the right value where it writes: where that is read, if there."""
        cause, read = self._code.get(site.instruction) if site else None, failure.location
        if cause is None:
            return []
        written = [result.location for result in cause.defs if result.location] + list(cause.clobbers)
        if read and any(map(read.overlaps, written)):
            written = [read]
        holders = (self._code[number] for number in failure.involved if number in self._code)
        return [
            (holder, result)
            for holder in holders
            for result in holder.defs
            if holder is not cause and result.location and any(map(result.location.overlaps, written))
        ]

    def _at(self, site: Site, failure: Explanation) -> Decision | None:
        makers, cause = self._by_instruction[site.instruction], self._code.get(site.instruction)
        if cause is None:
            return _last(makers)
        lost = self._overwrites(site, failure)
        if failure.path and site == failure.site and cause.role is Role.OPERATION and not lost:
            return None  # it reads the wrong place, and decisions are about where results go
        # Of several results, each may have been placed by a decision of its own.
        colliding = [result for result in cause.defs if _collides(result, (victim for _, victim in lost))]
        placers = self._about(colliding)
        spills = [use for use in cause.uses if lies_in_memory(use, self._target)]
        own = [made for made in makers if made in placers] or makers
        own = own or self._about(colliding or cause.defs) or self._about(spills)
        if cause.is_move and not own:
            return None  # whoever made the move is to blame, and did not record it
        newly_placed = [(holder, result) for holder, result in lost if not self._was_placed(holder, result)]
        victims = [made for holder, result in newly_placed for made in self._placing(holder, result)]
        had_a_choice = any(not result.fixed for result in colliding)
        suspects = victims if victims and not had_a_choice else own + victims
        return next((made for made in own + victims if made.contradiction), None) or _last(suspects)

    def _carrier(self, failure: Explanation) -> Decision | None:
        """The decision behind a move that this pass made, and that brought the wrong data or the right."""
        moves = (*(fact.site.instruction for fact in failure.writers if fact.site), *failure.involved[::-1])
        made = (number for number in moves if number in self._code and number not in self._before)
        return next(filter(None, (_last(self._by_instruction[number]) for number in made)), None)

    def _placing(self, holder: Instruction, result: Operand) -> list[Decision]:
        """A value whose range is split has a decision for each of its definitions."""
        about = self._about([result])
        return [made for made in about if holder.id in made.instructions] or about

    def _about(self, operands: Sequence[Operand]) -> list[Decision]:
        """The decisions that name these values, or else their representatives."""
        names = [operand.value.name for operand in operands if operand.value]
        named = [decision for name in names for decision in self._by_value[name]]
        return named or [
            decision for name in names for decision in self._by_value[self._representative(name)]
        ]

    def _representative(self, name: str) -> str:
        join = (self._snapshot.joins or {}).get(name)
        return join.representative if join else name

    def _was_placed(self, holder: Instruction, result: Operand) -> bool:
        before = self._before.get(holder.id)
        return bool(
            before
            and any((old.value, old.location) == (result.value, result.location) for old in before.defs)
        )

    def join(self, failure: Explanation) -> tuple[Snapshot, Decision] | None:
        """Two joined results may collide only once they have a register, and so in a later pass."""
        if isinstance(failure.failure, OverlappingResults):
            pairs: Iterable[tuple[Operand, Operand]] = [failure.failure.results]
        elif self._snapshot.joins and failure.victim and not failure.victim.location:
            pairs = self._colliding(failure, failure.victim)
        else:
            return None
        decision = self._history.first_overlap(pairs)
        return (self._history.snapshot, decision) if decision else None

    @cached_property
    def _history(self) -> JoinHistory:
        return JoinHistory(self._snapshots)

    @cached_property
    def _readers(self) -> dict[Value | None, list[tuple[int, Instruction]]]:
        readers = defaultdict(list)
        for position, instruction in enumerate(self._snapshot.instructions()):
            for use in instruction.uses:
                readers[use.value].append((position, instruction))
        return readers

    @cached_property
    def _collects(self) -> dict[Value | None, Instruction]:
        return {
            code.defs[0].value: code for code in self._snapshot.instructions() if code.role is Role.COLLECT
        }

    def _colliding(self, failure: Explanation, victim: Operand) -> Iterator[tuple[Operand, Operand]]:
        if failure.mistake and failure.mistake.what in _OVERWRITING and (rival := failure.mistake.name):
            yield victim, rival
            # The rival may only have followed a tuple that lay over the victim, or a part of it, before it.
            made_by = self._collects.get(victim.value)
            for lost in (victim, *(made_by.uses[:_RESULTS_PAIRED] if made_by else ())):
                if lost is victim or self._history.overlap(lost, rival):
                    last_read = max((position for position, _ in self._readers[lost.value]), default=0)
                    for position, move in self._readers[rival.value] if rival.value else ():
                        if move.role is Role.COLLECT and position < last_read:
                            yield lost, move.defs[0]
        for number in (*(fact.site.instruction for fact in failure.writers if fact.site), *failure.involved):
            if writer := self._code.get(number):
                yield from combinations(writer.defs[:_RESULTS_PAIRED], 2)


def _last(decisions: Iterable[Decision]) -> Decision | None:
    return max(decisions, key=attrgetter("number"), default=None)


def _collides(result: Operand, victims: Iterable[Operand]) -> bool:
    return any(
        victim.location and result.location and result.location.overlaps(victim.location)
        for victim in victims
    )


def pinning_decision(
    failure_values: Sequence[str], snapshots: Sequence[Snapshot]
) -> tuple[Snapshot, Decision] | None:
    """Of values that the last pass could not fit: the first decision that made code for the longest-lived."""
    code = list(snapshots[-1].instructions())
    mentions: dict[str, list[int]] = {name: [] for name in failure_values}
    for position, instruction in enumerate(code):
        for operand in instruction.defs + instruction.uses:
            if operand.value and operand.value.name in mentions:
                mentions[operand.value.name].append(position)
    longest = max(
        filter(None, mentions.values()), key=lambda positions: positions[-1] - positions[0], default=()
    )
    numbers = {code[position].id for position in longest}
    taken = ((snapshot, decision) for snapshot in snapshots for decision in snapshot.decisions or ())
    return next((found for found in taken if not numbers.isdisjoint(found[1].instructions)), None)
