"""Open any FILE: a trace, `.ra` text or a compiler's log, told apart by content.

What only one of the three needs is imported when that one is met, for start-up time counts.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, TypeVar

from ra_engine.files import PACKED_SUFFIXES, OnProgress, StrPath, is_packed, open_input
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Run
from ra_engine.lines import clean_lines
from ra_engine.llvm_passes import MIR_BEFORE
from ra_engine.prefixes import find_prefix
from ra_engine.trace.frames import MAGIC

if TYPE_CHECKING:
    from ra_engine.trace.reader import Trace
    from ra_engine.trace.writer import OnPass

T = TypeVar("T")

_RA_OPENING = re.compile(r'\s*(?:ra\s+\d+|(?:producer|source|target)\s+(?:[\w$.#-]+|".*"))\s*(?:#.*)?')
_BLANK_OR_COMMENT = re.compile(r"\s*(?:#.*)?")
_PREAMBLE_LINES = 100_000  # kept from before the first line that gives a log's compiler away
_NAMES_SHOWN = 12


class UnknownFormat(InputError):
    """A file that is none of the kinds that radbg reads."""


@contextmanager
def open_run(
    path: StrPath,
    function: str | None = None,
    on_progress: OnProgress | None = None,
    recover_tables: bool = True,
    before: StrPath | None = None,
) -> Iterator[Run]:
    """The run in a file, with only the functions of that name, or the one of that index from 0.

    Functions are read as they are asked for, so iterate inside the `with`. InputErrors get the file's name.
    With `recover_tables`, the tables that a log does not print are worked out from its listings.
    `before` is the .mir file that a pass made this one of.
    """
    with naming_errors(path), open_input(path, on_progress, MAGIC) as stream:
        if not _is_trace(stream):
            run, is_log = _read_text(stream, path, function, before)
            yield _with_tables(run) if is_log and recover_tables else run
            return
        with _stored_trace(stream, path) as trace:
            trace.verify()
            yield trace.load(None if function is None else find_functions(trace, function))


@contextmanager
def open_trace(
    path: StrPath,
    function: str | None = None,
    on_progress: OnProgress | None = None,
    on_pass: "OnPass | None" = None,
) -> Iterator["Trace"]:
    """Text, of `function` alone if given, and a trace of an earlier version are recorded anew."""
    from ra_engine.trace.reader import Trace

    with naming_errors(path), open_input(path, on_progress, MAGIC) as stream, ExitStack() as stack:
        stored = stack.enter_context(_stored_trace(stream, path)) if _is_trace(stream) else None
        if stored and not stored.is_outdated:
            yield stored
            return
        from ra_engine.trace.writer import write_run  # with the validator, which a stored trace does not need

        file = stack.enter_context(TemporaryFile())
        run = stored.load() if stored else _with_tables(_read_text(stream, path, function)[0])
        write_run(run, file, on_pass=on_pass)
        trace = Trace(file, str(path))
        if stored:
            trace.digest = stored.digest  # by which sessions know the file
        yield trace


def find_functions(trace: "Trace", wanted: str) -> Sequence[int]:
    """The indexes that `--function` picks, at least one."""
    if found := trace.find_functions(wanted):
        return found
    raise _no_such_function(wanted, [entry.name for entry in trace.functions])


def _is_trace(stream: BufferedReader) -> bool:
    """Also where it is cut short within its first bytes."""
    opening = stream.peek(len(MAGIC))[: len(MAGIC)]
    return bool(opening) and MAGIC.startswith(opening)


@contextmanager
def _stored_trace(stream: BufferedReader, path: StrPath) -> Iterator["Trace"]:
    from ra_engine.trace.reader import Trace

    is_seekable = path != "-" and not is_packed(stream) and Path(path).is_file()
    with Path(path).open("rb") if is_seekable else TemporaryFile() as file:
        if not is_seekable:
            copyfileobj(stream, file)
            file.flush()
        yield Trace(file, str(path))


@contextmanager
def naming_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.file = error.file or str(path)
        raise


def content_suffix(path: StrPath) -> str:
    """The suffix of what a file holds: `.log` for `a.log.xz`."""
    path = Path(path)
    return Path(path.stem).suffix if path.suffix in PACKED_SUFFIXES else path.suffix


def _read_text(
    stream: IO[bytes], path: StrPath, function: str | None, before: StrPath | None = None
) -> tuple[Run, bool]:
    """The run, and whether it is from a log."""
    lines = clean_lines(stream)
    if before is not None:
        with naming_errors(before), open_input(before, None, MAGIC) as earlier:
            lines = chain(lines, ["...", MIR_BEFORE], list(clean_lines(earlier)))
    run, is_log = _recognized_run(lines, path)
    if function is not None:
        run = replace(run, functions=_selected(run.functions, function))
    return run, is_log


def _with_tables(run: Run) -> Run:
    from ra_engine.importers.common.recover import with_recovered_tables

    def completed(function: Function) -> Function:
        snapshots = tuple(with_recovered_tables(snapshot, function.target) for snapshot in function.snapshots)
        return replace(function, snapshots=snapshots)

    return replace(run, functions=map(completed, run.functions))


def _recognized_run(lines: Iterator[str], path: StrPath) -> tuple[Run, bool]:
    from ra_engine.ir.text.parse import parse_ra

    first = list(islice(lines, 2))
    if len(first) == 1 and "\r" in first[0]:
        raise UnknownFormat("its lines end in CR alone; save it with LF or CRLF")
    lines, opening = chain(first, lines), []
    for line in lines:
        opening.append(line)
        if not _BLANK_OR_COMMENT.fullmatch(line) or len(opening) == _PREAMBLE_LINES:
            break
    if not opening:
        raise UnknownFormat("it is empty")
    name = "standard input" if path == "-" else Path(path).name
    if _RA_OPENING.fullmatch(opening[-1]):
        return parse_ra(chain(opening, lines)), False
    numbered = enumerate(chain(opening, lines), 1)
    preamble: deque[tuple[int, str]] = deque(maxlen=_PREAMBLE_LINES)
    if run := _read_log(numbered, preamble, name):
        return run, True
    if content_suffix(path) == ".ra" and preamble[0][0] == 1:
        return parse_ra(line for _, line in preamble), False  # which says what is wrong with it
    raise UnknownFormat(
        "it is not a trace, .ra text, or a log of LLVM, GCC, Go, ACO, ir3 or nv50 in UTF-8, "
        "or in UTF-16 with a byte-order mark; "
        "`radbg capture` runs a compiler so that it prints its log"
    )


def _read_log(lines: Iterator[tuple[int, str]], preamble: deque[tuple[int, str]], name: str) -> Run | None:
    from ra_engine.importers.registry import ANY_SIGN, producer_of  # slow to load, and only logs need it

    above = ""
    for numbered in lines:
        preamble.append(numbered)
        has_sign = ANY_SIGN.search(line := numbered[1])
        if has_sign and (producer := producer_of(line)):
            return Run(producer, LogFunctions(producer, chain(preamble, lines)), name)
        if has_sign and above and (prefix := find_prefix(line, above, producer_of)):
            for _, known in prefix.removed([numbered]):
                if producer := producer_of(known):
                    return Run(producer, LogFunctions(producer, prefix.removed(chain(preamble, lines))), name)
        above = line if line.strip() else above
    return None


class LogFunctions:
    """A log's functions. Iterate it, `deferred` or `named`, once."""

    def __init__(self, producer: str, lines: Iterable[tuple[int, str]]) -> None:
        from ra_engine.importers.registry import IMPORTERS

        self._importer, self._lines = IMPORTERS[producer], lines

    def __iter__(self) -> Iterator[Function]:
        return _at_least_one(map(decided, self._importer.read_functions(self._lines)))

    def deferred(self) -> Iterator[Callable[[], Function]] | None:
        """Each function as a call that another process can make; None if the importer cannot give that."""
        reads = self._reads()
        return reads and (partial(_read_decided, read) for read in reads)

    def named(self) -> Iterator[tuple[str, Callable[[], Function]]]:
        """Where an importer knows the name beforehand, a function is parsed only if it is called for."""
        from ra_engine.importers.common.listings import NamedCall

        reads = self._reads()
        if reads is None:
            yield from map(_already_read, self)
        for read in reads or ():
            name, call = (read.name, read) if isinstance(read, NamedCall) else _already_read(read())
            yield name, partial(_read_decided, call)

    def _reads(self) -> Iterator[Callable[[], Function]] | None:
        cut = getattr(self._importer, "deferred_functions", None)
        return _at_least_one(cut(self._lines)) if cut else None


