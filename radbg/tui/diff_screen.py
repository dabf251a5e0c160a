"""Two passes side by side. An instruction shares its row with its counterpart, so one cursor serves both."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from radbg.debugger.answers import Row, Span, Spans, row
from radbg.diff.side_by_side import Half, Pair, SideBySide, toned
from radbg.tui.footer import hint_spans
from radbg.tui.panel import Cell, Line, Panel, framed, padded, titled
from radbg.tui.rows_panel import WHEEL_ROWS
from radbg.tui.text import shifted, wrapped
from radbg.tui.theme import Ground

if TYPE_CHECKING:
    from radbg.tui.app import RadbgApp

_DETAIL_HEIGHT = 7  # with its frame
_LEAST_HEIGHT_FOR_DETAIL = 16
_MARGIN = 3
_SHIFT = 16
_SIGNS: tuple[Span, Span] = (("-", "bad"), ("+", "good"))
_HINTS = (("j/k", "step"), ("n/N", "difference"), ("</>", "scroll"), ("enter", "go there"), ("esc", "close"))


class DiffPanel(Panel):
    DEFAULT_CSS = "DiffPanel { width: 100%; height: 100%; }"

    def __init__(self, sides: SideBySide) -> None:
        super().__init__()
        self.sides, self.cursor = sides, sides.changed[0]
        self.page = 1  # rows in view
        self._top: int | None = None
        self._shift = 0
        self._number_width = max(
            (len(h.number) for p in sides.pairs for h in (p.left, p.right) if h), default=0
        )

    def move(self, count: int) -> None:
        self.cursor = max(0, min(self.cursor + count, len(self.sides.pairs) - 1))
        self.invalidate()

    def move_to_change(self, direction: int) -> None:
        """It wraps round."""
        changed = self.sides.changed
        index = bisect_right(changed, self.cursor) if direction > 0 else bisect_left(changed, self.cursor) - 1
        self.move(changed[index % len(changed)] - self.cursor)

    def shift(self, count: int) -> None:
        self._shift = max(0, self._shift + count)
        self.invalidate()

    def on_click(self, event: events.Click) -> None:
        if self._top is not None and 0 < event.y <= self.page:
            self.move(self._top + event.y - 1 - self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.move(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.move(-WHEEL_ROWS)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        detail = _DETAIL_HEIGHT if height >= _LEAST_HEIGHT_FOR_DETAIL else 0
        self.page = max(1, height - detail - 3)
        self._top = top = self._top_row()
        indexes = range(top, min(top + self.page, len(self.sides.pairs)))
        left, right = self._column(0, indexes, width // 2), self._column(1, indexes, width - width // 2)
        columns = [one + other for one, other in zip(left, right, strict=True)]
        return [*columns, *(self._detail(width) if detail else ()), ((hint_spans(_HINTS), width, "bar"),)]

    def _column(self, side: int, indexes: range, width: int) -> list[Line]:
        body = [self._half(index, side, width - 2) for index in indexes]
        return framed(width, self.page + 2, titled(self.sides.titles[side], True), body)

    def _top_row(self) -> int:
        top, margin = self._top, min(_MARGIN, (self.page - 1) // 2)
        if top is None or not top - _MARGIN <= self.cursor < top + self.page + _MARGIN:
            top = self.cursor - self.page // 3
        top = max(min(top, self.cursor - margin), self.cursor + margin + 1 - self.page)
        return max(0, min(top, len(self.sides.pairs) - self.page))

    def _half(self, index: int, side: int, width: int) -> tuple[Cell]:
        pair = self.sides.pairs[index]
        half = (pair.left, pair.right)[side]
        ground: Ground = "bar" if pair.change else "base"
        if index == self.cursor:
            ground = "cursor"
        spans: Spans = ()
        if half:
            number: Span = (f"{half.number:>{self._number_width}} ", "faint")
            spans = (*_marks(pair, half, side), number, *shifted(tuple(toned(pair)[side]), self._shift))
        elif pair.left is pair.right:
            spans = (("~ " if pair.change else "  ", "warning"), (pair.block, "heading"))
        return ((spans, width, ground),)

    def _detail(self, width: int) -> list[Line]:
        """The cursor's row in full."""
        pair, changed = self.sides.pairs[self.cursor], self.sides.changed
        rows: list[Row] = [
            row((pair.change, "warning") if pair.change else ("No difference here.", "faint"), hang=2)
        ]
        for half, spans, sign in zip((pair.left, pair.right), toned(pair), _SIGNS, strict=True):
            if half:
                rows.append(row(sign if pair.change else " ", " ", *spans, hang=2))
        body = [padded(spans, width - 2) for each in rows for spans in wrapped(each, width - 4)]
        count = f"{bisect_right(changed, self.cursor):,} / {len(changed):,}"
        return framed(
            width, _DETAIL_HEIGHT, titled(pair.block), body, top_right=titled(f"difference {count}")
        )


def _marks(pair: Pair, half: Half, side: int) -> Spans:
    change = _SIGNS[side]
    if pair.left and pair.right:
        change = "~" if pair.change else " ", "warning"
    return change, ("✗" if half.fails else " ", "bad")


class DiffScreen(Screen[None]):
    def __init__(self, sides: SideBySide) -> None:
        super().__init__()
        self.panel = panel = DiffPanel(sides)
        actions: dict[str, Callable[[], object]] = {
            "j down": lambda: panel.move(1),
            "k up": lambda: panel.move(-1),
            "pagedown": lambda: panel.move(panel.page),
            "pageup": lambda: panel.move(-panel.page),
            "g home": lambda: panel.move(-len(sides.pairs)),
            "G end": lambda: panel.move(len(sides.pairs)),
            "n": lambda: panel.move_to_change(1),
            "N": lambda: panel.move_to_change(-1),
            "> right": lambda: panel.shift(_SHIFT),
            "< left": lambda: panel.shift(-_SHIFT),
            "enter": self._go_there,
            "escape q ctrl+c": self._close,
        }
        self._actions = {key: action for keys, action in actions.items() for key in keys.split()}

    def compose(self) -> ComposeResult:
        yield self.panel

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if action := self._actions.get(event.character or "") or self._actions.get(event.key):
            action()

    def _go_there(self) -> None:
        self._close()
        link = self.panel.sides.link(self.panel.cursor)
        cast("RadbgApp", self.app).main.console.run(link, keeps_answer=True)

    def _close(self) -> None:
        if self.is_current:  # a held key may come twice
            self.app.pop_screen()
