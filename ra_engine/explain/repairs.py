"""A cause is a repair that works: of the proposed changes, those that cure a failure and break nothing else.

One mistake can give several failures, and the change that undoes it may show in only one of them:

    @r2 = load      (for r1)        the first use finds r2 overwritten, but only the second tells
    use @r2                         where the load should have gone
    use @r1

So every repair is tried against all failures, and the one that cures most comes first.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from math import inf
from typing import NamedTuple

from msgspec import structs

from ra_engine.explain.counterexample import Counterexample, ExplainContext
from ra_engine.explain.editing import NO_INSTRUCTION, Editor
from ra_engine.explain.identity import failure_key
from ra_engine.explain.proposals import Proposal, Proposer
from ra_engine.explain.records import Change, Edit, Explanation, Fact, Mistake, Repair
from ra_engine.explain.renaming import Renaming
from ra_engine.explain.rule_proposals import rule_proposals
from ra_engine.explain.trials import SlowTrial, Trials
from ra_engine.validate.failures import WrongRead

MOST_REPAIRS = 3
# A pass's search is bounded, so that a flood of failures costs little more than checking it does.
_ALWAYS_SEARCHED = 6  # failures; a later one only while nothing cures it
_MOST_SEARCHED = 24
_WORK_PER_INSTRUCTION, _LEAST_WORK = 4, 50_000
_MOST_SLOW_TRIALS = 8
_BONUS = 0.25  # for a repair at the instruction that the counterexample alone would blame
_INHERITED_BONUS = 2.0  # for one at the cause that the same failure had in the pass before
_AVOIDING = (Change.REASSIGN, Change.MOVE)
# Only a repair tells these from a wrong operand at the same instruction.
_OMISSIONS = (Mistake.TOO_NARROW, Mistake.NOT_RELOADED, Mistake.NOT_COPIED, Mistake.NOT_REMATERIALIZED)
# The listing is at fault, and not the allocation, though another allocation may get round it.
_SLIPS_IN_PRINTING = (Mistake.UNKNOWN_MOVE, Mistake.UNPLACED_DEFINITION, Mistake.UNPLACED_USE)


class _Cure(NamedTuple):
    proposal: Proposal
    cured: list[int]
    found_for: int


class RepairSearch:
    def __init__(
        self,
        context: ExplainContext,
        failures: Sequence[Explanation],
        example_of: Callable[[int], Counterexample],
        earlier: Iterable[Explanation] = (),
    ) -> None:
        self._earlier_causes = {failure_key(failure): failure.cause for failure in earlier}
        self._failures, self._example_of = failures, example_of
        self._trials = Trials(context.validation, [failure.failure for failure in failures])
        self._context, self._editor = context, Editor(context)
        self._renaming = Renaming(self._editor, context)
        self._budget = max(_LEAST_WORK, _WORK_PER_INSTRUCTION * len(context.positions))
        self._tried: dict[tuple[Edit, ...], list[int]] = {}
        self._cures: dict[int, list[_Cure]] = defaultdict(list)
        self._searched: set[int] = set()

    def search_first(self) -> None:
        for index in range(len(self._failures)):
            if len(self._searched) >= _MOST_SEARCHED or self._trials.work > self._budget:
                break
            if len(self._searched) < _ALWAYS_SEARCHED or not self._cures[index]:
                self.search(index, self._budget)

    def search(self, index: int, budget: float = inf) -> None:
        failure, settled = self._failures[index], set[Hashable]()
        proposals: Iterable[Proposal] = rule_proposals(failure.failure, self._editor, self._context)
        if isinstance(failure.failure, WrongRead):
            proposals = Proposer(self._example_of(index), self._editor).proposals()

        def last_resort() -> Iterator[Proposal]:
            yield from () if self._cures[index] else self._renaming.proposals(failure)

        slow: list[Proposal] = []
        for proposal in chain(proposals, last_resort()):
            if self._trials.work > budget:
                return
            try:
                self._try(proposal, index, settled, is_quick=True)
            except SlowTrial:
                slow.append(proposal)
        # Each validates all of a large function, so they are a last resort.
        if slow and not self._cures[index]:
            for proposal in sorted(slow, key=lambda proposal: proposal.cost)[:_MOST_SLOW_TRIALS]:
                if self._trials.work > budget:
                    return
                self._try(proposal, index, settled, is_quick=False)
        self._searched.add(index)

    def _try(self, proposal: Proposal, index: int, settled: set[Hashable], is_quick: bool) -> None:
        if proposal.group in settled:
            return
        if proposal.edits not in self._tried:
            self._tried[proposal.edits] = self._trials.cured_by(proposal.edits, is_quick) or []
        cured = self._tried[proposal.edits]
        for other in cured:
            self._cures[other].append(_Cure(proposal, cured, index))
        if index in cured and proposal.change.what is Change.REASSIGN:
            settled.add(proposal.group)

    def repaired(self, index: int) -> Explanation:
        """With its repairs, and the first of them as its cause. As it was if the search did not get to it."""
        failure = self._failures[index]
        earlier = self._earlier_causes.get(failure_key(failure))

        def rank(cure: _Cure) -> tuple[int, float, bool]:
            suspect = self._failures[cure.found_for].cause
            bonus = _BONUS * (
                cure.proposal.mistake.site == suspect and cure.proposal.change.what in _AVOIDING
            )
            site = cure.proposal.mistake.site
            bonus += _INHERITED_BONUS * bool(earlier and site and site.instruction == earlier.instruction)
            return -len(cure.cured), cure.proposal.cost - bonus, cure.found_for != index

        best: dict[Hashable, _Cure] = {}
        for cure in sorted(self._cures[index], key=rank):
            best.setdefault(cure.proposal.group or cure.proposal.edits, cure)
        if not best:
            return structs.replace(failure, repairs=()) if index in self._searched else failure
        cures = list(best.values())[:MOST_REPAIRS]
        repairs = tuple(Repair(cure.proposal.change, cure.proposal.edits, len(cure.cured)) for cure in cures)
        mistake = self._mistake(cures[0], index)
        suspect = None if mistake is failure.mistake else failure.mistake
        return structs.replace(failure, repairs=repairs, mistake=mistake, suspect=suspect)

    def _mistake(self, cure: _Cure, index: int) -> Fact[Mistake] | None:
        failure, found = self._failures[index], cure.proposal.mistake
        if failure.mistake and failure.mistake.what in _SLIPS_IN_PRINTING:
            return failure.mistake
        if found.site and found.site.instruction == NO_INSTRUCTION:
            return failure.mistake
        if found.site == failure.cause and (failure.mistake is None or found.what not in _OMISSIONS):
            return failure.mistake
        if cure.found_for == index:
            return found
        return structs.replace(found, value=self._failures[cure.found_for].expected)
