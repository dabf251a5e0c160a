"""A bisection as a session: it goes to the culprit, and leaves the answer there in notes."""

from pathlib import Path

from ra_engine.report import printable
from ra_engine.sources import open_trace
from radbg.bisect.bisection import Bisection
from radbg.bisect.report import Section, sections
from radbg.debugger import addresses
from radbg.debugger.commands.bisect import link_to
from radbg.debugger.commands.dispatch import MAX_COMMAND_LENGTH, perform
from radbg.debugger.session.file import source_of, write_session
from radbg.debugger.state import Debugger, Entry, Session


def save_session(result: Bisection, file: str, function: str | None, path: Path) -> None:
    with open_trace(file, function) as trace:
        # Text is recorded with the chosen functions alone, but a stored trace has all.
        chosen = (function and trace.find_functions(function)) or range(len(trace.functions))
        debugger = Debugger(trace, source_of(file, function, trace))
        perform(debugger, link_to(result.culprit, result.failing, chosen[result.failing.number]))
        place = addresses.address(trace, debugger.cursor)
    assert debugger.source, "a pipe is refused beforehand"
    write_session(
        Session(debugger.source, [Entry(f"goto {place}", place), *map(_note, sections(result))]), path
    )


def _note(section: Section) -> Entry:
    text = "; ".join(line.rstrip(".:") for line in section.lines)
    return Entry(printable(f"note {section.label}: {text}.")[:MAX_COMMAND_LENGTH])
