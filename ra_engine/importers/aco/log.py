"""Cut a log into programs: their listings, titles and statistics."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

SELECTION, SPILLING, ALLOCATION = NAMES = ("After Instruction Selection", "After Spilling", "After RA")
HEADINGS = {f"{name}:": name for name in NAMES}

# A pipeline's statistics follow all of its programs, so that many wait for theirs.
_MOST_STAGES = 8
_STATISTIC = re.compile(r"([SV])GPRs: (\d{1,4})\s*")
_TITLE = re.compile(r"[A-Z][\w +]* Shader[\w +]*")
_BLOCK = re.compile(r"BB\d{1,9}\s*")


@dataclass
class Listing:
    name: str
    line: int
    lines: list[tuple[int, str]] = field(default_factory=list)  # of blocks and instructions
    is_mesa_22: bool = False
    is_closed: bool = False  # an empty line followed its last


@dataclass
class Program:
    first_line: int
    text: list[str] = field(default_factory=list)
    listings: dict[str, Listing] = field(default_factory=dict)
    title: str | None = None
    registers: dict[str, int] = field(default_factory=dict)


def read_programs(lines: Iterable[tuple[int, str]]) -> Iterator[Program]:
    waiting: list[Program] = []
    counted: Program | None = None  # whose statistics are being printed
    lines = iter(lines)
    for number, line in lines:
        while name := HEADINGS.get(line.rstrip()):
            if not waiting or not _may_follow(waiting[-1], name):
                has_statistics = any(each.registers for each in waiting)
                while len(waiting) > (0 if has_statistics else _MOST_STAGES):
                    yield waiting.pop(0)
                waiting.append(Program(number))
            waiting[-1].text.append(line)
            listing = waiting[-1].listings[name] = Listing(name, number)
            number, line = _read_listing(listing, lines, waiting[-1].text)
        if not waiting:
            continue
        program = waiting[-1]
        if ALLOCATION not in program.listings and program.title is None:
            program.text.append(line)
        if "Shader" in line and (title := _TITLE.fullmatch(line.rstrip().removesuffix(":"))):
            if line.rstrip().endswith(":"):
                counted = next((each for each in reversed(waiting) if _is_counted_as(each, title[0])), None)
            elif program.title is None:
                program.title = title[0]
        elif counted and "GPRs: " in line and (statistic := _STATISTIC.fullmatch(line)):
            counted.registers[statistic[1].lower()] = int(statistic[2])
    yield from waiting


def _may_follow(program: Program, name: str) -> bool:
    """A program's listings come in the order of their passes, and its title after them."""
    return not program.title and NAMES.index(name) > max(map(NAMES.index, program.listings))


def _is_counted_as(program: Program, title: str) -> bool:
    """Merged stages are counted under the last one's title."""
    return not program.registers and (program.title or "").rpartition(" + ")[2] == title


def _read_listing(listing: Listing, lines: Iterator[tuple[int, str]], text: list[str]) -> tuple[int, str]:
    """Returns the line after it: the first after an empty one that cannot belong to it."""
    keep = listing.lines.append
    for number, line in lines:
        if not line or line.isspace():
            listing.is_closed = True
        elif line[0] in "\t /" or _BLOCK.fullmatch(line):
            if listing.lines or line[0] == "B":
                keep((number, line))
            listing.is_closed = False
        elif line.startswith("ACO shader stage:"):
            listing.is_mesa_22 = "SW (" not in line
            listing.is_closed = False
        elif (
            (listing.is_closed and listing.lines)
            or line.rstrip() in HEADINGS
            or _TITLE.fullmatch(line.rstrip())
        ):
            return number, line
        text.append(line)
    return 0, ""
