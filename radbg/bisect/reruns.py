"""Run the engine again on a trace's options, and tell whether the same failure shows.

The options are opaque: all but the limit on decisions are passed on unread.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ra_engine.explain.identity import symptom
from ra_engine.explain.passes import checked_passes
from ra_engine.explain.records import Explanation
from ra_engine.ir.run import Function, Run
from radbg.bisect.passes import Failing

LIMIT_OPTION = "max-decisions"


def can_rerun(run: Run, failing: Failing) -> bool:
    """Whether it is the engine's run, on a valid input."""
    return run.engine_version is not None and bool(failing.earlier)


def rerun(function: Function, options: Mapping[str, str], limit: int | None = None) -> Function:
    from ra_engine.pipeline import Options, allocate  # a log's bisection does not wait for the engine to load

    limited = options if limit is None else {**options, LIMIT_OPTION: str(limit)}
    return allocate(replace(function, snapshots=function.snapshots[:1]), Options.from_strings(limited))


class Symptom:
    """Kinds of failure, first in a certain pass. That pass in an earlier round counts as the same."""

    def __init__(self, pass_name: str, failures: Iterable[Explanation]) -> None:
        self._pass_name = pass_name
        self._symptoms = set(map(symptom, failures))

    def found_in(self, function: Function) -> list[Failing]:
        passes = checked_passes(function)
        for checked in passes:
            if self._is_the_pass(checked.name) and checked.verdict.failures:
                if any(earlier.verdict.failures for earlier in passes[: checked.index]):
                    break
                alike = (failure for failure in checked.failures if symptom(failure) in self._symptoms)
                return [Failing(0, function, passes, checked, failure) for failure in alike]
        return []

    def _is_the_pass(self, name: str) -> bool:
        (stem, number), (our_stem, our_number) = _with_round(name), _with_round(self._pass_name)
        return stem == our_stem and number <= our_number


def _with_round(name: str) -> tuple[str, int]:
    stem, _, number = name.rpartition("#")
    return (stem, int(number)) if stem and number.isdecimal() else (name, 1)
