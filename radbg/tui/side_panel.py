"""The panes, under their tabs. Only the one in front is worked out."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from textual import events

from radbg.debugger.answers import Span, Spans
from radbg.debugger.panes.registry import PANES
from radbg.debugger.state import Debugger
from radbg.tui.panel import Line, framed
from radbg.tui.rows_panel import RowsPanel, RowsView
from radbg.tui.text import span_at, width_of


class SidePanel(RowsPanel):
    def __init__(self, debugger: Debugger, follow: Callable[[RowsPanel, str], None]) -> None:
        self._views = {name: RowsView() for name in PANES}
        self.pane = next(iter(PANES))
        super().__init__(self._views[self.pane], follow)
        self._debugger = debugger
        self._is_stale = True
        self._tabs: Spans = ()

    def open(self, pane: str) -> None:
        self.pane, self.view = pane, self._views[pane]
        self.follow_cursor()

    def follow_cursor(self) -> None:
        self._is_stale = True
        self.invalidate()

    def _update(self) -> None:
        if self._is_stale:
            answer = PANES[self.pane](self._debugger)
            self.view.show(answer.rows, answer.focus)
            self._is_stale = False

    def move_pick(self, count: int) -> None:
        self._update()
        super().move_pick(count)

    def follow_pick(self) -> None:
        self._update()
        super().follow_pick()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        self._update()
        choices = (self._tabs_cut_to(letters) for letters in (None, 5, 4, 3, 2))
        self._tabs = next((tabs for tabs in choices if width_of(tabs) <= width - 3), self._tabs_cut_to(0))
        body = self.view.lines(width - 2, height - 2, self.is_active)
        return framed(width, height, self._tabs, body, self.is_active, bottom_right=self.view.extent)

    def _tabs_cut_to(self, letters: int | None) -> Spans:
        """Each starts with its key."""
        tabs: list[Span] = []
        for key, (name, following) in enumerate(pairwise([*PANES, self.pane]), 1):
            short = f" {key} {name[:letters]}".rstrip() + " " * (following == self.pane)
            tabs.append((f" {key} {name} ", "tab") if name == self.pane else (short, "faint"))
        return tuple(tabs)

    def on_click(self, event: events.Click) -> None:
        if event.y == 0 and (tab := span_at(self._tabs, event.x - 2)):
            self._follow(self, f"info {list(PANES)[self._tabs.index(tab)]}")
