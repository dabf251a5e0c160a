"""A log, cut into functions and their listings. Nothing here looks inside a listing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ra_engine.importers.common.listings import Section, split_sections
from ra_engine.ir.run import Excerpt

FAST_ALLOCATOR = "regallocfast"  # writes registers itself, so no rewriter follows it
ALLOCATORS = ("greedy", "regallocbasic", FAST_ALLOCATOR)
REWRITER = "virtregrewriter"
SLOT_COLORING = "stack-slot-coloring"
COALESCERS = ("register-coalescer", "simple-register-coalescing")

BANNER = "# *** IR Dump "
START = "# Machine code for function "
_END = "# End machine code"
_PASS = re.compile(r"(Before|After) .*\(([^()]*)\) \*\*\*")


@dataclass(eq=False)
class Listing:
    pass_name: str  # empty where no banner stands above it
    before: bool
    properties: str
    first_line: int  # of `lines`, which start with the function's name
    above: list[str]  # what stands between the previous listing and this one
    lines: list[str]
    complete: bool = False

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
    is_last: bool = False

    @property
    def reaches_allocation(self) -> bool:
        return any(listing.is_of_allocation for listing in self.listings[:2])

    @property
    def is_finished(self) -> bool:
        last = self.listings[-1]
        return last.is_allocated and last.complete and last.follows(SLOT_COLORING, FAST_ALLOCATOR)

    def add(self, listing: Listing) -> None:
        """Hundreds of passes may print, so those that no round needs are let go at once."""
        if listing.follows(*COALESCERS) and self.listings and not self.reaches_allocation:
            self.coalescing = [self.listings[-1], listing]
        if not self.reaches_allocation:
            # The one just above allocation may be the allocator's input.
            self.listings = self.listings[-1:] if listing.is_of_allocation else []
        elif self.is_finished and not listing.is_of_allocation:
            return
        self.listings.append(listing)

    def excerpt(self, first: Listing, last: Listing) -> Excerpt:
        lines = first.above[-1:]
        start = first.first_line - len(lines)
        for listing in self.listings[self.listings.index(first) : self.listings.index(last) + 1]:
            lines += listing.lines if listing is first else listing.above + listing.lines
        return Excerpt(start, tuple(lines))


def function_logs(lines: Iterable[tuple[int, str]]) -> Iterator[FunctionLog]:
    function = None
    for name, listing in _listings(lines):
        if function is None or function.name != name or _starts_anew(function, listing):
            if function:
                yield function
            function = FunctionLog(name)
        function.add(listing)
    if function:
        function.is_last = True
        yield function


def _starts_anew(function: FunctionLog, listing: Listing) -> bool:
    """Two files of one build may each have a function of the same name."""
    last = function.listings[-1]
    return last.is_allocated and last.is_of_allocation and not listing.is_allocated


def _listings(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[str, Listing]]:
    name, above = "", list[str]()
    banner: Section | None = None
    # Output with no line end of its own may stand before a banner.
    for section in split_sections(
        lines, lambda line: "# " in line and (BANNER in line or line.startswith(START))
    ):
        if BANNER in section.heading:
            banner, above = section, above + section.lines
            continue
        name, _, properties = section.heading.removeprefix(START).rpartition(":")
        body = section.lines
        end = next((at for at in range(len(body), 0, -1) if body[at - 1].startswith(_END)), None)
        yield name, Listing(*_pass_of(banner), properties, section.line, above, body[:end], end is not None)
        banner, above = None, body[end or len(body) :]
    if banner:  # the log ends just below it, so the listing may be the same function's or the next one's
        pass_name, before = _pass_of(banner)
        is_next = pass_name not in (REWRITER, SLOT_COLORING) and (before or not pass_name)
        last = banner.line + len(banner.lines) - 1
        torn = Listing(pass_name, before, "" if is_next else "NoVRegs", last, above[:-1], above[-1:])
        yield "(no name)" if is_next else name, torn


def _pass_of(banner: Section | None) -> tuple[str, bool]:
    found = banner and _PASS.search(banner.heading)
    return (found[2], found[1] == "Before") if found else ("", False)
