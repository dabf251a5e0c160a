"""The source file of the cursor's instruction, as plain text. A line that has code is a link to it."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from ra_engine.explain.source_terms import callers, short_line_text
from ra_engine.ir.source import SourceLine
from radbg.debugger import words
from radbg.debugger.answers import Answer, LazyRows, Row, chained, row, sentence
from radbg.debugger.queries.source import NO_SOURCE, line_near
from radbg.debugger.source_lines import function_lines
from radbg.debugger.state import Debugger

_LARGEST = 16 << 20  # bytes
_REACH = 10  # lines on either side, in a plain answer
_CALLERS_SHOWN = 3


class _Found(NamedTuple):
    path: Path
    changed_at: float


def source_pane(debugger: Debugger) -> Answer:
    snapshot, log = debugger.snapshot, debugger.source and debugger.source.path
    if not snapshot.source.lines:
        return Answer("source", [sentence(NO_SOURCE, "faint")._replace(hang=1)])
    here = line_near(snapshot, debugger.position) or next(iter(snapshot.source.lines.values()))
    found = _find(here.file, log)
    text = _text(found) if found else []
    if found is None or not 0 < here.line <= len(text):
        why = f"{found.path} has no such line." if found else f"{here.file} is neither here nor near the log."
        return Answer("source", [_title(here), row((why, "faint"), hang=1)])
    with_code, width = function_lines(debugger.function)[here.file], len(str(len(text)))
    remarks = [
        row((f"{'':>{width + 3}}{note}", "warning"), hang=width + 3) for note in _notes(here, found, log)
    ]

    def make(index: int) -> Row:
        number, is_here = index + 1, index + 1 == here.line
        has_code = number in with_code
        return row(
            (f"{'▸' if is_here else ' '}{number:>{width}} ", "link" if has_code else "faint"),
            (text[index].expandtabs(4), "strong" if is_here else "plain" if has_code else "faint"),
            link=f"goto {words.quote(f'{here.file}:{number}')}" if has_code else None,
            hang=width + 4 if is_here else 0,
            most_lines=4,
        )

    # The remarks stand at the cursor's line, since the top of the file is seldom in view.
    above = LazyRows(here.line, make)
    below = LazyRows(len(text) - here.line, lambda index: make(here.line + index))
    return Answer(
        "source",
        chained([_title(here)], above, remarks, below),
        here.line,
        lambda: [_title(here), *above[-_REACH - 1 :], *remarks, *below[:_REACH]],
    )


def _title(line: SourceLine) -> Row:
    return row((f"{line.file}:{line.line}", "heading"), hang=2)


def _notes(line: SourceLine, found: _Found, log: Path | None) -> Iterator[str]:
    if calls := [short_line_text(call) for call in callers(line)]:
        calls[_CALLERS_SHOWN - 1 : -1] = ["…"] * (len(calls) > _CALLERS_SHOWN)
        yield f"↑ {short_line_text(line)}, inlined at {' ← '.join(calls)}"
    if log and (written := _regular(log, float("inf"))) and written.changed_at < found.changed_at:
        yield "↑ the file is newer than the log"


def _find(name: str, log: Path | None) -> _Found | None:
    """A compiler prints a name as it got it, so a relative one is tried from each folder above the log."""
    folders = [Path(), *(log.parents if log else ())]
    paths = (*(folder / name for folder in folders), *(folder / Path(name).name for folder in folders[:2]))
    return next(filter(None, (_regular(path, _LARGEST) for path in paths)), None)


def _regular(path: Path, largest: float) -> _Found | None:
    """A log may name anything, and reading a pipe or a device would never end."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (
        _Found(path, status.st_mtime) if S_ISREG(status.st_mode) and 0 < status.st_size <= largest else None
    )


@lru_cache(8)
def _text(found: _Found) -> list[str]:
    """Only a newline ends a line, as for a compiler."""
    try:
        return found.path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    except OSError:
        return []
