"""A bisection for people and for programs."""

from collections.abc import Iterator
from typing import NamedTuple

from ra_engine.ir.tables import Decision
from ra_engine.plurals import counted
from ra_engine.validate.failures import Site
from radbg.bisect.bisection import Bisection
from radbg.bisect.boundary import Boundary
from radbg.bisect.good_run import AgainstGood
from radbg.bisect.passes import Failing, NothingFails
from radbg.bisect.trigger import Outcome, Search
from radbg.diff.comparison import Quote
from radbg.diff.report import difference_lines, divergence_json, divergence_lines, quote_json

_LABEL_WIDTH = 10
_UNCHECKED_SHOWN = 5


class Section(NamedTuple):
    """A part of the answer."""

    label: str
    lines: list[str]
    about: Site | Decision | None  # None is the failing pass as a whole


def bisection_lines(result: Bisection | NothingFails) -> Iterator[str]:
    if isinstance(result, NothingFails):
        yield from _nothing_lines(result)
        return
    for label, lines, _ in sections(result):
        yield from (f"{'' if index else label:<{_LABEL_WIDTH}}{line}" for index, line in enumerate(lines))
    yield from trigger_difference_lines(result)


def sections(result: Bisection) -> Iterator[Section]:
    failing, failure = result.failing, result.failing.failure
    yield Section("pass", list(_pass_lines(failing)), None)
    yield Section("failure", [f"{failure.kind}: {failing.description.message}"], failure.site)
    yield Section("cause", list(_cause_lines(result)), failure.cause or failure.site)
    if result.good:
        yield Section("good run", list(_good_lines(result.good)), result.culprit)
    yield Section("decision", list(_damage_lines(result)), result.decision)
    if result.search:
        yield Section("trigger", list(_trigger_lines(result, result.search)), result.search.trigger)


def trigger_difference_lines(result: Bisection) -> Iterator[str]:
    if result.search and result.search.difference and result.search.trigger:
        number = result.search.trigger.number
        yield ""
        yield f"From --max-decisions {number - 1} (-) to {number} (+):"
        yield from difference_lines(result.search.difference)


def _nothing_lines(result: NothingFails) -> Iterator[str]:
    if not result.unchecked:
        yield f"Every pass of {counted(result.functions, 'function')} is clean: there is nothing to bisect."
        return
    yield "No pass fails, so there is nothing to bisect, but not all could be checked:"
    yield from (f"  {why}" for why in result.unchecked[:_UNCHECKED_SHOWN])


def _pass_lines(failing: Failing) -> Iterator[str]:
    yield f"{failing.snapshot.name} is the first that fails in {failing.function.name}."
    if not failing.earlier:
        yield "Nothing before it is recorded, so the input may be at fault."
    if unproven := failing.unproven_before:
        yield f"{unproven[0]} comes before it and is not proven, so the fault may be older."


def _cause_lines(result: Bisection) -> Iterator[str]:
    mistake, cause, last = result.failing.description.mistake, result.failing.cause, result.last.cause
    if cause is None:
        yield "No single instruction: the pass reports this failure itself."
        return
    yield f"{cause.site}: {cause.text}"
    if mistake:
        yield mistake.text
    if last and last.site.line != cause.site.line:
        yield f"In {result.last.snapshot.name} it is {last.site}: {last.text}"


def _good_lines(good: AgainstGood) -> Iterator[str]:
    if good.difference:
        yield "The first difference from it (-) that the failure depends on:"
        yield from divergence_lines(good.difference)
        if good.place and not good.difference.right:
            yield f"It belongs before {good.place}."
    else:
        yield "It does not differ in any instruction that the failure depends on."
    if good.also_fails_in:
        yield f"It is not clean itself: its pass {good.also_fails_in} fails."


def _damage_lines(result: Bisection) -> Iterator[str]:
    if result.decision:
        yield from _decision_lines(result.decision)
        if (taken_in := result.failing.failure.blame.decision_pass) not in ("", result.failing.snapshot.name):
            yield f"It is taken in {taken_in}."
    elif printed := result.failing.failure.blame.contradicted:
        yield "None: what the pass decided is not what it did."
        yield f"{_headline(printed)} (not carried out: {printed.contradiction})"
    elif result.failing.snapshot.decisions is None:
        yield "This pass's decisions are not recorded."
    else:
        yield "No decision of this pass is about the cause."


