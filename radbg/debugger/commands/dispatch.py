"""Run a command line, and record it in the session. Keys, clicks, `-ex` and replays all come through here."""

from typing import Any

from ra_engine.ir.errors import InputError
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, Progress
from radbg.debugger.commands.registry import Command, find_command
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
    origin = debugger.cursor
    outcome = command.run(debugger, text)
    if isinstance(outcome, Session):
        return replay_of(debugger, outcome).resume()
    if isinstance(outcome, Answer):
        _record(debugger, command, text, origin)
        return outcome
    job = outcome

    def finish(result: Any) -> Answer:
        # The user may have moved on meanwhile, and a replay must start it from the same place.
        if debugger.cursor != origin:
            begin(debugger, f"goto {addresses.address(debugger.trace, origin)}")
        answer = job.finish(result)
        _record(debugger, command, text, origin)
        return answer

    return job._replace(finish=finish)


def _record(debugger: Debugger, command: Command, text: str, origin: Cursor) -> None:
    if command.is_recorded:
        stop = addresses.address(debugger.trace, debugger.cursor) if debugger.cursor != origin else None
        debugger.history.append(Entry(f"{command.name} {text}".rstrip(), stop))


def finished(outcome: Answer | Job, progress: Progress = lambda _share, _text: None) -> Answer:
    """Does a job's work in this process."""
    return outcome if isinstance(outcome, Answer) else outcome.finish(outcome.work(progress))


def perform(debugger: Debugger, line: str) -> Answer:
    return finished(begin(debugger, line))


def replay_of(debugger: Debugger, session: Session) -> Replay:
    """A replay writes no file and starts no program."""
    return Replay(
        debugger, session, lambda line: None if parse(line)[0].is_outward else begin(debugger, line)
    )


def require_commands(session: Session) -> None:
    for entry in session.entries:
        try:
            parse(entry.command)
        except InputError as error:
            raise InputError(error.message, entry.line) from None
