"""A list of rows that scrolls, and whose links are followed by Enter or a click."""

from collections.abc import Sequence

from textual import events

from radbg.debugger.answers import Row, Spans
from radbg.tui.text import wrapped
from radbg.tui.widgets.panel import Line, Panel, padded
from radbg.tui.widgets.scrolling import top_above, top_showing

_MOST_LINES = 12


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

    def lines_of(self, index: int, width: int, is_whole: bool = False) -> Sequence[Spans]:
        """A row is held to its few lines only in a list that has no room to spare."""
        row = self.rows[index]
        if not (self._wraps_all or row.hang):
            return (row.spans,)
        if is_whole:
            return wrapped(row._replace(most_lines=max(row.most_lines, _MOST_LINES)), width)
        if row.optional and len(wrapped(row, width)) > 1:
            row = row._replace(spans=row.spans[: -row.optional])
        return wrapped(row, width)

    def lines(self, width: int, height: int, shows_pick: bool) -> list[Line]:
        """With a blank column on either side."""
        inner, count = max(1, width - 2), len(self.rows)
        has_room = (
            count <= height and sum(len(self.lines_of(at, inner, True)) for at in range(count)) <= height
        )

        def lines_of(index: int) -> Sequence[Spans]:
            return self.lines_of(index, inner, has_room or (shows_pick and index == self.picked))

        def size_of(index: int) -> int:
            return len(lines_of(index))

        if self._wanted is not None and count:
            self.top = top_showing(
                min(self._wanted, count - 1), self.top, count, height, size_of, height // 4
            )
        if self.top and self.top + height > count:
            self.top = min(self.top, top_above(count - 1, height - 1, size_of))
        self._wanted, self.in_view = None, []
        lines: list[Line] = []
        for index in range(self.top, len(self.rows)):
            if len(lines) >= height:
                break
            is_picked = shows_pick and index == self.picked
            for spans in lines_of(index)[: height - len(lines)]:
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
    @property
    def view(self) -> RowsView:
        raise NotImplementedError

    def move_pick(self, count: int) -> None:
        self.view.pick(self.view.picked + count)
        self.invalidate()

    @property
    def picked_link(self) -> str | None:
        return self.view.rows[self.view.picked].link if self.view.rows else None

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= len(self.view.in_view):
            self.view.picked = self.view.in_view[event.y - 1]
            if link := self.picked_link:
                self.issue(link)

    def scroll_rows(self, count: int) -> None:
        self.view.scroll(count)
        self.invalidate()
