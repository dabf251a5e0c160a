"""The widget that all of the screen is made of. It uses the Line API, and draws only what is in view.

A panel is drawn when Textual repaints, not when a key comes, so a held key builds up no backlog.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from select import select

from rich.segment import Segment
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ra_engine.ir.errors import InputError
from radbg.debugger.answers import Spans, Tone, row
from radbg.tui.text import fitted, joined, width_of, wrapped
from radbg.tui.theme import Ground, style

Cell = tuple[Spans, int, Ground]  # a stretch of a line: its text, its width and its background
Line = tuple[Cell, ...]

_TERMINAL = 2  # Textual draws on standard error
_RETRY_SECONDS = 0.01
_WHEEL_ROWS = 3


@dataclass
class Issued(Message):
    """A command line, from a click."""

    line: str
    sender: "Panel"


@lru_cache(4096)
def _segments(cell: Cell, theme: str) -> list[Segment]:
    spans, width, ground = cell
    return [Segment(text, style(theme, tone, ground)) for text, tone in joined(fitted(spans, width))]


@lru_cache(1024)
def _strip(line: Line, theme: str) -> Strip:
    return Strip(
        [segment for cell in line for segment in _segments(cell, theme)], sum([cell[1] for cell in line])
    )


class Panel(Widget):
    ALLOW_SELECT = False
    is_active = False  # it has the keys
    shift = 0  # characters scrolled off to the left, where it can scroll so

    def __init__(self) -> None:
        super().__init__()
        self._lines: Sequence[Line] | None = None
        self._drawn_size = (0, 0)
        self._is_held_back = False

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Lines of that width. Those that are left out are blank."""
        raise NotImplementedError

    def scroll_rows(self, count: int) -> None:
        """What the wheel does."""

    def scroll_columns(self, count: int) -> None:
        self.shift = max(0, self.shift + count)
        self.invalidate()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def issue(self, line: str) -> None:
        self.post_message(Issued(line, self))

    def invalidate(self) -> None:
        self._lines = None
        if not self._is_held_back:
            self._refresh_when_free()

    def _refresh_when_free(self) -> None:
        """A terminal that has not yet taken the last frame is not sent another."""
        self._is_held_back = (
            self.is_mounted and not self.app.is_headless and not select([], [_TERMINAL], [], 0)[1]
        )
        if self._is_held_back:
            asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._refresh_when_free)
        else:
            self.refresh()

    @property
    def lines(self) -> Sequence[Line]:
        width, height = self.outer_size
        if self._lines is None or self._drawn_size != (width, height):
            try:
                lines = self.draw(width, height)
            except InputError as error:  # a damaged chunk
                lines = [((spans, width, "base"),) for spans in wrapped(row((str(error), "bad")), width)]
            blank: Line = (((), width, "base"),)
            self._lines = [*lines, *[blank] * (height - len(lines))]
            self._drawn_size = width, height
        return self._lines

    def render_lines(self, crop: Region) -> list[Strip]:
        """In place of Textual's styling of each line, which costs more than all the rest of a step."""
        theme = self.app.theme
        strips = [_strip(line, theme) for line in self.lines[crop.y : crop.bottom]]
        if crop.width == self._drawn_size[0]:
            return strips
        return [strip.crop(crop.x, crop.right) for strip in strips]


def framed(
    width: int,
    height: int,
    title: Spans,
    body: Sequence[Line],
    is_active: bool = False,
    top_right: Spans = (),
    bottom_left: Spans = (),
    bottom_right: Spans = (),
    thumb: range = range(0),
) -> list[Line]:
    """A box round `body`, whose lines are two narrower. The lines in `thumb` get the scroll bar."""
    tone: Tone = "link" if is_active else "frame"
    side: Cell = ((("│", tone),), 1, "base")
    bar: Cell = ((("┃", "link" if is_active else "faint"),), 1, "base")
    blank: Line = (((), width - 2, "base"),)
    inner = [*body[: height - 2], *[blank] * (height - 2 - len(body))]
    return [
        _border("╭╮", width, title, top_right, tone),
        *[(side, *line, bar if index in thumb else side) for index, line in enumerate(inner)],
        _border("╰╯", width, bottom_left, bottom_right, tone),
    ]


def _border(corners: str, width: int, left: Spans, right: Spans, tone: Tone) -> Line:
    fill = "─" * max(0, width - 3 - width_of(left) - width_of(right))
    spans: Spans = ((corners[0] + "─", tone), *left, (fill, tone), *right)
    return (spans, width - 1, "base"), (((corners[1], tone),), 1, "base")


def padded(spans: Spans, width: int, ground: Ground = "base") -> Line:
    """A line that starts with a blank column."""
    return ((((" ", "plain"), *spans), width, ground),)


def titled(text: str, is_active: bool = False) -> Spans:
    return ((f" {text} ", "heading" if is_active else "faint"),)
