"""A log, cut into functions and their listings. Nothing here looks inside a listing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.common.listings import Section, excerpt_of, split_sections
from ra_engine.ir.run import Excerpt
from ra_engine.llvm_passes import BEFORE_UNNAMED_ALLOCATOR

FAST_ALLOCATOR = "regallocfast"  # writes registers itself, and needs no rewriter
ALLOCATORS = ("greedy", "regallocbasic", FAST_ALLOCATOR)
REWRITER = "virtregrewriter"
SLOT_COLORING = "stack-slot-coloring"
COALESCERS = ("register-coalescer", "simple-register-coalescing")

BANNER = "# *** IR Dump "
START = "# Machine code for function "
_END = "# End machine code for function "
_PASS = re.compile(r"(Before|After) .*\(([^()]*)\) \*\*\*")


@dataclass(eq=False)
class Listing:
    function: str
    pass_name: str  # empty where no banner stands above it
    before: bool
    properties: str
    above: list[Section]  # since the previous listing, down to its own banner
    body: Section
    end: Section | None = None  # its last line, and whatever was printed after it
    interleaved: bool = False  # another listing was being printed at the same time

    @property
    def first_line(self) -> int:
        return self.body.line

    @property
    def last_line(self) -> int:
        return self.end.line if self.end else self.body.line + len(self.body.lines) - 1

    @property
    def lines(self) -> list[str]:
        return self.body.lines

    def follows(self, *passes: str) -> bool:
        return not self.before and self.pass_name in passes

    @property
    def is_allocated(self) -> bool:
        return "NoVRegs" in self.properties

    @property
    def is_of_allocation(self) -> bool:
        return self.pass_name in (*ALLOCATORS, REWRITER, SLOT_COLORING)


@dataclass(eq=False)
class FunctionLog:
    name: str
    listings: list[Listing] = field(default_factory=list)  # from just above allocation, with none left out
    coalescing: list[Listing] = field(default_factory=list)  # the last listings around the coalescer
    reaches_allocation: bool = False
    is_last: bool = False

    @property
    def is_finished(self) -> bool:
        last = self.listings[-1]
        return last.is_allocated and last.end is not None and last.follows(SLOT_COLORING, FAST_ALLOCATOR)

    def add(self, listing: Listing) -> None:
        """Hundreds of passes may print, so those that no round needs are let go at once."""
        if not self.reaches_allocation:
            if listing.follows(*COALESCERS) and self.listings:
                self.coalescing = [self.listings[-1], listing]
            self.reaches_allocation = listing.is_of_allocation
            if listing.follows(*BEFORE_UNNAMED_ALLOCATOR):
                self.listings = []
            elif not (self.listings and self.listings[0].follows(*BEFORE_UNNAMED_ALLOCATOR)):
                # The one just above allocation may be the allocator's input.
                self.listings = self.listings[-1:] if listing.is_of_allocation else []
        elif self.is_finished and not listing.is_of_allocation:
            return
        self.listings.append(listing)

    def excerpt(self, first: Listing, last: Listing) -> Excerpt:
        shown = self.listings[self.listings.index(first) : self.listings.index(last) + 1]
        sections = [part for listing in shown for part in (*listing.above, listing.body, listing.end) if part]
        return excerpt_of(sections[max(0, len(first.above) - 1) :], last.last_line)


def function_logs(lines: Iterable[tuple[int, str]]) -> Iterator[FunctionLog]:
    function = None
    unfinished: set[str] = set()
    for listing in _listings(lines):
        if function is None or function.name != listing.function or _starts_anew(function, listing):
            if function:
                if function.reaches_allocation and not function.listings[-1].is_allocated:
                    unfinished.add(function.name)
                yield function
            function = FunctionLog(listing.function)
            # Whole listings can alternate too. Then a function goes on where it was broken off.
            listing.interleaved |= listing.function in unfinished and not listing.before
            unfinished.discard(listing.function)
        function.add(listing)
    if function:
        function.is_last = True
        yield function


def _starts_anew(function: FunctionLog, listing: Listing) -> bool:
    """Two files of one build may each have a function of the same name."""
    last = function.listings[-1]
    return last.is_allocated and last.is_of_allocation and not listing.is_allocated


def _is_heading(line: str) -> bool:
    """Output with no line end of its own may stand before any of them."""
    return BANNER in line or START in line or _END in line


def _listings(lines: Iterable[tuple[int, str]]) -> Iterator[Listing]:
    listing: Listing | None = None
    above: list[Section] = []
    name, open_listings = "", 0
    for section in split_sections(lines, _is_heading, "# "):
        heading = section.heading
        if listing:
            listing.end = section if heading == f"{_END}{name}." else None
            listing.interleaved |= listing.end is None and not f"{_END}{name}".startswith(heading)
            yield listing
        if heading.startswith(START):
            name, _, properties = heading.removeprefix(START).rpartition(":")
            listing = Listing(
                name, *_pass_of(above), properties, above, section, interleaved=open_listings > 0
            )
            above = []
        else:
            above += [] if listing and listing.end else [section]
            listing = None
        open_listings = max(0, open_listings + heading.count(START) - heading.count(_END))
    if listing:
        yield listing
    elif above and BANNER in above[-1].heading:
        # The log ends just below a banner, so the listing may be the same function's or the next one's.
        pass_name, before = _pass_of(above)
        is_next = pass_name not in (REWRITER, SLOT_COLORING) and (before or not pass_name)
        properties = "" if is_next else "NoVRegs"
        yield Listing("(no name)" if is_next else name, pass_name, before, properties, above[:-1], above[-1])


def _pass_of(above: list[Section]) -> tuple[str, bool]:
    found = _PASS.search(above[-1].heading) if above else None
    return (found[2], found[1] == "Before") if found else ("", False)
