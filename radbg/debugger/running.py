"""`continue` and `find`, forwards and backwards. Both ask the trace's indexes where they can."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain

from ra_engine.ir.errors import InputError
from ra_engine.ir.text.write import instruction_text
from ra_engine.report import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Progress, Row, row, sentence
from radbg.debugger.breakpoints import nearest, stopping_at, stops, value_positions
from radbg.debugger.here import selected
from radbg.debugger.moving import arrive
from radbg.debugger.renames import named
from radbg.debugger.state import Cursor, Debugger, Subject, opening_pass

_SEARCHED_AT_ONCE = 2000  # instructions; a longer search is a job


def run(debugger: Debugger, text: str, backwards: bool = False) -> Answer:
    words.no_arguments(text)
    for function, snapshot, start in _stretches(debugger, backwards):
        found = (
            nearest(stops(each, function, snapshot), start, backwards)
            for each in debugger.breakpoints.values()
        )
        if positions := [position for position in found if position is not None]:
            answer = arrive(
                debugger, Cursor(function.index, snapshot.index, (max if backwards else min)(positions))
            )
            return answer._replace(rows=[*_reasons(debugger), *answer.rows])
    return Answer("continue", _nothing_found(debugger, backwards))


def reverse_run(debugger: Debugger, text: str) -> Answer:
    return run(debugger, text, backwards=True)


def _reasons(debugger: Debugger) -> Iterator[Row]:
    snapshot = debugger.snapshot
    for number, point in stopping_at(debugger, debugger.position):
        text = point.text
        if point.kind == "failure":
            text = f"failure {snapshot.failures_at(debugger.position)[0] + 1:,} of {len(snapshot.failures):,}"
        yield row((f"Breakpoint {number}", "strong"), (f", {text}, in {snapshot.name}.", "faint"))


def _stretches(debugger: Debugger, backwards: bool) -> Iterator[tuple[TracedFunction, TracedSnapshot, int]]:
    """The rest of this pass; where it is clean, the next pass that is not; then the other functions."""
    trace, function, snapshot = debugger.trace, debugger.function, debugger.snapshot
    direction = -1 if backwards else 1
    yield function, snapshot, debugger.position + (0 if debugger.is_at_rest and not backwards else direction)
    points = debugger.breakpoints.values()
    if not snapshot.failures and any(point.kind == "failure" for point in points):
        for index in range(len(function.passes))[snapshot.index :: direction]:
            if function.passes[index].failures:
                yield _whole(function, index, backwards)
                break
    indexes: Sequence[int] = range(len(trace.functions))
    if all(point.kind == "failure" for point in points):
        indexes = trace.failing
    elif all(point.kind == "failure" or point.function is not None for point in points):
        indexes = sorted(
            {*trace.failing, *(point.function for point in points if point.function is not None)}
        )
    before, after = bisect_left(indexes, function.index), bisect_right(indexes, function.index)
    for at in range(before - 1, -1, -1) if backwards else range(after, len(indexes)):
        other = trace.function(indexes[at])
        if (opening := opening_pass(other)) is not None:
            yield _whole(other, opening, backwards)


def _whole(
    function: TracedFunction, index: int, backwards: bool
) -> tuple[TracedFunction, TracedSnapshot, int]:
    snapshot = function.snapshot(index)
    return function, snapshot, len(snapshot.instructions) if backwards else 0


def _nothing_found(debugger: Debugger, backwards: bool) -> list[Row]:
    side, other = ("before", "continue") if backwards else ("after", "reverse-continue")
    if not debugger.breakpoints:
        return [sentence("No breakpoint is set. `break failure` stops on failures.", link="break failure")]
    rows = [sentence(f"No failure or breakpoint comes {side} this instruction.")]
    if not debugger.trace.failing:
        rows.append(sentence("The validator found no failure in any pass.", "faint"))
    elif count := len(debugger.snapshot.failures) - len(debugger.snapshot.failures_at(debugger.position)):
        rows.append(
            sentence(f"This pass has {counted(count, 'other failure')}: try `{other}`.", "faint", other)
        )
    return rows


def find(debugger: Debugger, text: str, backwards: bool = False) -> Answer | Job:
    """A value's definitions and uses, a register's or slot's, or else text. It wraps round."""
    wanted = text or debugger.search
    about = _subject(debugger, wanted) if wanted else selected(debugger)
    if about is not None:
        answer = _find_subject(debugger, about, backwards)
        debugger.search, debugger.selection = None, about
        return answer
    if not wanted:
        raise InputError("find needs a %value, a register, a slot or some text")
    snapshot, start, count = debugger.snapshot, debugger.position, len(debugger.snapshot.instructions)
    needle = wanted[1:-1] if len(wanted) > 2 and wanted[0] == wanted[-1] in "\"'" else wanted

    def search(progress: Progress, most: int = count) -> int | None:
        for distance in range(1, min(count, most) + 1):
            position = (start - distance if backwards else start + distance) % count
            if needle.lower() in instruction_text(snapshot.instructions[position], snapshot.target).lower():
                return position
            if not distance % _SEARCHED_AT_ONCE:
                progress(distance / count, "")
        return None

    def finish(position: int | None) -> Answer:
        if position is None:
            raise InputError(f"no instruction of pass {snapshot.name} has the text {needle!r}")
        debugger.search = wanted
        return _found(debugger, position, backwards, f"Found {needle!r}")

    near = search(lambda _share, _text: None, _SEARCHED_AT_ONCE)
    return finish(near) if near is not None or count <= _SEARCHED_AT_ONCE else Job("find", search, finish)


def reverse_find(debugger: Debugger, text: str) -> Answer | Job:
    return find(debugger, text, backwards=True)


def _subject(debugger: Debugger, text: str) -> Subject | None:
    try:
        return words.subject(debugger, text) if not text.isdigit() else None
    except InputError:
        return None


def _find_subject(debugger: Debugger, about: Subject, backwards: bool) -> Answer:
    snapshot, name = debugger.snapshot, words.subject_name(about, debugger.target)
    if about.value is not None:
        positions = value_positions(debugger.function, snapshot, named(debugger, about.value))
    else:
        assert about.location is not None
        sites = snapshot.location_sites(about.location)
        positions = sorted(set(chain(sites.definitions, sites.uses)))
    if not positions:
        raise InputError(f"pass {snapshot.name} does not mention {name}")
    position = nearest(positions, debugger.position + (-1 if backwards else 1), backwards)
    position = positions[-1 if backwards else 0] if position is None else position
    return _found(
        debugger, position, backwards, f"{name}: {bisect_left(positions, position) + 1} of {len(positions)}"
    )


def _found(debugger: Debugger, position: int, backwards: bool, text: str) -> Answer:
    has_wrapped = position >= debugger.position if backwards else position <= debugger.position
    wrapped = f", going on from the {'end' if backwards else 'start'}" if has_wrapped else ""
    return arrive(debugger, debugger.at(position), sentence(f"{text}{wrapped}.", "faint"))
