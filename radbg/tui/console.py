"""Runs the user's commands and a replay's, one job at a time, and keeps the session. It draws nothing."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol

from ra_engine.ir.errors import InputError, error_text
from ra_engine.trace.reader import StillReading
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, row, said
from radbg.debugger.commands.dispatch import begin
from radbg.debugger.commands.rerun import NothingWritten
from radbg.debugger.panes.registry import PANES
from radbg.debugger.session.file import keep, session_of
from radbg.debugger.state import Debugger
from radbg.tui.jobs import RunningJob, WaitForFile
from radbg.tui.playback import Playback

_KEEP_SECONDS = 2.0


class Display(Protocol):
    def present(self, answer: Answer, *, is_replayed: bool = False, keeps_answer: bool = False) -> None: ...
    def show_job(self, job: RunningJob | WaitForFile | None) -> None: ...
    def remark(self, text: str) -> None: ...
    def amend(self, answer: Answer, whole: Answer) -> None: ...


def error_answer(error: Exception) -> Answer:
    if isinstance(error, NothingWritten):
        rows = [row((error.headline, "warning")), *(row(f"  {line}", hang=4) for line in error.output)]
        return Answer("error", rows, kind="error")
    return Answer("error", [row((error_text(error), "warning"))], kind="error")


class Console:
    def __init__(self, debugger: Debugger, display: Display, playback: Playback | None) -> None:
        self.debugger, self.playback, self._display = debugger, playback, display
        self.job: RunningJob | WaitForFile | None = None
        self.sequel: RunningJob | None = None  # it holds up no other job
        self.filling: RunningJob | None = None  # nor does the sequel of a pane
        self._waiting: deque[Callable[[], None]] = deque()  # for the job to end
        self._keeping: asyncio.TimerHandle | None = None

    def run(self, line: str, keeps_answer: bool = False) -> None:
        """With `keeps_answer`, a mere move leaves the last answer on the screen."""
        if isinstance(self.job, WaitForFile):  # it is meant for where the one that waits will arrive
            self._waiting.append(partial(self.run, line, keeps_answer))
            return
        recorded = len(self.debugger.history)

        def present(answer: Answer) -> None:
            if len(self.debugger.history) != recorded:
                self._take_over()
                if not self._keeping:
                    self._keeping = asyncio.get_running_loop().call_later(_KEEP_SECONDS, self.keep)
            self._display.present(answer, keeps_answer=keeps_answer)

        self._attempt(lambda: begin(self.debugger, line), present, error_answer)

    def run_all(self, lines: Iterable[str]) -> None:
        self._waiting.extend(partial(self.run, line) for line in lines)
        self._go_on()

    def _go_on(self) -> None:
        while self._waiting and not self.job:
            self._waiting.popleft()()

    def _attempt(
        self,
        start: Callable[[], Answer | Job],
        present: Callable[[Answer], None],
        explain: Callable[[Exception], Answer],
    ) -> None:
        try:
            outcome = start()
            if isinstance(outcome, Job):
                self._start(outcome, present, explain)
                return
        except (InputError, OSError) as error:
            if isinstance(error, StillReading) and not self.job:
                self.job = WaitForFile(self.debugger.trace, partial(self._attempt, start, present, explain))
                self._display.show_job(self.job)
                return
            outcome = explain(error)
        present(outcome)
        if outcome.sequel and outcome.view not in PANES:  # a pane asks for its own
            self._start_sequel(outcome, outcome.sequel)

    def receive(self) -> None:
        """Take in what has been read, and try a command that waits for it."""
        debugger, reading, trace = self.debugger, self.debugger.reading, self.debugger.trace
        if reading is None:
            return
        count = len(trace.functions)
        try:
            reading.receive()
        except InputError as error:
            trace.stopped_by = error_text(error)
        if reading.is_over:
            debugger.source, debugger.reading = reading.source, None
        elif count == len(trace.functions):
            return
        if isinstance(waiting := self.job, WaitForFile):
            self.job = None
            self._display.show_job(None)
            waiting.retry()
            self._go_on()

    def _start_sequel(self, answer: Answer, job: Job) -> None:
        def on_end(result: Any, error: Exception | None) -> None:
            self.sequel = None
            try:
                if error:
                    raise error
                self._display.amend(answer, job.finish(result))
            except (InputError, OSError) as failure:
                self._display.remark(error_text(failure))

        self.drop_sequel()
        self.sequel = RunningJob(job, lambda: None, on_end)

    def fill_pane(self, job: Job, redraw: Callable[[], None]) -> None:
        def on_end(result: Any, error: Exception | None) -> None:
            self.filling = None
            if error:
                self._display.remark(error_text(error))
            else:
                job.finish(result)
                redraw()

        self.filling = self.filling or RunningJob(job, lambda: None, on_end)

    def drop_sequel(self) -> None:
        if self.sequel:
            self.sequel.cancel()
            self.sequel = None

    def _start(
        self, job: Job, present: Callable[[Answer], None], explain: Callable[[Exception], Answer]
    ) -> None:
        if self.job:
            raise InputError(f"{self.job.label} is still running; Esc cancels it")

        def on_end(result: Any, error: Exception | None) -> None:
            self.job = None
            self._display.show_job(None)
            self._attempt(lambda: explain(error) if error else job.finish(result), present, explain)
            self._go_on()

        self.job = RunningJob(job, lambda: self._display.show_job(self.job), on_end)
        self._display.show_job(self.job)

    def cancel(self) -> None:
        if job := self.job:
            job.cancel()
            self.job = None
            self._waiting.clear()
            if self.playback:
                self.playback.pause()
            self._display.show_job(None)
            self._display.present(said(f"Cancelled {job.label}.", "faint", job.label))

    def keep(self) -> None:
        """Only once the user has run a command, so that a replay alone writes nothing."""
        if self._keeping and self.debugger.source:
            self._keeping.cancel()
            self._keeping = None
            try:
                keep(session_of(self.debugger))
            except (InputError, OSError, RuntimeError) as error:
                self._display.remark(f"The session cannot be kept: {error_text(error)}")

    def _take_over(self) -> None:
        if self.playback and not self.playback.is_taken_over:
            self.playback.pause()
            self._waiting.clear()
            self.playback.is_taken_over = True

    def start_replay(self) -> None:
        if self.playback:
            self._play_to(self.playback, self.playback.stops[0])

    def step_replay(self) -> None:
        playback = self.playback
        if playback is None or self.job or not playback.replay.upcoming:
            return
        if playback.is_taken_over and self.debugger.cursor != playback.left_at:
            self.run(f"goto {addresses.address(self.debugger.trace, playback.left_at)}")
        playback.is_taken_over = False
        self._play_to(playback, next(stop for stop in playback.stops if stop > playback.replay.played))

    def _play_to(self, playback: Playback, count: int) -> None:
        replay, present = playback.replay, partial(self._present_replayed, playback)
        for _ in range(replay.played, count):
            self._waiting.append(partial(self._attempt, replay.play, present, replay.failed))
        self._waiting.append(partial(playback.play_on, self.step_replay))
        self._go_on()

    def _present_replayed(self, playback: Playback, answer: Answer) -> None:
        playback.left_at = self.debugger.cursor
        self._display.present(answer, is_replayed=True)

    def rewind_replay(self) -> None:
        """It starts over, so it would lose what the user has added."""
        playback = self.playback
        if playback is None or self.job:
            return
        if len(self.debugger.history) > playback.replay.played or playback.is_taken_over:
            self._display.remark("The session has your own commands in it now, so it is not rewound.")
            return
        playback.pause()
        earlier = [stop for stop in playback.stops if stop < playback.replay.played] or playback.stops[:1]
        for answer in playback.replay.skip_to(earlier[-1]):
            self._present_replayed(playback, answer)

    def toggle_playing(self) -> None:
        if self.playback and self.playback.is_playing:
            self.playback.pause()
        elif self.playback and self.playback.replay.upcoming:
            self.playback.is_playing = True
            self.step_replay()
