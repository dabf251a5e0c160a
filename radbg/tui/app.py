"""The Textual app."""

import asyncio
import gc
import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import App
from textual.screen import Screen

from radbg.debugger.answers import Answer, Row, row, sentence
from radbg.debugger.panes.overview import verdict_answer
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Debugger
from radbg.tui.panel import Panel
from radbg.tui.screen import DebuggerScreen
from radbg.tui.theme import PaletteName, initial_palette, textual_theme

if TYPE_CHECKING:
    from textual.command import Provider


def _palette_entries() -> "type[Provider]":
    from radbg.tui.palette import Everything  # Textual's palette is slow to import

    return Everything


def _welcome(debugger: Debugger, remarks: Sequence[Row]) -> Answer:
    rows = [*verdict_answer(debugger).rows]
    advice = "Step with `j` and `k`, change pass with `h` and `l`, and ask why with `w`."
    if debugger.trace.failing:
        advice = "Press `c` to continue to the first failure, then `w` to ask why."
    more = [*remarks, sentence(advice, link="continue" if debugger.trace.failing else "help")]
    if debugger.kept:
        more.append(sentence("Press `R` to resume your last session on this file.", link="resume"))
    at = next((index for index, each in enumerate(rows) if each.text.startswith("  note")), len(rows))
    return Answer(
        "verdict",
        [*rows[:at], *(row("  ", *each.spans, link=each.link, hang=2) for each in more), *rows[at:]],
    )


class RadbgApp(App[None]):
    TITLE = "radbg"
    ALLOW_SELECT = False
    COMMANDS: ClassVar = {_palette_entries}

    def __init__(
        self,
        debugger: Debugger,
        commands: Sequence[str] = (),
        replay: Replay | None = None,
        remarks: Sequence[Row] = (),
    ) -> None:
        self.palette_name: PaletteName = initial_palette()
        super().__init__()
        self._opening = debugger, _welcome(debugger, remarks), commands, replay
        self._use_theme()

    def get_default_screen(self) -> Screen[None]:
        self.main = DebuggerScreen(*self._opening)
        return self.main

    def _use_theme(self) -> None:
        if self.palette_name == "mono":
            self.theme = "ansi-dark"
        else:
            self.register_theme(theme := textual_theme(self.palette_name))
            self.theme = theme.name

    def toggle_palette(self) -> None:
        if self.palette_name != "mono":
            self.palette_name = "light" if self.palette_name == "dark" else "dark"
            self._use_theme()
            for panel in self.screen.query(Panel):
                panel.invalidate()


def run_app(
    debugger: Debugger,
    commands: Sequence[str] = (),
    replay: Replay | None = None,
    remarks: Sequence[Row] = (),
) -> int:
    """The exit code. A signal ends it the usual way, which restores the terminal and keeps the session."""
    app = RadbgApp(debugger, commands, replay, remarks)
    gc.freeze()
    gc.set_threshold(5000, 10, 1000)  # many short pauses, none of which a key would notice
    loop = asyncio.new_event_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, app.exit, None, 128 + number)
    try:
        app.run(loop=loop)
    finally:
        loop.close()
    return app.return_code or 0
