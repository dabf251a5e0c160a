"""The Textual app."""

import asyncio
import gc
import signal
from collections.abc import Sequence
from typing import ClassVar

from textual.app import App
from textual.screen import Screen

from radbg.debugger.answers import Row
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Debugger
from radbg.tui.screen import DebuggerScreen
from radbg.tui.theme import DARK, LIGHT, initial_theme, textual_theme


class RadbgApp(App[None]):
    TITLE = "radbg"
    ALLOW_SELECT = False
    COMMANDS: ClassVar = set()  # the screen has its own

    def __init__(
        self,
        debugger: Debugger,
        commands: Sequence[str] = (),
        replay: Replay | None = None,
        remarks: Sequence[Row] = (),
    ) -> None:
        theme = initial_theme()  # before Textual takes NO_COLOR out of the environment
        super().__init__()
        self._opening = debugger, remarks, commands, replay
        for name in (DARK, LIGHT):
            self.register_theme(textual_theme(name))
        self.theme = theme

    def get_default_screen(self) -> Screen[None]:
        self.main = DebuggerScreen(*self._opening)
        return self.main

    def run_to_exit(self) -> int:
        """The exit code. A signal ends it as q does, which restores the terminal and keeps the session."""
        gc.freeze()
        gc.set_threshold(5000, 10, 1000)  # many short pauses, none of which a key would notice
        loop = asyncio.new_event_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, self.exit, None, 128 + number)
        try:
            self.run(loop=loop)
        finally:
            loop.close()
        return self.return_code or 0
