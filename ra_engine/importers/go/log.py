"""Find each function's two listings in a log, which has one of four forms.

trace    -d=ssa/regalloc/debug=3     the `processing` lines, and the listing after `post shuffle`
passes   GOSSAFUNC=F+                the listings on either side of `pass regalloc end`
html     GOSSAFUNC=F                 the column of regalloc, and the one before it
dumps    -d=ssa/PASS/dump=F          the first listing that has locations, and the one before it
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain

from msgspec import structs

from ra_engine.importers.common.listings import Line, Section, split_sections
from ra_engine.importers.go import html
from ra_engine.importers.go.syntax import PROCESSING, Listing, Row, parse_listing, parse_processed
from ra_engine.ir.errors import InputError

BEGIN = "Begin processing block "
HEADER = r"[^\s\[{]++(?: ?[\[{].*)? (?:func|method)\("
_HEADING = re.compile(
    r"(?!  [^p]|  pr|freeReg \w+ \(|assignReg \w+ v|v\d+ (?:= |no))"  # most lines end the search here
    rf"(?:(?P<begin>{BEGIN})|(?P<stage>  pass .* (?:begin|end))|(?P<edge>edge b\d+->)"
    r"|(?P<live>(?:after [a-z ]+: |final: )?live values at end)"
    r"|(?P<boundary># |go version |GO(?:ARCH|VERSION)=)"
    r'|(?P<column>(?:</td>|<table><tr>)?<td id=")|(?P<title></head><body>)'
    rf"|(?P<header>{HEADER})|(?P<shuffle>shuffle )|(?P<post>post shuffle )"
    r"|(?P<other>before stackalloc|genssa ))"
)
_CONTROL = f"{PROCESSING}control "
_DELETED = "delete copied value "
_LOCATED = re.compile(r"    \(\S+\) v\d+ = \w+ <[^\"]* : [^ \"]").match
_RELOADED = ": load spill for "
_CRASH = "internal compiler error: "


@dataclass(eq=False)
class Dump:
    """What a log has about one function."""

    name: str
    line: int
    read: Callable[[], tuple[Listing, Listing]]
    sections: list[Section] = field(default_factory=list)
    is_traced: bool = False
    names_liveness_stages: bool | None = None  # which releases do from 1.26 on
    omits_unused: bool = False
    file: str | None = None
    output: Section | None = None  # of a trace
    messages: list[str] = field(default_factory=list)  # which follow a package's last function

    @cached_property
    def listings(self) -> tuple[Listing, Listing]:
        """Before and after allocation. Raises InputError if the log lacks one."""
        return self.read()

    def spill_lines(self) -> Iterator[str]:
        return (line for line in (self.output.lines if self.output else ()) if "StoreReg" in line)


@dataclass
class Boundary:
    """What follows may be from another compiler. The line names a package, a file, a release or a target."""

    text: str


def read_dumps(lines: Iterable[Line]) -> Iterator[Dump | Boundary]:
    readers = trace, listings, page = _Trace(), _Listings(), _Page()
    for section in split_sections(lines, _HEADING.match):
        found = _HEADING.match(section.lines[0])
        kind = found.lastgroup if found else None
        if kind == "boundary":
            yield from chain.from_iterable(reader.finish() for reader in readers)
            yield Boundary(section.heading)
        elif kind in ("column", "title"):
            yield from page.add(section)
        elif kind == "stage" or (kind == "header" and not trace.awaits_listing):
            yield from trace.finish()
            yield from listings.add(section, is_listing=kind == "header")
        else:
            yield from trace.add(section, kind)
    yield from chain.from_iterable(reader.finish() for reader in readers)


def _lacking(message: str, line: int) -> Callable[[], tuple[Listing, Listing]]:
    return partial(_refuse, message, line)


def _refuse(message: str, line: int) -> tuple[Listing, Listing]:
    raise InputError(message, line)


class _Trace:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._sections: list[Section] = []
        self._blocks: dict[str, Section] = {}
        self._listings: dict[str | None, Section] = {}
        self._liveness: str | None = None
        self.awaits_listing = False

    def add(self, section: Section, kind: str | None) -> Iterator[Dump]:
        if kind == "header":
            self._sections[-1].lines += section.lines
            self.awaits_listing = False
            return
        block = section.heading[len(BEGIN) :] if kind == "begin" else None
        if block in self._blocks or (block and self._listings) or (kind == "live" and self._blocks):
            yield from self.finish()
        if kind == "live":
            self._liveness = section.heading
        elif block:
            self._blocks[block] = section
        elif kind in ("shuffle", "post"):
            if kind in self._listings:
                yield from self.finish()
            self._listings[kind] = section
        is_headless = not any(line.startswith("  b") for line in section.lines[1:6])
        self.awaits_listing = is_headless and section.heading.startswith(("shuffle ", "post ", "before "))
        self._sections.append(section)

    def finish(self) -> Iterator[Dump]:
        sections, blocks, liveness = self._sections, self._blocks, self._liveness
        shuffle, post = self._listings.get("shuffle"), self._listings.get("post")
        self._start()
        if not (blocks or shuffle or post):
            return
        line, named = sections[0].line, shuffle or post
        name = named.heading.partition("shuffle ")[2] if named else (liveness or "").partition("block: ")[2]
        read: Callable[[], tuple[Listing, Listing]]
        if shuffle and post:
            read = partial(_traced_listings, blocks, shuffle, post)
        else:
            crash = next(((at, text) for at, text in sections[-1].body() if _CRASH in text), None)
            last = sections[-1].line + len(sections[-1].lines) - 1
            read = (
                _lacking(*crash[::-1]) if crash else _lacking("the trace of this function is cut short", last)
            )
        has_stages = not liveness.startswith("live") if liveness else None
        messages = [text for text in post.lines if _RELOADED in text] if post else []
        name = name or f"function at line {line}"
        yield Dump(name, line, read, sections, True, has_stages, output=post, messages=messages)


def _traced_listings(blocks: dict[str, Section], shuffle: Section, post: Section) -> tuple[Listing, Listing]:
    return _processed(blocks, shuffle), _after_deletions(post)


def _processed(blocks: dict[str, Section], shuffle: Section) -> Listing:
    """Phis, blocks and edges are unchanged when the shuffle begins. Other values are echoed earlier."""
    frame = ((at, line) for at, line in shuffle.body() if not line.startswith("    (") or " = Phi <" in line)
    listing = parse_listing(frame, shuffle.line)
    for block in listing.blocks:
        if block.name not in blocks:
            raise InputError(f"the trace lacks the processing of block {block.name}", block.line)
        block.rows = [_unallocated(row) for row in block.rows if row.opcode == "Phi"]
        echoes = [(at, line) for at, line in blocks[block.name].body() if line.startswith(PROCESSING)]
        controls = []
        while echoes and echoes[-1][1].startswith(_CONTROL):
            controls.append(echoes.pop()[1][len(_CONTROL) :].partition(" ")[0])
        block.rows += [parse_processed(line, at) for at, line in echoes]
        if controls:  # a block's controls all need registers, or none does
            old, new = (" ".join(["", *names]) for names in (block.end.controls, controls[::-1]))
            block.end = structs.replace(
                block.end, controls=controls[::-1], text=block.end.text.replace(old, new, 1)
            )
    listing.line = min(section.line for section in blocks.values())
    return listing


def _unallocated(phi: Row) -> Row:
    return structs.replace(phi, location=None, text=phi.text.replace(f" : {phi.location}", "", 1))


def _after_deletions(post: Section) -> Listing:
    listing = parse_listing(post.body(), post.line)
    if deleted := {
        line[len(_DELETED) :].partition(" ")[0] for line in post.lines if line.startswith(_DELETED)
    }:
        for block in listing.blocks:
            block.rows = [row for row in block.rows if row.name not in deleted]
    return listing


class _Listings:
    """Those of one function, of which only the latest is kept until the allocator's comes."""

    def __init__(self) -> None:
        self._waiting: list[Section] = []
        self._previous: Section | None = None
        self._stage: str | None = None

    def add(self, section: Section, is_listing: bool) -> Iterator[Dump]:
        if not is_listing:
            self._stage = section.heading
            self._waiting += [section] if self._waiting else []
            return
        if not any(line.startswith("  b") for line in section.lines[1:6]):
            return
        stage, self._stage = self._stage, None
        is_allocated = stage.startswith("  pass regalloc end") if stage else any(map(_LOCATED, section.lines))
        previous, self._previous = self._previous, section
        is_same = previous is not None and previous.heading == section.heading
        if not is_same:
            yield from self.finish()
            self._previous = section
        if is_allocated and self._waiting:
            yield self._dump([*self._waiting, section], omits_unused=stage is None)
            self._waiting = []
        elif self._waiting or not is_same or not (stage or is_allocated):
            self._waiting = [*self._waiting[-1:], section] if not stage and not is_allocated else [section]

    def _dump(self, sections: list[Section], omits_unused: bool) -> Dump:
        sections = sections[-2:] if omits_unused else sections
        before, after = sections[0], sections[-1]
        read = partial(_text_listings, before, after)
        return Dump(_name(after), before.line, read, sections, omits_unused=omits_unused)

    def finish(self) -> Iterator[Dump]:
        waiting, self._waiting, self._previous = self._waiting, [], None
        if len(waiting) == 2 and waiting[0].heading == waiting[1].heading:  # nothing in it needs a register
            yield self._dump(waiting, omits_unused=True)
        elif waiting:
            message = "the check needs two listings, from just before regalloc and just after it"
            yield Dump(_name(waiting[0]), waiting[0].line, _lacking(message, waiting[0].line))


