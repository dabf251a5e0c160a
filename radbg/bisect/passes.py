"""The first pass that fails, and the failure to follow from there.

Passes are validated in order, not halved: a failure may show in one pass and be gone from the next.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ra_engine.ir.code import Instruction
from ra_engine.ir.run import Function, Snapshot
from ra_engine.report import failure_keys
from ra_engine.validate.validator import Validator
from ra_engine.validate.verdict import Failure, Site
from radbg.diff.alignment import Side
from radbg.diff.comparison import Quote

OnStep = Callable[[str], None]  # is told what was just found out


@dataclass(frozen=True)
class Failing:
    """A failure in one pass of a function."""

    number: int  # of the function in its run, from 0
    function: Function
    snapshot: Snapshot
    failure: Failure
    failures: Sequence[Failure]  # all of that pass

    @property
    def side(self) -> Side:
        return Side(self.function, self.snapshot)

    @property
    def earlier(self) -> Sequence[Snapshot]:
        return self.function.snapshots[: self.function.snapshots.index(self.snapshot)]

    @property
    def cause(self) -> Quote | None:
        """Where the validator blames no other instruction, the failing one."""
        site = self.failure.cause or self.failure.site
        return self.quote(site) if site else None

    def quote(self, site: Site) -> Quote:
        found = self.locate(site)
        return Quote(site, self.side.text(found[1]) if found else f"instruction {site.instruction}")

    def locate(self, site: Site) -> tuple[Snapshot, Instruction] | None:
        """An instruction that is gone is found in the latest pass that has it."""
        snapshots = self.earlier if site.in_reference else [*self.earlier, self.snapshot]
        for snapshot in reversed(snapshots):
            for instruction in snapshot.instructions():
                if instruction.id == site.instruction:
                    return snapshot, instruction
        return None


@dataclass(frozen=True)
class NothingFails:
    functions: int
    unchecked: list[str]  # why


def first_failing(
    functions: Iterable[Function], on_step: OnStep, first_number: int = 0
) -> Failing | NothingFails:
    count, unchecked = 0, []
    for count, function in enumerate(functions, 1):
        if failing := first_failing_pass(function, first_number + count - 1):
            names = [snapshot.name for snapshot in failing.earlier]
            marks = [f"{name} ✓" for name in (names if len(names) < 4 else [f"{names[0]} … {names[-1]}"])]
            on_step(f"{function.name}: {'  '.join([*marks, f'{failing.snapshot.name} ✗'])}")
            return failing
        if function.unchecked:
            unchecked.append(f"{function.name} is unchecked: {function.unchecked}")
    return NothingFails(count, unchecked)


def first_failing_pass(function: Function, number: int = 0) -> Failing | None:
    validator = Validator(function.target)
    for index, snapshot in enumerate(function.snapshots):
        if failures := validator.check(snapshot, function.reference_of(snapshot)).failures:
            telling = _most_telling(failures, snapshot, function.snapshots[index - 1 : index])
            return Failing(number, function, snapshot, telling, failures)
    return None


def _most_telling(failures: Sequence[Failure], snapshot: Snapshot, previous: Sequence[Snapshot]) -> Failure:
    """The first whose cause this pass has touched; and a wrong read if possible, for that has a path."""
    before = {instruction.id: instruction for earlier in previous for instruction in earlier.instructions()}
    untouched = {
        instruction.id for instruction in snapshot.instructions() if before.get(instruction.id) == instruction
    }
    return min(
        failures,
        key=lambda failure: (
            failure.cause is not None and failure.cause.instruction in untouched,
            not failure.path,
        ),
    )


def last_showing(failing: Failing) -> Failing:
    """The same failure in the last pass that has it."""
    function, key = failing.function, failure_keys([failing.failure])[0]
    validator = Validator(function.target)
    for snapshot in reversed(function.snapshots[len(failing.earlier) + 1 :]):
        failures = validator.check(snapshot, function.reference_of(snapshot)).failures
        for other, failure in zip(failure_keys(failures), failures, strict=True):
            if other == key:
                return Failing(failing.number, function, snapshot, failure, failures)
    return failing
