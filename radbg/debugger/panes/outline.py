"""What the panes of tables share: a row for each item, with those about the cursor unfolded."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from ra_engine.ir.tables import Ranges
from ra_engine.trace.read_snapshot import Table, TracedSnapshot
from ra_engine.validate.failures import Site
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, Span, chained, row, sentence
from radbg.debugger.queries.positions import last_key, value_names
from radbg.debugger.state import Debugger

T = TypeVar("T")

_ALL_UNFOLDED = 4  # a table of so few items folds nothing
_MOST_UNFOLDED = 3
_OPERANDS_ASKED = 8
_NAMES_SHOWN = 4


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
    return row(("▸ ", "link") if is_current else "  ", *head.spans, link=head.link, hang=head.hang)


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


def about_cursor(debugger: Debugger, table: Table[T]) -> Iterator[int]:
    """The rows that name the cursor's instruction, the selected value or an operand."""
    instruction = debugger.instruction
    yield from table.by_instruction.get(instruction.id) or ()
    names = value_names((*instruction.defs, *instruction.uses)[:_OPERANDS_ASKED])
    if debugger.selection and debugger.selection.value:
        names.insert(0, debugger.selection.value)
    for name in names:
        yield from table.by_value.get(name) or ()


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
    shown = " ".join(f"{first}-{last}" for first, last in ranges[:3])
    return f"{shown} …{ranges[-1][1]}" if len(ranges) > 3 else shown


def names_text(names: Sequence[str]) -> str:
    shown = " ".join(f"%{name}" for name in names[:_NAMES_SHOWN])
    return f"{shown} +{len(names) - _NAMES_SHOWN}" if len(names) > _NAMES_SHOWN else shown
