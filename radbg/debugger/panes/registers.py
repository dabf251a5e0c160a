"""Each file's reaching state before the cursor's instruction, and what that instruction changes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ra_engine.ir.target import Location
from ra_engine.reaching.state import Held, Origin
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import Content, LiveValue
from ra_engine.validate.failures import Site
from radbg.debugger import words
from radbg.debugger.answers import Answer, LazyRows, Row, Span, Spans, Tone, chained, lazy_rows, row
from radbg.debugger.queries.contents import touched_runs
from radbg.debugger.queries.here import content_tone, contents_text
from radbg.debugger.queries.positions import locations, value_names
from radbg.debugger.queries.pressure import limit
from radbg.debugger.state import Debugger

_NEAR = (
    64  # instructions; of a dead register that became overdefined further away, only `why` gives the paths
)
_PLACE_WIDTH, _NAME_WIDTH = 9, 9


def registers_pane(debugger: Debugger) -> Answer:
    snapshot, position, instruction = debugger.snapshot, debugger.position, debugger.instruction
    state = snapshot.state_before(position)
    written, read = locations(instruction.defs), locations(instruction.uses)
    parts: list[Sequence[Row]] = []
    focus = None
    if values := state.live_values():
        heading = row((f"{len(values):,} live values without a register", "heading"))
        parts += [heading], _value_rows(debugger, values)
    for file in debugger.target.files.values():
        if not file.is_memory and (runs := touched_runs(snapshot).get(file.name)):
            contents = [
                content for run in runs for part in _cut(run, written) for content in state.read(part)
            ]
            parts.append([_heading(debugger, file.name)])
            if focus is None and (chief := next(iter(written or read), None)) and chief.file == file.name:
                index = next((at for at, held in enumerate(contents) if held.location.end > chief.start), 0)
                focus = sum(map(len, parts)) + index
            parts.append(_content_rows(debugger, contents, written, read))
    return Answer("registers", chained(*parts) if parts else [row(("Nothing is live here.", "faint"))], focus)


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
            return row(
                ("▸ ", "good"), (plain.spans[1][0], "strong"), *change, *plain.spans[3:-1], link=plain.link
            )
        if any(map(content.location.overlaps, read)):
            return row(("◂ ", "link"), (plain.spans[1][0], "strong"), *plain.spans[2:], link=plain.link)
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
    return f"goto {words.quote(origin.block)}" if origin.block else None


def _value_rows(debugger: Debugger, values: list[LiveValue]) -> LazyRows:
    after, concrete = debugger.snapshot.state_after(debugger.position), debugger.concrete_here
    read = value_names(debugger.instruction.uses)

    def make(live: LiveValue) -> Row:
        value, origin = live
        return row(
            ("◂ " if value.name in read else "  ", "link"),
            (f"{'%' + value.name:<{_NAME_WIDTH}} ", "value"),
            (f"{value.cls:<4} ", "location"),
            (f"{concrete[value.name]} " if value.name in concrete else "", "constant"),
            ("" if after.is_value_live(value.name) else "dies here  ", "warning"),
            (_origin_text(origin), "faint"),
            link=_origin_link(origin),
        )

    return lazy_rows(values, make)
