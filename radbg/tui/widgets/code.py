"""The code round the cursor with its occupancy map, or the raw log."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice

from textual import events

from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import addresses, words
from radbg.debugger.answers import Row, Span, Spans
from radbg.debugger.panes.code import log_answer
from radbg.debugger.panes.listing import CodeRow, margin, number_width, rows_at, with_selection
from radbg.debugger.panes.occupancy import Columns, choose_columns, header, map_cells
from radbg.debugger.queries.here import selected
from radbg.debugger.state import Debugger, Subject
from radbg.tui.text import shifted, span_at, squeezed, width_of, wrapped
from radbg.tui.theme import Ground
from radbg.tui.widgets.panel import Cell, Line, Panel, framed, titled
from radbg.tui.widgets.rows import RowsView
from radbg.tui.widgets.scrolling import top_above, top_showing

_MAP_WIDTHS = 17, 42
_FEW_ROWS = 4  # in which the cursor's instruction is wrapped, and there is no map
_TEXT_WIDTH = 78  # that the map leaves to the code, where it can


class CodePanel(Panel):
    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger = debugger
        self.is_active, self.shows_map, self.shows_log = True, True, False
        self._top = 0  # the position of the first instruction in view
        self._followed: tuple[TracedSnapshot, int] | None = None
        self._cursor_row = 0
        self._columns: Columns = ()
        self._map_width = 0
        self._rows: list[CodeRow] = []
        self._log = RowsView()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if self.shows_log:
            return self._draw_log(width, height)
        debugger = self._debugger
        cursor_lines = self._cursor_lines(width) if height - 2 <= _FEW_ROWS else ()
        count = max(1, height - 2 - len(cursor_lines[1:]))
        self._follow_cursor(count, height)
        rows_here = partial(rows_at, debugger.function, debugger.snapshot)
        below = map(rows_here, range(self._top, len(debugger.snapshot.instructions)))
        # What stands before an instruction must not push it out of a small panel.
        before = [code.is_instruction for code in rows_here(self._top)].index(True)
        hidden = max(0, before + 1 - count)
        self._rows = list(islice(chain.from_iterable(below), hidden, hidden + count))
        if self._top and (spare := count - len(self._rows)):  # at the end of the listing
            self._rows[:0] = rows_here(self._top - 1)[-spare:]
        about, digits = selected(debugger), number_width(debugger.snapshot)
        longest = max(
            (width_of(code.spans) + len(code.tag) for code in self._rows if code.is_instruction), default=0
        )
        room = max(_MAP_WIDTHS[0], min(width - min(longest + digits + 12, _TEXT_WIDTH), _MAP_WIDTHS[1]))
        present = self._columns if self._drawn_size[0] == width else ()
        self._columns = (
            choose_columns(debugger, room, present)
            if self.shows_map and width >= 50 and not cursor_lines
            else ()
        )
        labels = (*header(debugger.snapshot, self._columns), (" " * bool(self._columns), "plain"))
        self._map_width = width_of(labels)
        body = [self._line(code, width - 2, about, digits) for code in self._rows]
        own = [
            at
            for at, code in enumerate(self._rows)
            if code.is_instruction and code.position == debugger.position
        ]
        for at in own if len(cursor_lines) > 1 else ():
            body[at : at + 1] = [((spans, width - 2, "cursor"),) for spans in cursor_lines]
            self._rows[at:at] = [self._rows[at]] * len(cursor_lines[1:])
        block = debugger.snapshot.block_at(debugger.position)
        depth = f", loop depth {block.loop_depth}" if block.loop_depth else ""
        title = (*titled("code", self.is_active), (f"{block.name}{depth} ", "faint"))
        return framed(width, height, title, body, self.is_active, labels)

    def lines_needed(self, width: int) -> int:
        """To show the cursor's instruction."""
        return 2 + len(self._cursor_lines(width))

    def _cursor_lines(self, width: int) -> Sequence[Spans]:
        debugger, snapshot = self._debugger, self._debugger.snapshot
        code = next(
            code for code in rows_at(debugger.function, snapshot, debugger.position) if code.is_instruction
        )
        left = margin(debugger, code, number_width(snapshot))
        room = max(1, width - 2)
        spans = squeezed(with_selection(snapshot, code, selected(debugger)), room - width_of(left))
        tag: Span = (f" {code.tag}".rstrip(), "move")
        return wrapped(Row((*left, *spans, tag), hang=width_of(left), most_lines=2), room)

    def _line(self, code: CodeRow, width: int, about: Subject | None, digits: int) -> Line:
        debugger = self._debugger
        ground: Ground = "cursor" if code.is_instruction and code.position == debugger.position else "base"
        cells: list[Cell] = []
        if code.tag and len(code.tag) < width // 4:
            cells.append((((f" {code.tag}", "move"),), len(code.tag) + 1, ground))
        if self._columns:
            occupancy = map_cells(debugger.snapshot, code.position, code.is_instruction, self._columns)
            cells.append((occupancy, self._map_width, ground))
        room, spans = width - sum([cell[1] for cell in cells]), with_selection(debugger.snapshot, code, about)
        spans = shifted(spans, self.shift) if self.shift else squeezed(spans, room - digits - 5)
        return ((*margin(debugger, code, digits), *spans), room, ground), *cells

    def _size_of(self, position: int) -> int:
        return len(rows_at(self._debugger.function, self._debugger.snapshot, position))

    def _follow_cursor(self, rows: int, height: int) -> None:
        """A jump centres, and a change of pass keeps the cursor's row."""
        snapshot, position = cursor = self._debugger.snapshot, self._debugger.position
        if cursor == self._followed and self._drawn_size[1] == height:
            return
        if self._followed is None or self._followed[0] is not snapshot:
            self._top, self._columns = top_above(position, self._cursor_row, self._size_of), ()
        self._top = top_showing(
            position, self._top, len(snapshot.instructions), rows, self._size_of, rows // 2
        )
        self._cursor_row = sum(map(self._size_of, range(self._top, position + 1))) - 1
        self._followed = cursor

    def toggle_map(self) -> None:
        self.shows_map = not self.shows_map
        self.invalidate()

    def toggle_log(self) -> None:
        self.shows_log, self._followed = not self.shows_log, None
        self.invalidate()

    def _draw_log(self, width: int, height: int) -> Sequence[Line]:
        if self._followed != (cursor := (self._debugger.snapshot, self._debugger.position)):
            answer = log_answer(self._debugger)
            self._log.show(answer.rows, answer.focus)
            self._followed = cursor
        body = [
            (((*spans[:2], *shifted(spans[2:], self.shift)), size, ground),)
            for ((spans, size, ground),) in self._log.lines(width - 2, height - 2, shows_pick=True)
        ]
        title = (*titled("raw log", self.is_active), (f"{self._debugger.trace.source or ''} ", "faint"))
        return framed(width, height, title, body, self.is_active, thumb=self._log.thumb(height - 2))

    def on_click(self, event: events.Click) -> None:
        if self.shows_log:
            if 0 < event.y <= len(self._log.in_view):
                self.issue(self._log.rows[self._log.in_view[event.y - 1]].link or "info log")
        elif 0 < event.y <= len(self._rows):
            self._click_code(self._rows[event.y - 1], span_at(self.lines[event.y][1][0], event.x - 1))

    def _click_code(self, code: CodeRow, span: Span | None) -> None:
        """The cursor goes to the row, and a value or register under the pointer is selected."""
        debugger = self._debugger
        if not code.is_instruction or code.position != debugger.position:
            self.issue(code.link or addresses.link_at(debugger.snapshot, code.position))
        if span and span[1] in ("value", "name", "location", "selected", "related"):
            self.issue(f"select {words.quote(span[0])}")

    def scroll_rows(self, count: int) -> None:
        self._log.scroll(count)
        self._top = max(0, min(self._top + count, len(self._debugger.snapshot.instructions) - 1))
        self.invalidate()
