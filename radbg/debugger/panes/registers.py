"""Each file's reaching state before the cursor's instruction, and what that instruction changes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from operator import itemgetter

from ra_engine.ir.target import Location, Target
from ra_engine.reaching.state import Held, Origin
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import Content, LiveValue
from ra_engine.validate.failures import Site
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, LazyRows, Row, Span, Spans, Tone, chained, lazy_rows, row
from radbg.debugger.panes.filters import Filter, filter_of
from radbg.debugger.panes.inspector import failure_heading
from radbg.debugger.queries.contents import touched_runs
from radbg.debugger.queries.here import content_tone, contents_text
from radbg.debugger.queries.positions import locations, value_names
from radbg.debugger.queries.pressure import limit
from radbg.debugger.queries.suspects import CULPRIT, ON_THE_WAY, VICTIM, suspects
from radbg.debugger.state import Debugger

_NEAR = (
    64  # instructions; of a dead register that became overdefined further away, only `why` gives the paths
)
_PLACE_WIDTH, _NAME_WIDTH = 9, 9
_PARTS_INVOLVED, _ROWS_INVOLVED = 4, 7
_SURVIVOR: Span = ("✓ ", "good")


def registers_pane(debugger: Debugger) -> Answer:
    snapshot, instruction, target = debugger.snapshot, debugger.instruction, debugger.target
    state, wanted = snapshot.state_before(debugger.position), filter_of(debugger, "registers")
    written, read = locations(instruction.defs), locations(instruction.uses)
    values = state.live_values()
    files = {
        name: [
            held
            for run in runs
            for part in _cut(run, written)
            for held in state.read(part)
            if not _is_padding(held, target)
        ]
        for name, file in target.files.items()
        if not file.is_memory and (runs := touched_runs(snapshot).get(name))
    }
    parts: list[Sequence[Row]] = [list(_involved_rows(debugger, values))]
    if wanted.text:
        count = len(values) + sum(map(len, files.values()))
        values = [live for live in values if not wanted.wants_dead and wanted.fits(target, [live.value.name])]
        files = {
            name: [held for held in contents if _fits(wanted, target, held)]
            for name, contents in files.items()
        }
        parts.append([wanted.summary("registers", len(values) + sum(map(len, files.values())), count)])
    focus, chief = 0 if parts[0] else None, next(iter(written or read), None)
    if values:
        heading = row((f"{len(values):,} live values without a register", "heading"))
        parts += [heading], lazy_rows(values, partial(_value_row, debugger))
    for name, contents in filter(itemgetter(1), files.items()):
        parts.append([_heading(debugger, name)])
        if focus is None and chief and chief.file == name:
            index = next((at for at, held in enumerate(contents) if held.location.end > chief.start), 0)
            focus = sum(map(len, parts)) + index
        parts.append(_content_rows(debugger, contents, written, read))
    return Answer("registers", chained(*parts) or [row(("Nothing is live here.", "faint"))], focus)


def _is_padding(content: Content, target: Target) -> bool:
    """The rest of a register whose code names only its first bytes."""
    if content.origin.kind is not Held.UNDEF or content.live:
        return False
    named = target.named_around(content.location)
    is_within_one = len(target.files[content.location.file].numbers(content.location)) == 1
    return is_within_one and bool(named) and not any(map(content.location.overlaps, named))


def _fits(wanted: Filter, target: Target, content: Content) -> bool:
    origin = content.origin
    text = f"{content.label} {origin.opcode or ''}"
    return wanted.wants_dead in (None, not content.live) and wanted.fits(
        target, [name.removeprefix("%") for name in content.names], [content.location], text
    )


def _involved_rows(debugger: Debugger, values: list[LiveValue]) -> Iterator[Row]:
    """The registers that the failure goes wrong in, and those where the right value still is."""
    if (found := suspects(debugger)) is None:
        return
    state, files = debugger.snapshot.state_before(debugger.position), debugger.target.files
    marks: dict[Location, Span] = dict.fromkeys(filter(None, [found.failure.location]), VICTIM)
    for places, mark in (
        (found.locations[:1], CULPRIT),
        (found.survivors, _SURVIVOR),
        (found.locations, ON_THE_WAY),
    ):
        marks |= {place: mark for place in places if not any(map(place.overlaps, marks))}
    rows = [
        _with_margin(content_row(debugger, content), mark)
        for place, mark in marks.items()
        if place.file in files and not files[place.file].is_memory
        for content in state.read(place)[:_PARTS_INVOLVED]
    ]
    rows += (
        _with_margin(_value_row(debugger, live), found.value_mark(live.value.name))
        for live in values
        if live.value.name in found.values
    )
    if rows:
        yield failure_heading(debugger, found)
        yield from rows[:_ROWS_INVOLVED]


def _with_margin(plain: Row, margin: Span) -> Row:
    return plain._replace(spans=(margin, *plain.spans[1:]))


def _cut(run: Location, written: list[Location]) -> list[Location]:
    """So that what the instruction writes has rows of its own."""
    inner = {edge for place in written if place.overlaps(run) for edge in (place.start, place.end)}
    edges = sorted({run.start, run.end, *(edge for edge in inner if run.start < edge < run.end)})
    return [Location(run.file, start, end - start) for start, end in pairwise(edges)]


def _heading(debugger: Debugger, file: str) -> Row:
    pressure, most = debugger.snapshot.pressure.get(file), limit(debugger.function, file)
    used = f"  {pressure[debugger.position]} of {most} in use" if pressure and most else ""
    return row((f"file {file}", "heading"), (used, "faint"))


def _content_rows(
    debugger: Debugger, contents: list[Content], written: list[Location], read: list[Location]
) -> LazyRows:
    state = debugger.snapshot.state_after(debugger.position)
    changed = [*written, *debugger.instruction.clobbers]

    def make(content: Content) -> Row:
        plain = content_row(debugger, content)
        if any(map(content.location.overlaps, changed)):
            after = state.read(content.location)
            tone: Tone = "warning" if all(part.origin.kind is Held.UNDEF for part in after) else "good"
            change: Spans = (
                (content.label, content_tone(content)),
                (" → ", "good"),
                (contents_text(after), tone),
            )
            return plain._replace(
                spans=(("▸ ", "good"), (plain.spans[1][0], "strong"), *change, *plain.spans[3:-1])
            )
        if any(map(content.location.overlaps, read)):
            return plain._replace(spans=(("◂ ", "link"), (plain.spans[1][0], "strong"), *plain.spans[2:]))
        return plain

    return lazy_rows(contents, make)


def content_row(debugger: Debugger, content: Content) -> Row:
    """Its spans are the margin, the place, the label, any concrete bytes, and the origin."""
    snapshot, origin = debugger.snapshot, content.origin
    has_paths = origin.kind in (Held.OVERDEFINED, Held.MERGED) and (
        content.live or abs(_block_start(snapshot, origin.block) - debugger.position) < _NEAR
    )
    return _content_row(snapshot, content, has_paths, debugger.concrete_here.get(content.location))


@lru_cache(1024)
def _block_start(snapshot: TracedSnapshot, block: str) -> int:
    return snapshot.block_starts[snapshot.block_indexes.get(block) or 0]


@lru_cache(2048)
def _content_row(snapshot: TracedSnapshot, content: Content, has_paths: bool, data: str | None) -> Row:
    origin, place = content.origin, snapshot.target.describe(content.location)
    source = _arrivals(snapshot, content) if has_paths else _origin_text(origin)
    is_dead = not content.live and origin.kind not in (Held.UNDEF, Held.UNKNOWN)
    return row(
        "  ",
        (f"{place:<{_PLACE_WIDTH}} ", "location" if content.live else "faint"),
        (f"{content.label:<{_NAME_WIDTH}}", content_tone(content)),
        *([(f" {data}", "constant")] if data else list[Span]()),
        (f" {'dead  ' * is_dead}{source}", "faint"),
        link=_origin_link(origin) or f"why {words.quote(place)}",
        hang=_PLACE_WIDTH + 3,
        most_lines=2,
    )


def _arrivals(snapshot: TracedSnapshot, content: Content) -> str:
    arrivals = snapshot.arrivals(content.origin.block or "", content.location)
    return ", ".join(f"{contents_text(arrival.contents)} via {arrival.block}" for arrival in arrivals)


def _origin_text(origin: Origin) -> str:
    if origin.instruction is not None:
        return f"{Site(origin.instruction, origin.block or '', origin.line)} {origin.opcode}"
    if origin.block:
        return f"since {origin.block}"
    return "from the entry" if origin.kind is Held.ENTRY else ""


def _origin_link(origin: Origin) -> str | None:
    if origin.instruction is not None:
        return f"goto :{origin.instruction}"
    return addresses.block_link(origin.block) if origin.block else None


def _value_row(debugger: Debugger, live: LiveValue) -> Row:
    (value, origin), data = live, debugger.concrete_here.get(live.value.name)
    lives_on = debugger.snapshot.state_after(debugger.position).is_value_live(value.name)
    return row(
        ("◂ " if value.name in value_names(debugger.instruction.uses) else "  ", "link"),
        (f"{'%' + value.name:<{_NAME_WIDTH}} ", "value"),
        (f"{value.cls:<4} ", "location"),
        (f"{data} " if data else "", "constant"),
        ("" if lives_on else "dies here  ", "warning"),
        (_origin_text(origin), "faint"),
        link=_origin_link(origin),
        hang=4,
        most_lines=2,
    )
