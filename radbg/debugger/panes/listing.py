"""The rows of the code pane: block headers, instructions with their marks, and what this pass removed."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ra_engine.explain.source_terms import short_line_text
from ra_engine.ir.code import Edge, Instruction, Role
from ra_engine.ir.text.write import instruction_text
from ra_engine.reaching.segments import IncomingEdge
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from ra_engine.trace.records import BlockEntry, Change
from radbg.debugger import addresses, words
from radbg.debugger.answers import Row, Span, Spans, row
from radbg.debugger.highlight import highlighted
from radbg.debugger.queries.breakpoints import stopping_at
from radbg.debugger.queries.positions import last_key, nearest, value_names
from radbg.debugger.queries.renames import first_name
from radbg.debugger.state import Debugger, Subject

FAILURES_MARKED = 2000  # whose causes get a mark
_REMOVED_SHOWN = 3
_EMPTY_BLOCKS_SHOWN = 3
_EDGES_SHOWN = 8
_REMOVED: Span = ("-", "bad")
_BLANK: Span = (" ", "plain")
_CHANGES: dict[Change | None, Span] = {Change.ADDED: ("+", "good"), Change.CHANGED: ("~", "faint")}


class CodeRow(NamedTuple):
    position: int  # of its instruction, or of the one that it stands before
    is_instruction: bool
    number: str  # the line, else :ID
    change: Span
    spans: Spans
    tag: str = ""  # the slot that a spill or reload does not name in its text, and a new source line
    link: str | None = None


@lru_cache(1024)
def rows_at(function: TracedFunction, snapshot: TracedSnapshot, position: int) -> tuple[CodeRow, ...]:
    """An instruction, with all that stands between it and the one before."""
    instruction, index = snapshot.instructions[position], snapshot.block_index_at(position)
    starting = range(max(0, index - _EMPTY_BLOCKS_SHOWN), index + 1)
    blocks = [snapshot.blocks[at] for at in starting if snapshot.block_starts[at] == position]
    removed, names = list(_removed(function, snapshot, position)), {block.name for block in blocks}
    rows = [
        *(code for block, code in removed if block not in names),
        *(_header(block, position) for block in blocks),
        *(code for block, code in removed if block in names),
    ]
    spans = highlighted(snapshot, position)
    change = _CHANGES.get(snapshot.changes.get(position), _BLANK)
    number = (
        str(instruction.line) if instruction.line and not instruction.shares_line else f":{instruction.id}"
    )
    tags = _tag(snapshot, instruction, spans), _source_tag(snapshot, position, bool(blocks))
    own = CodeRow(position, True, number, change, spans, " ".join(filter(None, tags)))
    is_last = position == len(snapshot.instructions) - 1
    after = [code for _, code in _removed(function, snapshot, position + 1)] if is_last else []
    return (*rows, own, *(code._replace(position=position) for code in after))


def _tag(snapshot: TracedSnapshot, instruction: Instruction, spans: Spans) -> str:
    if instruction.role not in (Role.SPILL, Role.RELOAD):
        return ""
    for operand in (*instruction.defs, *instruction.uses):
        if operand.location and snapshot.target.files[operand.location.file].is_memory:
            slot = snapshot.target.describe(operand.location)
            if not any(slot in text for text, _ in spans):
                return f"{'→' if instruction.role is Role.SPILL else '←'} {slot}"
    return ""


def _source_tag(snapshot: TracedSnapshot, position: int, starts_block: bool) -> str:
    lines = snapshot.source.lines
    if (line := lines.get(snapshot.instructions[position].id)) is None:
        return ""
    before = None if starts_block else lines.get(snapshot.instructions[position - 1].id)
    return "" if before and (before.file, before.line) == (line.file, line.line) else short_line_text(line)


def _removed(
    function: TracedFunction, snapshot: TracedSnapshot, position: int
) -> Iterator[tuple[str, CodeRow]]:
    """Each with the name of its block."""
    gone = snapshot.removed.get(position) or ()
    before = function.snapshot(max(0, snapshot.index - 1))
    for count, at in enumerate(gone[: _REMOVED_SHOWN + 1]):
        instruction = before.instructions[at]
        text = instruction_text(instruction, snapshot.target).strip()
        if count == _REMOVED_SHOWN and len(gone) > count + 1:
            text = f"and {len(gone) - count:,} more that this pass removed"
        spans: Spans = ((text, "faint"),)
        link = addresses.link(before, instruction.id)
        yield before.block_at(at).name, CodeRow(position, False, "", _REMOVED, spans, link=link)


def _header(block: BlockEntry, position: int) -> CodeRow:
    spans: list[Span] = [(block.name, "heading")]
    for arrow, edges in (("←", block.predecessors), ("→", block.successors)):
        if edges:
            names = dict.fromkeys(_edge(edge) for edge in edges[:_EDGES_SHOWN])
            spans.append((f"  {arrow} {', '.join(names)}{', …' * (len(edges) > _EDGES_SHOWN)}", "faint"))
    if block.loop_depth:
        spans.append((f"  loop depth {block.loop_depth}", "warning"))
    return CodeRow(position, False, "", _BLANK, tuple(spans), link=addresses.block_link(block.name))


def _edge(edge: Edge | IncomingEdge) -> str:
    name = edge.target if isinstance(edge, Edge) else edge.block
    return name if edge.logical == edge.physical else f"{name} ({'logical' if edge.logical else 'physical'})"


@lru_cache(16)
def causes(snapshot: TracedSnapshot) -> dict[int, list[int]]:
    """The indexes of failures, by the id of their cause."""
    found: dict[int, list[int]] = {}
    for index, failure in enumerate(islice(snapshot.failures, FAILURES_MARKED)):
        if failure.cause and not failure.cause.in_reference:
            found.setdefault(failure.cause.instruction, []).append(index)
    return found


def mark(debugger: Debugger, position: int) -> Span:
    """For the margin: a failure, a cause, a breakpoint, a note, a bookmark, or something unchecked."""
    snapshot = debugger.snapshot
    if snapshot.failures:
        if snapshot.failures_at(position):
            return "✗", "bad"
        if snapshot.instructions[position].id in causes(snapshot):
            return "!", "warning"
    is_set = any(point.kind != "failure" for point in debugger.breakpoints.values())
    if is_set and any(stopping_at(debugger, position)):
        return "●", "bad"
    if debugger.notes and debugger.at(position) in (note.cursor for note in debugger.notes):
        return "¶", "note"
    if debugger.bookmarks and debugger.at(position) in debugger.bookmarks.values():
        return "◆", "note"
    if snapshot.unchecked_positions and nearest(snapshot.unchecked_positions, position) == position:
        return "?", "warning"
    return " ", "plain"


@lru_cache(1024)
def _first_names(snapshot: TracedSnapshot, position: int) -> dict[str, str]:
    instruction = snapshot.instructions[position]
    operands = (*instruction.defs, *instruction.uses)
    return {name: first_name(snapshot, name) for name in value_names(operands)}


def with_selection(snapshot: TracedSnapshot, code: CodeRow, about: Subject | None) -> Spans:
    """With the selected value lit up, and less brightly its other names."""
    if about is None or not code.is_instruction:
        return code.spans
    if about.value is None:
        name = words.subject_name(about, snapshot.target)
        return tuple([(text, "selected" if text == name else tone) for text, tone in code.spans])
    names, first = _first_names(snapshot, code.position), first_name(snapshot, about.value)
    if first not in names.values():
        return code.spans
    spans: list[Span] = []
    for text, tone in code.spans:
        if tone in ("value", "name") and names.get(name := text.removeprefix("%")) == first:
            tone = "selected" if name == about.value else "related"
        spans.append((text, tone))
    return tuple(spans)


def margin(debugger: Debugger, code: CodeRow, width: int) -> Spans:
    """`width` is that of the numbers."""
    if not code.is_instruction:
        return ((" " * (width + 3), "plain"), _REMOVED, _BLANK) if code.change == _REMOVED else (_BLANK,)
    is_cursor = code.position == debugger.position
    number: Span = (f"{'▸' if is_cursor else ' '}{code.number:>{width}} ", "strong" if is_cursor else "faint")
    return mark(debugger, code.position), number, code.change, (" ", "plain")


@lru_cache(16)
def number_width(snapshot: TracedSnapshot) -> int:
    shows_ids = len(snapshot.lines) < len(snapshot.instructions)
    return max(len(str(last_key(snapshot.lines))), len(f":{last_key(snapshot.ids)}") if shows_ids else 0)


def code_rows(debugger: Debugger, reach: int) -> Iterator[tuple[CodeRow, Row]]:
    """So many instructions on either side of the cursor."""
    snapshot, position = debugger.snapshot, debugger.position
    for at in range(len(snapshot.instructions))[max(0, position - reach) : position + reach + 1]:
        for code in rows_at(debugger.function, snapshot, at):
            spans = *margin(debugger, code, number_width(snapshot)), *code.spans
            yield (
                code,
                row(*spans, (f"  {code.tag}", "move"), link=code.link or addresses.link_at(snapshot, at)),
            )
