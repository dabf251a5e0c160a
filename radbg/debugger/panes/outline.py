"""A row for each item of a list, with those about the cursor unfolded."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from ra_engine.ir.tables import Ranges
from ra_engine.trace.read_snapshot import Table, TracedSnapshot
from ra_engine.validate.failures import Site
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, Span, chained, row, sentence
from radbg.debugger.queries.decisions import numbered
from radbg.debugger.queries.positions import last_key, value_names
from radbg.debugger.state import Debugger

T = TypeVar("T")

_ALL_UNFOLDED = 4  # a table of so few items folds nothing
_MOST_UNFOLDED = 3
_OPERANDS_ASKED = 8
_RANGES_SHOWN = 40


def outline(
    title: str,
    intro: Sequence[Row],
    count: int,
    head: Callable[[int], Row],
    details: Callable[[int], Sequence[Row]],
    current: Iterable[int],
) -> Answer:
    marked = list(dict.fromkeys(current))[:_MOST_UNFOLDED]

    def heads(start: int, stop: int) -> Sequence[Row]:
        return LazyRows(stop - start, lambda at: _marked(head(start + at), start + at in marked))

    def unfolded() -> Iterator[Row]:
        yield from intro
        for index in range(count):
            yield from (*heads(index, index + 1), *details(index))

    parts, start, focus = [intro], 0, None
    for index in range(count) if count <= _ALL_UNFOLDED else sorted(marked):
        parts.append(heads(start, index + 1))
        if marked and index == marked[0]:
            focus = sum(map(len, parts)) - 1
        parts.append(details(index))
        start = index + 1
    return Answer(title, chained(*parts, heads(start, count)), focus, unfolded)


def _marked(head: Row, is_current: bool) -> Row:
    margin: Span = ("▸ ", "link") if is_current else ("  ", "plain")
    return head._replace(spans=(margin, *head.spans))


def recorded(
    debugger: Debugger, name: str, table_of: Callable[[TracedSnapshot], Table[T] | None]
) -> tuple[TracedSnapshot, Table[T] | None, list[Row]]:
    """The last pass up to the cursor's that has this table, the table, and what to say about that."""
    function = debugger.function
    for snapshot in debugger.snapshots_nearest_first():
        if (table := table_of(snapshot)) is None:
            continue
        link = addresses.pass_link(snapshot)
        if snapshot.index > debugger.cursor.snapshot:
            return snapshot, None, [sentence(f"Not recorded before {snapshot.name}.", "faint", link)]
        remarks = ["recovered from the listing"] if name in snapshot.recovered else []
        is_earlier = snapshot is not debugger.snapshot
        remarks += [f"as of {snapshot.name}"] if is_earlier else []
        text = ", ".join([f"{len(table):,} in all" if table else "None", *remarks])
        return snapshot, table, [row((f"{text}.", "faint"), link=link if is_earlier else None)]
    return function.snapshot(0), None, [sentence("Not recorded in this run.", "faint")]


def about_cursor(debugger: Debugger) -> tuple[list[str], list[int]]:
    """The selected value, its decision's and the cursor's operands; and the id of its instruction."""
    instruction, selection = debugger.instruction, debugger.selection
    names = value_names((*instruction.defs, *instruction.uses)[:_OPERANDS_ASKED])
    if debugger.decision and (found := numbered(debugger.function, debugger.decision)):
        names = [*found[1].values[:1], *names]
    return [selection.value, *names] if selection and selection.value else names, [instruction.id]


@lru_cache(4096)
def site_spans(shown: TracedSnapshot, owner: TracedSnapshot, id: int) -> tuple[Span, ...]:
    """An instruction of a table, as the cursor's pass has it, or else the table's own."""
    for snapshot in (shown, owner):
        if (position := snapshot.ids.get(id)) is not None:
            block, line = snapshot.block_at(position).name, _line_at(snapshot, position)
            return (str(Site(id, block, line)), "link"), (f" in {block}" if line else "", "faint")
    return (f":{id}", "link"), (" deleted", "bad")


def _line_at(snapshot: TracedSnapshot, position: int) -> int | None:
    """From the index of lines, since scattered instructions would each need a chunk of code decoded."""
    lines = range(last_key(snapshot.lines))
    first = bisect_left(lines, position, key=lambda start: next(snapshot.lines.items(start))[1])
    line, found = next(snapshot.lines.items(first), (None, None))
    return line if found == position else None


def ranges_text(ranges: Ranges) -> str:
    shown = " ".join(f"{first}-{last}" for first, last in ranges[:_RANGES_SHOWN])
    return f"{shown} …{ranges[-1][1]}" if len(ranges) > _RANGES_SHOWN else shown
