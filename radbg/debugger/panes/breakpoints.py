"""Breakpoints, bookmarks and notes."""

from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, prose, row, sentence
from radbg.debugger.queries.breakpoints import stop_count, stops
from radbg.debugger.queries.positions import nearest
from radbg.debugger.state import Breakpoint, Debugger


def breakpoints_pane(debugger: Debugger) -> Answer:
    trace = debugger.trace
    rows = [_breakpoint(debugger, number, point) for number, point in debugger.breakpoints.items()]
    rows = rows or [sentence("No breakpoint is set.", "faint")]
    for name, cursor in debugger.bookmarks.items():
        place = addresses.address(trace, cursor)
        rows.append(row((f"◆ {name}  ", "note"), (place, "faint"), link=f"goto bookmark {name}"))
    for note in debugger.notes:
        place = addresses.address(trace, note.cursor)
        rows.append(row(("¶ ", "note"), note.text, link=f"goto {place}", hang=2))
    return Answer("breakpoints", rows)


def _breakpoint(debugger: Debugger, number: int, point: Breakpoint) -> Row:
    """Its link leads to its next stop."""
    positions = stops(point, debugger.function, debugger.snapshot)
    link = None if point.function in (None, debugger.cursor.function) else f"function #{point.function}"
    if positions:
        link = addresses.link_at(debugger.snapshot, nearest(positions, debugger.position + 1) or positions[0])
    count = f"  {stop_count(len(positions))}"
    return row(
        ("● ", "bad"), (f"{number}  ", "strong"), *prose(point.text), (count, "faint"), link=link, hang=5
    )
