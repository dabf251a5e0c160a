"""The panes, under their tabs. Only the one in front is worked out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from textual import events
from textual.message import Message

from radbg.debugger.answers import Job, Span, Spans
from radbg.debugger.panes.registry import PANE_KEYS, PANES
from radbg.debugger.state import Debugger
from radbg.tui.text import span_at, width_of
from radbg.tui.widgets.panel import Line, framed
from radbg.tui.widgets.rows import RowsPanel, RowsView

_SHORT_NAMES = {
    "registers": "regs",
    "affinities": "affin.",
    "decisions": "decis.",
    "failures": "fails",
    "breakpoints": "breaks",
    "functions": "funcs",
}


class SidePanel(RowsPanel):
    @dataclass
    class Incomplete(Message):
        """The pane in front has more to show once this is done."""

        job: Job

    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger, self._views = debugger, {name: RowsView() for name in PANES}
        self.pane = next(iter(PANES))
        self._is_stale = True
        self._focus: int | None = None
        self._tabs: tuple[Spans, Spans] = (), ()

    def show(self, pane: str) -> None:
        """Also after the cursor has moved."""
        self.pane, self._is_stale = pane, True
        self.invalidate()

    @property
    def view(self) -> RowsView:
        view = self._views[self.pane]
        if self._is_stale:
            answer = PANES[self.pane](self._debugger)
            # Following a row's link leaves the pick on that row, unless the rows have shifted.
            view.show(answer.rows, None if self.is_active and answer.focus == self._focus else answer.focus)
            self._focus = answer.focus
            if answer.sequel:
                self.post_message(self.Incomplete(answer.sequel))
            self._is_stale = False
        return view

    def draw(self, width: int, height: int) -> Sequence[Line]:
        top, bottom = self._tabs = _tabs(self.pane, width - 3)
        body = self.view.lines(width - 2, height - 2, self.is_active)
        return framed(
            width, height, top, body, self.is_active, bottom_left=bottom, thumb=self.view.thumb(height - 2)
        )

    def on_click(self, event: events.Click) -> None:
        tabs = {0: self._tabs[0], self.outer_size.height - 1: self._tabs[1]}.get(event.y, ())
        if tab := span_at(tabs, event.x - 2):
            self.issue(next(f"info {name}" for name, key in PANE_KEYS.items() if key == tab[0].split()[0]))


@lru_cache(32)
def _tabs(current: str, room: int) -> tuple[Spans, Spans]:
    """For the top border, and for the bottom one where that is too short. Each tab starts with its key."""

    def tabs(names: Sequence[str], shortened: Mapping[str, str]) -> Spans:
        spans: list[Span] = []
        for name, following in pairwise([*names, current]):
            key = PANE_KEYS[name]
            if name == current:
                spans.append((f" {key} {_SHORT_NAMES.get(name, name) if shortened else name} ", "tab"))
            else:
                gap = " " if following == current else ""
                spans.append((f" {key} {shortened.get(name, name)}".rstrip() + gap, "faint"))
        return tuple(spans)

    def fitting(names: Sequence[str]) -> Spans:
        choices = (
            tabs(names, shortened) for shortened in ({}, _SHORT_NAMES, {name: name[:3] for name in names})
        )
        return next(
            (choice for choice in choices if width_of(choice) <= room), tabs(names, dict.fromkeys(names, ""))
        )

    names, half = list(PANES), len(PANES) // 2
    if width_of(tabs(names, {})) <= room:
        return tabs(names, {}), ()
    return fitting(names[:half]), fitting(names[half:])