def _headline(decision: Decision) -> str:
    line = f", line {decision.line}" if decision.line else ""
    return f"{decision.number} ({decision.kind}{line}): {decision.text}"


def _decision_lines(decision: Decision) -> Iterator[str]:
    yield _headline(decision)
    if decision.reason:
        yield f"reason: {decision.reason}"
    if decision.alternatives:
        yield f"alternative: {decision.alternatives}"


def _trigger_lines(result: Bisection, search: Search) -> Iterator[str]:
    name, trigger = result.failing.snapshot.name, search.trigger
    if search.outcome is Outcome.PASS_AT_FAULT:
        yield f"None: it fails with no optimizing decision taken, so pass {name} itself is at fault."
    elif search.outcome is Outcome.OTHER_DECISIONS:
        yield "Unknown: today's engine takes other decisions than the one that recorded this trace."
        yield "It fails alike, so record the run again with `radbg run`, and bisect that."
    elif trigger is None:
        yield "Unknown: this engine does not repeat the failure on the recorded input and options."
    else:
        is_same = result.decision and result.decision.number == trigger.number
        yield from ["The same decision."] if is_same else _decision_lines(trigger)
        if search.trigger_pass != name:
            yield f"It is taken in {search.trigger_pass}; the failure shows only in {name}."
        limit, runs = trigger.number, counted(search.runs, "run")
        yield f"--max-decisions {limit} shows the failure and {limit - 1} does not ({runs})."
        if other := search.other_failure:
            yield f"But {limit - 1} is not clean: it gives {other.failure.kind} in {other.snapshot.name}."


def boundary_lines(boundary: Boundary) -> Iterator[str]:
    if boundary.fails is None:
        yield "Both ends of the range are clean: there is nothing to bisect."
    elif boundary.clean is None:
        yield f"Both ends of the range fail: there is no boundary to find. This is n = {boundary.fails}."
    else:
        yield f"n = {boundary.fails} fails, and n = {boundary.clean} is clean."
        yield from _gap_lines(boundary)


def cost_boundary_lines(boundary: Boundary, most: float) -> Iterator[str]:
    if boundary.fails is None or boundary.clean is None:
        side = "at most" if boundary.fails is None else "more than"
        yield f"Both ends of the range cost {side} {most:g}: there is no boundary to find."
    else:
        yield f"n = {boundary.fails} costs more than {most:g}, and n = {boundary.clean} does not."
        yield from _gap_lines(boundary)


def _gap_lines(boundary: Boundary) -> Iterator[str]:
    assert boundary.fails is not None and boundary.clean is not None
    if between := abs(boundary.fails - boundary.clean) - 1:
        tried = f"{len(boundary.skipped):,} of the {counted(between, 'number')} between them"
        yield f"It may turn anywhere in between: {tried} ran, with no verdict."


def _named_cause(result: Bisection) -> Quote | None:
    """With a good run, the instruction that differs. Lines are the last listing's, as in `check`."""
    good, cause = result.good, result.last.cause
    if not (good and good.difference and good.place) or (cause and cause.site.in_reference):
        return cause
    site = result.last.side.site_of(good.place.instruction) or good.place
    gone = None if good.difference.right else good.difference.left
    return Quote(site, gone.text) if gone else result.last.quote(site)


def bisection_json(result: Bisection | NothingFails) -> dict[str, object]:
    if isinstance(result, NothingFails):
        return {
            **dict.fromkeys(
                ["function", "pass", "kind", "cause", "decision", "trigger", "search", "difference"]
            ),
            "runs": 0,
        }
    search, difference = result.search, result.good and result.good.difference
    return {
        "function": result.failing.function.name,
        "pass": result.failing.snapshot.name,
        "kind": result.failing.failure.kind,
        "cause": quote_json(_named_cause(result)),
        "decision": _decision_json(result.decision),
        "trigger": _decision_json(search.trigger if search else None),
        "search": search.outcome if search else None,
        "difference": divergence_json(difference) if difference else None,
        "runs": search.runs if search else 0,
    }


def _decision_json(decision: Decision | None) -> dict[str, object] | None:
    keys = ("number", "kind", "text", "reason", "alternatives", "line")
    return {key: getattr(decision, key) for key in keys} if decision else None
