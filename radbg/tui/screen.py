"""The debugger's screen: its panels, which of them has the keys, and where each answer is shown."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen

from ra_engine.ir.errors import InputError
from ra_engine.report import printable
from radbg.debugger.answers import Answer
from radbg.debugger.commands.registry import complete
from radbg.debugger.panes.registry import PANES
from radbg.debugger.queries.here import here
from radbg.debugger.queries.pressure import tightest_files
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Debugger
from radbg.tui.answer_panel import AnswerPanel
from radbg.tui.code_panel import CodePanel
from radbg.tui.console import Console, error_answer
from radbg.tui.footer import CODE_HINTS, HELP_HINTS, LIST_HINTS, REPLAY_HINTS, Footer, Hint
from radbg.tui.header import Header
from radbg.tui.jobs import RunningJob
from radbg.tui.keys import BY_NAME, Key, help_answer
from radbg.tui.layout import NARROWEST_WITH_SIDE, Wishes, regions
from radbg.tui.narration import Narration
from radbg.tui.panel import Panel
from radbg.tui.prompt import Prompt
from radbg.tui.rows_panel import RowsPanel
from radbg.tui.scrubber import Scrubber
from radbg.tui.side_panel import SidePanel

if TYPE_CHECKING:
    from radbg.diff.side_by_side import SideBySide
    from radbg.tui.app import RadbgApp


_NARROWEST = 30  # columns in which a panel can be drawn
_FOCUS_ORDER = ("code", "answer", "side")


class DebuggerScreen(Screen[None]):
    DEFAULT_CSS = "DebuggerScreen { overflow: hidden; } DebuggerScreen > Panel { position: absolute; }"

    def __init__(
        self, debugger: Debugger, welcome: Answer, commands: Sequence[str], replay: Replay | None
    ) -> None:
        super().__init__()
        self.debugger, self._commands = debugger, commands
        self.narration = Narration(replay) if replay else None
        self.console: Console = Console(debugger, self, self.narration)
        self.prompt = Prompt(lambda line: complete(debugger, line))
        self.code: CodePanel = CodePanel(debugger, self.console.run)
        self.header = Header(debugger, self.console.run)
        self.side, self.answer = SidePanel(debugger, self._follow), AnswerPanel(self._follow)
        self.scrubber = Scrubber(debugger, self.console.run, lambda: self.present(here(debugger)))
        self.footer = Footer(self.prompt, self.toggle_help)
        self.panels: dict[str, Panel] = {
            name: panel
            for name in ("header", "code", "side", "scrubber", "answer", "narration", "footer")
            if (panel := getattr(self, name)) is not None
        }
        self.active = "code"
        self.is_zoomed = self._prefers_side = False
        self._behind_help: Answer | None = None
        self._regions: dict[str, Region] = {}
        self._headed = debugger.cursor[:2]
        self.answer.show(welcome)

    @property
    def radbg(self) -> "RadbgApp":
        return cast("RadbgApp", self.app)

    @property
    def active_list(self) -> RowsPanel | None:
        return {"answer": self.answer, "side": self.side}.get(self.active)

    def compose(self) -> ComposeResult:
        self._arrange()
        yield from self.panels.values()

    def on_mount(self) -> None:
        self.console.start_replay()
        self.console.run_all(self._commands)

    def on_resize(self) -> None:
        self._arrange()

    def on_unmount(self) -> None:
        if self.console.job:
            self.console.job.cancel()
        self.console.keep()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        self.remark("")
        character = event.character if event.is_printable else None
        if self.prompt.is_open:
            self._edit(event.key, character)
        elif key := BY_NAME.get(character or "") or BY_NAME.get(event.key):
            self.press(key)

    def on_paste(self, event: events.Paste) -> None:
        if self.prompt.is_open:
            self.prompt.insert(" ".join(event.text.splitlines()))
            self.footer.invalidate()

    def _edit(self, key: str, character: str | None) -> None:
        if character:
            self.prompt.insert(character)
        elif key in ("escape", "ctrl+c"):
            self.prompt.is_open = False
        elif key != "enter":
            self.prompt.edit(key)
        elif line := self.prompt.submit():
            self.console.run(line)
        self.footer.invalidate()

    def press(self, key: Key) -> None:
        try:
            if key.in_list and self._behind_help:
                self.answer.view.scroll(key.in_list)
                self.answer.invalidate()
            elif key.in_list and self.active_list:
                self.active_list.move_pick(key.in_list)
            elif callable(key.does):
                key.does(self)
            elif key.does.endswith(" "):
                self.ask(key.does)
            else:
                self.console.run(key.does)
        except InputError as error:  # a damaged chunk
            self.answer.show(error_answer(error))

    def ask(self, text: str) -> None:
        self.prompt.open(text)
        self.footer.invalidate()

    def _follow(self, panel: RowsPanel, link: str) -> None:
        self.console.run(link, keeps_answer=panel is self.answer)

    def present(self, answer: Answer, *, is_replayed: bool = False, keeps_answer: bool = False) -> None:
        self._close_help()
        is_move = answer.title in ("instruction", "failure")
        if answer.view in PANES:
            self.side.open(answer.view)
            self._prefers_side = True
            self._focus("side" if self.active != "code" else "code")
        elif answer.view == "help":
            self.toggle_help()
        elif answer.view == "quit":
            self.app.exit()
        elif answer.view == "log":
            if not self.code.shows_log:
                self.code.toggle_log()
        elif not (keeps_answer and is_move) and not (is_replayed and answer.title == "note"):
            self._show_answer(answer, is_replayed)
        self._follow_cursor()

    def _show_answer(self, answer: Answer, is_replayed: bool) -> None:
        if answer.view == "clipboard" and not is_replayed:
            self.app.copy_to_clipboard("".join(f"{printable(line)}\n" for line in answer.lines()))
            self.remark("Copied to the clipboard, where the terminal allows that.")
        elif answer.view == "diff" and not is_replayed:
            from radbg.tui.diff_screen import DiffScreen  # the validator comes with it

            self.app.push_screen(DiffScreen(cast("SideBySide", answer.payload)))
        self.answer.show(answer)
        if answer.title == "instruction":
            self._focus("side" if self.active == "side" else "code")
        elif self.active != "side" or answer.title != "failure":
            self._prefers_side = False
            self.is_zoomed &= self.active == "answer" or answer.title == "failure"
            self._focus("code" if self.active == "side" and "answer" not in self._regions else self.active)

    def _follow_cursor(self) -> None:
        if self._headed != self.debugger.cursor[:2]:
            self._headed = self.debugger.cursor[:2]
            self.header.invalidate()
        self.code.invalidate()
        self.scrubber.invalidate()
        self.side.follow_cursor()
        if self.narration:
            self.narration.invalidate()
        self._arrange()

    def show_job(self, job: RunningJob | None) -> None:
        self.footer.job = job
        self.footer.invalidate()

    def remark(self, text: str) -> None:
        if text != self.footer.remark:
            self.footer.remark = text
            self.footer.invalidate()

    def _focus(self, name: str) -> None:
        if name != self.active:
            self.active = name
            for each, panel in (("code", self.code), ("answer", self.answer), ("side", self.side)):
                panel.is_active = each == name and not self._behind_help
                panel.invalidate()
            if name != "code":
                self._prefers_side = name == "side"

    def cycle_focus(self, direction: int) -> None:
        self._close_help()
        order = _FOCUS_ORDER
        if self.active == "code" and "answer" not in self._regions and not self.is_zoomed:
            order = ("code", "side", "answer")
        self._focus(order[(order.index(self.active) + direction) % len(order)])
        self._arrange()

    def toggle_zoom(self) -> None:
        self.is_zoomed = not self.is_zoomed
        self._arrange()

    def toggle_help(self) -> None:
        if self._behind_help:
            self._close_help()
        else:
            self._behind_help, self.answer.is_active = self.answer.answer, False
            self.answer.show(help_answer())
        self._arrange()

    def _close_help(self) -> None:
        if self._behind_help:
            self.answer.show(self._behind_help)
            self._behind_help, self.answer.is_active = None, self.active == "answer"

    def escape(self) -> None:
        if self.console.job:
            self.console.cancel()
        elif self._behind_help:
            self._close_help()
        elif self.active != "code" or self.is_zoomed:
            self.is_zoomed = False
            self._focus("code")
        elif self.debugger.selection:
            self.console.run("select none")
        else:
            self._prefers_side = False
        self._arrange()

    def leave(self) -> None:
        """It first ends what is in front."""
        if self.console.job or self._behind_help:
            self.escape()
        else:
            self.app.exit()

    def _arrange(self) -> None:
        width, height = self.app.size
        debugger, is_move = self.debugger, self.answer.answer.title == "instruction"
        try:
            wishes = Wishes(
                0 if is_move else self.answer.lines_needed(width, height),
                self.narration.lines_needed(width) if self.narration else 0,
                len(tightest_files(debugger.function, debugger.snapshot)),
                self._prefers_side and width < NARROWEST_WITH_SIDE,
                self._zoomed_panel(),
            )
        except InputError:  # a damaged chunk, which the panel reports
            return
        if (placed := regions(width, height, wishes)) != self._regions:
            self._regions = placed
            for name, panel in self.panels.items():
                region = placed.get(name, Region())
                panel.display = region.width >= _NARROWEST and region.height > 0
                panel.styles.offset = region.x, region.y
                panel.styles.width, panel.styles.height = region.size
        if (hints := self._hints()) != self.footer.hints:
            self.footer.hints = hints
            self.footer.invalidate()

    def _zoomed_panel(self) -> str | None:
        if self._behind_help:
            return "answer"
        return self.active if self.is_zoomed else None

    def _hints(self) -> Sequence[Hint]:
        if self._behind_help:
            return HELP_HINTS
        if self.active != "code":
            return LIST_HINTS
        is_replaying = self.narration and self.narration.replay.upcoming and not self.narration.is_taken_over
        return REPLAY_HINTS if is_replaying else CODE_HINTS
