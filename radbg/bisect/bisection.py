"""The three levels in turn: passes, decisions, instructions."""

from dataclasses import dataclass

from ra_engine.files import OnProgress
from ra_engine.ir.run import Run
from ra_engine.ir.tables import Decision
from ra_engine.validate.failures import Site
from radbg.bisect.good_run import AgainstGood, against_good
from radbg.bisect.passes import Failing, NothingFails, OnStep, first_failing, last_showing
from radbg.bisect.reruns import can_rerun
from radbg.bisect.trigger import Search, search_decisions
from radbg.diff.files import open_both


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
    with open_both(path, good, function, on_progress) as runs:
        return bisect_run(*runs, on_step)


def bisect_run(
    run: Run, good: Run | None = None, on_step: OnStep = lambda _: None, first_number: int = 0
) -> Bisection | NothingFails:
    """Follows the first function that fails. The run's functions are numbered from `first_number`."""
    failing = first_failing(run.functions, on_step, first_number)
    if isinstance(failing, NothingFails):
        return failing
    against = against_good(failing, good) if good else None
    search = search_decisions(failing, run.options, on_step) if can_rerun(run, failing) else None
    last = failing if run.engine_version is not None else last_showing(failing)
    return Bisection(failing, last, failing.failure.blame.decision, search, against)
