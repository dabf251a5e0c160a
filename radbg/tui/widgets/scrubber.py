"""The whole pass in one line: pressure against the limit, with marks. Dragging it moves the cursor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from textual import events
from textual.message import Message

from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Span, Spans
from radbg.debugger.queries.breakpoints import stops
from radbg.debugger.queries.positions import nearest
from radbg.debugger.queries.pressure import column_of, files_at_stake, graph, limit
from radbg.debugger.state import Breakpoint, Debugger
from radbg.tui.text import joined
from radbg.tui.widgets.panel import Line, Panel

_LABEL_WIDTH = 12


@lru_cache(8)
def _marks(
    function: TracedFunction, snapshot: TracedSnapshot, points: tuple[Breakpoint, ...], width: int
) -> dict[int, tuple[Span, int]]:
    """By column: the mark, and the position that it stands for."""
    count = len(snapshot.instructions)
    kinds: list[tuple[Span, Sequence[int]]] = [
        (("●", "warning"), stops(point, function, snapshot)) for point in points
    ]
    marks = {}
    for mark, positions in [
        (("?", "warning"), snapshot.unchecked_positions),
        *kinds,
        (("✗", "bad"), snapshot.failure_positions),
    ]:
        position = nearest(positions, 0)
        while position is not None:
            column = column_of(position, width, count)
            marks[column] = mark, position
            position = nearest(positions, max(position + 1, (column + 1) * count // width))
    return marks


class Scrubber(Panel):
    @dataclass
    class Dragged(Message):
        position: int | None  # None as the button is let go

    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger = debugger

    @property
    def _track_width(self) -> int:
        count_width = 2 * len(f"{len(self._debugger.snapshot.instructions):,}") + 3
        return max(1, self.outer_size.width - _LABEL_WIDTH - count_width)

    def _marks(self) -> dict[int, tuple[Span, int]]:
        debugger = self._debugger
        points = tuple(point for point in debugger.breakpoints.values() if point.kind != "failure")
        return _marks(debugger.function, debugger.snapshot, points, self._track_width)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """A graph for each file that fits, and a track with the marks; or in one line, both."""
        debugger, size = self._debugger, self._track_width
        function, snapshot, count = debugger.function, debugger.snapshot, len(debugger.snapshot.instructions)
        rows: list[tuple[Spans, list[Span]]] = []
        for file in files_at_stake(debugger)[: max(1, height - 1)]:
            used, most = snapshot.pressure[file][debugger.position], limit(function, file)
            label: Spans = (
                (f" {file[:3]} ", "location"),
                (f"{used}", "bad" if used > most else "plain"),
                (f"/{most}", "faint"),
            )
            rows.append((label, list(graph(function, snapshot, file, size))))
        if len(rows) < height:
            rows.append(((), [("─", "frame")] * size))
        track, at = rows[-1][1], column_of(debugger.position, size, count)
        marks = self._marks()
        for column, (mark, _) in marks.items():
            track[column] = mark
        track[at] = (marks[at][0][0], "tab") if at in marks else ("◆", "strong")
        rest = max(0, width - size - _LABEL_WIDTH)
        place: Spans = ((f"{debugger.position + 1:,}/{count:,} ".rjust(rest), "faint"),)
        return [
            (
                (label, _LABEL_WIDTH, "base"),
                (joined(cells), size, "base"),
                (place if cells is track else (), rest, "base"),
            )
            for label, cells in rows
        ]

    def _drag_to(self, x: int) -> None:
        """A mark draws the cursor to itself."""
        size, count = self._track_width, len(self._debugger.snapshot.instructions)
        column = max(0, min(x - _LABEL_WIDTH, size - 1))
        marks = self._marks()
        position = marks[column][1] if column in marks else round(column * (count - 1) / max(1, size - 1))
        self.post_message(self.Dragged(position))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._drag_to(event.screen_x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag_to(event.screen_x)

    def on_mouse_up(self) -> None:
        self.release_mouse()
        self.post_message(self.Dragged(None))
