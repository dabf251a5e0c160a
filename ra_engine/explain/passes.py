"""A function's passes with their verdicts and explanations, each worked out when it is first asked for.

A trace stores the same explanations, so `CheckedPass.failures` and `TracedSnapshot.failures` are alike.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec import structs

from ra_engine.explain.blame import blamed
from ra_engine.explain.coverage import Coverage
from ra_engine.explain.explainer import Explainer
from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction
from ra_engine.ir.copies import walk_back
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Target
from ra_engine.validate.failures import Site, Verdict
from ra_engine.validate.validator import Validation, Validator


class CheckedPass:
    def __init__(
        self, snapshot: Snapshot, reference: Snapshot, previous: "CheckedPass | None", validator: Validator
    ) -> None:
        self.snapshot, self.reference, self.previous = snapshot, reference, previous
        self.name, self.target = snapshot.name, validator.target
        self.index: int = previous.index + 1 if previous else 0
        self._validator = validator
        self._verdict: Verdict | None = None
        self._unexplained: Validation | None = None
        self._failures: tuple[Explanation, ...] = ()

    def analyze(self) -> Validation:
        """It is large, so it is kept only until its failures are explained."""
        validation = self._validator.analyze(self.snapshot, self.reference)
        if self._verdict is None:
            self._verdict, self._unexplained = validation.verdict, validation if validation.failures else None
        return validation

    @property
    def verdict(self) -> Verdict:
        if self._verdict is None:
            before = self.previous
            judged = (before.snapshot, before._verdict) if before and before._verdict else None
            self._verdict = self._validator.quick_proof(self.snapshot, self.reference, judged)
        return self._verdict or self.analyze().verdict

    @property
    def failures(self) -> tuple[Explanation, ...]:
        # Blame is handed on from pass to pass, so the earliest goes first.
        waiting = takewhile(
            lambda checked: checked.verdict.failures and not checked._failures, self.and_earlier()
        )
        for checked in reversed(list(waiting)):
            assert checked._unexplained
            earlier = checked.previous.failures if checked.previous else ()
            checked._failures = tuple(checked._blamed(Explainer(checked._unexplained).explanations(earlier)))
            checked._unexplained = None
        return self._failures

    def and_earlier(self) -> Iterator["CheckedPass"]:
        return walk_back(self, lambda checked: checked.previous)

    @cached_property
    def _by_id(self) -> dict[int, Instruction]:
        return {instruction.id: instruction for instruction in self.snapshot.instructions()}

    def instruction(self, id: int) -> Instruction | None:
        return self._by_id.get(id)

    def locate(self, site: Site) -> tuple["CheckedPass", Instruction] | None:
        """In the reference if the site says so, else in the latest pass that has it."""
        holders = [
            checked
            for checked in self.and_earlier()
            if site.in_reference and checked.snapshot is self.reference
        ]
        for checked in (*holders, *self.and_earlier()):
            if instruction := checked.instruction(site.instruction):
                return checked, instruction
        return None

    def _blamed(self, failures: Sequence[Explanation]) -> Iterator[Explanation]:
        snapshots = [checked.snapshot for checked in self.and_earlier()][::-1]
        return blamed(failures, self.previous.failures if self.previous else (), snapshots, self.target)

    def most_telling_failure(self) -> Explanation:
        """The first whose cause this pass has touched; and a wrong read if possible, for that has a path."""

        def is_untouched(site: Site | None) -> bool:
            now = site and self.instruction(site.instruction)
            return bool(now and self.previous and self.previous.instruction(now.id) == now)

        return min(self.failures, key=lambda failure: (is_untouched(failure.cause), not failure.path))


def with_repairs(
    snapshot: Snapshot, reference: Snapshot, target: Target, failure: Explanation
) -> Explanation:
    """For a failure that the pass's bounded search did not get to. It validates the pass again."""
    validation = Validator(target).analyze(snapshot, reference)
    for index, found in enumerate(validation.failures):
        if found == failure.failure:
            return structs.replace(Explainer(validation).in_full(index), blame=failure.blame)
    return failure


def coverage_of(passes: Iterable[CheckedPass]) -> Coverage:
    coverage = Coverage()
    for checked in passes:
        coverage.add(checked.snapshot, checked.verdict)
    return coverage


def checked_passes(function: Function) -> list[CheckedPass]:
    passes: list[CheckedPass] = []
    validator = Validator(function.target)
    for snapshot in function.snapshots:
        passes.append(
            CheckedPass(snapshot, function.reference_of(snapshot), passes[-1] if passes else None, validator)
        )
    return passes