def _already_read(function: Function) -> tuple[str, Callable[[], Function]]:
    return function.name, lambda: function


def _read_decided(read: Callable[[], Function]) -> Function:
    return decided(read())


def decided(function: Function) -> Function:
    """An importer never validates, so where the verdict chooses between its readings, that is done here."""
    from ra_engine.importers.common.readings import Undecided
    from ra_engine.validate.validator import Validator

    def fails(reading: Function) -> bool:
        last = reading.snapshots[-1]
        return bool(Validator(reading.target).check(last, reading.reference_of(last)).failures)

    if not isinstance(function, Undecided):
        return function
    if not fails(function):
        return decided(function.if_clean) if function.if_clean else function
    other = function.if_wrong() if function.if_wrong else function
    return function if other is function or fails(other) else other


def _at_least_one(functions: Iterable[T]) -> Iterator[T]:
    found = False
    for function in functions:
        found = True
        yield function
    if not found:
        raise InputError("the log has no function in it")


def _selected(functions: Iterable[Function], wanted: str) -> Iterator[Function]:
    names = []
    named = functions.named() if isinstance(functions, LogFunctions) else map(_already_read, functions)
    for index, (name, read) in enumerate(named):
        names.append(name)
        if wanted in (name, str(index)):
            yield read()
        if wanted == str(index):
            return
    if wanted not in names:
        raise _no_such_function(wanted, names)


def _no_such_function(wanted: str, names: list[str]) -> InputError:
    known = ", ".join(f"{index} {name}" for index, name in enumerate(names[:_NAMES_SHOWN]))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return InputError(f"there is no function {wanted!r}; there are {known}{more}")