def _text_listings(before: Section, after: Section) -> tuple[Listing, Listing]:
    return parse_listing(before.body(), before.line), parse_listing(after.body(), after.line)


def _name(listing: Section) -> str:
    return re.split(r" (?:func|method)\((?![^\[]*\]\S* (?:func|method)\()", listing.heading, maxsplit=1)[0]


class _Page:
    def __init__(self) -> None:
        self._title: tuple[str, int] | None = None
        self._column: Section | None = None
        self._file: str | None = None

    def add(self, section: Section) -> Iterator[Dump]:
        if name := html.title(section.lines[0][:4096]):
            yield from self.finish()
            self._title = name, section.line
        elif file := html.source_file(section.lines[0]):
            self._file = file
        elif passes := html.passes_of(section.lines[0]):
            before, self._column = self._column, section
            if "regalloc" in passes and before:
                name, self._title = (
                    self._title[0] if self._title else f"function at line {section.line}",
                    None,
                )
                yield Dump(name, before.line, partial(_columns, before, section), file=self._file)

    def finish(self) -> Iterator[Dump]:
        title, self._title, self._column, self._file = self._title, None, None, None
        if title:
            yield Dump(*title, _lacking("this page has no column for regalloc", title[1]))


def _columns(before: Section, after: Section) -> tuple[Listing, Listing]:
    return _column(before), _column(after)


def _column(section: Section) -> Listing:
    if "</code>" not in section.lines[0]:
        raise InputError("this column is cut short", section.line)
    return parse_listing(html.listing_lines(section.lines[0], section.line), section.line)
