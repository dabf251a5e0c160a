"""The one recorded decision to blame for a failure, in the pass where it first shows.

Of two values that collide, the one that was placed later should have avoided the other:

    decision 7: r2 for %x          %x@r2 = load
    decision 3: r2 for %y          %y@r2 = add       the cause, but 7 is the decision
                                   store %x@r2

A clobber or a fixed result has no choice, so there it is always the victim's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from ra_engine.analysis.storage import lies_in_memory
from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.copies import Originals
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Location, Target
from ra_engine.validate.failures import OverlappingResults, Site


class PassDecisions:
    def __init__(self, snapshot: Snapshot, previous: Snapshot | None, target: Target) -> None:
        self._snapshot, self._target = snapshot, target
        self._before = (
            {instruction.id: instruction for instruction in previous.instructions()} if previous else {}
        )
        self._code = self._before | {instruction.id: instruction for instruction in snapshot.instructions()}
        self._by_value: dict[str, list[Decision]] = defaultdict(list)
        self._by_instruction: dict[int, list[Decision]] = defaultdict(list)
        for decision in snapshot.decisions or ():
            for name in decision.values:
                self._by_value[name].append(decision)
            for number in decision.instructions:
                self._by_instruction[number].append(decision)

    def guilty(self, failure: Explanation) -> Decision | None:
        sites = dict.fromkeys(filter(None, (failure.cause, failure.site)))
        return self._join(failure) or next(filter(None, (self._at(site, failure) for site in sites)), None)

    def _at(self, site: Site, failure: Explanation) -> Decision | None:
        makers, cause = self._by_instruction[site.instruction], self._code.get(site.instruction)
        if cause is None:
            return _last(makers)
        holders = (self._code[number] for number in failure.involved if number in self._code)
        lost = _overwritten(cause, holders, failure.location)
        if failure.path and site == failure.site and cause.role is Role.OPERATION and not lost:
            return None  # it reads the wrong place, and decisions are about where results go
        spills = [use for use in cause.uses if lies_in_memory(use, self._target)]
        own = makers or self._about(cause.defs) or self._about(spills)
        if cause.is_move and not own:
            return None  # whoever made the move is to blame, and did not record it
        newly_placed = [result for holder, result in lost if not self._was_placed(holder, result)]
        victims = self._about(newly_placed)
        return _last(victims if victims and not _had_a_choice(cause, newly_placed) else own + victims)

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

    def _home(self, operand: Operand) -> Location:
        assert operand.value
        join = (self._snapshot.joins or {}).get(operand.value.name) or Join(operand.value.name, 0)
        return Location(join.representative, join.offset + operand.offset, operand.size)

    def _join(self, failure: Explanation) -> Decision | None:
        """Before registers are assigned: the join that put the cause's result and its victim together."""
        cause = self._code.get(failure.cause.instruction) if failure.cause else None
        victim = (
            failure.failure.results[0] if isinstance(failure.failure, OverlappingResults) else failure.victim
        )
        if not (self._snapshot.joins and cause and victim and victim.value) or victim.location:
            return None
        home, lost = self._home(victim), victim.value.name
        rivals = {
            result.value.name for result in cause.defs if result.value and self._home(result).overlaps(home)
        }
        joined_to: dict[str, str] = {}
        for decision in self._snapshot.decisions or ():
            roots = Originals(joined_to.get)
            names = [roots[name] for name in decision.values if self._representative(name) == home.file]
            joined_to |= {name: names[0] for name in names if name != names[0]}
            if roots[lost] in names and any(roots[name] in names for name in rivals - {lost}):
                return decision
        return None


def _last(decisions: Iterable[Decision]) -> Decision | None:
    return max(decisions, key=attrgetter("number"), default=None)


def _overwritten(
    cause: Instruction, holders: Iterable[Instruction], read: Location | None
) -> list[tuple[Instruction, Operand]]:
    """The definitions that held the right value where the cause writes: where it is `read`, if there."""
    written = [result.location for result in cause.defs if result.location] + list(cause.clobbers)
    if read and any(map(read.overlaps, written)):
        written = [read]
    return [
        (holder, result)
        for holder in holders
        for result in holder.defs
        if holder.id != cause.id and result.location and any(map(result.location.overlaps, written))
    ]


def _had_a_choice(cause: Instruction, victims: Sequence[Operand]) -> bool:
    chosen = (result.location for result in cause.defs if result.location and not result.fixed)
    return any(victim.location and place.overlaps(victim.location) for place in chosen for victim in victims)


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
