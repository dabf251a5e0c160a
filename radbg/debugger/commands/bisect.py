"""The debugger's `bisect`."""

from contextlib import nullcontext

from ra_engine.ir.tables import Decision
from ra_engine.plurals import counted
from ra_engine.validate.failures import Site
from radbg.bisect.bisection import bisect_run
from radbg.bisect.passes import Failing, NothingFails
from radbg.bisect.report import bisection_lines, sections, trigger_difference_lines
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Progress, Row, aligned, row, sentence
from radbg.debugger.session.file import other_file
from radbg.debugger.state import Debugger
from radbg.diff.files import open_named

Found = tuple[list[Row], str | None]  # the answer, and the link to land on


def failing_function(debugger: Debugger) -> int | None:
    """The cursor's if that fails, else the first that does."""
    trace, here = debugger.trace, debugger.cursor.function
    if not trace.failing:
        trace.require_whole()
    return here if trace.functions[here].failures else next(iter(trace.failing), None)


def link_to(about: Site | Decision | None, failing: Failing, function: int) -> str:
    """With None, to the start of the failing pass. `function` is an index in the trace."""
    if isinstance(about, Decision):
        return f"goto decision {about.number}"
    found = failing.checked.locate(about) if about else None
    checked, place = (found[0], f":{found[1].id}") if found else (failing.checked, "start")
    return f"goto {place} in {checked.index} of {function}"


def landed(debugger: Debugger, title: str, found: Found) -> Answer:
    rows, link = found
    if link:
        addresses.follow(debugger, link)
    return Answer(title, rows)


def bisect(debugger: Debugger, text: str) -> Answer | Job:
    trace, index = debugger.trace, failing_function(debugger)
    good = other_file(debugger, words.phrase(text)) if text else None
    if index is None:
        advice = f"{counted(len(trace.unchecked), 'function')}: see `info verdict`"
        unchecked = [advice] if trace.unchecked else []
        lines = bisection_lines(NothingFails(len(trace.functions), unchecked))
        return Answer("bisect", [sentence(line) for line in lines])

    def work(progress: Progress) -> Found:
        with open_named(good) if good else nullcontext() as good_run:
            result = bisect_run(trace.load([index]), good_run, lambda step: progress(None, step), index)
        if isinstance(result, NothingFails):
            return [sentence(line) for line in bisection_lines(result)], None
        steps = [
            ("", line, None) if position else (label, line, link_to(about, result.failing, index))
            for label, lines, about in sections(result)
            for position, line in enumerate(lines)
        ]
        rows = [*aligned(steps), *(row(line, hang=4) for line in trigger_difference_lines(result))]
        return rows, link_to(result.culprit, result.failing, index)

    return Job("bisecting", work, lambda found: landed(debugger, "bisect", found))
