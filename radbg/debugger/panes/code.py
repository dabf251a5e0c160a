"""The code around the cursor with its occupancy map, and the raw log."""

from radbg.debugger.answers import Answer, LazyRows, Row, row, sentence
from radbg.debugger.panes.listing import code_rows
from radbg.debugger.panes.occupancy import choose_columns, header, map_cells
from radbg.debugger.state import Debugger

_REACH = 10  # instructions or lines on either side of the cursor, in a plain answer
_MAP_WIDTH = 28


def code_answer(debugger: Debugger) -> Answer:
    columns, snapshot = choose_columns(debugger, _MAP_WIDTH), debugger.snapshot
    rows = [
        row(
            *map_cells(snapshot, code.position, code.is_instruction, columns),
            " ",
            *shown.spans,
            link=shown.link,
        )
        for code, shown in code_rows(debugger, _REACH)
    ]
    return Answer("code", [row(*header(snapshot, columns)), *rows])


def log_answer(debugger: Debugger) -> Answer:
    function, snapshot = debugger.function, debugger.snapshot
    if (first := function.first_line) is None:
        return Answer("log", [sentence("This run has no raw log.", "faint")])
    nearby = range(debugger.position, max(-1, debugger.position - 100), -1)
    line = next(filter(None, (snapshot.instructions[at].line for at in nearby)), snapshot.line or first)
    width = len(str(first + len(function.excerpt)))
    focus = min(max(0, line - first), len(function.excerpt) - 1)

    def make(index: int) -> Row:
        number = f"{'▸' if index == focus else ' '}{first + index:>{width}}  "
        return row((number, "faint"), function.excerpt[index].expandtabs(4), link=f"goto {first + index}")

    rows = LazyRows(len(function.excerpt), make)
    return Answer("log", rows, focus, lambda: rows[max(0, focus - _REACH) : focus + _REACH + 1])
