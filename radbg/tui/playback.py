"""A replay in steps. Each plays a command or a run of one, with the pane and the notes that follow it."""

import asyncio
from collections.abc import Callable

from radbg.debugger.commands.dispatch import parse
from radbg.debugger.session.replay import Replay

_SECONDS_PER_STEP, _SECONDS_PER_CHARACTER = 0.8, 0.055
_MOVES = ("goto", "pass")  # they find nothing out, so a pane that follows hides no answer


class Playback:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.is_playing = self.is_taken_over = False
        self.left_at = replay.debugger.cursor  # where it was when the user took over
        self._timer: asyncio.TimerHandle | None = None
        parsed = [parse(entry.command) for entry in replay.entries]
        self._notes = [text if command.name == "note" else None for command, text in parsed]

        def goes_with_previous(index: int) -> bool:
            previous, (command, _) = parsed[index - 1][0], parsed[index]
            is_its_pane = command.name == "info" and previous.name in _MOVES
            return is_its_pane or parsed[index] == parsed[index - 1]

        starts = [
            index
            for index, note in enumerate(self._notes)
            if note is None and not (index and goes_with_previous(index))
        ]
        self.stops = [*starts, len(parsed)]  # how many commands are played before each step, and in the end

    @property
    def notes(self) -> list[str]:
        """The last that were played."""
        notes: list[str] = []
        for index in range(self.replay.played - 1, -1, -1):
            if (note := self._notes[index]) is not None:
                notes.insert(0, note)
            elif notes:
                break
        return notes

    @property
    def reading_seconds(self) -> float:
        is_fresh = self.replay.played and self._notes[self.replay.played - 1] is not None
        return _SECONDS_PER_STEP + _SECONDS_PER_CHARACTER * sum(map(len, self.notes if is_fresh else ()))

    def play_on(self, step: Callable[[], None]) -> None:
        """While it plays by itself, the next step comes once the notes can have been read."""
        was_playing = self.is_playing
        self.pause()
        if was_playing and self.replay.upcoming:
            self.is_playing = True
            self._timer = asyncio.get_running_loop().call_later(self.reading_seconds, step)

    def pause(self) -> None:
        self.is_playing = False
        if self._timer:
            self._timer.cancel()
