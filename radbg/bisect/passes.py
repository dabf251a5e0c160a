"""The first pass that fails, and the failure to follow from there.

Passes are validated in order, not halved: a failure may show in one pass and be gone from the next.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ra_engine.explain.identity import failure_key
from ra_engine.explain.passes import CheckedPass, checked_passes
from ra_engine.explain.records import Explanation
from ra_engine.explain.wording import Description, describe
from ra_engine.ir.run import Function, Snapshot
from ra_engine.report import Report
from ra_engine.validate.failures import GapKind, Site
from radbg.diff.alignment import Side
from radbg.diff.comparison import Quote

OnStep = Callable[[str], None]  # is told what was just found out


@dataclass(frozen=True)
class Failing:
    """A failure in one pass of a function."""

    number: int  # of the function in its run, from 0
    function: Function
    passes: Sequence[CheckedPass]  # all of the function
    checked: CheckedPass
    failure: Explanation

    @property
    def snapshot(self) -> Snapshot:
        return self.checked.snapshot

    @property
    def description(self) -> Description:
        return describe(self.failure, self.function.target)

    @property
    def side(self) -> Side:
        return Side(self.function, self.snapshot)

    @property
    def earlier(self) -> Sequence[Snapshot]:
        return self.function.snapshots[: self.checked.index]

    @property
    def unproven_before(self) -> list[str]:
        """The earlier passes that could not be checked in full."""
        return [checked.name for checked in self.passes[: self.checked.index] if not _is_proven(checked)]

    @property
    def cause(self) -> Quote | None:
        """Where the validator blames no other instruction, the failing one."""
        site = self.failure.cause or self.failure.site
        return self.quote(site) if site else None

    def quote(self, site: Site) -> Quote:
        found = self.checked.locate(site)
        return Quote(site, self.side.text(found[1]) if found else f"instruction {site.instruction}")


@dataclass(frozen=True)
class NothingFails:
    functions: int
    unchecked: list[str]  # why


def first_failing(
    functions: Iterable[Function], on_step: OnStep, first_number: int = 0
) -> Failing | NothingFails:
    report = Report("")
    for number, function in enumerate(functions, first_number):
        passes = checked_passes(function)
        if failing := first_failing_pass(function, number, passes):
            on_step(f"{function.name}: {_marks(failing)}")
            return failing
        report.add(function, passes)
    unchecked = [f"{name} is unchecked: {why}" for name, why in report.unchecked_functions]
    return NothingFails(report.totals.functions, unchecked)


def _marks(failing: Failing) -> str:
    runs = []
    for is_proven, group in groupby(failing.passes[: failing.checked.index], _is_proven):
        names = [checked.name for checked in group]
        shown = names if len(names) < 4 else [f"{names[0]} … {names[-1]}"]
        runs += [f"{name} {'✓' if is_proven else '?'}" for name in shown]
    return "  ".join([*runs, f"{failing.snapshot.name} ✗"])


def _is_proven(checked: CheckedPass) -> bool:
    return all(gap.kind is GapKind.NO_LOCATION for gap in checked.verdict.gaps)


def first_failing_pass(
    function: Function, number: int = 0, passes: Sequence[CheckedPass] = ()
) -> Failing | None:
    passes = passes or checked_passes(function)
    first = next((checked for checked in passes if checked.verdict.failures), None)
    return Failing(number, function, passes, first, first.most_telling_failure()) if first else None


def last_showing(failing: Failing) -> Failing:
    """The same failure in the last pass that has it."""
    for checked in reversed(failing.passes[failing.checked.index + 1 :]):
        for failure in checked.failures:
            if failure_key(failure) == failure_key(failing.failure):
                return replace(failing, checked=checked, failure=failure)
    return failing
