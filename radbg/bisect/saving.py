"""A bisection as a session: it goes to the culprit, and leaves the answer there in notes."""

from pathlib import Path

from ra_engine.report import printable
from ra_engine.sources import open_trace
from radbg.bisect.bisection import Bisection
from radbg.bisect.links import culprit_link
from radbg.bisect.report import sections
from radbg.debugger import addresses
from radbg.debugger.commands.dispatch import MAX_COMMAND_LENGTH, perform
from radbg.debugger.session.file import source_of, write_session
from radbg.debugger.state import Debugger, Entry, Session


def save_session(result: Bisection, file: str, function: str | None, path: Path) -> None:
    with open_trace(file, function) as trace:
        # Text is recorded with the chosen functions alone, but a stored trace has all.
        chosen = (function and trace.find_functions(function)) or range(len(trace.functions))
        debugger = Debugger(trace, source_of(file, function, trace))
        perform(debugger, culprit_link(result, chosen[result.failing.number]))
        place = addresses.address(trace, debugger.cursor)
    notes = (_note(label, lines) for label, lines in sections(result).items())
    assert debugger.source, "a pipe is refused beforehand"
    write_session(Session(debugger.source, [Entry(f"goto {place}", place), *notes]), path)


def _note(label: str, lines: list[str]) -> Entry:
    text = "; ".join(line.rstrip(".:") for line in lines)
    return Entry(printable(f"note {label}: {text}.")[:MAX_COMMAND_LENGTH])
