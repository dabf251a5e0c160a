"""The three levels in turn: passes, decisions, instructions."""

from contextlib import ExitStack
from dataclasses import dataclass

from ra_engine.files import OnProgress
from ra_engine.ir.run import Run
from ra_engine.ir.tables import Decision
from ra_engine.validate.failures import Site
from radbg.bisect.good_run import relevant_difference
from radbg.bisect.passes import (
    Failing,
    NothingFails,
    OnStep,
    first_failing,
    first_failing_pass,
    last_showing,
)
from radbg.bisect.reruns import can_rerun
from radbg.bisect.trigger import Search, search_decisions
from radbg.diff.comparison import Divergence
from radbg.diff.counterparts import IndexedFunction, find_function
from radbg.diff.files import open_named, require_one_pipe_at_most


@dataclass(frozen=True)
class AgainstGood:
    difference: Divergence | None  # the first that the failure depends on
    place: Site | None  # of that difference in the failing pass
    also_fails_in: str | None  # a pass of the run that was to be good


@dataclass(frozen=True)
class Bisection:
    failing: Failing
    last: Failing  # in a log, the same failure in the last listing that has it
    decision: Decision | None  # that did the damage
    search: Search | None  # None where the run cannot be repeated
    good: AgainstGood | None

    @property
    def culprit(self) -> Site | None:
        return (self.good and self.good.place) or self.failing.failure.cause or self.failing.failure.site


def bisect_file(
    path: str,
    good: str | None = None,
    function: str | None = None,
    on_step: OnStep = lambda _: None,
    on_progress: OnProgress | None = None,
) -> Bisection | NothingFails:
    require_one_pipe_at_most(path, good)
    with ExitStack() as stack:
        good_run = open_named(stack, good, function) if good else None
        return bisect_run(open_named(stack, path, function, on_progress), good_run, on_step)


def bisect_run(
    run: Run, good: Run | None = None, on_step: OnStep = lambda _: None, first_number: int = 0
) -> Bisection | NothingFails:
    """Follows the first function that fails. The run's functions are numbered from `first_number`."""
    failing = first_failing(run.functions, on_step, first_number)
    if isinstance(failing, NothingFails):
        return failing
    against_good = _against(failing, good) if good else None
    search = search_decisions(failing, run.options, on_step) if can_rerun(run, failing) else None
    last = failing if run.engine_version is not None else last_showing(failing)
    return Bisection(failing, last, failing.failure.blame.decision, search, against_good)


def _against(failing: Failing, run: Run) -> AgainstGood:
    good = find_function(IndexedFunction(failing.number, failing.function), run.functions)
    also = first_failing_pass(good)
    return AgainstGood(*relevant_difference(failing, good), also.snapshot.name if also else None)
