"""Cut a log into programs, and keep of each the listings and messages that concern allocation."""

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
from ra_engine.importers.ir3.syntax import COLUMNS

PREFIX = "MESA: info: "
INPUT, FINAL, REJECTED = "create_parallel_copies", "register allocation", "failing shader"
_PASSES = {f"AFTER: {name}:": name for name in (INPUT, "shared register allocation", "ir3_spill", FINAL)}
_PASSES[f"{REJECTED}:"] = REJECTED
_FIRST_HEADING = "AFTER: nir->ir3:"
_HEADING = re.compile(rf"(?:{PREFIX})?(?:AFTER: |{REJECTED}|NIR \(final form\))")
_NAME = re.compile(r"NIR \(final form\) for (\w+) shader (.*):")
_BLOCK = re.compile(r"(?:\(\w+\))*(block\d+) \{")
_BLOCK_NAME = re.compile(r"block\d+")
_STATISTICS = re.compile(rf"(?:{PREFIX})?; \w+ prog [\d/]+: .* (\d{{1,3}}) half, (\d{{1,3}}) full")
_BULK = ("RA: \tfull", "RA: \thalf", "RA: \tshared", "RA: pressure", "reg ", "available")


@dataclass
class ListedBlock:
    name: str
    line: int
    instructions: list[Line] = field(default_factory=list)
    predecessors: list[str] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)
    physical_successors: list[str] = field(default_factory=list)
    physical_predecessors: list[str] = field(default_factory=list)
    is_divergent: bool = False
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
        elif text.startswith("physical pred:"):
            block.physical_predecessors = _BLOCK_NAME.findall(text)
        elif text.startswith("/* succs:"):
            block.successors, block.is_divergent = _BLOCK_NAME.findall(text), "(div)" in text
        elif text.startswith("/* physical succs:"):
            block.physical_successors = _BLOCK_NAME.findall(text)
        elif text == "}":
            block.closed = True


@dataclass
class Program:
    line: int
    name: str | None = None
    listings: list[Listing] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)  # of those listings
    separate_halves: bool | None = None  # as the dump of the register files shows
    statistics: tuple[int, int] | None = None  # half and full registers of four components
    complaint: Line | None = None  # the first of Mesa's validator, or a failed assertion
    gave_up: int | None = None  # the line which says that no allocation was found
    began: bool = False  # some pass has printed a listing
    has_stray_output: bool = False  # a final listing with no input before it
    is_interleaved: bool = False


def read_programs(lines: Iterable[Line]) -> Iterator[Program]:
    programs = map(_program, split_functions(split_sections(lines, _HEADING.match), _starts_anew))
    for program, is_mixed in find_interleaved(programs, _lacks_end, lambda later, _: later.has_stray_output):
        program.is_interleaved = is_mixed
        yield program


def _lacks_end(program: Program) -> bool:
    return (
        bool(program.listings) and not program.gave_up and program.listings[-1].name not in (FINAL, REJECTED)
    )


def _title(section: Section) -> str:
    return section.heading.removeprefix(PREFIX)


def _starts_anew(sections: list[Section], section: Section) -> bool:
    title = _title(section)
    if _PASSES.get(title) == INPUT:
        return title in map(_title, sections)
    if title == _FIRST_HEADING:
        return _title(sections[-1]).startswith(("AFTER: ", REJECTED))
    return title.startswith("NIR")


def _program(sections: list[Section]) -> Program:
    program, trace, is_allocating = Program(sections[0].line), list[Line](), False
    for section in sections:
        title = _title(section)
        if named := _NAME.fullmatch(title):
            program.name = f"{named[1]} {named[2]}"
        program.began |= title.startswith("AFTER: ")
        is_allocating = _PASSES.get(title) == INPUT or (is_allocating and title in _PASSES)
        if _PASSES.get(title) == FINAL:
            program.has_stray_output |= not (is_allocating and _lacks_end(program))
        if is_allocating:
            program.listings.append(Listing(_PASSES[title], section.line, trace))
            program.sections.append(section)
            trace = _read_pass(section, program)
        elif program.listings:
            for found in filter(None, map(_STATISTICS.match, section.lines)):
                program.statistics = int(found[1]), int(found[2])
    return program


def _read_pass(section: Section, program: Program) -> list[Line]:
    """Fill the program's last listing, and return the allocator's messages that follow it."""
    trace, in_half_dump = [], False
    for number, line in section.body():
        text = line.removeprefix(PREFIX)
        if text.startswith(_BULK):
            continue
        text = text.strip()
        if text.startswith("RA:"):
            trace.append((number, text[3:].lstrip()))
        elif text.startswith("ra validation fail") or "Assertion" in text:
            program.complaint = program.complaint or (number, text)
        elif text.endswith("ir3_ra() failed!"):
            program.gave_up = number
        elif not trace:
            program.listings[-1].take(number, text)
        elif program.separate_halves is None:
            # A half file that exists has a free range, or a value in it.
            if in_half_dump and (text[:1].isdigit() or text.startswith(("physreg", "start:"))):
                program.separate_halves = not text.startswith("start:")
            in_half_dump |= text == "half:"
    return trace
