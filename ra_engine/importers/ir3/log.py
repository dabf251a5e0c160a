"""Cut a log into programs, and keep of each the listings and messages that concern allocation."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.ir3.syntax import COLUMNS

PREFIX = "MESA: info: "
INPUT, FINAL, REJECTED = "create_parallel_copies", "register allocation", "failing shader"
_PASSES = {f"AFTER: {name}:": name for name in (INPUT, "shared register allocation", "ir3_spill", FINAL)}
_PASSES[f"{REJECTED}:"] = REJECTED
_FIRST_HEADING = "AFTER: nir->ir3:"
_HEADINGS = ("AFTER: ", REJECTED, "NIR (final form)")
_NAME = re.compile(r"NIR \(final form\) for (\w+) shader (.*):")
_BLOCK = re.compile(r"(?:\(\w+\))*(block\d+) \{")
_BLOCK_NAME = re.compile(r"block\d+")
_STATISTICS = re.compile(r"; \w+ prog [\d/]+: .* (\d{1,3}) half, (\d{1,3}) full")
_BULK = ("RA: \tfull", "RA: \thalf", "RA: \tshared", "RA: pressure", "reg ", "available")

Line = tuple[int, str]


@dataclass
class ListedBlock:
    name: str
    line: int
    instructions: list[Line] = field(default_factory=list)
    predecessors: list[str] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)
    physical_successors: list[str] = field(default_factory=list)
    closed: bool = False


@dataclass
class Listing:
    name: str
    line: int
    trace: list[Line]  # the allocator's messages since the listing before
    blocks: list[ListedBlock] = field(default_factory=list)
    last_line: int = 0
    _in_keeps: bool = False

    @property
    def is_whole(self) -> bool:
        names = {block.name for block in self.blocks}
        return bool(names) and all(
            block.closed and names.issuperset(block.successors + block.physical_successors)
            for block in self.blocks
        )

    def take(self, number: int, text: str) -> None:
        """Lines that are none of a listing's are other output, and are passed over."""
        if opening := _BLOCK.fullmatch(text):
            self.blocks.append(ListedBlock(opening[1], number))
        elif self.blocks and not self.blocks[-1].closed:
            self.last_line = number
            self._take_in_block(self.blocks[-1], number, text)

    def _take_in_block(self, block: ListedBlock, number: int, text: str) -> None:
        if self._in_keeps or text.startswith("/* keeps:"):
            self._in_keeps = text != "*/"
        elif COLUMNS.match(text):
            block.instructions.append((number, text))
        elif text.startswith("pred:"):
            block.predecessors = _BLOCK_NAME.findall(text)
        elif text.startswith("/* succs:"):
            block.successors = _BLOCK_NAME.findall(text)
        elif text.startswith("/* physical succs:"):
            block.physical_successors = _BLOCK_NAME.findall(text)
        elif text == "}":
            block.closed = True


@dataclass
class Program:
    line: int
    name: str | None = None
    listings: list[Listing] = field(default_factory=list)
    trace: list[Line] = field(default_factory=list)  # the messages since the last listing
    lines: list[str] = field(default_factory=list)  # as they stand in the log, from the first listing on
    separate_halves: bool | None = None  # as the dump of the register files shows
    statistics: tuple[int, int] | None = None  # half and full registers of four components
    complaint: Line | None = None  # the first of Mesa's validator, or a failed assertion
    began: bool = False  # some pass has printed a listing


class _Reader:
    def __init__(self, line: int) -> None:
        self.program = Program(line)
        self._listing: Listing | None = None
        self.is_allocating = False
        self._in_half_dump = False

    def is_ended_by(self, heading: str) -> bool:
        if _PASSES.get(heading) == INPUT:
            return bool(self.program.listings)
        if heading == _FIRST_HEADING:
            return self.program.began
        return heading.startswith("NIR") and (self.program.began or self.program.name is not None)

    def take_heading(self, number: int, heading: str) -> None:
        program, name = self.program, _PASSES.get(heading)
        if named := _NAME.fullmatch(heading):
            program.name = f"{named[1]} {named[2]}"
        program.began |= heading.startswith("AFTER: ")
        self._listing = None
        self.is_allocating = name == INPUT or (self.is_allocating and name is not None)
        if name and self.is_allocating:
            self._listing = Listing(name, number, program.trace)
            program.listings.append(self._listing)
            program.trace = []

    def take_allocator_output(self, number: int, text: str) -> None:
        program = self.program
        if text.startswith("RA:"):
            self._listing = None
            program.trace.append((number, text[3:].lstrip()))
            return
        if self._listing is not None:
            self._listing.take(number, text)
        elif program.separate_halves is None:
            self._take_dump(text)
        if program.complaint is None and (text.startswith("ra validation fail") or "Assertion" in text):
            program.complaint = number, text

    def _take_dump(self, text: str) -> None:
        """A half file that exists has a free range, or a value in it."""
        if text == "half:":
            self._in_half_dump = True
        elif self._in_half_dump and (text[:1].isdigit() or text.startswith(("physreg", "start:"))):
            self.program.separate_halves = not text.startswith("start:")


def read_programs(lines: Iterable[Line]) -> Iterator[Program]:
    reader = _Reader(1)
    for number, raw in lines:
        text = raw.removeprefix(PREFIX)
        if text.startswith(_HEADINGS):
            text = text.rstrip()
            if reader.is_ended_by(text):
                yield reader.program
                reader = _Reader(number)
            reader.take_heading(number, text)
        elif not reader.is_allocating:
            if text[:1] == ";" and (found := _STATISTICS.match(text)):
                reader.program.statistics = int(found[1]), int(found[2])
            continue
        elif not text.startswith(_BULK):
            reader.take_allocator_output(number, text.strip())
        if reader.is_allocating:
            reader.program.lines.append(raw)
    if reader.program.began or reader.program.name:
        yield reader.program
