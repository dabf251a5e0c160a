"""Cut a log into programs and their attempts at allocation: a listing each, and what was done with it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.common.listings import (
    Line,
    Section,
    find_interleaved,
    split_functions,
    split_sections,
)
from ra_engine.importers.nv50.syntax import INSTRUCTION

PROGRAM_START = "translating program of type"
_OUTCOME = "RegAlloc done:"
_HEADING = re.compile(rf"{PROGRAM_START}|{_OUTCOME}|(?!BB:)\w+:-?\d+ \(.*\)\s*$")
_BLOCK = re.compile(r"(BB:\d+) \((\d{1,9}) instructions\)")
_TRACE_START = "buildLiveSets("
_BULK = ("(%", "edge:", "%", " X", "compound:")
_JOIN = re.compile(r"joining %(\d{1,9})\(\$-?\d+\) <- %(\d{1,9})")
_INTERVAL = re.compile(r"livei\(%(\d{1,9})\):")
_RANGE = re.compile(r"\[(\d{1,9}) (\d{1,9})\)")
_NODE = re.compile(
    r"RIG_Node\[%(\d{1,9})\]\(\$\[\d+\](-?\d{1,5})\): (\d{1,2}) colors, weight (\S+), deg (\S+)"
)
_CHOICE = re.compile(r"NODE\[%(\d{1,9}),")
_FILE_SIZE = re.compile(r"GPR:BitSet of size (\d{1,5}):")
_ASSIGNED = re.compile(r"assigned reg (\d{1,5})")
_TAKEN = re.compile(r"\d{1,5}(?: \d{1,5})*")


@dataclass
class ListedBlock:
    name: str
    line: int
    length: int  # as its heading gives it
    instructions: list[Line] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)


@dataclass
class Node:
    """A value in the interference graph. Registers count in units: half a register on Tesla."""

    fixed: int | None
    units: int
    weight: str
    degree: str  # and its limit: 12/63


@dataclass
class Choice:
    """What the select phase did with a group. With neither outcome, it took its preferred register."""

    leader: int
    line: int
    file_units: int | None = None
    taken: list[int] = field(default_factory=list)
    assigned: int | None = None
    spilled: bool = False


@dataclass
class Attempt:
    line: int
    blocks: list[ListedBlock] = field(default_factory=list)
    joins: list[tuple[int, int, int]] = field(default_factory=list)  # line, leader, and who joins it
    intervals: dict[int, list[tuple[int, int]]] | None = None  # printed once all joins are made
    nodes: dict[int, Node] = field(default_factory=dict)
    choices: list[Choice] = field(default_factory=list)
    error: Line | None = None

    def take_listing(self, number: int, text: str) -> None:
        if found := INSTRUCTION.fullmatch(text):
            if self.blocks:
                self.blocks[-1].instructions.append((number, found[1]))
        elif found := _BLOCK.match(text):
            self.blocks.append(ListedBlock(found[1], number, int(found[2])))
        elif text.startswith("-> BB:") and self.blocks:
            self.blocks[-1].successors.append(text.split()[1])

    def take_trace(self, number: int, text: str) -> None:
        if found := _NODE.match(text):
            fixed = int(found[2])
            self.nodes[int(found[1])] = Node(fixed if fixed >= 0 else None, int(found[3]), found[4], found[5])
        elif found := _JOIN.match(text):
            self.joins.append((number, int(found[1]), int(found[2])))
        elif text.startswith("printing live intervals"):
            self.intervals = {}
        elif (found := _INTERVAL.match(text)) and self.intervals is not None:
            self.intervals[int(found[1])] = [(int(start), int(end)) for start, end in _RANGE.findall(text)]
        elif found := _CHOICE.match(text):
            self.choices.append(Choice(int(found[1]), number))
        elif text.startswith("ERROR:"):
            self.error = self.error or (number, text.removeprefix("ERROR:").strip())
        elif self.choices:
            self._take_choice(self.choices[-1], number, text)

    @staticmethod
    def _take_choice(choice: Choice, number: int, text: str) -> None:
        if found := _FILE_SIZE.match(text):
            choice.file_units = int(found[1])
        elif found := _ASSIGNED.match(text):
            choice.assigned, choice.line = int(found[1]), number
        elif text.startswith("must spill:"):
            choice.spilled, choice.line = True, number
        elif choice.file_units and choice.assigned is None and not choice.spilled and _TAKEN.fullmatch(text):
            choice.taken += map(int, text.split())


@dataclass
class Program:
    line: int
    is_announced: bool  # so it counts even if no attempt follows
    stage: str = ""
    name: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    outcome: tuple[int, bool] | None = None  # the line that ends allocation, and whether it succeeded
    ssa: Attempt | None = None  # only its listing: the code that the allocator was given
    sections: list[Section] = field(default_factory=list)  # from the first of those listings on
    is_interleaved: bool = False


def read_programs(lines: Iterable[Line]) -> Iterator[Program]:
    functions = split_functions(split_sections(lines, _HEADING.match), _starts_anew)
    programs = (
        program
        for program in map(_program, functions)
        if program.is_announced or program.attempts or program.outcome
    )
    for program, is_mixed in find_interleaved(
        programs, lambda program: not program.outcome, lambda later, _: not later.is_announced
    ):
        program.is_interleaved = is_mixed
        yield program


def _starts_anew(sections: list[Section], section: Section) -> bool:
    return section.heading.startswith(PROGRAM_START) or sections[-1].heading.startswith(_OUTCOME)


def _program(sections: list[Section]) -> Program:
    program = Program(sections[0].line, sections[0].heading.startswith(PROGRAM_START))
    early: list[Section] = []
    for section in sections:
        if section.heading.startswith(_OUTCOME):
            program.outcome = section.line, not section.heading.endswith("0")
        elif section.heading.startswith(PROGRAM_START):
            fields = dict(line.strip().partition(": ")[::2] for line in section.lines)
            program.stage, program.name = (
                fields.get("shader", "").removeprefix("MESA_SHADER_"),
                fields.get("name", ""),
            )
        elif attempt := _attempt(section):
            program.attempts.append(attempt)
        elif not program.attempts:
            early.append(section)
        if program.attempts:
            program.sections.append(section)
    # Bit 1 of NV50_PROG_DEBUG lists the code twice before it is optimized, and bit 0 once after.
    if program.is_announced and program.attempts and len(early) in (1, 3):
        program.ssa = Attempt(early[-1].line)
        program.sections.insert(0, early[-1])
        for number, line in early[-1].body():
            program.ssa.take_listing(number, line.strip())
    return program


def _attempt(section: Section) -> Attempt | None:
    """A listing is an attempt's when the liveness trace follows it; all others are passed over."""
    if not any(line.startswith(_TRACE_START) for line in section.lines):
        return None
    attempt = Attempt(section.line)
    take = attempt.take_listing
    for number, line in section.body():
        if line.startswith(_TRACE_START):
            take = attempt.take_trace
        elif not line.startswith(_BULK):
            take(number, line.strip())
    return attempt
