"""Every function of the run, with its verdict."""

from ra_engine.plurals import counted
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, Span, row
from radbg.debugger.state import Debugger


def functions_pane(debugger: Debugger) -> Answer:
    trace, current = debugger.trace, debugger.cursor.function
    width = len(str(len(trace.functions) - 1))

    def make(index: int) -> Row:
        entry = trace.functions[index]
        mark: Span = ("✓", "good")
        remark = counted(entry.instructions, "instruction")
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
        )

    return Answer("functions", LazyRows(len(trace.functions), make), current)
