"""The occupancy map: a column beside the code for each register or slot, or for a value that has none yet.

┬ a value starts     │ it is live     ┼ it is read     ┴ its last read     ╪ read, then written anew
· written and never read     ? live, but undef or overdefined     ✗ a wrong read     ! its cause
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from zlib import crc32

from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.target import Location, Target
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import State
from ra_engine.validate.reaching import Held
from radbg.debugger.answers import Span, Spans, Tone
from radbg.debugger.listing import CodeRow, causes
from radbg.debugger.state import Debugger

Column = Location | str  # a whole register or slot, or a value's name
Columns = tuple[Column, ...]

COLUMN_WIDTH = 4
_HUES: tuple[Tone, ...] = ("hue0", "hue1", "hue2", "hue3", "hue4", "hue5")
_REGISTERS_PER_OPERAND = 4
_REACH = 24  # instructions on either side of the cursor that may bring columns
_SPOILED = (Held.UNDEF, Held.OVERDEFINED, Held.CLOBBERED)
_BLANK: Span = (" " * COLUMN_WIDTH, "plain")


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
    return tuple(dict.fromkeys(column for _, column in sorted(columns, key=lambda each: each[0])))


def choose_columns(debugger: Debugger, count: int, present: Columns = ()) -> Columns:
    """Those of the cursor's instruction and its neighbours. `present` stay while they will do."""
    snapshot, position = debugger.snapshot, debugger.position
    watched = [
        register
        for point in debugger.breakpoints.values()
        if isinstance(point.what, Location) and point.what.file in debugger.target.files
        for register in _registers(point.what, debugger.target)
    ]
    wanted = list(dict.fromkeys([*watched, *touched(snapshot, position)]))[:count]
    if present and len(present) <= count and set(wanted) <= set(present):
        return present
    chosen = dict.fromkeys(wanted)
    for distance in range(1, _REACH):
        for at in (position + distance, position - distance):
            if len(chosen) < count and 0 <= at < len(snapshot.instructions):
                chosen.update(dict.fromkeys(touched(snapshot, at)))
    chosen.update(dict.fromkeys(snapshot.registers[:count]))
    return tuple(sorted(list(chosen)[:count], key=lambda column: _order(column, snapshot.target)))


def _order(column: Column, target: Target) -> tuple[int, int, int, str]:
    if isinstance(column, str):
        return 0, 0, len(column), column
    return 1 + target.files[column.file].is_memory, list(target.files).index(column.file), column.start, ""


def label(column: Column, target: Target) -> str:
    """At most as wide as a column. A slot is its number in brackets."""
    if isinstance(column, str):
        return f"%{column}" if len(column) < COLUMN_WIDTH else column[-COLUMN_WIDTH:].lstrip("_.")
    file, name = target.files[column.file], target.describe(column).lstrip("$%")
    if file.is_memory:
        number = re.findall(r"\d+", name)[-1:] or ["?"]
        return f"[{number[0]}]" if len(number[0]) <= COLUMN_WIDTH - 2 else f"[{number[0]}"[:COLUMN_WIDTH]
    return name if len(name) <= COLUMN_WIDTH else name[0] + name[1 - COLUMN_WIDTH :].replace("_", "")


def header(columns: Columns, target: Target) -> Spans:
    """Neighbours differ in tone, since long labels touch."""
    return tuple(
        (f"{label(column, target):^{COLUMN_WIDTH}}", "location" if index % 2 else "strong")
        for index, column in enumerate(columns)
    )


@lru_cache(1024)
def cells(snapshot: TracedSnapshot, position: int, is_instruction: bool, columns: Columns) -> Spans:
    if is_instruction:
        return tuple([_cell(snapshot, position, column) for column in columns])
    state = snapshot.state_before(position)
    return tuple([_passing(state, column) for column in columns])


def map_cells(snapshot: TracedSnapshot, code: CodeRow, columns: Columns) -> Spans:
    return cells(snapshot, code.position, code.is_instruction, columns)


def _glyph(glyph: str, tone: Tone) -> Span:
    return f" {glyph}".ljust(COLUMN_WIDTH), tone


def _is_live(state: State, column: Column) -> bool:
    return state.is_value_live(column) if isinstance(column, str) else state.is_live(column)


def _hue(state: State, column: Column) -> Tone:
    """A value keeps its colour from register to register."""
    if isinstance(column, str):
        return _HUES[crc32(column.encode(errors="replace")) % len(_HUES)]
    origin = state.read(column)[0].origin
    return "warning" if origin.kind in _SPOILED else _HUES[(origin.instruction or 0) % len(_HUES)]


def _passing(state: State, column: Column) -> Span:
    if not _is_live(state, column):
        return _BLANK
    hue = _hue(state, column)
    return _glyph("?" if hue == "warning" else "│", hue)


def _names(operands: Sequence[Operand], column: Column) -> bool:
    if isinstance(column, str):
        return any(each.value and not each.location and each.value.name == column for each in operands)
    return any(each.location and each.location.overlaps(column) for each in operands)


@lru_cache(8192)
def _cell(snapshot: TracedSnapshot, position: int, column: Column) -> Span:
    instruction, after = snapshot.instructions[position], snapshot.state_after(position)
    is_written = _names(instruction.defs, column)
    is_read = instruction.role is not Role.PHI and _names(instruction.uses, column)
    is_lost = isinstance(column, Location) and any(column.overlaps(each) for each in instruction.clobbers)
    if snapshot.failures and (
        trouble := _trouble(snapshot, position, instruction, column, is_written or is_lost)
    ):
        return trouble
    if is_written:
        return _glyph("╪" if is_read else "┬" if _is_live(after, column) else "·", _hue(after, column))
    if is_read:
        return _glyph("┼" if _is_live(after, column) else "┴", _hue(snapshot.state_before(position), column))
    return _passing(after, column)


def _trouble(
    snapshot: TracedSnapshot, position: int, instruction: Instruction, column: Column, is_written: bool
) -> Span | None:
    for index in snapshot.failures_at(position):
        failure = snapshot.failures[index]
        if isinstance(column, Location) and failure.location and failure.location.overlaps(column):
            return _glyph("✗", "bad")
        if failure.operand is not None and _names(instruction.uses[failure.operand :][:1], column):
            return _glyph("✗", "bad")
    return _glyph("!", "bad") if is_written and instruction.id in causes(snapshot) else None
