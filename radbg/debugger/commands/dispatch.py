"""Run a command line, and record it in the session. Keys, clicks, `-ex` and replays all come through here."""

from typing import Any

from ra_engine.ir.errors import InputError
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, Progress
from radbg.debugger.commands.registry import Command, find_command
from radbg.debugger.session.anchors import anchor_at
from radbg.debugger.session.file import at_line
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Cursor, Debugger, Entry, Session

MAX_COMMAND_LENGTH = 10_000


def parse(line: str) -> tuple[Command, str]:
    if len(line) > MAX_COMMAND_LENGTH:
        raise InputError(f"the command is over the limit of {MAX_COMMAND_LENGTH:,} characters")
    line = line.replace("\t", " ").strip()
    if not line:
        raise InputError("the command is empty; `help` lists the commands")
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in line):
        raise InputError("a command is one line of text, without control characters")
    name, *text = line.split(None, 1)
    return find_command(name), "".join(text)


def begin(debugger: Debugger, line: str) -> Answer | Job:
    """A command that raises InputError or OSError is not recorded. A job is recorded as it finishes."""
    command, text = parse(line)
    origin, breakpoints = debugger.cursor, debugger.breakpoints_made
    outcome = command.run(debugger, text)
    if isinstance(outcome, Session):
        return replay_of(debugger, outcome).resume()
    if isinstance(outcome, Answer):
        _record(debugger, command, text, origin, breakpoints)
        return outcome
    job = outcome

    def finish(result: Any) -> Answer:
        # The user may have moved on meanwhile, and a replay must start it from the same place.
        if command.is_recorded and debugger.cursor != origin:
            begin(debugger, f"goto {addresses.address(debugger.trace, origin)}")
        answer = job.finish(result)
        _record(debugger, command, text, origin, debugger.breakpoints_made)
        return answer

    return job._replace(finish=finish)


def _record(debugger: Debugger, command: Command, text: str, origin: Cursor, breakpoints: int) -> None:
    """`origin` and `breakpoints` are the cursor and the count of breakpoints made before the command."""
    if not command.is_recorded:
        return
    entry, trace = Entry(f"{command.name} {text}".rstrip()), debugger.trace
    point = debugger.breakpoints.get(breakpoints + 1)
    if debugger.cursor != origin:
        entry = entry._replace(
            stop=addresses.address(trace, debugger.cursor), anchor=anchor_at(trace, debugger.cursor)
        )
    elif point and point.cursor:
        entry = entry._replace(anchor=anchor_at(trace, point.cursor))
    debugger.history.append(entry)


def finished(outcome: Answer | Job, progress: Progress = lambda _share, _text: None) -> Answer:
    """Does a job's work in this process."""
    answer = outcome if isinstance(outcome, Answer) else outcome.finish(outcome.work(progress))
    return finished(answer.sequel, progress) if answer.sequel else answer


def perform(debugger: Debugger, line: str) -> Answer:
    return finished(begin(debugger, line))


def replay_of(debugger: Debugger, session: Session) -> Replay:
    """A replay writes no file and starts no program."""
    return Replay(
        debugger, session, lambda line: None if parse(line)[0].is_outward else begin(debugger, line)
    )


def require_commands(session: Session) -> None:
    for entry in session.entries:
        with at_line(entry.line):
            parse(entry.command)
