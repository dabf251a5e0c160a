"""Every function of the run, with its verdict."""

from functools import lru_cache

from ra_engine.plurals import counted
from ra_engine.trace.reader import Trace
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, Span, chained, lazy_rows, row
from radbg.debugger.panes.filters import filter_of
from radbg.debugger.state import Debugger


def functions_pane(debugger: Debugger) -> Answer:
    trace, current = debugger.trace, debugger.cursor.function
    width = len(str(len(trace.functions) - 1))

    def make(index: int) -> Row:
        entry = trace.functions[index]
        mark: Span = ("✓", "good")
        remark = counted(entry.instructions, "instruction")
        remark += f", {counted(entry.totals.unchecked, 'use')} unchecked" * bool(entry.totals.unchecked)
        if entry.failures:
            mark = "✗", "bad"
            remark = f"{counted(entry.failures, 'failure')}, first in {entry.first_failing_pass}"
        elif entry.unchecked is not None:
            mark, remark = ("?", "warning"), f"unchecked: {entry.unchecked}"
        return row(
            ("▸ " if index == current else "  ", "link"),
            mark,
            (f" {index:>{width}} ", "faint"),
            (entry.name, "strong" if index == current else "plain"),
            (f"  {remark}", "faint"),
            link=f"function {addresses.function_word(trace, index)}",
            hang=6,
            most_lines=2,
        )

    if not (wanted := filter_of(debugger, "functions")).text:
        return Answer("functions", LazyRows(len(trace.functions), make), current)
    shown = _named(trace, len(trace.functions), wanted.text.lower())
    return Answer(
        "functions",
        chained([wanted.summary("functions", len(shown), len(trace.functions))], lazy_rows(shown, make)),
    )


@lru_cache(1)
def _named(trace: Trace, count: int, fragment: str) -> list[int]:
    """Among the first `count`, for a trace may still grow."""
    return [index for index in range(count) if fragment in trace.functions[index].name.lower()]
