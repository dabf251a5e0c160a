"""The commands that keep what the user found: `bookmark`, `note`, `report`, `save` and `resume`."""

from itertools import count
from os.path import relpath
from pathlib import Path

from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, row, said, sentence
from radbg.debugger.commands.why import why
from radbg.debugger.panes.listing import code_rows
from radbg.debugger.panes.overview import file_name, run_description
from radbg.debugger.session.file import require_replaceable, session_of, write_session
from radbg.debugger.state import Debugger, Note, Session

_REPORTED_REACH = 6


def bookmark(debugger: Debugger, text: str) -> Answer:
    name = words.phrase(text) or next(f"m{n}" for n in count(1) if f"m{n}" not in debugger.bookmarks)
    if not name[0].isalpha() or not name.replace("-", "_").isidentifier() or name in ("start", "end", "all"):
        raise InputError("a bookmark's name is one word that starts with a letter, and not start, end or all")
    debugger.bookmarks[name] = debugger.cursor
    site = addresses.site_at(debugger.snapshot, debugger.position)
    block = f", and `goto block {name}` goes to the block" * (name in debugger.snapshot.block_indexes)
    return said(f"Bookmarked {site}: `goto {name}` returns here{block}.", title="bookmark")


def note(debugger: Debugger, text: str) -> Answer:
    if not text:
        raise InputError("note needs some text")
    debugger.notes.append(Note(text, debugger.cursor))
    return Answer("note", [row(("¶ ", "note"), (text, "note"), hang=2)], kind="note")


def report(debugger: Debugger, text: str) -> Answer | Job:
    """It waits for repairs that are still to be found."""
    trace, explanation = debugger.trace, why(debugger, text)
    heading = [
        row(f"{file_name(trace)} ({run_description(trace)})"),
        row(f"function {debugger.function.name}, pass {debugger.snapshot.name}"),
    ]
    code = [shown for _, shown in code_rows(debugger, _REPORTED_REACH)]

    def around(whole: Answer) -> Answer:
        return Answer("report", [*heading, row(), *whole.rows, row(), *code], view="clipboard")

    if sequel := explanation.sequel:
        return sequel._replace(finish=lambda found: around(sequel.finish(found)))
    return around(explanation)


def save(debugger: Debugger, text: str) -> Answer:
    if not (name := words.phrase(text)):
        raise InputError("save needs the path of a file")
    session, path = session_of(debugger), Path(words.expanded(name))
    require_replaceable(path, name)
    write_session(session, path)
    commands = counted(len(debugger.history), "command")
    files = dict.fromkeys([session.source.path, *session.files.values()])
    rows = [
        sentence(f"Saved {commands}: `radbg replay {words.quote(name)}` plays them."),
        row((f"To move it, take {'these files' if len(files) > 1 else 'this file'} along:", "faint")),
        *(row(f"  {relpath(file)}", hang=4) for file in files),
    ]
    return Answer("save", rows)


def resume(debugger: Debugger, text: str) -> Session:
    words.no_arguments(text)
    if debugger.kept is None:
        raise InputError("no earlier session on this file was kept")
    debugger.trace.require_whole()
    return debugger.kept
