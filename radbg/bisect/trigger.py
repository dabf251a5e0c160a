"""The trigger: an N for which `--max-decisions N` shows the failure, and N - 1 does not.

The search keeps one limit that shows it and a lower one that does not, so it ends on a true boundary
even if there are several. With d decisions it runs the engine at most 2 + ⌈log2 d⌉ times.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from ra_engine.ir.run import Function
from ra_engine.ir.tables import Decision
from radbg.bisect.boundary import find_boundary
from radbg.bisect.passes import Failing, OnStep, first_failing_pass
from radbg.bisect.reruns import LIMIT_OPTION, Symptom, rerun
from radbg.diff.comparison import FunctionDifference, compare_functions


class Outcome(StrEnum):
    TRIGGER = "trigger"
    PASS_AT_FAULT = "pass-at-fault"  # it fails with no optimizing decision taken
    NOT_REPRODUCED = "not-reproduced"
    OTHER_DECISIONS = "other-decisions"  # the engine has changed, and the recorded numbers mean nothing to it


@dataclass(frozen=True)
class Search:
    outcome: Outcome
    runs: int
    trigger: Decision | None = None
    trigger_pass: str | None = None
    difference: FunctionDifference | None = None  # from the run just before the trigger to the one with it
    other_failure: Failing | None = None  # of the run just before


def search_decisions(failing: Failing, options: Mapping[str, str], on_step: OnStep) -> Search:
    symptom = Symptom(failing.snapshot.name, failing.checked.failures)
    latest: dict[bool, Function] = {}  # by whether it shows the failure
    runs = 0

    @cache
    def shows(limit: int) -> bool:
        nonlocal runs
        runs += 1
        function = rerun(failing.function, options, limit)
        latest[found := bool(symptom.found_in(function))] = function
        on_step(f"run {runs}: --max-decisions {limit}  {'✗ shows it' if found else '✓ does not show it'}")
        return found

    # Decisions of later passes cannot matter.
    high = sum(len(snapshot.decisions or ()) for snapshot in (*failing.earlier, failing.snapshot))
    if options.get(LIMIT_OPTION, "").isdecimal():
        high = min(high, int(options[LIMIT_OPTION]))
    if not shows(high):
        return Search(Outcome.NOT_REPRODUCED, runs)
    if _choices(latest[True])[:high] != _choices(failing.function)[:high]:
        return Search(Outcome.OTHER_DECISIONS, runs)
    clean = find_boundary(0, high, shows).clean
    if clean is None:
        return Search(Outcome.PASS_AT_FAULT, runs)
    before, after = latest[False], latest[True]
    made = [
        (decision, snapshot.name) for snapshot in after.snapshots for decision in snapshot.decisions or ()
    ]
    return Search(
        Outcome.TRIGGER, runs, *made[clean], compare_functions(before, after), first_failing_pass(before)
    )


def _choices(function: Function) -> list[object]:
    """What was decided about what, in whichever words."""
    return [
        (snapshot.name, decision.kind, decision.values, decision.instructions)
        for snapshot in function.snapshots
        for decision in snapshot.decisions or ()
    ]
