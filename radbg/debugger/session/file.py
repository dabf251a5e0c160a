"""A session as a text file: a header that names the trace, then a command on each line."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from ra_engine.files import atomic_output, open_input
from ra_engine.ir.errors import InputError
from ra_engine.lines import clean_lines
from ra_engine.sources import naming_errors
from ra_engine.trace.frames import MAGIC
from ra_engine.trace.reader import Trace
from radbg.debugger import words
from radbg.debugger.state import Entry, Session, Source

FORMAT_VERSION = 1
OPENING = "radbg session"
MAX_COMMANDS = 1_000_000
_STOP = "=>"


def source_of(path: str, function: str | None, trace: Trace) -> Source | None:
    """A text file's digest is that of its clean lines, so neither line ends nor radbg's version change it."""
    if path == "-" or not Path(path).is_file():
        return None
    with open_input(path) as stream:
        if stream.peek(len(MAGIC)).startswith(MAGIC):
            return Source(Path(path).absolute(), trace.digest, function)
        digest = sha256()
        for line in clean_lines(stream):
            digest.update(f"{line}\n".encode())
    return Source(Path(path).absolute(), digest.hexdigest(), function)


def is_session(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return OPENING.encode() in file.readline(100)


def require_replaceable(path: Path, name: str) -> None:
    """A session overwrites only another. `name` is the path as the user gave it."""
    if path.is_file() and path.stat().st_size and not is_session(path):
        raise InputError(f"{name} exists and is not a session, so it is not overwritten")


def write_session(session: Session, path: Path) -> None:
    text = "".join(f"{line}\n" for line in _lines(session, path.resolve().parent))
    with atomic_output(path) as file:
        file.write(text.encode(errors="replace"))


def _lines(session: Session, folder: Path) -> Iterator[str]:
    source = session.source
    yield f"{OPENING} {FORMAT_VERSION}"
    yield f"trace {os.path.relpath(source.path.parent.resolve() / source.path.name, folder)}"
    yield f"digest {source.digest}"
    if source.function is not None:
        yield f"only {source.function}"
    yield ""
    for entry in session.entries:
        yield entry.command
        if entry.stop:
            yield f"  {_STOP} {entry.stop}"


def read_session(path: Path) -> Session:
    with naming_errors(path), open_input(path) as stream:
        stripped = ((number, line.strip()) for number, line in enumerate(clean_lines(stream), 1))
        lines = ((number, line) for number, line in stripped if line and not line.startswith("#"))
        _require_opening(*next(lines, (1, "")))
        header: dict[str, str] = {}
        entries: list[Entry] = []
        for number, line in lines:
            key, rest = [*line.split(None, 1), ""][:2]
            if key in ("trace", "digest", "only") and not entries:
                header[key] = rest
            elif key != _STOP:
                entries.append(Entry(line, None, number))
            elif entries:
                entries[-1] = entries[-1]._replace(stop=rest)
            if len(entries) > MAX_COMMANDS:
                raise InputError(f"it is over the limit of {MAX_COMMANDS:,} commands", number)
        if not header.get("trace") or "\0" in header["trace"]:
            raise InputError("its header lacks the line `trace PATH`")
    trace = Path(os.path.normpath(path.resolve().parent / header["trace"]))
    return Session(Source(trace, header.get("digest", ""), header.get("only")), entries)


def _require_opening(number: int, line: str) -> None:
    *opening, version = line.split() or [""]
    if opening != OPENING.split() or not words.is_number(version) or not int(version):
        raise InputError(f"it is not a session, which starts with `{OPENING} {FORMAT_VERSION}`", number)
    if int(version) > FORMAT_VERSION:
        raise InputError(f"this session has format version {version}, which needs a newer radbg", number)


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "radbg"


def kept_path(source: Source) -> Path:
    """Where the last session on a file is kept."""
    key = sha256(os.fsencode(source.path.resolve()) + os.fsencode(source.function or "")).hexdigest()
    return state_folder() / f"{source.path.name[:60]}.{key[:12]}.session"


def keep(session: Session) -> None:
    path = kept_path(session.source)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_session(session, path)
