"""A session as a text file: a header that names the trace, then a command on each line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from pathlib import Path

from ra_engine.files import atomic_output, open_input
from ra_engine.ir.errors import InputError
from ra_engine.lines import clean_lines
from ra_engine.sources import naming_errors
from ra_engine.trace.frames import MAGIC
from ra_engine.trace.reader import Trace
from radbg.debugger import words
from radbg.debugger.session import anchors
from radbg.debugger.state import Debugger, Entry, Session, Source

FORMAT_VERSION = 2
OPENING = "radbg session"
MAX_COMMANDS = 1_000_000
_LINES_HASHED_AT_ONCE = 1024
_STOP, _BREAKPOINT = "=>", "@"


def is_text_file(path: str) -> bool:
    if path == "-" or not Path(path).is_file():
        return False
    with naming_errors(path), open_input(path) as stream:
        return not MAGIC.startswith(stream.peek(len(MAGIC))[: len(MAGIC)])


def source_of(path: str, function: str | None, trace: Trace) -> Source | None:
    if path == "-" or not Path(path).is_file():
        return None
    return (
        text_source(path, function)
        if is_text_file(path)
        else Source(Path(path).absolute(), trace.digest, function)
    )


def text_source(path: str, function: str | None) -> Source:
    """Its digest is that of its clean lines, so neither line ends nor radbg's version change it."""
    digest = sha256()
    with open_input(path) as stream:
        lines = clean_lines(stream)
        while batch := list(islice(lines, _LINES_HASHED_AT_ONCE)):
            digest.update("\n".join([*batch, ""]).encode())
    return Source(Path(path).absolute(), digest.hexdigest(), function)


def session_of(debugger: Debugger) -> Session:
    if debugger.source is None:
        raise InputError(
            "a session must name a file, and this run came from a pipe: `radbg import` stores it"
        )
    return Session(
        debugger.source, debugger.history, anchors.anchor_at(debugger.trace, debugger.start), debugger.files
    )


def other_file(debugger: Debugger, name: str) -> str:
    """A file that a command reads: where the session has it, else as named, else beside the open file."""
    path = Path(words.expanded(name))
    beside = debugger.source.path.parent / path if debugger.source else None
    for candidate in filter(None, (debugger.files.get(name), path, beside)):
        if candidate.is_file():
            debugger.files[name] = candidate.absolute()
            return str(debugger.files[name])
    raise InputError(f"there is no file {name}")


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
    def relative(path: Path) -> str:
        return os.path.relpath(path.parent.resolve() / path.name, folder)

    source = session.source
    yield f"{OPENING} {FORMAT_VERSION}"
    yield f"trace {relative(source.path)}"
    yield f"digest {source.digest}"
    if source.function is not None:
        yield f"only {source.function}"
    for name, path in session.files.items():
        yield f"file {words.quote(name)} {words.quote(relative(path))}"
    if session.start:
        yield f"start {anchors.as_text(session.start)}"
    yield ""
    for entry in session.entries:
        yield entry.command
        if entry.anchor:
            yield f"  {_STOP if entry.stop else _BREAKPOINT} {anchors.as_text(entry.anchor)}"
        elif entry.stop:
            yield f"  {_STOP} {entry.stop}"


def read_session(path: Path) -> Session:
    header: dict[str, str] = {}
    entries: list[Entry] = []
    start, files = None, dict[str, Path]()
    with naming_errors(path), open_input(path) as stream:
        stripped = ((number, line.strip()) for number, line in enumerate(clean_lines(stream), 1))
        lines = ((number, line) for number, line in stripped if line and not line.startswith("#"))
        _require_opening(*next(lines, (1, "")))
        for number, line in lines:
            key, rest = [*line.split(None, 1), ""][:2]
            with at_line(number):
                if key in (_STOP, _BREAKPOINT):
                    entries[-1:] = [_anchored(entry, key, rest) for entry in entries[-1:]]
                elif entries or key not in ("trace", "digest", "only", "start", "file"):
                    entries.append(Entry(line, None, number))
                elif key == "start":
                    start = anchors.from_text(rest)
                elif key != "file":
                    header[key] = rest
                elif len(parts := words.split(rest)) == 2:
                    files[parts[0]] = _moved_with(path, parts[1])
                else:
                    raise InputError("`file` takes the name that the commands use, and a path")
                if len(entries) > MAX_COMMANDS:
                    raise InputError(f"it is over the limit of {MAX_COMMANDS:,} commands")
        if not header.get("trace") or "\0" in header["trace"]:
            raise InputError("its header lacks the line `trace PATH`")
    source = Source(_moved_with(path, header["trace"]), header.get("digest", ""), header.get("only"))
    return Session(source, entries, start, files)


@contextmanager
def at_line(number: int | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.message, number) from None


def _anchored(entry: Entry, key: str, text: str) -> Entry:
    anchor = anchors.from_text(text)
    stop = anchors.place_of(anchor) if anchor else text
    return entry._replace(stop=stop if key == _STOP else None, anchor=anchor)


def _moved_with(session: Path, relative: str) -> Path:
    """A file that the session names, or where that is missing, one of its name beside the session."""
    folder = session.resolve().parent
    path = Path(os.path.normpath(folder / relative))
    return folder / path.name if not path.is_file() and (folder / path.name).is_file() else path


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
