"""The occupancy map: a column beside the code for each register or slot, or for a value that has none yet.

┬ a value starts     │ it is live     ┼ it is read     ┴ its last read     ╪ read, then written anew
· written and never read     ? live, but undef or overdefined     ✗ a wrong read     ! its cause
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from zlib import crc32

from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.target import Location, Target
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import State
from radbg.debugger.answers import Span, Spans, Tone
from radbg.debugger.panes.listing import causes
from radbg.debugger.queries.here import INVALID
from radbg.debugger.queries.positions import failing_uses, locations, value_names
from radbg.debugger.state import Debugger

Column = Location | str  # a whole register or slot, or a value's name
Columns = tuple[Column, ...]

_LONGEST_LABEL, _LONGEST_SLOT_LABEL = 7, 6
_HUES: tuple[Tone, ...] = ("hue0", "hue1", "hue2", "hue3", "hue4", "hue5")
_REGISTERS_PER_OPERAND = 4
_REACH = 24  # instructions on either side of the cursor that may bring columns


def _registers(location: Location, target: Target) -> Iterator[Location]:
    size = target.files[location.file].size
    numbers = range(location.start // size, -(-location.end // size))
    return (Location(location.file, number * size, size) for number in numbers[:_REGISTERS_PER_OPERAND])


@lru_cache(1024)
def touched(snapshot: TracedSnapshot, position: int) -> Columns:
    """The first register of every operand comes before the second of any."""
    instruction = snapshot.instructions[position]
    columns: list[tuple[int, Column]] = []
    for operand in (*instruction.defs, *instruction.uses):
        if operand.location:
            columns += enumerate(_registers(operand.location, snapshot.target))
        elif operand.value:
            columns.append((0, operand.value.name))
    return tuple(dict.fromkeys(column for _, column in sorted(columns, key=itemgetter(0))))


def choose_columns(debugger: Debugger, room: int, present: Columns = ()) -> Columns:
    """Those of the cursor, of its failure's cause and of its neighbours. `present` stay while they do."""
    snapshot, position, target = debugger.snapshot, debugger.position, debugger.target
    watched = [
        register
        for point in debugger.breakpoints.values()
        if isinstance(point.what, Location) and point.what.file in target.files
        for register in _registers(point.what, target)
    ]
    causing = (snapshot.failures[index].cause for index in snapshot.failures_at(position)[:1])
    places = (
        position,
        *(snapshot.ids.get(cause.instruction) for cause in causing if cause and not cause.in_reference),
    )
    wanted = [*watched, *(column for at in places if at is not None for column in touched(snapshot, at))]
    if present and set(_fitting(snapshot, wanted, room)) <= set(present):
        return present
    near = (at for distance in range(1, _REACH) for at in (position + distance, position - distance))
    others = (
        column for at in near if 0 <= at < len(snapshot.instructions) for column in touched(snapshot, at)
    )
    chosen = _fitting(snapshot, chain(wanted, others, snapshot.operand_registers), room)
    return tuple(sorted(chosen, key=lambda column: _order(column, target)))


def _fitting(snapshot: TracedSnapshot, columns: Iterable[Column], room: int) -> list[Column]:
    chosen: list[Column] = []
    for column in columns:
        if column not in chosen:
            room -= len(_label(snapshot, column))
            if room < 0:
                break
            chosen.append(column)
    return chosen


def _order(column: Column, target: Target) -> tuple[int, int, int, str]:
    if isinstance(column, str):
        return 0, 0, len(column), column
    return 1 + target.files[column.file].is_memory, list(target.files).index(column.file), column.start, ""


