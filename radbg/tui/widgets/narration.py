"""A replay on the screen: its notes, and how far it has come."""

from collections.abc import Sequence

from radbg.debugger.answers import Spans, row, sentence
from radbg.debugger.session.replay import CHANGED
from radbg.tui.playback import Playback
from radbg.tui.text import wrapped
from radbg.tui.widgets.panel import Line, Panel, framed, padded


class Narration(Panel):
    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self._playback = playback

    def _wrapped(self, width: int) -> list[Spans]:
        rows = [row((f"! {CHANGED}", "warning"))] if self._playback.replay.is_changed else []
        rows += [sentence(note, "note") for note in self._playback.notes]
        if self._playback.is_taken_over:
            rows = [sentence("You have taken over. Space goes on with the session.", "faint")]
        return [spans for row in rows for spans in wrapped(row, max(1, width - 4))]

    def lines_needed(self, width: int) -> int:
        return 2 + len(self._wrapped(width))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        playback, replay = self._playback, self._playback.replay
        step = sum(stop < replay.played for stop in playback.stops)
        title: Spans = (
            (" session ", "note"),
            (f"{step}/{len(playback.stops) - 1}{' ▸ playing' * playback.is_playing} ", "faint"),
        )
        coming: Spans = ((" the end: it is all yours ", "faint"),)
        if replay.upcoming:
            coming = ((" space ", "heading"), (f"{replay.upcoming.command[: width // 2]} ", "plain"))
        body = [padded(spans, width - 2) for spans in self._wrapped(width)]
        return framed(width, height, title, body, bottom_right=coming)
