"""Play a session's commands again. Where the run has changed, their anchors say where they belong."""

from collections.abc import Callable
from contextlib import suppress

from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, Row, row, said, sentence
from radbg.debugger.queries.here import here
from radbg.debugger.session import anchors
from radbg.debugger.state import Anchor, Cursor, Debugger, Entry, Session

CHANGED = "The trace has changed since this session was recorded."
_LOSSES_SHOWN = 8


def _is_by_position(line: str) -> bool:
    """Whether it is a mere move, by counts, lines or ids that another run does not share."""
    return line.partition(" ")[0] in ("step", "reverse-step", "goto", "back", "pass") and not line.startswith(
        "goto decision "
    )


class Replay:
    """`begin` starts a command line, or gives None for one that a replay must skip."""

    def __init__(
        self, debugger: Debugger, session: Session, begin: Callable[[str], Answer | Job | None]
    ) -> None:
        self.debugger, self.entries, self._begin = debugger, session.entries, begin
        self.is_changed = bool(debugger.source and session.source.digest not in ("", debugger.source.digest))
        self.played = 0
        self.losses: list[str] = []  # what it could no longer find
        debugger.files |= session.files
        if session.start and (start := anchors.find(debugger.trace, session.start)):
            debugger.start = start.cursor._replace(position=0)
        debugger.restart()

    @property
    def upcoming(self) -> Entry | None:
        return self.entries[self.played] if self.played < len(self.entries) else None

    def play(self) -> Answer | Job:
        """The next command. What goes wrong with it is said in the answer."""
        entry = self.entries[self.played]
        self.played += 1
        found = anchors.find(self.debugger.trace, entry.anchor) if entry.anchor else None
        is_intact = found is not None and not found.is_gone
        if entry.anchor and not entry.stop:
            return self._break(entry.anchor, found.cursor if found and is_intact else None)
        if entry.anchor and self.is_changed and _is_by_position(entry.command):
            self._land(entry)
            self.debugger.history.append(entry)
            return here(self.debugger, *([] if is_intact else [self._gone(entry.anchor, found)]))
        try:
            outcome = self._begin(entry.command)
        except InputError as error:
            self._land(entry)
            return self.failed(error)
        if outcome is None:
            self._land(entry)
            return said(f"Skipped `{entry.command}`: a replay writes no file and starts no program.", "faint")
        if isinstance(outcome, Answer):
            return self._compared(entry, found, outcome)
        job = outcome
        return job._replace(finish=lambda result: self._compared(entry, found, job.finish(result)))

    def _break(self, anchor: Anchor, cursor: Cursor | None) -> Answer | Job:
        if cursor is None:
            self.debugger.breakpoints_made += 1  # so that the later ones keep their numbers
            return Answer("replay", [self._loss(f"the breakpoint's {anchors.described(anchor)} is gone")])
        outcome = self._begin(f"break {addresses.address(self.debugger.trace, cursor)}")
        assert outcome
        return outcome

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
        """What is missing is said elsewhere."""
        if entry.anchor:
            if entry.stop and (found := anchors.find(self.debugger.trace, entry.anchor)):
                self.debugger.jump(found.cursor)
        elif entry.stop:
            with suppress(InputError):
                self.debugger.jump(addresses.resolve(self.debugger, entry.stop))

    def _compared(self, entry: Entry, found: anchors.Found | None, answer: Answer) -> Answer:
        """A command that no longer ends on its anchor is sent there, since those that follow are about it."""
        debugger = self.debugger
        now = addresses.address(debugger.trace, debugger.cursor)
        if (entry.stop in (None, now) and not entry.anchor) or found == (debugger.cursor, False):
            return answer
        if entry.anchor is None:
            text = f"`{entry.command}` went to {entry.stop} when it was recorded; now the cursor is at {now}"
            return Answer(answer.title, [self._loss(text), *answer.rows], kind=answer.kind)
        self._land(entry)
        debugger.history[-1:] = [entry]
        if found is None or found.is_gone:
            return here(debugger, self._gone(entry.anchor, found))
        text = (
            f"`{entry.command}` no longer stops on {anchors.described(entry.anchor)}; the replay goes there"
        )
        return here(debugger, self._loss(text))

    def _gone(self, anchor: Anchor, found: anchors.Found | None) -> Row:
        if found is None:
            return self._loss(f"function {anchor.function} is gone")
        return self._loss(f"{anchors.described(anchor)} is gone; the cursor is where it stood")

    def _loss(self, text: str) -> Row:
        line = self.entries[self.played - 1].line
        self.losses.append(f"line {line} of the session: {text}" if line else text)
        return row(("! ", "warning"), (self.losses[-1], "warning"), hang=2)

    def resume(self) -> Answer:
        self.skip_to(len(self.entries))
        done = sentence(f"Resumed the last session: {counted(len(self.entries), 'command')}.", "faint")
        remarks = [CHANGED] * self.is_changed + self.losses[:_LOSSES_SHOWN]
        return here(self.debugger, done, *(sentence(remark, "warning") for remark in remarks))
