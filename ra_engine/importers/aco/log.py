"""Cut a log into programs: their listings, titles and statistics."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.common.listings import (
    Line,
    Section,
    excerpt_of,
    find_interleaved,
    split_functions,
    split_sections,
)
from ra_engine.ir.run import Excerpt

SELECTION, SPILLING, ALLOCATION = NAMES = ("After Instruction Selection", "After Spilling", "After RA")
HEADINGS = {f"{name}:": name for name in NAMES}

# A pipeline's statistics follow all of its programs, so that many wait for theirs.
_MOST_STAGES = 8
_STATISTIC = re.compile(r"([SV])GPRs: (\d{1,4})\s*")
_TITLE = r"[A-Z][\w +]* Shader[\w +]*:?"  # with a colon, it heads statistics
# radeonsi prints no title, and its statistics in one line.
_SUMMARY = re.compile(r"Shader Stats: SGPRS: (\d{1,4}) VGPRS: (\d{1,4}) .*\((\w+), W\d+\)")
_HEADING = re.compile(rf"(?:{'|'.join(HEADINGS)}|{_TITLE}|Shader Stats: .*)\s*$")
_BLOCK = re.compile(r"BB\d{1,9}\s*")


@dataclass
class Listing:
    name: str
    line: int
    lines: list[Line] = field(default_factory=list)  # of blocks and instructions
    is_mesa_22: bool = False
    is_closed: bool = False  # an empty line followed its last


@dataclass
class Program:
    listings: dict[str, Listing]
    title: str | None
    excerpt: Excerpt
    registers: dict[str, int] = field(default_factory=dict)
    is_interleaved: bool = False


def read_programs(lines: Iterable[Line]) -> Iterator[Program]:
    for program, is_mixed in find_interleaved(_programs(lines), _lacks_end, _continues):
        program.is_interleaved = is_mixed
        yield program


def _lacks_end(program: Program) -> bool:
    return ALLOCATION not in program.listings


def _continues(program: Program, unfinished: Program) -> bool:
    """It lacks an early listing that the other has."""
    earlier = NAMES[: max(map(NAMES.index, program.listings))]
    return any(name in unfinished.listings and name not in program.listings for name in earlier)


def _programs(lines: Iterable[Line]) -> Iterator[Program]:
    waiting: list[Program] = []
    for sections in split_functions(split_sections(lines, _HEADING.match), _starts_anew):
        if sections[0].heading in HEADINGS:
            waiting.append(_program(sections))
        for section in sections:
            _give_statistics(section, waiting)
        has_statistics = any(program.registers for program in waiting)
        while len(waiting) > (0 if has_statistics else _MOST_STAGES):
            yield waiting.pop(0)
    yield from waiting


def _starts_anew(sections: list[Section], section: Section) -> bool:
    """A program's listings come in the order of their passes, and its title after them."""
    name, last = HEADINGS.get(section.heading), HEADINGS.get(sections[-1].heading)
    return name is not None and (last is None or NAMES.index(name) <= NAMES.index(last))


def _program(sections: list[Section]) -> Program:
    listed = [section for section in sections if section.heading in HEADINGS]
    listings = {listing.name: listing for listing in map(_listing, listed)}
    titles = (section.heading for section in sections if not section.heading.endswith((":", ")")))
    last = listings.get(ALLOCATION)
    return Program(
        listings, next(titles, None), excerpt_of(listed, last.lines[-1][0] if last and last.lines else None)
    )


def _give_statistics(section: Section, programs: list[Program]) -> None:
    """Merged stages are counted under the last one's title."""
    if programs and (summary := _SUMMARY.match(section.heading)) and not programs[-1].registers:
        programs[-1].registers = {"s": int(summary[1]), "v": int(summary[2])}
        programs[-1].title = programs[-1].title or summary[3]
    for program in reversed(programs):
        if not program.registers and f"{program.title}:".rpartition(" + ")[2] == section.heading:
            counts = filter(None, map(_STATISTIC.fullmatch, section.lines))
            program.registers = {count[1].lower(): int(count[2]) for count in counts}
            return


def _listing(section: Section) -> Listing:
    """It ends at the first line after an empty one that cannot belong to it."""
    listing = Listing(HEADINGS[section.heading], section.line)
    keep = listing.lines.append
    for numbered in section.body():
        line = numbered[1]
        if not line or line.isspace():
            listing.is_closed = True
        elif line[0] in "\t /" or _BLOCK.fullmatch(line):
            if listing.lines or line[0] == "B":
                keep(numbered)
            listing.is_closed = False
        elif line.startswith("ACO shader stage:"):
            listing.is_mesa_22 = "SW (" not in line
            listing.is_closed = False
        elif listing.is_closed and listing.lines:
            break
    return listing
