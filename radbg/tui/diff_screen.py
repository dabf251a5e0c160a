"""Two passes side by side. An instruction shares its row with its counterpart, so one cursor serves both."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from radbg.debugger.answers import Row, Span, Spans, row
from radbg.debugger.queries.side_by_side import SideBySide, toned
from radbg.tui.keys import SHIFT
from radbg.tui.text import shifted, wrapped
from radbg.tui.theme import Ground
from radbg.tui.widgets.footer import hint_spans
from radbg.tui.widgets.panel import Cell, Line, Panel, framed, padded, titled
from radbg.tui.widgets.scrolling import top_showing

_DETAIL_HEIGHT = 7  # with its frame
_LEAST_HEIGHT_FOR_DETAIL = 16
_SIGNS: tuple[Span, Span] = (("-", "bad"), ("+", "good"))
_HINTS = "j/k step  n/N difference  </> scroll  enter go there  esc close"


class DiffPanel(Panel):
    DEFAULT_CSS = "DiffPanel { width: 100%; height: 100%; }"

    def __init__(self, sides: SideBySide) -> None:
        super().__init__()
        self.sides, self.cursor = sides, sides.changed[0]
        self.page = 1  # rows in view
        self._top = len(sides.pairs) + _DETAIL_HEIGHT  # so that the first row is jumped to
        self._number_width = max(
            (len(half.number) for pair in sides.pairs for half in (pair.left, pair.right) if half), default=0
        )

    def scroll_rows(self, count: int) -> None:
        self.cursor = max(0, min(self.cursor + count, len(self.sides.pairs) - 1))
        self.invalidate()

    def move_to_change(self, direction: int) -> None:
        """It wraps round."""
        changed = self.sides.changed
        index = bisect_right(changed, self.cursor) if direction > 0 else bisect_left(changed, self.cursor) - 1
        self.scroll_rows(changed[index % len(changed)] - self.cursor)

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= self.page:
            self.scroll_rows(self._top + event.y - 1 - self.cursor)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        detail = _DETAIL_HEIGHT if height >= _LEAST_HEIGHT_FOR_DETAIL else 0
        self.page = max(1, height - detail - 3)
        count = len(self.sides.pairs)
        self._top = top = top_showing(self.cursor, self._top, count, self.page, lambda _: 1, self.page // 3)
        indexes = range(top, min(top + self.page, count))
        left, right = self._column(0, indexes, width // 2), self._column(1, indexes, width - width // 2)
        columns = [one + other for one, other in zip(left, right, strict=True)]
        return [
            *columns,
            *(self._detail(width) if detail else ()),
            ((hint_spans(_HINTS, width), width, "bar"),),
        ]

    def _column(self, side: int, indexes: range, width: int) -> list[Line]:
        body = [self._half(index, side, width - 2) for index in indexes]
        return framed(width, self.page + 2, titled(self.sides.titles[side], True), body)

    def _half(self, index: int, side: int, width: int) -> tuple[Cell]:
        pair = self.sides.pairs[index]
        half = (pair.left, pair.right)[side]
        ground: Ground = "cursor" if index == self.cursor else "bar" if pair.change else "base"
        spans: Spans = ()
        if half:
            number: Span = (f"{half.number:>{self._number_width}} ", "faint")
            change: Span = (
                ("~" if pair.change else " ", "warning") if pair.left and pair.right else _SIGNS[side]
            )
            spans = (
                change,
                ("✗" if half.fails else " ", "bad"),
                number,
                *shifted(tuple(toned(pair)[side]), self.shift),
            )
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
        body = [padded(spans, width - 2) for row in rows for spans in wrapped(row, width - 4)]
        count = f"{bisect_right(changed, self.cursor):,} / {len(changed):,}"
        return framed(
            width, _DETAIL_HEIGHT, titled(pair.block), body, top_right=titled(f"difference {count}")
        )


class DiffScreen(Screen[str | None]):
    """Its result is the link that the user chose."""

    def __init__(self, sides: SideBySide) -> None:
        super().__init__()
        self.panel = panel = DiffPanel(sides)
        actions: dict[str, Callable[[], object]] = {
            "j down": lambda: panel.scroll_rows(1),
            "k up": lambda: panel.scroll_rows(-1),
            "pagedown": lambda: panel.scroll_rows(panel.page),
            "pageup": lambda: panel.scroll_rows(-panel.page),
            "g home": lambda: panel.scroll_rows(-len(sides.pairs)),
            "G end": lambda: panel.scroll_rows(len(sides.pairs)),
            "n": lambda: panel.move_to_change(1),
            "N": lambda: panel.move_to_change(-1),
            "> right": lambda: panel.scroll_columns(SHIFT),
            "< left": lambda: panel.scroll_columns(-SHIFT),
            "enter": lambda: self._close(sides.link(panel.cursor)),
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

    def _close(self, link: str | None = None) -> None:
        if self.is_current:  # a held key may come twice
            self.dismiss(link)
