"""The trigger: an N for which `--max-decisions N` shows the failure, and N - 1 does not.

The search keeps one limit that shows it and a lower one that does not, so it ends on a true boundary
even if there are several. With d decisions it runs the engine at most 2 + ⌈log2 d⌉ times.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from ra_engine.ir.run import Function
from ra_engine.ir.tables import Decision
from radbg.bisect.passes import Failing, OnStep, first_failing_pass
from radbg.bisect.reruns import LIMIT_OPTION, Symptom, rerun
from radbg.diff.comparison import FunctionDifference, compare_functions
from radbg.diff.counterparts import IndexedFunction


class Outcome(StrEnum):
    TRIGGER = "trigger"
    PASS_AT_FAULT = "pass-at-fault"  # it fails with no optimizing decision taken
    NOT_REPRODUCED = "not-reproduced"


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
    limits = []

    def attempt(limit: int) -> tuple[Function, bool]:
        limits.append(limit)
        function = rerun(failing.function, options, limit)
        shows = bool(symptom.found_in(function))
        on_step(
            f"run {len(limits)}: --max-decisions {limit}  {'✗ shows it' if shows else '✓ does not show it'}"
        )
        return function, shows

    # Decisions of later passes cannot matter.
    low, high = 0, sum(len(snapshot.decisions or ()) for snapshot in (*failing.earlier, failing.snapshot))
    if options.get(LIMIT_OPTION, "").isdecimal():
        high = min(high, int(options[LIMIT_OPTION]))
    after, shows = attempt(high)
    if not shows:
        return Search(Outcome.NOT_REPRODUCED, len(limits))
    before, shows = attempt(low) if high else (after, True)
    if shows:
        return Search(Outcome.PASS_AT_FAULT, len(limits))
    while high - low > 1:
        middle = (low + high) // 2
        function, shows = attempt(middle)
        if shows:
            high, after = middle, function
        else:
            low, before = middle, function
    made = (
        (decision, snapshot.name)
        for snapshot in after.snapshots
        for decision in snapshot.decisions or ()
        if decision.number == high
    )
    trigger, pass_name = next(made, (None, None))
    difference = compare_functions(IndexedFunction(failing.number, before), after)
    return Search(Outcome.TRIGGER, len(limits), trigger, pass_name, difference, first_failing_pass(before))
