"""The pass that broke it. A failure that the pass before had, in whichever shape, keeps its blame.

A failure may change its shape: a phi that lacks a source goes, and then the phi's reader fails.
"""

from collections.abc import Hashable, Iterator, Sequence

from msgspec import structs

from ra_engine.explain.decisions import PassDecisions, pinning_decision
from ra_engine.explain.identity import failure_key
from ra_engine.explain.records import Blame, Explanation, Mistake
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target
from ra_engine.validate.failures import AllocatorError, WrongRead


def blamed(
    failures: Sequence[Explanation],
    earlier: Sequence[Explanation],
    snapshots: Sequence[Snapshot],
    target: Target,
) -> Iterator[Explanation]:
    """`failures` are those of the last of `snapshots`, and `earlier` those of the pass before it."""
    present = {mark for failure in failures for mark in _identity(failure)}
    inheritance = {mark: failure for failure in reversed(earlier) for mark in _identity(failure)}
    for failure in reversed(earlier):
        if present.isdisjoint(_identity(failure)):
            inheritance.update(dict.fromkeys(_resemblance(failure), failure))
    decisions = None
    for failure in failures:
        marks = (*_identity(failure), *_resemblance(failure))
        if before := next(filter(None, map(inheritance.get, marks)), None):
            blame = _inherited(before, failure)
        else:
            decisions = decisions or PassDecisions(snapshots, target)
            blame = _own_blame(failure, snapshots, decisions)
        yield structs.replace(failure, blame=blame)


def _identity(failure: Explanation) -> list[Hashable]:
    causes = filter(None, (failure.cause, failure.suspect.site if failure.suspect else None))
    return [("use", failure_key(failure)), *(("cause", site.instruction) for site in causes)]


def _resemblance(failure: Explanation) -> list[Hashable]:
    """What a failure shares with one that has gone, the strongest first."""
    carriers = [("carrier", number) for number in failure.involved]
    return [*carriers, ("read", isinstance(failure.failure, WrongRead))]


def _inherited(before: Explanation, failure: Explanation) -> Blame:
    original = before.blame.original or before
    is_elsewhere = failure_key(original)[0] != failure_key(failure)[0]
    return structs.replace(before.blame, original=original if is_elsewhere else None)


def _own_blame(failure: Explanation, snapshots: Sequence[Snapshot], decisions: PassDecisions) -> Blame:
    values = failure.failure.values if isinstance(failure.failure, AllocatorError) else ()
    found = pinning_decision(values, snapshots) if values else None
    # A decision is about values that collide, which the path shows, wherever a repair gets round that.
    # But a save that is too narrow was meant to prevent the collision, and a wrong constant is none.
    is_own = failure.mistake and failure.mistake.what in (Mistake.TOO_NARROW, Mistake.WRONG_CONSTANT)
    on_path = failure if is_own else structs.replace(failure, mistake=failure.suspect or failure.mistake)
    found = found or decisions.join(on_path)
    taken_in, decision = found or (snapshots[-1], decisions.guilty(on_path) or decisions.guilty(failure))
    blame = Blame(len(snapshots) - 1, decision_pass=taken_in.name if decision else "")
    if decision and decision.contradiction:
        return structs.replace(blame, contradicted=decision)
    return structs.replace(blame, decision=decision)
