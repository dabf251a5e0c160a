"""The debugger's screen: its panels, which of them has the keys, and where each answer is shown."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen

from ra_engine.ir.errors import InputError
from ra_engine.report import printable
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Row
from radbg.debugger.commands.registry import complete
from radbg.debugger.panes.overview import run_verdict
from radbg.debugger.panes.registry import PANES
from radbg.debugger.queries.here import here, selected
from radbg.debugger.queries.pressure import tightest_files
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Cursor, Debugger, first_cursor
from radbg.tui.console import Console, error_answer
from radbg.tui.jobs import RunningJob, WaitForFile
from radbg.tui.keys import BY_NAME, Action, Key, Pressed, help_answer
from radbg.tui.layout import NARROWEST_WITH_SIDE, SHORT, Needs, regions
from radbg.tui.playback import Playback
from radbg.tui.prompt import Prompt
from radbg.tui.theme import DARK, LIGHT, MONO
from radbg.tui.welcome import welcome_answer
from radbg.tui.widgets.answer import AnswerPanel
from radbg.tui.widgets.code import CodePanel
from radbg.tui.widgets.footer import CODE_HINTS, FAILURE_HINTS, HELP_HINTS, LIST_HINTS, REPLAY_HINTS, Footer
from radbg.tui.widgets.header import Header
from radbg.tui.widgets.narration import Narration
from radbg.tui.widgets.panel import Issued, Panel
from radbg.tui.widgets.rows import RowsPanel
from radbg.tui.widgets.scrubber import Scrubber
from radbg.tui.widgets.side import SidePanel

if TYPE_CHECKING:
    from textual.command import Provider


_NARROWEST = 30  # columns in which a panel can be drawn
_RECEIVE_SECONDS = 0.25
_FOCUS_ORDER = ("code", "answer", "side")


def _palette_entries() -> "type[Provider]":
    from radbg.tui.palette import Everything  # Textual's palette is slow to import

    return Everything


class DebuggerScreen(Screen[None]):
    COMMANDS: ClassVar = {_palette_entries}
    DEFAULT_CSS = "DebuggerScreen { overflow: hidden; } DebuggerScreen > Panel { position: absolute; }"

    def __init__(
        self, debugger: Debugger, remarks: Sequence[Row], commands: Sequence[str], replay: Replay | None
    ) -> None:
        super().__init__()
        self.debugger, self._commands = debugger, commands
        self.playback = Playback(replay) if replay else None
        self.console = Console(debugger, self, self.playback)
        self.prompt = Prompt(lambda line: complete(debugger, line))
        self.header, self.code, self.side = Header(debugger), CodePanel(debugger), SidePanel(debugger)
        self.scrubber, self.answer, self.footer = Scrubber(debugger), AnswerPanel(), Footer(self.prompt)
        self.narration = Narration(self.playback) if self.playback else None
        names = "header", "code", "side", "scrubber", "answer", "narration", "footer"
        self.panels: dict[str, Panel] = {name: getattr(self, name) for name in names if getattr(self, name)}
        self.active = "code"
        self.is_zoomed = self._prefers_side = False
        self._behind_help: Answer | None = None
        self._regions: dict[str, Region] = {}
        self._dragged_from: Cursor | None = None
        self._headed = debugger.snapshot
        self._remarks, self._welcome = remarks, welcome_answer(debugger, remarks)
        self.answer.show(self._welcome)

    @property
    def active_list(self) -> RowsPanel | None:
        return {"answer": self.answer, "side": self.side}.get(self.active)

    def compose(self) -> ComposeResult:
        self._arrange()
        yield from self.panels.values()

    def on_mount(self) -> None:
        if self.debugger.reading:
            self._receiving = self.set_interval(_RECEIVE_SECONDS, self._receive)
        self.console.start_replay()
        self.console.run_all(self._commands)

    def _receive(self) -> None:
        """Until the user has done something, the screen becomes what the whole file would have opened as."""
        debugger, trace = self.debugger, self.debugger.trace
        had_failure, is_untouched = bool(trace.failing), not (debugger.history or self.console.job)
        before = run_verdict(trace)
        self.console.receive()
        if run_verdict(trace) == before and debugger.reading:
            return
        if not debugger.reading:
            self._receiving.stop()
        if trace.failing and not had_failure:
            if is_untouched:
                debugger.start = first_cursor(trace, trace.failing)
                debugger.restart()
            elif debugger.cursor.function < trace.failing[0]:
                self.remark(f"{trace.functions[trace.failing[0]].name} fails; c goes there.")
        if self.answer.answer is self._welcome:
            self._welcome = welcome_answer(debugger, self._remarks)
            self.answer.show(self._welcome, is_amended=True)
        elif trace.stopped_by:
            self.remark(f"The rest could not be read: {trace.stopped_by}")
        self.header.invalidate()
        self._follow_cursor()

    def on_resize(self) -> None:
        self._arrange()

    def on_unmount(self) -> None:
        if self.console.job:
            self.console.job.cancel()
        if self.console.filling:
            self.console.filling.cancel()
        self.console.drop_sequel()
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
                self.answer.scroll_rows(key.in_list)
            elif key.in_list and self.active_list:
                self.active_list.move_pick(key.in_list)
            elif isinstance(key.does, Action):
                attrgetter(key.does.name)(self)(*key.does.arguments)
                self._arrange()
            elif key.does.endswith(" "):
                self.ask(key.does)
            else:
                self.console.run(key.does)
        except InputError as error:  # a damaged chunk
            self.answer.show(error_answer(error))

    def ask(self, text: str = "") -> None:
        self.prompt.open(text)
        self.footer.invalidate()

    def ask_filter(self) -> None:
        self.ask(f"info {self.side.pane} {self.debugger.filters.get(self.side.pane, '')}")

    def on_pressed(self, message: Pressed) -> None:
        self.press(message.key)

    def on_issued(self, message: Issued) -> None:
        self.console.run(message.line, keeps_answer=message.sender is self.answer)

    def on_side_panel_incomplete(self, message: SidePanel.Incomplete) -> None:
        self.console.fill_pane(message.job, lambda: self.side.show(self.side.pane))

    def _follow_row(self, link: str | None) -> None:
        if link:
            self.console.run(link, keeps_answer=self.active != "side")

    def on_scrubber_dragged(self, message: Scrubber.Dragged) -> None:
        """Only where the drag ends is a command, so that `back` and the session see one jump."""
        debugger = self.debugger
        if message.position is not None:
            self._dragged_from = self._dragged_from or debugger.cursor
            debugger.move(debugger.at(message.position))
            self.present(here(debugger))
        elif origin := self._dragged_from:
            link, self._dragged_from = addresses.link_at(debugger.snapshot, debugger.position), None
            debugger.move(origin)
            self.console.run(link)

    def present(self, answer: Answer, *, is_replayed: bool = False, keeps_answer: bool = False) -> None:
        had_help = self._close_help()
        is_move = answer.kind in ("move", "failure")
        if answer.view in PANES:
            self.side.show(answer.view)
            self._prefers_side = True
            self._focus("side" if self.active != "code" else "code")
        elif answer.view == "help":
            if not had_help:
                self.toggle_help()
        elif answer.view == "quit":
            self.app.exit()
        elif answer.view == "log":
            if not self.code.shows_log:
                self.code.toggle_log()
        elif not (keeps_answer and is_move) and not (is_replayed and answer.kind == "note"):
            self._show_answer(answer, is_replayed)
        self._follow_cursor()

    def _show_answer(self, answer: Answer, is_replayed: bool) -> None:
        if answer.view == "clipboard" and not is_replayed:
            self.app.copy_to_clipboard("".join(f"{printable(line)}\n" for line in answer.lines()))
            self.remark("Copied to the clipboard, where the terminal allows that.")
        elif answer.view == "diff" and not is_replayed:
            from radbg.tui.diff_screen import DiffScreen  # the validator comes with it

            self.app.push_screen(DiffScreen(cast(Any, answer.payload)), self._follow_row)
        self.console.drop_sequel()
        self.answer.show(answer)
        if answer.kind == "move":
            self._focus("side" if self.active == "side" else "code")
        elif self.active != "side" or answer.kind != "failure":
            self._prefers_side = False
            self.is_zoomed &= self.active == "answer" or answer.kind == "failure"
            self._focus("code" if self.active == "side" and "answer" not in self._regions else self.active)

    def _follow_cursor(self) -> None:
        if self._headed is not self.debugger.snapshot:
            self._headed = self.debugger.snapshot
            self.header.invalidate()
        self.code.invalidate()
        self.scrubber.invalidate()
        self.side.show(self.side.pane)
        self._arrange()

    def amend(self, answer: Answer, whole: Answer) -> None:
        """An answer's sequel takes its place, if it is still shown."""
        if self._behind_help is answer:
            self._behind_help = whole
        elif self.answer.answer is answer:
            self.answer.show(whole, is_amended=True)
            self._arrange()

    def show_job(self, job: RunningJob | WaitForFile | None) -> None:
        self.footer.job = job
        self.footer.invalidate()

    def remark(self, text: str) -> None:
        if text != self.footer.remark:
            self.footer.remark = text
            self.footer.invalidate()

    def _focus(self, name: str) -> None:
        if name != self.active:
            self.active = name
            for key, panel in (("code", self.code), ("answer", self.answer), ("side", self.side)):
                panel.is_active = key == name and not self._behind_help
                panel.invalidate()
            if name != "code":
                self._prefers_side = name == "side"

    def cycle_focus(self, direction: int) -> None:
        self._close_help()
        order = _FOCUS_ORDER
        if self.active == "code" and "answer" not in self._regions and not self.is_zoomed:
            order = ("code", "side", "answer")
        self._focus(order[(order.index(self.active) + direction) % len(order)])

    def follow_link(self) -> None:
        if self.active_list:
            self._follow_row(self.active_list.picked_link)
        elif (about := selected(self.debugger)) and about.value:
            self.console.run(f"goto {words.quote(f'%{about.value}')}")

    def toggle_breakpoint(self) -> None:
        own = ("instruction", self.debugger.instruction.id, self.debugger.cursor.function)
        points = self.debugger.breakpoints.items()
        numbers = [str(number) for number, point in points if (point.kind, point.what, point.function) == own]
        self.console.run(f"delete {' '.join(numbers)}" if numbers else "break")

    def watch_selected(self) -> None:
        if (about := selected(self.debugger)) and about.location:
            self.console.run(f"watch {words.quote(self.debugger.target.describe(about.location))}")
        else:
            self.ask("watch ")

    def toggle_zoom(self) -> None:
        self.is_zoomed = not self.is_zoomed

    def toggle_theme(self) -> None:
        if self.app.theme != MONO:
            self.app.theme = LIGHT if self.app.theme == DARK else DARK
            for panel in self.panels.values():
                panel.invalidate()

    def toggle_help(self) -> None:
        if not self._close_help():
            self._behind_help, self.answer.is_active = self.answer.answer, False
            self.answer.show(help_answer())

    def _close_help(self) -> bool:
        """Whether it was open."""
        if behind := self._behind_help:
            self.answer.show(behind)
            self._behind_help, self.answer.is_active = None, self.active == "answer"
        return behind is not None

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

    def leave(self) -> None:
        """It first ends what is in front."""
        if self.console.job or self._behind_help:
            self.escape()
        else:
            self.app.exit()

    def _arrange(self) -> None:
        width, height = self.app.size
        debugger, is_move = self.debugger, self.answer.answer.kind == "move"
        try:
            needs = Needs(
                answer_lines=0 if is_move else self.answer.lines_needed(width, height),
                cursor_lines=self.code.lines_needed(width)
                if not is_move and self.answer.is_prose and height < SHORT
                else None,
                narration_lines=self.narration.lines_needed(width) if self.narration else 0,
                files=len(tightest_files(debugger.function, debugger.snapshot)),
                prefers_side=self._prefers_side and width < NARROWEST_WITH_SIDE,
                zoomed=self._zoomed_panel(),
            )
        except InputError:  # a damaged chunk, which the panel reports
            return
        if (placed := regions(width, height, needs)) != self._regions:
            self._regions = placed
            for name, panel in self.panels.items():
                region = placed.get(name, Region())
                panel.display = region.width >= _NARROWEST and region.height > 0
                panel.styles.offset = region.x, region.y
                panel.styles.width, panel.styles.height = region.size
        if self.narration:
            self.narration.invalidate()
        if (hints := self._hints()) != self.footer.hints:
            self.footer.hints = hints
            self.footer.invalidate()

    def _zoomed_panel(self) -> str | None:
        if self._behind_help:
            return "answer"
        return self.active if self.is_zoomed else None

    def _hints(self) -> str:
        if self._behind_help:
            return HELP_HINTS
        if self.active != "code":
            return LIST_HINTS
        is_replaying = self.playback and self.playback.replay.upcoming and not self.playback.is_taken_over
        if is_replaying:
            return REPLAY_HINTS
        debugger = self.debugger
        is_on_failure = debugger.cursor in (
            debugger.last_failure,
            debugger.path_step and debugger.path_step[0],
        )
        return "ctrl+r rerun  " * bool(debugger.command) + (FAILURE_HINTS if is_on_failure else CODE_HINTS)