@lru_cache(4096)
def _label(snapshot: TracedSnapshot, column: Column) -> str:
    """With a space before it, and as wide as its column. A slot is its number in brackets."""
    if isinstance(column, str):
        name = f"%{column}" if column.isascii() and column.isprintable() else "%?"
    else:
        target = snapshot.target
        # A listing may name only a part of the register.
        named = [part for part in target.named_around(column) if column.contains(part)]
        file, name = target.files[column.file], target.describe(named[-1] if named else column)
        name = name.lstrip("$%").replace(".", "") if file.is_memory and named else name.lstrip("$")
        if file.is_memory and len(name) > _LONGEST_SLOT_LABEL:
            number = column.start // file.size
            name = f"[{number % file.lanes if file.holder else number}]"
    if len(name) > _LONGEST_LABEL:
        name = f"{name[:3]}…{name[-3:]}"
    return f" {name:<2}"


def header(snapshot: TracedSnapshot, columns: Columns) -> Spans:
    return tuple(
        (_label(snapshot, column), "name" if isinstance(column, str) else "location") for column in columns
    )


@lru_cache(1024)
def map_cells(snapshot: TracedSnapshot, position: int, is_instruction: bool, columns: Columns) -> Spans:
    spans, state = [], snapshot.state_before(position)
    for column in columns:
        glyph, tone = _cell(snapshot, position, column) if is_instruction else _passing(state, column)
        width = len(_label(snapshot, column))
        spans.append((f"{glyph:>{width // 2 + 1}}".ljust(width), tone))
    return tuple(spans)


def _is_live(state: State, column: Column) -> bool:
    return state.is_value_live(column) if isinstance(column, str) else state.is_live(column)


def _hue(state: State, column: Column) -> Tone:
    """A value keeps its colour from register to register."""
    if isinstance(column, str):
        return _HUES[crc32(column.encode(errors="replace")) % len(_HUES)]
    origin = state.read(column)[0].origin
    return "warning" if origin.kind in INVALID else _HUES[(origin.instruction or 0) % len(_HUES)]


def _passing(state: State, column: Column) -> Span:
    if not _is_live(state, column):
        return " ", "plain"
    hue = _hue(state, column)
    return ("?" if hue == "warning" else "│", hue)


def _mentions(operands: Sequence[Operand], column: Column) -> bool:
    if isinstance(column, str):
        return column in value_names(operand for operand in operands if not operand.location)
    return any(map(column.overlaps, locations(operands)))


def _does_harm(snapshot: TracedSnapshot, instruction: Instruction, column: Column) -> bool:
    """Of a cause that writes many places, such as a call, only those at stake."""
    failures = causes(snapshot).get(instruction.id, ())
    if isinstance(column, str) or (len(instruction.defs) == 1 and not instruction.clobbers):
        return bool(failures)
    places = (place for index in failures for place in _at_stake(snapshot.failures[index]))
    return any(map(column.overlaps, places))


def _at_stake(failure: Explanation) -> Iterator[Location]:
    if mistake := failure.mistake:
        yield from (place.location for place in (mistake.place, *mistake.other_places) if place)
    if failure.location:
        yield failure.location


@lru_cache(8192)
def _cell(snapshot: TracedSnapshot, position: int, column: Column) -> Span:
    instruction, after = snapshot.instructions[position], snapshot.state_after(position)
    is_written = _mentions(instruction.defs, column)
    is_read = instruction.role is not Role.PHI and _mentions(instruction.uses, column)
    is_lost = isinstance(column, Location) and any(map(column.overlaps, instruction.clobbers))
    for index in snapshot.failures_at(position):
        failure = snapshot.failures[index]
        is_there = isinstance(column, Location) and failure.location and failure.location.overlaps(column)
        if is_there or _mentions(failing_uses(instruction, failure), column):
            return "✗", "bad"
    if (is_written or is_lost) and _does_harm(snapshot, instruction, column):
        return "!", "bad"
    if is_written:
        if is_read:
            return "╪", _hue(after, column)
        return "┬" if _is_live(after, column) else "·", _hue(after, column)
    if is_read:
        return ("┼" if _is_live(after, column) else "┴", _hue(snapshot.state_before(position), column))
    return _passing(after, column)
