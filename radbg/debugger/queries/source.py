"""Source lines and variables, found in a pass. An instruction also has the lines of inlined calls."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf
from pathlib import PurePath
from typing import NamedTuple

from ra_engine.explain.source_terms import callers, line_text, variable_of
from ra_engine.ir.code import Instruction
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Labelled
from radbg.debugger.queries.contents import holders_of
from radbg.debugger.queries.renames import first_name
from radbg.debugger.state import Debugger

NO_SOURCE = "The log has no source lines: compile with -g."
_PLACE = re.compile(r"(.+\.[A-Za-z][\w+]*):([0-9]{1,9})")
_NEIGHBOURS_TRIED = 50
_VALUES_TRIED = 16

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


def line_near(snapshot: TracedSnapshot, position: int) -> SourceLine | None:
    """Spill code has no line, so it takes that of the next instruction with one, or else of the last."""
    if not (lines := snapshot.source.lines):
        return None
    ahead = range(position, snapshot.block_at(position).end)[:_NEIGHBOURS_TRIED]
    near = (*ahead, *range(position - 1, -1, -1)[:_NEIGHBOURS_TRIED])
    return next(filter(None, (lines.get(snapshot.instructions[at].id) for at in near)), None)


def source_steps(snapshot: TracedSnapshot, instruction: Instruction) -> list[Labelled]:
    line = snapshot.source.lines.get(instruction.id)
    return [("source", f"It comes from {line_text(line)}.", "info source")] if line else []


def variable_behind(snapshot: TracedSnapshot, name: str) -> str | None:
    """Also of a copy."""
    source = snapshot.source
    if not source.variables:
        return None
    return variable_of(name, source) or variable_of(first_name(snapshot, name), source)


def live_places(snapshot: TracedSnapshot, position: int, value: str) -> list[Location]:
    return list(filter(snapshot.state_before(position).is_live, holders_of(snapshot, position, (value,))))


def values_of(debugger: Debugger, variable: str) -> list[str]:
    """The nearest first: those that the cursor's instruction names, then those that are live there."""
    snapshot, position = debugger.snapshot, debugger.position

    def distance(name: str) -> float:
        sites = snapshot.values.get(name)
        return min(abs(at - position) for at in (*sites.definitions, *sites.uses)) if sites else inf

    values = [
        name
        for name, variables in snapshot.source.variables.items()
        if variable in variables
        and any(name in snapshot.values for snapshot in debugger.snapshots_nearest_first())
    ]
    nearest = sorted(values, key=distance)[:_VALUES_TRIED]
    return sorted(nearest, key=lambda name: distance(name) > 0 and not live_places(snapshot, position, name))
