"""A replay on the screen: its notes, and how far it has come.

One step plays a command, or a run of the same command, with the notes that follow it.
"""

from collections.abc import Sequence

from radbg.debugger.answers import Row, Spans, row, sentence
from radbg.debugger.commands.dispatch import parse
from radbg.debugger.session.replay import CHANGED, Replay
from radbg.tui.panel import Line, Panel, framed, padded
from radbg.tui.text import wrapped

_SECONDS_PER_STEP, _SECONDS_PER_CHARACTER = 0.8, 0.055


class Narration(Panel):
    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self.replay = replay
        self.is_playing = self.is_taken_over = False
        parsed = [parse(entry.command) for entry in replay.entries]
        self._notes = [text if command.name == "note" else None for command, text in parsed]
        starts = [
            index
            for index, note in enumerate(self._notes)
            if note is None and (not index or parsed[index] != parsed[index - 1])
        ]
        self.stops = [*starts, len(parsed)]  # how many commands are played before each step, and in the end

    def _current_notes(self) -> list[str]:
        notes: list[str] = []
        for index in range(self.replay.played - 1, -1, -1):
            if (note := self._notes[index]) is not None:
                notes.insert(0, note)
            elif notes:
                break
        return notes

    @property
    def reading_seconds(self) -> float:
        played = self.replay.played
        is_fresh = played and self._notes[played - 1] is not None
        characters = sum(map(len, self._current_notes())) if is_fresh else 0
        return _SECONDS_PER_STEP + _SECONDS_PER_CHARACTER * characters

    def _rows(self) -> list[Row]:
        if self.is_taken_over:
            return [sentence("You have taken over. Space goes on with the session.", "faint")]
        rows = [row((f"! {CHANGED}", "warning"))] if self.replay.is_changed else []
        return rows + [sentence(note, "note") for note in self._current_notes()]

    def _wrapped(self, width: int) -> list[Spans]:
        return [spans for each in self._rows() for spans in wrapped(each, max(1, width - 4))]

    def lines_needed(self, width: int) -> int:
        return 2 + len(self._wrapped(width))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        replay = self.replay
        step = sum(stop < replay.played for stop in self.stops)
        title: Spans = (
            (" session ", "note"),
            (f"{step}/{len(self.stops) - 1}{' ▸ playing' * self.is_playing} ", "faint"),
        )
        coming: Spans = ((" the end: it is all yours ", "faint"),)
        if replay.upcoming:
            coming = ((" space ", "heading"), (f"{replay.upcoming.command[: width // 2]} ", "plain"))
        body = [padded(spans, width - 2) for spans in self._wrapped(width)]
        return framed(width, height, title, body, bottom_right=coming)
