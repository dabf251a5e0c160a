"""Run the engine again on a trace's options, and tell whether the same failure shows.

The options are opaque: all but the limit on decisions are passed on unread.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.validate.validator import Validator
from ra_engine.validate.verdict import Failure, Kind
from radbg.bisect.passes import Failing

LIMIT_OPTION = "max-decisions"


def can_rerun(run: Run, failing: Failing) -> bool:
    """Whether it is the engine's run, on a valid input."""
    return run.producer == "engine" and bool(failing.earlier)


def rerun(function: Function, options: Mapping[str, str], limit: int | None = None) -> Function:
    from ra_engine.pipeline import Options, allocate  # a log's bisection does not wait for the engine to load

    limited = options if limit is None else {**options, LIMIT_OPTION: str(limit)}
    return allocate(replace(function, snapshots=function.snapshots[:1]), Options.from_strings(limited))


class Symptom:
    """Kinds of failure, first in a certain pass. That pass in an earlier round counts as the same."""

    def __init__(self, pass_name: str, failures: Iterable[Failure]) -> None:
        self._pass_name = pass_name
        self._kinds = set(map(_kind, failures))

    def found_in(self, function: Function) -> list[Failing]:
        validator = Validator(function.target)

        def failures(snapshot: Snapshot) -> tuple[Failure, ...]:
            return validator.check(snapshot, function.reference_of(snapshot)).failures

        for index, snapshot in enumerate(function.snapshots):
            if self._is_the_pass(snapshot.name) and (found := failures(snapshot)):
                alike = [
                    Failing(0, function, snapshot, failure, found)
                    for failure in found
                    if _kind(failure) in self._kinds
                ]
                return [] if alike and any(map(failures, function.snapshots[:index])) else alike
        return []

    def _is_the_pass(self, name: str) -> bool:
        (stem, number), (our_stem, our_number) = _with_round(name), _with_round(self._pass_name)
        return stem == our_stem and number <= our_number


def _with_round(name: str) -> tuple[str, int]:
    stem, _, number = name.rpartition("#")
    return (stem, int(number)) if stem and number.isdecimal() else (name, 1)


def _kind(failure: Failure) -> str:
    """Crashes are alike if the same line raised them; the message ends with it."""
    return failure.message.rpartition(" (in ")[2] if failure.kind == Kind.CRASH else failure.kind
