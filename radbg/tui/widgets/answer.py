"""The last command's answer."""

from collections.abc import Sequence
from functools import cached_property

from radbg.debugger.answers import Answer, Row, Spans
from radbg.tui.text import wrapped
from radbg.tui.widgets.panel import Line, framed, titled
from radbg.tui.widgets.rows import RowsPanel, RowsView

_LONGEST_PROSE = 40  # rows
_TIGHT_HANG = 4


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

    @property
    def is_prose(self) -> bool:
        """It is read as a whole, where a list is scrolled through."""
        return len(self.answer.rows) <= _LONGEST_PROSE and self.answer.focus is None

    def lines_needed(self, width: int, most: int) -> int:
        rows = self.answer.rows[:most]
        return min(most, 2 + sum(len(wrapped(row, max(1, width - 4))) for row in rows))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        is_crowded = self.is_prose and self.lines_needed(width, height + 1) > height
        self.view.rows = list(map(_tightened, self.answer.rows)) if is_crowded else self.answer.rows
        body = self.view.lines(width - 2, height - 2, self.is_active)
        name = self.answer.title
        is_bad = self.answer.kind in ("error", "failure")
        title: Spans = ((f" {name} ", "bad"),) if is_bad else titled(name, self.is_active)
        more = titled(f"↓ {self.view.hidden_below:,} more") if self.view.hidden_below else ()
        return framed(
            width, height, title, body, self.is_active, bottom_right=more, thumb=self.view.thumb(height - 2)
        )


def _tightened(row: Row) -> Row:
    """Without the column that aligns its label with the others'."""
    if row.hang <= _TIGHT_HANG or len(row.spans[0][0]) != row.hang:
        return row
    label, tone = row.spans[0]
    tight = f"{label.strip()}: " if label.strip() else " " * (_TIGHT_HANG // 2)
    return row._replace(spans=((tight, "link" if label.strip() else tone), *row.spans[1:]), hang=_TIGHT_HANG)
