"""Play a session's commands again."""

from collections.abc import Callable
from contextlib import suppress

from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, Row, row, said, sentence
from radbg.debugger.queries.here import here
from radbg.debugger.state import Debugger, Entry, Session

CHANGED = "The trace has changed since this session was recorded."
_LOSSES_SHOWN = 8


class Replay:
    """`begin` starts a command line, or gives None for one that a replay must skip."""

    def __init__(
        self, debugger: Debugger, session: Session, begin: Callable[[str], Answer | Job | None]
    ) -> None:
        self.debugger, self.entries, self._begin = debugger, session.entries, begin
        self.is_changed = bool(debugger.source and session.source.digest not in ("", debugger.source.digest))
        self.played = 0
        self.losses: list[str] = []  # what it could no longer find

    @property
    def upcoming(self) -> Entry | None:
        return self.entries[self.played] if self.played < len(self.entries) else None

    def play(self) -> Answer | Job:
        """The next command. What goes wrong with it is said in the answer."""
        entry = self.entries[self.played]
        self.played += 1
        try:
            outcome = self._begin(entry.command)
        except InputError as error:
            return self.failed(error)
        if outcome is None:
            self._land(entry)
            return said(f"Skipped `{entry.command}`: a replay writes no file and starts no program.", "faint")
        if isinstance(outcome, Answer):
            return self._compared(entry, outcome)
        job = outcome
        return job._replace(finish=lambda result: self._compared(entry, job.finish(result)))

    def failed(self, error: Exception) -> Answer:
        """Of the last command, also where that was a job."""
        return Answer("replay", [self._loss(f"`{self.entries[self.played - 1].command}` fails: {error}")])

    def skip_to(self, count: int) -> list[Answer]:
        """From the start, and at once: in place of a job, the cursor goes where the job left it."""
        self.debugger.restart()
        self.played, self.losses = 0, []
        answers = [here(self.debugger)]
        for entry in self.entries[:count]:
            if isinstance(outcome := self.play(), Answer):
                answers.append(outcome)
            else:
                self._land(entry)
                self.debugger.history.append(entry)
        return answers

    def _land(self, entry: Entry) -> None:
        if entry.stop:
            with suppress(InputError):  # the commands that follow say what is missing
                self.debugger.jump(addresses.resolve(self.debugger, entry.stop))

    def _compared(self, entry: Entry, answer: Answer) -> Answer:
        now = addresses.address(self.debugger.trace, self.debugger.cursor)
        if entry.stop is None or entry.stop == now:
            return answer
        loss = self._loss(
            f"`{entry.command}` went to {entry.stop} when it was recorded; now the cursor is at {now}"
        )
        return Answer(answer.title, [loss, *answer.rows], kind=answer.kind)

    def _loss(self, text: str) -> Row:
        line = self.entries[self.played - 1].line
        self.losses.append(f"line {line} of the session: {text}" if line else text)
        return row(("! ", "warning"), (self.losses[-1], "warning"), hang=2)

    def resume(self) -> Answer:
        self.skip_to(len(self.entries))
        done = sentence(f"Resumed the last session: {counted(len(self.entries), 'command')}.", "faint")
        remarks = [CHANGED] * self.is_changed + self.losses[:_LOSSES_SHOWN]
        return here(self.debugger, done, *(sentence(remark, "warning") for remark in remarks))
