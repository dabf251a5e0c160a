"""`continue`, forwards and backwards. It asks the trace's indexes for the next stop."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from sys import maxsize

from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import Trace, TracedFunction
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Progress, Row, row, sentence
from radbg.debugger.commands.cursor import arrive
from radbg.debugger.queries.breakpoints import decision_stopped_at, stopping_at, stops
from radbg.debugger.queries.positions import nearest
from radbg.debugger.state import Cursor, Debugger, opening_pass

_Stretch = tuple[TracedFunction, TracedSnapshot, int]  # with the position to search from


def continue_(debugger: Debugger, text: str, backwards: bool = False) -> Answer | Job:
    words.no_arguments(text)
    trace, stop = debugger.trace, _first_stop(debugger, _stretches(debugger, backwards), backwards)
    others = () if stop else _later_functions(debugger, backwards)

    def search(progress: Progress) -> Cursor | None:
        return stop or _first_stop(debugger, _openings(trace, others, backwards, progress), backwards)

    def finish(found: Cursor | None) -> Answer:
        if found is None:
            if not backwards:
                trace.require_whole()
            return Answer("continue", _nothing_found(debugger, backwards))
        answer = arrive(debugger, found)
        debugger.decision = decision_stopped_at(debugger)
        return answer._replace(rows=[*_reasons(debugger), *answer.rows])

    # A breakpoint that may hold anywhere takes a search of each function, which may first have to be written.
    is_everywhere = any(
        point.function is None and point.kind != "failure" for point in debugger.breakpoints.values()
    )
    if is_everywhere and not stop and not backwards:
        trace.require_whole()
    if is_everywhere and not all(map(trace.is_written, others)):
        return Job("searching", search, finish)
    return finish(search(lambda _share, _text: None))


def _first_stop(debugger: Debugger, stretches: Iterable[_Stretch], backwards: bool) -> Cursor | None:
    points = debugger.breakpoints.values()
    for function, snapshot, start in stretches:
        found = (nearest(stops(point, function, snapshot), start, backwards) for point in points)
        if positions := [position for position in found if position is not None]:
            return Cursor(function.index, snapshot.index, max(positions) if backwards else min(positions))
    return None


def _reasons(debugger: Debugger) -> Iterator[Row]:
    snapshot = debugger.snapshot
    for number, point in stopping_at(debugger, debugger.position):
        text = point.text
        if point.kind == "failure":
            text = f"failure {snapshot.failures_at(debugger.position)[0] + 1:,} of {len(snapshot.failures):,}"
        yield row((f"Breakpoint {number}", "strong"), (f", {text}, in {snapshot.name}.", "faint"))


def _stretches(debugger: Debugger, backwards: bool) -> Iterator[_Stretch]:
    """The rest of this pass; where it is clean, the next pass that is not."""
    function, snapshot = debugger.function, debugger.snapshot
    direction, end = (-1, maxsize) if backwards else (1, 0)
    yield function, snapshot, debugger.position + (0 if debugger.is_at_rest and not backwards else direction)
    points = debugger.breakpoints.values()
    if not snapshot.failures and any(point.kind == "failure" for point in points):
        for index in range(len(function.passes))[snapshot.index :: direction]:
            if function.passes[index].failures:
                yield function, function.snapshot(index), end
                break


def _later_functions(debugger: Debugger, backwards: bool) -> Sequence[int]:
    indexes, here = _functions_that_may_stop(debugger), debugger.cursor.function
    return (
        indexes[: bisect_left(indexes, here)][::-1] if backwards else indexes[bisect_right(indexes, here) :]
    )


def _openings(
    trace: Trace, indexes: Sequence[int], backwards: bool, progress: Progress
) -> Iterator[_Stretch]:
    for done, index in enumerate(indexes):
        function = trace.function(index)
        progress(done / len(indexes), function.name)
        if (opening := opening_pass(function)) is not None:
            yield function, function.snapshot(opening), maxsize if backwards else 0


def _functions_that_may_stop(debugger: Debugger) -> Sequence[int]:
    """Sorted indexes."""
    trace = debugger.trace
    points = [point for point in debugger.breakpoints.values() if point.kind != "failure"]
    owners = [point.function for point in points if point.function is not None]
    if len(owners) < len(points):
        return range(len(trace.functions))
    return sorted({*trace.failing, *owners}) if owners else trace.failing


def _nothing_found(debugger: Debugger, backwards: bool) -> list[Row]:
    side, other = ("before", "continue") if backwards else ("after", "reverse-continue")
    if not debugger.breakpoints:
        return [sentence("No breakpoint is set. `break failure` stops on failures.", link="break failure")]
    rows = [sentence(f"No failure or breakpoint comes {side} this instruction.")]
    if not debugger.trace.failing:
        rows.append(sentence("The validator found no failure in any pass.", "faint"))
        if debugger.trace.unchecked or debugger.trace.totals.unchecked:
            rows.append(
                sentence(
                    "It could not check everything: `unchecked` goes to the rest.", "warning", "unchecked"
                )
            )
    elif count := len(debugger.snapshot.failures) - len(debugger.snapshot.failures_at(debugger.position)):
        rows.append(
            sentence(f"This pass has {counted(count, 'other failure')}: try `{other}`.", "faint", other)
        )
    return rows
