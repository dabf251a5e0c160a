"""A list of rows that scrolls, and whose links are followed by Enter or a click."""

from collections.abc import Callable, Sequence

from textual import events

from radbg.debugger.answers import Row, Spans
from radbg.tui.panel import Line, Panel, padded
from radbg.tui.text import wrapped

WHEEL_ROWS = 3
_MARGIN = 2


class RowsView:
    """Which rows are in view, and which is picked."""

    def __init__(self, wraps_all: bool = False) -> None:
        self.rows: Sequence[Row] = ()
        self.top = self.picked = 0
        self.in_view: list[int] = []  # the row of each line
        self._wraps_all = wraps_all
        self._wanted: int | None = None  # a row to bring into view

    def show(self, rows: Sequence[Row], focus: int | None) -> None:
        self.rows, last = rows, max(0, len(rows) - 1)
        self.top, self.picked = min(self.top, last), min(self.picked if focus is None else focus, last)
        if focus is not None:
            self._wanted = self.picked

    def pick(self, index: int) -> None:
        self.picked = self._wanted = max(0, min(index, len(self.rows) - 1))

    def scroll(self, count: int) -> None:
        if count < 0 or self.hidden_below:
            self.top = max(0, min(self.top + count, len(self.rows) - 1))

    @property
    def hidden_below(self) -> int:
        return len(self.rows) - 1 - self.in_view[-1] if self.in_view else 0

    def lines_of(self, index: int, width: int) -> Sequence[Spans]:
        row = self.rows[index]
        return wrapped(row, width) if self._wraps_all or row.hang else (row.spans,)

    def _top_for(self, last: int, width: int, height: int) -> int:
        """The first row from which `last` is still in view."""
        for index in range(last, -1, -1):
            height -= len(self.lines_of(index, width))
            if height < 0:
                return min(last, index + 1)
        return 0

    def _reveal(self, index: int, width: int, height: int) -> None:
        if index < self.top - height or index > self.top + 2 * height:
            self.top = max(0, index - height // 4)
        elif index < self.top + _MARGIN:
            self.top = max(0, index - _MARGIN)
        self.top = min(
            index, max(self.top, self._top_for(min(index + _MARGIN, len(self.rows) - 1), width, height))
        )

    def lines(self, width: int, height: int, shows_pick: bool) -> list[Line]:
        """With a blank column on either side."""
        inner = max(1, width - 2)
        if self._wanted is not None and self.rows:
            self._reveal(min(self._wanted, len(self.rows) - 1), inner, height)
        if self.top and self.top + height > len(self.rows):
            self.top = min(self.top, self._top_for(len(self.rows) - 1, inner, height))
        self._wanted, self.in_view = None, []
        lines: list[Line] = []
        for index in range(self.top, len(self.rows)):
            if len(lines) >= height:
                break
            is_picked = shows_pick and index == self.picked
            for spans in self.lines_of(index, inner)[: height - len(lines)]:
                lines.append(padded(spans, width, "picked" if is_picked else "base"))
                self.in_view.append(index)
        return lines

    def thumb(self, height: int) -> range:
        if not (self.top or self.hidden_below):
            return range(0)
        size = max(1, height * (len(self.rows) - self.top - self.hidden_below) // len(self.rows))
        start = (height - size) * self.top // (self.top + self.hidden_below)
        return range(start, start + size)


class RowsPanel(Panel):
    def __init__(self, view: RowsView, follow: Callable[["RowsPanel", str], None]) -> None:
        super().__init__()
        self.view, self._follow = view, follow
        self.is_active = False

    def move_pick(self, count: int) -> None:
        self.view.pick(self.view.picked + count)
        self.invalidate()

    def follow_pick(self) -> None:
        if self.view.rows and (link := self.view.rows[self.view.picked].link):
            self._follow(self, link)

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= len(self.view.in_view):
            self.view.picked = self.view.in_view[event.y - 1]
            self.follow_pick()

    def on_mouse_scroll_down(self) -> None:
        self.view.scroll(WHEEL_ROWS)
        self.invalidate()

    def on_mouse_scroll_up(self) -> None:
        self.view.scroll(-WHEEL_ROWS)
        self.invalidate()
