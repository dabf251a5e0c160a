"""The last command's answer."""

from collections.abc import Sequence
from functools import cached_property

from radbg.debugger.answers import Answer, Spans
from radbg.tui.widgets.panel import Line, framed, titled
from radbg.tui.widgets.rows import RowsPanel, RowsView


class AnswerPanel(RowsPanel):
    answer = Answer("", ())

    @cached_property
    def view(self) -> RowsView:
        return RowsView(wraps_all=True)

    def show(self, answer: Answer, is_amended: bool = False) -> None:
        self.answer = answer
        if not is_amended:
            self.view.top = self.view.picked = 0
        self.view.show(answer.rows, answer.focus)
        self.invalidate()

    def lines_needed(self, width: int, most: int) -> int:
        rows = range(len(self.view.rows))[:most]
        return min(most, 2 + sum(len(self.view.lines_of(index, max(1, width - 4))) for index in rows))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        body = self.view.lines(width - 2, height - 2, self.is_active)
        name = self.answer.title
        is_bad = self.answer.kind in ("error", "failure")
        title: Spans = ((f" {name} ", "bad"),) if is_bad else titled(name, self.is_active)
        more = titled(f"↓ {self.view.hidden_below:,} more") if self.view.hidden_below else ()
        return framed(
            width, height, title, body, self.is_active, bottom_right=more, thumb=self.view.thumb(height - 2)
        )
