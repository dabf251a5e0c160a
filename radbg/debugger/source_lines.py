"""`file:line` as users type it, and the instructions that come from there, inlined ones included."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from ra_engine.explain.source_terms import callers
from ra_engine.ir.source import SourceMap
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction

_PLACE = re.compile(r"(.+\.[A-Za-z][\w+]*):([0-9]{1,9})")

Lines = dict[str, dict[int, list[int]]]  # the ids of instructions, by file and line


class FileLine(NamedTuple):
    """As users type it: `file` is the end of a path."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def lines_in(self, lines: Lines) -> Iterator[dict[int, list[int]]]:
        wanted = PurePath(self.file).parts
        for file, found in lines.items():
            parts = PurePath(file).parts
            if parts[-len(wanted) :] == wanted[-len(parts) :]:
                yield found

    def ids_in(self, lines: Lines) -> list[int]:
        return [id for found in self.lines_in(lines) for id in found.get(self.line, ())]


def file_line(word: str, snapshot: TracedSnapshot) -> FileLine | None:
    """`for.body:31` is an instruction of that block, if there is one."""
    found = _PLACE.fullmatch(word)
    return FileLine(found[1], int(found[2])) if found and found[1] not in snapshot.block_indexes else None


def lines_of(source: SourceMap) -> Lines:
    lines: Lines = defaultdict(lambda: defaultdict(list))
    for id, own in source.lines.items():
        for file, number in {(line.file, line.line) for line in (own, *callers(own))}:
            lines[file][number].append(id)
    return lines


@lru_cache(4)
def function_lines(function: TracedFunction) -> Lines:
    return lines_of(function.source)


def line_starts(function: TracedFunction, snapshot: TracedSnapshot, place: FileLine) -> Sequence[int]:
    """The first position of that line in each block."""
    found = (snapshot.ids.get(id) for id in place.ids_in(function_lines(function)))
    positions = sorted((position for position in found if position is not None), reverse=True)
    return sorted({snapshot.block_index_at(position): position for position in positions}.values())


def no_code_text(function: TracedFunction, place: FileLine) -> str:
    lines = function_lines(function)
    if not lines:
        return f"{function.name} has no source lines, so no {place}: compile with -g"
    numbers = [number for found in place.lines_in(lines) for number in found]
    if not numbers:
        return f"no code comes from {place}; that of {function.name} is from {', '.join(list(lines)[:3])}"
    nearest = min(numbers, key=lambda number: (abs(number - place.line), -number))
    return f"no code comes from {place}; the nearest line with some in {function.name} is {nearest}"
