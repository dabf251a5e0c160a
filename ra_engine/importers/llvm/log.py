"""A log, cut into functions and their listings. Nothing here looks inside a listing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile

from ra_engine.importers.common.listings import Section, excerpt_of, split_sections
from ra_engine.importers.llvm.banners import Banner, banner_of
from ra_engine.ir.run import Excerpt
from ra_engine.llvm_passes import BEFORE_UNNAMED_ALLOCATOR, CHECKED_PASSES

FAST_ALLOCATOR = "regallocfast"  # writes registers itself, and needs no rewriter
ALLOCATORS = ("greedy", "regallocbasic", FAST_ALLOCATOR)
REWRITER = "virtregrewriter"
SLOT_COLORING = "stack-slot-coloring"
COALESCERS = ("register-coalescer", "simple-register-coalescing")

BANNER = "# *** IR Dump "
START = "# Machine code for function "
_END = "# End machine code for function "
_ANY_BANNER = "*** IR Dump "
_PIPELINE = "Pass Arguments: "  # from -debug-pass=Arguments
_PHI_ELIMINATION = "phi-node-elimination"
_FIRST_LATE = CHECKED_PASSES.index("machine-cp")
# Nobody asks for these by name, so they show that every pass is listed.
_SIGNS_OF_ALL = {
    "finalize-isel",
    "slotindexes",
    "livevars",
    "removeredundantdebugvalues",
    "patchable-function",
}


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
    is_repeat: bool = False  # -print-changed left it out, so it has the text of the last that was printed
    is_stated_whole: bool = False  # its pipeline is one that is known to end before allocation does
    spill_slots: frozenset[str] = frozenset()  # the numbers of its frame objects that .mir text calls so

    @property
    def first_line(self) -> int:
        return self.body.line

    @property
    def last_line(self) -> int:
        return self.end.line if self.end else self.body.line + len(self.body.lines) - 1

    @property
    def lines(self) -> list[str]:
        return self.body.lines

    @property
    def has_slot_indexes(self) -> bool:
        return any(line.startswith("0B\t") for line in takewhile(lambda line: line[:3] != "bb.", self.lines))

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
    pipeline: list[Listing] = field(
        default_factory=list
    )  # all, from just above the first pass that is checked
    lists_every_pass: bool = False
    is_from_mir: bool = False  # then its pass is a guess, and its listings are no excerpt
    notes: tuple[str, ...] = ()
    has_checked_pass: bool = False  # other than the allocator's own
    reaches_allocation: bool = False
    is_last: bool = False

    @property
    def is_finished(self) -> bool:
        last = self.listings[-1]
        return last.is_allocated and last.end is not None and last.follows(SLOT_COLORING, FAST_ALLOCATOR)

    def add(self, listing: Listing) -> None:
        """Hundreds of passes may print, so those that no round needs are let go at once."""
        self.lists_every_pass |= listing.pass_name in _SIGNS_OF_ALL
        if not (self.has_checked_pass or self.reaches_allocation or listing.is_repeat):
            printed = [at for at, earlier in enumerate(self.pipeline) if not earlier.is_repeat]
            del self.pipeline[: printed[-1] if printed else 0]
        self.pipeline.append(listing)
        self.has_checked_pass |= listing.pass_name in CHECKED_PASSES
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

    def is_in_range(self, listing: Listing) -> bool:
        """Whether a pass is one that a verdict is expected to speak of: phi elimination, or any after it."""
        first = next((own for own in self.pipeline if own.follows(_PHI_ELIMINATION)), None)
        return first is None or self.pipeline.index(listing) >= self.pipeline.index(first)

    def excerpt(self, first_line: int, last_line: int) -> Excerpt | None:
        """Of the listings that start at these lines, and all between."""
        if self.is_from_mir:
            return None
        shown = [
            own for own in self.pipeline if not own.is_repeat and first_line <= own.first_line <= last_line
        ]
        sections = [part for listing in shown for part in (*listing.above, listing.body, listing.end) if part]
        return excerpt_of(sections[max(0, len(shown[0].above) - 1) :], shown[-1].last_line)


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
    return _ANY_BANNER in line or START in line or _END in line


def _listings(lines: Iterable[tuple[int, str]]) -> Iterator[Listing]:
    listing: Listing | None = None
    last: Listing | None = None  # the one before, with what -print-changed has left out since
    above: list[Section] = []
    name, open_listings = "", 0
    lines, stops_early = _with_pipeline(iter(lines))
    for section in split_sections(lines, _is_heading, "# ", "*** "):
        heading = section.heading
        if listing:
            listing.end = section if heading == f"{_END}{name}." else None
            listing.interleaved |= listing.end is None and not f"{_END}{name}".startswith(heading)
            yield (last := listing)
        if heading.startswith(START):
            name, _, properties = heading.removeprefix(START).rpartition(":")
            banner = _banner_in(above)
            if banner.if_changed and last and last.function == name:
                yield from _inputs_of(banner.pass_name, last)
            listing = Listing(name, banner.pass_name, banner.before, properties, above, section)
            listing.interleaved, listing.is_stated_whole = (
                open_listings > 0,
                stops_early or banner.is_by_class,
            )
            above = []
        else:
            above += [] if listing and listing.end else [section]
            listing = None
            if last and heading.endswith(("no change ***", "filtered out ***")):
                banner = banner_of(heading)
                if banner.is_filtered:
                    last = None
                elif f" on {last.function} omitted" in heading and banner.pass_name in (
                    *ALLOCATORS,
                    REWRITER,
                    SLOT_COLORING,
                ):
                    yield from _inputs_of(banner.pass_name, last)
                    yield (last := _repeated(last, banner.pass_name, False))
        open_listings = max(0, open_listings + heading.count(START) - heading.count(_END))
    if listing:
        yield listing
    elif (
        above and _ANY_BANNER in above[-1].heading and _awaits_listing(above[-1], banner := _banner_in(above))
    ):
        # The log ends just below a banner, so the listing may be the same function's or the next one's.
        is_next = banner.pass_name not in (REWRITER, SLOT_COLORING) and (
            banner.before or not banner.pass_name
        )
        is_next &= not (last and last.is_allocated and banner.pass_name in CHECKED_PASSES[_FIRST_LATE:])
        properties = "" if is_next else "NoVRegs"
        yield Listing("(no name)" if is_next else name, *banner[:2], properties, above[:-1], above[-1])


def _with_pipeline(lines: Iterator[tuple[int, str]]) -> tuple[Iterator[tuple[int, str]], bool]:
    """The lines from the first heading on, and whether those above show a pipeline that stops early."""
    stops_early = False
    for number, line in lines:
        if _is_heading(line):
            return chain([(number, line)], lines), stops_early
        if line.startswith(_PIPELINE) and " -machinemoduleinfo" in line:
            stops_early = f"-{REWRITER}" not in line and f"-{FAST_ALLOCATOR}" not in line
    return lines, stops_early


def _awaits_listing(section: Section, banner: Banner) -> bool:
    """Not so where a pass changed nothing, or where the code below it is not machine code."""
    return BANNER in section.heading or not (
        banner.is_omitted or banner.is_filtered or any(section.lines[1:])
    )


def _banner_in(above: list[Section]) -> Banner:
    return banner_of(above[-1].heading) if above else Banner()


def _inputs_of(pass_name: str, last: Listing) -> Iterator[Listing]:
    """What -print-changed does not print again. `quiet` hides an allocator that renames nothing."""
    if pass_name == REWRITER and not last.is_of_allocation:
        yield _repeated(last, ALLOCATORS[0], True)
        yield _repeated(last, ALLOCATORS[0], False)
    elif pass_name not in (REWRITER, SLOT_COLORING):
        yield _repeated(last, pass_name, True)


def _repeated(last: Listing, pass_name: str, before: bool) -> Listing:
    return replace(last, pass_name=pass_name, before=before, above=[], is_repeat=True)
