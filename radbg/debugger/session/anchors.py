"""Find an instruction again in another run of the program, where lines, ids and registers have changed.

An anchor needs nothing of the run that it was made in, so a session can hold it:

    b2:7 in allocate of two_legs is store %n %x at +0 in #0
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ra_engine.ir.code import Role
from ra_engine.ir.errors import InputError
from ra_engine.report import printable
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import Trace, TracedFunction
from radbg.debugger import addresses, words
from radbg.debugger.queries.positions import value_names
from radbg.debugger.queries.renames import first_name
from radbg.debugger.state import Anchor, Cursor, opening_pass

_VALUES_KEPT = 4
_CANDIDATES_TRIED = 2000


class Found(NamedTuple):
    cursor: Cursor
    is_gone: bool  # then the cursor is where it stood


def anchor_at(trace: Trace, cursor: Cursor) -> Anchor:
    snapshot = cursor.snapshot_in(trace)
    instruction, block = snapshot.instructions[cursor.position], snapshot.block_at(cursor.position)
    return Anchor(
        function=addresses.function_name(trace, cursor.function),
        function_index=cursor.function,
        snapshot=printable(snapshot.name),
        block=printable(block.name),
        offset=cursor.position - block.start,
        id=instruction.id,
        opcode=printable(instruction.opcode),
        values=_values(snapshot, cursor.position),
    )


def _values(snapshot: TracedSnapshot, position: int) -> tuple[str, ...]:
    instruction = snapshot.instructions[position]
    names = value_names((*instruction.defs, *instruction.uses))[:_VALUES_KEPT]
    return tuple([printable(first_name(snapshot, name)) for name in names])


def find(trace: Trace, anchor: Anchor) -> Found | None:
    """None where its function is gone. One that has another name counts only if it has the instruction."""
    index = addresses.function_named(trace, anchor.function)
    if index is not None:
        return find_in(trace.function(index), anchor)
    if anchor.function_index < len(trace.functions):
        found = find_in(trace.function(anchor.function_index), anchor)
        if found and not found.is_gone and anchor_at(trace, found.cursor).values == anchor.values:
            return found
    return None


def find_in(function: TracedFunction, anchor: Anchor) -> Found | None:
    """In the pass of that name, else in the one that the function opens on. None where it has no code."""
    names = [printable(entry.name) if entry.instructions else None for entry in function.passes]
    index = names.index(anchor.snapshot) if anchor.snapshot in names else opening_pass(function)
    if index is None:
        return None
    snapshot = function.snapshot(index)
    block_index = snapshot.block_indexes.get(anchor.block)
    block = None if block_index is None else snapshot.blocks[block_index]
    within = range(block.start, block.end) if block else range(len(snapshot.instructions))
    former = min(within.start + anchor.offset, max(within.start, within.stop - 1))
    position = next(_matches(snapshot, anchor, within, former), None)
    nearest = min(former, len(snapshot.instructions) - 1)
    return Found(Cursor(function.index, index, nearest if position is None else position), position is None)


def _matches(snapshot: TracedSnapshot, anchor: Anchor, within: range, former: int) -> Iterator[int]:
    """The best first: the same opcode on the same values; then an operation that kept two marks of three."""
    same_id = snapshot.ids.get(anchor.id)
    candidates = [at for at in (same_id,) if at is not None and at in within]
    if candidates and _is_exact(snapshot, candidates[0], anchor):
        yield candidates[0]
    same_opcode = (at for at in snapshot.opcodes.get(anchor.opcode) or () if at in within)
    candidates += islice(sorted(same_opcode, key=lambda at: abs(at - former)), _CANDIDATES_TRIED)
    yield from (at for at in candidates if _is_exact(snapshot, at, anchor))
    # An allocator renames an operation's operands, and folds reloads into it. Its moves get ids by chance.
    for position in candidates:
        instruction = snapshot.instructions[position]
        has_result = (
            bool(value_names(instruction.defs)) and _values(snapshot, position)[:1] == anchor.values[:1]
        )
        marks = (position == same_id) + (instruction.opcode == anchor.opcode) + has_result
        if instruction.role is Role.OPERATION and marks >= 2:
            yield position


def _is_exact(snapshot: TracedSnapshot, position: int, anchor: Anchor) -> bool:
    opcode = printable(snapshot.instructions[position].opcode)
    return opcode == anchor.opcode and _values(snapshot, position) == anchor.values


def described(anchor: Anchor) -> str:
    return " ".join([anchor.opcode, *(f"%{name}" for name in anchor.values[:2]), "in", anchor.block])


def place_of(anchor: Anchor) -> str:
    """As `goto` takes it, in the run that the anchor was made in."""
    parts = f"{anchor.block}:{anchor.id}", "in", anchor.snapshot, "of", anchor.function
    return " ".join(map(words.quote, parts))


def as_text(anchor: Anchor) -> str:
    instruction = " ".join(map(words.quote, [anchor.opcode, *(f"%{name}" for name in anchor.values)]))
    return f"{place_of(anchor)} is {instruction} at +{anchor.offset} in #{anchor.function_index}"


def from_text(text: str) -> Anchor | None:
    """None for a bare place, as version 1 and people write it."""
    try:
        parts = words.split(text)
    except InputError:
        return None
    match parts:
        case [place, "in", snapshot, "of", function, "is", opcode, *values, "at", offset, "in", index]:
            block, _, id = place.rpartition(":")
            return Anchor(
                function=function,
                function_index=words.number(index.removeprefix("#"), "a function's index"),
                snapshot=snapshot,
                block=block,
                offset=words.number(offset.removeprefix("+"), "an offset in a block"),
                id=words.number(id, "an instruction's id"),
                opcode=opcode,
                values=tuple(name.removeprefix("%") for name in values),
            )
    return None
