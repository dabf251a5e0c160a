"""Open any FILE as a run: a trace, `.ra` text or a compiler's log, told apart by content."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ra_engine.files import UNPACKERS, OnProgress, StrPath, open_input
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Run
from ra_engine.ir.text.parse import parse_ra
from ra_engine.lines import clean_lines

_RA_OPENING = re.compile(r'\s*(?:ra\s+\d+|(?:producer|source|target)\s+(?:[\w$.#-]+|".*"))\s*(?:#.*)?')
_BLANK_OR_COMMENT = re.compile(r"\s*(?:#.*)?")
_PREAMBLE_LINES = 100_000  # kept from before the first line that gives a log's compiler away
_NAMES_SHOWN = 12


class UnknownFormat(InputError):
    """A file that is none of the kinds that radbg reads."""


@contextmanager
def open_run(
    path: StrPath, function: str | None = None, on_progress: OnProgress | None = None
) -> Iterator[Run]:
    """The run in a file, with only the functions of that name, or the one of that index from 0.

    Functions are read as they are asked for, so iterate inside the `with`. An InputError gets the file's name.
    """
    with naming_errors(path), open_input(path, on_progress) as stream:
        run = _read_text(clean_lines(stream), path)
        yield run if function is None else replace(run, functions=_selected(run.functions, function))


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
    return Path(path.stem).suffix if path.suffix in UNPACKERS else path.suffix


def _read_text(lines: Iterator[str], path: StrPath) -> Run:
    opening = []
    for line in lines:
        opening.append(line)
        if not _BLANK_OR_COMMENT.fullmatch(line) or len(opening) == _PREAMBLE_LINES:
            break
    if not opening:
        raise UnknownFormat("it is empty")
    name = "standard input" if path == "-" else Path(path).name
    if _RA_OPENING.fullmatch(opening[-1]):
        return parse_ra(chain(opening, lines))
    numbered = enumerate(chain(opening, lines), 1)
    preamble: deque[tuple[int, str]] = deque(maxlen=_PREAMBLE_LINES)
    if run := _read_log(numbered, preamble, name):
        return run
    if content_suffix(path) == ".ra" and preamble[0][0] == 1:
        return parse_ra(line for _, line in preamble)  # which says what is wrong with it
    raise UnknownFormat(
        "it is not a trace, .ra text, or a log of ACO, LLVM, ir3 or nv50 in UTF-8; "
        "`radbg capture` runs a compiler so that it prints its log"
    )


def _read_log(lines: Iterator[tuple[int, str]], preamble: deque[tuple[int, str]], name: str) -> Run | None:
    from ra_engine.importers.registry import IMPORTERS  # slow to load, and only logs need them

    for numbered in lines:
        preamble.append(numbered)
        for producer, importer in IMPORTERS.items():
            if importer.recognizes(numbered[1]):
                return Run(producer, _at_least_one(importer.read_functions(chain(preamble, lines))), name)
    return None


def _at_least_one(functions: Iterable[Function]) -> Iterator[Function]:
    found = False
    for function in functions:
        found = True
        yield function
    if not found:
        raise InputError("the log has no function in it")


def _selected(functions: Iterable[Function], wanted: str) -> Iterator[Function]:
    names = []
    for index, function in enumerate(functions):
        names.append(function.name)
        if wanted in (function.name, str(index)):
            yield function
        if wanted == str(index):
            return
    if wanted not in names:
        raise no_such_function(wanted, names)


def no_such_function(wanted: str, names: list[str]) -> InputError:
    known = ", ".join(f"{index} {name}" for index, name in enumerate(names[:_NAMES_SHOWN]))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return InputError(f"there is no function {wanted!r}; there are {known}{more}")
