"""Split a log at its headings, and gather the sections that belong to one function."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Excerpt, Function

T = TypeVar("T")
Line = tuple[int, str]  # its number, from 1, and its text
_MOST_THREADS = 64


@dataclass(eq=False)
class Section:
    """A heading and all that follows it up to the next: a listing, messages, or other output."""

    line: int
    lines: list[str]

    @property
    def heading(self) -> str:
        return self.lines[0].rstrip()

    def body(self) -> Iterator[Line]:
        return enumerate(self.lines[1:], self.line + 1)


@dataclass(frozen=True)
class NamedCall:
    """Reads a function whose name is known beforehand, so that `--function` need not parse the others."""

    name: str
    read: Callable[[], Function]

    def __call__(self) -> Function:
        return self.read()


def split_sections(
    lines: Iterable[Line], is_heading: Callable[[str], object], mark: str = "", other_mark: str = "\0"
) -> Iterator[Section]:
    """What stands above the first heading is left out. Only lines that hold a mark are asked about."""
    section = None
    for number, line in lines:
        if (mark in line or other_mark in line) and is_heading(line):
            if section:
                yield section
            section = Section(number, [line])
        elif section:
            section.lines.append(line)
    if section:
        yield section


def split_functions(items: Iterable[T], starts_anew: Callable[[list[T], T], object]) -> Iterator[list[T]]:
    """`starts_anew` is asked whether an item belongs to another function than those gathered so far."""
    gathered: list[T] = []
    for item in items:
        if gathered and starts_anew(gathered, item):
            yield gathered
            gathered = []
        gathered.append(item)
    if gathered:
        yield gathered


def find_interleaved(
    functions: Iterable[T], lacks_end: Callable[[T], bool], continues: Callable[[T, T], bool]
) -> Iterator[tuple[T, bool]]:
    """Each function, and whether its listings may be those of several threads.

        input A, input B, output A, output B      is read as      (input A) (input B, output A) (output B)

    So a function that lacks its end, one soon after it that `continues` it, and all between are in doubt.
    """
    held: deque[T] = deque()
    unfinished: list[T] = []
    for function in functions:
        held.append(function)
        begun = next((at for at, earlier in enumerate(unfinished) if continues(function, earlier)), None)
        is_mixed = begun is not None
        if begun is not None:
            del unfinished[begun]
        unfinished += [function] if lacks_end(function) else []
        if max(len(held), len(unfinished)) > _MOST_THREADS:  # the compiler crashed on those
            unfinished = []
        while held and (is_mixed or not unfinished):
            yield held.popleft(), is_mixed
    yield from ((function, False) for function in held)


def why_interleaved(line: int, remedy: str) -> str:
    return f"line {line}: its listings are mixed with another thread's; {remedy}"


def excerpt_of(sections: Sequence[Section], last_line: int | None = None) -> Excerpt:
    """The text of consecutive sections, up to `last_line` if that is given."""
    first_line, lines = sections[0].line, tuple(chain.from_iterable(section.lines for section in sections))
    return Excerpt(first_line, lines if last_line is None else lines[: last_line - first_line + 1])


def parse_line(parse: Callable[[str], T], text: str, line: int) -> T:
    """Give errors their line, for a parser that is cached by text and so cannot know it."""
    try:
        return parse(text)
    except InputError as error:
        raise InputError(error.message, line) from None
