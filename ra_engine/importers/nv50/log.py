"""Cut a log into programs and their attempts at allocation: a listing each, and what was done with it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.nv50.syntax import INSTRUCTION

PROGRAM_START = "translating program of type"
_HEADING = re.compile(r"(?!BB:)\w+:-?\d+ \(.*\)")
_BLOCK = re.compile(r"(BB:\d+) \((\d{1,9}) instructions\)")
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

Line = tuple[int, str]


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
    stage: str = ""
    name: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    outcome: tuple[int, bool] | None = None  # the line that ends allocation, and whether it succeeded
    lines: list[str] = field(default_factory=list)  # as they stand in the log, from the first attempt on


class _Reader:
    """A listing is an attempt's when the liveness trace follows it; all others are passed over."""

    def __init__(self, line: int) -> None:
        self.program = Program(line)
        self._listing: list[Line] = []
        self._attempt: Attempt | None = None

    def take(self, number: int, raw: str) -> None:
        program, text = self.program, raw.strip()
        if _HEADING.fullmatch(text):
            self._listing, self._attempt = [(number, raw)], None
        elif text.startswith("RegAlloc done:"):
            program.outcome = number, not text.endswith("0")
        elif self._attempt is not None:
            self._attempt.take_trace(number, text)
        elif text.startswith("buildLiveSets(") and self._listing:
            self._begin_attempt(raw)
        elif text.startswith("shader: MESA_SHADER_"):
            program.stage = text.removeprefix("shader: MESA_SHADER_")
        elif text.startswith("name: "):
            program.name = text.removeprefix("name: ")
        elif self._listing:
            self._listing.append((number, raw))

    def _begin_attempt(self, raw: str) -> None:
        self._attempt = Attempt(self._listing[0][0])
        for number, line in self._listing[1:]:
            self._attempt.take_listing(number, line.strip())
        if not self.program.attempts:
            self.program.lines = [*(line for _, line in self._listing), raw]
        self.program.attempts.append(self._attempt)
        self._listing = []


def read_programs(lines: Iterable[Line]) -> Iterator[Program]:
    reader = _Reader(1)
    announced = False  # a program has begun, so it counts even if no attempt follows
    for number, raw in lines:
        program = reader.program
        if program.attempts:
            program.lines.append(raw)
            if raw.startswith(_BULK):
                continue
        if raw.startswith(PROGRAM_START):
            if announced or program.attempts:
                yield program
            reader, announced = _Reader(number), True
            continue
        reader.take(number, raw)
        if program.outcome:
            yield program
            reader, announced = _Reader(number), False
    if announced or reader.program.attempts:
        yield reader.program
